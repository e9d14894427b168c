"""A k-d tree that kernels can walk.

Cells are numbered in preorder, so a walk needs no stack: `cell + 1` enters a cell, and
`tree.after[cell]` passes over it.
"""

import math
from typing import NamedTuple

import numpy as np

from hyperjit.engine.arrays import Bools, Float64s, Int32s, Matrix, Out
from hyperjit.engine.jit import inner, kernel

_MAX_DEPTH = 64


class KdTree(NamedTuple):
    """Cell c holds `points[start[c]:stop[c]]`, which span the box from `low[c]` to `high[c]`.

    The points are reordered: `points[i]` was row `order[i]` of the input.
    """

    points: Matrix[Float64s]
    order: Int32s
    start: Int32s
    stop: Int32s
    after: Int32s
    low: Matrix[Float64s]
    high: Matrix[Float64s]


def build_tree(points: Float64s, leaf_size: int = 8) -> KdTree:
    """Split at the mean of the coordinate that varies most. Equal points share a leaf."""
    points = np.array(points, np.float64, order="C")
    order = np.arange(len(points), dtype=np.int32)
    start, stop, after = np.empty((3, 2 * len(points)), np.int32)
    pending = np.empty((_MAX_DEPTH + 2, 3), np.int32)
    count = _split_cells(points, order, leaf_size, pending, start, stop, after)
    start, stop, after = start[:count], stop[:count], after[:count]
    return KdTree(points, order, start, stop, after, *_ranges(points, start, stop, after))


def leaves(tree: KdTree) -> Bools:
    return tree.after == np.arange(1, len(tree.after) + 1)


def cell_ranges(tree: KdTree, values: Float64s) -> tuple[Float64s, Float64s]:
    """The least and greatest of each column of `values`, given in the tree's order, by cell."""
    return _ranges(values, tree.start, tree.stop, tree.after)


def _ranges(
    values: Float64s, start: Int32s, stop: Int32s, after: Int32s
) -> tuple[Float64s, Float64s]:
    low, high = np.empty((2, len(start), values.shape[1]))
    _fill_ranges(values, start, stop, after, low, high)
    return low, high


@inner
def is_leaf(tree: KdTree, cell: int) -> bool:
    return tree.after[np.uint32(cell)] == cell + 1


@inner
def squared_distance(points: Matrix[Float64s], first: int, second: int) -> float:
    a, b = np.uint32(first), np.uint32(second)
    if points.shape[1] == 2:  # the usual case is twice as fast without a loop
        return (points[a, 0] - points[b, 0]) ** 2 + (points[a, 1] - points[b, 1]) ** 2
    total = 0.0
    for axis in range(points.shape[1]):
        total += (points[a, axis] - points[b, axis]) ** 2
    return total


@inner
def squared_gap(tree: KdTree, cell: int, point: Float64s) -> float:
    """The squared distance from a point to a cell's box."""
    if len(point) == 2:
        return _gap(tree, cell, point, 0) ** 2 + _gap(tree, cell, point, 1) ** 2
    total = 0.0
    for axis in range(len(point)):
        total += _gap(tree, cell, point, axis) ** 2
    return total


@inner
def _gap(tree: KdTree, cell: int, point: Float64s, axis: int) -> float:
    low, high = tree.low[np.uint32(cell), axis], tree.high[np.uint32(cell), axis]
    inside = point[axis] if point[axis] > low else low
    return point[axis] - (inside if inside < high else high)


@kernel
def _split_cells(
    points: Out[Matrix[Float64s]],
    order: Out[Int32s],
    leaf_size: int,
    pending: Out[Matrix[Int32s]],
    start: Out[Int32s],
    stop: Out[Int32s],
    after: Out[Int32s],
) -> int:
    count, top = 0, int(len(points) > 0)
    pending[0, 0], pending[0, 1], pending[0, 2] = 0, len(points), 0
    while top:
        top -= 1
        first, last, depth = pending[top, 0], pending[top, 1], pending[top, 2]
        middle = np.int64(first)
        if last - first > leaf_size and depth < _MAX_DEPTH and points.shape[1]:
            middle += _partition(points[first:last], order[first:last])
        start[count], stop[count], after[count] = first, last, count + 1
        if first < middle < last:
            after[count] = -1
            pending[top, 0], pending[top, 2] = middle, depth + 1
            pending[top + 1, 0], pending[top + 1, 1], pending[top + 1, 2] = first, middle, depth + 1
            top += 2
        count += 1
    for cell in range(count - 1, -1, -1):
        if after[cell] < 0:
            after[cell] = after[after[cell + 1]]
    return count


@inner
def _partition(points: Out[Matrix[Float64s]], order: Out[Int32s]) -> int:
    """Move the points on the low side of a cut to the front, and count them."""
    widest, cut, most = 0, 0.0, -1.0
    for axis in range(points.shape[1]):
        total, squares = 0.0, 0.0
        for row in range(len(points)):
            shifted = points[row, axis] - points[0, axis]
            total += shifted
            squares += shifted * shifted
        mean = total / len(points)
        if squares - total * mean > most:
            widest, cut, most = axis, points[0, axis] + mean, squares - total * mean
    front = np.uint64(0)
    for row in range(len(points)):  # always swapping beats a branch that cannot be predicted
        low = points[row, np.uint64(widest)] <= cut
        for axis in range(points.shape[1]):
            points[row, axis], points[front, axis] = points[front, axis], points[row, axis]
        order[row], order[front] = order[front], order[row]
        front += np.uint64(low)
    return int(np.int64(front))


@kernel
def _fill_ranges(
    values: Matrix[Float64s],
    start: Int32s,
    stop: Int32s,
    after: Int32s,
    low: Out[Matrix[Float64s]],
    high: Out[Matrix[Float64s]],
) -> None:
    for cell in range(len(start) - 1, -1, -1):
        for axis in range(values.shape[1]):
            if after[cell] == cell + 1:
                least, greatest = math.inf, -math.inf
                for row in range(start[cell], stop[cell]):
                    least, greatest = (
                        min(least, values[row, axis]),
                        max(greatest, values[row, axis]),
                    )
            else:
                least = min(low[cell + 1, axis], low[after[cell + 1], axis])
                greatest = max(high[cell + 1, axis], high[after[cell + 1], axis])
            low[cell, axis], high[cell, axis] = least, greatest
