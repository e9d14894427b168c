"""The report as one HTML page, which runs no script and loads nothing."""

import base64
import io
import math
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hyperjit.engine.threads import run
from hyperjit.views import style
from hyperjit.views.reporting.section import CaptionedTable, Chart, Section

MAX_ROWS = 1000
_STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Helvetica", "Arial"],
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "hyperjit",  # the same ids in every run
    "axes.titley": 1.0,  # or each drawing measures every tick to place the title
    "axes.edgecolor": style.NULL,
    **dict.fromkeys(["xtick.color", "ytick.color"], style.NULL),
    **dict.fromkeys(["text.color", "axes.labelcolor"], style.INK),
    **dict.fromkeys(["xtick.labelcolor", "ytick.labelcolor"], style.INK),
}


def render(sections: Sequence[Section], **context: Any) -> str:
    import jinja2
    import matplotlib.style

    charts = [chart for section in sections for chart in section.charts]
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        images = run(lambda index: _image(charts[index]), len(charts), threads=1, progress="charts")
        sources = dict(zip(map(id, charts), images, strict=True))
    source = Path(__file__).with_name("page.html").read_text("utf-8")
    template = jinja2.Template(
        source, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    return template.render(
        sections=sections, image=lambda chart: sources[id(chart)], laid_out=_laid_out, **context
    )


def _image(chart: Chart) -> str:
    from matplotlib.backends.backend_svg import FigureCanvasSVG
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import TightLayoutEngine

    width = 10.2 if chart.wide else 3.3 if chart.small else 5
    figure, file = Figure((width, chart.height), dpi=72), io.BytesIO()
    chart.draw(FigureCanvasSVG(figure).figure.add_subplot())
    # A figure that has a layout engine of its own is drawn twice, and a `rect` is measured twice.
    TightLayoutEngine(pad=0.4, rect=None).execute(figure)  # type: ignore[arg-type]
    figure.savefig(file, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"


def _laid_out(table: CaptionedTable) -> dict[str, Any]:
    columns = table.columns.items()
    cells = [[_cell(name, v, table.decimals) for v in c[:MAX_ROWS].tolist()] for name, c in columns]
    return {
        "header": [re.sub("^([pq]) value", r"\1", name.replace("_", " ")) for name, _ in columns],
        "numeric": [column.dtype.kind in "iuf" or name == "size" for name, column in columns],
        "rows": list(zip(*cells, strict=True)),
        "hidden": max(0, *(len(column) - MAX_ROWS for _, column in columns)),
    }


def _cell(column: str, value: Any, decimals: int) -> str:
    if column in ("class", "node") or not isinstance(value, int | float):
        return style.printable(value)
    if isinstance(value, int):
        return ("no", "yes")[value] if isinstance(value, bool) else f"{value:,}"
    if math.isnan(value):
        return "\N{EN DASH}"
    if column == "z":
        return f"{value:,.1f}"
    decimals = 3 if column.startswith(("p_", "q_")) else decimals
    return f"{value:,.{decimals}f}" if 10**-decimals <= abs(value) < 1e7 else f"{value:.3g}"
