"""From cells of text to ids, attribute values and times.

A column arrives in parts. Each is an array of Arrow strings or, if all its cells are integers as
Python would print them, an array of those: it is smaller, and no spelling is lost.
"""

import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from hyperjit.core.columns import factorise, objects
from hyperjit.core.errors import InputError
from hyperjit.engine.arrays import Array, Bools, Bytes, Int32s, Int64s, Out
from hyperjit.engine.kernel import kernel

Parts: TypeAlias = Sequence[Any]
Place: TypeAlias = Callable[[int], str]
"""Says where a row is, such as "edges.csv, line 7"."""

FORMULA = r"'*[=+\-@\s]"
"""How text starts that a spreadsheet might run. It is written behind an apostrophe."""

NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
ISO_DATE = r"\d{4}[-/.]\d\d?[-/.]\d\d?([T ].*)?"

# Stricter than NUMBER, since 007, +44 and 2E1 are more often names.
_DECIMAL = r"-?((0|[1-9]\d{0,14})|((0|[1-9]\d*)?\.\d+([eE][-+]?\d+)?)|\d[eE][-+]\d+|inf)|nan|NaN"
_NO_TIME = r"(?i)|nan?|nat|n/a|none|null"
_CHUNK = 1 << 18
_MINUS, _ZERO = b"-0"


class Coded(NamedTuple):
    """Row r has the value `values[codes[r]]`. The codes are `slice(None)` if each has its own."""

    values: Array
    codes: Any = slice(None)

    def column(self) -> Array:
        return self.values[self.codes]


def compact(strings: Any) -> Any:
    """Make a part: integers if possible, or else strings that are trimmed and unescaped."""
    import pyarrow.compute as pc

    numbers = integers(strings)
    if numbers is None:
        strings = pc.utf8_trim_whitespace(strings)
        numbers = integers(strings)
    if numbers is not None:
        small = not len(numbers) or (numbers.min() >= -(2**31) and numbers.max() < 2**31)
        return numbers.astype(np.int32) if small else numbers
    if pc.any(pc.starts_with(strings, "'")).as_py():
        return pc.replace_substring_regex(strings, f"^'({FORMULA})", r"\1")
    return strings


def canonical(text: str) -> str:
    """One spelling for text that looks the same: composed accents, and ordinary spaces."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def matches(strings: Any, pattern: str) -> Bools:
    import pyarrow.compute as pc

    return as_numpy(pc.match_substring_regex(strings, f"^(?:{pattern})$"))


def as_numpy(values: Any) -> Array:
    return values.to_numpy(zero_copy_only=False)


def as_strings(part: Any) -> Any:
    import pyarrow as pa

    return pa.array(part).cast(pa.string()) if isinstance(part, np.ndarray) else part


def distinct(parts: Parts) -> tuple[Any, Int32s]:
    """The distinct values of Arrow arrays, in order of appearance, and each value's index."""
    import pyarrow as pa

    whole = pa.chunked_array(parts)
    if not len(whole):
        return pa.array([], whole.type), np.empty(0, np.int32)
    chunks = whole.dictionary_encode(null_encoding="encode").chunks
    if len(whole) > _CHUNK:
        pa.default_memory_pool().release_unused()  # the hash table
    return chunks[-1].dictionary, np.concatenate([chunk.indices.to_numpy() for chunk in chunks])


def read_ids(parts: Parts, *, ascending: bool = True) -> tuple[Array, Int32s]:
    """The distinct ids, and each cell's index among them, or -1 if it is blank.

    Ids are integers if all are, and text otherwise. 7.0 is 7, as data frames write it beside gaps.
    """
    import pyarrow.compute as pc

    if all_integers(parts):
        return _ranked(parts)
    if (gapped := _integers_with_gaps(parts)) is not None:
        return gapped
    texts, filled, codes = _dictionary(parts)
    numbers = integers(texts)
    if numbers is None and pc.any(pc.ends_with(texts, ".0")).as_py():
        numbers = integers(pc.replace_substring_regex(texts, r"\.0$", ""))
    if numbers is not None:
        ids, ranks = factorise("ids", numbers)
    else:
        order = pc.sort_indices(texts).to_numpy() if ascending else np.arange(len(texts))
        ids, ranks = as_numpy(texts.take(order) if ascending else texts), inverse(order)
    ranks = spread(ranks, filled, -1)
    for start in range(0, len(codes), _CHUNK):  # in place, to save memory
        codes[start : start + _CHUNK] = ranks.take(codes[start : start + _CHUNK])
    return ids, codes


def read_values(parts: Parts, inspect: Callable[[Array, Int32s], None] | None = None) -> Array:
    """Integers, floats or booleans if every cell is one, or else text. Only a blank is missing.

    `inspect` is shown the distinct texts, and each cell's index among them.
    """
    import pyarrow.compute as pc

    if all_integers(parts):
        return _joined(parts)
    texts, filled, codes = _dictionary(parts)
    values = integers(texts)
    if values is None and matches(texts, _DECIMAL).all() and not matches(texts, r"\D*").all():
        floats = as_numpy(texts.cast("float64"))
        if len(np.unique(floats, equal_nan=False)) == len(floats):  # 1.1 and 1.10 name two things
            values = floats
    elif values is None and matches(texts, "(?i)true|false").all():
        values = as_numpy(pc.equal(pc.utf8_lower(texts), "true"))
    if values is None:
        values = as_numpy(texts)
        if inspect:
            inspect(values, spread(np.arange(len(values), dtype=np.int32), filled, -1)[codes])
    return with_gaps(values, filled)[codes]


def read_times(parts: Parts, date_format: str | None, place: Place) -> Array:
    """Numbers, exactly, or dates as `datetime64` in UTC."""
    if all_integers(parts) and date_format is None:
        return _joined(parts)
    texts, codes = distinct([as_strings(part) for part in parts])
    filled = ~matches(texts, _NO_TIME)
    texts = texts.filter(filled)
    numeric = matches(texts, f"{NUMBER}|-?inf")
    if date_format is None and numeric.all():
        times = integers(texts)
        if times is None or (not filled.all() and abs(times).max(initial=0) < 2**53):
            times = as_numpy(texts.cast("float64"))
        return with_gaps(times, filled)[codes]
    times = parse_dates(texts, date_format)
    bad = ~numeric if date_format is None and numeric[0] else np.isnat(times)
    if bad.any():
        row = int(spread(bad, filled, False)[codes].argmax())
        problem = f"does not follow date_format={date_format!r}"
        if date_format is None:
            problem = (
                "cannot be read; times must be all numbers (such as 1500 or 2.5) or all ISO 8601 "
                'dates, or else pass a pattern such as date_format="%d/%m/%Y %H:%M"'
            )
        raise InputError(f"{place(row)}: the time {texts[bad.argmax()].as_py()!r:.60} {problem}")
    return with_gaps(times, filled)[codes]


def parse_dates(texts: Any, date_format: str | None = None) -> Array:
    """Arrow strings as `datetime64`, with NaT where one is no date."""
    import pandas as pd

    strings = as_numpy(texts)
    if date_format is None:
        strings[~matches(texts, ISO_DATE)] = None
    try:
        dates = pd.to_datetime(strings, format=date_format or "ISO8601", utc=True, errors="coerce")
    except ValueError as error:
        raise InputError(f"date_format={date_format!r} is not valid: {error}") from None
    return dates.tz_localize(None).to_numpy()


def with_gaps(values: Array, filled: Bools) -> Array:
    """Put the values where `filled` says, and NaN, NaT or None elsewhere."""
    if filled.all():
        return values
    blank = {"f": np.nan, "M": "NaT", "m": "NaT"}.get(values.dtype.kind)
    return spread(objects(values.tolist()) if blank is None else values, filled, blank)


def inverse(order: Array) -> Int32s:
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order), dtype=np.int32)
    return ranks


def spread(values: Array, filled: Bools, blank: Any) -> Array:
    wider = np.full(len(filled), blank, values.dtype)
    wider[filled] = values
    return wider


def all_integers(parts: Parts) -> bool:
    return all(isinstance(part, np.ndarray) for part in parts)


def _joined(parts: Parts) -> Int64s:
    return np.concatenate([np.empty(0, np.int64), *parts])


def _dictionary(parts: Parts) -> tuple[Any, Bools, Int32s]:
    """The distinct cells less the blank one, which of all were kept, and each cell's index."""
    import pyarrow as pa
    import pyarrow.compute as pc

    texts, codes = distinct([as_strings(part) for part in parts])
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        texts, merged = distinct([pa.array(map(canonical, texts.to_pylist()), pa.string())])
        codes = merged[codes]
    filled = as_numpy(pc.not_equal(texts, ""))
    return texts if filled.all() else texts.filter(filled), filled, codes


def _integers_with_gaps(parts: Parts) -> tuple[Array, Int32s] | None:
    """Spares a long column of integers from becoming text over a few blank cells."""
    import pyarrow.compute as pc

    numbers, masks = [], []
    for part in parts:
        if isinstance(part, np.ndarray):
            masks.append(np.ones(len(part), np.bool_))
        else:
            masks.append(as_numpy(pc.not_equal(part, "")))
            if (part := integers(part.filter(masks[-1]))) is None:
                return None
        numbers.append(part)
    ids, codes = _ranked(numbers)
    return ids, spread(codes, np.concatenate(masks), -1)


def _ranked(parts: Parts) -> tuple[Array, Int32s]:
    """As `factorise`, but a part at a time, which needs a third of the memory."""
    parts = [part for part in parts if len(part)]
    count = sum(map(len, parts))
    low = min((int(part.min()) for part in parts), default=0)
    high = max((int(part.max()) for part in parts), default=0)
    if high - low > 2 * count + 2**16:
        import pyarrow as pa

        numbers, codes = distinct([pa.array(part, pa.int64()) for part in parts])
        ids, ranks = factorise("ids", numbers.to_numpy())
        return ids, ranks[codes]
    present, codes = np.zeros(high - low + 1, np.bool_), np.empty(count, np.int32)
    for part in parts:
        present[np.subtract(part, low, dtype=np.int64)] = True
    ranks, start = np.cumsum(present, dtype=np.int32) - 1, 0
    for part in parts:
        codes[start : start + len(part)] = ranks.take(np.subtract(part, low, dtype=np.int64))
        start += len(part)
    return np.flatnonzero(present) + low, codes


def integers(strings: Any) -> Int64s | None:
    numbers = np.empty(len(strings), np.int64)
    if not len(strings):
        return numbers
    _, ends, data = strings.buffers()
    ends = np.frombuffer(ends, np.int32, len(strings) + 1, 4 * strings.offset)
    return numbers if _parse_integers(np.frombuffer(data or b"", np.uint8), ends, numbers) else None


@kernel
def _parse_integers(data: Bytes, ends: Int32s, out: Out[Int64s]) -> bool:
    """Whether every string is an int64 in its one plain spelling: not 007, +7 or -0."""
    for cell in range(len(out)):
        start, stop = np.int64(ends[cell]), np.int64(ends[cell + 1])
        negative = start < stop and data[np.uint32(start)] == _MINUS
        start += negative
        if not 0 < stop - start < 20:
            return False
        if data[np.uint32(start)] == _ZERO and (negative or stop - start > 1):
            return False
        value = np.uint64(0)
        for at in range(start, stop):
            digit = np.uint64(data[np.uint32(at)]) - np.uint64(_ZERO)
            if digit > np.uint64(9):
                return False
            value = value * np.uint64(10) + digit
        if value >> np.uint64(63):
            return False
        out[cell] = -np.int64(value) if negative else np.int64(value)
    return True
