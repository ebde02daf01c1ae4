"""Telling which library an array is from, without importing any."""

import sys


def is_instance(value: object, module: str, name: str) -> bool:
    """The module may be absent, or another thread may be half through importing it."""
    kind = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    return kind is not None and isinstance(value, kind)


def is_lazy(array: object) -> bool:
    return is_instance(array, "dask.array", "Array")
