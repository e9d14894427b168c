"""Degrees within the edges of each size."""

from typing import NamedTuple

import numpy as np

from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Int32s, Int64s, Out
from hyperjit.engine.intrinsics import prefetch
from hyperjit.engine.kernel import kernel
from hyperjit.engine.ragged import per_thread, run_rows
from hyperjit.engine.rows import Rows, offsets


class DegreesBySize(NamedTuple):
    """Entries `indptr[k]:indptr[k + 1]` are the nodes in edges of size k, and their degrees."""

    indptr: Int64s
    nodes: Int32s
    degrees: Int64s


def degrees_by_size(H: Hypergraph, threads: int | None = 1) -> DegreesBySize:
    by_size, counts = H.layout.by_size, H.layout.size_counts
    members = offsets(counts * np.arange(len(counts)))
    tally = per_thread(lambda: np.zeros(H.num_nodes, np.int64))

    def count(start: int, stop: int) -> tuple[Int64s, Int32s, Int64s]:
        room = np.minimum(np.diff(members[start : stop + 1]), H.num_nodes).sum() + 1
        ends = np.zeros(stop - start + 1, np.int64)
        nodes, degrees = np.empty(room, np.int32), np.empty(room, np.int64)
        _count_by_size(H.rows, by_size, start, tally(), ends, nodes, degrees)
        return np.diff(ends), nodes[: ends[-1]], degrees[: ends[-1]]

    found, *columns = map(
        np.concatenate, zip(*run_rows(count, members, threads=threads), strict=True)
    )
    return DegreesBySize(offsets(found), *columns)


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
            start = edges.indptr[by_size.values[rank]]
            for position in range(start, start + size):
                node = np.uint32(edges.values[np.uint64(position)])
                nodes[np.uint64(found)] = node
                found += tally[node] == 0
                tally[node] += 1
        for entry in range(indptr[size - smallest], found):
            degrees[entry] = tally[nodes[entry]]
            tally[nodes[entry]] = 0
        indptr[size - smallest + 1] = found
