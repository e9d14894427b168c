from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from hyperjit.engine.rows import group_by
from hyperjit.measures.shuffled_correlations import shuffled_correlations
from tests.reference.shares import mate_correlations
from tests.support import assert_law, edge_lists, from_lists


@given(edge_lists(), st.randoms(), st.sampled_from([0, 1e9]))
def test_every_lane_gives_the_correlation_of_mates(data, random, offset):
    edges, nodes = data[0] * 2, data[1]
    assume(any(len(edge) > 1 for edge in edges))
    scores = np.array([random.randrange(4) for _ in range(nodes)], np.int32)
    weights = [random.choice([0.5, 3.0]) for _ in edges]
    cells = group_by(scores, 4)  # so that every shuffle gives the data's scores
    found = shuffled_correlations(
        from_lists(edges, nodes), np.array(weights), scores + 1.0 * offset, cells
    )
    expected = pytest.approx(
        mate_correlations(edges, weights, scores.tolist()), abs=1e-9, nan_ok=True
    )
    for lane in (found.observed, *found.draw(np.uint64(0))):
        assert (lane - 2).tolist() == expected


def test_the_lanes_are_uniform_shuffles_inside_the_cells():
    edges, scores = [[0, 1], [1, 2], [1, 3], [2, 3, 4], [0, 3, 4]], [0.0, 1.0, 3.0, 7.0, 15.0]
    cells = group_by(np.array([0, 1, 0, 0, 1], np.int32), 2)
    draw = shuffled_correlations(from_lists(edges), None, np.array(scores), cells).draw
    law = Counter(
        round(2 + mate_correlations(edges, [1] * 5, [a, d, b, c, e])[-1], 8)
        for a, b, c in permutations([0, 3, 7])
        for d, e in permutations([1, 15])
    )
    assert_law([round(lane[-1], 8) for key in range(200) for lane in draw(np.uint64(key))], law)
