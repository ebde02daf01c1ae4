"""Transformations of named columns, as scikit-learn transformers."""

from flamefold.tables.auto import AutoTransform
from flamefold.tables.binarize import Binarize
from flamefold.tables.clip import ClipOutliers
from flamefold.tables.components import PrincipalComponents
from flamefold.tables.evidence import WeightOfEvidence
from flamefold.tables.missing import ReplaceMissing
from flamefold.tables.scaling import Normalize, Standardize

__all__ = [
    "AutoTransform",
    "Binarize",
    "ClipOutliers",
    "Normalize",
    "PrincipalComponents",
    "ReplaceMissing",
    "Standardize",
    "WeightOfEvidence",
]


def __dir__() -> list[str]:
    return __all__
