"""Principal component analysis."""

from flamefold.reduction.karhunen_loeve import KarhunenLoeve, karhunen_loeve
from flamefold.reduction.pca import PCA

__all__ = ["PCA", "KarhunenLoeve", "karhunen_loeve"]


def __dir__() -> list[str]:
    return __all__
