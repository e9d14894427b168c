"""Nominal assortativity: Chodrow's (2020) uniform pair, with classes in place of numbers."""

from typing import Any

import numpy as np

from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import LabelsLike, resolve_labels
from hyperjit.core.protocol import Measure
from hyperjit.measures.assortativity import Assortativity, paired_sizes
from hyperjit.measures.counts import type_counts
from hyperjit.measures.undefined import quotient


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
    sizes, edges = paired_sizes(H)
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


def agreement(alike: Any, squares: Any, pairs: Any) -> Any:
    """(p - q) / (1 - q), from the pairs within a class and the sum of squared class totals."""
    pairs = np.asarray(pairs, np.float64)
    return quotient(alike * pairs - squares, pairs * pairs - squares)
