"""Print how the heavy calls and the default job speed up with threads, at 1e7 × 14."""

import timeit
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import flamefold as ff
from flamefold._core import settings
from inputs import cloud, manifold

ROWS = 10**7


class Inputs:
    """Each is made when a call first needs it, since a large size has no room for all."""

    def __init__(self, folder, rows):
        self.folder, self.rows = Path(folder), rows

    @cached_property
    def X(self):
        return manifold(self.rows, 14)

    @cached_property
    def points(self):
        return cloud(self.rows, 3)

    @cached_property
    def x(self):
        return cloud(self.rows, 1)[:, 0]

    @cached_property
    def bins_of_x(self):
        return ff.variable_bins(self.x, 8)[0]

    @cached_property
    def bins_of_X(self):
        return ff.variable_bins(self.X[:, 0], 8)[0]

    @cached_property
    def path(self):
        np.save(path := self.folder / "in.npy", manifold(self.rows, 14))
        return path


#: Each call by its title, for this script and for serial_share.py. It takes the `Inputs`.
HEAVY_CALLS = {
    "`center_scale`": lambda data: ff.center_scale(data.X, "auto"),
    "`center_scale` by the median": lambda data: ff.center_scale(data.X, "median"),
    "`PCA` and `transform`": lambda data: ff.PCA(data.X, "auto", 3).transform(data.X),
    "`outlier_detection`": lambda data: ff.outlier_detection(data.X, "auto"),
    "`screen`": lambda data: ff.screen(data.X),
    "`log_transform`": lambda data: ff.log_transform(data.X, "continuous-symlog"),
    "`ConditionalStatistics`": lambda data: ff.ConditionalStatistics(data.X, data.x, 40),
    "`DataSampler.percentage`": lambda data: ff.DataSampler(
        data.bins_of_x, random_seed=0
    ).percentage(80),
    "Kernel-density weights, 1 column": lambda data: ff.kernel_density_weights(data.x),
    "Codensity, 3 columns": lambda data: ff.DensityEstimation(data.points, 10),
    "Kernel-density weights, joint in 2 columns": lambda data: ff.kernel_density_weights(
        data.X[:, :2], bandwidth="silverman", joint=True
    ),
    "`compute_normalized_variance`, 2 + 3 columns": lambda data: ff.compute_normalized_variance(
        data.X[:, :2], data.X[:, 2:5], ["a", "b", "c"]
    ),
    "`VQPCA`, 8 clusters, 10 steps": lambda data: ff.VQPCA(
        data.X, 8, 2, max_iter=10, random_state=0, progress=False
    ),
    "`LPCA`": lambda data: ff.LPCA(data.X, data.bins_of_X, n_components=2),
    "`farthest_point_sample`, 1e4 rows in 3 columns": lambda data: ff.farthest_point_sample(
        data.points, 10**4, 0
    ),
    "The default job": lambda data: ff.jobs.run(data.path, data.folder / "out", overwrite=True),
}


def best_seconds(call, threads):
    with ff.use(backend="cpu", threads=threads):
        first = timeit.timeit(call, number=1)
        return min([first, *timeit.repeat(call, number=1, repeat=min(int(2 / first), 5))])


def main():
    counts = [2**power for power in range(settings.threads().bit_length())]
    print("| Call | 1 thread |", *(f"{count} |" for count in counts[1:]))
    print("|---" * (len(counts) + 1) + "|")
    with TemporaryDirectory() as folder:
        inputs = Inputs(folder, ROWS)
        for title, heavy_call in HEAVY_CALLS.items():
            call = partial(heavy_call, inputs)
            with ff.use(backend="cpu"):
                call()  # This compiles, and makes the inputs.
            alone, *others = (best_seconds(call, count) for count in counts)
            gains = (f"{alone / seconds:.1f}× |" for seconds in others)
            print(f"| {title} | {alone:.3g} s |", *gains, flush=True)


if __name__ == "__main__":
    main()
