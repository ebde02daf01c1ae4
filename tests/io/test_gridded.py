"""NetCDF, Zarr and xarray."""

import pickle
import sys

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from flamefold.io import _arrays, _xarray, read

T = 300 + np.arange(24.0).reshape(2, 3, 4)
AXES = ("time", "y", "x")


@pytest.fixture
def dataset():
    return xr.Dataset(
        {
            "Y": (("species", *AXES), np.stack([T / 1e3, 1 - T / 1e3])),
            "T": (AXES, T, {"units": "K"}),
            "rho": (AXES[::-1], 1 / T.T),
            "wall": (("y", "x"), T[0] > 305),
            "flux": (("y", "face"), np.zeros((3, 5))),
            "p": 1e5,
        },
        {"time": [0.5, 1.5], "x": [0, 1, 2, 4], "species": ["H2", "O2"]},
        {"fuel": "H2"},
    )


SAVERS = {
    "in memory": lambda dataset, path: dataset,
    "in Dask": lambda dataset, path: dataset.chunk(x=2),
    "NetCDF-4": lambda dataset, path: dataset.to_netcdf(path),
    "classic": lambda dataset, path: dataset.to_netcdf(path, format="NETCDF3_64BIT"),
    "in a group": lambda dataset, path: dataset.to_netcdf(path, group="flow"),
    "Zarr 2": lambda dataset, path: dataset.to_zarr(path, zarr_format=2).close(),
    "Zarr 3": lambda dataset, path: dataset.to_zarr(path, consolidated=False).close(),
}


@pytest.mark.filterwarnings("ignore:The data type .* does not have a Zarr V3")
@pytest.mark.parametrize("piece", [20, 70, 2**20])
@pytest.mark.parametrize("save", SAVERS.values(), ids=SAVERS)
def test_each_point_is_a_row(dataset, tmp_path, save, piece, monkeypatch):
    for module in (_arrays, _xarray):
        monkeypatch.setattr(module, "PIECE_BYTES", piece)
    table = read(save(dataset, tmp_path / "a") or tmp_path / "a", memory=100)
    assert set(table.names) == {"Y_H2", "Y_O2", "T", "rho", "wall", "time"}
    assert set(table.analysed) == {"Y_H2", "Y_O2", "T"}
    t = T.ravel()
    expected = np.c_[t, t / 1e3, 1 / t, (t - 300) % 12 > 5, np.repeat([0.5, 1.5], 12)]
    for one in (table, pickle.loads(pickle.dumps(table))):
        assert_array_equal(one.matrix("T,Y_H2,rho,wall,time")[1:23], expected[1:23])
    wanted = {"p": 1e5, "fuel": "H2", "x": [0, 1, 2, 4], "units": {"T": "K"}}
    assert table.attributes == table.attributes | wanted
    assert table.attributes["grid"] == {"time": 2, "y": 3, "x": 4}
    assert "another grid: 'flux'" in table.notes[0]


def test_packed_numbers_and_fill_values_are_decoded(dataset, tmp_path):
    dataset["T"] = dataset["T"].where(dataset["T"] != 301)
    dataset["rho"][0, 0, 0] = _xarray.UNWRITTEN
    packing = {"dtype": "i2", "scale_factor": 0.05, "add_offset": 1200, "_FillValue": -32768}
    dataset.to_netcdf(path := tmp_path / "a.h5", encoding={"T": packing})
    assert_allclose(read(path)["T"][:3], [300, np.nan, 302])
    assert np.isnan(read(path)["rho"]).tolist() == [True] + [False] * 23
    assert_allclose(read(path, times="latest")["T"], T[1].ravel())


def test_a_labelled_matrix_keeps_its_names():
    matrix = ("point", "variable"), np.eye(2)
    table = read(xr.Dataset({"X": matrix, "S": matrix}, {"variable": ["T", "O2"], "point": [7, 9]}))
    assert (table.names, table.analysed) == (("T", "O2", "S_T", "S_O2", "point"), ("T", "O2"))


def test_stacked_dimensions_and_single_variables(dataset):
    table = read(dataset[["T"]].stack(point=AXES))
    assert_array_equal(table.matrix("T,time")[:], np.c_[T.ravel(), np.repeat([0.5, 1.5], 12)])
    assert read(dataset["Y"]).analysed == ("Y_H2", "Y_O2")


def test_faults_are_named(dataset, tmp_path, monkeypatch):
    dataset = xr.concat([dataset.drop_dims("species")] * 9, "time", data_vars="all")
    for format in ("NETCDF4", "NETCDF3_64BIT_DATA", "NETCDF3_CLASSIC"):
        dataset.to_netcdf(path := tmp_path / f"{format}.nc", format=format, engine="netcdf4")
        content = path.read_bytes()
        path.write_bytes(content[:-2000])
        with pytest.raises(ValueError, match="cut short"):
            read(path).batch()
    with pytest.raises(ValueError, match="has no times"):
        read(dataset.rename(time="z"), times=1)
    path.write_bytes(content)
    monkeypatch.setitem(sys.modules, "xarray", None)
    with pytest.raises(ImportError, match=r"xarray.*the extra netcdf"):
        read(path)


@pytest.mark.parametrize("name", ["T", "r", "other"])
def test_a_damaged_chunk_is_named(tmp_path, name):
    variables = {"T": (AXES, T), "r": ("time", [1.5, 2.5]), "other": ("axis", [1.5])}
    xr.Dataset(variables).to_zarr(tmp_path / "a", consolidated=False, zarr_format=2)
    next((tmp_path / "a" / name).glob("0*")).write_bytes(bytes(40))
    with pytest.raises(ValueError, match=f"a: '{name}': .*cut short or damaged"):
        read(tmp_path / "a").batch()


def test_zarr_columns_are_in_the_order_of_their_names(tmp_path):
    names = ["T", "H2", "O2", "OH", "H2O", "N2", "HO2", "H", "O"]
    xr.Dataset(dict.fromkeys(names, (AXES, T))).to_zarr(tmp_path / "a", consolidated=False)
    assert list(read(tmp_path / "a").names) == sorted(names)
