"""Finding and decoding the list of values in one of OpenFOAM's files."""

import gzip
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import numpy as np

from flamefold._columns.convert import Array
from flamefold._core.threads import in_parallel
from flamefold.io._reading import reading

HEAD_BYTES, CHUNK_BYTES = 2**14, 2**21
WIDTHS = {"Scalar": 1, "SphericalTensor": 1, "Vector": 3, "SymmTensor": 6, "Tensor": 9}
FIELD = re.compile(rf"vol({'|'.join(WIDTHS)})Field(::Internal)?")
_GAP = rb"(?:\s|//[^\n]*|/\*.*?\*/)*+"
HEADER = re.compile(_GAP + rb"FoamFile" + _GAP + rb"\{(.*?)\}", re.DOTALL)
ENTRY = re.compile(r'([\w.]+)\s+(?:"([^"]*)"|([^;]*));')
COUNT = re.compile(_GAP + rb"(\d+)\s*(?:(\()|\{([^}]*)\}|(?<=0)(?=\s*;))", re.DOTALL)
KEYWORD = re.compile(rb"//[^\n]*|/\*.*?\*/|(?<![\w$])(internalField|value)\s+", re.DOTALL)
UNIFORM = re.compile(rb"uniform\s+([-+.\d(][^;]*);")
NONUNIFORM = re.compile(rb"nonuniform\s+(?:List<\w+>)?")


class Values(NamedTuple):
    """The values for one processor's cells: one for all if `uniform`, or else a list."""

    path: Path
    dtype: np.dtype[Any]
    width: int
    length: int | None = None  # of the list; a uniform field may not tell
    offset: int = 0
    is_text: bool = False
    uniform: tuple[float, ...] = ()

    @property
    def lies_open(self) -> bool:
        """Whether any run of rows can be had without decoding."""
        return bool(self.uniform) or not (self.is_text or self.path.suffix == ".gz")


def _open(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path) if path.suffix == ".gz" else path.open("rb"))


def _header(head: bytes) -> tuple[dict[str, str], int]:
    """The entries of `FoamFile`, if the bytes start with it, and where it ends."""
    if not (match := HEADER.match(head)):
        return {}, 0
    entries = ENTRY.findall(match[1].decode("latin-1"))
    return {key: quoted or bare.strip() for key, quoted, bare in entries}, match.end()


def read_header(path: Path) -> dict[str, str]:
    """The entries of a file's header or, if it is collated, of its first part's."""
    with reading(path, "an OpenFOAM file"), _open(path) as file:
        return next((header for header, _, _ in _parts(file, path)), {})


def neighbours(boundary: Path) -> list[int]:
    """The processors on which a processor's `polyMesh/boundary` borders."""
    with reading(boundary, "an OpenFOAM file"), _open(boundary) as file:
        return list(map(int, re.findall(rb"neighbProcNo\s+(\d+)", file.read())))


def _parts(file: IO[bytes], path: Path) -> Iterator[tuple[dict[str, str], bytes, int]]:
    """For each processor in a file: its header, the bytes that follow that, and their offset.

    A collated file is a row of counted blocks, of which only the first has a header.
    """
    head = file.read(HEAD_BYTES)
    header, offset = _header(head)
    if not header and (head.startswith((b"/*-", b"FoamFile")) or len(head) < 8):
        raise EOFError("its header is incomplete")
    if header.get("class") != "decomposedBlockData":
        yield header, head[offset:], offset
        return
    header |= {key.removeprefix("data."): header[key] for key in header if key.startswith("data.")}
    if not COUNT.match(head, offset):
        raise EOFError("it has no processor's part")
    while file.seek(offset) and (block := COUNT.match(file.read(HEAD_BYTES))):
        file.seek(start := offset + block.end())
        own, end = _header(head := file.read(min(HEAD_BYTES, int(block[1]))))
        if not own and head.startswith(b"/*-"):
            raise EOFError("a header is incomplete")
        header = header | own
        yield header, head[end:], start + end
        offset = start + int(block[1]) + len(b")")


def locate(path: Path) -> list[Values]:
    """Each processor's values in a field of the cells or a list of labels; else nothing."""
    found = []
    with reading(path, "an OpenFOAM file"), _open(path) as file:
        for header, head, offset in _parts(file, path):
            if header.get("class") == "labelList":
                values = Values(path, _dtype(header, "label"), 1)
                found.append(_as_list(values, header, head, 0, offset))
            elif field := FIELD.fullmatch(header.get("class", "")):
                values = Values(path, _dtype(header, "scalar"), WIDTHS[field[1]])
                found.append(_as_field(values, header, head, offset))
        for values in found:
            _check_complete(file, values)
    return found


def _dtype(header: dict[str, str], kind: str) -> np.dtype[Any]:
    """Binary numbers are as `arch` says, which is by default "LSB;label=32;scalar=64"."""
    arch = header.get("arch", "") if header.get("format") == "binary" else ""
    bits = re.search(rf"{kind}=(32|64)\b", arch)
    letter, usual = ("i", 32) if kind == "label" else ("f", 64)
    order = ">" if "MSB" in arch else "<"
    return np.dtype(f"{order}{letter}{int(bits[1] if bits else usual) // 8}")


def _as_field(values: Values, header: dict[str, str], head: bytes, offset: int) -> Values:
    start = next((match.end() for match in KEYWORD.finditer(head) if match[1]), len(head))
    if match := UNIFORM.match(head, start):
        return _as_uniform(values, match[1])
    if match := NONUNIFORM.match(head, start):
        return _as_list(values, header, head, match.end(), offset)
    raise _not_plain(values.path)


def _as_list(
    values: Values, header: dict[str, str], head: bytes, start: int, offset: int
) -> Values:
    if not (match := COUNT.match(head, start)):
        raise _not_plain(values.path)
    values = values._replace(length=int(match[1]))
    if match[3]:  # such as 12{0.5}
        return _as_uniform(values, match[3])
    is_text = header.get("format") != "binary"
    return values._replace(offset=offset + match.end(), is_text=is_text)


def _as_uniform(values: Values, text: bytes) -> Values:
    try:
        numbers = tuple(map(float, text.strip(b"() \t\r\n").split()))
    except ValueError:
        raise _not_plain(values.path) from None
    if len(numbers) != values.width:
        raise _not_plain(values.path)
    return values._replace(uniform=numbers)


def _not_plain(path: Path) -> ValueError:
    return ValueError(
        f"{path}: its internalField is missing or is not plain numbers; if it uses macros or "
        "code, expand them with foamDictionary, or else choose other --times"
    )


def _check_complete(file: IO[bytes], values: Values) -> None:
    """Raise unless a binary list's closing bracket is where its length says."""
    if values.length and values.lies_open and not values.uniform:
        file.seek(values.offset + values.length * values.width * values.dtype.itemsize)
        if file.read(1) != b")":
            raise _cut_short(values)


def decode(values: Values, out: Array) -> None:
    """Fill a matrix that has a row for each cell."""
    if values.uniform or not len(out):
        out[:] = values.uniform or 0
        return
    from flamefold.io._text.values import NotANumber, parse_numbers

    flat, done = out.reshape(-1), 0
    try:
        with reading(values.path, "an OpenFOAM file"), _open(values.path) as file:
            file.seek(values.offset)
            if values.is_text:
                pieces = in_parallel(parse_numbers, _text_chunks(file, values), most_held=8)
            else:
                pieces = _binary_chunks(file, values.dtype, len(flat))
            for piece in pieces:
                if (done := done + len(piece)) <= len(flat):
                    flat[done - len(piece) : done] = piece
    except NotANumber as error:
        raise ValueError(f"{values.path}: {error.field[:40]!r} is not a number; mend it") from None
    if done != len(flat):
        raise _cut_short(values)


def _text_chunks(file: IO[bytes], values: Values) -> Iterator[bytes]:
    """The list's text in whole lines. A field's ends at `;`, and one of labels at its bracket."""
    closer = b")" if values.dtype.kind == "i" else b";"
    size = min(CHUNK_BYTES, 32 * values.width * (values.length or 1))
    while chunk := file.read(size) + file.readline():
        if (end := chunk.find(closer)) >= 0:
            yield chunk[:end]
            return
        yield chunk
    raise _cut_short(values)


def _binary_chunks(file: IO[bytes], dtype: np.dtype[Any], count: int) -> Iterator[Array]:
    step = CHUNK_BYTES // dtype.itemsize
    for start in range(0, count, step):
        data = file.read(min(step, count - start) * dtype.itemsize)
        yield np.frombuffer(data, dtype, len(data) // dtype.itemsize)


def _cut_short(values: Values) -> ValueError:
    return ValueError(
        f"{values.path}: does not hold the {values.length} values that it announces; it may be cut "
        "short or still be written, so copy it again or choose other --times"
    )
