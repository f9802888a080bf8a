"""The functions that queries do not name: Cypher's own operators, and what its lowering calls."""

import re
from typing import Any

from longtail.graph.query.evaluate import elements
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.operators import finds
from longtail.graph.query.evaluate.registry import function
from longtail.graph.query.values.columns import INTEGER
from longtail.graph.query.values.objects import (
    INT64_MAX,
    INT64_MIN,
    TEMPORAL,
    Element,
    EvaluationError,
    Path,
    describe,
    key_of,
    kind_of,
)


@function("XOR")
def _xor(left: bool, right: bool) -> bool:
    return left != right


@function("all")
def _all(flags: list[Any]) -> bool | None:
    """Whether all are true, in three-valued logic: null where the nulls would decide it."""
    return False if False in flags else None if None in flags else True


@function()
def single(flags: list[Any]) -> bool | None:
    """Whether exactly one is true, or null where the nulls would decide it."""
    return False if (count := flags.count(True)) > 1 else None if None in flags else count == 1


@function("=~")
def _matches(text: Any, pattern: Any) -> bool | None:
    return finds(text, f"^(?:{pattern})$") if type(pattern) is str else None


@function("[]")
def _element(
    context: QueryContext, owner: list[Any] | dict[Any, Any] | Element, key: Any
) -> object:
    if kind_of(key) is not (int if isinstance(owner, list) else str):
        raise EvaluationError(f"{describe(owner)} cannot be indexed by {describe(key)}.")
    if isinstance(owner, list):
        return owner[key] if -len(owner) <= key < len(owner) else None
    return elements.property_of(context, owner, key)


@function("[..]")
def _slice(items: list[Any], start: int, stop: int) -> list[Any]:
    return items[start:stop]


@function()
def storable(context: QueryContext, given: Element | dict[Any, Any]) -> dict[Any, Any]:
    """Return the properties to write, and refuse values that a property cannot hold."""
    for value in (properties := elements.properties(context, given)).values():
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, dict | list | Element | Path):
                raise EvaluationError(
                    f"a property can be a scalar or a list of them, but not {describe(each)}."
                )
    return properties


@function()
def mergeable(properties: dict[Any, Any]) -> dict[Any, Any]:
    """Refuse a null in MERGE's map, since nothing equals null and it would never be found."""
    if nulls := [key for key, value in properties.items() if value is None]:
        message = f"MERGE cannot find or make anything whose {nulls[0]!r} is null."
        raise EvaluationError(message, "SemanticError")
    return properties


@function()
def plain_property(context: QueryContext, owner: Any, key: str) -> object:
    """`property`, of a value that is known to be no vertex or edge, so that no write affects it."""
    if not isinstance(owner, (dict, *TEMPORAL)):
        raise EvaluationError(f"{describe(owner)} has no property {key!r}.")
    return elements.property_of(context, owner, key)


@function()
def keyed(key: object, value: object) -> dict[Any, Any]:
    """Return the map for `SET n[key] = value`."""
    if type(key) is not str or not key:
        raise EvaluationError(f"a property's key must be a text that is not empty, not {key!r}.")
    return {key: value}


@function()
def label_list(given: object) -> list[Any]:
    """Return the labels that `$(given)` stands for."""
    labels = given if isinstance(given, list) else [given]
    if odd := [each for each in labels if not (isinstance(each, str) and each)]:
        raise EvaluationError(f"a label must be a text that is not empty, not {odd[0]!r}.")
    return labels


@function()
def has_labels(context: QueryContext, element: Element, wanted: list[Any]) -> bool:
    """Whether the element has all the wanted labels."""
    return {*wanted} <= {*elements.labels(context, element)}


@function()
def one_type(labels: list[Any]) -> list[Any]:
    if len(labels) != 1:
        raise EvaluationError("an edge that is made needs exactly one type.", "SemanticError")
    return labels


@function()
def repeated(path: Path, place: int, period: int) -> list[Any]:
    """Return the item at one place of each repetition: a quantified path pattern's variable."""
    return list(path.items[place::period][: (len(path.items) - 1) // period])


@function()
def parameter_or(context: QueryContext, name: str, default: object) -> object:
    """Return a parameter that need not be given."""
    return context.parameters.get(name, default)


@function()
def unordered(one: Any, other: Any) -> list[Any]:
    """Return a pair in a fixed order, as the key of an edge that has no direction."""
    return sorted([one, other], key=key_of)


@function()
def ids_named(context: QueryContext, given: object) -> list[Any]:
    """Return the ids of the vertices whose `elementId` may be this text, or in this list."""
    texts = [each for each in (given if isinstance(given, list) else [given]) if type(each) is str]
    if context.graph.view.ids.type != INTEGER:
        return texts
    numbers = [int(each) for each in texts if re.fullmatch(r"-?[0-9]{1,19}", each)]
    return [each for each in numbers if INT64_MIN <= each <= INT64_MAX]
