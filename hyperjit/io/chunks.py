"""Read data that is larger than memory, a chunk at a time.

A data set is a list of pieces, which can be read in any order and by any process: a text file, or
some row groups of a Parquet file. Each piece gives its chunks one after another.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from hyperjit.core import checks
from hyperjit.core.columns import Coded
from hyperjit.core.hypergraph import Hypergraph, assemble
from hyperjit.core.tables import Nodes
from hyperjit.engine.arrays import Array, Int32s
from hyperjit.engine.rows import Rows, row_of_values
from hyperjit.io import benson, edge_list, incidences
from hyperjit.io.formats import FORMATS, folder_format, input_format
from hyperjit.io.parsing import cells
from hyperjit.io.parsing.delimited import Heading, sheet_under
from hyperjit.io.parsing.excerpts import Excerpt
from hyperjit.io.parsing.sheet import PARQUET, Sheet, frame_sheet, parquet_file
from hyperjit.io.parsing.source import Source, ending

_CHARACTERS_PER_INCIDENCE = 8
_CHUNKS_PER_PIECE = 4


class Chunk(NamedTuple):
    """Row r puts node `node_ids[node_of[r]]` in edge `edge_ids[edge_of[r]]`, or in none if -1.

    Edge ids are ascending, and in an edge list number the lines. `values` is the node attribute
    that was asked for, which in text has no type yet.
    """

    node_ids: Array
    node_of: Int32s
    edge_ids: Array
    edge_of: Int32s
    values: Coded | None = None


Piece: TypeAlias = Callable[[str | None], Iterator[Chunk]]
"""Takes the name of a node attribute to read, if any."""


class Chunked(NamedTuple):
    """In `text`, a chunk has integer ids if its own all look like that, whatever the others hold.

    `with_nodes` gives the hypergraph of some rows and ids, with what other files say of the nodes.
    """

    pieces: list[Piece]
    text: bool
    with_nodes: Callable[[Rows, Array], Hypergraph] = lambda rows, ids: assemble(
        rows, Nodes(len(ids), ids)
    )


def chunked(source: Source, format: str | None, size: int) -> Chunked:
    """Split a file, or a folder of Parquet shards, into chunks of about `size` incidences."""
    if format in (None, "parquet", "incidences") and (shards := _shards(source.path)):
        input_format(source, "parquet")
        pieces = [
            piece for shard in shards for piece in _parquet_pieces(source.beside(shard), size)
        ]
        return Chunked(pieces, text=False)
    name = folder_format(source) if format is None else checks.choice("format", format, FORMATS)
    if name not in ("benson", "scholp") and not source.path.is_file():
        raise source.error("streaming needs a file, a Benson folder or a folder of Parquet files")
    head, is_json = Excerpt.head_of(source), ending(source.path) in (".json", ".hif")
    name, guessed = ("JSON", False) if is_json else input_format(head, name)
    characters = size * _CHARACTERS_PER_INCIDENCE
    if name == "parquet":
        return Chunked(_parquet_pieces(head, size), text=False)
    if name == "incidences":
        return Chunked([partial(_table_chunks, head, incidences.heading(head), characters)], True)
    if name == "benson":
        files = benson.LAYOUT.open(source)
        edges = replace(Excerpt.head_of(files["edges"]), delimiter=",")
        with_nodes = partial(benson.with_node_files, files, place=lambda _: str(edges.path))
        return Chunked([partial(_list_chunks, edges, ", \t", 0, "", characters)], True, with_nodes)
    if name not in ("edge-list", "timed-edge-list"):
        raise source.error(
            f"{name} files cannot be streamed; Parquet, incidence tables, edge lists, Benson "
            "folders and .hj files can"
        )
    if name == "timed-edge-list" and head.time_column is None:
        head = replace(head, time_column="last")
    edge_list.read(head, guessed=guessed)  # raises its doubts about the layout
    settled, separators, skip, time, _ = edge_list.dialect(head)
    head = Excerpt.head_of(settled)
    return Chunked([partial(_list_chunks, head, separators, skip, time, characters)], text=True)


def _shards(path: Path) -> list[Path]:
    """Names that start with `.` or `_` are hidden, as they are from Arrow and Spark."""
    if not path.is_dir():
        return [path] if path.suffix.lower() in PARQUET else []
    return sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() in PARQUET
        and file.is_file()
        and not any(part.startswith((".", "_")) for part in file.relative_to(path).parts)
    )


def _parquet_pieces(source: Source, size: int) -> list[Piece]:
    with parquet_file(source) as file:
        metadata = file.metadata
    pieces: list[Piece] = []
    first = start = stop = 0
    for group in range(metadata.num_row_groups):
        stop += metadata.row_group(group).num_rows
        if stop - start >= _CHUNKS_PER_PIECE * size or group == metadata.num_row_groups - 1:
            pieces.append(partial(_parquet_chunks, source, range(first, group + 1), start, size))
            first, start = group + 1, stop
    return pieces


def _parquet_chunks(
    source: Source, groups: range, start: int, size: int, attribute: str | None
) -> Iterator[Chunk]:
    with parquet_file(source) as file:
        names = dict.fromkeys(file.schema_arrow.names)
        sheet = Sheet(str(source.path), names, lambda row: f"{source.path}, row {start + row}")
        edge, node = incidences.id_columns(sheet, source)
        stated = _attribute_column(sheet, attribute)
        wanted = list(dict.fromkeys(name for name in (edge, node, stated) if name is not None))
        for batch in file.iter_batches(size, list(groups), wanted, use_threads=False):
            part = replace(sheet, columns=frame_sheet(batch).columns)
            yield _chunk(part, edge, node, None if stated is None else part.values(stated))
            start += len(batch)


def _table_chunks(
    head: Excerpt, heading: Heading, characters: int, attribute: str | None
) -> Iterator[Chunk]:
    for part in head.parts(characters, heading.skip):
        sheet = sheet_under(part, heading._replace(skip=0))
        stated = _attribute_column(sheet, attribute)
        values = None if stated is None else cells.read_texts(sheet.columns[stated])
        yield _chunk(sheet, *incidences.id_columns(sheet, head), values)


def _attribute_column(sheet: Sheet, attribute: str | None) -> str | None:
    names = () if attribute is None else (f"node.{attribute}", attribute)
    return next((name for name in names if name in sheet.columns), None)


def _chunk(sheet: Sheet, edge: str, node: str, values: Coded | None) -> Chunk:
    node_ids, node_of = sheet.ids(node, ascending=False)
    edge_ids, edge_of = sheet.ids(edge)
    sheet.refuse_totals(edge, edge_ids, edge_of)
    if incidences.complete_rows(sheet, edge_of, node_of) is not None:
        kept = node_of >= 0  # the other rows declare empty edges
        node_of, edge_of, values = node_of[kept], edge_of[kept], values and values.take(kept)
    return Chunk(node_ids, node_of, edge_ids, edge_of, values)


def _list_chunks(
    head: Excerpt, separators: str, skip: int, time: str, characters: int, attribute: str | None
) -> Iterator[Chunk]:
    unseen = [mark for mark in ",;\t" if mark not in separators and mark.encode() not in head.text]
    for part in head.parts(characters, skip):
        for mark in [] if head.delimiter else unseen:
            if (at := part.text.find(mark.encode())) >= 0:
                problem = f"{mark!r} could separate the ids from here on; name the delimiter"
                raise part.error(problem, part.text.count(b"\n", 0, at) + 1)
        rows, ids, lines, _ = edge_list.read_listing(part, part.text, separators, time=time)
        edge_of = row_of_values(rows.indptr)
        yield Chunk(ids, rows.values, lines.astype(np.int64) + part.lines_before, edge_of)
