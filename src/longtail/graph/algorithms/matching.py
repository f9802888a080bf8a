"""Matchings."""

__all__: list[str] = []
