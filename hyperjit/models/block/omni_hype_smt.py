"""Omni-Hype-SMT: classes of nodes, and communities that blend them."""

from functools import cached_property
from typing import Any, Self, Unpack

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.models.block.mixed.em import Search, SearchOptions, community_count, takes_options
from hyperjit.models.block.mixed.product_fit import fit_communities
from hyperjit.models.block.mixed.products import Communities, ProductModel

_VARIANTS = ("omni", "semi")


class OmniHypeSMT(ProductModel):
    """Omni-Hype-SMT (Hood, De Bacco and Schein 2026).

    Sample space: hypergraphs with parallel edges but no repeated members. `memberships` are in
    classes. Row k of `mixing` makes community k out of the classes: rows add up to 1, and the first
    ones are the identity. Rates are then those of `HypergraphMT` on the communities. In the "omni"
    variant a blended community makes no edge whose members all join it as one class, which allows
    disassortative structure; in the "semi" variant it does.
    """

    mixing: Any
    variant: str = "omni"

    @classmethod
    @takes_options(Search)
    def fit(
        cls,
        H: Hypergraph,
        *,
        num_classes: int = 2,
        num_communities: int | None = None,
        variant: str = "omni",
        weights: str | None = None,
        **options: Unpack[SearchOptions],
    ) -> Self:
        """Fit by EM, by default with one more community than classes.

        `mixing` takes multiplicative steps that never lower the likelihood, where the authors take
        gradient steps. `weights` names an edge attribute that counts how often each edge occurs.
        """
        search = Search(**options)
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
