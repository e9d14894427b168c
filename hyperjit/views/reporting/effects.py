"""How strong each preference is, whether it goes beyond pairs, and whether it changes over time."""

from functools import partial

import numpy as np

from hyperjit import measures
from hyperjit.core.columns import is_missing
from hyperjit.core.errors import InfeasibleError, InputError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.names import shortened
from hyperjit.core.phrases import listed
from hyperjit.core.result import Columns
from hyperjit.core.strata import control_names
from hyperjit.models.choice import GroupChoice
from hyperjit.studies.comparison import compare
from hyperjit.studies.verdict import LEVEL
from hyperjit.views.marks import rows_height
from hyperjit.views.overview import class_attributes, numeric_attributes
from hyperjit.views.plotting import plot
from hyperjit.views.reporting.section import CaptionedTable, Chart, NotApplicable, Section, Subject

_MOST_TERMS, _MOST_MISSING = 8, 0.1
_LEAST_PERIODS, _MOST_PERIODS, _EDGES_PER_PERIOD = 3, 8, 100


def strength(subject: Subject) -> Section:
    H, same, near = _attributes(subject)
    if not same and not near:
        raise NotApplicable("the nodes have no attribute that looks like classes or a quantity")
    fit = partial(
        GroupChoice.fit,
        H,
        within=subject.within,
        periods=subject.periods,
        weights=subject.weights,
        missing="drop-nodes",
        rng=subject.rng("strength"),
        threads=subject.threads,
    )
    paragraphs = [
        "A regression for who groups with whom. Each odds ratio is net of the other rows, and of "
        "how active each node is. For classes it compares joining a group of one's own class with "
        "joining one that has none of it. For a quantity it is that of mates who are one "
        "unit nearer."
    ]
    try:
        try:
            model = fit(same=same, near=near)
        except InfeasibleError as error:
            if len(same) + len(near) == 1:
                raise
            paragraphs.append(f"Only the first attribute is shown, because {error}.")
            model = fit(same=same[:1], near=near[: not same])
    except (InfeasibleError, InputError) as error:
        raise NotApplicable(str(error).partition(". ")[0]) from None
    assert model.effects is not None
    table = model.effects.columns()
    ratios = "Odds ratios, each net of the others" if len(table["term"]) > 1 else "Odds ratio"
    findings = [f"{ratios}: {_odds_ratios(table)}."]
    if subject.labels is not None and same:
        beyond = model.beyond_pairs(same[0], rng=subject.rng("pairs"), threads=subject.threads)
        findings.append(beyond.summary())
    chart = Chart("", partial(plot, model), wide=True, height=rows_height(len(table["term"])))
    return Section(
        "Strength of preference",
        [*paragraphs, *model.effects.notes, *findings],
        [chart],
        [CaptionedTable("Log odds ratios with 95% intervals", table, open=True, decimals=3)],
        findings=findings,
    )


def trend(subject: Subject) -> Section:
    if subject.labels is None and subject.valued is not None:
        H, call = subject.valued.H, subject.call(measures.assortativity, subject.valued.values)
    else:
        H, call = subject.H, subject.call(measures.same_class_share, subject.classes)
    if "time" not in H.edge_attrs:
        raise NotApplicable("the edges have no times")
    count = min(int(H.layout.size_counts[2:].sum()) // _EDGES_PER_PERIOD, _MOST_PERIODS)
    try:
        parts = H.split(periods=max(count, 1))
    except InputError as error:
        raise NotApplicable(str(error).partition(". ")[0]) from None
    parts.pop(None, None)
    if len(parts) < _LEAST_PERIODS:
        raise NotApplicable(f"there are too few edges or times for {_LEAST_PERIODS} periods")
    # The periods that the user asked for are over the whole span, and so are shared out.
    periods = subject.periods and max(subject.periods // len(parts), 1)
    options = {
        "within": subject.within,
        "periods": periods,
        "rng": subject.rng("trend"),
        "executor": subject.executor,
    }
    found = compare(parts, call.measure, *call.args, **options, **call.options)  # type: ignore[arg-type]
    line = found.trend().iloc[0]
    if np.isnan(line["p_value"]):
        raise NotApplicable("within each period, rewiring does not change how alike mates are")
    scale, unit = (100, " percentage points") if subject.labels else (1, "")
    change, low, high = (f"{scale * line[name]:z.2g}" for name in ("change", "low", "high"))
    claim = "The excess rises" if line["change"] > 0 else "The excess falls"
    claim = claim if line["p_value"] <= LEVEL else "There is no evidence that the excess changes"
    finding = (
        f"{claim} over time: from the first of {len(parts)} periods to the last, the trend is "
        f"{change}{unit} (95% interval {low} to {high}; p = {line['p_value']:.2g})."
    )
    return Section(
        "Over time",
        ["Each period has about equally many edges, and a chance value of its own.", finding],
        [Chart("", partial(plot, found), wide=True)],
        [CaptionedTable("Each period, by its first time", found.columns(), decimals=4)],
        findings=[finding],
    )


def _attributes(subject: Subject) -> tuple[Hypergraph, list[str], list[str]]:
    """The data, and its attributes of classes and of quantities, with the report's own first."""
    H, same, near = subject.H, [], []
    if subject.labels is not None and subject.labels.num_classes > 1:
        same.append(subject.labels_name)
        H = H.with_attrs(node_attrs={subject.labels_name: subject.labels.codes})
    if (valued := subject.valued) is not None:
        near.append(valued.name)
        H = H.with_attrs(node_attrs={valued.name: _on_nodes(H, valued.H, valued.values)})
    taken = {*same, *near, *control_names(subject.within)}
    for chosen, names in ((same, class_attributes(H)), (near, numeric_attributes(H))):
        for name in names:
            known = (column := H.node_attrs[name][H.degrees > 0])[~is_missing(column)]
            usable = len(known) >= (1 - _MOST_MISSING) * len(column) and (known != known[0]).any()
            usable = usable and (chosen is same or np.isfinite(known.astype(float)).all())
            if usable and name not in taken and len(same) + len(near) < _MOST_TERMS:
                chosen.append(name)
                taken.add(name)
    return H, same, near


def _on_nodes(H: Hypergraph, source: Hypergraph, values: np.ndarray) -> np.ndarray:
    return np.append(values, np.nan)[source.node_table.locate(H.node_ids)]


def _odds_ratios(table: Columns) -> str:
    with np.errstate(over="ignore"):
        ratios = np.exp([table[name] for name in ("estimate", "low", "high")]).T
    words = {"same": "the same", "near": "one unit nearer in"}
    parts = []
    for term, (ratio, low, high) in zip(table["term"], ratios, strict=True):
        kind, _, name = term.partition(":")
        parts.append(f"{ratio:.3g} ({low:.3g} to {high:.3g}) for {words[kind]} '{shortened(name)}'")
    return listed(parts)
