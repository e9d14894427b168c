"""Growth by copying earlier edges."""

__all__: list[str] = []
