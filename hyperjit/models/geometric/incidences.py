"""One independent coin for each node and edge, whose logit is the product of their vectors."""

from typing import Any

import numpy as np

from hyperjit.engine.arrays import Float64s, Int32s, Matrix, Out
from hyperjit.engine.kernel import kernel
from hyperjit.engine.random import Key, open_stream
from hyperjit.engine.rows import Rows, RowWriter, collect_rows, write_row
from hyperjit.engine.tree import Tree, thin_linear
from hyperjit.models.base import Request

_CHUNK_STEPS = 1e7
_PILOT = 8


def with_constant(positions: Float64s, constant: Any) -> Float64s:
    vectors = np.empty((len(positions), positions.shape[1] + 1))
    vectors[:, 0], vectors[:, 1:] = constant, positions
    return vectors


def sample_incidences(
    nodes: Tree, edges: Float64s, offset: float, mean_size: float, request: Request
) -> Rows:
    """Row e lists the nodes that join edge e. `mean_size` need only be a guess."""
    key, members = request.key(), len(nodes.order)

    def fill(start: int, stop: int, writer: RowWriter) -> None:
        _join(key, nodes, edges, offset, start, stop, np.empty(members, np.int32), writer)

    steps = _steps_per_edge(nodes, edges[:: -(-len(edges) // _PILOT)], offset)
    request.afford(steps=steps * len(edges))
    return collect_rows(
        fill,
        len(edges),
        int(_CHUNK_STEPS / steps),
        rows_per_item=1,
        values_per_item=mean_size,
        threads=request.threads,
    )


def _steps_per_edge(nodes: Tree, edges: Float64s, offset: float) -> float:
    """With many dimensions the bounds of the leaves grow loose, and this nears a scan."""
    leaves = np.flatnonzero(nodes.after == np.arange(1, len(nodes.after) + 1))
    low, high = nodes.low.take(leaves, axis=0), nodes.high.take(leaves, axis=0)
    bounds = offset + high @ np.maximum(edges, 0).T + low @ np.minimum(edges, 0).T
    hits = (nodes.stop - nodes.start)[leaves] @ np.exp(np.minimum(bounds, 0))
    return (10 + hits.mean()) * (30 + 3 * edges.shape[1])


@kernel
def _join(
    key: Key,
    nodes: Tree,
    edges: Matrix[Float64s],
    offset: float,
    start: int,
    stop: int,
    members: Out[Int32s],
    writer: RowWriter,
) -> None:
    for edge in range(start, stop):
        size = thin_linear(open_stream(key, edge), nodes, offset, edges[edge], True, members)
        write_row(writer, members[:size])
