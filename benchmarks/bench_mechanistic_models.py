"""The mechanistic models against our Chung-Lu per incidence, and how their times grow."""

from functools import cache

import numpy as np
import pytest
from scipy.spatial import KDTree

import hyperjit as hj
from benchmarks.conftest import best_time
from benchmarks.inputs import skewed
from benchmarks.results import duration
from hyperjit import models

WITHIN_5X = 0.2
# Two miss the target, since by definition they do more per incidence: NoAH a chance for each set of
# attributes, and SpatialClusters a neighbour search. GroupAttractiveness races its own peer.
MODELS = {
    "PreferentialAttachment": (lambda n: models.PreferentialAttachment(num_nodes=n), WITHIN_5X),
    "ModularAttachment": (lambda n: models.ModularAttachment(num_nodes=n), WITHIN_5X),
    "StochasticBlockHypergraph": (
        lambda n: models.StochasticBlockHypergraph(num_nodes=n, within=5 / n),
        WITHIN_5X,
    ),
    "HABCD": (lambda n: models.HABCD(num_nodes=n, max_degree=100), WITHIN_5X),
    "NoAH": (lambda n: models.NoAH(num_nodes=n), WITHIN_5X),
    "SpatialClusters": (lambda n: models.SpatialClusters(num_nodes=n), WITHIN_5X),
    "GroupAttractiveness": (lambda n: models.GroupAttractiveness(num_nodes=n, num_steps=20), None),
}


@cache
def yardstick():
    model = models.ChungLu.fit(skewed())
    return model, model.sample(rng=0).num_incidences


def sampling_time(model, threads=1):
    model.sample(rng=0)
    return best_time(lambda: model.sample(rng=0, threads=threads), 0.3)


@pytest.mark.parametrize("name", [name for name in MODELS if name != "GroupAttractiveness"])
def test_against_chung_lu(race, name):
    (make, target), (chung_lu, written) = MODELS[name], yardstick()
    model = make(100_000)
    scale = model.sample(rng=0).num_incidences / written
    peer = {"our Chung-Lu, per incidence": (lambda: chung_lu.sample(rng=0), target, scale)}
    race(f"{name}, 100,000 nodes", lambda: model.sample(rng=0), peer)


@pytest.mark.parametrize("name", MODELS)
def test_growth(figure, name):
    small, large = (sampling_time(MODELS[name][0](n)) for n in (10_000, 100_000))
    figure(f"{name}, 10,000 to 100,000 nodes", f"{large / small:.1f} times the time", "about 15")


@pytest.mark.parametrize("name", ["StochasticBlockHypergraph", "NoAH", "SpatialClusters"])
def test_two_threads(scaling, name):
    model = MODELS[name][0](500_000)
    gain = sampling_time(model) / sampling_time(model, 2)
    scaling(f"{name}, 500,000 nodes, threads", gain)


def test_spatial_clusters_against_the_search_alone(race):
    points = np.random.default_rng(0).random((100_000, 2))
    model = models.SpatialClusters(positions=points, neighbours=5)
    peer = {"SciPy's k-d tree, neighbours only": (lambda: KDTree(points).query(points, 6), None)}
    race("SpatialClusters, 100,000 nodes, 5 neighbours", model.sample, peer)


def test_noah_by_attributes(figure):
    costs = []
    for width in (8, 12, 20):
        model = models.NoAH(num_nodes=100_000, num_edges=20_000, num_attributes=width)
        costs.append(f"{1e9 * sampling_time(model) / model.sample(rng=0).num_incidences:,.0f}")
    figure("NoAH, ns per incidence at 8, 12 and 20 dense attributes", ", ".join(costs))


def test_group_attractiveness(race):
    peer = pytest.importorskip("hypergraphx.generation.GAM")

    def theirs(seed=0, steps=100):
        model = peer.GroupAttractivenessModel(seed=seed)
        model.run(steps)
        return len(model.get_temporal_hyperedges())

    ours = models.GroupAttractiveness(num_steps=100)
    counts = [ours.sample(rng=seed).num_edges for seed in range(200)]
    assert abs(np.mean([*map(theirs, range(4))]) - np.mean(counts)) < 2 * np.std(counts)
    race(
        "GroupAttractiveness, 200 agents, 100 steps",
        lambda: ours.sample(rng=0),
        {"HGX": (theirs, 50)},
    )


def test_noah_fit(figure):
    H = skewed(10_000)
    models.NoAH.fit(H, "label", max_iterations=1, rng=0)
    seconds = best_time(lambda: models.NoAH.fit(H, "label", rng=0))
    figure("NoAH.fit, 10,000 edges, 4 classes", duration(seconds))


def test_contagion(figure):
    H = models.H3(class_sizes=(7500, 2500)).sample(rng=0)
    hj.contagion(H, "label", runs=1, rng=0)
    seconds = best_time(lambda: hj.contagion(H, "label", runs=20, rng=0))
    figure("contagion, 10,000 nodes of mean degree 11, per run", duration(seconds / 40))
