"""The FLASH programs for what NetworkX defines otherwise than the catalogue does."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.graph.flash.translating import OwnProgram
from longtail.graph.graph import Graph
from longtail.kernels.arrays import Array


def _run(name: str, graph: Graph[pa.Table], **parameters: Any) -> pa.Table:
    text = (Path(__file__).parent / f"{name}.flash").read_text("utf-8")
    return graph.run(OwnProgram(text), parameters)


def pagerank(
    graph: Graph[pa.Table], shares: list[Array], *, damping: float, max_iter: int, tolerance: float
) -> pa.Table:
    """Return `id` and `score`. The `shares` are the program's `first`, `homes` and `exits`."""
    named = dict(zip(("first", "homes", "exits"), shares, strict=True))
    return _run("pagerank", graph, damping=damping, max_iter=max_iter, tolerance=tolerance, **named)


def label_propagation(graph: Graph[pa.Table], colours: Array) -> pa.Table:
    """Return `id` and `community`, which is its least id."""
    return _run("label_propagation", graph, colours=colours)


def run_examples() -> None:
    """Run each program once, so that `warming` finds its kernels."""
    graph = Graph.from_edges([0], [1])
    pagerank(graph, [np.full(2, 0.5)] * 3, damping=0.5, max_iter=9, tolerance=0.1)
    label_propagation(graph, np.arange(2))
