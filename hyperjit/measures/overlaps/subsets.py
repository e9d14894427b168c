"""Overlaps among small edges by counting their subsets, at a cost that no hub can raise.

An edge that shares k nodes with another shares C(k, h) of its subsets of size h. So if each subset
counts the earlier edges that hold it, inclusion and exclusion give how many share exactly k nodes.
"""

from typing import NamedTuple

import numpy as np

from hyperjit.engine.arrays import Bytes, Int32s, Int64s, Matrix, Out
from hyperjit.engine.intrinsics import is_raised, prefetch
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.rows import Rows, offsets
from hyperjit.engine.threads import Stop, interruptible

_SPREAD = np.uint64(0x9E3779B97F4A7C15)


class Subsets(NamedTuple):
    """`ids[starts[kind] + mask]` numbers a subset of a distinct edge; 0 if no other edge has it."""

    starts: Int64s
    ids: Int32s
    mask_sizes: Bytes
    num_ids: int


class _Trie(NamedTuple):
    """The subsets that end in one node. Entry 0 is that node; a key is (shorter subset, node)."""

    slots: Out[Int32s]
    keys: Out[Int64s]
    uses: Out[Int64s]


class _Ranked(NamedTuple):
    """Each small edge's nodes by falling degree, and how many of them are in place."""

    indptr: Int64s
    nodes: Out[Int32s]
    placed: Out[Bytes]


def number_subsets(kinds: Rows, lists: Rows, copies: Int64s, largest: int) -> Subsets:
    """Number the subsets of the distinct edges of at most `largest` nodes.

    Subsets are grouped by their node of lowest degree, so each group's trie is small enough to
    stay in cache.
    """
    sizes = np.diff(kinds.indptr)
    starts = offsets(np.where(sizes <= largest, 1 << np.minimum(sizes, largest), 0))
    ids = np.empty(starts[-1], np.int32)
    mask_sizes = np.zeros(1, np.uint8)
    for _ in range(largest):
        mask_sizes = np.concatenate([mask_sizes, mask_sizes + 1])
    if not len(ids):
        return Subsets(starts, ids, mask_sizes, 1)
    by_degree = np.argsort(-np.diff(lists.indptr), kind="stable")
    ranked = _Ranked(kinds.indptr, np.empty_like(kinds.values), np.zeros(len(sizes), np.uint8))
    groups = np.zeros(len(by_degree), np.int64)
    _rank_members(lists, by_degree, largest, ranked, groups)
    ranked.placed[:] = 0
    room = int(groups.max()) + 1
    trie = _Trie(np.empty(4 * room, np.int32), *np.empty((2, room), np.int64))
    count = interruptible(
        lambda stop: _number(lists, by_degree, groups, copies, starts, ranked, trie, ids, stop),
        steps=8 * len(ids),
    )
    return Subsets(starts, ids, mask_sizes, count)


@inner
def join_subsets(subsets: Subsets, kind: int, size: int, holders: Out[Matrix[Int32s]]) -> None:
    for position in range(subsets.starts[kind] + 1, subsets.starts[kind + 1]):
        subset = np.uint32(subsets.ids[np.uint64(position)])
        holders[subset, np.uint32(size - 1)] += subset != 0


@inner
def prefetch_subsets(subsets: Subsets, kind: int, holders: Out[Matrix[Int32s]]) -> None:
    for position in range(subsets.starts[kind] + 1, subsets.starts[kind + 1]):
        prefetch(holders, subsets.ids[np.uint64(position)] * holders.shape[1])


@inner
def count_by_subsets(
    subsets: Subsets, kind: int, size: int, holders: Out[Matrix[Int32s]], out: Out[Matrix[Int64s]]
) -> None:
    """Set `out[k, j - 1]` to the number of earlier edges of size j that share k >= 1 nodes."""
    width = np.uint32(holders.shape[1])
    for overlap in range(np.uint32(size + 1)):
        for column in range(width):
            out[overlap, column] = 0
    start = np.uint64(subsets.starts[kind])
    for mask in range(np.uint64(1), np.uint64(1 << size)):
        subset, overlap = np.uint32(subsets.ids[start + mask]), subsets.mask_sizes[mask]
        for column in range(width):
            out[overlap, column] += holders[subset, column]
    # Inclusion and exclusion is the Taylor shift of sum_h out[h] x^h to x - 1.
    for lowest in range(size):
        for overlap in range(size - 1, max(lowest, 1) - 1, -1):
            for column in range(np.uint32(overlap), width):
                out[np.uint32(overlap), column] -= out[np.uint32(overlap + 1), column]


@kernel
def _rank_members(
    lists: Rows, by_degree: Int64s, largest: int, ranked: _Ranked, groups: Out[Int64s]
) -> None:
    for node in by_degree:
        for kind in lists.values[lists.indptr[node] : lists.indptr[node + 1]]:
            if ranked.indptr[kind + 1] - ranked.indptr[kind] <= largest:
                place = np.int64(ranked.placed[kind])
                ranked.nodes[ranked.indptr[kind] + place] = node
                ranked.placed[kind] = place + 1
                groups[node] += 1 << place


@kernel
def _number(
    lists: Rows,
    by_degree: Int64s,
    groups: Int64s,
    copies: Int64s,
    starts: Int64s,
    ranked: _Ranked,
    trie: _Trie,
    ids: Out[Int32s],
    stop: Stop,
) -> int:
    count = 1
    for node in by_degree:
        if is_raised(stop):
            break
        slots = 1
        while slots < 2 * groups[node]:
            slots *= 2
        for slot in range(slots):
            trie.slots[slot] = 0
        trie.uses[0], entries = 0, 1
        holding = lists.values[lists.indptr[node] : lists.indptr[node + 1]]
        for kind in holding:
            if starts[kind + 1] > starts[kind]:
                place, first = np.int64(ranked.placed[kind]), ranked.indptr[kind]
                ending = ids[starts[kind] + (1 << place) : starts[kind] + (2 << place)]
                before = ranked.nodes[first : first + place]
                entries = _enter(trie, slots - 1, entries, before, copies[kind], ending)
        for entry in range(entries):
            shared = trie.uses[entry] > 1
            trie.keys[entry] = count * shared
            count += shared
        for kind in holding:
            if starts[kind + 1] > starts[kind]:
                place = np.int64(ranked.placed[kind])
                for position in range(starts[kind] + (1 << place), starts[kind] + (2 << place)):
                    ids[np.uint64(position)] = trie.keys[np.uint32(ids[np.uint64(position)])]
                ranked.placed[kind] = place + 1
    return count


@inner
def _enter(
    trie: _Trie, mask: int, entries: int, nodes: Int32s, copies: int, out: Out[Int32s]
) -> int:
    """Find or add the entry of each subset of `nodes`. Returns the new number of entries."""
    out[0] = 0
    trie.uses[0] += copies
    for place in range(len(nodes)):
        for shorter in range(1 << place):
            key = np.int64(out[shorter]) << 32 | nodes[place]
            slot = np.int64(np.uint64(key) * _SPREAD >> np.uint64(32)) & mask
            while trie.slots[slot] and trie.keys[np.uint32(trie.slots[slot])] != key:
                slot = (slot + 1) & mask
            if not trie.slots[slot]:
                trie.slots[slot], trie.keys[entries], trie.uses[entries] = entries, key, 0
                entries += 1
            trie.uses[np.uint32(trie.slots[slot])] += copies
            out[(1 << place) + shorter] = trie.slots[slot]
    return entries
