"""Signs that lines which were read as edges are something else. Any sign stops the reading."""

from typing import NamedTuple

import numpy as np

from hyperjit.engine.arrays import Array, Bools, Int32s
from hyperjit.engine.rows import Rows, count_values
from hyperjit.io.parsing.cells import ISO_DATE, NUMBER, matches

HEADINGS = r"(?i).*(edge|node|member|vertex).*|source|target|from|to"
"""Ids that a reader might take for a header."""

_MARGIN = 6
_DATE = rf"{ISO_DATE}|\d\d?[-/.]\d\d?[-/.]\d{{2,4}}( .*)?"


class Doubt(NamedTuple):
    row: int
    problem: str


def stray_line(rows: Rows, ids: Array) -> Doubt | None:
    """A title, header or footer: words at one end of a file of numbers or of one-word ids."""
    import pyarrow as pa

    count = len(rows.indptr) - 1
    if ids.dtype.kind != "O" or count < 3:
        return None
    texts, starts = pa.array(ids, pa.string()), rows.indptr
    for odd in (~matches(texts, NUMBER), matches(texts, r".*[\s=].*")):
        if not odd.any() or odd.mean() > 0.9:
            continue
        positions = np.flatnonzero(odd[rows.values])
        held = np.unique(np.searchsorted(starts, positions[:1000], side="right") - 1)
        above = held[held == np.arange(len(held))]
        below = held[held == np.arange(count - len(held), count)]
        if len(above) + len(below) < len(held) or len(held) > min(_MARGIN, count - 2):
            continue
        if odd[rows.values[starts[held].clip(max=len(rows.values) - 1)]].all():
            row = int(above[-1] if len(above) else below[0])
            fix = "pass skip_rows={skip} to start below it" if len(above) else "remove it"
            word = repr(ids[rows.values[starts[row]]])[:60].replace("{", "{{").replace("}", "}}")
            return Doubt(
                row,
                f"{word} is unlike the other ids, so this may be a title, a header or a footer; "
                f"{fix}, pass skip_rows=0 if it is an edge, or name edge_column and node_column "
                "if the file is a table with one incidence on each row",
            )
    return None


def other_layout(rows: Rows, ids: Array, headed: bool = False) -> Doubt | None:
    """An incidence table, or a time in each line. A header of nodes rules both out."""
    sizes = np.diff(rows.indptr)
    if headed or len(sizes) < 2 or sizes.min() < 2:
        return None
    if sizes.min() == sizes.max() and _is_tabular(rows.values.reshape(len(sizes), -1), len(ids)):
        return Doubt(
            0,
            f"every line has {sizes[0]} fields, so this could be an edge list or a table with one "
            'incidence on each row; pass format="edge-list" (and time_column="last" if the lines '
            'end in times), or format="incidences" with edge_column and node_column',
        )
    for end, positions in (("last", rows.indptr[1:] - 1), ("first", rows.indptr[:-1])):
        if _are_times(rows.values[positions], rows.values, ids):
            return Doubt(
                0,
                f"the {end} field of each line, here {ids.item(rows.values[positions[0]])!r}, "
                f'looks like a time; pass time_column="{end}" if so, or else format="edge-list"',
            )
    return None


def _is_tabular(table: Int32s, count: int) -> bool:
    """Whether ids repeat down a leading column, and the further columns behave like attributes."""
    height, width = table.shape
    tallies = [count_values(np.ascontiguousarray(column), count) for column in table.T[:8]]
    keys = [key for key in (0, 1) if tallies[key].max() > 1]
    if width == 2 or not keys:
        return bool(keys)
    if height < 4:
        return False
    everywhere = count_values(table.ravel(), count)
    if any((tally[tally > 0] == everywhere[tally > 0]).all() for tally in tallies):
        return True
    for key in keys:
        last = np.empty(count, np.int32)
        last[table[:, key]] = table[:, -1]
        repeats = height - np.count_nonzero(tallies[key])
        if 4 * repeats >= height and (last[table[:, key]] == table[:, -1]).all():
            return True
    return False


def _are_times(ends: Int32s, members: Int32s, ids: Array) -> bool:
    """Whether the fields at one end of the lines are of another kind than the rest."""
    import pyarrow as pa

    if ids.dtype.kind == "O":
        sample = pa.array(ids[ends[:100]], pa.string())
        if not matches(sample, f"{_DATE}|{NUMBER}|nan").all():
            return False
    at_end = count_values(ends, len(ids))
    elsewhere = count_values(members, len(ids)) - at_end
    mine: Bools = at_end > 0
    others: Bools = elsewhere > 0
    if ids.dtype.kind == "O":
        texts = pa.array(ids, pa.string())
        return any(
            (fit := matches(texts, f"{kind}|nan"))[mine].mean() > 0.5 and not fit[others].any()
            for kind in (_DATE, r"-?\d*\.\d+", NUMBER)
        )
    if ids[mine].min() > 1000 * max(abs(ids[others]).max(), 1):
        return True
    if len(ends) < 10:
        return False
    apart = ids[mine].min() > ids[others].max()
    rising = (ends[1:] >= ends[:-1]).all()
    reused = elsewhere.sum() >= 2 * others.sum()
    return bool(reused and (apart or (rising and others[mine].mean() < 0.5)))
