"""Rewiring and null tests."""

import numpy as np

import hyperjit as hj
from benchmarks.survey import Sample, on, repeated
from hyperjit.models import AnnotatedConfiguration, Configuration, DirectedConfiguration

PASSES = 3
TWO = [hj.Call(hj.modularity, ("label",)), hj.Call(hj.assortativity)]


def directed(H):
    first = np.zeros(H.num_incidences, bool)
    first[H.indptr[:-1][H.sizes > 0]] = True
    return H.with_attrs(incidence_attrs={"role": np.array(["head", "tail"], object)[first * 1]})


def passes_of(model, data=lambda H: H, **options):
    return lambda H: Sample(model.fit(data(H), passes=PASSES, **options), PASSES)


CALLS = {
    "Configuration.fit": on(Configuration.fit),
    "Configuration.sample": lambda H: Sample(Configuration.fit(H)),
    "Configuration.sample, by size": lambda H: Sample(Configuration.fit(H, by_size=True)),
    "Configuration.sample, vertex, 3 passes": passes_of(Configuration, labelling="vertex"),
    "DirectedConfiguration.sample, 3 passes": passes_of(DirectedConfiguration, directed),
    "AnnotatedConfiguration.sample, 3 passes": passes_of(AnnotatedConfiguration, directed),
    "null_test, 3 samples": repeated(
        3, on(hj.null_test, hj.hypergraph_homophily, "label", samples=3, rng=0)
    ),
    "null_tests, 2 measures, 3 samples": repeated(3, on(hj.null_tests, TWO, samples=3, rng=0)),
}
