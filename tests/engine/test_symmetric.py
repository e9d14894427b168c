import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hyperjit.engine.arrays import Float64s, Int32s, Matrix, Out
from hyperjit.engine.combinatorics import log_binomials
from hyperjit.engine.kernel import kernel
from hyperjit.engine.random import open_stream
from hyperjit.engine.symmetric import draw_weighted_subset, inclusion_totals, symmetric_table
from tests.reference.subsets import inclusion_chances, subset_weights
from tests.support import assert_law


def logs(weights):
    with np.errstate(divide="ignore"):
        return np.log(np.array(weights, float))


@kernel
def draw_many(table: Matrix[Float64s], start: int, out: Out[Matrix[Int32s]]) -> None:
    stream = open_stream(np.uint64(1), 0)
    for row in range(len(out)):
        draw_weighted_subset(stream, table, start, out[row])


@given(st.lists(st.just(0.0) | st.floats(1e-30, 1e30), max_size=7), st.integers(0, 5), st.data())
def test_table_and_totals_match_direct_sums(weights, size, data):
    start = data.draw(st.integers(0, len(weights)))
    table = symmetric_table(logs(weights), 5)
    total = sum(subset_weights(weights, size, start).values())
    assert np.exp(table[size, start]) == pytest.approx(total, rel=1e-10, abs=0)
    totals = inclusion_totals(logs(weights), table, [size, 1], [2.0, -1.0], [start, 0])
    direct = 2 * np.array(inclusion_chances(weights, size, start)) - inclusion_chances(weights, 1)
    assert totals == pytest.approx(direct, abs=1e-10)


def test_table_holds_totals_beyond_any_float():
    table = symmetric_table(np.zeros(5000), 300)
    assert table[:, 0] == pytest.approx(log_binomials(5000, 300), rel=1e-12)
    assert inclusion_totals(np.zeros(5000), table, [300], [50.0]) == pytest.approx(np.full(5000, 3))


@pytest.mark.parametrize("start", [0, 2])
def test_subsets_follow_their_products(start):
    weights, out = [4, 0, 0.5, 2, 0, 1, 0.25, 3, 0], np.empty((50_000, 3), np.int32)
    draw_many(symmetric_table(logs(weights), 3), start, out)
    assert_law(map(tuple, out.tolist()), subset_weights(weights, 3, start))
