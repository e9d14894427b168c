"""How alike group mates are: by class and size, by class, by size, and overall."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels
from hyperjit.core.protocol import Kept, Measure, Shuffles, Statistic
from hyperjit.core.result import Columns
from hyperjit.core.strata import Strata, range_means, size_ranges
from hyperjit.engine.arrays import Array, Float64s, Int64s
from hyperjit.engine.rows import Rows
from hyperjit.measures import assortativity, type_counts
from hyperjit.measures.shares.rows import ALL, ShareRows
from hyperjit.measures.shares.statistic import mate_totals, share_statistic
from hyperjit.studies.statistic import Call, as_statistic

DETAILED_CLASSES = 12
"""So many of the most active classes are also tested size by size."""


def question(attribute: Labels | Float64s, weights: str | None) -> Call:
    """Its statistic's keys are `code`, `size`, `last_size` and `incidences`."""
    if isinstance(attribute, Labels):
        return Call(_alike_mates, (), {"labels": attribute, "weights": weights})
    return Call(_rank_correlation, (), {"values": attribute, "weights": weights})


def _prepare_shares(
    H: Hypergraph, kept: Kept, _: str, labels: Labels, weights: str | None
) -> Statistic:
    first, last = size_ranges(_paired_sizes(H))
    counts = type_counts(H, labels, weights=weights, population="all")
    rows = ShareRows(labels.num_classes, last, np.empty(0, np.int64))
    activity = mate_totals(counts, rows)[0][: labels.num_classes]
    if np.count_nonzero(activity) > 2:  # two classes have one test at each size
        detailed = np.sort(np.argsort(-activity, kind="stable")[:DETAILED_CLASSES])
        rows = replace(rows, cells=(detailed[:, None] * len(last) + np.arange(len(last))).ravel())
    incidences = mate_totals(counts, rows)[0]
    shown = np.flatnonzero(incidences[:-1])
    keys = _keys(rows.code[shown], rows.range[shown], first, last, incidences[shown])
    return share_statistic(H, labels, weights, rows, shown, keys)


def _prepare_correlations(
    H: Hypergraph, kept: Kept, _: str, values: Float64s, weights: str | None
) -> Statistic:
    call = Call(assortativity, (), {"values": values, "weights": weights})
    by_size, data = as_statistic(H, call, kept), call(H)
    first, last = size_ranges(data.size)

    def by_range(found: Any) -> Float64s:
        return np.append(range_means(last, data.size, found[:-1], data.edges), found[-1])

    def shuffles(strata: Strata, cells: Rows) -> Shuffles:
        assert by_size.shuffles is not None
        observed, batch, draw = cast(Shuffles, by_size.shuffles(strata, cells))
        return Shuffles(
            by_range(observed), batch, lambda key: np.array([*map(by_range, draw(key))])
        )

    incidences = np.bincount(np.searchsorted(last, data.size), data.size * data.edges)
    keys = _keys(np.full(len(last), ALL), np.arange(len(last)), first, last, incidences)
    return Statistic(
        keys, lambda sample: by_range(by_size.evaluate(sample)), True, shuffles=shuffles
    )


@Measure("labels", (), "value", resampling=True, prepare=_prepare_shares)
def _alike_mates(H: Hypergraph, labels: Labels, *, weights: str | None) -> Any:
    """The share of a member's group mates who are in its class."""
    return _prepare_shares(H, Kept.SIZES, "value", labels, weights).evaluate(H)


@Measure("values", (), "value", resampling=True, prepare=_prepare_correlations)
def _rank_correlation(H: Hypergraph, values: Float64s, *, weights: str | None) -> Any:
    """The correlation of a numeric attribute's ranks between group mates."""
    return _prepare_correlations(H, Kept.SIZES, "value", values, weights).evaluate(H)


def _keys(code: Int64s, ranges: Int64s, first: Int64s, last: Int64s, counts: Array) -> Columns:
    bounds = {"size": np.append(first, ALL)[ranges], "last_size": np.append(last, ALL)[ranges]}
    return {"code": code, **bounds, "incidences": counts}


def _paired_sizes(H: Hypergraph) -> Int64s:
    return np.flatnonzero(H.layout.size_counts[2:]) + 2
