"""The logistic regression on the comparisons, all of which the data wins, by Newton's method."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hyperjit.engine.arrays import Array, Bools, Float64s, Matrix
from hyperjit.engine.threads import run
from hyperjit.models.choice.comparisons import Comparisons

_MOST_STEPS, _MANY_ROWS, _ROWS_EACH, _HEAD = 100, 200_000, 2000, 16
_COLLINEAR = 1e-9


class Logit(NamedTuple):
    """The maximum. Coefficients that cannot be estimated are marked.

    Those that are constant, or redundant given earlier ones, stay at 0. Those that are separated
    were still growing when the likelihood had stopped.
    """

    theta: Float64s
    information: Matrix[Float64s]
    constant: Bools
    redundant: Bools
    separated: Bools

    @property
    def free(self) -> Bools:
        return ~(self.constant | self.redundant)


def maximise(
    batches: Sequence[Comparisons], wanted: Bools, threads: int | None, ridge: Any = 0.0
) -> Logit:
    """Fit the `wanted` coefficients, with the others held at 0.

    `ridge` penalises half the square of each coefficient, and counts in the information.
    """
    theta, reach = np.zeros((2, len(wanted)))
    if sum(batch.x.shape[1] for batch in batches) > max(_MANY_ROWS, _ROWS_EACH * len(wanted)):
        rough = maximise(_heads(batches), wanted, threads, ridge)
        theta = theta if rough.separated.any() else rough.theta
    for columns, x, _ in batches:
        reach[columns] = np.maximum(reach[columns], np.maximum(x.max(axis=1), -x.min(axis=1)))
    gradient, information = derivatives(batches, theta, threads)
    constant = ~wanted | (reach == 0)
    redundant = _redundant(information, ~constant & (theta == 0), theta != 0)
    free, last_move = ~(constant | redundant), math.inf
    for _ in range(_MOST_STEPS):
        gradient, information = gradient - ridge * theta, information + ridge * np.eye(len(theta))
        step = solve(information, free, gradient)
        moves, gain = abs(step) * reach, gradient @ step  # in log odds, and in log likelihood
        if moves.max() < 0.02 or (gain < 1e-10 and moves.max() < last_move / 2):
            return Logit(theta + step, information, constant, redundant, np.zeros_like(free))
        separated = moves > 0.02 * moves.max()
        if gain < 3e-5 * np.count_nonzero(moves > 0.02) and moves.max() > 0.8 * last_move:
            break
        gradient, information = derivatives(batches, theta + step, threads)
        while (gradient - ridge * (theta + step)) @ step < 0 and abs(step) @ reach > 1:
            step /= 2  # it went past the top, and perhaps far
            gradient, information = derivatives(batches, theta + step, threads)
        theta, last_move = theta + step, moves.max()
    return Logit(theta, information, constant, redundant, separated)


def residuals(batch: Comparisons, theta: Float64s) -> Array:
    """For each comparison, the chance of the arrangement that the data does not have."""
    odds = theta[batch.columns].astype(np.float32) @ batch.x
    np.exp(np.minimum(odds, 80, out=odds), out=odds)
    odds += 1
    return np.reciprocal(odds, out=odds)


def derivatives(
    batches: Sequence[Comparisons], theta: Float64s, threads: int | None
) -> tuple[Float64s, Matrix[Float64s]]:
    """The gradient of the log likelihood, and minus its Hessian."""

    def of_batch(index: int) -> tuple[Float64s, Matrix[Float64s]]:
        x, chances = batches[index].x.astype(np.float64), residuals(batches[index], theta)
        weighted = x * (chances * (1 - chances))
        return x @ chances, products(weighted, x)

    gradient, information = np.zeros(len(theta)), np.zeros((len(theta), len(theta)))
    parts = run(of_batch, len(batches), threads=threads)
    for (columns, _, _), (first, second) in zip(batches, parts, strict=True):
        gradient[columns] += first
        information[columns[:, None], columns] += second
    return gradient, information


def products(left: Matrix[Float64s], right: Matrix[Float64s]) -> Matrix[Float64s]:
    """`left @ right.T`, which BLAS is slow at when there are only a few long rows."""
    return np.vecdot(left[:, None], right) if len(left) < 8 else left @ right.T


def solve(information: Matrix[Float64s], free: Bools, right: Float64s) -> Float64s:
    """The inverse among the free coefficients, and 0 for the others, times a vector or a matrix."""
    scale = np.sqrt(information.diagonal()[free]).clip(1e-100)
    scaled = information[np.ix_(free, free)] / np.outer(scale, scale) + 1e-13 * np.eye(len(scale))
    found = np.zeros(right.shape)
    found[free] = (np.linalg.solve(scaled, (right[free].T / scale).T).T / scale).T
    return found


def _heads(batches: Sequence[Comparisons]) -> list[Comparisons]:
    """A small share of the comparisons, on which the first steps are cheap."""
    by_block: dict[bytes, list[Comparisons]] = {}
    for batch in batches:
        by_block.setdefault(batch.columns.tobytes(), []).append(batch)
    return [
        some[0]._replace(
            x=np.hstack([batch.x[:, : 1 + batch.x.shape[1] // _HEAD] for batch in some])
        )
        for block in by_block.values()
        for some in (block[at : at + _HEAD] for at in range(0, len(block), _HEAD))
    ]


def _redundant(information: Matrix[Float64s], doubtful: Bools, independent: Bools) -> Bools:
    """Mark each doubtful column that the independent ones and the earlier ones explain."""
    left, redundant = information.copy(), np.zeros_like(doubtful)
    for column in (*np.flatnonzero(independent), *np.flatnonzero(doubtful)):
        if left[column, column] <= _COLLINEAR * information[column, column]:
            redundant[column] = doubtful[column]
        else:
            tied = np.flatnonzero(left[column])
            pivot = left[column, tied]
            left[np.ix_(tied, tied)] -= np.outer(pivot, pivot / left[column, column])
    return redundant
