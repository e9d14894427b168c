"""How many passes mix a block.

The length comes from degrees and sizes alone, which the chain keeps: one chosen by looking at the
data's state would spoil the exactness of null tests. No mixing bound is known, so these are
mean-field estimates, checked against exact laws and long runs in the tests.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from hyperjit.engine.arrays import Array, Float64s, Int64s
from hyperjit.engine.rows import offsets, row_of_values
from hyperjit.models.null.rewiring.blocks import block_degrees
from hyperjit.models.null.rewiring.layout import ChainSetup

_LEAST_PASSES, _SLOWER = 3, 4.0
_LEAST_STEPS, _LEAST_BLOCK_STEPS, _LEAST_PENALISED_STEPS = 1500, 100, 200_000
_FIRST_PENALTY, _TRIES = 0.5, 200
_RELAXATIONS = 4
_BUNDLE_SIZES = np.unique(np.round(1.5 ** np.arange(2, 24)))
_SLOWER_IN_BUNDLES = 2.5
"""A pass frees one copy of a pile as a bundle of its own. Single swaps free this many."""


class ChainSchedule(NamedTuple):
    """Each block's passes and penalty. A run that ends outside the space goes on, `tries` times.

    In `short_passes` of the passes, only the block's first `short_slots` slots propose swaps.
    """

    passes: Int64s
    short_passes: Int64s
    short_slots: Int64s
    penalties: Float64s
    tries: int

    @classmethod
    def of_full_passes(cls, passes: Int64s) -> Self:
        none = np.zeros(len(passes), np.int64)
        return cls(passes, none, none, np.full(len(passes), _FIRST_PENALTY), _TRIES)

    def with_passes(self, count: int) -> Self:
        """That many passes for each block that has any. Short ones are the first to go."""
        passes, full = np.where(self.passes > 0, count, 0), self.passes - self.short_passes
        full = np.maximum(full, -(-full * passes // np.maximum(self.passes, 1)))
        return self._replace(passes=passes, short_passes=np.maximum(passes - full, 0))


def default_schedule(setup: ChainSetup) -> ChainSchedule:
    H, incidences, (bounds, edges) = setup.rewired, setup.block_incidences, setup.block_edges
    movable = (incidences > 1) & ((bounds[1:] - bounds[:-1] > 1) | (setup.blocks.roles > 1))
    if not movable.any():
        return ChainSchedule.of_full_passes(np.zeros(len(incidences), np.int64))
    (indptr, degrees, free), total = _by_block(setup), np.maximum(incidences, 1)
    # An incidence outlasts a pass if its own swap is rejected and no other swap takes it.
    memory = np.maximum((1 - free) * np.exp(-free), 1e-9)
    passes = np.log(np.minimum(0.002, total**-0.5)) / np.log(memory)
    # Singletons propose nothing, so the other positions must make up for it.
    passes = np.maximum(passes / (1 - setup.blocks.singletons / total / 2), _LEAST_PASSES)
    short_passes, short_slots = np.zeros((2, len(passes)), np.int64)
    if setup.space.vertex_labelled and setup.space.parallel:
        for block in np.flatnonzero(movable):
            held = degrees[indptr[block] : indptr[block + 1]]
            sizes = np.unique(H.sizes[edges[bounds[block] : bounds[block + 1]]], return_counts=True)
            extra = _pile_passes(held, *sizes, setup.moves_bundles) / free[block]
            full = extra.max()
            if setup.moves_bundles and len(extra) > 1:
                full, short_passes[block], short_slots[block] = _cheapest_split(extra, *sizes)
            passes[block] += full
    passes *= _slowness(setup, indptr, degrees)
    least = _LEAST_PENALISED_STEPS if setup.space.penalised else _LEAST_STEPS
    fewest = np.maximum(least / (incidences @ movable), _LEAST_BLOCK_STEPS / total)
    passes = np.maximum(passes, fewest * (1 if setup.move == "sweep" else _SLOWER))
    whole = np.ceil(passes).astype(np.int64) * movable + short_passes
    penalties = np.full(len(whole), _FIRST_PENALTY)
    return ChainSchedule(whole, short_passes, short_slots, penalties, _TRIES)


def count_steps(setup: ChainSetup, schedule: ChainSchedule) -> float:
    full = (schedule.passes - schedule.short_passes).astype(np.float64)
    steps = setup.block_incidences @ full
    if setup.moves_bundles:
        indptr, first = setup.blocks.indptr, setup.blocks.bounds[:-1]
        short = indptr[first + schedule.short_slots] - indptr[first]
        steps += short @ schedule.short_passes.astype(np.float64)
    return float(steps)


def removable_copies(setup: ChainSetup, schedule: ChainSchedule) -> Float64s:
    """For each of the `block_edges`, how many copies a vertex-labelled run surely takes apart.

    A pass whose swaps all fit removes about one copy.
    """
    (indptr, degrees, free), bounds = _by_block(setup), setup.block_edges.indptr
    block = row_of_values(bounds)
    skipped = np.arange(len(block)) - bounds[block] >= schedule.short_slots[block]
    passes = schedule.passes[block] - schedule.short_passes[block] * skipped
    return passes * (free / _slowness(setup, indptr, degrees))[block] / _RELAXATIONS


def _by_block(setup: ChainSetup) -> tuple[Int64s, Int64s, Float64s]:
    """The positive degrees in each block, as rows, and its free share."""
    H, edges = setup.rewired, setup.block_edges
    indptr, _, degrees = block_degrees(H, edges)
    if setup.has_groups:
        return indptr, degrees, np.array([_least_free_share(setup)])
    if len(edges.indptr) > 2:
        squares = np.diff(offsets(H.sizes[edges.values] ** 2)[edges.indptr])
    else:
        squares = H.layout.size_counts @ np.arange(len(H.layout.size_counts)) ** 2
    typical = squares / np.maximum(setup.block_incidences, 1)
    return indptr, degrees, _free_shares(indptr, degrees, typical)


def _slowness(setup: ChainSetup, indptr: Int64s, degrees: Int64s) -> Float64s:
    """How many passes of the chain's move do the work of one pass of swaps, in each block."""
    slowness = np.full(len(indptr) - 1, 1.0 if setup.move == "sweep" else _SLOWER)
    if setup.move == "trade":  # a hub trades away only as many edges as its partner has
        counts = np.diff(indptr)
        starts = indptr[:-1][counts > 0]
        largest, total = np.maximum.reduceat(degrees, starts), np.add.reduceat(degrees, starts)
        slowness[counts > 0] *= largest * counts[counts > 0] / total
    return slowness


def _free_shares(indptr: Int64s, degrees: Int64s, slot_sizes: Array) -> Float64s:
    """For each row of degrees, the chance that a proposed node is not in the slot already."""
    counts = np.diff(indptr)

    def by_row(values: Array) -> Array:
        return np.add.reduceat(np.append(values, 0), indptr[:-1]) * (counts > 0)

    incidences = np.maximum(by_row(degrees), 1)
    held = np.minimum(degrees * np.repeat(slot_sizes / incidences, counts), 1)
    taken = by_row(degrees * held) / incidences
    # Nodes that are in every slot cannot move, but leave each slot at least one place that can.
    return np.maximum(1 - taken, 1 / (2 * np.maximum(slot_sizes, 1)))


def _least_free_share(setup: ChainSetup) -> float:
    H, group = setup.start, setup.groups.of.astype(np.int64) << 32
    pairs, degrees = np.unique(group | H.indices, return_counts=True)
    parts, sizes = np.unique(group | setup.blocks.slot_of, return_counts=True)
    typical = np.bincount(parts >> 32, sizes**2.0) / np.maximum(np.diff(setup.groups.bounds), 1)
    indptr = np.searchsorted(pairs >> 32, np.arange(len(typical) + 1))
    return _free_shares(indptr, degrees, typical).min()


def _pile_passes(
    degrees: Int64s, sizes: Int64s, edges_by_size: Int64s, in_bundles: bool
) -> Float64s:
    """The extra passes that each size needs under the vertex law, as its piles change slowly.

    Let the likeliest edge expect m copies under the stub law. Below 1, its multiplicity is a queue
    with load m. Above 1, copies pile up until they use a good share of its nodes' degrees.
    """
    distinct, counts = (column[::-1] for column in np.unique(degrees, return_counts=True))
    passes = np.zeros(len(sizes))
    if sizes[-1] == 1:  # every state is the same multiset
        return passes
    for rank, (size, edges) in enumerate(zip(sizes, edges_by_size, strict=True)):
        if not 0 < size <= len(degrees) or edges < 2:
            continue
        chances = np.minimum(distinct * size / degrees.sum(), 1 - 1e-9)
        inside = np.diff(np.minimum(counts.cumsum(), size), prepend=0)
        variance = counts @ (chances * (1 - chances))
        log_share = inside @ np.log(chances) + (counts - inside) @ np.log1p(-chances)
        copies = edges * min(1.0, math.exp(log_share) * max(1.0, math.sqrt(2 * math.pi * variance)))
        # With sizes pooled, a pile also draws on its nodes' degree at the other sizes.
        least = distinct[inside > 0].min()
        most = math.sqrt(edges * chances[inside > 0].min() * least)
        piling = most / size / max(copies, 1) ** (1 / size)
        queue = 1 / (1 - math.sqrt(copies)) ** 2 - 1 if copies < 1 else math.inf
        gain = 1.0
        if in_bundles and size == 1:
            # The hub's pile may take its whole degree, or else must win the edges from other hubs.
            piling = distinct[0] / max(copies, 1) if distinct[0] < edges else edges / 2
        elif in_bundles and queue > 1:
            # Each node's odds are those of one more copy of an edge of nodes like it.
            means = copies * chances**size / np.exp(inside @ np.log(chances))
            odds = np.maximum(means / (1 + means), np.minimum(means / max(copies, 1), copies))
            gain = _gain_of_bundles(np.minimum(odds, 1) ** (1 / size), counts - inside, size)
        # A pile that is limited by its degrees swings further where bundles are large, and it may
        # leave few edges to swap with. The power is fitted to measured relaxation times.
        limited = (1 + (gain - 1) * max(1 - least / edges, 0)) ** 0.3
        slowness = _SLOWER_IN_BUNDLES if in_bundles else 1
        passes[rank] = slowness * min(queue / gain, piling / limited) / size + copies / limited
    return _RELAXATIONS * passes


def _gain_of_bundles(odds: Float64s, counts: Int64s, size: int) -> float:
    """How many times faster the largest pile changes as larger bundles leave and join it.

    A bundle of c copies adds c times as much as a single copy, if it has another to swap with. An
    edge is expected to form p**c / c of them, where p is the product of its nodes' `odds`.
    """
    powers = odds ** _BUNDLE_SIZES[:, None]
    total = powers @ counts + 1e-150
    nodes = np.maximum(total**2 / (powers**2 @ counts + 1e-300), 1)[:, None]  # as if all were alike
    taken = np.arange(size)
    edges = np.prod(np.maximum(1 - taken / nodes, 0) * total[:, None] / (taken + 1), axis=1)
    widths = np.diff(_BUNDLE_SIZES, prepend=1)
    return 1 + float(widths * _BUNDLE_SIZES @ -np.expm1(-edges / _BUNDLE_SIZES))


def _cheapest_split(
    passes: Float64s, sizes: Int64s, edges_by_size: Int64s
) -> tuple[float, int, int]:
    """The full passes, short passes and short slots that give each size its passes soonest."""
    positions = offsets(sizes * edges_by_size)
    full = np.append(np.maximum.accumulate(passes[::-1])[::-1], 0)
    cut = int(np.argmin((full * positions[-1] + (full[0] - full) * positions)[:-1]))
    return full[cut], math.ceil(full[0] - full[cut]), int(edges_by_size[:cut].sum())
