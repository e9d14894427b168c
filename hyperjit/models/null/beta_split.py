"""Sums and samples over all candidates of the beta model, in time that follows the edges.

With the nodes in order of descending weight, the *heavy* candidates, whose product of weights X is
above 1/4, are listed in a tree of their prefixes. Each entry of the tree also stands for the
*light* candidates that complete its prefix with nodes from some position on. Sums over those are
series in the elementary symmetric polynomials, since X / (1 + X) = X - X^2 + X^3 - ...
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hyperjit.core import checks
from hyperjit.engine.arrays import Bools, Float64s, Int32s, Int64s, Matrix, Out
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.random import Key, Stream, open_stream, uniform
from hyperjit.engine.rows import Rows, RowWriter, collect_rows, write_row
from hyperjit.engine.sampling import AliasTable, alias_table, draw_weighted
from hyperjit.engine.symmetric import draw_weighted_subset, inclusion_totals, symmetric_table
from hyperjit.models.base import Request

_LIGHT = 0.25
_LOG_LIGHT = math.log(_LIGHT)
_LOG_PRECISION = math.log(1e-14)
_LOG_NEGLIGIBLE, _LOG_TINY = -100.0, -700.0
_LONGEST_SCAN = 32


class Sums(NamedTuple):
    log_partition: float
    degrees: Float64s
    variances: Float64s
    edges_by_size: Float64s


class _Tree(NamedTuple):
    """A prefix is its parent plus the `last` node, and is `left` nodes short of its `size`."""

    parent: Out[Int64s]
    last: Out[Int32s]
    left: Out[Int32s]
    size: Out[Int32s]
    first_light: Out[Int32s]
    log_product: Out[Float64s]


class _Completions(NamedTuple):
    """Two exact ways to complete a prefix. The `quick` one draws by weight until all nodes fit."""

    beta: Float64s
    table: Matrix[Float64s]
    weights: AliasTable
    quick: Bools


class Split:
    """The candidates of some `sizes`, over nodes with finite, descending `beta`.

    `allow(count)` is told, before memory is spent on them, that there are at least so many heavy
    candidates. It may raise.
    """

    def __init__(
        self, beta: Float64s, sizes: Int64s, allow: Callable[[float], None], *, force: bool
    ) -> None:
        self.beta = beta
        self._running = np.concatenate([[0.0], beta.cumsum()])
        self._tree = tree = _grown(beta, self._running, weighty_sizes(beta, sizes), allow)
        self._heavy = np.flatnonzero(tree.left == 0)
        self._light = np.flatnonzero((tree.left > 0) & (len(beta) - tree.first_light >= tree.left))
        self._depth = int(tree.left[self._light].max(initial=0))
        afford_table(self._depth, len(beta), force)

    def sums(self) -> Sums:
        """log Z, each node's expected degree and its variance, and the expected edges by size."""
        tree, light = self._tree, self._light
        means, spreads = np.zeros((2, len(tree.left)))
        degrees, variances = np.zeros((2, len(self.beta)))
        log_heavy = tree.log_product[self._heavy]
        log_partition = float(np.logaddexp(0, log_heavy).sum())
        means[self._heavy] = self._heavy_chances
        spreads[self._heavy] = self._heavy_chances**2 * np.exp(-log_heavy)
        left, first = tree.left[light], tree.first_light[light]
        largest = tree.log_product[light] + self._running[first + left] - self._running[first]
        power = 1
        while (needed := (power - 1) * largest > _LOG_PRECISION).any():
            light, left, first, largest = (x[needed] for x in (light, left, first, largest))
            table = symmetric_table(power * self.beta, int(left.max()))
            term = np.exp(power * tree.log_product[light] + table[left, first]) * -((-1) ** power)
            totals = inclusion_totals(power * self.beta, table, left, term, first)
            log_partition += term.sum() / power
            means[light] += term
            spreads[light] += power * term
            degrees += totals
            variances += power * totals
            power += 1
        edges_by_size = np.bincount(tree.size, means).astype(np.float64)
        _credit_prefixes(tree.parent, tree.last, means, degrees)
        _credit_prefixes(tree.parent, tree.last, spreads, variances)
        return Sums(log_partition, degrees, variances, edges_by_size)

    @cached_property
    def output(self) -> tuple[float, float]:
        """The expected numbers of edges and incidences, at most a quarter too high."""
        means = np.concatenate([self._heavy_chances, np.exp(np.minimum(self._log_rates, 600))])
        return means.sum(), means @ self._tree.size[np.concatenate([self._heavy, self._light])]

    def sample(self, request: Request) -> Rows:
        """A coin for each heavy candidate; for the light, thinned Poisson points, to merge."""
        tree, ways, key = self._tree, self._completions, request.key()
        heads = self._heavy[request.rng.random(len(self._heavy)) < self._heavy_chances]
        points = np.repeat(self._light, request.rng.poisson(np.exp(self._log_rates)))
        entries = np.concatenate([heads, points])
        largest = int(tree.size.max(initial=1))

        def fill(start: int, stop: int, writer: RowWriter) -> None:
            members = np.empty(largest, np.int32)
            _draw_edges(key, start, tree, ways, entries[start:stop], members, writer)

        size = self.output[1] / self.output[0] if len(entries) else 1.0
        return collect_rows(
            fill,
            len(entries),
            int((1 << 18) / size),
            rows_per_item=1,
            values_per_item=size,
            threads=request.threads,
        )

    @cached_property
    def _heavy_chances(self) -> Float64s:
        return 1 / (1 + np.exp(-self._tree.log_product[self._heavy]))

    @cached_property
    def _table(self) -> Matrix[Float64s]:
        return symmetric_table(self.beta, self._depth)

    @cached_property
    def _log_rates(self) -> Float64s:
        tree, light = self._tree, self._light
        return tree.log_product[light] + self._table[tree.left[light], tree.first_light[light]]

    @cached_property
    def _completions(self) -> _Completions:
        left, first = self._tree.left[self._light], self._tree.first_light[self._light]
        fitting = self._table[left, first] - log_tuples(self.beta, left)
        quick = np.zeros(len(self._tree.left), np.bool_)
        quick[self._light] = (fitting > math.log(0.15)) & (left <= _LONGEST_SCAN)
        weights = alias_table(np.exp(self.beta - self.beta[0]))
        return _Completions(self.beta, self._table, weights, quick)


def log_tuples(beta: Float64s, sizes: Int32s | Int64s) -> Float64s:
    """The log of (sum of weights)^size / size!, which bounds the total product of that size."""
    log_total = beta.max() + math.log(np.exp(beta - beta.max()).sum())
    log_factorials = np.log(np.maximum(np.arange(sizes.max(initial=0) + 1), 1)).cumsum()
    return sizes * log_total - log_factorials[sizes]


def weighty_sizes(beta: Float64s, sizes: Int64s) -> Int64s:
    """Leave out the sizes that have no candidates, or a negligible share of the edges."""
    sizes = sizes[sizes <= len(beta)]
    bounds = log_tuples(beta, sizes)
    return sizes[bounds > np.clip(bounds.max(initial=-np.inf), _LOG_TINY, 0) + _LOG_NEGLIGIBLE]


def afford_table(size: int, num_nodes: int, force: bool) -> None:
    """A cell of the table and of its totals takes the memory of four incidences."""
    checks.affordable("the beta model's table", output=4 * size * num_nodes, force=force)


def _grown(
    beta: Float64s, running: Float64s, sizes: Int64s, allow: Callable[[float], None]
) -> _Tree:
    room = 1024 + 2 * len(sizes)
    while True:
        tree = _Tree._make(np.empty(room, kind) for kind in ("i8", "i4", "i4", "i4", "i4", "f8"))
        least = np.zeros(sizes.max(initial=0) + 1)
        needed = _grow(beta, running, sizes, tree, least)
        allow(least.max())
        if needed <= room:
            return _Tree._make(column[:needed].copy() for column in tree)
        room = min(max(needed, 2 * room), 16 * room)


@kernel
def _grow(
    beta: Float64s, running: Float64s, sizes: Int64s, tree: _Tree, least: Out[Float64s]
) -> int:
    """Fill the tree as far as it has room, and count the entries that are known to be needed.

    `least[k]` becomes a lower bound on the heavy candidates under the entries with k nodes left.
    """
    for entry in range(len(sizes)):
        tree.parent[entry], tree.last[entry], tree.log_product[entry] = -1, -1, 0.0
        tree.left[entry] = tree.size[entry] = sizes[entry]
    entry, count = 0, len(sizes)
    while entry < min(count, len(tree.left)):
        left, start = tree.left[entry], tree.last[entry] + 1
        light, high = start, len(running) - left if left else start
        while light < high:
            middle = (light + high) >> 1
            if tree.log_product[entry] + running[middle + left] - running[middle] > _LOG_LIGHT:
                light = middle + 1
            else:
                high = middle
        tree.first_light[entry] = light
        for child in range(count, min(count + light - start, len(tree.left))):
            node = start + child - count
            tree.parent[child], tree.last[child] = entry, node
            tree.left[child], tree.size[child] = left - 1, tree.size[entry]
            tree.log_product[child] = tree.log_product[entry] + beta[node]
        count += light - start
        if light > start:  # every completion within the last heavy window is heavy too
            ways = math.lgamma(light - start + left) - math.lgamma(light - start)
            least[left] += math.exp(min(ways - math.lgamma(left + 1), 600.0))
        entry += 1
    return count


@kernel
def _credit_prefixes(
    parent: Int64s, last: Int32s, masses: Out[Float64s], totals: Out[Float64s]
) -> None:
    for entry in range(len(parent) - 1, -1, -1):
        if parent[entry] >= 0:
            totals[last[entry]] += masses[entry]
            masses[parent[entry]] += masses[entry]


@kernel
def _draw_edges(
    key: Key,
    chunk: int,
    tree: _Tree,
    ways: _Completions,
    entries: Int64s,
    members: Out[Int32s],
    writer: RowWriter,
) -> None:
    stream = open_stream(key, chunk)
    for point in range(len(entries)):
        entry = entries[point]
        left, first, size = tree.left[entry], tree.first_light[entry], tree.size[entry]
        if ways.quick[entry]:
            while not _all_fit(stream, ways.weights, first, members[:left]):
                pass
        else:
            draw_weighted_subset(stream, ways.table, first, members[:left])
        level = uniform(stream) if left else 0.0
        if level > 1 - _LIGHT / 2:  # below that, every light point is kept
            log_product = tree.log_product[entry]
            for position in range(left):
                log_product += ways.beta[members[position]]
            if level * math.exp(log_product) > math.log1p(math.exp(log_product)):
                continue
        for position in range(left, size):
            members[position], entry = tree.last[entry], tree.parent[entry]
        write_row(writer, members[:size])


@inner
def _all_fit(stream: Stream, weights: AliasTable, first: int, out: Out[Int32s]) -> bool:
    """Draw nodes by weight, and tell whether they all differ and lie from `first` on."""
    fit = True
    for position in range(len(out)):
        node = draw_weighted(stream, weights, 0)
        fit &= node >= first
        for earlier in range(position):
            fit &= out[earlier] != node
        out[position] = node
    return fit
