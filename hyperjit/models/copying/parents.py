"""Which earlier edge each edge was copied from."""

from typing import NamedTuple

import numpy as np

from hyperjit.core.result import Columns, Result
from hyperjit.engine.arrays import Array, Bools, Float64s, Int64s, Out
from hyperjit.engine.kernel import kernel
from hyperjit.engine.ragged import per_thread
from hyperjit.engine.rows import Rows, row_of_values, take_rows, transpose
from hyperjit.measures.overlaps import Arrivals
from hyperjit.models.copying.evidence import Evidence, map_posteriors
from hyperjit.models.copying.step import Step


class LikelyParents(Result):
    """`edge` was copied from `parent` with this `probability`. Unexplained edges have no row.

    Earlier edges of one size and overlap are equally likely. A row names the latest of them, and
    `ties` counts them all, so `probability * ties` adds to 1 over all the rows of an edge.
    """

    edge: Array
    parent: Array
    probability: Float64s
    ties: Int64s
    parent_size: Int64s
    overlap: Int64s

    def columns(self) -> Columns:
        return vars(self)


class _Finder(NamedTuple):
    """Edges with their rarest nodes first, and each node's edges by size and then by arrival."""

    edges: Rows
    by_size: Int64s
    lists: Rows


def likely_parents(
    step: Step, arrivals: Arrivals, ids: Array, top: int, *, threads: int | None, force: bool
) -> LikelyParents:
    by_size, cells = np.argsort(arrivals.sizes, kind="stable"), arrivals.cells
    keys = arrivals.sizes[by_size] * len(arrivals) + by_size
    lists = transpose(take_rows(arrivals.rows, by_size), arrivals.num_nodes)
    finder = _Finder(_rarest_first(arrivals), by_size, lists)
    scratch = per_thread(
        lambda: (np.zeros(arrivals.num_nodes, np.bool_), np.zeros(len(arrivals) + 1, np.int64))
    )

    def best(evidence: Evidence, _: Float64s, shares: Float64s) -> list[Array]:
        items, chances = row_of_values(evidence.indptr), shares / evidence.counts
        rows = np.flatnonzero(chances > 0)
        if top == 1 and len(rows):  # which spares sorting all the other rows
            rows = rows[
                chances[rows] == np.fmax.reduceat(chances, evidence.indptr[:-1])[items[rows]]
            ]
        rows = rows[np.lexsort((evidence.cells[rows], -chances[rows], items[rows]))]
        rows = rows[np.arange(len(rows)) - np.searchsorted(items[rows], items[rows]) < top]
        edges = evidence.edges[items[rows]]
        size, overlap = cells.size[evidence.cells[rows]], cells.overlap[evidence.cells[rows]]
        # The earlier edges of that size are these ranks of `by_size`.
        low, high = (np.searchsorted(keys, size * len(arrivals) + end) for end in (0, edges))
        _find_latest(finder, edges, overlap, low, high, *scratch())
        ties = evidence.counts[rows].astype(np.int64)
        return [ids[edges], ids[by_size[low]], chances[rows], ties, size, overlap]

    none = [ids[:0], ids[:0], np.empty(0), *np.empty((3, 0), np.int64)]
    parts = map_posteriors(best, step, arrivals, 1, threads=threads, force=force)
    return LikelyParents(*map(np.concatenate, zip(none, *parts, strict=True)))


def _rarest_first(arrivals: Arrivals) -> Rows:
    lists = transpose(arrivals.rows, arrivals.num_nodes)
    nodes = np.argsort(np.diff(lists.indptr), kind="stable").astype(np.int32)
    indptr, ranks = transpose(take_rows(lists, nodes), len(arrivals))
    return Rows(indptr, nodes[ranks])


@kernel
def _find_latest(
    finder: _Finder,
    edges: Int64s,
    overlaps: Int64s,
    low: Out[Int64s],
    high: Int64s,
    held: Out[Bools],
    tried: Out[Int64s],
) -> None:
    """Raise `low` to the last rank below `high` whose edge has that overlap.

    `tried` holds the last search in which each rank was compared, and then the current search.
    """
    (indptr, nodes), by_size, lists = finder
    for row in range(len(edges)):
        members = nodes[indptr[edges[row]] : indptr[edges[row] + 1]]
        tried[-1] += 1
        for node in members:
            held[node] = True
        # An edge that shares k of these i nodes holds one of any i - k + 1 of them.
        for node in members[: len(members) - overlaps[row] + 1]:
            ranks = lists.values[lists.indptr[node] : lists.indptr[node + 1]]
            position = np.searchsorted(ranks, high[row]) - 1
            while position >= 0 and ranks[position] > low[row]:
                rank, position = ranks[position], position - 1
                if tried[rank] == tried[-1]:
                    continue
                tried[rank], shared, earlier = tried[-1], 0, by_size[rank]
                for other in nodes[indptr[earlier] : indptr[earlier + 1]]:
                    shared += int(held[other])
                if shared == overlaps[row]:
                    low[row] = rank
        for node in members:
            held[node] = False
