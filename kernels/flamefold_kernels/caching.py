"""Keeping compiled code between processes.

Numba's own cache has an index that can point at another signature's code, and it notices a change
to a loop's own file only. This one has no index. An entry is one file, named by a hash of all that
its code depends on, and it carries a checksum. Whatever goes wrong with an entry makes it a miss.
"""

import hashlib
import os
import pickle
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.misc.appdirs import user_cache_dir

PACKAGE = Path(__file__).parent
INSTALLED = PACKAGE / "__pycache__" / "compiled"
CHECKSUM_BYTES = hashlib.sha256().digest_size


def _hash_of_sources() -> str:
    digest = hashlib.sha256()
    for path in sorted(PACKAGE.rglob("*.py")):
        digest.update(path.relative_to(PACKAGE).as_posix().encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()[:32]


SOURCES = _hash_of_sources()


def folders() -> list[Path]:
    """Entries are looked for in all of these, and written to the first that takes them."""
    chosen = numba.config.CACHE_DIR
    roots = [Path(chosen, "flamefold")] if chosen else []
    roots += [INSTALLED, Path(user_cache_dir("flamefold", appauthor=False))]
    return [root / SOURCES for root in roots]


def _checksum(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()


def read_entry(name: str) -> bytes | None:
    for folder in folders():
        with suppress(OSError):
            entry = (folder / name).read_bytes()
            checksum, content = entry[:CHECKSUM_BYTES], entry[CHECKSUM_BYTES:]
            if checksum == _checksum(name, content):
                return content
    return None


def write_entry(name: str, content: bytes) -> None:
    if _hash_of_sources() != SOURCES:
        return  # The package was upgraded under this process, which may hold some of each version.
    for folder in folders():
        with suppress(OSError):
            _write_whole(folder / name, _checksum(name, content) + content)
            if folder.parent == INSTALLED:
                _remove_other_versions()
            return


def _write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{os.urandom(8).hex()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _remove_other_versions() -> None:
    """An upgrade leaves them behind. The other folders may serve several installs, and stay."""
    for folder in INSTALLED.iterdir():
        if folder.name != SOURCES:
            shutil.rmtree(folder, ignore_errors=True)


class LoopCache(NullCache):  # type: ignore[misc]
    """Takes the place of a Numba dispatcher's cache, for one function on the CPU."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = f"{function.__module__}.{function.__qualname__}"

    def target(self, codegen: Any) -> Any:
        """What the code is compiled for: the system, the processor and its features."""
        return codegen.magic_tuple()

    def to_bytes(self, compiled: Any) -> bytes:
        if compiled.library.has_dynamic_globals:
            raise ValueError("The code holds addresses in this process.")
        return serialize.dumps(compiled._reduce())

    def from_bytes(self, content: bytes, context: Any) -> Any:
        return CompileResult._rebuild(context, *pickle.loads(content))

    def _entry_name(self, signature: Any, codegen: Any) -> str:
        versions = sys.version_info[:2], numba.__version__, llvmlite.__version__, np.__version__
        options = [str(getattr(numba.config, name)) for name in ("OPT", "BOUNDSCHECK")]
        key = self._function, str(signature), self.target(codegen), SOURCES, versions, options
        return f"{self._function}-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with suppress(Exception):
            content = read_entry(self._entry_name(signature, context.codegen()))
            if content is not None:
                return self.from_bytes(content, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            write_entry(self._entry_name(signature, compiled.codegen), self.to_bytes(compiled))
