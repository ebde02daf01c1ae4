"""The manifold: a panel for each score, one for the flagged rows, and one for a sample."""

import io
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from flamefold._drawing.points import Points, thin
from flamefold._engine import NotFiniteError, Rows, dispatched
from flamefold._summaries.elementwise import clip
from flamefold.jobs.job import Job, NoRowsLeft
from flamefold.jobs.progress import printable
from flamefold.jobs.steps.choosing import label_rows

LEVELS = 48  # Points of one colour are drawn much faster than points with a colour each.
PANEL, DPI = (4.4, 4.2), 130
GREY, RED, BLUE = "#b4bac2", "#d1342f", "#1f4e8c"


@dataclass(frozen=True)
class Picture:
    """`names` are those of the two axes, and then of the scores that give colours.

    `flags` is the column that labels the points. `corrupt` are the rows that `screen` flagged,
    and `sample` those of the latest sample.
    """

    points: Points
    names: list[str]
    flags: str | None
    corrupt: Points | None
    sample: Points | None

    def draw(self, path: Path) -> None:
        from matplotlib.figure import Figure

        scores = list(zip(self.names[2:], self.points.values[2:], strict=True))
        shows_flags = self.flags is not None or self.corrupt is not None or not scores
        others = [self._flag] if shows_flags else []
        if self.sample is not None:
            others.append(partial(self._show_sample, self.sample))
        count = len(scores) + len(others)
        figure = Figure((PANEL[0] * count, PANEL[1]), DPI)
        width = 1 / count
        for panel in range(count):
            ax = figure.add_axes(((panel + 0.17) * width, 0.13, 0.78 * width, 0.67))
            ax.set_xlabel(self.names[0], parse_math=False)
            ax.set_ylabel(self.names[1], parse_math=False)
            ax.spines[["top", "right"]].set_visible(False)
            ax.locator_params(nbins=5)
            if panel < len(scores):
                bar = figure.add_axes(((panel + 0.17) * width, 0.89, 0.78 * width, 0.03))
                self._colour(ax, bar, *scores[panel])
            else:
                others[panel - len(scores)](ax)
        figure.savefig(image := io.BytesIO(), format="png", pil_kwargs={"compress_level": 3})
        path.write_bytes(image.getvalue())

    def _dots(self, ax: Any, chosen: np.ndarray, colour: Any, **style: Any) -> None:
        size = float(np.clip(200 / np.sqrt(len(chosen)), 1.5, 5))
        ax.plot(*self.points.values[:2, chosen], "o", color=colour, ms=size, mew=0, **style)

    def _colour(self, ax: Any, bar: Any, name: str, values: np.ndarray) -> None:
        """The largest values, which are those of rare states, are drawn last."""
        from matplotlib import colormaps, ticker

        high = values.max() or 1.0
        low = np.clip(np.quantile(values, 0.01), high * 1e-6, high * 0.99)
        scale = np.log10 if high > 20 * low else np.asarray
        borders = np.linspace(scale(low), scale(high), LEVELS + 1)
        levels = np.searchsorted(borders[1:-1], scale(np.maximum(values, low)))
        palette = colormaps["viridis"](np.linspace(0, 1, LEVELS))
        for level in np.unique(levels):
            self._dots(ax, levels == level, palette[level])
        bar.imshow(palette[None], aspect="auto", extent=(borders[0], borders[-1], 0, 1))
        bar.set_title(name, parse_math=False, fontsize=11)
        bar.set_yticks([])
        bar.locator_params(axis="x", nbins=4)
        if scale is np.log10:
            ticks = np.log10(
                ticker.LogLocator(subs=(1, 3) if high < 300 * low else (1,)).tick_values(low, high)
            )
            ticks = ticks[(ticks >= borders[0]) & (ticks <= borders[-1])]
            bar.set_xticks(ticks, [f"{10**tick:.1g}" for tick in ticks])

    def _show_sample(self, sample: Points, ax: Any) -> None:
        self._dots(ax, self.points.labels >= 0, GREY)
        ax.plot(*sample.values, "o", color=BLUE, ms=2, mew=0)
        ax.set_title("the sample, among all rows", fontsize=11, y=1.18)

    def _flag(self, ax: Any) -> None:
        self._dots(ax, self.points.labels == 0, GREY, label="other rows")
        if self.flags is not None:
            self._dots(ax, self.points.labels == 1, RED, label="flagged")
            ax.set_title(self.flags, parse_math=False, fontsize=11, y=1.18)
        if self.corrupt is not None:
            size = float(np.clip(60 / np.sqrt(len(self.corrupt.labels)), 1, 3))
            ax.plot(*self.corrupt.values, "o", color=RED, ms=size, mew=0, label="corrupt")
        if self.flags is not None or self.corrupt is not None:
            place = {"loc": "lower center", "bbox_to_anchor": (0.5, 1.05)}
            for handle in ax.legend(**place, ncols=3, frameon=False).legend_handles:
                handle.set_markersize(6)


def _near_the_manifold(flagged: Rows, sound: np.ndarray) -> Rows:
    """Rows that lie far outside go to the edge, so that thinning can tell the others apart."""
    margin = np.ptp(sound, keepdims=True) / 5
    return flagged.as_column().map(clip, sound.min() - margin, sound.max() + margin).column(0)


@dispatched
def gather(job: Job) -> Picture | None:
    """The points to draw: on the first two components, or else the first two analysed columns."""
    view = job.view
    numeric = [name for name in job.names.analysed if name in job.data.numeric]
    if len(axes := view.axes or numeric[:2]) < 2:
        return None
    temperature = view.temperature or job.names.roles().temperature
    colours = [name for name in (temperature, *view.colours[-3:]) if name in job.data.numeric]
    try:
        sound, flagged = job.sound, job.flagged
        flags = replace(sound.vector(view.flags), dtype=np.dtype(np.int64)) if view.flags else None
        points = thin(list(map(sound.vector, axes)), flags, 2, list(map(sound.vector, colours)))
        corrupt = sample = None
        if flagged is not None:
            corrupt = thin(list(map(_near_the_manifold, map(flagged.vector, axes), points.values)))
        if view.sample is not None:
            labels = replace(label_rows(sound, view.sample), dtype=np.dtype(np.int64))
            sample = thin(list(map(sound.vector, axes)), labels)
    except (NoRowsLeft, NotFiniteError):  # Table transformations leave missing values in place.
        return None
    return Picture(points, list(map(printable, [*axes, *colours])), view.flags, corrupt, sample)
