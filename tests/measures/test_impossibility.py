"""Two classes cannot both show strict homophily (Veldt, Benson and Kleinberg 2023)."""

from math import comb

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

import hyperjit as hj


@st.composite
def two_class_scores(draw):
    """The complete hypergraph, where every ratio is exactly 1, with a few counts changed."""
    size = draw(st.integers(2, 7))
    first, second = draw(st.integers(size, 40)), draw(st.integers(size, 40))
    rows = []
    for t in range(size + 1):
        change = draw(st.sampled_from([0, 0, -1, 1, 1000]))
        count = comb(first, t) * comb(second, size - t) + change
        rows += [("a", size, t, count), ("b", size, size - t, count)]
    table = pd.DataFrame(rows, columns=["class", "size", "type", "count"])
    return size, hj.hypergraph_homophily(hj.TypeCounts.from_table(table, {"a": first, "b": second}))


@settings(max_examples=150)
@given(two_class_scores())
def test_both_classes_cannot_show_majority_or_monotonic_homophily(drawn):
    size, scores = drawn
    indices = scores.indices()
    for kind in ("majority", "monotonic"):
        if len(indices) == 2 and indices[f"{kind}_homophily"].all():
            # Possible at an even size only, and then neither class's run reaches the even split.
            assert size % 2 == 0
            assert indices[f"{kind}_index"].tolist() == [size // 2] * 2


def test_at_an_even_size_both_classes_can_stop_just_short_of_the_even_split():
    H = hj.Hypergraph([[0, 1], [2, 3]])
    indices = hj.hypergraph_homophily(H, list("aabb")).indices()
    assert indices[["majority_homophily", "monotonic_homophily"]].to_numpy().all()
