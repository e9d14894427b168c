"""Null models without a chain."""

from functools import partial

import numpy as np

from benchmarks.survey import Repeated, Sample, on
from hyperjit.models import (
    BetaModel,
    ChungLu,
    DKSeries,
    ErdosRenyi,
    LabelPermutation,
    RandomIncidence,
    SoftConfiguration,
)


def sample_of(fit, **options):
    return lambda H: Sample(fit(H, **options))


def likelihood_of(fit):
    return lambda H: partial(fit(H).log_likelihood, H)


def share(H, parts):
    return H.select_edges(np.arange(H.num_edges // parts))


def real_degrees(H):
    degrees = H.degrees * np.random.default_rng(0).uniform(0.9, 1.1, H.num_nodes)
    return ChungLu(degrees=degrees * (H.num_incidences / degrees.sum()), sizes=H.sizes)


def erdos_renyi(H, **options):
    edges = dict(zip(*np.unique(H.sizes, return_counts=True), strict=True))
    room = {1: H.num_nodes // 2}
    edges = {size: min(count, room.get(size, count)) for size, count in edges.items()}
    return ErdosRenyi(num_nodes=H.num_nodes, edges_by_size=edges, **options)


def beta_triples(H):
    with np.errstate(divide="ignore"):
        beta = np.log(H.degrees / H.num_incidences * (2 * H.num_incidences) ** (1 / 3))
    return BetaModel(beta={3: beta})


def greedy(level, parts):
    return lambda H: Sample(
        DKSeries.fit(share(H, parts).select_sizes(0, 100), node_level=level, attempts=1)
    )


def distances(H):
    part = share(H, 100)
    return Repeated(1 / 100, lambda: DKSeries.fit(part).distances(part))


CALLS = {
    "ErdosRenyi.fit": on(ErdosRenyi.fit),
    "ErdosRenyi.sample": sample_of(erdos_renyi),
    "ErdosRenyi.sample, microcanonical": sample_of(erdos_renyi, microcanonical=True),
    "ErdosRenyi.log_likelihood": likelihood_of(erdos_renyi),
    "RandomIncidence.fit": on(RandomIncidence.fit),
    "RandomIncidence.sample": sample_of(RandomIncidence.fit),
    "RandomIncidence.sample, microcanonical": sample_of(RandomIncidence.fit, microcanonical=True),
    "RandomIncidence.log_likelihood": likelihood_of(RandomIncidence.fit),
    "ChungLu.fit": on(ChungLu.fit),
    "ChungLu.sample": sample_of(ChungLu.fit),
    "ChungLu.sample, real degrees": sample_of(real_degrees),
    "ChungLu.log_likelihood": likelihood_of(ChungLu.fit),
    "SoftConfiguration.fit": on(SoftConfiguration.fit),
    "SoftConfiguration.sample": sample_of(SoftConfiguration.fit),
    "SoftConfiguration.log_likelihood": likelihood_of(SoftConfiguration.fit),
    "BetaModel.fit, layered": on(BetaModel.fit),
    "BetaModel.fit, general": on(BetaModel.fit, layered=False),
    "BetaModel.sample, layered": sample_of(BetaModel.fit),
    "BetaModel.log_likelihood, triples": likelihood_of(beta_triples),
    "LabelPermutation.sample": sample_of(LabelPermutation.fit),
    "DKSeries.sample, levels 0 and 0": sample_of(DKSeries.fit, node_level=0, edge_level=0),
    "DKSeries.sample, levels 1 and 1": sample_of(DKSeries.fit),
    "DKSeries.sample, level 2, 1 attempt, 1/10 of the edges up to size 100": greedy(2, 10),
    "DKSeries.sample, level 2.5, 1 attempt, 1/100 of the edges up to size 100": greedy(2.5, 100),
    "DKSeries.distances, 1/100 of the edges": distances,
}
