"""The perplexity-homophily index (Kumar, Saxena and Meena 2025)."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from hyperjit.core import checks
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels, LabelsLike
from hyperjit.core.protocol import Kept, Measure, Statistic
from hyperjit.core.result import Columns, Result
from hyperjit.core.tables import Layout, remembered
from hyperjit.core.weights import edges_by_size, for_kernel, resolve_weights
from hyperjit.engine.arrays import Array, Bools, Float64s, Int32s, Int64s, Out
from hyperjit.engine.jit import kernel
from hyperjit.engine.jit.intrinsics import prefetch
from hyperjit.engine.ragged import run_rows
from hyperjit.engine.random import Seed
from hyperjit.engine.rows import offsets
from hyperjit.measures.binomials import expected_entropies
from hyperjit.measures.count_table import class_incidences
from hyperjit.measures.counts import counter
from hyperjit.measures.degenerate import degenerate_sizes
from hyperjit.measures.options import Method, MissingLabel, resolve_weighted
from hyperjit.measures.perplexity_baseline import group_perplexity, growth_factors, size_baselines
from hyperjit.measures.undefined import quotient

_AHEAD = 48
_QUICK_PAIRS = 200_000
"""On less, resamples get exact baselines, which also follow how unequal the nodes' degrees are."""


class PerplexityHomophily(Result):
    """The perplexity index, in all and by size.

    Attributes
    ----------
    value : float
        The mean gap of all edges that have one.
    edge_scores : ndarray
        Each edge's gap, in order, or NaN. Edges that `missing` or a weight of 0 drops are left out.
    size, edges, baselines, values : ndarray
        Each size, its number of edges, its baseline perplexity and its mean gap.
    degenerate : ndarray
        Whether the baseline of that size cannot differ much from its edges: there are fewer than
        five of them, or they hold only one class or one set of nodes.
    standard_error, baseline_errors : float, ndarray
        The errors that a Monte Carlo baseline adds. They are 0 for an exact one.
    method : str
        How the baselines were computed.
    """

    value: float
    standard_error: float
    edge_scores: Float64s
    size: Int64s
    edges: Array
    baselines: Float64s
    baseline_errors: Float64s
    values: Float64s
    degenerate: Bools
    method: str

    def columns(self) -> Columns:
        table: dict[str, Any] = {"size": self.size, "edges": self.edges}
        table |= {"baseline": self.baselines, "value": self.values, "degenerate": self.degenerate}
        return table if self.method == "exact" else table | {"baseline_error": self.baseline_errors}


def _prepare(
    H: Hypergraph, kept: Kept, statistic: str, labels: Labels, **options: Any
) -> Statistic | None:
    """Samples in which the classes are as active as in the data share the data's baselines."""
    if statistic != "value" or not kept & (Kept.DEGREES_BY_SIZE | Kept.ACTIVITY):
        return None
    data, weights = perplexity_homophily(H, labels, **options), options.get("weights")
    if resolve_weights(H, weights)[0] is not H:  # then nodes move in and out of absent edges
        return None

    def totals_and_edges(sample: Hypergraph) -> tuple[Float64s, Array]:
        sample, amounts = resolve_weights(sample.undirected, weights)
        totals = _perplexities(sample, labels, amounts, None)[1]
        return totals[data.size], edges_by_size(sample, amounts)[data.size]

    def evaluate(sample: Hypergraph) -> Float64s:
        return np.append(*_mean_gaps(*totals_and_edges(sample), data.baselines))

    if Kept.ACTIVITY not in kept:
        return Statistic({"size": data.size}, evaluate, overall=True)
    rough, pooled = _rough_baselines(H, labels, weights, data.size)
    correction = np.nan_to_num(quotient(data.baselines - 1, rough(H) - 1))

    def centred(sample: Hypergraph) -> Float64s:
        """The scale is pooled, since a rare size's own would favour the edges being tested."""
        totals, edges = totals_and_edges(sample)
        return np.append(*_mean_gaps(totals + edges * (pooled - rough(sample)), edges, pooled))

    def resampled(sample: Hypergraph) -> Float64s:
        """The exact baselines move in step with the rough ones, which are far quicker."""
        baselines = 1 + correction * (rough(sample) - 1)
        return np.append(*_mean_gaps(*totals_and_edges(sample), baselines))

    keys, slow = {"size": data.size}, H.sizes @ H.sizes > _QUICK_PAIRS
    return Statistic(keys, evaluate, True, centred, resampled if slow else None)


def _rough_baselines(
    H: Hypergraph, labels: Labels, weights: str | None, sizes: Int64s
) -> tuple[Callable[[Hypergraph], Float64s], Float64s]:
    """Of independent draws: by a sample's shares at each size, and by the data's over all sizes."""
    counts = counter(H, labels, weights=weights, population="all")
    logs = np.log(np.maximum(np.arange(len(H.layout.size_counts)), 1))

    def from_shares(size: Int64s, shares: Float64s) -> Float64s:
        return np.exp(expected_entropies(size, shares, logs)[sizes])

    def of_sample(sample: Hypergraph) -> Float64s:
        _, size, held = class_incidences(counts(sample))
        return from_shares(size, held / np.bincount(size, held)[size])

    index, _, held = class_incidences(counts(H))
    shares = np.bincount(index, held)[np.unique(index)] / held.sum()
    return of_sample, from_shares(np.repeat(sizes, len(shares)), np.tile(shares, len(sizes)))


@Measure("labels", ("size",), "value", resampling=True, prepare=_prepare, recentre=True)
def perplexity_homophily(
    H: Hypergraph,
    labels: LabelsLike,
    *,
    method: Method = "exact",
    draws: int = 100_000,
    rng: Seed = None,
    weights: str | None = None,
    missing: MissingLabel = "error",
    threads: int | None = None,
    force: bool = False,
) -> PerplexityHomophily:
    """How much less diverse edges are than degree-weighted random groups: 1 is pure, 0 is chance.

    An edge's perplexity is its effective number of classes. Its gap is `(b - perplexity) / (b -
    1)`, where the baseline b is the mean perplexity of as many nodes drawn without replacement, by
    their degrees at that size. Sizes with b = 1 have no gap.

    Parameters
    ----------
    H : Hypergraph
        The data. Direction is ignored.
    %(labels)s
    method : {"exact", "monte-carlo"}, default "exact"
        Whether to compute b by an integral, or to average random groups, as the authors do.
    draws : int, default 100,000
        How many groups of each size the Monte Carlo method draws.
    rng : int or numpy.random.Generator, optional
        The seed of the random draws.
    %(weights)s
    %(missing)s
    threads : int, optional
        The most threads to use. The result does not depend on it.
    %(force)s

    Returns
    -------
    PerplexityHomophily
        The index as `value`, a table by size, and each edge's gap.

    References
    ----------
    Kumar, Saxena and Meena (2025). Perplexity-homophily index: homophily through diversity in
    hypergraphs.

    Examples
    --------
    >>> hj.perplexity_homophily(hj.Hypergraph([[0, 1], [2, 3]]), list("aabb")).value
    1.0
    """
    sampled = checks.choice("method", method, ("exact", "monte-carlo")) != "exact"
    draws, generator = checks.integer("draws", draws, 2) * sampled, checks.generator(rng)
    H, labels, amounts = resolve_weighted(H, labels, missing, weights)
    size = np.flatnonzero(H.layout.size_counts[1:]) + 1
    edges = edges_by_size(H, amounts)[size]
    what = f'{draws:,} draws of each size (unlike method="exact")'
    checks.affordable(what, steps=draws * float(size.sum()), force=force)
    baselines, errors, pools = size_baselines(H, labels, amounts, size, draws, generator, threads)
    perplexities, totals = _perplexities(H, labels, amounts, threads)
    values, value = _mean_gaps(totals[size], edges, baselines)

    spread = np.full(len(H.layout.size_counts), np.nan)
    spread[size] = np.where(baselines > 1, baselines - 1, np.nan)
    edge_scores = 1 - (perplexities - 1) / spread[H.sizes]
    slopes = edges * (1 - values) / spread[size] / (edges[baselines > 1].sum() or 1)
    error = math.sqrt(np.nansum((slopes * errors) ** 2))
    degenerate = degenerate_sizes(H, size, edges, values) | (pools <= size)
    return PerplexityHomophily(
        value, error, edge_scores, size, edges, baselines, errors, values, degenerate, method
    )


def _mean_gaps(totals: Float64s, edges: Array, baselines: Float64s) -> tuple[Float64s, float]:
    varied = baselines > 1
    values = 1 - (totals / edges - 1) / np.where(varied, baselines - 1, np.nan)
    overall = (values * edges)[varied].sum() / edges[varied].sum() if varied.any() else math.nan
    return values, float(overall)


def _perplexities(
    H: Hypergraph, labels: Labels, weights: Float64s | None, threads: int | None
) -> tuple[Float64s, Float64s]:
    """Each edge's perplexity, and their total at each size."""
    perplexities, num_sizes = np.empty(H.num_edges), len(H.layout.size_counts)
    factors = _factors(H.layout)

    def measure(start: int, stop: int) -> Float64s:
        totals, tally = np.zeros(num_sizes), np.zeros(labels.num_classes, np.int64)
        indptr, out = H.indptr[start : stop + 1], perplexities[start:stop]
        own = for_kernel(weights, start, stop)
        _edge_perplexities(indptr, H.indices, own, labels.codes, *factors, tally, out, totals)
        return totals

    parts = run_rows(measure, H.indptr, threads=threads)
    return perplexities, sum(parts, np.zeros(num_sizes))


@remembered
def _factors(layout: Layout) -> tuple[Int64s, Float64s]:
    sizes = np.arange(len(layout.size_counts)) * (layout.size_counts > 0)
    return offsets(sizes), growth_factors(sizes)


@kernel
def _edge_perplexities(
    indptr: Int64s,
    indices: Int32s,
    weights: Float64s,
    codes: Int32s,
    starts: Int64s,
    factors: Float64s,
    tally: Out[Int64s],
    perplexities: Out[Float64s],
    totals: Out[Float64s],
) -> None:
    end = np.uint64(len(indices))
    for edge in range(len(perplexities)):
        start, stop = np.uint64(indptr[edge]), np.uint64(indptr[edge + 1])
        for ahead in range(start + np.uint64(_AHEAD), min(stop + np.uint64(_AHEAD), end)):
            prefetch(codes, indices[ahead])
        own = factors[np.uint64(starts[stop - start]) :]
        perplexities[edge] = group_perplexity(indices[start:stop], codes, own, tally, indptr[edge])
        totals[stop - start] += perplexities[edge] * (weights[edge] if len(weights) else 1.0)
