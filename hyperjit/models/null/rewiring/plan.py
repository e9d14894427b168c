"""What a chain may exchange, and what space it stays in."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Array, Int32s, Int64s, Matrix, Out
from hyperjit.engine.kernel import inner
from hyperjit.engine.rows import count_values, offsets, row_of_values

MOVES = SWEEP, RESHUFFLE, TRADE = "sweep", "reshuffle", "trade"

_NONE32, _NONE64 = np.empty(0, np.int32), np.empty(0, np.int64)


class Space(NamedTuple):
    """The law, and what a hypergraph may hold. What the last three forbid is only penalised."""

    vertex_labelled: bool = False
    repeats: bool = False
    parallel: bool = True
    loops: bool = True
    several_roles: bool = True

    @property
    def penalised(self) -> bool:
        return not (self.parallel and self.loops and self.several_roles)


class Groups(NamedTuple):
    """Position p is in group `of[p]`, and group g is `positions[bounds[g]:bounds[g + 1]]`.

    With no entries, each block is one group.
    """

    of: Out[Int32s]
    bounds: Int64s
    positions: Out[Int64s]


class Blocks(NamedTuple):
    """Block b is edges `bounds[b]:bounds[b + 1]`, each of which has `roles` slots in `indptr`.

    If `edges` has entries, those ranges are of it instead. Such a block's edges all have one size,
    and are gathered side by side, so that finding a slot is arithmetic and the block stays in
    cache.
    """

    indptr: Int64s
    slot_of: Int32s
    roles: int
    edges: Int32s
    bounds: Int64s


class Block(NamedTuple):
    """One block's slots and positions. `size` is the size of each slot if gathered, and else 0."""

    indptr: Int64s
    slot_of: Int32s
    roles: int
    size: int
    first_slot: int
    stop_slot: int
    start: int
    stop: int


def groups(keys: Array | None = None) -> Groups:
    """Group the positions that have equal keys, which are small whole numbers."""
    if keys is None or not len(keys):
        return Groups(_NONE32, _NONE64, _NONE64)
    of = keys.astype(np.int32)
    return Groups(of, offsets(count_values(of, int(of.max()) + 1)), np.argsort(of, kind="stable"))


@dataclass(frozen=True)
class Plan:
    """`node_groups[node, role]`, if given, groups every other pass by the nodes held just then."""

    start: Hypergraph
    blocks: Blocks
    space: Space
    groups: Groups
    move: str = SWEEP
    node_groups: Matrix[Int32s] | None = None

    @property
    def block_incidences(self) -> Int64s:
        indptr, _, roles, edges, bounds = self.blocks
        if len(edges):
            return np.diff(bounds) * np.arange(len(bounds) - 1)
        return np.diff(indptr[bounds * roles])


def blocks_by_size(H: Hypergraph) -> Blocks:
    """Block k holds the edges of size k."""
    return Blocks(H.indptr, _NONE32, 1, H.layout.by_size.values, H.layout.by_size.indptr)


def one_block(indptr: Int64s, roles: int = 1) -> Blocks:
    bounds = np.array([0, (len(indptr) - 1) // roles])
    return Blocks(indptr, row_of_values(indptr), roles, _NONE32, bounds)


@inner
def slot_start(block: Block, slot: int) -> int:
    return slot * block.size if block.size else block.indptr[np.uint64(slot)]


@inner
def slot_at(block: Block, position: int) -> int:
    return position // block.size if block.size else block.slot_of[position]
