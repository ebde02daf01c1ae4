"""A pytest plugin for `check_gpu.py`: a test that needs a missing optional package is skipped."""

import re

import pytest

from check_gpu import OPTIONAL


def _skipping(report):
    absent = re.search(r"No module named '(\w+)", str(report.longrepr)) if report.failed else None
    if absent and absent[1] in OPTIONAL:
        report.outcome = "skipped"
        report.longrepr = report.fspath, 0, f"{absent[1]} is missing"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _skipping((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _skipping((yield))
