"""Edges that grow by the distance to their members (Barthelemy 2022)."""

import math
from typing import NamedTuple

import numpy as np

from hyperjit.core import checks
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Float64s, Int32s, Int64s, Matrix, Out
from hyperjit.engine.intrinsics import is_raised
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.ragged import per_thread
from hyperjit.engine.random import Key, Stream, exponential, open_stream, uniform
from hyperjit.engine.rows import RowWriter, collect_rows, group_by, write_row
from hyperjit.engine.threads import Stop, interruptible
from hyperjit.engine.tree import next_hit
from hyperjit.models.base import Model, Request
from hyperjit.models.geometric.base import DERIVED, positive

SUMMARIES = ("mean", "centroid", "minimum", "maximum")
_MEAN, _CENTROID, _MINIMUM, _MAXIMUM = range(4)
_FEW_HITS = 2.0
SCAN_ABOVE = 0.05
"""Above this bound, trying each point of a ring is cheaper than skipping between them."""
SCAN_UNTIL = 0.01
"""The chance at which a scanned ring ends."""
_COIN_BINS = 256
_DRIFT = 1.0
"""How many ranges the centroid may move before candidates are drawn anew."""
_CHUNK_STEPS = 1e7


class RandomSpatial(Model):
    """Nodes in a disc, and edges that grow from a founder by the distance to their members.

    Nodes are uniform in a disc of `radius`. Each edge, by default one per node, starts from a
    uniform founder and visits every other node once, in the order of their numbers. Let D be the
    `summary` of the visitor's distances to the members so far: their `"mean"`, `"minimum"` or
    `"maximum"`, or the distance to the `"centroid"`. With the `"soft"` kernel it joins with chance
    `probability * exp(-D / reach)`; with the `"hard"` one, with `probability` if D is within
    `reach`. The default reach gives edges of a few nodes. One-node and parallel edges occur.

    Reconstructed from Barthelemy (2022).

    >>> H = RandomSpatial(num_nodes=500, num_edges=200, kernel="hard", reach=0.1).sample(rng=0)
    >>> H.num_edges, H.node_attrs["position"].shape
    (200, (500, 2))
    """

    num_nodes: int
    num_edges: int = DERIVED
    reach: float | None = None
    probability: float = 1.0
    radius: float = 1.0
    kernel: str = "soft"
    summary: str = "mean"

    def __post_init__(self) -> None:
        num_edges = self.num_nodes if self.num_edges is None else self.num_edges
        self._set(
            num_nodes=checks.integer("num_nodes", self.num_nodes, 1),
            num_edges=checks.integer("num_edges", num_edges),
            reach=None if self.reach is None else positive("reach", self.reach, math.inf),
            probability=positive("probability", self.probability, 1),
            radius=positive("radius", self.radius, math.inf),
            kernel=checks.choice("kernel", self.kernel, ("soft", "hard")),
            summary=checks.choice("summary", self.summary, SUMMARIES),
        )

    def _sample(self, request: Request) -> Hypergraph:
        count, hard, rng = self.num_nodes, self.kernel == "hard", request.rng
        area = 1 if hard else 2  # of the kernel, over that of a disc of its reach
        reach = math.sqrt(4 / area / count) if self.reach is None else self.reach / self.radius
        reach = min(max(reach, 1e-100), 1e100)
        near = self.probability * count * min(area * reach**2, 1)
        size = 1 + near
        if self.summary == "minimum":  # every member recruits, until only those at the rim can
            size = min(math.exp(min(near / 2, 50)), 1 + near**3 / 8, 1 + count - near) + near
        steps = 500 + size * (100 + (0 if self.summary == "centroid" else size))
        incidences = self.num_edges * size + 2 * count
        request.afford(incidences=incidences, steps=self.num_edges * steps)

        angles, radii = rng.uniform(0, 2 * math.pi, count), np.sqrt(rng.random(count))
        points = np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])
        grid, key = _grid(points, reach), request.key()
        # In the grid's order, one founder's neighbours are still in the cache for the next.
        founders = np.sort(rng.integers(count, size=self.num_edges, dtype=np.int32))
        slack = _DRIFT * reach if self.summary in ("mean", "centroid") else 0.0
        rule = _Rule(reach, slack, self.probability, hard, SUMMARIES.index(self.summary))
        rings = _rings(rule, count)
        scratch = per_thread(lambda: _new_scratch(count))

        def fill(start: int, stop: int, writer: RowWriter) -> None:
            interruptible(
                lambda halt: _grow(
                    key, grid, rings, rule, founders, start, stop, scratch(), writer, halt
                ),
                steps=(stop - start) * steps,
            )

        rows = collect_rows(
            fill,
            self.num_edges,
            int(_CHUNK_STEPS / steps),
            rows_per_item=1,
            values_per_item=1.5 * size,
            threads=request.threads,
        )
        return self._hypergraph(rows, count, node_attrs={"position": points * self.radius})


class _Rule(NamedTuple):
    reach: float
    slack: float
    probability: float
    hard: bool
    summary: int


class _Grid(NamedTuple):
    """Points by cell, row after row, so that a stretch of a row is one range.

    Point i is node `order[i]`, and cell c holds the points from `starts[c]`.
    """

    points: Matrix[Float64s]
    order: Int32s
    starts: Int64s
    rows: int
    columns: int


class _Rings(NamedTuple):
    """In ring r, between `radii[r]` and `radii[r + 1]`, no chance exceeds `bounds[r]`.

    A coin of at least b / `_COIN_BINS` reaches no farther than the root of `farthest[b]`.
    """

    radii: Float64s
    bounds: Float64s
    farthest: Float64s


class _Scratch(NamedTuple):
    """`queue` is a heap of the candidates still to be visited, each its node above its point.

    A candidate's coin is already flipped: it joins if D is at most its `limits` entry. Under the
    minimum, each member flips its own coins, and only that of the nearest counts: `sponsors` holds
    the nearest member whose coin came up, and `limits` the distance to it.
    """

    queue: Out[Int64s]
    limits: Out[Float64s]
    sponsors: Out[Int32s]
    members: Out[Int32s]
    centre: Out[Float64s]
    hits: Out[Int32s]
    coins: Out[Float64s]


def _new_scratch(count: int) -> _Scratch:
    sponsors, members, hits = np.full((3, count), -1, np.int32)
    limits, coins = np.empty((2, count))
    return _Scratch(np.empty(count, np.int64), limits, sponsors, members, np.empty(2), hits, coins)


def _grid(points: Float64s, reach: float) -> _Grid:
    """Rows are tall, since each costs a loop, and columns narrow, since they cost nothing."""
    side = max(reach, len(points) ** -0.5)
    rows, columns = math.ceil(0.7 / side), math.ceil(3 / side)
    column, row = (
        np.minimum(((points[:, axis] + 1) * (count / 2)).astype(np.int32), count - 1)
        for axis, count in enumerate((columns, rows))
    )
    starts, order = group_by(row * columns + column, rows * columns)
    return _Grid(points.take(order, axis=0), order, starts, rows, columns)


def _rings(rule: _Rule, count: int) -> _Rings:
    reach, slack, probability, hard, _ = rule

    def radius_at(chance: float) -> float:
        return slack + reach * (1 if hard else max(math.log(probability) - math.log(chance), 0))

    radii, bounds = [-1.0], [probability]
    if hard or probability > SCAN_ABOVE:
        radii.append(radius_at(SCAN_UNTIL))
        bounds = [1.0 if probability > SCAN_ABOVE else probability]
        bounds += [] if hard else [min(SCAN_UNTIL, probability)]
    while len(radii) == len(bounds):
        if bounds[-1] * count <= 1 or radii[-1] >= 2:
            radii.append(4.0)
            break
        # As wide as a few hits pay for, but no wider than to where the whole disc gives one.
        paid = math.sqrt(_FEW_HITS / (bounds[-1] * count))
        radii.append(max(radius_at(bounds[-1] / 4), min(paid, radius_at(0.5 / count))))
        bounds.append(probability * math.exp((slack - radii[-1]) / reach))
    coins = np.arange(1, _COIN_BINS) / _COIN_BINS
    limits = slack + reach * (1 if hard else math.log(probability) - np.log(coins))
    farthest = np.append(np.inf, np.where(coins < probability, limits**2 * (1 + 1e-12), -1))
    return _Rings(np.array(radii), np.array(bounds), farthest)


@kernel
def _grow(
    key: Key,
    grid: _Grid,
    rings: _Rings,
    rule: _Rule,
    founders: Int32s,
    start: int,
    stop: int,
    work: _Scratch,
    writer: RowWriter,
    halt: Stop,
) -> None:
    points, members, centre, slack = grid.points, work.members, work.centre, rule.slack
    for edge in range(start, stop):
        stream = open_stream(key, edge)
        members[0], size, node, queued, stale = founders[edge], 1, -1, 0, True
        x, y = points[members[0], 0], points[members[0], 1]
        centre[0], centre[1] = x, y
        while stale or queued:
            if is_raised(halt):
                return
            if stale:
                queued = _enqueue(stream, grid, rings, rule, node, size - 1, queued, work)
                stale = False
                continue
            node, point = work.queue[0] >> 32, work.queue[0] & 0xFFFFFFFF
            queued = _pop(work.queue, queued)
            if not _joins(points, rule, point, size, x, y, work):
                continue
            members[size] = point
            size += 1
            x, y = x + (points[point, 0] - x) / size, y + (points[point, 1] - y) / size
            if rule.summary == _MINIMUM:
                centre[0], centre[1], stale = points[point, 0], points[point, 1], True
            elif slack and (x - centre[0]) ** 2 + (y - centre[1]) ** 2 > slack**2:
                # The waiting coins have decided nothing yet, so fresh ones may replace them.
                centre[0], centre[1], stale, queued = x, y, True, 0
        for slot in range(size):
            members[slot] = grid.order[members[slot]]
        write_row(writer, members[:size])


@inner
def _distance(points: Matrix[Float64s], point: int, x: float, y: float) -> float:
    return math.sqrt(
        (points[np.uint32(point), 0] - x) ** 2 + (points[np.uint32(point), 1] - y) ** 2
    )


@inner
def _joins(
    points: Matrix[Float64s], rule: _Rule, point: int, size: int, x: float, y: float, work: _Scratch
) -> bool:
    limit, sponsor = work.limits[point], work.sponsors[point]
    work.sponsors[point] = -1
    if rule.summary != _MINIMUM and _distance(points, point, x, y) > limit:
        return False  # neither the mean nor the maximum is below the distance to the centroid
    total = 0.0
    for slot in range(0 if rule.summary == _CENTROID else size):
        apart = _distance(points, work.members[slot], points[point, 0], points[point, 1])
        total += apart
        if rule.summary == _MINIMUM and apart < limit and slot != sponsor:
            return False
        if rule.summary == _MAXIMUM and apart > limit:
            return False
    return rule.summary != _MEAN or total <= limit * size


@inner
def _enqueue(
    stream: Stream,
    grid: _Grid,
    rings: _Rings,
    rule: _Rule,
    visited: int,
    newest: int,
    queued: int,
    work: _Scratch,
) -> int:
    """Queue the nodes after `visited` whose coins allow a D of their distance less the slack."""
    wait = exponential(stream)
    for ring in range(len(rings.bounds)):
        count, wait = _flip_square(stream, grid, rings, ring, visited, wait, work)
        for hit in range(count):
            point, coin = work.hits[hit], work.coins[hit]
            apart = _distance(grid.points, point, work.centre[0], work.centre[1])
            limit = rule.reach * (1.0 if rule.hard else -math.log(coin / rule.probability))
            inside = (rings.radii[ring] < apart) & (apart <= rings.radii[ring + 1])
            near = (coin < rule.probability) & (apart - rule.slack <= limit)
            if not (inside & near & (point != work.members[0])):
                continue
            if rule.summary != _MINIMUM or work.sponsors[point] < 0:
                queued = _push(work.queue, queued, np.int64(grid.order[point]) << 32 | point)
            elif apart >= work.limits[point]:
                continue
            work.limits[point] = limit
            if rule.summary == _MINIMUM:
                work.limits[point], work.sponsors[point] = apart, newest
    return queued


@inner
def _flip_square(
    stream: Stream, grid: _Grid, rings: _Rings, ring: int, visited: int, wait: float, work: _Scratch
) -> tuple[int, float]:
    """Flip the coins in the square around a ring, and list those that may reach their points."""
    x, y, radius, bound = work.centre[0], work.centre[1], rings.radii[ring + 1], rings.bounds[ring]
    left, right = _cell(x - radius, grid.columns), _cell(x + radius, grid.columns) + 1
    low, high = _cell(y - radius, grid.rows), _cell(y + radius, grid.rows)
    if right - left == grid.columns:  # whole rows follow one another
        right, high = (high - low + 1) * grid.columns, low
    count = np.uint32(0)
    for row in range(low, high + 1):
        place = grid.starts[np.uint64(row * grid.columns + left)]
        stop = grid.starts[np.uint64(row * grid.columns + right)]
        if bound == 1.0:
            for point in range(place, stop):
                count = _note(grid, rings, point, uniform(stream), x, y, visited, count, work)
            continue
        while True:
            point, wait, proposed = next_hit(stream, bound, place, stop, wait)
            if point == stop:
                break
            coin, place = uniform(stream) * proposed, point + 1
            count = _note(grid, rings, point, coin, x, y, visited, count, work)
    return int(count), wait


@inner
def _note(
    grid: _Grid,
    rings: _Rings,
    point: int,
    coin: float,
    x: float,
    y: float,
    visited: int,
    count: np.uint32,
    work: _Scratch,
) -> np.uint32:
    """List a point if its coin may reach it: with no root, logarithm or branch."""
    at = np.uint32(point)
    squared = (grid.points[at, 0] - x) ** 2 + (grid.points[at, 1] - y) ** 2
    work.hits[count], work.coins[count] = point, coin
    near = squared <= rings.farthest[np.uint32(coin * _COIN_BINS)]
    return np.uint32(count + (near & (grid.order[at] > visited)))


@inner
def _cell(coordinate: float, count: int) -> int:
    return int(min(max((coordinate + 1.0) * (count / 2), 0.0), count - 1.0))


@inner
def _push(heap: Out[Int64s], count: int, item: np.int64) -> int:
    place = count
    while place and heap[(place - 1) >> 1] > item:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place] = item
    return count + 1


@inner
def _pop(heap: Out[Int64s], count: int) -> int:
    count -= 1
    place, child = 0, 1
    while child < count:
        child += heap[child + 1] < heap[child]
        if heap[child] >= heap[count]:
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = heap[count]
    return count
