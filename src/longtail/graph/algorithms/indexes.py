"""Structures that answer later questions about paths."""

__all__: list[str] = []
