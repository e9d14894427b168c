"""Assortativity by role."""

import numpy as np
from matplotlib.axes import Axes

from hyperjit.measures.roles import RoleAssortativity
from hyperjit.views import marks, style
from hyperjit.views.plots import draw


@draw.register
def _(result: RoleAssortativity, ax: Axes) -> None:
    """The coefficient of the pairs of roles that meet in most edges."""
    table = result.columns()
    if not len(defined := np.flatnonzero(np.isfinite(table["value"]))):
        return style.no_data(ax)
    shown = np.sort(defined[np.argsort(-table["edges"][defined], kind="stable")[: marks.MOST_ROWS]])
    pairs = zip(table["role"][shown], table["other_role"][shown], strict=True)
    rows = marks.name_rows(ax, [f"{role} and {other}" for role, other in pairs])
    ax.axvline(0, color=style.INK, lw=0.8)
    ax.hlines(rows, 0, table["value"][shown], color=style.OBSERVED, lw=0.8, alpha=0.5)
    ax.plot(table["value"][shown], rows, "o", color=style.OBSERVED)
    note = f"the {len(shown)} commonest of {len(defined):,} pairs" * (len(shown) < len(defined))
    style.finish(ax, result.kind[0].lower() + result.kind[1:], "", note)
