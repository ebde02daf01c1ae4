"""Telling an input's format, and finding the reader for it."""

import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from flamefold._columns.table import Table
from flamefold.io._amrex import find_plotfiles
from flamefold.io._openfoam.case import is_openfoam
from flamefold.io._reading import Options

#: Each format's module and function. A module is imported only when its format is met.
READERS = {
    "npy": ("_numpy", "read_npy"),
    "npz": ("_numpy", "read_npz"),
    "parquet": ("_parquet", "read_parquet"),
    "parts": ("_parquet", "read_parts"),
    "hdf5": ("_hdf5", "read_hdf5"),
    "text": ("_text.reader", "read_text"),
    "blastnet": ("_blastnet", "read_blastnet"),
    "openfoam": ("_openfoam.reader", "read_openfoam"),
    "amrex": ("_amrex", "read_plotfiles"),
    "vtk": ("_vtk", "read_meshes"),
    "netcdf": ("_xarray", "read_netcdf"),
    "zarr": ("_xarray", "read_zarr"),
    "matlab": ("_matlab", "read_matlab"),
}
MESHES = ".vtk .vtu .vti .vtr .vts .vtp .vtm .pvtu .pvti .pvtr .pvts .pvtp .pvd .vtkhdf"
SUFFIXES = {
    ".npy": "npy",
    ".npz": "npz",
    **dict.fromkeys([".parquet", ".parq", ".pq"], "parquet"),
    **dict.fromkeys([".h5", ".hdf5", ".hdf"], "hdf5"),
    **dict.fromkeys([*MESHES.split(), ".xdmf", ".xmf", ".case", ".encas", ".cgns"], "vtk"),
    ".foam": "openfoam",
}
#: How files start. MATLAB's own come first, since they are HDF5 too.
SIGNATURES = {
    rb"MATLAB \d\.\d MAT-file": "matlab",
    rb"\x93NUM": "npy",
    rb"(?s)PK\x03\x04.{26}[^\x00]+\.npy": "npz",
    rb"PAR1\x15": "parquet",
    rb"\x89HDF": "hdf5",
    rb"CDF[\x01\x02\x05]": "netcdf",
}
#: How the files start that are not read, what they are, and what to do.
NOT_READ = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a spreadsheet or archive; unpack it, or save it as CSV",
    rb"\xfd7zXZ|7z\xbc\xaf|.{257}ustar[\x00 ]": "an archive; unpack it",
    rb"#!TDV|#!SZPLT": "binary Tecplot data; save it as ASCII Tecplot data or as CGNS",
    rb"\x80[\x02-\x05]": "a Python pickle, which is never loaded; save its table as Parquet",
    rb"ARROW1\x00|FEA1\x00": "an Arrow (Feather) file; save its table as Parquet",
    rb"\x0e\x03\x13\x01": "an HDF4 file; convert it with h4toh5",
    rb"ADIOS-BP": "part of an ADIOS2 data set; convert it with bp2h5",
    rb"\s*\([014] [\"(]": "a Fluent case or data file; export it as CGNS, EnSight or ASCII",
    rb".*?\bFoamFile\s*\{": "one file of an OpenFOAM case; give the case, or one of its times",
    rb"HyperCLaw-|NavierStokes-V|FAB \(\(": "one file of an AMReX plotfile; give its folder",
    rb"# vtk DataFile|(<\?xml[^>]*>)?\s*<VTKFile": "a VTK file; give it its suffix, such as .vtu",
    rb"\s*<(\?xml|ctml|html|!DOCTYPE)": "XML or HTML; save its table as CSV or HDF5",
    rb".*?\n *generator: Cantera": "Cantera's YAML; save it as .h5",
    rb"\s*(\[\s*)?\{\s*\"": "JSON; save its table as CSV or Parquet",
}


def format_of(path: Path) -> str:
    """A key of `READERS`."""
    if path.is_dir():
        return _folder_format(path)
    if path.name.lower() == "info.json":
        return "blastnet"
    if not path.is_file():
        raise ValueError(f"{path}: is a pipe or device, which cannot be read twice; save it first")
    with path.open("rb") as file:
        start = file.read(1024)
    if path.suffix.lower() in (".e", ".exo", ".ex2") and start.startswith((b"CDF", b"\x89HDF")):
        raise ValueError(f"{path}: is an Exodus file; save it as VTK or EnSight, as ParaView can")
    if path.suffix.lower() == ".mat" and b"\x00" in start:  # Version 4 has no signature.
        return "matlab"
    by_content = next((name for key, name in SIGNATURES.items() if re.match(key, start)), None)
    by_suffix = SUFFIXES.get(path.suffix.lower())
    if by_suffix == "vtk" or not by_content:  # CGNS is HDF5 too.
        return by_suffix or _text_unless_known(path, start)
    return by_content


def reader_of(format: str) -> Callable[[Path, Options], list[Table]]:
    module, function = READERS[format]
    return getattr(import_module(f"flamefold.io.{module}"), function)


def _text_unless_known(path: Path, start: bytes) -> str:
    if not start:
        raise ValueError(f"{path}: is empty; it may be cut short, so copy or save it again")
    if start.startswith(b"\x1f\x8b") and path.suffix.lower() != ".gz":
        raise ValueError(
            f"{path}: is compressed with gzip; unpack it or, if it is text, end its name with .gz"
        )
    for signature, verdict in NOT_READ.items():
        if re.match(signature, start, re.DOTALL):
            raise ValueError(f"{path}: is {verdict}")
    return "text"


def _folder_format(folder: Path) -> str:
    if (folder / "info.json").is_file():
        return "blastnet"
    if any((folder / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray")):
        return "zarr"
    if folder.suffix == ".bp":
        raise ValueError(f"{folder}: is an ADIOS2 data set; convert it with bp2h5")
    if is_openfoam(folder):
        return "openfoam"
    return "amrex" if find_plotfiles(folder) else "parts"
