"""What is known of the traversers at one place in a traversal: which variables hold their parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from longtail.graph.query import plan
from longtail.graph.query.plan import Expression, Variable

#: As a value's `width`, it says that the value is a property's. The graph keeps no widths.
STORED = plan.Literal("stored")


class Maybe(NamedTuple):
    """A value that some traversers may lack. Lacking one is not the same as its being null."""

    value: Expression
    #: Its Python type, if that is known.
    kind: type | None = None
    #: The condition under which a traverser has it.
    is_present: Expression = plan.TRUE
    is_nullable: bool = False
    #: The parts of a map or of an entry, which can be read without making it.
    fields: Mapping[Any, "Maybe"] | None = None
    #: The name of its `GType`, if a suffix or `asNumber` gave it one, or else `STORED` or None.
    width: Expression | None = None


@dataclass(frozen=True)
class Traverser:
    """The expressions that hold each part of the traversers, at one place in the plan."""

    #: The object that it is at, and the object at each `as` label that it has passed.
    current: Maybe = field(default=Maybe(plan.NULL))
    labels: Mapping[str, Maybe] = field(default_factory=dict)
    sack: Expression | None = None
    #: Its path, if the traversal needs that, and the path's items if all traversers' are alike.
    path: Expression | None = None
    trail: tuple[Maybe, ...] | None = ()
    #: At an edge: the end that it did not come from, and its source and target if they are at hand.
    other_end: Expression | None = None
    ends: tuple[Expression, ...] = ()
    #: Each enclosing loop's name and counter.
    loops: tuple[tuple[str | None, Expression], ...] = ()

    def parts(self) -> dict[Any, Expression]:
        """Return what must be carried where branches meet. A label's key is `(name,)`."""
        named = {"current": self.current.value, "sack": self.sack, "path": self.path}
        named["other_end"] = self.other_end
        labels = {(name,): each.value for name, each in self.labels.items()}
        return {name: value for name, value in named.items() if value} | labels


def unify(
    traversers: Sequence[Traverser], variables: plan.Variables, *, renames_all: bool = False
) -> Traverser:
    """Return a traverser that stands for any of these, where branches meet or a loop turns.

    A part in which they differ gets a new variable, which `transfer` fills at the end of each
    branch. A loop overwrites its variables, so it `renames_all`.
    """
    parts, merged = [each.parts() for each in traversers], dict[Any, Expression]()
    for name in dict.fromkeys(name for some in parts for name in some):
        is_alike = not renames_all and all(some.get(name) == parts[0].get(name) for some in parts)
        merged[name] = parts[0][name] if is_alike else Variable(variables.fresh())

    def either(value: Expression, options: list[Maybe | None]) -> Maybe:
        some = [each for each in options if each]
        kinds = {each.kind for each in some}
        is_sure = all(o and o.is_present == plan.TRUE for o in options)
        is_present = plan.TRUE if is_sure else plan.is_known(value)
        kind = kinds.pop() if len(kinds) == 1 else None
        return Maybe(value, kind, is_present, is_nullable=any(e.is_nullable for e in some))

    labels = {
        name[0]: either(value, [each.labels.get(name[0]) for each in traversers])
        for name, value in merged.items()
        if isinstance(name, tuple)
    }
    current = either(merged["current"], [each.current for each in traversers])
    others = {name: merged.get(name) for name in ("sack", "path", "other_end")}
    return replace(traversers[0], current=current, labels=labels, trail=None, ends=(), **others)  # type: ignore[arg-type]


def transfer(source: Traverser, target: Traverser) -> plan.PlanStep:
    """Return the step that copies a traverser's parts into the variables that `unify` chose."""
    old = source.parts()
    pairs = ((new, old.get(name, plan.NULL)) for name, new in target.parts().items())
    return plan.Let(tuple((new.name, value) for new, value in pairs if new != value))  # type: ignore[attr-defined]
