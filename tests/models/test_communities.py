import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import hyperjit as hj
from hyperjit.engine.rows import offsets
from hyperjit.models.catalogue import fit_named
from hyperjit.models.communities.louvain import Level, Objective, coarsened, moved, optimised
from hyperjit.models.communities.objectives import Objectives
from hyperjit.models.communities.result import Communities
from tests.reference import communities as naive
from tests.support import data_set, edge_lists, from_lists

PLANTED = hj.models.HSBM.planted(
    class_sizes=[30] * 4, edges_by_size={2: 400, 3: 400, 5: 100}, homogeneous=0.7
)


def level_of(H):
    ones, shares = np.ones(H.num_incidences, np.int32), H.degrees / H.num_incidences
    level = Level(H.rows, ones, H.sizes.astype(np.int32), np.ones(H.num_edges), shares)
    return coarsened(level, np.arange(H.num_nodes, dtype=np.int32))


def penalised(H, labels):
    gain = hj.likelihood_modularity(H, labels, form="all-or-nothing").value
    active = np.asarray(labels)[H.degrees > 0]
    return gain - len(active) * math.log(len(set(active)))


@given(edge_lists(min_size=1, repeats=True), st.integers(0, 999), st.sampled_from([0.0, 2.0]))
def test_moves_never_lose_and_end_where_no_neighbour_is_better(data, seed, penalty):
    (edges, nodes), rng = data, np.random.default_rng(seed)
    assume(edges)
    starts = offsets(np.arange(1, 9))
    rewards, fewest = rng.normal(size=starts[-1]), rng.integers(1, np.arange(2, 10))
    for start, unrewarded in zip(starts[:-1], fewest, strict=True):
        rewards[start : start + unrewarded] = 0
    objective = Objective(starts, rewards, fewest, np.full(2, 3.0), penalty)

    def value(labels):
        return naive.objective(edges, labels, lambda k, t: rewards[starts[k] + t], 3.0, penalty)

    level, labels = level_of(from_lists(edges, nodes)), rng.integers(nodes, size=nodes, dtype="i4")
    assert value(optimised(level, labels, objective, rng)) >= value(labels) - 1e-9
    for _ in range(20):
        before, labels = value(labels), moved(level, labels, objective, rng)
        assert value(labels) >= before - 1e-9
    for node in range(nodes):
        for target in {nodes, *(labels[mate] for edge in edges if node in edge for mate in edge)}:
            assert value([*labels[:node], target, *labels[node + 1 :]]) <= value(labels) + 1e-9


@given(edge_lists(), st.sampled_from([0, 2, math.inf]))
def test_the_value_is_the_measure_of_the_labels(data, tau):
    H = from_lists(data[0] * 4, data[1])
    assume(H.sizes.max(initial=0) > 1)
    found = hj.communities(H, rng=0)
    assert found.value == pytest.approx(penalised(H, found.labels), abs=1e-9)
    assert np.array_equal(found.labels < 0, H.degrees == 0)
    found = hj.communities(H, objective="modularity", tau=tau, rng=0)
    assert found.value == pytest.approx(hj.modularity(H, found.labels, tau=tau).value, abs=1e-9)


@pytest.mark.parametrize("objective", ["likelihood", "modularity"])
def test_planted_classes_are_found(objective):
    H = PLANTED.sample(rng=0)
    assert hj.communities(H, objective=objective, rng=0).agreement("label") == (1, 1)


def test_rewired_data_has_one_community():
    rewiring = hj.models.Configuration.fit(PLANTED.sample(rng=0))
    assert {hj.communities(rewiring.sample(rng=seed), rng=seed).count for seed in range(10)} == {1}


@pytest.mark.parametrize("name", ["contact-high-school-classes", "SN-congress-bills", "dblp"])
def test_rewired_real_data_has_one_community(name):
    rewired = hj.models.Configuration.fit(data_set(name)).sample(rng=0)
    assert hj.communities(rewired, rng=0).count == 1


def test_weights_equal_repeats():
    H = PLANTED.sample(rng=1)
    repeated = hj.Hypergraph(H.to_lists() + H.to_lists()[:300])
    weighted = repeated.simplify(count="weight")
    assert hj.communities(weighted, weights="weight", rng=0).value == pytest.approx(
        hj.communities(repeated, rng=0).value
    )


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), min_size=5, max_size=20))
def test_agreement(pairs):
    one, other = zip(*pairs, strict=True)
    assume(len(set(one)) > 1)
    H = from_lists([list(range(len(pairs) + 1))])
    found = Communities(np.array([*one, 0]), 0.0, "likelihood", H).agreement([*other, None])
    expected = naive.adjusted_rand(one, other), naive.normalised_information(one, other)
    assert found == pytest.approx(expected, abs=1e-9)


def test_fits_use_the_communities_when_none_are_given():
    H = PLANTED.sample(rng=0)
    blind, told = (hj.models.DegreeCorrectedHSBM.fit(H, given, rng=0) for given in (None, "label"))
    assert blind.log_likelihood(H) == pytest.approx(told.log_likelihood(H))
    assert hj.models.HyMMSBM.fit(H, restarts=1, rng=0).memberships.shape[1] == 4


def test_edges_that_are_absurdly_large_are_refused():
    with pytest.raises(hj.LimitError, match="finding communities"):
        hj.communities(hj.Hypergraph.from_csr([0, 10**6], np.arange(10**6)))


def test_the_classes_of_a_school():
    H = data_set("contact-high-school-classes")
    assert min(hj.communities(H, rng=seed).agreement("label").ari for seed in range(30)) >= 0.97
    classes = np.unique(H.node_attrs["label"], return_inverse=True)[1].astype(np.int32)
    _, fitted = Objectives(level_of(H), np.bincount(H.sizes).astype(float)).likelihood(classes)
    log_ratios = [fitted.rewards[fitted.starts[size] + size] for size in range(2, 6)]
    assert log_ratios == pytest.approx([2.84767, 5.48832, 7.11772, 8.95251], abs=1e-5)


def test_a_model_that_is_named_still_gets_the_labels():
    H, halves = PLANTED.sample(rng=0), np.arange(120) % 2
    assert np.array_equal(fit_named("DegreeCorrectedHSBM", H, halves).labels, halves)


def test_the_number_that_a_fit_chooses_is_one_that_the_data_and_the_model_can_bear():
    model = hj.models.HSBM.planted(class_sizes=[30] * 8, edges_by_size={3: 3000}, homogeneous=0.9)
    edges = model.sample(rng=0).to_lists()
    options = {"restarts": 1, "max_iterations": 2, "tolerance": 0, "rng": 0}
    with_a_large_edge = hj.Hypergraph([*edges, list(range(25))])
    assert hj.models.HyMMSBM.fit(with_a_large_edge, **options).memberships.shape[1] == 8
    assert 2 < hj.models.HyGMMSBM.fit(with_a_large_edge, **options).memberships.shape[1] < 8
    teams = hj.Hypergraph([list(range(first, first + 5)) for first in range(0, 100, 5)] * 3)
    assert hj.communities(teams, rng=0).count > 3
    assert hj.models.HyMMSBM.fit(teams, **options).memberships.shape[1] == 3
