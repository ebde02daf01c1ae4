"""Fast, exact preparation of large combustion data sets for modelling."""

from importlib import import_module
from typing import Any

from flamefold import preprocess, reduction
from flamefold._core.errors import GpuError
from flamefold._core.settings import use
from flamefold._version import __version__
from flamefold.preprocess import *  # noqa: F403
from flamefold.reduction import *  # noqa: F403

__all__ = ["GpuError", "__version__", "preprocess", "reduction", "use"]
__all__ += preprocess.__all__
__all__ += reduction.__all__


def __getattr__(name: str) -> Any:
    """The parts that need large libraries are imported on first use."""
    if name in ("combustion", "datasets", "io", "jobs", "tables"):
        return import_module(f"flamefold.{name}")
    if name in ("load", "save"):
        return getattr(import_module("flamefold.storage"), name)
    raise AttributeError(f"module 'flamefold' has no attribute {name!r}")
