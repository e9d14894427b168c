"""The exact likelihood of each edge, as a sum over the rows of the overlap table.

A row stands for the earlier edges of size j that share k nodes with an edge. As its parent, each
implies x extant nodes, and has the chance kappa(k, j) g(x) / (t C(n - j, x)). Here g(x) is gamma_x,
or gamma's tail if the x nodes were all that was left; a row's *slot* is 2x, or 2x + 1 for the tail.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from hyperjit.engine.arrays import Bools, Float64s, Int32s, Int64s, Out
from hyperjit.engine.kernel import inner, kernel
from hyperjit.measures.overlaps import Arrivals, Block, Cells, OverlapCounter
from hyperjit.models.copying.step import Step, log_kappa

T = TypeVar("T")

_TOO_SMALL = 1e-250


class Context(NamedTuple):
    """What the rows refer to. `old` and `existing` count nodes, for every edge."""

    cells: Cells
    old: Int64s
    existing: Int64s
    log_factorials: Float64s


class Evidence(NamedTuple):
    """Rows of explained edges. `weights` is count / C(n - j, x), over exp(`log_scales`)."""

    edges: Int64s
    log_scales: Float64s
    indptr: Int64s
    cells: Int32s
    counts: Int32s
    slots: Int32s
    weights: Float64s


class _NewEvidence(NamedTuple):
    edges: Out[Int64s]
    log_scales: Out[Float64s]
    indptr: Out[Int64s]
    cells: Out[Int32s]
    counts: Out[Int32s]
    slots: Out[Int32s]
    weights: Out[Float64s]


class Chances(NamedTuple):
    """The parameters as tables: kappa by cell, and g by slot."""

    alpha: float
    anchored: bool
    kappa: Float64s
    by_slot: Float64s


def context_of(arrivals: Arrivals) -> Context:
    from scipy.special import gammaln

    log_factorials = gammaln(np.arange(arrivals.existing.max(initial=0) + 1) + 1.0)
    old = arrivals.sizes - arrivals.novel
    return Context(arrivals.cells, old, arrivals.existing, log_factorials)


def by_slot(gamma: Float64s) -> Float64s:
    return np.column_stack([gamma, np.cumsum(gamma[::-1])[::-1]]).ravel()


def chances_of(step: Step, cells: Cells) -> Chances:
    kappa = np.empty(len(cells.size))
    _fill_kappa(step.alpha, step.anchored, cells, kappa)
    return Chances(step.alpha, step.anchored, kappa, by_slot(step.gamma))


def map_evidence(
    use: Callable[[Evidence], T],
    arrivals: Arrivals,
    context: Context,
    asked: Int64s,
    allowed: Bools,
    *,
    threads: int | None,
    force: bool,
) -> Iterator[T]:
    """Call `use` on the evidence of the asked edges, block by block, with the allowed slots."""

    def one(block: Block) -> T:
        edges, rows = len(block.edges), len(block.cells)
        per_edge = np.empty(edges, np.int64), np.empty(edges), np.zeros(edges + 1, np.int64)
        cells, counts, slots = np.empty((3, rows), np.int32)
        new = _NewEvidence(*per_edge, cells, counts, slots, np.empty(rows))
        edges = _weigh_rows(block, context, allowed, new)
        kept = new.edges[:edges], new.log_scales[:edges], new.indptr[: edges + 1]
        rows = new.indptr[edges]
        return use(Evidence(*kept, cells[:rows], counts[:rows], slots[:rows], new.weights[:rows]))

    return OverlapCounter(arrivals, asked).map(one, threads=threads, force=force)


def explainable(arrivals: Arrivals, first: int, novel_counts: int) -> Int64s:
    """The edges from `first` on that have an old node, and fewer than `novel_counts` new ones."""
    novel = arrivals.novel[first:]
    return first + np.flatnonzero((novel < arrivals.sizes[first:]) & (novel < novel_counts))


def map_posteriors(
    use: Callable[[Evidence, Float64s, Float64s], T],
    step: Step,
    arrivals: Arrivals,
    first: int,
    *,
    threads: int | None,
    force: bool,
) -> Iterator[T]:
    """Call `use` on evidence, its edges' log probabilities, and each row's share of its edge."""
    context, chances = context_of(arrivals), chances_of(step, arrivals.cells)

    def one(evidence: Evidence) -> T:
        logs, shares = np.empty(len(evidence.edges)), np.empty(len(evidence.cells))
        _fill_posteriors(evidence, context, chances, logs, shares)
        with np.errstate(divide="ignore"):
            logs += log_constants(step.beta, arrivals, evidence)
        return use(evidence, logs, shares)

    asked, allowed = (
        explainable(arrivals, first, len(step.beta)),
        np.ones(2 * len(step.gamma), bool),
    )
    return map_evidence(one, arrivals, context, asked, allowed, threads=threads, force=force)


def log_probabilities(
    step: Step, arrivals: Arrivals, first: int, *, threads: int | None, force: bool
) -> tuple[Float64s, Bools]:
    """The log probability of each edge from `first` on, and whether it is explained."""
    logs, explained = np.full(len(arrivals), -np.inf), np.zeros(len(arrivals), np.bool_)

    def record(evidence: Evidence, found: Float64s, _: Float64s) -> None:
        logs[evidence.edges], explained[evidence.edges] = found, True

    list(map_posteriors(record, step, arrivals, first, threads=threads, force=force))
    return logs[first:], explained[first:]


def log_constants(beta: Float64s, arrivals: Arrivals, evidence: Evidence) -> Float64s:
    """The factors of each edge's probability that do not depend on its parent."""
    choices = np.minimum(evidence.edges, arrivals.history)
    return np.log(beta[arrivals.novel[evidence.edges]] / choices) + evidence.log_scales


@inner
def fill_terms(
    evidence: Evidence, context: Context, chances: Chances, item: int, out: Out[Float64s]
) -> tuple[float, float]:
    """Put an edge's terms in `out`. Returns their sum, and the log of a factor left out of them."""
    start, total = np.uint64(evidence.indptr[item]), 0.0
    for row in range(start, np.uint64(evidence.indptr[item + 1])):
        cell, slot = np.uint32(evidence.cells[row]), np.uint32(evidence.slots[row])
        term = evidence.weights[row] * chances.kappa[cell] * chances.by_slot[slot]
        out[row - start] = term
        total += term
    if total > _TOO_SMALL:
        return total, 0.0
    return fill_terms_in_logs(evidence, context, chances, item, out)


@inner
def fill_terms_in_logs(
    evidence: Evidence, context: Context, chances: Chances, item: int, out: Out[Float64s]
) -> tuple[float, float]:
    """As `fill_terms`, slower, but safe from underflow and without the table of kappa."""
    start, stop = evidence.indptr[item], evidence.indptr[item + 1]
    existing, largest = context.existing[evidence.edges[item]], -math.inf
    for row in range(start, stop):
        cell, slot = evidence.cells[row], evidence.slots[row]
        size, overlap = context.cells.size[cell], context.cells.overlap[cell]
        weight = evidence.counts[row] * chances.by_slot[slot]
        term = math.log(weight) if weight > 0.0 else -math.inf
        term += log_kappa(chances.alpha, chances.anchored, overlap, size)
        out[row - start] = term - _log_choices(context, existing - size, slot >> 1)
        largest = max(largest, out[row - start])
    total = 0.0
    for row in range(stop - start):
        out[row] = math.exp(out[row] - largest) if largest > -math.inf else 0.0
        total += out[row]
    return max(total, 1.0), largest - evidence.log_scales[item]


@inner
def _log_choices(context: Context, population: int, count: int) -> float:
    table = context.log_factorials
    return (
        table[np.uint64(population)]
        - table[np.uint64(population - count)]
        - table[np.uint64(count)]
    )


@kernel
def _fill_kappa(alpha: float, anchored: bool, cells: Cells, out: Out[Float64s]) -> None:
    for cell in range(len(out)):
        out[cell] = math.exp(log_kappa(alpha, anchored, cells.overlap[cell], cells.size[cell]))


@kernel
def _weigh_rows(block: Block, context: Context, allowed: Bools, new: _NewEvidence) -> int:
    """Returns the number of edges that keep a row."""
    edges, used = 0, 0
    for item in range(len(block.edges)):
        edge, start, fewest = block.edges[item], used, math.inf
        old, existing = context.old[edge], context.existing[edge]
        for row in range(np.uint64(block.indptr[item]), np.uint64(block.indptr[item + 1])):
            cell, place = np.uint32(block.cells[row]), np.uint64(used)
            extant, outside = old - context.cells.overlap[cell], existing - context.cells.size[cell]
            slot = 2 * extant + (extant == outside)
            if slot < len(allowed) and allowed[np.uint64(slot)]:
                new.cells[place], new.counts[place], new.slots[place] = (
                    cell,
                    block.counts[row],
                    slot,
                )
                new.weights[place] = _log_choices(context, outside, extant)
                fewest = min(fewest, new.weights[place])
                used += 1
        for row in range(np.uint64(start), np.uint64(used)):
            new.weights[row] = new.counts[row] * math.exp(fewest - new.weights[row])
        if used > start:
            new.edges[edges], new.log_scales[edges], new.indptr[edges + 1] = edge, -fewest, used
            edges += 1
    return edges


@kernel
def _fill_posteriors(
    evidence: Evidence,
    context: Context,
    chances: Chances,
    logs: Out[Float64s],
    shares: Out[Float64s],
) -> None:
    for item in range(len(logs)):
        terms = shares[evidence.indptr[item] : evidence.indptr[item + 1]]
        total, log_factor = fill_terms(evidence, context, chances, item, terms)
        logs[item] = math.log(total) + log_factor
        for row in range(len(terms)):
            terms[row] /= total
