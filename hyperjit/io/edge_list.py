"""Edge lists: one edge on each line, perhaps with a time in its first or last field."""

import re
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hyperjit.core.building import kept_rows
from hyperjit.core.columns import places_among
from hyperjit.core.errors import warn
from hyperjit.core.hypergraph import Hypergraph, assemble
from hyperjit.core.tables import Edges, Nodes
from hyperjit.engine.arrays import Array, Int32s
from hyperjit.engine.rows import Rows, offsets
from hyperjit.io import losses
from hyperjit.io.parsing import cells, doubts, spelling
from hyperjit.io.parsing.fields import Block, after_lines, split_lines
from hyperjit.io.parsing.source import Source, ending, write_bytes

_MARK = b"# edge list"
_TIMED_MARK = b"# edge list with times last"
_HEADING = re.compile(
    r"(node|member|vertex)[ _]?\d+|source|target|src|dst|(from|to)(nodeid)?", re.IGNORECASE
)
_TIME_HEADING = re.compile(r"t|time|timestamp|date|datetime", re.IGNORECASE)
_GRAPH_COMMENT = re.compile(r"#\s*(FromNodeId\s+ToNodeId|source\W+target)\s*", re.IGNORECASE)
_COMMENT = re.compile(r"(^|\s)#(?!\S*[,;]#).*")
_ERROR_CELL = re.compile(rb'#(?<!"#)(N/A|DIV/0!|REF!|VALUE!|NAME\?|NUM!)')  # not a comment
_SAMPLE_LINES = 200


class Listing(NamedTuple):
    """Rows of indices into `ids`, with the number and the time of each line."""

    rows: Rows
    ids: Array
    lines: Array
    times: cells.Parts


def read(source: Source, *, guessed: bool = False) -> Hypergraph:
    """`guessed` says that the user named no format, so the file must not look like another."""
    source, separators, skip, time, named = dialect(source)
    rows, ids, lines, times = read_listing(source, source.text, separators, skip=skip, time=time)
    if not mark_of(source):
        if source.skip_rows is None and (stray := doubts.stray_line(rows, ids, lines)):
            line = lines[stray.row]
            fix = f"pass skip_rows={line}" if 2 * stray.row < len(lines) else "remove it"
            problem = (
                f"{stray.problem}, so this may be a title, a header or a footer; {fix} if so, "
                'skip_rows=0 if it is an edge, or edge_column="NAME" node_column="NAME" if the '
                "file is a table with one incidence on each row"
            )
            _raise(source, stray._replace(problem=problem), lines)
        if guessed and not time and not named:
            _raise(source, doubts.other_layout(rows, ids), lines)
        doubts.warn_of_spellings(ids, rows.values, listing_place(source, rows, lines))
    attrs = {}
    if time:
        found = cells.read_times(times, source.date_format, lambda edge: source.place(lines[edge]))
        attrs["time"] = cells.time_column(found)
    return assemble(rows, Nodes(len(ids), ids), Edges(len(lines), None, attrs))


def dialect(source: Source) -> tuple[Source, str, int, str, bool]:
    """The source, its separators, the lines to skip, where times are, and if fields are named."""
    if source.skip_rows is None and (hint := re.match(rb'"?sep=([,;|\t])', source.text)):
        source = replace(source, skip_rows=1, delimiter=hint[1].decode())  # as Excel does
    sample, mark = _sample(source), mark_of(source)
    graph = any(map(_GRAPH_COMMENT.fullmatch, sample.values()))
    separators = _separators(source, sample)
    headed, time = (
        (0, "last" * (mark == _TIMED_MARK)) if mark else _header(source, sample, separators)
    )
    skip = 1 if mark else headed or source.skip_rows or 0
    if source.time_column is not None:
        time = {"0": "first", "-1": "last"}.get(str(source.time_column), str(source.time_column))
        if time not in ("first", "last"):
            raise source.error(
                f'time_column must be "first" or "last" in an edge list, not {time!r}; '
                'for a table of incidences, pass edge_column="NAME" node_column="NAME" too'
            )
    return source, separators, skip, time, bool(headed or graph)


def listing_place(source: Source, rows: Rows, lines: Array) -> cells.Place:
    """Says on which line a member is."""
    return lambda member: source.place(lines[np.searchsorted(rows.indptr, member, "right") - 1])


def mark_of(source: Source) -> bytes:
    """The comment with which `write` begins a list that would otherwise raise a doubt."""
    first = source.text[:40].partition(b"\n")[0].rstrip(b",;\t")
    return first if first in (_MARK, _TIMED_MARK) and not source.skip_rows else b""


def read_listing(
    source: Source, text: bytes, separators: str, *, skip: int = 0, time: str = ""
) -> Listing:
    def digest(block: Block) -> tuple[Any, Int32s, Array, Any]:
        fields, sizes, lines = block
        lines = lines.astype(np.min_scalar_type(lines.max(initial=0)))
        if not time:
            return cells.compact(fields), sizes, lines, None
        is_time = np.zeros(len(fields), np.bool_)
        is_time[offsets(sizes)[:-1] + (sizes - 1 if time == "last" else 0)] = True
        members, times = (cells.compact(fields.filter(mask)) for mask in (~is_time, is_time))
        return members, sizes - 1, lines, times

    if source.comments is not False and (cell := b"#" in text and _ERROR_CELL.search(text)):
        problem = f"{cell[0].decode()} is a spreadsheet's error; correct it, or pass comments=False"
        raise source.error(problem, text.count(b"\n", 0, cell.start()) + 1)
    members, sizes, lines, times = zip(
        *split_lines(source, text, separators, digest, skip=skip), strict=True
    )
    del text
    source.forget_text()
    ids, codes = cells.read_ids(members)
    rows = Rows(offsets(np.concatenate(sizes)), codes)
    if codes.min(initial=0) < 0:  # fields of nothing but blanks
        rows = kept_rows(rows, codes >= 0)
    return Listing(rows, ids, np.concatenate(lines), times)


def _raise(source: Source, doubt: doubts.Doubt | None, lines: Array) -> None:
    if doubt and not doubt.slight:
        raise source.error(doubt.problem, lines[doubt.row])
    if doubt:
        warn(f"{source.place(lines[doubt.row])} was read as an edge, but {doubt.problem}")


def _separators(source: Source, sample: dict[int, str]) -> str:
    """The one of comma, semicolon and tab that the file uses, or else spaces."""
    if source.delimiter:
        return " \t" if source.delimiter == " " else source.delimiter

    def structure(line: str) -> str:
        line = re.sub(r'"[^"]*"', "q", line)
        line = line if source.comments is False else _COMMENT.sub("", line)
        return re.sub(r"([,;])\s+", r"\1", line.strip())

    bare = {number: structure(line) for number, line in sample.items()}
    using = {mark: [n for n in bare if mark in bare[n]] for mark in ",;\t| "}
    if using["\t"] and ending(source.path) == ".tsv":
        return "\t"
    marks = [mark for mark in ",;\t" if using[mark]] or ["|"] * bool(using["|"])
    numeric = all(re.fullmatch(r"[\d,;\s]*", line) for line in bare.values())
    if not marks or (numeric and not (using[","] and using[";"])):
        return "".join(marks) + " \t"
    if len(marks) == 1 and len(set(using[" "]) - set(using[marks[0]])) > 3 * len(using[marks[0]]):
        marks.append(" ")
    if len(marks) > 1:
        raise source.error(
            f"both {marks[0]!r} and {marks[1]!r} could separate the ids; pass "
            f'delimiter="{marks[0] if marks[0] != chr(9) else "tab"}" or the other, '
            'format="reactions" for lines of tail;head, or skip_rows=1 for a title',
            max(using[mark][0] for mark in marks[:2]),
        )
    return marks[0]


def write(H: Hypergraph, path: Path, *, timed: bool = False) -> None:
    lost: list[str] = []
    times = spelling.spell_times(H.edge_table, lost) if timed else None
    used = H.degrees > 0
    rows = Rows(H.indptr, places_among(used)[H.indices])
    spelled = spelling.spell_ids(H.node_table, H.node_ids[used], lost)
    losses.warn_of(
        "an edge list",
        lost,
        losses.isolated_nodes(H),
        [] if timed else losses.empty_edges(H),
        losses.repeated_members(H),
        losses.ids(H.edge_table),
        losses.attributes(H.node_table),
        losses.attributes(H.edge_table, kept=["time"] * timed),
        losses.attributes(H.incidence_table),
        losses.metadata(H),
    )
    # Most lists need no mark, and then any other program can read them.
    ids, codes = cells.read_ids([cells.compact(spelled)])
    seen = Rows(offsets(H.sizes[H.sizes > 0]), codes[rows.values])
    worded = ids.dtype.kind == "O" and cells.matches(spelled, doubts.HEADINGS).any()
    mark = _TIMED_MARK if timed else _MARK
    marked = timed or worded or doubts.stray_line(seen, ids) or doubts.other_layout(seen, ids)
    delimiter = "\t" if ending(path) == ".tsv" else ","
    body = spelling.member_lines(rows, spelling.quoted(spelled, r",;|#\s"), delimiter, times)
    write_bytes(path, chain([mark + b"\n"] if marked else [], body))


def _sample(source: Source) -> dict[int, str]:
    """The first lines by number, and the last line that holds each delimiter that they lack."""
    text, skip = source.text, source.skip_rows or 0
    start, stop = after_lines(text, skip), after_lines(text, skip + _SAMPLE_LINES)
    sample = dict(enumerate(text[start:stop].split(b"\n"), skip + 1))
    for mark in b",;\t":
        if (at := text.rfind(mark, stop)) >= 0 and mark not in text[start:stop]:
            line = text[text.rfind(b"\n", 0, at) + 1 : text.find(b"\n", at) + 1 or len(text)]
            sample[text.count(b"\n", 0, at) + 1] = line
    return {number: line[:10_000].decode(errors="ignore") for number, line in sample.items()}


def _header(source: Source, sample: dict[int, str], separators: str) -> tuple[int, str]:
    """The line of a header such as `node_1,node_2,t`, or 0, and where it puts the time."""
    split = {
        number: [
            word
            for field in re.split(f"[{re.escape(separators)}]", line)
            if (word := field.strip('"\t '))
        ]
        for number, line in sample.items()
        if line.strip() and not line.lstrip().startswith("#")
    }
    for number, names in list(split.items())[: 1 if source.header else 10]:
        timed = [len(names) > 1 and bool(_TIME_HEADING.fullmatch(names[end])) for end in (0, -1)]
        members = names[timed[0] : len(names) - timed[1]]
        others = (name for other in split if other != number for name in split[other])
        if source.header or (
            source.header is None
            and len(members) > 1
            and (len(split) > 1 or any(timed))
            and all(map(_HEADING.fullmatch, members))
            and not any(map(_HEADING.fullmatch, others))
        ):
            return number, "first" if timed[0] else "last" * timed[1]
    return 0, ""
