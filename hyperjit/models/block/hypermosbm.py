"""HyperMOSBM: Hy-MMSBM with one affinity matrix for each group of sizes."""

from collections.abc import Sequence
from typing import Any, Literal, Self, Unpack

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Cube, Float64s, Int64s
from hyperjit.engine.blas import with_serial_blas
from hyperjit.models.arguments import edge_sizes
from hyperjit.models.block.mixed.em import EMOptions, EMSearch, chosen_count, takes_options
from hyperjit.models.block.mixed.pairwise import PairwiseModel
from hyperjit.models.block.mixed.pairwise_fit import PairwiseEM, checked_settings
from hyperjit.models.block.mixed.size_groups import CRITERIA, Partition, as_arrays, choose_groups


class HyperMOSBM(PairwiseModel):
    """HyperMOSBM (Nakajima, Sasaki, Uno and Aida 2025).

    Sample space: hypergraphs with parallel edges but no repeated members. It is `HyMMSBM`, except
    that the sizes listed in `groups[g]` have their own matrix `affinity[g]`.

    Parameters
    ----------
    memberships : array of shape (nodes, communities)
        How strongly each node belongs to each community.
    affinity : array of shape (groups, communities, communities)
        A symmetric matrix for each group.
    groups : list of lists of int
        The sizes in each group.
    size_factors : mapping, optional
        A factor of the rates of each size, by default 1.
    %(convergence)s
    %(nodes)s

    References
    ----------
    Nakajima, Sasaki, Uno and Aida (2025). Learning multi-order block structure in higher-order
    networks.

    Examples
    --------
    >>> model = HyperMOSBM(memberships=[[1]] * 3, affinity=[[[1]], [[2]]], groups=[[2], [3]])
    >>> model.expected_edges
    {2: 3.0, 3: 2.0}
    """

    affinity: Any
    groups: Any

    def __post_init__(self) -> None:
        self._check_memberships()
        self._set(groups=_checked_groups(self.groups, self.num_nodes))
        self._check_affinity(len(self.groups))
        self._check_size_factors()

    @classmethod
    @takes_options(EMSearch)
    @with_serial_blas
    def fit(
        cls,
        H: Hypergraph,
        *,
        num_communities: int | None = None,
        groups: Sequence[Sequence[int]] | None = None,
        criterion: Literal["bic", "auc"] = "bic",
        assortative: bool = False,
        fit_sizes: bool = True,
        affinity_prior: float = 0.0,
        membership_prior: float = 0.0,
        weights: str | None = None,
        **options: Unpack[EMOptions],
    ) -> Self:
        """Fit by EM.

        Parameters
        ----------
        H : Hypergraph
            The data. Edges of fewer than two nodes are left out.
        num_communities : int, optional
            The number of communities.
            By default it is the number that `hj.communities` finds, kept between 2 and 16, and
            lower if nodes have few edges.
        groups : list of lists of int, optional
            The sizes that share each matrix. By default the sizes from 2 to the largest are grouped
            by a search: over all groupings for up to four sizes, and by repeated cuts otherwise.
        criterion : {"bic", "auc"}, default "bic"
            What that search goes by: the Bayesian information criterion or, as in the paper, the
            AUC of link prediction in 10-fold cross-validation. The AUC cannot tell a strong pattern
            from a weak one that ranks the candidates in the same order.
        assortative : bool, default False
            Keep the affinity diagonal.
        fit_sizes : bool, default True
            Fit `size_factors`, so that each size expects the data's number of edges. Without them,
            as in the paper, the edges of size k are in proportion to 1 / C(k, 2).
        affinity_prior, membership_prior : float, default 0
            The rates of exponential priors, which the trace then includes. The authors set
            `affinity_prior` to 1.
        weights : str, optional
            An edge attribute that counts how often each edge occurs.
        %(em_options)s

        Returns
        -------
        HyperMOSBM
            The best estimate found, on the nodes of `H`.

        Examples
        --------
        >>> H = Hypergraph([[0, 1], [0, 1, 2, 3], [1, 2, 3, 4], [0, 2, 3, 4]])
        >>> model = HyperMOSBM.fit(H, num_communities=1, rng=0)
        >>> {size: round(edges) for size, edges in model.expected_edges.items()}
        {2: 1, 3: 0, 4: 3}
        """
        search = EMSearch(**options)
        data = search.data(H, weights)
        checks.choice("criterion", criterion, CRITERIA)
        count = chosen_count(num_communities, H, weights)
        settings = checked_settings(
            H.num_nodes, count, assortative, fit_sizes, affinity_prior, membership_prior
        )
        search.afford(
            f"fitting {settings.num_communities:,} communities", settings.iteration_steps(data)
        )
        known = None
        if groups is None:
            groups, known = choose_groups(data, settings, criterion, search)
        groups = _checked_groups(groups, H.num_nodes)
        for size in np.setdiff1d(data.sizes, np.concatenate(groups)):
            raise InputError(f"the data has edges of size {size}, which is in none of the groups")
        fitting = PairwiseEM(data, as_arrays(groups), settings, search.threads)
        found, convergence = search.maximise(
            data,
            settings.shape,
            fitting.start,
            fitting.step,
            cls.__name__,
            fitting.leap,
            known=known,
        )
        memberships, matrices = fitting.readable(found)
        return cls(
            memberships=memberships,
            affinity=matrices,
            groups=groups,
            size_factors=fitting.size_factors,
            convergence=convergence,
            nodes=H.node_table,
        )

    @property
    def _groups(self) -> Sequence[Int64s]:
        return as_arrays(self.groups)

    @property
    def _matrices(self) -> Cube[Float64s]:
        return self.affinity


def _checked_groups(groups: Any, num_nodes: int) -> Partition:
    listed = isinstance(groups, Sequence) or getattr(groups, "ndim", 0) > 0
    if not listed or not len(groups) or not all(map(np.iterable, groups)):
        raise InputError(f"groups must be a list of lists of sizes, not {groups!r:.60}")
    checked = [edge_sizes(f"groups[{at}]", group, 2, num_nodes) for at, group in enumerate(groups)]
    if (repeated := np.flatnonzero(np.bincount(np.concatenate(checked)) > 1)).size:
        raise InputError(f"groups must list each size once, but {repeated[0]} is in several")
    return tuple(tuple(group.tolist()) for group in checked)
