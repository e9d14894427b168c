"""What the estimators share: the edges to fit, and SciPy's optimisers."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError, warn
from hyperjit.core.hypergraph import Hypergraph, checked_hypergraph
from hyperjit.engine.arrays import Float64s, Int32s
from hyperjit.engine.threads import progress_bar
from hyperjit.models.geometric.common.base import checked_sizes
from hyperjit.models.geometric.common.candidates import MAX_SIZE, distinct_edges
from hyperjit.models.geometric.common.likelihood import Cases, Link, bernoulli

_DEFAULT_SIZES = 4
_SHORT_ROUND = 10
_LEAST_TRUST = 1 / 128
"""Once noise has cut the limit on moves to this share, further rounds would move nothing."""
_LEAST_LOG_SCALE = -690.0


def edges_to_fit(
    H: Hypergraph, sizes: Any, repeats: bool = False, least: int = 2
) -> dict[int, Int32s]:
    """The distinct edges of each size: by default, of the four smallest sizes above 1."""
    H = checked_hypergraph(H).undirected
    if sizes is None:
        sizes = 2 + np.flatnonzero(H.layout.size_counts[2 : MAX_SIZE + 1])[:_DEFAULT_SIZES]
        sizes = sizes if len(sizes) else 2
    edges = {size: distinct_edges(H, size, repeats) for size in checked_sizes(sizes, least=least)}
    edges = {size: members for size, members in edges.items() if len(members)}
    if not edges:
        raise InputError(f"there are no edges to fit, of the sizes {checked_sizes(sizes, None, 1)}")
    if (used := sum(map(len, edges.values()))) < H.num_edges:
        warn(
            f"fitted to {used:,} of {H.num_edges:,} edges: "
            f"the distinct ones of size {', '.join(map(str, edges))}"
        )
    return edges


def node_degrees(edges: dict[int, Int32s], num_nodes: int) -> Float64s:
    members = np.concatenate([table.ravel() for table in edges.values()])
    return np.bincount(members, minlength=num_nodes).astype(np.float64)


class Optimiser:
    """Maximise by rounds of L-BFGS. Between rounds, the caller may draw fresh controls."""

    def __init__(self, exact: bool, max_iterations: int, tolerance: float) -> None:
        self._iterations = checks.integer("max_iterations", max_iterations, 1)
        self._tolerance = checks.number("tolerance", tolerance, 0)
        # A long climb on sampled controls would fit their noise, which also hides small gains.
        self._length, self._patience = (50, 1) if exact else (_SHORT_ROUND, 3)
        self._best, self._stalled, self._steps = -math.inf, 0, 0
        self._trust, self._least_kept = 1.0, -math.inf

    def trial(self) -> "Optimiser":
        """A search of one short round, by which to compare starts."""
        return Optimiser(False, min(self._iterations, _SHORT_ROUND), self._tolerance)

    def rounds(self) -> Iterator[None]:
        with progress_bar("fitting", self._iterations) as advance:
            for done in range(0, self._iterations, self._length):
                if self._stalled < self._patience and self._trust > _LEAST_TRUST:
                    self._steps = min(self._length, self._iterations - done)
                    yield
                    advance(self._steps)

    def climb(
        self,
        objective: Callable[..., Sequence[Any]],
        start: Sequence[Any],
        units: Sequence[Any],
        limit: float | None = None,
    ) -> list[Float64s]:
        """One round. `objective(*arrays)` gives its value, then its gradient by each array.

        `units` are steps in each array that change the value about equally. No entry moves by more
        than `limit`, which is kept by a tanh, since SciPy sets up its bounds one entry at a time.
        The limit halves whenever fresh controls bear out little of the last round's gain.
        """
        from scipy.optimize import minimize

        shapes = [np.shape(array) for array in start]
        cuts = np.cumsum([math.prod(shape) for shape in shapes])[:-1]

        def packed(arrays: Sequence[Any]) -> Float64s:
            pairs = zip(arrays, shapes, strict=True)
            return np.concatenate([np.broadcast_to(*pair).ravel() for pair in pairs])

        def moved(steps: Float64s) -> tuple[list[Float64s], Any]:
            """The arrays after the steps, and their derivatives by the steps."""
            moves, slopes = steps * unit, unit
            if limit is not None:
                shares = np.tanh(moves / (limit * self._trust))
                moves, slopes = limit * self._trust * shares, unit * (1 - shares**2)
            return list(map(np.reshape, np.split(origin + moves, cuts), shapes)), slopes

        def loss(steps: Float64s) -> tuple[float, Float64s]:
            arrays, slopes = moved(steps)
            value, *gradients = objective(*arrays)
            if not values and value < self._least_kept:
                self._trust /= 2
            values.append(value)
            return -value, -packed(gradients) * slopes

        origin, unit = packed(start), packed(units)
        values: list[float] = []
        options = {"maxiter": self._steps, "ftol": self._tolerance / 100, "maxcor": 6}
        found = minimize(loss, np.zeros(len(unit)), jac=True, method="L-BFGS-B", options=options)
        # Only a round's first value is free of the noise that the round goes on to fit.
        gained = values[0] - self._best > self._tolerance * abs(values[0])
        self._best, self._stalled = max(self._best, values[0]), 0 if gained else self._stalled + 1
        self._least_kept = values[0] + (-found.fun - values[0]) / 3
        return moved(found.x)[0]


def falling_root(
    function: Callable[[float], float],
    guess: float,
    low: float,
    high: float,
    tolerance: float = 1e-9,
) -> float:
    """Where a falling function crosses 0, or the end of the range that comes nearest to it."""
    from scipy.optimize import brentq

    function = cache(function)
    here = min(max(guess, low), high)
    step = 1.0 if function(here) > 0 else -1.0
    while (there := min(max(here + step, low), high)) != here:
        if function(there) * step <= 0:
            return brentq(function, here, there, xtol=tolerance)
        here, step = there, 2 * step
    return here


def best_scale(
    cases: list[Cases], size: int, scores: Callable[[Int32s], Float64s], high: float
) -> float:
    """The likeliest scale of a logistic link for one size, up to `high`."""
    scored = [(part, scores(part.members)) for part in cases if part.size == size]
    present = sum(min(part.present, len(part.members)) for part, _ in scored)
    most = sum(float(part.weights @ Link().chances(values)) for part, values in scored)

    def slope(log_scale: float) -> float:
        return sum(bernoulli(*pair, Link(math.exp(log_scale)))[2] for pair in scored)

    guess = math.log(present) - math.log(most + 1e-300)
    return min(math.exp(falling_root(slope, guess, _LEAST_LOG_SCALE, math.log(high))), high)


def shrinkage_for(scores: Float64s, weights: Float64s, wanted: float) -> float:
    """The factor on every score, from a half to 1, at which logistic chances add up to `wanted`.

    It is 1 if they reach that already, or if shrinking would not get them there.
    """

    def surplus(factor: float) -> float:
        return float(weights @ Link().chances(factor * scores)) - wanted

    return falling_root(surplus, 1, 0.5, 1) if surplus(0.5) > 0 else 1


def offset_for(scores: Float64s, weights: Float64s, link: Link, wanted: float) -> float:
    """What to add to every score, for the weighted chances to add up to `wanted`."""

    def shortfall(offset: float) -> float:
        return math.log(
            wanted / max(float(weights @ link.chances(scores + offset)), wanted * 1e-300)
        )

    top = float(scores.max())
    guess = math.log(wanted / (link.scale * weights @ np.exp(scores - top))) - top
    return falling_root(shortfall, guess, -750 - top, 750 - float(scores.min()), 1e-6)
