"""Draw a hypergraph's edges again, with replacement."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from hyperjit.core.hypergraph import Hypergraph, assemble, with_members
from hyperjit.core.protocol import Kept, declaration
from hyperjit.core.tables import Edges
from hyperjit.engine.arrays import Int32s, Int64s, Out
from hyperjit.engine.jit import kernel
from hyperjit.engine.jit.intrinsics import prefetch
from hyperjit.engine.random import Key, below, draw_key, open_stream
from hyperjit.engine.rows import Rows, row_positions, take_rows
from hyperjit.measures.counts import TypeCounts
from hyperjit.studies.statistic import Call
from hyperjit.studies.tasks import PerProcess

HELD = Kept.NODES | Kept.SIZES | Kept.ACTIVE_NODES
"""What a measure may take from the data instead of from each resample.

Degrees are not held, since they are as uncertain as the edges that they count.
"""


def with_what_is_read(H: Hypergraph, calls: Sequence[Call]) -> Hypergraph:
    """Our measures read nothing of an edge but its members and weight, so no more need be drawn."""
    if not all(declaration(call.measure) for call in calls):
        return H
    names = {call.weights for call in calls}
    weights = {name: column for name, column in H.edge_attrs.items() if name in names}
    return assemble(H.undirected.rows, H.node_table, Edges(H.num_edges, None, weights))


def edge_resampler(H: Hypergraph) -> Callable[[np.random.Generator], Hypergraph]:
    """A function that draws one resample, and that can be sent to other processes."""
    return partial(_resampled, H, PerProcess(members_by_size, H))


def members_by_size(H: Hypergraph) -> Int32s:
    return take_rows(H.rows, H.layout.by_size.values).values


def _resampled(H: Hypergraph, pool: PerProcess[Int32s], rng: np.random.Generator) -> Hypergraph:
    """Each edge gives way to a random one of its size, with that one's attributes."""
    by_size, members = H.layout.by_size, np.empty(H.num_incidences, np.int32)
    picks = np.empty(H.num_edges, np.int32)
    _draw_edges(H.indptr, by_size, pool.get(), draw_key(rng), picks, members)
    if not has_edge_data(H):
        return with_members(H, members)
    sources = np.empty_like(picks)
    sources[by_size.values] = by_size.values[picks]
    return with_edge_data(H, members, sources)


def has_edge_data(H: Hypergraph) -> bool:
    return bool(H.edge_attrs or H.incidence_attrs) or H.edge_table.given_ids is not None


def with_edge_data(H: Hypergraph, members: Int32s, sources: Int32s) -> Hypergraph:
    """The hypergraph of those members, in which edge e has the attributes of `sources[e]`."""
    edges = Edges(H.num_edges, None, {name: c[sources] for name, c in H.edge_attrs.items()})
    incidences = H.incidence_table.take(row_positions(H.indptr, sources)[1])
    return assemble(Rows(H.indptr, members), H.node_table, edges, incidences)


def resampled_counts(counts: TypeCounts, rng: np.random.Generator) -> TypeCounts:
    """One multinomial draw of the types of each class and size, with type 0 as the remainder."""
    groups, group = np.unique(counts.class_index << 32 | counts.size, return_inverse=True)
    sizes, order = groups & 0xFFFFFFFF, np.argsort(group, kind="stable")
    place = np.empty_like(group)
    place[order] = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    table = np.zeros((len(groups), place.max(initial=0) + 2), np.int64)
    table[group, place] = counts.count
    members = np.bincount(counts.size, counts.type * counts.count.astype(np.float64))[sizes]
    # A published table may leave classes out, and so imply too few edges.
    edges = np.maximum((members // sizes).astype(np.int64), table.sum(axis=1))
    table[:, -1] = edges - table.sum(axis=1)
    drawn = rng.multinomial(edges, table / edges[:, None])[group, place]
    cells = {name: getattr(counts, name)[drawn > 0] for name in ("class_index", "size", "type")}
    return replace(counts, **cells, count=drawn[drawn > 0])


@kernel
def _draw_edges(
    indptr: Int64s, by_size: Rows, pool: Int32s, key: Key, picks: Out[Int32s], members: Out[Int32s]
) -> None:
    """`pool` and `picks` are in order of size, so that a pick says where its members are."""
    stream, base = open_stream(key, 0), 0
    for size in range(len(by_size.indptr) - 1):
        first, stop = by_size.indptr[size], by_size.indptr[size + 1]
        for place in range(first, stop):
            picks[np.uint64(place)] = first + below(stream, stop - first)
        for place in range(first, stop):
            ahead = np.uint64(min(place + 24, stop - 1))
            prefetch(pool, base + (picks[ahead] - first) * size)
            prefetch(pool, base + (picks[ahead] - first + 1) * size - 1)
            prefetch(members, indptr[np.uint32(by_size.values[ahead])])
            source, target = base + (picks[place] - first) * size, indptr[by_size.values[place]]
            for offset in range(size):
                members[np.uint64(target + offset)] = pool[np.uint64(source + offset)]
        base += (stop - first) * size
