import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hyperjit.engine.arrays import Float64s, Int32s, Out
from hyperjit.engine.kernel import kernel
from hyperjit.engine.random import Key, open_stream
from hyperjit.engine.tree import Tree, build_tree, thin_linear
from tests.support import assert_marginals


@kernel
def flip(
    key: Key, tree: Tree, offset: float, slopes: Float64s, logistic: bool, out: Out[Int32s]
) -> int:
    return thin_linear(open_stream(key, 0), tree, offset, slopes, logistic, out)


shapes = st.tuples(st.integers(0, 30), st.integers(0, 3))
values = st.sampled_from([0.0, 1.0]) | st.floats(-1e300, 1e300)


@given(arrays(np.float64, shapes, elements=values), st.integers(1, 4))
def test_cells_nest_and_their_boxes_are_tight(points, leaf_size):
    tree = build_tree(points, leaf_size)
    assert sorted(tree.order) == list(range(len(points)))
    assert np.array_equal(tree.points, points[tree.order])
    for cell, (start, stop) in enumerate(zip(tree.start, tree.stop, strict=True)):
        assert np.array_equal(tree.low[cell], tree.points[start:stop].min(axis=0))
        assert np.array_equal(tree.high[cell], tree.points[start:stop].max(axis=0))
        if tree.after[cell] > cell + 1:
            left, right = cell + 1, tree.after[cell + 1]
            assert start == tree.start[left] < tree.stop[left] == tree.start[right] < stop
            assert (tree.stop[right], tree.after[right]) == (stop, tree.after[cell])


def test_distinct_points_are_split_down_to_the_leaf_size():
    tree = build_tree(np.random.default_rng(0).normal(size=(500, 2)), 3)
    leaves = tree.after == np.arange(1, len(tree.after) + 1)
    assert (tree.stop - tree.start)[leaves].max() == 3


@pytest.mark.parametrize("logistic", [True, False])
@pytest.mark.parametrize(("offset", "leaf_size"), [(-4.0, 1), (-2.0, 8), (0.0, 3), (-3.0, 100)])
def test_each_point_gets_its_own_coin(logistic, offset, leaf_size):
    points = np.random.default_rng(1).normal(size=(60, 2))
    points[:20] = points[0]
    slopes, out = np.array([1.0, -0.5]), np.empty(60, np.int32)
    odds = np.exp(offset + points @ slopes)
    chances = odds / (1 + odds) if logistic else np.minimum(odds, 1)
    tree = build_tree(points, leaf_size)
    samples = [
        out[: flip(np.uint64(key), tree, offset, slopes, logistic, out)].tolist()
        for key in range(3000)
    ]
    assert_marginals(samples, dict(enumerate(chances)))
