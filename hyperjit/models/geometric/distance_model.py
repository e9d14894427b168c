"""What the two distance models, Euclidean and hyperbolic, share."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np

from hyperjit.engine.arrays import Float64s, Int32s
from hyperjit.engine.rows import Rows, join_rows
from hyperjit.models.base import Request
from hyperjit.models.geometric.base import DERIVED, IndependentEdges
from hyperjit.models.geometric.candidates import Weighted
from hyperjit.models.geometric.distances import Space, spreads
from hyperjit.models.geometric.likelihood import Link
from hyperjit.models.geometric.stars import Index, Law, build_index, sample_stars, star_controls


class DistanceModel(IndependentEdges):
    """Independent sets of distinct nodes, whose chance falls as their members spread out."""

    sizes: tuple[int, ...] = DERIVED

    @abstractmethod
    def _law(self, size: int) -> Law: ...

    @abstractmethod
    def _embedded(self) -> Space: ...

    @property
    def _sizes(self) -> tuple[int, ...]:
        return self.sizes

    @cached_property
    def _space(self) -> Space:
        return self._embedded()

    @cached_property
    def _index(self) -> Index:
        return build_index(self._space)

    def _changed(self, **changes: Any) -> Self:
        model = super()._changed(**changes)
        vars(model).update(_space=self._space, _index=self._index)
        return model

    def _scores(self, members: Int32s) -> Float64s:
        law = self._law(members.shape[1])
        return -law.rate * spreads(self._space, law.exponent, members)

    def _link(self, size: int) -> Link:
        return Link(self._law(size).scale)

    def _controls(self, size: int, count: int, rng: np.random.Generator) -> Weighted:
        return star_controls(self._index, self._law(size), count, rng, threads=1)

    def _edges(self, request: Request) -> Rows:
        return join_rows([sample_stars(self._index, self._law(k), request) for k in self.sizes])
