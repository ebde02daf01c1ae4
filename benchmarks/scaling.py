"""Print how the heavy calls and the default job speed up with threads."""

import timeit
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import flamefold as ff
from flamefold._core import settings
from inputs import cloud, manifold, size

ROWS = 10**7


def cases(folder):
    X, points = manifold(ROWS, 14), cloud(ROWS, 3)
    x = points[:, 0].copy()
    np.save(folder / "in.npy", X)
    return {
        f"Kernel-density weights, {size(ROWS)}": lambda: ff.kernel_density_weights(x),
        f"`center_scale`, {size(*X.shape)}": lambda: ff.center_scale(X, "auto"),
        f"`PCA` and `transform`, {size(*X.shape)}": lambda: ff.PCA(X, "auto", 3).transform(X),
        f"Codensity, {size(*points.shape)}": lambda: ff.DensityEstimation(points, 10),
        f"The default job, {size(*X.shape)}": lambda: ff.jobs.run(
            folder / "in.npy", folder / "out", overwrite=True
        ),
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
        for title, call in cases(Path(folder)).items():
            with ff.use(backend="cpu"):
                call()  # This compiles.
            alone, *others = (best_seconds(call, count) for count in counts)
            gains = (f"{alone / seconds:.1f}× |" for seconds in others)
            print(f"| {title} | {alone:.3g} s |", *gains, flush=True)


if __name__ == "__main__":
    main()
