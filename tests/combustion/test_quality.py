import numpy as np
import pytest
from numpy.testing import assert_allclose

from flamefold import PCA
from flamefold.combustion import plot_reconstruction_quality, reconstruction_quality


@pytest.fixture
def states(flames):
    return np.delete(flames.X, 9, axis=1)[::199]


def test_matches_rebuilding_by_hand(on, states):
    X, idx = states, 3 * (states[:, 0] > 1000)
    pca = PCA(X, "auto")
    quality = on(reconstruction_quality)(
        pca, X, mass_fractions=range(1, 9), idx=idx, max_components=3
    )
    for m in range(3):
        rebuilt = pca.reconstruct(pca.transform(X)[:, : m + 1])
        squares, hot = (rebuilt - X) ** 2, idx > 0
        assert_allclose(quality.r2[m], 1 - squares.mean(0) / X.var(0))
        assert_allclose(quality.error[m], np.sqrt(squares.mean(0)) / np.ptp(X, axis=0))
        assert_allclose(quality.r2_by_bin[m, 1], 1 - squares[hot].mean(0) / X[hot].var(0))
        assert_allclose(
            quality.error_by_bin[m, 0], np.sqrt(squares[~hot].mean(0)) / np.ptp(X, axis=0)
        )
        assert quality.negative[m] == np.mean((rebuilt[:, 1:9] < -1e-6).any(1))
        assert quality.not_summing[m] == np.mean(np.abs(rebuilt[:, 1:9].sum(1) - 1) > 1e-6)


def test_all_components_rebuild_a_physical_state(states, tmp_path):
    quality = reconstruction_quality(PCA(states), states, mass_fractions=range(1, 10))
    assert_allclose(quality.r2[-1], 1)
    assert (quality.negative[-1], quality.not_summing.max(), quality.r2_by_bin) == (0, 0, None)
    plt = plot_reconstruction_quality(
        quality, [f"$\\bad{j}$" for j in range(10)], save_filename=tmp_path / "q.png"
    )
    assert_allclose(plt.gcf().axes[1].lines[1].get_ydata(), 100 * quality.negative)
    plt.close()
