"""A JSON array of records as columns, and back, with no Python object for each record.

Values are copied out as JSON spells them, so that only the distinct ones need decoding.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from hyperjit.core.columns import Coded, coded
from hyperjit.engine.arrays import Array, Bytes, Int32s, Int64s, Matrix, Out
from hyperjit.engine.kernel import inner, kernel
from hyperjit.io.parsing import cells, records
from hyperjit.io.parsing.lazy import msgspec, pa, pc

MAX_KEYS = 100
BLOCK = 1 << 13

_QUOTE, _BACKSLASH, _SPACE, _COMMA, _N = b'"\\ ,n'
_OPEN_ARRAY, _CLOSE_ARRAY, _OPEN_OBJECT, _CLOSE_OBJECT = b"[]{}"
_NULL = tuple(b"null")
_ATTRS = tuple(b'"attrs"')


def split(array: Any) -> dict[tuple[str, ...], list[Any]] | None:
    """The parts (see `cells`) of each field `(name,)` and each attribute `("attrs", name)`.

    `array` is valid JSON. A value that a record lacks is `null`. Gives None unless the array holds
    objects with at most `MAX_KEYS` names in all, no null field, and only objects as `attrs`.
    """
    data = np.frombuffer(array, np.uint8)
    if data[0] != _OPEN_ARRAY:
        return None
    block = min(BLOCK, len(data))
    keys, spans = np.zeros((MAX_KEYS, 3), np.int64), np.zeros((MAX_KEYS, 2 * block), np.int64)
    columns: list[list[Any]] = []
    at = total = 0
    while data[at] != _CLOSE_ARRAY:
        spans[: len(columns)] = 0
        at, count, num_keys = _scan(data, at, keys, len(columns), spans)
        if at < 0:
            return None
        for _ in range(num_keys - len(columns)):
            columns.append([pa.repeat("null", total)] if total else [])
        for parts, row in zip(columns, spans[:, : 2 * count], strict=False):
            if (size := row[1::2].sum() + len(_NULL) * count) >= 2**31:
                return None
            packed, ends = np.empty(size, np.uint8), np.zeros(count + 1, np.int32)
            _pack(data, row, packed, ends)
            tokens = pa.StringArray.from_buffers(count, pa.py_buffer(ends), pa.py_buffer(packed))
            parts.append(tokens if (numbers := cells.integers(tokens)) is None else numbers)
        total += count
    named = {
        ("attrs",) * nested + (msgspec.json.decode(data[start:stop].data),): parts
        for (start, stop, nested), parts in zip(keys.tolist(), columns, strict=False)
    }
    return named if len(named) == len(columns) and (named or not total) else None


def decoded(parts: cells.Parts, kind: Any) -> Coded:
    """The values, which msgspec checks against the type `kind`."""

    def decode(tokens: Any) -> list[Any]:
        whole = pa.LargeListArray.from_arrays([0, len(tokens)], tokens.cast(pa.large_binary()))
        joined = pc.binary_join(whole, pa.scalar(b",", pa.large_binary()))[0]
        return msgspec.json.decode(b"[%b]" % joined.as_py(), type=list[kind])

    if all(isinstance(part, np.ndarray) for part in parts):
        msgspec.convert(0, kind)
        return Coded(np.concatenate(parts))
    parts = list(map(cells.as_strings, parts))
    if float in map(type, decode(parts[0][:100])):
        with suppress(pa.ArrowInvalid, msgspec.ValidationError):
            msgspec.convert(0.5, kind)
            floats = pa.chunked_array(parts).cast(pa.float64()).to_numpy()
            if abs(floats).max() < 2**53:
                return Coded(floats)
    tokens, codes = cells.distinct(parts)
    return Coded(records.column(decode(tokens)), codes)


def encoded(column: Array) -> Any:
    """Each value in JSON, as Arrow strings that are null for None. NaN is spelled `null`."""
    if column.ndim == 1 and column.dtype.kind in "iu":
        return pa.array(column).cast(pa.string())
    if len((shared := coded(column)).values) < len(column):
        return encoded(shared.values).take(shared.codes)
    values = records.python_values(column)
    text = pa.array([encoder().encode_lines(values)]).view(pa.string())
    tokens = pc.split_pattern(text, "\n").flatten()[:-1]
    if column.ndim > 1 or not pc.any(pc.equal(tokens, "null")).as_py():
        return tokens
    return pc.if_else(np.array([value is None for value in values]), None, tokens)


def objects_of(members: Mapping[str, Any]) -> Any:
    """From columns of JSON, a JSON object for each row, or null where all of them are null."""
    pieces: Iterable[Any] = (
        pc.binary_join_element_wise(f",{encoder().encode(name).decode()}:", tokens, "")
        for name, tokens in members.items()
    )
    inside = pc.binary_join_element_wise(*pieces, "}", "", null_handling="replace")
    return pc.if_else(pc.equal(inside, "}"), None, pc.binary_replace_slice(inside, 0, 1, "{"))


def encoder() -> Any:
    return msgspec.json.Encoder(
        enc_hook=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)
    )


@kernel
def _scan(
    data: Bytes, at: int, keys: Out[Matrix[Int64s]], num_keys: int, spans: Out[Matrix[Int64s]]
) -> tuple[int, int, int]:
    """From the mark before a record, note the start and length of each value in a block of records.

    Return the mark after them (or -1), and the numbers of records and of keys. As the JSON is
    valid, no token runs past its end.
    """
    count = key = 0
    while data[at] != _CLOSE_ARRAY and 2 * count < spans.shape[1]:
        at = _next_token(data, at + 1)
        if data[at] == _CLOSE_ARRAY:
            break
        if data[at] != _OPEN_OBJECT:
            return -1, 0, 0
        nested = 0
        while nested >= 0:
            at = _next_token(data, at + 1)
            if data[np.uint64(at)] == _CLOSE_OBJECT:
                nested -= 1
            elif data[np.uint64(at)] == _QUOTE:
                start, stop = at, _end_of_string(data, at)
                at = _next_token(data, _next_token(data, stop) + 1)
                if not nested and _is_attrs(data, start, stop):
                    if data[at] != _OPEN_OBJECT:
                        return -1, 0, 0
                    nested = 1
                    continue
                key = _find_key(data, start, stop, nested, keys[:num_keys], key)
                if key == len(keys) or (not nested and data[np.uint64(at)] == _N):
                    return -1, 0, 0
                if key == num_keys:
                    keys[key, 0], keys[key, 1], keys[key, 2] = start, stop, nested
                    num_keys += 1
                stop = _end_of_value(data, at)
                spans[key, 2 * count], spans[key, 2 * count + 1] = at, stop - at
                at = stop - (data[np.uint64(stop)] != _COMMA)
        count, at = count + 1, _next_token(data, at + 1)
    return at, count, num_keys


@kernel
def _pack(data: Bytes, spans: Int64s, packed: Out[Bytes], ends: Out[Int32s]) -> None:
    used = 0
    for record in range(len(ends) - 1):
        start, length = spans[2 * record], spans[2 * record + 1]
        at = 0
        while at < length:
            packed[np.uint64(used + at)] = data[np.uint64(start + at)]
            at += 1
        used += length
        if not length:
            for byte in _NULL:
                packed[used] = byte
                used += 1
        ends[record + 1] = used


@inner
def _find_key(data: Bytes, start: int, stop: int, nested: int, keys: Any, key: int) -> int:
    """Its row, or the next free one. Records mostly list their keys in one order."""
    for _ in range(len(keys)):
        key = key + 1 if key + 1 < len(keys) else 0
        if keys[key, 2] == nested and keys[key, 1] - keys[key, 0] == stop - start:
            at, shift = start + 1, keys[key, 0] - start
            while at < stop and data[np.uint64(at)] == data[np.uint64(at + shift)]:
                at += 1
            if at == stop:
                return key
    return len(keys)


@inner
def _is_attrs(data: Bytes, start: int, stop: int) -> bool:
    same = stop - start == len(_ATTRS)
    for byte in _ATTRS:
        same = same and data[np.uint64(start)] == byte
        start += 1
    return same


@inner
def _next_token(data: Bytes, at: int) -> int:
    while data[np.uint64(at)] <= _SPACE:
        at += 1
    return at


@inner
def _end_of_string(data: Bytes, at: int) -> int:
    at += 1
    while data[np.uint64(at)] != _QUOTE:
        if data[np.uint64(at)] == _BACKSLASH:
            at += 1
        at += 1
    return at + 1


@inner
def _end_of_value(data: Bytes, at: int) -> int:
    depth = 0
    while True:
        byte = data[np.uint64(at)]
        if not depth and (byte <= _SPACE or byte in (_COMMA, _CLOSE_OBJECT)):
            return at
        if byte == _QUOTE:
            at = _end_of_string(data, at)
            continue
        if byte >= _OPEN_ARRAY:
            depth += byte in (_OPEN_ARRAY, _OPEN_OBJECT)
            depth -= byte in (_CLOSE_ARRAY, _CLOSE_OBJECT)
        at += 1
