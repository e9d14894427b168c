"""Controls, and the strata of nodes and of edges that they define."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from numbers import Real
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from hyperjit.core import checks
from hyperjit.core.columns import factorise, is_missing
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.phrases import counted, listed
from hyperjit.core.tables import Table
from hyperjit.core.times import edge_times
from hyperjit.engine.arrays import Array, Bools, Float64s, Int32s, Int64s, Out
from hyperjit.engine.jit import kernel
from hyperjit.engine.merging import first_equal_rows

Within: TypeAlias = str | Sequence[str] | None
"""The names of the node and edge attributes to control for."""

LEAST_EDGES, LEAST_NODES = 20, 4
"""A stratum with fewer has too little to exchange, so that chance would creep up to the data."""
_LEAST_RANGES = 10
_MOST_SINGLE_SIZES = 30


class Control(NamedTuple):
    """The stratum of each node or edge under one control, and how a sentence names it."""

    of: Literal["nodes", "edges", "time"]
    codes: Int32s
    name: str
    description: str


class Strata(NamedTuple):
    """Members are exchanged only between edges of one stratum, and nodes of one stratum."""

    edges: Int32s
    nodes: Int32s | None


@dataclass(frozen=True)
class Controls:
    """What a test holds fixed besides degrees and sizes. It is false if that is nothing."""

    num_edges: int
    each: tuple[Control, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.each)

    def __str__(self) -> str:
        return listed([control.description for control in self.each])

    def codes(self, *kinds: str) -> list[Int32s]:
        return [control.codes for control in self.each if control.of in kinds]

    @property
    def nodes(self) -> Int32s | None:
        return crossed(*codes) if (codes := self.codes("nodes")) else None

    @property
    def edges(self) -> Int32s:
        return crossed(np.zeros(self.num_edges, np.int32), *self.codes("edges", "time"))


def resolve_controls(H: Hypergraph, within: Within, periods: int | Literal["auto"]) -> Controls:
    """`"auto"` periods control for time if the edges have times.

    A node or edge that lacks a control's value is in a stratum with the others that lack it.
    """
    names, timed = control_names(within), "time" in H.edge_attrs
    found = [_named(H, name) for name in names if not (timed and name == "time")]
    count = None if _is_auto(periods) else checks.integer("periods", periods, 1)
    if count == 1 and timed and "time" in names:
        count = None
    if not timed and count not in (None, 1):
        raise InputError(f"periods={count} needs the edge attribute 'time', which the data lacks")
    if timed and count != 1 and (codes := period_codes(H, count)).any():
        description = f"time ({codes.max() + 1:,} periods)"
        found.append(Control("time", codes, "time", description))
    return Controls(H.num_edges, tuple(found))


def control_names(within: Within) -> tuple[str, ...]:
    names = [within] if isinstance(within, str) else [] if within is None else within
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise InputError(f"within must name node or edge attributes, not {within!r:.60}")
    return tuple(dict.fromkeys(names))


def period_codes(H: Hypergraph, count: int | None = None) -> Int32s:
    """Each edge's period. The edges that have no time make one more, which is the last."""
    given, times = _known_times(H)
    ranks = factorise("the edges' times", times)[1]
    return _with_missing(ranges(ranks, count or range_count(len(ranks), LEAST_EDGES)), given)


def times_of_day(H: Hypergraph) -> Array | None:
    """Each edge's point on a 24-hour dial, or 0 without a time. None unless the times say."""
    given, times = _known_times(H)
    if times.dtype.kind != "M":
        return None
    turns, points = (
        (times - times.astype("M8[D]")) / np.timedelta64(1, "D"),
        np.zeros(len(given), complex),
    )
    points[given] = np.exp(2j * np.pi * turns)
    return points if np.ptp(turns) > 0 else None


def _known_times(H: Hypergraph) -> tuple[Bools, Array]:
    given = _given(H.edge_table, "time")
    try:
        return given, edge_times(H.edge_table if given.all() else H.edge_table.take(given))
    except InputError as error:
        cause = str(error).partition(". ")[0]
        raise InputError(f"{cause}. Correct the times, or ignore them with periods=1") from None


def range_count(items: int, least: int) -> int:
    """The cube root of the items, and at least 10 if each range then holds `least` of them."""
    return max(min(max(round(items ** (1 / 3)), _LEAST_RANGES), items // least), 1)


def ranges(ranks: Int32s, count: int) -> Int32s:
    """Up to `count` ranges of about equally many items, which never split one value."""
    ties = np.bincount(ranks)
    if len(ties) <= count:
        return ranks
    middles = ties.cumsum() - ties / 2
    return factorise("ranges", (middles * (count / len(ranks))).astype(np.int64))[1][ranks]


def crossed(*codes: Array) -> Int32s:
    """One code for each combination of codes that occurs, in ascending order."""

    def both(first: Int32s, second: Array) -> Int32s:
        return factorise("strata", first * np.int64(second.max(initial=0) + 1) + second)[1]

    return reduce(both, codes[1:], factorise("strata", codes[0])[1])


def pooled_sizes(H: Hypergraph, strata: Int32s) -> Int32s:
    """Split each stratum of edges by size, pooling neighbours until a range has enough to mix."""
    width = np.int64(len(H.layout.size_counts))
    kinds, kind = factorise("sizes", strata * width + H.sizes)
    firsts = first_equal_rows(H.rows, H.num_nodes)
    strayed = kind != kind[firsts]  # copies of an edge in another stratum, which count once more
    again = factorise("edges", kind[strayed] * np.int64(H.num_edges) + firsts[strayed])[0]
    distinct = np.append(kind[firsts == np.arange(H.num_edges)], again // max(H.num_edges, 1))
    pools = np.empty(len(kinds), np.int32)
    _pool(kinds // width, kinds % width, np.bincount(distinct, minlength=len(kinds)), pools)
    return pools[kind]


def size_ranges(sizes: Int64s) -> tuple[Int64s, Int64s]:
    """The first and last size of each row of a table. Many large sizes are too many to read."""
    if len(sizes) <= _MOST_SINGLE_SIZES:
        return sizes, sizes
    steps = np.where(sizes <= 10, sizes, 10 + np.ceil(np.log(sizes / 10) / np.log(1.5)))
    starts = np.unique(steps, return_index=True)[1]
    return sizes[starts], sizes[np.append(starts[1:], len(sizes)) - 1]


def range_means(last: Int64s, sizes: Int64s, values: Float64s, weights: Array) -> Float64s:
    """The weighted mean of the finite values in each range, given by its `last` size."""
    kept = np.isfinite(values)
    rows, weights = np.searchsorted(last, sizes[kept]), weights[kept]
    sums, totals = (np.bincount(rows, w, len(last)) for w in (weights * values[kept], weights))
    return sums / np.where(totals > 0, totals, np.nan)


def _is_auto(periods: object) -> bool:
    return isinstance(periods, str) and periods == "auto"


def _named(H: Hypergraph, name: str) -> Control:
    tables = [table for table in (H.node_table, H.edge_table) if name in table.attrs]
    if len(tables) == 2:
        raise InputError(f"within={name!r} is ambiguous: both the nodes and the edges have it")
    if not tables:
        known = ", ".join(map(repr, [*H.node_attrs, *H.edge_attrs])) or "none"
        raise InputError(f"within={name!r} names no node or edge attribute; the data has {known}")
    table, on_nodes = tables[0], tables[0] is H.node_table
    given = _given(table, name)
    distinct, codes = factorise(f"the control {name!r}", table.attr(name)[given])
    label = description = f"{name!r:.40}"
    least = LEAST_NODES if on_nodes else LEAST_EDGES
    # Numbers that many items share may be codes, which ranges would merge, so each is kept.
    if _is_ordered(distinct) and len(distinct) * least > len(codes):
        codes = ranges(codes, range_count(len(codes), least))
        if (count := codes.max() + 1) < len(distinct):
            description = f"{label} ({counted(count, 'range')})"
    return Control(
        "nodes" if on_nodes else "edges", _with_missing(codes, given), label, description
    )


def _given(table: Table, name: str) -> Bools:
    if (column := table.attr(name)).ndim != 1:
        raise InputError(f"the control {name!r} must hold one value for each {table.noun}")
    return ~is_missing(column)


def _is_ordered(values: Array) -> bool:
    if values.dtype.kind == "O":
        return all(isinstance(value, Real) for value in values)
    return values.dtype.kind in "iufmM"


def _with_missing(codes: Int32s, given: Bools) -> Int32s:
    every = np.full(len(given), codes.max(initial=-1) + 1, np.int32)
    every[given] = codes
    return every


@kernel
def _pool(strata: Int64s, sizes: Int64s, edges: Int64s, pools: Out[Int32s]) -> None:
    """Kinds of edge come in order of stratum, then size. Edges without pairs stay on their own."""
    pool, kind = -1, 0
    while kind < len(sizes):
        stop, left = kind + 1, edges[kind]
        while sizes[kind] > 1 and stop < len(sizes) and strata[stop] == strata[kind]:
            left += edges[stop]
            stop += 1
        pool, held = pool + 1, 0
        for place in range(kind, stop):
            if held >= LEAST_EDGES and left >= LEAST_EDGES:
                pool, held = pool + 1, 0
            pools[place] = pool
            held, left = held + edges[place], left - edges[place]
        kind = stop
