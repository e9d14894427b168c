"""Ids and attribute values as NumPy columns that keep each value's type."""

import array
import gc
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from decimal import Decimal
from itertools import count as counter
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from hyperjit.core.errors import InputError
from hyperjit.engine.arrays import Array, Bools, Int32s, frozen
from hyperjit.engine.interning import distinct_values, first_places, text_codes

LONG = 1 << 16
"""A shorter column is not worth compiling a hash table for."""

_WITH_NAN = float, np.floating, np.datetime64, np.timedelta64, Decimal


class Coded(NamedTuple):
    """Row r has the value `values[codes[r]]`, or none if its code is -1.

    The codes are `slice(None)` if each row has its own value.
    """

    values: Array
    codes: Any = slice(None)

    def column(self) -> Array:
        values, codes = self
        if not isinstance(codes, slice) and codes.min(initial=0) < 0:
            values = with_gaps(values, np.arange(len(values) + 1) < len(values))
        return values[codes]

    def take(self, rows: Any) -> "Coded":
        values, codes = self
        return Coded(values[rows]) if isinstance(codes, slice) else Coded(values, codes[rows])

    def stated(self) -> "Coded":
        """The same, with the code -1 for None, NaN and their like, but not for rows of a matrix."""
        flat = self.values.ndim == 1
        present = ~is_missing(self.values) if flat else np.ones(len(self.values), np.bool_)
        if present.all():
            own = isinstance(self.codes, slice)
            return Coded(self.values, np.arange(len(present), dtype=np.int32)) if own else self
        return Coded(self.values[present], renumbered(self.codes, places_among(present)))


def coded(column: Array) -> Coded:
    """Long columns of classes or roles refer to a few objects, which need only one look each."""
    if column.dtype.kind != "O" or column.ndim != 1 or len(column) < LONG:
        return Coded(column)
    sample = column[:: len(column) >> 13]
    shared = len(set(map(id, sample))) < len(sample)
    return Coded(*distinct_values(column)) if shared else Coded(column)


@contextmanager
def collector_paused() -> Iterator[None]:
    """While millions of lists are made, the cycle collector would scan them all again and again."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


def is_collection(value: Any) -> bool:
    return np.iterable(value) and not isinstance(value, str | bytes)


def objects(values: Collection[Any]) -> Array:
    """A flat array of the values themselves, even if they are tuples or lists."""
    return np.fromiter(values, object, len(values))


def as_column(name: str, values: Any) -> Array:
    """A read-only copy: a plain dtype if one holds every value exactly, and objects otherwise."""
    if isinstance(values, str | bytes | Set | Mapping) or not hasattr(values, "__len__"):
        raise InputError(f"{name} must be a sequence of values, not {values!r:.60}")
    if isinstance(values, range):
        values = np.arange(values.start, values.stop, values.step)
    if not hasattr(values, "__array__"):
        return frozen(_narrowed(list(values)))
    column = np.asarray(values)
    if column.ndim == 0:
        raise InputError(f"{name} must be a sequence of values, not {values!r:.60}")
    if np.ma.is_masked(values):
        return frozen(_narrowed(values.tolist()))
    if column.dtype.kind == "f" and column.ndim == 1 and (exact := _exact(values, column)):
        return frozen(objects(exact))
    return frozen(column.astype(object if column.dtype.kind in "UST" else column.dtype, order="C"))


def is_missing(column: Array) -> Bools:
    """Mark None, NaN, NaT and pandas' NA. Text such as "NA" is a value."""
    if column.dtype.kind != "O":
        return column != column
    values, codes = coded(column)
    if (kinds := set(map(type, values))) <= {str, int, bool}:
        return np.zeros(len(column), np.bool_)
    if kinds <= {str, int, bool, float, type(None)}:
        return ((values != values) | np.equal(values, np.array(None)))[codes]
    return np.fromiter(map(_is_missing, values), np.bool_, len(values))[codes]


def with_gaps(values: Array, filled: Bools) -> Array:
    """Put the values where `filled` says, and NaN, NaT or None elsewhere."""
    if filled.all():
        return values
    blank = {"f": np.nan, "M": "NaT", "m": "NaT"}.get(values.dtype.kind)
    return spread(values.astype(object) if blank is None else values, filled, blank)


def spread(values: Array, filled: Bools, blank: Any) -> Array:
    wider = np.full((len(filled), *values.shape[1:]), blank, values.dtype)
    wider[filled] = values
    return wider


def places_among(kept: Bools) -> Int32s:
    """The index of each marked entry among the marked ones, and -1 for the others."""
    return spread(np.arange(np.count_nonzero(kept), dtype=np.int32), kept, -1)


def renumbered(codes: Any, numbers: Int32s) -> Int32s:
    """`numbers[codes]`, where the code -1 stays -1."""
    return numbers if isinstance(codes, slice) else np.append(numbers, np.int32(-1))[codes]


def inverse(order: Array) -> Int32s:
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order), dtype=np.int32)
    return ranks


def factorise(name: str, values: Array | list[Any]) -> tuple[Array, Int32s]:
    """The distinct values in ascending order, and the index of each value among them."""
    if isinstance(values, list):
        try:
            values = np.frombuffer(array.array("q", values), np.int64)
        except (TypeError, OverflowError):
            values = objects(values)
    if values.ndim != 1:
        raise InputError(f"{name} must be a flat list, not an array of shape {values.shape}")
    if values.dtype.kind == "i" and len(values):
        return factorise_integers([values])
    values, codes = coded(values)
    if values.dtype.kind == "O":
        distinct, ranks = _factorise_objects(name, values)
    else:
        distinct, ranks = _unique(values)
    return distinct, ranks[codes]


def by_appearance(name: str, values: Array) -> tuple[Array, Int32s]:
    """As `factorise`, for objects, but in order of appearance."""
    listed = values.tolist()
    if len(listed) >= LONG and (codes := text_codes(listed)) is not None:
        return _narrowed(values[first_places(codes)].tolist()), codes
    index: dict[Any, int] = defaultdict(counter().__next__)
    try:
        codes = np.fromiter(map(index.__getitem__, listed), np.int32, len(listed))
    except TypeError as error:
        raise InputError(f"{name} must be numbers, text or tuples; found an {error}") from None
    return _narrowed(list(index)), codes


def factorise_integers(parts: Sequence[Array]) -> tuple[Array, Int32s]:
    """As `factorise`, for arrays laid end to end. It works a chunk at a time, to stay in cache."""
    chunks = [part[at : at + LONG] for part in parts for at in range(0, len(part), LONG)]
    count = sum(map(len, chunks))
    low = min((int(chunk.min()) for chunk in chunks), default=0)
    high = max((int(chunk.max()) for chunk in chunks), default=0)
    if high - low > 4 * count:  # too sparse for a table of the whole range
        whole = np.concatenate(chunks, dtype=np.int64)
        values, codes = Coded(whole) if count < LONG else distinct_values(whole)
        distinct, ranks = _unique(values)
        return distinct, ranks[codes]
    present, codes = np.zeros(high - low + 1, np.bool_), np.empty(count, np.int32)
    for chunk in chunks:
        present[np.subtract(chunk, low, dtype=np.int64)] = True
    ranks, start = np.cumsum(present, dtype=np.int32) - 1, 0
    for chunk in chunks:
        codes[start : start + len(chunk)] = ranks.take(np.subtract(chunk, low, dtype=np.int64))
        start += len(chunk)
    return np.flatnonzero(present) + low, codes


def _unique(values: Array) -> tuple[Array, Int32s]:
    distinct, codes = np.unique(values, return_inverse=True)
    return distinct, codes.astype(np.int32)


def _exact(values: Any, floats: Array) -> list[Any] | None:
    """The whole numbers of a pandas, Arrow or Polars column that NumPy made floats to hold NaN."""
    if isinstance(values, np.ndarray) or not (gaps := np.isnan(floats)).any() or gaps.all():
        return None
    listed = values.to_pylist() if hasattr(values, "to_pylist") else list(values)
    if not isinstance(listed[gaps.argmin()], int | np.integer):
        return None
    return [None if gap else int(value) for value, gap in zip(listed, gaps.tolist(), strict=True)]


def _factorise_objects(name: str, values: Array) -> tuple[Array, Int32s]:
    distinct, codes = by_appearance(name, values)
    keys = distinct.tolist()
    try:
        order = sorted(range(len(distinct)), key=keys.__getitem__)
    except (TypeError, ArithmeticError):
        keys = [(0, value) if isinstance(value, Real) else (1, repr(value)) for value in keys]
        order = sorted(range(len(distinct)), key=keys.__getitem__)
    places = np.array(order, np.int64)
    return distinct[places], inverse(places)[codes]


def _narrowed(values: list[Any]) -> Array:
    kinds = set(map(type, values))
    if np.timedelta64 in kinds:  # which NumPy counts among the integers
        return np.array(values) if len(kinds) == 1 else objects(values)
    if all(issubclass(kind, int | np.integer) and kind is not bool for kind in kinds):
        try:
            return np.frombuffer(array.array("q", values), np.int64).copy()
        except OverflowError:
            return objects(values)
    for family in ((bool, np.bool_), (float, np.floating), (np.datetime64,)):
        if all(issubclass(kind, family) for kind in kinds):
            return np.array(values)
    if any(issubclass(kind, np.number | np.str_ | np.bool_) for kind in kinds):
        values = [v.item() if isinstance(v, np.number | np.str_ | np.bool_) else v for v in values]
    return objects(values)


def _is_missing(value: Any) -> bool:
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, _WITH_NAN) and bool(value != value)
