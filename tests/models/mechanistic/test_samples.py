"""What the mechanistic models share: homophily that shows, and samples that ignore the threads."""

import numpy as np
import pytest

import hyperjit as hj
from hyperjit import models

RISING = {
    "modular": lambda level: models.ModularAttachment(num_nodes=1500, mixing=level),
    "block": lambda level: models.StochasticBlockHypergraph(
        num_nodes=1500, within=0.006 * level, between=0.006 * (1 - level)
    ),
    "habcd": lambda level: models.HABCD(num_nodes=1500, noise=1 - level),
    "noah": lambda level: models.NoAH(num_nodes=1500, homophily=level),
    "groups": lambda level: models.GroupAttractiveness(num_nodes=1500, homophily=level),
}


@pytest.mark.parametrize("name", RISING)
def test_homophily_rises_with_its_parameter(name):
    samples = (RISING[name](level).sample(rng=0).simplify() for level in (0.2, 0.5, 0.8))
    values = [hj.perplexity_homophily(H, "label").value for H in samples]
    assert np.diff(values).min() > 0.05


@pytest.mark.parametrize(
    "model",
    [
        models.StochasticBlockHypergraph(num_nodes=60_000),
        models.SpatialClusters(num_nodes=60_000),
        models.NoAH(num_nodes=60_000),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_sample_of_several_chunks_is_the_same_on_any_threads(model):
    first, *others = (model.sample(rng=0, threads=threads) for threads in (1, 2, 7))
    for other in others:
        assert all(map(np.array_equal, first.rows, other.rows))
