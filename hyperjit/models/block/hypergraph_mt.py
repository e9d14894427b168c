"""Hypergraph-MT: assortative overlapping communities."""

from typing import Self, Unpack

import numpy as np

from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.blas import with_serial_blas
from hyperjit.models.block.mixed.em import EMOptions, EMSearch, chosen_count, takes_options
from hyperjit.models.block.mixed.product_fit import fit_communities
from hyperjit.models.block.mixed.products import Communities, ProductModel


class HypergraphMT(ProductModel):
    """Hypergraph-MT, in which nodes meet inside overlapping communities.

    A set of `sizes[s]` nodes is an edge a Poisson number of times. The mean is the sum, over
    communities k, of `affinity[s, k]` times the product of its `memberships[:, k]`. Samples can
    have parallel edges, but no repeated members.

    Parameters
    ----------
    memberships : array of shape (nodes, communities)
        How strongly each node belongs to each community.
    sizes : sequence of int
        The sizes that edges can have.
    affinity : array of shape (sizes, communities)
        A value for the edges of each size in each community.
    scale : {"affinity", "expected"}, default "affinity"
        Whether those values are factors of the means, or expected numbers of edges.
    %(convergence)s
    %(nodes)s

    References
    ----------
    Contisciani, Battiston and De Bacco (2022). Inference of hyperedges and overlapping communities
    in hypergraphs.

    Examples
    --------
    >>> model = HypergraphMT(memberships=[[1, 0], [1, 1], [0, 2]], sizes=[2], affinity=[[3, 4]])
    >>> model.expected_edges.round(9)
    array([[3., 8.]])
    """

    @classmethod
    @takes_options(EMSearch)
    @with_serial_blas
    def fit(
        cls,
        H: Hypergraph,
        *,
        num_communities: int | None = None,
        weights: str | None = None,
        **options: Unpack[EMOptions],
    ) -> Self:
        """Fit by expectation-maximisation. A node's memberships add up to about its degree.

        Parameters
        ----------
        H : Hypergraph
            The data. Edges of fewer than two nodes are left out.
        num_communities : int, optional
            The number of communities.
            By default it is the number that `hj.communities` finds, kept between 2 and 16, and
            lower if nodes have few edges.
        weights : str, optional
            An edge attribute that counts how often each edge occurs. It may hold fractions.
        %(em_options)s

        Returns
        -------
        HypergraphMT
            The best estimate found, on the nodes of `H`.

        Examples
        --------
        >>> H = hj.Hypergraph([[0, 1], [1, 2], [2, 3], [0, 1, 2]])
        >>> HypergraphMT.fit(H, num_communities=1, rng=0).expected_edges.round()
        array([[3.],
               [1.]])
        """
        search = EMSearch(**options)
        data = search.data(H, weights)
        count = chosen_count(num_communities, H, weights)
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
