"""Sweeps over a model's parameters."""

from hyperjit.studies.sweep.study import sweep, sweep_sample

__all__ = ["sweep", "sweep_sample"]
