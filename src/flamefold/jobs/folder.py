"""The output folder, in which a result appears whole or not at all.

Files are written to a hidden folder inside it. Then the earlier result moves out and the new one
in. `summary.json`, which marks a finished result and lists its files, is the first to leave and the
last to arrive. Whoever finds the hidden folder left behind undoes an exchange that was cut short.
"""

import json
import os
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

SUMMARY, PARTIAL = "summary.json", ".flamefold-partial"


class Folder:
    """Write the files to `new`, and then call `publish`. `work` is for scratch files."""

    def __init__(self, path: Path, names: Collection[str], overwrite: bool) -> None:
        self.path, self._names, self._overwrite = path, {*names, SUMMARY}, overwrite
        self.work = path / PARTIAL
        self.new, self._old = self.work / "new", self.work / "old"
        self._inputs: list[Path] = []

    def check(self, inputs: Iterable[Path] = ()) -> list[str]:
        """Refuse to touch an input or a stranger's file. Returns the earlier result's files."""
        self._inputs += inputs
        earlier = _intact_files(self.path)
        for name in sorted({*self._names, *earlier}):
            if not os.path.lexists(file := self.path / name):
                continue
            if _identities(_contents(file)) & _identities(self._inputs):
                raise ValueError(f"{file}: is an input, which is never replaced; choose another -o")
            if name not in earlier:
                raise ValueError(
                    f"{file}: is not as flamefold wrote it, so it is never replaced; move it, or "
                    "choose another -o"
                )
        if earlier and not self._overwrite:
            raise ValueError(
                f"{self.path}: holds an earlier result; add --overwrite, or choose another -o"
            )
        return earlier

    def publish(self, summary: dict[str, Any]) -> None:
        """Add the list of files to the summary, write it, and replace the earlier result."""
        files = sorted(self.new.iterdir())
        summary["files"] = {file.name: _size(file) for file in files}
        draft = self.work / "summary.partial"
        draft.write_text(json.dumps(summary, indent=2, allow_nan=False) + "\n")
        earlier = self.check()
        parts = [part for file in (*files, draft) for part in _contents(file)]
        for file in parts if earlier else ():  # on the disk before the earlier ones go
            with file.open("rb+") as stream:
                os.fsync(stream.fileno())
        draft.rename(self.new / SUMMARY)
        _move(reversed(earlier), self.path, self._old)
        _move([*summary["files"], SUMMARY], self.new, self.path)

    def tidy(self) -> None:
        """Undo an exchange that did not finish, and remove the hidden folder."""
        if (self.new / SUMMARY).exists():
            arrived = (name for name in _listed(self.new) if not (self.new / name).exists())
            _move([name for name in arrived if (self.path / name).exists()], self.path, self.new)
            left = sorted((file.name for file in self._old.iterdir()), key=SUMMARY.__eq__)
            _move(left, self._old, self.path)
            (self.new / SUMMARY).unlink()
        shutil.rmtree(self.work, ignore_errors=True)  # NFS keeps scratch files while they're mapped


@contextmanager
def output_folder(path: Path, names: Collection[str], overwrite: bool) -> Iterator[Folder]:
    """Take the folder for one job, which will write files of these names."""
    if path.exists() and not path.is_dir():
        raise ValueError(f"{path}: is a file, but -o must name a folder")
    folder, is_new = Folder(path, names, overwrite), not path.exists()
    path.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        _lock(path, stack)
        if is_new:
            stack.callback(_remove_if_empty, path)
        stack.callback(folder.tidy)
        folder.tidy()
        folder.new.mkdir(parents=True)
        folder._old.mkdir()
        yield folder


def _lock(path: Path, stack: ExitStack) -> None:
    if sys.platform == "win32":
        return
    import fcntl

    stack.callback(os.close, descriptor := os.open(path, os.O_RDONLY))
    with suppress(OSError):  # Some cluster file systems have no locks.
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(f"{path}: another job is writing there; choose another -o") from None


def _remove_if_empty(path: Path) -> None:
    with suppress(OSError):
        path.rmdir()


def _move(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        (source / name).rename(target / name)


def _listed(folder: Path) -> dict[str, int]:
    """The size of each file that the folder's summary lists, and of itself, if it is a job's."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        summary = json.loads(text := (folder / SUMMARY).read_bytes())
        if summary["program"] == "flamefold":
            files = {name: size for name, size in summary["files"].items() if _is_plain(name)}
            return {**files, SUMMARY: len(text)}
    return {}


def _contents(path: Path) -> list[Path]:
    """A file, or the files of a folder of parts."""
    return list(path.iterdir()) if path.is_dir() else [path]


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in _contents(path))


def _identities(files: Iterable[Path]) -> set[tuple[int, int]]:
    found = (file.stat() for file in files if file.exists())
    return {(status.st_dev, status.st_ino) for status in found}


def _is_plain(name: str) -> bool:
    return Path(name).name == name and name[:1] not in "."


def _intact_files(folder: Path) -> list[str]:
    """The listed files that still have the size that they were written with, the summary last."""
    return [
        name
        for name, size in _listed(folder).items()
        if (folder / name).exists() and _size(folder / name) == size
    ]
