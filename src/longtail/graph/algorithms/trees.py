"""Algorithms on trees."""

__all__: list[str] = []
