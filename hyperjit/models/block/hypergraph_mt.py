"""Hypergraph-MT: assortative overlapping communities."""

from typing import Self, Unpack

import numpy as np

from hyperjit.core.hypergraph import Hypergraph
from hyperjit.models.block.mixed.em import Search, SearchOptions, community_count, takes_options
from hyperjit.models.block.mixed.product_fit import fit_communities
from hyperjit.models.block.mixed.products import Communities, ProductModel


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
    @takes_options(Search)
    def fit(
        cls,
        H: Hypergraph,
        *,
        num_communities: int = 2,
        weights: str | None = None,
        **options: Unpack[SearchOptions],
    ) -> Self:
        """Fit by EM. A node's memberships add up to about its degree.

        `weights` names an edge attribute that counts how often each edge occurs.
        """
        search = Search(**options)
        data = search.data(H, weights)
        count = community_count("num_communities", num_communities, H.num_nodes)
        found, sizes, convergence = fit_communities(
            data, H.num_nodes, count, 0, False, search, cls.__name__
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
