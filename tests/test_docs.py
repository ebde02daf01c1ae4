"""The examples in the docs run, and print what their comments say."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import flamefold
from samples import correlated

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
#: Their examples need the reader's own cluster, card or files.
NOT_RUN = {"dask.md", "gpu.md", "files.md"}


def examples(page):
    return "".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_examples(page, tmp_path, monkeypatch, capsys):
    code = compile(examples(page), page, "exec")
    if page.name not in NOT_RUN:
        monkeypatch.chdir(tmp_path)
        shutil.copy(ROOT / "tests" / "data" / "cantera_flames.h5", tmp_path)
        exec(
            code,
            {"flamefold": flamefold, "np": np, "X": correlated(99, 4), "X_new": correlated(9, 4)},
        )
        comments = re.findall(r"^print\(.*\n((?:#.*\n)+)", examples(page), re.MULTILINE)
        assert capsys.readouterr().out.split() == "".join(comments).replace("#", "").split()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_reference_names_every_call():
    text = (ROOT / "docs" / "api.md").read_text("utf-8")
    names = [
        *flamefold.preprocess.__all__,
        *flamefold.reduction.__all__,
        *flamefold.combustion.__all__,
    ]
    assert [name for name in names if f"`{name}" not in text] == []
