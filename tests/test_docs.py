"""The examples in the docs run, and print what their comments say."""

import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import flamefold
from flamefold import datasets, io, jobs
from flamefold._engine.dispatch import gpu_obstacle
from samples import correlated

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAMES = ROOT / "tests" / "data" / "cantera_flames.h5"
#: An example that imports one of these stands alone, and needs a card or Slurm.
GPU, SLURM = "import cupy", "dask_jobqueue"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def each_page(language, wanted=lambda _: True):
    """Each page's examples as one text."""
    found = {page.name: "".join(filter(wanted, blocks(page, language))) for page in PAGES}
    cases = [pytest.param(text, id=name) for name, text in found.items() if text]
    return pytest.mark.parametrize("text", cases)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@each_page("python", lambda block: GPU not in block and SLURM not in block)
def test_examples(text, capsys):
    if FLAMES.name in text:
        shutil.copy(FLAMES, ".")
    given = {"flamefold": flamefold, "X": correlated(99, 4), "X_new": correlated(9, 4)}
    exec(text, {"__name__": "__main__"} | ({} if "import " in text else given))
    comments = re.findall(r"^print\(.*\n((?:#.*\n)+)", text, re.MULTILINE)
    assert capsys.readouterr().out.split() == "".join(comments).replace("#", "").split()


@each_page("python", lambda block: GPU in block)
def test_examples_on_a_gpu(text):
    code = compile(text, "example", "exec")
    if obstacle := gpu_obstacle():
        pytest.skip(obstacle)
    if "dask_cuda" in text:
        pytest.importorskip("dask_cuda")
    exec(code, {"__name__": "__main__"})


@each_page("python", lambda block: SLURM in block)
def test_examples_for_slurm_compile(text):
    compile(text, "example", "exec")


@each_page("py")
def test_excerpts_are_the_sources_own_lines(text):
    files = (ROOT / "src").rglob("*.py")
    source = {line.strip() for file in files for line in file.read_text("utf-8").splitlines()}
    assert [line for line in text.splitlines() if line.strip() not in source] == []


@each_page("toml")
def test_recipes(text):
    Path("recipe.toml").write_text(text)
    summary = jobs.run(datasets.H2_FLAMELETS_PATH, "out", "recipe.toml")
    assert len(summary["steps"]) == text.count("[[step]]")


@each_page("sh", lambda block: re.search("^flamefold ", block, re.MULTILINE))
def test_commands(text):
    """The files that they name hold flames. What would install something is passed over."""
    Path("snapshots").mkdir()
    for name in ("flames.h5", "snapshots/a.h5"):
        shutil.copy(FLAMES, name)
    for name in ("flames.npz", "snapshot1.parquet", "snapshot2.parquet", "later.parquet"):
        io.write(io.read(FLAMES), name)
    start = 'pip() { :; }; flamefold() { "$PYTHON" -m flamefold "$@"; }\n'
    environment = os.environ | {"PYTHON": sys.executable, "SLURM_JOB_ID": "1"}
    subprocess.run(["bash", "-ec", start + text], env=environment, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", line).replace(" ", "-") for line in headings]


def test_the_reference_names_every_call():
    text = (ROOT / "docs" / "api.md").read_text("utf-8")
    names = [
        *flamefold.preprocess.__all__,
        *flamefold.reduction.__all__,
        *flamefold.combustion.__all__,
    ]
    assert [name for name in names if f"`{name}" not in text] == []


def test_the_reference_gives_arguments_their_names():
    text, wrong = (ROOT / "docs" / "api.md").read_text("utf-8"), []
    for name, arguments in re.findall(r"`(\w+)\(([^`()]+)\)`", text):
        owners = flamefold, flamefold.combustion, flamefold.DataSampler, flamefold.PCA
        call = next(getattr(owner, name) for owner in owners if hasattr(owner, name))
        listed = {argument.partition("=")[0] for argument in arguments.split(", ")}
        wrong += [(name, word) for word in listed - {*inspect.signature(call).parameters}]
    assert wrong == []
