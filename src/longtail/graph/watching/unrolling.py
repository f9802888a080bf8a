"""A pattern with paths as several patterns of single edges, with what their conditions then say.

    (a)-[e]->(b)-[rs*1..2]->(a) WHERE all(r IN rs WHERE r.x < e.x)

becomes two patterns. In the second, `rs` is `[r1, r2]`, so the condition is evaluated in part, to
`r1.x < e.x` and `r2.x < e.x`. A kernel can test each of those as soon as it has that edge.
"""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from longtail.graph.query import plan
from longtail.graph.query.plan import Call, Expression, Hop, Literal, Steps, Variable
from longtail.graph.watching.patterns import Pattern, refusal, repetitions_of

#: A kernel has a loop for each edge, and there is a kernel or two for each edge of each length.
MOST_EDGES, _MOST_VARIANTS = 12, 32
_LONGEST_RANGE = 100


class Variant(NamedTuple):
    """A pattern in which each path has one length."""

    hops: tuple[Hop, ...]
    #: Conditions that every row of the result meets, by which the search can be pruned.
    conditions: tuple[Expression, ...]
    #: What makes the result from the hops' vertices and edges.
    steps: Steps

    @property
    def vertices(self) -> list[str]:
        return list(dict.fromkeys(end for hop in self.hops for end in (hop.left, hop.right)))

    @property
    def parts(self) -> int:
        """How many of its parts do not touch each other."""
        parts: list[set[str]] = []
        for ends in ({hop.left, hop.right} for hop in self.hops):
            joined = ends.union(*(each for each in parts if each & ends))
            parts = [*(each for each in parts if not each & ends), joined]
        return len(parts)


def variants_of(pattern: Pattern, returned: Collection[str]) -> Iterator[Variant]:
    """Yield a variant for each choice of the paths' lengths. The result reads those `returned`."""
    bounds = [(1, 1) if hop.lengths is None else hop.lengths for hop in pattern.hops]
    lengths = [range(least, (most or 0) + 1) for least, most in bounds]
    last = pattern.hops[-1] if pattern.hops else None
    widths = [len(hop.repeated.hops) for hop in pattern.hops]
    if sum((most or 0) * each for (_, most), each in zip(bounds, widths, strict=True)) > MOST_EDGES:
        raise refusal(f"a pattern of over {MOST_EDGES} edges", "Shorten its paths.", last)
    if math.prod(map(len, lengths)) > _MOST_VARIANTS:
        what = f"a pattern whose paths have over {_MOST_VARIANTS} combinations of lengths"
        raise refusal(what, "Narrow their bounds.", last)
    for chosen in itertools.product(*lengths):
        yield _variant(pattern, chosen, returned)


def _variant(pattern: Pattern, lengths: Sequence[int], returned: Collection[str]) -> Variant:
    names = {each: each for each in pattern.vertices}
    for hop, length in zip(pattern.hops, lengths, strict=True):
        if not length:  # The path's ends are one vertex.
            kept, gone = names[hop.left], names[hop.right]
            names = {name: kept if each == gone else each for name, each in names.items()}
    values: dict[str, Expression] = {k: Variable(v) for k, v in names.items() if k != v}
    hops: list[Hop] = []
    for hop, length in zip(pattern.hops, lengths, strict=True):
        left, right = names[hop.left], names[hop.right]
        if hop.lengths is None:
            hops.append(replace(hop, left=left, right=right))
            continue
        unit, width = hop.repeated, len(hop.repeated.hops)
        edges = [f"{hop.edge} {number}" for number in range(length * width)]
        ends = [left, *(f"{each} start" for each in edges[1:]), right]
        for number, edge in enumerate(edges):
            inner, (start, end) = unit.hops[number % width], ends[number : number + 2]
            way = inner.direction if inner.left == unit.vertices[number % width] else "in"
            hops.append(plan.hop_from(start, edge, end, way, inner.labels, hop.scope))
        if hop.unit:
            firsts = range(0, len(edges), width)
            parts = (ends[at : at + width + 1] + edges[at : at + width] for at in firsts)
            lists = (plan.call("list", *map(Variable, each)) for each in parts)
            values[repetitions_of(hop)] = plan.call("list", *lists)
        values[hop.edge] = plan.call("list", *map(Variable, edges))
    steps = _simplify(pattern.steps, values, hops)
    last = plan.Let(tuple(each for each in values.items() if each[0] in returned))
    found = Variant(tuple(hops), _conditions(steps, hops), (*steps, last))
    if not hops or not {*names.values()} <= {*found.vertices}:
        raise refusal(
            "a pattern that can match a vertex without an edge",
            "Only edges have times. Put every vertex on an edge, or on a path of at least one.",
        )
    return found


def _conditions(steps: Steps, hops: Sequence[Hop]) -> tuple[Expression, ...]:
    """The conditions of the steps, in terms of the hops' own variables."""
    values, found = dict[str, Expression](), list[Expression]()
    names = {name for hop in hops for name in (hop.left, hop.edge, hop.right)}
    for step in steps:
        if isinstance(step, plan.Let):
            values |= {name: _simplify(each, values, hops) for name, each in step.values}
        elif isinstance(step, plan.Filter):
            found += plan.conjuncts(_simplify(step.condition, values, hops))
    return tuple(each for each in found if each.is_pure and each.reads <= names)


def _simplify(node: Any, values: Mapping[str, Expression], hops: Sequence[Hop]) -> Any:
    """Put in the variables' `values`, and work out what depends only on the lists' lengths."""
    match node:
        case Variable(name):
            return values.get(name, node)
        case plan.Bind(name, value, body):
            if _is_plain(value := _simplify(value, values, hops)):
                return _simplify(body, {**values, name: value}, hops)
        case plan.Case(((Call("is_null", (tested,)), _),), otherwise):
            if _items(_simplify(tested, values, hops)) is not None:
                return _simplify(otherwise, values, hops)
        case plan.Subquery(steps, plan.Fold("fold", (item,), False)):
            loop, *rest = (each for each in steps if not isinstance(each, plan.Keep))
            if isinstance(loop, plan.Unwind) and not rest:
                items = _items(_simplify(loop.source, values, hops))
                if items is not None and all(map(_is_plain, items)):
                    turns = (_simplify(item, {**values, loop.name: each}, hops) for each in items)
                    return plan.call("list", *turns)
    node = plan.with_parts(node, lambda part: _simplify(part, values, hops))
    plan.check_size([node] if isinstance(node, plan.Node) else [])
    return _fold(node, hops) or node if isinstance(node, Call) else node


def _is_plain(value: Expression) -> bool:
    """Whether a value may be repeated: it gives the same each time, and costs little."""
    return value.is_pure and not value.has(plan.Subquery)


def _items(value: Expression) -> tuple[Expression, ...] | None:
    """The items of a list that is written out."""
    return value.arguments if isinstance(value, Call) and value.name == "list" else None


def _fold(call: Call, hops: Sequence[Hop]) -> Expression | None:
    """A simpler form of a call, if it has one."""
    first, *rest = call.arguments or [plan.NULL]
    numbers = [e.value for e in call.arguments if isinstance(e, Literal) and type(e.value) is int]
    if (items := _items(first)) is not None and call.is_pure and len(numbers) == len(rest):
        return _fold_list(call.name, items, numbers)
    match call.name, first:
        case "+" | "-", _ if len(numbers) == 2 and max(map(abs, numbers)) < 2**62:
            return Literal(numbers[0] + numbers[1] * (1 if call.name == "+" else -1))
        case "cypher.range", _ if len(numbers) == len(call.arguments) == 2:
            if numbers[1] - numbers[0] < _LONGEST_RANGE:
                return plan.call("list", *map(Literal, range(numbers[0], numbers[1] + 1)))
        case "NOT", Call("any", (Call("list", flags),)):
            return plan.all_of(
                [_fold(Call("NOT", (e,)), hops) or plan.call("NOT", e) for e in flags]
            )
        case "NOT", Call("and", (only,)):
            return _fold(Call("NOT", (only,)), hops) or plan.call("NOT", only)
        case "NOT", Call("=", sides):
            return plan.call("<>", *sides)
        case "cypher.relationships" | "cypher.nodes", Call("path", (Variable(start), *lists)):
            edges = [edge for each in lists for edge in _items(each) or ()]
            is_edges = call.name == "cypher.relationships"
            return plan.call("list", *(edges if is_edges else _along(start, edges, hops)))
    return None


def _fold_list(name: str, items: tuple[Expression, ...], numbers: list[int]) -> Expression | None:
    """The value of a function of a list that is written out, and of whole numbers."""
    index = {"head": [0], "cypher.last": [-1], "[]": numbers}.get(name)
    if index:
        return items[index[0]] if -len(items) <= index[0] < len(items) else plan.NULL
    if name in ("cypher.tail", "[..]"):
        return plan.call("list", *items[slice(*numbers or (1, None))])
    if name == "all":
        return plan.all_of(items)
    return Literal(len(items)) if name == "size" else None


def _along(start: str, edges: Sequence[Expression], hops: Sequence[Hop]) -> list[Expression]:
    """The vertices of the path that follows these edges."""
    by_edge, names = {Variable(hop.edge): hop for hop in hops}, [start]
    for hop in (by_edge[each] for each in edges):  # type: ignore[index]
        names.append(hop.right if hop.left == names[-1] else hop.left)
    return list(map(Variable, names))
