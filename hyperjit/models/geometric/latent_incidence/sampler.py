"""One independent coin for each node and edge, whose logit is the product of their vectors."""

import math
from typing import Any

import numpy as np

from hyperjit.engine.arrays import Float64s, Int32s, Matrix, Out
from hyperjit.engine.coins import next_head
from hyperjit.engine.jit import inner, kernel
from hyperjit.engine.ragged import items_per_chunk
from hyperjit.engine.random import Key, Stream, exponential, open_stream, uniform
from hyperjit.engine.rows import Rows, RowWriter, collect_rows, write_row
from hyperjit.engine.spatial.tree import KdTree, is_leaf, leaves
from hyperjit.models.base import Request

_PILOT = 8
_FEW_MISSES = 2.0
"""A cell whose loose bound wastes about this many hits is cheaper to thin whole than to enter."""


def with_constant(positions: Float64s, constant: Any) -> Float64s:
    vectors = np.empty((len(positions), positions.shape[1] + 1))
    vectors[:, 0], vectors[:, 1:] = constant, positions
    return vectors


def sample_incidences(
    nodes: KdTree, edges: Float64s, offset: float, mean_size: float, request: Request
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
        items_per_chunk(steps=steps),
        rows_per_item=1,
        values_per_item=mean_size,
        threads=request.threads,
    )


def _steps_per_edge(nodes: KdTree, edges: Float64s, offset: float) -> float:
    """With many dimensions the bounds of the leaves grow loose, and this nears a scan."""
    cells = np.flatnonzero(leaves(nodes))
    low, high = nodes.low.take(cells, axis=0), nodes.high.take(cells, axis=0)
    bounds = offset + high @ np.maximum(edges, 0).T + low @ np.minimum(edges, 0).T
    hits = (nodes.stop - nodes.start)[cells] @ np.exp(np.minimum(bounds, 0))
    return (10 + hits.mean()) * (30 + 3 * edges.shape[1])


@kernel
def _join(
    key: Key,
    nodes: KdTree,
    edges: Matrix[Float64s],
    offset: float,
    start: int,
    stop: int,
    members: Out[Int32s],
    writer: RowWriter,
) -> None:
    for edge in range(start, stop):
        size = _flip(open_stream(key, edge), nodes, offset, edges[edge], members)
        write_row(writer, members[:size])


@inner
def _flip(stream: Stream, tree: KdTree, offset: float, edge: Float64s, out: Out[Int32s]) -> int:
    """List the nodes that join, skipping through each cell at a bound on its chances."""
    count, cell, wait = 0, 0, exponential(stream)
    while cell < len(tree.after):
        row = np.uint32(cell)
        score, spread = offset, 0.0
        for axis in range(len(edge)):
            low, high = edge[axis] * tree.low[row, axis], edge[axis] * tree.high[row, axis]
            score, spread = score + max(low, high), spread + abs(high - low)
        place, stop = int(tree.start[row]), int(tree.stop[row])
        hazard = math.exp(min(score, 0.0))  # the odds, which exceed the logistic's hazard
        if hazard * (stop - place) * min(spread / 3, 1.0) > _FEW_MISSES and not is_leaf(tree, cell):
            cell += 1
            continue
        hazard, proposed = hazard if hazard <= 0.5 else math.inf, 0.0
        while True:
            place, wait = next_head(stream, wait, hazard, place, stop)
            if place == stop:
                break
            proposed = proposed or -math.expm1(-hazard)
            score = offset
            for axis in range(len(edge)):
                score += edge[axis] * tree.points[np.uint32(place), axis]
            out[count] = tree.order[np.uint32(place)]
            count += uniform(stream) * proposed * (1.0 + math.exp(-score)) < 1.0
            place += 1
        cell = tree.after[row]
    return count
