from collections import Counter
from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from hyperjit.core.labels import Labels
from hyperjit.engine.rows import group_by
from hyperjit.measures.shares.groups import Groups
from hyperjit.measures.shares.rows import ALL, ShareRows
from hyperjit.measures.shares.shuffles import ShuffledShares
from hyperjit.measures.shares.variance import MatePairs
from tests.reference.shares import class_variance, excess_by_cell, overall_variance
from tests.support import assert_law, from_lists, labelled_edge_lists


def prepared(edges, labels, classes, strata=None, weights=None):
    H, sizes = from_lists(edges, len(labels)), np.unique([len(e) for e in edges if len(e) > 1])
    rows = ShareRows(classes, sizes, np.arange(classes * len(sizes))[::2])
    strata = np.array(strata or [0] * len(edges), np.int32)
    groups = Groups.of(H, weights and np.array(weights), strata)
    return H, Labels(np.array(labels, np.int32), np.arange(classes)), groups, rows


@given(labelled_edge_lists(), st.sampled_from([4, 40, 1000]), st.randoms())
def test_every_lane_counts_the_excess_of_alike_mates(data, classes, random):
    """Few classes are counted class by class, and many member by member."""
    edges, labels = data[0], [label * (classes // 4) for label in data[1]]
    assume(any(len(edge) > 1 for edge in edges))
    strata, weights = ([random.choice(of) for _ in edges] for of in ([0, 1], [0.5, 1.0, 3.0]))
    H, coded, groups, rows = prepared(edges, labels, classes, strata, weights)
    cells = group_by(coded.codes, classes)  # so that every shuffle gives the data's classes
    expected = [
        [
            sum(amount for (c, k), amount in by_cell.items() if code in (ALL, c) and size in (0, k))
            for code, size in zip(rows.code, np.append(rows.last_sizes, 0)[rows.range], strict=True)
        ]
        for by_cell in excess_by_cell(edges, labels, strata, weights)
    ]
    for key in (None, np.uint64(1)):
        found = ShuffledShares(H, coded, groups, rows, cells).totals(key)
        assert found == pytest.approx(np.repeat(np.array(expected)[..., None], 64, axis=2))


def test_the_lanes_are_independent_uniform_shuffles_inside_the_cells():
    """Node i is in 2^i pairs with the last node, so a class's members say which node has it."""
    edges = [[node, 19] for node in range(19)]
    labels, cells = list(range(20)), [0, 1, 0, 1, 0, *[2] * 14, 3]
    H, coded, groups, rows = prepared(edges, labels, 20, weights=[2.0**n for n in range(19)])
    shuffled = ShuffledShares(H, coded, groups, rows, group_by(np.array(cells, np.int32), 4))
    of_classes = (rows.code != ALL) & (rows.range == ALL)
    holders = np.log2([shuffled.totals(np.uint64(key))[0, of_classes][:19] for key in range(150)])
    holders = holders.astype(int).transpose(0, 2, 1).reshape(-1, 19).tolist()
    law = Counter(product(permutations([0, 2, 4]), permutations([1, 3])))
    assert_law([(tuple(row[0:5:2]), tuple(row[1:5:2])) for row in holders], law)
    ends = Counter(permutations(range(5, 19), 2))  # a cell that needs more than one random word
    assert_law([(row[5], row[18]) for row in holders], ends)
    lanes = zip(holders[::2], holders[1::2], strict=True)
    assert_law([(one[0], other[0]) for one, other in lanes], Counter(product([0, 2, 4], repeat=2)))


@given(labelled_edge_lists(max_nodes=30, max_edges=30, max_classes=25))
def test_the_variance_of_the_whole_sums_the_pairs_by_edge_and_by_node(data):
    edges, labels = data
    assume(any(len(edge) > 1 for edge in edges))
    H, coded, groups, rows = prepared(edges, labels, 25)
    found = MatePairs(H, coded, groups, None).by_row(rows)
    assert (found.edges[-1], found.people[-1]) == pytest.approx(overall_variance(edges, labels))


@given(labelled_edge_lists(max_classes=2), st.randoms())
def test_the_variance_of_a_class_allows_for_strata_weights_and_parallel_edges(data, random):
    edges, labels = data[0] * 2, data[1]
    members = [labels[node] for edge in edges if len(edge) > 1 for node in edge]
    assume(0.3 < np.mean(members or 0) < 0.7)
    strata, weights = ([random.choice(of) for _ in edges] for of in ([0, 1], [1.0, 3.0]))
    of_nodes = [random.randrange(2) for _ in labels]
    H, coded, groups, rows = prepared(edges, labels, 2, strata, weights)
    found = MatePairs(H, coded, groups, np.array(of_nodes, np.int32)).by_row(rows)
    for row in np.flatnonzero((rows.code != ALL) & np.isfinite(found.edges)):
        size = None if rows.range[row] == ALL else rows.last_sizes[rows.range[row]]
        expected = class_variance(edges, labels, strata, of_nodes, weights, rows.code[row], size)
        assert (found.edges[row], found.people[row]) == pytest.approx(expected, abs=1e-7)
