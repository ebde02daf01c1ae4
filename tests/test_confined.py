"""In a process short of memory, of time or of a place to write."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import flamefold
import flamefold_kernels

DOCS = "".join(page.read_text("utf-8") for page in Path(__file__).parents[1].glob("docs/*.md"))
pytestmark = [
    pytest.mark.xdist_group("confined"),
    pytest.mark.skipif(sys.platform != "linux", reason="The caps are Linux's."),
]

#: Each case runs in a fork, with 1 GB more than the libraries take and so many seconds on the CPU.
SERVER = """
import os, resource, sys, warnings
import numpy as np, psutil
import flamefold as ff
from flamefold import io, jobs, tables

warnings.simplefilter("ignore")
x = np.random.default_rng(0).random(200_000)
wide, square = x * x[:11, None], np.broadcast_to(x, (len(x), len(x)))
repeated = np.random.default_rng(0).random((10**6, 2)) * (np.arange(10**6) % 10 == 0)[:, None]

def job(*steps):
    jobs.run(io.Table.from_columns({"x": x}), "out", list(steps))

for line in sys.stdin:
    seconds, code = line.split(" ", 1)
    if os.fork() == 0:
        resource.setrlimit(resource.RLIMIT_CPU, (int(seconds),) * 2)
        resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + 10**9,) * 2)
        try:
            with ff.use("cpu", threads=2):
                answer = eval(code)
        except Exception as error:
            answer = error
        print(f"{type(answer).__name__}: {answer}".replace("\\n", " "), flush=True)
        os._exit(0)
    if status := os.wait()[1]:
        print("killed by signal", status, flush=True)
"""


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    np.save(folder / "wide.npy", np.empty((0, 10**12)))
    np.save(folder / "transposed.npy", np.ones((2, 10_001)))
    with (folder / "recipe.toml").open("w") as endless:
        endless.truncate(10**11)
    with zipfile.ZipFile(folder / "bomb.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("X.npy", b"")
        archive.getinfo("X.npy").file_size = 10**12
    flamefold.save(np.ones(3), folder / "saved.npz")
    with zipfile.ZipFile(folder / "saved.npz", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("array1.npy", b"")
        archive.getinfo("array1.npy").file_size = 10**12
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SERVER], cwd=folder, **pipes) as server:

        def answer(code, seconds):
            print(seconds, code, file=server.stdin, flush=True)
            return server.stdout.readline()

        yield answer


PAST_A_LIMIT = {
    "ff.mahalanobis_distance(wide)": "10,000",
    "ff.outlier_detection(wide, 'auto')": "10,000",
    "ff.PCA(wide).S": "10,000",
    "ff.PCA(square)": "10,000",
    "ff.variable_bins(x, 10**12)": "10,000,000",
    "ff.mixture_fraction_bins(x, 10**12, 0.5)": "10,000,000",
    "ff.zero_neighborhood_bins(x - 0.5, 10**12)": "10,000,000",
    "ff.ConditionalStatistics(x, x, 10**12)": "10,000,000",
    "ff.representative_sample_size(x, [50], [1], n_resamples=10**12)": "1,000,000",
    "ff.plot_2d_clustering(x, x, range(len(x)))": "10,000",
    "tables.Binarize(max_values=10**9, usage={0: 'transform'}, liberal=False).fit(x)": "10,000",
    "tables.WeightOfEvidence(bins=10**12).fit(x, x > 0.5)": "100,000",
    "io.read('wide.npy')": "100,000",
    "io.read('bomb.npz')": "100 GB",
    "ff.load('saved.npz')": "20 times",
    "jobs.run('transposed.npy', 'out')": "10,000",
    "jobs.run('transposed.npy', 'out', 'recipe.toml')": "1 MB",
    "job(*[{'do': 'PCA'}] * 10**6)": "1,000",
    "job({'do': 'variable_bins', 'var': 'x', 'k': 10**12})": "100,000",
}


@pytest.mark.parametrize(("code", "limit"), PAST_A_LIMIT.items(), ids=PAST_A_LIMIT)
def test_past_a_limit_the_refusal_is_quick_and_names_it(capped, code, limit):
    answer = capped(code, 20)  # Most of that is for compiling, the first time.
    assert answer.startswith("ValueError")
    assert limit.replace(",", "") in answer.replace(",", "")
    assert limit in DOCS


@pytest.mark.parametrize("kind", ["DensityEstimation", "NeighborScorer"])
def test_more_neighbours_than_rows(capped, kind):
    assert capped(f"ff.{kind}(x, 10**12)", 5).startswith("ValueError: n_neighbors must be")


@pytest.mark.parametrize(
    "code",
    [
        "ff.DensityEstimation(repeated, 10).average_knn_distance()",
        "ff.NeighborScorer(repeated, 10).score(repeated)",
        "ff.kernel_density_weights(repeated, bandwidth=1e-9)",
        "ff.center_scale(repeated + 1, 'median')[0]",
        "tables.ClipOutliers().fit_transform(repeated)",
    ],
)
def test_duplicates_take_no_quadratic_time(capped, code):
    """That would be 1e12 steps."""
    assert capped(f"len({code})", 40) == "int: 1000000\n"


def test_a_job_from_an_install_and_a_home_that_cannot_be_written_to(tmp_path):
    """A file in a folder's place stops root too."""
    site, home = tmp_path / "site", tmp_path / "home"
    for package in (flamefold, flamefold_kernels):
        source, ignored = Path(package.__file__).parent, shutil.ignore_patterns("__pycache__")
        shutil.copytree(source, site / source.name, ignore=ignored)
    for blocked in (home, *(path.with_name("__pycache__") for path in site.rglob("__init__.py"))):
        blocked.touch()
    installed = set(site.rglob("*"))
    (tmp_path / "in.csv").write_text("T,Y\n300,0\n900,1\n2000,0.5\n")
    (tmp_path / "recipe.toml").write_text('[[step]]\ndo = "Normalize"\n')
    subprocess.run(
        [
            sys.executable,
            "-m",
            "flamefold",
            "run",
            "in.csv",
            "-o",
            "out",
            "--recipe",
            "recipe.toml",
        ],
        env={"HOME": str(home), "PYTHONPATH": str(site), "PATH": os.environ["PATH"]},
        cwd=tmp_path,
        check=True,
    )
    assert flamefold.io.read(tmp_path / "out/data.parquet")["normalized_Y"].tolist() == [0, 1, 0.5]
    assert (tmp_path / "out/manifold.png").exists()
    assert set(site.rglob("*")) == installed
