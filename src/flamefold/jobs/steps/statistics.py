"""Steps that describe the data in `summary.json` and the report, and add no column."""

from flamefold import preprocess
from flamefold.jobs.job import Job
from flamefold.jobs.registry import Findings, step
from flamefold.jobs.steps.generic import describe


def _by_bin(found: preprocess.ConditionalStatistics) -> Findings:
    return {
        key: value for key, value in vars(found).items() if key not in ("idx", "variable_names")
    }


describe(preprocess.ConditionalStatistics, _by_bin)
describe(preprocess.get_centroids, lambda centroids: {"centroids": centroids})
describe(
    preprocess.get_average_centroid_distance,
    lambda mean: {"message": f"{mean:.6g}", "distance": mean},
)


@step(preprocess.get_populations)
def get_populations(job: Job, idx: str) -> Findings:
    counts = preprocess.get_populations(job.labels(idx))
    return {"populations": dict(zip(job.levels(idx), counts, strict=True))}
