"""The steps that change the graph."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from types import NoneType
from typing import Any

import numpy as np

from longtail.graph.query import plan
from longtail.graph.query.access.transaction import Transaction
from longtail.graph.query.access.view import ID, LABEL, stored_name
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.evaluator import errors_at, evaluate
from longtail.graph.query.values.batches import RowBatch, join_outer, stack
from longtail.graph.query.values.columns import BOXED, Broadcast, Column, Elements, materialize
from longtail.graph.query.values.grouping import ONE_GROUP, first_rows, group_by
from longtail.graph.query.values.objects import (
    Edge,
    Element,
    Entry,
    EvaluationError,
    Path,
    Unique,
    Vertex,
    describe,
)

#: The functions that may read any of an element's properties, or its labels.
_READERS = (
    *("properties", "labels", "[]", "cypher.keys", "cypher.labels"),
    *("gremlin.properties", "gremlin.valueMap", "gremlin.propertyMap", "gremlin.own"),
)
#: Types that a property can always hold.
_PLAIN = {NoneType, bool, int, float, str}


def write(step: plan.PlanStep, rows: RowBatch, context: QueryContext) -> RowBatch:
    """Run a `Create`, `Update`, `Delete` or `Merge` step."""
    match step:
        case plan.Create():
            return rows.with_columns({step.name: _create(step, rows, context)})
        case plan.Update():
            for some in _conflict_free_batches(step, rows, context):
                for change in step.changes:
                    with errors_at(change.at):
                        _change(change, some, context)
        case plan.Delete():
            targets = [each for row in _values(step.targets, rows, context) for each in row]
            delete_all(step, context.graph, targets)
        case plan.Merge():
            return _merge(step, rows, context)
    return rows


def _values(expressions: Any, rows: RowBatch, context: QueryContext) -> Iterator[tuple[Any, ...]]:
    """Yield the expressions' values as Python objects, a row at a time."""
    return zip(*(evaluate(each, rows, context).values() for each in expressions), strict=True)


def _create(step: plan.Create, rows: RowBatch, context: QueryContext) -> Column:
    """Create a vertex or an edge for each row, and return the column of them."""
    graph = context.graph
    context.check_size((graph.size + rows.count) * BOXED * 3)
    values = _values((step.labels, step.properties, *step.ends), rows, context)
    numbers = [create_one(step, graph, each).number for each in values]
    return Elements(Edge if step.ends else Vertex, np.array(numbers, np.int64))


def create_one(step: plan.Create, graph: Transaction, values: Sequence[Any]) -> Element:
    """Create an element, given the values of the step's labels, properties and ends."""
    labels, given, *ends = values
    if not isinstance(given := given or {}, dict):
        raise EvaluationError(f"properties must be a map, not {describe(given)}.")
    for end in ends:
        if not isinstance(end, Vertex):
            raise EvaluationError(f"an edge's end must be a vertex, not {describe(end)}.")
        graph.check_alive(end)
    element: Element = (
        graph.add_edge(*ends) if ends else graph.add_vertex(given.get(ID), is_lasting=step.has_id)
    )
    if step.has_id:
        given = given | {ID: graph.claim_id(element, given.get(ID))}
    if labels:
        graph.write(element, LABEL, _labels(labels))
    _set_properties(graph, element, {k: each for k, each in given.items() if each is not None})
    return element


def _labels(labels: list[Any]) -> list[str]:
    """Check labels, and drop duplicates."""
    if odd := [each for each in labels if not (isinstance(each, str) and each)]:
        raise EvaluationError(f"a label must be a text that is not empty, not {odd[0]!r}.")
    return list(dict.fromkeys(labels))


def _set_properties(graph: Transaction, element: Element, properties: dict[Any, Any]) -> None:
    if not ({*map(type, properties.values())} <= _PLAIN and {*map(type, properties)} <= {str}):
        _check_storable(properties)
    if graph.weight_names:
        properties = _with_both_weights(graph, element, properties)
    for key, value in properties.items():
        graph.write(element, stored_name(key), value)


def _with_both_weights(
    graph: Transaction, element: Element, properties: dict[Any, Any]
) -> dict[Any, Any]:
    """If the edges' weight has two names, set both, to the value that is a change."""
    names = graph.weight_names if isinstance(element, Edge) else []
    if not (given := [properties[name] for name in names if name in properties]):
        return properties
    old = graph.value(element, "weight")
    changed = [each for each in given if each != old] or given
    if changed[0] != changed[-1]:
        raise EvaluationError(
            f"{names[0]!r} and {names[1]!r} are one property here. Give only one of them."
        )
    return properties | dict.fromkeys(names, changed[0])


def _check_storable(value: Any) -> None:
    if isinstance(value, Element | Path | Entry | Unique):
        raise EvaluationError(f"a property that holds {describe(value)} is not supported.")
    if isinstance(value, dict) and (odd := [key for key in value if type(key) is not str]):
        raise EvaluationError(f"a property's key must be a text, not {describe(odd[0])}.")
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            _check_storable(each)


def _conflict_free_batches(
    step: plan.Update, rows: RowBatch, context: QueryContext
) -> Iterator[RowBatch]:
    """Split the rows into batches, so that each row still sees what the earlier ones wrote.

    A batch evaluates all its values before it writes any. That is safe for all the rows at once if
    no value reads a changed property. If values read only their own target, as in `SET n.x = n.x +
    1`, batch `i` has each target's `i`th row. Otherwise the rows go one at a time.
    """
    if rows.count <= 1:
        yield rows
        return
    values = tuple(change.value for change in step.changes)
    targets = [change.target for change in step.changes]
    keys = [change.keys for change in step.changes]
    changed = None if None in keys else {key for some in keys for key in some or ()}
    if changed and changed & {*context.graph.weight_names}:
        changed |= {*context.graph.weight_names}
    readers = [node for node in plan.walk(values) if _may_read(node, changed)]
    if not readers:
        yield rows
    elif all(getattr(each, "arguments", [None])[0] == t for each in readers for t in targets):
        groups = group_by([evaluate(targets[0], rows, context)], ONE_GROUP, rows.count)[0]
        order = np.argsort(owners := groups.numbers(rows.count), kind="stable")
        turns = np.arange(rows.count) - np.searchsorted(owners[order], owners[order])
        by_turn = order[np.argsort(turns, kind="stable")]
        yield from map(rows.take, np.split(by_turn, np.bincount(turns).cumsum()[:-1]))
    else:
        yield from rows.one_by_one()


def _may_read(node: plan.Node, keys: set[Any] | None) -> bool:
    """Whether a node may read one of these properties. None stands for all of them."""
    if isinstance(node, plan.Call) and node.name == "property":
        key = node.arguments[1]
        return keys is None or not isinstance(key, plan.Literal) or key.value in keys
    return isinstance(node, plan.Call) and node.name in _READERS


def _change(change: plan.Change, rows: RowBatch, context: QueryContext) -> None:
    """Apply one `Change` to the target of each row."""
    graph = context.graph
    context.check_size((graph.size + rows.count) * BOXED)
    for values in _values((change.target, change.value), rows, context):
        change_one(change, graph, values)


def change_one(change: plan.Change, graph: Transaction, values: Sequence[Any]) -> None:
    """Apply a `Change`, given the values of its target and of its `value`."""
    element, value = values
    if element is None:
        return
    if not isinstance(element, Vertex if change.part == "labels" else Element):
        raise EvaluationError(f"{describe(element)} has no {change.part} that can be changed.")
    graph.check_alive(element)
    if change.part == "labels":
        old = graph.value(element, LABEL)
        kept = [each for each in old if each not in value]
        graph.write(element, LABEL, kept if change.action == "remove" else _labels(old + value))
        return
    if not isinstance(value, dict):
        raise EvaluationError(f"properties must be a map, not {describe(value)}.")
    old = graph.properties(element) if change.action == "replace" else {}
    if isinstance(element, Vertex) and (ID in value or ID in old):
        graph.rename(element, value.get(ID))
    if old:
        value = dict.fromkeys(old) | _with_both_weights(graph, element, value)
    _set_properties(graph, element, value)


def delete_all(step: plan.Delete, graph: Transaction, targets: Sequence[Any]) -> None:
    """Delete elements, the elements of paths, and properties."""
    vertices = []
    for value in targets:
        for each in value.items if isinstance(value, Path) else [value]:
            if isinstance(each, Entry) and each.owner:
                _set_properties(graph, each.owner, {each.key: None})
            elif isinstance(each, Element):
                graph.delete(each)
                vertices += [each.number] * isinstance(each, Vertex)
            elif each is not None:
                raise EvaluationError(f"{describe(each)} cannot be deleted.")
    if step.detaches and vertices:
        graph.detach(vertices)


def _merge(step: plan.Merge, rows: RowBatch, context: QueryContext) -> RowBatch:
    """Of the rows that find nothing, the first with each key creates, and the rest find that."""
    if step.key is None and rows.count > 1:
        return stack([_merge(step, each, context) for each in rows.one_by_one()])
    everyone = rows.inner()
    found = context.perform(step.found, everyone, context)
    if rows.count == 1:  # It either finds or makes.
        steps, some = (step.on_found, found) if found.count else (step.made, everyone)
        return replace(
            join_outer(context.perform(steps, some, context)), is_ordered=rows.is_ordered
        )
    missing = everyone.where(np.bincount(found.origins, minlength=rows.count) == 0)  # type: ignore[arg-type]
    keys = [materialize(evaluate(key, missing, context)) for key in step.key or ()]
    is_maker = np.zeros(missing.count, np.bool_)
    is_maker[first_rows(keys or [Broadcast(None, missing.count)], ONE_GROUP, missing.count)] = True
    made = context.perform(step.made, missing.where(is_maker), context)
    found = stack([found, context.perform(step.found, missing.where(~is_maker), context)])
    found = context.perform(step.on_found, found.sort_by_origin(), context)
    return replace(join_outer(stack([made, found])), is_ordered=rows.is_ordered)
