import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import hyperjit as hj
from tests.reference import walks as twin
from tests.support import assert_law, data_set, from_lists, labelled_edge_lists

WEIGHTED = {"walk": "edge-dependent", "edge_weights": "w", "incidence_weights": "g"}
RULES = [
    {"walk": "uniform"},
    {"walk": "clique"},
    {"walk": "carletti"},
    {"walk": "carletti", "sigma": -2.5},
    {"walk": "lazy"},
    WEIGHTED,
    {"walk": "edge-dependent", "edge_weights": "w"},
    {"walk": "edge-dependent", "incidence_weights": "g"},
]
EDGES = [[0, 1], [], [2, 0, 3, 1], [0], [3, 2, 0], [0, 1], [4, 1, 3], [5]]
REPEATS = [[0, 0, 1], [2, 1, 0, 1, 3], [3, 0, 3], [4, 4]]
LABELS = [0, 0, 1, 1, 2, 2, 0]


def case(edges, num_nodes, rule, seed=1):
    """A hypergraph with weights, some of them 0, and the transition matrix of a rule on it."""
    rng = np.random.default_rng(seed)
    w = rng.choice([0, 0.5, 1, 3], len(edges)).tolist()
    g = [rng.choice([0, 1, 2, 7], len(edge)).tolist() for edge in edges]
    attrs = {"edge_attrs": {"w": w}, "incidence_attrs": {"g": [x for row in g for x in row]}}
    given_weights = {
        key: value for key, value in [("edge_weights", w), ("incidence_weights", g)] if key in rule
    }
    matrix = twin.transitions(edges, num_nodes, **rule | given_weights)
    return from_lists(edges, num_nodes, **attrs), matrix


@pytest.mark.parametrize("rule", RULES, ids=str)
@given(labelled_edge_lists(repeats=True, max_classes=9), st.integers(1, 4), st.integers(0, 9))
def test_exact_scores_match_matrix_powers(rule, drawn, length, seed):
    edges, labels = drawn
    H, matrix = case(edges, len(labels), rule, seed)
    result = hj.walk_segregation(H, labels, length=length, **rule)
    assert_allclose(
        [result.meet, result.jump], twin.segregation(matrix, labels, length), atol=1e-12
    )


@pytest.mark.parametrize("num_classes", [3, 4, 8, 13])
@pytest.mark.parametrize("chunk", [50, 10**6])
def test_exact_scores_on_threads_for_any_number_of_classes(num_classes, chunk, monkeypatch):
    monkeypatch.setattr("hyperjit.engine.ragged.CHUNK_VALUES", chunk)
    rng = np.random.default_rng(0)
    edges = [rng.choice(40, size, replace=False).tolist() for size in rng.integers(0, 7, 3000)]
    labels = rng.permutation(np.arange(41) % num_classes)
    H, matrix = case(edges, 41, WEIGHTED)
    result = hj.walk_segregation(H, labels, threads=3, **WEIGHTED)
    assert_allclose([result.meet, result.jump], twin.segregation(matrix, labels, 10), atol=1e-12)


@pytest.mark.parametrize("edges", [EDGES, REPEATS], ids=["sets", "repeats"])
@pytest.mark.parametrize("rule", RULES, ids=str)
def test_paths_follow_their_exact_law(rule, edges, monkeypatch):
    monkeypatch.setattr("hyperjit.engine.ragged.CHUNK_VALUES", 4)
    H, matrix = case(edges, 7, rule)
    walks = hj.random_walks(H, starts=[0], length=3, walks=20_000, rng=0, **rule)
    assert_law(map(tuple, walks.to_lists()), twin.path_law(matrix, 0, 3))


@pytest.mark.parametrize("rule", RULES, ids=str)
def test_monte_carlo_converges_to_the_exact_scores(rule):
    H, _ = case(EDGES, 7, rule)
    exact = hj.walk_segregation(H, LABELS, **rule)
    for walks in (400, 40_000):
        sampled = hj.walk_segregation(H, LABELS, method="monte-carlo", walks=walks, rng=0, **rule)
        assert_allclose([sampled.meet, sampled.jump], [exact.meet, exact.jump], atol=1 / walks**0.5)


def test_monte_carlo_scores_are_those_of_the_public_walks():
    H, options = from_lists(EDGES, 7), {"length": 100, "walks": 3001, "rng": 5}
    result = hj.walk_segregation(H, LABELS, method="monte-carlo", **options)
    paths = hj.random_walks(H, **options).paths.reshape(5, 3001, 101)
    expected = [twin.scores_of_paths(own, LABELS) for own in paths] + [(np.nan, np.nan)] * 2
    assert_allclose(np.column_stack([result.meet, result.jump]), expected)


def test_one_seed_gives_the_same_walks_on_any_number_of_threads():
    H = from_lists(EDGES, 7)
    one, *others = (
        hj.random_walks(H, length=200, walks=2000, rng=3, threads=threads).paths
        for threads in (1, 2, 7)
    )
    for other in others:
        assert_array_equal(one, other)
    assert len(np.unique(one[:, :60], axis=0)) == len(one)


def test_walks_show_the_users_ids():
    H = hj.Hypergraph([["a", "b"]], nodes=["alone", "b", "a"])
    assert hj.random_walks(H, length=1).to_lists() == [["b", "a"], ["a", "b"]]
    table = hj.random_walks(H, starts=["a"], length=1, walks=2).to_frame()
    assert table.to_numpy().tolist() == [[0, 0, "a"], [0, 1, "b"], [1, 0, "a"], [1, 1, "b"]]
    assert hj.random_walks(hj.Hypergraph([])).paths.shape == (0, 11)


def test_weights_follow_their_edges_when_unlabelled_nodes_are_dropped():
    H = hj.Hypergraph([[0, 3], [0, 1], [0, 2]], edge_attrs={"w": [9, 3, 1]})
    options = {"walk": "edge-dependent", "edge_weights": "w", "missing": "drop-edges"}
    result = hj.walk_segregation(H, ["a", "a", "b", None], length=1, **options)
    assert result.meet.tolist() == [7 / 8, 1, 1 / 2]


@pytest.mark.parametrize(
    ("name", "means"),
    [
        ("contact-high-school-classes", [0.40675098, 0.76118031]),
        ("SN-congress-bills", [0.51890988, 0.61654619]),
        ("congress-bills", [0.53520278, 0.67002259]),
    ],
)
def test_known_answers(name, means):
    result = hj.walk_segregation(data_set(name), "label")
    assert_allclose([result.value, np.nanmean(result.jump)], means, atol=1e-8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"length": 0}, "length must be a whole number from 1"),
        ({"walks": 0}, "walks must be a whole number from 1"),
        ({"walk": "drunk"}, "walk must be one of 'uniform'"),
        ({"sigma": 2}, 'sigma belongs to walk="carletti"'),
        ({"walk": "carletti", "sigma": np.nan}, "sigma must be a number"),
        ({"walk": "carletti", "sigma": 1e4}, "sigma=10000 gives an edge of 3 nodes"),
        ({"walk": "edge-dependent"}, "needs edge_weights or incidence_weights"),
        ({"edge_weights": "w"}, "no other walk takes them"),
        ({"walk": "edge-dependent", "edge_weights": "x"}, "no edge attribute 'x'"),
        ({"walk": "edge-dependent", "edge_weights": [1, 1]}, "must name an edge attribute"),
        ({"walk": "edge-dependent", "edge_weights": "w"}, r"'w'\[1\] is -1"),
        ({"walk": "edge-dependent", "edge_weights": "tiny"}, "edge_weights holds 1e-300"),
        ({"walk": "edge-dependent", "edge_weights": "text"}, "'text' must hold numbers"),
        ({"length": 10**6, "walks": 10**9}, "these walks would take about"),
    ],
)
def test_bad_arguments_are_named(options, message):
    attrs = {"w": [1, -1], "tiny": [1, 1e-300], "text": ["a", "b"]}
    H = hj.Hypergraph([[0, 1], [0, 1, 2]], edge_attrs=attrs)
    with pytest.raises(hj.HyperjitError, match=message):
        hj.random_walks(H, **options)
    with pytest.raises(hj.HyperjitError, match=message):
        hj.walk_segregation(H, [0, 0, 1], method="monte-carlo", **options)


def test_a_null_without_weights_is_named():
    H = hj.Hypergraph([[0, 1], [1, 2]], edge_attrs={"w": [1, 2]})
    options = {"walk": "edge-dependent", "edge_weights": "w", "null": "chung-lu"}
    with pytest.raises(hj.InputError, match="of the null model: there is no edge attribute"):
        hj.null_test(H, hj.walk_segregation, [0, 0, 1], **options)


def test_a_start_must_exist_and_be_able_to_move():
    H = from_lists(EDGES, 7)
    with pytest.raises(hj.InputError, match="no node 'x' to start from"):
        hj.random_walks(H, starts=[0, "x"])
    with pytest.raises(hj.InfeasibleError, match="can take no edge from node 5"):
        hj.random_walks(H, starts=[0, 5])


def test_exact_walks_for_a_class_per_node_point_to_monte_carlo():
    H = from_lists([], 10**6)
    with pytest.raises(hj.LimitError, match=r"1,000,000 classes.*monte-carlo"):
        hj.walk_segregation(H, np.arange(10**6))


def test_each_chunk_of_walks_has_streams_of_its_own():
    paths = hj.random_walks(from_lists(EDGES, 7), starts=[0], length=4096, walks=300, rng=0).paths
    assert len(np.unique(paths[:, :100], axis=0)) == len(paths)
