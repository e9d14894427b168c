"""The slowest fits with their default options, on half a million incidences of real data."""

import time

import pytest

from benchmarks.results import duration
from hyperjit import models
from tests.support import data_set

MOST_SECONDS = 15


@pytest.mark.filterwarnings("ignore::hyperjit.HyperjitWarning")
@pytest.mark.parametrize("name", ["HyperMOSBM", "HyGMMSBM", "LatentIncidence", "NoAH"])
def test_default_fit(figure, name):
    fit, labels = getattr(models, name).fit, ["label"] * (name == "NoAH")
    H = data_set("walmart-trips")
    fit(H, *labels, rng=0, max_iterations=2)  # smaller data would leave some kernels to compile
    start = time.process_time()
    fit(H, *labels, rng=0)
    seconds = time.process_time() - start
    target = f"{MOST_SECONDS} s" + " **missed**" * (seconds > MOST_SECONDS)
    figure(f"{name}.fit, walmart-trips", duration(seconds), target)
