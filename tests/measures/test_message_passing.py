import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import hyperjit as hj
from tests.reference import message_passing as twin
from tests.support import data_set, from_lists, labelled_edge_lists

aggregators = st.sampled_from(list(twin.AGGREGATORS))
PATH = hj.Hypergraph([["a", "b"], ["b", "c"]], nodes=["a", "b", "c", "alone"])


@given(labelled_edge_lists(repeats=True), aggregators, aggregators, st.integers(0, 3))
def test_scores_match_the_twin(drawn, over_edges, over_members, steps):
    edges, labels = drawn
    result = hj.message_passing_homophily(
        from_lists(edges, len(labels)),
        labels,
        steps=steps,
        node_aggregator=over_edges,
        edge_aggregator=over_members,
    )
    node_scores, edge_scores = twin.scores(edges, labels, steps, over_edges, over_members)
    assert_allclose(result.node_scores, node_scores, rtol=1e-12)
    for step in {0, steps}:
        rows = result.edge_scores(step).to_numpy().tolist()
        assert {(e, c): score for e, c, score in rows} == pytest.approx(edge_scores[step])


@pytest.mark.parametrize("aggregator", twin.AGGREGATORS)
@pytest.mark.parametrize("chunk", [20, 100])
def test_long_rows_split_over_threads_match_the_twin(aggregator, chunk, monkeypatch):
    monkeypatch.setattr("hyperjit.engine.ragged.CHUNK_VALUES", chunk)
    rng = np.random.default_rng(0)
    edges = [rng.choice(60, size, replace=False).tolist() for size in rng.integers(0, 50, 80)]
    labels = rng.integers(2, size=61).tolist()
    options = {"steps": 2, "node_aggregator": aggregator, "edge_aggregator": aggregator}
    result = hj.message_passing_homophily(from_lists(edges, 61), labels, threads=3, **options)
    node_scores, edge_scores = twin.scores(edges, labels, **options)
    assert_allclose(result.node_scores, node_scores, rtol=1e-12)
    table = result.edge_scores(2)
    assert table["edge"].is_monotonic_increasing
    assert {(e, c): s for e, c, s in table.to_numpy().tolist()} == pytest.approx(edge_scores[2])


def test_delta_counts_moves_below_mu_among_nodes_in_edges():
    result = hj.message_passing_homophily(PATH, list("xxyx"), steps=2)
    # From step 0 to 1 the nodes move by 1/8, 1/16 and 0; then by 1/32, 1/64 and 0.
    assert result.delta(1 / 8).tolist() == [2 / 3, 1]
    assert result.delta(1 / 16).tolist() == [1 / 3, 1]
    assert result.delta(0).tolist() == [0, 0]


def test_the_table_names_nodes_and_classes():
    table = hj.message_passing_homophily(PATH, list("xxyx"), steps=1).to_frame()
    assert table.iloc[5].tolist() == [1, "b", "x", 0.8125]
    assert table["node"][table["score"].isna()].tolist() == ["alone", "alone"]


@pytest.mark.parametrize(
    ("name", "mean"),
    [
        ("contact-high-school-classes", 0.87071931),
        ("SN-congress-bills", 0.66159217),
        ("congress-bills", 0.70013750),
        ("walmart-trips", 0.56300245),
    ],
)
def test_known_answers(name, mean):
    result = hj.message_passing_homophily(data_set(name), "label", steps=2)
    assert result.value == pytest.approx(mean, abs=1e-8)


def test_bad_arguments_are_named():
    with pytest.raises(hj.InputError, match="steps must be a whole number from 0"):
        hj.message_passing_homophily(PATH, [0] * 4, steps=-1)
    with pytest.raises(hj.InputError, match=r"edge_aggregator must be one of 'mean'.*not 'sum'"):
        hj.message_passing_homophily(PATH, [0] * 4, edge_aggregator="sum")
    with pytest.raises(hj.LimitError, match="1,000,000 steps of message passing"):
        hj.message_passing_homophily(from_lists([], 10**4), [0] * 10**4, steps=10**6)
    result = hj.message_passing_homophily(PATH, [0] * 4, steps=2)
    with pytest.raises(hj.InputError, match="step must be a whole number from 0 to 2"):
        result.edge_scores(3)
    with pytest.raises(hj.InputError, match="mu must be a number"):
        result.delta(-0.1)
