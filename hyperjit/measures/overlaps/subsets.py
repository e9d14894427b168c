"""Overlaps among small edges by counting their subsets, at a cost that no hub can raise.

An edge that shares k nodes with another shares C(k, h) of its subsets of size h. So if each subset
counts the earlier edges that hold it, inclusion and exclusion give how many share exactly k nodes.
"""

import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hyperjit.engine.arrays import Bytes, Int32s, Int64s, Matrix, Out
from hyperjit.engine.intrinsics import prefetch
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.ragged import run_rows
from hyperjit.engine.rows import Rows, offsets

_SPREAD = np.uint64(0x9E3779B97F4A7C15)


class Subsets(NamedTuple):
    """`ids[starts[kind] + mask]` numbers a subset of a distinct edge; 0 if no other edge has it."""

    starts: Int64s
    ids: Int32s
    mask_sizes: Bytes
    num_ids: int


class _Groups(NamedTuple):
    """Subsets are grouped by their node of lowest degree; `sizes` counts each node's.

    `ranked` holds each small edge's nodes by falling degree, and `places` says where a node is in
    each edge of its list, or is -1 for a large edge.
    """

    lists: Rows
    indptr: Int64s
    ranked: Out[Int32s]
    places: Out[NDArray[np.int8]]
    sizes: Out[Int64s]


class _Trie(NamedTuple):
    """A hash table whose keys are (the entry of a shorter subset, one more node)."""

    slots: Out[Int32s]
    keys: Out[Int64s]
    uses: Out[Int64s]


def number_subsets(
    kinds: Rows, lists: Rows, copies: Int64s, largest: int, threads: int | None
) -> Subsets:
    """Number the subsets of the distinct edges of at most `largest` nodes.

    Each group has a trie of its own, which is small enough to stay in cache. The numbers depend on
    the order in which threads finish, but which subsets share one does not.
    """
    sizes = np.diff(kinds.indptr)
    starts = offsets(np.where(sizes <= largest, 1 << np.minimum(sizes, largest), 0))
    ids, mask_sizes = np.empty(starts[-1], np.int32), np.zeros(1, np.uint8)
    for _ in range(largest):
        mask_sizes = np.concatenate([mask_sizes, mask_sizes + 1])
    if not len(ids):
        return Subsets(starts, ids, mask_sizes, 1)
    degrees, places = np.diff(lists.indptr), np.full(len(lists.values), -1, np.int8)
    groups = _Groups(lists, kinds.indptr, np.empty_like(kinds.values), places, 0 * degrees)
    _rank_members(
        groups, np.argsort(-degrees, kind="stable"), largest, np.zeros(len(sizes), np.uint8)
    )
    taken, lock = 1, threading.Lock()

    def number(first: int, last: int) -> None:
        nonlocal taken
        room = groups.sizes[first:last]
        slots = np.empty(4 * room.max(initial=1), np.int32)
        trie = _Trie(slots, *np.empty((2, room.sum() + 1), np.int64))
        entries = _enter_groups(groups, first, last, copies, starts, trie, ids)
        shared = trie.uses[:entries] > 1
        with lock:
            base, taken = taken, taken + int(np.count_nonzero(shared))
        _rename(groups, first, last, starts, (shared.cumsum() + (base - 1)) * shared, ids)

    run_rows(number, offsets(groups.sizes), threads=threads)
    return Subsets(starts, ids, mask_sizes, taken)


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
def _rank_members(groups: _Groups, by_degree: Int64s, largest: int, placed: Out[Bytes]) -> None:
    for node in by_degree:
        for position in range(groups.lists.indptr[node], groups.lists.indptr[node + 1]):
            kind = groups.lists.values[position]
            if groups.indptr[kind + 1] - groups.indptr[kind] <= largest:
                place = np.int64(placed[kind])
                groups.ranked[groups.indptr[kind] + place] = node
                groups.places[position], placed[kind] = place, place + 1
                groups.sizes[node] += 1 << place


@kernel
def _enter_groups(
    groups: _Groups,
    first: int,
    last: int,
    copies: Int64s,
    starts: Int64s,
    trie: _Trie,
    ids: Out[Int32s],
) -> int:
    """Give each subset in these nodes' groups an entry, and return the number of entries."""
    (indptr, kinds), entries = groups.lists, 1
    trie.uses[0] = 0
    for node in range(first, last):
        if not groups.sizes[node]:
            continue
        slots = 1
        while slots < 2 * groups.sizes[node]:
            slots *= 2
        for slot in range(slots):
            trie.slots[slot] = 0
        alone, entries = entries, entries + 1
        trie.uses[alone] = 0
        for position in range(indptr[node], indptr[node + 1]):
            far, near = (
                kinds[min(position + 16, len(kinds) - 1)],
                kinds[min(position + 8, len(kinds) - 1)],
            )
            prefetch(starts, far)
            prefetch(groups.indptr, far)
            prefetch(copies, near)
            prefetch(groups.ranked, groups.indptr[near])
            kind, place = kinds[position], np.int64(groups.places[position])
            if place >= 0:
                ending = ids[starts[kind] + (1 << place) : starts[kind] + (2 << place)]
                before = groups.ranked[groups.indptr[kind] : groups.indptr[kind] + place]
                ending[0] = alone
                trie.uses[alone] += copies[kind]
                entries = _enter(trie, slots - 1, entries, before, copies[kind], ending)
    return entries


@kernel
def _rename(
    groups: _Groups, first: int, last: int, starts: Int64s, names: Int64s, ids: Out[Int32s]
) -> None:
    for position in range(groups.lists.indptr[first], groups.lists.indptr[last]):
        start, place = starts[groups.lists.values[position]], np.int64(groups.places[position])
        if place >= 0:
            for mask in range(np.uint64(start + (1 << place)), np.uint64(start + (2 << place))):
                ids[mask] = names[np.uint32(ids[mask])]


@inner
def _enter(
    trie: _Trie, mask: int, entries: int, nodes: Int32s, copies: int, out: Out[Int32s]
) -> int:
    """Extend the entry `out[0]` by each subset of `nodes`. Returns the new number of entries."""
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
