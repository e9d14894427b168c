"""Models defined by the process that builds them."""

__all__: list[str] = []
