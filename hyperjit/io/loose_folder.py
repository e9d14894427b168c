"""A folder of no fixed layout, in which the files' names say which holds the edges."""

import re
from dataclasses import replace
from pathlib import Path

from hyperjit.io.parsing.source import Source, plain_name

_NOTES = r"\..*|(readme|licen[cs]e|citation)\b.*"
_EDGES = r"(.*[-_])?(hypergraph|hyperedges|simplices|incidences)"
_NODES = r"labels|nodes|node[-_](labels|attributes)"
_TABLE = r"\.(txt|csv|tsv|parquet)"
_TIMED = {"simplices.csv", "edges.csv", "triangles.csv"}
"""The folders of Sarker, Northrup and Jadbabaie, in which each simplex ends in its time."""


def chosen(source: Source, *, directed: bool) -> tuple[Source, Path | None]:
    """The file of the edges, and the node table if there is one."""
    listed = sorted(file for file in source.path.iterdir() if not _is(_NOTES, file))
    tables = [file for file in listed if _is(f"({_NODES}){_TABLE}", file)]
    others = [file for file in listed if file not in tables]
    named = [file for file in others if _is(_EDGES + "_directed" * directed + _TABLE, file)]
    files = named or others
    if len(files) != 1 or not files[0].is_file() or len(tables) > 1:
        names = ", ".join(file.name for file in listed) or "it has none"
        hint = f' (and nodes="{tables[0]}")' if tables else ""
        raise source.error(
            "this is not a Benson or ScHoLP folder, and no one file is plainly the hypergraph; "
            f"give the path of one of its files: {names:.200}{hint}"
        )
    source = source.beside(files[0])
    if named and source.time_column is None and set(map(plain_name, listed)) >= _TIMED:
        source = replace(source, time_column="last")
    return source, tables[0] if tables else None


def _is(pattern: str, file: Path) -> bool:
    return bool(re.fullmatch(pattern, plain_name(file), re.IGNORECASE))
