import math
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hyperjit.engine.rows import Rows, offsets
from hyperjit.engine.subsets import count_candidates, distinct_sets, draw_sets, independent_sets
from tests.reference.subsets import candidates
from tests.support import assert_law, assert_marginals, starts_over


def as_rows(lists):
    values = np.array([value for row in lists for value in row], np.int32)
    return Rows(offsets(np.array([len(row) for row in lists], np.int64)), values)


def as_sets(rows):
    values = rows.values.tolist()
    return [tuple(sorted(values[start:stop])) for start, stop in pairwise(rows.indptr.tolist())]


def in_copies(sampler, class_sizes, compositions, amounts, copies):
    """Many outcomes from one call, each on classes of its own."""
    shift, items = len(class_sizes), sum(class_sizes)
    rows = [[c + copy * shift for c in row] for copy in range(copies) for row in compositions]
    arguments = np.tile(class_sizes, copies), as_rows(rows), np.tile(amounts, copies)
    outcomes = [[] for _ in range(copies)]
    for members in as_sets(sampler(*arguments, np.random.default_rng(0), 1)):
        outcomes[members[0] // items].append(tuple(member % items for member in members))
    return [tuple(sorted(outcome)) for outcome in outcomes]


@given(st.lists(st.integers(0, 4), min_size=1, max_size=3), st.data())
def test_exact_counts_of_different_candidates(class_sizes, data):
    composition = st.lists(st.integers(0, len(class_sizes) - 1), max_size=4).map(sorted)
    compositions = data.draw(st.lists(composition, max_size=4, unique_by=tuple))
    listed = [candidates(class_sizes, row) for row in compositions]
    counts, logs = count_candidates(np.array(class_sizes), as_rows(compositions))
    assert counts.tolist() == [len(sets) for sets in listed]
    assert np.exp(logs) == pytest.approx(counts)
    wanted = np.array([data.draw(st.integers(0, len(sets))) for sets in listed], np.int64)
    rng = np.random.default_rng(0)
    drawn = as_sets(distinct_sets(np.array(class_sizes), as_rows(compositions), wanted, rng, 1))
    assert len(drawn) == wanted.sum()
    assert [len(set(drawn) & set(sets)) for sets in listed] == wanted.tolist()


@pytest.mark.parametrize(("population", "size"), [(42, 21), (10**6, 2), (10**5, 10**5 - 2)])
def test_counts_are_exact(population, size):
    counts, _ = count_candidates(np.array([population]), as_rows([[0] * size]))
    assert counts[0] == math.comb(population, size)


def test_independent_sets_have_their_marginals():
    compositions, chances = [[0, 0, 0], [0, 0, 1], [0, 1, 1], [1, 1, 1]], [0.7, 0.2, 0.5, 0.9]
    listed = [candidates([3, 2], row) for row in compositions]
    expected = [chance * len(sets) for chance, sets in zip(chances, listed, strict=True)]
    means = {edge: chance for chance, sets in zip(chances, listed, strict=True) for edge in sets}
    assert_marginals(in_copies(independent_sets, [3, 2], compositions, expected, 20_000), means)


@pytest.mark.parametrize("count", [2, 3, 4])
def test_distinct_sets_are_uniform(count):
    law = dict.fromkeys(combinations(candidates([3, 2], [0, 0, 1]), count), 1)
    assert_law(in_copies(distinct_sets, [3, 2], [[0, 0, 1]], [count], 20_000), law)


def test_long_sets_are_uniform():
    rows = draw_sets(
        np.array([1, 27]), as_rows([[0] + [1] * 26]), np.array([5000]), np.uint64(1), 1
    )
    assert_law(as_sets(rows), {(0, *rest): 1 for rest in combinations(range(1, 28), 26)})


def test_chunks_of_sets_follow_the_given_rows():
    given, counts = as_rows([[4], [], [1, 2]]), np.array([400_000, 0, 200_000])
    arguments = np.array([30, 20]), as_rows([[0, 0], [1], [1, 1, 1]]), counts, np.uint64(0)
    rows, *others = (draw_sets(*arguments, threads, after=given) for threads in (1, 2, 7))
    assert all(all(map(np.array_equal, rows, other)) for other in others)
    assert np.array_equal(np.diff(rows.indptr), np.repeat([1, 0, 2, 3], [1, 1, 400_001, 200_000]))
    assert rows.values[:3].tolist() == [4, 1, 2]
    assert np.array_equal(rows.values[3:] // 30, np.repeat([0, 1], [800_000, 600_000]))
    assert not starts_over(rows.values[3:])


def test_too_many_sets_are_refused():
    with pytest.raises(ValueError, match="composition 0 has too few"):
        distinct_sets(np.array([3]), as_rows([[0, 0]]), np.array([4]), np.random.default_rng(), 1)
