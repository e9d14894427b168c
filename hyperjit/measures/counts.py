"""Type counts: how many edges of each size hold exactly t members of each class."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from hyperjit.core import checks
from hyperjit.core.columns import as_column, factorise
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels, LabelsLike, resolve_labels
from hyperjit.core.protocol import Kept, Measure, Statistic
from hyperjit.core.result import Columns, Result
from hyperjit.core.tables import Table
from hyperjit.engine.arrays import Array, Int32s, Int64s, Matrix, Out
from hyperjit.engine.kernel import kernel
from hyperjit.engine.ragged import run_rows
from hyperjit.engine.rows import row_of_values
from hyperjit.measures.grid import Grid
from hyperjit.measures.tallies import Tallies, tally_classes, type_slots


class TypeCounts(Result):
    """`count[i]` edges of `size[i]` nodes hold `type[i]` members of class `class_index[i]`.

    Cells with a count or type of 0 are not stored. Counts over the same nodes add with `+`.
    """

    classes: Array
    class_sizes: Int64s
    class_index: Int64s
    size: Int64s
    type: Int64s
    count: Int64s

    @staticmethod
    def from_table(table: Any, class_sizes: Mapping[Any, int]) -> "TypeCounts":
        """From published counts: columns class, size, type and count, and each class's size."""
        try:
            names, size, type_, count = (table[key] for key in ("class", "size", "type", "count"))
            listed, totals = zip(*class_sizes.items(), strict=True)
        except (KeyError, IndexError, TypeError, AttributeError, ValueError):
            raise InputError(
                "give a table with the columns class, size, type and count, "
                "and a mapping from each class to its number of nodes"
            ) from None
        classes, codes = factorise("class_sizes", list(listed))
        names = as_column("class", names)
        index = Table(len(classes), classes).locate(names).astype(np.int64)
        if (index < 0).any():
            raise InputError(f"class_sizes lacks the class {names.item(index.argmin())!r}")
        size = checks.integers("size", size, 1, shape=names.shape)
        type_ = checks.integers("type", type_, shape=names.shape)
        count = checks.integers("count", count, 0, 2**62, shape=names.shape)
        if (type_ > size).any():
            raise InputError(f"the type in row {np.argmax(type_ > size)} is above the size")
        totals = checks.integers("class_sizes", totals, 1, 2**53)[np.argsort(codes)]
        cells = np.array([index, size, type_, count])[:, (type_ > 0) & (count > 0)]
        return _merged(classes, totals, cells)

    def columns(self) -> Columns:
        order = np.lexsort((self.type, self.size, self.class_index))
        index, size, type_, count = self._cells()[:, order]
        return {"class": self.classes[index], "size": size, "type": type_, "count": count}

    def __add__(self, other: "TypeCounts") -> "TypeCounts":
        if not isinstance(other, TypeCounts):
            return NotImplemented
        mine, theirs = ((c.classes.tolist(), c.class_sizes.tolist()) for c in (self, other))
        if mine != theirs:
            raise InputError(
                "counts add only over the same nodes and classes, but the class sizes are "
                f"{dict(zip(*mine, strict=True))!r:.80} and {dict(zip(*theirs, strict=True))!r:.80}"
            )
        return _merged(self.classes, self.class_sizes, np.hstack([self._cells(), other._cells()]))

    def __radd__(self, other: int) -> "TypeCounts":
        return self if other == 0 else NotImplemented  # so that `sum` works

    def _cells(self) -> Array:
        return np.array([self.class_index, self.size, self.type, self.count])


class TypedDegrees(Result):
    """Node `node[i]` is in `degree[i]` edges of `size[i]` nodes with `type[i]` of its class."""

    node: Array
    size: Int64s
    type: Int64s
    degree: Int64s

    def columns(self) -> Columns:
        return {"node": self.node, "size": self.size, "type": self.type, "degree": self.degree}


def _prepare(H: Hypergraph, kept: Kept, statistic: str, labels: Labels) -> Statistic | None:
    if statistic != "count":
        return None
    grid, counts = Grid.for_null(type_counts(H, labels), kept), counter(H, labels)
    return Statistic(grid.keys(), lambda sample: grid.sparse(counts(sample)))


@Measure("labels", ("class", "size", "type"), "count", resampling=True, prepare=_prepare)
def type_counts(
    H: Hypergraph, labels: LabelsLike, *, missing: str = "error", threads: int | None = None
) -> TypeCounts:
    """Count the edges of each size by how many of their members are in each class.

    >>> H = hj.Hypergraph([[0, 1], [0, 2], [0, 1, 2]])
    >>> hj.type_counts(H, ["a", "a", "b"]).to_frame().query("size == 2")["count"].tolist()
    [1, 1, 1]
    """
    H, labels = resolve_labels(H, labels, missing)
    cells = Tallies(H, labels).count_on_threads(H, threads)
    return TypeCounts(labels.classes, labels.class_sizes, *cells)


def typed_degrees(
    H: Hypergraph, labels: LabelsLike, *, missing: str = "error", threads: int | None = None
) -> TypedDegrees:
    """Split each node's degree by the size of the edge and by its type for the node's class."""
    H, labels = resolve_labels(H, labels, missing)
    slots, keys = type_slots(H), np.empty(H.num_incidences, np.int64)

    def chunk(start: int, stop: int) -> None:
        tally = np.zeros(labels.num_classes, np.int64)
        _own_slots(H.indptr[start : stop + 1], H.indices, labels.codes, slots, tally, keys)

    run_rows(chunk, H.indptr, threads=threads)
    keys.sort()
    table = np.zeros((4, np.count_nonzero(keys[1:] != keys[:-1]) + bool(len(keys))), np.int64)
    _count_runs(keys, slots, row_of_values(slots), table)
    return TypedDegrees(H.node_ids.take(table[0]), *table[1:])


def as_counts(
    data: Hypergraph | TypeCounts, labels: LabelsLike, missing: str, threads: int | None
) -> TypeCounts:
    """What a count-based measure was given: counts, or a hypergraph and its labels."""
    if isinstance(data, TypeCounts) == (labels is not None):
        raise InputError("give a hypergraph with its labels, or type counts alone")
    if isinstance(data, TypeCounts):
        return data
    return type_counts(data, labels, missing=missing, threads=threads)


def counter(H: Any, labels: Any) -> Callable[[Any], TypeCounts]:
    """`as_counts` for many samples, made ready once for those with the sizes and nodes of `H`."""
    if isinstance(H, TypeCounts):
        return lambda sample: sample
    tallies, sizes = Tallies(H, labels), H.layout.size_counts

    def count(sample: Hypergraph) -> TypeCounts:
        alike = sample.layout is H.layout or np.array_equal(sample.layout.size_counts, sizes)
        if alike and sample.num_nodes == H.num_nodes:
            return TypeCounts(labels.classes, labels.class_sizes, *tallies.count(*sample.rows))
        return type_counts(sample, labels)

    return count


def _merged(classes: Array, class_sizes: Int64s, cells: Array) -> TypeCounts:
    """Add up the columns of (class index, size, type, count) that name the same cell."""
    cells = cells[:, np.lexsort(cells[[0, 2, 1]])]
    starts = np.flatnonzero(np.diff(cells[:3], prepend=-1).any(axis=0))
    index, size, type_ = cells[:3, starts]
    return TypeCounts(classes, class_sizes, index, size, type_, np.add.reduceat(cells[3], starts))


@kernel
def _own_slots(
    indptr: Int64s,
    indices: Int32s,
    codes: Int32s,
    slots: Int64s,
    tally: Out[Int64s],
    keys: Out[Int64s],
) -> None:
    """Each incidence's key is its node, and then the slot of its edge's type for that node."""
    for edge in range(len(indptr) - 1):
        start, stop = indptr[edge], indptr[edge + 1]
        tally_classes(indices, start, stop, codes, tally)
        for place in range(np.uint64(start), np.uint64(stop)):
            slot = slots[stop - start] + tally[np.uint32(codes[np.uint32(indices[place])])]
            keys[place] = np.int64(indices[place]) << 32 | slot
        for place in range(np.uint64(start), np.uint64(stop)):
            tally[np.uint32(codes[np.uint32(indices[place])])] = 0


@kernel
def _count_runs(keys: Int64s, slots: Int64s, sizes: Int32s, table: Out[Matrix[Int64s]]) -> None:
    """The node, size, type and count of each run of equal keys."""
    runs, previous = 0, -1
    for key in keys:
        runs, previous = runs + (key != previous), key
        run, slot = np.uint64(runs - 1), np.uint32(key)
        table[0, run], table[1, run] = key >> 32, sizes[slot]
        table[2, run] = slot - slots[np.uint32(sizes[slot])]
        table[3, run] += 1
