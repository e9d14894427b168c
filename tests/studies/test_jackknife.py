from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_array_equal

from hyperjit.studies.intervals.jackknife import Jackknife, overlaps
from tests.reference import jackknife as naive
from tests.support import assert_law, edge_lists, from_lists, labelled_edge_lists


@given(edge_lists())
def test_overlaps_are_exact_when_every_edge_is_probed(case):
    found = overlaps(from_lists(*case), 12, np.random.default_rng(0))
    for size, pair in enumerate(zip(*found, strict=True)):
        assert pair == pytest.approx(naive.overlaps(case[0], size))


def numbered(edges, num_nodes):
    return from_lists(edges, num_nodes, edge_attrs={"was": np.arange(len(edges))})


@given(labelled_edge_lists(min_size=1, repeats=True).filter(lambda case: case[0]))
def test_a_sample_changes_only_one_nodes_edges_for_others_of_their_sizes(case):
    (edges, labels), rng = case, np.random.default_rng(0)
    jackknife = Jackknife.plan(numbered(edges, len(labels)), np.int32(labels), 20, rng)
    assert jackknife.people.tolist() == [1] * len({node for edge in edges for node in edge})
    for index in range(jackknife.samples):
        sample = jackknife.draw(index, rng)
        sources = sample.edge_attrs["was"]
        assert sample.to_lists() == [edges[source] for source in sources]
        changed = [set(edges[edge]) for edge, source in enumerate(sources) if edge != source]
        assert not changed or set.intersection(*changed)


EDGES = [[0, 1], [0, 2], [1, 4], [3, 5], [4, 5], [6, 7]]


def substitutes(alike, lost):
    """What stands in for the edges `lost`, which are all those of one node of the first class."""
    H, rng = numbered(EDGES, 8), np.random.default_rng(0)
    jackknife = Jackknife.plan(H, np.arange(8, dtype=np.int32) // 4, 16, rng)
    jackknife = replace(jackknife, alike=np.full(3, alike))
    starts, places = jackknife.places.get()
    group = [row.tolist() for row in np.split(places, starts[1:-1])].index(lost)
    samples = [jackknife.draw(2 * group, rng).edge_attrs["was"] for _ in range(1500)]
    assert_array_equal(np.delete(samples[0], lost), np.delete(np.arange(6), lost))
    return [tuple(sorted(sample[lost])) for sample in samples]


def test_substitutes_are_a_uniform_subset():
    assert_law(substitutes(0.0, [0, 1]), Counter(combinations(range(6), 2)))


def test_a_substitute_from_the_own_class_is_the_edge_of_a_uniform_member():
    assert_law(substitutes(1.0, [1]), {(0,): 2, (1,): 2, (2,): 1, (3,): 1})


def test_undiluted_changes_are_the_whole_effect_of_a_node_in_many_edges():
    """Node 0 is in two of the six edges, so samples without it have two fewer, less substitutes."""
    H, rng = numbered(EDGES, 8), np.random.default_rng(0)
    jackknife = replace(Jackknife.plan(H, np.zeros(8, np.int32), 16, rng), replicates=500)
    degrees = [jackknife.draw(index, rng).degrees[0] for index in range(jackknife.samples)]
    changes = jackknife.undiluted(np.array([degrees]) - 2.0)
    assert changes.reshape(8, -1).mean(axis=1).min() == pytest.approx(-2, abs=0.15)


def test_the_variance_of_class_sizes_is_that_of_a_binomial_count():
    """Each of the four people in the first class adds 1 to the statistic, and the others add 0."""
    classes, rng = np.arange(8, dtype=np.int32) // 4, np.random.default_rng(0)
    jackknife = Jackknife.plan(numbered(EDGES, 8), classes, 16, rng)
    first = jackknife.stratum == jackknife.node_strata[0]
    changes = -np.repeat(first, jackknife.replicates)[None].astype(float)
    assert jackknife.variance_of_class_sizes(changes) == pytest.approx([8 * 0.5 * 0.5])
    assert jackknife.variance(changes).value == pytest.approx([0])
