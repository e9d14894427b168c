"""Hypergraph-MT: assortative overlapping communities."""

from typing import Self

import numpy as np

from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.random import Seed
from hyperjit.models.block.communities import Communities, ProductModel, fit_communities
from hyperjit.models.block.em import community_count, counted_data, search


class HypergraphMT(ProductModel):
    """Hypergraph-MT (Contisciani, Battiston and De Bacco 2022).

    Sample space: hypergraphs with parallel edges but no repeated members. A set of `sizes[s]` nodes
    has a Poisson multiplicity whose mean is the sum, over communities k, of `affinity[s, k]` times
    the product of its `memberships[:, k]`. With `scale="expected"`, `affinity` holds the expected
    numbers of edges instead.

    >>> model = HypergraphMT(memberships=[[1, 0], [1, 1], [0, 2]], sizes=[2], affinity=[[3, 4]])
    >>> model.expected_edges.round(9)
    array([[3., 8.]])
    """

    @classmethod
    def fit(
        cls,
        H: Hypergraph,
        *,
        num_communities: int = 2,
        weights: str | None = None,
        restarts: int = 10,
        max_iterations: int = 1000,
        tolerance: float = 1e-6,
        rng: Seed = None,
        threads: int | None = None,
    ) -> Self:
        """Fit by EM. A node's memberships add up to about its degree.

        `weights` names an edge attribute that counts how often each edge occurs.
        """
        data = counted_data(H, weights)
        count = community_count("num_communities", num_communities, H.num_nodes)
        options = search(restarts, max_iterations, tolerance, rng, threads)
        found, sizes, convergence = fit_communities(
            data, H.num_nodes, count, 0, False, options, cls.__name__
        )
        return cls(
            memberships=found.communities.theta,
            sizes=sizes,
            affinity=found.expected,
            scale="expected",
            convergence=convergence,
            nodes=H.node_table,
        )

    @property
    def _communities(self) -> Communities:
        return Communities(self.memberships, np.empty((0, self.memberships.shape[1])), False)
