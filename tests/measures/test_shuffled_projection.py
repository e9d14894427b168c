from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import hyperjit as hj
from hyperjit.core.protocol import Kept
from hyperjit.engine.rows import group_by
from hyperjit.studies.statistic import as_statistic
from tests.support import assert_law, from_lists, labelled_edge_lists


def shuffles_of(H, labels, cells, statistic):
    H, call = hj.Call(hj.projection_homophily, (labels,), statistic=statistic).settled(H)
    prepared = as_statistic(H, call, Kept.NODES | Kept.SIZES | Kept.ACTIVITY)
    return prepared.shuffles(None, group_by(np.array(cells, np.int32), max(cells) + 1))


@given(labelled_edge_lists(), st.sampled_from([None, "value"]))
def test_every_lane_gives_the_measure(data, statistic):
    edges, labels = data
    assume(any(len(edge) > 1 for edge in edges))
    found = hj.projection_homophily(H := from_lists(edges, len(labels)), labels)
    expected = [*([] if statistic else found.coleman_index), found.value]
    shuffles = shuffles_of(H, labels, labels, statistic)  # every shuffle gives the data's classes
    for lane in (shuffles.observed, *shuffles.draw(np.uint64(0))):
        assert lane.tolist() == pytest.approx(expected, nan_ok=True)


def test_the_lanes_are_shuffles_of_the_classes():
    H, labels = from_lists([[0, 1, 2], [0, 1], [2, 3], [3, 4]]), [0, 0, 1, 1, 2]
    values = (hj.projection_homophily(H, list(order)).value for order in permutations(labels))
    draw = shuffles_of(H, labels, [0] * 5, "value").draw
    drawn = [round(lane[0], 9) for key in range(50) for lane in draw(np.uint64(key))]
    assert_law(drawn, Counter(round(value, 9) for value in values))
