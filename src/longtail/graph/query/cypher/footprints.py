"""Whether the rows of a `CALL { }` can go through it together.

Each row must see what the earlier ones have written. Taking all rows through one clause, and then
through the next, is far quicker. It comes to the same unless one clause reads or overwrites what
another writes, which their *footprints* show.
"""

import itertools
from dataclasses import dataclass, field
from typing import Any

from longtail.graph.query import plan
from longtail.graph.query.plan import Call, Literal, Variable

#: Stands for every label, type or property, where the query does not tell which.
_ALL = object()
#: The functions that may read any property of an element, or any label.
_READERS = ("properties", "[]", "cypher.keys", "storable", "cypher.labels", "has_labels", "label")


@dataclass
class _Footprint:
    """What a step reads and writes."""

    #: For each vertex that it finds without an edge, the labels that it asks for.
    found_vertices: list[set[Any]] = field(default_factory=list)
    #: For each vertex that it creates, the labels.
    made_vertices: list[set[Any]] = field(default_factory=list)
    #: Pairs such as `("type", "KNOWS")`, `("label", "Person")` and `("key", "name")`.
    reads: set[tuple[str, Any]] = field(default_factory=set)
    adds: set[tuple[str, Any]] = field(default_factory=set)
    changes: set[tuple[str, Any]] = field(default_factory=set)
    #: Whether it deletes, and whether it matches a pattern.
    deletes: bool = False
    matches: bool = False

    def affects(self, other: "_Footprint") -> bool:
        """Whether running this step for one row can change what the other does for another."""
        pairs = itertools.product(other.found_vertices, self.made_vertices)
        return (
            any(wanted <= labels or _ALL in labels for wanted, labels in pairs)
            or _overlap(self.adds | self.changes, other.reads)
            or _overlap(self.changes, other.changes)
            or (self.deletes and other.matches)
        )


def takes_turns(steps: list[plan.PlanStep], plain: set[str]) -> bool:
    """Whether rows must go through these steps one at a time.

    Args:
        plain: The variables that are known to hold no vertex or edge.
    """
    if not any(step.has(plan.Write) for step in steps):
        return False
    flat = list(_flattened(tuple(steps)))
    # Each row has the elements that it creates to itself, unless a pattern finds them.
    private = plain | {step.name for step in flat if isinstance(step, plan.Create)}
    prints = [(step, _footprint(step, private)) for step in flat]
    # A step that writes keeps its own rows apart, but does not look into its subqueries.
    if any(step.has(plan.Subquery) and own.affects(own) for step, own in prints):
        return True
    return any(
        mine.affects(theirs) and not _merge_alike(one, other)
        for (one, mine), (other, theirs) in itertools.permutations(prints, 2)
    )


def _flattened(steps: plan.Steps) -> Any:
    """Yield the steps, with those of FOREACH, UNION and inner calls in place of these."""
    for step in steps:
        match step:
            case plan.Let(((_, plan.Subquery(inner, _)),)):
                yield from _flattened(inner)
            case plan.Apply(branches) | plan.Union(branches):
                yield from _flattened(tuple(itertools.chain(*branches)))
            case _:
                yield step


def _overlap(some: set[tuple[str, Any]], others: set[tuple[str, Any]]) -> bool:
    pairs = itertools.product(some, others)
    return any(a == b and (x == y or _ALL in (x, y)) for (a, x), (b, y) in pairs)


def _names(value: plan.Expression) -> set[Any]:
    return set(value.value) if isinstance(value, Literal) else {_ALL}


def _footprint(step: plan.PlanStep, private: set[str]) -> _Footprint:
    found = _Footprint()
    for node in plan.walk(step):
        match node:
            case plan.Match():
                _add_pattern(node, found)
            case plan.Hop(unit=None):
                found.reads |= {("type", each) for each in node.labels or [_ALL]}
            case plan.Create(ends=()):
                found.made_vertices.append(_names(node.labels))
            case plan.Create():
                found.adds |= {("type", each) for each in _names(node.labels)}
            case plan.Change(Variable(name)) if name in private:
                # A later pattern may find the element by what is written here.
                found.adds |= _written(node)
            case plan.Change():
                found.changes |= _written(node)
            case plan.Delete():
                found.deletes = True
            case plan.Invoke():
                found.matches = True
                found.found_vertices.append(set())
                found.reads |= {("key", _ALL), ("label", _ALL), ("type", _ALL)}
            case Call(_, (Variable(name), *_)) if name in private:
                pass
            case Call("property", (_, Literal(key))):
                found.reads.add(("key", key))
            case Call("has_label", (_, labels)):
                found.reads |= {("label", each) for each in _names(labels)}
            case Call(name, (first, *_)) if name in _READERS and not _is_map(first):
                found.reads |= {("key", _ALL), ("label", _ALL)}
    return found


def _is_map(value: plan.Expression) -> bool:
    is_made = isinstance(value, Call) and value.name in ("map", "mergeable", "plain_property")
    return is_made or isinstance(value, plan.Parameter)


def _written(change: plan.Change) -> set[tuple[str, Any]]:
    if change.part == "labels":
        return {("label", each) for each in _names(change.value)}
    return {("key", each) for each in change.keys or [_ALL]}


def _add_pattern(pattern: plan.Match, found: _Footprint) -> None:
    """A new vertex can be in a match only with a new edge, unless it needs no edge there."""
    found.matches = True
    hops = [hop for hop in pattern.hops if not hop.lengths or hop.lengths[0]]
    linked = {name for hop in hops for name in (hop.left, hop.right)} | pattern.bound
    for vertex in {*pattern.vertices} - linked:
        labels = set()
        for condition in pattern.conditions:
            match condition:
                case Call("has_label", (Variable(name), Literal([label]))) if name == vertex:
                    labels.add(label)
        found.found_vertices.append(labels)


def _merge_alike(one: plan.PlanStep, other: plan.PlanStep) -> bool:
    """Whether both only merge a vertex with the same labels and keys, so either may make it."""
    return (shape := _merged_shape(one)) is not None and shape == _merged_shape(other)


def _merged_shape(step: plan.PlanStep) -> Any:
    match step:
        case plan.Merge(made=(plan.Create(labels=Literal(labels), ends=()) as made,), on_found=()):
            maps = [
                each for each in plan.walk(made) if isinstance(each, Call) and each.name == "map"
            ]
            return {*labels}, [_names(each.arguments[0]) for each in maps]
    return None
