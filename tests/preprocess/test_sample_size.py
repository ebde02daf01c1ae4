import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from flamefold import representative_sample_size
from flamefold._summaries.draws import row_keys
from samples import correlated


def divergence(x, sample):
    p, q = (stats.norm(part.mean(), part.std()).pdf(sample) for part in (x, sample))
    return np.median(special.kl_div(p, q))


STATISTICS = {
    "kl-divergence": divergence,
    "mean": lambda _, sample: sample.mean(),
    "median": lambda _, sample: np.median(sample),
    "variance": lambda _, sample: sample.var(),
    "std": lambda _, sample: sample.std(),
}


@pytest.mark.parametrize("method", STATISTICS)
def test_matches_a_loop_over_the_same_samples(on, method):
    X, sizes, statistic = correlated(200, 2), [10, 41, 100, 150, 198], STATISTICS[method]
    seeds = np.random.SeedSequence(3).generate_state(4, np.uint64).tolist()
    orders = [np.argsort(row_keys(X, 0, seed)) for seed in seeds]
    expected = np.array(
        [[max(statistic(x, x[order[:size]]) for order in orders) for x in X.T] for size in sizes]
    )
    errors = np.abs(expected - [statistic(x, x) for x in X.T])
    thresholds = [errors[2:, 0].max() * 1.001, 0]
    indices, needed, values = on(representative_sample_size)(
        X, np.divide(sizes, 2), thresholds, None, method, "max", 4, 3
    )
    assert_allclose(values, expected, rtol=1e-7)
    first = min(i for i in range(5) if (errors[i:, 0] <= thresholds[0]).all())
    last = 4 if errors[4, 1] == 0 else -1
    assert indices == [first, last]
    assert_array_equal(needed, [[sizes[first], sizes[last] if last > 0 else -1]])


def test_constant_variables_and_single_rows(capsys):
    X = np.c_[np.ones(100), np.arange(100)]
    indices, _, values = representative_sample_size(X, [1, 100], [0, 0], ["a", "b"], verbose=True)
    assert (indices, values[0].tolist()) == ([0, 1], [0, np.inf])
    assert "Variable b: 100 rows (100.0%)" in capsys.readouterr().out


@pytest.mark.parametrize(
    "bad",
    [
        {"percentages": [50, 20]},
        {"percentages": [0.1]},
        {"percentages": [101]},
        {"thresholds": [1, 2]},
        {"variable_names": ["a", "b"]},
        {"statistics": "mode"},
        {"n_resamples": 0},
    ],
)
def test_bad_arguments(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        representative_sample_size(np.arange(10), **{"percentages": [50], "thresholds": [1]} | bad)
