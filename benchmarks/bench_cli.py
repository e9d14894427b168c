"""Whole commands, as a user waits for them, on all cores; and the H3 sampler."""

import os
import subprocess
import sys
import time

import pytest

import hyperjit as hj
from benchmarks.conftest import best_time
from benchmarks.inputs import skewed
from benchmarks.results import duration
from tests.support import data_set


@pytest.fixture
def seconds(tmp_path):
    """Run a command, with caches of compiled code and fonts that start empty unless `warm`."""
    caches = dict.fromkeys(["NUMBA_CACHE_DIR", "MPLCONFIGDIR"], str(tmp_path))

    def run(*arguments, warm=False):
        environment = {**os.environ, **({} if warm else caches), "HYPERJIT_THREADS": ""}
        start, command = time.perf_counter(), [sys.executable, "-m", "hyperjit", *arguments]
        subprocess.run(command, env=environment, check=True, capture_output=True)
        return time.perf_counter() - start

    return run


def test_report(seconds, figure, tmp_path):
    command = "report", "--output", tmp_path / "report.html"
    first, later = seconds(*command), min(seconds(*command) for _ in range(2))
    figure("a later `hyperjit report`", duration(later), "5 s")
    took = f"{duration(first)}, or {first / later:.1f} times a later one"
    target = "2.5 times" + " **missed**" * (first > 2.5 * later)
    figure("the first `hyperjit report`, compiling included", took, target)


@pytest.mark.filterwarnings("ignore::hyperjit.HyperjitWarning")
@pytest.mark.parametrize("name", ["walmart-trips", "congress-bills", "dblp", "10M incidences"])
def test_whole_report(seconds, figure, tmp_path, name):
    hj.write(skewed(2_940_000) if name[0].isdigit() else data_set(name), tmp_path / "data.hj")
    command = "report", tmp_path / "data.hj", "--labels", "label", "-o", tmp_path / "report.html"
    figure(f"`hyperjit report` on {name}", duration(seconds(*command, warm=True)))


def test_h3(race, figure):
    small, large = (hj.models.H3(class_sizes=(n, n)) for n in (5_000, 50_000))
    peer = hj.models.ChungLu.fit(large.sample(rng=0))
    peer.sample(rng=0)
    race(
        "H3, 100,000 nodes",
        lambda: large.sample(rng=0),
        {"our Chung-Lu": (lambda: peer.sample(rng=0), 1 / 5)},
    )
    growth = best_time(lambda: large.sample(rng=0)) / best_time(lambda: small.sample(rng=0))
    figure("H3, time for 10 times the nodes", f"{growth:.1f} times", "15 times")
