"""What a partition is judged by, in the form that the Louvain moves take."""

import numpy as np

from hyperjit.engine.arrays import Array, Float64s, Int32s
from hyperjit.engine.combinatorics import log
from hyperjit.engine.rows import offsets, row_of_values
from hyperjit.measures.modularity import majority_chances
from hyperjit.models.communities.louvain import SHARES, Level, Objective, coarsened

_PSEUDO_COUNT = 1e-9


class Objectives:
    """For the data `level`, which has `edges[k]` edges of size k, counted with their weights."""

    def __init__(self, level: Level, edges: Float64s) -> None:
        self._level, self._all_edges = level, edges
        self._sizes = np.flatnonzero(edges[2:]) + 2
        self._edges = edges[self._sizes]
        self._present = (edges > 0) & (np.arange(len(edges)) > 1)
        self._starts = offsets(self._present * np.arange(1, len(edges) + 1))
        self._size = row_of_values(self._starts).astype(np.int64)
        self._inside = np.arange(self._starts[-1]) - self._starts[self._size]
        self._pairs = self._edges @ self._sizes / 2

    def projection(self, resolution: float) -> Objective:
        """Newman's modularity of the clique projection with weights 1 / (k - 1)."""
        rewards = self._inside * (self._inside - 1) / (2 * (self._size - 1))
        return self._objective(rewards, np.full(2, resolution * self._pairs))

    def resolution(self, labels: Int32s) -> float:
        """The one at which that modularity is the likelihood of a planted partition."""
        cut = coarsened(self._level, labels)
        edge = row_of_values(cut.edges.indptr)
        sizes = cut.sizes[edge].astype(np.float64)
        apart = cut.weights[edge] @ (cut.counts * (sizes - cut.counts) / (2 * (sizes - 1)))
        inside, outside = _rates(self._pairs, apart, cut.shares @ cut.shares)
        if inside <= outside * (1 + 1e-9):
            return 1.0
        return float((inside - outside) / np.log(inside / outside) / self._pairs)

    def modularity(self, tau: float) -> Objective:
        majority = 2 * self._inside > self._size
        rewards = majority * (self._inside / self._size) ** tau
        starts = offsets(self._present * ((np.arange(len(self._present)) + 1) // 2))
        weights = (rewards * self._all_edges[self._size])[majority]
        tax = [weights @ majority_chances(starts, share) for share in SHARES[:, None]]
        return self._objective(rewards, np.array(tax) / SHARES**2)

    def likelihood(self, labels: Int32s) -> tuple[float, Objective]:
        """The penalised gain over one community, and the objective at the rates that fit best."""
        level = coarsened(self._level, labels)
        cut: Array = np.bincount(level.sizes, level.weights, len(self._all_edges))[self._sizes]
        whole = self._edges - cut
        shares, repeats = np.unique(level.shares, return_counts=True)
        scaled = np.array([repeats @ (shares / shares[-1]) ** size for size in self._sizes])
        log_chance = np.log(scaled) + self._sizes * np.log(shares[-1])
        chance = np.exp(log_chance).clip(max=1)
        gain = 0.0
        for count, logs in ((whole, log_chance), (cut, log(1 - chance))):
            some = count > 1e-12 * self._edges
            gain += float(count[some] @ (np.log(count[some] / self._edges[some]) - logs[some]))

        inside, outside = _rates(self._edges, cut, chance)
        inside = np.maximum(inside, outside)  # a community attracts
        rewards = np.zeros(len(self._size))
        rewards[self._starts[self._sizes] + self._sizes] = np.log(inside / outside)
        tax = SHARES[:, None] ** (self._sizes - 2) @ (inside - outside)
        value = gain - len(labels) * np.log(len(level.shares))
        return float(value), self._objective(rewards, tax, len(labels))

    def _objective(self, rewards: Float64s, tax: Float64s, penalty: float = 0) -> Objective:
        fewest = np.bincount(self._size[rewards == 0], minlength=len(self._present))
        return Objective(self._starts, rewards, fewest, tax, float(penalty))


def _rates(edges: Float64s, cut: Float64s, chance: Float64s) -> tuple[Float64s, Float64s]:
    """Of edges within a community and of the others, kept finite where a count is 0."""
    prior = _PSEUDO_COUNT / edges
    inside = (np.maximum(edges - cut, 0) + _PSEUDO_COUNT) / (chance + prior)
    return inside, (cut + _PSEUDO_COUNT) / (np.maximum(1 - chance, 0) + prior)
