"""How often a walk is expected to meet its own class, and to stay in a class.

The transition matrix is applied to the classes' indicator vectors, four at a time. It is never
built: each edge adds up its members' chances, and hands the sum back to them. A node's row has its
four chances and then its four sums, which fill one cache line.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hyperjit.core.cells import by_size
from hyperjit.core.labels import Labels
from hyperjit.engine import ragged
from hyperjit.engine.arrays import Float64s, Matrix, Out, aligned_zeros
from hyperjit.engine.jit import kernel
from hyperjit.engine.jit.intrinsics import prefetch
from hyperjit.engine.jit.vectors import load_vector, store_vector, vector_of
from hyperjit.engine.rows import Rows, group_by, row_positions, take_rows, total_by_value
from hyperjit.engine.threads import run
from hyperjit.measures.walks import StepRule

_LANES, _MOST_PARTS, _VALUES_PER_NODE = 4, 16, 64


class _Edges(NamedTuple):
    """By size, which makes their loops predictable. `arrive` is empty for a uniform pick."""

    rows: Rows
    arrive: Float64s
    per_target: Float64s


def expected_counts(
    rule: StepRule, labels: Labels, length: int, threads: int | None
) -> tuple[Float64s, Float64s]:
    """For each start: the visits to its class, and the steps after the first that keep a class."""
    num_nodes, blocks = len(labels.codes), labels.num_classes // _LANES + 1
    # Each part of the edges has a table of its own, which must not outweigh its members.
    total = len(rule.edges.values)
    parts = min(total // max(_VALUES_PER_NODE * num_nodes, ragged.CHUNK_VALUES), _MOST_PARTS) or 1
    advance, by_block = _transition(rule, parts, threads), group_by(labels.codes // _LANES, blocks)
    meetings, stays = np.zeros((2, num_nodes))
    scratch = ragged.per_thread(lambda: aligned_zeros(parts, num_nodes, 2 * _LANES))

    def follow(block: int) -> Float64s:
        nodes = by_block.values[by_block.indptr[block] : by_block.indptr[block + 1]]
        lanes, tables = labels.codes[nodes] % _LANES, scratch()
        totals = np.zeros((num_nodes, _LANES))
        tables.fill(0)
        tables[0, nodes, lanes] = 1
        advance(tables, totals)
        stays[nodes] = totals[nodes, lanes]
        if block == blocks - 1:  # it has a lane to spare, which carries the stays on, a step behind
            tables[0, :, _LANES - 1] = stays
        for _ in range(length - 1):
            advance(tables, totals)
        meetings[nodes] = totals[nodes, lanes]
        return totals[:, -1]

    title = "classes" if blocks * length * total > 1e9 else None
    for _ in run(follow, blocks - 1, threads=threads if parts == 1 else 1, progress=title):
        pass
    return meetings, follow(blocks - 1)


def _transition(rule: StepRule, parts: int, threads: int | None) -> Callable[..., None]:
    """A function that moves the chances in the first table one step on, and adds them to totals."""
    (edges, leave), num_nodes = _sorted_edges(rule), len(rule.can_move)
    firsts = np.arange(parts) * len(edges.rows.values) // parts
    cuts = [*np.searchsorted(edges.rows.indptr, firsts), len(leave)]
    own = total_by_value(edges.rows, edges.per_target, num_nodes) * (not rule.lazy)
    scale = 1 / np.where(rule.can_move, total_by_value(edges.rows, leave, num_nodes), 1)

    def advance(tables: Float64s, totals: Float64s) -> None:
        tables[1:] = tables[0]
        list(run(lambda i: _spread(edges, cuts[i], cuts[i + 1], tables[i]), parts, threads=threads))
        for table in tables[1:]:
            tables[0, :, _LANES:] += table[:, _LANES:]
        _collect(own, scale, tables[0], totals)

    return advance


def _sorted_edges(rule: StepRule) -> tuple[_Edges, Float64s]:
    """The edges, and the weight with which a step picks each."""
    order = by_size(np.diff(rule.edges.indptr))
    rows = take_rows(rule.edges, order)
    leave = np.ones(len(order)) if rule.leave is None else rule.leave[order]
    if rule.arrive is None:
        return _Edges(rows, np.empty(0), leave / (np.diff(rows.indptr) - (not rule.lazy))), leave
    return _Edges(rows, rule.arrive[row_positions(rule.edges.indptr, order)[1]], leave), leave


@kernel
def _spread(edges: _Edges, start: int, stop: int, table: Out[Matrix[Float64s]]) -> None:
    (indptr, members), last = edges.rows, np.uint64(len(edges.rows.values) - 1)
    for edge in range(start, stop):
        places, total = range(np.uint64(indptr[edge]), np.uint64(indptr[edge + 1])), vector_of(0.0)
        for place in places:
            row = load_vector(table, np.uint32(members[place]), 0)
            total = total + (edges.arrive[place] * row if len(edges.arrive) else row)
        total = total * edges.per_target[edge]
        for place in places:
            prefetch(table, 2 * _LANES * np.int64(members[min(place + np.uint64(48), last)]))
            node = np.uint32(members[place])
            store_vector(table, node, _LANES, load_vector(table, node, _LANES) + total)


@kernel
def _collect(
    own: Float64s, scale: Float64s, table: Out[Matrix[Float64s]], totals: Out[Matrix[Float64s]]
) -> None:
    """The sums become the chances, less what a node's edges hand back of its `own` row."""
    for node in range(len(table)):
        sums = load_vector(table, node, _LANES) - own[node] * load_vector(table, node, 0)
        store_vector(table, node, 0, sums * scale[node])
        store_vector(totals, node, 0, load_vector(totals, node, 0) + sums * scale[node])
        store_vector(table, node, _LANES, vector_of(0.0))
