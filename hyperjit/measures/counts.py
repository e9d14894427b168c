"""Type counts: how many edges of each size hold exactly t members of each class."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from hyperjit.core import checks
from hyperjit.core.degrees import POPULATIONS, SAME_ACTIVE_NODES, Population, in_population
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels, LabelsLike
from hyperjit.core.protocol import Kept, Measure, Proportions, Sparse, Statistic
from hyperjit.core.tables import remembered
from hyperjit.core.weights import resolve_weights
from hyperjit.engine.arrays import Float64s, frozen
from hyperjit.measures.binomials import subtract_expected
from hyperjit.measures.count_table import (
    TypeCounts,
    among,
    among_all,
    class_sizes_among,
    edge_totals,
)
from hyperjit.measures.grid import Grid
from hyperjit.measures.options import MissingLabel, resolve_weighted
from hyperjit.measures.tallies import Tallies

__all__ = ["TypeCounts", "as_counts", "count_statistic", "counter", "evidence", "type_counts"]


def _prepare(
    H: Hypergraph | TypeCounts,
    kept: Kept,
    statistic: str,
    labels: Labels | None = None,
    **options: Any,
) -> Statistic | None:
    if statistic != "count":
        return None
    data = as_counts(H, labels, **options)
    return count_statistic(H, labels, data, Grid.for_null(data, kept), kept, options.get("weights"))


@Measure("labels", ("class", "size", "type"), "count", resampling=True, prepare=_prepare)
def type_counts(
    H: Hypergraph,
    labels: LabelsLike,
    *,
    weights: str | None = None,
    population: Population = "active",
    missing: MissingLabel = "error",
    threads: int | None = None,
) -> TypeCounts:
    """Count the edges of each size by how many of their members are in each class.

    Parameters
    ----------
    H : Hypergraph
        The data. Direction is ignored.
    %(labels)s
    %(weights)s
    population : {"active", "all"}, default "active"
        Which nodes `class_sizes` counts: those that are in some edge, or all of them.
    %(missing)s
    threads : int, optional
        The most threads to use. The result does not depend on it.

    Returns
    -------
    TypeCounts
        A row for each class, size and type that occur together. An edge's type is how many of its
        members are in the class.

    References
    ----------
    Veldt, Benson and Kleinberg (2023). Combinatorial characterizations and impossibilities for
    higher-order homophily. Science Advances 9, eabq3200.

    Examples
    --------
    >>> H = hj.Hypergraph([[0, 1], [0, 2], [0, 1, 2]])
    >>> hj.type_counts(H, ["a", "a", "b"]).to_frame().query("size == 2")["count"].tolist()
    [1, 1, 1]
    """
    checks.choice("population", population, POPULATIONS)
    H, labels, amounts = resolve_weighted(H, labels, missing, weights)
    tallies = Tallies(H, labels)
    cells = (
        tallies.count_on_threads(H, threads)
        if amounts is None
        else tallies.weigh(H, amounts, threads)
    )
    if population == "all":
        return TypeCounts(labels.classes, labels.class_sizes, *cells)
    return among(labels, in_population(H, population, threads), cells)


def as_counts(
    data: Hypergraph | TypeCounts,
    labels: LabelsLike,
    missing: Any = "error",
    threads: int | None = None,
    *,
    weights: str | None = None,
    population: Any = "active",
) -> TypeCounts:
    """What a count-based measure was given: counts, or a hypergraph and its labels."""
    if isinstance(data, TypeCounts) == (labels is not None):
        raise InputError("give a hypergraph with its labels, or type counts alone")
    if not isinstance(data, TypeCounts):
        return type_counts(
            data, labels, weights=weights, population=population, missing=missing, threads=threads
        )
    if weights is not None:
        raise InputError("type counts have no edges to weigh; pass weights= to type_counts")
    everyone = checks.choice("population", population, POPULATIONS) == "all"
    return among_all(data) if everyone else data


def counter(
    H: Any,
    labels: Any,
    kept: Kept = Kept.NOTHING,
    *,
    weights: str | None = None,
    population: Any = "active",
) -> Callable[[Any], TypeCounts]:
    """`as_counts` for many samples, made ready once for those with the sizes and nodes of `H`.

    A caller that does not read `class_sizes` saves a pass over each sample by `population="all"`.
    """
    if isinstance(H, TypeCounts):
        class_sizes = as_counts(H, None, population=population).class_sizes
        return lambda s: TypeCounts(s.classes, class_sizes, s.class_index, s.size, s.type, s.count)
    tallies, sizes = Tallies(H, labels), H.layout.size_counts
    steady = population == "all" or bool(kept & SAME_ACTIVE_NODES)
    class_sizes = class_sizes_among(labels, in_population(H, population))

    def count(given: Hypergraph) -> TypeCounts:
        sample, amounts = resolve_weights(given.undirected, weights)
        alike = sample.layout is H.layout or np.array_equal(sample.layout.size_counts, sizes)
        if not alike or sample.num_nodes != H.num_nodes:
            return type_counts(sample, labels, weights=weights, population=population)
        if amounts is not None:
            cells: Any = tallies.weigh(sample, amounts, 1)
        elif (cells := _cells_by_labels(sample).get(labels)) is None:
            cells = _cells_by_labels(sample)[labels] = frozen(tallies.count(*sample.rows))
        if steady:
            return TypeCounts(labels.classes, class_sizes, *cells)
        return among(labels, in_population(sample, population), cells)

    return count


@remembered
def _cells_by_labels(sample: Hypergraph) -> WeakKeyDictionary[Labels, Any]:
    """Measures that are tested together count each sample once."""
    return WeakKeyDictionary()


def count_statistic(
    H: Hypergraph | TypeCounts,
    labels: Labels | None,
    data: TypeCounts,
    grid: Grid,
    kept: Kept,
    weights: str | None,
) -> Statistic:
    """The counts in the rows of a grid, where `data` holds those of `H`."""
    counts = counter(H, labels, weights=weights, population="all")
    length = int(grid.size.max(initial=0)) + 1
    edges = _edges(data, length)

    def centred(sample: Hypergraph) -> Float64s:
        found = counts(sample)
        steady = weights is None and Kept.SIZES in kept
        column = grid.dense(found, np.float64)
        totals = edges if steady else edge_totals(found, length)
        subtract_expected(grid.size, totals, np.empty(length), column)
        return column

    def proportions() -> Proportions:
        size = grid.size[grid.group]

        def shares(sample: Any) -> Sparse:
            found = counts(sample)
            rows, values = grid.sparse(found)
            # Counts are resampled class by class, and then no longer tell the number of edges.
            totals = edges if isinstance(sample, TypeCounts) else edge_totals(found, length)
            return Sparse(rows, values / totals[size[rows]])

        trials = _edges(evidence(H, labels, data, weights), length)
        return Proportions(shares, lambda share: share * edges[size], trials[size], size)

    cheap = (
        Kept.ACTIVITY in kept and isinstance(H, Hypergraph) and grid.size.sum() <= H.num_incidences
    )
    return Statistic(
        grid.keys(),
        lambda sample: grid.sparse(counts(sample)),
        centred=centred if cheap else None,
        curved=True,
        proportions=proportions,
    )


def evidence(H: Any, labels: Any, data: TypeCounts, weights: str | None) -> TypeCounts:
    """The counts that say how many observations `data` rests on, which fractional ones do not."""
    if weights is None or data.count.dtype.kind != "f":
        return data
    return type_counts(resolve_weights(H, weights)[0], labels, population="all")


def _edges(counts: TypeCounts, length: int) -> Float64s:
    """The edges of each size. A published table may leave classes out, and so imply too few."""
    grid, edges = Grid.occurring(counts), edge_totals(counts, length)
    np.maximum.at(edges, grid.size, np.bincount(grid.groups_of(counts), counts.count))
    return edges
