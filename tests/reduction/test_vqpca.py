import pickle

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans

import flamefold as ff
from flamefold.reduction import borders, starts, vqpca
from samples import correlated

X = correlated(120, 4)
START = np.arange(120) % 3


def distances(z, planes):
    return np.array([np.sum((z - m - (z - m) @ A @ A.T) ** 2, axis=1) for m, A in planes]).T


def naive(X, idx, q):
    z = (X - X.mean(0)) / X.std(0)
    while True:
        parts = [z[idx == label] for label in np.unique(idx)]
        planes = [(part.mean(0), np.linalg.svd(part - part.mean(0))[2][:q].T) for part in parts]
        squares = distances(z, planes)
        if np.array_equal(idx, idx := squares.argmin(1)):
            return idx, squares.min(1).mean()


@pytest.fixture
def states(flames):
    return np.delete(flames.X, 9, axis=1)


@pytest.mark.parametrize("q", [0, 2])
def test_matches_the_naive_iteration(on, q):
    model, (idx, error) = on(ff.VQPCA)(X, 3, q, idx_init=START, tolerance=0), naive(X, START, q)
    assert model.converged
    assert_array_equal(model.idx, idx)
    assert_array_equal(model.predict(X), idx)
    assert model.global_mean_squared_reconstruction_error == pytest.approx(error, rel=1e-12)
    scores = model.transform(X)
    for label, (own, A) in enumerate(zip(model.principal_components, model.A, strict=True)):
        part = X[idx == label]
        assert_allclose(own, (part - part.mean(0)) / X.std(0) @ A, atol=1e-12)
        assert_allclose(scores[idx == label], own, atol=1e-12)
    rebuilt = model.reconstruct(scores, idx)
    assert np.sum(((rebuilt - X) / X.std(0)) ** 2, axis=1).mean() == pytest.approx(error)


@pytest.mark.parametrize(("width", "k", "q"), [(2, 2, 1), (7, 5, 3), (8, 4, 1), (37, 9, 5)])
def test_any_shape(width, k, q):
    data = np.random.default_rng(width).normal(size=(900, width))
    idx, error = naive(data, np.arange(900) % k, q)
    model = ff.VQPCA(data, k, q, idx_init=np.arange(900) % k, tolerance=0)
    assert_array_equal(model.idx, idx)
    assert model.global_mean_squared_reconstruction_error == pytest.approx(error)


def test_without_components_it_is_k_means():
    first = [X[label == START].mean(0) for label in range(3)]
    expected = KMeans(3, init=np.array(first), n_init=1, tol=0).fit(X)
    model = ff.VQPCA(X, 3, 0, "none", START)
    assert_array_equal(model.idx, expected.labels_)
    assert_allclose(model.centers, expected.cluster_centers_)


def test_its_median_error_on_the_flames_is_under_pcafolds_best(states):
    errors = [
        ff.VQPCA(states, 8, 2, random_state=seed).global_mean_squared_reconstruction_error
        for seed in range(5)
    ]
    assert np.median(errors) < 0.02335


@pytest.mark.parametrize("idx_init", ["random", "uniform"])
def test_a_start_is_the_same_on_every_back_end(on, monkeypatch, idx_init):
    monkeypatch.setattr(starts, "SEARCHED_ROWS", 8)
    monkeypatch.setattr(starts, "ROWS_PER_POINT", 1)
    options = {"idx_init": idx_init, "random_state": 3, "n_init": 2, "weights": X[:, 0]}
    assert_array_equal(on(ff.VQPCA)(X, 2, 1, **options).idx, ff.VQPCA(X, 2, 1, **options).idx)


def test_the_search_finds_a_rare_far_cluster_in_wide_rows(monkeypatch):
    monkeypatch.setattr(starts, "SEARCHED_ROWS", 60)
    data = np.random.default_rng(0).normal(size=(20_000, 40))
    data[777:780] += 500
    model = ff.VQPCA(data, 2, 0, "none", random_state=0, n_init=2)
    assert sorted(np.bincount(model.idx)) == [3, 19_997]


@pytest.mark.parametrize(("k", "q", "weighted"), [(5, 1, False), (3, 0, True), (4, 2, True)])
def test_reading_only_the_border_rows_changes_nothing(on, states, monkeypatch, k, q, weighted):
    if on.name not in ("numpy", "dask"):
        pytest.skip("only the CPU sets rows aside, and small blocks are slow")
    data = states[::5]
    options = {"idx_init": np.arange(len(data)) % k, "weights": data[:, 0] if weighted else None}
    expected, served = ff.VQPCA(data, k, q, **options), []
    usual = borders.BorderRows.suffice_for
    monkeypatch.setattr(borders, "FEWEST_ROWS", 0)
    monkeypatch.setattr(borders, "FEWEST_ITERATIONS", 1)
    monkeypatch.setattr(borders, "SAMPLE_ROWS", 500)
    monkeypatch.setattr(
        borders.BorderRows, "suffice_for", lambda *given: served.append(usual(*given)) or served[-1]
    )
    model = on(ff.VQPCA)(data, k, q, **options)
    assert any(served)
    assert_array_equal(model.idx, expected.idx)
    assert_allclose(model.centers, expected.centers, rtol=1e-9)


@pytest.mark.parametrize("k", [2, 7])
def test_margins_are_between_the_two_nearest_planes(k):
    model, z = ff.VQPCA(X, k, 1, idx_init="uniform"), (X - X.mean(0)) / X.std(0)
    planes = zip((model.centers - X.mean(0)) / X.std(0), model.A, strict=True)
    first, second = np.sort(distances(z, planes) ** 0.5).T[:2]
    margins = model._planes.label_with_margins(X, np.empty(len(X), np.int64))
    assert_allclose(margins, (second - first) / np.sqrt(1 + np.sum(z**2, axis=1)), atol=1e-7)


def test_whole_weights_repeat_the_rows(on):
    counts = np.arange(120) // 3 % 3
    model = on(ff.VQPCA)(X, 3, 1, idx_init=START, weights=counts)
    repeated = ff.VQPCA(X.repeat(counts, 0), 3, 1, idx_init=START.repeat(counts))
    assert_array_equal(model.idx.repeat(counts), repeated.idx)
    assert_allclose(model.centers, repeated.centers)
    assert model.global_mean_squared_reconstruction_error == pytest.approx(
        repeated.global_mean_squared_reconstruction_error
    )


def test_the_error_never_rises_and_empty_clusters_are_filled(states, capsys):
    model = ff.VQPCA(states[::20], 6, 1, idx_init=np.zeros(1001), verbose=True)
    lines = capsys.readouterr().out.splitlines()
    errors = [float(line.split()[-1]) for line in lines]
    assert len(errors) == model.n_iterations > 3
    assert np.all(np.diff(errors) <= 0)
    assert len(np.unique(model.idx)) == 6


def test_fewer_distinct_rows_than_clusters():
    with pytest.warns(UserWarning, match="Only 2 of the 3 clusters have rows"):
        model = ff.VQPCA(np.tile([[0.0, 1], [2, 5]], (9, 1)), 3, 0, random_state=0)
    assert model.global_mean_squared_reconstruction_error == pytest.approx(0, abs=1e-30)


def test_a_long_run_shows_progress_and_warns_if_it_is_cut_short(monkeypatch, capsys):
    ff.VQPCA(X, 3, 1, idx_init=START)
    monkeypatch.setattr(vqpca, "PROGRESS_SECONDS", 0)
    ff.VQPCA(X, 3, 1, idx_init=START, progress=False)
    assert capsys.readouterr() == ("", "")
    with pytest.warns(UserWarning, match="not converged after max_iter=1 "):
        assert not ff.VQPCA(X, 3, 1, idx_init=START, max_iter=1).converged
    assert "iteration 1 of at most 1" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:.*nearly constant")
def test_a_large_mean_and_tight_clusters_cost_no_digits():
    shifted = X + 1e9
    plain, far = (ff.VQPCA(data, 3, 1, idx_init=START) for data in (shifted - 1e9, shifted))
    assert_array_equal(far.idx, plain.idx)
    tight = np.array([[0, 1], [2, 1], [1e9, 5], [1e9 + 2, 5]])
    assert ff.VQPCA(tight, 2, 0, "none", "uniform").global_mean_squared_reconstruction_error == 1


def test_a_file_is_read_once_for_each_iteration(tmp_path):
    class Counted:
        shape, dtype, ndim, read = X.shape, X.dtype, 2, 0

        def __getitem__(self, rows):
            self.read += len(part := file["X"][rows])
            return part

    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["X"] = X
        model = ff.VQPCA(data := Counted(), 3, 1, idx_init=START)
    assert_array_equal(model.idx, naive(X, START, 1)[0])
    assert data.read == len(X) * (model.n_iterations + 4)  # scales, start, first labels, error


@pytest.mark.parametrize("q", [0, 1])
def test_saved_and_pickled(tmp_path, q):
    model = ff.VQPCA(X, 3, q, idx_init=START)
    ff.save(model, tmp_path / "model.npz")
    loaded = ff.load(tmp_path / "model.npz")
    assert_array_equal(loaded.predict(X), pickle.loads(pickle.dumps(model)).idx)
    with pytest.raises(ValueError, match=r"predict\(X\) gives it"):
        _ = loaded.idx


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((121, 1), "n_clusters must be .* at most 120"),
        ((2, 4), "n_components must be .* at most 3"),
        ((2, 1, "std", START), "idx_init has 3 labels"),
        ((2, 1, "std", "kmeans"), "idx_init must be one of"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        ff.VQPCA(X, *arguments)
