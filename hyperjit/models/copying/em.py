"""The E step and the M step, stochastic EM, and the information that an edge carries."""

import math
from typing import NamedTuple

import numpy as np

from hyperjit.engine.arrays import Float64s, Int64s, Matrix, Out
from hyperjit.engine.intrinsics import is_raised
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.random import Key, below, open_stream
from hyperjit.engine.threads import Stop
from hyperjit.measures.overlaps import Cells
from hyperjit.models.copying.evidence import (
    Chances,
    Context,
    Evidence,
    fill_terms,
    fill_terms_in_logs,
)
from hyperjit.models.copying.step import some_kept

MARGIN = 1e-9
"""Alpha stays this far from 0 and 1, where EM would be stuck."""


class Totals(NamedTuple):
    """Posterior weight by cell and by slot, and room for one edge's terms."""

    cells: Out[Float64s]
    slots: Out[Float64s]
    terms: Out[Float64s]


class Statistics(NamedTuple):
    """Means per edge: of the nodes kept, of each parent size in `sizes`, of each extant count."""

    sizes: Int64s
    kept: Out[Float64s]
    parents: Out[Float64s]
    extant: Out[Float64s]


def new_totals(chances: Chances) -> Totals:
    cells = len(chances.kappa)
    return Totals(np.zeros(cells), np.zeros(len(chances.by_slot)), np.empty(cells))


def new_statistics(cells: Cells, gamma: Float64s) -> Statistics:
    sizes = cells.size[cells.overlap == 1]
    return Statistics(sizes, np.zeros(1), np.zeros(len(sizes)), gamma.copy())


@kernel
def expect(evidence: Evidence, context: Context, chances: Chances, totals: Totals) -> float:
    """The E step. Returns the part of the log-likelihood that depends on alpha and gamma."""
    log_sum, product = 0.0, 1.0
    for item in range(len(evidence.edges)):
        total, log_factor = fill_terms(evidence, context, chances, item, totals.terms)
        _add_terms(evidence, item, 1.0 / total, totals)
        log_sum, product = log_sum + log_factor, product * total
        if not 1e-50 < product < 1e250:  # a logarithm for each edge would double the time
            log_sum, product = log_sum + math.log(product), 1.0
    return log_sum + math.log(product)


@kernel
def maximise(
    cells: Cells, chances: Chances, totals: Totals, edges: int, statistics: Statistics
) -> float:
    """The M step. Returns alpha, and leaves gamma in `statistics.extant`."""
    _blend(cells, chances.by_slot, totals, 0.0, 1.0 / edges, statistics)
    return _best_alpha(statistics, chances.alpha, chances.anchored)


@kernel
def run_stochastic(
    key: Key,
    evidence: Evidence,
    context: Context,
    start: Chances,
    batch_size: int,
    totals: Totals,
    running: Statistics,
    average: Statistics,
    by_slot: Out[Float64s],
    trace: Out[Matrix[Float64s]],
    stop: Stop,
) -> float:
    """Returns alpha, and leaves gamma in `average.extant`. `trace` gets alpha and gamma's mean."""
    alpha, cells = start.alpha, context.cells
    for step in range(len(trace)):
        if is_raised(stop):
            break
        stream, chances = (
            open_stream(key, step),
            Chances(alpha, start.anchored, start.kappa, by_slot),
        )
        for _ in range(batch_size):
            item = below(stream, len(evidence.edges))
            total = fill_terms_in_logs(evidence, context, chances, item, totals.terms)[0]
            _add_terms(evidence, item, 1.0 / total, totals)
        rate = (step + 2) ** -0.6
        _blend(cells, by_slot, totals, 1.0 - rate, rate / batch_size, running)
        alpha, tail = _best_alpha(running, alpha, start.anchored), 0.0
        for count in range(len(running.extant) - 1, -1, -1):
            tail += running.extant[count]
            by_slot[2 * count], by_slot[2 * count + 1] = running.extant[count], tail
            trace[step, 1] += count * running.extant[count]
        trace[step, 0] = alpha
        if step >= len(trace) // 2:
            share = 1.0 / (step - len(trace) // 2 + 1)
            _move_towards(average.kept, running.kept, share)
            _move_towards(average.parents, running.parents, share)
            _move_towards(average.extant, running.extant, share)
    return _best_alpha(average, alpha, start.anchored)


@kernel
def add_information(
    evidence: Evidence,
    context: Context,
    chances: Chances,
    slopes: Float64s,
    places: Int64s,
    terms: Out[Float64s],
    score: Out[Float64s],
    out: Out[Matrix[Float64s]],
) -> None:
    """Add the lower triangle of each edge's score times itself.

    Entry 0 of the score is for alpha, where `slopes` is d log kappa / d alpha. Gamma_x has entry
    `places[x]`; those of the counts that are held fixed go to the last entry, which `out` lacks.
    """
    for item in range(len(evidence.edges)):
        scale, width = 1.0 / fill_terms(evidence, context, chances, item, terms)[0], 1
        start = np.uint64(evidence.indptr[item])
        for row in range(start, np.uint64(evidence.indptr[item + 1])):
            share, slot = terms[row - start] * scale, np.uint32(evidence.slots[row])
            if share > 0.0:
                score[0] += share * slopes[np.uint32(evidence.cells[row])]
                for count in range(slot >> 1, len(places) if slot & 1 else (slot >> 1) + 1):
                    place = places[np.uint64(count)]
                    score[np.uint64(place)] += share / chances.by_slot[slot]
                    width = max(width, place + 1) if place < len(out) else width
        for first in range(width - 1, -1, -1):
            value = score[np.uint64(first)]
            for second in range(first + 1):
                out[np.uint64(first), second] += value * score[second]
            score[np.uint64(first)] = 0.0


@inner
def _add_terms(evidence: Evidence, item: int, scale: float, totals: Totals) -> None:
    start = np.uint64(evidence.indptr[item])
    for row in range(start, np.uint64(evidence.indptr[item + 1])):
        share = totals.terms[row - start] * scale
        totals.cells[np.uint32(evidence.cells[row])] += share
        totals.slots[np.uint32(evidence.slots[row])] += share


@inner
def _blend(
    cells: Cells, by_slot: Float64s, totals: Totals, keep: float, add: float, out: Statistics
) -> None:
    """Make `out` `keep` times itself plus `add` times the totals, and clear those."""
    out.kept[0] *= keep
    for rank in range(len(out.sizes)):
        out.parents[rank] *= keep
        for overlap in range(1, out.sizes[rank] + 1):
            cell = cells.base[out.sizes[rank]] + overlap
            out.parents[rank] += add * totals.cells[cell]
            out.kept[0] += add * totals.cells[cell] * overlap
            totals.cells[cell] = 0.0
    capped = 0.0  # a capped row spreads over all the counts from its own up, as gamma does
    for count in range(len(out.extant)):
        if totals.slots[2 * count + 1] > 0.0:
            capped += totals.slots[2 * count + 1] / by_slot[2 * count + 1]
        weight = totals.slots[2 * count] + capped * by_slot[2 * count]
        out.extant[count] = keep * out.extant[count] + add * weight
        totals.slots[2 * count] = totals.slots[2 * count + 1] = 0.0


@inner
def _best_alpha(statistics: Statistics, alpha: float, anchored: bool) -> float:
    edges = coins = 0.0
    for rank in range(len(statistics.sizes)):
        edges += statistics.parents[rank]
        coins += statistics.parents[rank] * (statistics.sizes[rank] - 1)
    if coins == 0.0:
        return alpha
    if anchored:
        return min(max((statistics.kept[0] - edges) / coins, MARGIN), 1.0 - MARGIN)
    low, high = MARGIN, 1.0 - MARGIN
    for _ in range(50):
        alpha, kept = (low + high) / 2, 0.0
        for rank in range(len(statistics.sizes)):
            size = statistics.sizes[rank]
            kept += statistics.parents[rank] * size * alpha / some_kept(alpha, size)
        low, high = (alpha, high) if kept < statistics.kept[0] else (low, alpha)
    return alpha


@inner
def _move_towards(mean: Out[Float64s], values: Float64s, share: float) -> None:
    for index in range(len(mean)):
        mean[index] += share * (values[index] - mean[index])
