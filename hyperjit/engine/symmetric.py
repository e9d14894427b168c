"""Subsets of a fixed size, with probability proportional to the product of their weights.

Successive weighted draws without replacement follow another law.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from hyperjit.engine.arrays import Float64s, Int32s, Matrix, Out
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.random import Stream, exponential

_BAND_CELLS = 1 << 20


def symmetric_table(log_weights: Float64s, largest: int) -> Matrix[Float64s]:
    """Entry [k, t] is the log of the elementary symmetric polynomial e_k of the weights from t on.

    Its shape is (largest + 1, weights + 1). A weight of 0 is given as -inf.
    """
    table = np.full((largest + 1, len(log_weights) + 1), -np.inf)
    table[0] = 0.0
    log_weights = np.ascontiguousarray(log_weights, np.float64)
    for band in _bands(table):
        _fill_table(log_weights, table[band])
    return table


def inclusion_totals(
    log_weights: Float64s,
    table: Matrix[Float64s],
    sizes: ArrayLike,
    masses: ArrayLike,
    starts: ArrayLike = 0,
) -> Float64s:
    """Expect each item's count in `masses[j]` subsets of `sizes[j]` items from `starts[j]` on.

    Mass on a cell of the table that holds no subset is dropped.
    """
    waiting, totals = np.zeros(table.shape), np.zeros(len(log_weights))
    np.add.at(waiting, (np.asarray(sizes, np.int64), np.asarray(starts, np.int64)), masses)
    log_weights = np.ascontiguousarray(log_weights, np.float64)
    for band in reversed(_bands(table)):
        _spread_mass(log_weights, table[band], waiting[band], totals)
    return totals


@inner
def draw_weighted_subset(
    stream: Stream, table: Matrix[Float64s], start: int, out: Out[Int32s]
) -> None:
    """Fill `out` with ascending items from `start` on. `table[len(out), start]` must be finite."""
    for position in range(len(out)):
        size = len(out) - position
        level = table[size, start] - exponential(stream)
        # The last item whose entry reaches the level, by a binary search without branches.
        span = table.shape[1] - size - start
        while span > 1:
            half = span >> 1
            start += half if table[size, np.uint64(start + half)] >= level else 0
            span -= half
        out[position] = start
        start += 1


def _bands(table: Matrix[Float64s]) -> list[slice]:
    """Runs of rows that overlap by one, each brief enough for a prompt Ctrl-C."""
    height = max(_BAND_CELLS // table.shape[1], 1)
    return [slice(low, low + height + 1) for low in range(0, len(table) - 1, height)]


@kernel
def _fill_table(log_weights: Float64s, table: Out[Matrix[Float64s]]) -> None:
    for size in range(1, len(table)):
        # The running sum is exp(scale) * total, so rounding does not pile up in the logarithm.
        scale, total, entry = -np.inf, 0.0, -np.inf
        for item in range(len(log_weights) - 1, -1, -1):
            term = log_weights[item] + table[size - 1, item + 1]
            if term > scale + 200.0:
                scale, total = term, total * math.exp(scale - term)
            if term > -np.inf:
                total += math.exp(term - scale)
                entry = max(entry, scale + math.log(total))
            table[size, item] = entry


@kernel
def _spread_mass(
    log_weights: Float64s,
    table: Matrix[Float64s],
    waiting: Out[Matrix[Float64s]],
    totals: Out[Float64s],
) -> None:
    for size in range(len(table) - 1, 0, -1):
        mass = 0.0
        for item in range(len(totals)):
            whole = table[size, item]
            if whole == -np.inf:
                break
            mass += waiting[size, item]
            # Both shares come from the table: one minus the other would leak into empty cells.
            taken = mass * math.exp(log_weights[item] + table[size - 1, item + 1] - whole)
            mass *= math.exp(table[size, item + 1] - whole)
            totals[item] += taken
            waiting[size - 1, item + 1] += taken
