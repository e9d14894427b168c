"""Assortativity by numbers or classes (Chodrow 2020), and by degree (Landry and Restrepo 2022)."""

from typing import Any

import numpy as np

from hyperjit.core import checks
from hyperjit.core.columns import factorise
from hyperjit.core.hypergraph import Hypergraph, checked_hypergraph
from hyperjit.core.labels import MISSING_RULES, LabelsLike, resolve_labels, resolve_values
from hyperjit.core.protocol import Kept, Measure, Statistic
from hyperjit.core.result import Columns, Result
from hyperjit.engine.arrays import Array, Float64s, Int32s, Int64s, Matrix, Out
from hyperjit.engine.intrinsics import prefetch
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.ragged import per_thread, run_rows
from hyperjit.engine.rows import Rows, count_values, offsets
from hyperjit.measures.counts import type_counts
from hyperjit.measures.undefined import quotient

CHOICES = ("uniform", "top-2", "top-bottom")
_UNIFORM, _TOP_2, _TOP_BOTTOM = range(3)


class Assortativity(Result):
    """`value` is over all edges of two or more nodes, and `values` over those of each size."""

    kind: str
    value: float
    size: Int64s
    edges: Int64s
    values: Float64s

    def columns(self) -> Columns:
        return {"size": self.size, "edges": self.edges, "value": self.values}

    def summary(self) -> str:
        return f"{self.kind}: {self.value:.6g}"


class DynamicalAssortativity(Assortativity):
    """`value` is NaN unless all edges of two or more nodes have one size."""


def _prepare(
    H: Hypergraph, kept: Kept, statistic: str, values: Any = None, **options: Any
) -> Statistic | None:
    """Rank once. Degrees are ranked afresh on samples that do not keep them."""
    if (
        statistic != "value"
        or Kept.SIZES not in kept
        or (values is None and Kept.DEGREES not in kept)
    ):
        return None
    sizes = assortativity(H, values, **options).size
    scores = _scores(H.degrees if values is None else values, options.get("ranked", True))

    def evaluate(sample: Hypergraph) -> Float64s:
        return np.append(*_correlations(sample, scores, options.get("choice", "uniform"), None))

    return Statistic({"size": sizes}, evaluate, overall=True)


@Measure(takes="values", keys=("size",), statistic="value", resampling=True, prepare=_prepare)
def assortativity(
    H: Hypergraph,
    values: Any = None,
    *,
    choice: str = "uniform",
    ranked: bool = True,
    missing: str = "error",
    threads: int | None = None,
) -> Assortativity:
    """The correlation of a numeric attribute, by default degree, between two members of an edge.

    The two are a "uniform" pair, whose exact expectation is taken; the "top-2"; or the highest and
    the lowest, "top-bottom". Nodes are compared by rank unless `ranked` is false (Chodrow 2020).

    >>> H = Hypergraph([[0, 1], [2, 3]])
    >>> round(assortativity(H, [20, 30, 60, 70]).value, 6)
    0.6
    """
    checks.choice("choice", choice, CHOICES)
    subject = "Degree assortativity" if values is None else "Assortativity"
    kind = f"{subject} ({choice}, {'ranks' if checks.flag('ranked', ranked) else 'raw values'})"
    if values is None:
        checks.choice("missing", missing, MISSING_RULES[:-1])
        H = checked_hypergraph(H).undirected
        values = H.degrees
    else:
        H, values = resolve_values(H, values, missing)
    by_size, overall = _correlations(H, _scores(values, ranked), choice, threads)
    return Assortativity(kind, overall, *_paired_sizes(H), by_size)


@Measure(takes="labels", keys=("size",), statistic="value", resampling=True)
def nominal_assortativity(
    H: Hypergraph, labels: LabelsLike, *, missing: str = "error", threads: int | None = None
) -> Assortativity:
    """How much more often than chance two members of an edge share a class, where 1 is always.

    Each edge of two or more nodes has the same weight. On graphs this is Newman's coefficient.

    >>> nominal_assortativity(Hypergraph([[0, 1], [2, 3]]), list("aabb")).value
    1.0
    """
    H, labels = resolve_labels(H, labels, missing)
    sizes, edges = _paired_sizes(H)
    counts = type_counts(H, labels, threads=threads)
    paired = counts.size > 1
    index, size, type_ = counts.class_index[paired], counts.size[paired], counts.type[paired]
    picks = counts.count[paired] * (type_ / size)
    row = np.searchsorted(sizes, size)
    alike = np.bincount(row, picks * ((type_ - 1) / (size - 1)), len(sizes))
    groups, group = np.unique(row * labels.num_classes + index, return_inverse=True)
    squares = np.bincount(groups // labels.num_classes, np.bincount(group, picks) ** 2, len(sizes))
    overall = agreement(alike.sum(), (np.bincount(index, picks) ** 2).sum(), edges.sum())
    by_size = agreement(alike, squares, edges)
    return Assortativity("Nominal assortativity", float(overall), sizes, edges, by_size)


@Measure(takes=None, keys=("size",), statistic="value")
def dynamical_assortativity(H: Hypergraph, *, threads: int | None = None) -> DynamicalAssortativity:
    """How much the product of degrees within edges exceeds that of random mixing, less 1.

    Landry and Restrepo (2022) define it for edges of one size. Each size is therefore measured as
    a hypergraph of its own, and `value` is NaN if there are several.

    >>> star = Hypergraph([[0, 1], [0, 2], [0, 3]])
    >>> dynamical_assortativity(star).value
    -0.25
    """
    H = checked_hypergraph(H).undirected
    sizes, edges = _paired_sizes(H)
    by_size, sums = H.layout.by_size, np.empty((len(sizes), 2))
    degrees, bases = per_thread(lambda: np.zeros(H.num_nodes, np.int64)), offsets(sizes * edges)

    def chunk(start: int, stop: int) -> None:
        _degree_sums(H.rows, by_size, sizes[start:stop], bases[start], degrees(), sums[start:stop])

    run_rows(chunk, bases, threads=threads)
    squares, products = sums.T
    values = products / (sizes - 1) * (sizes * edges) / squares**2 - 1
    overall = float(values[0]) if len(sizes) == 1 else np.nan
    return DynamicalAssortativity("Dynamical assortativity", overall, sizes, edges, values)


def agreement(alike: Any, squares: Any, pairs: Any) -> Any:
    """(p - q) / (1 - q), from the pairs within a class and the sum of squared class totals."""
    pairs = np.asarray(pairs, np.float64)
    return quotient(alike * pairs - squares, pairs * pairs - squares)


def _paired_sizes(H: Hypergraph) -> tuple[Int64s, Int64s]:
    """The sizes from 2 up that occur, and the number of edges of each."""
    sizes = np.flatnonzero(H.layout.size_counts[2:]) + 2
    return sizes, H.layout.size_counts[sizes]


def _scores(values: Array, ranked: bool) -> Float64s:
    """Ranks with ties at their average, or the values exactly rescaled so that squares fit."""
    if not ranked:
        return np.ldexp(values.astype(np.float64), -np.frexp(abs(values).max(initial=0))[1])
    distinct, codes = factorise("values", values)
    ties = count_values(codes, len(distinct))
    return (np.cumsum(ties) - (ties - 1) / 2).take(codes)


def _correlations(
    H: Hypergraph, scores: Float64s, choice: str, threads: int | None
) -> tuple[Float64s, float]:
    """By size, and overall."""
    sizes, rule = _paired_sizes(H)[0], CHOICES.index(choice)
    if not len(sizes):
        return np.empty(0), np.nan
    row_of_size = np.cumsum(np.bincount(sizes)) - 1

    def chunk(start: int, stop: int) -> Float64s:
        moments = np.zeros((len(sizes), 8))
        _add_pairs(H.indptr[start : stop + 1], H.indices, scores, rule, row_of_size, moments)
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
    scores: Float64s,
    rule: int,
    row_of_size: Int64s,
    moments: Out[Matrix[Float64s]],
) -> None:
    """By size: the count, an origin (x0, y0), and the sums of x, y, xx, yy and xy about it.

    The origin is the first pair, so large values do not cancel and equal ones give exactly 0.
    """
    for edge in range(len(indptr) - 1):
        nodes = indices[indptr[edge] : indptr[edge + 1]]
        size = len(nodes)
        if size < 2:
            continue
        row = moments[row_of_size[size]]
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
        row[0] += 1
        row[3] += x
        row[4] += y
        row[5] += xx
        row[6] += yy
        row[7] += xy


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
    sizes: Int64s,
    base: int,
    degrees: Out[Int64s],
    out: Out[Matrix[Float64s]],
) -> None:
    """By size: the sum of squared degrees, and of products of degrees over ordered pairs.

    Each size counts up from a base above all earlier counts, so that none need be cleared.
    """
    for row in range(len(sizes)):
        size = sizes[row]
        edges = by_size.values[by_size.indptr[size] : by_size.indptr[size + 1]]
        for index in range(len(edges)):
            start = _start(rows, edges, index)
            for node in rows.values[start : start + size]:
                degrees[np.uint32(node)] = max(degrees[np.uint32(node)], base) + 1
        squares = products = 0.0
        for index in range(len(edges)):
            start, total = _start(rows, edges, index), 0.0
            for node in rows.values[start : start + size]:
                degree = degrees[np.uint32(node)] - base
                products += 2 * total * degree
                total += degree
            squares += total
        out[row, 0], out[row, 1] = squares, products
        base += size * len(edges)


@inner
def _start(rows: Rows, edges: Int32s, index: int) -> int:
    prefetch(rows.indptr, edges[min(index + 32, len(edges) - 1)])
    prefetch(rows.values, rows.indptr[edges[min(index + 16, len(edges) - 1)]])
    return rows.indptr[edges[index]]
