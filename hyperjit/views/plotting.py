"""The one way in to every plot."""

from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot(result: Any, ax: "Axes | None" = None, **options: Any) -> "Axes":
    """Draw any result, on `ax` or on a new figure, and return the axes."""
    from hyperjit.views import plots

    for module in iter_modules(plots.__path__, f"{plots.__name__}."):
        import_module(module.name)
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    plots.draw(result, ax, **options)
    return ax
