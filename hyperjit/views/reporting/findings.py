"""The sections that show the evidence: by size, by class, and by both."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from hyperjit.core.result import Columns
from hyperjit.engine.arrays import Array, Int64s
from hyperjit.views import marks, style
from hyperjit.views.reporting.evidence import ALL, DETAILED_CLASSES, Evidence, Rows
from hyperjit.views.reporting.section import Chart, Section, Table
from hyperjit.views.reporting.verdict import findings

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHARE = "group mates in the same class"
_FEW_EDGES = 10
_MARKS = "Filled points are beyond chance. The band is the rewired data's mean ± 2 sd."


def evidence_table(rows: Rows, classes: Array | None) -> Columns:
    """Without the columns of class or size, if the rows are all over every class or size."""
    keys = {}
    if classes is not None and (rows.code != ALL).any():
        keys["class"] = _or_all(classes[rows.code], rows.code)
    if (rows.size != ALL).any():
        keys["size"] = _or_all(rows.size_names, rows.size)
    names = "members", "observed", "null_mean", "null_sd", "p_rewired", "p_shuffled", "q_value"
    return {**keys, **{name: getattr(rows, name) for name in names}, "finding": findings(rows)}


def class_sections(evidence: Evidence) -> list[Section]:
    classes = np.asarray(evidence.classes)
    sizes, ranked = evidence.by_size, evidence.by_class
    shown = ranked.take(slice(marks.MOST_ROWS))
    detailed = ranked.code[:DETAILED_CLASSES]

    def by_class(ax: "Axes") -> None:
        marks.dots_with_bands(ax, classes[shown.code].tolist(), shown.compared)
        ax.xaxis.set_major_formatter(_percent)
        style.finish(ax, _SHARE)

    def panel(code: int) -> Chart:
        rows = evidence.cells.take(evidence.cells.code == code)
        name = classes[code] if isinstance(classes[code], str) else f"class {classes[code]}"
        draw = partial(_by_size, rows=rows, title=style.plain(name, 36), label=None)
        return Chart("", draw, small=len(detailed) > 2, height=2.3 if len(detailed) > 2 else 2.8)

    return [
        Section(
            "By size",
            [
                "Pick a member of a group, and then one of the others in it. How often are the two "
                "in one class? Above the band is homophily, and below it is heterophily."
                + _about(sizes)
            ],
            [Chart(_MARKS, partial(draw_by_size, evidence=evidence), wide=True)],
            [_table("All sizes", sizes, classes)],
        ),
        Section(
            "By class",
            [f"The same for the members of each class, over all sizes.{_of(shown.code, ranked)}"],
            [Chart(_MARKS, by_class, wide=True, height=marks.rows_height(len(shown.code)))],
            [_table("All classes", ranked, classes)],
        ),
        Section(
            "By class and size",
            [f"Each panel is one class, on its own scale. {_MARKS}{_of(detailed, ranked)}"],
            [panel(code) for code in detailed],
            [_table("These classes by size", evidence.cells, classes)],
        ),
    ]


def value_section(evidence: Evidence, name: str) -> Section:
    return Section(
        f"Likeness in {name}",
        [
            "Pick two members of a group. How strongly do their ranks in the attribute correlate? "
            "Above the band is homophily, and below it is heterophily." + _about(evidence.by_size)
        ],
        [Chart(_MARKS, partial(draw_by_size, evidence=evidence), wide=True)],
        [_table("All sizes", evidence.rows, None)],
    )


def draw_by_size(ax: "Axes", evidence: Evidence) -> None:
    if evidence.classes is None:
        _by_size(ax, evidence.by_size, "rank correlation", ticks=None)
    else:
        _by_size(ax, evidence.by_size, _SHARE)


def _about(sizes: Rows) -> str:
    pooled = sizes.size < sizes.last_size
    sparse = sizes.testable & (pooled | (sizes.members < _FEW_EDGES * sizes.size))
    rare = " Rewiring keeps each size's members, so at a size with few edges chance nears the data."
    return " Large sizes are pooled in ranges." * bool(pooled.any()) + rare * bool(sparse.any())


def _table(caption: str, rows: Rows, classes: Array | None) -> Table:
    return Table(caption, evidence_table(rows, classes), open=len(rows.size) <= 8, decimals=4)


def _percent(value: float, _: object) -> str:
    return f"{round(100 * value, 6):g}%"


def _by_size(
    ax: "Axes",
    rows: Rows,
    ylabel: str = "",
    title: str = "",
    label: str | None = "observed",
    ticks: Callable[[float, object], str] | None = _percent,
) -> None:
    rows = rows.take(rows.testable)
    if len(rows.size):
        middles = np.sqrt(rows.size * rows.last_size)
        marks.curve_with_band(ax, middles, rows.compared, label=label)
        marks.size_axis(ax, middles)
        if ticks:
            ax.yaxis.set_major_formatter(ticks)
    else:
        style.no_data(ax, "not testable")
    style.finish(ax, "edge size", ylabel, title)


def _or_all(values: Array, keys: Int64s) -> Array:
    return np.where(keys == ALL, "all", values.astype(object)) if ALL in keys else values


def _of(shown: Int64s, ranked: Rows) -> str:
    note = f" Of {len(ranked.code):,} classes, these {len(shown)} have the most members in groups."
    return note if len(shown) < len(ranked.code) else ""
