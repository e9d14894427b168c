"""A downward-closed hypergraph as a tree, in which each edge hangs below one of its faces.

Nodes are ranked by degree, and an edge's parent is the edge without its highest-ranked member, its
*tip*. That keeps every list of children short, as in the forward algorithm for triangles.
"""

from typing import Any, NamedTuple

import numpy as np

from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph, checked_hypergraph
from hyperjit.engine.arrays import Int32s, Int64s, Matrix, Out
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.ragged import per_thread, run_rows
from hyperjit.engine.rows import count_values, group_by, offsets
from hyperjit.engine.threads import run_chunks

_CHUNK_EDGES = 1 << 16


class Level(NamedTuple):
    """The edges of one size, in order of parent and then of tip.

    children: those of edge p of the level below are `children[p]` to `children[p + 1]`.
    tips: each edge's tip, as a rank.
    members: each edge's nodes, by rising rank.
    faces: `faces[e, i]` is edge e without member i, in the level below. The last is its parent.
    """

    children: Int64s
    tips: Int32s
    members: Matrix[Int32s]
    faces: Matrix[Int32s]


class NotClosedError(InputError):
    """An edge lacks a face."""


class _NotSimpleError(Exception):
    """An edge is parallel to another, or holds a node twice."""


def is_downward_closed(H: Hypergraph) -> bool:
    """Whether every subset of two or more nodes of an edge is an edge too.

    >>> is_downward_closed(Hypergraph([[0, 1, 2], [0, 1], [1, 2]]))
    False
    """
    try:
        _grown(checked_hypergraph(H).undirected.simplify())
    except NotClosedError:
        return False
    return True


def simplex_tree(H: Hypergraph, threads: int | None = 1) -> list[Level]:
    """The levels of sizes 2, 3, ... Raises at an edge that a simplicial complex cannot have."""
    try:
        return _grown(H, threads)
    except _NotSimpleError as error:
        problem = error
    _grown(H.simplify())  # a missing face is the deeper problem, so it is reported first
    raise InputError(
        f"simplicial homophily needs distinct sets as edges, but {problem}; H.simplify() mends that"
    )


def candidate_types(
    level: Level, codes: Int32s, num_classes: int, threads: int | None
) -> Matrix[Int64s]:
    """Count, by class and type, the sets of one more node whose faces are all in this level."""
    size, spans = level.members.shape[1], np.diff(level.children)
    tip_codes, longest = codes[level.members[:, -1]], spans.max()
    totals: list[Int64s] = []

    def scratch() -> tuple[Int32s, Int32s, Int32s, Int64s]:
        totals.append(counts := np.zeros((num_classes, size + 2), np.int64))
        parent_of = np.full(len(codes), -1, np.int32)
        return parent_of, np.empty(longest, np.int32), np.zeros(num_classes, np.int32), counts

    own = per_thread(scratch)
    run_rows(
        lambda start, stop: _count_candidates(level, codes, tip_codes, start, stop, *own()),
        offsets(spans[level.faces[:, 0]] // 16 + 1),
        threads=threads,
    )
    counts = np.sum(totals, axis=0)
    counts[:, 0] = 0
    return counts


def _grown(H: Hypergraph, threads: int | None = 1) -> list[Level]:
    nodes = group_by(np.minimum(H.degrees, H.num_nodes).astype(np.int32), H.num_nodes + 1).values
    ranks = np.empty_like(nodes)
    ranks[nodes] = np.arange(H.num_nodes, dtype=np.int32)
    by_size, counts = H.layout.by_size, H.layout.size_counts
    tree: list[Level] = []
    for size in np.flatnonzero(counts[1:]) + 1:
        edges = by_size.values[by_size.indptr[size] : by_size.indptr[size + 1]]
        if size > len(tree) + 2:
            raise _not_closed(H, edges[0], H.indices[H.indptr[edges[0]] :][: size - 1])
        level = _level(H, edges, ranks, nodes, tree, threads)
        if size > 1:
            tree.append(level)
    return tree


def _level(
    H: Hypergraph,
    edges: Int32s,
    ranks: Int32s,
    nodes: Int32s,
    tree: list[Level],
    threads: int | None,
) -> Level:
    """Hang edges of one size below the levels so far. `nodes` lists the nodes by rank."""
    size = int(H.indptr[edges[0] + 1] - H.indptr[edges[0]])
    keys = np.empty(len(edges), np.int64)

    def find_parents(start: int, stop: int) -> None:
        own, ranked = edges[start:stop], np.empty((stop - start, size), np.int32)
        _sorted_ranks(H.indptr, H.indices, ranks, own, ranked)
        if (twice := ranked[:, 1:] == ranked[:, :-1]).any():
            row, column = np.unravel_index(twice.argmax(), twice.shape)
            node = H.node_ids.item(nodes[ranked[row, column]])
            raise _NotSimpleError(f"edge {H.edge_ids.item(own[row])!r} holds node {node!r} twice")
        parents = ranked[:, 0].copy()
        for column in range(1, size - 1):
            parents = _children(tree[column - 1], parents, ranked[:, column])
            if parents.min() < 0:
                raise _not_closed(H, own[parents.argmin()], nodes[ranked[parents.argmin(), :-1]])
        keys[start:stop] = parents.astype(np.int64) << 32 | ranked[:, -1]

    run_chunks(find_parents, len(edges), _CHUNK_EDGES, threads=threads)
    ordered = np.sort(keys)
    if (equal := ordered[1:] == ordered[:-1]).any():
        first, second = H.edge_ids[edges[keys == ordered[equal.argmax()]][:2]].tolist()
        raise _NotSimpleError(f"edges {first!r} and {second!r} are parallel")
    all_parents, all_tips = np.empty(len(edges), np.int32), ordered.astype(np.int32)
    all_members, all_faces = np.empty((2, len(edges), size), np.int32)

    def find_faces(start: int, stop: int) -> None:
        members, faces, tips = all_members[start:stop], all_faces[start:stop], all_tips[start:stop]
        all_parents[start:stop] = parents = (ordered[start:stop] >> 32).astype(np.int32)
        if size <= 2:
            members[:, 0], faces[:, 0] = nodes.take(parents), tips
        else:
            members[:, :-1] = tree[-1].members.take(parents, axis=0)
            below = tree[-1].faces.take(parents, axis=0)
            for member in range(size - 1):
                faces[:, member] = _children(tree[-1], below[:, member].copy(), tips)
        members[:, -1], faces[:, -1] = nodes.take(tips), parents
        if faces.min() < 0:
            row, column = np.unravel_index(faces.argmin(), faces.shape)
            edge = edges[keys == ordered[start + row]][0]
            raise _not_closed(H, edge, np.delete(members[row], column))

    run_chunks(find_faces, len(edges), _CHUNK_EDGES, threads=threads)
    children = offsets(count_values(all_parents, len(tree[-1].tips) if tree else H.num_nodes))
    return Level(children, all_tips, all_members, all_faces)


def _children(level: Level, parents: Int32s, tips: Int32s) -> Int32s:
    """The edge of the level with each parent and tip, or -1."""
    found = np.empty(len(parents), np.int32)
    _find_children(level.children, level.tips, parents, np.ascontiguousarray(tips), found)
    return found


def _not_closed(H: Hypergraph, edge: Any, face: Int32s) -> NotClosedError:
    def listed(nodes: Int32s) -> str:
        shown = ", ".join(map(repr, H.node_ids[np.sort(nodes)[:8]].tolist()))
        return f"{{{shown}, ... ({len(nodes):,} nodes)}}" if len(nodes) > 8 else f"{{{shown}}}"

    return NotClosedError(
        f"simplicial homophily needs a downward-closed hypergraph, but edge "
        f"{H.edge_ids.item(edge)!r} = {listed(H.indices[H.indptr[edge] : H.indptr[edge + 1]])} "
        f"lacks its face {listed(face)}; H.downward_closure() adds all faces, which distorts data "
        "that is not closed by nature"
    )


@kernel
def _sorted_ranks(
    indptr: Int64s, indices: Int32s, ranks: Int32s, edges: Int32s, out: Out[Matrix[Int32s]]
) -> None:
    for row in range(len(edges)):
        start = indptr[edges[row]]
        for column in range(out.shape[1]):
            carried = ranks[np.uint32(indices[np.uint64(start + column)])]
            for place in range(column):  # an insertion sort without branches
                out[row, place], carried = (
                    min(out[row, place], carried),
                    max(out[row, place], carried),
                )
            out[row, column] = carried


@kernel
def _find_children(
    children: Int64s, tips: Int32s, parents: Int32s, wanted: Int32s, out: Out[Int32s]
) -> None:
    for row in range(len(out)):
        out[row] = _child(children, tips, parents[row], wanted[row])


@inner
def _child(children: Int64s, tips: Int32s, parent: int, tip: int) -> int:
    low = children[np.uint32(parent)]
    span = children[np.uint32(parent + 1)] - low
    if span == 0:
        return -1
    while span > 1:
        half = span >> 1
        low += half * (tips[np.uint64(low + half)] <= tip)
        span -= half
    return (low + 1) * (tips[np.uint64(low)] == tip) - 1


@kernel
def _count_candidates(
    level: Level,
    codes: Int32s,
    tip_codes: Int32s,
    start: int,
    stop: int,
    parent_of: Out[Int32s],
    found: Out[Int32s],
    tally: Out[Int32s],
    counts: Out[Matrix[Int64s]],
) -> None:
    """A candidate is an edge plus a tip that each of the edge's faces has among its children."""
    children, tips, members, faces = level
    size, parent = faces.shape[1], -1
    for edge in range(start, stop):
        if faces[edge, size - 1] != parent:
            parent = faces[edge, size - 1]
            for sibling in range(edge, children[parent + 1]):
                parent_of[np.uint32(tips[np.uint64(sibling)])] = parent
        if edge + 1 == children[parent + 1]:
            continue
        count = 0
        for child in range(children[faces[edge, 0]], children[faces[edge, 0] + 1]):
            found[np.uint64(count)] = child
            count += parent_of[np.uint32(tips[np.uint64(child)])] == parent
        for column in range(1, size - 1):
            pending, count = count, 0
            for index in range(pending):
                found[np.uint64(count)] = child = found[index]
                count += _child(children, tips, faces[edge, column], tips[np.uint32(child)]) >= 0
        if count:
            _add_types(members[edge], codes, found[:count], tip_codes, tally, counts)


@inner
def _add_types(
    nodes: Int32s,
    codes: Int32s,
    found: Int32s,
    tip_codes: Int32s,
    tally: Out[Int32s],
    counts: Out[Matrix[Int64s]],
) -> None:
    """Each candidate has the edge's types, except that its tip's class moves up by one."""
    for position in range(len(nodes)):
        tally[codes[nodes[position]]] += 1
    for index in range(len(found)):
        code = np.uint32(tip_codes[np.uint32(found[index])])
        counts[code, np.uint32(tally[code])] -= 1
        counts[code, np.uint32(tally[code] + 1)] += 1
    for position in range(len(nodes)):
        code = np.uint32(codes[nodes[position]])
        counts[code, tally[code]] += len(found)  # type 0, which is discarded, once a class is done
        tally[code] = 0
