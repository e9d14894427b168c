"""Plots and the report."""

from hyperjit.views.plotting import plot
from hyperjit.views.report.build import Report, report

__all__ = ["Report", "plot", "report"]
