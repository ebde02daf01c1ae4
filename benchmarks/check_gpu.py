"""Run the doctor, the GPU tests and the GPU benchmarks, and write one report.

It installs nothing, needs no network, and goes on past failures. `make check-gpu` runs it.
"""

import os
import platform
import signal
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
REPORT = Path("flamefold-gpu-report.txt")
SECONDS = 470  # for everything
GRACE = 8  # for a part that ran out of time, to say what it has found
OUTCOMES = {0: "passed", 5: "skipped"}  # by exit status; pytest gives 5 if it ran nothing

#: What each optional package is needed for.
OPTIONAL = {
    "pytest": "all tests and benchmarks",
    "pytest_benchmark": "the benchmarks",
    "xdist": "running the tests side by side",
    "hypothesis": "the files that have property tests",
    "scipy": "the tests that compare with SciPy",
    "pandas": "the tests of data frames",
    "dask": "the tests of CuPy chunks",
    "distributed": "the tests of workers",
    "cantera": "the tests of the mixture fraction",
    "torch": "PyTorch as a peer",
}


def parts():
    """Each part's title, its arguments for Python, the packages it needs, and its most seconds."""
    pytest = ["-m", "pytest", "-q", "-rfEs", "--tb=short", "-p", "no:cacheprovider"]
    pytest += ["-p", "skip_missing"]
    workers = ["-n", "auto", "--maxprocesses", "8"] if find_spec("xdist") else []
    tests = ["tests/gpu", "tests/core", "tests/preprocess", "tests/combustion"]
    tests += ["tests/tables/test_interfaces.py", "-k", "cupy or simulator or gpu"]
    benchmarks = ["-W", "ignore", "--benchmark-quiet", "benchmarks/test_gpu.py"]
    return [
        ("Doctor", ["-m", "flamefold", "doctor"], [], 90),
        ("Tests", [*pytest, *workers, *tests], ["pytest"], 240),
        ("Benchmarks", [*pytest, *benchmarks], ["pytest", "pytest_benchmark"], SECONDS),
    ]


def run(arguments, seconds):
    """Returns the outcome in a word or two, and the output."""
    folders = [str(ROOT / name) for name in ("src", "kernels", "benchmarks")]
    path = os.pathsep.join(filter(None, [*folders, os.environ.get("PYTHONPATH")]))
    process = subprocess.Popen(
        [sys.executable, "-u", *arguments],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,
    )
    try:
        output = process.communicate(timeout=seconds)[0]
        return OUTCOMES.get(process.returncode, "FAILED"), output
    except subprocess.TimeoutExpired:
        return "OUT OF TIME", stopped(process)
    except KeyboardInterrupt:
        stopped(process)
        raise


def stopped(process):
    os.killpg(process.pid, signal.SIGINT)
    try:
        return process.communicate(timeout=GRACE)[0]
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        return process.communicate()[0]


def main():
    deadline = time.monotonic() + SECONDS - GRACE
    missing = [name for name in OPTIONAL if find_spec(name) is None]
    summary = [f"flamefold's GPU check on {platform.platform()}"]
    summary += [f"Skipped, since {name} is missing: {OPTIONAL[name]}" for name in missing]
    print(*summary, sep="\n", flush=True)
    outputs, failed = [], False
    for title, arguments, needed, seconds in parts():
        start, outcome, output = time.monotonic(), "skipped", ""
        if not set(needed) & set(missing):
            outcome, output = run(arguments, max(min(seconds, deadline - start), 1))
        if title == "Doctor" and "GPU: none in use" in output:
            outcome = "NO GPU"
        failed |= outcome not in ("passed", "skipped")
        summary.append(f"{title}: {outcome} ({time.monotonic() - start:.0f} s)")
        print(summary[-1], flush=True)
        outputs += ["", f"## {title}", "", output]
        REPORT.write_text("\n".join(summary + outputs), "utf-8")
    print(f"The report is in {REPORT}.")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
