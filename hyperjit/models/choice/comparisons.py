"""The rows of the regression: how the terms would change if two members traded places.

The places of each pool are dealt at random into sets of a few, and every two places of a set are
compared. The kernel takes many sets side by side, one in each lane, so that its loops vectorise.
"""

from typing import NamedTuple

import numpy as np

from hyperjit.engine.arrays import Cube, Float32s, Float64s, Int32s, Int64s, Matrix, Out
from hyperjit.engine.jit import inner, kernel
from hyperjit.engine.random import draw_key
from hyperjit.engine.rows import Rows, offsets, shuffle_rows
from hyperjit.engine.threads import run
from hyperjit.models.choice.design import DesignMatrix, Scoring
from hyperjit.models.choice.history import History, have_met, prefetch_pair
from hyperjit.models.choice.terms import FAMILIAR, JACCARD, NEAR, UNANIMOUS, jaccard

_LANES, _SET, _SMALL_SET, _BATCH_PLACES = 64, 8, 5, 1 << 13
_ENOUGH_PLACES, _MOST_ROUNDS = 1 << 18, 8
"""Small data is dealt several times, so that the seed hardly matters."""
_MOST_CELLS = 1.5e8
_STEPS, _STEPS_PER_PLACE = 3e8, 128


class Comparisons(NamedTuple):
    """Comparisons in one block. Column c of `x` holds the terms of the data, less those after the
    members in `places[:, c]` trade places. Row t belongs to the coefficient `columns[t]`.
    """

    columns: Int64s
    x: Matrix[Float32s]
    places: Matrix[Int32s]


class _Lanes(NamedTuple):
    """Scratch, indexed by a place of the set and last by the lane.

    `scores[t, a * width + b]` adds up term t between the member of place b and the mates of place
    a. `clashes[a, b]` counts how often that member is one of those mates.
    """

    places: Out[Matrix[Int64s]]
    starts: Out[Matrix[Int64s]]
    sizes: Out[Matrix[Int64s]]
    edges: Out[Matrix[Int64s]]
    nodes: Out[Matrix[Int64s]]
    mates: Out[Int64s]
    clashes: Out[Cube[Int64s]]
    own: Out[Cube[Float64s]]
    scales: Out[Cube[Float64s]]
    held: Out[Float64s]
    scores: Out[Cube[Float64s]]
    changes: Out[Matrix[Float64s]]


def draw_comparisons(
    design: DesignMatrix,
    rng: np.random.Generator,
    *,
    shares: Float64s | None = None,
    min_size: int = 2,
    most_cells: float = _MOST_CELLS,
    threads: int | None = None,
) -> list[Comparisons]:
    """Those comparisons in which some term changes. `shares` weighs the edges.

    They hold no more than `most_cells` numbers. Which places are compared never depends on who is
    in them.
    """
    H, terms = design.H, len(design.terms)
    rates = _rates(design, min_size)
    counts = np.diff(design.pools.indptr)
    places = max(float(rates @ counts), 1)
    cells = places * (terms + 2) / 2  # for each partner of a place
    width = _SET if cells * (_SET - 1) <= most_cells else _SMALL_SET
    rates *= min(most_cells / (cells * (width - 1)), 1)
    work = max(float(rates * counts @ design.pool_sizes) * design.steps_per_pair, 1)
    room = min(_ENOUGH_PLACES / places, _STEPS / work, most_cells / (cells * (width - 1)))
    rounds = int(np.clip(room, 1, _MOST_ROUNDS))
    deals = [_dealt(_thinned(design, rates, shares, rng), width, rng) for _ in range(rounds)]
    sets, pools = (np.concatenate(parts) for parts in zip(*deals, strict=True))
    del deals
    blocks = design.blocks[design.pool_edges]
    # Lanes take as long as their largest edge, so sets of like sizes go side by side.
    ranks = np.argsort(np.lexsort((design.pool_sizes, blocks)))
    order = np.argsort(ranks[pools], kind="stable")
    blocks, largest = blocks[pools[order]], design.pool_sizes[pools[order]]
    # Batches of larger edges are shorter, so that Ctrl-C is answered, but they fill the lanes.
    costs = np.maximum((largest // 64).clip(1, 16), largest * design.steps_per_pair >> 14)
    batches = offsets(costs)[:-1] * width // _BATCH_PLACES
    starts = np.flatnonzero(np.diff(blocks, prepend=-1) | np.diff(batches, prepend=-1))
    bounds, scoring = [*starts, len(sets)], design.scoring
    history = design.history(H.indices, design.periods.max(initial=0))

    def compare(batch: int) -> Comparisons:
        chosen = sets.take(order[bounds[batch] : bounds[batch + 1]], axis=0)
        most = len(chosen) * width * (width - 1) // 2
        x, pairs = np.empty((terms, most), np.float32), np.empty((2, most), np.int32)
        count = _compare(H.rows, scoring, history, chosen, _lanes(terms, width), x, pairs)
        return Comparisons(design.columns[blocks[bounds[batch]]], x[:, :count], pairs[:, :count])

    return [found for found in run(compare, len(starts), threads=threads) if found.x.size]


def _rates(design: DesignMatrix, min_size: int) -> Float64s:
    """The share of each pool's places to compare.

    A comparison reads both edges whole. So that time stays linear, huge edges give only some of
    their places.
    """
    sizes, counts = design.pool_sizes, np.diff(design.pools.indptr)
    counts = np.where((sizes >= min_size) & (counts > 1), counts, 0)
    budget = max(_STEPS / design.steps_per_pair, _STEPS_PER_PLACE * counts.sum())
    limit = float(sizes.max(initial=1))
    while counts @ np.minimum(sizes, limit) > budget:
        limit *= 0.8
    return np.minimum(limit / sizes, 1) * (counts > 0)


def _thinned(
    design: DesignMatrix, rates: Float64s, shares: Float64s | None, rng: np.random.Generator
) -> Rows:
    indptr, places = design.pools
    if shares is None and (rates[np.diff(indptr) > 1] == 1).all():
        return design.pools
    chances = np.repeat(rates.astype(np.float32), np.diff(indptr))
    if shares is not None:
        chances *= (shares / shares.max())[design.scoring.edge_of[places]]
    kept = np.flatnonzero(rng.random(len(places), np.float32) < chances)
    return Rows(np.searchsorted(kept, indptr), places[kept])


def _dealt(pools: Rows, width: int, rng: np.random.Generator) -> tuple[Matrix[Int32s], Int32s]:
    """Sets of places, of which the last in each pool is filled up with -1, and their pools."""
    counts = np.diff(pools.indptr)
    gaps = np.repeat(pools.indptr[1:], -counts % width)
    sets = np.insert(shuffle_rows(pools, draw_key(rng)), gaps, -1).reshape(-1, width)
    return sets, np.repeat(np.arange(len(counts), dtype=np.int32), -(-counts // width))


def _lanes(terms: int, width: int) -> _Lanes:
    places, starts, sizes, edges, nodes = np.empty((5, width, _LANES), np.int64)
    own, scales = np.empty((2, terms, width, _LANES))
    mates, clashes = np.empty(_LANES, np.int64), np.empty((width, width, _LANES), np.int64)
    scores, changes = np.empty((terms, width * width, _LANES)), np.empty((terms + 1, _LANES))
    held = np.empty(_LANES)
    return _Lanes(
        places, starts, sizes, edges, nodes, mates, clashes, own, scales, held, scores, changes
    )


@kernel
def _compare(
    rows: Rows,
    scoring: Scoring,
    history: History,
    sets: Matrix[Int32s],
    lanes: _Lanes,
    x: Out[Matrix[Float32s]],
    pairs: Out[Matrix[Int32s]],
) -> int:
    width, count = sets.shape[1], int(np.int64(0))  # a literal would compile `_write` twice
    for first in range(0, len(sets), _LANES):
        used = min(len(sets) - first, _LANES)
        for pair in range(width * width):
            for lane in range(_LANES):
                lanes.clashes[pair // width, pair % width, lane] = 0
            for term in range(len(x)):
                for lane in range(_LANES):
                    lanes.scores[term, pair, lane] = 0.0
        largest = _load(rows, scoring, sets[first : first + used], lanes)
        for a in range(width):
            for mate in range(largest - 1):
                _score_mate(rows, scoring, history, lanes, a, mate, used)
            _scale(scoring, lanes, a, used)
        for a in range(width):
            for b in range(a):
                count = _write(lanes, a, b, used, x, pairs, count)
    return count


@inner
def _load(rows: Rows, scoring: Scoring, sets: Matrix[Int32s], lanes: _Lanes) -> int:
    """Look up each place, and return the largest size. A gap has no size, and the node -1."""
    largest = 0
    for a in range(sets.shape[1]):
        for lane in range(len(sets)):  # short loops keep many reads of memory in flight
            place = sets[lane, a]
            lanes.places[a, lane], lanes.edges[a, lane] = place, scoring.edge_of[place]
            lanes.nodes[a, lane] = rows.values[place] if place >= 0 else -1
        for lane in range(len(sets)):
            edge = lanes.edges[a, lane]
            size = (rows.indptr[edge + 1] - rows.indptr[edge]) * (lanes.nodes[a, lane] >= 0)
            lanes.starts[a, lane], lanes.sizes[a, lane] = rows.indptr[edge], size
            largest = max(largest, size)
        for term in range(len(scoring.kinds)):
            for lane in range(len(sets)):
                lanes.own[term, a, lane] = scoring.values[lanes.nodes[a, lane], term]
                lanes.scales[term, a, lane] = scoring.scales[lanes.sizes[a, lane], term]
    return largest


@inner
def _score_mate(
    rows: Rows, scoring: Scoring, history: History, lanes: _Lanes, a: int, mate: int, used: int
) -> None:
    """Score every member of the set against one mate of place `a`."""
    width, mates, held = len(lanes.places), lanes.mates, lanes.held
    for lane in range(used):
        place = lanes.starts[a, lane] + mate
        place += place >= lanes.places[a, lane]
        mates[lane] = rows.values[place] if mate < lanes.sizes[a, lane] - 1 else -1
    for b in range(width):
        clashes, nodes = lanes.clashes[a, b], lanes.nodes[b]
        for lane in range(used):
            clashes[lane] += mates[lane] == nodes[lane]
    for term, kind in enumerate(scoring.kinds):
        for lane in range(used):
            held[lane] = scoring.values[mates[lane], term]
        for b in range(width):
            scores, own, nodes = (
                lanes.scores[term, a * width + b],
                lanes.own[term, b],
                lanes.nodes[b],
            )
            if kind == NEAR:
                for lane in range(used):
                    distance = abs(held[lane] - own[lane])
                    scores[lane] -= distance if distance > 0 else 0.0
            elif kind == JACCARD:
                for lane in range(used):
                    if min(mates[lane], nodes[lane]) >= 0:
                        scores[lane] += jaccard(scoring.sets, int(held[lane]), int(own[lane]))
            elif kind == FAMILIAR:
                for lane in range(used):
                    prefetch_pair(history, mates[lane], nodes[lane])
                for lane in range(used):
                    period = scoring.periods[lanes.edges[a, lane]]
                    if min(mates[lane], nodes[lane]) >= 0:
                        scores[lane] += have_met(history, mates[lane], nodes[lane], period)
            else:
                for lane in range(used):
                    scores[lane] += 1.0 if held[lane] == own[lane] else 0.0


@inner
def _scale(scoring: Scoring, lanes: _Lanes, a: int, used: int) -> None:
    width, sizes = len(lanes.places), lanes.sizes[a]
    for term, kind in enumerate(scoring.kinds):
        for b in range(width):
            scores, scales = lanes.scores[term, a * width + b], lanes.scales[term, a]
            if kind == UNANIMOUS:
                for lane in range(used):
                    scores[lane] = 1.0 if scores[lane] == sizes[lane] - 1 else 0.0
            for lane in range(used):
                scores[lane] *= scales[lane]


@inner
def _write(
    lanes: _Lanes,
    a: int,
    b: int,
    used: int,
    x: Out[Matrix[Float32s]],
    pairs: Out[Matrix[Int32s]],
    count: int,
) -> int:
    """Append the comparisons of places `a` and `b` that are possible and change some term."""
    width, terms = len(lanes.places), len(x)
    total, targets = lanes.changes[terms], lanes.mates
    for lane in range(used):
        total[lane] = 0.0
    for term in range(terms):
        scores, changes = lanes.scores[term], lanes.changes[term]
        stay_a, stay_b = scores[a * width + a], scores[b * width + b]
        move_b, move_a = scores[a * width + b], scores[b * width + a]
        for lane in range(used):
            change = (stay_a[lane] - move_b[lane]) + (stay_b[lane] - move_a[lane])
            changes[lane] = change if abs(change) > 1e-13 else 0.0  # less is only rounding
            total[lane] += abs(changes[lane])
    for lane in range(used):
        one, other = lanes.nodes[a, lane], lanes.nodes[b, lane]
        free = lanes.clashes[a, b, lane] + lanes.clashes[b, a, lane] == 0
        targets[lane], at = count, np.uint64(count)
        pairs[0, at], pairs[1, at] = lanes.places[a, lane], lanes.places[b, lane]
        count += free & (one != other) & (min(one, other) >= 0) & (total[lane] > 0)
    for term in range(terms):
        out, changes = x[term], lanes.changes[term]
        for lane in range(used):
            out[np.uint64(targets[lane])] = changes[lane]
    return count
