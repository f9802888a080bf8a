"""Procedures that are written in Python, on plain values and tables."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.errors import LongtailError, OptionError, TooLargeError
from longtail.graph.graph import Graph
from longtail.graph.live.versions import State
from longtail.graph.query.access.compaction import compact
from longtail.graph.query.evaluate import elements
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.registry import ANYTHING, kinds_of
from longtail.graph.query.procedures import registry
from longtail.graph.query.procedures.registry import Argument, Columns, Procedure, kinds
from longtail.graph.query.values.columns import (
    BOXED,
    ArrowColumn,
    Column,
    Elements,
    column_of,
    flatten,
)
from longtail.graph.query.values.objects import Edge, EvaluationError, Path, Vertex
from longtail.graph.query.values.parameters import from_python
from longtail.graph.query.values.temporal.arrays import to_standard
from longtail.graph.query.values.temporal.types import TEMPORAL
from longtail.graph.query.values.widening import widened
from longtail.kernels import arrow
from longtail.signatures import Function


def procedure(
    name: str, *, yields: Sequence[str] = (), vertices: Collection[str] = ()
) -> Callable[[Function], Function]:
    """Register a function as a procedure, which Cypher can `CALL` on any graph in this process.

    The function's parameters are the procedure's, and annotations such as `int` or `list[str]`
    are checked. A first parameter named `graph` gets a copy of the graph as the query sees it.
    The function gives a dictionary for each row, or else a table, a data frame or a dictionary of
    columns. Vertices go both ways as their ids.

    Args:
        name: Its name, such as `text.words`. It replaces any earlier procedure of that name.
        yields: The names of its columns. With none, it is called only for what it does.
        vertices: The columns that hold ids, or lists of ids, which the query gets as vertices.

    Returns:
        A decorator, which leaves the function as it is.

    Example:
        >>> @lt.procedure("text.words", yields=["word"])
        ... def words(text: str):
        ...     return [{"word": word} for word in text.split()]
        >>> lt.Graph().cypher("CALL text.words('long tail')").to_pydict()
        {'word': ['long', 'tail']}
    """
    if not isinstance(name, str) or not re.fullmatch(r"[^\W\d]\w*(\.[^\W\d]\w*)*", name):
        raise OptionError(f"A procedure needs a name such as 'text.words', not {name!r}.")
    titles = [yields] if isinstance(yields, str) else list(yields)
    of_vertices = {vertices} if isinstance(vertices, str) else set(vertices)
    if unknown := of_vertices - {*titles}:
        raise OptionError(f"The column {min(unknown)!r} is in `vertices`, but not in `yields`.")
    outputs = {each: kinds(Vertex, list) if each in of_vertices else ANYTHING for each in titles}

    def add(function: Function) -> Function:
        parameters = list(inspect.signature(function, eval_str=True).parameters.values())
        takes_graph = bool(parameters) and parameters[0].name == "graph"
        arguments = tuple(map(_argument, parameters[takes_graph:]))

        def run(context: QueryContext, *values: Any) -> Columns:
            given = [graph_of(context)] if takes_graph else []
            given += [plain_value(context, each) for each in values]
            try:
                found = _as_columns(function(*given), titles, context)
            except (TooLargeError, EvaluationError):
                raise
            except LongtailError as error:
                raise EvaluationError(f"{name}() failed. {error}", "ProcedureError") from None
            return {k: vertices_of(context, c) if k in of_vertices else c for k, c in found.items()}

        description = inspect.getdoc(function) or ""
        registry.find(name)  # A built-in one of this name must load first, to be replaced.
        registry.register(Procedure(name, arguments, outputs, run, description, is_stable=False))
        return function

    return add


def _argument(parameter: inspect.Parameter) -> Argument:
    """An argument with the types of its annotation, if those are all types of Cypher."""
    if parameter.kind not in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
        raise OptionError(f"A procedure's parameters go by position, and {parameter} does not.")
    wanted = kinds_of(parameter.annotation) | {NoneType}
    is_required = parameter.default is parameter.empty
    default = parameter.default if is_required else from_python(parameter.default)
    return Argument(parameter.name, wanted if wanted <= ANYTHING else ANYTHING, default)


def graph_of(context: QueryContext) -> Graph[pa.Table]:
    """The graph as a running query sees it, with its writes so far. Changing it affects nothing."""
    stored = compact(context.graph.finish()).stored
    graph: Graph[pa.Table] = Graph._of(State.of(stored))
    return graph


def plain_value(context: QueryContext, value: Any) -> Any:
    """A copy of a query's value for Python: a vertex is its id, and an edge or a path a map."""
    if isinstance(value, list):
        return [plain_value(context, each) for each in value]
    if isinstance(value, dict):
        return {key: plain_value(context, each) for key, each in value.items()}
    if isinstance(value, TEMPORAL):
        return to_standard(value)
    if isinstance(value, Path):
        items = plain_value(context, list(value.items))
        return {"vertices": items[::2], "edges": items[1::2]}
    if isinstance(value, Edge):
        source, target = plain_value(context, list(context.graph.ends_of(value)))
        own = {"id": elements.id_of(context, value), "type": elements.label(context, value)}
        properties = plain_value(context, elements.properties(context, value))
        return own | {"source": source, "target": target, "properties": properties}
    return elements.id_of(context, value) if isinstance(value, Vertex) else value


def column_from(values: Any) -> Column:
    """A column of an Arrow array, or of any values that a parameter may hold."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return ArrowColumn(widened(arrow.single(values)))
    return column_of(from_python(values))


def vertices_of(context: QueryContext, ids: Column) -> Column:
    """Turn a column of ids, or of lists of ids, into vertices. An unknown id is an error."""
    if (is_null := ids.nulls()).all():
        return ids
    if isinstance(ids.take(np.flatnonzero(~is_null)[:1]).values()[0], list):
        lists = flatten([each or [] for each in ids.values()])
        lists.items = vertices_of(context, lists.items)
        pairs = zip(lists.values(), is_null, strict=True)
        return column_of([None if gap else each for each, gap in pairs]) if is_null.any() else lists
    view, numbers = context.graph.view, np.full(len(ids), -1)
    if isinstance(ids, ArrowColumn) and ids.type == view.ids.type:
        if len(ids) == view.size(Vertex) and ids.array().equals(compact(view).stored.snapshot.ids):
            return Elements(Vertex, compact(view).vertices)  # As from most algorithms.
        rows, holders = view.ids.join(ids)
        is_alive = ~view.dead[Vertex].among(holders)
        numbers[rows[is_alive]] = holders[is_alive]
    if len(missing := np.flatnonzero((numbers < 0) & ~is_null)):
        message = (
            f"a procedure gave {ids.take(missing[:1]).values()[0]!r}, which is no vertex's id."
        )
        raise EvaluationError(message, "ProcedureError")
    return Elements(Vertex, numbers)


def _as_columns(result: Any, titles: list[str], context: QueryContext) -> Columns:
    """The columns with these titles, of what a function returned."""
    if hasattr(result, "__arrow_c_stream__"):
        table = pa.table(result)
        result = dict(zip(table.column_names, table.columns, strict=True))
    elif not isinstance(result, Mapping):
        rows = []
        for row in result or ():
            if not isinstance(row, Mapping):
                raise OptionError(f"Each row must be a dictionary, not {type(row).__name__}.")
            rows.append(row)
            context.check_size(len(rows) * (len(titles) + 2) * BOXED)
        present = [title for title in titles if not rows or any(title in row for row in rows)]
        result = {title: [row.get(title) for row in rows] for title in present}
    if missing := [title for title in titles if title not in result]:
        raise OptionError(f"It gave no column {missing[0]!r}.")
    is_column = [hasattr(result[t], "__len__") and not isinstance(result[t], str) for t in titles]
    if not all(is_column) or len({len(result[title]) for title in titles}) > 1:
        raise OptionError(
            "A dictionary must hold columns of one length. Put a single row in a list."
        )
    return {title: column_from(result[title]) for title in titles}
