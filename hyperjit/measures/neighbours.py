"""Each node's neighbours, the nodes that share an edge with it: counted, or listed."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hyperjit.core import checks
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Array, Int32s, Int64s, Matrix, Out
from hyperjit.engine.intrinsics import prefetch
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.ragged import per_thread, run_rows
from hyperjit.engine.rows import Rows, offsets, transpose

_READS_PER_VALUE = 8
_LARGE_SIZE = 64
_BLOCK, _BUFFERED = 8, 2048


class _Scan(NamedTuple):
    """What a thread needs to list a node's neighbours."""

    edges: Rows
    memberships: Rows
    buffer: Out[Int32s]


def neighbour_counts(H: Hypergraph, codes: Int32s, threads: int | None, force: bool) -> Int32s:
    """Two rows: each node's distinct neighbours, and those of them in its class.

    Nodes that have the same large edge as their largest are taken together, and read it only once.
    """
    counts = np.empty((2, H.num_nodes), np.int32)
    largest, load = _large_edges(H)
    held = largest >= 0
    load[held] -= H.indptr[largest[held] + 1] - H.indptr[largest[held]]
    nodes = np.argsort(largest, kind="stable").astype(np.int32)
    shared = largest.take(nodes)
    marks = per_thread(lambda: np.column_stack([np.full_like(codes, -1), codes]))
    tally = per_thread(lambda: np.zeros(codes.max(initial=0) + 1, np.int32))

    def chunk(scan: _Scan, start: int, stop: int) -> None:
        _count_neighbours(scan, nodes, shared, start, stop, marks(), tally(), counts)

    _over_nodes(H, chunk, load.take(nodes), threads, force)
    return counts


def neighbour_lists(
    H: Hypergraph, threads: int | None, force: bool
) -> tuple[Array, Int32s, Int64s]:
    """The CSR arrays of the matrix that counts the edges which two distinct nodes share."""
    what, largest = "the clique projection", int(H.sizes.max(initial=0))
    checks.affordable(what, output=min(largest, H.num_nodes) ** 2, force=force)
    indptr = offsets(neighbour_counts(H, np.zeros(H.num_nodes, np.int32), threads, force)[0])
    checks.affordable(what, output=indptr[-1], force=force)
    columns, weights = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.int64)
    tally = per_thread(lambda: np.zeros(H.num_nodes, np.int64))
    found = per_thread(lambda: np.empty(H.num_nodes + 1, np.int32))

    def chunk(scan: _Scan, start: int, stop: int) -> None:
        _fill_rows(scan, start, stop, tally(), found(), indptr, columns, weights)

    _over_nodes(H, chunk, _large_edges(H)[1], threads, force)
    return indptr, columns, weights


def _large_edges(H: Hypergraph) -> tuple[Int32s, Int64s]:
    """For each node: its largest edge if that is large, or -1; and its large edges' total size."""
    largest, load = np.full(H.num_nodes, -1, np.int32), np.zeros(H.num_nodes, np.int64)
    if len(H.layout.size_counts) > _LARGE_SIZE:
        by_size = H.layout.by_size
        _claim_nodes(H.rows, by_size.values[by_size.indptr[_LARGE_SIZE] :], largest, load)
    return largest, load


def _over_nodes(
    H: Hypergraph,
    task: Callable[[_Scan, int, int], None],
    load: Int64s,
    threads: int | None,
    force: bool,
) -> None:
    """Share out the nodes by what they read: `load` in large edges, and a mean in small ones."""
    counts = H.layout.size_counts
    small = counts[:_LARGE_SIZE] @ np.arange(len(counts[:_LARGE_SIZE])) ** 2
    what = f"projecting edges of up to {len(counts) - 1:,} nodes (select_sizes can cap that)"
    checks.affordable(what, steps=small + load.sum(dtype=float), force=force)
    rows = H.rows, transpose(H.rows, H.num_nodes, threads)
    scan = per_thread(lambda: _Scan(*rows, np.empty(_BUFFERED + len(counts) + _BLOCK, np.int32)))
    work = offsets((load + small // max(H.num_nodes, 1)) // _READS_PER_VALUE + 1)
    run_rows(lambda start, stop: task(scan(), start, stop), work, threads=threads)


@kernel
def _claim_nodes(rows: Rows, edges: Int32s, last_edge: Out[Int32s], load: Out[Int64s]) -> None:
    for edge in edges:
        members = rows.values[rows.indptr[edge] : rows.indptr[edge + 1]]
        for member in members:
            last_edge[member] = edge
            load[member] += len(members)


@inner
def _gather(scan: _Scan, place: int, stop: int, skipped: int) -> tuple[int, int]:
    """Copy the members of the edges from one place in the memberships on, until the buffer is full.

    Returns the next place and the number copied. Copying whole blocks, and scanning them in one
    long loop, avoids a mispredicted branch for each short edge.
    """
    (indptr, members), (_, edges), buffer = scan
    count, last = 0, len(edges) - 1
    while (place < stop) & (count < _BUFFERED):
        prefetch(indptr, edges[np.uint64(min(place + 32, last))])
        prefetch(members, indptr[np.uint32(edges[np.uint64(min(place + 16, last))])])
        edge = np.uint32(edges[np.uint64(place)])
        start = indptr[edge]
        size = (indptr[np.uint32(edge + 1)] - start) * (edge != skipped)
        copied = 0
        while (copied < size) & (start + copied + _BLOCK <= len(members)):
            for lane in range(_BLOCK):
                buffer[np.uint64(count + copied + lane)] = members[np.uint64(start + copied + lane)]
            copied += _BLOCK
        while copied < size:  # the very last members are no whole block
            buffer[np.uint64(count + copied)] = members[np.uint64(start + copied)]
            copied += 1
        place, count = place + 1, count + size
    return place, count


@kernel
def _count_neighbours(
    scan: _Scan,
    nodes: Int32s,
    shared: Int32s,
    start: int,
    stop: int,
    marks: Out[Matrix[Int32s]],
    tally: Out[Int32s],
    counts: Out[Matrix[Int32s]],
) -> None:
    """A row of `marks` holds the last turn for which this node is counted already, and its class.

    Turns only rise, so one mark on a shared edge's members serves all the turns that share it.
    """
    indptr, indices = scan.edges
    while start < stop:
        edge, end = shared[start], start + 1
        while end < stop and shared[end] == edge:
            end += 1
        members = indices[indptr[edge] : indptr[edge + 1]] if edge >= 0 else indices[:0]
        distinct = 0
        for member in members:
            new = marks[member, 0] < start
            marks[member, 0] = end - 1
            distinct += new
            tally[marks[member, 1]] += new
        for turn in range(start, end):
            node = nodes[turn]
            marks[node, 0] = max(marks[node, 0], turn)
            own = marks[node, 1]
            neighbours, alike = distinct - (edge >= 0), tally[own] - (edge >= 0)
            place, last = scan.memberships.indptr[node], scan.memberships.indptr[node + 1]
            while place < last:
                place, gathered = _gather(scan, place, last, edge)
                for position in range(gathered):
                    other = np.uint32(scan.buffer[position])
                    mark = marks[other, 0]
                    marks[other, 0] = max(mark, turn)
                    neighbours += mark < turn
                    alike += (mark < turn) & (marks[other, 1] == own)
            counts[0, node], counts[1, node] = neighbours, alike
        for member in members:
            tally[marks[member, 1]] = 0
        start = end


@kernel
def _fill_rows(
    scan: _Scan,
    start: int,
    stop: int,
    tally: Out[Int64s],
    found: Out[Int32s],
    indptr: Int64s,
    columns: Out[Int32s],
    weights: Out[Int64s],
) -> None:
    for node in range(start, stop):
        tally[node], count = 1, 0
        place, end = scan.memberships.indptr[node], scan.memberships.indptr[node + 1]
        while place < end:
            place, gathered = _gather(scan, place, end, -1)
            for position in range(gathered):
                other = np.uint32(scan.buffer[position])
                found[np.uint64(count)] = other
                count += tally[other] == 0
                tally[other] += 1
        tally[node] = 0
        for index in range(count):
            entry, other = np.uint64(indptr[node] + index), np.uint32(found[index])
            columns[entry], weights[entry] = other, tally[other]
            tally[other] = 0
