"""Run a chain on each of its blocks."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from hyperjit.engine.arrays import Float64s, Int32s, Int64s, Matrix, Out, aligned_zeros
from hyperjit.engine.jit import inner, kernel
from hyperjit.engine.jit.intrinsics import is_raised
from hyperjit.engine.ragged import run_rows
from hyperjit.engine.random import Key, open_stream, shuffle
from hyperjit.engine.rows import offsets
from hyperjit.engine.threads import Stop, interruptible
from hyperjit.models.null.rewiring.bundles import (
    Bundles,
    Piles,
    bundled_pass,
    draw_bundles,
    new_bundles,
)
from hyperjit.models.null.rewiring.gathering import (
    gather_dual,
    gather_edges,
    scatter_dual,
    scatter_edges,
)
from hyperjit.models.null.rewiring.general_pass import general_pass, new_steps
from hyperjit.models.null.rewiring.layout import (
    NO_GROUPS,
    PLAIN_SPACE,
    ChainSetup,
    EdgeBlock,
    EdgeBlocks,
    SwapGroups,
    groups,
    slot_start,
)
from hyperjit.models.null.rewiring.length import ChainSchedule, count_steps
from hyperjit.models.null.rewiring.membership import LARGEST_SMALL, PADDING, Bitmaps, index_slots
from hyperjit.models.null.rewiring.moves import MoveScratch, new_move_scratch, reshuffles, trades
from hyperjit.models.null.rewiring.plain_pass import plain_pass
from hyperjit.models.null.rewiring.weights import StateWeight, new_weight, weight_of_block

_PADDING = np.zeros(PADDING, np.int32)


class RunRecord(NamedTuple):
    """For each block, its moves, and the violations of the space that it ended with.

    `clean_passes` counts the passes, after the first half, that ended without a violation.
    """

    accepted: Out[Int64s]
    proposed: Out[Int64s]
    clean_passes: Out[Int64s]
    violations: Out[Int64s]

    @property
    def acceptance(self) -> Float64s:
        return self.accepted / np.maximum(self.proposed, 1)


class _Task(NamedTuple):
    """One thread's share: the blocks from `first` to `last`, with scratch of its own."""

    key: Key
    backward: bool
    first: int
    last: int
    blocks: EdgeBlocks
    schedule: ChainSchedule
    members: Out[Int32s]
    record: RunRecord
    gathered: Out[Int32s]
    cursor: Out[Int64s]
    bitmaps: Bitmaps


class _Regrouping(NamedTuple):
    node_groups: Matrix[Int32s]
    groups: SwapGroups
    cursor: Out[Int64s]


def rewire(
    setup: ChainSetup,
    start: Int32s,
    schedule: ChainSchedule,
    key: Key,
    *,
    backward: bool = False,
    threads: int = 1,
) -> tuple[Int32s, RunRecord]:
    """The members after a run from `start`, or after its time reversal, and what happened."""
    H, blocks, dual = setup.rewired, setup.blocks, setup.is_dual
    members = np.concatenate([start[setup.parts.positions] if setup.parts else start, _PADDING])
    count = len(setup.block_incidences)
    record = RunRecord(*np.zeros((len(RunRecord._fields), count), np.int64))

    def run_blocks(first: int, last: int) -> None:
        if not (room := int(setup.block_incidences[first:last].max(initial=0))):
            return
        words = np.empty(room if setup.largest_slot > LARGEST_SMALL else 0, np.uint64)
        scratch = (
            aligned_zeros(room + PADDING if len(blocks.sources.edges) else 0, dtype=np.int32),
            np.empty(max(H.num_nodes, H.num_edges) if dual else 0, np.int64),
            Bitmaps(words, -(-(H.num_edges if dual else H.num_nodes) // 64)),
        )
        task = _Task(key, backward, first, last, blocks, schedule, members, record, *scratch)
        chain, step_cost = _chain(setup, task, room)
        interruptible(chain, steps=step_cost * count_steps(setup, schedule))

    if threads == 1 or count == 1:
        run_blocks(0, count)
    else:
        run_rows(run_blocks, offsets(setup.block_incidences), threads=threads)
    if setup.parts:
        members[setup.parts.positions] = members[: len(start)].copy()
    return members[: len(start)], record


def _chain(setup: ChainSetup, task: _Task, room: int) -> tuple[Callable[[Stop], None], float]:
    """The kernel for this chain with its scratch, and about how many plain steps one step costs."""
    if setup.space == PLAIN_SPACE and setup.move == "sweep" and not setup.has_groups:
        return partial(_plain_passes, task), 1
    edges = int(np.diff(setup.blocks.bounds[task.first : task.last + 1]).max())
    if setup.moves_bundles:
        return partial(_bundled_passes, task, *new_bundles(edges, room)), 10
    weight = new_weight(setup.space, edges, setup.blocks.roles, task.bitmaps)
    if setup.move == "sweep":
        grouping = setup.groups, _regrouping(setup)
        return partial(_general_passes, task, *grouping, weight, new_steps()), 30
    scratch = new_move_scratch(room, setup.start.num_nodes)
    return partial(_pooled_moves, task, weight, scratch, setup.move == "trade"), 1000


def _regrouping(setup: ChainSetup) -> _Regrouping:
    if setup.node_groups is None:
        return _Regrouping(np.empty((0, 0), np.int32), NO_GROUPS, np.empty(0, np.int64))
    held = groups(setup.node_groups[setup.start.indices, setup.blocks.slot_of % setup.blocks.roles])
    return _Regrouping(setup.node_groups, held, held.bounds.copy())


@kernel
def _plain_passes(task: _Task, stop: Stop) -> None:
    sources = task.blocks.sources
    for index in range(task.first, task.last):
        if _is_fixed(task, index):
            continue
        block, members = _block(task, index)
        stream, singletons = open_stream(task.key, index), members[: block.singletons]
        edges = sources.edges[sources.bounds[index] : sources.bounds[index + 1]]
        if len(sources.nodes):
            gather_dual(stream, block, sources, edges, task.members, members, task.cursor)
        else:
            gather_edges(block, sources, task.members, members)
        index_slots(block, members, task.bitmaps, block.singletons, block.slots)
        if task.backward:
            shuffle(stream, singletons, len(singletons))
        for _ in range(task.schedule.passes[index]):
            accepted = plain_pass(
                stream, block, members, task.bitmaps, task.backward, stop, block.slots, None
            )
            _record(task, index, accepted + block.singletons, block.positions)
            if is_raised(stop):
                return
        if not task.backward:
            shuffle(stream, singletons, len(singletons))
        if len(sources.nodes):
            scatter_dual(stream, block, sources, edges, task.members, members, task.cursor)
        else:
            scatter_edges(block, sources, task.members, members)


@kernel
def _bundled_passes(task: _Task, bundles: Bundles, piles: Piles, stop: Stop) -> None:
    """The larger edges draw their bundles once for each run of short passes."""
    schedule, bitmaps, backward = task.schedule, task.bitmaps, task.backward
    for index in range(task.first, task.last):
        if _is_fixed(task, index):
            continue
        block, members = _block(task, index)
        stream, passes = open_stream(task.key, index), schedule.passes[index]
        gather_edges(block, task.blocks.sources, task.members, members)
        before = block.slots
        for done in range(passes):
            slots = _slots_in_turn(schedule, index, block, passes - 1 - done if backward else done)
            drawn, before = max(slots, before), slots
            draw_bundles(stream, block, members, bundles, piles, drawn)
            index_slots(block, members, bitmaps, 0, drawn)
            moved = bundled_pass(stream, block, members, bitmaps, bundles, slots, backward, stop)
            _record(task, index, moved, slot_start(block, slots))
            if is_raised(stop):
                return
        scatter_edges(block, task.blocks.sources, task.members, members)


@kernel
def _general_passes(
    task: _Task,
    fixed: SwapGroups,
    regrouping: _Regrouping,
    scratch: StateWeight,
    steps: Out[Matrix[Int64s]],
    stop: Stop,
) -> None:
    alternates, bitmaps, backward = len(regrouping.cursor) > 0, task.bitmaps, task.backward
    for index in range(task.first, task.last):
        if _is_fixed(task, index):
            continue
        block, members = _block(task, index)
        stream, done = open_stream(task.key, index), 0
        gather_edges(block, task.blocks.sources, task.members, members)
        index_slots(block, members, bitmaps, 0, block.slots)
        weight = weight_of_block(scratch, task.schedule.penalties[index], block, members)
        while _goes_on(task, index, weight, done, stop):
            for turn in range(2 if alternates else 1):
                grouping = fixed
                if alternates and turn == (0 if backward else 1):
                    grouping = _regrouped(regrouping, block, members)
                accepted = general_pass(
                    stream, block, grouping, members, bitmaps, steps, weight, backward, stop
                )
                _record(task, index, accepted, block.positions)
            done += 1
        scatter_edges(block, task.blocks.sources, task.members, members)


@kernel
def _pooled_moves(
    task: _Task, weight_scratch: StateWeight, scratch: MoveScratch, trading: bool, stop: Stop
) -> None:
    for index in range(task.first, task.last):
        if _is_fixed(task, index):
            continue
        block, members = _block(task, index)
        stream, done = open_stream(task.key, index), 0
        gather_edges(block, task.blocks.sources, task.members, members)
        weight = weight_of_block(weight_scratch, task.schedule.penalties[index], block, members)
        while _goes_on(task, index, weight, done, stop):
            if trading:
                accepted, proposed = trades(stream, block, members, scratch, weight, stop)
            else:
                accepted, proposed = reshuffles(stream, block, members, scratch, weight, stop)
            _record(task, index, accepted, proposed)
            done += 1
        scatter_edges(block, task.blocks.sources, task.members, members)


@inner
def _is_fixed(task: _Task, index: int) -> bool:
    bounds = task.blocks.bounds
    return task.schedule.passes[index] == 0 or bounds[index + 1] == bounds[index]


@inner
def _block(task: _Task, index: int) -> tuple[EdgeBlock, Out[Int32s]]:
    """The block, and the array in which its members are rewired."""
    indptr, slot_of, roles, bounds, singletons, sources, tiles, ranges = task.blocks
    first, last = bounds[index] * roles, bounds[index + 1] * roles
    block = EdgeBlock(
        indptr=indptr[first:],
        slot_of=slot_of,
        roles=roles,
        tiles=tiles.rows[tiles.bounds[index] : tiles.bounds[index + 1]],
        partner_ranges=ranges.rows[ranges.bounds[index] : ranges.bounds[index + 1]],
        first_slot=first,
        base=indptr[first],
        slots=last - first,
        positions=indptr[last] - indptr[first],
        singletons=singletons[index],
    )
    return block, task.gathered if len(sources.edges) else task.members


@inner
def _slots_in_turn(schedule: ChainSchedule, index: int, block: EdgeBlock, turn: int) -> int:
    """The full passes are spread evenly, from the first turn on."""
    passes = schedule.passes[index]
    full = passes - schedule.short_passes[index]
    return block.slots if turn * full % passes < full else schedule.short_slots[index]


@inner
def _record(task: _Task, index: int, accepted: int, proposed: int) -> None:
    task.record.accepted[index] += accepted
    task.record.proposed[index] += proposed


@inner
def _goes_on(task: _Task, index: int, weight: StateWeight, done: int, stop: Stop) -> bool:
    """The state is judged only at preset times: stopping at the first clean one would be biased."""
    passes, violations = task.schedule.passes[index], weight.violations[0]
    task.record.violations[index] = violations
    task.record.clean_passes[index] += violations == 0 and 2 * done > passes
    if done == 0 or done % passes:
        return not is_raised(stop)
    return violations > 0 and done < task.schedule.tries * passes and not is_raised(stop)


@inner
def _regrouped(regrouping: _Regrouping, block: EdgeBlock, members: Int32s) -> SwapGroups:
    node_groups, held, cursor = regrouping
    for group in range(len(cursor)):
        cursor[group] = held.bounds[group]
    for position in range(block.positions):
        group = node_groups[members[position], block.slot_of[position] % block.roles]
        held.of[position], held.positions[cursor[group]] = group, position
        cursor[group] += 1
    return held
