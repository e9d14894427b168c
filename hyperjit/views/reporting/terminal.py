"""The report in short: the verdicts, and a table of the smallest sizes and largest classes."""

import textwrap
from collections.abc import Sequence

import numpy as np

import hyperjit
from hyperjit.core.result import frame
from hyperjit.views.overview import counted
from hyperjit.views.reporting.evidence import Evidence
from hyperjit.views.reporting.verdict import Verdict, findings
from hyperjit.views.style import shortened
from hyperjit.views.tables import as_text

_WIDTH = 96
_MOST_ROWS = 12


def as_terminal_text(
    heading: Sequence[str], verdicts: Sequence[Verdict], evidence: Sequence[Evidence], seed: int
) -> str:
    blocks = ["\n".join(textwrap.fill(line, _WIDTH) for line in heading)]
    for verdict in verdicts:
        points = [*verdict.details, *(f"Caution: {caution}" for caution in verdict.cautions)]
        lines = [textwrap.fill(f"- {point}", _WIDTH, subsequent_indent="  ") for point in points]
        blocks.append("\n".join([textwrap.fill(verdict.headline, _WIDTH), *lines]))
    blocks += [_table(found) for found in evidence]
    method = f"Seed {seed}, hyperjit {hyperjit.__version__}."
    for first in evidence[:1]:
        method = (
            f"Chance: {first.null}. A finding also holds with the attribute shuffled. "
            f"{counted(first.samples, 'sample')} of each. {method}"
        )
    return "\n\n".join([*blocks, textwrap.fill(method, _WIDTH)])


def _table(evidence: Evidence) -> str:
    import pandas as pd

    sizes, classes, names = evidence.by_size, evidence.by_class, evidence.classes
    shown_sizes, shown_classes = sizes.take(slice(_MOST_ROWS)), classes.take(slice(_MOST_ROWS))
    parts = [(["overall"], evidence.overall)]
    parts.append(([f"size {name}" for name in shown_sizes.size_names], shown_sizes))
    if names is not None:
        parts.append(([f"class {shortened(n)}" for n in names[shown_classes.code]], shown_classes))
    quantity = "correlation" if names is None else "same class"
    tables = [
        frame(
            {
                "": np.array(labels),
                "members": rows.members,
                quantity: np.array([f"{evidence.written(x):>6}" for x in rows.observed]),
                "chance": np.array([f"{evidence.written(x):>6}" for x in rows.null_mean]),
                "q": np.array([f"{q:.2g}" if q == q else "-" for q in rows.q_value]),
                "finding": findings(rows),
            }
        )
        for labels, rows in parts
    ]
    hidden = {"size": len(sizes.size) - _MOST_ROWS, "class": len(classes.code) - _MOST_ROWS}
    more = " and ".join(
        counted(count, f"more {noun}") for noun, count in hidden.items() if count > 0
    )
    return as_text(pd.concat(tables)) + f"\nThe page has {more}." * bool(more)
