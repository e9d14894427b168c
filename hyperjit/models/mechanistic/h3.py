"""Two classes, and a chosen number of edges of each size and composition."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InfeasibleError, InputError, warn
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import LabelsLike, resolve_labels
from hyperjit.core.protocol import Kept
from hyperjit.engine.arrays import Array, Bools, Float64s, Int32s, Int64s, Out, frozen
from hyperjit.engine.combinatorics import log_binomials
from hyperjit.engine.hashing import Counter, add_key, new_counter, prefetch_key, set_key
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.random import Key, Stream, open_stream, uniform
from hyperjit.engine.rows import Rows, distinct_rows, first_equal_rows, offsets
from hyperjit.engine.sampling import AliasTable, alias_table, draw_weighted
from hyperjit.engine.threads import run_chunks
from hyperjit.models.base import Model, Request

_EDGES_PER_NODE = {2: 2.5, 3: 1.2, 4: 0.6}
_MAX_SIZE = 10**6
_CHUNK = 1 << 18
_REDRAWN_MEMBERS = 2 * 10**7


class H3(Model):
    """Hypergraphs with homophily set separately for each edge size (Laber et al. 2025).

    There are two classes, 0 and 1, and exactly `counts[k][t]` edges of size k with t members in
    class 1. Each edge draws its members of each class one by one, without replacement, in
    proportion to their weights. So no edge repeats a node, and a node of weight 0 is isolated.
    Samples carry the node attribute `label`, and `weight` if the weights are drawn.

    class_sizes: (500, 500) by default, with class 0 first. Or give `labels`: 0 or 1 for each node.
    counts: for each size k, k + 1 counts. Without it, they follow from the next two.
    edges_by_size: by default 2.5 pairs, 1.2 triples and 0.6 quadruples per node, as in the paper.
    homophily: one number from -1 to 1, or one for each size. At 0 the types are as among random
        nodes. Above, that share of the edges holds one class only; below, that share is as mixed
        as it can be. Both classes keep the same mean degree. This shorthand is ours.
    weights: one per node. Without them, each sample draws its own from `degree_law`: "poisson",
        "pareto" (with `exponent` above 2) or "equal", around the mean degree of each class.
    duplicates: "redraw" draws an edge again until it is new, so that counts are exact and no edges
        are parallel. "keep" allows parallel edges. "erase", the authors' default, keeps one of
        each and falls short of the counts.

    >>> H3(class_sizes=(60, 40), homophily={2: -0.5, 3: 0, 4: 0.5}).type_counts[4]
    array([22, 10, 11,  4, 13])
    >>> H3(class_sizes=(3, 3), counts={2: [1, 0, 1], 3: [0, 2, 0, 0]}).sample(rng=0).sizes
    array([2, 2, 3, 3])
    """

    class_sizes: Any = None
    labels: Any = None
    counts: Mapping[int, Any] | None = None
    edges_by_size: Mapping[int, int] | None = None
    homophily: float | Mapping[int, float] | None = None
    weights: Any = None
    degree_law: str = "poisson"
    exponent: float = 2.9
    duplicates: str = "redraw"

    def __post_init__(self) -> None:
        checks.choice("degree_law", self.degree_law, ("poisson", "pareto", "equal"))
        checks.choice("duplicates", self.duplicates, ("redraw", "keep", "erase"))
        self._set(exponent=checks.number("exponent", self.exponent, 2, strict=True))
        self._check_nodes()
        self._check_edges()
        active = self.class_sizes if self.weights is None else self._given_pool.active
        self._check_feasible(active)

    @classmethod
    def fit(
        cls,
        H: Hypergraph,
        labels: LabelsLike,
        *,
        duplicates: str | None = None,
        missing: str = "error",
    ) -> Self:
        """Take the counts from the data, and each node's degree as its weight.

        Class 1 is the later name in ascending order. By default, samples may have parallel edges
        only if the data has some. Expected degrees follow the data's roughly, and hubs fall short.
        """
        H, found = resolve_labels(H, labels, missing)
        if found.num_classes > 2:
            raise InputError(f"H3 has two classes, but the labels have {found.num_classes:,}")
        if duplicates is None:
            simple = (first_equal_rows(H.rows, H.num_nodes) == np.arange(H.num_edges)).all()
            duplicates = "redraw" if simple else "keep"
        types, by_size = np.diff(offsets(found.codes[H.indices])[H.indptr]), H.layout.by_size
        counts = {
            k: np.bincount(types[by_size.values[slice(*by_size.indptr[k : k + 2])]], None, k + 1)
            for k in np.flatnonzero(H.layout.size_counts).tolist()
        }
        return cls(
            labels=found.codes,
            counts=counts,
            weights=H.degrees,
            duplicates=duplicates,
            nodes=H.node_table,
        )

    @property
    def preserves(self) -> Kept:
        exact = self.nodes is not None and self.duplicates != "erase"
        return super().preserves | (Kept.SIZES if exact else Kept.NOTHING)

    @cached_property
    def type_counts(self) -> Mapping[int, Int64s]:
        """`counts`, or those that `edges_by_size` and `homophily` give."""
        if self.counts is not None:
            return self.counts
        mixing = self.homophily or 0.0
        counts = {}
        for size, edges in self._edges_by_size.items():
            strength = mixing.get(size, 0.0) if isinstance(mixing, Mapping) else mixing
            running = np.round(edges * _type_shares(self.class_sizes, size, strength).cumsum())
            counts[size] = frozen(np.diff(running, prepend=0).astype(np.int64))
        return counts

    def _sample(self, request: Request) -> Hypergraph:
        counts = self.type_counts
        sizes = np.repeat([0, *counts], [0, *map(len, counts.values())])
        types = np.concatenate([sizes[:0], *(np.arange(size + 1) for size in counts)])
        edges = np.concatenate([sizes[:0], *counts.values()])
        stubs = np.array([sizes - types, types], np.float64) @ edges
        num_nodes = int(self.class_sizes.sum())
        request.afford(edges=edges.sum(), incidences=stubs.sum())

        attrs: dict[str, Array] = {"label": self._labels}
        if self.weights is None:
            means = (stubs / np.maximum(self.class_sizes, 1))[self._labels]
            attrs["weight"] = self._draw_weights(means, request.rng)
            pool = _pool(self._labels, attrs["weight"])
            self._check_feasible(pool.active, "; try more edges, or degree_law='equal'")
        else:
            pool = self._given_pool
        indptr, edge_types = offsets(np.repeat(sizes, edges)), np.repeat(types, edges)
        rows = _draw_rows(pool, indptr, edge_types, self.duplicates == "redraw", request)
        if self.duplicates == "erase":
            rows = distinct_rows(rows, num_nodes)
            if erased := len(indptr) - len(rows.indptr):
                warn(f"{erased:,} of the {len(edge_types):,} edges were duplicates, and are erased")
        return self._hypergraph(rows, num_nodes, node_attrs=attrs)

    def _draw_weights(self, means: Float64s, rng: np.random.Generator) -> Float64s:
        if self.degree_law == "poisson":
            return rng.poisson(means).astype(np.float64)
        if self.degree_law == "pareto":
            tail = self.exponent - 1
            return means * (tail - 1) / tail * (1 + rng.pareto(tail, len(means)))
        return means

    @cached_property
    def _labels(self) -> Int64s:
        return np.repeat([0, 1], self.class_sizes) if self.labels is None else self.labels

    @cached_property
    def _given_pool(self) -> "_Pool":
        return _pool(self._labels, self.weights)

    @property
    def _edges_by_size(self) -> Mapping[int, int]:
        if self.edges_by_size is not None:
            return self.edges_by_size
        return {
            size: round(rate * self.class_sizes.sum()) for size, rate in _EDGES_PER_NODE.items()
        }

    def _check_nodes(self) -> None:
        sizes = (500, 500) if self.class_sizes is None else self.class_sizes
        sizes = checks.integers("class_sizes", sizes, shape=(2,))
        if self.labels is not None:
            self._set(labels=checks.integers("labels", self.labels, 0, 1))
            found = frozen(np.bincount(self.labels, minlength=2))
            if self.class_sizes is not None and (found != sizes).any():
                raise InputError(f"class_sizes is {sizes}, but the labels have {found}")
            sizes = found
        self._set(class_sizes=sizes)
        num_nodes = checks.integer("the sum of class_sizes", int(sizes.sum()))
        if self.weights is not None:
            self._set(weights=checks.numbers("weights", self.weights, 0, shape=(num_nodes,)))

    def _check_edges(self) -> None:
        if self.counts is not None:
            if self.edges_by_size is not None or self.homophily is not None:
                raise InputError("give counts, or edges_by_size and homophily, but not both")
            rows = _by_size("counts", self.counts).items()
            self._set(
                counts={k: checks.integers(f"counts[{k}]", r, shape=(k + 1,)) for k, r in rows}
            )
        if self.edges_by_size is not None:
            rows = _by_size("edges_by_size", self.edges_by_size).items()
            self._set(edges_by_size={k: checks.integer(f"edges_by_size[{k}]", n) for k, n in rows})
        if isinstance(self.homophily, Mapping):
            rows = _by_size("homophily", self.homophily).items()
            self._set(homophily={k: checks.number(f"homophily[{k}]", h, -1, 1) for k, h in rows})
            if unused := self.homophily.keys() - self._edges_by_size.keys():
                raise InputError(f"homophily has size {min(unused)}, which edges_by_size lacks")
        elif self.homophily is not None:
            self._set(homophily=checks.number("homophily", self.homophily, -1, 1))

    def _check_feasible(self, active: Int64s, advice: str = "") -> None:
        """Refuse a type that the nodes of positive weight cannot form, or not often enough."""
        for size, counts in self.type_counts.items():
            available = np.round(np.exp(np.minimum(_log_subsets(active, size), 50)))
            needed = counts if self.duplicates == "redraw" else np.minimum(counts, 1)
            if (needed > available).any():
                t = (needed > available).argmax()
                raise InfeasibleError(
                    f"{counts[t]:,} edges of size {size} are to have {t} members in class 1, but "
                    f"the classes have {active[0]:,} and {active[1]:,} nodes of positive weight, "
                    f"which form {available[t]:,.0f} distinct such edges{advice}"
                )


def _by_size(name: str, values: Any) -> dict[int, Any]:
    """A mapping in order of size. JSON gives the sizes as text."""
    if not isinstance(values, Mapping):
        raise InputError(f"{name} must be a mapping by edge size, not {values!r:.60}")
    sizes = [int(key) if isinstance(key, str) and key.isdecimal() else key for key in values]
    sizes = [checks.integer(f"a size in {name}", size, 0, _MAX_SIZE) for size in sizes]
    return dict(sorted(zip(sizes, values.values(), strict=True), key=lambda item: item[0]))


def _log_subsets(class_sizes: Int64s, size: int) -> Float64s:
    """The log of the number of node sets of each type."""
    logs = log_binomials(class_sizes, size)
    return logs[0, ::-1] + logs[1]


def _type_shares(class_sizes: Int64s, size: int, homophily: float) -> Float64s:
    """Blend the types of random nodes with the purest or the most mixed types of the same mean."""
    if size > class_sizes.sum():
        raise InfeasibleError(f"an edge of size {size} needs more than {class_sizes.sum():,} nodes")
    logs, types = _log_subsets(class_sizes, size), np.arange(size + 1)
    neutral = np.exp(logs - logs.max())
    share = class_sizes[1] / max(class_sizes.sum(), 1)
    purest = (types == 0) * (1 - share) + (types == size) * share
    extreme = purest if homophily > 0 else np.maximum(1 - abs(types - size * share), 0)
    return (1 - abs(homophily)) * neutral / neutral.sum() + abs(homophily) * extreme


class _Pool(NamedTuple):
    """The nodes of positive weight, ranked: class 0 and then class 1, each from the heaviest.

    `tails[r]` is the weight of the node of rank r and all the lighter ones of its class.
    """

    nodes: Int32s
    active: Int64s
    table: AliasTable
    tails: Float64s


def _pool(labels: Int64s, weights: Float64s) -> _Pool:
    ranked, scaled = [], []
    for label in (0, 1):
        nodes = np.flatnonzero((labels == label) & (weights > 0))
        ranked.append(nodes[np.argsort(-weights[nodes], kind="stable")])
        scaled.append(np.maximum(weights[ranked[-1]] / weights[nodes].max(initial=0), 1e-300))
    active = np.array([len(nodes) for nodes in ranked])
    table = alias_table(np.concatenate(scaled), offsets(active))
    tails = np.concatenate([part[::-1].cumsum()[::-1] for part in scaled])
    return _Pool(np.concatenate(ranked).astype(np.int32), active, table, tails)


def _draw_rows(pool: _Pool, indptr: Int64s, types: Int64s, redraw: bool, request: Request) -> Rows:
    """Draw every edge in parallel, and then replace the duplicates in one pass."""
    count = len(types)
    members, keys = np.empty(indptr[-1], np.int32), np.empty(count, np.int64)
    chunk = _CHUNK * count // max(len(members), count, 1)

    def one_pass(key: Key, seen: Counter, budget: int, threads: int) -> None:
        def task(start: int, stop: int) -> None:
            taken = np.zeros(len(pool.nodes), np.bool_)
            edge = _draw_edges(
                pool, indptr, types, start, stop, key, budget, seen, taken, members, keys
            )
            if edge < stop:
                raise InfeasibleError(
                    f"found no further distinct edge of size {indptr[edge + 1] - indptr[edge]} "
                    f"with {types[edge]} members in class 1, as the weights are too uneven; "
                    "ask for fewer, or pass duplicates='keep'"
                )

        run_chunks(task, count, max(chunk // (16 if budget else 1), 1), threads=threads)

    one_pass(request.key(), new_counter(0), 0, request.threads)
    if redraw:
        one_pass(request.key(), new_counter(count), _REDRAWN_MEMBERS, 1)
    return Rows(indptr, members)


@kernel
def _draw_edges(
    pool: _Pool,
    indptr: Int64s,
    types: Int64s,
    start: int,
    stop: int,
    key: Key,
    budget: int,
    seen: Counter,
    taken: Out[Bools],
    members: Out[Int32s],
    keys: Out[Int64s],
) -> int:
    """With no budget, draw each edge. With one, redraw each until it is new to `seen`.

    Return the edge at which the budget of members ran out, or else `stop`.
    """
    checking = budget > 0
    for edge in range(start, stop):
        stream = open_stream(key, edge)
        row = members[indptr[edge] : indptr[edge + 1]]
        if checking:
            prefetch_key(seen, keys[min(edge + 16, stop - 1)])
        while not checking or add_key(seen, keys[edge]) > 1:
            _draw_edge(stream, pool, types[edge], taken, row)
            keys[edge] = set_key(row)
            if not checking:
                break
            budget -= len(row) + 1
            if budget < 0:
                return edge
    return stop


@inner
def _draw_edge(stream: Stream, pool: _Pool, ones: int, taken: Out[Bools], row: Out[Int32s]) -> None:
    zeros, free = len(row) - ones, 0
    for position in range(len(row)):
        label = int(position >= zeros)
        rank = draw_weighted(stream, pool.table, label)
        # Draw again from the heaviest free node on, so that hubs in the edge cannot stall the loop.
        while taken[rank]:
            free = max(free, pool.table.bounds[label])
            while taken[free]:
                free += 1
            rank = _draw_from_tail(stream, pool.tails, free, pool.table.bounds[label + 1])
        taken[rank] = True
        row[position] = rank
    for position in range(len(row)):
        taken[row[position]] = False
        row[position] = pool.nodes[row[position]]


@inner
def _draw_from_tail(stream: Stream, tails: Float64s, low: int, high: int) -> int:
    target = uniform(stream) * tails[low]
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if tails[middle] > target else (low, middle)
    return low
