"""Counts in log space, and arithmetic that takes an empty count without a warning."""

import numpy as np
from numpy.typing import ArrayLike

from hyperjit.engine.arrays import Array, Float64s, Int64s, Matrix


def log_binomials(population: ArrayLike, largest: int) -> Float64s:
    """log C(population, k) for k = 0..largest, along a new last axis; -inf where k is too large.

    A running sum keeps its accuracy at any population, which a difference of log-gammas does not.
    """
    taken = np.arange(largest)
    left = np.maximum(np.asarray(population, np.float64)[..., None] - taken, 0)
    logs = np.zeros((*left.shape[:-1], largest + 1))
    with np.errstate(divide="ignore"):
        np.cumsum(np.log(left / (taken + 1)), axis=-1, out=logs[..., 1:])
    return logs


def log_binomial(population: float, size: int) -> float:
    return float(log_binomials(population, size)[-1])


def log(values: Array) -> Float64s:
    """The logarithm, with -inf for 0 and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(values, dtype=np.float64)


def ratio(numerator: Array, denominator: Array) -> Float64s:
    """The quotient, or 0 where the denominator is not positive."""
    out = np.zeros(np.broadcast_shapes(np.shape(numerator), np.shape(denominator)))
    return np.divide(numerator, denominator, out=out, where=denominator > 0)


def log_ratio(log_numerator: Array, log_denominator: Array) -> Float64s:
    """`ratio`, in logarithms."""
    return log_numerator - np.where(log_denominator > -np.inf, log_denominator, np.inf)


def log_powers(totals: Float64s, largest: int) -> Matrix[Float64s]:
    """Entry [p, s] is the log of totals[p]^s / s!: the weight of s draws with replacement."""
    logs = np.zeros((len(totals), largest + 1))
    np.cumsum(log(totals)[:, None] - np.log(np.arange(1, largest + 1)), axis=1, out=logs[:, 1:])
    return logs


def log_orderings(sizes: Int64s) -> Float64s:
    """The log of each size's factorial."""
    return -log_powers(np.ones(1), int(sizes.max(initial=0)))[0, sizes]
