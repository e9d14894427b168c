"""Signs that lines which were read as edges are something else, or that text is misspelled."""

import re
from collections import Counter
from itertools import groupby, pairwise, takewhile
from typing import Any, NamedTuple

import numpy as np

from hyperjit.core.columns import factorise
from hyperjit.core.errors import warn
from hyperjit.engine.arrays import Array, Bools, Int32s
from hyperjit.engine.rows import Rows, count_values, offsets, repeats_in_rows, take_rows
from hyperjit.io.parsing.cells import ISO_DATE, NUMBER, Place, distinct, matches
from hyperjit.io.parsing.lazy import pa, pc

HEADINGS = r"(?i).*(edge|node|member|vertex).*|source|target|from|to|src|dst|([\[{]|sep=).*"
"""Ids that a reader might take for a header, or for JSON."""

_MARGIN = 6
_MAX_COMPARED = 10_000
_FEW_LINES = 20
_TITLE = r"[\s=]|^```"
_TITLE_WORD = (
    r"(?i).*:|(hyper)?(edge|graph)[ _-]?(s|list)?|(node|member|group|team|name)s|data(set)?"
)
_COLUMN = (
    r"(?i)source|target|from|to|src|dst|weight|time(stamp)?|date|(\w+[_ ])?(id|name|edge|node)s?"
)
_UNIT = r"(?i)|-+|[(\[<].*[)\]>]|ids?|names?|units?|text|str(ing)?|int(eger)?|number|label"
_NO_VALUE = r"(?i)|nan?|n/a|none|null|unknown|missing|\?"
_QUANTITY = r"-?(0|[1-9]\d*)(\.\d+)?"
_DATE = rf"{ISO_DATE}|\d\d?[-/.]\d\d?[-/.]\d{{2,4}}( .*)?"
_TWO_READINGS = (
    "every line has {} fields, so this could be an edge list or a table with one incidence on each "
    'row; pass format="edge-list" (and time_column="last" if the lines end in times), or '
    'format="incidences" (and edge_column="NAME" node_column="NAME", by name or from 0)'
)


class Doubt(NamedTuple):
    row: int
    problem: str
    slight: bool = False
    """The lines are more likely edges, so a warning will do."""


def stray_line(rows: Rows, ids: Array, lines: Array | None = None) -> Doubt | None:
    """A title, header or footer: a few lines at one end, of words that occur nowhere else."""
    count, starts = len(rows.indptr) - 1, rows.indptr
    if ids.dtype.kind != "O" or count < 3:
        return None
    once, sizes = count_values(rows.values, len(ids)) == 1, np.diff(starts)

    def run(lines: range) -> list[int]:
        def is_words(row: int) -> bool:
            members = rows.values[starts[row] : starts[row + 1]]
            words = [code for code in members[:100] if not re.fullmatch(NUMBER, ids[code])]
            return bool(words) and words[0] == members[0] and once[words].all()

        return list(takewhile(is_words, lines[: min(_MARGIN, count - 2)]))

    above, below = run(range(count)), run(range(count)[::-1])
    gaps: Any = [] if lines is None else np.flatnonzero(np.diff(lines) > 1)
    if len(gaps) == 1 and gaps[0] in above and 2 * gaps[0] + 2 < count:
        word = ids[rows.values[starts[gaps[0]]]]
        return Doubt(gaps[0], f"{word!r:.60} occurs nowhere else, and stands apart")
    first, last = len(above), count - len(below)
    if not (above or below) or last - first < 2:
        return _lone_first_line(rows, ids, once) if above else None
    others = ids[rows.values[starts[first] : starts[last]][:10_000]]
    numeric = all(re.fullmatch(NUMBER, id_) for id_ in others)
    titles = [
        row
        for row in above
        if re.search(_TITLE, ids[rows.values[starts[row]]])
        and (sizes[row] == 1 < sizes[first:last].min() or not any(" " in id_ for id_ in others))
    ]
    if not (numeric or titles):
        return _lone_first_line(rows, ids, once) if above else None
    row = (above[-1] if above else below[-1]) if numeric else titles[-1]
    return Doubt(row, f"{ids[rows.values[starts[row]]]!r:.60} is unlike the other ids")


def has_units_row(table: list[list[str]]) -> bool:
    """Whether a table's first row holds words such as `(id)` or `kg`, unlike the rows below."""
    if len(table) < 3 or len(table[0]) < 2 or len(set(map(len, table))) > 1:
        return False
    columns = [[cell.strip() for cell in column] for column in zip(*table, strict=True)]
    if any(top and top in below for top, *below in columns):
        return False
    quantities = [
        top
        for top, *below in columns
        if all(re.fullmatch(f"{_QUANTITY}|{ISO_DATE}", cell) for cell in below)
    ]
    filled = [top for top, *_ in columns if top]  # one alone is an isolated node or an empty edge
    return (len(filled) > 1 and all(re.fullmatch(_UNIT, top) for top in filled)) or (
        not any(re.fullmatch(f"{NUMBER}|-?inf|{_DATE}", top) for top in quantities)
        and not all(re.fullmatch(_NO_VALUE, top) for top in quantities)
    )


def warn_of_spellings(values: Array, codes: Int32s, place: Place) -> None:
    """Point out text that is probably one value in two spellings, or a number that was mangled.

    Nothing is changed, since Co and CO, or 1.200 and 1200, may well be two things.
    """
    if values.dtype.kind != "O" or len(values) < 2:
        return

    def at(code: Any) -> str:
        return f"{place(int((codes == code).argmax()))}: {values[code]!r:.60}"

    sample = pa.array(values[:: len(values) // 100 + 1], pa.string())
    if matches(sample, rf"{NUMBER}|-?\d[\d.,\s]*").mean() > 0.75:
        texts = pa.array(values, pa.string())
        odd = ~matches(texts, r"[-+]?\d+(\.\d+)?") | matches(texts, r"[1-9]\d{0,2}\.\d00")
        if odd.any():
            warn(f"{at(odd.argmax())} is not a plain number, so it and its like were read as text")
    if len(values) > _MAX_COMPARED:  # among so many, some differ only in case by chance
        return
    texts = pa.array(values, pa.string())
    folded = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(texts, "NFKD")), ". ")
    groups = distinct([pc.replace_substring_regex(folded, r"['\x{2010}-\x{2019}-]", "-")])[1]
    if (shared := np.flatnonzero(np.bincount(groups)[groups] > 1)).size:
        one, other = np.flatnonzero(groups == groups[shared[0]])[:2]
        warn(f"{at(one)} and {values[other]!r:.60} look alike, but were kept apart")


def other_layout(rows: Rows, ids: Array) -> Doubt | None:
    """An incidence table or matrix, printed lists, or a time in each line."""
    sizes = np.diff(rows.indptr)
    if problem := _printed_lists(rows, ids) or _matrix(rows, ids):
        return Doubt(0, f'{problem}, or pass format="edge-list" if these are the ids')
    if len(sizes) < 2 or sizes.min() < 2:
        return None
    if sizes.min() == sizes.max():
        table = rows.values.reshape(len(sizes), -1)
        plain = (_is_graph if sizes[0] == 2 else _is_uniform)(table, ids)
        if not plain:
            return Doubt(0, _TWO_READINGS.format(sizes[0]), slight=plain is None)
    for end, positions in (("last", rows.indptr[1:] - 1), ("first", rows.indptr[:-1])):
        apart = _are_times(rows.values[positions], rows.values, ids)
        if apart or (ids.dtype.kind == "i" and _act_as_times(rows, end == "last")):
            return Doubt(
                0,
                f"the {end} field of each line, here {ids.item(rows.values[positions[0]])!r}, "
                f'looks like a time; pass time_column="{end}" if so, or else format="edge-list"',
                slight=not apart and end == "first",  # lists are often sorted by a leading member
            )
    return None


def _lone_first_line(rows: Rows, ids: Array, once: Bools) -> Doubt | None:
    """A first line of ids that occur nowhere else may be a title, if such lines are rare."""
    sizes, word = np.diff(rows.indptr), ids[rows.values[0]]
    words, others = ids[rows.values[: sizes[0]]], ids[rows.values[sizes[0] :][:1000]]
    stem = word.removesuffix("1")  # as in author1,author2
    counted = len(words) > 1 and list(words) == [f"{stem}{n + 1}" for n in range(len(words))]
    if (
        (len(words) == 1 and re.fullmatch(_TITLE_WORD, word))
        or (len(words) > 1 and all(re.fullmatch(_COLUMN, word) for word in words))
        or (counted and not any(re.fullmatch(r".*\d", other) for other in others))
    ):
        return Doubt(0, f"{word!r:.60} occurs nowhere else")
    alone = np.diff(offsets(once[rows.values])[rows.indptr]) == sizes
    if sizes[0] == 1 < sizes[1:].min() or (len(sizes) >= _FEW_LINES and not alone[1:].any()):
        return Doubt(0, f"{word!r:.60} occurs nowhere else", slight=True)
    shapes = Counter(map(_shape, set(others)))
    novelty = (list(shapes.values()).count(1) + 1) / shapes.total()  # Good and Turing's estimate
    if _shape(word) not in shapes and novelty <= 0.1:
        return Doubt(0, f"{word!r:.60} is unlike the other ids", slight=novelty > 0.01)
    return None


def _shape(text: str) -> str:
    """Ann Lee is `Aa Aa`, and u042 is `a0`."""
    kinds = (
        "A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else c for c in text
    )
    return "".join(kind for kind, _ in groupby(kinds))


def _printed_lists(rows: Rows, ids: Array) -> str | None:
    """Lines such as `[1, 2, 3]` or `e1: a b c`."""
    bounds = rows.indptr[: _FEW_LINES + 1]
    if ids.dtype.kind != "O" or np.diff(bounds).min(initial=1) < 1 or bounds[-1] < len(bounds):
        return None
    lines = [ids[rows.values[start:stop]] for start, stop in pairwise(bounds)]
    if all(line[0].endswith(":") or line[1:2].tolist() == [":"] for line in lines):
        return "each line begins with a name and a colon; remove those"
    if all(line[0][0] + line[-1][-1] in ("[]", "()", "{}") for line in lines) and any(
        line[0][-1] != line[-1][-1] for line in lines
    ):
        return "each line is in brackets; remove those"
    return None


def _matrix(rows: Rows, ids: Array) -> str | None:
    """Rows of 0 and 1, perhaps with a header and a name in each."""
    bounds = rows.indptr[1 : _FEW_LINES + 1]
    if len(widths := set(np.diff(bounds))) != 1 or (width := widths.pop()) < 3:
        return None
    body = ids[rows.values[bounds[0] : bounds[-1]].reshape(-1, width)[:, 1:]].astype(str)
    if np.isin(body, ["0", "1"]).all() and (width > 3 or (body[:, 0] == body[:, 1]).any()):
        return "this looks like a matrix of 0 and 1; load it yourself and call hj.from_scipy"
    return None


def _is_graph(pairs: Int32s, ids: Array) -> bool | None:
    """True if the pairs cannot reasonably be incidences, False if they can, and None if barely.

    A table's two columns name different things. They share ids only if both are numbered, and then
    by chance: some rows have the same number twice, and neither is always the smaller.
    """
    if len(pairs) < _FEW_LINES:
        pairs = pairs[np.sort(np.unique(pairs, axis=0, return_index=True)[1])]
    left, right = (np.ascontiguousarray(column) for column in pairs.T)
    tallies = count_values(left, len(ids)), count_values(right, len(ids))
    kinds = [np.count_nonzero(tally) for tally in tallies]
    shared = np.flatnonzero(tallies[0] * tallies[1])
    if min(kinds) == len(pairs):
        return True
    if 4 * len(shared) < min(kinds):
        return False
    if ids.dtype.kind == "O" and not any(re.fullmatch(NUMBER, id_) for id_ in ids[shared[:100]]):
        return True
    if np.array_equal(*tallies):  # each link is listed both ways
        return True
    if (left == right).any():
        return False
    sparse = all(2 * (tallies[side] == 1).sum() >= kinds[side] for side in (0, 1))
    grouped = any(
        np.count_nonzero(np.diff(column)) + 1 == count < len(pairs)
        for column, count in zip((left, right), kinds, strict=True)
    )
    if len(pairs) < _FEW_LINES:
        return True if sparse or not grouped else None
    expected_twice = np.dot(*tallies) / len(pairs)
    alike = not grouped and 0.9 < kinds[0] / kinds[1] < 1.1
    return bool(expected_twice > 10 or (left < right).mean() in (0, 1) or alike)


def _is_uniform(table: Int32s, ids: Array) -> bool | None:
    """As `_is_graph`. A table repeats ids down a leading column, and others act as attributes."""
    height, count = len(table), len(ids)
    tallies = [count_values(np.ascontiguousarray(column), count) for column in table.T[:8]]
    keys = [key for key in (0, 1) if tallies[key].max() > 1]
    everywhere = count_values(table.ravel(), count)
    apart = [(tally[tally > 0] == everywhere[tally > 0]).all() for tally in tallies]
    if not keys or height < 4:
        return None if keys and height == 3 and all(apart) else True
    for key in keys:
        last = np.empty(count, np.int32)
        last[table[:, key]] = table[:, -1]
        repeats = height - np.count_nonzero(tallies[key])
        if 4 * repeats >= height and (last[table[:, key]] == table[:, -1]).all():
            return False
    return not any(apart)


def _are_times(ends: Int32s, members: Int32s, ids: Array) -> bool:
    """Whether the fields at one end of the lines are of another kind than the rest."""
    if ids.dtype.kind == "O":
        sample = pa.array(ids[ends[:100]], pa.string())
        if not matches(sample, f"{_DATE}|{NUMBER}|nan").all():
            return False
    at_end = count_values(ends, len(ids))
    elsewhere = count_values(members, len(ids)) - at_end
    mine: Bools = at_end > 0
    others: Bools = elsewhere > 0
    if ids.dtype.kind == "O":
        texts = pa.array(ids, pa.string())
        return any(
            (fit := matches(texts, f"{kind}|nan"))[mine].mean() > 0.5 and not fit[others].any()
            for kind in (_DATE, r"-?\d*\.\d+", NUMBER)
        )
    if ids[mine].min() / 1000 > max(abs(ids[others]).max(), 1):
        return True
    if len(ends) < 10:
        return False
    apart = ids[mine].min() > ids[others].max()
    rising = (ends[1:] >= ends[:-1]).all()
    reused = elsewhere.sum() >= 2 * others.sum()
    return bool(reused and (apart or (rising and others[mine].mean() < 0.5)))


def _act_as_times(rows: Rows, last: bool) -> bool:
    """Whether the numbers at one end, though they are ids too, behave unlike the other members.

    Members are in order in each line, or else alike in every position, and none is there twice.
    """
    indptr, values = take_rows(rows, np.arange(min(len(rows.indptr) - 1, 10_000)))
    seen, values = factorise("ids", values)
    if not last:
        indptr, values = indptr[-1] - indptr[::-1], values[::-1].copy()
    at_end, starts = np.zeros(len(values), np.bool_), indptr[:-1]
    at_end[indptr[1:] - 1] = True
    ends, steps = values[at_end], np.sign(np.diff(values))
    inner = steps[~at_end[:-1] & ~at_end[1:]]
    if min(len(ends), len(inner)) < 10 or 2 * len(inner) < len(ends):  # few lines, or mostly pairs
        return False
    repeated = repeats_in_rows(Rows(indptr, values), len(seen))
    if 2 <= repeated.sum() == repeated[at_end].sum():
        return True
    if any((pick.reduceat(values, starts) == ends).all() for pick in (np.minimum, np.maximum)):
        return False
    if abs(inner.mean()) > 0.8:
        return bool(steps[at_end[1:]].mean() / inner.mean() < 0.6)
    moves = np.sign(np.diff(ends))
    if abs(moves.sum()) == np.count_nonzero(moves) > 1:
        return True
    below = [
        np.cumsum(count_values(part, len(seen))) / len(part) for part in (ends, values[~at_end])
    ]
    return bool(abs(below[0] - below[1]).max() > 0.4 + 1.5 / np.sqrt(len(ends)))
