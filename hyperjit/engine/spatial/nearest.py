"""Each point's nearest neighbours, with ties going to the lower index.

A search lists the points within a limit. Whenever the list is full, `keep_nearest` cuts it to the
wanted number, which lowers the limit. Here that is done in a k-d tree, and in `disc` in the
hyperbolic plane. SciPy's tree takes one count for all points, and breaks ties in no stated way.
"""

import math
from typing import NamedTuple

import numpy as np

from hyperjit.engine.arrays import Float64s, Int32s, Out
from hyperjit.engine.jit import inner
from hyperjit.engine.jit.intrinsics import either
from hyperjit.engine.spatial.tree import (
    KdTree,
    build_tree,
    is_leaf,
    leaves,
    squared_distance,
    squared_gap,
)

PENDING_CELLS = 256
"""Room for the cells that a search has yet to visit: at most one per level of the tree."""
_SPARE = 12


class Neighbours(NamedTuple):
    """The points that a search has listed, and any measure of their distances from its centre."""

    points: Out[Int32s]
    distances: Out[Float64s]


def new_neighbours(most: int) -> Neighbours:
    return Neighbours(np.empty(2 * most + _SPARE, np.int32), np.empty(2 * most + _SPARE))


def neighbour_tree(points: Float64s) -> KdTree:
    """A tree whose leaves are in order of index, so that a heap of equal points is left early."""
    tree = build_tree(points, leaf_size=12)
    starts = np.repeat(tree.start[leaves(tree)], (tree.stop - tree.start)[leaves(tree)])
    order = (np.sort(starts.astype(np.int64) << 32 | tree.order) & 0xFFFFFFFF).astype(np.int32)
    return tree._replace(points=points.take(order, axis=0), order=order)


@inner
def find_nearest(
    tree: KdTree, centre: int, wanted: int, pending: Out[Int32s], found: Neighbours
) -> float:
    """List the `wanted` points nearest to point `centre`, and return the last squared distance.

    There must be that many other points, and at least one.
    """
    point, cell, top = tree.points[centre], 0, 0
    while not is_leaf(tree, cell):  # down to the centre's leaf, leaving the other halves for later
        low, high = cell + 1, int(tree.after[np.uint32(cell + 1)])
        cell = either(centre < tree.stop[np.uint32(low)], low, high)
        pending[top] = low + high - cell
        top += 1
    pending[top] = cell
    count, limit = 0, math.inf
    while top >= 0:
        cell = int(pending[np.uint32(top)])
        top -= 1
        gap = squared_gap(tree, cell, point)
        if gap > limit:
            continue
        if not is_leaf(tree, cell):
            low, high = cell + 1, int(tree.after[np.uint32(cell + 1)])
            lower = squared_gap(tree, low, point) <= squared_gap(tree, high, point)
            nearer = either(lower, low, high)
            pending[top + 1], pending[top + 2] = low + high - nearer, nearer
            top += 2
            continue
        for place in range(tree.start[np.uint32(cell)], tree.stop[np.uint32(cell)]):
            distance = squared_distance(tree.points, centre, place)
            found.points[np.uint32(count)], found.distances[np.uint32(count)] = place, distance
            count += (distance <= limit) & (place != centre)
            if count == 2 * wanted + _SPARE:
                count, limit = wanted, keep_nearest(found, count, wanted, tree.order)
                if not _precedes(tree.order, gap, place, limit, found.points[wanted - 1]):
                    break
        if count >= wanted and (limit == math.inf or count > wanted + wanted // 2):
            count, limit = wanted, keep_nearest(found, count, wanted, tree.order)
    return keep_nearest(found, count, wanted, tree.order) if count > wanted else limit


@inner
def keep_nearest(found: Neighbours, count: int, wanted: int, order: Int32s) -> float:
    """Move the nearest of `count` points to the front, farthest last, and return its distance.

    This is quickselect. Point p has the index `order[p]`, which breaks ties.
    """
    points, distances, low, high = found.points, found.distances, 0, count - 1
    while low < high:
        middle = np.uint32((low + high) >> 1)
        pivot, limit = points[middle], distances[middle]
        points[middle], distances[middle] = points[np.uint32(high)], distances[np.uint32(high)]
        front = np.uint64(low)
        # Always swapping beats a branch that cannot be predicted.
        for slot in range(np.uint64(low), np.uint64(high)):
            point, distance = points[slot], distances[slot]
            points[slot], distances[slot] = points[front], distances[front]
            points[front], distances[front] = point, distance
            front += np.uint64(_precedes(order, distance, point, limit, pivot))
        points[np.uint32(high)], distances[np.uint32(high)] = points[front], distances[front]
        points[front], distances[front], rank = pivot, limit, int(np.int64(front))
        low, high = either(rank < wanted, rank + 1, low), either(rank + 1 < wanted, high, rank - 1)
    return distances[wanted - 1]


@inner
def _precedes(order: Int32s, distance: float, point: int, limit: float, other: int) -> bool:
    tied = distance == limit and order[np.uint32(point)] < order[np.uint32(other)]
    return (distance < limit) | tied
