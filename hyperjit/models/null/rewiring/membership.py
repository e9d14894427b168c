"""Whether a slot holds a node, without a loop over its members.

A small slot is compared in one or two vector instructions. A large one has a bitmap of one word per
member. That is exact if it has a bit for every node; otherwise nodes share bits, a bit outlives its
node until the slot is next indexed, and the few positives are confirmed against the members.
"""

import numpy as np

from hyperjit.engine.arrays import Int32s, Out, UInt64s
from hyperjit.engine.intrinsics import LANES, matching_lanes
from hyperjit.engine.kernel import inner

PADDING = 2 * LANES
"""The member array needs this many spare entries at its end."""
LARGEST_SMALL = 2 * LANES


@inner
def count_in(members: Int32s, start: int, stop: int, node: int) -> int:
    count = 0
    for position in range(start, stop, LANES):
        lanes = matching_lanes(members, position, node) & ((1 << min(stop - position, LANES)) - 1)
        while lanes:
            lanes &= lanes - 1
            count += 1
    return count


@inner
def holds(members: Int32s, bitmap: UInt64s, words: int, start: int, size: int, node: int) -> bool:
    """`words` is how many words would hold a bit for every node."""
    if size <= LANES:
        return matching_lanes(members, start, node) & ((1 << size) - 1) != 0
    if size <= LARGEST_SMALL:
        upper = matching_lanes(members, start + LANES, node) << LANES
        return (matching_lanes(members, start, node) | upper) & ((1 << size) - 1) != 0
    marked = bitmap[_word(words, start, size, node)] & _bit(node) != 0
    if words <= size or not marked:
        return marked
    return count_in(members, start, start + size, node) > 0


@inner
def note_exchange(
    bitmap: Out[UInt64s], words: int, start: int, size: int, leaving: int, joining: int
) -> None:
    if size > LARGEST_SMALL:
        if words <= size:
            bitmap[_word(words, start, size, leaving)] &= ~_bit(leaving)
        bitmap[_word(words, start, size, joining)] |= _bit(joining)


@inner
def index_slot(members: Int32s, bitmap: Out[UInt64s], words: int, start: int, size: int) -> None:
    if size > LARGEST_SMALL:
        for word in range(np.uint64(start), np.uint64(start + min(words, size))):
            bitmap[word] = 0
        for position in range(np.uint64(start), np.uint64(start + size)):
            bitmap[_word(words, start, size, members[position])] |= _bit(members[position])


@inner
def _word(words: int, start: int, size: int, node: int) -> np.uint64:
    hashed = (((node * 0x9E3779B1) & 0xFFFFFFFF) * size) >> 32
    return np.uint64(start + (node >> 6 if words <= size else hashed))


@inner
def _bit(node: int) -> np.uint64:
    return np.uint64(1) << np.uint64(node & 63)
