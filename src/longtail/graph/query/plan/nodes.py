"""The base classes of a plan's nodes, and the ways to traverse a tree of them."""

import dataclasses
import functools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar, dataclass_transform

from longtail.graph.diagnostics import START as START
from longtail.graph.diagnostics import Diagnostic

Names = frozenset[str]
#: Some steps repeat their arguments, so nesting them can double a plan at each level.
_MOST_VARIABLES, _MOST_NODES = 10_000, 500_000

Class = TypeVar("Class", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def node_class(kind: Class) -> Class:
    """Make a subclass of `Node` a dataclass, which type checkers take to be frozen.

    Generating its other methods too would take a tenth of a process's first query.
    """
    made: Any = dataclasses.dataclass(kind, eq=False, repr=False)
    made._compared = [each.name for each in dataclasses.fields(made) if each.compare]
    return kind


class Node:
    """A dataclass that never changes, whose fields hold its children, directly or in tuples."""

    __match_args__: tuple[str, ...]
    _compared: list[str]

    def _values(self) -> tuple[Any, ...]:
        return tuple([getattr(self, name) for name in self._compared])

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash(self._values())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self._values()))})"

    def _uses(self) -> Iterable[str]:
        """The variables that this node reads itself, rather than through its children."""
        return ()

    def _binds(self) -> Iterable[str]:
        """The variables that this node itself defines."""
        return ()

    def _kinds(self) -> Iterable[type | str]:
        """The classes and function names by which `has` finds this node."""
        return type(self).__mro__

    @functools.cached_property
    def _contents(self) -> frozenset[type | str]:
        return frozenset(self._kinds()).union(*(each._contents for each in _children(self)))

    @functools.cached_property
    def _size(self) -> int:
        """The number of nodes in the tree. A subtree that occurs twice counts twice."""
        return 1 + sum([each._size for each in _children(self)])

    def has(self, kind: type | str) -> bool:
        """Whether any node of the tree is of this class, or calls the function with this name."""
        return kind in self._contents

    @functools.cached_property
    def sees_each_row(self) -> bool:
        """Whether it must run once for every row, so that equal rows cannot be merged."""
        return self.has(Effect) or self.has("rand")

    @functools.cached_property
    def is_pure(self) -> bool:
        """Whether it is deterministic and has no side effects, so it may be moved or dropped."""
        return not (self.sees_each_row or self.has("recall") or self.has("fail"))

    @functools.cached_property
    def reads(self) -> Names:
        """Its free variables. This relies on all variables of a plan having different names."""
        check_size([self])
        nodes = list(walk(self))
        bound = {name for node in nodes for name in node._binds()}
        return frozenset(name for node in nodes for name in node._uses() if name not in bound)


class Expression(Node):
    """A node that has a value in each row."""


class PlanStep(Node):
    """A node that turns a batch of rows into another."""


class Effect(PlanStep):
    """A step with a side effect, which must see every row, and in order."""


Steps = tuple[PlanStep, ...]


@node_class
class Literal(Expression):
    """A constant. Literals are compared by `repr`, since `==` takes 1, 1.0 and true for one."""

    value: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Literal) and repr(self.value) == repr(other.value)


class Variables:
    """Hands out the names of a plan's variables, of which no two are the same."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._total = 0

    def fresh(self, hint: str = "") -> str:
        """Make a new name, which resembles `hint` so that `explain` is readable."""
        self._total += 1
        if self._total > _MOST_VARIABLES:
            raise _too_large(f"{_MOST_VARIABLES:,} variables")
        hint = re.sub(r"[^\w.]+", "_", hint).strip("_")[:30]
        self._counts[hint] += 1
        return hint if hint and self._counts[hint] == 1 else f"{hint}#{self._counts[hint]}"


def check_size(nodes: Iterable[Node]) -> None:
    """Refuse a plan that would take too long to traverse."""
    if sum(each._size for each in nodes) > _MOST_NODES:
        raise _too_large(f"{_MOST_NODES:,} operations")


def _too_large(limit: str) -> Diagnostic:
    cure = "Nest it less deeply, or pass its data as parameters."
    return Diagnostic(START, f"a query's plan may have at most {limit}. {cure}")


def parts(tree: Any) -> list[Any]:
    """The fields of a node, or the items of a tuple. Anything else is a leaf, and has none."""
    if isinstance(tree, Node) and not isinstance(tree, Literal):
        return [getattr(tree, name) for name in tree.__match_args__]
    return list(tree) if type(tree) is tuple else []


def walk(tree: Any) -> Iterator[Any]:
    """Yield every node of a tree, or of a tuple of trees, parents first."""
    waiting = [tree]
    while waiting:
        if isinstance(node := waiting.pop(), Node):
            yield node
        waiting += reversed(parts(node))


def with_parts(tree: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of the tree in which `change` has been applied to each of its `parts`."""
    if not (old := parts(tree)):
        return tree
    if type(tree) is tuple:
        return tuple(map(change, old))
    fields = dict(zip(tree.__match_args__, map(change, old), strict=True))
    return dataclasses.replace(tree, **fields)


def _children(tree: Any) -> Iterator[Node]:
    for part in parts(tree):
        yield from [part] if isinstance(part, Node) else _children(part)
