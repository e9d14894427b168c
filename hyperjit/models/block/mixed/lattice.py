"""Polynomials in one variable per class, for members who draw their class from their memberships.

Multiplying in one member at a time gives the chance of each composition, and going back again
gives the slope by each membership.
"""

import math
import operator
from typing import NamedTuple

import numpy as np

from hyperjit.core.errors import LimitError
from hyperjit.engine.arrays import Bools, Float64s, Int32s, Int64s, Matrix, Out, aligned_zeros
from hyperjit.engine.combinatorics import log_binomial
from hyperjit.engine.jit import inner, kernel
from hyperjit.engine.jit.vectors import load_vector, store_vector, vector_of, vector_sum
from hyperjit.engine.merging import first_equal_rows
from hyperjit.engine.ragged import items_per_chunk
from hyperjit.engine.rows import Rows, join_rows, offsets
from hyperjit.engine.threads import run
from hyperjit.models.block.mixed.em import NEGLIGIBLE
from hyperjit.models.block.mixed.passes import prefetch_rows, summed

MAX_COMPOSITIONS = 1_000_000
_QUICK_STEPS = 2e7
_MAX_CELLS = 1e8


class Lattice(NamedTuple):
    """Compositions `levels[s]:levels[s + 1]` have size s, and `up[t, c]` adds a class c to t."""

    levels: Int64s
    up: Matrix[Int32s]


class SetSlopes(NamedTuple):
    """Sums over sets, each divided by the chance of its outcome.

    `weights[outcome]` holds the chances of the compositions, and `nodes` each membership times the
    slope by it.
    """

    nodes: Out[Matrix[Float64s]]
    weights: Out[Matrix[Float64s]]


def affordable_classes(sizes: Int64s, num_nodes: int, most: int) -> int:
    """The most classes, but at least two, with which a sweep of edges of these sizes is quick."""
    distinct, edges = (column.tolist() for column in np.unique(sizes, return_counts=True))
    for count in range(most, 2, -1):
        compositions = [math.comb(count + size, size) for size in distinct]
        steps = count * sum(map(operator.mul, compositions, edges))
        if steps + (100 + num_nodes // 10) * count * compositions[-1] <= _QUICK_STEPS:
            return count
    return min(most, 2)


def build_lattice(num_classes: int, largest: int) -> tuple[Lattice, Rows]:
    """All compositions of up to `largest` members, and each as an ascending row of classes."""
    log_count = log_binomial(num_classes + largest, min(largest, num_classes))
    if log_count > math.log(min(MAX_COMPOSITIONS, 2e8 / max(largest, 1))):
        raise LimitError(
            f"{num_classes:,} classes and edges of up to {largest:,} nodes make about "
            f"1e{log_count / math.log(10):.0f} compositions, too many to list; "
            "use fewer classes, smaller edges, or HyMMSBM"
        )
    levels, ups, begun = [np.empty((1, 0), np.int32)], [np.empty(0, np.int64)], 1
    for _ in range(largest):
        added = np.tile(np.arange(num_classes, dtype=np.int32), len(levels[-1]))
        grown = np.column_stack([np.repeat(levels[-1], num_classes, axis=0), added])
        firsts, up = np.unique(first_equal_rows(_as_rows(grown), num_classes), return_inverse=True)
        levels.append(np.sort(grown[firsts], axis=1))
        ups.append(up + begun)
        begun += len(firsts)
    table = np.concatenate(ups).astype(np.int32).reshape(-1, num_classes)
    bounds = offsets(np.array([*map(len, levels)]))
    return Lattice(bounds, table), join_rows([*map(_as_rows, levels)])


def set_chances(
    lattice: Lattice,
    memberships: Matrix[Float64s],
    chances: Float64s,
    sets: Rows,
    threads: int | None,
    present: Bools | None = None,
    misses: Float64s | None = None,
) -> tuple[Float64s, SetSlopes]:
    """The chance that each set is an edge, given that of each composition; 0 for too large a set.

    With outcomes, also tally the slopes: of `chances` for an edge, and of `misses` for a non-edge.
    """
    out = np.empty(len(sets.indptr) - 1)
    values = np.array([chances if misses is None else misses, chances])
    outcomes = np.empty(0, np.bool_) if present is None else present
    cells = (len(lattice.levels) - 2) * memberships.shape[1]
    given = lattice, memberships, values, sets, outcomes

    def weigh(start: int, stop: int, *tables: Float64s) -> None:
        (forward, backward), shares = aligned_zeros(2, len(chances), 4), aligned_zeros(cells + 1, 4)
        _weigh_sets(*given, start, stop, forward, backward, shares, out, SetSlopes(*tables))

    costs = lattice.levels * memberships.shape[1] // 4 + 1
    work = offsets(costs.take(np.diff(sets.indptr), mode="clip"))
    shapes = [(0, 0)] * 2 if present is None else [memberships.shape, values.shape]
    return out, SetSlopes(*summed(weigh, work, shapes, threads))


def sweep_classes(
    lattice: Lattice,
    memberships: Matrix[Float64s],
    chances: Float64s,
    counts: Matrix[Float64s] | None = None,
) -> tuple[Matrix[Float64s], Float64s]:
    """Maximise sum(counts * log(memberships)) - totals @ chances, for one node after another.

    `totals`, returned with the new memberships, sums each composition's chance over all sets.
    """
    if math.isqrt(len(memberships)) * len(chances) > _MAX_CELLS:
        raise LimitError(
            f"summing over all sets of {len(memberships):,} nodes would take {len(chances):,} "
            "terms for each node; use fewer classes, or smaller edges"
        )
    memberships, old = memberships.copy(), memberships
    totals, slopes = np.zeros(len(chances)), np.empty(memberships.shape[1])
    totals[0] = 1.0

    # The slopes by later nodes are kept only between blocks, and worked out again within each.
    length = max(items_per_chunk(values=8 * len(chances)), math.isqrt(len(old)))
    blocks = [slice(start, start + length) for start in range(0, len(old), length)]
    ends, table = [chances], np.empty((min(length, len(old)) + 1, len(chances)))

    def pull(block: slice, end: Float64s) -> None:
        table[len(old[block])] = end
        _pull_back(lattice.up, old[block], table)

    for index in run(int, 0 if counts is None else len(blocks) - 1, threads=1):
        pull(blocks[~index], ends[-1])
        ends.append(table[0].copy())
    for block in run(blocks.__getitem__, len(blocks), threads=1):
        if counts is not None:
            pull(block, ends.pop())
        wanted = old[:0] if counts is None else counts[block]
        _push_forward(lattice.up, table, wanted, slopes, totals, memberships[block])
    return memberships, totals


def rough_sweep(
    compositions: Rows,
    lattice: Lattice,
    memberships: Matrix[Float64s],
    chances: Float64s,
    counts: Matrix[Float64s] | None = None,
) -> tuple[Matrix[Float64s], Float64s]:
    """`sweep_classes`, as if a set could hold a node twice. Only the classes' totals then matter.

    These totals are too high, so the likelihood is a lower bound. All nodes step at once, which
    cannot lower it once the chances have followed, as the log of a total is concave.
    """

    def totals(memberships: Matrix[Float64s]) -> Float64s:
        found = np.ones(len(chances))
        _rough_totals(compositions, np.ones(len(memberships)) @ memberships, found)
        return found

    if counts is not None:
        slopes = totals(memberships)[: len(lattice.up)] @ chances[lattice.up]
        memberships = np.empty(memberships.shape)
        _share_out(counts, slopes, np.empty_like(slopes), memberships)
    return memberships, totals(memberships)


def _as_rows(table: Matrix[Int32s]) -> Rows:
    return Rows(np.arange(len(table) + 1) * table.shape[1], table.ravel())


@kernel
def _weigh_sets(
    lattice: Lattice,
    memberships: Matrix[Float64s],
    values: Matrix[Float64s],
    sets: Rows,
    present: Bools,
    start: int,
    stop: int,
    forward: Out[Matrix[Float64s]],
    backward: Out[Matrix[Float64s]],
    shares: Out[Matrix[Float64s]],
    out: Out[Float64s],
    tallies: SetSlopes,
) -> None:
    """Up to four sets of one size go together, each in one column of the three scratch tables.

    `shares` has a row for each class of each member, and a last one for each set's total.
    """
    (levels, up), (indptr, members), last = lattice, sets, len(shares) - 1
    classes, first, count = up.shape[1], start, 0
    while (first := first + count) < stop:
        size, count = indptr[first + 1] - indptr[first], 1
        while count < min(4, stop - first) and indptr[first + count + 1] == (
            indptr[first + count] + size
        ):
            count += 1
        if size + 1 >= len(levels):
            for row in range(first, first + count):
                out[row] = 0.0
            continue
        ahead = members[indptr[first + count] : indptr[min(first + 2 * count, stop)]]
        prefetch_rows(memberships, ahead)
        prefetch_rows(tallies.nodes, ahead)
        for column in range(4):
            own = members[indptr[first + min(column, count - 1)] :]
            for position in range(size):
                for code in range(classes):
                    share = memberships[np.uint32(own[position]), code]
                    shares[np.uint64(position * classes + code), column] = share
        _multiply_in(lattice, size, shares, forward)
        chance = vector_of(0.0)
        for state in range(levels[size], levels[size + 1]):
            chance = chance + load_vector(forward, state, 0) * values[1, np.uint64(state)]
        store_vector(shares, last, 0, chance)
        for column in range(count):
            out[first + column] = shares[last, column]
        if len(present) == 0:
            continue
        for column in range(count):
            outcome = np.uint64(present[first + column])
            likelihood = shares[last, column] if outcome else 1.0 - shares[last, column]
            scale = 1.0 / likelihood if likelihood > 0.0 else 0.0
            for state in range(np.uint64(levels[size]), np.uint64(levels[size + 1])):
                tallies.weights[outcome, state] += forward[state, column] * scale
                backward[state, column] = values[outcome, state] * scale
        _take_out(lattice, size, forward, backward, shares)
        for column in range(count):
            own = members[indptr[first + column] :]
            for position in range(size):
                for code in range(classes):
                    share = shares[np.uint64(position * classes + code), column]
                    tallies.nodes[np.uint32(own[position]), code] += share


@inner
def _multiply_in(
    lattice: Lattice, size: int, shares: Matrix[Float64s], forward: Out[Matrix[Float64s]]
) -> None:
    """The chance of each composition of the first members, up to all of them."""
    levels, up = lattice
    store_vector(forward, 0, 0, vector_of(1.0))
    for state in range(1, levels[size + 1]):
        store_vector(forward, state, 0, vector_of(0.0))
    for position in range(size):
        for code in range(up.shape[1]):
            share = load_vector(shares, position * up.shape[1] + code, 0)
            for state in range(levels[position], levels[position + 1] if vector_sum(share) else 0):
                grown, added = up[np.uint64(state), code], load_vector(forward, state, 0) * share
                store_vector(forward, grown, 0, load_vector(forward, grown, 0) + added)


@inner
def _take_out(
    lattice: Lattice,
    size: int,
    forward: Matrix[Float64s],
    backward: Out[Matrix[Float64s]],
    shares: Out[Matrix[Float64s]],
) -> None:
    """Go back from the last level of `backward`, and multiply each share by the slope by it."""
    levels, up = lattice
    for state in range(levels[size]):
        store_vector(backward, state, 0, vector_of(0.0))
    for position in range(size - 1, -1, -1):
        for code in range(up.shape[1]):
            share, count = load_vector(shares, position * up.shape[1] + code, 0), vector_of(0.0)
            for state in range(levels[position], levels[position + 1] if vector_sum(share) else 0):
                onward = share * load_vector(backward, up[np.uint64(state), code], 0)
                store_vector(backward, state, 0, load_vector(backward, state, 0) + onward)
                count = count + load_vector(forward, state, 0) * onward
            store_vector(shares, position * up.shape[1] + code, 0, count)


@kernel
def _pull_back(
    up: Matrix[Int32s], memberships: Matrix[Float64s], table: Out[Matrix[Float64s]]
) -> None:
    for node in range(len(memberships) - 1, -1, -1):
        here, after = table[node], table[node + 1]
        for state in range(len(here)):
            here[state] = after[state]
        for code in range(up.shape[1]):
            share = memberships[node, code]
            for state in range(len(up) if share else 0):
                here[state] += share * after[np.uint32(up[state, code])]


@kernel
def _push_forward(
    up: Matrix[Int32s],
    table: Matrix[Float64s],
    counts: Matrix[Float64s],
    slopes: Out[Float64s],
    totals: Out[Float64s],
    memberships: Out[Matrix[Float64s]],
) -> None:
    for node in range(len(memberships)):
        own = memberships[node]
        if len(counts):
            for code in range(len(own)):
                slope = 0.0
                for state in range(len(up)):
                    slope += totals[state] * table[node + 1, np.uint32(up[state, code])]
                slopes[code] = slope
            _best_shares(counts[node], slopes, own)
        for state in range(len(up) - 1, -1, -1):
            total = totals[state]
            for code in range(len(own)):
                totals[np.uint32(up[state, code])] += total * own[code]


@kernel
def _rough_totals(compositions: Rows, masses: Float64s, totals: Out[Float64s]) -> None:
    indptr, classes = compositions
    for state in range(len(totals)):
        alike = 0
        for place in range(indptr[state], indptr[state + 1]):
            alike = alike + 1 if alike and classes[place] == classes[place - 1] else 1
            totals[state] *= masses[classes[place]] / alike


@kernel
def _share_out(
    counts: Matrix[Float64s], slopes: Float64s, scratch: Out[Float64s], out: Out[Matrix[Float64s]]
) -> None:
    for node in range(len(out)):
        for code in range(len(slopes)):
            scratch[code] = slopes[code]
        _best_shares(counts[node], scratch, out[node])


@inner
def _best_shares(counts: Float64s, slopes: Out[Float64s], out: Out[Float64s]) -> None:
    """Maximise sum(counts * log(out) - slopes * out) over shares that add up to 1.

    They are counts / (slopes + shift). The cheapest class takes whatever the others leave.
    """
    cheapest = 0
    for code in range(len(out)):
        cheapest = code if slopes[code] < slopes[cheapest] else cheapest
    least, shift = slopes[cheapest], NEGLIGIBLE
    for code in range(len(out)):
        slopes[code] -= least
        shift = max(shift, counts[code] - slopes[code])
    total = 0.0
    for _ in range(60):  # Newton's method on 1 / total, which climbs to the root from below
        total, fall = 0.0, 0.0
        for code in range(len(out)):
            out[code] = counts[code] / (slopes[code] + shift) if counts[code] > 1e-40 else 0.0
            total += out[code]
            fall += out[code] / (slopes[code] + shift)
        if total < 1.0 + 1e-13:
            break
        shift += (total - 1.0) * total / fall
    out[cheapest] += max(1.0 - total, 0.0)
    for code in range(len(out)):
        out[code] /= max(total, 1.0)
