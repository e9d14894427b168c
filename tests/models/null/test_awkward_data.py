"""The six exact null models, fitted to data that breaks other libraries."""

from functools import partial

import numpy as np
import pytest

import hyperjit as hj
from hyperjit import models

FITS = {
    "erdos-renyi": models.ErdosRenyi.fit,
    "erdos-renyi exact": partial(models.ErdosRenyi.fit, microcanonical=True),
    "random-incidence": models.RandomIncidence.fit,
    "random-incidence exact": partial(models.RandomIncidence.fit, microcanonical=True),
    "chung-lu": models.ChungLu.fit,
    "soft-configuration": models.SoftConfiguration.fit,
    "beta-model": models.BetaModel.fit,
    "beta-model general": partial(models.BetaModel.fit, layered=False),
    "dk-series": models.DKSeries.fit,
    "dk-series lowest": partial(models.DKSeries.fit, node_level=0, edge_level=0),
    "dk-series highest": partial(models.DKSeries.fit, node_level=2.5),
}
DATA = {
    "no nodes": hj.Hypergraph([]),
    "no edges": hj.Hypergraph([], nodes=["a", "b"]),
    "only an empty edge": hj.Hypergraph([[]]),
    "empty and one-node edges": hj.Hypergraph([[], [2], [2, "2"]]),
    "an isolated node": hj.Hypergraph([[1, 2]], nodes=[3, 2, 1], node_attrs={"age": [7, 8, 9]}),
    "a node on both sides": hj.Hypergraph(
        [[1, 2, 1], [2, 3]], incidence_attrs={"role": ["tail", "tail", "head", "tail", "head"]}
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("name", FITS)
def test_every_node_is_returned(name, data):
    H = DATA[data]
    sample, again = (FITS[name](H).sample(rng=0) for _ in range(2))
    assert sample.node_ids.tolist() == H.node_ids.tolist()
    assert sample.node_attrs.keys() == H.node_attrs.keys()
    assert sample.to_lists() == again.to_lists()
    assert FITS[name](H).description.lower().startswith(name.split()[0].replace("-", ""))
    if not name.startswith("dk"):
        assert np.isfinite(FITS[name](H).log_likelihood(sample))


@pytest.mark.parametrize("name", ["chung-lu", "soft-configuration", "beta-model", "dk-series"])
def test_a_node_of_degree_zero_stays_isolated(name):
    model = FITS[name](hj.Hypergraph([[0, 1], [1, 3], [3, 4], [0, 4]], nodes=range(5)))
    assert not any(model.sample(rng=seed).degrees[2] for seed in range(50))


@pytest.mark.parametrize("name", ["BetaModel", "ChungLu", "ErdosRenyi", "SoftConfiguration"])
def test_a_likelihood_is_never_taken_on_other_nodes(name):
    edges = ["ab", "ac", "ad", "bc", "de"]
    model = getattr(hj.models, name).fit(hj.Hypergraph(map(list, edges)))
    assert model.log_likelihood(hj.Hypergraph(map(list, edges), nodes=model.nodes.ids)) > -20
    with pytest.raises(hj.InputError, match="node 0 is 'a' in the model, but 'e'"):
        model.log_likelihood(hj.Hypergraph(map(list, edges), nodes=list("edcba")))
