"""Exact runs of the nonlinear contagion, by Gillespie's method on a sum tree of edge rates."""

from typing import NamedTuple

import numpy as np

from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels
from hyperjit.engine.arrays import Bools, Float64s, Int32s, Int64s, Matrix, Out
from hyperjit.engine.intrinsics import is_raised, prefetch
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.random import Key, Stream, below, exponential, open_stream, shuffle, uniform
from hyperjit.engine.rows import Rows, count_values, offsets, row_of_values, transpose
from hyperjit.engine.sampling import draw_subset
from hyperjit.engine.threads import Stop, interruptible, run_chunks

_FAN = 8


class Process(NamedTuple):
    """A *part* is the members of one class in one edge. Edge e has the parts from `first_part[e]`.

    One of class g with i infected of class h is infected at `rates[g, h] * powers[law[g, h], i]`.
    """

    first_part: Int64s
    part_edge: Int32s
    part_class: Int32s
    members: Rows
    parts_of: Rows
    rates: Matrix[Float64s]
    law: Matrix[Int32s]
    powers: Matrix[Float64s]
    recovery: float


class Seeding(NamedTuple):
    """A run starts from `counts[p]` uniform nodes of each pool p."""

    pools: Rows
    counts: Int64s


class Record(NamedTuple):
    """A row per run and a column per infection, with -1 or inf where there is none."""

    nodes: Out[Matrix[Int32s]]
    times: Out[Matrix[Float64s]]
    edges: Out[Matrix[Int32s]]
    sources: Out[Matrix[Int32s]]


class _State(NamedTuple):
    """`pressure` is a part's rate for one susceptible member. `sums` is the tree, root first."""

    susceptible: Out[Int32s]
    infected: Out[Int32s]
    pressure: Out[Float64s]
    sums: Out[Float64s]
    first_leaf: int
    reached: Out[Bools]
    sick: Out[Int32s]


def prepare(
    H: Hypergraph, labels: Labels, rates: Float64s, exponents: Float64s, recovery: float
) -> Process:
    """Split the edges into parts. A repeated member counts once."""
    by_class = np.argsort(labels.codes, kind="stable").astype(np.int32)
    rank = np.argsort(by_class)
    keys = np.sort(row_of_values(H.indptr).astype(np.int64) << 32 | rank[H.indices])
    keys = keys[np.diff(keys, prepend=-1) > 0]
    edges, nodes = (keys >> 32).astype(np.int32), by_class[keys & 0xFFFFFFFF]
    classes = labels.codes[nodes]
    starts = np.flatnonzero(np.diff(edges, prepend=-1) | np.diff(classes, prepend=-1))
    members = Rows(np.append(starts, len(nodes)), nodes)
    distinct, law = np.unique(exponents, return_inverse=True)
    powers = np.arange(np.diff(members.indptr).max(initial=0) + 1.0) ** distinct[:, None]
    powers[:, 0] = 0
    return Process(
        offsets(count_values(edges[starts], H.num_edges)),
        edges[starts],
        classes[starts],
        members,
        transpose(members, H.num_nodes),
        rates,
        law.reshape(rates.shape).astype(np.int32),
        powers,
        recovery,
    )


def steps_per_run(process: Process) -> float:
    parts = np.diff(process.first_part)[process.part_edge]
    per_member = 50.0 + parts * (parts if process.recovery else 1)
    return float(per_member @ np.diff(process.members.indptr)) + 20 * len(process.parts_of.indptr)


def simulate(
    process: Process, seeding: Seeding, runs: int, limit: int, key: Key, threads: int | None
) -> Record:
    """Run until `limit` nodes have been infected, or no more can be."""
    nodes, edges, sources = (np.full((runs, limit), -1, np.int32) for _ in range(3))
    record = Record(nodes, np.full((runs, limit), np.inf), edges, sources)
    num_edges, num_parts = len(process.first_part) - 1, len(process.part_edge)
    num_nodes, steps = len(process.parts_of.indptr) - 1, steps_per_run(process)
    first_leaf = max(-(-(num_edges - 1) // (_FAN - 1)), 1)

    def chunk(start: int, stop: int) -> None:
        state = _State(
            susceptible=np.empty(num_parts, np.int32),
            infected=np.empty(num_parts, np.int32),
            pressure=np.empty(num_parts),
            sums=np.empty(_FAN * first_leaf + 1),
            first_leaf=first_leaf,
            reached=np.empty(num_nodes, np.bool_),
            sick=np.empty(num_nodes, np.int32),
        )
        interruptible(
            lambda flag: _run(key, start, stop, process, seeding, state, record, flag),
            steps=steps * (stop - start),
        )

    run_chunks(chunk, runs, int(2**23 / steps), threads=threads, progress="contagion")
    return record


@kernel
def _run(
    key: Key,
    start: int,
    stop: int,
    process: Process,
    seeding: Seeding,
    state: _State,
    record: Record,
    flag: Stop,
) -> None:
    for run in range(start, stop):
        stream = open_stream(key, run)
        seeds = _start(stream, process, seeding, state)
        time, rank, sick = 0.0, 0, 0
        while rank < record.nodes.shape[1] and not is_raised(flag):
            if rank < seeds:
                node, change = int(state.sick[rank]), 1
            elif state.sums[0] == 0:
                break
            else:
                total = state.sums[0] + process.recovery * sick
                time += exponential(stream) / total
                if uniform(stream) * total < process.recovery * sick:
                    slot = below(stream, sick)
                    node, change = int(state.sick[slot]), -1
                    state.sick[slot] = state.sick[sick - 1]
                else:
                    edge = _draw_edge(stream, state)
                    node, source = _draw_infection(stream, process, state, edge)
                    record.edges[run, rank], record.sources[run, rank], change = edge, source, 1
            if change > 0:
                record.nodes[run, rank], record.times[run, rank] = node, time
                state.sick[sick], state.reached[node] = node, True
                rank += 1
            sick += change
            _update(process, state, node, change)


@inner
def _start(stream: Stream, process: Process, seeding: Seeding, state: _State) -> int:
    """Make everyone susceptible, list the seeds in `sick` in a random order, and count them."""
    for part in range(len(state.pressure)):
        state.susceptible[part] = process.members.indptr[part + 1] - process.members.indptr[part]
        state.infected[part], state.pressure[part] = 0, 0.0
    for cell in range(len(state.sums)):
        state.sums[cell] = 0.0
    for node in range(len(state.reached)):
        state.reached[node] = False
    count = 0
    for pool in range(len(seeding.counts)):
        nodes = seeding.pools.values[seeding.pools.indptr[pool] : seeding.pools.indptr[pool + 1]]
        seeds = state.sick[count : count + seeding.counts[pool]]
        draw_subset(stream, len(nodes), state.reached, seeds)
        for position in range(len(seeds)):
            seeds[position] = nodes[seeds[position]]
        count += len(seeds)
    shuffle(stream, state.sick[:count], count)
    return count


@inner
def _force(process: Process, target: int, source: int, infected: int) -> float:
    """The rate at which one member of part `target` is infected by so many of part `source`."""
    channel = np.uint32(process.part_class[target]), np.uint32(process.part_class[source])
    return process.rates[channel] * process.powers[np.uint32(process.law[channel]), infected]


@inner
def _update(process: Process, state: _State, node: int, change: int) -> None:
    """Bring a node's edges up to date with its infection (1) or its recovery (-1)."""
    owned = process.parts_of.values[
        process.parts_of.indptr[node] : process.parts_of.indptr[node + 1]
    ]
    for own in owned:  # in a large hypergraph, each of these is a cache miss
        prefetch(process.part_class, own)
        prefetch(state.infected, own)
        prefetch(state.susceptible, own)
        prefetch(state.pressure, own)
        prefetch(process.first_part, process.part_edge[own])
        prefetch(state.sums, state.first_leaf + process.part_edge[own])
        prefetch(state.sums, (state.first_leaf + process.part_edge[own]) // _FAN)
    for own in owned:
        edge, before = process.part_edge[own], state.infected[own]
        state.infected[own] += change
        state.susceptible[own] -= change > 0
        parts, rate = range(process.first_part[edge], process.first_part[edge + 1]), 0.0
        for part in parts:
            if change > 0:
                gain = _force(process, part, own, before + 1) - _force(process, part, own, before)
                state.pressure[part] += gain
            elif state.susceptible[part]:  # summed afresh, since a subtraction would leave dust
                state.pressure[part] = 0.0
                for source in parts:
                    state.pressure[part] += _force(process, part, source, state.infected[source])
            rate += state.susceptible[part] * state.pressure[part]
        _set_rate(state.sums, state.first_leaf + edge, rate)


@inner
def _set_rate(sums: Out[Float64s], cell: int, rate: float) -> None:
    if sums[cell] == rate:
        return
    sums[cell] = rate
    while cell:  # each parent is summed afresh, so that the root comes to exactly 0
        cell = (cell - 1) // _FAN
        row = sums[_FAN * cell + 1 : _FAN * cell + 1 + _FAN]
        sums[np.uint64(cell)] = ((row[0] + row[1]) + (row[2] + row[3])) + (
            (row[4] + row[5]) + (row[6] + row[7])
        )


@inner
def _draw_edge(stream: Stream, state: _State) -> int:
    cell, point = 0, uniform(stream) * state.sums[0]
    while cell < state.first_leaf:
        chosen, rest = cell, point
        for child in range(_FAN * cell + 1, _FAN * cell + 1 + _FAN):
            if state.sums[child] > 0 and rest >= 0:  # so that rounding never picks a rate of 0
                chosen, point = child, rest
            rest -= state.sums[child]
        cell = chosen
    return cell - state.first_leaf


@inner
def _draw_infection(stream: Stream, process: Process, state: _State, edge: int) -> tuple[int, int]:
    """The node that is infected in an edge of positive rate, and the class that infects it."""
    parts = range(process.first_part[edge], process.first_part[edge + 1])
    target, point = 0, uniform(stream) * state.sums[state.first_leaf + edge]
    for part in parts:
        weight = state.susceptible[part] * state.pressure[part]
        target = part if weight > 0 and point >= 0 else target
        point -= weight
    source, point = target, uniform(stream) * state.pressure[target]
    for part in parts:
        weight = _force(process, target, part, state.infected[part])
        source = part if weight > 0 and point >= 0 else source
        point -= weight
    members = process.members.values[
        process.members.indptr[target] : process.members.indptr[target + 1]
    ]
    node = _draw_unreached(stream, members, state.reached, state.susceptible[target])
    return node, process.part_class[source]


@inner
def _draw_unreached(stream: Stream, members: Int32s, reached: Bools, count: int) -> int:
    """One of the `count` members not yet reached. All n of them take n log n draws."""
    for _ in range(len(members)):
        node = members[below(stream, len(members))]
        if not reached[node]:
            return int(node)
    skipped = below(stream, count)
    for node in members:
        skipped -= not reached[node]
        if skipped < 0:
            break
    return int(node)
