"""A plan's expressions, each of which has a value in every row."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field
from typing import Any

from longtail.graph.diagnostics import Position
from longtail.graph.query.plan.nodes import START, Expression, Literal, PlanStep, Steps, node_class

NULL, TRUE, FALSE = Literal(None), Literal(True), Literal(False)


@node_class
class Parameter(Expression):
    """A value that the caller passes with the query, such as `$name`."""

    name: str


@node_class
class Variable(Expression):
    """A column of the current rows, or of their outer rows."""

    name: str

    def _uses(self) -> Iterable[str]:
        return [self.name]


@node_class
class Call(Expression):
    """A call of a function in `evaluate.registry`, or of `and` or `or`, which short-circuit."""

    name: str
    arguments: tuple[Expression, ...]
    at: Position = field(default=START, compare=False)

    def _kinds(self) -> Iterable[type | str]:
        return [Call, self.name]


@node_class
class Case(Expression):
    """The value after the first condition that holds. No other value is evaluated."""

    branches: tuple[tuple[Expression, Expression], ...]
    otherwise: Expression


@node_class
class Bind(Expression):
    """`body`, in which the variable `name` stands for `value`."""

    name: str
    value: Expression
    body: Expression

    def _binds(self) -> Iterable[str]:
        return [self.name]


@node_class
class Reduce(Expression):
    """A left fold over the list `source`.

    The variable `total` starts as `first`. For each item, bound to `name`, it becomes `following`.
    """

    total: str
    first: Expression
    name: str
    source: Expression
    following: Expression

    def _binds(self) -> Iterable[str]:
        return self.total, self.name


@node_class
class Fold(Expression):
    """An aggregate function, such as `count`. It stands only in an `Aggregate` or a `Subquery`."""

    name: str
    arguments: tuple[Expression, ...] = ()
    is_distinct: bool = False
    at: Position = field(default=START, compare=False)


@node_class
class Subquery(Expression):
    """For each row: run `steps` from that row alone, and aggregate what they give with `fold`."""

    steps: Steps
    fold: Fold


@node_class
class Recall(Expression):
    """A fold over all that the `Remember` steps with this key have seen so far."""

    key: str

    def _kinds(self) -> Iterable[type | str]:
        return [Recall, "recall"]


def call(name: str, *arguments: Expression, at: Position = START) -> Expression:
    return Call(name, arguments, at)


def map_of(values: Mapping[Any, Expression]) -> Expression:
    """A map with constant keys and computed values."""
    return call("map", Literal(list(values)), *values.values())


def is_known(value: Expression) -> Expression:
    """The test `value IS NOT NULL`."""
    return call("NOT", call("is_null", value))


def all_of(conditions: Sequence[Expression]) -> Expression:
    """The conjunction of the conditions, flattened. Of none, it is true."""
    some = [part for each in conditions for part in conjuncts(each)]
    return call("and", *some) if len(some) > 1 else some[0] if some else TRUE


def exists(steps: Sequence[PlanStep]) -> Expression:
    """The test that these steps give at least one row."""
    return Subquery(tuple(steps), Fold("exists"))


def conjuncts(condition: Expression) -> tuple[Expression, ...]:
    """Split a condition at its ANDs: `a AND (b AND c)` gives `a`, `b` and `c`."""
    if isinstance(condition, Call) and condition.name == "and":
        return tuple(part for each in condition.arguments for part in conjuncts(each))
    return () if condition == TRUE else (condition,)
