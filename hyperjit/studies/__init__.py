"""Ways to combine any measure with any model."""

__all__: list[str] = []
