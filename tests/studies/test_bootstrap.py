from collections import Counter
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import hyperjit as hj
from tests.support import assert_law, from_lists

NUM_NODES = 150
LABELS = (np.arange(NUM_NODES) < 40).astype(int)
AGES = LABELS + np.random.default_rng(0).normal(size=NUM_NODES)


@pytest.fixture(scope="module")
def draw_data():
    """Data sets of independent edges, from one homophilous population with skewed degrees."""
    rng = np.random.default_rng(0)
    weights = rng.permutation(np.arange(5.0, NUM_NODES + 5) ** -0.7)
    favoured = rng.random((10_000, 1)) < 0.3
    clocks = rng.exponential(size=(10_000, NUM_NODES)) / weights / (1 + 3 * (favoured == LABELS))
    population = np.argsort(clocks, axis=1)[:, :3]
    sizes = np.repeat([2, 3], [250, 150])
    indptr, inside = np.cumsum([0, *sizes]), np.arange(3) < sizes[:, None]

    def draw(rng):
        members = population[rng.integers(len(population), size=len(sizes))][inside]
        return hj.Hypergraph.from_csr(indptr, members, num_nodes=NUM_NODES)

    return draw


COVERED = {
    "counts": (hj.type_counts, LABELS, None),
    "ratio": (hj.hypergraph_homophily, LABELS, "ratio"),
    "share": (hj.same_class_share, LABELS, None),
    "perplexity": (hj.perplexity_homophily, LABELS, None),
    "modularity": (hj.modularity, LABELS, None),
    "nominal": (hj.nominal_assortativity, LABELS, None),
    "numeric": (hj.assortativity, AGES, None),
    "degree": (hj.assortativity, None, None),
}


@pytest.mark.parametrize("data_sets", [100, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", COVERED)
def test_intervals_for_edges_cover_the_mean_over_data_sets(name, data_sets, draw_data):
    measure, attribute, statistic = COVERED[name]
    rng, found = np.random.default_rng(1), []
    options = {"statistic": statistic, "samples": 19, "confidence": 0.8, "progress": False}
    for _ in range(data_sets):
        H = draw_data(rng)
        result = hj.bootstrap(H, measure, attribute, resample="edges", rng=rng, **options)
        first_row = result.observed[0], result.low[0], result.high[0], result.standard_error[0]
        found.append(result.overall[:4] if result.overall else first_row)
    observed, low, high, error = np.transpose(found)
    coverage = np.mean((low <= observed.mean()) & (observed.mean() <= high))
    assert coverage == pytest.approx(0.8, abs=0.03 + 1 / data_sets**0.5)
    assert error.mean() == pytest.approx(observed.std(), rel=0.05 + 2 / data_sets**0.5)
    assert abs(np.mean((low + high) / 2 - observed)) < 0.25 * observed.std()


def test_degrees_are_counted_again_in_each_resample_and_the_shift_is_undone():
    rng = np.random.default_rng(0)
    H = hj.Hypergraph([rng.choice(600, 3, replace=False) for _ in range(400)])
    options = {"resample": "edges", "samples": 99, "rng": 0, "progress": False}
    ours = hj.bootstrap(H, hj.assortativity, **options).overall
    plain = hj.bootstrap(H, lambda sample: hj.assortativity(sample).value, **options).overall
    assert ours.standard_error == pytest.approx(plain.standard_error)
    assert ours.low < ours.observed < ours.high < plain.low


def test_each_edge_gives_way_to_a_uniform_one_of_its_size_with_its_attributes():
    edges = [[0, 1], [0, 1, 2], [], [2, 3], [1, 2, 3], [0, 3]]
    attrs = {"edge_attrs": {"was": range(6)}, "incidence_attrs": {"node": sum(edges, [])}}  # noqa: RUF017
    seen = []

    def note(sample):
        seen.append(tuple(sample.edge_attrs["was"]))
        assert sample.to_lists() == [edges[e] for e in seen[-1]]
        assert_array_equal(sample.incidence_attrs["node"], sample.indices)
        return 0

    hj.bootstrap(from_lists(edges, **attrs), note, resample="edges", samples=2500, rng=0)
    options = [[e for e in range(6) if len(edges[e]) == len(edge)] for edge in edges]
    assert_law(seen[-2500:], Counter(product(*options)))


def exact_ends(count, edges):
    return edges * np.array(stats.binomtest(count, edges).proportion_ci(method="exact"))


def data_and_labels(H, labels, from_counts):
    return (hj.type_counts(H, labels), None) if from_counts else (H, labels)


@pytest.mark.parametrize("from_counts", [False, True])
@pytest.mark.parametrize("statistic", [None, "bias", "log_ratio"])
def test_scores_follow_the_binomial_count_and_the_default_is_the_ratio(statistic, from_counts):
    def edges(alike):
        return hj.Hypergraph([[0, 1]] * alike + [[0, 2]] * (100 - alike) + [[0, 1, 3]] * 50)

    def scores(alike):
        return hj.hypergraph_homophily(edges(alike), list("aabc")).columns()[statistic or "ratio"]

    data, labels = data_and_labels(edges(30), list("aabc"), from_counts)
    options = {"statistic": statistic, "resample": "edges", "rng": 0}
    result = hj.bootstrap(data, hj.hypergraph_homophily, labels, **options)
    assert result.statistic == (statistic or "ratio")
    assert_array_equal(result.observed, scores(30))
    for end, alike in zip(
        [result.low, result.high], stats.binom(100, 0.3).interval(0.95), strict=True
    ):
        assert scores(int(alike) - 2)[1] < end[1] < scores(int(alike) + 2)[1]


@pytest.mark.parametrize("measure", [hj.modularity, hj.nominal_assortativity, len])
def test_counts_are_refused_where_classes_depend_on_each_other(measure):
    counts = hj.type_counts(hj.Hypergraph([[0, 1], [1, 2]]), list("aab"))
    labels = [list("aab")] if measure is hj.nominal_assortativity else []
    with pytest.raises(hj.InputError, match="do not say which classes share an edge"):
        hj.bootstrap(counts, measure, *labels)


def test_the_published_counts_of_one_class_give_intervals():
    table = {"class": ["a", "a"], "size": [2, 2], "type": [1, 2], "count": [70, 30]}
    counts = hj.TypeCounts.from_table(table, {"a": 5, "b": 5})
    result = hj.bootstrap(counts, hj.same_class_share, rng=0)
    assert_allclose([result.low[0], result.high[0]], [42 / 121, 78 / 139], atol=0.02)


def test_perplexity_intervals_hold_the_value_where_sizes_have_few_edges():
    """A resample that repeats an edge lowers its size's baseline, and with it the gap."""
    rng, labels = np.random.default_rng(0), np.arange(400) // 200
    edges = [
        rng.choice(200, size, replace=False) + 200 * side
        for size in range(2, 30)
        for side in (0, 1)
    ]
    edges = [[*edge, (edge[0] + 200) % 400] for edge in edges]
    result = hj.bootstrap(
        from_lists(edges, 400), hj.perplexity_homophily, labels, samples=39, rng=0
    )
    assert result.overall.low < result.overall.observed < result.overall.high


@pytest.mark.parametrize("from_counts", [False, True])
def test_a_count_is_binomial_and_its_table_is_the_measures_own(from_counts):
    H = hj.Hypergraph([[0, 1]] * 30 + [[0, 2]] * 70 + [[0, 1, 3]] * 5)
    data, labels = data_and_labels(H, list("aabc"), from_counts)
    options = {"statistic": "count", "resample": "edges", "samples": 1999, "rng": 0}
    result = hj.bootstrap(data, hj.hypergraph_homophily, labels, **options)
    table, shown = result.to_frame(), hj.hypergraph_homophily(H, list("aabc")).to_frame()
    assert table.iloc[:, :4].to_numpy().tolist() == shown.iloc[:, :4].to_numpy().tolist()
    law = stats.binom(100, 0.3)
    assert_allclose(table.iloc[1][["low", "high"]].tolist(), exact_ends(30, 100), atol=0.5)
    assert result.standard_error[1] == pytest.approx(law.std(), rel=0.1)
    assert_allclose(table.iloc[2][["observed", "low", "high"]].tolist(), [0, *exact_ends(0, 5)])


def test_undefined_resamples_are_left_out_of_the_order_statistics():
    H, seen = hj.Hypergraph([[node, node + 1] for node in range(40)]), []

    def some_mean(sample):
        seen.append(sample.indices.mean() if sample.degrees[0] else np.nan)
        return [seen[-1], np.nan]

    result = hj.bootstrap(H, some_mean, resample="edges", samples=200, confidence=0.9, rng=0)
    defined = np.sort([value for value in seen[-200:] if value == value])
    outside = (len(defined) + 1) // 20
    assert result.left_out.tolist() == [200 - len(defined), 200]
    assert_allclose(result.low, [defined[outside - 1], np.nan])
    assert_allclose(result.high, [defined[-outside], np.nan])
    assert_allclose(result.standard_error, [defined.std(ddof=1), np.nan])


@pytest.mark.parametrize("measure", [hj.type_counts, hj.hypergraph_homophily])
def test_a_count_of_zero_says_less_if_the_same_groups_meet_again_and_again(measure):
    H = hj.Hypergraph([[node, node + 20] for node in range(20)] * 10)
    options = {"statistic": "count", "samples": 39, "rng": 0}
    people, edges = (
        hj.bootstrap(H, measure, np.arange(40) // 20, resample=resample, **options)
        for resample in (None, "edges")
    )
    assert (people.resample, people.observed[1], people.low[1]) == ("people", 0, 0)
    assert edges.high[1] == pytest.approx(exact_ends(0, 200)[1])
    assert people.high[1] == pytest.approx(10 * exact_ends(0, 20)[1])


def test_counts_are_resampled_by_edge_and_say_so():
    counts = hj.type_counts(hj.Hypergraph([[0, 1], [1, 2]]), list("aab"))
    assert "these same people" in hj.bootstrap(counts, hj.same_class_share, samples=39).summary()
    with pytest.raises(hj.InputError, match='only resample="edges"'):
        hj.bootstrap(counts, hj.same_class_share, resample="people")


def weighted_mean(H, labels, weights=None):
    return np.average(labels[H.indices[H.indptr[:-1]]], weights=H.edge_attrs.get(weights))


@pytest.mark.parametrize("resample", ["people", "edges"])
@pytest.mark.parametrize("measure", [hj.hypergraph_homophily, hj.modularity, weighted_mean])
def test_whole_weights_equal_repeated_edges(measure, resample, draw_data):
    rng = np.random.default_rng(0)
    H, weights = draw_data(rng), rng.integers(4, size=400)
    lists = [edge for edge, times in zip(H.to_lists(), weights, strict=True) for _ in range(times)]
    options = {"resample": resample, "samples": 39, "rng": 0}
    weighted = H.with_attrs(edge_attrs={"w": weights})
    found = hj.bootstrap(weighted, measure, LABELS, weights="w", **options)
    expected = hj.bootstrap(from_lists(lists, NUM_NODES), measure, LABELS, **options)
    assert found.to_frame().equals(expected.to_frame())


def test_an_edge_of_fractional_weight_is_one_observation(draw_data):
    H = draw_data(np.random.default_rng(0)).with_attrs(edge_attrs={"w": [2.5] * 400})
    found, expected = (
        hj.bootstrap(H, hj.modularity, LABELS, weights=weights, samples=39, rng=0).overall
        for weights in ("w", None)
    )
    assert_allclose(found, expected)


def test_one_seed_gives_the_same_intervals_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    H = hj.Hypergraph.from_csr(np.arange(0, 60_001, 3), rng.integers(NUM_NODES, size=60_000))
    one, *others = (
        hj.bootstrap(H, hj.nominal_assortativity, LABELS, samples=39, rng=4, threads=threads)
        for threads in (1, 2, 7)
    )
    assert one.overall.low < one.overall.high
    assert [other.overall for other in others] == [one.overall] * 2


@pytest.mark.parametrize(
    "measure",
    [
        hj.simplicial_homophily,
        hj.simplicial_class_homophily,
        hj.message_passing_homophily,
        hj.walk_segregation,
        hj.projection_homophily,
        lambda H, labels: hj.projection_homophily(H, labels, weighted=True),
        lambda H, _: hj.dynamical_assortativity(H),
    ],
)
def test_measures_of_how_edges_join_up_are_refused(measure):
    with pytest.raises(hj.InputError, match=r"how edges join up.*null_test"):
        hj.bootstrap(hj.Hypergraph([[0, 1], [1, 2]]), measure, list("aab"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"confidence": 95}, r"confidence must be a number in \(0, 1\)"),
        ({"samples": 1}, "samples must be a whole number from 2"),
        ({"samples": 38}, "confidence 0.95 needs at least 39 samples, not 38"),
        ({"samples": 10**9}, "1,000,000,000 samples would take about 2e.14 steps"),
        ({"samples": 10**9, "force": True}, "over the limit of 250,000,000 values"),
        ({"resample": "nodes"}, "resample must be"),
        ({"statistic": "nothing"}, "has no statistic 'nothing'"),
        ({"colour": 1}, "unexpected keyword argument 'colour'"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(hj.HyperjitError, match=message):
        hj.bootstrap(hj.Hypergraph([[0, 1], [1, 2]]), hj.modularity, list("aab"), **options)
