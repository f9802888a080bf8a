"""The steps that change the graph."""

import itertools
from typing import Any, NamedTuple

from longtail.graph.query import plan
from longtail.graph.query.access.view import ID
from longtail.graph.query.gremlin.builder import PlanBuilder, builtin, lowers
from longtail.graph.query.gremlin.parser import (
    CARDINALITIES,
    EnumName,
    GremlinStep,
    Traversal,
    WithCardinality,
)
from longtail.graph.query.gremlin.steps.maps import lookup
from longtail.graph.query.gremlin.traverser import Maybe
from longtail.graph.query.plan import Expression, Literal, Variable, call
from longtail.graph.query.values.objects import Edge, Entry, Token, Vertex

#: The cardinalities by which a value is added to those that a key has.
_MANY = ("list", "set")
_SEVERAL = "with several values for a key, or properties of a property, is not supported."


class _Setting(NamedTuple):
    """A key, and the argument that gives its value."""

    key: Any
    value: Any
    cardinality: str | None


def _cardinality(step: GremlinStep) -> tuple[str | None, list[Any]]:
    """Return the cardinality that a `property` step names, if any, and its other arguments."""
    first, *rest = step.arguments or [None]
    if isinstance(first, EnumName) and first not in CARDINALITIES:
        raise step.diagnostic(f"cannot take {first} here.")
    return (str(first), rest) if isinstance(first, EnumName) else (None, step.arguments)


def _settings(builder: PlanBuilder, step: GremlinStep) -> list[_Setting]:
    """Return what a `property` step sets, if it gives a key and a value, or a constant map."""
    cardinality, given = _cardinality(step)
    if len(given) == 1:
        written = given[0] if isinstance(given[0], dict) else None
        pairs = (written or builder.constants(step, given, [dict | None])[0] or {}).items()
    elif len(given) == 2 and builder.current.kind is not Entry:
        pairs = [(given[0], given[1])]
    else:
        raise step.diagnostic(_SEVERAL)
    return [
        _Setting(key, value.value, value.cardinality)
        if isinstance(value, WithCardinality)
        else _Setting(key, value, cardinality)
        for key, value in pairs
    ]


def _is_computed(step: GremlinStep) -> bool:
    """Whether a `property` step sets the map that a traversal gives."""
    return [*map(type, _cardinality(step)[1])] == [Traversal]


def _properties(builder: PlanBuilder, step: GremlinStep, settings: list[_Setting]) -> Expression:
    """Return the map to write, without the keys whose traversal gives nothing."""
    keys, parts = [], list[Expression]()
    for key, value, cardinality in settings:
        name = builder.required(step, key)
        is_text = isinstance(name, Literal) and type(name.value) is str
        keys.append(name if is_text else builtin("property", name, at=step.at))
        found = builder.operand(step, value)
        if isinstance(value, Traversal) and (step.name == "property" or cardinality in _MANY):
            is_single = call("<=", builder.branch().lower(value).fold("count"), Literal(1))
            problem = (
                "is given several values for one key." if cardinality == "single" else _SEVERAL
            )
            builder.filter(builder.or_fail(Maybe(plan.TRUE, bool, is_single), step, problem))
        parts += [found.is_present, found.value]
    if all(isinstance(key, Literal) for key in keys) and all(p == plan.TRUE for p in parts[::2]):
        return plan.map_of({key.value: value for key, value in zip(keys, parts[1::2], strict=True)})  # type: ignore[attr-defined]
    return builtin("project", call("list", *keys), *parts)


def labels_of(builder: PlanBuilder, step: GremlinStep, given: list[Any]) -> Expression:
    """Return the list of labels that a step's arguments give."""
    values = [builder.required(step, each) for each in given]
    return builtin("items", values[0]) if len(values) == 1 else call("list", *values)


def vertex_for(builder: PlanBuilder, step: GremlinStep, found: Maybe) -> Expression:
    """Return the vertex that a value is, or whose id it is. The query fails if there is none."""
    if found.kind is not Vertex:
        vertex = Variable(builder.fresh("v"))
        wanted = builder.or_fail(found, step, "is given no vertex.")
        found = builder.first_vertex(vertex, [call("=", call("id", vertex), builtin("id", wanted))])
    return builder.or_fail(found, step, "is given a vertex that does not exist.")


def _end(builder: PlanBuilder, step: GremlinStep, word: str) -> Expression:
    """Return the vertex that `from` or `to` names. By default it is the current one."""
    if not (ways := step.named(word)):
        if builder.current.kind not in (None, Vertex) or builder.value == plan.NULL:
            raise step.diagnostic(f"needs {word}(), since the traverser is no vertex.")
        return builder.value
    if len(given := ways[-1].arguments) != 1:
        raise ways[-1].diagnostic("takes a label or a traversal.")
    label = None if isinstance(given[0], Traversal) else builder.constant(step, given[0])
    found = lookup(builder, label) if isinstance(label, str) else builder.argument(step, given[0])
    return vertex_for(builder, ways[-1], found)


@lowers("addV", "addE", modulators=("property", "from", "to", "with"))
def _add(builder: PlanBuilder, step: GremlinStep) -> None:
    """Add an element. The options of `with` are for other providers, and mean nothing here."""
    labels, settings, is_edge = step.arguments, list[_Setting](), step.name == "addE"
    for each in itertools.filterfalse(_is_computed, step.named("property")):
        for new in _settings(builder.branch(Maybe(plan.NULL)), each):
            is_replaced = new.cardinality == "single" or (is_edge and not new.cardinality)
            if new.key in [old.key for old in settings] and not is_replaced:
                raise each.diagnostic(_SEVERAL)
            if new.key == Token.LABEL:
                labels = [new.value]
            else:
                settings.append(new._replace(key=ID) if new.key == Token.ID else new)
    if is_edge and len(labels) != 1:
        raise step.diagnostic("takes one label.")
    if not is_edge and (step.named("from") or step.named("to")):
        raise step.diagnostic("takes no from() or to().")
    ends = (_end(builder, step, "from"), _end(builder, step, "to")) if is_edge else ()
    parts = labels_of(builder, step, labels), _properties(builder, step, settings), ends
    builder.steps.append(plan.Create(name := builder.fresh(), *parts, has_id=True, at=step.at))
    builder.move(Variable(name), Edge if is_edge else Vertex)
    for each in filter(_is_computed, step.named("property")):
        _property(builder, each)


@lowers("property")
def _property(builder: PlanBuilder, step: GremlinStep) -> None:
    inner, known = builder.branch(), None
    if _is_computed(step):
        if _cardinality(step)[0] in _MANY:
            raise step.diagnostic(_SEVERAL)
        found = inner.operand(step, step.arguments[-1])
        values: Expression = plan.Case(((found.is_present, found.value),), Literal({}))
    else:
        settings = _settings(builder, step)
        if any(isinstance(each.key, Token) for each in settings):
            raise step.diagnostic("cannot change an id or a label.")
        if any(each.cardinality in _MANY for each in settings):
            raise step.diagnostic(_SEVERAL)
        values, keys = _properties(inner, step, settings), tuple(each.key for each in settings)
        known = keys if all(type(key) is str for key in keys) else None
    values = inner.fold("first", values) if inner.steps else values
    change = plan.Change(builder.value, "properties", "add", values, step.at, known)
    builder.steps.append(plan.Update((change,)))


@lowers("drop")
def _drop(builder: PlanBuilder, step: GremlinStep) -> None:
    builder.steps.append(plan.Delete((builder.value,), detaches=True, at=step.at))
    builder.filter(plan.FALSE)
