"""Configuration models for hypergraphs whose incidences have roles."""

from typing import Any, Self

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph, assemble
from hyperjit.core.labels import resolve_roles
from hyperjit.core.protocol import Kept
from hyperjit.engine.arrays import Array, Int32s
from hyperjit.engine.rows import Rows, count_values, offsets, row_of_values
from hyperjit.models.null.rewiring.blocks import blocks_in_place
from hyperjit.models.null.rewiring.model import Rewiring
from hyperjit.models.null.rewiring.plan import Blocks, Plan, Space, groups
from hyperjit.models.null.rewiring.start import check_inside


class DirectedConfiguration(Rewiring):
    """Directed hypergraphs with the data's degrees and sizes on each side (Preti et al. 2024).

    Each incidence has the `role` `"tail"` or `"head"`. `joint=True` also keeps, for each side, the
    number of incidences between each type of node (its two degrees) and each type of edge (its two
    sizes). In the sample space a node may be on both sides of an edge. It has parallel edges unless
    `parallel=False`, edges whose tail equals their head unless `loops=False`, and no repeats within
    a side unless `repeats=True`.
    """

    joint: bool = False
    repeats: bool = False
    parallel: bool = True
    loops: bool = True

    @classmethod
    def fit(
        cls,
        H: Hypergraph,
        *,
        labelling: str = "stub",
        joint: bool = False,
        repeats: bool = False,
        parallel: bool = True,
        loops: bool = True,
        passes: int | None = None,
    ) -> Self:
        space: dict[str, Any] = {"repeats": repeats, "parallel": parallel, "loops": loops}
        return cls(data=H, labelling=labelling, joint=joint, passes=passes, **space)

    @property
    def preserves(self) -> Kept:
        """Only by side: a node that lands on both sides counts once in the undirected view."""
        return Kept.NODES

    def _make_plan(self) -> Plan:
        for name in ("joint", "repeats", "parallel", "loops"):
            self._set(**{name: checks.flag(name, getattr(self, name))})
        names, codes = resolve_roles(self.data)
        if strange := set(names.tolist()) - {"tail", "head"}:
            raise InputError(
                f"a directed hypergraph has the roles 'tail' and 'head', not {strange.pop()!r}; "
                "AnnotatedConfiguration takes any roles"
            )
        H, blocks = _in_slots(self.data, (names == "head")[codes], 2)
        space = Space(self.labelling == "vertex", self.repeats, self.parallel, self.loops)
        check_inside(H, space)
        side = blocks.slot_of % 2
        if not self.joint:
            return Plan(H, blocks, space, groups(side))
        edge_types = _types(np.diff(blocks.indptr).reshape(-1, 2))
        degrees = np.bincount(2 * H.indices.astype(np.int64) + side, minlength=2 * H.num_nodes)
        node_groups: Array = 2 * _types(degrees.reshape(-1, 2))[:, None] + np.arange(
            2, dtype=np.int32
        )
        by_edge = groups(2 * edge_types[blocks.slot_of // 2] + side)
        return Plan(H, blocks, space, by_edge, node_groups=node_groups)


class AnnotatedConfiguration(Rewiring):
    """Hypergraphs with the data's degrees and sizes in each role (Chodrow and Mellor 2020).

    In the sample space a node is in an edge at most once, whatever its role, and edges may be
    parallel. Plain swaps do not connect it, so the chain may pass through states in which a node
    has two roles in an edge, at a penalty that is tuned automatically. `blind=True` keeps each
    edge's roles but only each node's total degree.
    """

    blind: bool = False

    @classmethod
    def fit(
        cls,
        H: Hypergraph,
        *,
        labelling: str = "stub",
        blind: bool = False,
        passes: int | None = None,
    ) -> Self:
        return cls(data=H, labelling=labelling, blind=blind, passes=passes)

    def _make_plan(self) -> Plan:
        self._set(blind=checks.flag("blind", self.blind))
        names, codes = resolve_roles(self.data)
        H, blocks = _in_slots(self.data, codes, max(len(names), 1))
        space = Space(self.labelling == "vertex", several_roles=False)
        check_inside(H, space)
        return Plan(H, blocks, space, groups(blocks.slot_of % (1 if self.blind else blocks.roles)))


def _in_slots(H: Hypergraph, codes: Array, roles: int) -> tuple[Hypergraph, Blocks]:
    """Sort each edge's members by role, so that each role of an edge is one slot."""
    checks.integer("the number of edges times the number of roles", H.num_edges * roles, 0, 10**9)
    slots = row_of_values(H.indptr) * roles + codes
    order = np.argsort(slots, kind="stable")
    rows, incidences = Rows(H.indptr, H.indices[order]), H.incidence_table.take(order)
    indptr = offsets(count_values(slots.astype(np.int32), H.num_edges * roles))
    return assemble(rows, H.node_table, H.edge_table, incidences), blocks_in_place(indptr, roles)


def _types(pairs: Array) -> Int32s:
    return np.unique(pairs[:, 0] << 32 | pairs[:, 1], return_inverse=True)[1].astype(np.int32)
