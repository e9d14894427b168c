"""Hy-MMSBM: overlapping communities with any pattern of affinities between them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self, Unpack

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Cube, Float64s, Int64s
from hyperjit.engine.blas import with_serial_blas
from hyperjit.models.arguments import edge_sizes
from hyperjit.models.base import Request
from hyperjit.models.block.common.affinities import sized_counts
from hyperjit.models.block.mixed.em import EMOptions, EMSearch, chosen_count, takes_options
from hyperjit.models.block.mixed.pairwise import PairwiseModel
from hyperjit.models.block.mixed.pairwise_fit import PairwiseEM, checked_settings


class HyMMSBM(PairwiseModel):
    """Hy-MMSBM (Ruggeri, Contisciani, Battiston and De Bacco 2023).

    Sample space: hypergraphs with parallel edges but no repeated members. Nodes i and j have the
    affinity `memberships[i] @ affinity @ memberships[j]`. A set of k nodes, for k in `sizes`, has a
    Poisson multiplicity whose mean is the mean affinity of its pairs over C(N - 2, k - 2).

    That fixes the proportions of the sizes, unless `size_factors` changes them. Sampling is exact;
    `ConditionedHyMMSBM` also keeps degrees.

    Parameters
    ----------
    memberships : array of shape (nodes, communities)
        How strongly each node belongs to each community.
    affinity : array of shape (communities, communities)
        The symmetric affinities between the communities.
    sizes : sequence of int
        The sizes that edges can have.
    edges_by_size : mapping, optional
        Sample exactly so many edges of each size. `sizes` may then be left out.
    size_factors : mapping, optional
        A factor of the rates of each size, by default 1.
    %(convergence)s
    %(nodes)s

    References
    ----------
    Ruggeri, Contisciani, Battiston and De Bacco (2023). Community detection in large hypergraphs.

    Examples
    --------
    >>> memberships = [[1, 0], [1, 0], [0, 1]]
    >>> model = HyMMSBM(memberships=memberships, affinity=[[4, 1], [1, 0]], sizes=[2, 3])
    >>> model.expected_edges
    {2: 6.0, 3: 2.0}
    """

    affinity: Any
    sizes: Any = None
    edges_by_size: Any = None

    def __post_init__(self) -> None:
        self._check_affinity()
        if self.edges_by_size is not None:
            counts = sized_counts("edges_by_size", self.edges_by_size, checks.integer)
            self._set(
                edges_by_size=counts, sizes=list(counts) if self.sizes is None else self.sizes
            )
        if self.sizes is None:
            raise InputError("give sizes, or edges_by_size")
        self._set(sizes=edge_sizes("sizes", self.sizes, 2, self.num_nodes))
        for size in set(self.edges_by_size or ()) - set(self.sizes.tolist()):
            raise InputError(f"edges_by_size has the size {size}, which sizes lacks")
        self._check_size_factors()

    @classmethod
    @takes_options(EMSearch)
    @with_serial_blas
    def fit(
        cls,
        H: Hypergraph,
        *,
        num_communities: int | None = None,
        assortative: bool = False,
        fit_sizes: bool = True,
        keep_sizes: bool = False,
        affinity_prior: float = 0.0,
        membership_prior: float = 0.0,
        weights: str | None = None,
        **options: Unpack[EMOptions],
    ) -> Self:
        """Fit by EM, for all sizes from 2 to the largest.

        Parameters
        ----------
        H : Hypergraph
            The data. Edges of fewer than two nodes are left out.
        num_communities : int, optional
            The number of communities.
            By default it is the number that `hj.communities` finds, kept between 2 and 16, and
            lower if nodes have few edges.
        assortative : bool, default False
            Keep the affinity diagonal.
        fit_sizes : bool, default True
            Fit `size_factors`, so that each size expects the data's number of edges. Without them,
            as in the paper, the edges of size k are in proportion to 1 / C(k, 2).
        keep_sizes : bool, default False
            Give every sample exactly the data's number of edges of each size.
        affinity_prior, membership_prior : float, default 0
            The rates of exponential priors, which the trace then includes. The authors set
            `affinity_prior` to 1.
        weights : str, optional
            An edge attribute that counts how often each edge occurs.
        %(em_options)s

        Returns
        -------
        HyMMSBM
            The best estimate found, on the nodes of `H`.

        Examples
        --------
        >>> H = Hypergraph([[0, 1], [0, 1, 2, 3], [1, 2, 3, 4], [0, 2, 3, 4]])
        >>> model = HyMMSBM.fit(H, num_communities=1, rng=0)
        >>> {size: round(edges) for size, edges in model.expected_edges.items()}
        {2: 1, 3: 0, 4: 3}
        """
        search = EMSearch(**options)
        data = search.data(H, weights)
        count = chosen_count(num_communities, H, weights)
        settings = checked_settings(
            H.num_nodes, count, assortative, fit_sizes, affinity_prior, membership_prior
        )
        search.afford(
            f"fitting {settings.num_communities:,} communities", settings.iteration_steps(data)
        )
        sizes, kept = np.arange(2, data.sizes[-1] + 1), checks.flag("keep_sizes", keep_sizes)
        counts = np.rint(np.bincount(data.sizes, data.counts)).astype(np.int64)[2:].tolist()
        fitting = PairwiseEM(data, [sizes], settings, search.threads)
        found, convergence = search.maximise(
            data, settings.shape, fitting.start, fitting.step, "HyMMSBM", fitting.leap
        )
        memberships, matrices = fitting.readable(found)
        return cls(
            memberships=memberships,
            affinity=matrices[0],
            sizes=sizes,
            size_factors=fitting.size_factors,
            edges_by_size=dict(zip(sizes.tolist(), counts, strict=True)) if kept else None,
            convergence=convergence,
            nodes=H.node_table,
        )

    @cached_property
    def expected_edges(self) -> dict[int, float]:
        """The expected number of edges of each size."""
        if self.edges_by_size is None:
            return super().expected_edges
        return {size: float(self.edges_by_size.get(size, 0)) for size in self.sizes.tolist()}

    @property
    def _groups(self) -> Sequence[Int64s]:
        return [self.sizes]

    @property
    def _matrices(self) -> Cube[Float64s]:
        return self.affinity[None]

    def _counts(self, request: Request) -> Int64s:
        if self.edges_by_size is None:
            return super()._counts(request)
        return np.array(list(self.expected_edges.values()), np.int64)
