"""Degrees within the edges of each size."""

from typing import NamedTuple

import numpy as np

from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Int32s, Int64s, Out
from hyperjit.engine.kernel import kernel
from hyperjit.engine.rows import Rows


class DegreesBySize(NamedTuple):
    """Entries `indptr[k]:indptr[k + 1]` are the nodes in edges of size k, and their degrees."""

    indptr: Int64s
    nodes: Int32s
    degrees: Int64s


def degrees_by_size(H: Hypergraph) -> DegreesBySize:
    by_size = H.layout.by_size
    room = min(H.num_incidences, H.num_nodes * int(np.count_nonzero(H.layout.size_counts))) + 1
    indptr = np.zeros(len(by_size.indptr), np.int64)
    nodes, degrees = np.empty(room, np.int32), np.empty(room, np.int64)
    _count_by_size(H.rows, by_size, np.zeros(H.num_nodes, np.int64), indptr, nodes, degrees)
    return DegreesBySize(indptr, nodes[: indptr[-1]], degrees[: indptr[-1]])


@kernel
def _count_by_size(
    edges: Rows,
    by_size: Rows,
    tally: Out[Int64s],
    indptr: Out[Int64s],
    nodes: Out[Int32s],
    degrees: Out[Int64s],
) -> None:
    found = 0
    for size in range(len(indptr) - 1):
        for rank in range(by_size.indptr[size], by_size.indptr[size + 1]):
            start = edges.indptr[by_size.values[rank]]
            for position in range(start, start + size):
                node = np.uint32(edges.values[np.uint64(position)])
                nodes[np.uint64(found)] = node
                found += tally[node] == 0
                tally[node] += 1
        for entry in range(indptr[size], found):
            degrees[entry] = tally[nodes[entry]]
            tally[nodes[entry]] = 0
        indptr[size + 1] = found
