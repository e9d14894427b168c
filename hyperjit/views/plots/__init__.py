"""One module per family of results. Each registers its pictures with `draw`."""

from functools import singledispatch
from typing import Any

from matplotlib.axes import Axes

from hyperjit.core.errors import InputError


@singledispatch
def draw(result: Any, ax: Axes, **options: Any) -> None:
    """Draw a result or a fitted model on one set of axes."""
    raise InputError(f"there is no plot for a {type(result).__name__}")
