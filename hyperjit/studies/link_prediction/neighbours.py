"""What the training edges' clique graph says of a candidate's pairs of nodes."""

from typing import Any, NamedTuple

import numpy as np

from hyperjit.core import checks
from hyperjit.engine.arrays import Float64s, Int32s, Matrix, Out
from hyperjit.engine.kernel import kernel
from hyperjit.engine.ragged import per_thread, run_rows
from hyperjit.engine.rows import Rows, group_by, offsets, row_of_values

_STEPS_PER_VALUE = 32


class PairMeans(NamedTuple):
    """Means over each candidate's pairs; 0 for a candidate of one node."""

    common: Float64s
    adamic_adar: Float64s
    adjacent: Float64s
    log_common: Float64s
    """Of log(1 + common neighbours)."""
    log_together: Float64s
    """Of log(1 + the training edges that hold both)."""


class _Graph(NamedTuple):
    """`together` counts the edges behind each link, and `weights` is 1 / log(neighbours)."""

    neighbours: Rows
    together: Int32s
    weights: Float64s


class _Candidates(NamedTuple):
    """`places` lists each node's positions in `rows.values`, and `owners` each position's row."""

    rows: Rows
    places: Rows
    owners: Int32s


class _Scratch(NamedTuple):
    """One node's row of `together`; and by partner, the last node it was paired with, and how."""

    together: Out[Int32s]
    known_for: Out[Int32s]
    known: Out[Matrix[Float64s]]


def pair_means(
    training: Rows, candidates: Rows, num_nodes: int, *, threads: int | None, force: bool
) -> PairMeans:
    graph, sizes = _clique_graph(training, num_nodes, force), np.diff(candidates.indptr)
    owners, degrees = row_of_values(candidates.indptr), np.diff(graph.neighbours.indptr)
    found = _Candidates(candidates, group_by(candidates.values, num_nodes), owners)
    # Each distinct pair is looked at once, along the shorter of its two lists of neighbours.
    partners = np.bincount(candidates.values, sizes[owners], num_nodes)
    lengths = np.add.reduceat(degrees[candidates.values], candidates.indptr[:-1])
    walks = np.bincount(candidates.values, lengths[owners], num_nodes)
    costs = partners + np.minimum(walks, np.minimum(partners, num_nodes) * degrees)
    checks.affordable("the neighbour scores", steps=costs.sum(), force=force)
    sums = np.zeros((len(owners), len(PairMeans._fields)))
    scratch = per_thread(
        lambda: _Scratch(
            np.zeros(num_nodes, np.int32),
            np.full(num_nodes, -1, np.int32),
            np.empty((num_nodes, sums.shape[1])),
        )
    )
    run_rows(
        lambda start, stop: _sum_over_partners(graph, found, start, stop, scratch(), sums),
        offsets(costs.astype(np.int64)) // _STEPS_PER_VALUE,
        threads=threads,
    )
    totals = np.add.reduceat(sums, candidates.indptr[:-1]).T
    return PairMeans(*(totals / np.maximum(sizes * (sizes - 1) / 2, 1)))


def _clique_graph(training: Rows, num_nodes: int, force: bool) -> _Graph:
    from scipy.sparse import csr_array

    sizes = np.diff(training.indptr).astype(np.float64)
    pairs = float(sizes @ sizes)
    checks.affordable(
        "the clique graph", output=3 * min(pairs, num_nodes**2), steps=pairs, force=force
    )
    ones, shape = np.ones(len(training.values), np.int32), (len(sizes), num_nodes)
    incidence = csr_array((ones, training.values, training.indptr), shape)
    graph: Any = incidence.T.tocsr() @ incidence
    graph.data[graph.indices == row_of_values(graph.indptr)] = 0
    graph.eliminate_zeros()
    neighbours = Rows(graph.indptr.astype(np.int64), graph.indices.astype(np.int32, copy=False))
    return _Graph(neighbours, graph.data, 1 / np.log(np.maximum(np.diff(graph.indptr), 2)))


@kernel
def _sum_over_partners(
    graph: _Graph,
    candidates: _Candidates,
    start: int,
    stop: int,
    scratch: _Scratch,
    sums: Out[Matrix[Float64s]],
) -> None:
    """For each place of these nodes in a candidate, sum over the partners with fewer neighbours."""
    (indptr, neighbours), (rows, places, owners) = graph.neighbours, candidates
    together, known_for, known = scratch
    for node in range(start, stop):
        degree = indptr[node + 1] - indptr[node]
        if degree == 0 or places.indptr[node] == places.indptr[node + 1]:
            continue
        for link in range(indptr[node], indptr[node + 1]):
            together[neighbours[link]] = graph.together[link]
        for place in places.values[places.indptr[node] : places.indptr[node + 1]]:
            for other in rows.values[rows.indptr[owners[place]] : rows.indptr[owners[place] + 1]]:
                fewer = indptr[other + 1] - indptr[other]
                if fewer == 0 or fewer > degree or (fewer == degree and other >= node):
                    continue
                if known_for[other] != node:
                    known_for[other], common, weight = node, 0, 0.0
                    for link in range(np.uint64(indptr[other]), np.uint64(indptr[other + 1])):
                        third = np.uint32(neighbours[link])
                        common += together[third] > 0
                        weight += graph.weights[third] * (together[third] > 0)
                    known[other, 0], known[other, 1] = common, weight
                    known[other, 2], known[other, 3] = together[other] > 0, np.log1p(common)
                    known[other, 4] = np.log1p(together[other])
                for column in range(sums.shape[1]):
                    sums[place, column] += known[other, column]
        for link in range(indptr[node], indptr[node + 1]):
            together[neighbours[link]] = 0
