"""The output folder, in which a result appears whole or not at all.

Each job writes to a hidden folder of its own inside it. Then the earlier result moves out and the
new one in. `summary.json`, which marks a finished result and lists its files, is the first to leave
and the last to arrive.

A job is refused if another is known to be running there. That cannot always be known, since on some
cluster file systems a lock fails or holds on one node only. So a job first moves any other hidden
folder into its own, and undoes an exchange that was cut short. If that folder's job does still run,
it can move no more files, because each of its moves starts or ends in a folder that is gone.
"""

import errno
import json
import os
import shutil
import socket
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from flamefold._core.threads import in_parallel

SUMMARY, PARTIAL = "summary.json", ".flamefold-partial"
NEW, OLD, OWNER = "new", "old", "owner"  # in a hidden folder


class Folder:
    """Write the files to `new`, and then call `publish`. `work` is for scratch files."""

    def __init__(self, path: Path, names: Collection[str], overwrite: bool) -> None:
        self.path, self._names, self._overwrite = path, {*names, SUMMARY}, overwrite
        self.work = path / f"{PARTIAL}-{os.urandom(6).hex()}"
        self.new, self._old = self.work / NEW, self.work / OLD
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
        with draft.open("w") as text:  # As one string, many loadings would fill the memory.
            json.dump(summary, text, indent=2, allow_nan=False)
            text.write("\n")
        earlier = self.check()
        if earlier:  # The new files must be on the disk before those go.
            parts = [part for file in (*files, draft) for part in _contents(file)]
            list(in_parallel(_flush, parts))
        draft.rename(self.new / SUMMARY)
        _move(reversed(earlier), self.path, self._old)
        _move([*summary["files"], SUMMARY], self.new, self.path)

    def take(self) -> None:
        """Make this job's hidden folder, and clear away those of all others."""
        for folder in (self.work, self.new, self._old):
            folder.mkdir()
        (self.work / OWNER).write_text(_describe_process(os.getpid()))
        for other in _hidden_folders(self.path):
            if other != self.work:
                with suppress(FileNotFoundError):  # Its job has just ended, or has taken this one.
                    other.rename(self.work / other.name)
                _tidy(self.work / other.name, self.path)


def _flush(file: Path) -> None:
    with file.open("rb+") as stream:
        os.fsync(stream.fileno())


def _hidden_folders(path: Path) -> list[Path]:
    return list(path.glob(f"{PARTIAL}*"))


def _tidy(work: Path, path: Path) -> None:
    """Undo an exchange with `path` that did not finish, and remove the hidden folder `work`."""
    for taken in _hidden_folders(work):
        _tidy(taken, path)
    new, old = work / NEW, work / OLD
    if (new / SUMMARY).exists():
        arrived = (name for name in _listed(new) if not (new / name).exists())
        _move([name for name in arrived if (path / name).exists()], path, new)
        summary_last = sorted((f.name for f in old.iterdir()), key=lambda name: name == SUMMARY)
        _move(summary_last, old, path)
        (new / SUMMARY).unlink()
    shutil.rmtree(work, ignore_errors=True)  # NFS keeps scratch files while they are mapped.


@contextmanager
def output_folder(path: Path, names: Collection[str], overwrite: bool) -> Iterator[Folder]:
    """Take the folder for one job, which will write files of these names."""
    if path.exists() and not path.is_dir():
        raise ValueError(f"{path}: is a file, but -o must name a folder")
    folder = Folder(path, names, overwrite)
    is_new = not path.exists()
    path.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        if _is_in_use(path, stack):
            raise ValueError(f"{path}: another job is writing there; choose another -o")
        if is_new:
            stack.callback(_remove_if_empty, path)
        stack.callback(_tidy, folder.work, path)
        try:
            folder.take()
            yield folder
        except Exception as error:
            if not folder.new.exists() and getattr(error, "errno", None) in (None, errno.ENOENT):
                raise ValueError(
                    f"{path}: another job has taken the folder over, or it was removed; give each "
                    "job its own -o"
                ) from error
            raise


def _is_in_use(path: Path, stack: ExitStack) -> bool:
    """Lock the folder until the stack closes. Without locks, look for a job on this machine."""
    if sys.platform != "win32":
        import fcntl

        stack.callback(os.close, descriptor := os.open(path, os.O_RDONLY))
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return False
        except BlockingIOError:
            return True
        except OSError:
            pass
    return any(map(_runs_here, _hidden_folders(path)))


def _describe_process(pid: int) -> str:
    """The start time tells a process from a later one with the same number."""
    return f"{pid} {socket.gethostname()} {psutil.Process(pid).create_time()}"


def _runs_here(work: Path) -> bool:
    try:
        owner = (work / OWNER).read_text()
        return owner == _describe_process(int(owner.partition(" ")[0]))
    except (OSError, ValueError, psutil.Error):
        return False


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
    return Path(name).name == name and bool(name) and not name.startswith(".")


def _intact_files(folder: Path) -> list[str]:
    """The listed files that still have the size that they were written with, the summary last."""
    return [
        name
        for name, size in _listed(folder).items()
        if (folder / name).exists() and _size(folder / name) == size
    ]
