"""What the two distance models, Euclidean and hyperbolic, share."""

from abc import abstractmethod
from functools import partial
from typing import Any, Self

import numpy as np

from hyperjit.engine.arrays import Float64s, Int32s
from hyperjit.engine.rows import Rows
from hyperjit.models.base import Request
from hyperjit.models.geometric.base import DERIVED, IndependentEdges
from hyperjit.models.geometric.candidates import Weighted
from hyperjit.models.geometric.distances import Law, Space, spreads
from hyperjit.models.geometric.fitting import Search, node_degrees
from hyperjit.models.geometric.likelihood import CaseControl, Cases, Link
from hyperjit.models.geometric.stars import sample_stars, star_controls, star_probes
from hyperjit.models.geometric.surroundings import Index, build_index

_MAX_MOVE = 1.5


class DistanceModel(IndependentEdges):
    """Independent sets of distinct nodes, whose chance falls as their members spread out."""

    sizes: tuple[int, ...] = DERIVED

    @abstractmethod
    def _law(self, size: int) -> Law: ...

    @abstractmethod
    def _space_of(self, points: Float64s) -> Space: ...

    @abstractmethod
    def _objective(
        self, data: CaseControl, cases: list[Cases], steps: Float64s, logs: Float64s
    ) -> list[Any]:
        """The log-likelihood after a move, and its gradients by the steps and by the logs."""

    @abstractmethod
    def _moved(self, steps: Float64s, logs: Float64s) -> Self:
        """Move each node, in units over which chances fall, and scale each size's parameter."""

    def _climbed(self, data: CaseControl, search: Search, rng: np.random.Generator) -> Self:
        """The nearest maximum of the likelihood. Moves are short, so that the controls stay apt."""
        degrees, model = node_degrees(data.edges, self.num_nodes), self
        units = [(1 + degrees)[:, None] ** -0.5, [len(data.edges[k]) ** -0.5 for k in self.sizes]]
        still = [np.zeros(self._points.shape), np.zeros(len(self.sizes))]
        for _ in search.rounds():
            objective = partial(model._objective, data, data.cases(model._controls, rng))
            model = model._moved(*search.climb(objective, still, units, _MAX_MOVE))
        return model

    @property
    def _sizes(self) -> tuple[int, ...]:
        return self.sizes

    @property
    def _space(self) -> Space:
        return self._of_positions("space", lambda: self._space_of(self._points))

    @property
    def _index(self) -> Index:
        return self._of_positions("index", lambda: build_index(self._space))

    def _scores(self, members: Int32s) -> Float64s:
        law = self._law(members.shape[1])
        return -law.rate * spreads(self._space, law.exponent, members)

    def _link(self, size: int) -> Link:
        return Link(self._law(size).scale)

    def _controls(
        self, size: int, count: int, rng: np.random.Generator, threads: int | None
    ) -> Weighted:
        return star_controls(self._index, self._law(size), count, rng, threads)

    def _rough_controls(
        self, size: int, count: int, rng: np.random.Generator, threads: int | None
    ) -> Weighted:
        return star_probes(self._index, self._law(size), count, rng, threads)

    def _edges(self, request: Request) -> Rows:
        laws = [self._law(size) for size in self.sizes if size <= self.num_nodes]
        return sample_stars(self._index, laws, request, partial(self._afford_output, request))
