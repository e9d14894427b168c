"""Cells of a few alike nodes, inside which an attribute is shuffled."""

from functools import cached_property

import numpy as np

from hyperjit.core.columns import factorise, inverse
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels
from hyperjit.core.strata import LEAST_NODES, Controls, crossed, times_of_day
from hyperjit.engine.arrays import Array, Float64s, Int32s
from hyperjit.engine.rows import row_of_values, total_by_value


class Matching:
    """What is known of each node apart from the attribute under test, which cells never see."""

    def __init__(self, H: Hypergraph, rng: np.random.Generator) -> None:
        self._H, self._rng = H, rng
        self._in_group = H.sizes > 1
        self.degrees = self._total(self._in_group)
        # Nodes that are in exactly the same edges count once, or a cell could lie inside one edge.
        self._twins = factorise("nodes", self._total(rng.random(H.num_edges) * self._in_group))[1]

    def cells(self, controls: Controls, *, activity: bool) -> Int32s:
        """Each node's cell.

        Nodes are split exactly by each node control, and by their commonest value of each edge
        control. They are then halved again and again, by degree and by the size of their edges if
        `activity` is set, and by their mean period and time of day, until a cell has 4 to 7.
        """
        H = self._H
        taking_part = np.sign(self.degrees).astype(np.int64) + np.sign(H.degrees)
        commonest = map(self._commonest, controls.codes("edges"))
        strata = crossed(taking_part, *controls.codes("nodes"), *commonest)
        scales = [self.degrees, self._mean(np.log(np.maximum(H.sizes, 1)))] if activity else []
        for periods in controls.codes("time"):
            scales += [self._mean(periods), *self._time_of_day]
        if not scales or not H.num_nodes:
            return strata
        units = crossed(strata, self._twins)
        one_of = np.empty(units.max() + 1, np.int64)
        one_of[units] = np.arange(H.num_nodes)
        return _halved(strata[one_of], [scale[one_of] for scale in scales], self._rng)[units]

    def freedom(self, cells: Int32s, attribute: Labels | Float64s) -> float:
        """The share of the attribute's variation that is inside cells, where shuffles move it."""
        weights, anyone = self.degrees, (self.degrees > 0).astype(np.int32)
        inside, whole = (weights @ _variation(parts, attribute)[parts] for parts in (cells, anyone))
        return float(inside / whole) if whole > 0 else 1.0

    @cached_property
    def _time_of_day(self) -> list[Float64s]:
        """Where on the dial each node is active, along the axis on which the nodes differ most."""
        if (points := times_of_day(self._H)) is None:
            return []
        means = self._mean(points.real) + 1j * self._mean(points.imag)
        spread = (
            means[self.degrees > 0] - means[self.degrees > 0].mean() if self.degrees.any() else 0
        )
        return [(means * np.exp(-0.5j * np.angle(np.sum(spread**2)))).real]

    def _total(self, of_edges: Array) -> Array:
        return total_by_value(self._H.rows, of_edges, self._H.num_nodes)

    def _mean(self, of_edges: Array) -> Float64s:
        """Rounded, so that nodes which tie are not told apart by the order of a sum."""
        return np.round(self._total(of_edges * self._in_group) / np.maximum(self.degrees, 1), 9)

    def _commonest(self, codes: Int32s) -> Int32s:
        width, edge_of = np.int64(codes.max(initial=0) + 1), row_of_values(self._H.indptr)
        held = (self._H.indices * width + codes[edge_of])[self._in_group[edge_of]]
        pairs, pair = factorise("controls", held)
        order = np.argsort(np.bincount(pair) + self._rng.random(len(pairs)))
        commonest = np.zeros(self._H.num_nodes, np.int32)
        commonest[pairs[order] // width] = pairs[order] % width  # the last write stands
        return commonest


def _halved(cells: Int32s, scales: list[Float64s], rng: np.random.Generator) -> Int32s:
    """Split at the median of each scale in turn. Ties go by the other scales, then at random."""
    count, levels = len(cells), [factorise("scales", scale)[1] for scale in scales]
    shuffled, orders = rng.permutation(count), []
    for turn in range(len(scales)):
        combined = crossed(*levels[turn:], *levels[:turn], shuffled)
        orders.append((combined, inverse(combined)))
    cell, turn = cells.astype(np.int64), 0
    while (members := np.bincount(cell)).max() >= 2 * LEAST_NODES:
        rank, item = orders[turn % len(orders)]
        order = item[np.sort(cell << 32 | rank) & 0xFFFFFFFF]
        halves = np.where(members >= 2 * LEAST_NODES, members // 2, 0)
        parts = np.column_stack([halves, members - halves]).ravel()
        parts = parts[parts > 0]
        cell[order], turn = np.repeat(np.arange(len(parts)), parts), turn + 1
    return cell.astype(np.int32)


def _variation(cells: Int32s, attribute: Labels | Float64s) -> Float64s:
    """In each cell, how much two different nodes differ: in class, or in rank."""
    members = np.bincount(cells).astype(np.float64)
    if isinstance(attribute, Labels):
        width = np.int64(attribute.num_classes)
        pairs, pair = factorise("cells", cells * width + attribute.codes)
        unlike = members**2 - np.bincount(pairs // width, np.bincount(pair) ** 2.0, len(members))
    else:
        ranks = average_ranks(attribute)
        means = np.bincount(cells, ranks) / np.maximum(members, 1)
        unlike = members * np.bincount(cells, (ranks - means[cells]) ** 2)
    return unlike / np.maximum(members * (members - 1), 1)


def average_ranks(values: Array) -> Float64s:
    """Ranks from 1, with ties at their average."""
    codes = factorise("values", values)[1]
    ties = np.bincount(codes)
    return (np.cumsum(ties) - (ties - 1) / 2).take(codes)
