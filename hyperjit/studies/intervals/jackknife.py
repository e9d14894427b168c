"""The variance that comes from which people are in the data, by a jackknife over nodes.

The nodes are dealt into groups. A sample replaces the edges of one group with random edges of the
same sizes, so it has the layout of the data, and any function can be called on it. If edges were
independent, the lost edges would move a statistic just as much as their substitutes do. Samples of
one group differ only in the substitutes, so they show how much that is. Whatever the groups differ
by beyond it is the covariance of distinct edges that share a node.

Two things would count that covariance several times over, and each is undone size by size:

- Edges that share g nodes are lost together in g groups. So a group loses each of its edges only
  with chance 1 / sqrt(g).
- Where classes keep together, a node's edges carry the effect of its classmates in them too:
  1 + (size - 1) * assortativity times its own. So all but that part of the substitutes are edges
  of its classmates, which put the rest back.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hyperjit.core.hypergraph import Hypergraph, with_members
from hyperjit.engine.arrays import Array, Bools, Float64s, Int32s, Int64s, Matrix, Out
from hyperjit.engine.jit import kernel
from hyperjit.engine.random import Key, below, draw_key, item_generator, open_stream
from hyperjit.engine.rows import Rows, offsets, transpose
from hyperjit.measures.assortativity import nominal_assortativity
from hyperjit.studies.intervals.resampling import has_edge_data, members_by_size, with_edge_data
from hyperjit.studies.tasks import PerProcess

_MOST_REPLICATES = 8
_FEWEST_GROUPS_OF_A_CLASS = 4
_MOST_PROBES = 64
_MOST_DILUTION = 0.5


class Variance(NamedTuple):
    value: Float64s
    degrees_of_freedom: Float64s


class Overlaps(NamedTuple):
    """Two means for each size, over its edges.

    `shared` is how many nodes an edge shares with another of its size that it meets at a given
    node, beyond chance. `parallel` is how many edges have the same members, itself included.
    """

    shared: Float64s
    parallel: Float64s


@dataclass(frozen=True)
class Jackknife:
    """`replicates` samples for each group. Group g has `people[g]` nodes, all of `stratum[g]`.

    `alike` is, by size, the share of substitutes that come from the group's own stratum. A class
    that shrinks also changes the make-up of mixed edges, which substitutes cannot do. So they
    understate the variance from class sizes, by about the factor `understated`.
    """

    H: Hypergraph
    node_strata: Int32s
    people: Int64s
    stratum: Int64s
    replicates: int
    alike: Float64s
    understated: float
    parallel: Float64s
    places: PerProcess[Rows]

    @staticmethod
    def plan(
        H: Hypergraph, classes: Int32s, samples: int, rng: np.random.Generator, effort: float = 1
    ) -> "Jackknife":
        """About `effort` times that many samples at most. The extra ones are more replicates.

        Each class is a stratum, but the tiny ones share one.
        """
        strata, group, stratum = _groups(H.degrees > 0, classes, samples // 2, rng)
        people = np.bincount(group, minlength=len(stratum) + 1)[:-1]
        replicates = int(np.clip(effort * samples // len(stratum), 2, _MOST_REPLICATES))
        shared, parallel = overlaps(H, min(samples, _MOST_PROBES), rng)
        places = PerProcess(_places, H, group, len(stratum), shared**-0.5, draw_key(rng))
        mixing, alike = nominal_assortativity(H, strata, threads=1), np.zeros(len(shared))
        together, members = np.fmax(mixing.values, 0), mixing.size * mixing.edges
        alike[mixing.size] = 1 - 1 / (1 + (mixing.size - 1) * together)
        mixed = members @ ((mixing.size - 1) * together * (1 - together)) / max(members.sum(), 1)
        return Jackknife(H, strata, people, stratum, replicates, alike, 1 + mixed, parallel, places)

    @property
    def samples(self) -> int:
        return len(self.people) * self.replicates

    def draw(self, index: int, rng: np.random.Generator) -> Hypergraph:
        H, by_size, (starts, places) = self.H, self.H.layout.by_size, self.places.get()
        group = index // self.replicates
        places = places[starts[group] : starts[group + 1]]
        places = places[np.diff(places, prepend=-1) > 0]
        substitutes, taken = np.empty_like(places), np.zeros(H.num_edges, np.bool_)
        own, key = self.stratum[group], draw_key(rng)
        _draw_substitutes(
            H.rows, by_size, places, self.node_strata, own, self.alike, key, taken, substitutes
        )
        lost, members = by_size.values[places], H.indices.copy()
        _substitute(H.rows, lost, substitutes, members)
        if not has_edge_data(H):
            return with_members(H, members)
        sources = np.arange(H.num_edges, dtype=np.int32)
        sources[lost] = substitutes
        return with_edge_data(H, members, sources)

    def undiluted(self, changes: Matrix[Float64s]) -> Matrix[Float64s]:
        """A group that is in a share f of the edges is in that share of their substitutes too.

        So its samples show only 1 - f of its effect.
        """
        shares = np.diff(self.places.get().indptr)[:-1] / self.H.num_edges
        changes /= np.repeat(1 - shares.clip(max=_MOST_DILUTION), self.replicates)
        return changes

    def variance(self, changes: Matrix[Float64s]) -> Variance:
        """From how far each sample (a column) moved each cell (a row) from its observed value.

        Each stratum's mean change is taken out, which holds the sizes of the classes fixed. A group
        without which a cell is undefined adds nothing.
        """
        changes = changes.reshape(len(changes), len(self.people), self.replicates)
        with np.errstate(all="ignore"):
            means, noise = changes.mean(axis=2), changes.var(axis=2, ddof=1)
            undefined = ~np.isfinite(means)
            means[undefined] = noise[undefined] = 0
            share = self.people / np.bincount(self.stratum, self.people)[self.stratum]
            _, firsts, which = np.unique(self.stratum, return_index=True, return_inverse=True)
            totals = np.add.reduceat(means, firsts, axis=1)[:, which]
            squares = (means - share * totals) ** 2 / (1 - share)
            squares, noise = squares[:, share < 1], noise[:, share < 1]
            total = squares.sum(axis=1)
            excess = total - (1 + 1 / self.replicates) * noise.sum(axis=1)
            # Satterthwaite's rule: a sum that a few people dominate is itself uncertain.
            freedom = 3 / ((squares / total[:, None]) ** 2).sum(axis=1)
        return Variance(np.maximum(excess, 0), np.where(total > 0, freedom, 3))

    def variance_of_class_sizes(self, changes: Matrix[Float64s]) -> Float64s:
        """What `variance` leaves out: the part from how many of the people are in each class."""
        changes = changes.reshape(len(changes), len(self.people), self.replicates)
        firsts = np.unique(self.stratum, return_index=True)[1]
        people = np.add.reduceat(self.people, firsts)
        with np.errstate(all="ignore"):
            means = np.nan_to_num(changes.mean(axis=2), posinf=0, neginf=0)
        totals = np.add.reduceat(means, firsts, axis=1)
        each = totals / people - totals.sum(axis=1, keepdims=True) / people.sum()
        return each**2 @ people


def halves(values: Array) -> Int32s:
    """A quantity cut at its median, to stand in for classes."""
    return (values > np.median(values)).astype(np.int32)


def overlaps(H: Hypergraph, probes: int, rng: np.random.Generator) -> Overlaps:
    """Estimated from up to `probes` evenly spaced edges of each size."""
    edges = H.layout.size_counts
    sums, marked = np.zeros((len(edges), 3)), np.zeros(H.num_nodes, np.bool_)
    _add_overlaps(edges, members_by_size(H), probes, rng.random(), marked, sums)
    first, second, parallel = sums.T
    probed = np.clip(edges, 1, probes)
    chance = first / (probed * np.maximum(edges - 1, 1))
    shared = second / np.maximum(first, 1) - chance
    return Overlaps(np.maximum(shared, 1), 1 + parallel / probed)


def _groups(
    active: Bools, classes: Int32s, most: int, rng: np.random.Generator
) -> tuple[Int32s, Int32s, Int64s]:
    """Each node's stratum and group, with idle nodes after the last, and each group's stratum."""
    nodes = rng.permutation(np.flatnonzero(active))
    per_group = max(len(nodes) / most, 1)
    large = np.bincount(classes[nodes]) >= _FEWEST_GROUPS_OF_A_CLASS * per_group
    strata = np.zeros(len(active), np.int32)
    strata[nodes] = (np.cumsum(large) * large)[classes[nodes]]
    nodes = nodes[np.argsort(strata[nodes], kind="stable")]
    sizes = np.bincount(strata[nodes])
    counts = np.maximum(sizes // per_group, sizes > 0).astype(np.int64)
    own, group = strata[nodes], np.full(len(active), counts.sum(), np.int32)
    group[nodes] = offsets(counts)[own] + np.arange(len(nodes)) % counts[own]
    return strata, group, np.repeat(np.arange(len(counts)), counts)


def _places(H: Hypergraph, group: Int32s, groups: int, chances: Float64s, key: Key) -> Rows:
    """The edges that each group loses, by their places in order of size.

    A group loses each of its edges with the chance for that size, and the same ones every time.
    """
    edges = H.layout.size_counts
    sizes, owners = np.arange(len(edges)), group[members_by_size(H)]
    coins = item_generator(key).random(len(owners), np.float32)
    owners[coins >= np.repeat(chances.astype(np.float32), sizes * edges)] = groups
    return transpose(Rows(offsets(np.repeat(sizes, edges)), owners), groups + 1)


@kernel
def _draw_substitutes(
    rows: Rows,
    by_size: Rows,
    places: Int32s,
    strata: Int32s,
    own: int,
    alike: Float64s,
    key: Key,
    taken: Out[Bools],
    substitutes: Out[Int32s],
) -> None:
    """Distinct edges, as the lost ones are, and as many of each size.

    The first of a size are those of random members of stratum `own`. Each lost edge has such a
    member, so there are enough.
    """
    stream, stop = open_stream(key, 0), 0
    for size in range(len(by_size.indptr) - 1):
        start, edges = stop, by_size.values[by_size.indptr[size] : by_size.indptr[size + 1]]
        while stop < len(places) and places[stop] < by_size.indptr[size + 1]:
            stop += 1
        place, last_alike = start, start + alike[size] * (stop - start) - 0.5
        while place < stop:
            edge = edges[below(stream, len(edges))]
            fits = not taken[edge]
            if fits and place < last_alike:
                fits = strata[rows.values[rows.indptr[edge] + below(stream, size)]] == own
            if fits:
                taken[edge], substitutes[place] = True, edge
                place += 1


@kernel
def _substitute(rows: Rows, lost: Int32s, substitutes: Int32s, members: Out[Int32s]) -> None:
    for index in range(len(lost)):
        target, source = rows.indptr[lost[index]], rows.indptr[substitutes[index]]
        for place in range(rows.indptr[lost[index] + 1] - target):
            members[target + place] = rows.values[source + place]


@kernel
def _add_overlaps(
    size_counts: Int64s,
    pool: Int32s,
    probes: int,
    shift: float,
    marked: Out[Bools],
    sums: Out[Matrix[Float64s]],
) -> None:
    """By size, over pairs of a probe and another edge: overlaps, their squares, and whole ones."""
    base = 0
    for size in range(1, len(size_counts)):
        edges = size_counts[size]
        probed = min(edges, probes)
        for step in range(probed):
            probe = (step * edges + int(shift * edges)) // probed
            members = pool[base + probe * size : base + (probe + 1) * size]
            for node in members:
                marked[node] = True
            for edge in range(edges):
                overlap = 0
                for offset in range(size):
                    overlap += marked[np.uint32(pool[np.uint64(base + edge * size + offset)])]
                if overlap > 0 and edge != probe:
                    sums[size, 0] += overlap
                    sums[size, 1] += overlap * overlap
                    sums[size, 2] += overlap == size
            for node in members:
                marked[node] = False
        base += edges * size
