"""Communities, against Leiden on the clique projection."""

import random
import time

import numpy as np
import pytest

import hyperjit as hj
from benchmarks.results import duration
from tests.models.test_communities import penalised
from tests.support import data_set

OTHER_LABELLED_SETS = (
    *("contact-high-school-classes", "hospital-lyon", "SN-congress-bills", "congress-bills"),
    *("bills-senate", "house-committees", "cora-coauthorship", "dblp"),
)


def leiden(H):
    import igraph
    from scipy import sparse

    incidence = sparse.csr_array((np.ones(H.num_incidences), H.indices, H.indptr))
    weighted = sparse.diags_array(1 / (H.sizes - 1).clip(1)) @ incidence
    pairs = sparse.triu(incidence.T @ weighted, 1)
    graph = igraph.Graph(H.num_nodes, np.column_stack([pairs.row, pairs.col]))
    random.seed(0)
    return np.array(graph.community_leiden("modularity", weights=pairs.data).membership)


@pytest.mark.parametrize(("name", "target"), [("walmart-trips", 3), ("mathoverflow-answers", 10)])
def test_speed(name, target, race):
    pytest.importorskip("igraph")
    H, theirs = data_set(name), []
    peers = {"SciPy and igraph's Leiden": (lambda: theirs.append(leiden(H)), target)}
    race(f"communities, {name}", lambda: hj.communities(H, rng=0), peers)
    assert_no_worse(H, theirs[0])


@pytest.mark.parametrize("name", OTHER_LABELLED_SETS)
def test_value(name):
    pytest.importorskip("igraph")
    assert_no_worse(H := data_set(name), leiden(H))


def assert_no_worse(H, theirs):
    assert hj.communities(H, rng=0).value >= penalised(H, theirs) - 1e-9
    by_modularity = hj.communities(H, objective="modularity", rng=0)
    assert by_modularity.value >= hj.modularity(H, theirs).value - 1e-9


def test_ten_million_edges(figure):
    sizes = dict.fromkeys([2, 3, 4], 10**7 // 3)
    model = hj.models.HSBM.planted(class_sizes=[5000] * 200, edges_by_size=sizes, homogeneous=0.5)
    H, start = model.sample(rng=0), time.perf_counter()
    found = hj.communities(H, rng=0)
    took = f"{duration(time.perf_counter() - start)}, ARI {found.agreement('label').ari:.2f}"
    figure("communities, 10M planted edges on 1M nodes", took, "2 min")
