"""One pass: each position in turn proposes a swap with a random position of its group.

For a fixed first position the proposal is symmetric, so every step keeps the law. A pass is not
reversible: its time reversal takes the positions in the opposite order. Taking one side in order
lets that side's members be flags, and lets the other side be drawn ahead and prefetched.
"""

from typing import NamedTuple

import numpy as np

from hyperjit.engine.arrays import Bools, Int32s, Int64s, Matrix, Out, UInt64s
from hyperjit.engine.intrinsics import high_product, is_raised, prefetch
from hyperjit.engine.kernel import inner
from hyperjit.engine.random import Stream, bits
from hyperjit.engine.threads import Stop
from hyperjit.models.null.rewiring.ledger import Ledger, accepts, exchange
from hyperjit.models.null.rewiring.membership import holds, index_slot, note_exchange
from hyperjit.models.null.rewiring.plan import Block, Groups, slot_start

BATCH, _LOT = 128, 16
_POSITION, _START, _SIZE, _SLOT = range(4)


class Scratch(NamedTuple):
    """A flag per node, the large slots' bitmaps, and four rows for a batch of partners."""

    inside: Out[Bools]
    bitmap: Out[UInt64s]
    partners: Out[Matrix[Int64s]]


@inner
def index_block(block: Block, members: Int32s, scratch: Scratch) -> None:
    for slot in range(block.slots if len(scratch.bitmap) else 0):
        start = slot_start(block, slot)
        size = slot_start(block, slot + 1) - start
        index_slot(members, scratch.bitmap, (len(scratch.inside) + 63) >> 6, start, size)


@inner
def sweep(
    stream: Stream,
    block: Block,
    groups: Groups,
    members: Out[Int32s],
    scratch: Scratch,
    ledger: Ledger | None,
    step: int,
    stop: Stop,
) -> int:
    """Make a pass, forwards if `step` is 1 and backwards if -1, and count the accepted swaps."""
    inside, bitmap, partners = scratch
    words, accepted, cursor = (len(inside) + 63) >> 6, 0, BATCH
    for rank in range(block.slots):
        slot = rank if step > 0 else block.slots - 1 - rank
        start, end = slot_start(block, slot), slot_start(block, slot + 1)
        for place in range(np.uint64(start), np.uint64(end)):
            inside[np.uint32(members[place])] = True
        position = start if step > 0 else end - 1
        for _ in range(end - start):
            if cursor == BATCH:
                if is_raised(stop):
                    return accepted
                _draw_partners(stream, block, groups, members, partners, position, step)
                cursor = 0
            turn = np.uint64(cursor)
            here, there = np.uint64(position), np.uint64(partners[_POSITION, turn])
            other_start, other_size = partners[_START, turn], partners[_SIZE, turn]
            mine, theirs = members[here], members[there]
            present = inside[np.uint32(theirs)]
            moved = not (present | holds(members, bitmap, words, other_start, other_size, mine))
            difference = (mine ^ theirs) * moved
            if ledger is None:
                # Without branches, since in dense data a rejection cannot be predicted.
                members[here], members[there] = mine ^ difference, theirs ^ difference
            elif moved or ledger.space.repeats:
                pair = (position, slot), (partners[_POSITION, turn], partners[_SLOT, turn])
                ratio, change = exchange(ledger, block, members, pair[0], pair[1])
                moved = accepts(stream, ledger, ratio, change)
                difference = (mine ^ theirs) * moved
                if not moved:
                    exchange(ledger, block, members, pair[0], pair[1])
            inside[np.uint32(mine)], inside[np.uint32(theirs)] = not moved, present | moved
            note_exchange(bitmap, words, other_start, other_size, theirs, theirs ^ difference)
            accepted += moved
            position += step
            cursor += 1
        for place in range(np.uint64(start), np.uint64(end)):
            inside[np.uint32(members[place])] = False
        index_slot(members, bitmap, words, start, end - start)
    return accepted


@inner
def _draw_partners(
    stream: Stream,
    block: Block,
    groups: Groups,
    members: Int32s,
    partners: Out[Matrix[Int64s]],
    position: int,
    step: int,
) -> None:
    """The law holds for any partners that ignore the state, so these draws need no rejection."""
    count = min(BATCH, block.positions - position if step > 0 else position + 1)
    if len(block.strata):
        for lot in range(0, count, _LOT):
            # A few partners in a row share a size, so that the branches on it can be predicted.
            row = high_product(bits(stream), np.uint64(len(block.strata)))
            first, base = np.uint64(block.strata[row, 0]), np.uint64(block.strata[row, 1])
            slots, size = np.uint32(block.strata[row, 2]), np.uint32(block.strata[row, 3])
            for turn in range(np.uint64(lot), np.uint64(lot + _LOT)):
                word = bits(stream)
                rank = ((word >> np.uint64(32)) * slots) >> np.uint64(32)
                offset = ((word & np.uint64(0xFFFFFFFF)) * size) >> np.uint64(32)
                partners[_START, turn] = start = base + rank * size
                partners[_POSITION, turn] = start + offset
                partners[_SIZE, turn], partners[_SLOT, turn] = size, first + rank
        for turn in range(count):
            prefetch(members, partners[_START, turn])
            prefetch(members, partners[_POSITION, turn])
        return
    # One loop per dependent load, so that the cache misses of a batch overlap.
    for turn in range(count):
        group = np.uint32(groups.of[np.uint64(position + turn * step)])
        low, high = groups.bounds[group], groups.bounds[group + np.uint32(1)]
        rank = np.uint64(low) + high_product(bits(stream), np.uint64(high - low))
        partners[_POSITION, turn] = groups.positions[rank]
    for turn in range(count):
        prefetch(members, partners[_POSITION, turn])
        partners[_SLOT, turn] = block.slot_of[np.uint64(partners[_POSITION, turn])]
    for turn in range(count):
        other = np.uint64(partners[_SLOT, turn])
        partners[_START, turn] = block.indptr[other]
        partners[_SIZE, turn] = block.indptr[other + np.uint64(1)] - block.indptr[other]
