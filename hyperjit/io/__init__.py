"""Files and other libraries' objects, one module per format."""

__all__: list[str] = []
