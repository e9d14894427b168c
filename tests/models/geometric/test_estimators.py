"""Gradients against finite differences, and fits against planted structure."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

import hyperjit as hj
from hyperjit.core.errors import HyperjitWarning, InputError, LimitError
from hyperjit.models import HEM, EuclideanDistance, HyperbolicDistance, HyperLSM, LatentIncidence
from hyperjit.models.base import Request
from hyperjit.models.geometric import hyper_lsm
from hyperjit.models.geometric.common.candidates import WeightedSets
from hyperjit.models.geometric.common.fitting import edges_to_fit, shrinkage_for
from hyperjit.models.geometric.common.likelihood import CaseControl, Link, contrast
from hyperjit.models.geometric.common.spectral import co_membership, shared_faces, tensor_starts
from hyperjit.models.geometric.latent_incidence import fit as incidence_fit
from tests.reference import geometric as reference
from tests.support import data_set, edge_lists, from_lists

FAMILY = HyperLSM, HEM, EuclideanDistance, HyperbolicDistance, LatentIncidence
EDGES = [[0, 1], [2, 5], [1, 4], [0, 1, 2], [3, 4, 5], [1, 3, 5], [0, 2, 3, 4]]
quietly = pytest.mark.filterwarnings("ignore::hyperjit.core.errors.HyperjitWarning")


def normal(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape)


def listed(edges, repeats=False):
    data = CaseControl(edges_to_fit(from_lists(edges), None, repeats), 6, repeats, 1)
    return data, data.cases(None, None)


def assert_gradients(objective, *arrays):
    _, *gradients = objective(*arrays)
    for array, gradient in zip(arrays, gradients, strict=True):
        for place in np.ndindex(array.shape):
            values = []
            for step in (1e-6, -2e-6):
                array[place] += step
                values.append(objective(*arrays)[0])
            array[place] += 1e-6
            slope = (values[0] - values[1]) / 2e-6
            assert np.asarray(gradient)[place] == pytest.approx(slope, rel=1e-5, abs=1e-5)


def correlation(first, second):
    return np.corrcoef(np.ravel(first), np.ravel(second))[0, 1]


@pytest.mark.parametrize("link", [Link(), Link(0.4), Link(probit=True)])
def test_gradient_of_hyper_lsm(link):
    axes = np.argwhere(np.ones((2, 2, 2))).astype(np.int32, order="C")
    cases = listed([[0, 0, 1], [1, 2, 3], [5, 5, 5]], repeats=True)
    positions = normal(6, 2)
    positions[0], positions[1, 0] = (4, 3), 0
    objective = partial(hyper_lsm._objective, *cases, axes, axes.sum(axis=1), link)
    assert_gradients(objective, positions, normal(4) / 30, np.array(-1.0))


def test_gradient_of_hem():
    model, positions = HEM(num_nodes=6, sparsity={2: 0.9, 3: 0.5, 4: 1}), normal(6, 2)
    positions[1, 0] = 0
    objective = partial(model._objective, *listed(EDGES), np.arange(6) % 2, 0.7)
    assert_gradients(objective, positions, normal(3, 2))


@pytest.mark.parametrize("exponent", [-math.inf, -20, 0, 0.5, 1, 3, math.inf])
def test_gradient_of_hyperbolic_distance(exponent):
    positions = normal(6, 3)
    positions[0], positions[1] = 0, (7, 0, 1)
    sparsity = {2: 0.9, 3: 0.2, 4: 0.5}
    model = HyperbolicDistance(positions=positions, sparsity=sparsity, exponent=exponent)
    objective = partial(model._objective, *listed(EDGES))
    assert_gradients(objective, normal(6, 3) / 10, np.array([[0.05, -0.3, 0.9]]))


@pytest.mark.parametrize("dimensions", [1, 3])
def test_gradient_of_euclidean_distance(dimensions):
    positions, periodic = normal(6, dimensions), dimensions == 1
    model = EuclideanDistance(
        positions=positions, sparsity={2: 0.9, 3: 0.9, 4: 0.2}, decay=4, periodic=periodic
    )
    assert_gradients(partial(model._objective, *listed(EDGES)), positions / 5, normal(2, 3) / 5)


@given(st.lists(st.integers(1, 40), min_size=1, max_size=8), st.integers(1, 5), st.integers(0, 15))
def test_systematic_samples(sixteenths, count, start):
    rates, edges = np.float32(sixteenths) / 16, np.arange(count, dtype=np.int32)[::-1].copy()
    pairs, weights = np.empty((200, 2), np.int32), np.empty(200)
    found = incidence_fit._sample_systematically(rates, edges, start / 16, pairs, weights)
    assert pairs[:found].tolist() == reference.systematic_sample(rates, edges, start / 16)
    np.testing.assert_allclose(weights[:found], 1 / rates[pairs[:found, 0]], 1e-6)


def test_the_controls_of_latent_incidence_stand_for_each_pair_once():
    rng = np.random.default_rng(0)
    degrees, levels, positions = (
        rng.integers(20, 60, 4),
        rng.normal(-3, 1, 4),
        rng.normal(size=(204, 1)),
    )
    totals, draws = np.zeros((4, 204)), 400
    for _ in range(draws):
        controls = incidence_fit._controls(degrees, levels, positions, 2, Request(rng, 1, False))
        np.add.at(totals, tuple(controls.members.T), controls.weights / draws)
    assert not totals[:, :4].any()
    np.testing.assert_allclose(totals[:, 4:], 1, atol=0.35)
    np.testing.assert_allclose(totals[:, 4:].mean(axis=1), 1, atol=0.01)


def test_gradient_of_latent_incidence():
    pairs = np.array([(node, 6 + edge) for node in range(6) for edge in range(4)], np.int32)
    cases = contrast(pairs[::5].copy(), WeightedSets(pairs, np.linspace(1, 3, 24)), 10)
    assert_gradients(partial(incidence_fit._objective, cases, 0.6, 1), normal(6), normal(10, 2))


@pytest.mark.parametrize(("num_nodes", "link"), [(40, "probit"), (200, "logistic")])
def test_hyper_lsm_recovers_the_chances(num_nodes, link):
    truth = HyperLSM(num_nodes=num_nodes, mean_degree=60, link=link).fix(rng=0)
    H = truth.sample(rng=0)
    model = HyperLSM.fit(H, rng=0, link=link, max_iterations=100)
    assert model.repeats
    assert model.positions.T @ model.positions / num_nodes == pytest.approx(np.eye(2))
    triples = from_lists(np.random.default_rng(0).integers(num_nodes, size=(500, 3)))
    assert correlation(model.probabilities(triples), truth.probabilities(triples)) > 0.85
    assert model.log_likelihood(H) > truth.log_likelihood(H)
    assert model.expected_edges()[3] == pytest.approx(H.num_edges, rel=0.05)


@pytest.mark.parametrize(("num_nodes", "num_classes"), [(50, 2), (450, 2), (150, 3)])
def test_hem_recovers_the_communities(num_nodes, num_classes):
    H = HEM(num_nodes=num_nodes, num_classes=num_classes, mean_degree=20 * num_classes - 20).sample(
        rng=0
    )
    model = HEM.fit(H, rng=0, num_classes=num_classes, max_iterations=100)
    table = np.zeros((num_classes, num_classes))
    np.add.at(table, (H.node_attrs["label"], model.labels), 1)
    assert table.max(axis=0).sum() > 0.95 * num_nodes
    assert model.diagonal is None
    assert sum(model.expected_edges().values()) == pytest.approx(H.num_edges, rel=0.06)


def test_hem_recovers_four_classes_at_the_default_degree():
    H = HEM(num_nodes=400, num_classes=4).sample(rng=0)
    table = np.zeros((4, 4))
    np.add.at(
        table,
        (H.node_attrs["label"], HEM.fit(H, rng=0, num_classes=4, max_iterations=40).labels),
        1,
    )
    assert table.max(axis=0).sum() > 0.85 * 400


def test_hem_keeps_pairs_within_classes_however_much_they_are_padded():
    labels, rng = np.arange(120) % 6, np.random.default_rng(0)
    pairs = [(a, b) for a, b in rng.integers(120, size=(4000, 2)) if labels[a] == labels[b]]
    H = from_lists([*pairs, range(0, 36, 6)]).simplify().select_sizes(2)
    found = HEM.fit(H, rng=0, num_classes=6, max_iterations=20).sample(rng=0).select_sizes(2, 2)
    assert np.equal(*labels[found.indices.reshape(-1, 2).T]).mean() > 0.65


def test_hyperbolic_distance_fits_sparse_data_far_better_than_the_truth():
    truth = HyperbolicDistance(num_nodes=1500, mean_degree=2.5).fix(rng=0)
    H = truth.sample(rng=0)
    model = HyperbolicDistance.fit(H, rng=0, max_iterations=20)
    assert model.log_likelihood(H) > 0.9 * truth.log_likelihood(H)


@pytest.mark.parametrize("kind", [EuclideanDistance, HyperbolicDistance, LatentIncidence])
def test_a_fit_keeps_the_homophily_of_a_block_model(kind):
    planted = {"class_sizes": [150, 150], "edges_by_size": {2: 1500, 3: 700}, "homogeneous": 0.8}
    H = hj.models.HSBM.planted(**planted).sample(rng=0)
    model = kind.fit(H.simplify(), rng=0)
    found = [hj.perplexity_homophily(model.sample(rng=seed), "label").value for seed in range(3)]
    assert np.mean(found) == pytest.approx(hj.perplexity_homophily(H, "label").value, abs=0.1)


@pytest.mark.parametrize("kind", [EuclideanDistance, HyperbolicDistance])
def test_a_distance_model_keeps_dense_pairs_beside_clustered_triples(kind):
    truth = EuclideanDistance(num_nodes=40, decay=1, size_weights={2: 0.02, 3: 0.3}, sparsity=1)
    H = truth.sample(rng=0)
    expected = kind.fit(H, rng=0).expected_edges()
    assert [expected[2], expected[3]] == pytest.approx(np.bincount(H.sizes)[2:], rel=0.06)


@quietly
def test_hyper_lsm_fits_a_size_that_it_can_afford():
    edges = [range(first, first + 17) for first in range(9)]
    assert HyperLSM.fit(from_lists([*edges, range(4)]), max_iterations=1).size == 4
    with pytest.raises(LimitError, match="edges of size 17 in 2 dimensions"):
        HyperLSM.fit(from_lists(edges))


@given(edge_lists(min_size=3, max_size=3, max_nodes=6))
def test_shared_faces_count_the_swaps_between_edges(case):
    edges, num_nodes = {frozenset(edge) for edge in [*case[0], (0, 1, 2)]}, case[1]
    found = shared_faces(np.array([*map(list, edges)], np.int32), num_nodes)
    assert found.toarray().tolist() == reference.swaps(edges, num_nodes)


def test_the_laplacian_adds_up_the_squared_distances():
    positions, weights = normal(6, 2), {2: 1, 3: 1 / 3, 4: 0.2}
    adjacency = co_membership(listed(EDGES)[0].edges, 6, weights.get).toarray()
    laplacian = np.diag(adjacency.sum(axis=1)) - adjacency
    direct = sum(weights[len(e)] * reference.squared_distances(e, positions) for e in EDGES)
    assert np.trace(positions.T @ laplacian @ positions) == pytest.approx(direct)


@quietly
@pytest.mark.parametrize("num_nodes", [60, 450])
@pytest.mark.parametrize("periodic", [False, True])
def test_euclidean_distance_recovers_the_line_or_the_circle_spectrally(num_nodes, periodic):
    truth = np.linspace(0, 2 * math.pi, num_nodes, endpoint=False)
    H = EuclideanDistance(positions=truth, periodic=periodic, mean_degree=40).sample(rng=0)
    model, rival = (
        EuclideanDistance.fit(H, rng=0, dimensions=1, periodic=p, method="spectral")
        for p in (periodic, not periodic)
    )
    if periodic:
        turns = [np.exp(1j * (model.positions[:, 0] + sign * truth)).mean() for sign in (1, -1)]
        assert max(map(abs, turns)) > 0.95
    else:
        assert abs(correlation(model.positions, truth)) > 0.95
    best = model.log_likelihood(H)
    assert best > rival.log_likelihood(H) or not periodic
    for factor in (0.9, 1.1):
        assert best > replace(model, decay=model.decay * factor).log_likelihood(H)


@pytest.mark.parametrize(("num_nodes", "periodic"), [(60, False), (300, False), (300, True)])
def test_euclidean_distance_recovers_the_chances(num_nodes, periodic):
    truth = EuclideanDistance(num_nodes=num_nodes, periodic=periodic, mean_degree=40).fix(rng=0)
    H, other = truth.sample(rng=0), truth.sample(rng=1)
    model = EuclideanDistance.fit(H, rng=0, periodic=periodic)
    assert model.log_likelihood(H) > 1.1 * truth.log_likelihood(H)
    assert np.median(abs(model.probabilities(other) - truth.probabilities(other))) < 0.08
    assert sum(model.expected_edges().values()) == pytest.approx(H.num_edges, rel=0.15)


def test_euclidean_distance_keeps_the_counts_of_data_without_geometry():
    counts = {2: 600, 3: 600, 5: 600}
    H = hj.models.ErdosRenyi(num_nodes=500, edges_by_size=counts).sample(rng=0)
    sizes = EuclideanDistance.fit(H, rng=0, max_iterations=20).sample(rng=0).sizes
    assert np.bincount(sizes)[list(counts)] == pytest.approx(600, rel=0.15)


@quietly
@pytest.mark.parametrize(
    ("kind", "kept"),
    [
        (HyperLSM, [0, 1, 2, 8]),
        (HEM, [0, 1, 2, 3, 4, 5, 6, 11]),
        (EuclideanDistance, [0, 1, 2, 3, 4, 5, 6, 11]),
        (HyperbolicDistance, [0, 1, 2, 3, 4, 5, 6, 11]),
        (LatentIncidence, range(13)),
    ],
)
def test_a_null_is_compared_with_the_edges_that_it_could_make(kind, kept):
    edges = [*EDGES, [1, 0], [2, 2], [3], [], range(5), range(6)]
    H = from_lists(edges)
    seen = [edges[e] if kind is HyperLSM else dict.fromkeys(edges[e]) for e in kept]
    test = partial(hj.null_test, measure=lambda H: H.num_incidences, samples=3, rng=0)
    result = test(H, null=kind.__name__, null_options={"max_iterations": 2})
    assert result.overall.observed == sum(map(len, seen))
    with pytest.raises(InputError, match="cannot be compared"):
        test(H, null=result.null)
    assert test(result.null.as_fitted(H), null=result.null).overall.observed == sum(map(len, seen))


def test_latent_incidence_gives_a_repeated_member_no_chance():
    scores = LatentIncidence(num_nodes=3).fix(rng=0).score_edges(from_lists([[0, 2], [1, 1]]))
    assert np.isfinite(scores).tolist() == [True, False]


def test_euclidean_distance_says_what_it_could_not_fit():
    H = hj.Hypergraph([[0, 1], [1, 2], [2, 3], [0, 1], [4, 5], [6]])
    with pytest.warns(HyperjitWarning, match="4 of 6 edges|3 nodes outside") as caught:
        assert EuclideanDistance.fit(H, rng=0, method="spectral").num_nodes == 7
    assert len(caught) == 2
    H = hj.models.ErdosRenyi(num_nodes=80, edges_by_size={3: 400}).sample(rng=0)
    with pytest.warns(HyperjitWarning, match="the fit expects .* no sparsity parameter"):
        EuclideanDistance.fit(H, rng=0, method="spectral")


@pytest.mark.parametrize(("num_nodes", "restarts"), [(64, 2), (150, 1)])
def test_hyperbolic_distance_recovers_the_distances(num_nodes, restarts):
    sparsity = {2: 0.9, 3: 0.3}
    truth = HyperbolicDistance(num_nodes=num_nodes, radius=2.5, sparsity=sparsity).fix(rng=0)
    H = truth.sample(rng=0)
    model = HyperbolicDistance.fit(H, rng=0, restarts=restarts, max_iterations=60)
    distances = [pdist(m.positions[:40], reference.hyperbolic_distance) for m in (model, truth)]
    assert correlation(*distances) > 0.85
    assert model.sparsity == pytest.approx(sparsity, rel=0.4)
    assert model.log_likelihood(H) > truth.log_likelihood(H)


@pytest.mark.parametrize("sampled", [False, True])
def test_latent_incidence_recovers_the_scores(sampled, monkeypatch):
    monkeypatch.setattr(incidence_fit, "LISTED_PAIRS", 0 if sampled else 10**6)
    popularity = normal(300) / 2
    truth = LatentIncidence(num_nodes=300, num_classes=3, popularity=popularity, mean_size=25)
    truth = truth.fix(rng=0)
    H = truth.sample(rng=0)
    model = LatentIncidence.fit(H, rng=0, max_iterations=50)
    x, y = model.positions, model.edge_positions
    assert correlation(x @ y.T, truth.positions @ truth.edge_positions.T) > 0.85
    assert correlation(model.popularity, popularity) > 0.75
    moments = x.T @ x / len(x)
    assert y.T @ y / len(y) == pytest.approx(np.diag(np.diag(moments)))
    assert [moments[0, 1], *y.mean(axis=0), model.popularity.mean()] == pytest.approx([0] * 4)
    degrees = Link().chances(model.offset + model.popularity[:, None] + x @ y.T).sum(axis=1)
    assert degrees == pytest.approx(H.degrees, rel=0.2 if sampled else 1e-6)


@quietly
@pytest.mark.slow
@pytest.mark.parametrize("kind", [EuclideanDistance, HyperbolicDistance])
def test_a_distance_model_keeps_the_counts_of_sparse_data_with_hubs(kind):
    H = data_set("walmart-trips")
    model = kind.fit(H, rng=0)
    wanted = np.bincount(model.as_fitted(H).sizes)
    assert np.bincount(model.sample(rng=0).sizes) == pytest.approx(wanted, rel=0.06)


@quietly
@pytest.mark.slow
def test_hyperbolic_distance_finds_the_departments_of_a_shop():
    H = HyperbolicDistance.fit(data_set("walmart-trips"), rng=0, max_iterations=60).sample(rng=0)
    assert hj.perplexity_homophily(H, "label").value > 0.25


def test_a_seed_fixes_the_start_where_a_size_has_a_single_edge():
    edges = {2: np.array([[0, 1]], np.int32)}
    first, *others = (tensor_starts(edges, 500, 2, np.random.default_rng(1)) for _ in range(8))
    assert all(np.array_equal(first, other) for other in others)


def test_latent_incidence_fits_copies_of_one_edge_alike_for_one_seed():
    H = hj.Hypergraph.from_csr(np.arange(601) * 3, np.tile(np.arange(3), 600), num_nodes=500)
    first, second = (LatentIncidence.fit(H, rng=1, max_iterations=2) for _ in range(2))
    assert np.array_equal(first.positions, second.positions)


def test_the_diagonal_of_hem_supplies_the_edges_that_its_sparsity_cannot():
    model = HEM(positions=np.ones((40, 1)), diagonal={2: [-4]}, sparsity=1)
    H = replace(model, diagonal={2: [-3]}).sample(rng=0)
    cases = CaseControl(edges_to_fit(H, None), 40, False, 1).cases(None, None)
    assert model._with_shrunk_diagonal(cases).expected_edges()[2] == pytest.approx(H.num_edges)


@pytest.mark.parametrize(
    ("score", "wanted", "factor"), [(-4, 100 / (1 + math.exp(3)), 0.75), (-4, 1, 1), (4, 99, 1)]
)
def test_scores_shrink_only_to_supply_missing_edges(score, wanted, factor):
    assert shrinkage_for(np.full(10, score), np.full(10, 10.0), wanted) == pytest.approx(factor)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:fitted to")
@pytest.mark.parametrize("kind", FAMILY[:4])
def test_a_fit_expects_the_few_small_edges_of_committees(kind):
    """They are too few for a handful of samples to show."""
    H = data_set("house-committees")
    model = kind.fit(H, rng=0)
    expected, counts = model.expected_edges(), np.bincount(model.as_fitted(H).sizes)
    assert list(expected.values()) == pytest.approx(counts[list(expected)], rel=0.1)


@pytest.mark.slow
def test_latent_incidence_makes_no_hub_of_a_rare_product():
    H = data_set("walmart-trips")
    degrees = LatentIncidence.fit(H, rng=0, max_iterations=20).sample(rng=0).degrees
    assert (degrees < 2 * H.degrees + 40).all()


@pytest.mark.parametrize("kind", FAMILY)
def test_nodes_in_another_order_are_not_scored(kind):
    model = kind.fit(hj.Hypergraph([["a", "b"], ["b", "c"]]), max_iterations=1)
    for method in (model.score_edges, model.log_likelihood):
        with pytest.raises(InputError, match="node 0 is 'a' in the model"):
            method(hj.Hypergraph([["a", "b"], ["b", "c"]], nodes=["c", "b", "a"]))


@quietly
@pytest.mark.parametrize("kind", FAMILY)
@pytest.mark.parametrize(
    "edges",
    [[[0, 1]], [[0, 1, 2]], [[0, 1], [0, 2], [1, 2]], [[], [0], [0, 1], [0, 1], [2, 2], [3, 4, 5]]],
)
def test_degenerate_data_can_be_fitted(kind, edges):
    H = from_lists(edges)
    model = kind.fit(H, rng=0, max_iterations=20)
    assert model.sample(rng=0).num_nodes == H.num_nodes
    assert np.isfinite(model.score_edges(H)).any()


@pytest.mark.parametrize("kind", FAMILY)
def test_a_fit_is_the_same_on_any_number_of_threads(kind):
    H = (
        kind(num_nodes=300, mean_size=40)
        if kind is LatentIncidence
        else kind(num_nodes=300, mean_degree=80)
    )
    H = H.sample(rng=0)
    one, two = (kind.fit(H, rng=0, max_iterations=2, threads=threads) for threads in (1, 2))
    assert np.array_equal(one.score_edges(H), two.score_edges(H))


@pytest.mark.slow
def test_hem_finds_the_classes_of_a_school():
    H = data_set("contact-high-school-classes")
    found = HEM.fit(H, rng=0, num_classes=9, max_iterations=100).labels
    table = np.zeros((9, 9))
    np.add.at(table, (np.unique(H.node_attrs["label"], return_inverse=True)[1], found), 1)
    assert table.max(axis=0).sum() > 0.95 * H.num_nodes


@quietly
@pytest.mark.slow
@pytest.mark.parametrize("kind", FAMILY)
def test_a_fit_to_school_contacts_sees_the_classes(kind):
    H = data_set("contact-high-school-classes")
    # Two communities, HEM's default, could keep at most 0.15 of the nine classes' 0.73.
    model, least = (
        (HEM.fit(H, rng=0, num_classes=9), 0.35) if kind is HEM else (kind.fit(H, rng=0), 0.1)
    )
    assert hj.perplexity_homophily(model.sample(rng=0), "label").value > least
