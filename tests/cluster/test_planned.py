"""Dask's arrays under `array.query-planning`, which is to become its default."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("part", ["calls", "job"])
def test_results_are_the_same_with_query_planning(tmp_path, part):
    settings = {"DASK_ARRAY__QUERY_PLANNING": "True", "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("planned.py"), part, tmp_path],
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
