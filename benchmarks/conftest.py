"""Time hyperjit beside its peers in one run, one thread against one thread, and print a table."""

import os

for variable in ("HYPERJIT_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[variable] = "1"

import resource
import time

import pytest

MEMORY_CAP = 12 << 30
resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))

races, figures = [], []


def best_time(function, seconds=0.5):
    """The shortest of as many calls as fit in `seconds`."""
    times = []
    while sum(times) < seconds and len(times) < 200:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


@pytest.fixture
def race(benchmark):
    """`race(job, ours, {peer: (function, target)})` records each peer's time over ours.

    A third entry scales the peer's time, where it was given a smaller share of the job. A target
    below 1 means "within that factor of", as for a floor.
    """

    def record(job, ours, peers):
        ours()
        rounds = max(1, min(200, int(0.5 / best_time(ours, 1e-9))))
        benchmark.pedantic(ours, rounds=rounds)
        seconds = benchmark.stats.stats.min
        for peer, (function, target, *scale) in peers.items():
            theirs = best_time(function) * (scale or [1])[0]
            ratio = theirs / seconds
            verdict = "" if target is None else "met" if ratio >= target else "**missed**"
            goal = "" if target is None else f"{target:,.4g}"
            shown = f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.3g}"
            races.append((job, duration(seconds), peer, duration(theirs), shown, goal, verdict))

    return record


@pytest.fixture
def figure():
    """`figure(what, measured, target)` records a measurement that is no race, as text."""
    return lambda what, measured, target="": figures.append((what, measured, target))


def pytest_terminal_summary(terminalreporter):
    tables = {
        ("job", "hyperjit", "against", "its time", "ratio", "target", ""): races,
        ("measurement", "result", "target"): figures,
    }
    for header, rows in tables.items():
        for row in [(), header, ["---"] * len(header), *rows] if rows else []:
            terminalreporter.write_line(f"| {' | '.join(row)} |" if row else "")
