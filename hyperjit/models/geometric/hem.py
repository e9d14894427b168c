"""The hypergraph embedding model of Zhen and Wang (2023)."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from hyperjit.core import checks
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Float64s, Int32s, Int64s
from hyperjit.engine.random import Seed
from hyperjit.models.geometric.base import DERIVED, PerSize, at_size, checked_sizes, per_size
from hyperjit.models.geometric.block_bounds import Law
from hyperjit.models.geometric.candidates import count_sets
from hyperjit.models.geometric.distances import lengths
from hyperjit.models.geometric.fitting import (
    Search,
    best_scale,
    edges_to_fit,
    node_degrees,
)
from hyperjit.models.geometric.likelihood import CaseControl, Cases, Link, bernoulli
from hyperjit.models.geometric.spectral import co_membership, leading_vectors, normalised
from hyperjit.models.geometric.tensor_model import TensorModel
from hyperjit.models.geometric.tensors import diagonal_tensor, tensor_gradients, tensor_scores

_MAX_MOVE = 2.0
_TRIAL_STEPS = 20
_OTHER_AXES = -0.6


class HEM(TensorModel):
    """Simple hypergraphs of several sizes, with a chance set by products of coordinates.

    Each set of k distinct nodes, for k in `sizes`, is an edge independently, with probability
    `sparsity / (1 + exp(-score))`. The score multiplies the members' coordinates on each axis and
    adds the products. A set below the largest size is padded with a null node at
    (1, ..., 1) / sqrt(dimensions).

    Reconstructed from Zhen and Wang (2023), which has one `sparsity`; here it may also map each
    size to its own. If it is left out, each size gets an equal share of `mean_degree`.

    >>> H = HEM(num_nodes=200, mean_degree=30).sample(rng=0)
    >>> found = HEM.fit(H, num_classes=2, rng=0).labels
    >>> bool(abs(np.corrcoef(found, H.node_attrs["label"])[0, 1]) > 0.9)
    True
    """

    sizes: tuple[int, ...] = DERIVED
    sparsity: PerSize | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        sizes = checked_sizes(self.sizes, self.sparsity, least=1)
        self._set(sizes=sizes, sparsity=per_size("sparsity", self.sparsity, sizes, 1))
        self._check_density("sparsity")

    @classmethod
    def fit(
        cls,
        H: Hypergraph,
        *,
        num_classes: int = 2,
        dimensions: int | None = None,
        sizes: Any = None,
        penalty: float = 1.0,
        max_iterations: int = 200,
        tolerance: float = 1e-6,
        rng: Seed = None,
        threads: int | None = None,
    ) -> Self:
        """Embed the nodes, and find `num_classes` communities: the result's `labels`.

        This maximises the log-likelihood of the distinct edges of `sizes` (by default the four
        smallest above 1), less `penalty` times each node's squared distance from the centre of its
        community. `dimensions` is by default `num_classes`.
        """
        edges, rng = edges_to_fit(H, sizes, least=1), checks.generator(rng)
        num_nodes, penalty = H.num_nodes, checks.number("penalty", penalty, 0)
        num_classes = checks.integer("num_classes", num_classes, 1, num_nodes)
        dimensions = num_classes if dimensions is None else dimensions
        dimensions = checks.integer("dimensions", dimensions, 1, num_nodes)

        data = CaseControl(edges, num_nodes, False, threads)
        search = Search(data.exact, max_iterations, tolerance)
        sparsity = {k: min(1, 2 * len(edges[k]) / count_sets(num_nodes, k, False)) for k in edges}

        def start(edges: dict[int, Int32s]) -> Any:
            vectors = leading_vectors(normalised(co_membership(edges, num_nodes)), dimensions, rng)
            positions = vectors * (math.sqrt(dimensions) / lengths(vectors))[:, None]
            return cls(
                positions=positions,
                labels=_k_means(positions, num_classes, None, rng),
                num_classes=num_classes,
                sparsity=sparsity,
                nodes=H.node_table,
            )

        model = start(edges)
        if len(edges) > 1:
            # Sizes can pull opposite ways and cancel in one matrix, so the least is tried alone.
            least = min(edges.keys() - {1})
            brief = partial(Search, data.exact, min(_TRIAL_STEPS, max_iterations), tolerance)
            starts = [model, start({least: edges[least]})]
            if dimensions >= num_classes:
                starts.append(starts[1]._on_axes(least))
            trials = [first._climbed(data, brief(), penalty, rng) for first in starts]
            cases = data.cases(model._controls, rng)
            model = max(trials, key=lambda trial: trial._likelihood(data, cases))
        model = model._climbed(data, search, penalty, rng)
        # The last controls are flattered by the fit, so the density is set on fresh ones.
        return model._with_best_sparsity(data.cases(model._controls, rng, effort=4))

    def _climbed(
        self, data: CaseControl, search: Search, penalty: float, rng: np.random.Generator
    ) -> Self:
        """Improve the sparsity, the positions and the labels in turn."""
        model, units = self, [(1 + node_degrees(data.edges, self.num_nodes))[:, None] ** -0.5]
        for _ in search.rounds():
            cases = data.cases(model._controls, rng)
            model = model._with_best_sparsity(cases)
            assert model.labels is not None
            objective = partial(model._objective, data, cases, model.labels, penalty)
            (positions,) = search.climb(objective, [model._points], units, _MAX_MOVE)
            labels = _k_means(positions, self.num_classes, model.labels, rng)
            model = replace(model, positions=positions, labels=labels)
        return model

    def _on_axes(self, size: int) -> Self:
        """Give each class an axis, far enough out for edges of this size to stay within classes.

        Padding shrinks the scores of small edges, and no short climb would make up for that.
        """
        positions = np.full(self._points.shape, _OTHER_AXES)
        positions[np.arange(self.num_nodes), self.labels] = self._reach(self.sizes[-1] - size)
        return replace(self, positions=positions)

    def _reach(self, padding: int) -> float:
        """The coordinate on a class's own axis at which about 9 pairs in 10 stay within a class."""
        between = (-2.12 - math.log(max(self.num_classes - 1, 1))) * self.dimensions ** (
            padding / 2
        )
        return (between - (self.dimensions - 2) * _OTHER_AXES**2) / (2 * _OTHER_AXES)

    def _with_best_sparsity(self, cases: list[Cases]) -> Self:
        sparsity = {size: best_scale(cases, size, self._scores, 1) for size in self.sizes}
        return replace(self, sparsity=sparsity)

    @property
    def _sizes(self) -> tuple[int, ...]:
        return self.sizes

    def _law(self, size: int) -> Law:
        padding = self.dimensions ** ((size - self.sizes[-1]) / 2)
        tensor = diagonal_tensor(self.dimensions, size, padding)
        return Law(tensor, 0.0, Link(at_size(self.sparsity, size)), False)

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
    ) -> list[Any]:
        def terms(part: Cases) -> list[Any]:
            tensor, _, link, _ = self._law(part.size)
            value, slopes, _ = bernoulli(part, tensor_scores(tensor, positions, part.members), link)
            return [value, tensor_gradients(tensor, positions, part.members, slopes)[0]]

        value, gradient = data.total(terms, cases)
        away = positions - _centres(positions, labels)[labels]
        return [value - penalty * (away**2).sum(), gradient - 2 * penalty * away]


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
