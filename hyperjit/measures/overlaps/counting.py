"""Count overlaps block by block, by the cheapest mix of list scans and subset counts."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from hyperjit.core import checks
from hyperjit.engine.arrays import Int32s, Int64s, Matrix, Out
from hyperjit.engine.intrinsics import prefetch
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.ragged import per_thread
from hyperjit.engine.rows import (
    Rows,
    count_values,
    first_equal_rows,
    group_by,
    offsets,
    take_rows,
    transpose,
)
from hyperjit.engine.threads import run
from hyperjit.measures.overlaps.arrivals import Arrivals
from hyperjit.measures.overlaps.subsets import (
    Subsets,
    count_by_subsets,
    join_subsets,
    number_subsets,
    prefetch_subsets,
)

T = TypeVar("T")

METHODS = ("auto", "scan", "merged", "subsets")
_LARGEST_SMALL = 16
_BLOCK_STEPS, _BLOCK_EDGES = 2e7, 8192


class Block(NamedTuple):
    """Part of the overlap table: rows `indptr[q]:indptr[q + 1]` belong to edge `edges[q]`."""

    edges: Int64s
    indptr: Int64s
    cells: Int32s
    counts: Int32s


class _Index(NamedTuple):
    """A kind is a distinct edge. They are numbered by first arrival, so each list ascends."""

    edges: Rows
    history: int
    kind_of: Int32s
    cell_base: Int64s
    kind_base: Int32s
    lists: Rows
    large_lists: Rows
    subsets: Subsets


class _State(NamedTuple):
    """One thread's counts of the first `joined[0]` edges, which are of `joined[1]` kinds."""

    joined: Out[Int64s]
    copies: Out[Int32s]
    holders: Out[Matrix[Int32s]]
    sums: Out[Matrix[Int64s]]
    hits: Out[Int32s]
    met: Out[Int32s]
    tally: Out[Int32s]
    cells: Out[Int32s]
    counts: Out[Int32s]


class OverlapCounter:
    """The plan for counting the rows of the `asked` edges (ascending; by default all).

    Pairs of edges that both have at most `largest_small` nodes go through subset counts, and the
    other pairs through the lists of their nodes. `steps` is the estimated cost, in list steps.
    """

    def __init__(self, arrivals: Arrivals, asked: Int64s | None = None, method: str = "auto"):
        checks.choice("method", method, METHODS)
        self.arrivals = arrivals
        self.asked = np.arange(len(arrivals)) if asked is None else asked
        self._kinds, self._kind_of = _distinct(arrivals, merge=method != "scan")
        costs = self._costs()
        if method == "subsets":
            self.largest_small = int(np.flatnonzero(np.isfinite(costs[:7]))[-1])
        else:
            self.largest_small = int(costs.argmin()) if method == "auto" else 0
        self.steps = float(costs[self.largest_small])

    def map(
        self, use: Callable[[Block], T], *, threads: int | None, force: bool = False
    ) -> Iterator[T]:
        """Call `use` on each block, on its thread. The blocks do not depend on the threads."""
        checks.affordable("counting the overlaps", steps=self.steps, force=force)
        index = self._index(threads)
        # A thread's blocks ascend, so its counts carry over from one to the next.
        state = per_thread(lambda: self._new_state(index.subsets))
        length = int(np.clip(_BLOCK_STEPS * len(self.asked) / (self.steps + 1), 1, _BLOCK_EDGES))

        def one(number: int) -> T:
            return use(_block(index, state(), self.asked[number * length :][:length]))

        title = "overlaps" if self.steps > 1e9 else None
        return run(one, -(-len(self.asked) // length), threads=threads, progress=title)

    def _costs(self) -> np.ndarray:
        """The cost of each choice of `largest_small`; infinite if its subsets would not fit."""
        arrivals, limits = self.arrivals, np.arange(_LARGEST_SMALL + 1)
        asks = count_values(self._kind_of[self.asked], len(self._kinds.indptr) - 1)
        classes = np.minimum(np.diff(self._kinds.indptr), _LARGEST_SMALL + 1).astype(np.int32)
        by_size = group_by(classes, _LARGEST_SMALL + 2)
        meetings = np.zeros(_LARGEST_SMALL + 2, np.int64)
        listed = int(self._kind_of[: arrivals.history].max(initial=-1)) + 1
        tallies = np.zeros((arrivals.num_nodes, 2), np.int32)
        _count_meetings(self._kinds, by_size, asks, listed, tallies, meetings)
        numbered = np.cumsum(np.diff(by_size.indptr)[:-1] * 2.0**limits)
        visits = np.bincount(classes, asks, _LARGEST_SMALL + 2)[:-1] * (2.0**limits + 3 * limits)
        costs = (
            (meetings[-1] - meetings[:-1]) / 2 + 6 * numbered + np.cumsum(visits) * (2 + limits / 5)
        )
        room = min(32 * len(arrivals.rows.values) + 2**24, checks.MAX_COUNT)
        return np.where(numbered <= room, costs, np.inf)

    def _index(self, threads: int | None) -> _Index:
        arrivals, kinds = self.arrivals, self._kinds
        sizes, base = np.diff(kinds.indptr), arrivals.cells.base
        large_lists = lists = transpose(kinds, arrivals.num_nodes)
        if self.largest_small:
            large = np.flatnonzero(sizes > self.largest_small).astype(np.int32)
            indptr, places = transpose(take_rows(kinds, large), arrivals.num_nodes)
            large_lists = Rows(indptr, large[places])
        copies = count_values(self._kind_of, len(sizes))
        return _Index(
            arrivals.rows,
            arrivals.history,
            self._kind_of,
            base,
            base.take(sizes, mode="clip").astype(np.int32),
            lists,
            large_lists,
            number_subsets(kinds, lists, copies, self.largest_small, threads),
        )

    def _new_state(self, subsets: Subsets) -> _State:
        width, cells = self.largest_small, len(self.arrivals.cells.size)
        copies, hits, met = np.zeros((3, len(self._kinds.indptr)), np.int32)
        holders = np.zeros((subsets.num_ids, width), np.int32)
        sums, tally = np.zeros((width + 1, width), np.int64), np.zeros(cells, np.int32)
        buffers = np.empty((2, 2 * cells + 2**18), np.int32)
        return _State(np.zeros(2, np.int64), copies, holders, sums, hits, met, tally, *buffers)


def _distinct(arrivals: Arrivals, *, merge: bool) -> tuple[Rows, Int32s]:
    """The distinct edges, and which of them each edge is."""
    numbers = np.arange(len(arrivals), dtype=np.int32)
    first = first_equal_rows(arrivals.rows, arrivals.num_nodes) if merge else numbers
    if (new := first == numbers).all():
        return arrivals.rows, numbers
    values = arrivals.rows.values[np.repeat(new, arrivals.sizes)]
    return Rows(offsets(arrivals.sizes[new]), values), (np.cumsum(new, dtype=np.int32) - 1)[first]


def _block(index: _Index, state: _State, edges: Int64s) -> Block:
    lengths, done, parts = np.empty(len(edges), np.int64), 0, []
    while done < len(edges):
        count = _count_rows(index, state, edges[done:], lengths[done:])
        rows = lengths[done : done + count].sum()
        parts.append(np.stack([state.cells[:rows], state.counts[:rows]]))
        done += count
    return Block(edges, offsets(lengths), *(parts[0] if len(parts) == 1 else np.hstack(parts)))


@kernel
def _count_meetings(
    kinds: Rows,
    by_size: Rows,
    asks: Int64s,
    listed: int,
    tallies: Out[Matrix[Int32s]],
    out: Out[Int64s],
) -> None:
    """`out[j]`: over nodes, asked edges times listed kinds, both of at most j nodes."""
    total = 0
    for size in range(len(out)):
        for kind in by_size.values[by_size.indptr[size] : by_size.indptr[size + 1]]:
            is_listed = np.int64(kind < listed)
            for node in kinds.values[kinds.indptr[kind] : kinds.indptr[kind + 1]]:
                total += asks[kind] * tallies[node, 1]
                tallies[node, 0] += asks[kind]
                total += is_listed * tallies[node, 0]
                tallies[node, 1] += is_listed
        out[size] = total


@kernel
def _count_rows(index: _Index, state: _State, asked: Int64s, lengths: Out[Int64s]) -> int:
    """Write rows until the buffers may not hold another edge's. Returns the edges done."""
    indptr, largest_small, used = index.edges.indptr, state.holders.shape[1], 0
    for done in range(len(asked)):
        if used + len(state.tally) >= len(state.cells):
            return done
        edge, start = asked[done], used
        _advance(index, state, min(edge, index.history))
        members = index.edges.values[indptr[edge] : indptr[edge + 1]]
        small = len(members) <= largest_small
        if small:
            ahead = index.kind_of[asked[min(done + 4, len(asked) - 1)]]
            prefetch(index.subsets.ids, index.subsets.starts[ahead])
            ahead = index.kind_of[asked[min(done + 2, len(asked) - 1)]]
            prefetch_subsets(index.subsets, ahead, state.holders)
            used = _write_small(index, state, index.kind_of[edge], len(members), used)
        lists = index.large_lists if small else index.lists
        if len(lists.values):
            used = _write_scanned(lists, index.kind_base, state, members, used)
        lengths[done] = used - start
    return len(asked)


@inner
def _advance(index: _Index, state: _State, stop: int) -> None:
    for edge in range(state.joined[0], stop):
        kind, size = index.kind_of[edge], index.edges.indptr[edge + 1] - index.edges.indptr[edge]
        state.copies[kind] += 1
        state.joined[1] = max(state.joined[1], kind + 1)
        join_subsets(index.subsets, kind, size, state.holders)
    state.joined[0] = stop


@inner
def _write_small(index: _Index, state: _State, kind: int, size: int, used: int) -> int:
    count_by_subsets(index.subsets, kind, size, state.holders, state.sums)
    for overlap in range(1, size + 1):
        for other in range(overlap, min(state.sums.shape[1] + 1, len(index.cell_base))):
            count = state.sums[np.uint32(overlap), np.uint32(other - 1)]
            state.cells[np.uint64(used)] = index.cell_base[np.uint32(other)] + overlap
            state.counts[np.uint64(used)] = count
            used += count > 0
    return used


@inner
def _write_scanned(
    lists: Rows, kind_base: Int32s, state: _State, members: Int32s, used: int
) -> int:
    arrived, met, start = state.joined[1], 0, used
    for node in members:
        for position in range(lists.indptr[node], lists.indptr[node + 1]):
            kind = np.uint32(lists.values[np.uint64(position)])
            if kind >= arrived:
                break
            hits = state.hits[kind]
            state.met[np.uint64(met)], state.hits[kind] = kind, hits + 1
            met += hits == 0
    for position in range(met):
        kind = np.uint32(state.met[position])
        cell = np.uint32(kind_base[kind] + state.hits[kind])
        tally = state.tally[cell]
        state.cells[np.uint64(used)], state.tally[cell] = cell, tally + state.copies[kind]
        used += tally == 0
        state.hits[kind] = 0
    for row in range(start, used):
        cell = np.uint32(state.cells[row])
        state.counts[row], state.tally[cell] = state.tally[cell], 0
    return used
