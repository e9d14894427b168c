"""Arithmetic in which an undefined value is NaN, with no warning."""

from typing import Any

import numpy as np

from hyperjit.engine.arrays import Float64s


def quotient(numerator: Any, denominator: Any) -> Any:
    with np.errstate(all="ignore"):
        return np.true_divide(numerator, denominator)


def defined_mean(scores: Float64s) -> float:
    """The mean of the scores that are not NaN."""
    defined = scores[scores == scores]
    return float(quotient(defined.sum(), len(defined)))
