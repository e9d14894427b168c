"""`report`: choose what to measure, gather the evidence, and put the sections in order."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from typing import Any

import hyperjit
from hyperjit.core import checks
from hyperjit.core.columns import is_missing, objects
from hyperjit.core.degrees import POPULATIONS, Population
from hyperjit.core.errors import InputError, LimitError
from hyperjit.core.help import with_shared_help
from hyperjit.core.hypergraph import Hypergraph, as_sets, checked_hypergraph
from hyperjit.core.labels import MISSING_RULES, LabelsLike, resolve_labels, resolve_values
from hyperjit.core.phrases import counted
from hyperjit.core.result import Columns, Result
from hyperjit.core.strata import Within, control_names, resolve_controls
from hyperjit.core.weights import resolve_weights
from hyperjit.engine.blas import with_serial_blas
from hyperjit.engine.jit.ahead import compiling_ahead
from hyperjit.engine.random import Seed
from hyperjit.engine.threads import thread_count, useful_threads
from hyperjit.io.atomic import PathLike, atomic_path
from hyperjit.measures.options import MissingLabel
from hyperjit.studies.significance.homophily import rewirings_for
from hyperjit.studies.significance.sampling import Sampling
from hyperjit.studies.tasks import ExecutorLike, check_executor
from hyperjit.studies.verdict import LEVEL, Evidence, Verdict, gather_evidence, judged, untestable
from hyperjit.studies.verdict.evidence import SAMPLES
from hyperjit.views.overview import default_labels, facts, numeric_attributes, weight_attributes
from hyperjit.views.reporting import example
from hyperjit.views.reporting.comparison import comparison
from hyperjit.views.reporting.contents import sections_for
from hyperjit.views.reporting.findings import class_sections, evidence_table, value_section
from hyperjit.views.reporting.kernels import report_kernels
from hyperjit.views.reporting.page import render
from hyperjit.views.reporting.section import CaptionedTable, Section, Subject, Valued
from hyperjit.views.reporting.terminal import as_terminal_text
from hyperjit.views.style import printable, shortened


class Report(Result):
    """The verdicts on a data set, their evidence, and the page that shows every measure.

    Print it for the verdicts, or `save` its page. `to_frame()` is the first verdict's evidence,
    with a row for the whole, for each size and for each class.

    Attributes
    ----------
    title, scale : str
        The name of the data, and a line that says how large it is and what was left out.
    verdicts : tuple of Verdict
        One on the classes, if there are any, and then one on the numeric attribute.
    evidence : tuple of Evidence
        The tests behind the verdicts.
    sections : tuple of Section
        The contents of the page.
    cuts : tuple of str
        What was done less fully because the data is large.
    seed : int
        The seed that gives this report again.
    """

    title: str
    scale: str
    verdicts: tuple[Verdict, ...]
    evidence: tuple[Evidence, ...]
    sections: tuple[Section, ...]
    cuts: tuple[str, ...]
    seed: int

    @property
    def verdict(self) -> Verdict:
        return self.verdicts[0]

    def columns(self) -> Columns:
        first = self.evidence[0] if self.evidence else None
        return evidence_table(first.rows, first.classes) if first else {}

    def summary(self) -> str:
        return self.verdict.headline

    def to_html(self) -> str:
        return render(self.sections, title=self.title, notes=self._notes(), verdicts=self.verdicts)

    def save(self, path: PathLike) -> None:
        """Write the page."""
        with atomic_path(path) as temporary:
            temporary.write_text(self.to_html(), "utf-8")

    def __repr__(self) -> str:
        heading = [f"Homophily in {self.title}", *self._notes()]
        findings = [line for section in self.sections for line in section.findings]
        return as_terminal_text(heading, self.verdicts, self.evidence, findings, self.seed)

    def _notes(self) -> list[str]:
        cuts = f"Cut down for size, without affecting the verdict: {'; '.join(self.cuts)}."
        return [self.scale, *[cuts] * bool(self.cuts)]


@with_shared_help
@with_serial_blas
def report(
    H: Hypergraph | None = None,
    labels: LabelsLike = None,
    *,
    values: Any = None,
    within: Within = None,
    periods: int | None = None,
    weights: str | None = None,
    population: Population = "active",
    missing: MissingLabel = "error",
    samples: int | None = None,
    title: str | None = None,
    rng: Seed = None,
    executor: ExecutorLike = None,
    threads: int | None = None,
) -> Report:
    """Is the data homophilous beyond chance, at which sizes, and for which classes?

    The verdict allows for how active each node is, what sizes of group it joins and when it is
    active, and for whatever `within` names.

    Parameters
    ----------
    H : Hypergraph, optional
        The data. By default it is a synthetic example.
    labels : str, sequence or mapping, optional
        The classes. By default they are the node attribute that looks like classes.
    values : str, sequence or mapping, optional
        A numeric attribute, which gets a verdict of its own. By default it is the only node
        attribute that looks like a quantity.
    %(within)s
    %(periods)s
    %(weights)s
    population : {"active", "all"}, default "active"
        Whether the measures' baselines count the nodes that are in some edge, or all nodes.
    %(missing)s
    samples : int, default 1999
        The number of shuffles behind the verdict.
    title : str, optional
        What the page calls the data.
    rng : int or numpy.random.Generator, optional
        The seed. The report states the one that it used.
    %(executor)s
    %(threads)s

    Returns
    -------
    Report

    Raises
    ------
    InputError
        If several attributes could be the classes, or a control is not an attribute of the data.

    Examples
    --------
    >>> hj.report(samples=199, rng=0).verdict.headline
    "Mixed in 'group': homophilous at sizes 4 to 6, but heterophilous at size 2."
    """
    checks.choice("missing", missing, MISSING_RULES)
    check_executor(executor)
    samples = None if samples is None else checks.integer("samples", samples, 1)
    drawn = int(checks.generator(rng).integers(1 << 32))
    seed, notes = int(rng) if isinstance(rng, Integral) else drawn, []
    timed = H is not None and "time" in checked_hypergraph(H).edge_attrs
    with compiling_ahead(report_kernels(timed=timed), thread_count(threads)):
        if H is None:
            H, title, notes = example.example(), title or example.TITLE, [example.DESCRIPTION]
        options = within, periods, weights, checks.choice("population", population, POPULATIONS)
        subject = Subject(H, None, None, seed, samples, threads, None, *options, executor=executor)
        return _report(subject, labels, values, missing, notes, title)


def _report(
    asked: Subject, labels: Any, values: Any, missing: str, notes: list[str], title: str | None
) -> Report:
    """`asked` holds the data as given, and the options."""
    within, periods, weights = asked.within, asked.periods, asked.weights
    given = resolve_weights(as_sets(asked.H), weights)[0]
    data = H = given.undirected
    resolve_controls(H, within, "auto" if periods is None else periods)  # refuse before any work
    labels, values, reasons = _attributes(H, labels, values, control_names(within))
    notes += _weighting(H, weights)
    classes = None
    if labels is not None:
        H, classes = resolve_labels(H, labels, missing)
        notes += _losses(data, H, "a class")
    valued = None if values is None else _valued(given, values, missing)
    notes += _losses(data, valued.H, "a value") if valued else []
    subject = replace(
        asked,
        H=H,
        labels=classes,
        valued=valued,
        threads=useful_threads(asked.threads, H.num_incidences),
        with_roles=given if "role" in given.incidence_attrs else None,
        labels_name=labels if isinstance(labels, str) and labels in H.node_attrs else "class",
    )

    verdicts, evidence, sections = _findings(subject, labels)
    measured, skipped = sections_for(subject)
    sections += [section for section in measured if section.findings]
    measured = [section for section in measured if not section.findings]
    if scores := [group for section in measured for group in section.scores]:
        sections.append(comparison(subject, scores))
    sections += [*measured, *_absent(reasons | skipped), _method(subject, evidence, data)]
    cuts = [cut for section in sections for cut in section.cuts]
    counts = [counted(H.num_nodes, "node"), counted(H.num_edges, "edge")]
    counts += [counted(classes.num_classes, "class")] if classes else []
    scale = " ".join([f"{', '.join(counts)}.", *notes])
    name = printable("the data" if title is None else title)
    return Report(
        name, scale, tuple(verdicts), tuple(evidence), tuple(sections), tuple(cuts), asked.seed
    )


def _attributes(
    H: Hypergraph, labels: Any, values: Any, controls: tuple[str, ...]
) -> tuple[Any, Any, dict[str, str]]:
    """The classes and the numbers to report on, and why there are no numbers, if so."""
    numeric = [name for name in numeric_attributes(H) if name not in controls]
    if labels is None and values is None:
        labels = default_labels(H, besides=controls)
    elif labels is None:
        with suppress(InputError):  # a report on numbers need not choose among the classes
            labels = default_labels(H, besides=controls)
        labels = None if isinstance(values, str) and labels == values else labels
    if isinstance(labels, str) and labels in numeric and values is None:
        column = H.node_attrs[labels]
        if (column[~is_missing(column)] % 1).any():  # fractions are quantities, not codes
            labels, values = None, labels
    if values is not None:
        return labels, values, {}
    others = [name for name in numeric if not (isinstance(labels, str) and name == labels)]
    if len(others) == 1:
        with suppress(InputError):  # values that nobody asked for must not stop the report
            resolve_values(H, others[0], "error")
            return labels, others[0], {}
    listed = ", ".join(f"'{shortened(name)}'" for name in others[:10])
    reason = f"none was named as the values ({listed})" if others else "the nodes have none"
    return labels, None, {"Likeness in a numeric attribute": reason}


def _weighting(H: Hypergraph, weights: str | None) -> list[str]:
    if weights is not None:
        return [f"Each edge counts as often as its '{shortened(weights)}' says."]
    return [
        f"The edge attribute '{shortened(name)}' is not used, so each edge counts once. "
        "To use it, name it as the weights."
        for name in weight_attributes(H)[:1]
    ]


def _valued(H: Hypergraph, values: Any, missing: str) -> Valued:
    rule = "drop-nodes" if missing == "own-class" else missing
    name = values if isinstance(values, str) else "values"
    return Valued(*resolve_values(H, values, rule, roles=True), name)


def _losses(data: Hypergraph, kept: Hypergraph, lacking: str) -> list[str]:
    nodes, edges = data.num_nodes - kept.num_nodes, data.num_edges - kept.num_edges
    lost = f"Left out for lack of {lacking}: {counted(nodes, 'node')} and {counted(edges, 'edge')}."
    return [lost] if nodes else []


def _findings(subject: Subject, labels: Any) -> tuple[list[Verdict], list[Evidence], list[Section]]:
    """The verdicts, their evidence, and the sections that show it."""
    H, classes, valued = subject.H, subject.labels, subject.valued
    verdicts, evidence, sections = [], [], []
    questions: list[tuple[Hypergraph, Any, str]] = []
    if classes is not None and _has_groups(H) and classes.num_classes > 1:
        questions.append(
            (
                subject.by_size,
                classes,
                f"'{shortened(labels)}'" if isinstance(labels, str) else "class",
            )
        )
    elif classes is not None and _has_groups(H):
        verdicts.append(untestable("all the nodes are in one class"))
    if valued is not None and _has_groups(valued.H.undirected):
        questions.append((valued.H.undirected, valued.values, f"'{shortened(valued.name)}'"))
    if not _has_groups(H) and (classes is not None or not questions):
        verdicts.append(untestable("no edge has two or more nodes"))
    if not questions and not verdicts:
        advice = "Name the node attribute that holds them, or give a table of node attributes."
        verdicts.append(untestable("the nodes have no classes", advice))
    for data, attribute, name in questions:
        found = gather_evidence(
            data,
            attribute,
            Sampling(
                subject.samples or SAMPLES,
                subject.rng("verdict"),
                subject.threads,
                executor=subject.executor,
            ),
            within=subject.within,
            periods=subject.periods,
            weights=subject.weights,
        )
        evidence.append(found)
        verdicts.append(judged(found, name))
        sections += [value_section(found, name)] if found.classes is None else class_sections(found)
    return verdicts, evidence, sections


def _has_groups(H: Hypergraph) -> bool:
    return bool(H.layout.size_counts[2:].any())


def _absent(reasons: Mapping[str, Any]) -> list[Section]:
    lines = [f"{title}: {reason}." for title, reason in reasons.items()]
    cuts = [f"no section {title}" for title in reasons if isinstance(reasons[title], LimitError)]
    return [Section("Not shown", lines, cuts=cuts)] if lines else []


def _method(subject: Subject, evidence: list[Evidence], data: Hypergraph) -> Section:
    paragraphs = []
    for first in evidence[:1]:
        rewirings = rewirings_for(first.design.shuffle.data, first.samples)
        paragraphs = [
            f"The chance values come from {rewirings} samples of "
            f"{first.design.rewiring.description}. The p-values come from "
            f"{counted(first.samples, 'shuffle')} of the attribute among the few nodes that are "
            "most alike in degree, in the size of their groups and in the controls. A finding must "
            "also lie beyond the rewired samples, in the same direction.",
            "The whole has two thirds of the significance level. The sizes and classes share "
            "the rest, by Benjamini and Hochberg's rule, or all of it once the whole is a finding. "
            f"A finding needs q ≤ {LEVEL}, so data without any homophily or heterophily gets one "
            f"in about one verdict in {1 / LEVEL:.0f}. Classes by size are corrected apart, and do "
            "not count towards the verdict. A row is not testable if no rewiring changed it.",
            "The excess is the observed value less the chance value. Its 95% interval, from low to "
            "high, allows both for which groups happened to form and for who the people are. No "
            "evidence is not proof of no effect, and a finding is not proof of a preference.",
            f"{first.mixing}.",
        ]
    paragraphs.append(f"Made by hyperjit {hyperjit.__version__}, with seed {subject.seed}.")
    found = facts(data)
    table = {"item": objects(list(found)), "value": objects(list(found.values()))}
    return Section("Method", paragraphs, tables=[CaptionedTable("The data as given", table)])
