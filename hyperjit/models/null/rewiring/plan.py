"""What a chain may exchange, and what space it stays in."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Array, Int32s, Int64s, Matrix, Out
from hyperjit.engine.kernel import inner
from hyperjit.engine.rows import count_values, offsets, row_of_values

MOVES = SWEEP, RESHUFFLE, TRADE = "sweep", "reshuffle", "trade"

_STRATA_ROWS = 256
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
    """The edges in working order, each with `roles` slots. Block b is edges `bounds[b:b + 2]`.

    Without groups the order, `edges`, is by size, and each block is gathered from `homes[edge]`
    before its run. Loops over its slots are then predictable, and a partner's slot follows by
    arithmetic from a random row of `strata[strata_bounds[b]:strata_bounds[b + 1]]`: a run of slots
    of one size, as (first slot, first position, slots, size), listed about as often as its share of
    positions.
    """

    indptr: Int64s
    slot_of: Int32s
    roles: int
    bounds: Int64s
    edges: Int32s
    homes: Int64s
    strata: Matrix[Int64s]
    strata_bounds: Int64s


class Block(NamedTuple):
    """One block, with its slots and positions counted from 0: `base` less than in `indptr`."""

    indptr: Int64s
    slot_of: Int32s
    roles: int
    strata: Matrix[Int64s]
    first_slot: int
    base: int
    slots: int
    positions: int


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
    by_size: bool = False
    node_groups: Matrix[Int32s] | None = None

    @cached_property
    def block_incidences(self) -> Int64s:
        return np.diff(self.blocks.indptr[self.blocks.bounds * self.blocks.roles])


def blocks_in_place(indptr: Int64s, roles: int = 1) -> Blocks:
    """One block, for a plan with groups."""
    bounds = np.array([0, (len(indptr) - 1) // roles])
    strata = np.empty((0, 4), np.int64)
    return Blocks(
        indptr, row_of_values(indptr), roles, bounds, _NONE32, _NONE64, strata, 0 * bounds
    )


def gathered_blocks(H: Hypergraph, *, by_size: bool, move: str = SWEEP) -> Blocks:
    """One block of all the edges or, `by_size`, block k of those of size k."""
    (first_slots, edges), counts = H.layout.by_size, H.layout.size_counts
    sizes = np.arange(len(counts))
    indptr = offsets(np.repeat(sizes, counts))
    strata = np.column_stack([first_slots[:-1], indptr[first_slots[:-1]], counts, sizes])
    if by_size:
        bounds, strata_bounds = first_slots, np.arange(len(strata) + 1)
        strata[:, :2] = 0
    else:
        rows = -(-_STRATA_ROWS * counts * sizes // max(H.num_incidences, 1))
        strata = np.repeat(strata, rows, axis=0)
        bounds, strata_bounds = np.array([0, H.num_edges]), np.array([0, len(strata)])
    slot_of = _NONE32 if move == SWEEP else row_of_values(indptr)
    return Blocks(indptr, slot_of, 1, bounds, edges, H.indptr, strata, strata_bounds)


@inner
def slot_start(block: Block, slot: int) -> int:
    return block.indptr[np.uint64(slot)] - block.base


@inner
def slot_at(block: Block, position: int) -> int:
    return block.slot_of[np.uint64(block.base + position)] - block.first_slot
