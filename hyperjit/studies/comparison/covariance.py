"""The covariance of the parts' excesses, allowing for the groups and the people that they share.

Errors are clustered in two ways (Cameron, Gelbach and Miller 2011): the variance by group, plus
that by node, less that by a node's place in a group, which both of those include.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hyperjit.core.hypergraph import Hypergraph, keep_incidences, keep_whole_edges
from hyperjit.engine.arrays import Array, Bools, Cube, Float64s, Matrix
from hyperjit.measures.undefined import quotient
from hyperjit.studies.comparison.clusters import Clusters

FOLDS = 20
_LEAST_FREEDOM = 8
"""Satterthwaite's rule overstates the noise of a difference that cannot go below 0."""


class Covariance(NamedTuple):
    """By row of the measure's table, part and part. `freedom` has each part's degrees of freedom.

    `people` is a difference of two estimates, so it counts only where it adds to a variance.
    """

    groups: Cube[Float64s]
    people: Cube[Float64s]
    freedom: Float64s

    def of(self, contrast: Callable[[Cube[Float64s]], Float64s]) -> Float64s:
        """The variance of the sums of excesses whose quadratic form is `contrast`."""
        return np.maximum(contrast(self.groups), 0) + np.maximum(contrast(self.people), 0)

    def freedom_of(self, contrast: Callable[[Cube[Float64s]], Float64s]) -> Float64s:
        """The parts' harmonic mean, by their share of the variance. Shared people add nothing."""
        own = np.nan_to_num(self.of(own_variance))[:, :, None] * np.eye(len(self.freedom))
        return quotient(contrast(own), contrast(own / self.freedom))

    def plus(self, noise: Matrix[Float64s]) -> "Covariance":
        """With a further variance for each row and part, which no other part shares."""
        groups, parts = self.groups.copy(), np.arange(noise.shape[1])
        groups[:, parts, parts] += noise
        return self._replace(groups=groups)


def own_variance(matrices: Cube[Float64s]) -> Matrix[Float64s]:
    return matrices.diagonal(axis1=1, axis2=2)


def from_scores(scores: Sequence[Float64s], clusters: Sequence[Clusters]) -> Covariance:
    """From what each incidence of each part adds to that part's error."""
    from scipy.sparse import coo_array

    every = np.concatenate(scores)
    counted = np.flatnonzero(every)
    part = np.repeat(np.arange(len(scores)), [*map(len, scores)])[counted]

    def totals(kind: tuple[Array, ...]) -> Any:
        cluster = np.concatenate(kind)[counted]
        shape = cluster.max(initial=0) + 1, len(scores)
        return coo_array((every[counted], (cluster, part)), shape).tocsr()

    by_kind = [totals(kind) for kind in zip(*clusters, strict=True)]
    groups, places, nodes = ((found.T @ found).toarray()[None] for found in by_kind)
    # Satterthwaite's degrees of freedom, which are few where a few people make most of the error.
    freedom = quotient(2 * own_variance(nodes)[0] ** 2, by_kind[-1].power(4).sum(axis=0))
    # A node is in a pair from both sides, so it moves the total by twice its own terms.
    return Covariance(groups, 4 * (nodes - places), np.fmax(freedom, 2))


def dealt_into_folds(clusters: Sequence[Clusters], rng: np.random.Generator) -> list[Clusters]:
    """Each incidence's fold under each kind of cluster. A cluster has one fold in all parts."""

    def dealt(kind: tuple[Array, ...]) -> list[Array]:
        used = np.flatnonzero(np.bincount(np.concatenate(kind)))
        fold = np.zeros(used.max(initial=0) + 1, np.int8)
        fold[used] = rng.permutation(len(used)) % FOLDS
        return [fold[cluster] for cluster in kind]

    return list(map(Clusters, *map(dealt, zip(*clusters, strict=True))))


def jackknife(
    evaluate: Callable[[Hypergraph], Float64s],
    H: Hypergraph,
    rewired: Hypergraph | None,
    folds: Clusters,
    *,
    closed: bool,
) -> Cube[Float64s]:
    """The values with each fold left out, by kind of cluster, fold and row.

    Leaving people out also moves chance, so the same is done to a `rewired` sample, whose values
    are subtracted. `closed` data stays closed only if it loses nodes with all their edges.
    """

    def each(data: Hypergraph, fold_of: Array) -> Matrix[Float64s]:
        leave_out = keep_whole_edges if closed else _trimmed
        return np.array([evaluate(leave_out(data, fold_of != fold)) for fold in range(FOLDS)])

    if closed:
        nodes = each(H, folds.node)
        return np.array([nodes, 0 * nodes, 0 * nodes])
    groups, places, nodes = (each(H, fold_of) for fold_of in folds)
    if rewired is not None:
        # Each node has the same degree in both, so its incidences can be paired off.
        twin = np.empty(H.num_incidences, np.intp)
        twin[np.argsort(rewired.indices, kind="stable")] = np.argsort(H.indices, kind="stable")
        places, nodes = (
            places - each(rewired, folds.place[twin]),
            nodes - each(rewired, folds.node[twin]),
        )
    return np.array([groups, places, nodes])


def from_jackknife(values: Array) -> Covariance:
    """From the results of `jackknife`, by row, part, kind of cluster and fold.

    A row that is undefined without some fold rests on too little to have an error. The degrees of
    freedom are Satterthwaite's, for the noise of all three kinds, averaged over the rows.
    """
    gaps = values - values.mean(axis=-1, keepdims=True)
    groups, places, nodes = np.einsum("rpkf,rqkf->krpq", gaps, gaps) * (FOLDS - 1) / FOLDS
    squares = np.nan_to_num(gaps) ** 2
    of_groups, of_places, of_nodes = np.moveaxis(squares.sum(axis=-1), -1, 0)
    total = of_groups + np.maximum(of_nodes - of_places, 0)
    by_row = quotient(3 * total**2, (squares**2).sum(axis=(-2, -1)))
    freedom = quotient(np.nansum(by_row, axis=0), np.isfinite(by_row).sum(axis=0))
    return Covariance(groups, nodes - places, np.fmin(freedom, FOLDS - 1).clip(_LEAST_FREEDOM))


def _trimmed(H: Hypergraph, kept: Bools) -> Hypergraph:
    """Without the other incidences, and without the edges that lose their last pair."""
    trimmed = keep_incidences(H, kept)
    return trimmed.select_edges(trimmed.sizes >= np.minimum(H.sizes, 2))
