"""Steps that label rows. Bin i lies between borders i and i + 1, and −1 is outside them all."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from flamefold import preprocess
from flamefold._engine import count_labels, extremes
from flamefold._engine.extremes import Extremes
from flamefold._summaries.bins import bin_labels
from flamefold._summaries.labels import label_counts
from flamefold._summaries.stored import stored_array
from flamefold.jobs.job import Job
from flamefold.jobs.options import (
    Bins,
    Column,
    Flag,
    Name,
    Numbers,
    Percentage,
    by_label,
    real,
    whole,
)
from flamefold.jobs.registry import Findings, Options, step
from flamefold.preprocess import borders as place


def _bin(job: Job, column: str, name: str, rule: Callable[..., np.ndarray], *how: Any) -> Findings:
    vector = job.vector(column)
    state = job.fitted(lambda: {"borders": rule(extremes(vector), *how)})
    borders = stored_array(state, "borders", (max(len(state["borders"]), 2),))
    labels = job.held(bin_labels(vector, borders))
    counts = labels.reduce(count_labels, len(borders) - 1)
    job.add([name], labels)
    empty, outside = int(np.sum(counts == 0)), len(labels) - int(counts.sum())
    remarks = f", {empty} of them empty" * bool(empty) + f"; {outside:,} rows outside" * bool(
        outside
    )
    message = f"{len(counts)} bins of {column}{remarks}"
    return {"message": message, "borders": borders, "counts": counts, "outside": outside}


@step()
def variable_bins(job: Job, var: Column, k: Bins, name: Name = "bin") -> Findings:
    """Cut a column's range into k bins of equal width."""
    return _bin(job, var, name, place.equal, k)


@step()
def predefined_variable_bins(
    job: Job, var: Column, split_values: Numbers, name: Name = "bin"
) -> Findings:
    """Cut a column's range at the given values, each of which starts a bin."""
    return _bin(job, var, name, place.predefined, split_values)


@step()
def mixture_fraction_bins(
    job: Job,
    Z: Column,
    k: Bins,
    Z_stoich: Annotated[float | None, real(0, 1)] = None,
    name: Name = "bin",
) -> Findings:
    """Cut the mixture fraction at `Z_stoich`, by default the input's, and each side into bins."""
    stoichiometric = job.attributes.get("Z_stoich") if Z_stoich is None else Z_stoich

    def rule(span: Extremes) -> np.ndarray:
        if not isinstance(stoichiometric, float):
            raise ValueError("the option 'Z_stoich' is missing, and the input has no single one")
        return place.lean_and_rich(span, k, stoichiometric)

    return _bin(job, Z, name, rule)


def _enough_bins(options: Options) -> None:
    whole(4 if options["split_at_zero"] else 3)("k", options["k"])


@step(agree=_enough_bins)
def zero_neighborhood_bins(
    job: Job,
    var: Column,
    k: Bins,
    zero_offset_percentage: Percentage = 0.1,
    split_at_zero: Flag = False,
    name: Name = "bin",
) -> Findings:
    """Give the values near zero a bin of their own."""
    return _bin(job, var, name, place.around_zero, k, zero_offset_percentage, split_at_zero)


@step()
def degrade_clusters(job: Job, idx: Column, name: Name = "cluster") -> Findings:
    """Add the labels renumbered from 0 without gaps."""
    labels, count = preprocess.degrade_clusters(job.labels(idx))
    job.add([name], labels)
    return {"message": f"{count} clusters", "clusters": count}


@step()
def flip_clusters(
    job: Job,
    idx: Column,
    dictionary: Annotated[dict[int, int], by_label(whole())],
    name: Name = "cluster",
) -> None:
    """Add the labels with each one that is a key replaced by its value."""
    labels = job.labels(idx)
    present = label_counts(labels).values.tolist()
    changes = job.fitted(lambda: _all_present(dictionary, present))["dictionary"]
    job.add(
        [name], preprocess.flip_clusters(labels, {k: changes[k] for k in present if k in changes})
    )


def _all_present(dictionary: dict[int, int], labels: list[int]) -> Findings:
    """New data may lack a label, but a key that the fitted data lacks is a mistake."""
    if absent := sorted(set(dictionary) - set(labels)):
        raise ValueError(f"dictionary has the key {absent[0]}, which no row has as its label")
    return {"dictionary": dictionary}
