"""The expected perplexity of k nodes drawn without replacement, by their degrees at size k.

The exact method gives each node an exponential clock whose rate is its degree, so that the draw is
the first k clocks to ring. At time s, let coefficient t of a polynomial be the chance that t nodes
have rung, and that of its companion the density of the t-th ringing just then. Such pairs multiply
as dual numbers, and perplexity is a product over classes, so it enters as a factor on each class's
coefficients. The answer is the integral over s of the companion's coefficient k.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from hyperjit.core.columns import factorise
from hyperjit.core.degrees import degrees_by_size, weigh_by_size
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels
from hyperjit.engine.arrays import Array, Cube, Float64s, Int32s, Int64s, Matrix, Out
from hyperjit.engine.jit import inner, kernel
from hyperjit.engine.jit.intrinsics import is_raised
from hyperjit.engine.random import Key, Seed, below, draw_key, open_stream, uniform
from hyperjit.engine.rows import offsets, row_of_values
from hyperjit.engine.threads import Stop, interruptible, run

_NEGLIGIBLE = 1e-20
_MOST_STUBS = 2e7


class _Clocks(NamedTuple):
    """Groups of nodes with one class and one rate, in order of class."""

    code: Int64s
    rate: Float64s
    nodes: Int64s


def size_baselines(
    H: Hypergraph,
    labels: Labels,
    weights: Float64s | None,
    sizes: Int64s,
    draws: int,
    rng: Seed,
    threads: int | None,
) -> Matrix[Float64s]:
    """Three rows: each size's baseline, exact if `draws` is 0, its error, and its nodes' number."""
    by_size, key = degrees_by_size(H, threads), draw_key(rng) if draws else np.uint64(0)
    rates = by_size.degrees if weights is None else weigh_by_size(H, by_size, weights)

    def baseline(rank: int) -> tuple[float, float]:
        size = int(sizes[rank])
        entries = slice(*by_size.indptr[size : size + 2])
        codes, degrees = labels.codes.take(by_size.nodes[entries]), rates[entries]
        if size == 1 or codes.min() == codes.max():
            return 1.0, 0.0
        if len(codes) <= size:  # there is one possible draw, or none
            shares = np.bincount(codes) / size
            return float(np.prod(shares**-shares)) if len(codes) == size else math.nan, 0.0
        # With weights, an edge that holds a node twice can leave too little to the others to draw.
        if draws and (weights is None or _slowest(degrees, size) * size > 1e-3):
            return _sampled(codes, degrees, size, draws, key, max(_MOST_STUBS, H.num_incidences))
        return _exact(codes, degrees, size), 0.0

    found = np.reshape(list(run(baseline, len(sizes), threads=threads)), (-1, 2))
    return np.vstack([*found.T, np.diff(by_size.indptr)[sizes]])


def _slowest(degrees: Array, size: int) -> float:
    """The least share of the degrees that can be left for the last draw."""
    lightest = len(degrees) - size + 1
    return max(np.partition(degrees, lightest - 1)[:lightest].sum() / degrees.sum(), 1e-290)


def _exact(codes: Int32s, degrees: Array, size: int) -> float:
    distinct, levels = factorise("degrees", degrees)
    bound = len(distinct)
    groups, count = np.unique(codes * np.array([bound]) + levels, return_counts=True)
    clocks = _Clocks(groups // bound, distinct[groups % bound] / degrees.sum(), count)
    # The trapezoid rule in log s converges geometrically; these ends and step give 1e-13.
    root, slowest = math.sqrt(size), _slowest(degrees, size)
    step, last = min(0.25, 0.6 / root), math.log((size + 8 * root + 30) / slowest)
    too_few = size * math.exp(-32 / size - 8 / root)  # equal clocks ring that many the soonest
    first = math.log(-len(degrees) * math.log1p(-too_few / len(degrees)))
    times, shares = np.exp(np.arange(first, last + step, step)), np.arange(size + 1) / size
    integrate = partial(_integrate, clocks, times, shares**-shares, np.empty((4, 2, size + 1)))
    return step * interruptible(integrate, steps=len(times) * len(count) * size**1.5)


def _sampled(
    codes: Int32s, degrees: Array, size: int, draws: int, key: Key, room: float
) -> tuple[float, float]:
    listed = degrees.dtype.kind == "i" and degrees.sum() <= room
    stubs = np.repeat(np.arange(len(codes), dtype=np.int32), degrees if listed else 0)
    bounds = np.cumsum(degrees, dtype=np.float64)
    scratch = np.full(len(codes), -1, np.int32), np.zeros(codes.max() + 1, np.int64)
    factors = growth_factors(np.array([size]))
    draw = partial(_draw_groups, key, draws, stubs, bounds, codes, factors, *scratch)
    mean, squares = interruptible(partial(draw, np.empty(size, np.int32)), steps=draws * size)
    return mean, math.sqrt(squares / (draws - 1) / draws)


def growth_factors(sizes: Int64s) -> Float64s:
    """For each size k, end to end: entry t is how a class's member t + 1 changes the perplexity.

    Perplexity is k times the product over the classes of t ** (-t / k), for t members.
    """
    counts = np.arange(1, sizes.max(initial=0) + 1)
    steps, starts = np.diff(counts * np.log(counts), prepend=0.0), offsets(sizes)
    size = row_of_values(starts)
    return np.exp(-steps[np.arange(starts[-1]) - starts[size]] / sizes[size])


@inner
def group_perplexity(
    members: Int32s, codes: Int32s, factors: Float64s, tally: Out[Int64s], stamp: int
) -> float:
    """`tally` is never cleared: each group counts up from a `stamp` above all earlier counts."""
    perplexity, count = float(len(members)), 0
    for place in range(len(members)):
        code = np.uint32(codes[np.uint32(members[place])])
        count = max(tally[code] - stamp, 0)
        perplexity *= factors[np.uint64(count)]
        tally[code] = stamp + count + 1
    return 1.0 if count + 1 >= len(members) else perplexity


@kernel
def _draw_groups(
    key: Key,
    draws: int,
    stubs: Int32s,
    bounds: Float64s,
    codes: Int32s,
    factors: Float64s,
    drawn_in: Out[Int32s],
    tally: Out[Int64s],
    group: Out[Int32s],
    stop: Stop,
) -> tuple[float, float]:
    """Redraw repeats. A node has at most 1/k of the stubs, so a group takes some k log k tries.

    Where there are no stubs, a node is found among the running totals of the degrees, `bounds`.
    """
    stream = open_stream(key, len(group))
    mean = squares = 0.0
    for draw in range(draws):
        filled = 0
        while filled < len(group) and not is_raised(stop):
            if len(stubs):
                node = np.int64(stubs[below(stream, len(stubs))])
            else:
                node = np.int64(np.searchsorted(bounds, uniform(stream) * bounds[-1]))
            group[filled] = node
            filled += drawn_in[node] != draw
            drawn_in[node] = draw
        if filled < len(group):
            break
        gap = group_perplexity(group, codes, factors, tally, draw * len(group)) - mean
        mean += gap / (draw + 1)
        squares += gap * gap * draw / (draw + 1)
    return mean, squares


@kernel
def _integrate(
    clocks: _Clocks, times: Float64s, factors: Float64s, pairs: Out[Cube[Float64s]], stop: Stop
) -> float:
    """A pair is two rows of coefficients, of which only a band low..high-1 is kept up."""
    size, integral = len(factors) - 1, 0.0
    whole, of_class, group, spare = pairs[0], pairs[1], pairs[2], pairs[3]
    for time in times:
        whole[0, 0], whole[1, 0], whole_band = 1.0, 0.0, (0, 1)
        of_class[0, 0], of_class[1, 0], class_band = 1.0, 0.0, (0, 1)
        for index in range(len(clocks.code)):
            band = _rung(clocks.nodes[index], clocks.rate[index] * time, group)
            class_band = _multiply(of_class, class_band, group, band, spare)
            if index + 1 == len(clocks.code) or clocks.code[index + 1] != clocks.code[index]:
                for rung in range(class_band[0], class_band[1]):
                    of_class[0, rung] *= factors[rung]
                    of_class[1, rung] *= factors[rung]
                whole_band = _multiply(whole, whole_band, of_class, class_band, spare)
                of_class[0, 0], of_class[1, 0], class_band = 1.0, 0.0, (0, 1)
        if whole_band[0] <= size < whole_band[1]:
            integral += whole[1, size]
        if is_raised(stop) or whole_band[0] == whole_band[1]:  # by now more than k have rung
            break
    return integral


@inner
def _rung(count: int, exposure: float, pair: Out[Matrix[Float64s]]) -> tuple[int, int]:
    """The pair of `count` equal clocks: a binomial law, and its density per unit of log time."""
    exposure = min(exposure, 60.0)
    odds, top = math.expm1(exposure), min(count, pair.shape[1] - 1)
    low, log_chance = 0, -count * exposure
    while log_chance < -600.0 and low < top:
        log_chance += math.log(odds * (count - low) / (low + 1))
        low += 1
    chance, ringing, high = math.exp(log_chance), 0.0, low
    while high <= top:
        pair[0, high], pair[1, high] = chance, ringing
        ringing = chance * (count - high) * exposure
        growth = odds * (count - high) / (high + 1)
        chance *= growth
        high += 1
        if growth < 1.0 and ringing + chance < _NEGLIGIBLE:
            break
    return _trimmed(pair, low, high)


@inner
def _multiply(
    pair: Out[Matrix[Float64s]],
    band: tuple[int, int],
    other: Matrix[Float64s],
    other_band: tuple[int, int],
    spare: Out[Matrix[Float64s]],
) -> tuple[int, int]:
    """Multiply `pair` by `other` in place, as dual numbers cut off at degree k."""
    low, high = band[0] + other_band[0], min(band[1] + other_band[1] - 1, pair.shape[1])
    if band[0] >= band[1] or other_band[0] >= other_band[1] or low >= high:
        return 0, 0
    for degree in range(low, high):
        spare[0, degree] = spare[1, degree] = 0.0
    for shift in range(other_band[0], min(other_band[1], high - band[0])):
        chance, density = other[0, shift], other[1, shift]
        for place in range(np.uint64(band[0]), np.uint64(min(band[1], high - shift))):
            target = place + np.uint64(shift)
            spare[0, target] += chance * pair[0, place]
            spare[1, target] += chance * pair[1, place] + density * pair[0, place]
    for degree in range(low, high):
        pair[0, degree], pair[1, degree] = spare[0, degree], spare[1, degree]
    return _trimmed(pair, low, high)


@inner
def _trimmed(pair: Matrix[Float64s], low: int, high: int) -> tuple[int, int]:
    while low < high and pair[0, low] + pair[1, low] < _NEGLIGIBLE:
        low += 1
    while low < high and pair[0, high - 1] + pair[1, high - 1] < _NEGLIGIBLE:
        high -= 1
    return low, high
