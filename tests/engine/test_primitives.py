import math
from collections import Counter
from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hyperjit.engine import merging, rows
from hyperjit.engine.arrays import Bools, Int32s, Int64s, Matrix, Out, UInt64s
from hyperjit.engine.combinatorics import log_binomial
from hyperjit.engine.hashing import add_key, count_of, new_counter, remove_key
from hyperjit.engine.jit import kernel
from hyperjit.engine.jit.intrinsics import LANES, high_product, matching_lanes
from hyperjit.engine.random import Key, below, bits, open_stream, poisson, shuffle
from hyperjit.engine.sampling import AliasTable, alias_table, draw_subset, draw_weighted
from tests.reference import primitives as reference
from tests.support import assert_law, edge_lists, from_lists

words = st.integers(0, 2**64 - 1)


@kernel
def fill_bits(key: Key, index: int, out: Out[UInt64s]) -> None:
    stream = open_stream(key, index)
    for place in range(len(out)):
        out[place] = bits(stream)


@kernel
def draw_everything(table: AliasTable, taken: Out[Bools], out: Out[Matrix[Int32s]]) -> None:
    for index in range(len(out)):
        stream, row = open_stream(np.uint64(1), index), out[index]
        row[0] = below(stream, 3 << 61) >> 61
        draw_subset(stream, 5, taken, row[1:2], 10)
        row[2] = poisson(stream, 2.5)
        row[3], row[4] = draw_weighted(stream, table, 1), poisson(stream, 700.0)
        draw_subset(stream, 5, taken, row[5:8])
        row[8], row[9], row[10], row[11] = 0, 1, 2, 3
        shuffle(stream, row[8:], 2)


@kernel
def count_keys(table: Out[Matrix[Int64s]], keys: Int64s, removes: Bools, out: Out[Int64s]) -> None:
    for step in range(len(keys)):
        if removes[step] and count_of(table, keys[step]):
            out[step] = remove_key(table, keys[step]) - 1
        else:
            out[step] = add_key(table, keys[step])


@kernel
def use_intrinsics(first: Key, second: Key, values: Int32s) -> tuple[int, int]:
    return high_product(first, second), matching_lanes(values, 1, 1)


@kernel
def write_ranges(start: int, stop: int, values: Int32s, writer: rows.RowWriter) -> None:
    for item in range(start, stop):
        rows.write_row(writer, values[:item])


def as_lists(found):
    return [part.tolist() for part in np.split(found.values, found.indptr[1:])[:-1]]


@given(words, st.integers(0, 2**40))
def test_streams_are_splitmix64(key, index):
    out = np.empty(5, np.uint64)
    fill_bits(np.uint64(key), index, out)
    assert out.tolist() == reference.stream(key, index, 5)


def test_each_draw_follows_its_law():
    out = np.empty((100_000, 12), np.int32)
    table = alias_table(np.array([9.0, 1, 0, 2, 5]), np.array([0, 1, 5]))
    draw_everything(table, np.zeros(5, np.bool_), out)
    assert_law(out[:, 0].tolist(), dict.fromkeys(range(3), 1))
    assert_law(out[:, 1].tolist(), dict.fromkeys(range(10, 15), 1))
    assert_law(out[:, 3].tolist(), {1: 1, 3: 2, 4: 5})
    for column, mean in ((2, 2.5), (4, 700)):
        law = {n: math.exp(n * math.log(mean) - mean - math.lgamma(n + 1)) for n in range(1000)}
        assert_law(out[:, column].tolist(), law)
    subsets = map(tuple, np.sort(out[:, 5:8]).tolist())
    assert_law(subsets, dict.fromkeys(combinations(range(5), 3), 1))
    assert_law(map(tuple, out[:, 8:10].tolist()), dict.fromkeys(permutations(range(4), 2), 1))


@given(st.lists(st.sampled_from([0, 1e-9, 0.1, 1, 3, 1e6]), min_size=1).filter(any))
def test_an_alias_table_holds_its_weights(weights):
    table = alias_table(np.array(weights, float))
    chances = np.array(reference.alias_chances(table.keep, table.alias)) / len(weights)
    assert chances == pytest.approx(np.array(weights) / sum(weights), abs=1e-12)
    assert not chances[np.array(weights) == 0].any()


@given(
    st.lists(st.tuples(st.sampled_from([0, 15, 16, 31, 14, 30, -1]), st.booleans()), min_size=30)
)
def test_the_counter_survives_collisions_and_removals(steps):
    counts, expected = Counter(), []
    for key, removes in steps:
        counts[key] += -1 if removes and counts[key] else 1
        expected.append(counts[key])
    keys, removes = map(np.array, zip(*steps, strict=True))
    found = np.empty(len(keys), np.int64)
    count_keys(new_counter(7), keys, removes, found)
    assert found.tolist() == expected


@given(words, words, st.lists(st.integers(0, 2), min_size=LANES + 1))
def test_intrinsics_do_what_their_python_bodies_say(first, second, values):
    first, second, values = np.uint64(first), np.uint64(second), np.array(values, np.int32)
    expected = high_product(first, second), matching_lanes(values, 1, 1)
    assert use_intrinsics(first, second, values) == expected


@given(edge_lists(max_nodes=4, max_size=4, repeats=True))
def test_rows(data):
    lists, bound = data
    given_rows = from_lists(lists, bound).rows
    assert as_lists(rows.transpose(given_rows, bound)) == reference.transposed(lists, bound)
    terms = np.arange(len(lists)) ** 2 / 4
    totals = rows.total_by_value(given_rows, terms, bound)
    assert totals.tolist() == reference.totals(lists, terms, bound)
    assert rows.repeats_in_rows(given_rows, bound).tolist() == reference.repeats(lists)
    assert merging.first_equal_rows(given_rows, bound).tolist() == reference.first_equal(lists)
    assert as_lists(rows.take_rows(given_rows, np.arange(len(lists))[::-2])) == lists[::-2]
    assert as_lists(rows.join_rows([given_rows, given_rows])) == lists + lists


def test_collected_rows_outgrow_a_wrong_estimate():
    values = np.arange(700, dtype=np.int32)
    found = rows.collect_rows(
        lambda start, stop, writer: write_ranges(start, stop, values, writer),
        700,
        300,
        rows_per_item=0,
        values_per_item=0,
        threads=2,
    )
    assert as_lists(found) == [list(range(item)) for item in range(700)]


@pytest.mark.parametrize(("population", "size"), [(5, 0), (5, 5), (10**8, 2000), (10**15, 3)])
def test_log_binomials_are_accurate(population, size):
    exact = math.log(math.comb(population, size))
    assert log_binomial(population, size) == pytest.approx(exact, rel=1e-13, abs=1e-13)
    assert log_binomial(size, population + 1 if population == 5 else size + 1) == -math.inf
