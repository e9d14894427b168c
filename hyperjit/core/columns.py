"""Ids and attribute values as NumPy columns that keep each value's type."""

import array
from collections.abc import Mapping, Sequence, Set
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from hyperjit.core.errors import InputError
from hyperjit.engine.arrays import Array, Bools, Int32s, frozen

_WITH_NAN = float, np.floating, np.datetime64, np.timedelta64, Decimal


def is_collection(value: Any) -> bool:
    return np.iterable(value) and not isinstance(value, str | bytes)


def objects(values: Sequence[Any]) -> Array:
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
    if column.dtype.kind == "f" and column.ndim == 1 and (exact := _with_gaps(values, column)):
        return frozen(objects(exact))
    return frozen(column.astype(object if column.dtype.kind in "UST" else column.dtype, order="C"))


def is_missing(column: Array) -> Bools:
    """Mark None, NaN, NaT and pandas' NA. Text such as "NA" is a value."""
    if column.dtype.kind != "O":
        return column != column
    if (kinds := set(map(type, column))) <= {str, int, bool, float, type(None)}:
        blank = np.zeros(len(column), np.bool_) if float not in kinds else column != column
        return blank | np.equal(column, np.array(None)) if type(None) in kinds else blank
    return np.fromiter(map(_is_missing, column), np.bool_, len(column))


def factorise(name: str, values: Array | list[Any]) -> tuple[Array, Int32s]:
    """The distinct values in ascending order, and the index of each value among them."""
    if isinstance(values, list):
        try:
            whole = np.frombuffer(array.array("q", values), np.int64)
        except (TypeError, OverflowError):
            return _factorise_objects(name, values)
        return factorise(name, whole)
    if values.ndim != 1:
        raise InputError(f"{name} must be a flat list, not an array of shape {values.shape}")
    if values.dtype.kind == "O":
        return _factorise_objects(name, values.tolist())
    if values.dtype.kind == "i" and len(values):
        low, high = int(values.min()), int(values.max())
        if high - low < 4 * len(values):  # a table of the whole range beats a sort
            low = 0 if 0 <= low < len(values) else low  # which spares a copy
            shifted = values.astype(np.int64, copy=False) - low if low else values
            present = np.zeros(high - low + 1, np.bool_)
            present[shifted] = True
            return np.flatnonzero(present) + low, (np.cumsum(present, dtype=np.int32) - 1).take(
                shifted
            )
    distinct, codes = np.unique(values, return_inverse=True)
    return distinct, codes.astype(np.int32)


def _with_gaps(values: Any, floats: Array) -> list[Any] | None:
    """The whole numbers of a pandas, Arrow or Polars column that NumPy made floats to hold NaN."""
    if isinstance(values, np.ndarray) or not (gaps := np.isnan(floats)).any() or gaps.all():
        return None
    listed = values.to_pylist() if hasattr(values, "to_pylist") else list(values)
    if not isinstance(listed[gaps.argmin()], int | np.integer):
        return None
    return [None if gap else int(value) for value, gap in zip(listed, gaps.tolist(), strict=True)]


def _factorise_objects(name: str, values: list[Any]) -> tuple[Array, Int32s]:
    try:
        distinct = list(dict.fromkeys(values))
    except TypeError as error:
        raise InputError(f"{name} must be numbers, text or tuples; found an {error}") from None
    try:
        distinct.sort()
    except (TypeError, ArithmeticError):
        distinct.sort(key=lambda v: (0, v) if isinstance(v, Real) else (1, repr(v)))
    index = {value: code for code, value in enumerate(distinct)}
    return _narrowed(distinct), np.fromiter(map(index.__getitem__, values), np.int32, len(values))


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
