"""Ways of drawing that several plots and the report share."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hyperjit.core.columns import factorise
from hyperjit.engine.arrays import Array, Bools, Float64s, Int64s
from hyperjit.measures.undefined import quotient
from hyperjit.views import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LEVEL = 0.05
"""A row is marked as beyond chance if its q-value is at most this."""
MOST_ROWS = 24
_LINEAR_SIZES = 60
_FEW_POINTS = 40
_MOST_SINGLE_SIZES = 30
BAND = "null, mean ± 2 sd"


class Compared(NamedTuple):
    """Observed values beside a null's."""

    observed: Float64s
    mean: Float64s
    sd: Float64s
    significant: Bools

    def take(self, rows: Any) -> "Compared":
        return Compared(*(column[rows] for column in self))


def groups(names: Array, weights: Any = None, most: int = len(style.PALETTE)) -> dict[Any, Bools]:
    """The rows of each name, in order of name. If there are too many, those of the heaviest."""
    distinct, codes = factorise("names", names)
    heaviest = np.argsort(-np.bincount(codes, weights), kind="stable")[:most]
    return {distinct.item(code): codes == code for code in np.sort(heaviest)}


def selection_note(shown: int, names: Array, rule: str = "largest") -> str:
    total = len(factorise("names", names)[0])
    return f"the {shown} {rule} of {total:,} classes" if shown < total else ""


def size_axis(ax: "Axes", sizes: Array) -> None:
    """Whole numbers, on a log scale where a few large sizes would crowd out the common ones."""
    if sizes.max(initial=0) > _LINEAR_SIZES and sizes.min() > 0:
        from matplotlib.ticker import LogLocator, NullLocator

        steps = (1, 2, 5) if sizes.max() < 600 else (1,)
        ax.set_xscale("log")
        ax.xaxis.set(major_locator=LogLocator(subs=steps), minor_locator=NullLocator())
        ax.xaxis.set_major_formatter("{x:,.0f}")
    else:
        style.whole_ticks(ax.xaxis)


def ratio_axis(ax: "Axes", ratios: Array) -> None:
    """A log scale with plain ticks, wide enough that ratios near 1 do not look like a pattern."""
    from matplotlib.ticker import LogLocator, NullLocator

    is_wide = np.nanmax(ratios, initial=1) > 1000 * np.nanmin(ratios, initial=1)
    ax.set_yscale("log")
    ax.update_datalim([(0, 1 / 2), (0, 2)], updatex=False)
    ticks = LogLocator(subs=(1,) if is_wide else (1, 2, 5))
    ax.yaxis.set(major_locator=ticks, minor_locator=NullLocator())
    ax.yaxis.set_major_formatter("{x:,g}")


def curve(ax: "Axes", x: Array, y: Array, index: int = 0, label: str | None = None) -> None:
    width, marker = (1.4, 4) if len(x) <= _FEW_POINTS else (0.7, 2)
    ax.plot(x, y, "o-", color=style.colour(index), lw=width, markersize=marker, label=label)


def size_ranges(sizes: Int64s) -> tuple[Int64s, Int64s]:
    """The first and last size of each range. Of many sizes, the large have too few edges each."""
    if len(sizes) <= _MOST_SINGLE_SIZES:
        return sizes, sizes
    ranges = np.where(sizes <= 10, sizes, 10 + np.ceil(np.log(sizes / 10) / np.log(1.5)))
    starts = np.unique(ranges, return_index=True)[1]
    return sizes[starts], sizes[np.append(starts[1:], len(sizes)) - 1]


def range_means(last: Int64s, sizes: Int64s, values: Float64s, weights: Array) -> Float64s:
    """The weighted mean of the finite values in each range, given by its `last` size."""
    kept = np.isfinite(values)
    ranges, weights = np.searchsorted(last, sizes[kept]), weights[kept]
    sums, totals = (np.bincount(ranges, w, len(last)) for w in (weights * values[kept], weights))
    return quotient(sums, totals)


def by_size(
    ax: "Axes", sizes: Int64s, values: Float64s, edges: Int64s, ylabel: str, title: str
) -> None:
    """A whole chart of a measure that is 0 by chance."""
    if not (defined := np.isfinite(values)).any():
        return style.no_data(ax)
    first, last = size_ranges(sizes[defined])
    middles = np.sqrt(first * last)
    curve(ax, middles, range_means(last, sizes, values, edges))
    neutral(ax, 0)
    size_axis(ax, middles)
    pooled = " (means over ranges, weighted by edges)" * bool((first < last).any())
    style.finish(ax, f"edge size{pooled}", ylabel, title)


def neutral(ax: "Axes", value: float) -> None:
    ax.axhline(value, color=style.NULL, lw=0.8, linestyle="--", zorder=0)


def curve_with_band(
    ax: "Axes", x: Array, rows: Compared, index: int | None = None, label: str | None = "observed"
) -> None:
    """A line over the null's mean ± 2 sd. Filled points are beyond chance.

    A line that has an `index` is one of several, and its band takes its colour.
    """
    colour = style.colour(index or 0)
    shade, name = (style.NULL, label and BAND) if index is None else (colour, None)
    width, marker = (1.4, 5) if len(x) <= _FEW_POINTS else (0.6, 3)
    ax.plot(x, rows.observed, color=colour, lw=width, label=label)
    for chosen, face in ((rows.significant, colour), (~rows.significant, "white")):
        ax.plot(x[chosen], rows.observed[chosen], "o", color=colour, mfc=face, ms=marker, mew=0.9)
    spread = np.array([-2, 2])[:, None] * rows.sd
    if len(x) == 1:
        x, rows = x + np.array([-0.2, 0.2]), rows.take([0, 0])
    ax.fill_between(x, *(rows.mean + spread), color=shade, alpha=0.25, lw=0, label=name)
    ax.plot(x, rows.mean, color=shade, lw=0.8, linestyle="--", zorder=1)


def rows_height(count: int) -> float:
    """The inches that a chart needs for a line per name."""
    return 1.2 + 0.25 * min(count, MOST_ROWS)


def name_rows(ax: "Axes", names: Any) -> Array:
    """Give each name a line, from the top, and return the lines' heights."""
    rows = np.arange(len(names))
    ax.set_yticks(rows, [style.plain(name) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    return rows


def dots_with_bands(ax: "Axes", names: list[Any], rows: Compared) -> None:
    """One line per name, from the top: a point beside the null's mean ± 2 sd."""
    y, low, high = name_rows(ax, names), rows.mean - 2 * rows.sd, rows.mean + 2 * rows.sd
    ax.hlines(y, rows.mean, rows.observed, color=style.OBSERVED, lw=0.8, alpha=0.5)
    ax.hlines(y, low, high, color=style.NULL, lw=9, alpha=0.35)
    ax.plot(rows.mean, y, "|", color=style.NULL, markersize=9)
    for chosen, face in ((rows.significant, style.OBSERVED), (~rows.significant, "white")):
        ax.plot(rows.observed[chosen], y[chosen], "o", color=style.OBSERVED, mfc=face)


def class_map(
    ax: "Axes", shown: dict[Any, Bools], x: Array, values: Array, label: str, cmap: str, norm: Any
) -> None:
    """A row of coloured cells for each class, with one column for each value of `x` that occurs."""
    columns = np.unique(x[np.any(list(shown.values()), axis=0)])
    cells = np.full((len(shown), len(columns)), np.nan)
    for row, chosen in zip(cells, shown.values(), strict=True):
        row[np.searchsorted(columns, x[chosen])] = values[chosen]
    image = ax.imshow(cells, cmap, norm, aspect="auto", interpolation="none")
    step = len(columns) // 13 + 1
    ax.set_xticks(range(0, len(columns), step), columns[::step])
    ax.set_yticks(range(len(shown)), [style.plain(name) for name in shown])
    ax.figure.colorbar(image, ax=ax, label=label).outline.set_visible(False)  # type: ignore[operator]
