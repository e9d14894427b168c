"""Plots and the report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hyperjit.views.plotting import plot

__all__ = ["Report", "plot", "report"]

if TYPE_CHECKING:
    from hyperjit.views.reporting.build import Report, report
else:

    def __getattr__(name: str) -> Any:
        """The report imports every model, which a command that prints one table does not need."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("hyperjit.views.reporting.build"), name)
