"""`report`: choose what to measure, gather the evidence, and put the sections in order."""

from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral
from typing import Any

import hyperjit
from hyperjit.core import checks
from hyperjit.core.columns import is_missing, objects
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph, as_sets, checked_hypergraph
from hyperjit.core.labels import MISSING_RULES, LabelsLike, resolve_labels, resolve_values
from hyperjit.core.result import Columns, Result
from hyperjit.engine.random import Seed
from hyperjit.io.atomic import PathLike, atomic_path
from hyperjit.views.marks import LEVEL
from hyperjit.views.overview import counted, default_labels, facts, numeric_attributes
from hyperjit.views.report import example
from hyperjit.views.report.comparison import comparison
from hyperjit.views.report.contents import sections_for
from hyperjit.views.report.evidence import Evidence, class_evidence, value_evidence
from hyperjit.views.report.findings import class_sections, evidence_table, value_section
from hyperjit.views.report.page import render
from hyperjit.views.report.section import Section, Subject, Table
from hyperjit.views.report.terminal import as_terminal_text
from hyperjit.views.report.verdict import Verdict, judged, untestable
from hyperjit.views.style import printable, shortened

_SMALLEST_FOR_THREADS = 25_000


class Report(Result):
    """The first verdict is on the classes, if there are any. `to_frame()` is its evidence."""

    title: str
    scale: str
    verdicts: tuple[Verdict, ...]
    evidence: tuple[Evidence, ...]
    sections: tuple[Section, ...]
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
        return render(self.sections, title=self.title, scale=self.scale, verdicts=self.verdicts)

    def save(self, path: PathLike) -> None:
        """Write the page."""
        with atomic_path(path) as temporary:
            temporary.write_text(self.to_html(), "utf-8")

    def __repr__(self) -> str:
        heading = f"Homophily in {self.title}\n{self.scale}"
        return as_terminal_text(heading, self.verdicts, self.evidence, self.seed)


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
    data = H = as_sets(checked_hypergraph(H).undirected)
    labels, values, reasons = _attributes(H, labels, values)
    classes = None
    if labels is not None:
        H, classes = resolve_labels(H, labels, missing)
        notes += _losses(data, H, "a class")
    valued = None if values is None else _valued(data, values, missing)
    notes += _losses(data, valued[0], "a value") if valued else []
    if threads is None and H.num_incidences < _SMALLEST_FOR_THREADS:
        threads = 1  # tasks this brief only fight over the interpreter
    subject = Subject(H, classes, valued, seed, samples, threads)

    verdicts, evidence, sections = _findings(subject, labels)
    measured, skipped = sections_for(subject)
    if scores := [group for section in measured for group in section.scores]:
        sections.append(comparison(subject, scores))
    sections += [*measured, *_absent(reasons | skipped), _method(subject, evidence, data)]
    counts = [counted(H.num_nodes, "node"), counted(H.num_edges, "edge")]
    counts += [counted(classes.num_classes, "class")] if classes else []
    scale = " ".join([f"{', '.join(counts)}.", *notes])
    name = printable("the data" if title is None else title)
    return Report(name, scale, tuple(verdicts), tuple(evidence), tuple(sections), seed)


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


def _valued(H: Hypergraph, values: Any, missing: str) -> tuple[Hypergraph, str]:
    H, column = resolve_values(H, values, "drop-nodes" if missing == "own-class" else missing)
    name = values if isinstance(values, str) else "values"
    return H.with_attrs(node_attrs={name: column}), name


def _losses(data: Hypergraph, kept: Hypergraph, lacking: str) -> list[str]:
    nodes, edges = data.num_nodes - kept.num_nodes, data.num_edges - kept.num_edges
    lost = f"Left out for lack of {lacking}: {counted(nodes, 'node')} and {counted(edges, 'edge')}."
    return [lost] if nodes else []


def _findings(subject: Subject, labels: Any) -> tuple[list[Verdict], list[Evidence], list[Section]]:
    verdicts, evidence, sections = [], [], []
    no_groups = untestable("no edge has two or more nodes")
    if (classes := subject.labels) is not None:
        if not subject.H.layout.size_counts[2:].any():
            verdicts.append(no_groups)
        elif classes.num_classes < 2:
            verdicts.append(untestable("all the nodes are in one class"))
        else:
            evidence.append(found := class_evidence(subject, classes))
            name = f"'{shortened(labels)}'" if isinstance(labels, str) else "class"
            verdicts.append(judged(found, name))
            sections += class_sections(found, classes.classes)
    if subject.values is not None and subject.values[0].layout.size_counts[2:].any():
        evidence.append(found := value_evidence(subject, *subject.values))
        verdicts.append(judged(found, f"'{shortened(subject.values[1])}'"))
        sections.append(value_section(found, subject.values[1]))
    if not verdicts and subject.H.layout.size_counts[2:].any():
        advice = "Name the node attribute that holds them, or give a table of node attributes."
        verdicts.append(untestable("the nodes have no classes", advice))
    return verdicts or [no_groups], evidence, sections


def _absent(reasons: Mapping[str, str]) -> list[Section]:
    lines = [f"{title}: {reason}." for title, reason in reasons.items()]
    return [Section("Not shown", lines)] if lines else []


def _method(subject: Subject, evidence: list[Evidence], data: Hypergraph) -> Section:
    paragraphs = []
    for first in evidence[:1]:
        paragraphs = [
            f"Chance is defined by two null models, with {counted(first.samples, 'sample')} each. "
            f"Rewired data comes from {first.null}; bands and chance values are from there. "
            "Shuffled data keeps the edges, and permutes the attribute among the nodes.",
            "A row's p-value is the larger of its two two-sided p-values, so a finding holds "
            "against both nulls. The q-values are Benjamini and Hochberg's, over the whole, the "
            f"sizes and the classes together, and a finding needs q ≤ {LEVEL}. Data without any "
            "homophily or heterophily thus gets a finding in at most about one verdict in "
            f"{1 / LEVEL:.0f}. Classes by size are corrected apart, and do not count towards the "
            "verdict. A row is not testable if no rewiring changed it. No evidence is not proof "
            "of no effect.",
            f"{first.mixing}.",
        ]
    paragraphs.append(f"Made by hyperjit {hyperjit.__version__}, with seed {subject.seed}.")
    found = facts(data)
    table = {"item": objects(list(found)), "value": objects(list(found.values()))}
    return Section("Method", paragraphs, tables=[Table("The data as given", table)])
