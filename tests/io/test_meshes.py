"""VTK, XDMF, EnSight and CGNS."""

import sys

import h5py
import numpy as np
import pytest
import pyvista as pv
from numpy.testing import assert_allclose, assert_array_equal

from flamefold.io import read

T = 300 + np.arange(24) / 3


@pytest.fixture
def mesh():
    grid = pv.ImageData(dimensions=(5, 4, 3), spacing=(0.5, 1, 1))
    grid.cell_data.update({"T": T, "O2": T / 1e4, "U": np.c_[T, -T, 0 * T]})
    return grid


@pytest.mark.parametrize("suffix", [".vti", ".vtu", ".vtk", ".vtkhdf"])
def test_cells(mesh, tmp_path, suffix):
    mesh.point_data["p"] = np.arange(60.0)
    path = tmp_path / f"a{suffix}"
    (mesh if suffix == ".vti" else mesh.cast_to_unstructured_grid()).save(path)
    table = read(path, memory=0)
    assert set(table.names) == {"T", "O2", "U_x", "U_y", "U_z", "x", "y", "z", "volume", "cell"}
    assert_array_equal(table.matrix("T,U_y")[:], np.c_[T, -T])
    assert_allclose(table.matrix("x,y,z,volume")[5:6], [[0.75, 1.5, 0.5, 0.5]])
    assert set(table.analysed) == {"T", "O2"}
    assert table.notes == ("left out, since they are not numbers for each cell: 'p'",)


def test_components_keep_their_names(mesh, tmp_path):
    mesh.cell_data["Y"] = np.c_[T, T, T]
    for place, name in enumerate(["H2", "OH", "N2"]):
        mesh.GetCellData().GetArray("Y").SetComponentName(place, name)
    mesh.save(tmp_path / "a.vti")
    assert read(tmp_path / "a.vti").analysed == ("T", "Y_H2", "Y_OH", "Y_N2")


def test_points(tmp_path):
    cloud = pv.PolyData(points := np.c_[T, 2 * T, 3 * T])
    cloud.point_data["T"] = T
    cloud.save(tmp_path / "a.vtp")
    assert_array_equal(read(tmp_path / "a.vtp").matrix("x,y,z,point")[:], np.c_[points, range(24)])


def test_blocks_without_their_boundaries_and_ghosts(mesh, tmp_path):
    other = mesh.copy()
    other.cell_data["vtkGhostType"] = (np.arange(24) < 20).astype(np.uint8)
    walls = mesh.extract_surface(algorithm=None)
    pv.MultiBlock([mesh, pv.MultiBlock([walls, other])]).save(tmp_path / "a.vtm")
    table = read(tmp_path / "a.vtm")
    assert_array_equal(table["T"], T[table["cell"]])
    assert table["block"].tolist() == [0] * 24 + [2] * 4
    assert (len(table.files), table.source) == (4, None)
    assert "boundaries" in table.notes[0]


def test_a_series_of_parallel_pieces(mesh, tmp_path):
    mesh.cast_to_unstructured_grid().save(tmp_path / "a.vtu")
    mesh["T"] += 1
    mesh.cast_to_unstructured_grid().save(tmp_path / "b.vtu")
    (tmp_path / "c.pvtu").write_text(
        '<VTKFile><Piece Source="b.vtu"/><Piece Source="a.vtu"/></VTKFile>'
    )
    entries = '<DataSet timestep="10" file="c.pvtu"/><DataSet timestep="9" file="a.vtu"/>'
    (path := tmp_path / "all.pvd").write_text(f"<VTKFile>{entries}</VTKFile>")
    assert_array_equal(read(path)["T"], np.r_[T + 1, T])
    assert read(path, times="all")["time"].tolist() == [9] * 24 + [10] * 48
    with pytest.raises(ValueError, match="has no times"):
        read(tmp_path / "a.vtu", times=9)


def test_xdmf_with_times(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["1"], file["2"] = T.reshape(2, 3, 4), 2 * T.reshape(2, 3, 4)
    grids = "".join(
        f"""<Grid Name="g"><Time Value="{n}"/>
        <Topology TopologyType="3DCoRectMesh" Dimensions="3 4 5"/>
        <Geometry GeometryType="ORIGIN_DXDYDZ"><DataItem Dimensions="3">0 0 0</DataItem>
        <DataItem Dimensions="3">1 1 1</DataItem></Geometry><Attribute Name="T" Center="Cell">
        <DataItem Format="HDF" Precision="8" Dimensions="2 3 4">a.h5:/{n}</DataItem>
        </Attribute></Grid>"""
        for n in (1, 2)
    )
    series = f'<Grid GridType="Collection" CollectionType="Temporal">{grids}</Grid>'
    (path := tmp_path / "a.xmf").write_text(f"<Xdmf><Domain>{series}</Domain></Xdmf>")
    assert_array_equal(read(path)["T"], 2 * T)
    assert_array_equal(read(path, times=1)["T"], T)
    (tmp_path / "a.h5").unlink()
    with pytest.raises(ValueError, match=r"a\.xmf: cannot be read as a mesh"):
        read(path)


def test_ensight(tmp_path):
    (tmp_path / "a.case").write_text(
        "FORMAT\ntype: ensight gold\nGEOMETRY\nmodel: a.geo\nVARIABLE\nscalar per node: T a.T\n"
    )
    start = "a\nb\nnode id off\nelement id off\npart\n1\ngas\ncoordinates\n4\n"
    (tmp_path / "a.geo").write_text(start + "\n".join("010000100001") + "\ntetra4\n1\n1 2 3 4\n")
    (tmp_path / "a.T").write_text("T\npart\n1\ncoordinates\n300\n400\n500\n600\n")
    assert read(tmp_path / "a.case").matrix("T,y")[1:3].tolist() == [[400, 0], [500, 1]]


def test_cgns(tmp_path):
    def node(parent, name, label, data=None):
        group = parent.create_group(name, track_order=True)
        type = (
            "MT" if data is None else {"i": "I4", "f": "R4", "d": "R8", "b": "C1"}[data.dtype.char]
        )
        for key, text, size in (("name", name, 33), ("label", label, 33), ("type", type, 3)):
            group.attrs.create(key, text.encode(), dtype=f"S{size}")
        if data is not None:
            group[" data"] = data
        return group

    with h5py.File(path := tmp_path / "a.cgns", "w", track_order=True) as file:
        for key, text in {"name": "HDF5 MotherNode", "label": "Root Node of HDF5 File"}.items():
            file.attrs.create(key, text.encode(), dtype="S33")
        file.attrs.create("type", b"MT", dtype="S3")
        file[" format"] = np.frombuffer(b"IEEE_LITTLE_32\0", "b")
        node(file, "CGNSLibraryVersion", "CGNSLibraryVersion_t", np.array([3.4], "f"))
        base = node(file, "Base", "CGNSBase_t", np.array([3, 3], "i"))
        zone = node(base, "Zone", "Zone_t", np.array([[5, 4, 3], [4, 3, 2], [0, 0, 0]], "i"))
        node(zone, "ZoneType", "ZoneType_t", np.frombuffer(b"Structured", "b"))
        grid = node(zone, "GridCoordinates", "GridCoordinates_t")
        for name, values in zip("ZYX", np.indices((3, 4, 5), float), strict=True):
            node(grid, f"Coordinate{name}", "DataArray_t", values)
        solution = node(zone, "FlowSolution", "FlowSolution_t")
        node(solution, "GridLocation", "GridLocation_t", np.frombuffer(b"CellCenter", "b"))
        for name, values in {"Temperature": T, "MassFractionO2": T / 1e4, "Density": 1 / T}.items():
            node(solution, name, "DataArray_t", values.reshape(2, 3, 4))
    table = read(path)
    assert table.analysed == ("Temperature", "MassFractionO2")
    assert_array_equal(table["Temperature"], T)


@pytest.mark.parametrize("suffix", [".vtu", ".vtk"])
def test_a_file_that_is_cut_short(mesh, tmp_path, suffix, capfd):
    mesh.cast_to_unstructured_grid().save(path := tmp_path / f"a{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size - 300])
    with pytest.raises(ValueError, match="cut short or damaged"):
        read(path)
    assert capfd.readouterr() == ("", "")


def test_legacy_text_that_ends_within_an_array(mesh, tmp_path):
    mesh.cast_to_unstructured_grid().save(path := tmp_path / "a.vtk", binary=False)
    assert_allclose(read(path)["T"], T)
    content = path.read_bytes()
    path.write_bytes(content[: content.index(b"\n", content.index(b"\nO2 ") + 1) + 20])
    with pytest.raises(ValueError, match="cut short or damaged"):
        read(path)


def test_a_missing_library_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyvista", None)
    (tmp_path / "a.vtu").touch()
    with pytest.raises(ImportError, match=r"a\.vtu: .*pyvista.*the extra vtk"):
        read(tmp_path / "a.vtu")
