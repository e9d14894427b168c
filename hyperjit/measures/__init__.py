"""Functions from a hypergraph to a result, one module per family."""

__all__: list[str] = []
