"""A table of node attributes, joined to a hypergraph by id."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from hyperjit.core.columns import Coded, as_column, factorise
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph, assemble
from hyperjit.core.tables import Nodes
from hyperjit.engine.arrays import Array, Int32s
from hyperjit.engine.rows import Rows
from hyperjit.io.atomic import as_path
from hyperjit.io.parsing import cells, spelling
from hyperjit.io.parsing.delimited import heading_of, sample, sheet_under
from hyperjit.io.parsing.records import is_numbered, narrowed
from hyperjit.io.parsing.sheet import (
    PARQUET,
    UNNAMED,
    Sheet,
    frame_sheet,
    name_pattern,
    parquet_sheet,
    per_owner,
    usual_name,
)
from hyperjit.io.parsing.source import Source, ending

_ID = "node\n(node|vertex|member)id\nid\nvertex|member|uid"


def with_node_table(
    H: Hypergraph, nodes: Any, id_column: str | int | None = None, encoding: str | None = None
) -> Hypergraph:
    """Add the table's columns as attributes, and the nodes that only it lists as isolated ones."""
    sheet = _sheet(H, nodes, id_column, encoding)
    if not sheet.columns:
        raise InputError(f"{sheet.origin} has no columns")
    key = sheet.find("id_column", id_column, _ID)
    key = _likeliest_ids(H, sheet) if key is None else key
    ids, codes = sheet.ids(key, ascending=False)
    lone = len(sheet.columns) == 1 and isinstance(sheet.columns[key], list)
    if lone and len(ids) < len(codes) and not usual_name([key], _ID):
        return _with_labels_in_order(H, sheet, key)
    if (codes < 0).any():
        raise InputError(f"{sheet.place(int(codes.argmin()))}: the column {key!r} has no node id")
    if isinstance(sheet.columns[key], list):
        ids = _as_in(H, ids, codes, sheet)
    rows = H.node_table.locate(ids)
    if H.num_nodes and not (rows >= 0).any():
        origin = f"the column {key!r} of {sheet.origin}" if key else sheet.origin
        theirs = f"has ids like {ids.item(codes[0])!r}" if len(ids) else "is empty"
        raise InputError(
            f"no node is in {origin}: it {theirs}, and the edges have ids like "
            f'{H.node_ids.item(0)!r}; correct the ids, or pass id_column="NAME"'
        )
    if len(rows) and rows[codes[-1]] < 0:
        sheet.refuse_totals(key, ids, codes)
    attrs = {}
    for name in sheet.columns:
        if name not in (key, UNNAMED):
            values = per_owner(sheet, name, sheet.values(name), "node", ids, codes)
            attrs[name] = narrowed(values.column())
    if list(attrs) == ["1"]:
        attrs = {"label": attrs["1"]}
    return _joined(H, ids, rows, attrs)


def _sheet(H: Hypergraph, nodes: Any, id_column: str | int | None, encoding: str | None) -> Sheet:
    if isinstance(nodes, str | os.PathLike):
        source = Source(as_path(nodes), encoding)
        if ending(source.path) in PARQUET:
            return parquet_sheet(source)
        known = spelling.spell(H.node_ids, escape=False)
        pattern = _ID if id_column is None else name_pattern(id_column)

        def is_header(row: list[str]) -> bool | None:
            first = row[0].strip()
            if first.isdecimal() or (
                known.index(first).as_py() >= 0 and not usual_name([first], pattern)
            ):
                return False
            return True if usual_name(row, pattern) else None

        records = sample(source)[1]
        if records and all(len(record.cells) == 1 for record in records):
            headed = usual_name(records[0].cells, f"{pattern}\nlabels?|class") is not None
            source = replace(source, header=headed)
        return sheet_under(source, heading_of(source, is_header, takes_options=False))
    if isinstance(nodes, Mapping):
        nodes = dict(nodes)
    elif hasattr(nodes, "iloc"):
        nodes = nodes if nodes.ndim == 2 else nodes.to_frame(nodes.name or "label")
        if nodes.index.nlevels == 1 and nodes.index.name not in list(nodes.columns):
            nodes = nodes.reset_index(names=nodes.index.name or UNNAMED)
    return frame_sheet(nodes, "the node table")


def _likeliest_ids(H: Hypergraph, sheet: Sheet) -> str:
    """The first column, unless another names more of the nodes, and nearly all.

    Row numbers, as pandas and R save them, are the ids only if they alone cover every node.
    """
    known, names = set(map(str, H.node_ids.tolist())), list(sheet.columns)
    shares, numbered = {}, False
    for name in names[:20]:
        with suppress(InputError):  # raised for a column of lists, say
            ids, codes = sheet.ids(name, ascending=False)
            if name == UNNAMED:
                numbered = any(is_numbered(ids[codes], first) for first in (0, 1))
            if len(ids) == len(codes) or name == names[0]:
                shares[name] = len(known & set(map(str, ids.tolist()))) / max(len(known), 1)
    if numbered and len(names) > 1:
        covering = shares.pop(names.pop(0)) == 1
        if covering and max(shares.values(), default=0) < 1:
            return UNNAMED
    best = max(shares, key=shares.__getitem__, default=names[0])
    return best if shares.get(best, 0) > 0.9 else names[0]


def _as_in(H: Hypergraph, ids: Array, codes: Int32s, sheet: Sheet) -> Array:
    """Text has no types, so an id takes the type of the node that is spelled like it."""
    if ids.dtype == H.node_ids.dtype == np.int64 or not H.num_nodes:
        return ids
    if ids.dtype.kind == "O" and all(type(id_) is str and id_.isascii() for id_ in H.node_ids):
        return ids
    known = {cells.canonical(str(id_)): id_ for id_ in H.node_ids.tolist()}
    texts = list(map(str, ids.tolist()))
    if H.node_ids.dtype.kind == "i" and not known.keys().isdisjoint(texts):
        numeric = cells.matches(spelling.spell(ids, escape=False), r"0|-?[1-9]\d*")
        row = int((~numeric)[codes].argmax())
        raise InputError(
            f"{sheet.place(row)}: the id {ids[codes[row]]!r:.60} is not a plain whole number, as "
            "the nodes' ids are; correct or remove the row"
        )
    return as_column("ids", [known.get(text, text) for text in texts])


def _with_labels_in_order(H: Hypergraph, sheet: Sheet, name: str) -> Hypergraph:
    """A single column of text: row i holds the label of node i."""
    labels, ids = sheet.values(name).column(), H.node_ids
    if ids.dtype.kind == "i" and len(ids):
        fits = [first for first in (0, 1) if first <= ids.min() and ids.max() < first + len(labels)]
        if len(fits) == 1:
            listed = np.arange(len(labels)) + fits[0]
            return _joined(H, listed, H.node_table.locate(listed), {"label": labels})
    raise InputError(
        f"{sheet.origin}: has {len(labels):,} labels and no ids, and they do not line up in one "
        f"way with the {len(ids):,} nodes, numbered from 0 or from 1; add a column of ids"
    )


def _joined(H: Hypergraph, ids: Array, rows: Int32s, attrs: dict[str, Array]) -> Hypergraph:
    """Ids whose row is -1 are new nodes: last, or in their places if the nodes are ascending."""
    nodes, members = H.node_table, H.indices
    everyone = nodes.ids
    old: Array = np.arange(nodes.count)
    if (new := rows < 0).any():
        extra, ranks = factorise("node ids", ids[new])
        everyone = as_column("ids", [*nodes.ids.tolist(), *extra.tolist()])
        rows[new] = nodes.count + ranks
        ascending, ranks = factorise("node ids", everyone)
        if (np.diff(ranks[: nodes.count]) > 0).all():
            everyone, members, rows, old = ascending, ranks[members], ranks[rows], ranks[old]
    placed: dict[str, Array] = {}
    for columns, places in ((nodes.attrs, old), (attrs, rows)):
        codes = np.full(len(everyone), -1)
        codes[places] = np.arange(len(places))
        placed |= {name: Coded(column, codes).column() for name, column in columns.items()}
    nodes = Nodes(len(everyone), everyone, placed)
    joined = assemble(Rows(H.indptr, members), nodes, H.edge_table, H.incidence_table)
    return joined.with_attrs(metadata=H.metadata)
