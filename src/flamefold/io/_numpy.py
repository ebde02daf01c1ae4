"""Reading NumPy's .npy and .npz files. Nothing is ever unpickled."""

import math
import shutil
import struct
import tokenize
import zipfile
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from flamefold.io import _manifest
from flamefold.io._arrays import Shape, Stored, map_array, tabulate, take_names
from flamefold.io._convert import Array
from flamefold.io._errors import cut_short, reading
from flamefold.io._limits import MOST_UNPACKED
from flamefold.io._options import Options
from flamefold.io._scratch import Scratch
from flamefold.io._stores import Lazy
from flamefold.io._table import Table


class Header(NamedTuple):
    shape: Shape
    dtype: np.dtype[Any]
    order: Any
    offset: int


def read_npy(path: Path, options: Options) -> list[Table]:
    with path.open("rb") as file:
        header = _read_header(file, path.stat().st_size, str(path))
    if len(header.shape) not in (1, 2):
        raise ValueError(
            f"{path}: holds an array of shape {header.shape}; reshape it to rows × variables"
        )
    if header.dtype.names:
        return [tabulate({"X": _stored(_mapped(path, 0, header), header)}, path)]
    header = header._replace(shape=(*header.shape, 1)[:2])
    arrays = {"X": _stored(_mapped(path, 0, header), header)}
    return [tabulate(arrays, path, names=options.names, main="X")]


def read_npz(path: Path, options: Options) -> list[Table]:
    with reading(path, ".npz"), zipfile.ZipFile(path) as archive:
        packed = (m for m in archive.infolist() if m.compress_type != zipfile.ZIP_STORED)
        if (size := sum(member.file_size for member in packed)) > MOST_UNPACKED:
            raise ValueError(
                f"{path}: would unpack to {size / 1e9:,.0f} GB, over the limit of "
                f"{MOST_UNPACKED // 10**9} GB; save it uncompressed, with numpy.savez"
            )
        arrays = {
            member.filename.removesuffix(".npy"): _open_member(path, archive, member, options)
            for member in archive.infolist()
            if not member.is_dir()
        }
    if manifest := arrays.pop(_manifest.KEY, None):
        return [_manifest.restore(tabulate(arrays, path), manifest.value(), path, plain=True)]
    own_names = take_names(arrays, path)
    matrices = [key for key, array in arrays.items() if len(array.shape) == 2]
    only = len(matrices) == 1 and all(len(array.shape) < 3 for array in arrays.values())
    main = "X" if "X" in matrices else matrices[0] if only else None
    return [tabulate(arrays, path, names=options.names or own_names, main=main)]


def _read_header(file: IO[bytes], size: int, place: str) -> Header:
    try:
        version = npy.read_magic(file)
        read = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
        shape, fortran, dtype = read(file)
    except (ValueError, SyntaxError, TypeError, tokenize.TokenError):
        raise ValueError(f"{place}: is not a NumPy array; save it with numpy.save") from None
    if dtype.hasobject:
        raise ValueError(
            f"{place}: holds pickled Python objects, which are never loaded; save it as numbers "
            "or text, as with numpy.array(names, dtype=str)"
        )
    if version == (3, 0) and dtype.names:  # the same as version 2, but in UTF-8
        dtype.names = tuple(name.encode("latin-1").decode() for name in dtype.names)
    if size != (expected := file.tell() + math.prod(shape) * dtype.itemsize):
        raise cut_short(place, size, expected)
    return Header(shape, dtype, "F" if fortran else "C", file.tell())


def _open_member(
    path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo, options: Options
) -> Stored:
    place = f"{path}: {member.filename.removesuffix('.npy')!r}"
    try:
        with archive.open(member) as file:
            header = _read_header(file, member.file_size, place)
    except RuntimeError as error:  # encrypted, or compressed in an unknown way
        raise zipfile.BadZipFile(error) from error
    if member.compress_type != zipfile.ZIP_STORED:
        load = Lazy(_inflate, path.absolute(), member.filename, header, options.scratch)
        return _stored(load, header)
    with path.open("rb") as file:
        file.seek(member.header_offset + 26)  # the lengths of the name and the extra field
        start = member.header_offset + 30 + sum(struct.unpack("<HH", file.read(4)))
    return _stored(_mapped(path, start, header), header)


def _mapped(path: Path, start: int, header: Header) -> Lazy[Array]:
    shape, dtype, order, offset = header
    return Lazy(map_array, path.absolute(), start + offset, shape, dtype, order)


def _inflate(path: Path, member: str, header: Header, scratch: Scratch) -> Array:
    with reading(path, ".npz"), zipfile.ZipFile(path) as archive, archive.open(member) as file:
        if scratch.fits(archive.getinfo(member).file_size):
            data = file.read()
        else:
            data = scratch.spill(lambda out: shutil.copyfileobj(file, out, 2**20))
    return np.ndarray(header.shape, header.dtype, data, header.offset, order=header.order)


def _stored(load: Lazy[Array], header: Header) -> Stored:
    return Stored(header.shape, header.dtype, [(math.prod(header.shape[:1]), load)])
