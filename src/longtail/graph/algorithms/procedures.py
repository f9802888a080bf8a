"""Each algorithm as a Cypher procedure: `CALL pagerank({types: ['paid']}) YIELD node, score`.

The one argument is a map of the function's own parameters, and of the keywords of
`Graph.subgraph`. The program's types tell which columns hold vertices.
"""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.errors import LongtailError, OptionError, TooLargeError
from longtail.graph import algorithms
from longtail.graph.algorithms.arguments import DirectionError, boolean
from longtail.graph.algorithms.catalogue import describe
from longtail.graph.flash import ir
from longtail.graph.flash.running import RunOptions
from longtail.graph.flash.translating import translate
from longtail.graph.flash.types import EDGE, VERTEX, Type, element_of, fields_of
from longtail.graph.graph import Graph
from longtail.graph.procedures import column_from, plain_value, vertices_of
from longtail.graph.query.access.compaction import compact
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.procedures.registry import Argument, Columns, Procedure, kinds, register
from longtail.graph.query.values.columns import Elements
from longtail.graph.query.values.objects import Edge, EvaluationError
from longtail.graph.store.selecting import Selection, keep
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs
from longtail.signatures import unknown_keyword

#: These columns name a group by its least vertex. They stay ids, which a property can hold.
_GROUPS = frozenset({"cluster", "community", "component", "group", "node"})
#: `core_hierarchy` has a column `node` of its own.
_TITLES = {"id": "node", "node": "node_"}
_VERTICES, _EDGES = {b"holds": b"vertices"}, {b"holds": b"edges"}


class _TypedGraph(Graph[pa.Table]):
    """A graph whose programs note, in their tables' schemas, which columns are its elements."""

    def run(self, program: str, parameters: Any = None, **options: Any) -> pa.Table:
        table: pa.Table = super().run(program, parameters, **options)
        if options.get("stream"):  # The algorithm is asking something for itself.
            return table
        stored = self._stored
        schema, target = stored.schema(parameters or {}), RunOptions().target(stored, 1)
        types: dict[str, Type] = {}
        for step in translate(program, schema, target).steps:  # It has just been cached.
            if isinstance(step.node, ir.Return) and isinstance(step.node.source, ir.Table):
                types |= step.node.source.columns
        fields = [field.with_metadata(_note(types[field.name])) for field in table.schema]
        return pa.table(table.columns, schema=pa.schema(fields))


def _note(kind: Type) -> dict[bytes, bytes]:
    if kind == EDGE:
        return _EDGES
    return _VERTICES if set(fields_of(element_of(kind))) == {VERTEX} else {}


def _call(function: Callable[..., Any], context: QueryContext, config: Any) -> Columns:
    """Run an algorithm on the graph as the query sees it."""
    name, given = function.__name__, plain_value(context, config or {})
    try:
        _check_names(function, given)
        graph, edges = _chosen_graph(context, given)
        if "pattern" in given:
            given["pattern"] = _pattern(given["pattern"], directed=graph.directed)
        options = context.options
        table = function(graph, engine=options.engine, compiled=options.compiled, **given)
    except TooLargeError:
        raise
    except LongtailError as error:
        if isinstance(error, DirectionError):
            cure = f"Put `directed: {str(error.directed).lower()}` in its map."
            error = DirectionError(error.directed, cure)
        raise EvaluationError(f"{name}() failed. {error}", "ProcedureError") from None
    columns = {}
    for field, values in zip(table.schema, table.columns, strict=True):
        column = column_from(values)
        if field.metadata == _VERTICES and field.name not in _GROUPS:
            column = vertices_of(context, column)
        elif field.metadata == _EDGES:
            column = Elements(Edge, edges[arrow.numbers(arrow.single(values), np.int64)])
        columns[_TITLES.get(field.name, field.name)] = column
    return columns


def _check_names(function: Callable[..., Any], given: dict[str, Any]) -> None:
    """Refuse a key that the algorithm lacks, and a map without one that it needs."""
    _, *own, _ = inspect.signature(function).parameters.values()
    known = [*(each.name for each in own), *Selection._fields, "directed"]
    for key in given:
        if key not in known:
            raise unknown_keyword("It", key, known, known)
    for each in own:
        if each.default is each.empty and each.name not in given:
            raise OptionError(f"It needs {{{each.name}: ...}}.")


def _chosen_graph(context: QueryContext, given: dict[str, Any]) -> tuple[_TypedGraph, Longs]:
    """Take out the keys that choose a part of the graph. Return it, and its edges in the query."""
    whole = compact(context.graph.finish())
    stored, edges = whole.stored, whole.edges
    graph = _TypedGraph._of(stored.snapshot)._derived(stored)
    if chosen := {key: given.pop(key) for key in Selection._fields if key in given}:
        kept_vertices, kept_edges = Selection(**chosen).flags(stored.snapshot)
        graph = graph._remade(keep(stored.snapshot, vertices=kept_vertices, edges=kept_edges))
        edges = edges[kept_edges]
    directed = given.pop("directed", None)
    if directed is not None and boolean("directed", directed) != graph.directed:
        graph = graph.to_directed(both_ways=False) if directed else graph.to_undirected()
    return graph, edges


def _pattern(given: Any, *, directed: bool) -> Graph[pa.Table]:
    """Make a graph of a list of edges, or of a map with `edges` and `vertices`."""
    parts = given if isinstance(given, dict) else {"edges": given}
    if "edges" not in parts or parts.keys() - {"edges", "vertices"}:
        raise OptionError("A pattern is a list of edges, or {edges: [...], vertices: [...]}.")
    tables = {key: _table_of(key, rows) for key, rows in parts.items()}
    return Graph.from_tables(tables["edges"], tables.get("vertices"), directed=directed)


def _table_of(name: str, rows: Any) -> Any:
    """Return a list of maps as columns. A list of pairs is a table of edges as it is."""
    if not isinstance(rows, list):
        raise OptionError(f"A pattern's {name} must be a list, such as [['a', 'b'], ['b', 'c']].")
    if not rows or not all(isinstance(row, dict) for row in rows):
        return rows
    return {key: [row.get(key) for row in rows] for key in {key for row in rows for key in row}}


def _register(function: Callable[..., Any]) -> None:
    prose, returns = describe(function)
    description = f"{prose}\n\nYields {returns.replace('`id`', '`node`')}"
    arguments = (Argument("config", kinds(dict), None),)
    register(Procedure(function.__name__, arguments, None, partial(_call, function), description))


for _name in algorithms.__all__:
    _register(getattr(algorithms, _name))
