"""Reading the arguments of a step that must be known before the traversal runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from longtail.graph.query import plan
from longtail.graph.query.gremlin.constants import Generated, Suffixed
from longtail.graph.query.gremlin.parser import (
    EnumName,
    GremlinStep,
    ParameterName,
    Predicate,
    Traversal,
    WithCardinality,
)
from longtail.graph.query.gremlin.traverser import Maybe
from longtail.graph.query.plan import Expression
from longtail.graph.query.values.objects import Unique, as_key, unique


class ValueNeeded(Exception):
    """The plan holds for one run only, as it depends on a parameter's value or on the time."""


@dataclass
class TraversalState:
    """What a whole traversal shares with the traversals inside its steps."""

    #: Each parameter's type, and its value unless the plan is to serve all values.
    kinds: Mapping[str, type]
    values: Mapping[str, Any] | None
    #: Whether any step reads paths. Only then are they built.
    has_paths: bool = False
    #: Whether a vertex's labels are shown as a set, and whether they may change.
    has_label_sets: bool = False
    is_multilabel: bool = False
    #: The types that suffixes and `asNumber` name, if any step asks for a type.
    widths: frozenset[str] = frozenset()
    first_sack: Expression | None = None
    #: The operator by which sacks merge, and whether merged traversers keep their number.
    sack_operator: Expression | None = None
    is_bulked: bool = True
    variables: plan.Variables = field(default_factory=plan.Variables)
    #: Each side effect's value, its first value if it was given one, and the step that fills it.
    effects: dict[str, Maybe] = field(default_factory=dict)
    seeds: dict[str, Any] = field(default_factory=dict)
    fillers: dict[str, GremlinStep] = field(default_factory=dict)
    #: For each side effect, how the rows that were remembered for it become its value.
    memories: dict[str, plan.Subquery] = field(default_factory=dict)


class ArgumentReader:
    """The part of a `PlanBuilder` that checks arguments, and adds nothing to the plan."""

    shared: TraversalState

    def constant(self, step: GremlinStep, given: Any) -> Any:
        """Return an argument's value, which must be known before the traversal runs."""
        if isinstance(given, ParameterName):
            if self.shared.values is None:
                raise ValueNeeded
            return self.shared.values[given.name]
        if isinstance(given, Suffixed):
            return given.value
        if isinstance(given, Generated):
            if self.shared.values is None:
                raise ValueNeeded
            return given.make()
        if isinstance(given, WithCardinality):
            raise step.diagnostic(f"with {given.cardinality}() here is not supported.")
        if isinstance(given, Traversal | Predicate):
            raise step.diagnostic(f"with a {type(given).__name__.lower()} here is not supported.")
        if isinstance(given, dict):
            return {
                as_key(self.constant(step, k)): self.constant(step, v) for k, v in given.items()
            }
        if isinstance(given, list):
            return (unique if isinstance(given, Unique) else list)(
                self.constant(step, e) for e in given
            )
        return given

    def constants(
        self,
        step: GremlinStep,
        given: Sequence[Any],
        kinds: Sequence[Any],
        least: int | None = None,
    ) -> list[Any]:
        """Return constant arguments of these types. Those after `least` are optional."""
        least = len(kinds) if least is None else least
        if not least <= len(given) <= len(kinds):
            counts = least if least == len(kinds) else f"{least} to {len(kinds)}"
            raise step.diagnostic(f"takes {counts} argument(s) here, not {len(given)}.")
        values = [self.constant(step, each) for each in given]
        for value, kind in zip(values, kinds, strict=False):
            # To Python a bool is an int, and an `EnumName` a str, but not to Gremlin.
            if not isinstance(value, kind) or (kind, type(value)) in ((int, bool), (str, EnumName)):
                raise step.diagnostic(f"cannot take {value!r} here.")
        return values

    def names(self, step: GremlinStep, given: Sequence[Any]) -> list[Any]:
        """Return arguments that are keys or labels, of which any may be null."""
        return self.constants(step, given, [str | None] * len(given))

    def texts(self, step: GremlinStep) -> list[str]:
        """Return the step's arguments, which must be one text or more."""
        return self.constants(step, step.arguments, [str] * max(len(step.arguments), 1))

    def traversals(self, step: GremlinStep, least: int, most: int | None = None) -> list[Traversal]:
        """Return the step's arguments, which must be so many traversals."""
        given = step.arguments
        if not least <= len(given) <= (most or len(given)) or {*map(type, given)} - {Traversal}:
            raise step.diagnostic(
                f"takes {least}{'' if least == most else ' or more'} traversal(s)."
            )
        return given

    def split_scope(self, step: GremlinStep) -> tuple[bool, list[Any]]:
        """Return whether the step's scope is `local`, and its other arguments."""
        first = step.arguments[0] if step.arguments else None
        has_scope = isinstance(first, EnumName) and first in ("local", "global")
        return has_scope and first == "local", step.arguments[has_scope:]
