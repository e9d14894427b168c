"""The null models that need no chain: against their peers, Chung-Lu, and the size of the input."""

import math
from functools import cache, partial

import numpy as np
import pytest

from benchmarks.conftest import best_time
from benchmarks.inputs import skewed
from benchmarks.results import duration
from hyperjit import models
from tests.support import data_set


def real_weights(H):
    scale = np.random.default_rng(0).uniform(0.9, 1.1, H.num_nodes)
    degrees = H.degrees * scale
    return models.ChungLu(degrees=degrees * (H.num_incidences / degrees.sum()), sizes=H.sizes)


FITS = {
    "ChungLu": models.ChungLu.fit,
    "ChungLu, real degrees": real_weights,
    "ErdosRenyi": models.ErdosRenyi.fit,
    "ErdosRenyi, microcanonical": partial(models.ErdosRenyi.fit, microcanonical=True),
    "RandomIncidence": models.RandomIncidence.fit,
    "RandomIncidence, microcanonical": partial(models.RandomIncidence.fit, microcanonical=True),
    "SoftConfiguration": models.SoftConfiguration.fit,
    "BetaModel, layered": models.BetaModel.fit,
    "BetaModel, general": partial(models.BetaModel.fit, layered=False),
    "DKSeries (0, 0)": partial(models.DKSeries.fit, node_level=0, edge_level=0),
    "DKSeries (1, 1)": models.DKSeries.fit,
}


def test_chung_lu(race):
    import igraph

    igraph.set_random_number_generator(None)
    H = skewed()
    out = np.concatenate([np.zeros(H.num_nodes), H.sizes]).tolist()
    into = np.concatenate([H.degrees, np.zeros(H.num_edges)]).tolist()

    def ours():
        return models.ChungLu.fit(H).sample()

    def theirs():
        return igraph.Graph.Chung_Lu(out, into, loops=True, variant="original")

    for incidences in (ours().num_incidences, theirs().ecount()):
        assert incidences == pytest.approx(H.num_incidences, rel=0.01)
    race("Chung-Lu, 100,000 edges, with the fit", ours, {"igraph": (theirs, 10)})


def test_erdos_renyi(race):
    import reticula

    num_nodes, size, edges = 20_000, 3, 100_000
    p = edges / math.comb(num_nodes, size)

    def ours():
        return models.ErdosRenyi(num_nodes=num_nodes, probabilities={size: p}).sample()

    def theirs():
        state = reticula.mersenne_twister(0)
        return reticula.random_uniform_hypergraph[reticula.int64](num_nodes, size, p, state)

    for found in (ours().num_edges, len(theirs().edges())):
        assert found == pytest.approx(edges, rel=0.02)
    race("Erdos-Renyi, 100,000 triples", ours, {"reticula": (theirs, 10)})


@pytest.mark.parametrize("name", list(FITS)[1:])
def test_against_chung_lu(name, race):
    H = skewed().simplify()
    yardstick = {"our Chung-Lu": (models.ChungLu.fit(H).sample, 0.2)}
    race(f"{name}, one sample", FITS[name](H).sample, yardstick)


@pytest.mark.parametrize(
    "name", ["ChungLu", "ErdosRenyi", "SoftConfiguration", "BetaModel, general"]
)
def test_cost_follows_the_output(name, figure, scaling):
    costs = []
    for num_nodes in (10**5, 10**6):
        H = _sparse(num_nodes)
        model = FITS[name](H)
        model.sample()
        seconds = best_time(model.sample, 0.3)
        costs.append(f"{seconds * 1e9 / H.num_incidences:.3g}")
    speedup = seconds / best_time(partial(model.sample, threads=2), 0.3)
    figure(f"{name}: ns per incidence at 10^5 and 10^6 nodes", " and ".join(costs))
    scaling(f"{name}, a sample of {duration(seconds)}, threads", speedup)


@cache
def _sparse(num_nodes):
    """A simple hypergraph with skewed degrees of mean 7, and sizes like those of `skewed`."""
    sizes = np.resize(skewed().sizes, 2 * num_nodes)
    weights = np.random.default_rng(0).permutation(np.arange(10.0, num_nodes + 10) ** -0.6)
    degrees = weights * (sizes.sum() / weights.sum())
    return models.ChungLu(degrees=degrees, sizes=sizes).sample(rng=0).simplify()


@pytest.mark.parametrize("name", ["SoftConfiguration", "BetaModel, layered", "BetaModel, general"])
def test_solvers(name, figure):
    H = data_set("walmart-trips")
    H = H if name == "SoftConfiguration" else H.simplify()
    model = FITS[name](H)
    seconds = best_time(partial(FITS[name], H), 0.2)
    result = f"{duration(seconds)}, {model.iterations} iterations, residual {model.residual:.1e}"
    figure(f"{name}: fit to walmart-trips", result)


@pytest.mark.parametrize("level", [2, 2.5])
def test_greedy_levels(level, figure):
    H, attempts = data_set("contact-high-school-classes"), 10
    model = models.DKSeries.fit(H, node_level=level, attempts=attempts)
    model.sample()
    nanoseconds = best_time(model.sample, 0.2) * 1e9 / (attempts * H.num_incidences)
    figure(f"DKSeries level {level} on contact-high-school-classes", f"{nanoseconds:.3g} ns a try")
