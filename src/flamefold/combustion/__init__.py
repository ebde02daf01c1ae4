"""What is particular to flames: mixture fraction, and whether a reconstruction is physical."""

from flamefold.combustion.bilger import mixture_fraction
from flamefold.combustion.plots import plot_reconstruction_quality
from flamefold.combustion.quality import ReconstructionQuality, reconstruction_quality

__all__ = [
    "ReconstructionQuality",
    "mixture_fraction",
    "plot_reconstruction_quality",
    "reconstruction_quality",
]


def __dir__() -> list[str]:
    return __all__
