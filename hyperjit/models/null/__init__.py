"""Models that keep some of the data's structure and randomise the rest."""

__all__: list[str] = []
