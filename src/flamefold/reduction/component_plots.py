"""Pictures of eigenvectors, eigenvalues and small matrices."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from flamefold._core.options import whole
from flamefold._drawing.figures import (
    Axes,
    Color,
    ColorMap,
    FigureSize,
    FileName,
    Limits,
    colors_from,
    finish,
    legend_below,
    new_axes,
    set_given,
)
from flamefold._engine import ArrayLike, as_rows, as_small, dispatched, integer
from flamefold._summaries.moments import moments

MOST_ANNOTATIONS = 10_000
USUAL_SIZE = (7, 4)

Names = Sequence[str] | None


def _matrix(values: ArrayLike, name: str) -> np.ndarray:
    moments(rows := as_rows(values, name))  # It refuses NaN, and says where that is.
    return rows.on_host().astype(np.float64)


def _vector(values: ArrayLike, name: str) -> np.ndarray:
    if (matrix := _matrix(values, name)).shape[1] > 1:
        raise ValueError(f"{name} must be a vector, not of the shape {matrix.shape}.")
    return matrix[:, 0]


def _several(vectors: Sequence[ArrayLike], name: str) -> list[np.ndarray]:
    if not len(vectors):
        raise ValueError(f"{name} is empty.")
    return [_vector(vector, f"{name}[{place}]") for place, vector in enumerate(vectors)]


def _names(given: Names, name: str, count: int, default: str = "{}") -> list[str]:
    """One name for each of `count` things. None or an empty list numbers them from 1."""
    if given is None or not len(given):
        return [default.format(number + 1) for number in range(count)]
    if len(given) != count:
        raise ValueError(f"{name} must have {count} names, not {len(given)}.")
    return list(map(str, given))


def _new_bar_chart(ax: Axes | None, size: FigureSize, names: list[str], rotate: bool) -> Axes:
    (ax,) = new_axes(ax, size or (float(np.clip(0.5 * len(names), 7, 20)), 4))
    ax.set_xticks(range(len(names)), names, rotation=90 if rotate else 0)
    ax.axhline(0, color="black", linewidth=0.8)
    ax.grid(axis="y")
    ax.set_axisbelow(True)
    return ax


def _new_line_chart(ax: Axes | None, size: FigureSize, y_label: str, title: str | None) -> Axes:
    (ax,) = new_axes(ax, size or USUAL_SIZE)
    set_given(ax, xlabel="Component", ylabel=y_label, title=title)
    ax.locator_params("x", integer=True)
    ax.grid(True)
    return ax


def _line(ax: Axes, values: np.ndarray, **style: Any) -> None:
    ax.plot(np.arange(1, len(values) + 1), values, "o-", **style)


def _relative(values: np.ndarray, size: float) -> np.ndarray:
    if size <= 0:
        raise ValueError("The eigenvalues must be positive on the whole, to have shares.")
    return values / size


@dispatched
def plot_eigenvectors(
    eigenvectors: ArrayLike,
    eigenvectors_indices: Sequence[int] = (),
    variable_names: Names = None,
    plot_absolute: bool = False,
    rotate_label: bool = False,
    bar_color: Color = None,
    figure_size: FigureSize = None,
    title: str | None = None,
    save_filename: FileName | None = None,
    *,
    ax: Sequence[Axes] | None = None,
) -> list[Any]:
    """Draw a bar chart for each eigenvector, of the weight that it gives each variable.

    Args:
        eigenvectors: The vectors in columns, such as `pca.A[:, :3]`, of shape (variables, vectors).
        eigenvectors_indices: The number, from 0, of the component that each column is. These only
            label the charts and their files.
        variable_names: The names under the bars.
        plot_absolute: Draw the absolute values of the weights.
        rotate_label: Turn the variables' names upright, so that many of them fit.
        bar_color: The colour of the bars.
        figure_size: The width and the height of each new figure, in inches.
        title: The title of each chart.
        save_filename: The charts are saved in this file's folder, with `eigenvector-1-` and so on
            before its name.
        ax: Matplotlib axes for each chart, in place of new figures.

    Returns:
        A list that has `matplotlib.pyplot` once for each chart.

    Examples:
        >>> import flamefold as ff
        >>> flames = ff.datasets.h2_flamelets()
        >>> X = ff.remove_constant_vars(flames.X)[0]
        >>> charts = ff.plot_eigenvectors(ff.PCA(X).A[:, :2])
        >>> charts[0].close("all")
    """
    vectors = _matrix(eigenvectors, "eigenvectors").T
    names = _names(variable_names, "variable_names", vectors.shape[1])
    indices = list(range(len(vectors)))
    if len(eigenvectors_indices):
        given = as_small(eigenvectors_indices, "eigenvectors_indices", len(vectors)).tolist()
        indices = [integer("eigenvectors_indices", index, 0) for index in given]
    panels = [None] * len(vectors) if ax is None else new_axes(ax, None, len(vectors))
    results = []
    for index, vector, panel in zip(indices, vectors, panels, strict=True):
        panel = _new_bar_chart(panel, figure_size, names, rotate_label)
        panel.bar(range(len(names)), np.abs(vector) if plot_absolute else vector, color=bar_color)
        weight = "Absolute weight" if plot_absolute else "Weight"
        set_given(panel, ylabel=f"{weight} in PC{index + 1}", title=title)
        path = None
        if save_filename is not None:
            path = Path(save_filename)
            path = path.with_name(f"eigenvector-{index + 1}-{path.name}")
        results.append(finish(panel, path))
    return results


@dispatched
def plot_eigenvectors_comparison(
    eigenvectors_tuple: Sequence[ArrayLike],
    legend_labels: Names = (),
    variable_names: Names = (),
    plot_absolute: bool = False,
    rotate_label: bool = False,
    ylim: Limits = None,
    color_map: ColorMap = "coolwarm",
    figure_size: FigureSize = None,
    title: str | None = None,
    save_filename: FileName | None = None,
    *,
    ax: Axes | None = None,
) -> Any:
    """Draw several eigenvectors as groups of bars, with a group for each variable.

    Args:
        eigenvectors_tuple: The vectors, such as the first of each scaling, each of shape (p,).
        legend_labels: A name for each vector.
        variable_names: The names under the groups.
        plot_absolute: Draw the absolute values of the weights.
        rotate_label: Turn the variables' names upright, so that many of them fit.
        ylim: The lowest and the highest weight on the axis.
        color_map: The Matplotlib colour map that the vectors' colours are taken from.
        figure_size: The width and the height of a new figure, in inches.
        title: The title.
        save_filename: A file to save the figure to.
        ax: Matplotlib axes to draw on, in place of a new figure.

    Returns:
        `matplotlib.pyplot`, whose current figure is the new one.

    Examples:
        >>> import flamefold as ff
        >>> flames = ff.datasets.h2_flamelets()
        >>> X = ff.remove_constant_vars(flames.X)[0]
        >>> firsts = [ff.PCA(X, scaling).A[:, 0] for scaling in ("auto", "range")]
        >>> ff.plot_eigenvectors_comparison(firsts, ["auto", "range"]).close()
    """
    vectors = _several(eigenvectors_tuple, "eigenvectors_tuple")
    if len(lengths := set(map(len, vectors))) > 1:
        raise ValueError(f"eigenvectors_tuple has vectors of the lengths {sorted(lengths)}.")
    labels = _names(legend_labels, "legend_labels", len(vectors), "Vector {}")
    names = _names(variable_names, "variable_names", len(vectors[0]))
    ax = _new_bar_chart(ax, figure_size, names, rotate_label)
    width = 0.8 / len(vectors)
    colors = colors_from(color_map, len(vectors))
    for place, (vector, label, color) in enumerate(zip(vectors, labels, colors, strict=True)):
        middles = np.arange(len(names)) - 0.4 + (place + 0.5) * width
        heights = np.abs(vector) if plot_absolute else vector
        ax.bar(middles, heights, width, color=color, edgecolor="gray", linewidth=0.3, label=label)
    set_given(ax, ylabel="Absolute weight" if plot_absolute else "Weight", ylim=ylim, title=title)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return finish(ax, save_filename)


@dispatched
def plot_eigenvalue_distribution(
    eigenvalues: ArrayLike,
    normalized: bool = False,
    figure_size: FigureSize = None,
    title: str | None = None,
    save_filename: FileName | None = None,
    *,
    ax: Axes | None = None,
) -> Any:
    """Draw the eigenvalues against the number of their component, which is called a scree plot.

    Args:
        eigenvalues: Such as `pca.eigenvalues` or `pca.L`, of shape (components,).
        normalized: Divide them by the largest.
        figure_size: The width and the height of a new figure, in inches.
        title: The title.
        save_filename: A file to save the figure to.
        ax: Matplotlib axes to draw on, in place of a new figure.

    Returns:
        `matplotlib.pyplot`, whose current figure is the new one.

    Examples:
        >>> import flamefold as ff
        >>> flames = ff.datasets.h2_flamelets()
        >>> X = ff.remove_constant_vars(flames.X)[0]
        >>> ff.plot_eigenvalue_distribution(ff.PCA(X).L).close()
    """
    values = _vector(eigenvalues, "eigenvalues")
    values = _relative(values, values.max()) if normalized else values
    ax = _new_line_chart(ax, figure_size, _eigenvalue_label(normalized), title)
    _line(ax, values)
    return finish(ax, save_filename)


def _eigenvalue_label(normalized: bool) -> str:
    return "Eigenvalue over the largest" if normalized else "Eigenvalue"


@dispatched
def plot_eigenvalue_distribution_comparison(
    eigenvalues_tuple: Sequence[ArrayLike],
    legend_labels: Names = (),
    normalized: bool = False,
    color_map: ColorMap = "coolwarm",
    figure_size: FigureSize = None,
    title: str | None = None,
    save_filename: FileName | None = None,
    *,
    ax: Axes | None = None,
) -> Any:
    """Draw several sets of eigenvalues in one scree plot.

    Args:
        eigenvalues_tuple: The sets, each of shape (components,).
        legend_labels: A name for each set.
        normalized: Divide each set by its largest.
        color_map: The Matplotlib colour map that the sets' colours are taken from.
        figure_size: The width and the height of a new figure, in inches.
        title: The title.
        save_filename: A file to save the figure to.
        ax: Matplotlib axes to draw on, in place of a new figure.

    Returns:
        `matplotlib.pyplot`, whose current figure is the new one.

    Examples:
        >>> import flamefold as ff
        >>> flames = ff.datasets.h2_flamelets()
        >>> X = ff.remove_constant_vars(flames.X)[0]
        >>> shares = [ff.PCA(X, scaling).L for scaling in ("auto", "range")]
        >>> ff.plot_eigenvalue_distribution_comparison(shares, ["auto", "range"]).close()
    """
    sets = _several(eigenvalues_tuple, "eigenvalues_tuple")
    sets = [_relative(values, values.max()) if normalized else values for values in sets]
    labels = _names(legend_labels, "legend_labels", len(sets), "Set {}")
    ax = _new_line_chart(ax, figure_size, _eigenvalue_label(normalized), title)
    for values, label, color in zip(sets, labels, colors_from(color_map, len(sets)), strict=True):
        _line(ax, values, color=color, markeredgecolor="gray", label=label)
    legend_below(ax, 4)
    return finish(ax, save_filename)


@dispatched
def plot_cumulative_variance(
    eigenvalues: ArrayLike,
    n_components: Annotated[int, whole(0)] = 0,
    figure_size: FigureSize = None,
    title: str | None = None,
    save_filename: FileName | None = None,
    *,
    ax: Axes | None = None,
) -> Any:
    """Draw the share of the variance that the first one, two, three, … components carry together.

    Args:
        eigenvalues: All the eigenvalues or their shares, largest first, of shape (components,).
        n_components: How many components to show, or 0 for all.
        figure_size: The width and the height of a new figure, in inches.
        title: The title.
        save_filename: A file to save the figure to.
        ax: Matplotlib axes to draw on, in place of a new figure.

    Returns:
        `matplotlib.pyplot`, whose current figure is the new one.

    Examples:
        >>> import flamefold as ff
        >>> flames = ff.datasets.h2_flamelets()
        >>> X = ff.remove_constant_vars(flames.X)[0]
        >>> ff.plot_cumulative_variance(ff.PCA(X).L, n_components=5).close()
    """
    values = _vector(eigenvalues, "eigenvalues")
    shown = integer("n_components", n_components, 0, len(values)) or len(values)
    shares = _relative(np.cumsum(values), values.sum())[:shown]
    ax = _new_line_chart(ax, figure_size, "Share of the variance so far", title)
    _line(ax, shares)
    ax.set_ylim(0, 1.05)
    return finish(ax, save_filename)


def _tick_names(ticks: Names | bool, name: str, count: int) -> list[str]:
    if ticks is None or ticks is False:
        return []
    return list(map(str, range(count))) if ticks is True else _names(ticks, name, count)


def _cell_texts(matrix: np.ndarray, format_displayed: str) -> list[str]:
    if matrix.size > MOST_ANNOTATIONS:
        raise ValueError(f"M has over {MOST_ANNOTATIONS:,} values, which is too many to annotate.")
    try:
        return [format_displayed % value for value in matrix.ravel().tolist()]
    except (TypeError, ValueError):
        fault = f"format_displayed must be a format such as '%.2f', not {format_displayed!r}."
        raise ValueError(fault) from None


@dispatched
def plot_heatmap(
    M: ArrayLike,
    annotate: bool = False,
    text_color: Color = "w",
    format_displayed: str = "%.2f",
    x_ticks: Names | bool = None,
    y_ticks: Names | bool = None,
    color_map: ColorMap = "viridis",
    cbar: bool = False,
    colorbar_label: str | None = None,
    figure_size: FigureSize = (5, 5),
    title: str | None = None,
    save_filename: FileName | None = None,
    *,
    ax: Axes | None = None,
) -> Any:
    """Draw a matrix as coloured cells, with its first row at the top.

    Args:
        M: The matrix, such as `pca.S` or `pca.loadings`.
        annotate: Write each value in its cell. There may then be at most 10,000.
        text_color: The colour of those values.
        format_displayed: Their format, for Python's `%` operator.
        x_ticks: A name for each column, True to number them from 0, or None for no ticks.
        y_ticks: The same for the rows.
        color_map: The Matplotlib colour map.
        cbar: Draw a colour bar.
        colorbar_label: The label of the colour bar.
        figure_size: The width and the height of a new figure, in inches.
        title: The title.
        save_filename: A file to save the figure to.
        ax: Matplotlib axes to draw on, in place of a new figure.

    Returns:
        `matplotlib.pyplot`, whose current figure is the new one.

    Examples:
        >>> import flamefold as ff
        >>> flames = ff.datasets.h2_flamelets()
        >>> X = ff.remove_constant_vars(flames.X)[0]
        >>> ff.plot_heatmap(ff.PCA(X, "auto", 3).loadings, annotate=True, x_ticks=True).close()
    """
    matrix = _matrix(M, "M")
    texts = _cell_texts(matrix, format_displayed) if annotate else []
    across = _tick_names(x_ticks, "x_ticks", matrix.shape[1])
    down = _tick_names(y_ticks, "y_ticks", matrix.shape[0])
    (ax,) = new_axes(ax, figure_size)
    image = ax.imshow(matrix, cmap=color_map, aspect="auto")
    ax.set_xticks(range(len(across)), across)
    ax.set_yticks(range(len(down)), down)
    for (row, column), text in zip(np.ndindex(matrix.shape), texts, strict=False):
        ax.text(column, row, text, ha="center", va="center", color=text_color)
    if cbar:
        ax.figure.colorbar(image, ax=ax, label=colorbar_label)
    set_given(ax, title=title)
    return finish(ax, save_filename)
