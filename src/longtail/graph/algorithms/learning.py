"""Walks, embeddings and models on a graph."""

__all__: list[str] = []
