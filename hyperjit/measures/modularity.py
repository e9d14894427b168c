"""Hypergraph modularity (Kamiński, Misiorek, Prałat and Théberge 2024)."""

import math
from collections.abc import Callable

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import LabelsLike
from hyperjit.core.protocol import Measure
from hyperjit.core.result import Columns, Result
from hyperjit.engine.arrays import Float64s, Int64s, Out
from hyperjit.engine.kernel import kernel
from hyperjit.engine.rows import offsets, row_of_values
from hyperjit.measures.counts import TypeCounts, as_counts


class Modularity(Result):
    """`value` is the sum of `contributions`, one for each size and each type that is a majority."""

    value: float
    size: Int64s
    type: Int64s
    count: Int64s
    expected: Float64s
    weight: Float64s
    contributions: Float64s

    def columns(self) -> Columns:
        names = "size", "type", "count", "expected", "weight"
        return {name: getattr(self, name) for name in names} | {"contribution": self.contributions}


@Measure("labels", ("size", "type"), "value", resampling=True)
def modularity(
    H: Hypergraph | TypeCounts,
    labels: LabelsLike = None,
    *,
    tau: float = 2,
    weight: Callable[[int, int], float] | None = None,
    missing: str = "error",
    threads: int | None = None,
) -> Modularity:
    """The weighted share of edges that one class dominates, less the share that degrees predict.

    An edge of k nodes whose majority class has t of them weighs `(t / k) ** tau`, or `weight(k, t)`
    if that is given: `tau=0` is the majority form, 1 the linear and `math.inf` the strict one. On
    graphs this is Newman's modularity. Type counts can stand in for `H, labels`.

    >>> hj.modularity(hj.Hypergraph([[0, 1], [2, 3]]), list("aabb")).value
    0.5
    """
    tau = math.inf if isinstance(tau, float) and tau == math.inf else checks.number("tau", tau, 0)
    if weight is not None and not callable(weight):
        raise InputError(f"weight must be a function of size and type, not {weight!r:.60}")
    counts = as_counts(H, labels, missing, threads)
    held = counts.type * counts.count
    incidences = np.bincount(counts.size, held, minlength=1)
    sizes = np.arange(len(incidences))
    edges = incidences / np.maximum(sizes, 1)
    if (edges % 1).any():
        raise InputError(f"the counts of size {np.argmax(edges % 1)} leave out some class")
    volumes = np.bincount(counts.class_index, held)

    starts = offsets(np.where((edges > 0) & (sizes > 1), (sizes + 1) // 2, 0))
    size = row_of_values(starts).astype(np.int64)
    type_ = np.arange(starts[-1]) - starts[size] + size // 2 + 1
    major = (2 * counts.type > counts.size) & (counts.size > 1)
    rows = (starts[counts.size + 1] - 1 - (counts.size - counts.type))[major]
    count = np.bincount(rows, counts.count[major], len(size)).astype(np.int64)
    expected = np.zeros(len(size))
    _add_majority_chances(starts, volumes[volumes > 0] / volumes.sum(), expected)
    expected *= edges[size]

    if weight is None:
        weights = (type_ / size) ** tau
    else:
        weights = checks.numbers("weight", list(map(weight, size.tolist(), type_.tolist())))
    contributions = weights * (count - expected) / edges.sum()
    value = float(contributions.sum()) if edges.any() else math.nan
    return Modularity(value, size, type_, count, expected, weights, contributions)


@kernel
def _add_majority_chances(starts: Int64s, shares: Float64s, chances: Out[Float64s]) -> None:
    """Add Binomial(size, share)(type) over the classes, for the types above half of each size."""
    for size in range(2, len(starts) - 1):
        if starts[size] == starts[size + 1]:
            continue
        least = size // 2 + 1
        log_ways = math.lgamma(size + 1) - math.lgamma(least + 1) - math.lgamma(size - least + 1)
        for share in shares:
            if share == 1.0:
                chances[starts[size + 1] - 1] += 1.0
                continue
            log_chance = log_ways + least * math.log(share) + (size - least) * math.log1p(-share)
            for type_ in range(least, size + 1):
                if log_chance < -100.0 and type_ > size * share:
                    break
                chances[starts[size] + type_ - least] += math.exp(log_chance)
                if type_ < size:
                    log_chance += math.log((size - type_) / (type_ + 1) * share / (1.0 - share))
