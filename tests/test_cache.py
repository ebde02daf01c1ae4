"""The cache of compiled code never serves the wrong code, and never fails a call."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import numba
import numpy as np
import pytest

import flamefold_kernels
from flamefold import cli, precompile
from flamefold_kernels import caching
from flamefold_kernels.compiling import cpu_kernel


def first_value(x):
    return x[0]


@pytest.fixture
def folders(tmp_path, monkeypatch):
    """A shared install's folder, and then the user's own."""
    places = [tmp_path / name / caching.SOURCES for name in ("install", "home")]
    monkeypatch.setattr(caching, "folders", lambda: places)
    monkeypatch.setattr(caching, "INSTALLED", places[0].parent)
    return places


def in_a_new_process(dtype=np.float64):
    """Whether a loop that nothing has compiled yet finds its code. It must be right either way."""
    compiled = cpu_kernel(first_value)
    assert compiled(np.array([300, 1], dtype)) == 300
    return bool(compiled.stats.cache_hits)


def test_each_signature_and_processor_has_its_own_entry(folders):
    assert [in_a_new_process(dtype) for dtype in "dfdf"] == [False, False, True, True]
    with patch.object(caching.LoopCache, "target", lambda *_: "another processor"):
        assert not in_a_new_process()
    assert len(list(folders[0].iterdir())) == 3


def flipped(content):
    return content[:-99] + bytes([content[-99] ^ 1]) + content[-98:]


@pytest.mark.parametrize("damage", [lambda _: b"", lambda content: content[:999], flipped])
def test_a_damaged_entry_is_a_miss_and_is_replaced(folders, damage):
    in_a_new_process()
    [entry] = folders[0].iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [in_a_new_process(), in_a_new_process()] == [False, True]


def test_the_code_of_another_signature_is_not_served(folders):
    in_a_new_process(np.float32)
    [single] = folders[0].iterdir()
    in_a_new_process()
    [double] = set(folders[0].iterdir()) - {single}
    shutil.copy(single, double)
    assert not in_a_new_process()


def test_a_full_disk_fails_no_call_and_leaves_nothing(folders, tmp_path):
    def half_written(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    with patch.object(Path, "write_bytes", half_written):
        assert not in_a_new_process()
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_a_shared_install_is_read_and_the_rest_goes_home(folders):
    in_a_new_process()
    [entry], usual = folders[0].iterdir(), caching._write_whole
    (reference := folders[0].parent / "any file").touch()
    assert entry.stat().st_mode == reference.stat().st_mode  # Others may read it.

    def only_at_home(path, content):
        if path.parent == folders[0]:
            raise PermissionError
        usual(path, content)

    with patch.object(caching, "_write_whole", only_at_home):
        assert [in_a_new_process(dtype) for dtype in "dff"] == [True, False, True]
    assert [len(list(folder.iterdir())) for folder in folders] == [1, 1]


def test_nothing_is_written_after_an_upgrade_under_a_running_process(folders):
    with patch.object(caching, "_hash_of_sources", lambda: "newer"):
        in_a_new_process()
    assert not folders[0].exists()


def test_a_change_to_an_inlined_file_is_noticed(tmp_path):
    package = tmp_path / "flamefold_kernels"
    package.mkdir()
    for name in ("__init__.py", "caching.py", "compiling.py"):
        shutil.copy(Path(flamefold_kernels.__file__).with_name(name), package)
    top = "from flamefold_kernels.compiling import cpu_kernel, inline\n"
    outer = "from flamefold_kernels.inner import value\n@cpu_kernel\ndef run(): return value()"
    (package / "outer.py").write_text(top + outer)
    for answer in (1, 22):
        (package / "inner.py").write_text(f"{top}@inline\ndef value(): return {answer}")
        code = f"from flamefold_kernels.outer import run; assert run() == {answer}"
        environment = os.environ | {"NUMBA_CACHE_DIR": ""}
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)
    assert len(list((package / "__pycache__/compiled").iterdir())) == 1


def test_a_chosen_folder_comes_first(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert [folder.parent for folder in caching.folders()[:2]] == [
        tmp_path / "flamefold",
        caching.INSTALLED,
    ]


def test_the_command_says_where_the_code_is(capsys, monkeypatch):
    every = precompile._matrices
    monkeypatch.setattr(precompile, "_matrices", lambda _, width: [next(every(999, width))])
    assert cli.main(["compile"]) == 0
    folder = Path(capsys.readouterr().out.splitlines()[0].partition(" are in ")[2])
    assert list(folder.glob("flamefold_kernels.cpu.neighbors.search-*"))
    monkeypatch.setattr(caching, "folders", list)
    assert cli.main(["compile"]) == 1
    assert "set NUMBA_CACHE_DIR" in capsys.readouterr().err
