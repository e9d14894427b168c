"""Type counts: how many edges of each size hold exactly t members of each class."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from hyperjit.core import checks
from hyperjit.core.columns import as_column, factorise
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels, LabelsLike, resolve_labels
from hyperjit.core.protocol import Kept, Measure, Statistic
from hyperjit.core.result import Columns, Result
from hyperjit.core.tables import Layout, Table, remembered
from hyperjit.engine.arrays import Array, Bytes, Int32s, Int64s, Matrix, Out, UInt64s
from hyperjit.engine.intrinsics import prefetch
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.ragged import per_thread, run_rows
from hyperjit.engine.rows import offsets, row_of_values
from hyperjit.measures.grid import Grid

_MOST_PACKED_CLASSES = 12
_BLOCK_EDGES = 256
_BLOCK_INCIDENCES = 8192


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
    grid = Grid.for_null(type_counts(H, labels), kept)
    return Statistic(grid.keys(), lambda sample: grid.sparse(type_counts(sample, labels)))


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
    num_classes, numbering = max(labels.num_classes, 1), _numbering(H.layout)
    # Small sizes get a table of all their cells. The rest list theirs, so memory follows data.
    room = min(max(H.num_incidences // 4, 4096), 1 << 20) // num_classes
    tabled_sizes = int(np.searchsorted(numbering, room, side="right")) - 1
    coding, tables = _coding(labels, tabled_sizes), []

    @per_thread
    def scratch() -> tuple[Int64s, UInt64s, Int64s]:
        tables.append(table := np.zeros(numbering[tabled_sizes] * num_classes, np.int64))
        return np.zeros(num_classes, np.int64), np.empty(_BLOCK_INCIDENCES + 1, np.uint64), table

    def count(start: int, stop: int) -> Int64s:
        indptr = H.indptr[start : stop + 1]
        listed = np.empty(indptr[-1] - indptr[0] + 1, np.int64)
        found = _count_types(indptr, H.indices, coding, numbering, *scratch(), listed)
        return listed[:found].copy()

    listed = np.concatenate(run_rows(count, H.indptr, threads=threads))
    table = sum(tables[1:], tables[0])
    cells = np.flatnonzero(table)
    counts = table[cells]
    if len(listed):
        cells, counts = np.hstack([[cells, counts], np.unique(listed, return_counts=True)])
    slots, index = np.divmod(cells, num_classes)
    size = np.searchsorted(numbering, slots, side="right") - 1
    type_ = slots - numbering[size]
    held = type_ > 0
    columns = index[held], size[held], type_[held], counts[held]
    return TypeCounts(labels.classes, labels.class_sizes, *columns)


def typed_degrees(
    H: Hypergraph, labels: LabelsLike, *, missing: str = "error", threads: int | None = None
) -> TypedDegrees:
    """Split each node's degree by the size of the edge and by its type for the node's class."""
    H, labels = resolve_labels(H, labels, missing)
    numbering, keys = _numbering(H.layout), np.empty(H.num_incidences, np.int64)

    def chunk(start: int, stop: int) -> None:
        tally = np.zeros(labels.num_classes, np.int64)
        _own_slots(H.indptr[start : stop + 1], H.indices, labels.codes, numbering, tally, keys)

    run_rows(chunk, H.indptr, threads=threads)
    keys.sort()
    table = np.zeros((4, np.count_nonzero(keys[1:] != keys[:-1]) + bool(len(keys))), np.int64)
    _count_runs(keys, numbering, row_of_values(numbering), table)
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


class _Coding(NamedTuple):
    """Classes as codes, and as the shift to each class's counter in a 64-bit word.

    Sizes below `tabled_sizes` have a table of cells, and those below `packed_sizes` fit the word.
    """

    codes: Int32s
    shifts: Bytes
    num_classes: int
    width: int
    packed_sizes: int
    tabled_sizes: int


def _coding(labels: Labels, tabled_sizes: int) -> _Coding:
    if not 0 < labels.num_classes <= _MOST_PACKED_CLASSES:
        return _Coding(labels.codes, np.empty(0, np.uint8), 0, 0, 0, tabled_sizes)
    width = min(64 // labels.num_classes, 16)
    shifts = np.multiply(labels.codes, width, dtype=np.uint8, casting="unsafe")
    packed_sizes = min(1 << width, tabled_sizes)
    return _Coding(labels.codes, shifts, labels.num_classes, width, packed_sizes, tabled_sizes)


@remembered
def _numbering(layout: Layout) -> Int64s:
    """Type t of size k has slot `numbering[k] + t`. Sizes without edges have no slots."""
    counts = layout.size_counts
    return offsets((counts > 0) * np.arange(1, len(counts) + 1))


def _merged(classes: Array, class_sizes: Int64s, cells: Array) -> TypeCounts:
    """Add up the columns of (class index, size, type, count) that name the same cell."""
    cells = cells[:, np.lexsort(cells[[0, 2, 1]])]
    starts = np.flatnonzero(np.diff(cells[:3], prepend=-1).any(axis=0))
    index, size, type_ = cells[:3, starts]
    return TypeCounts(classes, class_sizes, index, size, type_, np.add.reduceat(cells[3], starts))


@kernel
def _count_types(
    indptr: Int64s,
    indices: Int32s,
    coding: _Coding,
    numbering: Int64s,
    tally: Out[Int64s],
    running: Out[UInt64s],
    table: Out[Int64s],
    listed: Out[Int64s],
) -> int:
    found = 0
    for block in range(0, len(indptr) - 1, _BLOCK_EDGES):
        ends = indptr[block : block + _BLOCK_EDGES + 1]
        members = indices[ends[0] : ends[-1]]
        packed_sizes = coding.packed_sizes if len(members) <= _BLOCK_INCIDENCES else 0
        if packed_sizes and not _count_packed(ends, members, coding, numbering, running, table):
            continue
        for edge in range(len(ends) - 1):
            start, stop = ends[edge], ends[edge + 1]
            if stop - start < packed_sizes:
                continue
            first = numbering[np.uint64(stop - start)]
            tally_classes(indices, start, stop, coding.codes, tally)
            for place in range(start, stop):
                own = np.uint32(coding.codes[np.uint32(indices[np.uint64(place)])])
                cell = (first + tally[own]) * len(tally) + own
                if stop - start < coding.tabled_sizes:
                    table[np.uint64(cell)] += 1  # a class's later members fall on type 0
                else:
                    listed[np.uint64(found)] = cell
                    found += tally[own] > 0
                tally[own] = 0
    return found


@inner
def _count_packed(
    ends: Int64s,
    members: Int32s,
    coding: _Coding,
    numbering: Int64s,
    running: Out[UInt64s],
    table: Out[Int64s],
) -> bool:
    """Count a block's small edges, and say whether it has others.

    Loops over short ragged edges lose to branch misses. So keep one running sum of packed per-class
    counters over the block, and take its differences at the edges' ends.
    """
    classes, width = np.uint64(coding.num_classes), np.uint64(coding.width)
    mask, total = (np.uint64(1) << width) - np.uint64(1), np.uint64(0)
    running[0] = total
    for place in range(len(members)):
        total += np.uint64(1) << np.uint64(coding.shifts[np.uint32(members[place])] & 63)
        running[place + 1] = total
    others, base, start, before = False, ends[0], ends[0], np.uint64(0)
    for edge in range(1, len(ends)):
        stop = ends[np.uint64(edge)]
        after = running[np.uint64(stop - base)]
        if stop - start < coding.packed_sizes:
            word, first = after - before, np.uint64(numbering[np.uint64(stop - start)])
            for code in range(_MOST_PACKED_CLASSES):  # a constant bound, so that it is unrolled
                table[(first + (word & mask)) * classes + np.uint64(code)] += 1
                word >>= width
                if code + 1 == coding.num_classes:
                    break
        else:
            others = True
        start, before = stop, after
    return others


@kernel
def _own_slots(
    indptr: Int64s,
    indices: Int32s,
    codes: Int32s,
    numbering: Int64s,
    tally: Out[Int64s],
    keys: Out[Int64s],
) -> None:
    """Each incidence's key is its node, and then the slot of its edge's type for that node."""
    for edge in range(len(indptr) - 1):
        start, stop = indptr[edge], indptr[edge + 1]
        tally_classes(indices, start, stop, codes, tally)
        for place in range(np.uint64(start), np.uint64(stop)):
            slot = numbering[stop - start] + tally[np.uint32(codes[np.uint32(indices[place])])]
            keys[place] = np.int64(indices[place]) << 32 | slot
        for place in range(np.uint64(start), np.uint64(stop)):
            tally[np.uint32(codes[np.uint32(indices[place])])] = 0


@kernel
def _count_runs(keys: Int64s, numbering: Int64s, sizes: Int32s, table: Out[Matrix[Int64s]]) -> None:
    """The node, size, type and count of each run of equal keys."""
    runs, previous = 0, -1
    for key in keys:
        runs, previous = runs + (key != previous), key
        run, slot = np.uint64(runs - 1), np.uint32(key)
        table[0, run], table[1, run] = key >> 32, sizes[slot]
        table[2, run] = slot - numbering[np.uint32(sizes[slot])]
        table[3, run] += 1


@inner
def tally_classes(
    indices: Int32s, start: int, stop: int, codes: Int32s, tally: Out[Int64s]
) -> None:
    for place in range(start, stop):
        prefetch(codes, indices[np.uint64(min(place + 32, len(indices) - 1))])
        tally[np.uint32(codes[np.uint32(indices[np.uint64(place)])])] += 1
