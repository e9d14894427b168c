"""Geometric and spatial models."""

from functools import partial

import numpy as np

import hyperjit as hj
from benchmarks.survey import Repeated, Sample
from hyperjit.models import (
    HEM,
    EuclideanDistance,
    HyperbolicDistance,
    HyperbolicNeighbours,
    HyperLSM,
    LatentIncidence,
    RandomSpatial,
    SpatialClusters,
)

INDEPENDENT_EDGES = HyperLSM, HEM, EuclideanDistance, HyperbolicDistance
SHARE, ITERATIONS = 60_000, 10


def mean_degree(H):
    """That of the data, as far as distinct edges among so few nodes can give it."""
    return min(H.num_incidences / H.num_nodes, H.num_nodes / 30)


def like(kind, H):
    """A model with the nodes and the density of `H`, and its classes up to 8."""
    fields = {"num_nodes": H.num_nodes, "num_classes": min(len(set(H.node_attrs["label"])), 8)}
    if kind is LatentIncidence:
        return kind(num_edges=H.num_edges, mean_size=H.sizes.mean(), **fields)
    return kind(mean_degree=mean_degree(H), **fields)


def share_of(H):
    """The first edges, up to `SHARE` incidences, and only their nodes."""
    indptr = H.indptr[H.indptr <= SHARE]
    nodes, indices = np.unique(H.indices[: indptr[-1]], return_inverse=True)
    labels = {"label": H.node_attrs["label"][nodes]}
    return hj.Hypergraph.from_csr(indptr, indices, node_attrs=labels)


def sample(kind, H):
    return Sample(like(kind, H))


def fit(kind, H):
    part = share_of(H)
    passes = ITERATIONS * part.num_incidences / H.num_incidences
    return Repeated(passes, partial(kind.fit, part, max_iterations=ITERATIONS, rng=0))


def score_edges(kind, H):
    model = like(kind, H).fix(rng=0)
    candidates = hj.Hypergraph.from_csr(H.indptr, H.indices, num_nodes=H.num_nodes)
    return partial(model.score_edges, candidates)


def on_a_sample(kind, method, H):
    part = share_of(H)
    model = like(kind, part).fix(rng=0)
    drawn = model.sample(rng=0)
    return Repeated(drawn.num_incidences / H.num_incidences, partial(getattr(model, method), drawn))


def neighbours(H):
    low = min(10, H.num_nodes // 10)
    return Sample(
        HyperbolicNeighbours(num_nodes=H.num_nodes, mean_degree=mean_degree(H), min_size=low)
    )


def random_spatial(H, **fields):
    """With a sixth of the edges, at the default reach."""
    return Sample(RandomSpatial(num_nodes=H.num_nodes, num_edges=H.num_edges // 6, **fields))


def clusters(H):
    counts = np.minimum(H.degrees // 2, min(1000, H.num_nodes - 1))
    return Sample(SpatialClusters(num_nodes=H.num_nodes, neighbours=counts))


CALLS = {
    **{
        f"{kind.__name__}.sample": partial(sample, kind)
        for kind in (*INDEPENDENT_EDGES, LatentIncidence)
    },
    "HyperbolicNeighbours.sample": neighbours,
    "RandomSpatial.sample, a sixth of the edges": random_spatial,
    "SpatialClusters.sample, up to 1,000 neighbours": clusters,
    **{
        f"{kind.__name__}.fit, 60,000 incidences, 10 iterations": partial(fit, kind)
        for kind in (*INDEPENDENT_EDGES, LatentIncidence)
    },
    **{f"{kind.__name__}.score_edges": partial(score_edges, kind) for kind in INDEPENDENT_EDGES},
    "LatentIncidence.score_edges, 60,000 incidences": partial(
        on_a_sample, LatentIncidence, "score_edges"
    ),
    **{
        f"{kind.__name__}.log_likelihood, 60,000 incidences": partial(
            on_a_sample, kind, "log_likelihood"
        )
        for kind in (*INDEPENDENT_EDGES, LatentIncidence)
    },
}
