"""The correlation of a score between group mates, under many shuffles of the scores at once."""

import numpy as np

from hyperjit.core.columns import inverse
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.protocol import Shuffles
from hyperjit.engine.arrays import (
    Array,
    Cube,
    Float64s,
    Int64s,
    Matrix,
    Out,
    UInt64s,
    aligned_zeros,
)
from hyperjit.engine.jit import kernel
from hyperjit.engine.jit.intrinsics import prefetch
from hyperjit.engine.jit.vectors import load_vector, store_vector, vector_of
from hyperjit.engine.lanes import shuffle_lanes
from hyperjit.engine.ragged import per_thread, run_rows
from hyperjit.engine.random import Key
from hyperjit.engine.rows import Rows, renumber, take_rows
from hyperjit.measures.shares.groups import Groups

_LANES = 16
_ROUNDING = 1e-13


def shuffled_correlations(
    H: Hypergraph, weights: Float64s | None, scores: Float64s, cells: Rows
) -> Shuffles:
    """By size and then overall, for shuffles inside the cells. Some edge must have two members.

    Each is plus 2, since ties are judged relative to the value.
    """
    groups = Groups.of(H, weights, np.zeros(H.num_edges, np.int32))
    indptr, members = take_rows(H.rows, groups.edges)
    # Nodes are numbered in the order of their cells, so that a shuffle stays in cache.
    rows = Rows(indptr, renumber(members, inverse(cells.values)))
    sizes, row = np.unique(np.diff(indptr), return_inverse=True)
    # About a score near the middle, large values do not cancel, and ranks stay exact.
    typical = np.sort(scores[H.degrees > 0])
    values = scores[cells.values] - typical[len(typical) // 2]
    edges = np.bincount(row, groups.weights)
    scratch = per_thread(lambda: aligned_zeros(len(values), _LANES))

    def correlations(lanes: Matrix[Float64s]) -> Matrix[Float64s]:
        def add(start: int, stop: int) -> Cube[Float64s]:
            sums = np.zeros((3, len(sizes), _LANES))
            _add_sums(rows, groups.weights, row, start, stop, lanes, sums)
            return sums

        sums = np.sum(run_rows(add, indptr, threads=1), axis=0)
        return 2 + _correlations(sums.transpose(0, 2, 1), sizes.astype(np.float64), edges)

    def draw(key: Key) -> Matrix[Float64s]:
        _shuffle(key, cells.indptr, values, np.empty(_LANES, np.uint64), scratch())
        return correlations(scratch())

    scratch()[:] = values[:, None]
    return Shuffles(correlations(scratch())[0], _LANES, draw)


def _correlations(sums: Cube[Float64s], sizes: Float64s, edges: Array) -> Matrix[Float64s]:
    """A size divides only once, so that rounding cannot move the value of a few edges."""
    totals, squares, products = sums[0], sums[1], sums[2] - sums[1]
    members, mates = sizes * edges, sizes - 1
    by_size = members * products - mates * totals**2, mates * members * squares, mates * totals**2
    mean = (totals @ (1 / sizes)) ** 2 / edges.sum()
    overall = products @ (1 / sizes / mates) - mean, squares @ (1 / sizes), mean
    covariance, second, first = (
        np.column_stack(pair) for pair in zip(by_size, overall, strict=True)
    )
    variance = np.where(second - first > _ROUNDING * second, second - first, np.nan)
    return (covariance / variance).clip(-1, 1)


@kernel
def _shuffle(
    key: Key, cells: Int64s, values: Float64s, words: Out[UInt64s], lanes: Out[Matrix[Float64s]]
) -> None:
    shuffle_lanes(key, cells, values, values, words, lanes, _LANES)


@kernel
def _add_sums(
    groups: Rows,
    weights: Float64s,
    rows: Int64s,
    start: int,
    stop: int,
    lanes: Matrix[Float64s],
    sums: Out[Cube[Float64s]],
) -> None:
    """By size and lane: the groups' totals, their sums of squares, and their squared totals."""
    (indptr, members), last = groups, len(groups.values) - 1
    for group in range(start, stop):
        for place in range(indptr[group], indptr[group + 1]):
            ahead = _LANES * np.int64(members[np.uint64(min(place + 24, last))])
            prefetch(lanes, ahead)
            prefetch(lanes, ahead + _LANES // 2)
        places, row = range(np.uint64(indptr[group]), np.uint64(indptr[group + 1])), rows[group]
        for lane in range(0, _LANES, 4):
            total = squares = vector_of(0.0)
            for member in places:
                score = load_vector(lanes, np.uint32(members[member]), lane)
                total, squares = total + score, squares + score * score
            for table, term in ((sums[0], total), (sums[1], squares), (sums[2], total * total)):
                store_vector(
                    table, row, lane, load_vector(table, row, lane) + weights[group] * term
                )
