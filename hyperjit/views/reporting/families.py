"""One section for each family of measures."""

import math
from functools import partial
from typing import Any

import numpy as np

from hyperjit import measures
from hyperjit.core.errors import InputError, LimitError
from hyperjit.core.labels import resolve_roles
from hyperjit.core.result import Columns
from hyperjit.measures.undefined import defined_mean
from hyperjit.studies.verdict.questions import DETAILED_CLASSES
from hyperjit.views.marks import heaviest, rows_height
from hyperjit.views.plotting import plot
from hyperjit.views.reporting.section import (
    CaptionedTable,
    Chart,
    NotApplicable,
    Scores,
    Section,
    Subject,
)
from hyperjit.views.style import shortened

_STEPS = 10
_SHOWN_STEPS = (0, 2, 10)
_TAUS = {"majority": 0, "quadratic": 2, "strict": math.inf}
_LARGEST_TABLED_SIZE = 25
_MOST_STEPS = 6e10
_TESTED_ROLE_PAIRS = 6
_FEW_EDGES = (
    "Each size has its own baseline, so one with very few edges scores near 0 whatever its "
    "members. Such sizes are marked as degenerate."
)


def composition(subject: Subject) -> Section:
    result = subject.call(measures.hypergraph_homophily, subject.classes)(subject.H)
    counts, occurring = result.counts, subject.H.layout.size_counts
    activity = np.bincount(counts.class_index, counts.type * counts.count)
    classes = counts.classes[np.argsort(-activity, kind="stable")[:DETAILED_CLASSES]]
    sizes = np.flatnonzero(occurring[2:]) + 2
    tabled = sizes[sizes <= max(_LARGEST_TABLED_SIZE, sizes[0])]
    drawn = np.unique(tabled[[np.abs(tabled - size).argmin() for size in (3, 6)]]).tolist()
    indices = result.indices(sizes=tabled, classes=classes)
    scores = result.to_frame(sizes=drawn, classes=classes).drop(columns="log_ratio")
    which = f" of the {len(classes)} largest classes" if len(classes) < len(counts.classes) else ""
    caption = "Above 1, the class is in such edges more often than in uniformly random ones."
    return Section(
        "Hypergraph homophily",
        [
            "How often each class finds itself alone, in a minority or in a majority (Veldt, "
            "Benson and Kleinberg 2023). Unlike the verdict's null, this baseline ignores degrees. "
            "The majority index counts down from one-class edges for as long as the ratio is "
            "above 1, and the monotonic index for as long as it falls."
        ],
        [Chart(caption, partial(plot, result, size=size), wide=len(classes) > 4) for size in drawn],
        [
            CaptionedTable(f"Scores{which}, at the sizes drawn", _columns(scores)),
            CaptionedTable(f"Indices{which}, up to size {tabled[-1]}", _columns(indices)),
        ],
    )


def perplexity(subject: Subject) -> Section:
    H, call = subject.H, subject.call(measures.perplexity_homophily, subject.classes)
    result = call(H)
    if math.isnan(result.value):
        raise NotApplicable("at no edge size is more than one class present")
    return Section(
        "Perplexity",
        [
            "How much less diverse edges are than groups drawn by degree: 0 is chance, and 1 is "
            "one class in every edge (Kumar, Saxena and Meena 2025). " + _FEW_EDGES
        ],
        [Chart("", partial(plot, result), wide=True, height=2.6)],
        [CaptionedTable("Index and baseline perplexity by size", result.columns())],
        [Scores({"Perplexity-homophily index": result.value}, call, 10 * H.num_incidences)],
    )


def modularity(subject: Subject) -> Section:
    H, scores = subject.H, []
    counts = subject.call(measures.type_counts, subject.classes)(H)
    for name, tau in _TAUS.items():
        observed = {f"Modularity, {name} (tau = {tau})": measures.modularity(counts, tau=tau).value}
        call = subject.call(measures.modularity, subject.classes, tau=tau)
        scores.append(Scores(observed, call, 20 / len(_TAUS) * H.num_incidences))
    result = measures.modularity(counts)
    return Section(
        "Modularity",
        [
            "The weighted share of edges in which one class has a majority, less the share that "
            "degrees predict (Kamiński, Misiorek, Prałat and Théberge 2024). Here tau = 2."
        ],
        [Chart("", partial(plot, result), wide=True, height=2.6)],
        scores=scores,
    )


def message_passing(subject: Subject) -> Section:
    H, labels = subject.H, subject.classes

    def scores(result: Any) -> dict[str, float]:
        name = "Message passing, mean node score at step"
        return {f"{name} {step}": defined_mean(result.node_scores[step]) for step in _SHOWN_STEPS}

    call = subject.call(measures.message_passing_homophily, labels, steps=_STEPS, statistic=scores)
    result, steps = call(H), 8 * _STEPS * H.num_incidences
    return Section(
        "Message passing",
        [
            "The share of a node's surroundings that is in its class, looking further out at each "
            "step (Telyatnikov et al. 2024)."
        ],
        [Chart("", partial(plot, result), wide=True)],
        scores=[Scores(scores(result), call, steps)],
    )


def walks(subject: Subject) -> Section:
    H, labels = subject.H, subject.classes
    exact = 2 * _STEPS * (H.num_incidences + H.num_nodes) * (labels.num_classes + 4)
    sampled = 10 * _STEPS * 100 * H.num_nodes
    method = "exact" if exact <= max(_MOST_STEPS, sampled) else "monte-carlo"
    _refuse_if_slow(min(exact, sampled))
    options: dict[str, Any] = {"method": method, "rng": subject.seed, "length": _STEPS}

    def scores(result: Any) -> dict[str, float]:
        return {
            f"Walks of {_STEPS} steps, mean {name}-wise score": defined_mean(getattr(result, name))
            for name in ("meet", "jump")
        }

    call = subject.call(measures.walk_segregation, labels, statistic=scores, **options)
    result = call(H)
    return Section(
        "Random walks",
        [
            "The share of a walk's visits that are to the class it started in (meet-wise), and of "
            "its steps that stay in one class (jump-wise; Failla, Rossetti and Cauteruccio 2025). "
            + ("Scores are exact." if method == "exact" else "Each node starts 100 walks.")
        ],
        [Chart("", partial(plot, result), wide=True, height=rows_height(labels.num_classes))],
        scores=[Scores(scores(result), call, exact if method == "exact" else sampled)],
        cuts=["walks are sampled rather than exact"] * (method != "exact"),
    )


def nominal_assortativity(subject: Subject) -> Section:
    H, call = subject.H, subject.call(measures.nominal_assortativity, subject.classes)
    result = call(H)
    return Section(
        "Nominal assortativity",
        [
            "How much more often than chance two members of an edge share a class, where 1 is "
            "always. Each edge has the same weight (after Chodrow 2020). " + _FEW_EDGES
        ],
        [Chart("", partial(plot, result), wide=True, height=2.6)],
        [CaptionedTable("By size", result.columns())],
        [Scores({"Nominal assortativity": result.value}, call, 10 * H.num_incidences)],
    )


def projection(subject: Subject) -> Section:
    H, labels = subject.H, subject.classes
    steps = 2 * np.square(H.sizes, dtype=float).sum() + 20 * H.num_incidences
    _refuse_if_slow(steps)
    call = subject.call(measures.projection_homophily, labels, statistic="value")
    result = call(H)
    return Section(
        "Clique projection",
        [
            "The pairwise measures, on the graph that joins two nodes if any edge holds both. They "
            "cannot see how homophily changes with size."
        ],
        [Chart("", partial(plot, result), wide=True, height=rows_height(labels.num_classes))],
        [CaptionedTable("Indices by class", result.columns())],
        [Scores({"Nominal assortativity of the projection": result.value}, call, steps)],
    )


def simplicial(subject: Subject) -> Section:
    population = "all" if subject.population == "all" else None  # its "active" is size by size
    call = subject.call(measures.simplicial_homophily, subject.classes, population=population)
    try:
        result = call(H := subject.H)
    except InputError as error:
        raise NotApplicable(str(error).replace("simplicial homophily", "it", 1)) from None
    names = [f"Simplicial homophily at size {size}" for size in result.size]
    observed = dict(zip(names, result.ratio.tolist(), strict=True))
    steps = 50 * (H.num_incidences + result.candidates[1:].sum())
    return Section(
        "Simplicial homophily",
        [
            "The share of one-class edges, over that share among the sets that the smaller edges "
            "make possible (Sarker, Northrup and Jadbabaie 2024)."
        ],
        [Chart("", partial(plot, result), wide=True, height=2.6)],
        [CaptionedTable("By size", result.columns())],
        [Scores(observed, call, steps)],
    )


def degree_assortativity(subject: Subject) -> Section:
    H, scores = subject.H, []
    for choice in ("uniform", "top-2", "top-bottom"):
        call = subject.call(measures.assortativity, choice=choice)
        observed = {f"Degree assortativity, {choice}": call(H).value}
        scores.append(Scores(observed, call, 7 * H.num_incidences))
    result, dynamical = scores[0].call(H), subject.call(measures.dynamical_assortativity)(H)
    if math.isnan(result.value):
        raise NotApplicable("all the nodes in groups have the same degree")
    table = {"size": result.size, "edges": result.edges, "rank_correlation": result.values}
    return Section(
        "Degree assortativity",
        [
            "Whether busy nodes meet busy nodes: the rank correlation of degree between two "
            "members of an edge (Chodrow 2020), and the dynamical assortativity of each size on "
            "its own (Landry and Restrepo 2022)."
        ],
        [Chart("", partial(plot, result)), Chart("", partial(plot, dynamical))],
        [CaptionedTable("Both by size", {**table, "dynamical": dynamical.values})],
        scores,
    )


def roles(subject: Subject) -> Section:
    if (H := subject.with_roles) is None:
        raise NotApplicable("the members of edges have no roles")
    try:
        names = resolve_roles(H)[0].tolist()
        _refuse_if_slow(steps := 20 * len(names) * H.num_incidences)
        data, values, name = subject.valued or (H, None, "")
        result = subject.call(measures.role_assortativity, values)(data)
    except InputError as error:
        raise NotApplicable(str(error)) from None
    table, quantity = result.columns(), "degree" if values is None else f"'{shortened(name)}'"
    if not (defined := np.isfinite(table["value"])).any():
        raise NotApplicable(f"{quantity} does not vary within any two roles that meet")
    tested = heaviest(table["edges"], _TESTED_ROLE_PAIRS, defined)
    pairs = zip(*(table[key][tested].tolist() for key in ("role", "other_role")), strict=True)
    rows = [f"Assortativity in {quantity}: {role!r} with {other!r}" for role, other in pairs]
    observed = dict(zip(rows, table["value"][tested].tolist(), strict=True))
    call = subject.call(
        measures.role_assortativity, values, statistic=lambda r: r.columns()["value"][tested]
    )
    null = "directed-configuration" if set(names) <= {"head", "tail"} else "annotated-configuration"
    return Section(
        "Roles",
        [
            f"For each two roles, the rank correlation of {quantity} between the members that have "
            "them in one edge (after Chodrow and Mellor 2020). The other sections ignore roles."
        ],
        [Chart("", partial(plot, result), wide=True, height=rows_height(defined.sum()))],
        [CaptionedTable("All pairs of roles", table)],
        [
            Scores(
                observed,
                call,
                steps + 200 * H.num_incidences,
                null if values is None else None,
                data,
            )
        ],
    )


def _refuse_if_slow(steps: float) -> None:
    if steps > _MOST_STEPS:
        raise LimitError("it would take minutes; the command hyperjit measure computes it")


def _columns(frame: Any) -> Columns:
    return {name: column.to_numpy() for name, column in frame.items()}
