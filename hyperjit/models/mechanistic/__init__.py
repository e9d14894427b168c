"""Models defined by the process that builds them."""

from hyperjit.models.mechanistic.h3 import H3

__all__ = ["H3"]
