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
from hyperjit.engine.rows import RowWriter, collect_rows, write_row
from hyperjit.engine.threads import Stop, interruptible
from hyperjit.engine.tree import Tree, build_tree, is_leaf, next_hit, squared_gap
from hyperjit.models.base import Model, Request
from hyperjit.models.geometric.base import DERIVED, positive

SUMMARIES = ("mean", "centroid", "minimum", "maximum")
LEAF_SIZE = 32
_MEAN, _CENTROID, _MINIMUM, _MAXIMUM = range(4)
_FEW_HITS = 2.0
_SCAN_ABOVE = 0.1
"""Above this bound, trying each point of a cell is cheaper than skipping between them."""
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
        tree, key = build_tree(points, LEAF_SIZE), request.key()
        # In the tree's order, one founder's neighbours are still in the cache for the next.
        founders = np.sort(rng.integers(count, size=self.num_edges, dtype=np.int32))
        rule = _Rule(reach, self.probability, hard, SUMMARIES.index(self.summary))
        scratch = per_thread(lambda: _new_scratch(count))

        def fill(start: int, stop: int, writer: RowWriter) -> None:
            interruptible(
                lambda halt: _grow(key, tree, rule, founders, start, stop, scratch(), writer, halt),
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
    probability: float
    hard: bool
    summary: int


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


def _new_scratch(count: int) -> _Scratch:
    sponsors, members = np.full(count, -1, np.int32), np.empty(count, np.int32)
    return _Scratch(np.empty(count, np.int64), np.empty(count), sponsors, members, np.empty(2))


@kernel
def _grow(
    key: Key,
    tree: Tree,
    rule: _Rule,
    founders: Int32s,
    start: int,
    stop: int,
    work: _Scratch,
    writer: RowWriter,
    halt: Stop,
) -> None:
    points, members, centre = tree.points, work.members, work.centre
    slack = _DRIFT * rule.reach if rule.summary in (_MEAN, _CENTROID) else 0.0
    for edge in range(start, stop):
        stream = open_stream(key, edge)
        members[0], size, node, queued, stale = founders[edge], 1, -1, 0, True
        x, y = points[members[0], 0], points[members[0], 1]
        centre[0], centre[1] = x, y
        while stale or queued:
            if is_raised(halt):
                return
            if stale:
                queued = _enqueue(stream, tree, rule, slack, node, size - 1, queued, work)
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
            members[slot] = tree.order[members[slot]]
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
    tree: Tree,
    rule: _Rule,
    slack: float,
    visited: int,
    newest: int,
    queued: int,
    work: _Scratch,
) -> int:
    """Queue the nodes after `visited` whose coins allow a D of their distance less `slack`."""
    cell, wait, rate = 0, exponential(stream), 1.0 / rule.reach
    x, y, founder = work.centre[0], work.centre[1], work.members[0]
    while cell < len(tree.after):
        gap = (math.sqrt(squared_gap(tree, cell, work.centre)) - slack) * rate
        place, stop = int(tree.start[np.uint32(cell)]), tree.stop[np.uint32(cell)]
        if rule.hard:
            bound = rule.probability if gap <= 1.0 else 0.0
        else:
            bound = rule.probability / _rising(max(gap, 0.0))
        if bound * (stop - place) > _FEW_HITS and not is_leaf(tree, cell):
            cell += 1
            continue
        cell = tree.after[np.uint32(cell)]
        bound = 1.0 if bound > _SCAN_ABOVE else bound
        while True:
            point, wait, proposed = next_hit(stream, bound, place, stop, wait)
            if point == stop:
                break
            place = point + 1
            coin = uniform(stream) * proposed
            apart = _distance(tree.points, point, x, y)
            excess = max(apart - slack, 0.0) * rate
            # One test that seldom passes, since separate ones could not be predicted.
            waiting = (tree.order[np.uint32(point)] > visited) & (point != founder)
            near = (excess <= 1.0) if rule.hard else coin * _rising(excess) < rule.probability
            if not (waiting & near & (coin < rule.probability)):
                continue
            limit = rule.reach * (1.0 if rule.hard else -math.log(coin / rule.probability))
            if apart - slack > limit:
                continue
            if rule.summary != _MINIMUM or work.sponsors[point] < 0:
                queued = _push(work.queue, queued, np.int64(tree.order[point]) << 32 | point)
            elif apart >= work.limits[point]:
                continue
            work.limits[point] = limit
            if rule.summary == _MINIMUM:
                work.limits[point], work.sponsors[point] = apart, newest
    return queued


@inner
def _rising(x: float) -> float:
    """A cheap lower bound on exp(x): (1 + x / 32) ** 32."""
    base = 1.0 + x / 32.0
    for _ in range(5):
        base *= base
    return base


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
