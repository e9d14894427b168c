"""Block models."""

import math
from functools import partial

import numpy as np

import hyperjit as hj
from benchmarks.survey import Repeated, Sample, on
from hyperjit import models

ITERATIONS = 3
PASSES = 1
BRIEF = {"restarts": 1, "max_iterations": ITERATIONS, "tolerance": 0, "rng": 0}
COMMUNITIES = 4


def counts_by_size(H):
    counts = np.bincount(H.sizes)
    return {size: counts[size].item() for size in np.flatnonzero(counts).tolist() if size > 1}


def memberships(H, count=COMMUNITIES):
    return np.random.default_rng(0).dirichlet(np.ones(count), H.num_nodes) * H.degrees[:, None]


def planted(H):
    class_sizes = np.bincount(np.unique(H.node_attrs["label"], return_inverse=True)[1])
    counts = counts_by_size(H)
    homogeneous = {size: 0.3 * (size < class_sizes.max() / 2) for size in counts}
    return models.HSBM.planted(
        class_sizes=class_sizes, edges_by_size=counts, homogeneous=homogeneous
    )


def cardinality(H):
    return models.CardinalityHSBM.fit(H, "label", reference=H.node_attrs["label"][:1].tolist()[0])


def hdcbm(H):
    """Weights within a factor of 4, so that no probability needs clipping."""
    theta = np.random.default_rng(0).uniform(0.5, 2, H.num_nodes)
    return models.HDCBM(
        labels=H.node_attrs["label"],
        theta=theta,
        affinity=models.HSBM.fit(H, "label").affinity,
        scale="expected",
        clip=True,
        nodes=H.node_table,
    )


def complex_of(H):
    """The faces of the first tenth of the edges, if of up to 4 nodes. Edges have 2^size faces."""
    first = H.select_edges(np.arange(max(H.num_edges // 10, 20)))
    return first.select_sizes(2, 4).downward_closure(min_size=2)


def simplicial(H):
    return models.SimplicialSBM.fit(complex_of(H), "label", form="all-or-nothing")


def hygmmsbm(H):
    counts, shares = counts_by_size(H), np.random.default_rng(0).dirichlet([1, 1], H.num_nodes)
    chances = {k: n / math.comb(H.num_nodes, k) for k, n in counts.items() if k <= 25}
    return models.HyGMMSBM(
        memberships=shares,
        affinity={size: (1.2 * chance, 0.9 * chance) for size, chance in chances.items()},
        form="all-or-nothing",
        uniform_edges={size: count for size, count in counts.items() if size > 25},
        nodes=H.node_table,
    )


def products(H, count=COMMUNITIES):
    counts = counts_by_size(H)
    expected = np.outer(list(counts.values()), np.full(count, 1 / count))
    return {"sizes": list(counts), "affinity": expected, "scale": "expected", "nodes": H.node_table}


def hypergraph_mt(H):
    return models.HypergraphMT(memberships=memberships(H), **products(H))


def omni(H):
    mixing = [[1, 0], [0, 1], [0.5, 0.5]]
    return models.OmniHypeSMT(memberships=memberships(H, 2), mixing=mixing, **products(H, 3))


def hymmsbm(H):
    return models.HyMMSBM(
        memberships=memberships(H),
        affinity=np.eye(COMMUNITIES) + 0.1,
        edges_by_size=counts_by_size(H),
        nodes=H.node_table,
    )


def two_groups(H):
    return [[2], list(range(3, H.sizes.max() + 1))]


def hypermosbm(H):
    matrix = (np.eye(COMMUNITIES) + 0.1) * H.num_edges / H.num_incidences**2 * 6
    return models.HyperMOSBM(
        memberships=memberships(H), affinity=[matrix] * 2, groups=two_groups(H), nodes=H.node_table
    )


def elca(H):
    return models.ELCA(
        memberships=(memberships(H) * COMMUNITIES / H.num_edges).clip(max=0.9),
        num_edges=H.num_edges,
        topic_weights=np.full(COMMUNITIES, 1 / COMMUNITIES),
        nodes=H.node_table,
    )


def labelled(kind, **options):
    return lambda H: kind.fit(H, "label", **options)


def sample(build):
    return lambda H: Sample(build(H))


def method(build, name, data=lambda H: H, **options):
    return lambda H: partial(getattr(build(H), name), data(H), **options)


def fit(kind, **options):
    return lambda H: Repeated(ITERATIONS, partial(kind.fit, H, **options, **BRIEF))


hsbm, degree_corrected = labelled(models.HSBM), labelled(models.DegreeCorrectedHSBM)

CALLS = {
    "HSBM.fit": on(models.HSBM.fit, "label"),
    "HSBM.fit, shape": on(models.HSBM.fit, "label", form="shape"),
    "HSBM.sample, planted": sample(planted),
    "HSBM.sample, table": sample(hsbm),
    "HSBM.log_likelihood": method(hsbm, "log_likelihood"),
    "HSBM.score_edges": method(hsbm, "score_edges"),
    "CardinalityHSBM.fit": lambda H: partial(cardinality, H),
    "CardinalityHSBM.sample": sample(cardinality),
    "DegreeCorrectedHSBM.fit": on(models.DegreeCorrectedHSBM.fit, "label"),
    "DegreeCorrectedHSBM.sample": sample(degree_corrected),
    "DegreeCorrectedHSBM.log_likelihood": method(degree_corrected, "log_likelihood"),
    "likelihood_modularity": on(hj.likelihood_modularity, "label"),
    "HDCBM.fit, 3 iterations": lambda H: Repeated(
        ITERATIONS, partial(models.HDCBM.fit, H, "label", max_iterations=ITERATIONS)
    ),
    "HDCBM.sample": sample(hdcbm),
    "HDCBM.log_likelihood": method(hdcbm, "log_likelihood"),
    "SimplicialSBM.fit, faces of a tenth": lambda H: partial(
        models.SimplicialSBM.fit, complex_of(H), "label"
    ),
    "SimplicialSBM.sample, faces of a tenth": sample(simplicial),
    "SimplicialSBM.log_likelihood, faces of a tenth": method(
        simplicial, "log_likelihood", complex_of
    ),
    "HyGMMSBM.fit, 1 iteration": on(models.HyGMMSBM.fit, **BRIEF | {"max_iterations": 1}),
    "HyGMMSBM.sample": sample(hygmmsbm),
    "HyGMMSBM.log_likelihood": method(hygmmsbm, "log_likelihood", approximate=True),
    "HypergraphMT.fit, 3 iterations": fit(models.HypergraphMT, num_communities=COMMUNITIES),
    "HypergraphMT.sample": sample(hypergraph_mt),
    "HypergraphMT.log_likelihood": method(hypergraph_mt, "log_likelihood"),
    "OmniHypeSMT.fit, 3 iterations": fit(models.OmniHypeSMT),
    "OmniHypeSMT.sample": sample(omni),
    "OmniHypeSMT.log_likelihood": method(omni, "log_likelihood"),
    "HyMMSBM.fit, 3 iterations": fit(models.HyMMSBM, num_communities=COMMUNITIES),
    "HyMMSBM.sample": sample(hymmsbm),
    "HyMMSBM.log_likelihood": method(hymmsbm, "log_likelihood"),
    "ConditionedHyMMSBM.sample, 1 pass": lambda H: Sample(
        models.ConditionedHyMMSBM(model=hymmsbm(H), start=H, passes=PASSES), PASSES
    ),
    "HyperMOSBM.fit, two groups, 3 iterations": lambda H: fit(
        models.HyperMOSBM, num_communities=COMMUNITIES, groups=two_groups(H)
    )(H),
    "HyperMOSBM.sample": sample(hypermosbm),
    "HyperMOSBM.log_likelihood": method(hypermosbm, "log_likelihood"),
    "ELCA.fit, 3 iterations": fit(models.ELCA),
    "ELCA.sample": sample(elca),
    "ELCA.log_likelihood": method(elca, "log_likelihood"),
    "ELCA.topics": method(elca, "topics"),
}
