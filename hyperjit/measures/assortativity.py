"""Assortativity by numbers or classes (Chodrow 2020), and by degree (Landry and Restrepo 2022)."""

from typing import Any, Literal

import numpy as np

from hyperjit.core import checks
from hyperjit.core.columns import factorise
from hyperjit.core.degrees import SAME_ACTIVE_NODES, Population, in_population, weighted_degrees
from hyperjit.core.hypergraph import Hypergraph, checked_hypergraph
from hyperjit.core.labels import Labels, LabelsLike
from hyperjit.core.protocol import Kept, Measure, Shuffles, Statistic
from hyperjit.core.result import Columns, Result
from hyperjit.core.strata import Strata
from hyperjit.core.weights import edges_by_size, for_kernel, resolve_weights
from hyperjit.engine.arrays import Array, Bools, Float64s, Int32s, Int64s, Matrix, Out
from hyperjit.engine.jit import inner, kernel
from hyperjit.engine.jit.intrinsics import prefetch
from hyperjit.engine.ragged import per_thread, run_rows
from hyperjit.engine.rows import Rows, count_values, offsets
from hyperjit.measures.count_table import class_incidences
from hyperjit.measures.counts import TypeCounts, counter, type_counts
from hyperjit.measures.degenerate import degenerate_sizes
from hyperjit.measures.options import (
    MissingLabel,
    MissingValue,
    resolve_weighted,
    resolve_weighted_values,
)
from hyperjit.measures.shuffled_correlations import shuffled_correlations
from hyperjit.measures.undefined import quotient

CHOICES = ("uniform", "top-2", "top-bottom")
_UNIFORM, _TOP_2, _TOP_BOTTOM = range(3)


class Assortativity(Result):
    """A coefficient of assortativity, in all and by size.

    Attributes
    ----------
    kind : str
        Which coefficient this is, in words.
    value : float
        The coefficient over all edges of two or more nodes.
    size, edges, values : ndarray
        Each size, its number of edges, and the coefficient of those alone.
    degenerate : ndarray
        Whether that size has no coefficient, or has fewer than five edges. Chance is estimated
        from those same edges, so it then differs little from them.
    """

    kind: str
    value: float
    size: Int64s
    edges: Array
    values: Float64s
    degenerate: Bools

    def columns(self) -> Columns:
        table = {"size": self.size, "edges": self.edges, "value": self.values}
        return {**table, "degenerate": self.degenerate}

    def summary(self) -> str:
        return f"{self.kind}: {self.value:.6g}"


class DynamicalAssortativity(Assortativity):
    """As `Assortativity`, but `value` is NaN if the edges of two or more nodes differ in size."""


def _prepare(
    H: Hypergraph, kept: Kept, statistic: str, values: Any = None, **options: Any
) -> Statistic | None:
    """Rank once, and again only for a sample that has other active nodes."""
    weights, population = options.get("weights"), options.get("population", "active")
    if (
        statistic != "value"
        or Kept.SIZES not in kept
        or (values is None and Kept.DEGREES not in kept)
        or (weights is not None and (values is None or resolve_weights(H, weights)[0] is not H))
    ):
        return None
    sizes, ranked = assortativity(H, values, **options).size, options.get("ranked", True)
    values, counted = H.degrees if values is None else values, in_population(H, population)
    scores, choice = _scores(values, counted, ranked), options.get("choice", "uniform")

    def evaluate(sample: Hypergraph) -> Float64s:
        own = counted if kept & SAME_ACTIVE_NODES else in_population(sample, population)
        same = own is counted or np.array_equal(own, counted)
        own_scores = scores if same else _scores(values, own, ranked)
        return np.append(
            *_correlations(*resolve_weights(sample, weights), own_scores, choice, None)
        )

    def shuffles(_: Strata, cells: Rows) -> Shuffles:
        return shuffled_correlations(H, resolve_weights(H, weights)[1], scores, cells)

    at_once = shuffles if choice == "uniform" and len(sizes) else None
    return Statistic({"size": sizes}, evaluate, overall=True, shuffles=at_once)


@Measure("values", ("size",), "value", resampling=True, prepare=_prepare, recentre=True)
def assortativity(
    H: Hypergraph,
    values: Any = None,
    *,
    choice: Literal["uniform", "top-2", "top-bottom"] = "uniform",
    ranked: bool = True,
    weights: str | None = None,
    population: Population = "active",
    missing: MissingValue = "error",
    threads: int | None = None,
) -> Assortativity:
    """The correlation of a numeric attribute, by default degree, between two members of an edge.

    Parameters
    ----------
    H : Hypergraph
        The data. Direction is ignored.
    values : str, sequence or mapping, optional
        A node attribute's name, one number per node in order, or a mapping or Series by node id.
    choice : {"uniform", "top-2", "top-bottom"}, default "uniform"
        The two members: a uniform pair, whose exact expectation is taken; the two highest; or the
        highest and the lowest.
    ranked : bool, default True
        Whether to compare the nodes' ranks instead of their values.
    %(weights)s
    population : {"active", "all"}, default "active"
        Which nodes are ranked: those that are in some edge, or all of them.
    missing : {"error", "drop-edges", "drop-nodes"}, default "error"
        What to do with nodes in edges that have no value: stop, drop their edges, or drop them
        from their edges.
    threads : int, optional
        The most threads to use. The result does not depend on it.

    Returns
    -------
    Assortativity
        The coefficient as `value`, and a table by size.

    References
    ----------
    Chodrow (2020). Configuration models of random hypergraphs. Journal of Complex Networks 8(3).

    Examples
    --------
    >>> H = Hypergraph([[0, 1], [2, 3]])
    >>> round(assortativity(H, [20, 30, 60, 70]).value, 6)
    0.6
    """
    checks.choice("choice", choice, CHOICES)
    subject = "Degree assortativity" if values is None else "Assortativity"
    kind = f"{subject} ({choice}, {'ranks' if checks.flag('ranked', ranked) else 'raw values'})"
    H, values, amounts = resolve_weighted_values(H, values, missing, weights)
    values = weighted_degrees(H, amounts) if values is None else values
    scores = _scores(values, in_population(H, population, threads), ranked)
    return Assortativity(
        kind, *_fields(H, amounts, *_correlations(H, amounts, scores, choice, threads))
    )


def _prepare_nominal(
    H: Hypergraph, kept: Kept, statistic: str, labels: Labels, **options: Any
) -> Statistic | None:
    if statistic != "value" or Kept.SIZES not in kept:
        return None
    sizes = nominal_assortativity(H, labels, **options).size
    counts = counter(H, labels, weights=options.get("weights"), population="all")

    def evaluate(sample: Hypergraph) -> Float64s:
        return np.append(*_agreements(counts(sample), sizes))

    return Statistic({"size": sizes}, evaluate, overall=True)


@Measure("labels", ("size",), "value", resampling=True, prepare=_prepare_nominal)
def nominal_assortativity(
    H: Hypergraph,
    labels: LabelsLike,
    *,
    weights: str | None = None,
    missing: MissingLabel = "error",
    threads: int | None = None,
) -> Assortativity:
    """How much more often than chance two members of an edge share a class, where 1 is always.

    Each edge of two or more nodes gives one uniform pair. On graphs this is Newman's coefficient.

    Parameters
    ----------
    H : Hypergraph
        The data. Direction is ignored.
    %(labels)s
    %(weights)s
    %(missing)s
    threads : int, optional
        The most threads to use. The result does not depend on it.

    Returns
    -------
    Assortativity
        The coefficient as `value`, and a table by size.

    References
    ----------
    Newman (2003). Mixing patterns in networks. Physical Review E 67, 026126.

    Examples
    --------
    >>> nominal_assortativity(Hypergraph([[0, 1], [2, 3]]), list("aabb")).value
    1.0
    """
    H, labels, amounts = resolve_weighted(H, labels, missing, weights)
    counts = type_counts(H, labels, weights=weights, population="all", threads=threads)
    found = _agreements(counts, _paired_sizes(H))
    return Assortativity("Nominal assortativity", *_fields(H, amounts, *found))


@Measure(takes=None, keys=("size",), statistic="value")
def dynamical_assortativity(
    H: Hypergraph, *, weights: str | None = None, threads: int | None = None
) -> DynamicalAssortativity:
    """How far busy nodes share edges with other busy nodes, where 0 is random mixing.

    Landry and Restrepo (2022) define it for edges of one size. Each size is therefore measured as
    a hypergraph of its own, and `value` is NaN if there are several.

    Parameters
    ----------
    H : Hypergraph
        The data. Direction is ignored.
    %(weights)s
    threads : int, optional
        The most threads to use. The result does not depend on it.

    Returns
    -------
    DynamicalAssortativity
        A table by size.

    References
    ----------
    Landry and Restrepo (2022). Hypergraph assortativity: a dynamical systems perspective. Chaos 32,
    053113.

    Examples
    --------
    >>> star = Hypergraph([[0, 1], [0, 2], [0, 3]])
    >>> dynamical_assortativity(star).value
    -0.25
    """
    H, amounts = resolve_weights(checked_hypergraph(H).undirected, weights)
    sizes, by_size, own = _paired_sizes(H), H.layout.by_size, for_kernel(amounts)
    bases, sums = offsets(sizes * H.layout.size_counts[sizes]), np.empty((len(sizes), 2))
    degrees = per_thread(lambda: np.zeros(H.num_nodes))

    def chunk(start: int, stop: int) -> None:
        part = slice(start, stop)
        _degree_sums(H.rows, by_size, own, sizes[part], bases[start], degrees(), sums[part])

    run_rows(chunk, bases, threads=threads)
    (squares, products), edges = sums.T, edges_by_size(H, amounts)[sizes]
    values = quotient(products / (sizes - 1) * (sizes * edges), squares**2) - 1
    overall = float(values[0]) if len(sizes) == 1 else np.nan
    return DynamicalAssortativity("Dynamical assortativity", *_fields(H, amounts, values, overall))


def agreement(alike: Any, squares: Any, pairs: Any) -> Any:
    """(p - q) / (1 - q), from the pairs within a class and the sum of squared class totals."""
    pairs = np.asarray(pairs, np.float64)
    return quotient(alike * pairs - squares, pairs * pairs - squares)


def _agreements(counts: TypeCounts, sizes: Int64s) -> tuple[Float64s, float]:
    """The nominal coefficient at each of these sizes, and overall."""
    length, pairs = sizes.max(initial=0) + 1, np.maximum(counts.size * (counts.size - 1), 1)
    alike = np.bincount(counts.size, counts.type * (counts.type - 1) / pairs * counts.count, length)
    index, size, held = class_incidences(counts)
    picks = held / size * (size > 1)
    edges, squares = (np.bincount(size, amounts, length)[sizes] for amounts in (picks, picks**2))
    by_class = np.bincount(index, picks)
    overall = agreement(alike.sum(), (by_class**2).sum(), by_class.sum())
    return agreement(alike[sizes], squares, edges), float(overall)


def _fields(
    H: Hypergraph, weights: Float64s | None, values: Float64s, overall: float
) -> tuple[float, Int64s, Array, Float64s, Bools]:
    """Those of an `Assortativity`, after its kind."""
    sizes = _paired_sizes(H)
    edges = edges_by_size(H, weights)[sizes]
    return overall, sizes, edges, values, degenerate_sizes(H, sizes, edges, values)


def _paired_sizes(H: Hypergraph) -> Int64s:
    """The sizes from 2 up that occur."""
    return np.flatnonzero(H.layout.size_counts[2:]) + 2


def _scores(values: Array, counted: Bools, ranked: bool) -> Float64s:
    """Ranks among the counted nodes, with ties at their average, or rescaled values.

    The scale is a power of two, which is exact, and is chosen so that squares fit.
    """
    if not ranked:
        values = np.where(counted, values.astype(np.float64), 0)
        return np.ldexp(values, -np.frexp(abs(values).max(initial=0))[1])
    distinct, codes = factorise("values", values)
    ties = count_values(codes if counted.all() else codes[counted], len(distinct))
    return (np.cumsum(ties) - (ties - 1) / 2).take(codes)


def _correlations(
    H: Hypergraph, weights: Float64s | None, scores: Float64s, choice: str, threads: int | None
) -> tuple[Float64s, float]:
    """By size, and overall."""
    sizes, rule = _paired_sizes(H), CHOICES.index(choice)
    if not len(sizes):
        return np.empty(0), np.nan
    row_of_size = np.cumsum(np.bincount(sizes)) - 1

    def chunk(start: int, stop: int) -> Float64s:
        moments = np.zeros((len(sizes), 8))
        indptr, own = H.indptr[start : stop + 1], for_kernel(weights, start, stop)
        _add_pairs(indptr, H.indices, own, scores, rule, row_of_size, moments)
        return moments

    by_size = _pooled(np.array(run_rows(chunk, H.indptr, threads=threads)))
    values = _correlation(np.vstack([by_size, _pooled(by_size[:, None])]))
    return values[:-1], float(values[-1])


def _pooled(moments: Float64s) -> Float64s:
    """Merge rows of `_add_pairs` along the first axis, about the origin of the largest."""
    count, x0, y0, x, y, xx, yy, xy = np.moveaxis(moments, -1, 0)
    largest = count.argmax(axis=0), np.arange(count.shape[1])
    dx, dy = x0 - x0[largest], y0 - y0[largest]
    moved = (
        x + count * dx,
        y + count * dy,
        xx + dx * (2 * x + count * dx),
        yy + dy * (2 * y + count * dy),
        xy + dx * y + dy * x + count * dx * dy,
    )
    return np.column_stack([count.sum(axis=0), x0[largest], y0[largest], *np.sum(moved, axis=1)])


def _correlation(moments: Float64s) -> Float64s:
    count, _, _, x, y, xx, yy, xy = moments.T
    spreads = np.sqrt(np.maximum([xx - x * x / count, yy - y * y / count], 0)).prod(axis=0)
    return np.where(spreads > 0, np.clip(quotient(xy - x * y / count, spreads), -1, 1), np.nan)


@kernel
def _add_pairs(
    indptr: Int64s,
    indices: Int32s,
    weights: Float64s,
    scores: Float64s,
    rule: int,
    row_of_size: Int64s,
    moments: Out[Matrix[Float64s]],
) -> None:
    """By size: the count, an origin (x0, y0), and the sums of x, y, xx, yy and xy about it.

    The origin is the first pair, so large values do not cancel and equal ones give exactly 0.
    """
    end = np.uint64(len(indices))
    for edge in range(len(indptr) - 1):
        start, stop = np.uint64(indptr[edge]), np.uint64(indptr[edge + 1])
        for ahead in range(start + np.uint64(48), min(stop + np.uint64(48), end)):
            prefetch(scores, indices[ahead])
        nodes = indices[start:stop]
        size = len(nodes)
        if size < 2:
            continue
        row = moments[np.uint64(row_of_size[size])]
        if rule == _UNIFORM:
            if row[0] == 0:
                row[1] = row[2] = scores[nodes[0]]
            total = squares = 0.0
            for position in range(size):
                x = scores[np.uint32(nodes[position])] - row[1]
                total += x
                squares += x * x
            per_pair = 1.0 / (size * (size - 1.0))
            x = y = total * (size - 1) * per_pair
            xx = yy = squares * (size - 1) * per_pair
            xy = (total * total - squares) * per_pair
        else:
            x, y = _extremes(nodes, scores, rule)
            if row[0] == 0:
                row[1], row[2] = x, y
            x, y = x - row[1], y - row[2]
            xx, yy, xy = x * x, y * y, x * y
        weight = weights[edge] if len(weights) else 1.0
        row[0] += weight
        row[3] += weight * x
        row[4] += weight * y
        row[5] += weight * xx
        row[6] += weight * yy
        row[7] += weight * xy


@inner
def _extremes(nodes: Int32s, scores: Float64s, rule: int) -> tuple[float, float]:
    top, second, bottom = -np.inf, -np.inf, np.inf
    for position in range(len(nodes)):
        score = scores[np.uint32(nodes[position])]
        second = max(second, min(top, score))
        top, bottom = max(top, score), min(bottom, score)
    return top, second if rule == _TOP_2 else bottom


@kernel
def _degree_sums(
    rows: Rows,
    by_size: Rows,
    weights: Float64s,
    sizes: Int64s,
    base: float,
    degrees: Out[Float64s],
    out: Out[Matrix[Float64s]],
) -> None:
    """By size: the sum of squared degrees, and of products of degrees over ordered pairs.

    Each size counts up from a base above all earlier counts, so that none need be cleared. Weights
    would lose digits that way, so their base is 0 and they are cleared.
    """
    base = 0.0 if len(weights) else base
    for row in range(len(sizes)):
        size = sizes[row]
        edges = by_size.values[by_size.indptr[size] : by_size.indptr[size + 1]]
        for index in range(len(edges)):
            start = _start(rows, edges, index)
            weight = weights[edges[index]] if len(weights) else 1.0
            for node in rows.values[start : start + size]:
                degrees[np.uint32(node)] = max(degrees[np.uint32(node)], base) + weight
        squares = products = 0.0
        for index in range(len(edges)):
            start, total = _start(rows, edges, index), 0.0
            weight = weights[edges[index]] if len(weights) else 1.0
            for node in rows.values[start : start + size]:
                degree = degrees[np.uint32(node)] - base
                products += 2 * weight * total * degree
                total += degree
            squares += weight * total
        out[row, 0], out[row, 1] = squares, products
        if not len(weights):
            base += size * len(edges)
            continue
        for edge in edges:
            for node in rows.values[rows.indptr[edge] : rows.indptr[edge + 1]]:
                degrees[np.uint32(node)] = 0.0


@inner
def _start(rows: Rows, edges: Int32s, index: int) -> int:
    prefetch(rows.indptr, edges[min(index + 32, len(edges) - 1)])
    prefetch(rows.values, rows.indptr[edges[min(index + 16, len(edges) - 1)]])
    return rows.indptr[edges[index]]
