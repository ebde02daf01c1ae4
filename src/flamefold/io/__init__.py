"""Reading and writing tables of named columns, which may be far larger than memory."""

from flamefold.io._matrix import Matrix
from flamefold.io._read import read
from flamefold.io._table import Table
from flamefold.io._write import FORMATS, write

__all__ = ["FORMATS", "Matrix", "Table", "read", "write"]


def __dir__() -> list[str]:
    return __all__
