"""Message-passing homophily (Telyatnikov et al. 2024).

A score only ever travels between members of one class. So each edge is split into one *part* per
class that it holds, and a step aggregates twice over plain rows: parts, then nodes. After step 0, a
part of one node merely hands that node's score back.
"""

from dataclasses import field
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np

from hyperjit.core import checks
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels, LabelsLike
from hyperjit.core.protocol import Kept, Measure, Statistic
from hyperjit.core.result import Columns, Result, frame
from hyperjit.core.weights import UNWEIGHTED
from hyperjit.engine.arrays import Float64s, Int32s, Int64s, Matrix, Out
from hyperjit.engine.jit import inner, kernel
from hyperjit.engine.jit.intrinsics import either, prefetch
from hyperjit.engine.ragged import run_rows
from hyperjit.engine.random import below, open_stream
from hyperjit.engine.rows import Rows, offsets, total_by_value, transpose
from hyperjit.measures.options import MissingLabel, resolve_weighted
from hyperjit.measures.tallies import Tallies, tally_classes
from hyperjit.measures.undefined import defined_mean, quotient

if TYPE_CHECKING:
    import pandas as pd

Aggregator: TypeAlias = Literal["mean", "median", "min", "max"]
AGGREGATORS = ("mean", "median", "min", "max")
_MEAN, _MEDIAN, _MIN, _MAX = range(4)


class MessagePassingHomophily(Result):
    """Each node's score at each step.

    Attributes
    ----------
    node_scores : ndarray
        `node_scores[r, i]` is node i's score at step r, or NaN if the node is in no edge.
    edge_aggregator : str
        How an edge aggregates its members' scores.
    hypergraph, labels
        The data that was measured, and its classes.
    """

    node_scores: Float64s
    edge_aggregator: str
    hypergraph: Hypergraph = field(repr=False)
    labels: Labels = field(repr=False)

    @property
    def steps(self) -> int:
        return len(self.node_scores) - 1

    @property
    def mean_scores(self) -> Float64s:
        """The mean node score at each step."""
        return np.array([defined_mean(scores) for scores in self.node_scores])

    @property
    def value(self) -> float:
        """The mean node score at the last step."""
        return defined_mean(self.node_scores[-1])

    def delta(self, mu: float) -> Float64s:
        """How settled the scores are at each step.

        Parameters
        ----------
        mu : float
            The change below which a score counts as steady.

        Returns
        -------
        ndarray
            For steps 1, 2, ...: the share of nodes in edges whose score moved by less than `mu`.
        """
        mu = checks.number("mu", mu, 0)
        scores = self.node_scores
        steady = [np.count_nonzero(abs(scores[r + 1] - scores[r]) < mu) for r in range(self.steps)]
        return quotient(steady, np.count_nonzero(self.hypergraph.degrees))

    def edge_scores(self, step: int = 0) -> "pd.DataFrame":
        """Each edge's score at one step, for each class that it holds.

        Parameters
        ----------
        step : int, default 0
            The step, from 0 to `steps`.

        Returns
        -------
        pandas.DataFrame
            The columns `edge`, `class` and `score`.
        """
        H, step = self.hypergraph, checks.integer("step", step, 0, self.steps)
        parts = _split_by_class(H, self.labels, None)
        (indptr, members), scores = parts.rows, parts.scores
        if step:
            _aggregate(parts.rows, self.node_scores[step - 1], self.edge_aggregator, scores, None)
        order = np.argsort(parts.edges, kind="stable")
        edges, codes = parts.edges[order], self.labels.codes.take(members[indptr[:-1]])[order]
        classes = self.labels.classes.take(codes)
        return frame({"edge": H.edge_ids.take(edges), "class": classes, "score": scores[order]})

    def columns(self) -> Columns:
        rows, num_nodes = self.node_scores.shape
        return {
            "step": np.repeat(np.arange(rows), num_nodes),
            "node": np.tile(self.hypergraph.node_ids, rows),
            "class": np.tile(self.labels.classes[self.labels.codes], rows),
            "score": self.node_scores.ravel(),
        }

    def summary(self) -> str:
        return f"Message-passing homophily: mean node score {self.value:.6g} at step {self.steps}"


def _prepare(
    H: Hypergraph, kept: Kept, statistic: str, labels: Labels, **options: Any
) -> Statistic | None:
    """Spare each sample the table, whose ids cost more than its scores."""
    if statistic != "score":
        return None
    table = message_passing_homophily(H, labels, **options).columns()

    def evaluate(sample: Hypergraph) -> Float64s:
        result = message_passing_homophily(sample, labels, **options)
        return np.append(result.node_scores, result.value)

    return Statistic({key: table[key] for key in ("step", "node")}, evaluate, overall=True)


@Measure(takes="labels", keys=("step", "node"), statistic="score", prepare=_prepare)
def message_passing_homophily(
    H: Hypergraph,
    labels: LabelsLike,
    *,
    steps: int = 10,
    node_aggregator: Aggregator = "mean",
    edge_aggregator: Aggregator = "mean",
    weights: str | None = None,
    missing: MissingLabel = "error",
    threads: int | None = None,
    force: bool = False,
) -> MessagePassingHomophily:
    """How much of each node's surroundings is in its class, further out at each step.

    At step 0 an edge's score for a class is that class's share of its members. A node aggregates
    its edges' scores for its class; at the next step an edge aggregates the scores of its members
    in each class.

    Parameters
    ----------
    H : Hypergraph
        The data. Direction is ignored.
    %(labels)s
    steps : int, default 10
        How many steps follow step 0.
    node_aggregator, edge_aggregator : {"mean", "median", "min", "max"}, default "mean"
        How a node combines the scores of its edges, and an edge those of its members.
    %(weights)s
    %(missing)s
    threads : int, optional
        The most threads to use. The result does not depend on it.
    %(force)s

    Returns
    -------
    MessagePassingHomophily
        The nodes' scores at each step, with their mean at the last step as `value`.

    References
    ----------
    Telyatnikov et al. (2024). Hypergraph neural networks through the lens of message passing: a
    common perspective to homophily and architecture design.

    Examples
    --------
    >>> H = Hypergraph([[0, 1], [1, 2]])
    >>> message_passing_homophily(H, ["a", "a", "b"], steps=1).node_scores
    array([[1.    , 0.75  , 0.5   ],
           [0.875 , 0.8125, 0.5   ]])
    """
    H, labels, amounts = resolve_weighted(H, labels, missing, weights)
    steps = checks.integer("steps", steps, 0, 10**6)
    checks.choice("node_aggregator", node_aggregator, AGGREGATORS)
    checks.choice("edge_aggregator", edge_aggregator, AGGREGATORS)
    checks.affordable(
        f"{steps:,} steps of message passing",
        output=(steps + 1) * H.num_nodes,
        steps=2 * (steps + 1) * H.num_incidences,
        force=force,
    )
    parts, node_scores = _split_by_class(H, labels, threads), np.empty((steps + 1, H.num_nodes))
    scores, amounts = parts.scores, None if amounts is None else amounts[parts.edges]
    if node_aggregator == "mean":
        _mean_steps(parts, amounts, edge_aggregator, node_scores, threads)
        return MessagePassingHomophily(node_scores, edge_aggregator, H, labels)
    sources = transpose(parts.rows, H.num_nodes, threads)
    by_source = UNWEIGHTED if amounts is None else amounts[sources.values]
    for step in range(steps + 1):
        if step:
            _aggregate(parts.rows, node_scores[step - 1], edge_aggregator, scores, threads)
        _aggregate(sources, scores, node_aggregator, node_scores[step], threads, by_source)
    return MessagePassingHomophily(node_scores, edge_aggregator, H, labels)


class _Parts(NamedTuple):
    """The parts by size, which makes their loops predictable. The first `singles` have one node.

    `scores` holds each part's share of its edge.
    """

    rows: Rows
    scores: Float64s
    edges: Int32s
    singles: int


def _split_by_class(H: Hypergraph, labels: Labels, threads: int | None) -> _Parts:
    tallies, by_size = Tallies(H, labels), np.zeros(len(H.layout.size_counts) + 1, np.int64)

    def count(start: int, stop: int) -> tuple[int, Int64s]:
        _, _, sizes, counts = tallies.count(H.indptr[start : stop + 1], H.indices)
        return start, np.bincount(sizes, counts).astype(np.int64)

    earlier = {}  # for each chunk of edges, how many parts of each size the ones before it have
    for start, counts in run_rows(count, H.indptr, threads=threads):
        earlier[start] = by_size[: len(counts)].copy()
        by_size[: len(counts)] += counts
    total, firsts = int(by_size.sum()), offsets(by_size)
    checks.integer("the number of pairs of an edge and a class", total)
    indptr = offsets(np.repeat(np.arange(len(by_size), dtype=np.int32), by_size))
    members, edges = np.empty(H.num_incidences, np.int32), np.empty(total, np.int32)
    scores = np.empty(total)

    def fill(start: int, stop: int) -> None:
        next_part = earlier[start] + firsts[: len(earlier[start])]
        state = np.zeros((3, labels.num_classes), np.int64), next_part
        _fill_parts(H.rows, labels.codes, start, stop, *state, indptr, members, scores, edges)

    run_rows(fill, H.indptr, threads=threads)
    return _Parts(Rows(indptr, members), scores, edges, int(by_size[1]))


def _mean_steps(
    parts: _Parts,
    weights: Float64s | None,
    edge_aggregator: str,
    node_scores: Out[Matrix[Float64s]],
    threads: int | None,
) -> None:
    """A mean needs no list of each node's parts: every part adds its score to its members."""
    (indptr, members), shares, _, singles = parts
    larger, nodes = Rows(indptr[singles:] - singles, members[singles:]), node_scores.shape[1]
    amounts = np.ones(len(shares)) if weights is None else weights
    degrees = total_by_value(parts.rows, amounts, nodes)
    degrees[degrees == 0] = np.nan
    alone, scores = total_by_value(parts.rows, amounts[:singles], nodes), shares[singles:]
    node_scores[0] = total_by_value(parts.rows, amounts * shares, nodes) / degrees
    for before, after in pairwise(node_scores):
        _aggregate(larger, before, edge_aggregator, scores, threads)
        terms = scores if weights is None else scores * weights[singles:]
        np.divide(total_by_value(larger, terms, nodes) + alone * before, degrees, out=after)


def _aggregate(
    rows: Rows,
    scores: Float64s,
    aggregator: str,
    out: Float64s,
    threads: int | None,
    weights: Float64s = UNWEIGHTED,
) -> None:
    rule = AGGREGATORS.index(aggregator)

    def chunk(start: int, stop: int) -> None:
        indptr = rows.indptr[start : stop + 1]
        if rule == _MEDIAN and len(weights):
            _weighted_medians(indptr, rows.values, weights, scores, out[start:stop])
        elif rule == _MEDIAN:
            scratch = np.empty(indptr[-1] - indptr[0])
            _row_medians(indptr, rows.values, scores, scratch, out[start:stop])
        else:
            _fold_rows(indptr, rows.values, scores, rule, out[start:stop])

    run_rows(chunk, rows.indptr, threads=threads)


@kernel
def _fill_parts(
    rows: Rows,
    codes: Int32s,
    first: int,
    last: int,
    by_class: Out[Matrix[Int64s]],
    next_part: Out[Int64s],
    indptr: Int64s,
    members: Out[Int32s],
    shares: Out[Float64s],
    edges: Out[Int32s],
) -> None:
    """A class's first member opens its part, and its last one clears its counts."""
    tally, placed, parts = by_class[0], by_class[1], by_class[2]
    for edge in range(first, last):
        start, stop = rows.indptr[edge], rows.indptr[edge + 1]
        tally_classes(rows.values, start, stop, codes, tally)
        for node in rows.values[start:stop]:
            code = np.uint32(codes[np.uint32(node)])
            size, place = tally[code], placed[code]
            parts[code] = either(place == 0, next_part[np.uint64(size)], parts[code])
            next_part[np.uint64(size)] += place == 0
            part, more = np.uint64(parts[code]), place + 1 < size
            members[np.uint64(indptr[part] + place)] = node
            shares[part], edges[part] = size / (stop - start), edge
            tally[code], placed[code] = either(more, size, 0), either(more, place + 1, 0)


@kernel
def _fold_rows(
    indptr: Int64s,
    items: Int32s,
    scores: Float64s,
    rule: int,
    out: Out[Float64s],
) -> None:
    last = len(items) - 1
    for row in range(len(out)):
        start, stop = indptr[row], indptr[row + 1]
        folded = 1.0 if rule == _MIN else 0.0  # scores lie in [0, 1]
        for position in range(start, stop):
            prefetch(scores, items[np.uint64(min(position + 48, last))])
            score = scores[np.uint32(items[np.uint64(position)])]
            if rule == _MEAN:
                folded += score
            else:
                folded = min(folded, score) if rule == _MIN else max(folded, score)
        out[row] = np.nan if stop == start else folded / (stop - start) if rule == _MEAN else folded


@kernel
def _weighted_medians(
    indptr: Int64s, items: Int32s, weights: Float64s, scores: Float64s, out: Out[Float64s]
) -> None:
    """Halve the range of scores, each time to the nearest score on the heavier side."""
    for row in range(len(out)):
        low, high = 0.0, 1.0
        while low < high:
            middle = (low + high) / 2 if (low + high) / 2 < high else low
            under, over, lower, upper = 0.0, 0.0, 0.0, 1.0
            for position in range(indptr[row], indptr[row + 1]):
                score = scores[np.uint32(items[position])]
                if score <= middle:
                    under, lower = under + weights[position], max(lower, score)
                else:
                    over, upper = over + weights[position], min(upper, score)
            if abs(under - over) <= 1e-13 * (under + over):  # equal, but for rounding
                low = high = (lower + upper) / 2 if under else np.nan
            elif under > over:
                high = lower
            else:
                low = upper
        out[row] = low


@kernel
def _row_medians(
    indptr: Int64s, items: Int32s, scores: Float64s, scratch: Out[Float64s], out: Out[Float64s]
) -> None:
    for position in range(len(scratch)):
        scratch[position] = scores[np.uint32(items[indptr[0] + position])]
    for row in range(len(out)):
        values = scratch[indptr[row] - indptr[0] : indptr[row + 1] - indptr[0]]
        if len(values) <= 2:
            out[row] = (values[0] + values[-1]) / 2 if len(values) else np.nan
            continue
        middle = len(values) // 2
        _partition_at(values, middle)
        lower = values[middle] if len(values) % 2 else 0.0
        for position in range(middle):
            lower = max(lower, values[position])
        out[row] = (lower + values[middle]) / 2


@inner
def _partition_at(values: Out[Float64s], rank: int) -> None:
    """Put the value of that rank in its sorted place, with none larger before it (quickselect)."""
    stream = open_stream(np.uint64(0), 0)
    low, high = 0, len(values)
    while high - low > 1:
        pivot = values[low + below(stream, high - low)]
        equal = _move_forward(values, low, high, pivot, False)
        if rank < equal:
            high = equal
        else:
            low = _move_forward(values, equal, high, pivot, True)
            if rank < low:
                return


@inner
def _move_forward(values: Out[Float64s], low: int, high: int, pivot: float, ties: bool) -> int:
    """Move the values below the pivot to the front, without branching; return where they end."""
    for position in range(low, high):
        value = values[np.uint64(position)]
        values[np.uint64(position)] = values[np.uint64(low)]
        values[np.uint64(low)] = value
        low += (value <= pivot) if ties else (value < pivot)
    return low
