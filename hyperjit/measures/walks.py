"""Random walks on a hypergraph: their rules, and walks drawn from them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from hyperjit.core import checks
from hyperjit.core.columns import as_column
from hyperjit.core.errors import InfeasibleError, InputError, LimitError
from hyperjit.core.help import with_shared_help
from hyperjit.core.hypergraph import Hypergraph, checked_hypergraph
from hyperjit.core.result import Columns, Result
from hyperjit.core.tables import Table
from hyperjit.core.weights import resolve_weights
from hyperjit.engine.arrays import Array, Bools, Float64s, Int32s, Int64s, Matrix, Out, UInt64s
from hyperjit.engine.jit import inner, kernel
from hyperjit.engine.jit.intrinsics import either, high_product, prefetch
from hyperjit.engine.ragged import run_rows
from hyperjit.engine.random import Key, Seed, Stream, bits, draw_key, open_stream, uniform
from hyperjit.engine.rows import Rows, count_values, drop_rows, transpose
from hyperjit.engine.sampling import AliasTable, alias_table
from hyperjit.engine.threads import run_chunks

Walk: TypeAlias = Literal["uniform", "clique", "carletti", "lazy", "edge-dependent"]
WALKS = ("uniform", "clique", "carletti", "lazy", "edge-dependent")
MAX_LENGTH = 10**6

_SIGMA = {"uniform": -1.0, "clique": 0.0, "carletti": 1.0}
_BATCH = 128
_ONE = np.uint64(1)
_UNIFORM = AliasTable(np.zeros(1, np.int64), np.empty(0), np.empty(0, np.int32))


class RandomWalks(Result):
    """Walks of equal length.

    Attributes
    ----------
    paths : ndarray
        Each row is one walk, its start first, as positions in `node_ids`.
    node_ids : ndarray
        The ids of the hypergraph's nodes.
    """

    paths: Int32s
    node_ids: Array = field(repr=False)

    def to_lists(self) -> list[list[Any]]:
        """Each walk as a list of node ids."""
        return self.node_ids[self.paths].tolist()

    def columns(self) -> Columns:
        walks, visits = self.paths.shape
        return {
            "walk": np.repeat(np.arange(walks), visits),
            "step": np.tile(np.arange(visits), walks),
            "node": self.node_ids[self.paths.ravel()],
        }

    def summary(self) -> str:
        return f"{len(self.paths):,} random walks of {self.paths.shape[1] - 1:,} steps"


@with_shared_help
def random_walks(
    H: Hypergraph,
    *,
    starts: Any = None,
    length: int = 10,
    walks: int = 1,
    walk: Walk = "uniform",
    sigma: float | None = None,
    edge_weights: str | None = None,
    incidence_weights: str | None = None,
    weights: str | None = None,
    rng: Seed = None,
    threads: int | None = None,
    force: bool = False,
) -> RandomWalks:
    """Take `walks` walks of `length` steps from each of `starts`, or from each node that can move.

    A step goes to another member of one of the node's edges, and an edge of k nodes gives each of
    those the weight (k - 1)^sigma. The walk is one of:

    - "uniform": sigma = -1, which is a uniform edge and then a uniform other member;
    - "clique": sigma = 0, the walk on the weighted clique projection;
    - "carletti": sigma = 1, or any `sigma` that is given (Carletti et al. 2020);
    - "lazy": a uniform edge, then any of its members, the node itself too (Zhou et al. 2006);
    - "edge-dependent": as "lazy", but by the attributes that `edge_weights` and
      `incidence_weights` name (Chitra and Raphael 2019).

    Parameters
    ----------
    H : Hypergraph
        The data. Direction is ignored.
    starts : sequence, optional
        The ids of the nodes to start from.
    length : int, default 10
        The number of steps in each walk.
    walks : int, default 1
        The number of walks from each start.
    walk : {"uniform", "clique", "carletti", "lazy", "edge-dependent"}, default "uniform"
        The rule for a step, as above.
    sigma : float, optional
        The exponent of the "carletti" walk, which is 1 by default.
    edge_weights, incidence_weights : str, optional
        The attributes by which the "edge-dependent" walk picks an edge, and then a member.
    %(weights)s
    rng : int or numpy.random.Generator, optional
        The seed of the random draws.
    threads : int, optional
        The most threads to use. The result does not depend on it.
    %(force)s

    Returns
    -------
    RandomWalks
        The walks, as `paths` of node positions or, by `to_lists()`, as lists of ids.

    Raises
    ------
    InfeasibleError
        If no step can be taken from one of `starts`.

    References
    ----------
    Carletti, Battiston, Cencetti and Fanelli (2020). Random walks on hypergraphs. Physical Review E
    101, 022308.

    Chitra and Raphael (2019). Random walks on hypergraphs with edge-dependent vertex weights. ICML.

    Examples
    --------
    >>> random_walks(Hypergraph([["a", "b"]]), length=3).to_lists()
    [['a', 'b', 'a', 'b'], ['b', 'a', 'b', 'a']]
    """
    H, amounts = resolve_weights(checked_hypergraph(H).undirected, weights)
    length = checks.integer("length", length, 1, MAX_LENGTH)
    walks = checks.integer("walks", walks, 1)
    rule = step_rule(H, walk, sigma, edge_weights, incidence_weights, amounts, threads)
    nodes = np.flatnonzero(rule.can_move) if starts is None else _starting_nodes(H, rule, starts)
    checks.affordable("these walks", output=len(nodes) * walks * (length + 1), force=force)
    walker = Walker.following(rule, rng, threads)
    paths = np.empty((len(nodes) * walks, length + 1), np.int32)

    def chunk(start: int, stop: int) -> None:
        walker.fill(paths[start:stop], start, nodes, walks)

    run_chunks(chunk, len(paths), walks_per_chunk(length), threads=threads)
    return RandomWalks(paths, H.node_ids)


@dataclass(frozen=True)
class StepRule:
    """A step picks one of the node's edges by `leave`, and then one of its members by `arrive`.

    Either is None for a uniform pick, and `arrive` adds to 1 in each edge. Only a lazy walk can
    pick the member that it is at. Edges that no step can take are left out.
    """

    edges: Rows
    memberships: Callable[[], Rows]
    can_move: Bools
    leave: Float64s | None
    arrive: Float64s | None
    lazy: bool


def step_rule(
    H: Hypergraph,
    walk: str,
    sigma: float | None,
    edge_weights: str | None,
    incidence_weights: str | None,
    weights: Float64s | None,
    threads: int | None,
) -> StepRule:
    checks.choice("walk", walk, WALKS)
    if sigma is not None and walk != "carletti":
        raise InputError(f'sigma belongs to walk="carletti", not to walk="{walk}"')
    if (edge_weights is not None or incidence_weights is not None) != (walk == "edge-dependent"):
        raise InputError(
            'walk="edge-dependent" needs edge_weights or incidence_weights, and no other walk '
            f'takes them; got walk="{walk}", edge_weights={edge_weights!r:.60} and '
            f"incidence_weights={incidence_weights!r:.60}"
        )
    lazy = walk not in _SIGMA
    usable = np.diff(H.indptr) > (0 if lazy else 1)
    leave = _weights(H.edge_table, "edge_weights", edge_weights)
    arrive = _weights(H.incidence_table, "incidence_weights", incidence_weights)
    if arrive is not None:
        totals = np.zeros(H.num_edges)
        totals[usable] = np.add.reduceat(arrive, H.indptr[:-1][usable])
        usable &= totals > 0
        arrive = arrive / np.repeat(np.where(usable, totals, 1), H.sizes)
    if leave is not None:
        usable &= leave > 0
    elif not lazy:
        leave = _size_weights(H, _SIGMA[walk] if sigma is None else checks.number("sigma", sigma))
    if weights is not None:
        with np.errstate(over="ignore"):
            leave = weights if leave is None else leave * weights
        if not ((leave >= 1e-290) & (leave <= 1e290))[usable].all():
            raise LimitError("these weights put a step's chance past the range of floating point")
    if usable.all():
        return StepRule(H.rows, lambda: H.memberships, H.degrees > 0, leave, arrive, lazy)
    edges = drop_rows(H.rows, np.flatnonzero(~usable), threads)
    leave = None if leave is None else leave[usable]
    arrive = None if arrive is None else arrive[np.repeat(usable, H.sizes)]
    memberships = partial(transpose, edges, H.num_nodes, threads)
    can_move = count_values(edges.values, H.num_nodes) > 0
    return StepRule(edges, memberships, can_move, leave, arrive, lazy)


class Walker(NamedTuple):
    """A rule made ready for drawing. An empty alias table stands for a uniform pick."""

    edges: Rows
    memberships: Rows
    leave: AliasTable
    arrive: AliasTable
    lazy: bool
    repeats: bool
    key: Key

    @staticmethod
    def following(rule: StepRule, rng: Seed, threads: int | None) -> "Walker":
        key = draw_key(checks.generator(rng))
        edges, memberships = rule.edges, rule.memberships()
        repeats, leave, arrive = _has_repeats(memberships), _UNIFORM, _UNIFORM
        if rule.leave is not None or rule.arrive is not None:
            checks.integer("the number of incidences in a weighted walk", len(edges.values))
        if rule.leave is not None:
            leave = _alias_table(rule.leave[memberships.values], memberships.indptr, threads)
        if rule.arrive is not None:
            arrive = _alias_table(rule.arrive.copy(), edges.indptr, threads)
        return Walker(edges, memberships, leave, arrive, rule.lazy, repeats, key)

    def fill(self, paths: Int32s, first: int, starts: Int64s, walks: int) -> None:
        """Write walks `first`, `first + 1`, ... of a series with `walks` from each start."""
        paths[:, 0] = starts[np.arange(first, first + len(paths)) // walks]
        _walk_in_batches(self, first // _BATCH, np.empty((4, _BATCH), np.uint64), paths)


def walks_per_chunk(length: int) -> int:
    return _BATCH * max(1, 4096 // length)


def _has_repeats(memberships: Rows) -> bool:
    """A node that an edge holds twice has that edge twice running in its memberships."""
    again = np.zeros(len(memberships.values) + 1, np.bool_)
    np.equal(memberships.values[1:], memberships.values[:-1], out=again[1:-1])
    again[memberships.indptr] = False
    return bool(again.any())


def _alias_table(weights: Float64s, indptr: Int64s, threads: int | None) -> AliasTable:
    """Built over the weights, some rows at a time, which halves the peak memory."""
    alias = np.empty(len(weights), np.int32)

    def chunk(start: int, stop: int) -> None:
        span = slice(indptr[start], indptr[stop])
        part = alias_table(weights[span], indptr[start : stop + 1] - span.start)
        weights[span], alias[span] = part.keep, part.alias + span.start

    run_rows(chunk, indptr, threads=threads)
    return AliasTable(indptr, weights, alias)


def _starting_nodes(H: Hypergraph, rule: StepRule, starts: Any) -> Int64s:
    ids = as_column("starts", starts)
    if ids.ndim != 1 or ids.dtype == np.bool_:
        raise InputError(f"starts must be a list of node ids, not {starts!r:.60}")
    nodes = H.node_table.locate(ids)
    if (nodes < 0).any():
        raise InputError(f"the hypergraph has no node {ids.item(nodes.argmin())!r} to start from")
    if not (free := rule.can_move[nodes]).all():
        raise InfeasibleError(f"this walk can take no edge from node {ids.item(free.argmin())!r}")
    return nodes.astype(np.int64)


def _weights(table: Table, argument: str, name: str | None) -> Float64s | None:
    if name is None:
        return None
    if not isinstance(name, str):
        raise InputError(f"{argument} must name an {table.noun} attribute, not {name!r:.60}")
    column = table.attr(name)
    values = column.tolist() if column.dtype.kind == "O" else column
    weights = checks.numbers(f"the {table.noun} attribute {name!r}", values, 0, 1e100)
    if (tiny := (weights > 0) & (weights < 1e-200)).any():
        raise LimitError(f"{argument} holds {weights[tiny][0]:g}, but 1e-200 is the least above 0")
    return weights


def _size_weights(H: Hypergraph, sigma: float) -> Float64s | None:
    """An edge's weight over all its other members together."""
    if sigma == -1:
        return None
    others = np.maximum(np.arange(len(H.layout.size_counts)) - 1.0, 1)
    if abs(sigma + 1) * math.log(others[-1]) > 600:
        raise LimitError(
            f"sigma={sigma:g} gives an edge of {len(others) - 1:,} nodes a weight past the range "
            "of floating point"
        )
    return (others ** (sigma + 1))[np.diff(H.indptr)]


@kernel
def _walk_in_batches(
    walker: Walker, first_batch: int, state: Out[Matrix[UInt64s]], paths: Out[Matrix[Int32s]]
) -> None:
    """A step is a chain of memory reads. A batch takes each link together, so the waits overlap.

    One random word makes a step's two picks, and gives each pair its chance to within 2^-64.
    """
    (node_bounds, memberships), (bounds, members) = walker.memberships, walker.edges
    nodes, spots, lasts, words = state[0], state[1], state[2], state[3]
    for offset in range(0, len(paths), _BATCH):
        stream = open_stream(walker.key, first_batch + offset // _BATCH)
        batch = paths[offset : offset + _BATCH]
        for w in range(len(batch)):
            nodes[w] = batch[w, 0]
        for step in range(1, batch.shape[1]):
            for w in range(len(batch)):
                words[w] = bits(stream)
            for w in range(len(batch)):
                start = np.uint64(node_bounds[nodes[w]])
                degree = np.uint64(node_bounds[nodes[w] + _ONE]) - start
                spot, words[w] = start + high_product(words[w], degree), words[w] * degree
                spots[w] = spot
                prefetch(memberships, spot)
            _weigh(stream, walker.leave, memberships, spots[: len(batch)])
            for w in range(len(batch)):
                spots[w] = edge = memberships[spots[w]]
                prefetch(bounds, edge)
            for w in range(len(batch)):
                start, last = np.uint64(bounds[spots[w]]), np.uint64(bounds[spots[w] + _ONE] - 1)
                spot = start + high_product(words[w], last - start + np.uint64(walker.lazy))
                spots[w], lasts[w], words[w] = spot, last, start
                prefetch(members, spot)
                prefetch(members, last)
            _weigh(stream, walker.arrive, members, spots[: len(batch)])
            for w in range(len(batch) if walker.lazy or walker.repeats else 0):
                if walker.lazy or not _is_first_copy(members, words[w], spots[w], nodes[w]):
                    lasts[w] = spots[w]
            # The draw left the last member out, to stand in for the walker itself.
            for w in range(len(batch)):
                drawn = members[spots[w]]
                nodes[w] = node = either(drawn == np.int64(nodes[w]), members[lasts[w]], drawn)
                prefetch(node_bounds, node)
            for w in range(len(batch)):
                batch[w, np.uint64(step)] = nodes[w]


@inner
def _weigh(stream: Stream, table: AliasTable, values: Int32s, spots: Out[UInt64s]) -> None:
    """Turn uniform picks into weighted ones, if there are weights."""
    if len(table.keep):
        for spot in spots:
            prefetch(table.keep, spot)
            prefetch(table.alias, spot)
        for w, spot in enumerate(spots):
            spots[w] = either(uniform(stream) < table.keep[spot], spot, table.alias[spot])
            prefetch(values, spots[w])


@inner
def _is_first_copy(members: Int32s, start: Any, spot: Any, node: Any) -> bool:
    while members[spot] == node and members[start] != node:
        start += _ONE
    return start == spot
