"""The picture of a reconstruction's quality."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from flamefold._drawing.figures import Axes, FigureSize, FileName, finish, legend_below, new_axes
from flamefold._engine import as_rows, as_small, dispatched
from flamefold.combustion.quality import ReconstructionQuality

MOST_NAMES = 60


@dispatched
def plot_reconstruction_quality(
    quality: ReconstructionQuality,
    variable_names: Sequence[str] | None = None,
    *,
    figure_size: FigureSize = (11, 5),
    save_filename: FileName | None = None,
    ax: Sequence[Axes] | None = None,
) -> Any:
    """Each variable's R², and the share of unphysical rows, against the number of components.

    `ax` is a pair of axes. Returns `matplotlib.pyplot`.
    """
    r2, error = (as_rows(array).on_host() for array in (quality.r2, quality.error))
    components, variables = np.arange(1, len(r2) + 1), np.arange(r2.shape[1])
    names = variable_names
    if names is not None and len(names) != len(variables):
        raise ValueError(f"variable_names must have {len(variables)} names, not {len(names)}.")
    left, right = new_axes(ax, figure_size, 2)
    mesh = left.pcolormesh(components, variables, r2.T, vmin=0, vmax=1, shading="nearest")
    left.figure.colorbar(mesh, ax=left, label="R²", extend="min" if r2.min() < 0 else "neither")
    left.invert_yaxis()
    if names is not None and len(names) <= MOST_NAMES:
        left.set_yticks(variables, names, parse_math=False, fontsize=min(10, 300 / len(names)))
    lines = {"Error over range, median variable": np.median(error, axis=1)}
    if quality.negative is not None:
        lines["Rows with a negative Y"] = as_small(quality.negative, "negative")
        lines["Rows with ΣY ≠ 1"] = as_small(quality.not_summing, "not_summing")
    for (label, shares), style in zip(lines.items(), ("o-", "s-", "^--"), strict=False):
        right.plot(components, 100 * shares, style, label=label)
    right.yaxis.set_major_formatter("{x:g}%")
    legend_below(right, 1)
    for panel in (left, right):
        panel.set_xlabel("Components")
        panel.locator_params("x", integer=True)
    return finish(left, save_filename)
