"""Edges that recruit one node at a time, by its affinity with those already in."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hyperjit.core import checks
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Float64s, Int32s, Matrix, Out
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.random import Key, Stream, below, exponential, open_stream, shuffle, uniform
from hyperjit.engine.rows import RowWriter, collect_rows, count_values, group_by, write_row
from hyperjit.models.base import Model, Request

_RULES = ("weighted", "majority", "max", "min", "first")
_WEIGHTED, _MAJORITY, _MAX, _MIN, _FIRST = range(len(_RULES))
_MAX_CLASSES = 4096


class StochasticBlockHypergraph(Model):
    """The stochastic block hypergraph (Pister and Barthelemy 2024).

    Each of `num_edges` edges (default: one per node) starts from a uniform founder. Every other
    node is then visited once. A visitor of class c has `affinity[c, d]` with a member of class d,
    and `rule` makes those its chance to join: their "weighted" mean, their "max" or "min", that of
    the "first" member, or that of the "majority" class (tied classes are averaged). `visits` is
    "random" for a fresh order in each edge, "shared" for one random order, or "class" for class by
    class.

    Give `num_nodes`, split evenly into `num_classes`; or `class_sizes`; or `labels` from 0 up.
    Without `affinity`, it is `within` on the diagonal (default: 20 / nodes) and `between` elsewhere
    (default: `within` / 10).

    Sample space: a list of non-empty node sets, with parallel and one-node edges. The founder is
    each edge's first member. Nodes carry `label`.

    >>> StochasticBlockHypergraph(num_nodes=100, within=0.1, between=0.01).sample(rng=0)
    <Hypergraph: 100 nodes (label), 100 edges, ... incidences>
    """

    num_nodes: int | None = None
    num_edges: int | None = None
    num_classes: int = 2
    class_sizes: Any = None
    labels: Any = None
    within: float | None = None
    between: float | None = None
    affinity: Any = None
    rule: str = "weighted"
    visits: str = "random"

    def __post_init__(self) -> None:
        if sum(given is not None for given in (self.num_nodes, self.class_sizes, self.labels)) != 1:
            raise InputError("give exactly one of num_nodes, class_sizes and labels")
        if self.num_nodes is not None:
            self._set(num_nodes=checks.integer("num_nodes", self.num_nodes, 1))
            num_nodes, num_classes = self.num_nodes, self.num_classes
        elif self.class_sizes is not None:
            self._set(class_sizes=checks.integers("class_sizes", self.class_sizes))
            num_nodes, num_classes = int(self.class_sizes.sum()), len(self.class_sizes)
        else:
            self._set(labels=checks.integers("labels", self.labels, dtype=np.int32))
            num_nodes, num_classes = len(self.labels), int(self.labels.max(initial=0)) + 1
        checks.integer("the number of nodes", num_nodes, 1)
        self._set(num_classes=checks.integer("num_classes", num_classes, 1, _MAX_CLASSES))
        if self.num_edges is not None:
            self._set(num_edges=checks.integer("num_edges", self.num_edges))
        for name in ("within", "between"):
            if (chance := getattr(self, name)) is not None:
                if self.affinity is not None:
                    raise InputError(f"give either affinity or {name}, not both")
                self._set(**{name: checks.number(name, chance, 0, 1)})
        if self.affinity is not None:
            shape = (self.num_classes,) * 2
            self._set(affinity=checks.numbers("affinity", self.affinity, 0, 1, shape=shape))
        checks.choice("rule", self.rule, _RULES)
        checks.choice("visits", self.visits, ("random", "shared", "class"))

    def _labels(self, request: Request) -> Int32s:
        if self.labels is not None:
            return self.labels
        sizes = self.class_sizes
        if self.num_nodes is not None:
            sizes = (self.num_nodes + np.arange(self.num_classes)[::-1]) // self.num_classes
        request.afford(incidences=4 * sizes.sum())
        return np.repeat(np.arange(self.num_classes, dtype=np.int32), sizes)

    def _affinity(self, num_nodes: int) -> Float64s:
        if self.affinity is not None:
            return self.affinity
        within = min(1.0, 20 / num_nodes) if self.within is None else self.within
        between = within / 10 if self.between is None else self.between
        return np.where(np.eye(self.num_classes, dtype=np.bool_), within, between)

    def _sample(self, request: Request) -> Hypergraph:
        labels = self._labels(request)
        num_nodes, affinity = len(labels), self._affinity(len(labels))
        num_edges = num_nodes if self.num_edges is None else self.num_edges
        class_sizes, bound = count_values(labels, self.num_classes), float(affinity.max())
        pull = affinity.max(axis=1) if self.rule == "max" else affinity
        size = 1 + float(np.max(class_sizes @ pull))
        steps = num_nodes * bound + size * self.num_classes
        request.afford(edges=num_edges, incidences=num_edges * size, steps=num_edges * steps)

        if self.visits == "shared":
            order = request.rng.permutation(num_nodes).astype(np.int32)
        else:
            order = group_by(labels, self.num_classes).values
        pulls, rule = np.ascontiguousarray(affinity.T), _RULES.index(self.rule)
        classes = labels[order].astype(np.uint16)
        visit = _Visit(order, classes, pulls, bound, rule, self.visits == "random")
        key = request.key()

        def fill(start: int, stop: int, writer: RowWriter) -> None:
            places, tally = np.empty(num_nodes, np.int32), np.zeros(self.num_classes, np.int32)
            _recruit(key, start, stop, visit, places, tally, np.empty(self.num_classes), writer)

        rows = collect_rows(
            fill,
            num_edges,
            int(2**20 / steps),
            rows_per_item=1,
            values_per_item=size,
            threads=request.threads,
        )
        return self._hypergraph(rows, num_nodes, node_attrs={"label": labels})


class _Visit(NamedTuple):
    """Place i holds node `order[i]`. `pulls[d]` is each class's affinity with class d."""

    order: Int32s
    classes: NDArray[np.uint16]
    pulls: Matrix[Float64s]
    bound: float
    rule: int
    shuffled: bool


@kernel
def _recruit(
    key: Key,
    start: int,
    stop: int,
    visit: _Visit,
    places: Out[Int32s],
    tally: Out[Int32s],
    scores: Out[Float64s],
    writer: RowWriter,
) -> None:
    stream = open_stream(key, start)
    mean_gap = -1.0 / math.log1p(-visit.bound) if visit.bound > 0 else math.inf
    for _ in range(start, stop):
        count = _draw_candidates(stream, len(places), mean_gap, places)
        if visit.shuffled:
            shuffle(stream, places[1:count], count - 1)
        # A visitor of class c joins with probability scores[c] / voters.
        size, voters, top = 0, 0, 0
        for candidate in range(count):
            place = places[np.uint32(candidate)]
            label = visit.classes[np.uint32(place)]
            if size and uniform(stream) * visit.bound * voters >= scores[label]:
                continue
            places[np.uint32(size)] = place
            size += 1
            tally[label] += 1
            voters = _admit(visit.rule, visit.pulls[label], tally[label] - top, voters, scores)
            top = max(top, tally[label])
        for member in range(size):
            place = places[np.uint32(member)]
            tally[visit.classes[np.uint32(place)]] = 0
            places[np.uint32(member)] = visit.order[np.uint32(place)]
        write_row(writer, places[:size])


@inner
def _draw_candidates(stream: Stream, total: int, mean_gap: float, places: Out[Int32s]) -> int:
    """List a founder, then in order the others whose coin, at the greatest affinity, came up."""
    founder = below(stream, total)
    places[0], count, place = founder, 1, 0
    while True:
        gap = exponential(stream) * mean_gap
        if not gap < total - 1 - place:
            return count
        place += int(gap)
        places[np.uint32(count)] = place + (place >= founder)
        count += 1
        place += 1


@inner
def _admit(rule: int, pull: Float64s, lead: int, voters: int, scores: Out[Float64s]) -> int:
    """Update the scores for a member whose class is now `lead` ahead of the largest before."""
    if voters == 0 or (rule == _MAJORITY and lead > 0):
        for label in range(len(pull)):
            scores[label] = pull[label]
        return 1
    if rule == _WEIGHTED or (rule == _MAJORITY and lead == 0):
        for label in range(len(pull)):
            scores[label] += pull[label]
        return voters + 1
    if rule == _MAX:
        for label in range(len(pull)):
            scores[label] = max(scores[label], pull[label])
    elif rule == _MIN:
        for label in range(len(pull)):
            scores[label] = min(scores[label], pull[label])
    return voters
