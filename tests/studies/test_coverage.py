"""The default intervals cover the mean over data sets, and are not much wider than they need be."""

from functools import cache, partial

import numpy as np
import pytest
from scipy.stats import binomtest

import hyperjit as hj
from tests.studies.scenarios import FOR_INTERVALS
from tests.support import data_set


def new_people(rng, *, people=200, edges=1000, sizes=(2, 3), odds=1, tastes=0, minority=0.35):
    """Independent edges. A random host picks guests by activity, and alike ones by its own odds."""
    labels = rng.permutation(people) < minority * people
    activity = rng.lognormal(0, 0.6, people)
    own_odds = odds * rng.lognormal(0, tastes, people)
    hosts = rng.choice(people, edges, p=activity / activity.sum())
    appeal = activity * np.where(labels[hosts, None] == labels, own_odds[hosts, None], 1)
    clocks = rng.exponential(size=appeal.shape) / appeal
    clocks[np.arange(edges), hosts] = 0
    size = np.resize(sizes, edges)
    members = np.argsort(clocks)[np.arange(people) < size[:, None]]
    return hj.Hypergraph.from_csr(np.cumsum([0, *size]), members, num_nodes=people), labels


def teams(rng):
    """Sixty teams of five, each of which meets ten times."""
    H = hj.Hypergraph.from_csr(np.arange(601) * 5, np.tile(np.arange(300), 10))
    return H, rng.permutation(300) < 120


@cache
def structure(name):
    H = data_set(name)
    return hj.Hypergraph.from_csr(H.indptr, H.indices, num_nodes=H.num_nodes)


def dealt(name, rng):
    H = structure(name)
    return H, rng.permutation(H.num_nodes) < 0.4 * H.num_nodes


REAL = "hospital-lyon", "SN-congress-bills", "contact-high-school"
SCENARIOS = {
    "no preference": new_people,
    "strong preference": partial(new_people, odds=8),
    "unequal tastes": partial(new_people, edges=3000, odds=2, tastes=1.5),
    "large edges": partial(new_people, people=400, edges=300, sizes=(20,)),
    "large edges, strong preference": partial(
        new_people, people=400, edges=300, sizes=(20,), odds=8
    ),
    "rare rows": partial(new_people, edges=400, minority=0.07),
    "teams": teams,
    **{name: partial(dealt, name) for name in REAL},
}


def alike_ends(H, labels):
    """A user's own function: the share of edges whose first and last members are alike."""
    return np.mean(labels[H.indices[H.indptr[:-1]]] == labels[H.indices[H.indptr[1:] - 1]])


def ages(labels):
    return labels + np.random.default_rng(np.flatnonzero(labels)).normal(size=len(labels))


MEASURES = {
    "ratio": lambda labels: (hj.hypergraph_homophily, labels),
    "counts": lambda labels: (hj.type_counts, labels),
    "share": lambda labels: (hj.same_class_share, labels),
    "perplexity": lambda labels: (hj.perplexity_homophily, labels),
    "modularity": lambda labels: (hj.modularity, labels),
    "nominal": lambda labels: (hj.nominal_assortativity, labels),
    "numeric": lambda labels: (hj.assortativity, ages(labels)),
    "degree": lambda labels: (hj.assortativity,),
    "own": lambda labels: (alike_ends, labels),
}


def watched(result, fields):
    """The overall value, or else the minority's most one-sided common row at the smallest size."""
    if result.overall:
        return [getattr(result.overall, field) for field in fields]
    size = result.keys["size"]
    rows = np.flatnonzero((result.keys["class"] == 1) & (size == size[size > 1].min()))
    return [getattr(result, field)[rows[min(len(rows), 12) - 1]] for field in fields]


def count_and_exact_width(H, labels, copies):
    """The count in the watched row, and the width of its exact binomial interval."""
    size = H.sizes[H.sizes > 1].min()
    types = np.add.reduceat(labels[H.indices].astype(int), H.indptr[:-1])[H.sizes == size]
    count = np.count_nonzero(types == min(size, 12))
    low, high = binomtest(count // copies, len(types) // copies).proportion_ci()
    return count, (high - low) * len(types)


def by_bootstrap(H, measure, attribute, **options):
    result = hj.bootstrap(H, measure, *attribute, **options)
    return watched(result, ("observed", "observed", "low", "high"))


def by_test(H, measure, attribute, **options):
    name = "values" if measure is hj.assortativity else "labels"
    result = hj.null_test(H, measure, **{name: attribute[0]}, **options)
    return watched(result, ("observed", "excess", "low", "high"))


def coverage_and_width(interval, scenario, measure, runs, **options):
    """The width is relative to that of the interval, alike in all runs, that covers in 95%.

    No interval that covers a count of 0 can be that narrow. So a row of under ten distinct edges
    is judged against the exact binomial interval instead, where that is wider.
    """
    rng, found, copies = np.random.default_rng(0), [], 10 if scenario is teams else 1
    for run in range(runs):
        H, labels = scenario(rng)
        function, *attribute = MEASURES[measure](labels)
        row = interval(H, function, attribute, rng=run, threads=1, progress=False, **options)
        found.append([*row, *count_and_exact_width(H, labels, copies)])
    observed, estimate, low, high, count, exact = np.transpose(found)
    target = estimate.mean()
    needed = 2 * np.quantile(abs(estimate - target), 0.95)
    if measure in ("ratio", "counts") and count.mean() < 10 * copies:
        needed = max(needed, exact.mean() * observed.mean() / count.mean())
    return np.mean((low <= target) & (target <= high)), np.mean(high - low) / needed


def with_new_class_sizes(name, rng):
    H = FOR_INTERVALS[name](rng)[0]
    return H, H.node_attrs["label"] == "A"


@pytest.mark.parametrize(
    "scenario", ["unequal tastes", "large edges, strong preference", "teams", "hospital-lyon"]
)
def test_coverage_and_width_in_brief(scenario):
    coverage, width = coverage_and_width(by_bootstrap, SCENARIOS[scenario], "own", 60, samples=199)
    assert coverage >= 0.9
    assert width <= 1.6


def test_resampling_edges_alone_would_not_cover():
    assert coverage_and_width(by_bootstrap, teams, "own", 60, samples=39, resample="edges")[0] < 0.7


def test_the_excess_in_brief():
    data = partial(with_new_class_sizes, "a strong preference")
    coverage, width = coverage_and_width(by_test, data, "counts", 40, samples=128)
    assert coverage >= 0.9
    assert width <= 1.6


def cases(scenarios, measures, misses):
    """A known miss is an expected failure. One that is close to its limit may also pass."""
    for scenario in scenarios:
        for measure in measures:
            # Dealing labels does not change the degrees, so there is nothing to cover.
            if measure != "degree" or scenario not in (*REAL, "teams"):
                marks = [
                    pytest.mark.xfail(reason=reason, raises=AssertionError, strict=False)
                    for where, which, reason in misses
                    if scenario in where and measure in which
                ]
                yield pytest.param(scenario, measure, marks=marks)


NOISY = "too wide: the variance between people is noisy, and cannot go below 0"
BOOTSTRAP_MISSES = [
    (["large edges"], ["degree"], "too wide, at 1.74: degrees counted again add their own noise"),
    (["large edges, strong preference"], ["numeric"], NOISY),
    (["hospital-lyon"], ["modularity", "nominal"], "too wide, at 1.62 and 1.61"),
    (["rare rows"], ["perplexity"], "covers in 87.5%: the index rests on a handful of edges"),
    (["SN-congress-bills"], ["numeric"], NOISY),
]
EXCESS_MISSES = [
    (["a strong preference"], ["share"], "too wide, at 1.61: classmates' effects count twice"),
    (
        ["no preference", "a small minority", *REAL],
        ["own"],
        "too wide: resampled edges keep the noise in the classes' activity",
    ),
    (
        ["hospital-lyon"],
        ["counts", "perplexity", "modularity", "nominal"],
        "too wide: it includes noise that the control for time removes",
    ),
    (["SN-congress-bills"], ["modularity"], "too wide, at 1.63"),
    (["SN-congress-bills"], ["numeric"], NOISY),
]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scenario", "measure"), list(cases(SCENARIOS, MEASURES, BOOTSTRAP_MISSES))
)
def test_coverage_and_width(scenario, measure):
    coverage, width = coverage_and_width(
        by_bootstrap, SCENARIOS[scenario], measure, 200, samples=999
    )
    assert coverage >= 0.9
    assert width <= 1.6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scenario", "measure"),
    list(
        cases(FOR_INTERVALS, [m for m in MEASURES if m not in ("degree", "ratio")], EXCESS_MISSES)
    ),
)
def test_coverage_and_width_of_the_excess(scenario, measure):
    data = partial(with_new_class_sizes, scenario)
    coverage, width = coverage_and_width(by_test, data, measure, 200, samples=128)
    assert coverage >= 0.9
    assert width <= 1.6
