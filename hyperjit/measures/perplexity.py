"""The perplexity-homophily index (Kumar, Saxena and Meena 2025)."""

import math
from typing import Any

import numpy as np

from hyperjit.core import checks
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels, LabelsLike, resolve_labels
from hyperjit.core.protocol import Kept, Measure, Statistic
from hyperjit.core.result import Columns, Result
from hyperjit.engine.arrays import Float64s, Int32s, Int64s, Out
from hyperjit.engine.kernel import kernel
from hyperjit.engine.ragged import run_rows
from hyperjit.engine.random import Seed
from hyperjit.measures.perplexity_baseline import entropy_steps, group_perplexity, size_baselines


class PerplexityHomophily(Result):
    """The mean gap of all edges (`value`), of the edges of each size, and each edge's own.

    `standard_error` and `baseline_errors` come from the Monte Carlo baseline, and are otherwise 0.
    """

    value: float
    standard_error: float
    edge_scores: Float64s
    size: Int64s
    edges: Int64s
    baselines: Float64s
    baseline_errors: Float64s
    values: Float64s
    method: str

    def columns(self) -> Columns:
        table: dict[str, Any] = {"size": self.size, "edges": self.edges}
        table |= {"baseline": self.baselines, "value": self.values}
        return table if self.method == "exact" else table | {"baseline_error": self.baseline_errors}


def _prepare(
    H: Hypergraph, kept: Kept, statistic: str, labels: Labels, **options: Any
) -> Statistic | None:
    if statistic != "value" or Kept.DEGREES_BY_SIZE not in kept:
        return None
    data = perplexity_homophily(H, labels, **options)

    def evaluate(sample: Hypergraph) -> Float64s:
        totals = _perplexities(sample, labels, None)[1][data.size]
        return np.append(*_mean_gaps(totals, data.edges, data.baselines))

    return Statistic({"size": data.size}, evaluate, overall=True)


@Measure("labels", ("size",), "value", resampling=True, prepare=_prepare, recentre=True)
def perplexity_homophily(
    H: Hypergraph,
    labels: LabelsLike,
    *,
    method: str = "exact",
    draws: int = 100_000,
    rng: Seed = None,
    missing: str = "error",
    threads: int | None = None,
    force: bool = False,
) -> PerplexityHomophily:
    """How much less diverse edges are than degree-weighted random groups: 1 is pure, 0 is chance.

    An edge's perplexity is its effective number of classes. Its gap is `(b - perplexity) / (b -
    1)`, where the baseline b is the mean perplexity of as many nodes drawn without replacement, by
    their degrees at that size. Sizes with b = 1 have no gap. `method="exact"` computes b by an
    integral; `"monte-carlo"` averages `draws` random groups of each size, as the authors do.

    >>> hj.perplexity_homophily(hj.Hypergraph([[0, 1], [2, 3]]), list("aabb")).value
    1.0
    """
    sampled = checks.choice("method", method, ("exact", "monte-carlo")) != "exact"
    draws, generator = checks.integer("draws", draws, 2) * sampled, checks.generator(rng)
    H, labels = resolve_labels(H, labels, missing)
    size = np.flatnonzero(H.layout.size_counts[1:]) + 1
    edges, what = (
        H.layout.size_counts[size],
        f'{draws:,} draws of each size (unlike method="exact")',
    )
    checks.affordable(what, steps=draws * float(size.sum()), force=force)
    baselines, errors = size_baselines(H, labels, size, draws, generator, threads)
    perplexities, totals = _perplexities(H, labels, threads)
    values, value = _mean_gaps(totals[size], edges, baselines)

    spread = np.full(len(H.layout.size_counts), np.nan)
    spread[size] = np.where(baselines > 1, baselines - 1, np.nan)
    edge_scores = 1 - (perplexities - 1) / spread[H.sizes]
    slopes = edges * (1 - values) / spread[size] / max(edges[baselines > 1].sum(), 1)
    error = math.sqrt(np.nansum((slopes * errors) ** 2))
    return PerplexityHomophily(
        value, error, edge_scores, size, edges, baselines, errors, values, method
    )


def _mean_gaps(totals: Float64s, edges: Int64s, baselines: Float64s) -> tuple[Float64s, float]:
    varied = baselines > 1
    values = 1 - (totals / edges - 1) / np.where(varied, baselines - 1, np.nan)
    overall = (values * edges)[varied].sum() / edges[varied].sum() if varied.any() else math.nan
    return values, float(overall)


def _perplexities(H: Hypergraph, labels: Labels, threads: int | None) -> tuple[Float64s, Float64s]:
    """Each edge's perplexity, and their total at each size."""
    perplexities, num_sizes = np.empty(H.num_edges), len(H.layout.size_counts)
    steps = entropy_steps(num_sizes)

    def measure(start: int, stop: int) -> Float64s:
        totals, tally = np.zeros(num_sizes), np.zeros(labels.num_classes, np.int64)
        indptr, out = H.indptr[start : stop + 1], perplexities[start:stop]
        _edge_perplexities(indptr, H.indices, labels.codes, steps, tally, out, totals)
        return totals

    parts = run_rows(measure, H.indptr, threads=threads)
    return perplexities, sum(parts, np.zeros(num_sizes))


@kernel
def _edge_perplexities(
    indptr: Int64s,
    indices: Int32s,
    codes: Int32s,
    steps: Float64s,
    tally: Out[Int64s],
    perplexities: Out[Float64s],
    totals: Out[Float64s],
) -> None:
    for edge in range(len(perplexities)):
        members = indices[indptr[edge] : indptr[edge + 1]]
        perplexities[edge] = group_perplexity(members, codes, steps, tally)
        totals[len(members)] += perplexities[edge]
