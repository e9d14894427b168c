"""Omni-Hype-SMT: classes of nodes, and communities that blend them."""

from functools import cached_property
from typing import Any, Literal, Self, Unpack

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.blas import with_serial_blas
from hyperjit.models.block.mixed.em import EMOptions, EMSearch, community_count, takes_options
from hyperjit.models.block.mixed.product_fit import fit_communities
from hyperjit.models.block.mixed.products import Communities, ProductModel

_VARIANTS = ("omni", "semi")


class OmniHypeSMT(ProductModel):
    """Omni-Hype-SMT, in which nodes belong to classes, and communities blend the classes.

    The edges are those of `HypergraphMT` on the communities. Samples can have parallel edges, but
    no repeated members.

    Parameters
    ----------
    memberships : array of shape (nodes, classes)
        How strongly each node belongs to each class.
    mixing : array of shape (communities, classes)
        Each row makes a community out of the classes, and adds up to 1. The first rows are the
        identity matrix, one community for each class.
    variant : {"omni", "semi"}, default "omni"
        In "omni", a blended community makes no edge whose members all join it as one class, so that
        unlike nodes can attract. In "semi" it makes those too.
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
    Hood, De Bacco and Schein (2026). Broad spectrum structure discovery in large-scale higher-order
    networks.

    Examples
    --------
    >>> mixing = [[1, 0], [0, 1], [0.5, 0.5]]
    >>> model = OmniHypeSMT(memberships=np.eye(2), mixing=mixing, sizes=[2], affinity=[[0, 0, 4]])
    >>> model.expected_edges.round(9)
    array([[0., 0., 1.]])
    """

    mixing: Any
    variant: Literal["omni", "semi"] = "omni"

    @classmethod
    @takes_options(EMSearch)
    @with_serial_blas
    def fit(
        cls,
        H: Hypergraph,
        *,
        num_classes: int = 2,
        num_communities: int | None = None,
        variant: Literal["omni", "semi"] = "omni",
        weights: str | None = None,
        **options: Unpack[EMOptions],
    ) -> Self:
        """Fit by expectation-maximisation.

        `mixing` takes multiplicative steps that never lower the likelihood, where the authors take
        gradient steps.

        Parameters
        ----------
        H : Hypergraph
            The data. Edges of fewer than two nodes are left out.
        num_classes : int, default 2
            The number of classes.
        num_communities : int, optional
            The number of communities, which includes one for each class. By default there is one
            more than there are classes.
        variant : {"omni", "semi"}, default "omni"
            In "omni", a blended community makes no edge whose members all join it as one class, so
            that unlike nodes can attract. In "semi" it makes those too.
        weights : str, optional
            An edge attribute that counts how often each edge occurs. It may hold fractions.
        %(em_options)s

        Returns
        -------
        OmniHypeSMT
            The best estimate found, on the nodes of `H`.

        Examples
        --------
        >>> H = hj.Hypergraph([[0, 1], [1, 2], [2, 3], [0, 1, 2]])
        >>> OmniHypeSMT.fit(H, restarts=1, max_iterations=20, tolerance=0, rng=0).mixing.shape
        (3, 2)
        """
        search = EMSearch(**options)
        data = search.data(H, weights)
        plain = community_count("num_classes", num_classes, H.num_nodes)
        count = plain + 1 if num_communities is None else num_communities
        count = community_count("num_communities", count, H.num_nodes)
        checks.integer("num_communities, which includes one for each class,", count, plain)
        omni = checks.choice("variant", variant, _VARIANTS) == "omni"
        found, sizes, convergence = fit_communities(
            data, H.num_nodes, plain, count - plain, omni, search, cls.__name__
        )
        return cls(
            memberships=found.communities.theta,
            mixing=np.vstack([np.eye(plain), found.communities.blends]),
            sizes=sizes,
            affinity=found.expected,
            scale="expected",
            variant=variant,
            convergence=convergence,
            nodes=H.node_table,
        )

    def __post_init__(self) -> None:
        plain = self._check_memberships()
        checks.choice("variant", self.variant, _VARIANTS)
        self._set(mixing=checks.distribution("mixing", self.mixing, shape=(None, plain)))
        if not np.array_equal(self.mixing[:plain], np.eye(plain)):
            raise InputError(
                f"the first {plain} rows of mixing must be the identity, one for each class"
            )
        super().__post_init__()

    @cached_property
    def _communities(self) -> Communities:
        blends = self.mixing[self.memberships.shape[1] :]
        return Communities(self.memberships, blends, self.variant == "omni" and len(blends) > 0)
