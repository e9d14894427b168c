"""A table as named columns, whether it comes from text, a Parquet file or a data frame."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from hyperjit.core.columns import as_column, factorise, is_missing, objects
from hyperjit.core.errors import InputError
from hyperjit.engine.arrays import Array, Int32s, Int64s
from hyperjit.io.parsing import cells, doubts, records
from hyperjit.io.parsing.cells import Coded
from hyperjit.io.parsing.source import Source

UNNAMED = ""
"""The name of a first column with no heading, which is a data frame's index."""


@dataclass(frozen=True)
class Sheet:
    """Each column is `Coded` or, if it comes from text, a list of parts (see `cells`)."""

    origin: str
    columns: dict[str, Any]
    place: cells.Place

    def find(self, option: str, wanted: str | int | None, usual: str) -> str | None:
        """The column that an option names or numbers, or else the first with a usual name."""
        names = list(self.columns)
        if wanted is None:
            return usual_name(names, usual)
        found = str(wanted) if str(wanted) in names else usual_name(names, name_pattern(wanted))
        if found is None and str(wanted).isdecimal() and int(wanted) < len(names):
            found = names[int(wanted)]
        if found is None:
            raise InputError(f"{self.origin}: {option}={wanted!r} is not among {self.listing()}")
        return found

    def listing(self) -> str:
        return f"the columns {', '.join(map(repr, self.columns)):.300}"

    def ids(self, name: str, *, ascending: bool = True) -> tuple[Array, Int32s]:
        """The distinct ids, and each row's index among them, or -1 if it has none."""
        column = self.columns[name]
        if isinstance(column, list):
            return cells.read_ids(column, ascending=ascending)
        if column.values.ndim > 1:
            raise InputError(f"{self.origin}: the column {name!r} has several values in each row")
        present = ~is_missing(column.values)
        ids, codes = factorise(f"the ids in column {name!r}", column.values[present])
        codes = cells.spread(codes, present, -1)[column.codes]
        if ids.dtype.kind in "uf" and ((ids == np.floor(ids)) & (abs(ids) < 2**53)).all():
            ids = ids.astype(np.int64)  # pandas makes integers floats beside a gap
        return ids, codes

    def values(self, name: str) -> Array:
        column = self.columns[name]
        if not isinstance(column, list):
            return column.column()
        return cells.read_values(column, partial(doubts.warn_of_spellings, place=self.place))

    def times(self, name: str, date_format: str | None) -> Array:
        import pyarrow as pa

        column = self.columns[name]
        if not isinstance(column, list):
            if column.values.dtype.kind != "O" or set(map(type, column.values)) - {str, type(None)}:
                return column.column()
            column = [pa.array(column.column(), pa.string()).fill_null("")]
        return cells.read_times(column, date_format, self.place)


def usual_name(names: list[str], pattern: str) -> str | None:
    """The first name that fits, ignoring case, spaces and underscores; earlier patterns win."""
    plain = [re.sub(r"[\s_]|^#", "", name.lower()) for name in names]
    for option in pattern.split("\n"):
        for name, spelling in zip(names, plain, strict=True):
            if re.fullmatch(option, spelling):
                return name
    return None


def name_pattern(name: str | int) -> str:
    return re.escape(re.sub(r"[\s_]|^#", "", str(name).lower()))


def frame_sheet(frame: Any, origin: str = "the table") -> Sheet:
    """From a pandas, polars or Arrow table, or a mapping of columns."""
    if hasattr(frame, "iloc") or isinstance(frame, dict):
        named = list(frame.items())
    elif hasattr(frame, "__arrow_c_stream__"):
        import pyarrow as pa

        table = frame.to_arrow() if hasattr(frame, "to_arrow") else pa.table(frame)
        named = list(zip(table.column_names, table.columns, strict=True))
    else:
        raise InputError(f"expected a pandas, polars or Arrow table, not {frame!r:.60}")
    names = distinct_names(origin, [str(name) for name, _ in named])
    columns = {name: _column(name, column) for name, (_, column) in zip(names, named, strict=True)}
    if len(lengths := {len(column) for _, column in named}) > 1:
        raise InputError(f"{origin}: the columns differ in length: {sorted(lengths)}")
    return Sheet(origin, columns, lambda row: f"{origin}, row {row}")


def parquet_sheet(source: Source) -> Sheet:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(source.path, page_checksum_verification=True) as file:
            table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise source.error(f"cannot be read as Parquet: {error}") from None
    return frame_sheet(table, str(source.path))


def per_owner(
    sheet: Sheet, name: str, values: Array, noun: str, ids: Array, codes: Int32s
) -> Array:
    """One value for each node or edge, from rows that must agree."""
    column, clashes = first_values(values, codes, len(ids))
    if len(clashes):
        row, owner = clashes[0], codes[clashes[0]]
        raise InputError(
            f"{sheet.place(row)}: {noun} {ids.item(owner)!r} has the {name} {values[row]} here, "
            f"but {column[owner]} above"
        )
    return column


def first_values(values: Array, codes: Int32s, count: int) -> tuple[Array, Int64s]:
    """The first value stated for each code, and the rows that contradict it."""
    stated = np.flatnonzero((codes >= 0) & ~is_missing(values))
    first = np.full(count, len(values))
    np.minimum.at(first, codes[stated], stated)
    filled = first < len(values)
    column = cells.with_gaps(records.narrowed(values[first[filled]]), filled)
    return column, stated[values[stated] != values[first[codes[stated]]]]


def distinct_names(place: str, names: list[str]) -> list[str]:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{place}: {count} columns are named {name!r}")
    return names


def _column(name: str, column: Any) -> Coded:
    """A copy in NumPy, in which integers beside a gap stay exact."""
    import pyarrow as pa

    if hasattr(column, "iloc") and not isinstance(column.dtype, np.dtype):
        try:
            column = pa.array(column)
        except pa.ArrowException:
            column = column.astype(object)
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        return Coded(as_column(f"the column {name!r}", column))
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return Coded(objects(column.to_pylist()))
    if str(column.type) in ("string", "large_string", "string_view"):
        texts, codes = cells.distinct([column])
        return Coded(cells.as_numpy(texts), codes)
    values = cells.as_numpy(column.drop_null()).copy()
    return Coded(cells.with_gaps(values, cells.as_numpy(column.is_valid())))
