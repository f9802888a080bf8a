"""What a loop's plan tells about where, and in which turns, a row can leave it.

    repeat(out().simplePath()).until(has('code', 'AGR').or().loops().is(4))

Here a row leaves at AGR in any turn, or anywhere in turn 4. A search that knows this can skip the
rows that are too far from AGR. The guide is a *relaxation*: it ignores each condition that it does
not understand, such as `simplePath`. So it may allow more than the loop does, but never less.
"""

import itertools
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

from longtail.graph.query import plan
from longtail.graph.query.plan import Call, Expression, Literal, Steps, Variable

#: It stands for a condition that is not understood. Since it is not pure, nothing takes it up.
_UNKNOWN = plan.call("fail", Literal("unknown"))
#: Writing out variables, and multiplying out AND over OR, could each grow without bound.
_MOST_NODES, _MOST_EXITS = 200, 16


class Exit(NamedTuple):
    """One way to leave a loop: in a turn from `first` to `last`, and at one of the `targets`."""

    first: float
    last: float
    #: The pattern that finds them. None if the vertex makes no difference.
    targets: plan.Match | None


class Guide(NamedTuple):
    """The ways to leave a loop, and how to tell a vertex's distance from them."""

    exits: tuple[Exit, ...]
    #: The variable of the vertex at which a turn starts, and of the one at which it ends.
    start: str = ""
    end: str = ""
    #: The pattern that finds each `start` from which one turn may lead to an `end`.
    back: plan.Match | None = None
    #: How many of the body's steps it takes to know the `end`.
    moves: int = 0
    #: The variable of the path, if the loop lets it come to no vertex twice.
    simple_path: str | None = None


class _Flat(NamedTuple):
    """A run of steps as one pattern, in whose conditions the computed variables are written out."""

    matches: list[plan.Match]
    conditions: list[Expression]
    values: dict[str, Expression]


def guide_for(loop: plan.Repeat, later: Steps) -> Guide:
    """Analyse a loop. The filters with which the `later` steps start narrow its exits."""
    guide = _way_back(loop)
    plain = itertools.takewhile(lambda e: isinstance(e, plan.Keep | plan.Let | plan.Filter), later)
    after, last = _flatten(tuple(plain)), math.inf
    assert after
    for conditions in _alternatives(loop.until):
        first, final, others = _turns(conditions, loop.counter)
        if not others and (first := max(first, not loop.are_first[0])) <= final:
            last = min(last, first)  # In this turn, all rows leave.
    leaves = plan.all_of([plan.call("or", loop.until, loop.emit), *after.conditions])
    exits = []
    for conditions in _alternatives(leaves):
        first, final, others = _turns(conditions, loop.counter)
        tests = tuple(e for e in others if e.is_pure and e.reads & loop.changes == {guide.start})
        targets = plan.Match((guide.start,), (), tests, frozenset(), frozenset([guide.start]))
        exits.append(Exit(first, min(final, last), targets if tests else None))
    return guide._replace(exits=tuple(exits))


def _way_back(loop: plan.Repeat) -> Guide:
    """Turn the body round, if all it does is to follow edges from one vertex, and to filter."""
    body = _flatten(loop.body)
    if not body or not body.matches or len(body.matches[0].bound) != 1:
        return Guide(())
    (start,) = names = set(body.matches[0].bound)
    for each in body.matches:
        if not each.bound or each.bound - names or any(hop.lengths for hop in each.hops):
            return Guide(())
        names |= each.names
    vertices = tuple(dict.fromkeys(name for each in body.matches for name in each.vertices))
    if not isinstance(end := body.values.get(start), Variable) or end.name not in vertices:
        return Guide(())
    back = plan.Match(
        vertices,
        tuple(hop for each in body.matches for hop in each.hops),
        tuple(each for each in body.conditions if each.is_pure and each.reads <= names),
        bound=frozenset([end.name]),
        keep=frozenset([start]),
        is_set=True,
    )
    paths = (
        name
        for name, value in body.values.items()
        if name in value.reads and plan.call("gremlin.simplePath", value) in body.conditions
    )
    moves = 1 + max(at for at, each in enumerate(loop.body) if isinstance(each, plan.Match))
    return Guide((), start, end.name, back, moves, next(paths, None))


def _flatten(steps: Steps) -> _Flat | None:
    """None if a step does other than match, filter or compute."""
    flat = _Flat([], [], {})

    def substitute(tree: Any) -> Any:
        if isinstance(tree, Variable):
            return flat.values.get(tree.name, tree)
        return plan.with_parts(tree, substitute)

    def written_out(expression: Expression) -> Expression:
        found: Expression = substitute(expression)
        is_large = next(itertools.islice(plan.walk(found), _MOST_NODES, None), None) is not None
        # A pattern names the vertices that it starts from, and those cannot be written out.
        return _UNKNOWN if is_large or found.reads & flat.values.keys() else found

    for step in steps:
        match step:
            case plan.Let(values):
                flat.values.update({name: written_out(each) for name, each in values})
            case plan.Filter(condition):
                flat.conditions.extend(map(written_out, plan.conjuncts(condition)))
            case plan.Match():
                flat.matches.append(step)
                flat.conditions.extend(map(written_out, step.conditions))
            case _ if not isinstance(step, plan.Keep):
                return None
    return flat


def _alternatives(condition: Expression) -> list[list[Expression]]:
    """The disjunctive normal form: the condition holds if all of one of these lists do."""
    found = list(itertools.islice(_expand(condition), _MOST_EXITS + 1))
    return found if len(found) <= _MOST_EXITS else [[_UNKNOWN]]


def _expand(condition: Expression) -> Iterator[list[Expression]]:
    match condition:
        case Literal(bool(holds)):
            yield from [[]] * holds
        case Call("or", parts):
            yield from itertools.chain.from_iterable(map(_alternatives, parts))
        case Call("and", parts):
            for lists in itertools.product(*map(_alternatives, parts)):
                yield list(itertools.chain(*lists))
        case plan.Subquery(steps, plan.Fold("exists", ())) if (
            flat := _flatten(steps)
        ) and not flat.matches:
            yield from _alternatives(plan.all_of(flat.conditions))
        case _:
            yield [condition]


def _turns(conditions: list[Expression], counter: str) -> tuple[float, float, list[Expression]]:
    """The first and the last turn that the tests of the counter allow, and the other conditions."""
    first, last, others = 0.0, math.inf, []
    for each in conditions:
        match each:
            case Call("=" | "<" | "<=" | ">" | ">=" as sign, (value, Literal(int(bound)))) if (
                line := _line(value, counter)
            ) and type(bound) is int:
                turn = Fraction(bound - line[1], line[0])
                if "<" not in sign:
                    first = max(first, math.floor(turn) + 1 if sign == ">" else math.ceil(turn))
                if ">" not in sign:
                    last = min(last, math.ceil(turn) - 1 if sign == "<" else math.floor(turn))
            case _:
                others.append(each)
    return first, last, others


def _line(value: Expression, counter: str) -> tuple[int, int] | None:
    """The slope and the start of a value that rises with the counter, as a path's length does."""
    match value:
        case Variable(name) if name == counter:
            return 1, 0
        case Call("+", (Call("*", (Variable(name), Literal(int(slope)))), Literal(int(start)))):
            return (slope, start) if name == counter and slope > 0 else None
    return None
