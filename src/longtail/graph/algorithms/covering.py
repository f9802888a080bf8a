"""Sets and colourings that cover or separate all vertices or edges."""

__all__: list[str] = []
