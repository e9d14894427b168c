import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given

import hyperjit as hj
from hyperjit.core.errors import HyperjitWarning, InfeasibleError, InputError, LimitError
from hyperjit.models import ErdosRenyi
from tests.models.null.drawing import both_lengths, samples
from tests.reference.null_models import coins_log_likelihood
from tests.support import assert_law, edge_lists, from_lists, multiset


@both_lengths
@pytest.mark.parametrize("p", [0.3, 0.8])
def test_canonical_law(p, count):
    triples = list(combinations(range(4), 3))
    law = {edges: p**n * (1 - p) ** (4 - n) for n in range(5) for edges in combinations(triples, n)}
    assert_law(samples(ErdosRenyi(num_nodes=4, probabilities={3: p}), count), law)


@both_lengths
@pytest.mark.parametrize("edges", [2, 8])
def test_microcanonical_law(edges, count):
    model = ErdosRenyi(num_nodes=5, edges_by_size={3: edges}, microcanonical=True)
    law = dict.fromkeys(combinations(combinations(range(5), 3), edges), 1)
    assert_law(samples(model, count), law)
    assert model.log_likelihood(model.sample()) == pytest.approx(-math.log(45))
    assert model.log_likelihood(from_lists([[0, 1, 2]], 5)) == -math.inf


@pytest.mark.parametrize(
    ("num_nodes", "size", "p", "count"),
    [(200, 2, 0.0185, 2000), (1000, 6, 1e-12, 50), (1000, 3, 1e-6, 500), (10**6, 4, 1e-20, 50)],
)
def test_the_mean_count_is_candidates_times_p(num_nodes, size, p, count):
    model = ErdosRenyi(num_nodes=num_nodes, probabilities={size: p})
    edges, largest = np.transpose(samples(model, count, lambda H: (H.num_edges, H.indices.max())))
    mean = math.comb(num_nodes, size) * p
    assert model.expected_edges == {size: pytest.approx(mean)}
    assert abs(edges.mean() - mean) < 4 * math.sqrt(mean / count)
    assert largest.max() < num_nodes


@pytest.mark.parametrize(
    ("num_nodes", "size", "edges"), [(20_000, 5, 10_000), (10**6, 100, 1000), (10**8, 2, 1000)]
)
def test_cost_follows_the_output(num_nodes, size, edges):
    model = ErdosRenyi(num_nodes=num_nodes, edges_by_size={size: edges})
    H = model.sample(rng=0)
    assert abs(H.num_edges - edges) < 4 * math.sqrt(edges)
    assert (np.diff(np.sort(H.indices.reshape(-1, size))) > 0).all()


def test_a_probability_and_a_likelihood_where_the_candidates_overflow():
    model = ErdosRenyi(num_nodes=10**6, probabilities={68: 1e-310})
    log_candidates = math.log(math.comb(10**6, 68))
    mean = math.exp(log_candidates + math.log(1e-310))
    assert model.expected_edges[68] == pytest.approx(mean)
    H = model.sample(rng=0)
    assert model.log_likelihood(H) == pytest.approx(H.num_edges * math.log(1e-310) - mean)


def test_probabilities_of_zero_and_one():
    model = ErdosRenyi(num_nodes=6, probabilities={2: 0, 3: 1, 7: 1})
    H = model.sample()
    assert multiset(H) == tuple(combinations(range(6), 3))
    assert model.log_likelihood(H) == 0


@given(edge_lists(max_nodes=6))
def test_fit_and_likelihood(case):
    H = from_lists(*case).simplify()
    exact = ErdosRenyi.fit(H, microcanonical=True).sample(rng=0)
    assert sorted(exact.sizes) == sorted(H.sizes)
    assert exact.simplify().num_incidences == H.num_incidences
    chances = {
        edge: (H.sizes == size).sum() / math.comb(H.num_nodes, size)
        for size in range(H.num_nodes + 1)
        for edge in combinations(range(H.num_nodes), size)
    }
    for other in (H, exact, from_lists([[0]], H.num_nodes)):
        direct = coins_log_likelihood(chances, multiset(other))
        assert ErdosRenyi.fit(H).log_likelihood(other) == pytest.approx(direct)


def test_parallel_edges_are_merged_with_a_warning():
    H = hj.Hypergraph([[1, 2], [2, 1]], nodes=[1, 2, 3])
    with pytest.warns(HyperjitWarning, match="keeps 1 of 2 edges"):
        model = ErdosRenyi.fit(H)
    assert model.edges_by_size == {2: 1}
    assert model.log_likelihood(H) == -math.inf


def test_refusals():
    with pytest.raises(InfeasibleError, match=r"edges_by_size\[2\] is 11.* only 10 sets"):
        ErdosRenyi(num_nodes=5, edges_by_size={2: 11})
    with pytest.raises(InputError, match="exactly one of edges_by_size and probabilities"):
        ErdosRenyi(num_nodes=5)
    for size in (5, 500, 5000):
        with pytest.raises(LimitError, match="over the limit"):
            ErdosRenyi(num_nodes=10**6, probabilities={size: 0.1}).sample()
