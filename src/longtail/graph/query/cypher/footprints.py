"""Whether the rows of a `CALL { }` can go through it together.

Each row must see what the earlier ones have written. Taking all rows through one clause, and then
through the next, is far quicker. It comes to the same unless one clause reads or overwrites what
another writes, which their *footprints* show.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from longtail.graph.query import plan
from longtail.graph.query.access.view import LABEL
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.registry import function
from longtail.graph.query.plan import Call, Expression, Literal, Variable
from longtail.graph.query.values.objects import Vertex

#: Stands for every label, type or property, where the query does not tell which.
_ALL = object()
#: The label that edges have here, and no vertex.
_EDGE = object()
#: The functions that may read any property of an element, or any label.
_READERS = ("properties", "[]", "cypher.keys", "storable", "cypher.labels", "has_labels", "label")


class _Access(NamedTuple):
    """A `type`, a `label` or a `key` that is read or written, and of which variable, if known."""

    part: str
    name: Any
    owner: str | None = None


@dataclass
class _Footprint:
    """What a step reads and writes."""

    #: For each vertex that it finds without an edge, the labels that it asks for.
    found_vertices: list[set[Any]] = field(default_factory=list)
    #: For each vertex that it creates, the labels.
    made_vertices: list[set[Any]] = field(default_factory=list)
    reads: set[_Access] = field(default_factory=set)
    #: What it writes to elements that its own row has created, and to any others.
    adds: set[_Access] = field(default_factory=set)
    changes: set[_Access] = field(default_factory=set)
    #: Whether it deletes, and whether it matches a pattern.
    deletes: bool = False
    matches: bool = False

    def clashes(self, other: "_Footprint") -> Iterator[tuple[str | None, str | None]]:
        """Yield each way in which this step, for one row, may affect the other, for another.

        A clash is a pair of variables, and does no harm if they are never the same element.
        """
        pairs = itertools.product(other.found_vertices, self.made_vertices)
        if any(wanted <= labels or _ALL in labels for wanted, labels in pairs):
            yield None, None
        if self.deletes and other.matches:
            yield None, None
        for mine, theirs in (
            *itertools.product(self.adds | self.changes, other.reads),
            *itertools.product(self.changes, other.changes),
        ):
            names = mine.name, theirs.name
            if mine.part == theirs.part and (names[0] == names[1] or _ALL in names):
                yield mine.owner, theirs.owner


def when_together(steps: list[plan.PlanStep], plain: set[str]) -> Expression:
    """The condition, on the graph, under which all rows can go through these steps together.

    Args:
        plain: The variables that are known to hold no vertex or edge.
    """
    if not any(step.has(plan.Write) for step in steps):
        return plan.TRUE
    flat = list(_flattened(tuple(steps)))
    # Each row has the elements that it creates to itself, unless a pattern finds them.
    private = plain | {step.name for step in flat if isinstance(step, plan.Create)}
    prints = [(step, _footprint(step, private)) for step in flat]
    # A step that writes keeps its own rows apart, but does not look into its subqueries.
    clashes = {e for step, own in prints if step.has(plan.Subquery) for e in own.clashes(own)}
    for (one, mine), (other, theirs) in itertools.permutations(prints, 2):
        clashes.update(() if _merge_alike(one, other) else mine.clashes(theirs))
    labels, apart = _labels_by_variable(flat), set()
    made = [each for _, own in prints for each in own.made_vertices]
    is_relabelled = any(e.part == "label" for _, own in prints for e in own.adds | own.changes)
    for first, second in ((labels[one], labels[other]) for one, other in clashes):
        if first and second and (_EDGE in first) != (_EDGE in second):
            continue
        if is_relabelled or not (first - second and second - first):
            return plan.FALSE
        pair = min(first - second), min(second - first)
        if any({*pair} <= each or _ALL in each for each in made):
            return plan.FALSE
        apart.add(pair)
    return plan.call("are_apart", Literal(sorted(map(list, apart)))) if apart else plan.TRUE


@function()
def are_apart(context: QueryContext, pairs: list[Any]) -> bool:
    """Whether no vertex has both labels of any of these pairs."""
    labels = context.graph.view.fields.get((Vertex, LABEL))
    return not labels or not any(
        np.any(labels.has_labels(labels.with_labels((one,)), (other,))) for one, other in pairs
    )


def _flattened(steps: plan.Steps) -> Iterator[plan.PlanStep]:
    """Yield the steps, with those of FOREACH, UNION and inner calls in place of these."""
    for step in steps:
        match step:
            case plan.Let(((_, plan.Subquery(inner, _)),)):
                yield from _flattened(inner)
            case plan.Apply(branches) | plan.Union(branches):
                yield from _flattened(tuple(itertools.chain(*branches)))
            case _:
                yield step


def _names(value: Expression) -> set[Any]:
    return set(value.value) if isinstance(value, Literal) else {_ALL}


def _labels_by_variable(steps: list[plan.PlanStep]) -> dict[str | None, set[Any]]:
    """The labels that the pattern which binds a variable demands of it."""
    found: dict[str | None, set[Any]] = defaultdict(set)
    for node in plan.walk(tuple(steps)):
        if isinstance(node, plan.Match):
            found |= {name: _labels_in(node, name) for name in {*node.vertices} - node.bound}
            found |= {hop.edge: {_EDGE} for hop in node.hops}
        elif isinstance(node, plan.Create):
            found[node.name] = {_EDGE} if node.ends else _names(node.labels) - {_ALL}
    return found


def _labels_in(pattern: plan.Match, vertex: str) -> set[Any]:
    labels = set()
    for condition in pattern.conditions:
        match condition:
            case Call("has_label", (Variable(name), Literal([label]))) if name == vertex:
                labels.add(label)
    return labels


def _footprint(step: plan.PlanStep, private: set[str]) -> _Footprint:
    found = _Footprint()
    for node in plan.walk(step):
        match node:
            case plan.Match():
                # A new vertex is in a match only with a new edge, unless it needs no edge there.
                hops = [hop for hop in node.hops if not hop.lengths or hop.lengths[0]]
                alone = {*node.vertices} - node.bound - {e for h in hops for e in (h.left, h.right)}
                found.found_vertices += [_labels_in(node, vertex) for vertex in alone]
                found.matches = True
            case plan.Hop(unit=None):
                found.reads |= {_Access("type", each) for each in node.labels or [_ALL]}
            case plan.Create(ends=()):
                found.made_vertices.append(_names(node.labels))
            case plan.Create():
                found.adds |= {_Access("type", each) for each in _names(node.labels)}
            case plan.Change(target, part, _, value, _, keys):
                owner = _variable(target)
                part, names = ("label", _names(value)) if part == "labels" else ("key", keys)
                written = found.adds if owner in private else found.changes
                written |= {_Access(part, each, owner) for each in names or [_ALL]}
            case plan.Delete():
                found.deletes = True
            case plan.Invoke():
                found.matches = True
                found.found_vertices.append(set())
                found.reads |= {_Access(part, _ALL) for part in ("key", "label", "type")}
            case Call(_, (Variable(name), *_)) if name in private:
                pass
            case Call("property", (element, Literal(key))):
                found.reads.add(_Access("key", key, _variable(element)))
            case Call("has_label", (_, labels)):
                found.reads |= {_Access("label", each) for each in _names(labels)}
            case Call(name, (first, *_)) if name in _READERS and not _is_map(first):
                found.reads |= {_Access("key", _ALL, _variable(first)), _Access("label", _ALL)}
    return found


def _variable(value: Expression) -> str | None:
    return value.name if isinstance(value, Variable) else None


def _is_map(value: Expression) -> bool:
    is_made = isinstance(value, Call) and value.name in ("map", "mergeable", "plain_property")
    return is_made or isinstance(value, plan.Parameter)


def _merge_alike(one: plan.PlanStep, other: plan.PlanStep) -> bool:
    """Whether both only merge a vertex with the same labels and keys, so either may make it."""
    return (shape := _merged_shape(one)) is not None and shape == _merged_shape(other)


def _merged_shape(step: plan.PlanStep) -> Any:
    match step:
        case plan.Merge(made=(plan.Create(labels=Literal(labels), ends=()) as made,), on_found=()):
            maps = [e for e in plan.walk(made) if isinstance(e, Call) and e.name == "map"]
            return {*labels}, [_names(each.arguments[0]) for each in maps]
    return None
