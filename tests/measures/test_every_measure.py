"""What all eight families share: names and order do not matter, and every study takes them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hyperjit as hj
from hyperjit.core.protocol import declaration

MEASURES = [
    hj.type_counts,
    hj.hypergraph_homophily,
    hj.same_class_share,
    hj.perplexity_homophily,
    hj.simplicial_homophily,
    hj.simplicial_class_homophily,
    hj.message_passing_homophily,
    hj.walk_segregation,
    hj.assortativity,
    hj.nominal_assortativity,
    hj.dynamical_assortativity,
    hj.modularity,
    hj.projection_homophily,
]
every_measure = pytest.mark.parametrize("measure", MEASURES)


def example():
    """A simplicial complex with three classes, which mostly keep apart, and an isolated node."""
    rng = np.random.default_rng(0)
    tops = [rng.choice(8, size, replace=False) + 8 * (size % 3) for size in [2, 3, 4] * 3]
    tops += [rng.choice(24, size, replace=False) for size in [2, 3] * 4]
    attrs = {"label": np.arange(25) // 8 % 3, "age": np.arange(25) // 2}
    return hj.Hypergraph(tops, nodes=range(25), node_attrs=attrs).downward_closure()


def arguments(measure):
    return {"labels": ["label"], "values": ["age"], None: []}[declaration(measure).takes]


def cells(measure, H):
    """The default statistic by its keys."""
    declared, table = declaration(measure), measure(H, *arguments(measure)).to_frame()
    return table.set_index(list(declared.keys))[
        declared.statistic if declared.statistic in table else "contribution"
    ]


@every_measure
def test_nothing_changes_when_nodes_edges_and_class_names_are_permuted(measure):
    H, rng = example(), np.random.default_rng(1)
    edges = [rng.permutation(H.to_lists()[e]) for e in rng.permutation(H.num_edges)]
    renamed = dict(enumerate((H.node_attrs["label"] + 1) % 3))
    attrs = {"label": renamed, "age": dict(enumerate(H.node_attrs["age"]))}
    shuffled = hj.Hypergraph(edges, nodes=rng.permutation(25), node_attrs=attrs)
    expected, found = cells(measure, H), cells(measure, shuffled)
    if "class" in found.index.names:
        found = found.rename({0: 2, 1: 0, 2: 1}, level="class")
    assert len(found) == len(expected) > 0
    assert_allclose(found[expected.index], expected, atol=1e-12)


@every_measure
def test_a_node_on_both_sides_of_a_directed_edge_counts_once(measure):
    H = example()
    edges = [[*edge, edge[0]] for edge in H.to_lists()]
    roles = [role for edge in edges for role in ["tail"] * (len(edge) - 1) + ["head"]]
    directed = hj.Hypergraph(
        edges, nodes=range(25), node_attrs=H.node_attrs, incidence_attrs={"role": roles}
    )
    assert_allclose(cells(measure, directed), cells(measure, H))


@every_measure
@pytest.mark.parametrize(
    ("edges", "num_nodes"), [([], 0), ([], 2), ([[]], 0), ([[], [0]], 1), ([[0, 1]], 2)]
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_degenerate_input_gives_a_table_in_every_study(measure, edges, num_nodes):
    attrs = {"label": ["one"] * num_nodes, "age": [1] * num_nodes}
    H = hj.Hypergraph(edges, nodes=range(num_nodes), node_attrs=attrs)
    results = [
        measure(H, *arguments(measure)),
        hj.null_test(H, measure, *arguments(measure), samples=2, rng=0),
    ]
    if declaration(measure).resampling:
        results.append(hj.bootstrap(H, measure, *arguments(measure), samples=3, confidence=0.5))
    for result in results:
        assert not np.isinf(result.to_frame().select_dtypes("number").to_numpy(float)).any()
        assert repr(result).startswith(result.summary())


@pytest.mark.parametrize(
    ("measure", "null"),
    [
        (hj.simplicial_homophily, "label-permutation"),
        (hj.simplicial_class_homophily, "label-permutation"),
        *(
            (measure, null)
            for null in ("configuration", "label-permutation")
            for measure in (
                hj.message_passing_homophily,
                hj.walk_segregation,
                hj.assortativity,
                hj.nominal_assortativity,
                hj.projection_homophily,
            )
        ),
    ],
)
def test_a_null_test_sees_the_planted_classes_as_a_plain_call_on_each_sample_would(measure, null):
    H, given, options = example(), arguments(measure), {"null": null, "samples": 39, "rng": 0}
    tested = hj.null_test(H, measure, *given, **options)
    plain = hj.null_test(H, lambda sample: measure(sample, *given), **options)
    for column in ("observed", "null_mean", "null_sd", "p_value"):
        assert_allclose(getattr(tested, column), getattr(plain, column), atol=1e-12)
    assert_allclose(tested.observed, cells(measure, H))
    assert (tested.overall.z if tested.overall else np.nanmax(tested.z)) > 3


@pytest.mark.parametrize("measure", [hj.assortativity, hj.dynamical_assortativity])
def test_degree_measures_follow_the_degrees_of_each_sample(measure):
    H = example()
    relabelled = hj.null_test(H, measure, null="label-permutation", samples=9, rng=0)
    assert_allclose(relabelled.null_mean, relabelled.observed)
    assert (hj.null_test(H, measure, samples=9, rng=0).null_sd[:2] > 0).all()
