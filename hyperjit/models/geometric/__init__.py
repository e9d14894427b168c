"""Models in which positions in a latent space set the chance of an edge."""

__all__: list[str] = []
