"""The share of alike mates as a statistic, with the closed forms that its test can use."""

from collections.abc import Callable

import numpy as np

from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels
from hyperjit.core.protocol import Influence, Proportions, Shuffles, Statistic
from hyperjit.core.result import Columns
from hyperjit.core.strata import Strata
from hyperjit.core.weights import edge_weights
from hyperjit.engine.arrays import Float64s, Int64s, Matrix
from hyperjit.engine.random import Key
from hyperjit.engine.rows import Rows
from hyperjit.measures.counts import TypeCounts, counter, evidence
from hyperjit.measures.shares.groups import Groups
from hyperjit.measures.shares.rows import ShareRows
from hyperjit.measures.shares.shuffles import LANES, ShuffledShares
from hyperjit.measures.shares.variance import MatePairs
from hyperjit.measures.undefined import quotient

_LEAST_ERROR, _AT_THE_ENDS = 0.5, 1.4
"""A row's error is at least that of half an edge, and of nearly two at a share of 0 or 1."""


def mate_totals(counts: TypeCounts, rows: ShareRows) -> list[Float64s]:
    """Each row's members, and the sum over them of the share of their mates who are alike."""
    paired = counts.size > 1
    size, type_ = counts.size[paired], counts.type[paired]
    members = type_ * counts.count[paired].astype(np.float64)
    alike = members * (type_ - 1) / (size - 1)
    return rows.totals(counts.class_index[paired], rows.range_of(size), members, alike)


def share_statistic(
    H: Hypergraph,
    labels: Labels,
    weights: str | None,
    rows: ShareRows,
    shown: Int64s,
    keys: Columns,
) -> Statistic:
    """The rows `shown`, which `keys` names, and then the whole, on data with the sizes of `H`."""
    count = counter(H, labels, weights=weights, population="all")
    shown = np.append(shown, len(rows.code) - 1)
    merged: dict[int, Groups] = {}

    def groups(strata: Strata) -> Groups:
        if id(strata) not in merged:
            values = None if weights is None else edge_weights(H, weights)
            merged[id(strata)] = Groups.of(H, values, strata.edges)
        return merged[id(strata)]

    def evaluate(sample: Hypergraph) -> Float64s:
        members, alike = mate_totals(count(sample), rows)
        return quotient(alike[shown], members[shown])

    def shuffles(strata: Strata, cells: Rows) -> Shuffles | None:
        shuffled = ShuffledShares(H, labels, groups(strata), rows, cells)

        def draw(key: Key | None) -> Matrix[Float64s]:
            """Plus 1, since ties are judged relative to the value."""
            members, excess = shuffled.totals(key)
            return np.add(quotient(excess, members).take(shown, axis=0).T, 1, order="C")

        return Shuffles(draw(None)[0], LANES, draw) if shuffled.affordable else None

    def variance(strata: Strata) -> Matrix[Float64s]:
        found = MatePairs(H, labels, groups(strata), strata.nodes).by_row(rows)
        return widened((found.edges + np.array([found.people, found.people_by_slope]))[:, shown])

    def influence(strata: Strata) -> Influence:
        scores, found = MatePairs(H, labels, groups(strata), strata.nodes).overall()
        return Influence(scores, widened(found.edges + found.people)[-1])

    def widened(estimate: Float64s) -> Float64s:
        """A few edges understate their own spread, and alike ones show none."""
        estimate = estimate * (1 + quotient(4, count := edges()))
        least = quotient(_LEAST_ERROR + _AT_THE_ENDS * abs(2 * evaluate(H) - 1), count)
        return np.maximum(estimate, least**2)

    def edges() -> Float64s:
        return _effective_edges(evidence(H, labels, count(H), weights), rows)[shown]

    def proportions() -> Proportions:
        same: Callable[[Float64s], Float64s] = np.asarray
        return Proportions(
            evaluate, same, edges(), np.append(rows.last_sizes, 0)[rows.range[shown]]
        )

    return Statistic(
        keys,
        evaluate,
        overall=True,
        proportions=proportions,
        shuffles=shuffles,
        variance=variance,
        influence=influence,
    )


def _effective_edges(counts: TypeCounts, rows: ShareRows) -> Float64s:
    """How many edges of equal weight would give a row's mean as little noise (Kish 1965)."""
    paired = counts.size > 1
    size, type_ = counts.size[paired], counts.type[paired]
    members = type_ * counts.count[paired].astype(np.float64)
    amounts = members, members * type_, members * size
    total, of_class, of_all = rows.totals(counts.class_index[paired], rows.range_of(size), *amounts)
    return quotient(total**2, np.where(rows.code < 0, of_all, of_class))
