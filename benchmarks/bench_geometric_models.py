"""The models with positions, against our Chung-Lu per incidence, and how their times grow."""

from functools import cache

import pytest

from benchmarks.conftest import best_time
from benchmarks.inputs import skewed
from hyperjit import models

WITHIN_5X = 0.2
# LatentIncidence has no target: an edge costs about (size + 1) log N, for its descent of a tree.
TARGETS = {
    "HyperLSM": WITHIN_5X,
    "HEM": WITHIN_5X,
    "LatentIncidence": None,
    "EuclideanDistance": WITHIN_5X,
    "HyperbolicDistance": WITHIN_5X,
    "HyperbolicNeighbours": WITHIN_5X,
    "RandomSpatial": WITHIN_5X,
}
FITTED = list(TARGETS)[:5]


@cache
def yardstick():
    model = models.ChungLu.fit(skewed())
    return model, model.sample(rng=0).num_incidences


def sampling_time(name, num_nodes, threads=1):
    """At the default mean degree, with the positions drawn and the density solved for."""
    model = getattr(models, name)(num_nodes=num_nodes)
    return best_time(lambda: model.sample(rng=0, threads=threads), 0.3)


@pytest.mark.parametrize("name", TARGETS)
def test_against_chung_lu(race, name):
    model, (chung_lu, written) = getattr(models, name)(num_nodes=100_000), yardstick()
    scale = model.sample(rng=0).num_incidences / written
    peer = {"our Chung-Lu, per incidence": (lambda: chung_lu.sample(rng=0), TARGETS[name], scale)}
    race(f"{name}, 100,000 nodes", lambda: model.sample(rng=0), peer)


@pytest.mark.parametrize("name", TARGETS)
def test_growth(figure, name):
    small, large = (sampling_time(name, num_nodes) for num_nodes in (10_000, 100_000))
    figure(f"{name}, 10,000 to 100,000 nodes", f"{large / small:.1f} times the time", "about 15")


@pytest.mark.parametrize("name", TARGETS)
def test_two_threads(scaling, name):
    gain = sampling_time(name, 300_000) / sampling_time(name, 300_000, threads=2)
    scaling(f"{name}, 300,000 nodes, threads", gain)


@pytest.mark.parametrize("name", FITTED)
def test_fit(figure, name):
    kind = getattr(models, name)
    H = kind(num_nodes=1000).sample(rng=0)
    kind.fit(H, max_iterations=1)
    seconds = best_time(lambda: kind.fit(H, rng=0))
    figure(f"{name}.fit, 1,000 nodes of mean degree 10", f"{seconds:.2g} s")
