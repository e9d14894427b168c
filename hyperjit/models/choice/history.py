"""Which pairs of nodes met in an earlier period."""

from typing import NamedTuple

import numpy as np

from hyperjit.engine.arrays import Int32s, Int64s, Matrix
from hyperjit.engine.hashing import (
    Counter,
    count_of,
    find_row,
    member_key,
    new_counter,
    prefetch_key,
)
from hyperjit.engine.jit import inner, kernel
from hyperjit.engine.ragged import run_rows
from hyperjit.engine.rows import Rows, offsets, take_rows, transpose
from hyperjit.models.choice.terms import NO_ROWS

_PAIRS, _PAIRS_PER_INCIDENCE, _REVISITS = 4_000_000, 2, 100


class History(NamedTuple):
    """`pairs` holds the first period, plus 1, in which each pair shared a small edge.

    Large edges have too many pairs to list. They are numbered in order of period, and `large`
    lists those of each node.
    """

    pairs: Matrix[Int64s]
    large: Rows
    large_periods: Int32s


NO_HISTORY = History(new_counter(0), NO_ROWS, np.empty(0, np.int32))


def history_before(period: int, rows: Rows, periods: Int32s, num_nodes: int) -> History:
    edges = np.flatnonzero(periods < period)
    edges = edges[np.argsort(periods[edges], kind="stable")]
    sizes = np.diff(rows.indptr)[edges]
    pairs, possible = sizes * (sizes - 1) // 2, num_nodes * (num_nodes - 1) // 2
    room = max(_PAIRS, _PAIRS_PER_INCIDENCE * len(rows.values))
    room *= _REVISITS if possible <= room else 1  # few nodes fill no more memory by meeting again
    small = (np.bincount(sizes, pairs).cumsum() <= room)[sizes]
    table = new_counter(min(int(pairs[small].sum()), possible) * 5 // 4, slack=1)
    listed = edges[small]

    def add(start: int, stop: int) -> None:
        _add_pairs(rows, listed[start:stop], periods, table)

    run_rows(add, offsets(pairs[small]), threads=1)
    large = edges[~small]
    return History(table, transpose(take_rows(rows, large), num_nodes), periods[large])


@inner
def prefetch_pair(history: History, first: int, second: int) -> None:
    prefetch_key(history.pairs, member_key(first) + member_key(second))


@inner
def have_met(history: History, first: int, second: int, period: int) -> bool:
    """Whether two nodes shared an edge before that period."""
    if 0 < count_of(history.pairs, member_key(first) + member_key(second)) <= period:
        return True
    if len(history.large_periods) == 0:
        return False
    indptr, edges = history.large
    left, right = indptr[first], indptr[second]
    while left < indptr[first + 1] and right < indptr[second + 1]:
        one, other = edges[left], edges[right]
        if one == other:
            return history.large_periods[one] < period
        left += one < other
        right += one > other
    return False


@kernel
def _add_pairs(rows: Rows, edges: Int64s, periods: Int32s, table: Counter) -> None:
    for edge in edges:
        for place in range(rows.indptr[edge], rows.indptr[edge + 1]):
            for other in range(rows.indptr[edge], place):
                prefetch_key(table, member_key(rows.values[place]) + member_key(rows.values[other]))
        for place in range(rows.indptr[edge], rows.indptr[edge + 1]):
            for other in range(rows.indptr[edge], place):
                key = member_key(rows.values[place]) + member_key(rows.values[other])
                row = find_row(table, key)
                if table[row, 1] == 0:
                    table[row, 0], table[row, 1] = key, periods[edge] + 1
