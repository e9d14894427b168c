"""What hyperjit raises and warns of."""

import sys
import warnings


class HyperjitError(Exception):
    """The base of all our errors."""


class InputError(HyperjitError, ValueError):
    """An argument or a file is malformed."""


class InfeasibleError(HyperjitError, ValueError):
    """The input is well formed, but what it asks for does not exist."""


class LimitError(HyperjitError, ValueError):
    """The expected output or work is past a stated limit."""


class ConvergenceError(HyperjitError, RuntimeError):
    """An iteration did not reach its tolerance."""


class HyperjitWarning(UserWarning):
    """Something was changed or left out on the way to a result."""


def warn(message: str) -> None:
    """Warn, pointing at the user's line rather than ours."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("hyperjit."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, HyperjitWarning, stacklevel=level)
