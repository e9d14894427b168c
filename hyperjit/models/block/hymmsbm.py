"""Hy-MMSBM: overlapping communities with any pattern of affinities between them."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, Self, Unpack

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Cube, Float64s, Int64s
from hyperjit.models.base import Request
from hyperjit.models.block.common.affinities import sized_counts
from hyperjit.models.block.mixed.base import checked_sizes
from hyperjit.models.block.mixed.em import Search, SearchOptions, community_count, takes_options
from hyperjit.models.block.mixed.pairwise import PairwiseModel
from hyperjit.models.block.mixed.pairwise_fit import Fitting, checked_priors, iteration_steps


class HyMMSBM(PairwiseModel):
    """Hy-MMSBM (Ruggeri, Contisciani, Battiston and De Bacco 2023).

    Sample space: hypergraphs with parallel edges but no repeated members. Nodes i and j have the
    affinity `memberships[i] @ affinity @ memberships[j]`. A set of k nodes, for k in `sizes`, has a
    Poisson multiplicity whose mean is the mean affinity of its pairs over C(N - 2, k - 2).

    That fixes the proportions of the sizes. Give `edges_by_size` in place of `sizes` to sample
    exactly so many of each. Sampling is exact; `ConditionedHyMMSBM` also keeps degrees.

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
        self._set(sizes=checked_sizes("sizes", self.sizes, self.num_nodes))
        for size in set(self.edges_by_size or ()) - set(self.sizes.tolist()):
            raise InputError(f"edges_by_size has the size {size}, which sizes lacks")

    @classmethod
    @takes_options(Search)
    def fit(
        cls,
        H: Hypergraph,
        *,
        num_communities: int = 2,
        assortative: bool = False,
        keep_sizes: bool = False,
        affinity_prior: float = 0.0,
        membership_prior: float = 0.0,
        weights: str | None = None,
        **options: Unpack[SearchOptions],
    ) -> Self:
        """Fit by EM, for all sizes from 2 to the largest.

        `assortative` keeps the affinity diagonal, and `keep_sizes` gives samples the data's number
        of edges of each size. The priors are the rates of exponential priors, which the trace then
        includes; the authors set `affinity_prior` to 1. `weights` names an edge attribute that
        counts how often each edge occurs.
        """
        search = Search(**options)
        data = search.data(H, weights)
        count = community_count("num_communities", num_communities, H.num_nodes)
        diagonal, sizes = checks.flag("assortative", assortative), np.arange(2, data.sizes[-1] + 1)
        counts = np.rint(np.bincount(data.sizes, data.counts)).astype(np.int64)[2:].tolist()
        kept = checks.flag("keep_sizes", keep_sizes)
        priors = checked_priors(affinity_prior, membership_prior)
        fitting = Fitting(data, H.num_nodes, [sizes], priors, search.threads)
        search.afford(f"fitting {count:,} communities", iteration_steps(data, H.num_nodes, count))
        found, convergence = search.maximise(
            partial(fitting.start, count, diagonal), fitting.step, "HyMMSBM"
        )
        memberships, matrices = fitting.readable(found, count)
        return cls(
            memberships=memberships,
            affinity=matrices[0],
            sizes=sizes,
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
