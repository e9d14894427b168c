"""`report`: choose what to measure, gather the evidence, and put the sections in order."""

from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral
from typing import Any

import hyperjit
from hyperjit.core import checks
from hyperjit.core.columns import is_missing, objects
from hyperjit.core.errors import InputError, LimitError
from hyperjit.core.hypergraph import Hypergraph, as_sets, checked_hypergraph
from hyperjit.core.labels import MISSING_RULES, LabelsLike, resolve_labels, resolve_values
from hyperjit.core.result import Columns, Result
from hyperjit.engine.random import Seed
from hyperjit.engine.threads import useful_threads
from hyperjit.io.atomic import PathLike, atomic_path
from hyperjit.views.marks import LEVEL
from hyperjit.views.overview import counted, default_labels, facts, numeric_attributes
from hyperjit.views.reporting import example
from hyperjit.views.reporting.comparison import comparison
from hyperjit.views.reporting.contents import sections_for
from hyperjit.views.reporting.evidence import (
    Evidence,
    answered,
    class_question,
    sample_counts,
    value_question,
)
from hyperjit.views.reporting.findings import class_sections, evidence_table, value_section
from hyperjit.views.reporting.page import render
from hyperjit.views.reporting.section import Section, Subject, Table, Valued
from hyperjit.views.reporting.terminal import as_terminal_text
from hyperjit.views.reporting.verdict import Verdict, judged, untestable
from hyperjit.views.style import printable, shortened


class Report(Result):
    """The first verdict is on the classes, if there are any. `to_frame()` is its evidence.

    `cuts` says what was done less fully because the data is large.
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
        return as_terminal_text(heading, self.verdicts, self.evidence, self.seed)

    def _notes(self) -> list[str]:
        return [self.scale, *[f"Cut down for size: {'; '.join(self.cuts)}."] * bool(self.cuts)]


def report(
    H: Hypergraph | None = None,
    labels: LabelsLike = None,
    *,
    values: Any = None,
    missing: str = "error",
    samples: int | None = None,
    title: str | None = None,
    rng: Seed = None,
    threads: int | None = None,
) -> Report:
    """Is the data homophilous beyond chance, at which sizes, and for which classes?

    `labels` gives the classes, and `values` a numeric attribute. Each defaults to the node
    attribute that can serve, and `H` to a synthetic example. `samples` is the number for each null;
    by default it is 199 to 1,999, by the size of the data. Print the result, or `save` its page.

    >>> hj.report(samples=199, rng=0).verdict.headline
    "Mixed in 'group': homophilous at sizes 4 to 6, but heterophilous at size 2."
    """
    checks.choice("missing", missing, MISSING_RULES)
    samples = None if samples is None else checks.integer("samples", samples, 1)
    drawn = int(checks.generator(rng).integers(1 << 32))
    seed, notes = int(rng) if isinstance(rng, Integral) else drawn, []
    if H is None:
        H, title, notes = example.example(), title or example.TITLE, [example.DESCRIPTION]
    given = as_sets(checked_hypergraph(H))
    data = H = given.undirected
    labels, values, reasons = _attributes(H, labels, values)
    classes = None
    if labels is not None:
        H, classes = resolve_labels(H, labels, missing)
        notes += _losses(data, H, "a class")
    valued = None if values is None else _valued(given, values, missing)
    notes += _losses(data, valued.H, "a value") if valued else []
    threads = useful_threads(threads, H.num_incidences)
    with_roles = given if "role" in given.incidence_attrs else None
    subject = Subject(H, classes, valued, seed, samples, threads, with_roles)

    verdicts, evidence, sections, cuts = _findings(subject, labels)
    measured, skipped = sections_for(subject)
    if scores := [group for section in measured for group in section.scores]:
        sections.append(comparison(subject, scores))
    sections += [*measured, *_absent(reasons | skipped), _method(subject, evidence, data)]
    cuts += [cut for section in sections for cut in section.cuts]
    counts = [counted(H.num_nodes, "node"), counted(H.num_edges, "edge")]
    counts += [counted(classes.num_classes, "class")] if classes else []
    scale = " ".join([f"{', '.join(counts)}.", *notes])
    name = printable("the data" if title is None else title)
    return Report(name, scale, tuple(verdicts), tuple(evidence), tuple(sections), tuple(cuts), seed)


def _attributes(H: Hypergraph, labels: Any, values: Any) -> tuple[Any, Any, dict[str, str]]:
    """The classes and the numbers to report on, and why there are no numbers, if so."""
    numeric = numeric_attributes(H)
    if labels is None and values is None:
        labels = default_labels(H)
    elif labels is None:
        with suppress(InputError):  # a report on numbers need not choose among the classes
            labels = default_labels(H)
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


def _valued(H: Hypergraph, values: Any, missing: str) -> Valued:
    rule = "drop-nodes" if missing == "own-class" else missing
    name = values if isinstance(values, str) else "values"
    return Valued(*resolve_values(H, values, rule, roles=True), name)


def _losses(data: Hypergraph, kept: Hypergraph, lacking: str) -> list[str]:
    nodes, edges = data.num_nodes - kept.num_nodes, data.num_edges - kept.num_edges
    lost = f"Left out for lack of {lacking}: {counted(nodes, 'node')} and {counted(edges, 'edge')}."
    return [lost] if nodes else []


def _findings(
    subject: Subject, labels: Any
) -> tuple[list[Verdict], list[Evidence], list[Section], list[str]]:
    """The verdicts, their evidence and its sections, and what was cut."""
    H, classes, valued = subject.H, subject.labels, subject.valued
    verdicts, questions, names = [], [], []
    if classes is not None and _has_groups(H) and classes.num_classes > 1:
        questions.append(class_question(H, classes))
        names.append(f"'{shortened(labels)}'" if isinstance(labels, str) else "class")
    elif classes is not None and _has_groups(H):
        verdicts.append(untestable("all the nodes are in one class"))
    if valued is not None and _has_groups(valued.H.undirected):
        questions.append(value_question(valued.H.undirected, valued.values))
        names.append(f"'{shortened(valued.name)}'")
    if not _has_groups(H) and (classes is not None or not questions):
        verdicts.append(untestable("no edge has two or more nodes"))
    if not questions:
        advice = "Name the node attribute that holds them, or give a table of node attributes."
        return verdicts or [untestable("the nodes have no classes", advice)], [], [], []
    wanted, samples = (subject.samples,) * 2 if subject.samples else sample_counts(questions)
    evidence, sections = answered(subject, questions, samples), []
    for found, name in zip(evidence, names, strict=True):
        verdicts.append(judged(found, name))
        on_values = found.classes is None
        sections += [value_section(found, name)] if on_values else class_sections(found)
    cut = f"{samples} samples of each null rather than {wanted:,}"
    return verdicts, evidence, sections, [cut] * (samples < wanted)


def _has_groups(H: Hypergraph) -> bool:
    return bool(H.layout.size_counts[2:].any())


def _absent(reasons: Mapping[str, Any]) -> list[Section]:
    lines = [f"{title}: {reason}." for title, reason in reasons.items()]
    cuts = [f"no section {title}" for title in reasons if isinstance(reasons[title], LimitError)]
    return [Section("Not shown", lines, cuts=cuts)] if lines else []


def _method(subject: Subject, evidence: list[Evidence], data: Hypergraph) -> Section:
    paragraphs = []
    for first in evidence[:1]:
        paragraphs = [
            f"Chance is defined by two null models, with {counted(first.samples, 'sample')} each. "
            f"Rewired data comes from {first.null}; bands and chance values are from there. "
            "Shuffled data keeps the edges, and permutes the attribute among the nodes.",
            "A row's p-value is the larger of its two two-sided p-values, so a finding holds "
            "against both nulls. The q-values are Benjamini and Hochberg's, over the whole, the "
            "sizes and the classes together, with at least a quarter of the weight on the whole. "
            f"A finding needs q ≤ {LEVEL}, so data without any homophily or heterophily gets one "
            f"in at most about one verdict in {1 / LEVEL:.0f}. Classes by size are corrected "
            "apart, and do not count towards the verdict. A row is not testable if no rewiring "
            "changed it. No evidence is not proof of no effect.",
            f"{first.mixing}.",
        ]
    paragraphs.append(f"Made by hyperjit {hyperjit.__version__}, with seed {subject.seed}.")
    found = facts(data)
    table = {"item": objects(list(found)), "value": objects(list(found.values()))}
    return Section("Method", paragraphs, tables=[Table("The data as given", table)])
