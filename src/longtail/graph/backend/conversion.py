"""A NetworkX graph as arrays, and results as NetworkX's objects.

Each node's id is its position in the graph, so any hashable node will do, and ties that go to the
least id go to the earliest node. Edges are in the order of `G.edges`. No Python code runs for each
edge but where attributes are read: the loops over NetworkX's dictionaries are built-in ones.
"""

import functools
import struct
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, compress, pairwise
from operator import iadd, methodcaller
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.graph.backend.refusals import decline, require
from longtail.graph.flash.types import EDGE, VERTEX
from longtail.graph.graph import Graph
from longtail.graph.store.inputs.columns import as_numpy
from longtail.graph.store.joining import pair_keys
from longtail.graph.store.snapshot import GraphSnapshot, Numbers
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Flags, Longs

Node = Hashable

#: Integer nodes are numbered through a table, if it needs at most so many places for each.
_SPARSEST_TABLE = 8
#: The neighbours in so many rows usually fit the processor's cache.
_ROWS_AT_ONCE = 64
#: Up to this, sums of integers are exact even as floats.
_EXACT = 2**53
_INTEGERS, _FLOATS = (int, np.int64, np.int32), (float, np.float64)
_values = methodcaller("values")


class _Edges(NamedTuple):
    sources: Numbers
    targets: Numbers
    #: An undirected edge is in the rows of both its ends, and counts in the earlier one.
    is_first: Flags
    #: Whether each node's neighbours are in the order of the nodes.
    is_ascending: bool


class Converted:
    """A graph's nodes and edges. Their attributes stay in `source`, and are read at each call.

    The edges are converted when first needed, so a function can decline before that costs anything.
    """

    def __init__(self, source: Any) -> None:
        self.source, self.nodes = source, list(source)
        self.directed, self.is_multi = source.is_directed(), source.is_multigraph()
        #: By node, the dictionary whose keys are its neighbours.
        self._rows = list(map(source._adj.__getitem__, self.nodes))
        if self._rows and type(self._rows[0]) is not dict:
            # A view filters its rows at each reading, and may count more than it lists.
            self._rows = [
                {node: dict(entry) if self.is_multi else entry for node, entry in row.items()}
                for row in self._rows
            ]
        self._size = self._measure()
        #: The last weights that were read, and by `reverse` the graphs that have them.
        self._weights: tuple[list[Any], dict[bool, Graph[pa.Table]]] = [], {}

    def __len__(self) -> int:
        return len(self.nodes)

    def _measure(self) -> tuple[int, int]:
        return len(self.source), sum(map(len, self._rows))

    @property
    def is_stale(self) -> bool:
        """NetworkX keeps its cache if a method such as `add_edges_from` fails halfway."""
        return self._measure() != self._size

    @functools.cached_property
    def _edges(self) -> _Edges:
        degrees = np.fromiter(map(len, self._rows), np.int64, len(self))
        owners = np.repeat(np.arange(len(self), dtype=np.int32), degrees)
        others = self._neighbours(len(owners))
        is_ascending = bool(((others[1:] > others[:-1]) | (owners[1:] > owners[:-1])).all())
        is_first = (owners <= others) | self.directed
        sources, targets = owners[is_first], others[is_first]
        if self.is_multi:
            counts = np.fromiter(map(len, self._entries(is_first)), np.int64, len(sources))
            sources, targets = sources.repeat(counts), targets.repeat(counts)
        return _Edges(sources, targets, is_first, is_ascending)

    @property
    def has_edges_ready(self) -> bool:
        return "_edges" in vars(self)

    @property
    def sources(self) -> Numbers:
        return self._edges.sources

    @property
    def targets(self) -> Numbers:
        return self._edges.targets

    @property
    def is_ascending(self) -> bool:
        return self._edges.is_ascending

    @functools.cached_property
    def graph(self) -> Graph[pa.Table]:
        """The graph without weights."""
        return graph_of(len(self), self.sources, self.targets, directed=self.directed)

    def _neighbours(self, count: int) -> Numbers:
        """Return the ids of all `count` neighbours in the rows.

        Looking each up in a dictionary would miss the processor's cache several times. An integer
        is its own code instead, and any other node is known by its hash, if no two nodes share one.
        """
        if set(map(type, self.nodes)) == {int}:
            least, most = min(self.nodes), max(self.nodes)
            if most - least < _SPARSEST_TABLE * len(self):
                table = np.empty(most - least + 1, np.int32)
                with suppress(struct.error):  # They are too great, or an edge names 1 as 1.0.
                    table[_codes([self.nodes], len(self)) - least] = np.arange(len(self))
                    numbers: Numbers = table[_codes(self._rows, count) - least]
                    return numbers
        hashes = arrow.column(_codes([self.nodes], len(self), hash))
        if count and len(hashes.unique()) == len(self):
            found = pc.index_in(arrow.column(_codes(self._rows, count, hash)), hashes)
            return arrow.numbers(found, np.int32)
        neighbours = chain.from_iterable(self._rows)
        return np.fromiter(map(self._positions.__getitem__, neighbours), np.int32, count)

    @functools.cached_property
    def _positions(self) -> dict[Node, int]:
        return dict(zip(self.nodes, range(len(self)), strict=True))

    def number(self, node: Node) -> int:
        """Return a node's id. For one that the graph lacks, NetworkX has an error."""
        require(node in self.source)
        return self._positions[node]

    def _entries(self, is_first: Flags) -> Iterator[Any]:
        """For each two neighbours, their edge's attributes, or in a multigraph those by key."""
        return compress(chain.from_iterable(map(_values, self._rows)), is_first.tobytes())

    @functools.cached_property
    def attributes(self) -> list[dict[Any, Any]]:
        """Each edge's own dictionary, in which any later assignment shows."""
        entries = self._entries(self._edges.is_first)
        return list(chain.from_iterable(map(_values, entries)) if self.is_multi else entries)

    @functools.cached_property
    def keys(self) -> list[Hashable]:
        """Each edge's key, in a multigraph."""
        return list(chain.from_iterable(self._entries(self._edges.is_first)))

    def edge_values(self, name: Any, default: Any) -> list[Any]:
        """Return an attribute of every edge."""
        decline(callable(name), "a function for a weight")
        return [each.get(name, default) for each in self.attributes]

    def weighted(self, name: Any, *, default: Any = 1, reverse: bool = False) -> Graph[pa.Table]:
        """Return the graph with an attribute as its `weight`. With None, each edge weighs 1.

        NetworkX does not clear its cache for `G[u][v]["weight"] = 2`. So the weights are compared
        with the last ones, and converted if they differ.
        """
        decline(callable(name), "a function for a weight")
        plain = self._reversed if reverse and self.directed else self.graph
        if default == 1 and (name is None or not any(self.attributes)):
            return plain
        values, (last, graphs) = self.edge_values(name, default), self._weights
        if values != last:
            self._weights = _, graphs = values, {}
        if reverse not in graphs:
            weights = as_numbers(values)
            is_plain = weights.dtype == np.int64 and (weights == 1).all()
            graphs[reverse] = plain if is_plain else with_columns(plain, {"weight": weights})
        return graphs[reverse]

    @functools.cached_property
    def _reversed(self) -> Graph[pa.Table]:
        return graph_of(len(self), self.targets, self.sources, directed=True)

    @functools.cached_property
    def has_loops(self) -> bool:
        return bool((self.sources == self.targets).any())

    @functools.cached_property
    def is_simple(self) -> bool:
        """Whether it has no self-loop, and no two edges with the same ends in either order."""
        if not (self.directed or self.is_multi):
            return not self.has_loops
        pairs = np.sort(pair_keys(self.sources, self.targets, directed=False))
        return not (self.has_loops or (pairs[1:] == pairs[:-1]).any())

    @functools.cached_property
    def _objects(self) -> Array:
        return np.fromiter(self.nodes, object, len(self))

    def named(self, numbers: Array | pa.ChunkedArray) -> list[Node]:
        """Return the nodes with these ids."""
        places = numbers if isinstance(numbers, np.ndarray) else array(numbers)
        return self._objects[places].tolist()  # type: ignore[no-any-return]

    def by_node(self, column: pa.ChunkedArray) -> dict[Node, Any]:
        """Return a column with a row for each vertex, by node."""
        return dict(zip(self.nodes, array(column).tolist(), strict=True))

    def edges(self) -> Iterator[tuple[Any, ...]]:
        """Return each edge as NetworkX names it: by its nodes, and in a multigraph its key."""
        keys = [self.keys] if self.is_multi else []
        return zip(self.named(self.sources), self.named(self.targets), *keys, strict=True)

    def pairs(self, table: pa.Table) -> Iterator[tuple[Node, Node]]:
        """Return each row's `source` and `target`, as nodes."""
        return zip(self.named(table["source"]), self.named(table["target"]), strict=True)

    def lists(self, column: pa.ChunkedArray) -> Iterator[list[Node]]:
        """Return each of a column's lists of ids, as nodes."""
        lists = arrow.single(column)
        nodes = self.named(as_numpy(lists.flatten())) if len(lists) else []
        ends = np.cumsum(as_numpy(lists.value_lengths())).tolist() if len(lists) else []
        return (nodes[start:end] for start, end in pairwise([0, *ends]))

    def groups(self, labels: Array) -> list[set[Node]]:
        """Return the set of nodes with each label, in the order of the labels."""
        order = np.argsort(labels, kind="stable")
        nodes, starts = self.named(order), np.flatnonzero(np.diff(labels[order], prepend=-1))
        return [set(nodes[start:end]) for start, end in pairwise([*starts.tolist(), len(nodes)])]


def _codes(rows: Sequence[Any], count: int, code: Callable[[Node], int] | None = None) -> Longs:
    """Return the `count` nodes in some rows as integers: their codes, or else themselves."""
    codes, filled = np.empty(count, np.int64), 0
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        # Listing nodes is so tight a loop that their cache misses overlap. Then they are at hand.
        nodes: list[Node] = functools.reduce(iadd, rows[start : start + _ROWS_AT_ONCE], [])
        values = nodes if code is None else map(code, nodes)
        codes[filled : filled + len(nodes)] = np.frombuffer(
            struct.Struct(f"{len(nodes)}q").pack(*values), np.int64
        )
        filled += len(nodes)
    return codes


def graph_of(count: int, sources: Numbers, targets: Numbers, *, directed: bool) -> Graph[pa.Table]:
    """Make a graph whose ids are from 0 to `count`, which need no numbering."""
    return Graph._of(GraphSnapshot(arrow.column(np.arange(count)), sources, targets, directed))


def with_columns(
    graph: Graph[pa.Table],
    of_edges: dict[str, Array | pa.Array],
    of_vertices: dict[str, Array] | None = None,
) -> Graph[pa.Table]:
    """Give a graph further properties, and keep its indexes."""
    stored = graph._stored
    stored.adjacency.forget_columns()  # Or each change of the weights would leave a copy behind.
    properties = {
        (domain, name): arrow.column(values) if isinstance(values, np.ndarray) else values
        for domain, some in ((EDGE, of_edges), (VERTEX, of_vertices or {}))
        for name, values in some.items()
    }
    return graph._derived(stored._replace(properties={**stored.properties, **properties}))


def as_numbers(values: list[Any]) -> Array:
    """Return finite int64 or float64. With any other number, our arithmetic is not Python's."""
    kinds = set(map(type, values))
    decline(not kinds <= {*_INTEGERS, *_FLOATS}, "values other than integers and floats")
    try:
        numbers = np.array(values, np.int64 if kinds <= {*_INTEGERS} else np.float64)
    except OverflowError:
        numbers = np.array([np.inf])
    decline(not np.isfinite(numbers).all(), "values that are huge, infinite or NaN")
    if not kinds <= {*_FLOATS}:
        decline(np.abs(numbers, dtype=np.float64).sum() >= _EXACT, "integers with so great a sum")
    return numbers


def array(column: pa.ChunkedArray) -> Array:
    """View a column of numbers. A null's place holds any value."""
    return as_numpy(arrow.single(column)) if len(column) else np.empty(0, np.int64)


def only_value(table: pa.Table) -> Any:
    """Return the value in a table's first row and last column."""
    return table.column(table.num_columns - 1)[0].as_py()


def draw_seed(random: Any) -> int:
    """Return a seed from the generator that NetworkX has made of a function's `seed`."""
    return int(random.randrange(2**31))
