"""Draw edges whose members come from pools of nodes, such as classes or communities."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hyperjit.core import checks
from hyperjit.core.cells import Cells
from hyperjit.core.compositions import LISTED, MIXED, Walk, draw_composition
from hyperjit.engine.arrays import Bools, Float64s, Int32s, Int64s, Matrix, Out
from hyperjit.engine.combinatorics import log, log_powers
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.merging import drop_rows
from hyperjit.engine.ragged import run_rows
from hyperjit.engine.random import Key, Stream, open_stream
from hyperjit.engine.rows import Rows, join_rows, offsets
from hyperjit.engine.sampling import AliasTable, alias_table, draw_weighted
from hyperjit.engine.subsets import draw_set
from hyperjit.engine.symmetric import draw_weighted_subset, symmetric_table
from hyperjit.engine.threads import run
from hyperjit.models.base import Request
from hyperjit.models.block.common.polynomials import log_symmetric

UNIFORM, REPLACING, PRODUCT = range(3)
"""Members are a uniform set; independent weighted draws; or a set weighted by its product."""

_FEWEST_SUCCESSES = 0.15
_BATCH_VALUES = 1 << 22


class Pools(NamedTuple):
    """Pool p holds the items `alias.bounds[p]:alias.bounds[p + 1]`. Item i is node `nodes[i]`.

    By `PRODUCT`, up to `quick[p]` members are drawn afresh until none repeats, which has the right
    law. More are drawn from the pool's polynomials, which begin at column `columns[p]` of `table`.
    """

    rule: int
    nodes: Int32s
    alias: AliasTable
    quick: Int64s
    table: Matrix[Float64s]
    columns: Int64s


class Plan(NamedTuple):
    """How to draw an edge of each cell. A `MIXED` cell uses the last pool, and `codes`."""

    keys: Rows
    sizes: Int64s
    walk: Walk
    pools: Pools
    codes: Int32s


def log_products(members: Rows, weights: Float64s, largest: Any) -> Matrix[Float64s]:
    """Entry [p, s] is the log of the sum, over sets of s items of pool p, of their product.

    `largest` may differ by pool, and the entries past it are -inf.
    """
    limits = np.minimum(largest, np.diff(members.indptr)).tolist()
    logs = np.full((len(limits), np.max(largest) + 1), -np.inf)
    for pool, own in enumerate(np.split(weights, members.indptr[1:-1])):
        logs[pool, : limits[pool] + 1] = log_symmetric(own[:, None], limits[pool])[0]
    return logs


def uniform_pools(members: Rows) -> Pools:
    return _pools(UNIFORM, members, AliasTable(members.indptr, np.empty(0), np.empty(0, np.int32)))


def replacing_pools(members: Rows, weights: Float64s) -> Pools:
    return _pools(REPLACING, members, alias_table(weights, members.indptr))


def product_pools(members: Rows, weights: Float64s, logs: Matrix[Float64s]) -> Pools:
    """`logs` is what `log_products` gives."""
    by_pool, largest = np.split(weights, members.indptr[1:-1]), logs.shape[1] - 1
    powers = log_powers(np.array([own.sum() for own in by_pool]), largest)
    possible = logs > -np.inf
    quick = (possible & (logs >= powers + math.log(_FEWEST_SUCCESSES))).sum(axis=1) - 1
    slow = quick < possible.sum(axis=1) - 1
    columns = offsets((np.diff(members.indptr) + 1) * slow)
    checks.affordable("the table of sets", output=columns[-1] * (largest + 1.0), force=False)
    table = np.zeros((largest + 1, columns[-1]))
    for pool in np.flatnonzero(slow):
        own = symmetric_table(log(by_pool[pool]), int(possible[pool].sum()) - 1)
        table[: len(own), columns[pool] : columns[pool + 1]] = own
    return Pools(
        PRODUCT, members.values, alias_table(weights, members.indptr), quick, table, columns
    )


def column_pools(memberships: Matrix[Float64s]) -> tuple[Rows, Float64s]:
    """One pool for each column, of the nodes that have some weight in it, and their weights."""
    column, node = np.nonzero(memberships.T)
    indptr = np.searchsorted(column, np.arange(memberships.shape[1] + 1))
    return Rows(indptr, node.astype(np.int32)), memberships[node, column]


def plan_for(cells: Cells, walk: Walk, pools: Pools, codes: Int32s | None = None) -> Plan:
    return Plan(cells.keys, cells.sizes, walk, pools, pools.nodes[:0] if codes is None else codes)


def draw_edges(plan: Plan, counts: Int64s, request: Request) -> Rows:
    """`counts[i]` independent edges of each cell i in turn. An empty cell must have none."""
    key, ends = request.key(), np.cumsum(counts)
    indptr = offsets(np.repeat(plan.sizes, counts))
    values = np.empty(indptr[-1], np.int32)
    largest, widest = plan.sizes.max(initial=0), np.diff(plan.pools.alias.bounds).max(initial=0)

    def fill(start: int, stop: int) -> None:
        cell = int(np.searchsorted(ends, start, side="right"))
        scratch = np.empty(largest, np.int32), np.zeros(widest, np.bool_)
        _draw_edges(key, plan, ends, cell, start, stop, indptr, *scratch, values)

    run_rows(fill, indptr, threads=request.threads)
    return Rows(indptr, values)


def draw_thinned(
    plan: Plan, means: Float64s, keep: Callable[[Rows, Int64s], Bools], request: Request
) -> Rows:
    """Draw Poisson numbers of edges, and keep those that `keep(edges, counts by cell)` marks.

    They come in batches, so memory follows what is kept. Call `request.afford` first.
    """
    batches = int(means @ plan.sizes // _BATCH_VALUES) + 1

    def batch(_: int) -> Rows:
        counts = request.rng.poisson(means / batches)
        edges = draw_edges(plan, counts, request)
        return drop_rows(edges, np.flatnonzero(~keep(edges, counts)), request.threads)

    parts = list(run(batch, batches, threads=1, progress="sampling" if batches > 1 else None))
    return parts[0] if batches == 1 else join_rows(parts)


def _pools(rule: int, members: Rows, alias: AliasTable) -> Pools:
    unused = np.empty(0, np.int64)
    return Pools(rule, members.values, alias, unused, np.empty((0, 0)), unused)


@inner
def _draw_product(
    stream: Stream, pools: Pools, pool: int, taken: Out[Bools], out: Out[Int32s]
) -> None:
    lowest = pools.alias.bounds[pool]
    if len(out) > pools.quick[pool]:
        own = pools.table[:, pools.columns[pool] : pools.columns[pool + 1]]
        draw_weighted_subset(stream, own, 0, out)
        for position in range(len(out)):
            out[position] += lowest
        return
    repeated = True
    while repeated:
        repeated = False
        for position in range(len(out)):
            out[position] = draw_weighted(stream, pools.alias, pool)
        for position in range(len(out)):
            repeated |= taken[np.uint64(out[position] - lowest)]
            taken[np.uint64(out[position] - lowest)] = True
        for position in range(len(out)):
            taken[np.uint64(out[position] - lowest)] = False


@inner
def _draw_members(
    stream: Stream, pools: Pools, composition: Int32s, taken: Out[Bools], out: Out[Int32s]
) -> None:
    if pools.rule == UNIFORM:
        draw_set(stream, pools.alias.bounds, composition, taken, out)
    elif pools.rule == REPLACING:
        for position in range(len(out)):
            out[position] = draw_weighted(stream, pools.alias, composition[position])
    else:
        start = 0
        for stop in range(1, len(out) + 1):
            if stop == len(out) or composition[stop] != composition[start]:
                _draw_product(stream, pools, composition[start], taken, out[start:stop])
                start = stop


@inner
def _one_class(plan: Plan, items: Int32s) -> bool:
    first = plan.codes[np.uint32(plan.pools.nodes[np.uint32(items[0])])]
    for position in range(1, len(items)):
        if plan.codes[np.uint32(plan.pools.nodes[np.uint32(items[position])])] != first:
            return False
    return True


@kernel
def _draw_edges(
    key: Key,
    plan: Plan,
    ends: Int64s,
    cell: int,
    start: int,
    stop: int,
    indptr: Int64s,
    composition: Out[Int32s],
    taken: Out[Bools],
    values: Out[Int32s],
) -> None:
    stream = open_stream(key, start)
    row = start
    while row < stop:
        state, last, own = (
            plan.walk.starts[cell],
            min(stop, ends[cell]),
            composition[: plan.sizes[cell]],
        )
        for position in range(len(own) if row < last else 0):
            if state == LISTED:
                own[position] = plan.keys.values[plan.keys.indptr[cell] + position]
            else:
                own[position] = len(plan.pools.alias.bounds) - 2
        while row < last:
            members = values[indptr[row] : indptr[row + 1]]
            draw_composition(stream, plan.walk, state, own)
            _draw_members(stream, plan.pools, own, taken, members)
            if state != MIXED or not _one_class(plan, members):
                row += 1
        cell += 1
    drawn = values[indptr[start] : indptr[stop]]
    for position in range(len(drawn)):
        drawn[position] = plan.pools.nodes[np.uint32(drawn[position])]
