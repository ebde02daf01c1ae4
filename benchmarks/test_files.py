"""Writing Parquet, and writing and reading text, beside pandas and Polars."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from flamefold import io
from inputs import correlated, size

NAMES = [f"v{index}" for index in range(14)]


def to(path, write):
    def call():
        path.unlink(missing_ok=True)
        write(path)
        return path

    return call


def test_write_parquet(race, tmp_path):
    X = correlated(2 * 10**6, len(NAMES))
    np.save(tmp_path / "X.npy", X)
    table = io.read(tmp_path / "X.npy", names=NAMES)

    def pandas(path):
        pd.DataFrame(X, columns=NAMES).to_parquet(path)

    def polars(path):
        pl.from_numpy(X, NAMES).write_parquet(path, compression="uncompressed", statistics=False)

    race(
        f"Writing Parquet, {size(*X.shape)}",
        to(tmp_path / "ours", lambda path: io.write(table, path)),
        {
            "pandas": to(tmp_path / "pandas", pandas),
            "Polars uncompressed": to(tmp_path / "polars", polars),
        },
        target=None,
        agree=lambda *paths: assert_array_equal(*map(pl.read_parquet, paths)),
    )


def test_write_text(race, tmp_path):
    X = correlated(400_000, len(NAMES))
    np.save(tmp_path / "X.npy", X)
    table = io.read(tmp_path / "X.npy", names=NAMES)
    race(
        f"Writing CSV, {size(*X.shape)}",
        to(tmp_path / "ours.csv", lambda path: io.write(table, path)),
        {
            "Polars": to(
                tmp_path / "polars.csv", lambda path: pl.from_numpy(X, NAMES).write_csv(path)
            )
        },
        target=0.29,
        agree=lambda *paths: assert_array_equal(*map(pl.read_csv, paths)),
    )


@pytest.mark.parametrize("delimiter", [",", " "])
def test_read_text(race, tmp_path, delimiter):
    X, path = correlated(400_000, len(NAMES)), tmp_path / "X.txt"
    np.savetxt(path, X, "%.9e", delimiter, header=delimiter.join(NAMES), comments="")
    race(
        f"Reading text with {'commas' if delimiter == ',' else 'spaces'}, {size(*X.shape)}",
        lambda: io.read(path),
        {
            "pandas": lambda: pd.read_csv(path, sep=delimiter),
            "Polars": lambda: pl.read_csv(path, separator=delimiter),
        },
        target=None,
        agree=lambda ours, theirs: assert_array_equal(ours.matrix()[:], theirs.to_numpy()),
    )
