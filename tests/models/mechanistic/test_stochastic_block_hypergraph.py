from itertools import permutations

import numpy as np
import pytest
from scipy.stats import binom

import hyperjit as hj
from hyperjit.models import StochasticBlockHypergraph as Model
from tests.reference.recruitment import block_edge
from tests.support import SIGNIFICANCE, assert_law, law_p_value, starts_over

RULES = ["weighted", "majority", "max", "min", "first"]
LABELS = [1, 0, 2, 0, 1]
AFFINITY = [[0.8, 0.1, 0.5], [0.3, 0.7, 0.0], [0.6, 0.2, 0.4]]


def edges_of(**options):
    H = Model(labels=LABELS, affinity=AFFINITY, num_edges=20_000, **options).sample(rng=0)
    return [(edge[0], frozenset(edge)) for edge in H.to_lists()]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("visits", ["random", "class"])
def test_edges_follow_their_law(rule, visits):
    orders = list(permutations(range(5))) if visits == "random" else [(1, 3, 0, 4, 2)]
    assert_law(edges_of(rule=rule, visits=visits), block_edge(LABELS, AFFINITY, rule, orders))


@pytest.mark.parametrize(("rule", "visits"), [("max", "random"), ("weighted", "class")])
def test_a_class_is_entered_only_at_the_affinity_between_classes(rule, visits):
    labels, affinity = [0, 0, 0, 2, 2, 2], np.where(np.eye(3), 0.9, 0.3).tolist()
    model = Model(labels=labels, affinity=affinity, num_edges=30_000, rule=rule, visits=visits)
    H = model.sample(rng=0)
    orders = list(permutations(range(6))) if visits == "random" else [range(6)]
    edges = [(edge[0], frozenset(edge)) for edge in H.to_lists()]
    assert_law(edges, block_edge(labels, affinity, rule, orders))


def test_chunks_recruit_edges_of_their_own():
    assert not starts_over(Model(num_nodes=100, num_edges=100_000).sample(rng=0).indices)


def test_shared_visits_follow_one_random_order():
    order = np.random.default_rng(0).permutation(5).tolist()
    edges = edges_of(visits="shared")
    assert_law(edges, block_edge(LABELS, AFFINITY, "weighted", [order]))
    fresh = block_edge(LABELS, AFFINITY, "weighted", list(permutations(range(5))))
    assert law_p_value(edges, fresh) < SIGNIFICANCE


@pytest.mark.parametrize("rule", RULES)
def test_sizes_are_binomial_without_preference(rule):
    H = Model(num_nodes=60, num_edges=5000, within=0.1, between=0.1, rule=rule).sample(rng=1)
    assert_law((H.sizes - 1).tolist(), dict(enumerate(binom.pmf(range(60), 59, 0.1))))


def test_edges_are_pure_without_affinity_between():
    H = Model(class_sizes=[10, 0, 30], num_edges=9000, within=0.2, between=0).sample(rng=2)
    labels = H.node_attrs["label"][H.indices]
    founders = labels[H.indptr[:-1]]
    assert np.array_equal(labels, np.repeat(founders, H.sizes))
    law = {(c, k): n * binom.pmf(k, n - 1, 0.2) for c, n in ((0, 10), (2, 30)) for k in range(n)}
    assert_law(zip(founders.tolist(), (H.sizes - 1).tolist(), strict=True), law)


@pytest.mark.parametrize(("chance", "size"), [(0, 1), (1e-320, 1), (1, 7)])
def test_extreme_affinities(chance, size):
    H = Model(num_nodes=7, within=chance, between=chance).sample(rng=0)
    assert H.sizes.tolist() == [size] * 7
    assert H.node_attrs["label"].tolist() == [0, 0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "exactly one"),
        ({"class_sizes": [0]}, "number of nodes"),
        ({"labels": [0, 5000]}, "num_classes"),
        ({"num_nodes": 9, "affinity": [[1]]}, r"shape \(2, 2\)"),
        ({"num_nodes": 9, "affinity": np.eye(2), "within": 1}, "not both"),
        ({"num_nodes": 9, "rule": "mean"}, "rule must be one of"),
        ({"num_nodes": 10**6, "within": 0.2}, "over the limit"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(hj.HyperjitError, match=message):
        Model(**options).sample()
