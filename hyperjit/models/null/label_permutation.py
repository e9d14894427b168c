"""The null in which classes have nothing to do with the structure."""

from typing import Self

import numpy as np

from hyperjit.core.hypergraph import Hypergraph, checked_hypergraph, with_members
from hyperjit.core.protocol import Kept
from hyperjit.models.base import Model, Request


class LabelPermutation(Model):
    """The data's structure, with its nodes renumbered by a uniform permutation.

    Ids and attributes stay in place, so this shuffles every node attribute at once, however a
    measure is given them. The sample space is all relabellings, isolated nodes included.
    """

    data: Hypergraph

    def __post_init__(self) -> None:
        self._set(nodes=checked_hypergraph(self.data).node_table)

    @classmethod
    def fit(cls, H: Hypergraph) -> Self:
        return cls(data=H)

    @property
    def preserves(self) -> Kept:
        return Kept.NODES | Kept.SIZES

    def _sample(self, request: Request) -> Hypergraph:
        renumbered = request.rng.permutation(self.data.num_nodes).astype(np.int32)
        return with_members(self.data, renumbered[self.data.indices])
