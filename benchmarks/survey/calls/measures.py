"""Measures and intervals."""

from functools import partial

import numpy as np

import hyperjit as hj
from benchmarks.survey import repeated
from hyperjit.core.hypergraph import with_members
from hyperjit.core.labels import resolve_labels

SIZES = range(1, 1001)  # a table has a row for each type of each size
RESAMPLES = {"samples": 3, "confidence": 0.5, "rng": 0, "progress": False}


def afresh(function, *args, data=lambda H: H, **options):
    """The call on a hypergraph whose degrees and memberships are not yet cached."""

    def prepare(H):
        H = data(H)
        return lambda: function(with_members(H, H.indices), *args, **options)

    return prepare


def labelled(function, **options):
    return afresh(function, "label", **options)


def method(measure, name):
    return lambda H: getattr(measure(H, "label"), name)


def first(share):
    return lambda H: H.select_edges(np.arange(round(share * H.num_edges)))


def closure(H):
    """Of edges of up to four nodes, with at most about as many incidences as the input."""
    return first(0.4)(H).select_sizes(2, 4).downward_closure()


def few_classes(H):
    """The later classes become one, since a step of exact walks is a pass for each four."""
    return H.with_attrs(node_attrs={"label": resolve_labels(H, "label")[1].codes.clip(max=10)})


def with_roles(H):
    roles = np.arange(H.num_incidences) - np.repeat(H.indptr[:-1], H.sizes)
    return H.with_attrs(incidence_attrs={"role": np.minimum(roles, 2)})


def added(H):
    counts = hj.type_counts(H, "label")
    return partial(sum, [counts, counts])


CALLS = {
    "type_counts": labelled(hj.type_counts),
    "TypeCounts, sum of two": added,
    "typed_degrees": labelled(hj.typed_degrees),
    "hypergraph_homophily": labelled(hj.hypergraph_homophily),
    "hypergraph_homophily, to_frame, sizes to 1,000": method(
        partial(hj.hypergraph_homophily, sizes=SIZES), "to_frame"
    ),
    "hypergraph_homophily, indices": method(hj.hypergraph_homophily, "indices"),
    "same_class_share": labelled(hj.same_class_share),
    "modularity": labelled(hj.modularity),
    "perplexity_homophily": labelled(hj.perplexity_homophily),
    "perplexity_homophily, 20 draws": labelled(
        hj.perplexity_homophily, method="monte-carlo", draws=20, rng=0
    ),
    "simplicial_homophily, of a closure": labelled(hj.simplicial_homophily, data=closure),
    "simplicial_class_homophily, of a tenth's closure": labelled(
        hj.simplicial_class_homophily, data=lambda H: closure(first(0.1)(H))
    ),
    "is_downward_closed": afresh(hj.is_downward_closed),
    "message_passing_homophily, 10 steps": repeated(21, labelled(hj.message_passing_homophily)),
    "message_passing_homophily, medians, 1 step": repeated(
        3,
        labelled(
            hj.message_passing_homophily,
            steps=1,
            node_aggregator="median",
            edge_aggregator="median",
        ),
    ),
    "message_passing_homophily, edge_scores": method(
        partial(hj.message_passing_homophily, steps=0), "edge_scores"
    ),
    "message_passing_homophily, to_frame, 1 step": method(
        partial(hj.message_passing_homophily, steps=1), "to_frame"
    ),
    "walk_segregation, 10 steps, at most 11 classes": repeated(
        20, labelled(hj.walk_segregation, data=few_classes)
    ),
    "walk_segregation, 2 walks of 10 steps": repeated(
        5, labelled(hj.walk_segregation, method="monte-carlo", walks=2, rng=0)
    ),
    "random_walks, 10 steps": repeated(2, afresh(hj.random_walks, rng=0)),
    "random_walks, clique, 10 steps": repeated(2, afresh(hj.random_walks, walk="clique", rng=0)),
    "assortativity, of degrees": afresh(hj.assortativity),
    "assortativity, top-2": afresh(hj.assortativity, "value", choice="top-2"),
    "nominal_assortativity": labelled(hj.nominal_assortativity),
    "dynamical_assortativity": afresh(hj.dynamical_assortativity),
    "role_assortativity, 3 roles": afresh(hj.role_assortativity, "value", data=with_roles),
    "projection_homophily, sizes to 1,000": labelled(
        hj.projection_homophily, data=lambda H: H.select_sizes(0, 1000)
    ),
    "projection_homophily, weighted": labelled(hj.projection_homophily, weighted=True),
    "clique_projection, sizes to 20": afresh(
        hj.clique_projection, data=lambda H: H.select_sizes(2, 20)
    ),
    "intersection_profile": afresh(hj.intersection_profile),
    "overlap_table, a tenth": afresh(hj.overlap_table, data=first(0.1)),
    "bootstrap, modularity, 3 samples": repeated(
        4, afresh(hj.bootstrap, hj.modularity, "label", **RESAMPLES)
    ),
    "bootstrap, hypergraph_homophily, sizes to 1,000, 3 samples": repeated(
        4, afresh(hj.bootstrap, hj.hypergraph_homophily, "label", sizes=SIZES, **RESAMPLES)
    ),
}
