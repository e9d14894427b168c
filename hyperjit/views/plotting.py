"""The one way in to every plot."""

import inspect
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any

from hyperjit.core.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot(result: Any, ax: "Axes | None" = None, **options: Any) -> "Axes":
    """Draw any result, a small hypergraph or a fitted model, and return the axes.

    Without `ax`, it makes a new figure. The options depend on what is drawn, such as `size=` for a
    table by size and type; an unknown one raises an error that lists them.
    """
    from matplotlib.axes import Axes

    from hyperjit.views import plots

    for module in iter_modules(plots.__path__, f"{plots.__name__}."):
        import_module(module.name)
    draw, kind = plots.draw.dispatch(type(result)), type(result).__name__
    if draw is plots.draw.dispatch(object):
        draw(result, ax)  # says that there is no plot
    known = list(inspect.signature(draw).parameters)[2:]
    if unknown := options.keys() - known:
        listed = ", ".join(known) or "none"
        raise InputError(f"the plot of a {kind} has no option {min(unknown)}; it has {listed}")
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    elif not isinstance(ax, Axes):
        raise InputError(f"ax must be one set of Matplotlib axes, not {ax!r:.60}")
    draw(result, ax, **options)
    return ax
