"""Merge equal rows on many threads."""

import numpy as np

from hyperjit.engine.arrays import Int32s, Int64s, Out
from hyperjit.engine.kernel import kernel
from hyperjit.engine.rows import Rows, first_equal_rows, offsets
from hyperjit.engine.threads import run_chunks

_CHUNK = 1 << 17


def merge_rows(rows: Rows, bound: int, threads: int | None) -> Rows:
    """Keep the first of each group of rows with the same values, all below `bound`."""
    return drop_rows(rows, repeated_rows(rows, bound, threads), threads)


def repeated_rows(rows: Rows, bound: int, threads: int | None) -> Int64s:
    """The rows, in order, that have the same values as an earlier one."""
    first = first_equal_rows(rows, bound, threads)

    def repeated(start: int, stop: int) -> Int64s:
        return start + np.flatnonzero(first[start:stop] != np.arange(start, stop, dtype=np.int32))

    chunks = run_chunks(repeated, len(first), _CHUNK, threads=threads)
    return np.concatenate([np.empty(0, np.int64), *chunks])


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
