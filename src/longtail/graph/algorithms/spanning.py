"""Trees that span a graph, or some of its vertices."""

__all__: list[str] = []
