"""Files and other libraries' objects, one module per format."""

from hyperjit.io.formats import read, write

__all__ = ["read", "write"]
