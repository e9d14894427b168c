"""Files and other libraries' objects, one module per format."""

from hyperjit.io.formats import read, write
from hyperjit.io.libraries.frames import (
    from_arrow,
    from_pandas,
    from_polars,
    to_arrow,
    to_pandas,
    to_polars,
)
from hyperjit.io.libraries.hypergraphx import from_hypergraphx, to_hypergraphx
from hyperjit.io.libraries.hypernetx import from_hypernetx, to_hypernetx
from hyperjit.io.libraries.networkx import from_networkx, to_networkx
from hyperjit.io.libraries.scipy import from_scipy, to_scipy
from hyperjit.io.libraries.xgi import from_xgi, to_xgi

__all__ = [
    "from_arrow",
    "from_hypergraphx",
    "from_hypernetx",
    "from_networkx",
    "from_pandas",
    "from_polars",
    "from_scipy",
    "from_xgi",
    "read",
    "to_arrow",
    "to_hypergraphx",
    "to_hypernetx",
    "to_networkx",
    "to_pandas",
    "to_polars",
    "to_scipy",
    "to_xgi",
    "write",
]
