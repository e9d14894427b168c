import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hyperjit as hj
from hyperjit.core.cells import FORMS
from hyperjit.core.errors import HyperjitWarning, LimitError
from hyperjit.models import SimplicialSBM
from tests.reference import block as twin
from tests.support import assert_law, from_lists, labelled_edge_lists, multiset

LABELS = [0, 0, 0, 1]
AFFINITY = {(0, 0): 0.8, (0, 1): 0.7, (0, 0, 0): 0.6, (0, 0, 1): 0.75, (0, 0, 0, 1): 0.5}


@pytest.mark.parametrize(("largest", "complexes"), [(3, 113), (4, 114)])
def test_the_law_of_complexes(largest, complexes):
    """Each copy of the four nodes has classes of its own, so one sample holds many complexes."""
    copies, own = 6000, {key: value for key, value in AFFINITY.items() if len(key) <= largest}
    affinity = {
        tuple(2 * copy + code for code in key): value
        for copy in range(copies)
        for key, value in own.items()
    }
    outcomes = [[] for _ in range(copies)]
    for edge in multiset(
        SimplicialSBM(class_sizes=[3, 1] * copies, affinity=affinity).sample(rng=0)
    ):
        outcomes[edge[0] // 4].append(tuple(node % 4 for node in edge))
    law = twin.simplicial_law(LABELS, "table", own, largest)
    assert len(law) == complexes
    assert_law(map(tuple, outcomes), law)


def test_the_likelihood_is_the_law():
    model = SimplicialSBM(labels=LABELS, affinity=AFFINITY)
    for edges, chance in twin.simplicial_law(LABELS, "table", AFFINITY, 4).items():
        assert model.log_likelihood(from_lists(edges, 4)) == pytest.approx(math.log(chance))
    assert model.log_likelihood(from_lists([[0, 1, 2]], 4)) == -math.inf


@given(labelled_edge_lists(max_nodes=8, max_size=5), st.sampled_from(FORMS))
def test_the_fit_is_the_share_of_candidates_filled(data, form):
    edges, labels = data
    H = from_lists(edges, len(labels)).downward_closure(min_size=2)
    model, present = SimplicialSBM.fit(H, labels, form=form), multiset(H)
    every = [
        edge
        for size in range(2, 6)
        for edge in twin.simplicial_candidates(present, len(labels), size)
    ]
    hits, totals = (
        Counter(twin.cell(form, [labels[node] for node in edge]) for edge in group)
        for group in (present, every)
    )
    cells = [twin.cell(form, [labels[node] for node in edge]) for edge in every]
    scores = np.exp(model.score_edges(from_lists(every, len(labels))))
    assert scores == pytest.approx([hits[cell] / totals[cell] for cell in cells])
    assert model.sample(rng=0).num_nodes == len(labels)


def test_the_law_fills_only_sets_that_have_every_face():
    affinity = {(2,): 0.9, (3,): 0.8, (4,): 1.0, (5,): 1.0}
    edges = multiset(SimplicialSBM(class_sizes=[14], affinity=affinity, form="shape").sample(rng=0))
    for size in (4, 5):
        filled = [edge for edge in edges if len(edge) == size]
        assert filled
        assert filled == twin.simplicial_candidates(edges, 14, size)


def test_missing_faces_are_added_with_a_warning():
    with pytest.warns(HyperjitWarning, match="2 faces were added"):
        model = SimplicialSBM.fit(from_lists([[0, 1, 2], [0, 1]]), [0, 0, 0])
    assert model.affinity == {(0, 0): 1, (0, 0, 0): 1}


def test_filling_without_regard_to_class_shows_no_simplicial_homophily():
    def triangles(filling):
        affinity = {2: (0.2, 0.05), 3: filling}
        H = SimplicialSBM(class_sizes=[150, 150], affinity=affinity, form="all-or-nothing").sample(
            rng=0
        )
        fitted = SimplicialSBM.fit(H, "label", form="all-or-nothing").affinity
        assert [*fitted[2], *fitted[3]] == pytest.approx([0.2, 0.05, *filling], rel=0.2)
        return hj.simplicial_homophily(H, "label").to_frame().iloc[-1]

    blind = triangles((0.4, 0.4))
    assert blind["ratio"] == pytest.approx(1, abs=0.02)
    assert blind["hypergraph_ratio"] > 3
    assert triangles((0.6, 0.2))["ratio"] > 1.08


def test_an_absurd_complex_is_refused():
    certain = dict.fromkeys(range(2, 30), (1, 1))
    with pytest.raises(LimitError, match="over the limit"):
        SimplicialSBM(class_sizes=[100], affinity=certain, form="all-or-nothing").sample()
    with pytest.raises(LimitError, match="over the limit"):
        SimplicialSBM(
            class_sizes=[900] * 2, affinity={2: (1, 1), 3: (0, 1)}, form="all-or-nothing"
        ).sample()
