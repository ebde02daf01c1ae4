"""How evenly weighted samples of the H2 flames fill bins of temperature and mixture fraction."""

import numpy as np

import flamefold

ROWS, BINS, SEEDS = 1000, 20, 20


def unevenness(values, weights):
    """The standard deviation of the bins' counts over their mean, averaged over seeds."""
    borders = np.linspace(values.min(), values.max(), BINS + 1)
    samples = (values[flamefold.weighted_sample(weights, ROWS, seed)] for seed in range(SEEDS))
    counts = np.array([np.histogram(sample, borders)[0] for sample in samples])
    return np.mean(counts.std(axis=1) / counts.mean(axis=1))


if __name__ == "__main__":
    flames = flamefold.datasets.h2_flamelets()
    both = np.column_stack([flames.X[:, 0], flames.Z])
    standard, unit = (flamefold.center_scale(both, name)[0] for name in ("auto", "range"))
    codensity = flamefold.DensityEstimation(unit, 10).kth_nearest_neighbor_codensity()
    choices = {
        "None: a random draw": np.ones(len(both)),
        "Kernel-density weights of T": flamefold.kernel_density_weights(standard[:, 0]),
        "Kernel-density weights of Z": flamefold.kernel_density_weights(standard[:, 1]),
        "Kernel-density weights of both": flamefold.kernel_density_weights(standard),
        "Codensity² in the plane of both": codensity**2,
    }
    print("| Weights | Bins of T | Bins of Z |\n|---|---|---|")
    for name, weights in choices.items():
        print(f"| {name} |", *(f"{unevenness(values, weights):.2f} |" for values in both.T))
