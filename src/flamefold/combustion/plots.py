"""The picture of a reconstruction's quality."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from flamefold._drawing.figures import Axes, FileName, finish, legend_below, new_axes
from flamefold._engine import as_rows, as_small
from flamefold.combustion.quality import ReconstructionQuality

MOST_NAMES = 60


def draw_reconstruction_quality(
    quality: ReconstructionQuality, names: Sequence[str] | None, left: Axes, right: Axes
) -> None:
    r2, error = (as_rows(array).on_host() for array in (quality.r2, quality.error))
    components, variables = np.arange(1, len(r2) + 1), np.arange(r2.shape[1])
    if names is not None and len(names) != len(variables):
        raise ValueError(f"variable_names must have {len(variables)} names, not {len(names)}.")
    mesh = left.pcolormesh(components, variables, r2.T, vmin=0, vmax=1, shading="nearest")
    left.figure.colorbar(mesh, ax=left, label="R²", extend="min" if r2.min() < 0 else "neither")
    left.invert_yaxis()
    if names is not None and len(names) <= MOST_NAMES:
        left.set_yticks(variables, names, parse_math=False, fontsize=min(10, 300 / len(names)))
    right.plot(
        components, 100 * np.median(error, axis=1), "o-", label="Error over range, median variable"
    )
    if quality.negative is not None:
        right.plot(
            components,
            100 * as_small(quality.negative, "negative"),
            "s-",
            label="Rows with a negative Y",
        )
        right.plot(
            components,
            100 * as_small(quality.not_summing, "not_summing"),
            "^--",
            label="Rows with ΣY ≠ 1",
        )
    right.yaxis.set_major_formatter("{x:g}%")
    legend_below(right, 1)
    for panel in (left, right):
        panel.set_xlabel("Components")
        panel.locator_params("x", integer=True)


def plot_reconstruction_quality(
    quality: ReconstructionQuality,
    variable_names: Sequence[str] | None = None,
    *,
    figure_size: tuple[float, float] = (11, 5),
    save_filename: FileName | None = None,
    ax: Sequence[Axes] | None = None,
) -> Any:
    """Each variable's R², and the share of unphysical rows, against the number of components.

    `ax` is a pair of axes. Returns `matplotlib.pyplot`.
    """
    left, right = new_axes(ax, figure_size, 2)
    draw_reconstruction_quality(quality, variable_names, left, right)
    return finish(left, save_filename)
