"""Simplicial homophily (Sarker, Northrup and Jadbabaie 2024)."""

from collections.abc import Callable
from dataclasses import field
from typing import Any

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels, LabelsLike, resolve_labels
from hyperjit.core.protocol import Kept, Measure, Statistic
from hyperjit.core.result import Columns, Result
from hyperjit.engine.arrays import Float64s, Int32s, Int64s
from hyperjit.engine.combinatorics import log_binomials
from hyperjit.engine.rows import count_values
from hyperjit.measures.counts import TypeCounts, type_counts
from hyperjit.measures.grid import Grid
from hyperjit.measures.homophily import HypergraphHomophily
from hyperjit.measures.simplex_tree import Level, candidate_types, simplex_tree
from hyperjit.measures.undefined import quotient


class SimplicialClassHomophily(Result):
    """By class, size and type: the standard affinity of the edges over that of the candidates."""

    table: Columns

    def columns(self) -> Columns:
        return self.table

    def summary(self) -> str:
        return "Simplicial homophily by class and type"


class SimplicialHomophily(Result):
    """By size: the share of one-class edges (`affinity`), over two baselines.

    `baseline` is that share among the candidates, and `hypergraph_baseline` among all node sets.
    """

    size: Int64s
    edges: Int64s
    homogeneous: Int64s
    candidates: Int64s
    homogeneous_candidates: Int64s
    affinity: Float64s
    baseline: Float64s
    ratio: Float64s
    hypergraph_baseline: Float64s
    hypergraph_ratio: Float64s
    edge_types: TypeCounts = field(repr=False)
    candidate_types: TypeCounts = field(repr=False)

    def columns(self) -> Columns:
        return {name: array for name, array in vars(self).items() if isinstance(array, np.ndarray)}

    def summary(self) -> str:
        return "Simplicial homophily"

    def by_class(self) -> SimplicialClassHomophily:
        grid = Grid.for_null(self.candidate_types, Kept.SIZES)
        found, possible = (
            HypergraphHomophily(counts, "standard", "exact", grid).columns()
            for counts in (self.edge_types, self.candidate_types)
        )
        table = {
            "count": found["count"],
            "candidates": possible["count"],
            "affinity": found["affinity"],
            "baseline": possible["affinity"],
            "ratio": quotient(found["affinity"], possible["affinity"]),
        }
        return SimplicialClassHomophily({**grid.keys(), **table})


def _declared(view: Callable[[SimplicialHomophily], Result], *keys: str) -> Measure:
    def prepare(
        H: Hypergraph, kept: Kept, statistic: str, labels: Labels, **options: Any
    ) -> Statistic | None:
        """A sample that only renumbers the nodes has the data's tree, so that is built once."""
        tree, population = simplex_tree(H), options.get("population", "all")
        table = view(_compared(H, labels, tree, labels.codes, population, None)).columns()
        if statistic not in table or statistic in keys:
            return None

        def evaluate(sample: Hypergraph) -> Float64s:
            places = _renumbering(H, sample)
            own_tree = _sample_tree(sample, len(tree)) if places is None else tree
            codes = labels.codes if places is None else labels.codes[places]
            result = _compared(sample, labels, own_tree, codes, population, None)
            return view(result).columns()[statistic].astype(np.float64)

        return Statistic({key: table[key] for key in keys}, evaluate)

    return Measure("labels", keys, "ratio", "label-permutation", prepare=prepare, closed=True)


@_declared(lambda result: result, "size")
def simplicial_homophily(
    H: Hypergraph,
    labels: LabelsLike,
    *,
    population: str = "all",
    missing: str = "error",
    threads: int | None = None,
) -> SimplicialHomophily:
    """Whether edges of each size hold one class more often than the smaller edges explain.

    The candidates of size k are the sets whose subsets of k - 1 nodes are all edges. `H` must be
    downward closed and have no parallel edges; one-node edges need not be listed. The hypergraph
    baseline draws from "all" nodes, or from those "active" at that size, as the authors' code does
    (Sarker, Northrup and Jadbabaie 2024).

    >>> H = Hypergraph([[0, 1, 2], [0, 3], [1, 3]]).downward_closure()
    >>> simplicial_homophily(H, ["a", "a", "a", "b"]).ratio
    array([1.2, 2. ])
    """
    # What is left of a trimmed edge is an edge already, so both ways of dropping agree.
    dropping = isinstance(missing, str) and missing == "drop-nodes"
    H, labels = resolve_labels(H, labels, "drop-edges" if dropping else missing)
    return _compared(H, labels, simplex_tree(H, threads), labels.codes, population, threads)


@_declared(SimplicialHomophily.by_class, "class", "size", "type")
def simplicial_class_homophily(
    H: Hypergraph, labels: LabelsLike, *, missing: str = "error", threads: int | None = None
) -> SimplicialClassHomophily:
    """Simplicial homophily by class and type, as `simplicial_homophily(H, labels).by_class()`."""
    return simplicial_homophily(H, labels, missing=missing, threads=threads).by_class()


def _compared(
    H: Hypergraph,
    labels: Labels,
    tree: list[Level],
    codes: Int32s,
    population: str,
    threads: int | None,
) -> SimplicialHomophily:
    """`codes` gives the classes of the nodes as the tree numbers them."""
    checks.choice("population", population, ("all", "active"))
    sizes = np.arange(2, len(tree) + 2)
    edge_types = type_counts(H, labels, threads=threads)
    possible = _candidate_counts(tree, codes, labels, threads)
    edges, homogeneous = _all_and_homogeneous(edge_types, sizes)
    candidates, homogeneous_candidates = _all_and_homogeneous(possible, sizes)
    affinity, baseline = homogeneous / edges, homogeneous_candidates / candidates
    chance = np.empty(len(tree))
    for row, level in enumerate(tree):
        members = labels.class_sizes
        if population == "active":
            active = count_values(level.members.ravel(), H.num_nodes) > 0
            members = count_values(codes[active], labels.num_classes)
        logs = log_binomials(np.append(members, members.sum()), row + 2)[:, -1]
        chance[row] = np.exp(logs[:-1] - logs[-1]).sum()
    return SimplicialHomophily(
        size=sizes,
        edges=edges,
        homogeneous=homogeneous,
        candidates=candidates,
        homogeneous_candidates=homogeneous_candidates,
        affinity=affinity,
        baseline=baseline,
        ratio=quotient(affinity, baseline),
        hypergraph_baseline=chance,
        hypergraph_ratio=quotient(affinity, chance),
        edge_types=edge_types,
        candidate_types=possible,
    )


def _candidate_counts(
    tree: list[Level], codes: Int32s, labels: Labels, threads: int | None
) -> TypeCounts:
    members = labels.class_sizes
    table = np.zeros((labels.num_classes, len(tree) + 3, len(tree) + 3), np.int64)
    if tree:  # every pair is a candidate
        table[:, 2, 1] = members * (len(codes) - members)
        table[:, 2, 2] = members * (members - 1) // 2
    for size, level in enumerate(tree[:-1], 3):
        table[:, size, : size + 1] = candidate_types(level, codes, labels.num_classes, threads)
    sizes, types, index = np.nonzero(table.transpose(1, 2, 0))
    return TypeCounts(labels.classes, members, index, sizes, types, table[index, sizes, types])


def _all_and_homogeneous(counts: TypeCounts, sizes: Int64s) -> tuple[Int64s, Int64s]:
    at_size = counts.size == sizes[:, None]
    members = at_size @ (counts.type * counts.count)
    return members // sizes, at_size @ ((counts.type == counts.size) * counts.count)


def _renumbering(H: Hypergraph, sample: Hypergraph) -> Int32s | None:
    """The node of the sample that stands where each node of `H` did, if it differs in no more."""
    if not np.array_equal(H.indptr, sample.indptr):
        return None
    places = np.zeros(H.num_nodes, np.int32)
    places[H.indices] = sample.indices
    one_to_one = count_values(places[H.degrees > 0], H.num_nodes).max(initial=0) <= 1
    return places if one_to_one and np.array_equal(places.take(H.indices), sample.indices) else None


def _sample_tree(sample: Hypergraph, levels: int) -> list[Level]:
    advice = 'use null="label-permutation"'
    try:
        tree = simplex_tree(sample)
    except InputError as error:
        raise InputError(
            f"this null model's samples are not simplicial complexes; {advice}"
        ) from error
    if len(tree) != levels:
        raise InputError(f"this null model's samples have other edge sizes than the data; {advice}")
    return tree
