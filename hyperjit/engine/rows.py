"""Ragged rows of integers, stored as offsets (`indptr`) and values."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hyperjit.engine.arrays import Array, Bools, Int32s, Int64s, Matrix, Out
from hyperjit.engine.hashing import member_key, set_key
from hyperjit.engine.intrinsics import prefetch
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.ragged import per_thread, run_rows
from hyperjit.engine.threads import run, run_chunks, thread_count

_SMALLEST_PART = 1 << 18
_CHUNK, _BUCKET, _MOST_BUCKETS = 1 << 17, 1 << 13, 1 << 10
_SUMS, _ROWS_PER_SUM = 2048, 128
_ROW = (1 << 31) - 1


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


def first_equal_rows(rows: Rows, bound: int, threads: int | None = 1) -> Int32s:
    """For each row, the first row with the same values in any order. Values are below `bound`."""
    first, tally = (
        _first_with_equal_key(rows, threads),
        per_thread(lambda: np.zeros(bound, np.int32)),
    )

    def confirm(start: int, stop: int) -> int:
        return _confirm(rows, start, stop, tally(), first)

    if sum(run_rows(confirm, rows.indptr, threads=threads)):
        # These share a key with a different row, and so can only equal each other.
        others = np.flatnonzero(first < 0)
        first[others] = others[first_equal_rows(take_rows(rows, others), bound)]
    return first


def distinct_rows(rows: Rows, bound: int) -> Rows:
    """Keep the first of each group of equal rows."""
    first = first_equal_rows(rows, bound)
    kept = first == np.arange(len(first))
    return rows if kept.all() else take_rows(rows, kept)


def _first_with_equal_key(rows: Rows, threads: int | None) -> Int32s:
    """The keys are dealt into buckets, so that each table fits the cache."""
    count = len(rows.indptr) - 1
    buckets = min(1 << (count // _BUCKET).bit_length(), _MOST_BUCKETS)
    words, first = np.empty(count, np.int64), np.empty(count, np.int32)
    bounds = np.zeros((-(-count // _CHUNK), buckets + 2), np.int64)

    def deal(start: int, stop: int) -> None:
        keys, sums = np.empty(stop - start, np.int64), np.empty(_SUMS + 1, np.int64)
        _deal(rows, start, sums, keys, bounds[start // _CHUNK], words, first)

    def probe(start: int, stop: int) -> None:
        table = np.empty(1 << int(8 * _BUCKET).bit_length(), np.int64)
        while not _probe(words, bounds, start, stop, table, first):
            table = np.empty(4 * len(table), np.int64)

    run_chunks(deal, count, _CHUNK, threads=threads)
    run_chunks(probe, buckets, 32, threads=threads)
    return first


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
def _accumulate(sizes: Int32s, total: int, ends: Out[Int64s]) -> None:
    for row in range(len(sizes)):
        total += sizes[row]
        ends[row] = total


@kernel
def _copy_rows(source: Int32s, starts: Int64s, indptr: Int64s, values: Out[Int32s]) -> None:
    for row in range(len(starts)):
        prefetch(source, starts[np.uint64(min(row + 16, len(starts) - 1))])
        shift = np.uint64(starts[row] - indptr[row])
        for place in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            values[place] = source[place + shift]


@kernel
def _deal(
    rows: Rows,
    start: int,
    sums: Out[Int64s],
    keys: Out[Int64s],
    bounds: Out[Int64s],
    words: Out[Int64s],
    first: Out[Int32s],
) -> None:
    """Sort one chunk by the low bits of its keys. A word is a key's high bits, and its row."""
    mask = len(bounds) - 3
    for row in range(0, len(keys), _ROWS_PER_SUM):
        ends = rows.indptr[start + row : start + min(row + _ROWS_PER_SUM, len(keys)) + 1]
        _set_keys(ends, rows.values, sums, keys[row:])
    for row in range(len(keys)):
        bounds[np.uint64((keys[row] & mask) + 2)] += 1
        first[np.uint64(start + row)] = start + row
    bounds[0] = start
    for bucket in range(1, len(bounds)):
        bounds[bucket] += bounds[bucket - 1]
    for row in range(len(keys)):
        cursor = np.uint64((keys[row] & mask) + 1)
        words[np.uint64(bounds[cursor])] = (keys[row] & ~_ROW) | (start + row)
        bounds[cursor] += 1


@inner
def _set_keys(ends: Int64s, values: Int32s, sums: Out[Int64s], keys: Out[Int64s]) -> None:
    """Loops over short ragged rows lose to branch misses, so take differences of a running sum."""
    held = values[ends[0] : ends[-1]]
    if len(held) >= len(sums):
        for row in range(len(ends) - 1):
            keys[row] = set_key(values[ends[row] : ends[row + 1]])
        return
    sums[0] = total = 0
    for place in range(len(held)):
        total += member_key(held[place])
        sums[place + 1] = total
    for row in range(len(ends) - 1):
        keys[row] = sums[np.uint64(ends[row + 1] - ends[0])] - sums[np.uint64(ends[row] - ends[0])]


@kernel
def _probe(
    words: Int64s,
    bounds: Matrix[Int64s],
    start: int,
    stop: int,
    table: Out[Int64s],
    first: Out[Int32s],
) -> bool:
    """Say whether the table had room for each bucket's distinct keys."""
    for bucket in range(start, stop):
        slots, listed, distinct = 4, 0, 0
        for chunk in range(len(bounds)):
            listed += bounds[chunk, bucket + 1] - bounds[chunk, bucket]
        while slots < min(4 * listed, len(table)):
            slots *= 2
        for slot in range(slots):
            table[slot] = -1  # no word, since no row has the number _ROW
        for chunk in range(len(bounds)):
            for place in range(bounds[chunk, bucket], bounds[chunk, bucket + 1]):
                word = words[np.uint64(place)]
                at = np.uint64((word >> 31) & (slots - 1))
                while table[at] != -1 and (table[at] ^ word) >> 31:
                    at = (at + np.uint64(1)) & np.uint64(slots - 1)
                if table[at] != -1:
                    first[word & _ROW] = table[at] & _ROW
                    continue
                table[at], distinct = word, distinct + 1
                if 2 * distinct > slots:
                    return False
    return True


@kernel
def _confirm(rows: Rows, start: int, stop: int, tally: Out[Int32s], first: Out[Int32s]) -> int:
    """Mark with -1, and count, the rows that differ from their `first`."""
    (indptr, values), refuted = rows, 0
    for row in range(start, stop):
        other = first[row]
        if other != row:
            prefetch(indptr, first[min(row + 16, stop - 1)])
            prefetch(values, indptr[first[min(row + 8, stop - 1)]])
            own, earlier = (
                values[indptr[row] : indptr[row + 1]],
                values[indptr[other] : indptr[other + 1]],
            )
            if not _same_values(own, earlier, tally):
                first[row], refuted = -1, refuted + 1
    return refuted


@inner
def _same_values(left: Int32s, right: Int32s, tally: Out[Int32s]) -> bool:
    if len(left) != len(right):
        return False
    alike = 0
    while alike < len(left) and left[alike] == right[alike]:
        alike += 1
    for position in range(alike, len(left)):
        tally[left[position]] += 1
        tally[right[position]] -= 1
    same = True
    for position in range(alike, len(left)):
        same &= tally[left[position]] == 0
        tally[left[position]] = 0
    for position in range(alike, len(right)):
        tally[right[position]] = 0
    return same
