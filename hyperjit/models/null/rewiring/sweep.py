"""One pass: each position in turn proposes a swap with a random position of its group.

For a fixed first position the proposal is symmetric, so every step keeps the law. A pass is not
reversible: its time reversal takes the positions in the opposite order. Taking one side in order
lets that side's members be flags, and lets the other side be drawn ahead and prefetched.
"""

from typing import NamedTuple

import numpy as np

from hyperjit.engine.arrays import Bools, Int32s, Int64s, Out, UInt64s
from hyperjit.engine.hashing import member_key, prefetch_key
from hyperjit.engine.intrinsics import LANES, high_product, is_raised, prefetch
from hyperjit.engine.kernel import inner
from hyperjit.engine.random import Stream, bits
from hyperjit.engine.threads import Stop
from hyperjit.models.null.rewiring.ledger import Ledger, counts_edges, try_exchange
from hyperjit.models.null.rewiring.membership import LARGEST_SMALL, holds, index_slot, note_exchange
from hyperjit.models.null.rewiring.plan import Block, Groups, slot_start

BATCH, _LOT = 128, 16
_MOST_PARTS, _LEAST_PART = 512, 512
_POSITION, _START, _SIZE, _SLOT = (np.uint64(part * BATCH) for part in range(4))

_Run = tuple[int, int, int, int]
"""Some positions in a row: the first one's slot, the first, the step and the count."""


class Scratch(NamedTuple):
    """A flag per node, the large slots' bitmaps, and four lists for a batch of partners."""

    inside: Out[Bools]
    bitmap: Out[UInt64s]
    partners: Out[Int64s]


@inner
def index_block(block: Block, members: Int32s, scratch: Scratch) -> None:
    for slot in range(block.slots if len(scratch.bitmap) else 0):
        start = slot_start(block, slot)
        size = slot_start(block, slot + 1) - start
        index_slot(members, scratch.bitmap, _words(scratch), start, size)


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
    """Make a pass, forwards if `step` is 1 and backwards if -1, and count the accepted swaps.

    A pass keeps an eighth of any trend along its order (Mossel, Peres and Sinclair 2004). So it
    visits the parts of a large block in strides of the golden ratio, along which data has no trend.
    """
    parts = 1
    while parts < _MOST_PARTS and parts * 2 * _LEAST_PART <= block.positions:
        parts *= 2
    accepted, stride = 0, int(0.618 * parts) | 1
    for turn in range(parts):
        part = (turn if step > 0 else parts - 1 - turn) * stride % parts
        slots = block.slots * part // parts, block.slots * (part + 1) // parts
        accepted += _sweep_part(stream, block, slots, groups, members, scratch, ledger, step, stop)
    return accepted


@inner
def _sweep_part(
    stream: Stream,
    block: Block,
    slots: tuple[int, int],
    groups: Groups,
    members: Out[Int32s],
    scratch: Scratch,
    ledger: Ledger | None,
    step: int,
    stop: Stop,
) -> int:
    inside, accepted, turn = scratch.inside, 0, BATCH
    beyond = slot_start(block, slots[1]) if step > 0 else slot_start(block, slots[0]) - 1
    for rank in range(slots[1] - slots[0]):
        slot = slots[0] + rank if step > 0 else slots[1] - 1 - rank
        start, end = slot_start(block, slot), slot_start(block, slot + 1)
        for place in range(np.uint64(start), np.uint64(end)):
            inside[np.uint32(members[place])] = True
        position, left = start if step > 0 else end - 1, end - start
        while left:
            if turn == BATCH:
                if is_raised(stop):
                    return accepted
                turn, batch = 0, (slot, position, step, min(BATCH, abs(beyond - position)))
                _draw_partners(stream, block, groups, members, scratch.partners, batch)
                if ledger is not None:
                    _look_ahead(block, members, scratch.partners, ledger, batch)
            count = min(left, BATCH - turn)
            run = slot, position, step, count
            accepted += _swap(stream, block, members, scratch, ledger, run, turn)
            position, left, turn = position + count * step, left - count, turn + count
        for place in range(np.uint64(start), np.uint64(end)):
            inside[np.uint32(members[place])] = False
        index_slot(members, scratch.bitmap, _words(scratch), start, end - start)
    return accepted


@inner
def _swap(
    stream: Stream,
    block: Block,
    members: Out[Int32s],
    scratch: Scratch,
    ledger: Ledger | None,
    run: _Run,
    first_turn: int,
) -> int:
    (inside, bitmap, partners), (slot, position, step, count) = scratch, run
    accepted, words = 0, _words(scratch)
    for turn in range(np.uint64(first_turn), np.uint64(first_turn + count)):
        here, there = np.uint64(position), np.uint64(partners[_POSITION + turn])
        start, size = partners[_START + turn], partners[_SIZE + turn]
        mine, theirs = members[here], members[there]
        present = inside[np.uint32(theirs)]
        # A partner in the same slot is present, and would otherwise be confirmed by a scan.
        settled = size > LARGEST_SMALL and words > size and present
        moved = not (settled or present | holds(members, bitmap, words, start, size, mine))
        difference = (mine ^ theirs) * moved
        if ledger is None:
            # Without branches, since in dense data a rejection cannot be predicted.
            members[here], members[there] = mine ^ difference, theirs ^ difference
        elif moved or ledger.space.repeats:
            pair = (position, slot), (partners[_POSITION + turn], partners[_SLOT + turn])
            moved = try_exchange(stream, ledger, block, members, pair[0], pair[1])
            difference = (mine ^ theirs) * moved
        inside[np.uint32(mine)], inside[np.uint32(theirs)] = not moved, present | moved
        note_exchange(bitmap, words, start, size, theirs, theirs ^ difference)
        accepted += moved
        position += step
    return accepted


@inner
def _words(scratch: Scratch) -> int:
    return (len(scratch.inside) + 63) >> 6


@inner
def _draw_partners(
    stream: Stream, block: Block, groups: Groups, members: Int32s, partners: Out[Int64s], run: _Run
) -> None:
    """The law holds for any partners that ignore the state, so these draws need no rejection."""
    _, position, step, count = run
    turns = np.uint64(count)
    if len(block.strata):
        for lot in range(0, count, _LOT):
            # A few partners in a row share a size, so that the branches on it can be predicted.
            row = high_product(bits(stream), np.uint64(len(block.strata)))
            first, base = np.uint64(block.strata[row, 0]), np.uint64(block.strata[row, 1])
            slots, size = np.uint32(block.strata[row, 2]), np.uint32(block.strata[row, 3])
            for turn in range(np.uint64(lot), np.uint64(lot) + np.uint64(_LOT)):
                word = bits(stream)
                rank = ((word >> np.uint64(32)) * slots) >> np.uint64(32)
                offset = ((word & np.uint64(0xFFFFFFFF)) * size) >> np.uint64(32)
                partners[_START + turn] = start = base + rank * size
                partners[_POSITION + turn] = start + offset
                partners[_SIZE + turn], partners[_SLOT + turn] = size, first + rank
        _prefetch_slots(members, partners, turns)
        return
    # One loop per dependent load, so that the cache misses of a batch overlap.
    for turn in range(turns):
        group = np.uint32(groups.of[np.uint64(position + np.int64(turn) * step)])
        low, high = groups.bounds[group], groups.bounds[group + np.uint32(1)]
        rank = np.uint64(low) + high_product(bits(stream), np.uint64(high - low))
        partners[_POSITION + turn] = groups.positions[rank]
    for turn in range(turns):
        partners[_SLOT + turn] = block.slot_of[np.uint64(partners[_POSITION + turn])]
    for turn in range(turns):
        other = np.uint64(partners[_SLOT + turn])
        partners[_START + turn] = block.indptr[other]
        partners[_SIZE + turn] = block.indptr[other + np.uint64(1)] - block.indptr[other]
    _prefetch_slots(members, partners, turns)


@inner
def _prefetch_slots(members: Int32s, partners: Int64s, turns: np.uint64) -> None:
    for turn in range(turns):
        start = partners[_START + turn]
        prefetch(members, start)
        prefetch(members, max(start + LANES - 1, partners[_POSITION + turn]))


@inner
def _look_ahead(block: Block, members: Int32s, partners: Int64s, ledger: Ledger, run: _Run) -> None:
    """Prefetch the multiplicities that a batch will need if all its swaps are accepted."""
    if block.roles > 1 or not counts_edges(ledger):
        return
    slot, position, step, count = run
    own_key = ledger.keys[slot]
    for turn in range(np.uint64(count)):
        prefetch(ledger.keys, partners[_SLOT + turn])
    for turn in range(np.uint64(count)):
        while not slot_start(block, slot) <= position < slot_start(block, slot + 1):
            slot += step
            own_key = ledger.keys[slot]
            prefetch_key(ledger.multiplicities, own_key)
        mine, theirs = members[np.uint64(position)], members[np.uint64(partners[_POSITION + turn])]
        change = member_key(theirs) - member_key(mine)
        other_key = ledger.keys[np.uint64(partners[_SLOT + turn])]
        own_key += change
        for key in (own_key, other_key, other_key - change):
            prefetch_key(ledger.multiplicities, key)
        position += step
