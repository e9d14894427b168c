"""The hypergraph, its labels, and the protocols that measures and results follow."""

from hyperjit.core.errors import (
    ConvergenceError,
    HyperjitError,
    HyperjitWarning,
    InfeasibleError,
    InputError,
    LimitError,
)
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.result import Result

__all__ = [
    "ConvergenceError",
    "Hypergraph",
    "HyperjitError",
    "HyperjitWarning",
    "InfeasibleError",
    "InputError",
    "LimitError",
    "Result",
]
