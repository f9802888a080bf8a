"""Dense and chosen parts of a graph."""

__all__: list[str] = []
