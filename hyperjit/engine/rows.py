"""Ragged rows of integers, stored as offsets (`indptr`) and values."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hyperjit.engine.arrays import Array, Bools, Float64s, Int32s, Int64s, Out
from hyperjit.engine.jit import inner, kernel
from hyperjit.engine.jit.intrinsics import prefetch
from hyperjit.engine.ragged import items_per_chunk, run_rows
from hyperjit.engine.random import Key, open_stream, shuffle
from hyperjit.engine.threads import run, run_chunks, thread_count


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


def as_rows(members: Int32s) -> Rows:
    """A table, whose rows are equally long."""
    return Rows(np.arange(len(members) + 1) * members.shape[1], members.ravel())


def row_of_values(indptr: Int64s) -> Int32s:
    """The row that each value is in."""
    return np.repeat(np.arange(len(indptr) - 1, dtype=np.int32), np.diff(indptr))


def count_values(values: Int32s, bound: int) -> Int64s:
    """`numpy.bincount`, without its 64-bit copy of the input."""
    counts = np.zeros(bound, np.int64)
    _count_values(values, counts)
    return counts


def total_by_value(rows: Rows, terms: Float64s, bound: int) -> Float64s:
    """For each value below `bound`, the sum of the terms of the rows that hold it."""
    totals = np.zeros(bound)
    _add_to_values(rows, np.ascontiguousarray(terms, np.float64), totals)
    return totals


def group_by(keys: Int32s, bound: int) -> Rows:
    """Row g lists, in order, the positions whose key is g."""
    return transpose(Rows(np.arange(len(keys) + 1), keys), bound)


def transpose(rows: Rows, bound: int, threads: int | None = 1) -> Rows:
    """Row v lists, in order, the rows that hold value v."""
    # Each part has cursors of its own, which must not outweigh its values.
    total = len(rows.values)
    parts = max(min(thread_count(threads), total // max(4 * bound, items_per_chunk(values=2))), 1)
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
    starts, packed = _packed(indptr, chosen)
    return packed, np.repeat(starts - packed[:-1], np.diff(packed)) + np.arange(packed[-1])


def take_rows(rows: Rows, chosen: Array, threads: int | None = 1) -> Rows:
    """The rows picked by a mask or by indices."""
    starts, indptr = _packed(rows.indptr, chosen)
    values = np.empty(indptr[-1], np.int32)

    def copy(start: int, stop: int) -> None:
        _copy_rows(rows.values, starts[start:stop], indptr[start : stop + 1], values)

    run_rows(copy, indptr, threads=threads)
    return Rows(indptr, values)


def drop_rows(rows: Rows, dropped: Int64s, threads: int | None) -> Rows:
    """All rows but those listed, in ascending order, in `dropped`.

    It copies whole runs of rows, which is three times as fast as `take_rows` if few are dropped.
    """
    if not len(dropped):
        return rows
    count = len(rows.indptr) - 1
    lost = offsets(rows.indptr[dropped + 1] - rows.indptr[dropped])
    indptr = np.zeros(count + 1 - len(dropped), np.int64)
    values = np.empty(len(rows.values) - lost[-1], np.int32)

    def copy(start: int, stop: int) -> None:
        low, high = np.searchsorted(dropped, [start, stop])
        place = rows.indptr[start] - lost[low]
        _copy_kept(rows, start, stop, dropped[low:high], place, indptr[start - low + 1 :], values)

    run_chunks(copy, count, items_per_chunk(values=4), threads=threads)
    return Rows(indptr, values)


def _packed(indptr: Int64s, chosen: Array) -> tuple[Int64s, Int64s]:
    starts = indptr[:-1][chosen]
    return starts, offsets(indptr[1:][chosen] - starts)


def join_rows(parts: Sequence[Rows]) -> Rows:
    sizes = np.concatenate([np.empty(0, np.int64), *(np.diff(part.indptr) for part in parts)])
    values = np.concatenate([np.empty(0, np.int32), *(part.values for part in parts)])
    return Rows(offsets(sizes), values)


def repeats_in_rows(rows: Rows, bound: int) -> Bools:
    """Mark each value, all below `bound`, that stands earlier in its row too."""
    repeated = np.empty(len(rows.values), np.bool_)
    _mark_repeats(rows.indptr, rows.values, np.full(bound, -1, np.int32), repeated)
    return repeated


def shuffle_rows(rows: Rows, key: Key) -> Int32s:
    """The values, with each row in a uniformly random order."""
    values = rows.values.copy()
    _shuffle_rows(key, rows.indptr, values)
    return values


def renumber(values: Int32s, numbers: Int32s) -> Int32s:
    """`numbers[values]`, without NumPy's 64-bit copy of the values."""
    out = np.empty(len(values), np.int32)
    _renumber(values, numbers, out)
    return out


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

    parts = run_chunks(one, total, chunk, threads=threads)
    places = np.cumsum([(0, 0), *((len(sizes), len(values)) for sizes, values in parts)], axis=0)
    joined = Rows(np.zeros(places[-1, 0] + 1, np.int64), np.empty(places[-1, 1], np.int32))

    def join(start: int, stop: int) -> None:
        for (sizes, values), (row, place) in zip(
            parts[start:stop], places[start:stop], strict=True
        ):
            _accumulate(sizes, place, joined.indptr[row + 1 :])
            joined.values[place : place + len(values)] = values

    run_rows(join, places[:, 1], threads=threads)
    return joined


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
        for position in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            value = np.uint32(values[position])
            out[position], last_row[value] = last_row[value] == row, row


@kernel
def _shuffle_rows(key: Key, indptr: Int64s, values: Out[Int32s]) -> None:
    stream = open_stream(key, 0)
    for row in range(len(indptr) - 1):
        shuffle(stream, values[indptr[row] : indptr[row + 1]], indptr[row + 1] - indptr[row] - 1)


@kernel
def _renumber(values: Int32s, numbers: Int32s, out: Out[Int32s]) -> None:
    for position in range(len(values)):
        out[position] = numbers[np.uint32(values[position])]


@kernel
def _accumulate(sizes: Int32s, total: int, ends: Out[Int64s]) -> None:
    for row in range(len(sizes)):
        total += sizes[row]
        ends[row] = total


@kernel
def _add_to_values(rows: Rows, terms: Float64s, totals: Out[Float64s]) -> None:
    (indptr, values), last = rows, np.uint64(len(rows.values) - 1)
    for row in range(len(terms)):
        term = terms[row]
        for place in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            prefetch(totals, values[min(place + np.uint64(48), last)])
            totals[np.uint32(values[place])] += term


@kernel
def _copy_rows(source: Int32s, starts: Int64s, indptr: Int64s, values: Out[Int32s]) -> None:
    for row in range(len(starts)):
        prefetch(source, starts[np.uint64(min(row + 16, len(starts) - 1))])
        shift = np.uint64(starts[row] - indptr[row])
        for place in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            values[place] = source[place + shift]


@kernel
def _copy_kept(
    rows: Rows,
    start: int,
    stop: int,
    dropped: Int64s,
    place: int,
    ends: Out[Int64s],
    values: Out[Int32s],
) -> None:
    written = 0
    for gap in range(len(dropped) + 1):
        end = dropped[gap] if gap < len(dropped) else stop
        shift = place - rows.indptr[start]
        for row in range(start, end):
            ends[np.uint64(written + row - start)] = rows.indptr[np.uint64(row + 1)] + shift
        for position in range(rows.indptr[start], rows.indptr[end]):
            values[np.uint64(position + shift)] = rows.values[np.uint64(position)]
        written, place, start = written + end - start, rows.indptr[end] + shift, end + 1
