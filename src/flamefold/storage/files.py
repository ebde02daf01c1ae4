"""The file: a NumPy `.npz` archive of arrays, with a JSON manifest."""

import functools
import json
import math
import os
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from flamefold._core.replacing import replacing
from flamefold._version import __version__
from flamefold.storage.manifest import Refused, decode, encode

FORMAT, MANIFEST = "flamefold", "manifest.json"
VERSION = 2  # It differs from 1 in a job's model alone, so `save` still writes 1.
#: `save` does not compress. A file that was packed again may grow this many times, or to this size.
MOST_GROWTH, ALWAYS_ALLOWED = 20, 2**24
METHODS = {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}


def save(fitted: Any, path: str | os.PathLike[str]) -> None:
    """Store what was fitted, without the rows that it was fitted on.

    Unlike a pickle, the file holds only arrays and plain values, and later releases can `load` it.

    Args:
        fitted: A fitted object, such as a `PCA`, a `PreProcessing`, a scorer, a table
            transformation or a scikit-learn `Pipeline` of those; or lists and dictionaries of such
            objects, of arrays and of plain values. An object that works by comparing new rows with
            its own, as a `NeighborScorer` does, stores its rows.
        path: The file, by convention an `.npz`. An existing one is replaced only by a complete one.

    Examples:
        >>> import flamefold as ff
        >>> pca = ff.PCA([[300, 0.0], [900, 0.1], [2100, 0.4]], "auto", n_components=1)
        >>> ff.save({"pca": pca, "case": "H2/air"}, "fitted.npz")
    """
    write(fitted, path, version=1)


def write(fitted: Any, path: str | os.PathLike[str], version: int) -> None:
    arrays: dict[str, np.ndarray] = {}
    header = {"format": FORMAT, "version": version, "written_by": __version__}
    manifest = json.dumps({**header, "content": encode(fitted, arrays)}, allow_nan=False)
    with replacing(Path(path)) as partial, partial.open("xb") as file:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(zipfile.ZipInfo(MANIFEST), manifest)
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, (1, 0), allow_pickle=False)
        file.flush()
        os.fsync(file.fileno())


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` stored, in this release or an earlier one. No code in the file is run.

    Args:
        path: The file.

    Returns:
        The object, or the list or dictionary, that was saved.

    Raises:
        ValueError: The file is damaged, is not one of flamefold's, or needs a newer release.

    Examples:
        >>> import flamefold as ff
        >>> ff.save(ff.PreProcessing([300, 2100], "0to1"), "scaling.npz")
        >>> ff.load("scaling.npz").transform([[1200]])
        array([[0.5]])
    """
    with Path(path).open("rb") as file:
        try:
            return _read(file)
        except Refused as reason:
            raise ValueError(f"{path}: {reason}.") from None
        except ImportError:
            raise
        except Exception as error:  # Any bytes may arrive, and each layer has its own errors.
            cause = f"{type(error).__name__}: {error}"
            raise ValueError(f"{path}: is truncated or damaged ({cause}).") from error


def _read(file: IO[bytes]) -> Any:
    foreign = Refused("is not a file that flamefold.save wrote")
    if not b"PK\x03\x04".startswith(file.read(4)):
        raise foreign
    size = file.seek(0, os.SEEK_END)
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        methods = {member.compress_type for member in members}
        if MANIFEST not in archive.namelist() or methods - METHODS:
            raise foreign
        unpacked = sum(member.file_size for member in members)
        if unpacked > max(MOST_GROWTH * size, ALWAYS_ALLOWED):
            raise Refused(
                f"would unpack to {unpacked} bytes, over the limit of {MOST_GROWTH} times its size"
            )
        with archive.open(MANIFEST) as member:
            manifest = json.loads(member.read(archive.getinfo(MANIFEST).file_size))
        if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
            raise foreign
        if manifest["version"] > VERSION:
            raise Refused(
                f"has format version {manifest['version']}, from flamefold "
                f"{manifest.get('written_by')}; this release reads up to {VERSION}, so upgrade it"
            )
        return decode(manifest["content"], functools.cache(functools.partial(_array, archive)))


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """NumPy allocates whatever a header claims, so the claim is checked first."""
    info = archive.getinfo(f"{name}.npy")
    with archive.open(info) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if dtype.kind not in "biuf":
            raise ValueError(f"{name} does not hold numbers")
        if math.prod(shape) * dtype.itemsize != info.file_size - member.tell():
            raise ValueError(f"{name} does not have the size of its shape {shape}")
        member.seek(0)
        array = np.lib.format.read_array(member, allow_pickle=False)
    return array.astype(dtype.newbyteorder("="), copy=False)
