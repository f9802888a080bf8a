"""Depth-first search, orders and cycles."""

__all__: list[str] = []
