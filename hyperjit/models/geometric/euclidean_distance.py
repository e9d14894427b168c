"""The Euclidean distance model of Gong, Higham and Zygalakis (2023)."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError, warn
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Float64s
from hyperjit.engine.random import Seed, draw_key, item_generator
from hyperjit.models.geometric.base import PerSize, at_size, checked_sizes, per_size, positive
from hyperjit.models.geometric.distance_model import DistanceModel
from hyperjit.models.geometric.distances import Space, flat_space
from hyperjit.models.geometric.fitting import (
    DENSE_EIGENPROBLEM,
    co_membership,
    edges_to_fit,
    falling_root,
)
from hyperjit.models.geometric.likelihood import CaseControl, Cases
from hyperjit.models.geometric.stars import Law

_MAX_FACTOR = 1e100
_LOG_DECAYS = -60.0, 60.0


class EuclideanDistance(DistanceModel):
    """Simple hypergraphs whose edges join nodes that are close in Euclidean space.

    Each set of k distinct nodes, for k in `sizes`, is an edge independently, with probability
    `1 / (1 + exp(decay * size_weights[k] * I))`, where I adds up the squared distances of its
    pairs. The default weight, one over the number of pairs, makes that their mean. With `periodic`,
    a position is one angle, and distances are chords of the unit circle.

    From Gong, Higham and Zygalakis (2023), "Generative hypergraph models and spectral embedding";
    confirmed from the authors' code for sizes 2 and 3. A `decay` that is left out follows from
    `mean_degree`. Drawn positions are uniform in a cube, one per unit of volume, or on the circle.

    >>> model = EuclideanDistance(positions=[0, 1, 3], sizes=[3], decay=1)
    >>> model.probabilities(Hypergraph([[0, 1, 2]])).round(6)
    array([0.009316])
    """

    decay: float | None = None
    size_weights: PerSize | None = None
    periodic: bool = False

    def __post_init__(self) -> None:
        self._set(periodic=checks.flag("periodic", self.periodic))
        super().__post_init__()
        sizes = checked_sizes(self.sizes, self.size_weights)
        self._set(
            sizes=sizes,
            decay=None if self.decay is None else positive("decay", self.decay, _MAX_FACTOR),
            size_weights=per_size("size_weights", self.size_weights, sizes, _MAX_FACTOR),
        )
        self._check_density("decay")
        if self.periodic and self.dimensions != 1:
            raise InputError(f"a periodic position is one angle, not {self.dimensions} coordinates")

    @classmethod
    def fit(
        cls,
        H: Hypergraph,
        *,
        dimensions: int | None = None,
        periodic: bool = False,
        sizes: Any = None,
        size_weights: PerSize | None = None,
        max_iterations: int = 2000,
        rng: Seed = 0,
        threads: int | None = None,
    ) -> Self:
        """Place the nodes by the lowest eigenvectors of a Laplacian, then find the likeliest decay.

        This uses the distinct edges of `sizes`, by default the four smallest above 1. Eigenvectors
        can place only the largest connected component; other nodes are scattered over it at random.
        """
        from scipy.sparse.csgraph import connected_components

        if sizes is None and size_weights is not None and not np.isscalar(size_weights):
            sizes = checked_sizes(None, size_weights)
        edges, rng = edges_to_fit(H, sizes), checks.generator(rng)
        blank = cls(
            num_nodes=H.num_nodes,
            dimensions=dimensions,  # type: ignore[arg-type]
            periodic=periodic,
            sizes=tuple(edges) if sizes is None else sizes,
            size_weights=size_weights,
            nodes=H.node_table,
        )
        edges = {k: edges.get(k, np.empty((0, k), np.int32)) for k in blank.sizes}
        adjacency = co_membership(edges, H.num_nodes, blank._weight)
        _, components = connected_components(adjacency)
        main = components == np.bincount(components).argmax()
        count = 2 if periodic else blank.dimensions
        max_iterations = checks.integer("max_iterations", max_iterations, 1)
        vectors = _lowest_vectors(adjacency[main][:, main], count, max_iterations, rng)
        if periodic:
            vectors = np.arctan2(vectors[:, 1:], vectors[:, :1])
        positions = rng.uniform(vectors.min(0), vectors.max(0), (H.num_nodes, blank.dimensions))
        positions[main] = vectors
        if stray := sum(np.count_nonzero(~main[members[:, 0]]) for members in edges.values()):
            warn(
                f"{stray:,} edges outside the largest connected component were left out of the fit"
            )
            edges = {size: members[main[members[:, 0]]] for size, members in edges.items()}

        model, key = replace(blank, positions=positions), draw_key(rng)
        data = CaseControl(edges, H.num_nodes, False, threads)

        def excess(trial: Self) -> float:
            """The expected sum of scores over the observed one: they agree at the maximum."""

            def terms(part: Cases) -> tuple[Any, Any]:
                scores = trial._scores(part.members)
                chances = trial._link(part.size).chances(scores)
                return -(part.weights * chances) @ scores, -scores[: part.present].sum()

            cases = data.cases(partial(trial._controls, rng=item_generator(key)))
            expected, observed = data.total(terms, cases)
            return math.log(max(expected, 1e-300)) - math.log(max(observed, 1e-300))

        return model._changed(decay=model._decay_for(excess, 1e-9 if data.exact else 1e-3))

    def _default_dimensions(self) -> int:
        return 1 if self.periodic else 2

    def _weight(self, size: int) -> float:
        given = self.size_weights
        return 1 / math.comb(size, 2) if given is None else at_size(given, size)

    def _law(self, size: int) -> Law:
        # I is size / 2 times the mean of the members' sums, and exp is convex.
        rate = at_size(self.decay, size) * self._weight(size) * size / 2
        return Law(size, scale=1.0, rate=rate, exponent=1.0, envelope=1 / size)

    def _embedded(self) -> Space:
        points = self._points
        return flat_space(np.hstack([np.cos(points), np.sin(points)]) if self.periodic else points)

    def _drawn(self, places: Float64s, rng: np.random.Generator) -> dict[str, Any]:
        cube = np.column_stack([places, rng.random((self.num_nodes, self.dimensions - 1))])
        side = 2 * math.pi if self.periodic else self.num_nodes ** (1 / self.dimensions)
        return {"positions": cube * side}

    def _solved(self) -> dict[str, Any]:
        if self.decay is not None:
            return {}
        most = sum(size * math.comb(self.num_nodes, size) / 2 for size in self.sizes)
        wanted = self._wanted_incidences
        if wanted >= most:
            self._refuse_degree(f"no chance exceeds 1/2, which gives {most / self.num_nodes:.3g}")
            wanted = max(most, 1) / 2

        def excess(trial: Self) -> float:
            incidences = sum(size * count for size, count in trial.expected_edges().items())
            return math.log(max(incidences / wanted, 1e-300))

        decay = self._decay_for(excess, 0.01)
        if math.log(decay) >= _LOG_DECAYS[1] - 1e-9:
            self._refuse_degree("nodes at equal positions give more at any decay")
        return {"decay": decay, "mean_degree": None}

    def _decay_for(self, excess: Callable[[Self], float], tolerance: float) -> float:
        """The decay at which `excess`, which falls as the decay grows, is 0."""

        def at(log_decay: float) -> float:
            return excess(self._changed(decay=math.exp(log_decay), mean_degree=None))

        area = max(12 * float(self._space.points.var(axis=0).mean()), 1e-20)
        guess = 2 / self.dimensions * math.log(self.num_nodes) - math.log(area) - 1
        return math.exp(falling_root(at, guess, *_LOG_DECAYS, tolerance))


def _lowest_vectors(
    adjacency: Any, count: int, max_iterations: int, rng: np.random.Generator
) -> Float64s:
    """The lowest eigenvectors of a connected graph's Laplacian, after the constant one."""
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import lobpcg

    side, degrees = adjacency.shape[0], adjacency.sum(axis=1)
    laplacian = (diags_array(degrees) - adjacency) / degrees.mean()
    if side <= max(DENSE_EIGENPROBLEM, 6 * count):
        vectors = np.linalg.eigh(laplacian.toarray())[1][:, 1 : count + 1]
        return np.pad(vectors, [(0, 0), (0, count - vectors.shape[1])]) * math.sqrt(side)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # the residual is checked below
        values, vectors = lobpcg(
            laplacian,
            rng.normal(size=(side, count)),
            M=diags_array(1 / degrees),
            Y=np.ones((side, 1)),
            tol=0.01 / side,
            maxiter=max_iterations,
            largest=False,
        )
    if np.linalg.norm(laplacian @ vectors - vectors * values) > 0.1 * values.max():
        warn(f"the positions are still rough after max_iterations={max_iterations:,}")
    return np.ascontiguousarray(vectors[:, np.argsort(values)]) * math.sqrt(side)
