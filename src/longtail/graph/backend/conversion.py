"""A NetworkX graph as arrays, and results as NetworkX's objects.

Each node's id is its position in the graph, so any hashable node will do, and ties that go to the
least id go to the earliest node. Edges are in the order of `G.edges`.
"""

import functools
import struct
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from longtail.graph.backend.refusals import decline, require
from longtail.graph.backend.rows import INTEGERS, Attributes, Rows, values_in
from longtail.graph.flash.types import EDGE, VERTEX
from longtail.graph.graph import Graph
from longtail.graph.store.inputs.columns import as_numpy
from longtail.graph.store.joining import pair_keys
from longtail.graph.store.snapshot import GraphSnapshot, Numbers
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Flags

Node = Hashable

#: Up to this, sums of integers are exact even as floats.
_EXACT = 2**53
_FLOATS = {float, np.float64}
#: So many nodes are sought in the list of nodes, which is quicker than making a dictionary of it.
_FEW_SOUGHT = 2


class _Edges(NamedTuple):
    sources: Numbers
    targets: Numbers
    #: By arc, its neighbour.
    neighbours: Numbers
    #: An undirected edge is an arc in the rows of both its ends, and counts in the earlier one.
    is_first: Flags | None


class Converted:
    """A graph's nodes and edges. Their attributes stay in `source`, and are read at each call.

    The edges are converted when first needed, so a function can decline before that costs anything.
    """

    def __init__(self, source: Any) -> None:
        self.source, self._rows = source, Rows(source)
        self.nodes = self._rows.nodes
        self.directed, self.is_multi = source.is_directed(), source.is_multigraph()
        #: The last weights that were read, and by `reverse` the graphs that have them.
        self._weights: tuple[Array, dict[bool, Graph[pa.Table]]] = np.empty(0), {}
        self._has_read_weights, self._sought = False, 0

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def is_stale(self) -> bool:
        """NetworkX keeps its cache if a method such as `add_edges_from` fails halfway."""
        return len(self.source) != len(self) or self._rows.has_changed

    def _owners(self) -> Numbers:
        """By arc, the node whose row it is in."""
        return np.arange(len(self), dtype=np.int32).repeat(np.diff(self._rows.offsets))

    @functools.cached_property
    def _edges(self) -> _Edges:
        sources, neighbours = self._owners(), self._rows.neighbours()
        targets, is_first = neighbours, None
        if not self.directed:
            is_first = sources <= targets
            firsts = is_first.nonzero()[0]  # Unlike a mask, this needs no branch for each arc.
            sources, targets = sources.take(firsts), targets.take(firsts)
        if self.is_multi:
            by_key = chain.from_iterable(self._rows.entries(is_first))
            counts = np.fromiter(map(len, by_key), np.int64, len(sources))
            sources, targets = sources.repeat(counts), targets.repeat(counts)
        return _Edges(sources, targets, neighbours, is_first)

    @property
    def has_edges_ready(self) -> bool:
        return "_edges" in vars(self)

    @property
    def sources(self) -> Numbers:
        return self._edges.sources

    @property
    def targets(self) -> Numbers:
        return self._edges.targets

    @functools.cached_property
    def is_ascending(self) -> bool:
        """Whether each node's neighbours are in the order of the nodes."""
        return bool(((np.diff(self._edges.neighbours) > 0) | (np.diff(self._owners()) > 0)).all())

    @functools.cached_property
    def graph(self) -> Graph[pa.Table]:
        """The graph without weights."""
        return graph_of(len(self), self.sources, self.targets, directed=self.directed)

    def number(self, node: Node) -> int:
        """Return a node's id. For one that the graph lacks, NetworkX has an error."""
        require(node in self.source)
        self._sought += 1
        # Other kinds of node may have a way of their own to compare.
        if self._sought <= _FEW_SOUGHT and self._rows.kinds | {type(node)} <= {int, str}:
            return self.nodes.index(node)
        return self._rows.positions[node]

    @functools.cached_property
    def _attribute_batches(self) -> list[list[Attributes]]:
        """Each edge's own dictionary, in which any later assignment shows."""
        return list(self._rows.attributes(self._edges.is_first))

    def attributes(self) -> list[Attributes]:
        """Return each edge's own dictionary."""
        return list(chain.from_iterable(self._attribute_batches))

    @functools.cached_property
    def keys(self) -> list[Hashable]:
        """Each edge's key, in a multigraph."""
        by_key = chain.from_iterable(self._rows.entries(self._edges.is_first))
        return list(chain.from_iterable(by_key))

    def edge_values(self, name: Any, default: Any) -> Iterator[list[Any]]:
        """Return an attribute of every edge, in batches."""
        decline(callable(name), "a function for a weight")
        # Keeping the dictionaries takes time, which only a graph that is used again repays.
        batches = (
            self._attribute_batches
            if self._has_read_weights
            else self._rows.attributes(self._edges.is_first)
        )
        self._has_read_weights = True
        return (values_in(batch, name, default) for batch in batches)

    def _has_attributes(self) -> bool:
        batches = self._attribute_batches if self._has_read_weights else self._rows.attributes()
        found = any(map(any, batches))
        self._has_read_weights |= not found
        return found

    def weighted(self, name: Any, *, default: Any = 1, reverse: bool = False) -> Graph[pa.Table]:
        """Return the graph with an attribute as its `weight`. With None, each edge weighs 1.

        NetworkX does not clear its cache for `G[u][v]["weight"] = 2`. So the weights are read
        again, and the graph that has them is kept only if they are the same.
        """
        decline(callable(name), "a function for a weight")
        plain = self._reversed if reverse and self.directed else self.graph
        if default == 1 and (name is None or not self._has_attributes()):
            return plain
        weights, (last, graphs) = as_numbers(self.edge_values(name, default)), self._weights
        if weights.dtype != last.dtype or not np.array_equal(weights, last):
            self._weights = _, graphs = weights, {}
        if reverse not in graphs:
            is_plain = weights.dtype == np.int64 and (weights == 1).all()
            graphs[reverse] = plain if is_plain else with_columns(plain, {"weight": weights})
        return graphs[reverse]

    @functools.cached_property
    def _reversed(self) -> Graph[pa.Table]:
        return graph_of(len(self), self.targets, self.sources, directed=True)

    def degrees(self) -> Array:
        """Return by node how many ends of edges it has. A self-loop has two."""
        return np.bincount(np.r_[self.sources, self.targets], minlength=len(self))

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
        order = stable_order(labels)
        nodes, starts = self.named(order), np.flatnonzero(np.diff(labels[order], prepend=-1))
        return [set(nodes[start:end]) for start, end in pairwise([*starts.tolist(), len(nodes)])]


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


def as_numbers(batches: Iterable[list[Any]]) -> Array:
    """Return finite int64 or float64. With any other number, our arithmetic is not Python's."""
    kinds: set[type] = set()
    packed = bytearray()
    for values in batches:
        kinds.update(map(type, values))
        decline(not kinds <= INTEGERS | _FLOATS, "values other than integers and floats")
        try:
            packed += struct.Struct(f"{len(values)}d").pack(*values)
        except struct.error:  # An integer is too great for a float.
            packed += struct.pack("d", np.inf)
    numbers = np.frombuffer(packed)
    decline(not np.isfinite(numbers).all(), "values that are huge, infinite or NaN")
    if not kinds <= _FLOATS:
        decline(np.abs(numbers).sum() >= _EXACT, "integers with so great a sum")
    return numbers.astype(np.int64) if kinds <= INTEGERS else numbers


def array(column: pa.ChunkedArray) -> Array:
    """View a column of numbers. A null's place holds any value."""
    return as_numpy(arrow.single(column)) if len(column) else np.empty(0, np.int64)


def stable_order(keys: Array) -> Array:
    """Return the positions in the order of their keys. NumPy sorts short integers by radix."""
    is_short = keys.dtype.kind == "i" and np.abs(keys).max(initial=0) < 2**15
    return (keys.astype(np.int16) if is_short else keys).argsort(kind="stable")


def only_value(table: pa.Table) -> Any:
    """Return the value in a table's first row and last column."""
    return table.column(table.num_columns - 1)[0].as_py()


def draw_seed(random: Any) -> int:
    """Return a seed from the generator that NetworkX has made of a function's `seed`."""
    return int(random.randrange(2**31))
