"""The hyperbolic model of Fritz, Yuan and Schweinberger (2025)."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np

from hyperjit.core import checks
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Float64s, Int32s
from hyperjit.engine.blas import with_serial_blas
from hyperjit.engine.random import Seed
from hyperjit.engine.spatial.space import MetricSpace, ball, ball_gradient, lengths
from hyperjit.models.arguments import positive
from hyperjit.models.geometric.common.base import checked_sizes, per_size
from hyperjit.models.geometric.common.distance.model import DistanceModel
from hyperjit.models.geometric.common.fitting import Optimiser, edges_to_fit, node_degrees
from hyperjit.models.geometric.common.likelihood import CaseControl, Cases
from hyperjit.models.geometric.common.spectral import (
    co_membership,
    leading_vectors,
    normalised,
    untangled,
)
from hyperjit.models.positions import DEFAULT_DEGREE, check_radii, disc_radii

MAX_RADIUS = 30.0
"""Farther out, a float's rounding of the direction moves a point by a noticeable distance."""


class HyperbolicDistance(DistanceModel):
    """Simple hypergraphs whose edges join nodes that are close in hyperbolic space.

    Each set of distinct nodes with a size in `sizes` is an edge independently, with probability `2
    * sparsity / (1 + exp(D))`. D is a power mean of each member's summed distance to the others.
    Nodes carry `position` and `label`.

    Parameters
    ----------
    num_nodes : int, optional
        Without `positions`, each sample draws this many, uniform in a disc.
    positions : array_like, optional
        For each node, its direction from the origin times its distance, which is at most 30.
    labels : array_like of int, optional
        The class of each node. It can only be given with `positions`.
    dimensions : int, optional
        The number of coordinates of drawn positions, by default 2.
    radius : float, optional
        The radius of the disc. The default suits the mean degree.
    num_classes : int, default 2
        Drawn positions fall in this many groups, which are sectors of the disc.
    homophily : float, default 1
        The chance that a drawn node's label is the number of its group, and not a uniform class.
    sizes : sequence of int, optional
        The sizes of the edges, up to 32. By default they are the keys of a mapping below, or else 2
        and 3.
    sparsity : float or mapping, optional
        The chance of an edge whose members coincide, for all sizes or for each.
    mean_degree : float, optional
        If `sparsity` is left out, each size gets an equal share of this, by default 10.
    exponent : float, default -20
        The exponent of the power mean. The default is a smooth minimum, under which one central
        member holds a group together.
    %(nodes)s

    Raises
    ------
    InfeasibleError
        When sampling, if the positions cannot give `mean_degree`.

    References
    ----------
    Fritz, Yuan and Schweinberger (2025). Scalable sample-to-population estimation of hyperbolic
    space models for hypergraphs. Our version is reconstructed.

    Examples
    --------
    >>> model = HyperbolicDistance(positions=[-1, 0, 1], sparsity={3: 1})
    >>> model.probabilities(Hypergraph([[0, 1, 2]])).round(6)
    array([0.215704])
    """

    exponent: float = -20.0
    radius: float | None = None
    _FITTED_PER_SIZE = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        sizes = checked_sizes(self.sizes, self.sparsity)
        infinite = isinstance(self.exponent, float) and math.isinf(self.exponent)
        self._set(
            sizes=sizes,
            sparsity=per_size("sparsity", self.sparsity, sizes, 1),
            exponent=float(self.exponent) if infinite else checks.number("exponent", self.exponent),
            radius=None if self.radius is None else positive("radius", self.radius, MAX_RADIUS),
        )
        self._check_density("sparsity")
        if self.positions is not None:
            check_radii(self.positions, MAX_RADIUS)

    @classmethod
    @with_serial_blas
    def fit(
        cls,
        H: Hypergraph,
        *,
        dimensions: int = 2,
        sizes: Any = None,
        exponent: float = -20.0,
        restarts: int = 1,
        max_iterations: int = 200,
        tolerance: float = 1e-6,
        rng: Seed = None,
        threads: int | None = None,
    ) -> Self:
        """Maximise the likelihood of the distinct edges, while keeping the number of each size.

        Parameters
        ----------
        H : Hypergraph
            The data. Only distinct edges of the fitted sizes are used, and a warning counts the
            others.
        dimensions : int, default 2
            The number of coordinates.
        sizes : sequence of int, optional
            The sizes to fit. By default they are the four smallest above 1.
        exponent : float, default -20
            The exponent of the power mean. The default is a smooth minimum, under which one central
            member holds a group together.
        restarts : int, default 1
            The number of starts. The first comes from eigenvectors, and the others are random.
        max_iterations : int, default 200
            The most steps that the search takes.
        tolerance : float, default 1e-6
            The search also ends when its relative gain falls below this.
        %(rng)s
        %(threads)s

        Returns
        -------
        HyperbolicDistance
            A model on the nodes of `H`. Only the distances between its positions are identified.

        Raises
        ------
        InputError
            If `H` has no edge of the sizes to fit.

        References
        ----------
        Fritz, Yuan and Schweinberger (2025). Scalable sample-to-population estimation of hyperbolic
        space models for hypergraphs. Our version is reconstructed.

        Examples
        --------
        >>> H = HyperbolicDistance(num_nodes=40, mean_degree=4).sample(rng=0)
        >>> sorted(HyperbolicDistance.fit(H, rng=0).sparsity)
        [2, 3]
        """
        edges, rng = edges_to_fit(H, sizes), checks.generator(rng)
        dimensions = checks.integer("dimensions", dimensions, 1, H.num_nodes)
        data = CaseControl(edges, H.num_nodes, False, threads)
        found = []
        for restart in range(checks.integer("restarts", restarts, 1)):
            shape = H.num_nodes, dimensions
            start = rng.normal(0, 0.3, shape) if restart else _spectral_start(edges, shape, rng)
            model = cls(
                positions=start,
                sizes=tuple(edges),
                sparsity=0.5,
                exponent=exponent,
                nodes=H.node_table,
            )
            optimiser = Optimiser(data.exact, max_iterations, tolerance)
            found.append(model._climbed(data, optimiser, rng))
        if len(found) == 1:
            return found[0]
        return max(found, key=lambda one: one._likelihood(data, data.cases(one._controls, rng, 2)))

    def _rate_and_exponent(self, size: int) -> tuple[float, float]:
        return 1.0, self.exponent if size > 2 else 1.0  # a pair's two sums are equal

    def _space_of(self, points: Float64s) -> MetricSpace:
        return ball(points)

    def _drawn(self, places: Float64s, rng: np.random.Generator) -> dict[str, Any]:
        growth = max(self.dimensions - 1, 1)
        crowd = self.num_nodes / (self.mean_degree or DEFAULT_DEGREE)
        radius = self.radius or min(math.log1p(crowd) / min(growth, 2), MAX_RADIUS)
        radii = disc_radii(self.num_nodes, radius * (1 - 1e-12), growth, rng)
        turns = 2 * math.pi * places
        directions = np.column_stack([np.sin(turns), np.cos(turns)])[:, : self.dimensions]
        if self.dimensions > 2:  # a Gaussian vector, whose angle in the first plane is the place
            directions *= rng.rayleigh(size=(self.num_nodes, 1))
            others = rng.normal(size=(self.num_nodes, self.dimensions - 2))
            directions = np.hstack([directions, others])
        return {"positions": directions * (radii / lengths(directions))[:, None]}

    def _solved(self) -> dict[str, Any]:
        return self._solved_sparsity() if self.sparsity is None else {}

    def _moved(self, steps: Float64s, logs: Float64s) -> Self:
        positions = self._points + self._stretched(steps)
        positions *= np.minimum(1, (MAX_RADIUS - 1) / lengths(positions))[:, None]
        return replace(self, positions=positions, sparsity=self._scaled_sparsity(logs[0]))

    def _stretched(self, steps: Float64s) -> Float64s:
        """Turn steps of hyperbolic length into changes of position. The map is symmetric."""
        radii = lengths(self._points)[:, None]
        outward = self._points * (steps * self._points).sum(axis=1, keepdims=True) / radii**2
        return outward + (steps - outward) * (radii / np.sinh(radii))

    def _objective(
        self, data: CaseControl, cases: list[Cases], steps: Float64s, logs: Float64s
    ) -> list[Any]:
        """The log-likelihood after the steps, less a wall that stops isolated nodes drifting."""
        positions = self._points + self._stretched(steps)
        value, by_logs, *in_ball = self._gradients(data, cases, ball(positions), logs)
        gradient = ball_gradient(positions, *in_ball)
        radii = lengths(positions)
        excess = np.maximum(radii - 4 - math.log(self.num_nodes), 0)
        gradient -= positions * (2 * excess / radii)[:, None]
        return [value - excess @ excess, self._stretched(gradient), by_logs]


def _spectral_start(
    edges: dict[int, Int32s], shape: tuple[int, int], rng: np.random.Generator
) -> Float64s:
    """Directions from the normalised co-membership matrix, and nodes of high degree innermost."""
    num_nodes, dimensions = shape
    adjacency = co_membership(edges, num_nodes, lambda size: 1 / (size - 1))
    degrees = node_degrees(edges, num_nodes)
    vectors = leading_vectors(normalised(adjacency), dimensions + 1, rng, absolute=False)
    directions, linked = vectors[:, 1:] + rng.normal(0, 1e-3, shape), np.flatnonzero(degrees)
    if dimensions == 2:
        turns = untangled(adjacency[linked][:, linked], np.arctan2(*directions[linked].T))
        directions[linked] = np.column_stack([np.sin(turns), np.cos(turns)])
    radius = math.log1p(num_nodes / degrees.mean())
    radii = np.maximum(radius - np.log((1 + degrees) / (1 + degrees.mean())), 0.1)
    return directions * (np.minimum(radii, MAX_RADIUS - 1) / lengths(directions))[:, None]
