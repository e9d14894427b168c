from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import t

import hyperjit as hj
from hyperjit.studies.robustness.scenarios import SCENARIOS
from tests.studies.scenarios import preferring
from tests.support import from_lists


def planted(*odds, edges=300):
    rng = np.random.default_rng(0)
    label = np.arange(100) < 40
    return {name: preferring(rng, label, one, [2, 3] * edges) for name, one in enumerate(odds)}


def drawn(name):
    return SCENARIOS[name](rng := np.random.default_rng(0)).labelled(rng)


def test_a_part_has_the_excess_and_interval_of_its_own_test():
    parts = drawn("node confounder"), drawn("node confounder").select_sizes(3)
    options = {"within": "classroom", "rng": 0}
    found = hj.compare(dict(enumerate(parts)), hj.same_class_share, "label", samples=64, **options)
    for row, H in zip(found.to_frame().itertuples(), parts, strict=True):
        test = hj.null_test(H, hj.same_class_share, "label", samples=99, **options).overall
        assert row.observed == pytest.approx(test.observed)
        assert row.null_mean == pytest.approx(test.null_mean, abs=0.006)
        widening = t.ppf(0.975, found.covariance.freedom[row.Index]) / 1.96
        assert row.high - row.low == pytest.approx(widening * (test.high - test.low), rel=0.03)


def test_time_is_controlled_for_inside_each_part():
    parts = {"all": drawn("drift")}
    net, raw = (hj.compare(parts, hj.modularity, "label", periods=p, rng=0) for p in (None, 1))
    assert abs(net.excess[0]) < raw.excess[0] / 3


@pytest.mark.parametrize("measure", [hj.same_class_share, hj.modularity])
def test_the_same_people_are_recognised_by_id_in_any_order(measure):
    """A copy of the data adds no evidence, so the two differ only by the noise of sampling."""
    (H,) = planted(3).values()
    labels = dict(enumerate(H.node_attrs["label"]))
    copy = hj.Hypergraph(H.to_lists(), nodes=range(120, -1, -1), node_attrs={"label": labels})
    ids = [f"other {node}" for node in H.node_ids]
    others = hj.Hypergraph.from_csr(H.indptr, H.indices, node_ids=ids, node_attrs=H.node_attrs)
    found = hj.compare(
        {"H": H, "copy": copy, "others": others}, measure, "label", samples=60, rng=0
    )
    table, own = found.differences(), found.high[0] - found.low[0]
    assert table[["first", "second"]].to_numpy().tolist()[:2] == [["H", "copy"], ["H", "others"]]
    same, new, _ = (table.high - table.low) / own
    assert same < (0.3 if measure is hj.same_class_share else 1)
    assert new == pytest.approx(2**0.5, rel=0.02 if measure is hj.same_class_share else 0.4)


def test_your_own_measure_gets_intervals_and_tests():
    def one_sided(G, labels):
        counts = hj.type_counts(G, labels)
        return counts.count[(counts.type == counts.size) & (counts.size > 1)].sum() / G.num_edges

    found = hj.compare(planted(1, 1, 8), one_sided, labels="label", rng=0)
    assert found.low[0] < 0 < found.high[0] < found.low[2]
    assert (found.differences().q_value < 0.05).tolist() == [False, True, True]


def test_the_trend_is_a_line_weighted_by_edges_without_the_unplaced_part():
    parts = planted(1, 2, 8, 1)
    parts[1], parts[None] = parts[1].select_sizes(3), parts.pop(3)
    found = hj.compare(parts, hj.same_class_share, "label", rng=0)
    for x in (None, [1990, 1991, 2000, 0]):
        places = np.array(x or range(4))[:3]
        slope = np.polyfit(places, found.excess[:3], 1, w=np.sqrt([2, 1, 2]))[0]
        (row,) = found.trend(x).itertuples()
        assert (row.slope, row.change) == pytest.approx((slope, slope * np.ptp(places)))
        assert 0 < row.low < row.change < row.high
    with pytest.raises(hj.InputError, match="each of the 4"):
        found.trend([1, 2])


def test_the_trend_of_two_parts_is_their_difference():
    found = hj.compare(planted(1, 2), hj.same_class_share, "label", rng=0)
    names = ["low", "high", "p_value"]
    assert_frame_equal(found.trend()[names], found.differences()[names])


def test_a_table_is_compared_row_by_row_even_where_a_part_lacks_a_row():
    parts = planted(1, 8)
    parts[0] = parts[0].select_sizes(3)
    found = hj.compare(parts, hj.hypergraph_homophily, "label", rng=0)
    table = found.to_frame().set_index(["data", "class", "size", "type"])
    for name, H in parts.items():
        own = hj.hypergraph_homophily(H, "label").to_frame().set_index(["class", "size", "type"])
        assert_allclose(table.observed[name][own.index], own.ratio)
    assert np.isnan(table.observed[0, "A", 2, 2])
    tests = found.differences().set_index(["class", "size", "type"])
    assert tests.low["A", 3, 3] > 0
    assert np.isnan(tests.p_value["A", 2, 2])
    assert len(found.trend()) == len(tests)


@pytest.mark.parametrize(
    "call",
    [
        hj.Call(hj.assortativity, ("score",)),
        hj.Call(hj.simplicial_homophily, ("label",)),
        hj.Call(hj.walk_segregation, ("label",)),
        hj.Call(hj.monophily, ("label",)),
        hj.Call(hj.dynamical_assortativity),
        hj.Call(lambda G: G.simplify().num_edges),
    ],
    ids=lambda call: call.name,
)
def test_every_kind_of_measure_can_be_compared(call):
    parts = {
        s: SCENARIOS["nestedness"](rng := np.random.default_rng(s)).labelled(rng) for s in (0, 1)
    }
    found = hj.compare(parts, call.measure, *call.args, rng=0)
    assert (found.low < found.excess).any()
    assert found.differences().p_value.notna().any()


def test_a_part_that_cannot_be_tested_is_named():
    parts = planted(2) | {"empty": from_lists([], node_attrs={"label": []})}
    parts["one class"] = from_lists([[0, 1], [2, 3]], node_attrs={"label": ["A"] * 4})
    for measure in (hj.same_class_share, hj.modularity):
        found = hj.compare(parts, measure, "label", rng=0)
        assert np.isnan(found.low).tolist() == [False, True, True]
        assert "no interval for 'empty' and 'one class'" in found.summary()
        assert found.differences().p_value.isna().all()
        assert found.trend().p_value.isna().all()


def test_mistakes_name_their_part():
    parts = planted(2) | {"senate": from_lists([[0, 1]])}
    with pytest.raises(hj.InputError, match="in 'senate': there is no node attribute 'label'"):
        hj.compare(parts, hj.modularity, "label")
    with pytest.raises(hj.InputError, match="dict of hypergraphs"):
        hj.compare(parts[0], hj.modularity, "label")


def test_a_vast_table_is_refused_before_it_is_made():
    with pytest.raises(hj.LimitError, match="900,000 rows of 2 hypergraphs"):
        hj.compare(planted(1, 2), lambda G: np.zeros(900_000))


def test_weights_are_repeats():
    parts = planted(1, 3, edges=40)
    weighted = {n: H.with_attrs(edge_attrs={"w": H.sizes}) for n, H in parts.items()}
    repeated = {
        name: from_lists([e for e in H.to_lists() for _ in e], 100, node_attrs=H.node_attrs)
        for name, H in parts.items()
    }
    assert_frame_equal(
        hj.compare(weighted, hj.same_class_share, "label", weights="w", rng=0).differences(),
        hj.compare(repeated, hj.same_class_share, "label", rng=0).differences(),
    )


def test_the_result_is_the_same_wherever_it_is_computed():
    def table(**where):
        return hj.compare(
            planted(1, 2, edges=50), hj.modularity, "label", rng=0, **where
        ).to_frame()

    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert_frame_equal(table(executor=pool), table(threads=1))
    assert_frame_equal(table(threads=2), table(threads=1))


def test_force_reaches_a_measure_that_has_that_switch():
    def guarded(G, *, force=False):
        if not force:
            raise hj.LimitError("too large")
        return G.simplify().num_edges

    H = hj.Hypergraph([[node, (node + 1) % 30] for node in range(30)])
    assert hj.compare({"a": H, "b": H}, guarded, rng=0, force=True).observed.tolist() == [30, 30]
    with pytest.raises(hj.LimitError, match="too large"):
        hj.compare({"a": H, "b": H}, guarded, rng=0)
