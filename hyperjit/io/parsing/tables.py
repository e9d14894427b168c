"""A table as named columns, whether it comes from text, a Parquet file or a data frame."""

import re
from collections import Counter
from collections.abc import Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from hyperjit.core.columns import (
    Coded,
    as_column,
    coded,
    factorise,
    is_collection,
    objects,
    places_among,
    renumbered,
)
from hyperjit.core.errors import InputError
from hyperjit.engine.arrays import Array, Bools, Int32s, Int64s, Out
from hyperjit.engine.jit import kernel
from hyperjit.io.parsing import cells, lookalikes, records, spelling
from hyperjit.io.parsing.lazy import pa, pc, pq
from hyperjit.io.parsing.source import Source

PARQUET = (".parquet", ".pq")
FIRST_ROWS = 200
UNNAMED = ""
"""The name of a first column with no heading, which is a data frame's index."""
_NOBODY = ("[No author name available]", "[No author id available]", "[Anonymous]")
"""What Scopus and Web of Science put in an empty list of authors."""


class _Texts(Coded):
    """Strings, of which no two are equal."""


@dataclass(frozen=True)
class RawTable:
    """Each column is `Coded` or, if it comes from text, a list of parts (see `cells`)."""

    origin: str
    columns: dict[str, Any]
    place: cells.Place
    options: Source

    def __len__(self) -> int:
        column: Any = next(iter(self.columns.values()), [])
        if isinstance(column, list):
            return sum(map(len, column))
        return len(column.values if isinstance(column.codes, slice) else column.codes)

    def find(self, option: str, wanted: str | int | None, usual: str = "") -> str | None:
        """The column that an option names or numbers, or else the first with a usual name."""
        names = list(self.columns)
        if wanted is None:
            return usual_name(names, usual) if usual else None
        found = str(wanted) if str(wanted) in names else usual_name(names, name_pattern(wanted))
        if found is None and str(wanted).isdecimal() and int(wanted) < len(names):
            found = names[int(wanted)]
        if found is None:
            raise InputError(f"{self.origin}: {option}={wanted!r} is not among {self.listing()}")
        return found

    def error(self, row: Any, problem: str) -> InputError:
        return InputError(f"{self.place(int(row))}: {problem}")

    def first_texts(self, name: str) -> list[str]:
        if isinstance(column := self.columns[name], list):
            return cells.as_strings(column[0][:FIRST_ROWS]).to_pylist() if column else []
        return spelling.spell(column.take(slice(FIRST_ROWS)).column(), escape=False).to_pylist()

    def listing(self) -> str:
        return f"the columns {', '.join(map(repr, self.columns)):.300}"

    def ids(self, name: str, *, ascending: bool = True) -> tuple[Array, Int32s]:
        """The distinct ids, and each row's index among them, or -1 if it has none."""
        column = self.columns[name]
        if isinstance(column, list):
            return cells.read_ids(column, ascending=ascending, missing=self.options.missing)
        if isinstance(column, _Texts) and not ascending:
            return column
        if column.values.ndim > 1:
            raise InputError(f"{self.origin}: the column {name!r} has several values in each row")
        values, codes = column.stated()
        if ascending or values.dtype.kind != "O":
            ids, ranks = factorise(f"the ids in column {name!r}", values)
        else:
            ids, ranks = records.first_seen(f"the column {name!r}'s", values)
        return _whole(ids), renumbered(codes, ranks)

    def holds_lists(self, name: str, *, tuples: bool = True) -> bool:
        """A tuple may also be one id."""
        column = self.columns[name]
        top = [] if isinstance(column, list) else column.values[:1000]
        return any(is_collection(cell) and (tuples or type(cell) is not tuple) for cell in top)

    def members(self, names: list[str]) -> tuple[Array, Int32s, Array]:
        """The distinct ids in these columns, and the id's index and the row of each member."""
        columns, rows = zip(*map(self._listed, names), strict=True)
        if isinstance(columns[0], list):
            ids, codes = cells.read_ids(list(chain(*columns)))
        else:
            alike = len({column.dtype for column in columns}) == 1
            whole = Coded(np.concatenate(columns, dtype=None if alike else object))
            ids, codes = replace(self, columns={names[0]: whole}).ids(names[0])
        return ids, codes[codes >= 0], np.concatenate(rows)[codes >= 0]

    def _listed(self, name: str) -> tuple[Any, Array]:
        """A column's members one after another, and the row of each."""
        column, split = self.columns[name], self.options.split
        rows = np.arange(len(self), dtype=np.int32)
        if self.holds_lists(name):
            lists = [_members(cell) for cell in column.column()]
            return as_column(name, list(chain(*lists))), rows.repeat([*map(len, lists)] or 0)
        if not isinstance(column, list):
            values, codes = self._without_missing(column).stated()
            if split is None:
                return _whole(values)[codes[codes >= 0]], rows[codes >= 0]
            column = [spelling.spell(Coded(_whole(values), codes).column(), escape=False)]
        column = cells.blanked(column, [*self.options.missing, *_NOBODY])
        if split is None:
            return column, rows
        lists = [pc.split_pattern(_unbracketed(cells.as_strings(part)), split) for part in column]
        sizes = np.concatenate([rows[:0], *(np.diff(part.offsets) for part in lists)])
        members = [cells.compact(part.flatten()) for part in lists]
        named = self.options.missing if self.options.missing_values else []
        return cells.blanked(members, [*named, *_NOBODY]), rows.repeat(sizes)

    def refuse_totals(self, name: str, ids: Array, codes: Int32s) -> None:
        last = ids[codes[-1]] if len(ids) > 1 and codes[-1] >= 0 else None
        totals = isinstance(last, str) and re.fullmatch(r"(?i)(grand )?totals?:?", last)
        if totals and isinstance(self.columns[name], list) and (codes == codes[-1]).sum() == 1:
            raise self.error(len(codes) - 1, f"{last!r} begins a row of totals; remove it")

    def values(self, name: str, *, classes: bool = True) -> Coded:
        """`classes` lets names that differ only in case or spacing become one."""
        column, text = self.columns[name], isinstance(self.columns[name], list)
        if text:
            parts = cells.blanked(column, self.options.missing)
            column = cells.read_values(parts, decimal_comma=self.options.delimiter == ";")
        column = column if text else self._without_missing(column)
        if classes and not self.options.exact_classes:
            column = lookalikes.as_classes(column, self.place)
        if text and not self.options.exact_classes:
            lookalikes.warn_of_spellings(column.values, column.codes, self.place)
        return column

    def times(self, name: str) -> Coded:
        column, options = self.columns[name], self.options
        if not isinstance(column, list):
            if column.values.dtype.kind != "O" or set(map(type, column.values)) - {str, type(None)}:
                return column
            column = [pa.array(column.column(), pa.string()).fill_null("")]
        column, comma = cells.blanked(column, options.missing), options.delimiter == ";"
        return cells.read_times(column, options.date_format, self.place, decimal_comma=comma)

    def _without_missing(self, column: Coded) -> Coded:
        """A frame marks its own gaps, so only spellings that the user lists are looked for."""
        if not self.options.missing_values:
            return column
        values, codes = column.stated()
        texts = spelling.spell(values, escape=False)
        kept = ~cells.matches(texts, rf"({'|'.join(map(re.escape, self.options.missing))})(\.0)?")
        return Coded(values[kept], renumbered(codes, places_among(kept)))


def usual_name(names: list[str], pattern: str) -> str | None:
    """The first name that fits, ignoring case, spaces and underscores; earlier patterns win."""
    plain = [re.sub(r"[\s_]|^#", "", name.lower()) for name in names]
    for option in pattern.split("\n"):
        for name, simple in zip(names, plain, strict=True):
            if re.fullmatch(option, simple):
                return name
    return None


def name_pattern(name: str | int) -> str:
    return re.escape(re.sub(r"[\s_]|^#", "", str(name).lower()))


def frame_table(frame: Any, options: Source | None = None, origin: str = "the table") -> RawTable:
    """From a pandas, polars or Arrow table, or a mapping of columns."""
    if hasattr(frame, "iloc") or isinstance(frame, dict):
        named = list(frame.items())
    elif hasattr(frame, "__arrow_c_stream__"):
        frame = frame.to_arrow() if hasattr(frame, "to_arrow") else pa.table(frame)
        named = list(zip(frame.column_names, frame.columns, strict=True))
    else:
        raise InputError(f"expected a pandas, polars or Arrow table, not {frame!r:.60}")
    names = distinct_names(origin, [str(name) for name, _ in named])
    columns = {name: _column(name, column) for name, (_, column) in zip(names, named, strict=True)}
    if len(lengths := {len(column) for _, column in named}) > 1:
        raise InputError(f"{origin}: the columns differ in length: {sorted(lengths)}")
    return RawTable(origin, columns, lambda row: f"{origin}, row {row}", options or Source(Path()))


@contextmanager
def parquet_file(source: Source) -> Iterator[Any]:
    try:
        with pq.ParquetFile(
            source.path, page_checksum_verification=True, buffer_size=1 << 20, pre_buffer=False
        ) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise source.error(f"cannot be read as Parquet: {error}") from None


def parquet_table(source: Source) -> RawTable:
    with parquet_file(source) as file:
        return frame_table(file.read(), source, str(source.path))


def per_owner(
    table: RawTable, name: str, values: Coded, noun: str, ids: Array, of: Int32s
) -> Coded:
    """One value for each node or edge, from rows that must agree. Row r is of `ids[of[r]]`."""
    firsts, clashes = first_values(values, of, len(ids))
    for row in clashes[:1]:
        found = f"{values.column()[row]} here, but {firsts.column()[of[row]]} above"
        raise table.error(row, f"{noun} {ids.item(of[row])!r} has the {name} {found}")
    return firsts


def first_values(column: Coded, owners: Int32s, count: int) -> tuple[Coded, Int64s]:
    """The first value stated for each owner, and the rows that contradict it."""
    values, codes = column.stated()
    firsts, other = np.full(count, -1, np.int32), np.zeros(len(codes), np.bool_)
    plain = values.ndim == 1 and values.dtype.kind != "O" and values.itemsize == 8
    bits = np.ascontiguousarray(values).view(np.int64) if plain else np.arange(len(values))
    _find_firsts(owners, codes, bits, firsts, other)
    rows = np.flatnonzero(other)
    later, first = values[codes[rows]], values[firsts[owners[rows]]]
    unlike = (later != first) & ((later == later) | (first == first))  # a matrix may hold NaN
    return Coded(values, firsts), rows[unlike.any(axis=tuple(range(1, values.ndim)))]


def distinct_names(place: str, names: list[str]) -> list[str]:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{place}: {count} columns are named {name!r}")
    return names


def _column(name: str, column: Any) -> Coded:
    """A copy in NumPy, in which integers beside a gap stay exact."""
    if hasattr(column, "iloc") and not isinstance(column.dtype, np.dtype):
        try:
            column = _decoded(pa.array(column))
        except (pa.ArrowException, OverflowError):
            column = column.astype(object)
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        return coded(as_column(f"the column {name!r}", column))
    column = _decoded(column)
    if str(column.type) == "string_view":
        column = column.cast(pa.large_string())
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return Coded(objects(column.to_pylist()))
    codes: Any = slice(None)
    if column.null_count:
        column, codes = column.drop_null(), places_among(cells.as_numpy(column.is_valid()))
    if str(column.type) in ("string", "large_string"):
        texts, ranks = cells.distinct(getattr(column, "chunks", [column]))
        return _Texts(cells.as_numpy(texts), renumbered(codes, ranks))
    return Coded(np.require(cells.as_numpy(column), requirements="O"), codes)


def _whole(ids: Array) -> Array:
    """pandas makes integers floats beside a gap."""
    whole = ids.dtype.kind in "uf" and ((ids == np.floor(ids)) & (abs(ids) < 2**53)).all()
    return ids.astype(np.int64) if whole else ids


def _unbracketed(texts: Any) -> Any:
    """pandas saves a list as `['a', 'b']`."""
    if not cells.matches(texts[:100], r"""\[(['"\d].*)?\]|""").all():
        return texts
    return pc.replace_substring_regex(texts, r"""^\[['"]?|['"]?\]$|['"](,) ['"]""", r"\1")


def _members(cell: Any) -> Any:
    """A set has no order that lasts from one run to the next."""
    if isinstance(cell, Set):
        return sorted(cell, key=repr)
    return cell if isinstance(cell, list | tuple | np.ndarray) else [cell]


def _decoded(column: Any) -> Any:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


@kernel
def _find_firsts(
    owners: Int32s, codes: Int32s, bits: Int64s, firsts: Out[Int32s], other: Out[Bools]
) -> None:
    for row in range(len(codes)):
        if owners[row] >= 0 and codes[row] >= 0:
            owner = np.uint32(owners[row])
            first = firsts[owner] if firsts[owner] >= 0 else codes[row]
            firsts[owner], other[row] = first, bits[np.uint32(first)] != bits[np.uint32(codes[row])]
