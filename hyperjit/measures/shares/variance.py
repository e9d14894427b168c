"""The variance of an excess of alike mates, allowing for both edges and people.

The excess is a sum over pairs of mates. Pairs are dependent if they share an edge or a node, so its
variance is that of the edges' totals, plus the covariance between the edges of each node (after
Fafchamps and Gubert 2007). Parallel edges count as one.
"""

from typing import NamedTuple

import numpy as np

from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels
from hyperjit.core.strata import crossed
from hyperjit.engine.arrays import Array, Cube, Float64s, Int32s, Int64s, Matrix, Out
from hyperjit.engine.jit import inner, kernel
from hyperjit.engine.jit.intrinsics import prefetch
from hyperjit.engine.rows import Rows, renumber, row_of_values, row_positions, take_rows
from hyperjit.measures.shares.groups import Groups
from hyperjit.measures.shares.rows import ShareRows
from hyperjit.measures.undefined import quotient

_COMMON = 0.08
"""In the rows of a rarer class, what the other classes' members do hardly counts."""
_TOTALS, _EDGE, _PLACE, _NODE_IN_RANGE, _NODE = range(5)
_NONE = np.empty(0)


class VarianceParts(NamedTuple):
    """The part that comes from which edges form, and the part from who the people are.

    The excess is quadratic in the classes' shares, so it errs even where its slope is zero. That
    error only ever takes it towards 0. `people` allows for it, and `people_by_slope` does not.
    """

    edges: Float64s
    people: Float64s
    people_by_slope: Float64s


class _Members(NamedTuple):
    """The groups by size. Those from `runs[r]` are parallel. `common` lists the common classes."""

    groups: Rows
    weights: Float64s
    runs: Int64s
    codes: Int32s
    strata: Int32s
    common: Int64s


class _Terms(NamedTuple):
    """What each member's terms are made from.

    A common class's term is whether a member is in it, times its share among the member's mates,
    each less its stratum's mean, which `means` holds. The rare classes have their sum in
    `all_rare`, and its part for the member's own class in `own_rare`.
    """

    means: Cube[Float64s]
    all_rare: Float64s
    own_rare: Float64s


class _Sums(NamedTuple):
    """Running totals of terms and of members: in each class's cluster, for each place, and by node.

    A node's row has the last range in which it was seen, and then for each of its columns the two
    totals in that range and the two over all ranges.
    """

    tally: Out[Int64s]
    of_edge: Out[Matrix[Float64s]]
    of_places: Out[Matrix[Float64s]]
    of_nodes: Out[Matrix[Float64s]]


class MatePairs:
    """Totals the pairs of mates by edge and by node, for each class and then for all of them."""

    def __init__(
        self, H: Hypergraph, labels: Labels, groups: Groups, node_strata: Int32s | None
    ) -> None:
        order = np.argsort(H.sizes[groups.edges].astype(np.int64) << 32 | groups.edges)
        edges, weights = groups.edges[order], groups.weights[order]
        rows, runs = take_rows(H.rows, edges), np.flatnonzero(np.diff(edges, prepend=-1, append=-2))
        sizes, codes = np.diff(rows.indptr), renumber(rows.values, labels.codes)
        strata = np.repeat(groups.strata[order], sizes)
        if node_strata is not None:
            strata = crossed(strata, renumber(rows.values, node_strata))
        degrees = np.bincount(rows.values, np.repeat(weights, sizes), H.num_nodes)
        volumes = np.bincount(labels.codes, degrees, labels.num_classes)
        is_common = volumes >= _COMMON * volumes.sum()
        self._H, self._edges, self._sizes = H, edges[runs[:-1]], sizes[runs[:-1]]
        self._classes = labels.num_classes
        self._concentration = quotient(degrees @ degrees, degrees.sum() ** 2)
        self._members = _Members(rows, weights, runs, codes, strata, np.flatnonzero(is_common))
        means = np.zeros((strata.max(initial=0) + 1, is_common.sum() + 1, 2))
        _add_to_strata(self._members, np.zeros(self._classes, np.int64), means)
        rare = self._rare_terms(~is_common[codes]) if volumes[~is_common].any() else (_NONE, _NONE)
        self._terms = _Terms(quotient(means, means[:, -1:]), *rare)

    def by_row(self, rows: ShareRows) -> VarianceParts:
        found, sums = np.empty((3, len(rows.code))), self._sums(0)
        bounds = np.searchsorted(self._sizes, [0, *rows.last_sizes], "right")
        whole = np.zeros((self._classes + 1, 5, 3))
        for index in range(rows.num_ranges):
            moments, here = np.zeros_like(whole), rows.range == index
            first, last = bounds[index : index + 2]
            _add_moments(self._members, self._terms, first, last, sums, moments)
            found[:, here] = self._parts(moments[rows.code[here]], _NODE_IN_RANGE)
            whole += moments
        found[:, rows.range < 0] = self._parts(whole[rows.code[rows.range < 0]], _NODE)
        return VarianceParts(*found)

    def overall(self) -> tuple[Array, VarianceParts]:
        """Each incidence's part in the error of the last row, and that row's variance."""
        sums = self._sums(len(self._members.codes))
        moments = np.zeros((self._classes + 1, 5, 3))
        _add_moments(self._members, self._terms, 0, len(self._edges), sums, moments)
        found, (terms, members, _) = self._parts(moments[-1:], _NODE), moments[-1, _TOTALS]
        mean, scores = quotient(terms, members), np.zeros(self._H.num_incidences)
        places = row_positions(self._members.groups.indptr, self._members.runs[:-1])[1]
        own = sums.of_places[places] @ (1, -mean) / members
        scores[row_positions(self._H.indptr, self._edges)[1]] = own
        # The bias comes from the people, so data sets with the same people must share it.
        unbiased = found.edges + found.people_by_slope
        inflation = quotient(found.edges + found.people, unbiased) if unbiased > 0 else 1
        return scores * np.sqrt(np.fmax(inflation, 1)), found

    def _sums(self, places: int) -> _Sums:
        of_nodes = np.zeros((self._H.num_nodes, 1 + 4 * (len(self._members.common) + 2)))
        of_edge, tally = np.zeros((self._classes + 1, 2)), np.zeros(self._classes, np.int64)
        return _Sums(tally, of_edge, np.zeros((places, 2)), of_nodes)

    def _rare_terms(self, rare: Array) -> tuple[Float64s, Float64s]:
        (indptr, _), weights, _, codes, strata, _ = self._members
        group = row_of_values(indptr)
        weights, mates = weights[group], np.diff(indptr)[group] - 1
        volumes = np.bincount(strata, weights)
        parts, kinds = crossed(group, codes), crossed(strata, codes)
        chance = rare * np.bincount(kinds, weights)[kinds] / volumes[strata]
        own = rare * (np.bincount(parts)[parts] - 1) / mates - chance
        others = (np.bincount(group, chance)[group] - chance) / mates
        return own - others + quotient(np.bincount(strata, weights * others), volumes)[strata], own

    def _parts(self, moments: Cube[Float64s], of_node: int) -> VarianceParts:
        """For the mean term of each row's members."""
        terms, members, _ = moments[:, _TOTALS].T
        mean = terms / (members := np.where(members > 0, members, np.nan))
        edges, places, nodes = (
            np.maximum(squares - 2 * mean * products + mean**2 * counts, 0) / members**2
            for squares, products, counts in (moments[:, k].T for k in (_EDGE, _PLACE, of_node))
        )
        # A node is in a pair from both sides, so it moves the total by twice its own terms.
        error = 2 * np.sqrt(np.maximum(nodes - places, 0))
        return VarianceParts(edges, (error + abs(mean) * self._concentration) ** 2, error**2)


@kernel
def _add_to_strata(members: _Members, tally: Out[Int64s], sums: Out[Cube[Float64s]]) -> None:
    """For each common class, its members and its share of mates. The last column is everyone."""
    (indptr, _), weights, _, codes, strata, common = members
    for group in range(len(weights)):
        start, stop, weight = indptr[group], indptr[group + 1], weights[group]
        _tally(codes, start, stop, 1, tally)
        per_mate = weight / (stop - start - 1)
        for place in range(start, stop):
            stratum = np.uint32(strata[place])
            for column in range(len(common)):
                own = codes[place] == common[column]
                sums[stratum, column, 0] += weight * own
                sums[stratum, column, 1] += per_mate * (tally[np.uint64(common[column])] - own)
            sums[stratum, len(common), 0] += weight
            sums[stratum, len(common), 1] += weight
        _tally(codes, start, stop, -1, tally)


@kernel
def _add_moments(
    members: _Members, terms: _Terms, first: int, last: int, sums: _Sums, out: Out[Cube[Float64s]]
) -> None:
    """Take the runs of one range. The row after the classes' is that of all of them."""
    (indptr, nodes), weights, runs, codes, strata, common = members
    everyone, of_nodes = len(out) - 1, sums.of_nodes
    for run in range(first, last):
        start, stop = indptr[runs[run]], indptr[runs[run] + 1]
        _tally(codes, start, stop, 1, sums.tally)
        for place in range(start, stop):
            for line in range(0, of_nodes.shape[1], 8):
                prefetch(of_nodes, nodes[min(place + 8, len(nodes) - 1)] * of_nodes.shape[1] + line)
            of_node, code = of_nodes[np.uint32(nodes[place])], codes[place]
            if of_node[0] != last:
                of_node[0] = last
                for at in range(1, len(of_node), 4):
                    of_node[at] = of_node[at + 1] = 0.0
            weight = total = own_rare = 0.0
            for group in range(runs[run], runs[run + 1]):
                weight += weights[group]
                if len(terms.all_rare):
                    total += weights[group] * terms.all_rare[indptr[group] + place - start]
                    own_rare += weights[group] * terms.own_rare[indptr[group] + place - start]
            is_rare = True
            for column in range(len(common)):
                own, term = code == common[column], 0.0
                mates = (sums.tally[common[column]] - own) / (stop - start - 1)
                for group in range(runs[run], runs[run + 1]):
                    means = terms.means[strata[indptr[group] + place - start], column]
                    term += weights[group] * (own - means[0]) * (mates - means[1])
                both = weight * (own + mates) / 2
                _add(term, weight * own, both, common[column], column, sums, of_node, out)
                total, is_rare = total + term, is_rare and not own
            if is_rare:
                _add(own_rare, weight, weight, code, len(common), sums, of_node, out)
            _add(total, weight, weight, everyone, len(common) + 1, sums, of_node, out)
            if len(sums.of_places):
                sums.of_places[place, 0], sums.of_places[place, 1] = total, weight
        _tally(codes, start, stop, -1, sums.tally)
        for place in range(start, stop):
            sums.of_edge[codes[place], 0] = sums.of_edge[codes[place], 1] = 0.0
        for code in common:
            sums.of_edge[code, 0] = sums.of_edge[code, 1] = 0.0
        sums.of_edge[everyone, 0] = sums.of_edge[everyone, 1] = 0.0


@inner
def _tally(codes: Int32s, start: int, stop: int, change: int, tally: Out[Int64s]) -> None:
    for place in range(np.uint64(start), np.uint64(stop)):
        tally[np.uint32(codes[place])] += change


@inner
def _add(
    term: float,
    members: float,
    both: float,
    row: int,
    column: int,
    sums: _Sums,
    of_node: Out[Float64s],
    out: Out[Cube[Float64s]],
) -> None:
    """`both` averages `members` over the two sides of a pair."""
    moments, at = out[np.uint64(row)], np.uint64(1 + 4 * column)
    moments[_TOTALS, 0] += term
    moments[_TOTALS, 1] += members
    _add_squares(term, both, 0.0, 0.0, moments[_PLACE])
    _add_to_cluster(term, both, sums.of_edge[np.uint64(row)], np.uint64(0), moments[_EDGE])
    _add_to_cluster(term, both, of_node, at, moments[_NODE_IN_RANGE])
    _add_to_cluster(term, both, of_node, at + np.uint64(2), moments[_NODE])


@inner
def _add_to_cluster(
    term: float, both: float, totals: Out[Float64s], at: np.uint64, moments: Out[Float64s]
) -> None:
    _add_squares(term, both, totals[at], totals[at + np.uint64(1)], moments)
    totals[at] += term
    totals[at + np.uint64(1)] += both


@inner
def _add_squares(x: float, y: float, xs: float, ys: float, moments: Out[Float64s]) -> None:
    """How the squares and the product of a cluster's totals grow, as x and y are added to them."""
    moments[0] += x * (x + 2 * xs)
    moments[1] += x * (y + ys) + xs * y
    moments[2] += y * (y + 2 * ys)
