import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import hyperjit as hj
from tests.reference.roles import role_assortativity as twin
from tests.support import from_lists

annotated = st.lists(
    st.lists(st.tuples(st.integers(0, 4), st.sampled_from("abc")), max_size=4), max_size=6
)
numbers = st.sampled_from([0, 1, 2, 2.5, -7, 1e12, 1e12 + 1, 1e200])


def hypergraph(edges, num_nodes=5):
    roles = {"role": [role for edge in edges for _, role in edge]}
    return from_lists([[n for n, _ in edge] for edge in edges], num_nodes, incidence_attrs=roles)


def mail():
    """Senders write to people of their own age, and copy in anybody."""
    rng = np.random.default_rng(0)
    senders = rng.integers(40, size=150)
    members = zip(senders, senders ^ 1, (senders + rng.integers(2, 39, 150)) % 40, strict=True)
    edges = [list(zip(edge, ("tail", "head", "cc"), strict=True)) for edge in members]
    return hypergraph(edges, 40).with_attrs(node_attrs={"age": np.arange(40)})


@given(annotated, st.none() | st.lists(numbers, min_size=5, max_size=5), st.booleans())
def test_against_the_list_of_pairs(edges, values, ranked):
    result = hj.role_assortativity(hypergraph(edges), values, ranked=ranked)
    assert result.roles.tolist() == sorted({role for edge in edges for _, role in edge})
    for x, y in np.ndindex(result.values.shape):
        met, value = twin(edges, result.roles[x], result.roles[y], values, ranked)
        assert result.edges[x, y] == met
        assert_allclose(result.values[x, y], value, atol=1e-9)


def test_one_role_gives_the_uniform_assortativity():
    H = mail().undirected
    alike = H.with_attrs(incidence_attrs={"role": [0] * H.num_incidences})
    expected = hj.assortativity(H, "age", ranked=False).value
    assert hj.role_assortativity(alike, "age", ranked=False).values == pytest.approx(expected)


@pytest.mark.parametrize("null", [None, "label-permutation"])
def test_a_null_test_tells_the_roles_apart(null):
    tested = hj.null_test(mail(), hj.role_assortativity, "age", null=null, samples=39, rng=0)
    z = tested.to_frame().set_index(["role", "other_role"])["z"]
    assert z["head", "tail"] > 4
    assert abs(z["cc", "tail"]) < 3
    assert np.isnan(z["cc", "cc"])
    assert hj.plot(tested).has_data()


def test_a_node_without_a_value_can_be_dropped_from_its_edges():
    ages = dict(enumerate(range(39)))
    found = hj.role_assortativity(mail(), ages, missing="drop-nodes")
    trimmed = mail().select_nodes(range(39), edges="trim")
    assert_allclose(found.values, hj.role_assortativity(trimmed, "age").values)


def test_a_null_that_drops_roles_is_refused():
    with pytest.raises(hj.InputError, match="only AnnotatedConfiguration"):
        hj.null_test(mail(), hj.role_assortativity, null="configuration", samples=3)


def test_the_plot_has_a_row_for_each_pair_that_meets():
    ax = hj.plot(hj.role_assortativity(mail(), "age"))
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert names == ["cc and head", "cc and tail", "head and tail"]
