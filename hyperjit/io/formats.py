"""`read` and `write`, which choose a format and pass the work on."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from hyperjit.core import checks
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph, as_sets, checked_hypergraph
from hyperjit.io import (
    benson,
    edge_list,
    hif,
    hypergraphx_json,
    incidences,
    loose_folder,
    native,
    reactions,
    scholp,
    xgi_json,
)
from hyperjit.io.atomic import PathLike, as_path, atomic_path
from hyperjit.io.node_table import with_node_table
from hyperjit.io.parsing.records import decode
from hyperjit.io.parsing.source import COMPRESSIONS, Source, ending, plain_name


class Format(NamedTuple):
    read: Callable[[Source], Hypergraph]
    write: Callable[..., None] | None = None
    options: tuple[str, ...] = ()
    """The options of `hj.read` that apply, beside `encoding`."""


def _read_timed(source: Source) -> Hypergraph:
    column = "last" if source.time_column is None else source.time_column
    return edge_list.read(replace(source, time_column=column))


_LINES = ("delimiter", "skip_rows", "comments")
_LIST = (*_LINES, "header", "time_column", "date_format")
_COLUMNS = ("edge_column", "node_column", "time_column", "role_column", "date_format")

FORMATS = {
    "hj": Format(native.read, native.write),
    "hif": Format(hif.read, hif.write),
    "xgi": Format(xgi_json.read),
    "hypergraphx": Format(hypergraphx_json.read),
    "benson": Format(benson.read, benson.write),
    "scholp": Format(scholp.read, scholp.write, ("date_format",)),
    "edge-list": Format(edge_list.read, edge_list.write, _LIST),
    "timed-edge-list": Format(_read_timed, partial(edge_list.write, timed=True), _LIST),
    "reactions": Format(reactions.read, None, _LINES),
    "incidences": Format(
        incidences.read, incidences.write, ("delimiter", "skip_rows", "header", *_COLUMNS)
    ),
    "parquet": Format(incidences.read_parquet, incidences.write_parquet, _COLUMNS),
}
WRITABLE = tuple(name for name in FORMATS if FORMATS[name].write)

_FOLDERS = {"benson": benson.LAYOUT, "scholp": scholp.LAYOUT}
_BINARY = {".hj": "hj", ".parquet": "parquet", ".pq": "parquet"}
_DELIMITER = re.compile(r"[\t !$-/:-@\[-`{-~]|\\t|tab")
_UNREAD = re.compile(r"\.(xlsx?|ods|zip|tar|tgz|pkl|pickle|hgx|hgr|mtx)")
_GRAPHS = (".edges", ".edgelist")
_WRITTEN_AS = _BINARY | {
    ".json": "hif",
    ".hif": "hif",
    ".csv": "incidences",
    ".tsv": "incidences",
    ".txt": "edge-list",
    ".edges": "edge-list",
    ".edgelist": "edge-list",
}


def read(
    path: PathLike,
    *,
    format: str | None = None,
    nodes: Any = None,
    id_column: str | int | None = None,
    edge_column: str | int | None = None,
    node_column: str | int | None = None,
    time_column: str | int | None = None,
    role_column: str | int | None = None,
    date_format: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    comments: bool | None = None,
    encoding: str | None = None,
) -> Hypergraph:
    """Open a file or a folder. If it could be read in two ways, the error names the option to set.

    `format` is one of "hj", "hif", "xgi", "hypergraphx", "benson", "scholp", "edge-list",
    "timed-edge-list", "reactions", "incidences" and "parquet". Text may be compressed.

    `nodes` is a table of node attributes, as a path or a data frame. It is joined on `id_column`,
    and the nodes that only it lists are kept as isolated ones.

    The other `*_column` options name an incidence table's columns, or number them from 0. In an
    edge list, `time_column` is "first" or "last". `date_format` is a `strptime` pattern for times
    that are not numbers or ISO 8601. `header` says whether the first row holds names, `skip_rows`
    how many lines to pass over first, and `comments=False` that `#` is part of an id. `encoding`
    is that of every text file, by default UTF-8.
    """
    source = checked_source(
        as_path(path),
        encoding=encoding,
        delimiter=delimiter,
        skip_rows=skip_rows,
        header=header,
        comments=comments,
        edge_column=edge_column,
        node_column=node_column,
        time_column=time_column,
        role_column=role_column,
        date_format=date_format,
    )
    if not source.path.exists():
        raise InputError(f"there is no file or folder {source.path}")
    name = folder_format(source) if format is None else checks.choice("format", format, FORMATS)
    if name not in _FOLDERS and source.path.is_dir():
        source, table = loose_folder.chosen(source, directed=name == "reactions")
        nodes = table if nodes is None else nodes
    if id_column is not None and nodes is None:
        raise InputError("id_column= names a column of the node table, but nodes= is not given")
    try:
        H = _read(source, name)
    except RecursionError:
        raise source.error("the JSON is nested too deeply") from None
    return H if nodes is None else with_node_table(H, nodes, id_column, encoding)


def write(
    H: Hypergraph, path: PathLike, *, format: str | None = None, compression: str | None = None
) -> None:
    """Save a hypergraph. One warning says what the format cannot hold; `.hj` holds everything.

    The ending chooses the format: `.hj`; `.hif.json` or `.json` for HIF; `.csv`, `.tsv` or
    `.parquet` for an incidence table; `.txt` for an edge list. A further `.gz`, `.bz2`, `.xz`,
    `.zst` or `.lz4` compresses text. The formats "benson" and "scholp" write a folder, whose files
    `compression` (such as "gz") compresses. If writing fails, what was there stays as it was.
    """
    H, path = checked_hypergraph(H), as_path(path)
    name = output_format(path, format, compression)
    writer: Any = FORMATS[name].write
    try:
        if name in _FOLDERS:
            writer(H, path, f".{compression}" if compression else "")
        else:
            with atomic_path(path) as temporary:
                writer(H, temporary)
    except (UnicodeEncodeError, RecursionError, TypeError) as error:
        raise InputError(f"cannot write {path}: {error}") from None


def output_format(path: Path, format: str | None, compression: str | None) -> str:
    """The format that `write` would use, or the error that it would raise over these arguments."""
    if format is None and ending(path) not in _WRITTEN_AS:
        raise InputError(
            f"the name {path.name!r} does not say what to write; end it in one of "
            f"{', '.join(_WRITTEN_AS)}, or set format= to one of {', '.join(WRITABLE)}"
        )
    name = checks.choice(
        "format", _WRITTEN_AS[ending(path)] if format is None else format, WRITABLE
    )
    if compression is not None:
        checks.choice("compression", compression, [suffix[1:] for suffix in COMPRESSIONS])
        if name not in _FOLDERS:
            raise InputError(f"compression= is for folders; end a file's name in .{compression}")
    if plain_name(path) != path.name and (name in _BINARY.values() or ending(path) in _BINARY):
        raise InputError(f"cannot write {path}: only text formats are compressed")
    return name


def checked_source(path: Path, **options: Any) -> Source:
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if name in ("header", "comments"):
            given[name] = checks.flag(name, value)
        elif name == "skip_rows":
            given[name] = checks.integer(name, value)
        elif name == "delimiter":
            if not isinstance(value, str) or not _DELIMITER.fullmatch(value):
                raise InputError(f"delimiter must be one mark, such as ',' or ' ', not {value!r}")
            given[name] = value if len(value) == 1 else "\t"
        elif not isinstance(value, str) and not ("column" in name and type(value) is int):
            raise InputError(f"{name} must be a name, not {value!r}")
    return Source(path, **given)


def input_format(source: Source, format: str | None) -> tuple[str, bool]:
    """The format, to which the source's options must apply, and whether it is a mere guess."""
    name = format or _file_format(source)
    for option in (*_LIST, *_COLUMNS):
        if getattr(source, option) is not None and option not in FORMATS[name].options:
            raise source.error(f"{option}= does not apply to the format {name!r}")
    guessed = format is None and name == "edge-list" and ending(source.path) not in _GRAPHS
    return name, guessed


def _read(source: Source, format: str | None) -> Hypergraph:
    name, guessed = input_format(source, format)
    H = edge_list.read(source, guessed=True) if guessed else FORMATS[name].read(source)
    return H if name == "hj" else as_sets(H)


def folder_format(source: Source) -> str | None:
    """The format of a Benson or ScHoLP folder, or of one of several files in it."""
    found = [name for name, layout in _FOLDERS.items() if layout.data_sets(source.path)]
    if len(found) > 1:
        raise source.error('holds two formats; pass format="benson" or format="scholp"')
    if found and (source.path.is_dir() or len(_FOLDERS[found[0]].open(source)) > 1):
        return found[0]
    return None


def _file_format(source: Source) -> str:
    path = source.path
    if ending(path) in _BINARY:
        return _BINARY[ending(path)]
    if _UNREAD.fullmatch(ending(path)):
        raise source.error(
            f"{ending(path)} files are not read; unpack it, or save it as CSV or HIF"
        )
    start = re.compile(rb"\s*(\{\s*[\"}]|\[\s*[\[{]|)").match(source.text)
    if (start and start[1]) or ending(path) in (".json", ".hif"):
        if start and start[1].startswith(b"["):
            return "hypergraphx"
        return "xgi" if _is_xgi(source) else "hif"
    named = (source.edge_column, source.node_column, source.role_column) != (None, None, None)
    tabular = named or (not edge_list.mark_of(source) and incidences.has_header(source))
    return "incidences" if tabular else "edge-list"


def _is_xgi(source: Source) -> bool:
    if re.match(rb'\s*{\s*"(incidences|network-type|metadata|nodes|edges)"', source.text[:100]):
        return False
    from hyperjit.io.parsing.schemas import Undecoded

    return "edge-dict" in decode(source, Undecoded, "JSON")
