"""A short cut through HIF incidences that hold only an edge and a node, as most do.

Decoding them makes three Python objects each. This copies out the ids as JSON spells them instead,
so that only the distinct ones need decoding.
"""

from typing import Any, NamedTuple

import numpy as np

from hyperjit.engine.arrays import Bytes, Int32s, Out
from hyperjit.engine.kernel import inner, kernel
from hyperjit.io.parsing import cells

_SHORTEST = len('{"edge":1,"node":1}')
_QUOTE, _BACKSLASH, _SPACE, _COMMA, _MINUS, _ZERO, _NINE = b'"\\ ,-09'
_OPEN_ARRAY, _CLOSE_ARRAY, _OPEN_OBJECT, _CLOSE_OBJECT = b"[]{}"
_EDGE, _NODE = (int.from_bytes(key, "little") for key in (b'"edge"', b'"node"'))


class Ids(NamedTuple):
    """Incidence i has the id `values[codes[i]]`."""

    values: list[Any]
    codes: Int32s


def plain_pairs(array: Any) -> tuple[Ids, Ids] | None:
    """The edges and the nodes, or None if a record holds anything else. `array` is valid JSON."""
    import pyarrow as pa

    data = np.frombuffer(array, np.uint8)
    room, most = min(len(data), 2**31 - 1), len(data) // _SHORTEST + 1
    edges, nodes = np.empty(room, np.uint8), np.empty(room, np.uint8)
    edge_ends, node_ends = np.zeros(most, np.int32), np.zeros(most, np.int32)
    count = _scan(data, edges, edge_ends, nodes, node_ends)
    if count < 0:
        return None

    def decoded(packed: Bytes, ends: Int32s) -> Ids:
        import msgspec
        import pyarrow.compute as pc

        tokens = pa.StringArray.from_buffers(count, pa.py_buffer(ends), pa.py_buffer(packed))
        if (numbers := cells.integers(tokens)) is not None:
            ids, codes = cells.read_ids([numbers])
            return Ids(ids.tolist(), codes)
        tokens, codes = cells.distinct([tokens])
        joined = pc.binary_join(pa.ListArray.from_arrays([0, len(tokens)], tokens), ",")
        return Ids(msgspec.json.decode(b"[%b]" % joined[0].as_buffer().to_pybytes()), codes)

    return decoded(edges, edge_ends), decoded(nodes, node_ends)


@kernel
def _scan(
    data: Bytes,
    edges: Out[Bytes],
    edge_ends: Out[Int32s],
    nodes: Out[Bytes],
    node_ends: Out[Int32s],
) -> int:
    """Return the number of records, or -1. As the JSON is valid, no token runs past its end."""
    if data[0] != _OPEN_ARRAY:
        return -1
    count, at = 0, _next_token(data, 1)
    while data[at] != _CLOSE_ARRAY:
        if data[at] != _OPEN_OBJECT or at + _SHORTEST > len(data):
            return -1
        first = 0
        for member in range(2):
            at = _next_token(data, at + 1)
            key = _six_bytes(data, at)
            if key == first or (key != _EDGE and key != _NODE):
                return -1
            first, at = key, _next_token(data, _next_token(data, at + 6) + 1)
            packed, ends = (edges, edge_ends) if key == _EDGE else (nodes, node_ends)
            stop, used = _end_of_id(data, at), np.int64(ends[count])
            if stop == at or used + stop - at > len(packed) or count + 1 == len(ends):
                return -1
            for offset in range(stop - at):
                packed[np.uint64(used + offset)] = data[np.uint64(at + offset)]
            ends[count + 1] = used + stop - at
            at = _next_token(data, stop)
            if data[at] != (_CLOSE_OBJECT if member else _COMMA):
                return -1
        count, at = count + 1, _next_token(data, at + 1)
        if data[at] == _COMMA:
            at = _next_token(data, at + 1)
    return count


@inner
def _next_token(data: Bytes, at: int) -> int:
    while data[np.uint64(at)] <= _SPACE:
        at += 1
    return at


@inner
def _six_bytes(data: Bytes, at: int) -> int:
    word = np.int64(0)
    if at + 6 <= len(data):
        for offset in range(6):
            word |= np.int64(data[np.uint64(at + offset)]) << 8 * offset
    return int(word)


@inner
def _end_of_id(data: Bytes, at: int) -> int:
    """Where a string or the digits of a number end."""
    if data[at] == _QUOTE:
        at += 1
        while data[np.uint64(at)] != _QUOTE:
            at += 2 if data[np.uint64(at)] == _BACKSLASH else 1
        return at + 1
    if data[at] == _MINUS:
        at += 1
    while _ZERO <= data[np.uint64(at)] <= _NINE:
        at += 1
    return at
