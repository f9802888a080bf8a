"""Enforcing a graph's constraints, at a cost that follows what was written.

The schema has a list `indexes` and a list `constraints`, whose entries are `Declaration`s as JSON.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from longtail.errors import InputError
from longtail.graph.query.access.properties import Field
from longtail.graph.query.access.transaction import Transaction
from longtail.graph.query.access.view import LABEL, GraphView, stored_name
from longtail.graph.query.procedures.value_types import ValueType, is_typed, type_text
from longtail.graph.query.values.columns import Broadcast, Column
from longtail.graph.query.values.grouping import ONE_GROUP, group_by
from longtail.graph.query.values.objects import Domain, Edge, EvaluationError, Vertex
from longtail.kernels.arrays import Longs

#: A look-up is given up at first if it finds this many elements for each value. See `_rivals`.
_CROWD = 16


class Declaration(NamedTuple):
    """An index or a constraint, on some properties of the elements that have a label."""

    name: str
    #: `NODE` or `RELATIONSHIP`.
    entity: str
    label: str
    keys: list[str]
    #: An index's, such as `RANGE`, or a constraint's: `UNIQUE`, `NOT NULL`, `KEY` or `TYPED`.
    kind: str
    value_type: ValueType | None = None

    @property
    def domain(self) -> Domain:
        return Vertex if self.entity == "NODE" else Edge


def declared(schema: Mapping[str, Any], section: str) -> list[Declaration]:
    """A schema's `indexes` or its `constraints`."""
    return [Declaration(**each) for each in schema.get(section, ())]


def check_writes(graph: Transaction) -> None:
    """Refuse what a query has written, if that breaks a constraint."""
    for rule in declared(graph.schema, "constraints"):
        names = LABEL, *map(stored_name, rule.keys)
        if written := {each for name in names for each in graph.written(rule.domain, name)}:
            check(graph.view, rule, np.array(sorted(written), np.int64))


def check_new_edges(before: GraphView, view: GraphView) -> None:
    """Refuse the edges that a view has gained from a table, if they break a constraint."""
    try:
        for rule in declared(view.schema, "constraints"):
            if rule.domain is Edge:
                check(view, rule, np.arange(before.count(Edge), view.count(Edge)))
    except EvaluationError as error:
        raise InputError(f"Cannot add these edges: {error}") from None


def check(view: GraphView, rule: Declaration, numbers: Longs) -> None:
    """Raise an error if any of these elements breaks the constraint."""
    if not len(numbers := _governed(view, rule, numbers)):
        return
    columns = _values(view, rule, numbers)
    for key, column in zip(rule.keys, columns, strict=True):
        if rule.kind in ("NOT NULL", "KEY") and column.nulls().any():
            raise _broken(rule, f"one has no property {key!r}")
        if rule.value_type:
            for value in column.values():
                if value is not None and not is_typed(value, rule.value_type):
                    raise _broken(rule, f"{_pair(key, value)} is no {type_text(rule.value_type)}")
    if rule.kind not in ("UNIQUE", "KEY"):
        return
    numbers = _governed(view, rule, _rivals(view, rule, numbers, columns))
    columns = _values(view, rule, numbers)
    complete = np.flatnonzero(~np.logical_or.reduce([each.nulls() for each in columns]))
    columns = [each.take(complete) for each in columns]
    groups, firsts = group_by(columns, ONE_GROUP, len(complete))
    if len(firsts) < len(complete):
        twice = firsts[np.bincount(groups.numbers(len(complete))) > 1][:1]
        values = [each.take(twice).values()[0] for each in columns]
        raise _broken(rule, f"two have {' and '.join(map(_pair, rule.keys, values))}")


def _governed(view: GraphView, rule: Declaration, numbers: Longs) -> Longs:
    """Those of the elements that are alive and have the constraint's label."""
    numbers = view.dead[rule.domain].without(numbers)
    return numbers[view.has_labels(rule.domain, numbers, (rule.label,))]


def _values(view: GraphView, rule: Declaration, numbers: Longs) -> list[Column]:
    fields = _fields(view, rule)
    return [each.take(numbers) if each else Broadcast(None, len(numbers)) for each in fields]


def _fields(view: GraphView, rule: Declaration) -> list[Field | None]:
    return [view.fields.get((rule.domain, stored_name(key))) for key in rule.keys]


class _Crowded(Exception):
    """A look-up has found more elements than it may."""


def _rivals(view: GraphView, rule: Declaration, numbers: Longs, columns: list[Column]) -> Longs:
    """Some elements, among which are these and all that have the same values as one of them.

    They are looked up by one property. Of several, as in `(country, passport)`, it should be the
    one that finds fewest, so each is tried with a limit that grows until one stays within it.
    """
    most, fields = _CROWD * len(numbers), _fields(view, rule)

    def limit(count: float) -> None:
        if count > most:
            raise _Crowded

    while most < view.count(rule.domain):
        for field, column in zip(fields, columns, strict=True):
            try:
                return np.union1d(numbers, field.join(column, limit)[1]) if field else numbers
            except _Crowded:
                continue
        most *= _CROWD
    return view.alive(rule.domain)


def _pair(key: str, value: Any) -> str:
    return f"{key} = {value!r:.100}" if isinstance(value, str) else f"{key} = {value!s:.100}"


def _broken(rule: Declaration, fault: str) -> EvaluationError:
    owners = "vertices with the label" if rule.domain is Vertex else "edges of the type"
    return EvaluationError(
        f"of the {owners} {rule.label!r}, {fault}, which breaks the constraint {rule.name!r}.",
        "ConstraintValidationFailed",
    )
