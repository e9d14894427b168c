"""Plots and the report."""

from hyperjit.views.plotting import plot

__all__ = ["plot"]
