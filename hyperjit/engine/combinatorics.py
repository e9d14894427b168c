"""Binomial coefficients in log space."""

import numpy as np
from numpy.typing import ArrayLike

from hyperjit.engine.arrays import Float64s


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
