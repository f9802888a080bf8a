"""Building the plan of a traversal, step by step, and the table of how each step is lowered."""

import difflib
import itertools
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from longtail.graph.diagnostics import Position
from longtail.graph.query import plan
from longtail.graph.query.gremlin.arguments import ArgumentReader, TraversalState
from longtail.graph.query.gremlin.constants import Suffixed
from longtail.graph.query.gremlin.parser import (
    EnumName,
    GremlinStep,
    ParameterName,
    Traversal,
    steps_in,
)
from longtail.graph.query.gremlin.traverser import STORED, Maybe, Traverser, transfer, unify
from longtail.graph.query.plan import Expression, Literal, Variable, call
from longtail.graph.query.values.objects import Edge, Entry, Path, Token, Vertex

#: The steps that need all the traversers at once.
BARRIERS = (plan.Aggregate, plan.Distinct, plan.Order, plan.Slice)
#: The most steps of a path that wait in one nested expression.
_PATH_DEPTH = 16
_WRITERS = (
    *("addV", "addE", "mergeV", "mergeE", "property", "drop"),
    *("addLabel", "dropLabel", "dropLabels"),
)
Lowering = TypeVar("Lowering", bound=Callable[["PlanBuilder", GremlinStep], None])
#: Each step's lowering, and the modulators that it takes.
_STEPS: dict[str, tuple[Callable[["PlanBuilder", GremlinStep], None], Sequence[str]]] = {}


def lowers(*names: str, modulators: Sequence[str] = ()) -> Callable[[Lowering], Lowering]:
    """Register a function as the lowering of these steps, which accept these modulators."""

    def register(lowering: Lowering) -> Lowering:
        _STEPS.update(dict.fromkeys(names, (lowering, modulators)))
        return lowering

    return register


def check_read_only(step: GremlinStep, given: Any) -> None:
    """Refuse an argument of `step` that holds a step that writes."""
    for each in steps_in(given):
        if each.name in _WRITERS:
            raise each.diagnostic(
                f"changes the graph, and so cannot be an argument of {step.name}()."
            )


def builtin(name: str, *arguments: Expression, at: Position = plan.START) -> Expression:
    """Call one of Gremlin's own functions, which the package `functions` registers."""
    return call(f"gremlin.{name}", *arguments, at=at)


class PlanBuilder(ArgumentReader):
    """The plan's steps so far, and what is known of the traversers after them.

    A step's lowering appends to `steps` and moves `traverser`. A traversal inside a step is lowered
    on a `branch`, whose steps then become a subquery, or a part of a union.
    """

    def __init__(
        self, shared: TraversalState, traverser: Traverser, *, is_looping: bool = False
    ) -> None:
        self.shared, self.traverser, self.is_looping = shared, traverser, is_looping
        self.steps: list[plan.PlanStep] = []
        #: The steps still to lower. A step may take some, to fuse them with itself.
        self.upcoming: deque[GremlinStep] = deque()
        #: Whether this is the whole traversal, and not one inside a step.
        self.is_top = False

    @property
    def current(self) -> Maybe:
        """The object that the traversers are at."""
        return self.traverser.current

    @property
    def value(self) -> Expression:
        """The expression of that object."""
        return self.current.value

    @property
    def is_start(self) -> bool:
        """Whether nothing comes before, so that there are no traversers yet."""
        return self.is_top and not self.steps

    def lower(self, traversal: Traversal) -> "PlanBuilder":
        """Lower each step of a traversal in turn, and return this builder."""
        later, self.upcoming = self.upcoming, deque(traversal.steps)
        while self.upcoming:
            step = self.upcoming.popleft()
            if step.name not in _STEPS:
                near = difflib.get_close_matches(step.name, _STEPS, n=1, cutoff=0.8)
                raise step.diagnostic(
                    "is not supported here." + "".join(f" Is it {n}()?" for n in near)
                )
            lowering, allowed = _STEPS[step.name]
            for each in step.modulators:
                if each.name not in allowed:
                    raise each.diagnostic(f"after {step.name}() is not supported.")
            lowering(self, step)
            self.label(self.constants(step, step.labels, [str] * len(step.labels)))
        self.upcoming = later
        return self

    def branch(self, current: Maybe | None = None, *, is_looping: bool = False) -> "PlanBuilder":
        """Return a builder with no steps, for the same traversers, perhaps at `current`."""
        traverser = self.traverser
        if current:
            current = current._replace(is_present=plan.TRUE)
            traverser = replace(traverser, current=current, other_end=None, ends=())
        return PlanBuilder(self.shared, traverser, is_looping=is_looping)

    def join(self, branches: Sequence["PlanBuilder"]) -> tuple[plan.Steps, ...]:
        """Return each branch's steps, made to leave its traversers in the same variables.

        This builder's traversers are then those that come out of any branch.
        """
        if len(branches) == 1:
            self.traverser = branches[0].traverser
            return (tuple(branches[0].steps),)
        self.traverser = unify([each.traverser for each in branches], self.shared.variables)
        return tuple((*each.steps, transfer(each.traverser, self.traverser)) for each in branches)

    def fresh(self, hint: str = "") -> str:
        """Return the name of a new variable of the plan. The hint shows in `explain`."""
        return self.shared.variables.fresh(hint)

    def hold(self, value: Expression) -> Variable:
        """Return a variable that holds the value, so that it is evaluated once, and here."""
        if not isinstance(value, Variable):
            self.steps.append(plan.let(name := self.fresh(), value))
        return value if isinstance(value, Variable) else Variable(name)

    def update(self, **parts: Any) -> None:
        """Replace some fields of the traverser."""
        self.traverser = replace(self.traverser, **parts)

    def filter(self, condition: Expression) -> None:
        """Keep only the traversers for which a condition is true."""
        if condition != plan.TRUE:
            self.steps.append(plan.Filter(condition))

    def move(
        self, value: Expression, kind: type | None = None, *, is_nullable: bool = False
    ) -> None:
        """Move the traversers to a value that all of them have."""
        self.advance(Maybe(value, kind, plan.TRUE, is_nullable))

    def advance(self, found: Maybe) -> None:
        """Move the traversers to a value, extending their paths. Those that lack it end."""
        self.filter(found.is_present)
        current, old = (
            found._replace(value=self.hold(found.value), is_present=plan.TRUE),
            self.traverser,
        )
        trail = None if old.trail is None else (*old.trail, current)
        self.update(current=current, trail=trail, other_end=None, ends=())
        self._grow_path("step", current.value)

    def _grow_path(self, function: str, argument: Expression) -> None:
        """Extend the path's expression, which is evaluated only where something reads it.

        A step that made the path after each hop would keep the hops from fusing into one pattern.
        """
        if path := self.traverser.path:
            is_deep = sum(isinstance(each, plan.Call) for each in plan.walk(path)) >= _PATH_DEPTH
            self.update(path=builtin(function, self.hold(path) if is_deep else path, argument))

    def path(self) -> Expression:
        """Return the variable of the traversers' paths."""
        assert self.traverser.path
        self.update(path=(path := self.hold(self.traverser.path)))
        return path

    def unwind(
        self, items: Expression, kind: type | None = None, *, is_nullable: bool = False
    ) -> None:
        """Split each traverser into one for each item of a list."""
        self.steps.append(plan.Unwind(name := self.fresh(), items))
        self.move(Variable(name), kind, is_nullable=is_nullable)

    def restart(self) -> None:
        """Start new traversers with no labels or path, as after a step that reduces."""
        path = Literal(Path(())) if self.shared.has_paths else None
        self.traverser = Traverser(
            sack=self.shared.first_sack, path=path, loops=self.traverser.loops
        )

    def label(self, names: list[str]) -> None:
        """Give the current object these labels, as `as` does."""
        if names:
            self.update(labels={**self.traverser.labels, **dict.fromkeys(names, self.current)})
            self._grow_path("as", Literal(names))

    def fold(self, name: str, *arguments: Expression) -> plan.Subquery:
        """Return, for each traverser that enters this branch, a fold of all that leave it."""
        return plan.Subquery(tuple(self.steps), plan.Fold(name, arguments))

    def to_list(self) -> plan.Subquery:
        """Return, for each traverser that enters this branch, the list of its results."""
        return self.fold("fold", self.value)

    def first_vertex(self, vertex: Variable, tests: Sequence[Expression]) -> Maybe:
        """Return the first vertex of the graph that passes tests of `vertex`."""
        inner = self.branch()
        inner.steps.append(plan.Match((vertex.name,), (), tuple(tests), frozenset()))
        inner.move(vertex, Vertex)
        return self.first(inner)

    def argument(self, step: GremlinStep, given: Any) -> Maybe:
        """Lower a constant, a parameter, or a traversal, which gives its first result."""
        if isinstance(given, Traversal):
            return self.first(self.branch().lower(given))
        if isinstance(given, ParameterName):
            kind = self.shared.kinds[given.name]
            return Maybe(
                plan.Parameter(given.name), kind, plan.TRUE, is_nullable=kind is type(None)
            )
        if isinstance(value := self.constant(step, given), EnumName):
            raise step.diagnostic(f"cannot take {value} here.")
        width = Literal(given.width) if isinstance(given, Suffixed) else None
        return Maybe(Literal(value), type(value), is_nullable=value is None, width=width)

    def operand(self, step: GremlinStep, given: Any) -> Maybe:
        """Lower an argument that must not change the graph."""
        check_read_only(step, given)
        return self.argument(step, given)

    def required(self, step: GremlinStep, given: Any) -> Expression:
        """Lower an argument, and make the query fail where it gives nothing."""
        found = self.argument(step, given)
        return self.or_fail(found, step, "has a traversal that gives nothing.")

    def or_fail(self, found: Maybe, step: GremlinStep, message: str) -> Expression:
        """Return the value, in an expression that fails where a traverser lacks it."""
        if found.is_present == plan.TRUE:
            return found.value
        failure = call("fail", Literal(f"{step.name}() {message}"), at=step.at)
        return plan.Case(((found.is_present, found.value),), failure)

    def first(self, branch: "PlanBuilder") -> Maybe:
        """Return a branch's first result.

        A branch that only computes a value, such as `values('age')`, is inlined. Any other is a
        subquery, which gives null for no result, so a result that may itself be null is wrapped in
        a list of one.
        """
        found = branch.current
        lets = list(itertools.takewhile(lambda each: isinstance(each, plan.Let), branch.steps))
        if all(isinstance(each, plan.Filter) for each in branch.steps[len(lets) :]):
            tests = [each.condition for each in branch.steps[len(lets) :]]  # type: ignore[attr-defined]
            if tests in ([], [plan.is_known(found.value)]):
                self.steps += lets
                return found._replace(is_present=plan.all_of(tests))
        wrapped = call("list", found.value) if found.is_nullable else found.value
        return self.unwrap(found, self.hold(branch.fold("first", wrapped)))

    @staticmethod
    def unwrap(found: Maybe, held: Expression) -> Maybe:
        """Read a fold's result that is null for none, and in a list if it may be null."""
        value = call("head", held) if found.is_nullable else held
        return Maybe(value, found.kind, plan.is_known(held), is_nullable=found.is_nullable)

    def yields_any(self, branch: "PlanBuilder") -> Expression:
        """Return whether a branch gives any result. Null also means that it does not."""
        if all(isinstance(each, plan.Filter) for each in branch.steps):
            return plan.all_of([each.condition for each in branch.steps])  # type: ignore[attr-defined]
        return plan.exists(branch.steps)

    def by(self, step: GremlinStep | None, current: Maybe | None = None) -> Maybe:
        """Apply a `by` modulator, or none, to the current object or to another value."""
        current, given = current or self.current, step.arguments if step else []
        if not step or not given:
            return current._replace(is_present=plan.TRUE)
        if len(given) > 1:
            raise step.diagnostic("takes one argument here.")
        if isinstance(given[0], Traversal):
            return self.first(
                self.branch(None if current is self.current else current).lower(given[0])
            )
        if isinstance(key := self.constant(step, given[0]), Token | EnumName):
            return self.part(step, key, current)
        if not isinstance(key, str):
            raise step.diagnostic("takes a key, a token or a traversal.")
        if current.kind is dict and current.fields and key in current.fields:
            return Maybe(current.fields[key].value, current.fields[key].kind, is_nullable=True)
        value = call("property", current.value, Literal(key), at=step.at)
        if current.kind in (Vertex, Edge):
            return Maybe(value, None, plan.is_known(value), width=STORED)
        is_present = builtin("gives", current.value, value)
        return Maybe(value, None, is_present, is_nullable=True)

    def part(self, step: GremlinStep, name: Token | EnumName, current: Maybe) -> Maybe:
        """Read an id or a label, an entry's key or value, or a map's keys or values."""
        column = {"key": "keys", "value": "values"}.get(str(name), str(name))
        if column in ("keys", "values"):
            known = current.fields.get(column) if current.kind is Entry and current.fields else None
            return known or Maybe(builtin(column, current.value, at=step.at), is_nullable=True)
        if name == Token.ID and current.kind is Entry:
            raise step.diagnostic("of a property is not supported.")
        if name == Token.ID:
            return Maybe(call("id", current.value, at=step.at))
        if name != Token.LABEL:
            raise step.diagnostic(f"cannot take {name} here.")
        return Maybe(builtin("label", current.value, at=step.at), str)

    def only_by(self, step: GremlinStep) -> GremlinStep | None:
        """Return the step's `by`, or None. Several are refused."""
        if len(found := step.named("by")) > 1:
            raise step.diagnostic("takes one by().")
        return found[0] if found else None
