"""Sample independent edges of mutually close nodes, by thinning stars.

A star is an anchor and k - 1 nodes drawn by a weight w(anchor, node) that falls with distance. If
a set's hazard is at most `envelope` times the sum, over its members as anchors, of the product of
their weights, then Poisson numbers of stars can be thinned to exactly that hazard.

Each anchor sees the other nodes as cells of a tree, with one bound on w per cell. It splits a cell
only if enough draws would land there, so the work follows the output.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hyperjit.engine.arrays import Float64s, Int32s, Int64s, Matrix, Out
from hyperjit.engine.coins import thinned
from hyperjit.engine.intrinsics import is_raised
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.merging import merge_rows
from hyperjit.engine.random import Key, Stream, below, draw_key, open_stream, poisson, uniform
from hyperjit.engine.rows import Rows, RowWriter, collect_rows, join_rows, write_row
from hyperjit.engine.threads import Stop, interruptible, run, run_chunks
from hyperjit.engine.tree import Tree, build_tree, cell_ranges, is_leaf, squared_gap
from hyperjit.models.base import Request
from hyperjit.models.geometric.candidates import Weighted
from hyperjit.models.geometric.distances import Space, add_costs, power_mean, separation

DRAWS_PER_CELL = 1.0
"""A cell that expects more draws than this is worth splitting."""
SURPRISE = 1e7
"""How many proposals a chunk may make beyond what a pilot led us to expect."""
_PILOT = 128
_CHUNK_STEPS = 4e6
LEAST_STARS = 8


class Index(NamedTuple):
    """A space in the order of its tree. A point's weight is in proportion to its depth.

    `masses` adds up a cell's depths, counting each point as the deepest of its leaf.
    """

    space: Space
    tree: Tree
    masses: Float64s
    least_depths: Float64s


class Law(NamedTuple):
    """A set's chance is scale / (1 + exp(rate * spread)).

    w is exp(-rate * separation), or in the ball 1 / (1 + separation), just above exp(-distance).
    """

    size: int
    scale: float
    rate: float
    exponent: float
    envelope: float


class _Scratch(NamedTuple):
    cells: Out[Int32s]
    masses: Out[Float64s]
    members: Out[Int32s]
    sums: Out[Float64s]
    products: Out[Float64s]
    draws_per_cell: float


class _Surprise(Exception):
    """Some anchors that the pilot missed expect far more stars than the rest."""


def build_index(space: Space) -> Index:
    tree = build_tree(space.points, leaf_size=1)
    depths = space.depths[tree.order]
    least, greatest = (side.ravel() for side in cell_ranges(tree, depths[:, None]))
    masses = greatest * (tree.stop - tree.start)
    _add_up(tree.after, masses)
    return Index(Space(tree.points, depths, space.hyperbolic), tree, masses, least)


def sample_stars(
    index: Index, laws: list[Law], request: Request, afford_output: Callable[[float], None]
) -> Rows:
    """The edges of all the laws. `afford_output` is told the expected number of stars first."""
    num_nodes, keys = len(index.tree.order), [request.key() for _ in laws]
    steps, sizes = np.array([*map(_steps, laws)]), np.array([law.size for law in laws])

    def stars_of(anchors: Int64s) -> Float64s:
        return np.array([expected_stars(index, law, anchors).sum() for law in laws])

    def sample(stars: Float64s, surprise: float) -> Rows:
        jobs = zip(laws, stars / num_nodes, keys, strict=True)
        return join_rows([_sample(index, *job, surprise, request.threads) for job in jobs])

    pilot = np.arange(0, num_nodes, -(-num_nodes // _PILOT))
    stars = stars_of(pilot) * num_nodes / len(pilot)
    request.afford(steps=float(stars @ steps))
    afford_output(stars.sum())
    try:
        return sample(stars, SURPRISE)
    except _Surprise:
        stars, parts = 0 * stars, np.array_split(np.arange(num_nodes), -(-num_nodes // _PILOT))
        for more in run(lambda at: stars_of(parts[at]), len(parts), threads=request.threads):
            stars += more
            # In a crowd, where distances are all alike, about half of the stars become edges.
            request.afford(incidences=float(stars @ sizes) / 2, steps=float(stars @ steps))
        return sample(stars, math.inf)


def expected_stars(index: Index, law: Law, anchors: Int64s) -> Float64s:
    out = np.empty(len(anchors))
    _expect(index, law, anchors, _scratch(index, law), out)
    return out


def star_controls(
    index: Index, law: Law, count: int, rng: np.random.Generator, threads: int | None = None
) -> Weighted:
    """About `count` stars, weighted to stand for all sets. They fall where the chances are high."""
    num_nodes, key = len(index.tree.order), draw_key(rng)
    each = max(count // num_nodes, LEAST_STARS)
    stride = max(num_nodes * each / count, 1.0)
    anchors = np.arange(rng.random() * stride, num_nodes, stride).astype(np.int64)
    anchors = np.minimum(anchors, num_nodes - 1)
    members = np.zeros((len(anchors) * each, law.size), np.int32)
    weights = np.zeros(len(members))

    def fill(start: int, stop: int) -> None:
        rows, scratch = slice(start * each, stop * each), _scratch(index, law)
        _weigh(key, index, law, anchors[start:stop], each, scratch, members[rows], weights[rows])

    run_chunks(fill, len(anchors), int(_CHUNK_STEPS / each / _steps(law)), threads=threads)
    return Weighted(members, weights * stride)


def _sample(
    index: Index, law: Law, stars: float, key: Key, surprise: float, threads: int | None
) -> Rows:
    """Sample, given the mean number of stars per anchor."""
    num_nodes = len(index.tree.order)

    def fill(start: int, stop: int, writer: RowWriter) -> None:
        scratch, limit = _scratch(index, law), 2 * stars * (stop - start) + surprise
        if not interruptible(
            lambda halt: _thin(key, index, law, start, stop, limit, scratch, writer, halt),
            steps=stars * (stop - start) * _steps(law) / 10,
        ):
            raise _Surprise

    rows = collect_rows(
        fill,
        num_nodes,
        int(_CHUNK_STEPS / (stars * _steps(law) + 500)),
        rows_per_item=min(stars, 1e6),
        values_per_item=min(stars, 1e6) * law.size,
        threads=threads,
    )
    return merge_rows(rows, num_nodes, threads)


def _steps(law: Law) -> float:
    return 10.0 * law.size**2


def _scratch(index: Index, law: Law) -> _Scratch:
    cells, members = (np.empty(count, np.int32) for count in (len(index.tree.order), law.size))
    sums, products = np.empty((2, law.size))
    return _Scratch(cells, np.empty(len(cells)), members, sums, products, DRAWS_PER_CELL)


@kernel
def _add_up(after: Int32s, masses: Out[Float64s]) -> None:
    for cell in range(len(after) - 1, -1, -1):
        if after[cell] > cell + 1:
            masses[cell] = masses[cell + 1] + masses[after[cell + 1]]


@kernel
def _expect(index: Index, law: Law, anchors: Int64s, work: _Scratch, out: Out[Float64s]) -> None:
    for row in range(len(anchors)):
        _, total = _view(index, law, anchors[row], 0, work)
        out[row] = _stars(law, total)


@kernel
def _thin(
    key: Key,
    index: Index,
    law: Law,
    start: int,
    stop: int,
    limit: float,
    work: _Scratch,
    writer: RowWriter,
    halt: Stop,
) -> bool:
    """Write the edges of these anchors, unless they expect more than `limit` stars."""
    for anchor in range(start, stop):
        stream = open_stream(key, anchor)
        count, total = _view(index, law, anchor, 0, work)
        limit -= _stars(law, total)
        if limit < 0.0:
            return False
        for _ in range(poisson(stream, _stars(law, total))):
            if is_raised(halt):
                return True
            rate = law.envelope * _draw_star(stream, index, law, anchor, count, True, work)
            if rate > 0.0:
                chance = law.scale / (
                    1.0 + math.exp(law.rate * power_mean(work.sums, law.exponent))
                )
                if thinned(stream, chance, rate):
                    for slot in range(law.size):
                        work.members[slot] = index.tree.order[np.uint32(work.members[slot])]
                    write_row(writer, work.members)
    return True


@kernel
def _weigh(
    key: Key,
    index: Index,
    law: Law,
    anchors: Int64s,
    each: int,
    work: _Scratch,
    members: Out[Matrix[Int32s]],
    weights: Out[Float64s],
) -> None:
    # Boxes bound more loosely with each dimension, so it takes more of them to keep weights even.
    detail = each << min(max(index.space.points.shape[1] - 2, 0), 4)
    for place in range(len(anchors)):
        stream = open_stream(key, anchors[place])
        count, total = _view(index, law, anchors[place], detail, work)
        for row in range(place * each, (place + 1) * each if total > 0.0 else 0):
            rate = law.envelope * _draw_star(stream, index, law, anchors[place], count, False, work)
            if rate > 0.0:
                weights[row] = _stars(law, total) / rate / each
                for slot in range(law.size):
                    members[row, slot] = index.tree.order[work.members[slot]]


@inner
def _stars(law: Law, total: float) -> float:
    stars = law.envelope
    for drawn in range(1, law.size):
        stars *= total / drawn
    return stars


@inner
def _mass(index: Index, law: Law, anchor: int, cell: int) -> float:
    """A bound on the sum of w over a cell."""
    gap = squared_gap(index.tree, cell, index.space.points[np.uint32(anchor)])
    if index.space.hyperbolic:
        depth = index.space.depths[np.uint32(anchor)]
        bound = depth / (depth * index.least_depths[np.uint32(cell)] + 4.0 * gap)
    else:
        bound = math.exp(-law.rate * gap) if law.rate * gap < 700.0 else 0.0
    return bound * index.masses[np.uint32(cell)]


@inner
def _view(index: Index, law: Law, anchor: int, stars: int, work: _Scratch) -> tuple[int, float]:
    """Divide the other points into cells, for that many stars or else for the law's own number.

    Returns the number of cells and their mass. `work.masses` is left as a running sum.
    """
    tree, cells, masses = index.tree, work.cells, work.masses
    count, own = 0, 0
    while not is_leaf(tree, own):
        left, right = own + 1, int(tree.after[np.uint32(own + 1)])
        own = left if anchor < tree.stop[np.uint32(left)] else right
        cells[count], masses[count] = (
            left + right - own,
            _mass(index, law, anchor, left + right - own),
        )
        count += masses[count] > 0.0
    if tree.stop[own] - tree.start[own] > 1:
        cells[count], masses[count] = own, _mass(index, law, anchor, own)
        count += 1
    while True:
        total, heaviest = 0.0, 0.0
        for place in range(count):
            total += masses[place]
            heaviest = max(heaviest, 0.0 if is_leaf(tree, cells[place]) else masses[place])
        draws = (law.size - 1) * (stars if stars else min(_stars(law, total), 1e12))
        floor = work.draws_per_cell * total / draws
        if not heaviest > floor:
            break
        # The heaviest go first: their halves may show that the light ones can stay whole.
        cut, at = max(floor, heaviest / 16), np.uint32(0)
        while at < count:
            if masses[at] > cut and not is_leaf(tree, cells[at]):
                cells[at] += 1
                cells[count] = tree.after[np.uint32(cells[at])]
                masses[at] = _mass(index, law, anchor, cells[at])
                masses[count] = _mass(index, law, anchor, cells[count])
                count += 1
            else:
                at = np.uint32(at + 1)
    for place in range(1, count):
        masses[place] += masses[place - 1]
    return count, total


@inner
def _draw_star(
    stream: Stream, index: Index, law: Law, anchor: int, count: int, thin: bool, work: _Scratch
) -> float:
    """Draw the members, and add up their costs.

    Returns the rate of this star over the envelope, divided by the anchor's share of the set; or 0
    if a node repeats. `thin` also drops stars so that each node is drawn at w, not at its bound,
    which in the ball spares most of the logarithms.
    """
    tree, members, rate = index.tree, work.members, 1.0
    members[0] = anchor
    for slot in range(1, law.size):
        target, place, span = uniform(stream) * work.masses[count - 1], 0, count
        while span > 1:
            half = span >> 1
            place += half * (work.masses[np.uint32(place + half - 1)] <= target)
            span -= half
        cell = int(work.cells[np.uint32(place)])
        mass = work.masses[place] - (work.masses[place - 1] if place else 0.0)
        bound = mass / index.masses[np.uint32(cell)]
        while index.space.hyperbolic and not is_leaf(tree, cell):
            left = np.uint32(cell + 1)
            on_left = uniform(stream) * index.masses[np.uint32(cell)] < index.masses[left]
            cell = int(left) if on_left else int(tree.after[left])
        first = tree.start[np.uint32(cell)]
        points = tree.stop[np.uint32(cell)] - first
        members[slot] = first + (below(stream, points) if points > 1 else 0)
        weight = bound * index.masses[np.uint32(cell)] / points
        if thin and index.space.hyperbolic:
            apart = 1.0 + separation(index.space, anchor, members[slot])
            if uniform(stream) * weight * apart >= 1.0:
                return 0.0
            weight = 1.0 / apart
        rate *= weight
        for earlier in range(slot):
            if members[earlier] == members[slot]:
                return 0.0
    add_costs(index.space, members, work.sums, work.products)
    anchors = 1.0
    for slot in range(1, law.size):
        if index.space.hyperbolic:
            anchors += work.products[0] / work.products[slot]
        else:
            anchors += math.exp(law.rate * (work.sums[0] - work.sums[slot]))
    return rate * anchors
