"""What groups would hold if their members were drawn independently."""

import math

import numpy as np

from hyperjit.engine.arrays import Float64s, Int64s, Matrix, Out
from hyperjit.engine.jit import inner, kernel

_NEGLIGIBLE, _REMEMBERED = 1e-17, 251


@kernel
def subtract_expected(
    sizes: Int64s, edges: Float64s, law: Out[Float64s], counts: Out[Float64s]
) -> None:
    """Take from the counts of types 1..size of each group those that its class's share predicts."""
    before = -1
    for size in sizes:
        incidences = 0.0
        for type_ in range(1, size + 1):
            incidences += type_ * counts[before + type_]
        if incidences > 0:
            low, high = _binomial_law(size, incidences / (size * edges[size]), law)
            for type_ in range(max(low, 1), high):
                counts[before + type_] -= edges[size] * law[type_]
        before += size


def expected_entropies(sizes: Int64s, shares: Float64s, logs: Float64s) -> Float64s:
    """By size, the entropy of that many draws from its classes, each given by a size and a share.

    `logs[t]` is log t, or 0 for t = 0.
    """
    by_size, law = np.zeros((2, len(logs)))
    _add_entropies(sizes, shares, logs, law, np.zeros((2, _REMEMBERED)), by_size)
    return by_size


@kernel
def _add_entropies(
    sizes: Int64s,
    shares: Float64s,
    logs: Float64s,
    law: Out[Float64s],
    recent: Out[Matrix[Float64s]],
    by_size: Out[Float64s],
) -> None:
    """Among many classes, most have the same few shares, so recent terms are kept."""
    for group in range(len(sizes)):
        size, share = sizes[group], shares[group]
        slot = np.uint64(share * 2.0**52) % np.uint64(_REMEMBERED)
        if recent[0, slot] != size + share:
            low, high = _binomial_law(size, share, law)
            recent[0, slot], recent[1, slot] = size + share, 0.0
            for type_ in range(low, high):
                recent[1, slot] += law[type_] * type_ * (logs[size] - logs[type_])
        by_size[size] += recent[1, slot] / size


@inner
def _binomial_law(size: int, share: float, law: Out[Float64s]) -> tuple[int, int]:
    """Fill `law[low:high]`, outside which the chances are negligible, outwards from the mode."""
    odds = share / (1 - share) if share < 1 else math.inf
    low = high = min(int((size + 1) * share), size)
    law[low] = total = 1.0
    while high < size and law[high] > _NEGLIGIBLE:
        law[high + 1] = law[high] * (odds * (size - high) / (high + 1))
        high += 1
        total += law[high]
    while low > 0 and law[low] > _NEGLIGIBLE:
        law[low - 1] = law[low] * (low / (odds * (size - low + 1)))
        low -= 1
        total += law[low]
    for type_ in range(low, high + 1):
        law[type_] *= 1 / total
    return low, high + 1
