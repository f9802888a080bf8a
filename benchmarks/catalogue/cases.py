"""What the catalogue's benchmark runs: a case for each algorithm, on seeded graphs of any size."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from benchmarks.graphs import power_law, road_grid, simple


@dataclass
class Sample:
    """A graph, as each library holds it. Its ids are from 0, and its edges have a `weight`."""

    count: int
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    directed: bool = False
    vertex_properties: dict = field(default_factory=dict)
    edge_properties: dict = field(default_factory=dict)

    @functools.cached_property
    def hub(self):
        """The vertex at which most edges start."""
        return int(np.bincount(self.sources).argmax())

    @functools.cached_property
    def graph(self):
        import longtail as lt

        edges = {"source": self.sources, "target": self.targets, "weight": self.weights}
        vertices = pa.table({"id": np.arange(self.count), **self.vertex_properties})
        return lt.Graph.from_tables(
            pa.table(edges | self.edge_properties), vertices, directed=self.directed
        )

    @functools.cached_property
    def igraph(self):
        import igraph

        edges = np.stack([self.sources, self.targets], axis=1)
        return igraph.Graph(
            self.count, edges, self.directed, edge_attrs={"weight": self.weights.tolist()}
        )

    @functools.cached_property
    def networkit(self):
        """Without weights."""
        return self._networkit(weighted=False)

    @functools.cached_property
    def weighted_networkit(self):
        return self._networkit(weighted=True)

    def _networkit(self, weighted):
        import networkit as nk

        ends = self.sources.astype(np.uint64), self.targets.astype(np.uint64)
        edges = (self.weights.astype(float), ends) if weighted else ends
        return nk.GraphFromCoo(edges, self.count, weighted, self.directed, edgesIndexed=True)


class Run(NamedTuple):
    #: The timed call, which takes a sample.
    call: Callable[[Sample], Any]
    #: From its result, a number or an array that every contender must agree on.
    answer: Callable[[Any], Any] = len


class Case(NamedTuple):
    name: str
    make: Callable[[int], Sample]
    #: The larger number of vertices. The smaller is a tenth of it.
    size: int
    #: The power of the size by which the stated cost grows on these graphs, logarithms aside.
    growth: float
    ours: Run
    #: By `igraph` or `NetworKit`, or where they lack it, by `SciPy` or `NetworkX`.
    peers: dict[str, Run] = {}  # noqa: RUF012


def sparse(count, degree=10, directed=False):
    """A connected random graph: a path, and further edges between any two vertices."""
    rng = np.random.default_rng(count)
    path, more = rng.permutation(count), rng.integers(0, count, (2, count * (degree - 2) // 2))
    _, low, high, weights = simple(
        np.append(path[:-1], more[0]), np.append(path[1:], more[1]), count, rng
    )
    turned = rng.random(len(low)) < 0.5
    return Sample(
        count, np.where(turned, high, low), np.where(turned, low, high), weights, directed
    )


def directed(count):
    return sparse(count, directed=True)


def acyclic(count):
    made = sparse(count)
    order = np.random.default_rng(1).permutation(count)
    low, high = np.minimum(made.sources, made.targets), np.maximum(made.sources, made.targets)
    return Sample(count, order[low], order[high], made.weights, directed=True)


def social(count):
    """Uneven degrees and many triangles. The size is rounded to a power of two."""
    return Sample(*power_law(round(np.log2(count)), 6 * count))


def roads(count):
    return Sample(*road_grid(round(count**0.5)))


def tree(count, reach=20):
    """Each vertex hangs from one of the `reach` before it, so the tree is deep. The root is 0."""
    rng, children = np.random.default_rng(count), np.arange(1, count)
    parents = np.maximum(children - rng.integers(1, reach + 1, count - 1), 0)
    return Sample(count, parents, children, rng.uniform(0.01, 1, count - 1))


def bipartite(count, degree=6):
    """The lower half of the ids are one side."""
    rng, half = np.random.default_rng(count), count // 2
    ends = rng.integers(0, half, (2, half * degree))
    return Sample(*simple(ends[0], ends[1] + half, count, rng))
