"""The Hypergraph Interchange Format (Coll et al. 2025).

A record's `weight` is the attribute `weight`, and its `direction` the attribute `role`. If `attrs`
has other values under those names, they are the attributes `attrs.weight` and `attrs.role`.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple, Optional

import numpy as np

from hyperjit.core.columns import Coded, coded, inverse, is_missing, objects, with_gaps
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.tables import Edges, Nodes, Table
from hyperjit.engine.arrays import Array, Bools, Int32s
from hyperjit.engine.rows import count_values, row_of_values
from hyperjit.io import losses
from hyperjit.io.parsing import json_columns, records, spelling
from hyperjit.io.parsing.lazy import msgspec, pc
from hyperjit.io.parsing.source import Source, write_bytes

_FIELDS = {"weight": "weight", "direction": "role"}
_JSON_TYPES = {str, int, float, bool, list, dict, type(None)}
_COMPLEX = {"network-type": "asc"}
"""The metadata of a simplicial complex, which HIF keeps beside its own."""


class Section(NamedTuple):
    """One of the file's three arrays, by column."""

    ids: dict[str, Coded]
    attrs: dict[str, Array]


def read(source: Source) -> Hypergraph:
    from hyperjit.io.parsing.schemas import Hif, HifEdge, HifIncidence, HifNode

    file = records.decode(source, Hif, "HIF")
    metadata = file.metadata | (_COMPLEX if file.network_type == "asc" else {})
    nodes = _section(source, "nodes", file.nodes, HifNode)
    edges = _section(source, "edges", file.edges, HifEdge)
    incidences = _section(source, "incidences", file.incidences, HifIncidence)
    del file
    source.forget_text()
    declared, used = nodes.ids["node"].column(), incidences.ids["node"]
    node_ids, node_rows, members = records.declared_nodes(declared, used.values)
    members = members[used.codes]
    declared, used = edges.ids["edge"].column(), incidences.ids["edge"]
    edge_ids, codes = records.first_seen("edge", declared, used.values)
    edge_rows, edge_of = codes[: len(declared)], codes[len(declared) :][used.codes]
    # XGI declares edges in no particular order, so the incidences decide if the two disagree.
    if (edge_of[1:] < edge_of[:-1]).any():
        order = records.order_of_appearance(edge_of, len(edge_ids))
        ranks = inverse(order)
        edge_ids, edge_rows, edge_of = edge_ids[order], ranks[edge_rows], ranks[edge_of]
    H = records.from_incidences(
        edge_of,
        members,
        Nodes(len(node_ids), node_ids, _placed(nodes.attrs, node_rows, len(node_ids))),
        records.edge_table(len(edge_ids), edge_ids, _placed(edges.attrs, edge_rows, len(edge_ids))),
        incidences.attrs,
    )
    return H.with_attrs(metadata=metadata)


def write(H: Hypergraph, path: Path) -> None:
    lost: list[str] = []
    node_ids, edge_ids = _json_ids(H.node_table, lost), _json_ids(H.edge_table, lost)
    pairs = {"edge": (edge_ids, row_of_values(H.indptr)), "node": (node_ids, H.indices)}
    sections = [
        (table, ids, {str(name): _json_column(table, name, lost) for name in table.attrs})
        for table, ids in (
            (H.node_table, {"node": (node_ids, np.arange(H.num_nodes))}),
            (H.edge_table, {"edge": (edge_ids, np.arange(H.num_edges))}),
            (H.incidence_table, pairs),
        )
    ]
    head = _head(H, lost)
    losses.warn_of("HIF", lost, losses.repeated_members(H, roles=True))

    def pieces() -> Iterator[Any]:
        yield head.removesuffix(b"}")
        for table, ids, attrs in sections:
            yield f',\n"{table.noun}s":['.encode()
            yield from spelling.in_chunks(partial(_lines, ids, attrs, table.count), table.count)
            yield b"]"
        yield b"}\n"

    write_bytes(path, pieces())


def _section(source: Source, name: str, array: Any, schema: Any) -> Section:
    columns = None
    with suppress(msgspec.DecodeError):  # raised again below, with the record
        columns = _scanned(array, schema)
    try:
        columns = _decoded(array, schema) if columns is None else columns
    except msgspec.DecodeError as error:
        problem, _, record = str(error).partition(" - at `$")
        raise source.error(
            f"this is not valid HIF: {problem} - at `$.{name}{record or '`'}"
        ) from None
    attrs = {key[1]: columns[key].column() for key in columns if len(key) == 2}
    for field, attribute in _FIELDS.items():
        if (field,) not in columns:
            continue
        outer = columns[field,].column()
        if (inner := attrs.get(attribute)) is not None:
            both = ~is_missing(outer) & ~is_missing(inner) if inner.ndim == 1 else None
            if both is None or outer[both].tolist() != inner[both].tolist():
                attrs[f"attrs.{attribute}"] = inner
            elif (gaps := is_missing(outer)).any():
                outer = records.column(np.where(gaps, inner, outer).tolist())
        attrs[attribute] = outer
    nothing = Coded(np.empty(0, np.int64))
    return Section({key: _whole(columns.get((key,), nothing)) for key in ("edge", "node")}, attrs)


def _whole(ids: Coded) -> Coded:
    if ids.values.dtype.kind == "i" or float not in map(type, values := ids.values.tolist()):
        return ids
    return Coded(records.column([int(v) if type(v) is float else v for v in values]), ids.codes)


def _scanned(array: Any, schema: Any) -> dict[tuple[str, ...], Coded] | None:
    """The fast way, which gives None for records that are wrong or have very many names."""
    fields = msgspec.structs.fields(schema)
    kinds: dict[Any, Any] = {
        (field.name,): field.type if field.required else Optional[field.type]  # noqa: UP045
        for field in fields
        if field.name != "attrs"
    }
    required = {(field.name,) for field in fields if field.required}
    if not (parts := json_columns.split(array)):
        return None
    if not required <= {key for key in parts if len(key) == 1} <= set(kinds):
        return None
    return {key: json_columns.decoded(parts.pop(key), kinds.get(key, Any)) for key in list(parts)}


def _decoded(array: Any, schema: Any) -> dict[tuple[str, ...], Coded]:
    structs = msgspec.json.decode(array, type=list[schema])
    columns: dict[tuple[str, ...], Array] = {}
    for field in schema.__struct_fields__:
        values = [
            value if value is not msgspec.UNSET else None
            for value in map(attrgetter(field), structs)
        ]
        if field == "attrs":
            attrs = records.columns([value or {} for value in values])
            columns |= {("attrs", name): attrs[name] for name in attrs}
        elif values.count(None) < len(values):
            columns[field,] = records.column(values)
    return {key: Coded(column) for key, column in columns.items()}


def _placed(attrs: dict[str, Array], rows: Int32s, count: int) -> dict[str, Array]:
    """Columns of records that describe these rows. Later records add to earlier ones."""
    if attrs and len(rows) == count and count_values(rows, count).all():
        return {name: column[inverse(rows)] for name, column in attrs.items()}
    placed = {}
    for name, column in attrs.items():
        column = objects(column.tolist()) if column.ndim > 1 else column
        stated, last = np.flatnonzero(~is_missing(column)), np.full(count, -1)
        np.maximum.at(last, rows[stated], stated)
        placed[name] = with_gaps(records.narrowed(column[last[last >= 0]]), last >= 0)
    return placed


def _head(H: Hypergraph, lost: list[str]) -> bytes:
    """A JSON object of the network's type and its metadata."""
    metadata = dict(H.metadata)
    kind = "directed" if records.is_directed(H) else "undirected"
    if kind == "undirected" and str(metadata.get("network-type")) == "asc":
        kind = metadata.pop("network-type")
    head = {"network-type": kind} | ({"metadata": metadata} if metadata else {})
    text = json_columns.encoder().encode(head)
    if repr(msgspec.json.decode(text)) != repr(head):
        lost.append("the exact values or types of the metadata")
    return text


def _json_ids(table: Table, lost: list[str]) -> Any:
    ids = table.ids
    values = [] if ids.dtype.kind in "iu" else records.python_values(ids)
    if not set(map(type, values)) <= {int, str}:
        spelled = objects([value if type(value) in (int, str) else str(value) for value in values])
        spelling.refuse_merged_ids(table, ids, records.first_seen(table.noun, spelled)[1])
        lost.append(f"the types of the {table.noun} ids that are not integers, which become text")
        ids = spelled
    return json_columns.encoded(ids)


def _json_column(table: Table, name: str, lost: list[str]) -> Array:
    column = table.attrs[name]
    kind = column.dtype.kind
    if kind == "O":
        if column.ndim == 1 and not set(map(type, column)) <= _JSON_TYPES:
            column = np.where(is_missing(column), np.array(None), column)
        exact = set(map(type, column.flat)) <= _JSON_TYPES
    else:
        exact = kind in "biu" or (kind == "f" and not np.isinf(column).any())
    if not exact and not (kind == "M" and name == "time" and isinstance(table, Edges)):
        lost.append(losses.exact_values(table, name))
    return spelling.iso_dates(column) if kind == "M" else column


def _lines(ids: dict[str, Any], columns: dict[str, Array], count: int, chunk: slice) -> Any:
    """A buffer of records, one on each line. `ids` has the JSON of each id, and each row's."""
    fields = {key: tokens.take(rows[chunk]) for key, (tokens, rows) in ids.items()}
    attrs = {name: column[chunk] for name, column in columns.items()}
    inside = {name: json_columns.encoded(column) for name, column in attrs.items()}
    for field, name in _FIELDS.items():
        if name not in attrs or (field == "direction" and not {"edge", "node"} <= set(fields)):
            continue
        fits = _fits(field, attrs[name])
        fields[field] = pc.if_else(fits, inside[name], None)
        if f"attrs.{name}" in inside and fits.sum() == len(fits) - inside[name].null_count:
            inside[name] = inside.pop(f"attrs.{name}")
        elif field == "direction":  # a weight stays in `attrs` too, where XGI looks
            inside[name] = pc.if_else(fits, None, inside[name])
    if inside:
        fields["attrs"] = json_columns.objects_of(inside)
    lines = spelling.lines([json_columns.objects_of(fields), ""])
    return lines[: len(lines) - 2] if chunk.stop >= count else lines  # less the last comma


def _fits(field: str, column: Array) -> Bools:
    """Mark the values that the schema allows as a weight, or as a direction."""
    if column.ndim > 1 or column.dtype.kind not in ("iufO" if field == "weight" else "O"):
        return np.zeros(len(column), np.bool_)
    if column.dtype.kind != "O":
        return np.isfinite(column)
    if field == "weight":
        return np.array([type(v) is int or (type(v) is float and math.isfinite(v)) for v in column])
    values, codes = coded(column)
    return np.array([type(value) is str and value in records.DIRECTIONS for value in values])[codes]
