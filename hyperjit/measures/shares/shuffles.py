"""Count alike mates under 64 shuffles of the classes at once.

Each node has a row with its class in each shuffle, or *lane*. A member then costs one read for all
of them, and the loops over the lanes compile to vector instructions. A class is one byte, so
that a row is one cache line. With over 256 classes, a second table holds the higher byte.
"""

from typing import NamedTuple

import numpy as np

from hyperjit.core.columns import inverse
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels
from hyperjit.engine.arrays import Bytes, Cube, Float64s, Int32s, Int64s, Matrix, Out, UInt64s
from hyperjit.engine.arrays import aligned_zeros as zeros
from hyperjit.engine.jit import inner, kernel
from hyperjit.engine.jit.intrinsics import is_raised, prefetch
from hyperjit.engine.lanes import shuffle_lanes
from hyperjit.engine.ragged import per_thread
from hyperjit.engine.random import Key
from hyperjit.engine.rows import Rows, renumber, take_rows
from hyperjit.engine.threads import Stop, interruptible
from hyperjit.measures.shares.groups import Groups
from hyperjit.measures.shares.rows import ShareRows

LANES = 64
MEMBERS, ALIKE = range(2)

_MOST_CODES = 1 << 16
_FEW_CLASSES, _LARGEST_BYTE, _RUN = 24, 255, 16
_CELLS_PER_INCIDENCE = 20


class _Blocks(NamedTuple):
    """Runs of groups with one stratum and one range of sizes.

    Block b is the groups from `bounds[b]`, and stratum s is the blocks from `strata[s]`.
    `cell_of[r, c]` is the row of class c in range r.
    """

    groups: Rows
    weights: Float64s
    bounds: Int64s
    strata: Int64s
    ranges: Int64s
    cell_of: Matrix[Int64s]
    num_cells: int


class _Scratch(NamedTuple):
    """By class and lane: a block's two totals, a stratum's shares, and an edge's members.

    For a run of groups, `side_by_side` has a row per place, and `held` counts one class.
    """

    totals: Out[Cube[Float64s]]
    shares: Out[Matrix[Float64s]]
    tally: Out[Matrix[Int32s]]
    side_by_side: Out[Matrix[Bytes]]
    held: Out[Bytes]


class ShuffledShares:
    """Each row's members, and their alike mates beyond the shares of their stratum."""

    def __init__(
        self, H: Hypergraph, labels: Labels, groups: Groups, rows: ShareRows, cells: Rows
    ) -> None:
        indptr, members = take_rows(H.rows, groups.edges)
        ranges = rows.range_of(np.diff(indptr))
        new_stratum = np.diff(groups.strata, prepend=-1, append=-2) != 0
        bounds = np.flatnonzero(new_stratum | (np.diff(ranges, prepend=-1, append=-2) != 0))
        self._steps = (len(bounds) * rows.num_classes + len(members)) * LANES
        self.affordable = rows.num_classes <= _MOST_CODES and self._steps <= LANES * (
            _CELLS_PER_INCIDENCE * H.num_incidences + 10_000
        )
        if self.affordable:
            every = np.meshgrid(np.arange(rows.num_classes), np.arange(rows.num_ranges))
            # Nodes are numbered in the order of their cells, so that a shuffle stays in cache.
            self._blocks = _Blocks(
                Rows(indptr, renumber(members, inverse(cells.values))),
                groups.weights,
                bounds,
                np.flatnonzero(new_stratum[bounds]),
                ranges[bounds[:-1]],
                rows.cell_of(*every),
                len(rows.cells),
            )
        self._codes, self._cells = labels.codes[cells.values], cells.indptr
        self._rows = rows
        shape = 1 + (rows.num_classes > 256), len(cells.values), LANES
        self._lanes = per_thread(lambda: zeros(*shape, dtype=np.uint8))

    def totals(self, key: Key | None) -> Cube[Float64s]:
        """By total, row and lane. Without a key, every lane holds the data's classes."""
        lanes, classes = self._lanes(), self._rows.num_classes
        for shift, table in zip((0, 8), lanes, strict=False):
            parts = (self._codes >> shift).astype(np.uint8)
            if key is None:
                table[:] = parts[:, None]
            else:
                _shuffle(key, self._cells, self._codes, parts, np.empty(LANES, np.uint64), table)
        scratch = _Scratch(
            zeros(2, classes, LANES),
            zeros(classes, LANES),
            zeros(classes, LANES, dtype=np.int32),
            zeros(_LARGEST_BYTE, _RUN * LANES, dtype=np.uint8),
            zeros(_RUN * LANES, dtype=np.uint8),
        )
        out = zeros(2, len(self._rows.code), LANES)
        interruptible(
            lambda stop: _count(self._blocks, lanes, scratch, out, stop), steps=self._steps
        )
        out[:, -1] = out[:, len(self._rows.code) - 1 - self._rows.num_ranges : -1].sum(axis=1)
        return out


@kernel
def _shuffle(
    key: Key,
    cells: Int64s,
    codes: Int32s,
    parts: Bytes,
    words: Out[UInt64s],
    out: Out[Matrix[Bytes]],
) -> None:
    shuffle_lanes(key, cells, codes, parts, words, out, LANES)


@kernel
def _count(
    blocks: _Blocks, lanes: Cube[Bytes], scratch: _Scratch, out: Out[Cube[Float64s]], stop: Stop
) -> None:
    """A stratum is counted whole for its shares, and again block by block if it has several."""
    for stratum in range(len(blocks.strata) - 1):
        first, last = blocks.strata[stratum], blocks.strata[stratum + 1]
        for turn in range(first - (last - first > 1), last):
            whole = turn < first or last - first == 1
            low, high = (first, last) if whole else (turn, turn + 1)
            _count_groups(blocks, blocks.bounds[low], blocks.bounds[high], lanes, scratch, stop)
            if whole:
                _find_shares(scratch)
            if turn >= first:
                _add_block(blocks, blocks.ranges[turn], scratch, out)


@inner
def _count_groups(
    blocks: _Blocks, first: int, last: int, lanes: Cube[Bytes], scratch: _Scratch, stop: Stop
) -> None:
    (indptr, members), totals, classes = blocks.groups, scratch.totals, len(scratch.shares)
    for code in range(classes):
        for lane in range(LANES):
            totals[MEMBERS, code, lane] = totals[ALIKE, code, lane] = 0.0
    while first < last and not is_raised(stop):
        size, weight, run = indptr[first + 1] - indptr[first], blocks.weights[first], 1
        few = classes <= _FEW_CLASSES and size <= _LARGEST_BYTE
        while few and run < min(_RUN, last - first) and blocks.weights[first + run] == weight:
            if indptr[first + run + 1] - indptr[first + run] != size:
                break
            run += 1
        if few:
            _count_by_class(members[indptr[first] :], run, size, weight, lanes, scratch)
        else:
            _count_by_member(members[indptr[first] :], size, weight, lanes, scratch)
        first += run


@inner
def _count_by_class(
    members: Int32s, run: int, size: int, weight: float, lanes: Cube[Bytes], scratch: _Scratch
) -> None:
    """A run of groups of one size and weight. Side by side, they make the loops long."""
    totals, side_by_side, held = scratch.totals, scratch.side_by_side, scratch.held
    source, target = lanes.view(np.uint64), side_by_side.view(np.uint64)  # eight lanes at a time
    for group in range(run):
        for place in range(size):
            node = _member(members, group * size + place, lanes)
            for word in range(LANES // 8):
                target[place, np.uint64(group * LANES // 8 + word)] = source[0, node, word]
    for code in range(len(scratch.shares)):
        for column in range(_RUN * LANES):
            held[column] = 0
        for place in range(size):
            for column in range(run * LANES):
                held[column] += np.uint8(side_by_side[place, column] == np.uint8(code))
        for lane in range(LANES):
            count = squares = np.int32(0)
            for group in range(_RUN):
                own = np.int32(held[group * LANES + lane])
                count, squares = np.int32(count + own), np.int32(squares + own * own)
            totals[MEMBERS, code, lane] += weight * count
            totals[ALIKE, code, lane] += weight / (size - 1) * np.int32(squares - count)


@inner
def _count_by_member(
    members: Int32s, size: int, weight: float, lanes: Cube[Bytes], scratch: _Scratch
) -> None:
    totals, tally, per_pair = scratch.totals, scratch.tally, 2.0 * weight / (size - 1)
    for place in range(size):
        node = _member(members, place, lanes)
        for lane in range(LANES):
            code = _code(lanes, node, lane)
            totals[MEMBERS, code, lane] += weight
            totals[ALIKE, code, lane] += per_pair * tally[code, lane]
            tally[code, lane] += 1
    for place in range(size):
        node = np.uint32(members[place])
        for lane in range(LANES):
            tally[_code(lanes, node, lane), lane] = 0


@inner
def _code(lanes: Cube[Bytes], node: np.uint32, lane: int) -> np.uint32:
    high = np.uint32(lanes[1, node, lane]) if len(lanes) > 1 else np.uint32(0)
    return np.uint32(high << np.uint32(8) | lanes[0, node, lane])


@inner
def _member(members: Int32s, place: int, lanes: Cube[Bytes]) -> np.uint32:
    ahead = LANES * np.int64(members[np.uint64(min(place + 32, len(members) - 1))])
    prefetch(lanes, ahead)
    prefetch(lanes, ahead + (len(lanes) - 1) * lanes.shape[1] * LANES)
    return np.uint32(members[np.uint64(place)])


@inner
def _find_shares(scratch: _Scratch) -> None:
    members, everyone = scratch.totals[MEMBERS], 0.0
    for code in range(len(members)):
        everyone += members[code, 0]
    for code in range(len(members)):
        for lane in range(LANES):
            scratch.shares[code, lane] = members[code, lane] * (1.0 / everyone)


@inner
def _add_block(
    blocks: _Blocks, size_range: int, scratch: _Scratch, out: Out[Cube[Float64s]]
) -> None:
    totals, classes, cells = scratch.totals, len(scratch.shares), blocks.num_cells
    for code in range(classes):
        for lane in range(LANES):
            totals[ALIKE, code, lane] -= totals[MEMBERS, code, lane] * scratch.shares[code, lane]
        cell = blocks.cell_of[size_range, code]
        for row in (cell if cell < cells else -1, cells + code, cells + classes + size_range):
            for total in range(2 if row >= 0 else 0):
                for lane in range(LANES):
                    out[total, np.uint64(row), lane] += totals[total, code, lane]
