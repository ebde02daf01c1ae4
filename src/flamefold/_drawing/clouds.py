"""Points that have one colour, or that are coloured by a vector."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np

from flamefold._drawing.figures import Axes, marker_area, plain_color, scatter
from flamefold._drawing.points import thin
from flamefold._engine import Array, ArrayLike, Rows, as_vector, extremes, namespace
from flamefold._summaries.moments import moments

LEAST_COLORED_AREA = 5  # Markers of this area cover the cells that coloured points are thinned to.


def _stretch(x: Array, out: Array, scale: str, largest: float) -> None:
    """Where values lie along an axis. Those that it cannot show get the place of the largest."""
    xp = namespace(x)
    x = xp.astype(x, out.dtype, copy=False)
    out[...] = xp.log(xp.where(x > 0, x, largest)) if scale == "log" else xp.asinh(x)


def _label_positive(x: Array, out: Array, *others: Array) -> None:
    out[...] = 0
    for vector in (x, *others):
        out[...] = namespace(x).where(vector > 0, out, -1)


def _along_axis(vector: Rows, scale: str | None) -> Rows:
    if scale in (None, "linear"):
        return vector
    largest = float(extremes(vector).maximum)
    if scale == "log" and largest <= 0:
        raise ValueError(f"{vector.name} has no positive value to show on a 'log' axis.")
    return vector.map(_stretch, scale, largest, dtype=np.float64)


class Cloud:
    """The rows that a picture shows. All that can fail is done before there is a figure.

    Attributes:
        coordinates: A row for each axis, with the points in the order in which they are drawn.
    """

    def __init__(
        self, vectors: Sequence[Rows], color: ArrayLike | str | None, scales: Sequence[Any] = ()
    ) -> None:
        """`scales` are those of the axes, since the rows are thinned as they will be seen."""
        places, extra, labels, usual = list(vectors), [], None, None
        if any(scales):
            places, extra = list(map(_along_axis, vectors, scales)), list(vectors)
        logs = [vector for vector, scale in zip(vectors, scales, strict=False) if scale == "log"]
        if logs:
            labels = logs[0].map(_label_positive, *logs[1:], dtype=np.int64)
        first = len(extra)
        self._color, self._span = None, None
        is_rgb = isinstance(color, tuple) and len(color) in (3, 4)
        if color is None or isinstance(color, str) or is_rgb:
            self._color = plain_color("color", "black" if color is None else color)
        else:
            extra.append(as_vector(color, "color", length=len(vectors[0])))
            summary = moments(extra[-1].as_column())
            usual, self._span = float(summary.mean[0]), [summary.minimum[0], summary.maximum[0]]
        points = thin(places, labels, extra=extra, usual=usual)
        values, self._is_thinned = points.values, points.slots > 0
        if usual is not None and self._is_thinned:
            values = values[:, np.argsort(np.abs(values[-1] - usual), kind="stable")]
        self.coordinates, self._values = values[first : first + len(vectors)], values[-1]

    def draw(
        self,
        ax: Axes,
        color_map: Any,
        colorbar_label: str | None,
        colorbar_range: Sequence[float] | None = None,
        norm: Any = None,
        area: float | None = None,
    ) -> None:
        style: dict[str, Any] = {"s": area or marker_area(len(self._values))}
        if len(self.coordinates) == 3:
            style["depthshade"] = False  # Shading would change the colours' meaning.
        if self._span is None:
            scatter(ax, self.coordinates, color=self._color, **style)
            return
        if self._is_thinned and area is None:
            style["s"] = max(style["s"], LEAST_COLORED_AREA)
        # Matplotlib sets a norm's missing limits, which would spoil it for the caller's next plot.
        style["norm"] = copy(norm)
        dots = scatter(ax, self.coordinates, c=self._values, cmap=color_map, **style)
        if colorbar_range is not None or norm is None:
            dots.set_clim(*(colorbar_range or self._span))
        beside_3d = {"shrink": 0.6, "pad": 0.08} if len(self.coordinates) == 3 else {}
        ax.figure.colorbar(dots, ax=ax, label=colorbar_label, **beside_3d)
