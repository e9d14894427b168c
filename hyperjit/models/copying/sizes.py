"""What the model predicts for edge sizes and degrees. Arrays here are indexed by size, from 0."""

from collections.abc import Callable, Iterator
from functools import cached_property, reduce

import numpy as np

from hyperjit.core.errors import InfeasibleError, LimitError
from hyperjit.engine.arrays import Array, Float64s, Int64s, Matrix
from hyperjit.models.copying.step import Step, mean_count

LARGEST_SIZE = 2048
_SUBSTEPS = np.arange(1, 8)


class Inheritance:
    """How a parent's size and its share of given nodes pass to a child, for sizes up to `largest`.

    Under both rules a set of y of the parent's j nodes is kept with the chance
    `by_kept[y] * by_parent[j] * alpha^(y - 1) * (1 - alpha)^(j - y)`. So the nodes of interest and
    the other nodes thin out independently, and each map below is a product of small matrices.
    """

    def __init__(self, step: Step, largest: int) -> None:
        self.step, self.sizes = step, np.arange(largest + 1)
        self.by_parent, self.by_kept = step.factors(largest)

    @cached_property
    def thinning(self) -> Matrix[Float64s]:
        """[y, r]: the chance that y of r coins come up."""
        table, alpha = np.zeros((len(self.sizes),) * 2), self.step.alpha
        table[0, 0] = 1
        for coins in self.sizes[1:]:
            table[:, coins] = (1 - alpha) * table[:, coins - 1]
            table[1:, coins] += alpha * table[:-1, coins - 1]
        return table

    @cached_property
    def sharing(self) -> Matrix[Float64s]:
        """[k, h]: C(h, k) alpha^(k - 1) (1 - alpha)^(h - k), for k >= 1."""
        table = np.zeros_like(self.thinning)
        table[1:, 1:] = self.thinning[:-1, :-1] * self.sizes[1:] / self.sizes[1:, None]
        return table

    @cached_property
    def copying(self) -> Matrix[Float64s]:
        """[y, j]: the chance that y of j nodes are kept."""
        return self.by_kept[:, None] * self.sharing * self.by_parent

    @cached_property
    def adding(self) -> Matrix[Float64s]:
        """[i, y]: the chance that y kept nodes grow to i."""
        return self.shifts(np.convolve(self.step.beta, self.step.gamma))

    @cached_property
    def transition(self) -> Matrix[Float64s]:
        """[i, j]: the chance that a parent of size j has a child of size i."""
        return self.adding @ self.copying

    def shifts(self, law: Float64s) -> Matrix[Float64s]:
        from scipy.linalg import toeplitz

        column = np.pad(law, (0, len(self.sizes)))[: len(self.sizes)]
        return toeplitz(column, np.zeros(len(column)))

    def rest_kept(self, shared: int) -> Matrix[Float64s]:
        """[r, j]: the weight of keeping r of the parent's nodes besides `shared` given ones."""
        return _moved(self.thinning, shared) * self.by_parent

    def completed(self, shared: int) -> Matrix[Float64s]:
        """[i, r]: the weight of a child of size i, from `shared` given nodes and r other ones."""
        return _moved(self.adding * self.by_kept, -shared)

    def holders(self, shared: int) -> Matrix[Float64s]:
        """[i, j]: a parent of size j that holds `shared` given nodes has such a child of size i."""
        return self.sharing[shared, shared] * self.completed(shared) @ self.rest_kept(shared)

    def lost(self, law: Float64s) -> float:
        """The chance that a child outgrows the table, if its parent's size has this law."""
        tails = np.cumsum(np.convolve(self.step.beta, self.step.gamma)[::-1])[::-1]
        beyond = np.pad(tails[1:], (0, len(law)))[: len(law)]
        return float(beyond[::-1] @ (self.copying @ law))


def require_limit(step: Step, what: str) -> None:
    if step.alpha == 1:
        raise InfeasibleError(f"{what} does not exist: at alpha = 1, sizes have no stationary law")
    if mean_count(step.beta) == 0:
        raise InfeasibleError(
            f"{what} does not exist: beta adds no new nodes, so they stop growing"
        )


def size_law(step: Step) -> Float64s:
    """The stationary law: the fixed point of the transition, cut where it loses under 1e-12."""
    require_limit(step, "the limit of the size law")

    def solve(model: Inheritance) -> Float64s:
        count = len(model.sizes) - 1
        system = np.eye(count) - model.transition[1:, 1:] + 1 / count
        return np.r_[0, np.linalg.solve(system, np.full(count, 1 / count)).clip(0)]

    return _wide_enough(step, solve, 1)


def expected_size_law(step: Step, start: Int64s, num_edges: int) -> Float64s:
    """The expected share of each size among `num_edges` edges, from the start's size counts."""
    if mean_count(step.beta) == 0:
        raise InfeasibleError("sizes cannot be predicted: beta adds no new nodes, so they run out")

    def solve(model: Inheritance) -> Float64s:
        counts = np.pad(start, (0, len(model.sizes) - len(start))).astype(np.float64)
        steps = follow(lambda t, y: model.transition @ y / t, counts, start.sum(), [num_edges])
        return next(steps).clip(0) / num_edges

    return _wide_enough(step, solve, len(start))


def growth_rate(step: Step, shared: int, largest: int) -> float:
    """The edges that hold `shared` given nodes grow in number like t to this power."""
    matrix = Inheritance(step, largest + shared).holders(shared)[shared:, shared:]
    return float(np.linalg.eigvals(matrix).real.max())


def follow(
    change: Callable[[float, Array], Array], state: Array, time: int, stops: list[int]
) -> Iterator[Array]:
    """Yield the state at each stop, where a step from time t adds `change(t, state)`.

    The steps are Euler's method with step 1. So a long stretch is crossed in 1, 2, ..., 7 long
    steps, and the results are extrapolated, as a polynomial in the step's length, to length 1.
    """

    def cross(length: int, steps: int) -> Array:
        moved = state
        for done in range(steps):
            moved = moved + length / steps * change(time + length / steps * done, moved)
        return moved

    for stop in stops:
        while time < stop:
            length = min(max(time // 4, 1), stop - time)
            if length <= _SUBSTEPS.sum():
                state = cross(length, length)
            else:
                weights = enumerate(_lagrange_weights(length / _SUBSTEPS, 1), 1)
                state = reduce(np.add, (weight * cross(length, n) for n, weight in weights))
            time += length
        yield state


def trimmed(law: Float64s, tail: float) -> Float64s:
    """Without the last entries that add up to less than `tail`."""
    return law[: np.count_nonzero(np.cumsum(law[::-1]) >= tail)]


def _wide_enough(step: Step, solve: Callable[[Inheritance], Float64s], least: int) -> Float64s:
    largest = 16
    while largest <= LARGEST_SIZE:
        if largest >= least:
            law = solve(model := Inheritance(step, largest))
            if model.lost(law) < 1e-12 and abs(law.sum() - 1) < 1e-6:
                return trimmed(law / law.sum(), 1e-13)
        largest *= 2
    raise LimitError(
        f"this model has edges of more than {LARGEST_SIZE:,} nodes, the theory's limit"
    )


def _moved(matrix: Matrix[Float64s], columns: int) -> Matrix[Float64s]:
    """Moved right by that many columns (left if negative), with zeros coming in."""
    width = matrix.shape[1]
    padded = np.pad(matrix, [(0, 0), (max(columns, 0), max(-columns, 0))])
    return padded[:, :width] if columns >= 0 else padded[:, -width:]


def _lagrange_weights(nodes: Float64s, point: float) -> Float64s:
    others = ~np.eye(len(nodes), dtype=np.bool_)
    gaps = np.where(others, nodes[:, None] - nodes, 1)
    return np.where(others, (point - nodes) / gaps, 1).prod(axis=1)
