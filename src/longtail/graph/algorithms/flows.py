"""Flows and cuts."""

__all__: list[str] = []
