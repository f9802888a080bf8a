"""Puzzles that are searches of a graph of states."""

__all__: list[str] = []
