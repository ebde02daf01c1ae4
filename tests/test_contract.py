"""What holds for every public call on arrays."""

import multiprocessing
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import flamefold
from calls import CALLS, LABEL_CALLS
from libraries import blocks_of
from samples import correlated

pytestmark = pytest.mark.filterwarnings("ignore:.*nearly constant")
every_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
X = correlated(150, 3)
X.flags.writeable = False


def assert_close(got, expected, tolerance=1e-11):
    assert np.shape(got) == np.shape(expected)
    assert_allclose(got, expected, rtol=tolerance, atol=tolerance * np.abs(expected).max())


def test_no_public_call_is_left_out():
    covered = {name.replace(".", " ").split()[0] for name in CALLS | LABEL_CALLS}
    names = {*flamefold.preprocess.__all__, *flamefold.reduction.__all__} - {"KarhunenLoeve"}
    assert {name for name in names - covered if not name.startswith("plot_")} == set()


@every_call
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, np.ma.masked], ids=str)
def test_a_missing_value_is_named_with_its_place(call, value):
    spoiled = np.ma.array(X, copy=True)
    spoiled[101, 1] = value
    with blocks_of(40), pytest.raises(ValueError, match=r"at row 101(, column 1)?\. .*ReplaceMiss"):
        call.run(spoiled)


@every_call
def test_empty_input_is_refused(call):
    with pytest.raises(ValueError, match="is empty"):
        call.run(X[:0])


LAYOUTS = {
    "big-endian": lambda: X.astype(">f8"),
    "Fortran": lambda: np.asfortranarray(X),
    "strided": lambda: np.repeat(np.repeat(X[::-1], 2, 0), 3, 1)[::-2, ::3],
    "unaligned": lambda: np.frombuffer(b"-" + X.tobytes(), offset=1).reshape(X.shape),
    "long double": lambda: X.astype(np.longdouble),
}


@every_call
@pytest.mark.parametrize("layout", LAYOUTS)
def test_memory_layout_does_not_matter_and_the_input_is_kept(call, layout):
    given = LAYOUTS[layout]()
    assert_close(call.run(given), call.run(X), 1e-13)
    assert_array_equal(given, X)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
def test_narrow_types_are_worked_on_in_float64(name, dtype):
    call = CALLS[name]
    narrow = np.ceil(X / X.max() * 255).astype(dtype)
    result = call.run(narrow)
    assert_close(
        result, call.run(narrow.astype(np.float64)), 1e-6 if dtype is np.float32 else 1e-13
    )
    if call.rows == "each" and result.dtype.kind == "f" and "weights" not in name:
        assert result.dtype == (dtype if dtype is np.float32 else np.float64)


@pytest.mark.parametrize(
    "name", [name for name, call in CALLS.items() if call.unit_power is not None]
)
@pytest.mark.parametrize(
    "unit", [1e-300, 1e-150, 1e150, 1e200, np.float32(1e-30), np.float32(1e30)], ids=str
)
def test_extreme_magnitudes_are_right_or_refused(name, unit):
    call, data = CALLS[name], X.astype(type(unit))
    try:
        result = np.asarray(call.run(data * unit), np.float64)
    except ValueError:
        assert unit in (1e-300, 1e200)
        return
    for _ in range(abs(call.unit_power)):
        result = result / float(unit) ** np.sign(call.unit_power)
    assert_close(result, call.run(data), 1e-10 if isinstance(unit, float) else 1e-4)


@every_call
@settings(max_examples=5)
@given(st.integers(0, 2**32), st.integers(7, 160), st.integers(2, 5))
def test_row_order_block_size_and_thread_count_do_not_matter(call, seed, block, threads):
    data, order = correlated(150, 3, seed % 7), np.random.default_rng(seed).permutation(150)
    data[:, 2] = np.roll(data[:, 0], 1) / 5
    expected = call.run(data)
    with blocks_of(block):
        with flamefold.use(threads=1):
            serial = call.run(data)
        with flamefold.use(threads=threads):
            assert_array_equal(call.run(data), serial)
    assert_close(serial, expected)
    if call.rows != "numbered":
        assert_close(call.run(data[order]), expected[order] if call.rows == "each" else expected)


def run_all(_=None):
    return [call.run(X) for call in CALLS.values()]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_calls_from_several_threads_at_once_and_after_a_fork():
    with blocks_of(40):
        expected = run_all()
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(run_all, range(4)))
        with multiprocessing.get_context("fork").Pool(1) as pool:
            results.append(pool.apply_async(run_all).get(timeout=200))
    for result in results:
        for got, wanted in zip(result, expected, strict=True):
            assert_array_equal(got, wanted)


FRAMES = [
    pd.DataFrame,
    pl.DataFrame,
    pa.table,
    lambda columns: pd.DataFrame(columns).convert_dtypes(),
]


@pytest.mark.parametrize("frame", FRAMES)
def test_data_frames_and_lists_are_matrices(frame):
    columns = {"T": [300, 900, 2000], "Y": [0.5, 0.25, 0.0]}
    expected = flamefold.center_scale(list(zip(*columns.values(), strict=True)), "auto")[0]
    assert_array_equal(flamefold.center_scale(frame(columns), "auto")[0], expected)
    with pytest.raises(ValueError, match=r"at row 1, column 1 \('Y'\)"):
        flamefold.center_scale(frame(columns | {"Y": [0.5, None, 0]}), "auto")
    with pytest.raises(ValueError, match=r"'1' at row 0, column 2 \('case'\)"):
        flamefold.center_scale(frame(columns | {"case": ["1", "b", "c"]}), "auto")


@pytest.mark.parametrize("kind", ["PCA", "PreProcessing", "MahalanobisScorer", "NeighborScorer"])
def test_new_rows_with_moved_columns_are_refused(kind, tmp_path):
    frame = pd.DataFrame(X, columns=["T", "H2", "O2"])
    flamefold.save(getattr(flamefold, kind)(frame), tmp_path / "fitted.npz")
    fitted = flamefold.load(tmp_path / "fitted.npz")
    apply = getattr(fitted, "transform", None) or fitted.score
    assert_array_equal(apply(frame.add_prefix("S_")), apply(frame))
    with pytest.raises(ValueError, match="'O2' in another place"):
        apply(frame[["O2", "H2", "T"]])


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([[1, 2], [3]], "same number of values"),
        ([1j, 2], "real numbers"),
        (["1", "2"], "real numbers"),
        (np.ones((2, 2, 2)), "one or two dimensions"),
        (list(np.ma.masked_equal([[1, 2], [3, 9]], 9)), "masked value at row 1"),
        (None, "missing value"),
    ],
)
def test_what_is_not_a_matrix_is_refused(bad, message):
    with pytest.raises(ValueError, match=f"X .*{message}"):
        flamefold.PCA(bad)


@pytest.mark.parametrize("name", ["center_scale", "outlier_detection", "PCA"])
def test_no_temporary_is_as_large_as_the_data(name):
    data = np.random.default_rng(0).integers(0, 999, (500_000, 24))
    CALLS[name].run(data[:999])
    tracemalloc.start()
    with flamefold.use(threads=2):
        result = CALLS[name].run(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < result.nbytes + data.nbytes / 4
