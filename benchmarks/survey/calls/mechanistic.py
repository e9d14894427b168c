"""Mechanistic models."""

from functools import partial

import numpy as np

from benchmarks.survey import Repeated, Sample
from hyperjit.core.labels import resolve_labels
from hyperjit.models import (
    H3,
    HABCD,
    GroupAttractiveness,
    ModularAttachment,
    NoAH,
    PreferentialAttachment,
    StochasticBlockHypergraph,
)
from hyperjit.models.mechanistic.habcd.model import MAX_SIZE


def labels_of(H):
    return resolve_labels(H, "label", "error")[1]


def size_counts(H):
    return dict(zip(*np.unique(H.sizes, return_counts=True), strict=True))


def mean_size(H):
    return H.num_incidences / H.num_edges


def preferential(H):
    new_node = min(H.num_nodes / H.num_edges, 1)
    return PreferentialAttachment(num_steps=H.num_edges, new_node=new_node, sizes=size_counts(H))


def modular(H):
    steps = H.num_nodes + H.num_edges
    return ModularAttachment(
        num_steps=steps,
        new_node=H.num_nodes / steps,
        class_shares=labels_of(H).class_sizes,
        part_sizes=size_counts(H),
    )


def stochastic_block(H):
    labels, recruits = labels_of(H), (mean_size(H) - 1) / 2
    return StochasticBlockHypergraph(
        labels=labels.codes,
        num_edges=H.num_edges,
        within=recruits / labels.class_sizes.max(),
        between=recruits / H.num_nodes,
    )


def habcd(H):
    volumes = {size: size * count for size, count in size_counts(H).items() if size <= MAX_SIZE}
    sizes = labels_of(H).class_sizes
    degrees = np.minimum(H.degrees, sizes.max() // 2)
    return HABCD(degrees=degrees, class_sizes=sizes, volume_by_size=volumes)


def noah(H, width=4, parts=1):
    return NoAH(
        attributes=np.random.default_rng(0).random((H.num_nodes, width)) < 0.5,
        num_edges=H.num_edges // parts,
        mean_size=mean_size(H),
    )


def noah_fit(H):
    return Repeated(2, partial(NoAH.fit, H, "label", hitting_sets=1, max_iterations=1, rng=0))


def agents(H):
    turns = H.num_incidences
    return GroupAttractiveness(num_nodes=H.num_nodes, num_steps=turns // H.num_nodes)


def h3_fit(H):
    return partial(H3.fit, H, labels_of(H).codes % 2)


def sample_of(build, **options):
    return lambda H: Sample(build(H, **options))


CALLS = {
    "PreferentialAttachment.sample": sample_of(preferential),
    "ModularAttachment.sample": sample_of(modular),
    "H3.fit, two classes": h3_fit,
    "H3.sample, parallel edges kept": lambda H: Sample(h3_fit(H)(duplicates="keep")),
    "H3.sample, defaults": lambda H: Sample(H3(class_sizes=[H.num_incidences // 22] * 2)),
    "StochasticBlockHypergraph.sample": sample_of(stochastic_block),
    "HABCD.sample": sample_of(habcd),
    "NoAH.sample, 4 attributes": sample_of(noah),
    "NoAH.sample, 16 attributes, 1/30 of the edges": sample_of(noah, width=16, parts=30),
    "NoAH.fit, 1 hitting set, 1 iteration": noah_fit,
    "NoAH.log_likelihood, 4 attributes": lambda H: partial(noah(H).log_likelihood, H),
    "GroupAttractiveness.sample, a turn for each incidence": lambda H: Repeated(
        1, Sample(agents(H))
    ),
}
