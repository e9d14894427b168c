"""Hypergraph modularity (Kamiński, Misiorek, Prałat and Théberge 2024)."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels, LabelsLike
from hyperjit.core.protocol import Kept, Measure, Statistic
from hyperjit.core.result import Columns, Result
from hyperjit.core.weights import as_tally
from hyperjit.engine.arrays import Array, Float64s, Int64s, Out
from hyperjit.engine.jit import inner, kernel
from hyperjit.engine.rows import offsets, row_of_values
from hyperjit.measures.count_table import edge_totals
from hyperjit.measures.counts import TypeCounts, as_counts, counter
from hyperjit.measures.options import MissingLabel

_NEGLIGIBLE = 1e-44


class Modularity(Result):
    """Modularity, with a row for each size and each type that is a majority of it.

    Attributes
    ----------
    value : float
        The sum of the contributions.
    size, type : ndarray
        The edge's size, and how many of its members are in its majority class.
    count, expected : ndarray
        How many such edges there are, and how many the classes' degrees predict.
    weight, contributions : ndarray
        The weight of that type, and its weighted excess as a share of all edges.
    """

    value: float
    size: Int64s
    type: Int64s
    count: Array
    expected: Float64s
    weight: Float64s
    contributions: Float64s

    def columns(self) -> Columns:
        names = "size", "type", "count", "expected", "weight"
        return {name: getattr(self, name) for name in names} | {"contribution": self.contributions}


def _prepare(
    H: Hypergraph, kept: Kept, statistic: str, labels: Labels, **options: Any
) -> Statistic | None:
    """The rows and their weights depend on the sizes alone, so they are laid out once."""
    if statistic != "value" or Kept.SIZES not in kept:
        return None
    data = modularity(H, labels, **options)
    counts = counter(H, labels, weights=options.get("weights"), population="all")
    starts = offsets(np.bincount(data.size, minlength=len(H.layout.size_counts)))

    def evaluate(sample: Hypergraph) -> Float64s:
        return np.array([_scored(counts(sample), starts, data.size, data.type, data.weight).value])

    return Statistic({}, evaluate, curved=True)


@Measure("labels", ("size", "type"), "value", resampling=True, prepare=_prepare)
def modularity(
    H: Hypergraph | TypeCounts,
    labels: LabelsLike = None,
    *,
    tau: float = 2,
    weight: Callable[[int, int], float] | None = None,
    weights: str | None = None,
    missing: MissingLabel = "error",
    threads: int | None = None,
) -> Modularity:
    """The weighted share of edges that one class dominates, less the share that degrees predict.

    On graphs this is Newman's modularity.

    Parameters
    ----------
    H : Hypergraph or TypeCounts
        The data. Type counts stand in for both `H` and `labels`.
    %(labels)s
    tau : float, default 2
        An edge of k nodes whose majority class has t of them weighs `(t / k) ** tau`. 0 gives the
        majority form, 1 the linear and `math.inf` the strict one.
    weight : callable, optional
        A function of k and t to use in place of that power.
    %(weights)s
    %(missing)s
    threads : int, optional
        The most threads to use. The result does not depend on it.

    Returns
    -------
    Modularity
        The modularity as `value`, and what each size and type contributes.

    References
    ----------
    Kamiński, Misiorek, Prałat and Théberge (2024). Modularity based community detection in
    hypergraphs. Journal of Complex Networks 12(5).

    Examples
    --------
    >>> hj.modularity(hj.Hypergraph([[0, 1], [2, 3]]), list("aabb")).value
    0.5
    """
    tau = checked_tau(tau)
    if weight is not None and not callable(weight):
        raise InputError(f"weight must be a function of size and type, not {weight!r:.60}")
    counts = as_counts(H, labels, missing, threads, weights=weights, population="all")
    edges = edge_totals(counts)
    if isinstance(H, TypeCounts) and counts.count.dtype.kind == "i" and (edges % 1).any():
        raise InputError(f"the counts of size {np.argmax(edges % 1)} leave out some class")
    sizes = np.arange(len(edges))
    starts = offsets(np.where((edges > 0) & (sizes > 1), (sizes + 1) // 2, 0))
    size = row_of_values(starts).astype(np.int64)
    type_ = np.arange(starts[-1]) - starts[size] + size // 2 + 1
    if weight is None:
        return _scored(counts, starts, size, type_, (type_ / size) ** tau)
    given = checks.numbers("weight", list(map(weight, size.tolist(), type_.tolist())))
    return _scored(counts, starts, size, type_, given)


def checked_tau(tau: float) -> float:
    return math.inf if isinstance(tau, float) and tau == math.inf else checks.number("tau", tau, 0)


def _scored(
    counts: TypeCounts, starts: Int64s, size: Int64s, type_: Int64s, weight: Float64s
) -> Modularity:
    """Rows `starts[k]:starts[k + 1]` are the majority types of size k."""
    edges = edge_totals(counts, len(starts) - 1)
    volumes = np.bincount(counts.class_index, counts.type * counts.count)
    major = (2 * counts.type > counts.size) & (counts.size > 1)
    rows = (starts[counts.size + 1] - 1 - (counts.size - counts.type))[major]
    count = as_tally(np.bincount(rows, counts.count[major], len(size)))
    expected = edges[size] * majority_chances(starts, volumes[volumes > 0] / volumes.sum())
    contributions = weight * (count - expected) / (total := edges.sum())
    value = float(contributions.sum()) if total else math.nan
    return Modularity(value, size, type_, count, expected, weight, contributions)


def majority_chances(starts: Int64s, shares: Float64s) -> Float64s:
    """For each majority type of each size, the chance that one of these classes has it."""
    chances, shares = np.zeros(starts[-1]), -np.sort(-shares)
    with np.errstate(divide="ignore"):
        _add_majority_chances(starts, shares, np.log(shares), np.log1p(-shares), chances)
    return chances


@kernel
def _add_majority_chances(
    starts: Int64s, shares: Float64s, logs: Float64s, log_rests: Float64s, chances: Out[Float64s]
) -> None:
    """Add Binomial(size, share)(type) over the descending shares, for each size's majority types.

    Each law is followed outwards from its likeliest such type, for as long as it matters.
    """
    for size in range(2, len(starts) - 1):
        least, zero = size // 2 + 1, starts[size + 1] - 1 - size
        log_least = _log_ways(size, least)
        for rank in range(len(shares) if starts[size] < starts[size + 1] else 0):
            if shares[rank] == 1.0:
                chances[zero + size] += 1.0
                continue
            peak = min(max(int((size + 1) * shares[rank]), least), size)
            log_ways = log_least if peak == least else _log_ways(size, peak)
            highest = math.exp(log_ways + peak * logs[rank] + (size - peak) * log_rests[rank])
            if highest < _NEGLIGIBLE:
                break
            odds, chance, type_ = shares[rank] / (1.0 - shares[rank]), highest, peak
            while type_ <= size and chance >= _NEGLIGIBLE:
                chances[zero + type_] += chance
                chance, type_ = chance * (odds * (size - type_) / (type_ + 1)), type_ + 1
            chance, type_ = highest, peak
            while type_ > least and chance >= _NEGLIGIBLE:
                chance, type_ = chance * (type_ / (odds * (size - type_ + 1))), type_ - 1
                chances[zero + type_] += chance


@inner
def _log_ways(size: int, chosen: int) -> float:
    return math.lgamma(size + 1.0) - math.lgamma(chosen + 1.0) - math.lgamma(size - chosen + 1.0)
