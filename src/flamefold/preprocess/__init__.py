"""Scaling, outliers, densities, bins and samples of a matrix whose rows are observations."""

from flamefold.preprocess.columns import remove_constant_vars
from flamefold.preprocess.kernel_density import KernelDensity, kernel_density_weights
from flamefold.preprocess.neighbors import DensityEstimation
from flamefold.preprocess.outliers import mahalanobis_distance, outlier_detection
from flamefold.preprocess.scaling import PreProcessing, center_scale, invert_center_scale

__all__ = [
    "DensityEstimation",
    "KernelDensity",
    "PreProcessing",
    "center_scale",
    "invert_center_scale",
    "kernel_density_weights",
    "mahalanobis_distance",
    "outlier_detection",
    "remove_constant_vars",
]
