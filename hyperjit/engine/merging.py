"""Merge equal rows on many threads, when few of them are equal.

The rows' keys are dealt into buckets that fit the cache, and only rows that clash are compared.
"""

import numpy as np

from hyperjit.engine.arrays import Bools, Int32s, Int64s, Matrix, Out
from hyperjit.engine.hashing import set_key
from hyperjit.engine.kernel import kernel
from hyperjit.engine.rows import Rows, first_equal_rows, offsets, take_rows
from hyperjit.engine.threads import run_chunks

_CHUNK = 1 << 17
_BUCKET = 1 << 13
_MOST_BUCKETS = 1 << 10
_ROW = (1 << 31) - 1


def merge_rows(rows: Rows, bound: int, threads: int | None) -> Rows:
    """Keep the first of each group of rows with the same values, all below `bound`."""
    return drop_rows(rows, repeated_rows(rows, bound, threads), threads)


def repeated_rows(rows: Rows, bound: int, threads: int | None) -> Int64s:
    """The rows, in order, that have the same values as an earlier one."""
    suspects = _clashing_rows(rows, threads)
    if not len(suspects):
        return suspects
    first = first_equal_rows(take_rows(rows, suspects), bound)
    return suspects[first != np.arange(len(first))]


def drop_rows(rows: Rows, dropped: Int64s, threads: int | None) -> Rows:
    """All rows but those listed, in ascending order, in `dropped`."""
    if not len(dropped):
        return rows
    count = len(rows.indptr) - 1
    lost = offsets(rows.indptr[dropped + 1] - rows.indptr[dropped])
    indptr = np.zeros(count + 1 - len(dropped), np.int64)
    values = np.empty(len(rows.values) - lost[-1], np.int32)

    def copy(start: int, stop: int) -> None:
        low, high = np.searchsorted(dropped, [start, stop])
        place = rows.indptr[start] - lost[low]
        _copy_rows(rows, start, stop, dropped[low:high], place, indptr[start - low + 1 :], values)

    run_chunks(copy, count, _CHUNK, threads=threads)
    return Rows(indptr, values)


def _clashing_rows(rows: Rows, threads: int | None) -> Int64s:
    count = len(rows.indptr) - 1
    buckets = min(1 << (count // _BUCKET).bit_length(), _MOST_BUCKETS)
    words, clashing = np.empty(count, np.int64), np.zeros(count, np.bool_)
    bounds = np.zeros((-(-count // _CHUNK), buckets + 2), np.int64)

    def deal(start: int, stop: int) -> None:
        _deal(rows, start, np.empty(stop - start, np.int64), bounds[start // _CHUNK], words)

    def probe(start: int, stop: int) -> None:
        fullest = (bounds[:, start + 1 : stop + 1] - bounds[:, start:stop]).sum(axis=0).max()
        table = np.empty(1 << int(4 * fullest).bit_length(), np.int64)
        _probe(words, bounds, start, stop, table, clashing)

    run_chunks(deal, count, _CHUNK, threads=threads)
    run_chunks(probe, buckets, 32, threads=threads)
    return np.flatnonzero(clashing)


@kernel
def _deal(
    rows: Rows, start: int, keys: Out[Int64s], bounds: Out[Int64s], words: Out[Int64s]
) -> None:
    """Sort one chunk by the low bits of its keys. A word is a key's high bits, and its row."""
    mask = len(bounds) - 3
    for row in range(len(keys)):
        keys[row] = set_key(rows.values[rows.indptr[start + row] : rows.indptr[start + row + 1]])
        bounds[(keys[row] & mask) + 2] += 1
    bounds[0] = start
    for bucket in range(1, len(bounds)):
        bounds[bucket] += bounds[bucket - 1]
    for row in range(len(keys)):
        cursor = (keys[row] & mask) + 1
        words[np.uint64(bounds[cursor])] = (keys[row] & ~_ROW) | (start + row)
        bounds[cursor] += 1


@kernel
def _probe(
    words: Int64s,
    bounds: Matrix[Int64s],
    start: int,
    stop: int,
    table: Out[Int64s],
    clashing: Out[Bools],
) -> None:
    mask = len(table) - 1
    for bucket in range(start, stop):
        for slot in range(len(table)):
            table[slot] = -1  # no word, since no row has the number _ROW
        for chunk in range(len(bounds)):
            for place in range(bounds[chunk, bucket], bounds[chunk, bucket + 1]):
                word = words[np.uint64(place)]
                slot = (word >> 31) & mask
                while table[slot] != -1 and (table[slot] ^ word) >> 31:
                    slot = (slot + 1) & mask
                if table[slot] != -1:
                    clashing[word & _ROW] = clashing[table[slot] & _ROW] = True
                table[slot] = word


@kernel
def _copy_rows(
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
