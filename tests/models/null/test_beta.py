import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hyperjit.core.errors import ConvergenceError, InfeasibleError, InputError, LimitError
from hyperjit.models import BetaModel
from tests.models.null.drawing import both_lengths, samples
from tests.reference.null_models import (
    beta_chances,
    beta_log_odds,
    coins_log_likelihood,
    expected_degrees,
)
from tests.support import assert_marginals, data_set, edge_lists, from_lists, multiset

BETA = np.log([4, 2, 1, 1 / 2, 1 / 4, 1 / 8])
DEGREES = [5, 4.25882353, 3.62245989, 2.99643037, 2.36006673, 1.61889026]


def test_known_answer():
    model = BetaModel(beta={3: BETA})
    assert model.log_partition == pytest.approx(10.490028783, abs=1e-9)
    assert model.expected_degrees == pytest.approx(DEGREES, abs=1e-8)
    assert BetaModel.from_degrees({3: DEGREES}).beta[3] == pytest.approx(BETA, abs=1e-6)


@both_lengths
@pytest.mark.parametrize(
    ("beta", "sizes"),
    [
        (BETA, [3]),
        ([-0.8, -np.inf, -0.7, -1, 0.1, -0.75, -0.9, -0.72], [1, 2, 3]),
        ([-1, 0.6, -1, -0.3, 0.6, -1, -0.3], [1, 2, 4]),
        ([-0.3, -0.5, -0.5, -0.3, -0.7, -0.7, -0.7, -0.5], [5]),
    ],
)
def test_marginals(beta, sizes, count):
    model = BetaModel(beta=beta, sizes=sizes)
    assert_marginals(samples(model, count), beta_chances(beta, sizes))


def test_layers_are_sampled_together():
    beta = {2: [0.5, 0.5, -np.inf, -1, -1], 3: [-1, -0.5, -0.5, 1, -1], 4: [-0.5] * 5}
    chances = {e: p for size in beta for e, p in beta_chances(beta[size], [size]).items()}
    model = BetaModel(beta=beta)
    assert_marginals(samples(model, 3000), chances)
    assert model.expected_degrees == pytest.approx(expected_degrees(chances, 5), rel=1e-10)


def test_a_fit_to_a_few_huge_edges():
    rng = np.random.default_rng(0)
    H = from_lists([rng.choice(40_000, 2000, replace=False) for _ in range(4)], 40_000)
    model = BetaModel.fit(H)
    assert model.expected_degrees == pytest.approx(H.degrees, rel=1e-7)
    drawn = np.concatenate([H.degrees[model.sample(rng=seed).indices] for seed in range(30)])
    assert drawn.mean() == pytest.approx(H.degrees[H.indices].mean(), abs=0.005)


def test_light_edges_are_thinned_to_their_probability():
    H = BetaModel(beta={2: np.repeat([-0.7, 1, -2.4], 300)}).sample(rng=0)
    kinds = np.sort(H.indices.reshape(-1, 2) // 300)
    p = 1 / (1 + math.exp(1.4))
    # The second pair of kinds completes a heavy prefix.
    for pair, candidates in (((0, 0), math.comb(300, 2)), ((1, 2), 300**2)):
        edges = (kinds == pair).all(axis=1).sum()
        assert abs(edges - p * candidates) < 4 * math.sqrt(p * candidates)


def test_sums_over_a_tree_that_outgrows_its_first_room():
    beta = np.random.default_rng(0).normal(-0.5, 1, 45)
    model, chances = BetaModel(beta=beta, sizes=[2, 3]), beta_chances(beta, [2, 3])
    assert model.expected_degrees == pytest.approx(expected_degrees(chances, 45), rel=1e-10)


def test_long_edges_in_several_chunks():
    model = BetaModel(beta=np.repeat([0.5, -0.2, -1.5, -3], [10, 20, 30, 40]), sizes=[46, 50])
    H, *others = (model.sample(rng=0, threads=threads) for threads in (1, 2, 7))
    assert all(np.array_equal(H.indices, other.indices) for other in others)
    assert H.num_incidences > 2**19
    assert (abs(H.degrees - model.expected_degrees) < 4.5 * np.sqrt(model.expected_degrees)).all()
    assert model.log_likelihood(H) > -math.inf


@given(
    st.lists(
        st.sampled_from([-math.inf, -1, -0.2, 0.7]) | st.floats(-6, 4), min_size=1, max_size=8
    ),
    st.sets(st.integers(1, 5), min_size=1),
)
def test_sums_match_direct_ones(beta, sizes):
    model, chances = BetaModel(beta=beta, sizes=sizes), beta_chances(beta, sizes)
    assert model.expected_degrees == pytest.approx(expected_degrees(chances, len(beta)), rel=1e-10)
    for size in sizes:
        edges = sum(chances[edge] for edge in chances if len(edge) == size)
        assert model.expected_edges.get(size, 0) == pytest.approx(edges, rel=1e-10)
    H = model.sample(rng=0)
    direct = coins_log_likelihood(chances, multiset(H))
    assert -math.inf < model.log_likelihood(H) == pytest.approx(direct, abs=1e-6)
    odds = beta_log_odds(beta, sizes)
    scores = model.score_edges(from_lists([*odds, [0, 0], []], len(beta)))
    assert scores == pytest.approx([*odds.values(), -math.inf, -math.inf])


@given(edge_lists(max_nodes=8, max_edges=20, max_size=5), st.booleans())
def test_a_fit_meets_the_degrees_even_on_the_boundary(case, layered):
    H = from_lists(*case).simplify()
    model = BetaModel.fit(H, layered=layered)
    assert model.residual <= 1e-8
    if isinstance(model.beta, dict):
        for size, members in model.members.items():
            beta = np.full(H.num_nodes, -np.inf)
            beta[members] = model.beta[size]
            direct = expected_degrees(beta_chances(beta, [size]), H.num_nodes)
            assert direct == pytest.approx(H.select_sizes(size, size).degrees, rel=1e-7)
    else:
        direct = expected_degrees(beta_chances(model.beta, model.sizes), H.num_nodes)
        assert direct == pytest.approx(H.degrees, rel=1e-7)
    assert model.expected_degrees == pytest.approx(H.degrees, rel=1e-7)


@pytest.mark.parametrize(("num_nodes", "size"), [(60, 2), (20, 3)])
def test_a_fit_converges_where_the_degrees_force_every_edge(num_nodes, size):
    odds = beta_log_odds(np.random.default_rng(0).normal(size=num_nodes), [size])
    H = from_lists([edge for edge in odds if odds[edge] > 0], num_nodes)
    assert multiset(BetaModel.fit(H, max_iterations=200).sample(rng=0)) == multiset(H)


def test_a_size_with_one_edge_keeps_it():
    H = from_lists([list(range(300)), [2]], 400)
    assert multiset(BetaModel.fit(H).sample()) == multiset(H)


def test_sizes_that_cannot_occur_cost_nothing():
    assert BetaModel(beta=np.full(10**6, -9.0), sizes=[1000, 10**5]).sample().num_edges == 0
    model = BetaModel.from_degrees([1, 1, 1], sizes=[2, 2**31 - 1])
    assert model.expected_edges == {2: pytest.approx(1.5)}


def test_cost_follows_the_output_with_hubs():
    beta = np.full(100_000, -8.0)
    beta[:3] = 6
    model = BetaModel(beta=beta, sizes=[3])
    edges = model.expected_edges[3]
    assert edges > 10**5
    assert abs(model.sample(rng=0).num_edges - edges) < 4 * math.sqrt(edges)


@pytest.mark.parametrize("layered", [True, False])
@pytest.mark.parametrize(
    "name",
    [
        "contact-high-school-classes",
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in ("walmart-trips", "house-committees", "SN-congress-bills")
        ),
    ],
)
def test_real_data(name, layered):
    H = data_set(name).simplify()
    assert BetaModel.fit(H, layered=layered).expected_degrees == pytest.approx(H.degrees, rel=1e-7)


def test_refusals():
    with pytest.raises(InfeasibleError, match="one is 5, but the others allow it at most 3"):
        BetaModel.from_degrees({2: [5, 2, 2, 1]})
    with pytest.raises(ConvergenceError, match="degrees in edges of size 2 are still off"):
        BetaModel.from_degrees({2: [3, 3, 1, 1]}, max_iterations=100)
    with pytest.raises(InputError, match=r"beta\[1\] is nan"):
        BetaModel(beta=[0, np.nan], sizes=[2])
    with pytest.raises(InputError, match=r"beta\[2\] has 2 values for 3 nodes"):
        BetaModel(beta={2: [0, 0], 3: [0, 0, 0]})
    with pytest.raises(LimitError, match="more edges than a float holds"):
        BetaModel(beta=np.full(30_000, -0.1), sizes=[300]).log_likelihood(from_lists([], 30_000))
    for beta in (0.0, -1.0):
        with pytest.raises(LimitError, match="force=True"):
            BetaModel(beta=np.full(30_000, beta), sizes=[3]).sample()
