"""The three forms of an affinity, each a list of *cells* of edges that share one value.

table: a cell is a composition, the classes of an edge's members.
shape: a cell is a list of class counts, whichever classes they belong to.
all-or-nothing: each size has one cell of one-class edges and one of mixed edges.
"""

from collections.abc import Mapping
from itertools import chain, combinations_with_replacement, islice
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from hyperjit.core import checks
from hyperjit.core.columns import objects
from hyperjit.core.errors import InputError
from hyperjit.core.result import Columns
from hyperjit.engine.arrays import Array, Float64s, Int32s, Int64s, Out, frozen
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
_LARGEST_SIZE = 10_000_000


class Cells(NamedTuple):
    """Each key is an ascending row: of class codes, of class counts, or just 2 * size + mixed."""

    form: str
    keys: Rows
    sizes: Int64s

    @property
    def largest(self) -> int:
        return int(self.sizes.max(initial=0))


class _Listing(dict[Any, Any]):
    """A dict that shows only its first entries, since a fitted table can have very many."""

    def __repr__(self) -> str:
        shown = repr(dict(islice(self.items(), 8)))
        return shown if len(self) <= 8 else f"{shown[:-1]}, ... ({len(self):,} in all)}}"


def own_copy(affinity: Any) -> Any:
    """A checked affinity that the caller can no longer change."""
    if not isinstance(affinity, Mapping):
        return frozen(np.array(affinity, np.float64))
    return _Listing(
        (key, value if isinstance(value, float | int) or np.ndim(value) == 0 else tuple(value))
        for key, value in affinity.items()
    )


def parse_affinity(affinity: Any, form: str, classes: Array) -> tuple[Cells, Float64s]:
    """The cells that a user lists, and their values."""
    checks.choice("form", form, FORMS)
    if form == "table" and not isinstance(affinity, Mapping):
        affinity = _from_tensor(affinity, classes)
    if not isinstance(affinity, Mapping):
        raise InputError(f"an affinity of form {form!r} must be a dict, not {affinity!r:.60}")
    names, values = list(affinity), list(affinity.values())
    if form == "all-or-nothing":
        sizes = np.array([parse_size(name) for name in names], np.int64)
        pairs = [
            checks.numbers(f"affinity[{name!r}] (one class, mixed)", pair, 0, shape=(2,))
            for name, pair in affinity.items()
        ]
        keys = _single_values((2 * sizes[:, None] + [0, 1]).ravel())
        cells = Cells(form, keys, np.repeat(sizes, 2))
        names, numbers = [name for name in names for _ in range(2)], np.array(pairs).ravel()
    else:
        keys = _table_keys(names, classes) if form == "table" else _shape_keys(names)
        cells, numbers = _cells(form, keys), _checked_values(names, values)
    first = first_equal_rows(cells.keys, _bound(cells.keys))
    if (twice := np.flatnonzero(first != np.arange(len(first)))).size:
        raise InputError(
            f"affinity lists one cell twice, as {names[first[twice[0]]]!r} and {names[twice[0]]!r}"
        )
    return cells, numbers


def parse_size(size: Any) -> int:
    """An edge size, which JSON gives as text when it is a key."""
    size = int(size) if isinstance(size, str) and size.strip().isdecimal() else size
    return checks.integer("an edge size in affinity", size, 1, _LARGEST_SIZE)


def cell_names(cells: Cells, classes: Array) -> list[Any]:
    """A tuple of class names or of descending counts, or "homogeneous" or "mixed"."""
    if cells.form == "all-or-nothing":
        return np.array(["homogeneous", "mixed"])[cells.keys.values % 2].tolist()
    bounds = cells.keys.indptr.tolist()
    parts = (classes[cells.keys.values] if cells.form == "table" else cells.keys.values).tolist()
    rows = map(parts.__getitem__, map(slice, bounds, bounds[1:]))
    return list(map(tuple, rows if cells.form == "table" else map(reversed, rows)))


def cell_columns(cells: Cells, classes: Array) -> Columns:
    return {"size": cells.sizes, "cell": objects(cell_names(cells, classes))}


def as_affinity(cells: Cells, values: Array, classes: Array) -> dict[Any, Any]:
    """The dict that `parse_affinity` reads."""
    if cells.form != "all-or-nothing":
        return dict(zip(cell_names(cells, classes), values.tolist(), strict=True))
    sizes, rows = np.unique(cells.sizes, return_inverse=True)
    pairs = np.zeros((len(sizes), 2))
    pairs[rows, cells.keys.values % 2] = values
    return dict(zip(sizes.tolist(), map(tuple, pairs.tolist()), strict=True))


def observed_cells(form: str, edges: Rows, codes: Int32s) -> tuple[Cells, Int64s]:
    """The cells that hold some of these non-empty edges, smallest first, and how many each."""
    checks.choice("form", form, FORMS)
    keys = _edge_keys(form, Rows(edges.indptr, codes[edges.values]))
    counts = np.bincount(first_equal_rows(keys, _bound(keys)))
    firsts = np.flatnonzero(counts)
    firsts = firsts[np.argsort(edges.indptr[firsts + 1] - edges.indptr[firsts], kind="stable")]
    return _cells(form, take_rows(keys, firsts)), counts[firsts]


def find_cells(cells: Cells, edges: Rows, codes: Int32s) -> Int32s:
    """The cell of each edge, or -1 if it is in none, or holds a node whose class code is -1."""
    members = codes[edges.values]
    keys = join_rows([cells.keys, _edge_keys(cells.form, Rows(edges.indptr, members.clip(0)))])
    found = first_equal_rows(keys, _bound(keys))[len(cells.sizes) :]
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


def _cells(form: str, keys: Rows) -> Cells:
    row, bound = row_of_values(keys.indptr).astype(np.int64), _bound(keys)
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
    _count_parts(classes, np.zeros(_bound(classes), np.int32), *parts)
    if form == "shape":
        return Rows(parts.indptr, parts.values[: parts.indptr[-1]])
    return _single_values(2 * np.diff(classes.indptr) + (np.diff(parts.indptr) > 1))


def _single_values(values: Array) -> Rows:
    return Rows(np.arange(len(values) + 1), values.astype(np.int32))


def _bound(rows: Rows) -> int:
    return int(rows.values.max(initial=0)) + 1


def _key_parts(names: list[Any], meaning: str) -> list[Any]:
    """Keys as tuples. Text such as "0,0,1", as JSON must give them, is split at its commas."""
    keys = [tuple(map(str.strip, key.split(","))) if isinstance(key, str) else key for key in names]
    for key in keys:
        if not isinstance(key, tuple) or not key:
            raise InputError(
                f"affinity has the key {key!r}, but each must be a tuple of {meaning}; "
                'for (one class, mixed) values by size, pass form="all-or-nothing"'
            )
    return keys


def _table_keys(names: list[Any], classes: Array) -> Rows:
    keys = _key_parts(names, "classes, one for each member")
    known = classes.tolist()
    index = {
        name: code for spelling in (map(str, known), known) for code, name in enumerate(spelling)
    }
    try:
        codes = np.fromiter(map(index.__getitem__, chain.from_iterable(keys)), np.int32)
    except KeyError as error:
        raise InputError(
            f"affinity names the class {error.args[0]!r}, but the classes are {known!r:.80}"
        ) from None
    return Rows(offsets(np.fromiter(map(len, keys), np.int64)), codes)


def _shape_keys(names: list[Any]) -> Rows:
    keys = _key_parts(names, "class counts")
    counts = np.fromiter(map(parse_size, chain.from_iterable(keys)), np.int32)
    return Rows(offsets(np.fromiter(map(len, keys), np.int64)), counts)


def _checked_values(names: list[Any], values: list[Any]) -> Float64s:
    numeric = all(issubclass(kind, Real) for kind in set(map(type, values)))
    if not (numeric and (np.isfinite(array := np.array(values, np.float64)) & (array >= 0)).all()):
        for name, value in zip(names, values, strict=True):
            checks.number(f"affinity[{name!r}]", value, 0)
    return np.array(values, np.float64)


def _from_tensor(tensor: Any, classes: Array) -> dict[tuple[Any, ...], float]:
    axes = max(np.array(tensor, object).ndim, 1)
    tensor = checks.numbers("affinity", tensor, 0, shape=(len(classes),) * axes)
    if not all(np.allclose(tensor, tensor.swapaxes(0, axis), atol=0) for axis in range(1, axes)):
        raise InputError("affinity is not symmetric: the order of its indices must not matter")
    names = classes.tolist()
    return {
        tuple(names[code] for code in key): float(tensor[key])
        for key in combinations_with_replacement(range(len(names)), axes)
    }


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
