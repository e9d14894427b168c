import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hyperjit as hj
from tests.reference import simplicial as twin
from tests.support import edge_lists, from_lists, multiset


@given(edge_lists(repeats=True), st.integers(1, 4))
def test_closure_lists_each_face_once_smallest_first(drawn, min_size):
    edges, num_nodes = drawn
    closed = from_lists(edges, num_nodes).downward_closure(min_size=min_size)
    assert multiset(closed) == tuple(sorted(twin.closure(edges, min_size)))
    assert closed.sizes.tolist() == sorted(closed.sizes)
    assert closed.num_nodes == num_nodes


def test_closure_keeps_the_nodes_and_their_attributes():
    H = hj.Hypergraph(
        {"e": ["b", "a"]},
        nodes=["z", "a", "b"],
        node_attrs={"label": [1, 2, 3]},
        edge_attrs={"time": [5]},
    )
    closed = H.downward_closure()
    assert multiset(closed) == (("a",), ("a", "b"), ("b",))
    assert closed.node_ids.tolist() == ["z", "a", "b"]
    assert closed.node_attrs["label"].tolist() == [1, 2, 3]
    assert not closed.edge_attrs


def test_closure_ignores_direction():
    H = hj.Hypergraph([[0, 1, 1]], incidence_attrs={"role": ["tail", "tail", "head"]})
    assert multiset(H.downward_closure()) == ((0,), (0, 1), (1,))


@pytest.mark.parametrize("size", [40, 2000, 200_000])
def test_a_closure_that_cannot_fit_is_refused(size):
    with pytest.raises(hj.LimitError, match=f"edges of up to {size:,} nodes"):
        hj.Hypergraph([range(size), range(size // 2)]).downward_closure()


def test_a_large_edge_is_fine_if_only_large_faces_are_asked_for():
    closed = hj.Hypergraph([range(100)]).downward_closure(min_size=99)
    assert closed.sizes.tolist() == [99] * 100 + [100]


def test_a_closure_of_many_chunks_is_whole():
    closed = hj.Hypergraph([range(18), range(1, 19)]).downward_closure()
    masks = np.add.reduceat(1 << closed.indices, closed.indptr[:-1])
    assert np.sort(masks).tolist() == [m for m in range(1, 2**19) if not (m & 1 and m >> 18)]


def test_min_size_is_checked():
    with pytest.raises(hj.InputError, match="min_size must be a whole number from 1"):
        hj.Hypergraph([[0, 1]]).downward_closure(min_size=0)


def test_no_edge_is_lost_between_chunks(monkeypatch):
    monkeypatch.setattr("hyperjit.core.closure._CHUNK_VALUES", 10)
    edges = np.arange(60).reshape(-1, 3).tolist()
    assert multiset(from_lists(edges).downward_closure()) == tuple(sorted(twin.closure(edges, 1)))
