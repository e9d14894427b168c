"""Louvain moves on a hypergraph, for any objective that is a sum over communities.

A community earns a reward from each edge, by the edge's size and the number of its members inside,
and pays a tax on its share of the volume. Each edge keeps a list of its communities and their
counts, so no clique is ever built, and those lists are the edges of the next, coarser level.
"""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from hyperjit.engine.arrays import Array, Bools, Float64s, Int32s, Int64s, Matrix, Out
from hyperjit.engine.jit import inner, kernel
from hyperjit.engine.jit.intrinsics import either, is_raised, prefetch
from hyperjit.engine.rows import Rows, group_by, offsets, renumber
from hyperjit.engine.threads import Stop, interruptible

SHARES = np.linspace(0, 1, 513).clip(1e-6) ** 2
"""Where an objective gives its tax. They lie closer near 0, as most communities' shares do."""

_MOST_SWEEPS, _SMALL_GAIN, _ROUNDING = 30, 1e-2, 1e-12
_HEAD, _AHEAD = 2, 16


class Objective(NamedTuple):
    """`rewards[starts[k] + t]` is for t members of an edge of size k, and 0 below `fewest[k]`.

    `tax` is the tax at each of `SHARES`, over that share squared. Having q communities costs
    `penalty` times ln q.
    """

    starts: Int64s
    rewards: Float64s
    fewest: Int64s
    tax: Float64s
    penalty: float


@dataclass(frozen=True)
class Level:
    """A hypergraph whose node stands for `counts` members of an edge that first had `sizes`."""

    edges: Rows
    counts: Int32s
    sizes: Int32s
    weights: Float64s
    shares: Float64s

    @cached_property
    def memberships(self) -> "_Memberships":
        indptr, places = group_by(self.edges.values, len(self.shares))
        heads = np.repeat(_heads(self), np.diff(self.edges.indptr))
        return _Memberships(indptr, heads[places], self.counts[places])


class _Memberships(NamedTuple):
    """For each node, where its edges begin in `_Parts`, and how many members it stands for."""

    indptr: Int64s
    heads: Int64s
    counts: Int32s


class _Parts(NamedTuple):
    """All that is known of an edge lies side by side, so that it costs one read from memory.

    An edge's first pair is its number of communities and its size. The second is its weight, for
    which `weights` views the same memory. Each later one is a community and its members there.
    """

    pairs: Out[Matrix[Int32s]]
    weights: Out[Float64s]


class _Partition(NamedTuple):
    """The first `spare[0]` of `empty` are the communities without members."""

    community: Out[Int32s]
    members: Out[Int64s]
    shares: Out[Float64s]
    empty: Out[Int32s]
    spare: Out[Int64s]


class _Candidates(NamedTuple):
    """Scratch: the communities that a node could join. All others are unseen, with no gain."""

    listed: Out[Int32s]
    seen: Out[Bools]
    gains: Out[Float64s]


def optimised(
    level: Level, start: Int32s, objective: Objective, rng: np.random.Generator
) -> Int32s:
    """Move nodes, then whole communities, and so on while any of them merge."""
    labels = found = moved(level, start, objective, rng)
    while (count := found.max() + 1) < len(level.shares):
        level = coarsened(level, found)
        found = moved(level, np.arange(count, dtype=np.int32), objective, rng)
        labels = found[labels]
    return labels


def coarsened(level: Level, community: Int32s) -> Level:
    """With a node for each community, and only the edges that join two or more."""
    pairs, heads = _parts(level, community).pairs, _heads(level)
    cut = np.flatnonzero(pairs[heads, 0] > 1)
    used = pairs[heads[cut], 0]
    indptr = offsets(used)
    places = np.repeat(heads[cut] + _HEAD - indptr[:-1], used) + np.arange(indptr[-1])
    edges, counts = Rows(indptr, pairs[:, 0][places]), pairs[:, 1][places]
    shares: Array = np.bincount(community, level.shares)
    return Level(edges, counts, level.sizes[cut], level.weights[cut], shares)


def moved(level: Level, start: Int32s, objective: Objective, rng: np.random.Generator) -> Int32s:
    """Sweep the nodes until little is gained. The communities are numbered from 0, with no gaps.

    Nodes are taken in the order of their numbers, so number them at random.
    """
    nodes, parts = len(start), _parts(level, start)
    members = np.bincount(start, minlength=nodes)
    empty = np.argsort(members > 0, kind="stable").astype(np.int32)
    shares: Array = np.bincount(start, level.shares, nodes)
    partition = _Partition(start.copy(), members, shares, empty, np.array([np.sum(members == 0)]))
    candidates = _Candidates(np.empty(nodes + 1, np.int32), np.zeros(nodes, bool), np.zeros(nodes))
    sweep = partial(_sweep, level.memberships, level.shares, objective, parts, partition)
    total, steps = 0.0, float(np.square(np.diff(level.edges.indptr)).sum())
    for _ in range(_MOST_SWEEPS):
        strangers = rng.integers(nodes, size=nodes, dtype=np.int32)
        gain = interruptible(partial(sweep, strangers, candidates), steps=10 * steps)
        if gain <= _SMALL_GAIN * (total := total + gain):
            break
    numbers: Array = np.cumsum(members > 0, dtype=np.int32) - np.int32(1)
    return numbers[partition.community]


def _heads(level: Level) -> Int64s:
    return level.edges.indptr[:-1] + _HEAD * np.arange(len(level.sizes))


def _parts(level: Level, community: Int32s) -> _Parts:
    weights = np.empty(len(level.counts) + _HEAD * len(level.sizes))
    parts = _Parts(weights.view(np.int32).reshape(-1, 2), weights)
    edges = Rows(level.edges.indptr, renumber(level.edges.values, community))
    place_of = np.full(community.max() + 1, -1)
    _count_parts(edges, level.counts, level.sizes, level.weights, place_of, parts)
    return parts


@kernel
def _count_parts(
    edges: Rows,
    counts: Int32s,
    sizes: Int32s,
    weights: Float64s,
    place_of: Out[Int64s],
    parts: _Parts,
) -> None:
    for edge in range(len(sizes)):
        head = edges.indptr[edge] + _HEAD * edge
        end = head + _HEAD
        for at in range(edges.indptr[edge], edges.indptr[edge + 1]):
            own = np.uint32(edges.values[at])
            parts.pairs[end, 0], parts.pairs[end, 1] = own, 0
            new = place_of[own] < head
            place_of[own] = either(new, end, place_of[own])
            parts.pairs[place_of[own], 1] += counts[at]
            end += new
        parts.pairs[head, 0], parts.pairs[head, 1] = end - head - _HEAD, sizes[edge]
        parts.weights[head + 1] = weights[edge]


@inner
def _tax(objective: Objective, share: float) -> float:
    at = math.sqrt(min(max(share, 0.0), 1.0)) * (len(objective.tax) - 1)
    low = min(int(at), len(objective.tax) - 2)
    return (
        share * share * (objective.tax[low] * (low + 1 - at) + objective.tax[low + 1] * (at - low))
    )


@inner
def _shift(pairs: Int32s, head: int, source: int, target: int, count: int) -> None:
    """Move members of an edge from one community to another."""
    first = np.uint64(head + _HEAD)
    end = first + np.uint64(pairs[head, 0])
    old = new = int(np.int64(end))
    for place in range(first, end):
        old = either(pairs[place, 0] == source, place, old)
        new = either(pairs[place, 0] == target, place, new)
    pairs[old, 1] -= count
    if new < end:
        pairs[new, 1] += count
        if pairs[old, 1] == 0:
            last = int(np.int64(end)) - 1
            pairs[old, 0], pairs[old, 1] = pairs[last, 0], pairs[last, 1]
            pairs[head, 0] -= 1
    else:
        new = either(pairs[old, 1] == 0, old, new)
        pairs[new, 0], pairs[new, 1] = target, count
        pairs[head, 0] += new != old


@inner
def _add_rewards(
    memberships: _Memberships,
    node: int,
    own: int,
    objective: Objective,
    parts: _Parts,
    candidates: _Candidates,
    found: int,
) -> int:
    """Add what the node's edges would earn in each community. Returns how many are listed."""
    pairs, rewards, last = parts.pairs, objective.rewards, len(memberships.heads) - 1
    for at in range(np.uint64(memberships.indptr[node]), np.uint64(memberships.indptr[node + 1])):
        ahead = 2 * memberships.heads[np.uint64(min(int(np.int64(at)) + _AHEAD, last))]
        prefetch(pairs, ahead)
        prefetch(pairs, ahead + 12)
        head, mine = np.uint64(memberships.heads[at]), memberships.counts[at]
        used, size = pairs[head, 0], np.uint32(pairs[head, 1])
        if size - used + 2 < objective.fewest[size]:
            continue
        row, first = objective.starts[size], head + np.uint64(_HEAD)
        weight, alone = parts.weights[head + np.uint64(1)], rewards[np.uint64(row + mine)]
        for place in range(first, first + np.uint64(used)):
            other = np.uint32(pairs[place, 0])
            theirs = row + pairs[place, 1] - mine * (other == own)
            gain = rewards[np.uint64(theirs + mine)] - rewards[np.uint64(theirs)] - alone
            candidates.gains[other] += weight * gain
            candidates.listed[np.uint64(found)] = other
            found += not candidates.seen[other]
            candidates.seen[other] = True
    return found


@kernel
def _sweep(
    memberships: _Memberships,
    shares: Float64s,
    objective: Objective,
    parts: _Parts,
    partition: _Partition,
    strangers: Int32s,
    candidates: _Candidates,
    stop: Stop,
) -> float:
    """Move each node to its best community. Gains are over being alone. Returns their total."""
    (listed, seen, gains), total = candidates, 0.0
    for node in range(len(shares)):
        if is_raised(stop):
            break
        own, share = partition.community[node], shares[node]
        # One stranger's community is tried too, since the penalty can pay for joining it.
        stranger = partition.community[strangers[node]]
        listed[0], listed[1], seen[own], seen[stranger] = own, stranger, True, True
        found = 1 + (stranger != own)
        found = _add_rewards(memberships, node, own, objective, parts, candidates, found)

        partition.members[own] -= 1
        partition.shares[own] -= share
        if partition.members[own] == 0:
            partition.empty[partition.spare[0]] = own
            partition.spare[0] += 1
        saved = objective.penalty * math.log1p(1 / max(len(shares) - partition.spare[0], 1))
        saved += _tax(objective, share)
        best, most, before = own, 0.0, 0.0
        for index in range(found):
            other = np.uint32(listed[index])
            gain, gains[other], seen[other] = gains[other] + saved, 0.0, False
            if (gain > most or index == 0) and partition.members[other] > 0:
                theirs = partition.shares[other]
                gain -= _tax(objective, theirs + share) - _tax(objective, theirs)
                if index == 0:
                    most = before = gain
                elif gain > most + _ROUNDING * abs(most):
                    best, most = listed[index], gain
        if most < 0 or partition.members[best] == 0:
            partition.spare[0] -= 1
            best, most = partition.empty[partition.spare[0]], 0.0
        partition.community[node] = best
        partition.members[best] += 1
        partition.shares[best] += share

        if best != own:
            total += most - before
            for at in range(memberships.indptr[node], memberships.indptr[node + 1]):
                _shift(parts.pairs, memberships.heads[at], own, best, memberships.counts[at])
    return total
