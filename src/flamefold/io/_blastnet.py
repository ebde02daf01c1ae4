"""Reading BLASTNet folders: `info.json`, and a float32 file for each variable and snapshot."""

import json
import math
import os
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from flamefold._columns.convert import to_arrow
from flamefold._columns.names import with_repeats_numbered
from flamefold._columns.roles import analysed_by_default
from flamefold._columns.stores import Column, Lazy, Repeated, constant
from flamefold._columns.table import Origin, Table
from flamefold._core.scratch import map_file
from flamefold._core.wording import listing
from flamefold.io._arrays import in_buffer
from flamefold.io._reading import Options, cut_short, table_of

FLOAT = np.dtype("<f4")
SUFFIX = " filename"


def read_blastnet(path: Path, options: Options) -> list[Table]:
    """One table for each snapshot that an info.json, or the one in a folder, lists."""
    path = path / "info.json" if path.is_dir() else path
    try:
        info = json.loads(path.read_bytes())
        common, snapshots = dict(info["global"]), [dict(entry) for entry in info["local"]]
        shape = [int(length) for length in common.get("Nxyz") or []]
        variables = [str(name) for name in common.get("variables") or []]
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(
            f"{path}: is not a BLASTNet info.json with 'global' and a list 'local' "
            f"({type(error).__name__}: {error}); mend it or download it again"
        ) from None
    if not snapshots:
        raise ValueError(f"{path}: 'local' lists no snapshot; mend it or download it again")
    ids = [str(entry.get("id", number)) for number, entry in enumerate(snapshots)]
    labels, _ = with_repeats_numbered(ids, path)
    return [
        _read_snapshot(path, common, shape, variables, entry, f"{path.parent}:{label}")
        for label, entry in zip(labels, snapshots, strict=True)
    ]


def _read_snapshot(
    path: Path,
    common: dict[str, Any],
    shape: list[int],
    variables: list[str],
    entry: dict[str, Any],
    label: str,
) -> Table:
    files = {
        k.removesuffix(SUFFIX): _locate(path, v) for k, v in entry.items() if k.endswith(SUFFIX)
    }
    if not files:
        raise ValueError(f"{label}: has no '<variable>{SUFFIX}' key; mend {path}")
    for file, count in Counter(files.values()).items():
        if count > 1:
            sharing = listing(name for name in files if files[name] == file)
            raise ValueError(
                f"{label}: the variables {sharing} name one file, {file.name}; give each its own "
                f"in {path}, or delete those that are wrong"
            )
    n_rows = math.prod(shape) if shape else max(f.stat().st_size for f in files.values()) // 4
    names = list(dict.fromkeys(name for name in (*variables, *files) if name in files))
    columns = [(name, _mapped(files[name], n_rows)) for name in names]

    grid = common["grid"] if isinstance(common.get("grid"), dict) else {}
    axes = {key: _locate(path, value) for key, value in grid.items() if _is_file_name(value)}
    columns += ((key, _coordinate(file, key, shape, n_rows)) for key, file in axes.items())
    local = {key: value for key, value in entry.items() if not key.endswith(SUFFIX)}
    for key in ("time", "time [s]"):
        with suppress(KeyError, TypeError, ValueError):  # What is no number stays an attribute.
            columns.append((key, constant(float(local[key]), n_rows)))
            del local[key]

    absent = [name for name in variables if name not in files]
    notes = [f"{path}: lists {listing(absent)} but names no file to read"] if absent else []
    inputs = [path, *files.values(), *axes.values()]
    table = table_of(columns, Origin(label, n_rows), inputs, common | local, notes)
    return table.with_analysed(analysed_by_default(names))


def _is_file_name(value: object) -> bool:
    """Whether an entry of `grid` names a file; others are lengths, such as 0.01 or "5 mm"."""
    return isinstance(value, str) and Path(value).suffix[1:].isalpha()


def _locate(info: Path, name: object) -> Path:
    relative = Path(os.path.normpath(str(name)))
    if relative.is_absolute() or ".." in relative.parts:
        raise ValueError(f"{info}: {name!r} is outside its folder; move or link the file into it")
    return info.parent / relative


def _mapped(file: Path, n_rows: int) -> Column:
    if (size := file.stat().st_size) != n_rows * FLOAT.itemsize:
        raise cut_short(file, size, n_rows * FLOAT.itemsize)
    return in_buffer(Lazy(map_file, file.absolute()), 0, (n_rows,), FLOAT).columns((n_rows,), "")[0]


def _coordinate(file: Path, key: str, shape: list[int], n_rows: int) -> Column:
    """A grid file holds a value for each point, or only for each step along its own axis."""
    axis = {"x": 0, "y": 1, "z": 2}.get(key.lower(), len(shape))
    if axis < len(shape) and file.stat().st_size == shape[axis] * FLOAT.itemsize:
        values = to_arrow(np.fromfile(file, FLOAT))
        return Column(Repeated(values, n_rows, run=math.prod(shape[axis + 1 :])), 0)
    return _mapped(file, n_rows)
