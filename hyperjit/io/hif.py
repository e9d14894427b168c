"""The Hypergraph Interchange Format (Coll et al. 2025).

A record's `weight` is the attribute `weight`, and its `direction` the attribute `role`. If `attrs`
has other values under those names, they are the attributes `attrs.weight` and `attrs.role`.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from hyperjit.core.columns import is_missing, objects
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.tables import Edges, Nodes, Table
from hyperjit.engine.arrays import Array
from hyperjit.engine.rows import row_of_values
from hyperjit.io import losses
from hyperjit.io.parsing import records, spelling
from hyperjit.io.parsing.cells import inverse
from hyperjit.io.parsing.pairs import Ids, plain_pairs
from hyperjit.io.parsing.source import Source, write_bytes

_FIELDS = {"weight": "weight", "direction": "role"}
_JSON_TYPES = {str, int, float, bool, list, dict, type(None)}


def read(source: Source) -> Hypergraph:
    from hyperjit.io.parsing.schemas import Hif

    file = records.decode(source, Hif, "HIF")
    edges, nodes, attrs = _incidences(source, file.incidences)
    node_ids, node_rows, members = records.declared_nodes(
        [r.node for r in file.nodes], nodes.values
    )
    edge_ids, codes = records.first_seen("edge", [r.edge for r in file.edges] + edges.values)
    edge_rows, edge_of = codes[: len(file.edges)], codes[len(file.edges) :][edges.codes]
    # XGI declares edges in no particular order, so the incidences decide if the two disagree.
    if (edge_of[1:] < edge_of[:-1]).any():
        order = records.order_of_appearance(edge_of, len(edge_ids))
        ranks = inverse(order)
        edge_ids, edge_rows, edge_of = edge_ids[order], ranks[edge_rows], ranks[edge_of]
    return records.from_incidences(
        edge_of,
        members[nodes.codes],
        Nodes(len(node_ids), node_ids, _attrs(file.nodes, node_rows, len(node_ids))),
        records.edge_table(len(edge_ids), edge_ids, _attrs(file.edges, edge_rows, len(edge_ids))),
        attrs,
    )


def write(H: Hypergraph, path: Path) -> None:
    from hyperjit.io.parsing.schemas import HifEdge, HifIncidence, HifNode

    lost: list[str] = []
    node_ids, edge_ids = _json_ids(H.node_table, lost), _json_ids(H.edge_table, lost)
    nodes = _structs(HifNode, [node_ids], H.node_table, lost)
    edges = _structs(HifEdge, [edge_ids], H.edge_table, lost)
    pairs = [edge_ids[row_of_values(H.indptr)], node_ids[H.indices]]
    incidences = _structs(HifIncidence, pairs, H.incidence_table, lost)
    losses.warn_of("HIF", lost, losses.repeated_members(H, roles=True))

    def pieces() -> Iterator[bytes]:
        kind = "directed" if records.is_directed(H) else "undirected"
        yield f'{{"network-type":"{kind}"'.encode()
        for name, structs in (("nodes", nodes), ("edges", edges), ("incidences", incidences)):
            yield f',\n"{name}":['.encode()
            yield from _encoded(structs)
            yield b"]"
        yield b"}\n"

    write_bytes(path, pieces())


def _incidences(source: Source, array: Any) -> tuple[Ids, Ids, dict[str, Array]]:
    import msgspec

    from hyperjit.io.parsing.schemas import HifIncidence

    try:
        if pairs := plain_pairs(array):
            return *pairs, {}
        structs = msgspec.json.decode(array, type=list[HifIncidence])
    except msgspec.DecodeError as error:
        problem, _, record = str(error).partition(" - at `$")
        raise source.error(
            f"this is not valid HIF: {problem} - at `$.incidences{record or '`'}"
        ) from None
    rows = np.arange(len(structs), dtype=np.int32)
    edges, nodes = (Ids([*map(attrgetter(key), structs)], rows) for key in ("edge", "node"))
    return edges, nodes, _attrs(structs, None, len(structs))


def _attrs(structs: list[Any], rows: Any, count: int) -> dict[str, Array]:
    """The columns of records that describe `rows`, or each row in turn."""
    from msgspec import UNSET

    def gather(dicts: list[Any]) -> dict[str, Array]:
        return records.columns(dicts) if rows is None else records.columns_at(dicts, rows, count)

    def field(name: str) -> list[Any]:
        values = [*map(attrgetter(name), structs)] if structs and hasattr(structs[0], name) else []
        return values if values.count(UNSET) < len(values) else []

    attrs = gather([{} if found is UNSET else found for found in field("attrs")])
    for key, name in _FIELDS.items():
        if not (values := field(key)):
            continue
        if rows is None:
            outer = records.column([None if value is UNSET else value for value in values])
        else:
            outer = gather([{} if value is UNSET else {name: value} for value in values])[name]
        if (inner := attrs.get(name)) is not None:
            both = ~is_missing(outer) & ~is_missing(inner) if inner.ndim == 1 else None
            if both is None or outer[both].tolist() != inner[both].tolist():
                attrs[f"attrs.{name}"] = inner
            else:
                outer = records.column(np.where(is_missing(outer), inner, outer).tolist())
        attrs[name] = outer
    return attrs


def _json_ids(table: Table, lost: list[str]) -> Array:
    ids = table.ids
    if ids.dtype.kind in "iu" or set(map(type, values := records.python_values(ids))) <= {int, str}:
        return ids
    values = [value if type(value) in (int, str) else str(value) for value in values]
    spelling.refuse_merged_ids(table, ids, records.first_seen(table.noun, values)[1])
    lost.append(f"the types of the {table.noun} ids that are not integers, which become text")
    return objects(values)


def _json_column(table: Table, name: str, lost: list[str]) -> Array:
    column = table.attrs[name]
    kind = column.dtype.kind
    if kind == "O":
        if column.ndim == 1:  # NaN is written as null, and None is left out
            column = np.where(is_missing(column) & [v is not None for v in column], np.nan, column)
        exact = set(map(type, column.flat)) <= _JSON_TYPES
    else:
        exact = kind in "biu" or (kind == "f" and not np.isinf(column).any())
    if not exact and not (kind == "M" and name == "time" and isinstance(table, Edges)):
        lost.append(losses.exact_values(table, name))
    return spelling.iso_dates(column) if kind == "M" else column


def _structs(kind: Any, ids: list[Array], table: Table, lost: list[str]) -> Iterable[Any]:
    from msgspec import UNSET

    keys = [column.tolist() for column in ids]
    if not table.attrs:
        return map(kind, *keys)
    attrs = {str(name): _json_column(table, name, lost) for name in table.attrs}

    def struct(record: dict[str, Any], *key: Any) -> Any:
        fields = {}
        weight: Any = record.get("weight")
        if type(weight) is int or (type(weight) is float and math.isfinite(weight)):
            fields["weight"] = weight  # it stays in `attrs` too, where XGI looks
        if (
            len(key) == 2
            and isinstance(role := record.get("role"), str)
            and role in records.DIRECTIONS
        ):
            fields["direction"] = record.pop("role")
        for field, name in _FIELDS.items():
            if field in fields and f"attrs.{name}" in attrs:
                record.pop(name, None)
                if f"attrs.{name}" in record:
                    record[name] = record.pop(f"attrs.{name}")
        return kind(*key, attrs=record or UNSET, **fields)

    return map(struct, records.records(table, attrs), *keys)


def _encoded(structs: Iterable[Any]) -> Iterator[bytes]:
    """The items of a JSON array, one on each line. NaN becomes null."""
    import msgspec

    encoder = msgspec.json.Encoder(
        enc_hook=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)
    )
    structs, before = iter(structs), b"\n"
    while chunk := list(islice(structs, spelling.CHUNK)):
        yield before + encoder.encode_lines(chunk)[:-1].replace(b"\n", b",\n")
        before = b",\n"
