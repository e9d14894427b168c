"""The pass of the vertex-labelled chain, which moves copies of an edge together.

That law weights a state by the product of m! over its edges, where m counts an edge's copies. This
is the number of permutations that map each edge to a copy of itself. So draw one of those, and call
its cycles *bundles*. Given the bundles, the law is uniform over the states in which the edges of
each bundle are equal, and swaps between bundles of equally many copies need no weights at all. This
is the Burnside process (Jerrum 1993), with a pass of swaps in place of its exact draw.

A single swap changes a pile of m copies by one, whereas a bundle may carry off a good share of it.
A pile that has no equal still changes slowly. Such piles are nearly always of edges with one or two
members, so most passes are *short*: only the first slots, which are the smallest, propose swaps.
"""

from typing import NamedTuple

import numpy as np

from hyperjit.engine.arrays import Bools, Int32s, Int64s, Matrix, Out
from hyperjit.engine.hashing import (
    Counter,
    clear_front,
    find_row,
    new_counter,
    prefetch_key,
    set_key,
)
from hyperjit.engine.jit import inner
from hyperjit.engine.jit.intrinsics import high_product
from hyperjit.engine.random import Stream, below, bits, shuffle
from hyperjit.engine.threads import Stop
from hyperjit.models.null.rewiring.layout import EdgeBlock, slot_start
from hyperjit.models.null.rewiring.membership import (
    ANY_SIZE,
    Bitmaps,
    clashes,
    note_exchange,
)
from hyperjit.models.null.rewiring.plain_pass import exchange_if, plain_pass

_ROWS_PER_EDGE, _AHEAD = 2, 16


class Bundles(NamedTuple):
    """The bundles of two or more. The first slot of each leads it, and has its `copies`.

    `leaders` lists those slots, and `followers` the others with their leaders. The numbers of both
    are in `counts`. `bundled` marks the positions of both. `places` lists the leaders' positions as
    (slot, column), in order of copies: those with c copies end at `ends[c]`.
    """

    leaders: Out[Int32s]
    followers: Out[Matrix[Int32s]]
    counts: Out[Int64s]
    copies: Out[Int32s]
    bundled: Out[Bools]
    places: Out[Matrix[Int32s]]
    ends: Out[Int64s]


class Piles(NamedTuple):
    """A pile is a set of equal edges, named after its first slot. `later` is (other slot, pile).

    A pile has `sizes` later slots. The leaders of those seen so far are in `seen`, from `starts`.
    """

    keys: Out[Int64s]
    table: Counter
    later: Out[Matrix[Int32s]]
    sizes: Out[Int32s]
    starts: Out[Int32s]
    seen: Out[Int32s]


def new_bundles(edges: int, positions: int) -> tuple[Bundles, Piles]:
    """Room for a block of up to that many edges and positions."""
    leaders, copies, *lists = np.empty((5, edges), np.int32)
    followers, later = np.empty((2, edges, 2), np.int32)
    bundles = Bundles(
        leaders=leaders,
        followers=followers,
        counts=np.zeros(2, np.int64),
        copies=copies,
        bundled=np.empty(positions, np.bool_),
        places=np.empty((positions // 2, 2), np.int32),
        ends=np.empty(edges + 2, np.int64),
    )
    table = new_counter(edges, slack=_ROWS_PER_EDGE)
    return bundles, Piles(np.empty(edges, np.int64), table, later, *lists)


@inner
def draw_bundles(
    stream: Stream, block: EdgeBlock, members: Int32s, bundles: Bundles, piles: Piles, slots: int
) -> None:
    """Draw the bundles of the first `slots` slots anew, by the Chinese restaurant process.

    Each copy of an edge picks itself or an earlier copy, and joins the bundle of its pick.
    """
    bundles.bundled[: slot_start(block, slots)] = False
    used = leaders = followers = 0
    for turn in range(_find_piles(block, members, piles, slots)):
        slot, pile = piles.later[turn, 0], np.uint32(piles.later[turn, 1])
        if piles.starts[pile] < 0:  # from here on, a pile's size counts the copies seen so far
            piles.starts[pile], piles.seen[np.uint64(used)], bundles.copies[pile] = used, pile, 1
            used, piles.sizes[pile] = used + piles.sizes[pile] + 1, 1
        start, count = np.uint64(piles.starts[pile]), np.uint64(piles.sizes[pile])
        piles.seen[start + count], piles.sizes[pile] = slot, count + np.uint64(1)
        leader = piles.seen[start + np.uint64(below(stream, piles.sizes[pile]))]
        piles.seen[start + count], bundles.copies[np.uint32(slot)] = leader, 0
        copies = bundles.copies[np.uint32(leader)] = bundles.copies[np.uint32(leader)] + 1
        bundles.leaders[np.uint64(leaders)] = leader
        bundles.followers[np.uint64(followers), 0] = slot
        bundles.followers[np.uint64(followers), 1] = leader
        leaders, followers = leaders + (copies == 2), followers + (copies > 1)
    bundles.counts[0], bundles.counts[1] = leaders, followers
    for turn in range(followers):
        first, size = _span(block, bundles.followers[turn, 0])
        leading = slot_start(block, bundles.followers[turn, 1])
        for column in range(size):
            bundles.bundled[np.uint64(first + column)] = True
            bundles.bundled[np.uint64(leading + column)] = True


@inner
def bundled_pass(
    stream: Stream,
    block: EdgeBlock,
    members: Out[Int32s],
    bitmaps: Bitmaps,
    bundles: Bundles,
    slots: int,
    backward: bool,
    stop: Stop,
) -> int:
    """Let the first `slots` slots propose swaps. Returns how many positions were moved."""
    moved = plain_pass(stream, block, members, bitmaps, backward, stop, slots, bundles.bundled)
    for copies in range(2, _list_places(block, bundles, slots) + 1):
        places = bundles.places[bundles.ends[copies - 1] : bundles.ends[copies]]
        moved += copies * _swap(stream, block, members, bitmaps, places, backward)
    _copy_leaders(stream, block, members, bundles.followers[: bundles.counts[1]], slots)
    return moved


@inner
def _find_piles(block: EdgeBlock, members: Int32s, piles: Piles, slots: int) -> int:
    """Count the later slots. In place of each key's count, the table holds its pile plus one."""
    table, later = piles.table[: clear_front(piles.table, _ROWS_PER_EDGE * slots)], 0
    piles.sizes[:slots], piles.starts[:slots] = -1, -1
    for slot in range(slots):
        piles.keys[slot] = set_key(members[slot_start(block, slot) : slot_start(block, slot + 1)])
    for slot in range(slots):
        prefetch_key(table, piles.keys[min(slot + _AHEAD, slots - 1)])
        key = piles.keys[slot]
        row = find_row(table, key)
        pile = table[row, 1] - 1 if table[row, 1] else slot
        table[row, 0], table[row, 1] = key, pile + 1
        piles.later[np.uint64(later), 0], piles.later[np.uint64(later), 1] = slot, pile
        piles.sizes[np.uint64(pile)] += 1
        later += pile != slot
    return later


@inner
def _list_places(block: EdgeBlock, bundles: Bundles, slots: int) -> int:
    """A counting sort, which leaves each count's cursor at its end. Returns the largest count."""
    leaders, copies, ends = bundles.leaders[: bundles.counts[0]], bundles.copies, bundles.ends
    largest = 1
    for slot in leaders:
        largest = max(largest, copies[slot])
    ends[: largest + 2] = 0
    for slot in leaders:
        ends[copies[slot] + 1] += _span(block, slot)[1] * (slot < slots)
    for count in range(2, largest + 1):
        ends[count] += ends[count - 1]
    for slot in leaders:
        size, start = _span(block, slot)[1] * (slot < slots), ends[copies[slot]]
        for column in range(size):
            bundles.places[start + column, 0], bundles.places[start + column, 1] = slot, column
        ends[copies[slot]] = start + size
    return largest


@inner
def _swap(
    stream: Stream,
    block: EdgeBlock,
    members: Out[Int32s],
    bitmaps: Bitmaps,
    places: Matrix[Int32s],
    backward: bool,
) -> int:
    accepted = 0
    for turn in range(len(places)):
        own = np.uint64(len(places) - 1 - turn if backward else turn)
        other = high_product(bits(stream), np.uint64(len(places)))
        near, far = _span(block, places[own, 0]), _span(block, places[other, 0])
        here, there = near[0] + places[own, 1], far[0] + places[other, 1]
        mine, theirs = members[np.uint64(here)], members[np.uint64(there)]
        moved = not clashes(members, bitmaps, near, mine, far, theirs, ANY_SIZE)
        exchange_if(members, here, there, moved)
        note_exchange(bitmaps, near, mine, far, theirs, moved)
        accepted += moved
    return accepted


@inner
def _copy_leaders(
    stream: Stream, block: EdgeBlock, members: Out[Int32s], followers: Matrix[Int32s], slots: int
) -> None:
    """In a random order, since any copy may lead in the next pass."""
    for turn in range(len(followers)):
        if followers[turn, 0] < slots:
            start, size = _span(block, followers[turn, 0])
            source = slot_start(block, followers[turn, 1])
            for column in range(size):
                members[np.uint64(start + column)] = members[np.uint64(source + column)]
            shuffle(stream, members[start : start + size], size - 1)


@inner
def _span(block: EdgeBlock, slot: int) -> tuple[int, int]:
    start = slot_start(block, slot)
    return start, slot_start(block, slot + 1) - start
