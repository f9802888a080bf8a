"""The FLASH programs for what NetworkX defines otherwise than the catalogue does."""

import functools
from pathlib import Path

import numpy as np
import pyarrow as pa

from longtail.graph.flash.translating import OwnProgram
from longtail.graph.graph import Graph
from longtail.kernels.arrays import Array


@functools.cache
def _program(name: str) -> OwnProgram:
    return OwnProgram((Path(__file__).parent / f"{name}.flash").read_text("utf-8"))


def pagerank(
    graph: Graph[pa.Table], shares: list[Array], *, damping: float, max_iter: int, tolerance: float
) -> pa.Table:
    """Return `id` and `score`. The `shares` are the program's three distributions."""
    parameters = {"damping": damping, "max_iter": max_iter, "tolerance": tolerance}
    return graph.run(_program("pagerank"), {**parameters, "shares": np.concatenate(shares)})


def label_propagation(graph: Graph[pa.Table], colours: Array) -> pa.Table:
    """Return `id` and `community`, which is its least id."""
    return graph.run(_program("label_propagation"), {"colours": colours})


def run_examples() -> None:
    """Run each program once, so that `warming` finds its kernels."""
    graph = Graph.from_edges([0], [1])
    pagerank(graph, [np.full(2, 0.5)] * 3, damping=0.5, max_iter=9, tolerance=0.1)
    label_propagation(graph, np.arange(2))
