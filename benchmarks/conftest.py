"""`race` times a call beside its peers, and the run ends with a table of the ratios."""

import time
import timeit

import pytest

ROUNDS, SECONDS = 15, 3.0
_lines = []


def _rounds(call):
    """Warm a call up. Returns its result, and how many rounds of it are affordable."""
    start = time.perf_counter()
    result = call()
    return result, max(2, min(ROUNDS, int(SECONDS / (time.perf_counter() - start))))


def _duration(seconds):
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


@pytest.fixture
def race(benchmark):
    def run(title, ours, peers, *, target, agree):
        """`agree(our result, a peer's result)` asserts. Each side's time is its best round."""
        ours()  # compiles
        result, rounds = _rounds(ours)
        benchmark.pedantic(ours, rounds=rounds)
        seconds, times = benchmark.stats.stats.min, {}
        for name, peer in peers.items():
            theirs, rounds = _rounds(peer)
            agree(result, theirs)
            del theirs
            times[name] = min(timeit.repeat(peer, number=1, repeat=rounds))
        benchmark.extra_info.update(times)
        ratio = min(times.values()) / seconds
        others = ", ".join(f"{name} {_duration(time)}" for name, time in times.items())
        verdict = "" if target is None else f"{target:g}×" + " (missed)" * (ratio < target)
        _lines.append(f"| {title} | {_duration(seconds)} | {others} | {ratio:.3g}× | {verdict} |")

    return run


def pytest_terminal_summary(terminalreporter):
    if _lines:
        header = ["", "| Call | flamefold | Peers | Ratio | Target |", "|---|---|---|---|---|"]
        terminalreporter.write_line("\n".join(header + _lines))
