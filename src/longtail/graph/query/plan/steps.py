"""A plan's steps, which are its relational operators. `execute.executor` runs them."""

import functools
from collections.abc import Iterable
from dataclasses import field
from typing import Any, NamedTuple

from longtail.graph.diagnostics import Position
from longtail.graph.query.plan.expressions import TRUE, Fold, Subquery
from longtail.graph.query.plan.nodes import (
    START,
    Effect,
    Expression,
    Names,
    Node,
    PlanStep,
    Steps,
    node_class,
    walk,
)
from longtail.graph.query.plan.patterns import Match


@node_class
class Filter(PlanStep):
    """Keep the rows in which the condition is true."""

    condition: Expression


@node_class
class Let(PlanStep):
    """Add or replace columns. All the values are evaluated before any is bound."""

    values: tuple[tuple[str, Expression], ...]

    def _binds(self) -> Iterable[str]:
        return dict(self.values)


@node_class
class Keep(PlanStep):
    """Drop all columns but these. The optimizer inserts it."""

    names: Names


@node_class
class Unwind(PlanStep):
    """Give a row for each item of the list `source`, with the item as `name`."""

    name: str
    source: Expression

    def _binds(self) -> Iterable[str]:
        return [self.name]


@node_class
class Aggregate(PlanStep):
    """Group by `keys`, and give a row a group. With no keys, there is a row even if none came."""

    keys: tuple[str, ...]
    folds: tuple[tuple[str, Fold], ...]
    #: What each group's rows go through first.
    within: Steps = ()

    def _uses(self) -> Iterable[str]:
        return self.keys

    def _binds(self) -> Iterable[str]:
        return dict(self.folds)


@node_class
class Distinct(PlanStep):
    """Keep the first row with each key.

    With a `memory`, which names a set of keys, also drop those seen in a loop's earlier turns.
    """

    keys: tuple[Expression, ...]
    memory: str | None = None


@node_class
class Order(PlanStep):
    """Sort the rows, stably."""

    #: Each key, and whether it descends.
    keys: tuple[tuple[Expression, bool], ...]
    #: Set by the optimizer: how many of the first rows later steps read.
    most: Expression | None = None


@node_class
class Slice(PlanStep):
    """Skip some rows and keep at most `limit` of the rest, counting from the start or the end."""

    skip: Expression
    limit: Expression | None
    is_from_end: bool = False
    at: Position = field(default=START, compare=False)


@node_class
class Union(PlanStep):
    """Send all the rows through each branch, and concatenate the results."""

    branches: tuple[Steps, ...]
    #: Whether it gives nothing where no row came, even if a branch would.
    is_lazy: bool = False


@node_class
class Apply(PlanStep):
    """A correlated subquery: for each row, the rows of the first branch that gives any."""

    branches: tuple[Steps, ...]
    #: If the front end has worked that out: a condition on the graph, under which no row reads what
    #: earlier ones write.
    is_independent: Expression | None = None

    @functools.cached_property
    def finds_or_makes(self) -> bool:
        """Whether a row creates what it does not find, which later rows must then find."""
        if self.is_independent is not None:
            return self.is_independent != TRUE
        has_choice = any(isinstance(e, Apply | Union) and e.branches[1:] for e in walk(self))
        return (has_choice or self.has(Subquery)) and self.has(Match) and self.has(Create)


@node_class
class Repeat(PlanStep):
    """A loop. Rows go through the `body` again and again, and `counter` counts their turns.

    A row leaves the loop once `until` holds, and a copy of it leaves wherever `emit` holds.
    """

    body: Steps
    counter: str
    until: Expression
    emit: Expression
    #: Whether `until`, and whether `emit`, is tested before the body rather than after it.
    are_first: tuple[bool, bool]
    most: Expression | None = None

    def _binds(self) -> Iterable[str]:
        return [self.counter]

    @functools.cached_property
    def changes(self) -> Names:
        """The variables that are bound inside the loop."""
        return frozenset(name for node in walk(self) for name in node._binds())

    @functools.cached_property
    def memories(self) -> list[str]:
        """The memories of the `Distinct` steps in the body, which start empty with the loop."""
        return [each.memory for each in walk(self.body) if type(each) is Distinct and each.memory]


@node_class
class Remember(Effect):
    """Save these columns of the passing rows under `key`, for a `Recall` to aggregate."""

    key: str
    names: tuple[str, ...]

    def _uses(self) -> Iterable[str]:
        return self.names


@node_class
class Invoke(Effect):
    """Call a procedure for each row, and give a row for each that it yields.

    If the procedure has no columns, the rows stay as they are.
    """

    #: A `procedures.registry.Procedure`.
    procedure: Any
    arguments: tuple[Expression, ...]
    #: Each of its columns that is kept, and the variable that gets it.
    outputs: tuple[tuple[str, str], ...]
    at: Position = field(default=START, compare=False)
    #: Set by the optimizer: how many rows later steps read at most.
    most: Expression | None = None

    def _binds(self) -> Iterable[str]:
        return [name for _, name in self.outputs]

    def _kinds(self) -> Iterable[type | str]:
        return [*type(self).__mro__, *[Write] * self.procedure.writes]


class Write(Effect):
    """A step that changes the graph."""


@node_class
class Create(Write):
    """A vertex, or an edge between two `ends`. `labels` gives a list, and `properties` a map."""

    name: str
    labels: Expression
    properties: Expression
    ends: tuple[Expression, ...] = ()
    #: Whether the property `id` is to be its id, which must be free.
    has_id: bool = False
    at: Position = field(default=START, compare=False)

    def _binds(self) -> Iterable[str]:
        return [self.name]


@node_class
class Change(Node):
    """To `add`, `replace` or `remove` an element's properties (a map) or labels (a list)."""

    target: Expression
    part: str
    action: str
    value: Expression
    at: Position = field(default=START, compare=False)
    #: The properties that it sets, if they are known.
    keys: tuple[Any, ...] | None = None


@node_class
class Update(Write):
    """Change the properties or labels of elements."""

    changes: tuple[Change, ...]


@node_class
class Delete(Write):
    """Delete elements. If it `detaches`, a vertex's edges are deleted with it."""

    targets: tuple[Expression, ...]
    detaches: bool
    at: Position = field(default=START, compare=False)


@node_class
class Merge(Write):
    """Match or create.

    A row for which the steps `found` give nothing takes the steps `made`. Otherwise its matches
    take `on_found`.
    """

    found: Steps
    made: Steps
    on_found: Steps
    #: Rows with equal keys would create the same thing. None if that cannot be known, so that rows
    #: must go one at a time.
    key: tuple[Expression, ...] | None


@node_class
class Attempt(Effect):
    """Take the rows through some steps in batches, and undo the writes of a batch that fails."""

    steps: Steps
    #: The number of rows in a batch.
    size: Expression
    #: Whether the batches after a failed one are left out too.
    stops: bool
    #: The variable for a map that tells how a row's batch has fared.
    status: str
    at: Position = field(default=START, compare=False)

    def _binds(self) -> Iterable[str]:
        return [self.status]


class Query(NamedTuple):
    """A whole plan, as a front end hands it over."""

    steps: Steps
    #: Each column's title and variable.
    columns: tuple[tuple[str, str], ...]
    #: How to fold what was remembered under each key.
    memories: tuple[tuple[str, Subquery], ...] = ()
    is_explained: bool = False
    #: Where each parameter is first used.
    parameters: tuple[tuple[str, Position], ...] = ()


def let(name: str, value: Expression) -> PlanStep:
    """A `Let` of one variable."""
    return Let(((name, value),))
