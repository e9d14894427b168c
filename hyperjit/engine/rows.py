"""Ragged rows of integers, stored as offsets (`indptr`) and values."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hyperjit.engine.arrays import Array, Bools, Int32s, Int64s, Out
from hyperjit.engine.hashing import set_key
from hyperjit.engine.intrinsics import prefetch
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.threads import run, run_chunks, thread_count

_SMALLEST_PART = 1 << 18


class Rows(NamedTuple):
    indptr: Int64s
    values: Int32s


class RowWriter(NamedTuple):
    """Where a kernel puts rows whose number it does not know. `used` counts rows and values."""

    sizes: Out[Int32s]
    values: Out[Int32s]
    used: Out[Int64s]


def offsets(sizes: Array) -> Int64s:
    indptr = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=indptr[1:])
    return indptr


def row_of_values(indptr: Int64s) -> Int32s:
    """The row that each value is in."""
    return np.repeat(np.arange(len(indptr) - 1, dtype=np.int32), np.diff(indptr))


def count_values(values: Int32s, bound: int) -> Int64s:
    """`numpy.bincount`, without its 64-bit copy of the input."""
    counts = np.zeros(bound, np.int64)
    _count_values(values, counts)
    return counts


def group_by(keys: Int32s, bound: int) -> Rows:
    """Row g lists, in order, the positions whose key is g."""
    return transpose(Rows(np.arange(len(keys) + 1), keys), bound)


def transpose(rows: Rows, bound: int, threads: int | None = 1) -> Rows:
    """Row v lists, in order, the rows that hold value v."""
    # Each part has cursors of its own, which must not outweigh its values.
    total = len(rows.values)
    parts = max(min(thread_count(threads), total // max(4 * bound, _SMALLEST_PART)), 1)
    cuts = [*np.searchsorted(rows.indptr, np.arange(parts) * total // parts), len(rows.indptr) - 1]

    def count(part: int) -> Int64s:
        start, stop = rows.indptr[cuts[part : part + 2]]
        return count_values(rows.values[start:stop], bound)

    def scatter(part: int) -> None:
        _scatter_rows(*rows, cuts[part], cuts[part + 1], cursors[part], values)

    cursors = list(run(count, parts, threads=parts))
    indptr = offsets(sum(cursors[1:], cursors[0]))
    for cursor, end in zip(cursors[::-1], [indptr[1:], *cursors[:0:-1]], strict=True):
        np.subtract(end, cursor, out=cursor)
    values = np.empty(total, np.int32)
    list(run(scatter, parts, threads=parts))
    return Rows(indptr, values)


def row_positions(indptr: Int64s, chosen: Array) -> tuple[Int64s, Int64s]:
    """The offsets of the chosen rows laid end to end, and where each of their values is now."""
    starts = indptr[:-1][chosen]
    sizes = indptr[1:][chosen] - starts
    packed = offsets(sizes)
    return packed, np.repeat(starts - packed[:-1], sizes) + np.arange(packed[-1])


def take_rows(rows: Rows, chosen: Array) -> Rows:
    """The rows picked by a mask or by indices."""
    indptr, positions = row_positions(rows.indptr, chosen)
    return Rows(indptr, rows.values[positions])


def join_rows(parts: Sequence[Rows]) -> Rows:
    sizes = np.concatenate([np.empty(0, np.int64), *(np.diff(part.indptr) for part in parts)])
    values = np.concatenate([np.empty(0, np.int32), *(part.values for part in parts)])
    return Rows(offsets(sizes), values)


def repeats_in_rows(rows: Rows, bound: int) -> Bools:
    """Mark each value, all below `bound`, that stands earlier in its row too."""
    repeated = np.empty(len(rows.values), np.bool_)
    _mark_repeats(rows.indptr, rows.values, np.full(bound, -1, np.int32), repeated)
    return repeated


def first_equal_rows(rows: Rows, bound: int) -> Int32s:
    """For each row, the first row with the same values in any order. Values are below `bound`."""
    count = len(rows.indptr) - 1
    table = np.full(1 << (2 * count).bit_length(), -1, np.int32)
    first, tally = np.empty(count, np.int32), np.zeros(bound, np.int32)
    _match_rows(rows.indptr, rows.values, np.empty(count, np.int64), table, tally, first)
    return first


def distinct_rows(rows: Rows, bound: int) -> Rows:
    """Keep the first of each group of equal rows."""
    first = first_equal_rows(rows, bound)
    kept = first == np.arange(len(first))
    return rows if kept.all() else take_rows(rows, kept)


def collect_rows(
    fill: Callable[[int, int, RowWriter], object],
    total: int,
    chunk: int,
    *,
    rows_per_item: float,
    values_per_item: float,
    threads: int | None,
) -> Rows:
    """Join what `fill(start, stop, writer)` writes for each chunk of `total` work items.

    The two estimates size the buffers. A chunk that outgrows its buffers runs once more with larger
    ones, so `fill` must write the same rows each time.
    """

    def one(start: int, stop: int) -> tuple[Int32s, Int32s]:
        room = [int(1.2 * rate * (stop - start)) + 256 for rate in (rows_per_item, values_per_item)]
        while True:
            sizes, values, used = *(np.empty(n, np.int32) for n in room), np.zeros(2, np.int64)
            fill(start, stop, RowWriter(sizes, values, used))
            if used[0] <= room[0] and used[1] <= room[1]:
                return sizes[: used[0]], values[: used[1]]
            room = used.tolist()

    parts = [(np.empty(0, np.int32),) * 2, *run_chunks(one, total, chunk, threads=threads)]
    sizes, values = (np.concatenate(column) for column in zip(*parts, strict=True))
    return Rows(offsets(sizes), values)


@inner
def write_row(writer: RowWriter, values: Int32s) -> None:
    row, start = writer.used[0], writer.used[1]
    if row < len(writer.sizes) and start + len(values) <= len(writer.values):
        writer.sizes[row] = len(values)
        for position in range(len(values)):
            writer.values[start + position] = values[position]
    writer.used[0] = row + 1
    writer.used[1] = start + len(values)


@kernel
def _count_values(values: Int32s, counts: Out[Int64s]) -> None:
    for position in range(len(values)):
        counts[np.uint32(values[position])] += 1


@kernel
def _scatter_rows(
    indptr: Int64s, values: Int32s, start: int, stop: int, cursor: Out[Int64s], out: Out[Int32s]
) -> None:
    last = len(values) - 1
    for row in range(start, stop):
        for position in range(indptr[row], indptr[row + 1]):
            prefetch(cursor, values[np.uint64(min(position + 48, last))])
            prefetch(out, cursor[np.uint32(values[np.uint64(min(position + 24, last))])])
            value = np.uint32(values[np.uint64(position)])
            out[np.uint64(cursor[value])] = row
            cursor[value] += 1


@kernel
def _mark_repeats(indptr: Int64s, values: Int32s, last_row: Out[Int32s], out: Out[Bools]) -> None:
    for row in range(len(indptr) - 1):
        for position in range(indptr[row], indptr[row + 1]):
            out[position] = last_row[values[position]] == row
            last_row[values[position]] = row


@kernel
def _match_rows(
    indptr: Int64s,
    values: Int32s,
    keys: Out[Int64s],
    table: Out[Int32s],
    tally: Out[Int32s],
    first: Out[Int32s],
) -> None:
    mask = len(table) - 1
    for row in range(len(first)):
        keys[row] = set_key(values[indptr[row] : indptr[row + 1]])
    for row in range(len(first)):
        prefetch(table, keys[min(row + 16, len(first) - 1)] & mask)
        slot = keys[row] & mask
        while table[slot] >= 0:
            other = table[slot]
            if keys[other] == keys[row] and _same_values(
                values[indptr[row] : indptr[row + 1]],
                values[indptr[other] : indptr[other + 1]],
                tally,
            ):
                break
            slot = (slot + 1) & mask
        if table[slot] < 0:
            table[slot] = row
        first[row] = table[slot]


@inner
def _same_values(left: Int32s, right: Int32s, tally: Out[Int32s]) -> bool:
    if len(left) != len(right):
        return False
    for position in range(len(left)):
        tally[left[position]] += 1
        tally[right[position]] -= 1
    same = True
    for position in range(len(left)):
        same &= tally[left[position]] == 0
        tally[left[position]] = 0
    for position in range(len(right)):
        tally[right[position]] = 0
    return same
