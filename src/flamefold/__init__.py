"""Fast, exact preparation of large combustion data sets for modelling."""

from flamefold import preprocess, reduction
from flamefold._engine.dispatch import GpuError
from flamefold._engine.settings import use
from flamefold._version import __version__
from flamefold.preprocess import *  # noqa: F403
from flamefold.reduction import *  # noqa: F403

__all__ = ["GpuError", "__version__", "preprocess", "reduction", "use"]
__all__ += preprocess.__all__
__all__ += reduction.__all__
