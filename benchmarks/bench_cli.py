"""Whole commands, as a user waits for them, on all cores; and the H3 sampler."""

import os
import subprocess
import sys
import time

import pytest

import hyperjit as hj
from benchmarks.conftest import best_time
from benchmarks.results import duration


@pytest.fixture
def seconds(tmp_path):
    """Run a command, with caches of compiled code and fonts that start empty."""
    caches = dict.fromkeys(["NUMBA_CACHE_DIR", "MPLCONFIGDIR"], str(tmp_path))
    environment = {**os.environ, **caches, "HYPERJIT_THREADS": ""}

    def run(*arguments):
        start, command = time.perf_counter(), [sys.executable, "-m", "hyperjit", *arguments]
        subprocess.run(command, env=environment, check=True, capture_output=True)
        return time.perf_counter() - start

    return run


def test_report(seconds, figure, tmp_path):
    command = "report", "--output", tmp_path / "report.html"
    figure("the first `hyperjit report`, compiling included", duration(seconds(*command)), "25 s")
    figure("a later `hyperjit report`", duration(seconds(*command)), "5 s")


def test_h3(race, figure):
    small, large = (hj.models.H3(class_sizes=(n, n)) for n in (5_000, 50_000))
    peer = hj.models.ChungLu.fit(large.sample(rng=0))
    race(
        "H3, 100,000 nodes",
        lambda: large.sample(rng=0),
        {"our Chung-Lu": (lambda: peer.sample(rng=0), 1 / 5)},
    )
    growth = best_time(lambda: large.sample(rng=0)) / best_time(lambda: small.sample(rng=0))
    figure("H3, time for 10 times the nodes", f"{growth:.1f} times", "15 times")
