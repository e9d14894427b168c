"""*Cells*: the kinds into which the classes of their members sort edges. They have three forms.

table: a cell is a composition, the classes of an edge's members.
shape: a cell is a list of class counts, whichever classes they belong to.
all-or-nothing: each size has one cell of one-class edges and one of mixed edges.
"""

from typing import NamedTuple

import numpy as np

from hyperjit.core import checks
from hyperjit.engine.arrays import Array, Int32s, Int64s, Out
from hyperjit.engine.kernel import kernel
from hyperjit.engine.rows import (
    Rows,
    first_equal_rows,
    join_rows,
    offsets,
    row_of_values,
    take_rows,
)

FORMS = ("table", "shape", "all-or-nothing")


class Cells(NamedTuple):
    """Each key is an ascending row: of class codes, of class counts, or just 2 * size + mixed."""

    form: str
    keys: Rows
    sizes: Int64s

    @property
    def largest(self) -> int:
        return int(self.sizes.max(initial=0))

    def take(self, chosen: Array) -> "Cells":
        return Cells(self.form, take_rows(self.keys, chosen), self.sizes[chosen])


def observed_cells(form: str, edges: Rows, codes: Int32s) -> tuple[Cells, Int64s]:
    """The cells that hold some of these non-empty edges, smallest first, and how many each."""
    checks.choice("form", form, FORMS)
    keys = _edge_keys(form, Rows(edges.indptr, codes[edges.values]))
    counts = np.bincount(first_equal_rows(keys, value_bound(keys)))
    firsts = np.flatnonzero(counts)
    firsts = firsts[np.argsort(edges.indptr[firsts + 1] - edges.indptr[firsts], kind="stable")]
    return sorted_cells(form, take_rows(keys, firsts)), counts[firsts]


def find_cells(cells: Cells, edges: Rows, codes: Int32s) -> Int32s:
    """The cell of each edge, or -1 if it is in none, or holds a node whose class code is -1."""
    members = codes[edges.values]
    keys = join_rows([cells.keys, _edge_keys(cells.form, Rows(edges.indptr, members.clip(0)))])
    found = first_equal_rows(keys, value_bound(keys))[len(cells.sizes) :]
    found[found >= len(cells.sizes)] = -1
    found[np.searchsorted(edges.indptr, np.flatnonzero(members < 0), side="right") - 1] = -1
    return found


def table_parts(keys: Rows) -> tuple[Int32s, Int32s, Int64s]:
    """The runs of equal classes in ascending rows: the row, the class and the count of each."""
    row = row_of_values(keys.indptr)
    starts = np.flatnonzero(np.diff(keys.values, prepend=-1) | np.diff(row, prepend=-1))
    return row[starts], keys.values[starts], np.diff(starts, append=len(row))


def shapes(cells: Cells) -> Rows:
    """The class counts of each cell of a table or of shapes."""
    return _edge_keys("shape", cells.keys) if cells.form == "table" else cells.keys


def sorted_cells(form: str, keys: Rows) -> Cells:
    row, bound = row_of_values(keys.indptr).astype(np.int64), value_bound(keys)
    keys = Rows(keys.indptr, (np.sort(row * bound + keys.values) % bound).astype(np.int32))
    if form == "table":
        return Cells(form, keys, np.diff(keys.indptr))
    sums = np.diff(offsets(keys.values)[keys.indptr])
    return Cells(form, keys, sums if form == "shape" else sums // 2)


def _edge_keys(form: str, classes: Rows) -> Rows:
    """Each edge's key, in any order, from the classes of its members."""
    if form == "table":
        return classes
    parts = Rows(np.zeros_like(classes.indptr), np.empty_like(classes.values))
    _count_parts(classes, np.zeros(value_bound(classes), np.int32), *parts)
    if form == "shape":
        return Rows(parts.indptr, parts.values[: parts.indptr[-1]])
    return single_values(2 * np.diff(classes.indptr) + (np.diff(parts.indptr) > 1))


def single_values(values: Array) -> Rows:
    return Rows(np.arange(len(values) + 1), values.astype(np.int32))


def value_bound(rows: Rows) -> int:
    return int(rows.values.max(initial=0)) + 1


@kernel
def _count_parts(
    classes: Rows, tally: Out[Int32s], indptr: Out[Int64s], counts: Out[Int32s]
) -> None:
    written = 0
    for row in range(len(indptr) - 1):
        for position in range(classes.indptr[row], classes.indptr[row + 1]):
            tally[np.uint32(classes.values[position])] += 1
        for position in range(classes.indptr[row], classes.indptr[row + 1]):
            code = np.uint32(classes.values[position])
            counts[written] = tally[code]
            written += tally[code] > 0
            tally[code] = 0
        indptr[row + 1] = written
