"""Sums over all sets of nodes of the product of their weights, and their exact maximisation.

e_s(x) is that sum for sets of s nodes. It is linear in each node's weight, with a slope that is
built from the nodes before and the nodes after. Dividing a node out of the total would cancel.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from hyperjit.core.errors import LimitError
from hyperjit.engine.arrays import Array, Bools, Cube, Float64s, Matrix, Out
from hyperjit.engine.combinatorics import log
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.threads import run

NEGLIGIBLE = 1e-100
"""Fitted weights below this become 0, long before their products lose precision."""

_BLOCK_CELLS = 1 << 16
_MAX_CELLS = 1e11


def log_symmetric(columns: Matrix[Float64s], largest: int, needed: Bools | None = None) -> Float64s:
    """Entry [j, s] is the log of e_s of column j. Entries that are not `needed` may underflow."""
    scales = _scales(columns.sum(axis=0), largest)
    scaled, sizes = np.ascontiguousarray(columns * scales), np.arange(largest + 1)
    last = np.zeros((columns.shape[1], largest + 1))
    last[:, -1] = 1.0
    logs = None
    if _plain_range(largest) > 0:
        logs = log(checkpoints(len(scaled), last, _puller(scaled, False))[0][:, ::-1])
        doubtful = (logs < -_plain_range(largest)) & (True if needed is None else needed)
        if doubtful.any() and (doubtful & (sizes <= (scaled > 0).sum(axis=0)[:, None])).any():
            logs = None
    if logs is None:
        logs = checkpoints(len(scaled), log(last), _puller(log(scaled), True))[0][:, ::-1]
    return logs - sizes * np.log(scales)[:, None]


def sweep(
    weights: Matrix[Float64s],
    mixing: Matrix[Float64s],
    signs: Float64s,
    log_rates: Matrix[Float64s],
    counts: Matrix[Float64s] | None,
) -> tuple[Float64s, Float64s]:
    """Maximise sum(counts * log(weights)) - total, for one node after another.

    The total is the sum of signs[j] * rates[j, s] * e_s(column j of weights @ mixing.T). Return
    the new weights, and the slopes of the total by `mixing`, which hold if there are no `counts`.
    """
    largest = log_rates.shape[1] - 1
    scales = _scales(mixing @ weights.sum(axis=0), largest)
    mixing, weights = mixing * scales[:, None], np.array(weights, order="C")
    last = np.ascontiguousarray(
        (log_rates - np.arange(largest + 1) * np.log(scales)[:, None])[:, 1:]
    )
    before, columns = np.zeros(last.shape), weights @ mixing.T
    before[:, 0] = 1.0
    if logs := bool(max(last.max(), 0.0) > _plain_range(largest)):
        before, columns = log(before), log(columns)
    else:
        last = np.exp(last)
    slopes = np.empty(columns.shape)
    for start, stop, after in blocks(len(weights), last, _puller(columns, logs)):
        wanted = weights[:0] if counts is None else counts[start:stop]
        own = weights[start:stop], slopes[start:stop]
        _push_forward(after, before, mixing, signs, wanted, logs, *own)
    return weights, scales[:, None] * (slopes.T @ weights)


def sweep_steps(num_nodes: int, largest: int) -> float:
    """About what the totals and a sweep cost for one column. Large sets need logarithms."""
    return float(num_nodes) * largest * (1.5 if largest < 900 else 30)


def checkpoints(
    num_nodes: int, last: Array, pull: Callable[[int, int, Array], None]
) -> list[Float64s]:
    """The rows of a backward recurrence at the start of each block of nodes, then `last`.

    `pull(start, stop, table)` fills the rows of a block's nodes from the final row of `table`.
    """
    length = _block_length(num_nodes, last)
    starts, rows = range(0, num_nodes, length)[::-1], [last]
    table = np.empty((length + 1, *last.shape))

    def step(index: int) -> Float64s:
        stop = min(starts[index] + length, num_nodes)
        table[stop - starts[index]] = rows[-1]
        pull(starts[index], stop, table[: stop - starts[index] + 1])
        return table[0].copy()

    for row in run(step, len(starts), threads=1):
        rows.append(row)
    return rows[::-1]


def blocks(
    num_nodes: int, last: Array, pull: Callable[[int, int, Array], None]
) -> Iterator[tuple[int, int, Float64s]]:
    """Yield the recurrence block by block in forward order, without ever holding all of it."""
    length = _block_length(num_nodes, last)
    ends = checkpoints(num_nodes, last, pull)[1:] if length < num_nodes else [last]
    table = np.empty((length + 1, *last.shape))

    def step(index: int) -> tuple[int, int, Float64s]:
        start, stop = index * length, min(index * length + length, num_nodes)
        table[stop - start] = ends[index]
        pull(start, stop, table[: stop - start + 1])
        return start, stop, table[: stop - start + 1]

    return run(step, len(ends), threads=1)


def _block_length(num_nodes: int, last: Array) -> int:
    if num_nodes * last.size > _MAX_CELLS or math.isqrt(num_nodes) * last.size > _MAX_CELLS / 1000:
        raise LimitError(
            f"summing over all sets of {num_nodes:,} nodes would take {last.size:,} terms for each "
            "node; use fewer communities, or smaller edges (select_sizes)"
        )
    return max(1, min(num_nodes, max(_BLOCK_CELLS // max(last.size, 1), math.isqrt(num_nodes))))


def _scales(sums: Float64s, largest: int) -> Float64s:
    """Factors under which e_s stays near 1 up to the largest size, if the weights are even."""
    return max(largest / math.e, 1.0) / np.where(sums > 1e-290, sums, 1.0)


def _plain_range(largest: int) -> float:
    """How far a log may stray before sums must be kept as logarithms, which is much slower.

    Scaled sums stay below exp(largest / e), and a float ends near exp(709).
    """
    return 650.0 - largest / math.e


def _puller(columns: Matrix[Float64s], logs: bool) -> Callable[[int, int, Array], None]:
    return lambda start, stop, table: _pull_back(columns[start:stop], logs, table)


@inner
def _log_add(first: float, second: float) -> float:
    high, low = max(first, second), min(first, second)
    return high + math.log1p(math.exp(low - high)) if low > high - 40.0 else high


@kernel
def _pull_back(columns: Matrix[Float64s], logs: bool, table: Out[Cube[Float64s]]) -> None:
    top = table.shape[2] - 1
    for node in range(len(columns) - 1, -1, -1):
        for column in range(columns.shape[1]):
            weight, here, after = (
                columns[node, column],
                table[node, column],
                table[node + 1, column],
            )
            here[top] = after[top]
            if logs:
                for size in range(top):
                    here[size] = _log_add(after[size], weight + after[size + 1])
            else:
                for size in range(top):
                    here[size] = after[size] + weight * after[size + 1]


@kernel
def _push_forward(
    table: Cube[Float64s],
    before: Out[Matrix[Float64s]],
    mixing: Matrix[Float64s],
    signs: Float64s,
    counts: Matrix[Float64s],
    logs: bool,
    weights: Out[Matrix[Float64s]],
    slopes: Out[Matrix[Float64s]],
) -> None:
    width = before.shape[1]
    for node in range(len(weights)):
        for column in range(len(mixing)):
            slope, sums, after = 0.0, before[column], table[node + 1, column]
            if logs:
                for size in range(width):
                    slope += math.exp(sums[size] + after[size])
            else:
                for size in range(width):
                    slope += sums[size] * after[size]
            slopes[node, column] = signs[column] * slope
        for code in range(counts.shape[1] if len(counts) else 0):
            slope = 0.0
            for column in range(len(mixing)):
                if mixing[column, code] > 0.0:
                    slope += mixing[column, code] * slopes[node, column]
            if counts[node, code] <= NEGLIGIBLE:
                weights[node, code] = 0.0
            elif 0.0 < slope < np.inf:
                weights[node, code] = counts[node, code] / slope
        for column in range(len(mixing)):
            weight, sums = 0.0, before[column]
            for code in range(weights.shape[1]):
                weight += mixing[column, code] * weights[node, code]
            if logs:
                weight = np.log(weight)
                for size in range(width - 1, 0, -1):
                    sums[size] = _log_add(sums[size], weight + sums[size - 1])
            else:
                smaller = sums[0]
                for size in range(1, width):
                    smaller, sums[size] = sums[size], sums[size] + weight * smaller
