"""Which nodes are in edges, and their degrees: in all, and within the edges of each size."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from hyperjit.core import checks
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.protocol import Kept
from hyperjit.core.tables import remembered
from hyperjit.core.weights import as_tally
from hyperjit.engine.arrays import Array, Bools, Float64s, Int32s, Int64s, Out, frozen
from hyperjit.engine.jit import kernel
from hyperjit.engine.jit.intrinsics import prefetch
from hyperjit.engine.ragged import per_thread, run_rows
from hyperjit.engine.rows import Rows, count_values, offsets, total_by_value
from hyperjit.engine.threads import thread_count

Population: TypeAlias = Literal["active", "all"]
POPULATIONS = ("active", "all")
SAME_ACTIVE_NODES = Kept.ACTIVE_NODES | Kept.ACTIVITY | Kept.DEGREES | Kept.DEGREES_BY_SIZE
"""Samples that keep any of these have the same nodes in some edge as the data."""


class DegreesBySize(NamedTuple):
    """Entries `indptr[k]:indptr[k + 1]` are the nodes in edges of size k, and their degrees."""

    indptr: Int64s
    nodes: Int32s
    degrees: Int64s


def in_population(H: Hypergraph, population: str, threads: int | None = 1) -> Bools:
    """Mark the nodes that a baseline counts: those in some edge, or "all"."""
    if checks.choice("population", population, POPULATIONS) == "all":
        return np.ones(H.num_nodes, np.bool_)
    if "degrees" in vars(H):  # already counted
        return H.degrees > 0
    return _active_nodes(H, thread_count(threads))


@remembered
def _active_nodes(H: Hypergraph, threads: int) -> Bools:
    marks = np.zeros(H.num_nodes, np.bool_)

    def mark(start: int, stop: int) -> None:
        if not marks.all():
            _mark_nodes(H.indices[H.indptr[start] : H.indptr[stop]], marks)

    run_rows(mark, H.indptr, threads=threads)
    return frozen(marks)


def weighted_degrees(
    H: Hypergraph, weights: Float64s | None, holders: Int32s | None = None
) -> Array:
    """The total weight of each node's edges, or of each holder's, given one for each incidence."""
    count = H.num_nodes if holders is None else holders.max(initial=-1) + 1
    if weights is None:
        return H.degrees if holders is None else count_values(holders, count)
    rows = H.rows if holders is None else Rows(H.indptr, holders)
    digits, exponents = np.frexp(total_by_value(rows, weights, count))
    # Equal totals must tie, whatever the order in which they were added up.
    return np.ldexp(np.round(digits * 2.0**40), exponents - 40)


def weigh_by_size(H: Hypergraph, found: DegreesBySize, weights: Float64s) -> Array:
    """In place of `found.degrees`, the total weight of those edges."""
    degrees = np.empty(len(found.nodes))
    _weigh_by_size(H.rows, H.layout.by_size, weights, found, np.zeros(H.num_nodes), degrees)
    return as_tally(degrees)


def degrees_by_size(H: Hypergraph, threads: int | None = 1) -> DegreesBySize:
    counts = H.layout.size_counts
    return _degrees(H, H.layout.by_size, offsets(counts * np.arange(len(counts))), threads)


def degrees_by_group(H: Hypergraph, groups: Rows) -> DegreesBySize:
    """As by size, where row g of `groups` lists the edges of group g."""
    return _degrees(H, groups, offsets(H.sizes[groups.values])[groups.indptr], 1)


def _degrees(H: Hypergraph, groups: Rows, members: Int64s, threads: int | None) -> DegreesBySize:
    tally = per_thread(lambda: np.zeros(H.num_nodes, np.int64))

    def count(start: int, stop: int) -> tuple[Int64s, Int32s, Int64s]:
        room = np.minimum(np.diff(members[start : stop + 1]), H.num_nodes).sum() + 1
        ends = np.zeros(stop - start + 1, np.int64)
        nodes, degrees = np.empty(room, np.int32), np.empty(room, np.int64)
        _count_by_size(H.rows, groups, start, tally(), ends, nodes, degrees)
        return np.diff(ends), nodes[: ends[-1]], degrees[: ends[-1]]

    found, *columns = map(
        np.concatenate, zip(*run_rows(count, members, threads=threads), strict=True)
    )
    return DegreesBySize(offsets(found), *columns)


@kernel
def _mark_nodes(indices: Int32s, marks: Out[Bools]) -> None:
    for place in range(len(indices)):
        marks[np.uint32(indices[place])] = True


@kernel
def _weigh_by_size(
    edges: Rows,
    by_size: Rows,
    weights: Float64s,
    found: DegreesBySize,
    tally: Out[Float64s],
    degrees: Out[Float64s],
) -> None:
    for size in range(len(found.indptr) - 1):
        for edge in by_size.values[by_size.indptr[size] : by_size.indptr[size + 1]]:
            for node in edges.values[edges.indptr[edge] : edges.indptr[edge + 1]]:
                tally[np.uint32(node)] += weights[edge]
        for entry in range(found.indptr[size], found.indptr[size + 1]):
            degrees[entry], tally[found.nodes[entry]] = tally[found.nodes[entry]], 0.0


@kernel
def _count_by_size(
    edges: Rows,
    by_size: Rows,
    smallest: int,
    tally: Out[Int64s],
    indptr: Out[Int64s],
    nodes: Out[Int32s],
    degrees: Out[Int64s],
) -> None:
    found, last = 0, len(by_size.values) - 1
    for size in range(smallest, smallest + len(indptr) - 1):
        for rank in range(by_size.indptr[size], by_size.indptr[size + 1]):
            prefetch(edges.values, edges.indptr[by_size.values[min(rank + 16, last)]])
            edge = by_size.values[rank]
            for position in range(edges.indptr[edge], edges.indptr[edge + 1]):
                node = np.uint32(edges.values[np.uint64(position)])
                nodes[np.uint64(found)] = node
                found += tally[node] == 0
                tally[node] += 1
        for entry in range(indptr[size - smallest], found):
            degrees[entry] = tally[nodes[entry]]
            tally[nodes[entry]] = 0
        indptr[size - smallest + 1] = found
