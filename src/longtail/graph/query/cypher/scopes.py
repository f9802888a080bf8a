"""Scopes: what the names in a query mean at one place in it."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from types import NoneType
from typing import NamedTuple

from longtail.graph.diagnostics import Diagnostic, Position, Syntax
from longtail.graph.query import plan
from longtail.graph.query.evaluate.registry import ANYTHING, Kinds, describe_kinds
from longtail.graph.query.procedures.registry import kinds as kinds


class TypedValue(NamedTuple):
    """An expression of the plan, and the types that its value can have."""

    value: plan.Expression
    kinds: Kinds = ANYTHING


def may_be(typed: TypedValue, wanted: Kinds) -> bool:
    """Whether a value can have a wanted type. Sharing null counts only if it is always null."""
    return typed.kinds == {NoneType} or bool((typed.kinds & wanted) - {NoneType})


def name_of(token: Syntax) -> str:
    """Return the name that a token spells, without its backticks."""
    return str(token[1:-1].replace("``", "`") if token.startswith("`") else token)


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the known name closest to a misspelt one, or else nothing."""
    near = difflib.get_close_matches(name, list(known), 1)
    return f" Is it {near[0]!r}?" if near else ""


@dataclass
class QueryState:
    """What all the scopes of one query share."""

    text: str
    variables: plan.Variables = field(default_factory=plan.Variables)
    #: Where each parameter is first used.
    parameters: dict[str, Position] = field(default_factory=dict)
    #: The variables that come from parameters or files, and so hold no vertex or edge.
    plain: set[str] = field(default_factory=set)
    #: The variables for `file()` and `linenumber()`, from the last LOAD CSV.
    loaded: dict[str, str] = field(default_factory=dict)
    #: By the variable for a row of LOAD CSV, the columns that the query reads by name.
    headings: dict[str, list[str]] = field(default_factory=dict)

    def is_plain(self, value: plan.Expression) -> bool:
        """Whether a value is known to hold no vertex or edge."""
        if isinstance(value, plan.Variable):
            return value.name in self.plain
        is_part = isinstance(value, plan.Call) and value.name == "plain_property"
        return is_part or isinstance(value, plan.Parameter)


@dataclass(frozen=True)
class Scope:
    """The names that are visible at one place in a query. Its methods return new scopes."""

    shared: QueryState
    #: The value of each name that the query can use here.
    bindings: Mapping[str, TypedValue] = field(default_factory=dict)
    #: Expressions that have been projected, and so are read rather than evaluated.
    projected: Mapping[Syntax, TypedValue] = field(default_factory=dict)
    #: Where aggregates may stand: the scope of their arguments, and the folds so far.
    grouping: "tuple[Scope, list[tuple[str, plan.Fold]]] | None" = None
    #: What `CALL (x) { }` has imported, which no WITH inside it hides.
    imported: Mapping[str, TypedValue] = field(default_factory=dict)

    def fresh(self, hint: str = "") -> str:
        """Return the name of a new variable of the plan. The hint shows in `explain`."""
        return self.shared.variables.fresh(hint)

    def extend(self, bindings: Mapping[str, TypedValue]) -> "Scope":
        """Add names. A projected expression that mentions one of them is forgotten, as stale."""
        projected = {
            tree: typed
            for tree, typed in self.projected.items()
            if not any(tree.scan_values(lambda token: token in bindings))
        }
        return Scope(self.shared, {**self.bindings, **bindings}, projected, imported=self.imported)

    def declare(self, token: Syntax, kinds: Kinds = ANYTHING) -> tuple["Scope", str]:
        """Bind a name to a new variable of the plan. Return the new scope and that variable."""
        variable = self.fresh(name_of(token))
        return self.extend({name_of(token): TypedValue(plan.Variable(variable), kinds)}), variable

    def only(self, bindings: Mapping[str, TypedValue]) -> "Scope":
        """Return a scope with these names and no others, as after WITH."""
        return replace(self, bindings=bindings, projected={}, grouping=None)

    def resolve(self, token: Syntax, wanted: Kinds = ANYTHING) -> TypedValue:
        """Look up a name, which must be able to have one of the `wanted` types."""
        if (name := name_of(token)) in self.bindings:
            if not may_be(found := self.bindings[name], wanted):
                raise Diagnostic(
                    token,
                    f"{name!r} is {describe_kinds(found.kinds)}, not {describe_kinds(wanted)}.",
                )
            return found
        if self.grouping and name in self.grouping[0].bindings:
            raise Diagnostic(token, f"{name!r} stands beside an aggregate, but is no grouping key.")
        raise Diagnostic(
            token, f"there is no variable {name!r} here.{suggest(name, self.bindings)}"
        )

    def check_new(self, token: Syntax) -> None:
        """Refuse a name that is already bound."""
        if token and name_of(token) in self.bindings:
            raise Diagnostic(token, f"the variable {name_of(token)!r} already has a value.")


#: A clause's steps, and the scope after it.
LoweredClause = tuple[list[plan.PlanStep], Scope]
