"""Paths and trees through given vertices."""

__all__: list[str] = []
