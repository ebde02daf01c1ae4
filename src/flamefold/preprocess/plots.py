"""Pictures of clusters, samples and conditional statistics.

Each returns `matplotlib.pyplot`, draws on `ax` if that is given, and saves to `save_filename` if
that is. Large data is thinned to what the picture can resolve; legends count all the rows.
"""

from collections.abc import Sequence
from typing import Annotated, Any

from flamefold._core.options import Number, real
from flamefold._drawing.figures import (
    Axes,
    ColorMap,
    FigureSize,
    FileName,
    finish,
    legend_below,
    marker_area,
    new_axes,
    scatter,
    scatter_clusters,
)
from flamefold._drawing.points import thin
from flamefold._engine import (
    ArrayLike,
    Rows,
    as_integers,
    as_small,
    as_vector,
    choice,
    count_labels,
    dispatched,
    number,
)
from flamefold._summaries.labels import as_row_numbers, consecutive, restricted
from flamefold.preprocess.conditional import ConditionalStatistics

MOST_CLUSTERS = 10_000
MarkerArea = Annotated[float | None, real(0, strict=True)]
MarkerScale = Annotated[float | None, real(0)]

_STATISTICS = {
    "mean": ("conditional_mean", "Mean", "tab:red"),
    "min": ("conditional_minimum", "Minimum", "tab:blue"),
    "max": ("conditional_maximum", "Maximum", "tab:orange"),
    "std": ("conditional_standard_deviation", "Standard deviation", "tab:green"),
}


class _Clustered:
    """Coordinates and labels, checked."""

    def __init__(self, idx: ArrayLike, from_zero: bool, **coordinates: ArrayLike) -> None:
        self.labels, found = consecutive(as_integers(idx, "idx"))
        if len(found) > MOST_CLUSTERS:
            raise ValueError(
                f"idx has {len(found):,} clusters, over the limit of {MOST_CLUSTERS:,} for a plot."
            )
        length = len(self.labels)
        self.vectors = [as_vector(v, name, length=length) for name, v in coordinates.items()]
        self.names = [label if from_zero else label + 1 for label in found.values.tolist()]

    def drawing(self, labels: Rows | None = None, alphas: Any = None, **style: Any) -> Any:
        """Do the work that can fail, and return a function that draws on axes."""
        labels, clusters = labels or self.labels, len(self.names)
        points = thin(self.vectors, labels, clusters)
        populations = labels.reduce(count_labels, clusters)
        if alphas is not None:
            alphas = [number("alphas", one, 0, 1) for one in as_small(alphas, "alphas", clusters)]
        return lambda ax: scatter_clusters(ax, points, self.names, populations, alphas, **style)


def _annotate(ax: Axes, **texts: str | None) -> None:
    ax.set(**{name: text for name, text in texts.items() if text is not None})


@dispatched
def plot_2d_clustering(
    x: ArrayLike,
    y: ArrayLike,
    idx: ArrayLike,
    clean: bool = False,
    x_label: str | None = None,
    y_label: str | None = None,
    color_map: ColorMap = "viridis",
    alphas: Sequence[float] | None = None,
    first_cluster_index_zero: bool = True,
    grid_on: bool = False,
    s: MarkerArea = None,
    markerscale: MarkerScale = None,
    legend: bool = True,
    figure_size: FigureSize = (7, 7),
    title: str | None = None,
    save_filename: FileName | None = None,
    *,
    ax: Axes | None = None,
) -> Any:
    """Points coloured by cluster, with each cluster's population in the legend.

    `clean` draws the points alone. `alphas` has each cluster's opacity, `s` is the markers' area,
    and `markerscale` multiplies their size in the legend.
    """
    draw = _Clustered(idx, first_cluster_index_zero, x=x, y=y).drawing(
        alphas=alphas,
        color_map=color_map,
        area=s,
        markerscale=markerscale,
        legend=legend and not clean,
    )
    (ax,) = new_axes(ax, figure_size)
    draw(ax)
    if clean:
        ax.set_axis_off()
    else:
        _annotate(ax, xlabel=x_label, ylabel=y_label, title=title)
        ax.grid(grid_on)
    return finish(ax, save_filename)


@dispatched
def plot_3d_clustering(
    x: ArrayLike,
    y: ArrayLike,
    z: ArrayLike,
    idx: ArrayLike,
    elev: Number = 45,
    azim: Number = -45,
    x_label: str | None = None,
    y_label: str | None = None,
    z_label: str | None = None,
    color_map: ColorMap = "viridis",
    alphas: Sequence[float] | None = None,
    first_cluster_index_zero: bool = True,
    s: MarkerArea = None,
    markerscale: MarkerScale = None,
    legend: bool = True,
    figure_size: FigureSize = (7, 7),
    title: str | None = None,
    save_filename: FileName | None = None,
    *,
    ax: Axes | None = None,
) -> Any:
    """`plot_2d_clustering` in three dimensions, seen from the angles `elev` and `azim`."""
    draw = _Clustered(idx, first_cluster_index_zero, x=x, y=y, z=z).drawing(
        alphas=alphas, color_map=color_map, area=s, markerscale=markerscale, legend=legend
    )
    (ax,) = new_axes(ax, figure_size, projection="3d")
    ax.computed_zorder = False  # Small clusters stay in front.
    draw(ax)
    ax.view_init(elev, azim)
    ax.set_box_aspect(None, zoom=0.9)
    ax.xaxis.labelpad = ax.yaxis.labelpad = ax.zaxis.labelpad = 10
    _annotate(ax, xlabel=x_label, ylabel=y_label, zlabel=z_label, title=title)
    return finish(ax, save_filename)


@dispatched
def plot_2d_train_test_samples(
    x: ArrayLike,
    y: ArrayLike,
    idx: ArrayLike,
    idx_train: ArrayLike,
    idx_test: ArrayLike,
    x_label: str | None = None,
    y_label: str | None = None,
    color_map: ColorMap = "viridis",
    first_cluster_index_zero: bool = True,
    grid_on: bool = False,
    figure_size: FigureSize = (14, 7),
    title: str | None = None,
    save_filename: FileName | None = None,
    *,
    ax: Sequence[Axes] | None = None,
) -> Any:
    """The training rows and the test rows side by side, coloured by cluster. `ax` is a pair."""
    data, drawings = _Clustered(idx, first_cluster_index_zero, x=x, y=y), []
    for name, indices in (("idx_train", idx_train), ("idx_test", idx_test)):
        numbers = as_row_numbers(indices, name, len(data.labels))
        drawings.append(
            data.drawing(restricted(data.labels, numbers, keep=True), color_map=color_map)
        )
    axes = new_axes(ax, figure_size, 2)
    if ax is None:
        axes[1].sharex(axes[0])
        axes[1].sharey(axes[0])
    for panel, draw, name in zip(axes, drawings, ("Training data", "Test data"), strict=True):
        draw(panel)
        _annotate(panel, xlabel=x_label, ylabel=y_label, title=name)
        panel.grid(grid_on)
    if title is not None:
        axes[0].figure.suptitle(title)
    return finish(axes[0], save_filename)


@dispatched
def plot_conditional_statistics(
    variable: ArrayLike,
    conditioning_variable: ArrayLike,
    k: int = 20,
    split_values: ArrayLike | None = None,
    statistics_to_plot: Sequence[str] = ("mean",),
    color: ArrayLike | str | None = None,
    x_label: str | None = None,
    y_label: str | None = None,
    colorbar_label: str | None = None,
    color_map: ColorMap = "viridis",
    figure_size: FigureSize = (7, 7),
    title: str | None = None,
    save_filename: FileName | None = None,
    *,
    ax: Axes | None = None,
) -> Any:
    """A variable against another, with lines for its "mean", "min", "max" or "std" in each bin.

    `color` is the points' colour, or a vector to colour them by.
    """
    y = as_vector(variable, "variable")
    x = as_vector(conditioning_variable, "conditioning_variable", length=len(y))
    asked = [statistics_to_plot] if isinstance(statistics_to_plot, str) else statistics_to_plot
    lines = [_STATISTICS[choice("statistics_to_plot", name, _STATISTICS)] for name in asked]
    is_rgb = isinstance(color, tuple) and len(color) in (3, 4)
    is_plain = color is None or isinstance(color, str) or is_rgb
    points = thin([x, y], extra=[] if is_plain else [as_vector(color, "color", length=len(y))])
    conditional = ConditionalStatistics(y, x, k, split_values)
    (ax,) = new_axes(ax, figure_size)
    style = {"color": color or "black"} if is_plain else {"c": points.values[2], "cmap": color_map}
    dots = scatter(ax, points.values[:2], s=marker_area(len(points.labels)), **style)
    if not is_plain:
        ax.figure.colorbar(dots, ax=ax, label=colorbar_label)
    for attribute, name, line_color in lines:
        values = as_small(getattr(conditional, attribute), name)
        ax.plot(conditional.centroids, values, "o-", color=line_color, mec="white", label=name)
    if lines:
        legend_below(ax, 4)
    _annotate(ax, xlabel=x_label, ylabel=y_label, title=title)
    return finish(ax, save_filename)
