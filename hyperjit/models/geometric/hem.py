"""The hypergraph embedding model of Zhen and Wang (2023)."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from hyperjit.core import checks
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Float64s, Int32s, Int64s
from hyperjit.engine.blas import with_serial_blas
from hyperjit.engine.random import Seed
from hyperjit.engine.spatial.space import lengths
from hyperjit.models.arguments import DERIVED
from hyperjit.models.geometric.common.base import (
    PerSize,
    at_size,
    checked_sizes,
    one_or_by_size,
    per_size,
)
from hyperjit.models.geometric.common.candidates import count_sets
from hyperjit.models.geometric.common.fitting import (
    Optimiser,
    best_scale,
    edges_to_fit,
    node_degrees,
    shrinkage_for,
)
from hyperjit.models.geometric.common.likelihood import CaseControl, Cases, Link, bernoulli
from hyperjit.models.geometric.common.spectral import tensor_starts
from hyperjit.models.geometric.common.tensor.bounds import TensorLaw
from hyperjit.models.geometric.common.tensor.model import TensorModel
from hyperjit.models.geometric.common.tensor.scores import (
    diagonal_tensor,
    tensor_gradients,
    tensor_scores,
)

_MAX_MOVE = 2.0
_OTHER_AXES = -0.6


class HEM(TensorModel):
    """Simple hypergraphs of several sizes, with a chance set by products of coordinates.

    Each set of k distinct nodes, for k in `sizes`, is an edge independently, with probability
    `sparsity / (1 + exp(-score))`. The score multiplies the members' coordinates on each axis and
    adds the products. A set below the largest size is padded with a null node at (1, ..., 1) /
    sqrt(dimensions), unless `diagonal` is given. Nodes carry `position` and `label`.

    Parameters
    ----------
    num_nodes : int, optional
        Without `positions`, each sample draws this many, with each class near an axis of its own.
    positions : array_like, optional
        One row of coordinates for each node, the same in every sample.
    labels : array_like of int, optional
        The class of each node. It can only be given with `positions`.
    dimensions : int, optional
        The number of coordinates of drawn positions, by default `num_classes`.
    num_classes : int, default 2
        Drawn positions fall in this many groups.
    homophily : float, default 1
        The chance that a drawn node's label is the number of its group, and not a uniform class.
    sizes : sequence of int, optional
        The sizes of the edges, up to 32. By default they are the keys of a mapping below, or else 2
        and 3.
    sparsity : float or mapping, optional
        The greatest chance, for all sizes as in the paper, or for each.
    mean_degree : float, optional
        If `sparsity` is left out, each size gets an equal share of this, by default 10.
    diagonal : array_like or mapping, optional
        The diagonal of a tensor: one factor for the product on each axis, for all sizes or for
        each. It takes the place of the null node. A negative factor keeps alike nodes apart.
    %(nodes)s

    Raises
    ------
    InfeasibleError
        When sampling, if the positions cannot give `mean_degree`.

    References
    ----------
    Zhen and Wang (2023). Community detection in general hypergraph via graph embedding. Our version
    is reconstructed. The form with `diagonal` and `sparsity=1` is that of *A Guide to Higher-Order
    Homophily*.

    Examples
    --------
    >>> H = HEM(num_nodes=200, mean_degree=30).sample(rng=0)
    >>> found = HEM.fit(H, num_classes=2, rng=0).labels
    >>> bool(abs(np.corrcoef(found, H.node_attrs["label"])[0, 1]) > 0.9)
    True
    """

    sizes: tuple[int, ...] = DERIVED
    sparsity: PerSize | None = None
    diagonal: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        keyed = self.sparsity if isinstance(self.sparsity, Mapping) else self.diagonal
        sizes = checked_sizes(self.sizes, keyed, least=1)
        if self.diagonal is not None:
            row = partial(checks.numbers, shape=(self.dimensions,))
            self._set(diagonal=one_or_by_size("diagonal", self.diagonal, sizes, row))
        self._set(sizes=sizes, sparsity=per_size("sparsity", self.sparsity, sizes, 1))
        self._check_density("sparsity")

    @classmethod
    @with_serial_blas
    def fit(
        cls,
        H: Hypergraph,
        *,
        num_classes: int = 2,
        dimensions: int | None = None,
        sizes: Any = None,
        diagonal: bool | None = None,
        penalty: float = 1.0,
        max_iterations: int = 200,
        tolerance: float = 1e-6,
        rng: Seed = None,
        threads: int | None = None,
    ) -> Self:
        """Embed the nodes, and find `num_classes` communities, which are the result's `labels`.

        Parameters
        ----------
        H : Hypergraph
            The data. Only distinct edges of the fitted sizes are used, and a warning counts the
            others.
        num_classes : int, default 2
            The number of communities.
        dimensions : int, optional
            The number of coordinates, by default `num_classes`.
        sizes : sequence of int, optional
            The sizes to fit. By default they are the four smallest above 1.
        diagonal : bool, optional
            Whether to estimate a diagonal for each size, instead of padding with the null node. By
            default that is done where the data show a pattern that needs it, such as pairs of
            unlike nodes.
        penalty : float, default 1
            The log-likelihood loses this much for each node's squared distance from the centre of
            its community, and for each squared entry of a diagonal.
        max_iterations : int, default 200
            The most steps that the search takes.
        tolerance : float, default 1e-6
            The search also ends when its relative gain falls below this.
        %(rng)s
        %(threads)s

        Returns
        -------
        HEM
            A model on the nodes of `H`.

        Raises
        ------
        InputError
            If `H` has no edge of the sizes to fit.

        References
        ----------
        Zhen and Wang (2023). Community detection in general hypergraph via graph embedding. Our
        version is reconstructed.

        Examples
        --------
        >>> H = HEM(num_nodes=60, diagonal={2: [-1, -1]}).sample(rng=0)
        >>> bool(HEM.fit(H, rng=0).diagonal[2].min() < 0)
        True
        """
        edges, rng = edges_to_fit(H, sizes, least=1), checks.generator(rng)
        num_nodes, penalty = H.num_nodes, checks.number("penalty", penalty, 0)
        num_classes = checks.integer("num_classes", num_classes, 1, num_nodes)
        dimensions = num_classes if dimensions is None else dimensions
        dimensions = checks.integer("dimensions", dimensions, 1, num_nodes)

        data = CaseControl(edges, num_nodes, False, threads)
        optimiser = Optimiser(data.exact, max_iterations, tolerance)
        sparsity = {k: min(1, 2 * len(edges[k]) / count_sets(num_nodes, k, False)) for k in edges}

        def start(positions: Float64s, free: bool, labels: Int64s | None = None) -> Any:
            # An axis must have the sign with which its products are higher in edges than by chance.
            signs = _leanings(positions, edges)
            if not free:
                positions = positions * _odd_signs(signs)
            return cls(
                positions=positions,
                labels=_k_means(positions, num_classes, labels, rng),
                num_classes=num_classes,
                sparsity=sparsity,
                diagonal=signs if free else None,
                nodes=H.node_table,
            )

        spectral = [
            vectors * (math.sqrt(dimensions) / lengths(vectors))[:, None]
            for vectors in tensor_starts(edges, num_nodes, dimensions, rng)
        ]
        forms = [diagonal is not None and checks.flag("diagonal", diagonal)]
        # Only the leading eigenvectors of each matrix are asked, since the next may be noise.
        if diagonal is None and any(_needs_diagonal(_leanings(x, edges)) for x in spectral[::2]):
            forms.append(True)
        starts = [start(positions, free) for free in forms for positions in spectral]
        for free in forms if len(edges) > 1 and dimensions >= num_classes else ():
            apart = start(starts[0]._on_axes(min(edges.keys() - {1})), free, starts[0].labels)
            # So far out, the first round goes to finding the right sparsity.
            starts.append(apart._climbed(data, optimiser.trial(), penalty, rng))
        trials = [first._climbed(data, optimiser.trial(), penalty, rng) for first in starts]
        if diagonal is None:
            trials = [one for one in trials if not one.diagonal or _needs_diagonal(one.diagonal)]
        cases = data.cases(starts[0]._controls, rng)
        # A diagonal must pay for its entries, as in the Bayesian information criterion.
        cost = dimensions * sum(math.log(len(members)) for members in edges.values()) / 2
        model = max(
            trials, key=lambda one: one._likelihood(data, cases) - cost * (one.diagonal is not None)
        )
        model = model._climbed(data, optimiser, penalty, rng)
        # The last controls are flattered by the fit, so the density is set on fresh ones.
        cases = data.cases(model._controls, rng, effort=4)
        return model._with_best_sparsity(cases)._with_shrunk_diagonal(cases)

    def _climbed(
        self, data: CaseControl, optimiser: Optimiser, penalty: float, rng: np.random.Generator
    ) -> Self:
        """Improve the sparsity, the positions and the labels in turn."""
        model, free = self, self.diagonal is not None
        units = [
            (1 + node_degrees(data.edges, self.num_nodes))[:, None] ** -0.5,
            [[free * len(members) ** -0.5] for members in data.edges.values()],
        ]
        for _ in optimiser.rounds():
            cases = data.cases(model._controls, rng)
            model = model._with_best_sparsity(cases)
            assert model.labels is not None
            objective = partial(model._objective, data, cases, model.labels, penalty)
            state = [model._points, np.array([model._entries(size) for size in self.sizes])]
            positions, entries = optimiser.climb(objective, state, units, _MAX_MOVE)
            model = replace(
                model,
                positions=positions,
                labels=_k_means(positions, self.num_classes, model.labels, rng),
                diagonal=dict(zip(self.sizes, entries, strict=True)) if free else None,
            )
        return model

    def _on_axes(self, size: int) -> Float64s:
        """Give each class an axis, far enough out for edges of this size to stay within classes.

        Padding shrinks the scores of small edges, and no short climb would make up for that.
        """
        positions = np.full(self._points.shape, _OTHER_AXES)
        positions[np.arange(self.num_nodes), self.labels] = self._reach(self.sizes[-1] - size)
        return positions

    def _reach(self, padding: int) -> float:
        """The coordinate on a class's own axis at which about 9 pairs in 10 stay within a class."""
        between = (-2.12 - math.log(max(self.num_classes - 1, 1))) * self.dimensions ** (
            padding / 2
        )
        return (between - (self.dimensions - 2) * _OTHER_AXES**2) / (2 * _OTHER_AXES)

    def _with_best_sparsity(self, cases: list[Cases]) -> Self:
        sparsity = {size: best_scale(cases, size, self._scores, 1) for size in self.sizes}
        return replace(self, sparsity=sparsity)

    def _with_shrunk_diagonal(self, cases: list[Cases]) -> Self:
        """A sparsity that has stopped at 1 can add no edges, but smaller scores can."""
        if self.diagonal is None:
            return self
        diagonal = {size: self._entries(size) for size in self.sizes}
        for size in self.sizes:
            if at_size(self.sparsity, size) == 1:
                parts = [part for part in cases if part.size == size]
                scores = np.concatenate([self._scores(part.members) for part in parts])
                weights = np.concatenate([part.weights for part in parts])
                diagonal[size] = diagonal[size] * shrinkage_for(scores, weights, parts[0].present)
        return replace(self, diagonal=diagonal)

    @property
    def _sizes(self) -> tuple[int, ...]:
        return self.sizes

    def _entries(self, size: int) -> Float64s:
        """The diagonal of one size's tensor: as given, or what padding by the null node leaves."""
        if self.diagonal is None:
            return np.full(self.dimensions, self.dimensions ** ((size - self.sizes[-1]) / 2))
        return at_size(self.diagonal, size)

    def _law(self, size: int) -> TensorLaw:
        tensor = diagonal_tensor(self.dimensions, size, self._entries(size))
        return TensorLaw(tensor, 0.0, Link(at_size(self.sparsity, size)), False)

    def _drawn(self, places: Float64s, rng: np.random.Generator) -> dict[str, Any]:
        return {"positions": self._near_axes(places, self._reach(1), _OTHER_AXES, rng, 0.2)}

    def _solved(self) -> dict[str, Any]:
        return self._solved_sparsity() if self.sparsity is None else {}

    def _objective(
        self,
        data: CaseControl,
        cases: list[Cases],
        labels: Int64s,
        penalty: float,
        positions: Float64s,
        entries: Float64s,
    ) -> list[Any]:
        """The penalty on the entries keeps positions from escaping theirs by shrinking."""

        def terms(part: Cases) -> list[Any]:
            row = self.sizes.index(part.size)
            tensor = diagonal_tensor(self.dimensions, part.size, entries[row])
            scores = tensor_scores(tensor, positions, part.members)
            value, slopes, _ = bernoulli(part, scores, self._link(part.size))
            by_position, by_entry = tensor_gradients(tensor, positions, part.members, slopes)
            return [value, by_position, np.outer(np.equal(self.sizes, part.size), by_entry)]

        value, by_position, by_entry = data.total(terms, cases)
        away = positions - _centres(positions, labels)[labels]
        value -= penalty * ((away**2).sum() + (entries**2).sum())
        return [value, by_position - 2 * penalty * away, by_entry - 2 * penalty * entries]


def _leanings(positions: Float64s, edges: dict[int, Int32s]) -> dict[int, Float64s]:
    """By size and axis: 1 if the product of an edge's coordinates tends to exceed that of random
    nodes, and otherwise -1."""
    signs = {}
    for size, members in edges.items():
        products = np.array([column[members].prod(axis=1).mean() for column in positions.T])
        signs[size] = np.where(products >= positions.mean(axis=0) ** size, 1.0, -1.0)
    return signs


def _odd_signs(signs: dict[int, Float64s]) -> Any:
    """Those of the least odd size. Flipping an axis changes the signs of odd sizes only."""
    return next((signs[size] for size in signs if size % 2 and size > 1), 1)


def _needs_diagonal(signs: dict[int, Float64s]) -> bool:
    """Whether no flip of the axes makes all the signs positive, as padding has them."""
    return any((signs[size] * _odd_signs(signs) ** size < 0).any() for size in signs if size > 1)


def _centres(positions: Float64s, labels: Int64s) -> Float64s:
    sums = np.column_stack([np.bincount(labels, column) for column in positions.T])
    return sums / np.bincount(labels)[:, None]


def _k_means(
    positions: Float64s, count: int, labels: Int64s | None, rng: np.random.Generator
) -> Int64s:
    """Improve on `labels`, or else on several random starts. No class is left empty."""
    from scipy.cluster.vq import kmeans, vq

    def cluster(start: Float64s) -> tuple[Float64s, float]:
        return kmeans(positions, start) if start.size > 1 else (start, 0.0)

    starts = [
        rng.choice(positions, count, replace=False) for _ in range(8 if labels is None else 1)
    ]
    starts += [] if labels is None else [_centres(positions, labels)]
    centres, _ = min(map(cluster, starts), key=lambda found: found[1])
    return np.unique(vq(positions, centres)[0], return_inverse=True)[1]
