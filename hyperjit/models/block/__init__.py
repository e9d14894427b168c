"""Models in which classes or memberships set the chance of an edge."""

__all__: list[str] = []
