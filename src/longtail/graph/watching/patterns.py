"""A query as patterns of edges and the steps that follow them, or else the reason why it is not."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from longtail.graph.diagnostics import Diagnostic
from longtail.graph.query import plan
from longtail.graph.query.plan import Expression, Hop, Steps

_FINISH = "Return the rows, and do that to them afterwards."
#: The steps that need all the rows, or that act, with what to call them and what to do instead.
_REFUSED: dict[type, tuple[str, str]] = {
    plan.Write: ("a write (CREATE, MERGE, SET, REMOVE or DELETE)", _FINISH),
    plan.Aggregate: ("an aggregate over all time, such as count() or sum(),", _FINISH),
    plan.Order: ("ORDER BY", "Rows come in the order of their last edges."),
    plan.Distinct: ("DISTINCT, or UNION without ALL,", "It would have to remember every row."),
    plan.Slice: ("SKIP or LIMIT", "Stop reading the rows when you have enough."),
}
#: The steps that make each row's result from that row alone.
_BY_ROW = (plan.Let, plan.Filter, plan.Unwind, plan.Keep)


class Pattern(NamedTuple):
    """All the MATCH clauses of one part of a UNION ALL, as one pattern."""

    vertices: tuple[str, ...]
    hops: tuple[Hop, ...]
    #: What makes the result from a match. It starts by testing the conditions.
    steps: Steps


def refusal(what: str, advice: str, at: object = None) -> Diagnostic:
    """The error for a part of a query that cannot be watched. It points at the node `at`."""
    return Diagnostic(getattr(at, "at", plan.START), f"{what} cannot be watched. {advice}")


def patterns_of(query: plan.Query) -> list[Pattern]:
    """The patterns whose rows together are the query's. Refuse one that has no such meaning."""
    if query.is_explained:
        raise refusal("EXPLAIN", "Leave it out.")
    nodes = list(plan.walk(query.steps))
    for kind, (what, advice) in _REFUSED.items():
        if found := [each for each in nodes if isinstance(each, kind)]:
            parts = (each for each in plan.walk(found[0]) if hasattr(each, "at"))
            raise refusal(what, advice, next(parts, None))
    for node in nodes:
        _check(node)
    return list(map(_as_pattern, _branches(query.steps)))


def _check(node: plan.Node) -> None:
    """Refuse a node whose value in a row could change with edges that have not come yet."""
    first_hop = next((each for each in plan.walk(node) if isinstance(each, Hop)), None)
    if isinstance(node, plan.Subquery) and node.has(plan.Match):
        what = "a pattern inside an expression, as in NOT (a)-->(b), EXISTS { } or COUNT { },"
        raise refusal(what, "A later edge could change its value. Put it in the MATCH.", first_hop)
    if isinstance(node, plan.Apply):
        what = "OPTIONAL MATCH" if node.branches[1:] else "CALL { }"
        raise refusal(what, "Use MATCH.", first_hop)
    if isinstance(node, plan.Shortest) or (isinstance(node, Hop) and node.shortest):
        raise refusal("a shortest path", "A later edge could make a shorter one.", first_hop)
    if isinstance(node, plan.PlanStep) and not isinstance(node, (*_BY_ROW, plan.Match, plan.Union)):
        what = "a procedure, LOAD CSV or a command on the schema"
        raise refusal(what, "Use MATCH, WHERE, WITH, UNWIND and RETURN.", node)
    if isinstance(node, Hop) and node.lengths and node.lengths[1] is None:
        raise refusal("an unbounded path", "Give it a greatest length, as in [*1..4].", node)


def _branches(steps: Steps) -> Iterator[Steps]:
    """Yield the steps of each part of a UNION ALL."""
    steps = tuple(each for each in steps if not isinstance(each, plan.Keep))
    if steps and isinstance(first := steps[0], plan.Union):
        for branch in first.branches:
            yield from _branches((*branch, *steps[1:]))
    else:
        yield steps


def _as_pattern(steps: Steps) -> Pattern:
    """Take the matching out of the steps, and leave each MATCH's conditions in its place."""
    vertices, hops, rest = dict[str, None](), list[Hop](), list[plan.PlanStep]()
    for step in steps:
        if not isinstance(step, plan.Match):
            rest.append(step)
            continue
        if any(isinstance(each, plan.Unwind) for each in rest):
            raise refusal("UNWIND before MATCH", "Test the list with IN, in WHERE.")
        if not step.bound <= vertices.keys():
            raise refusal("a MATCH from a computed vertex", "Name the vertex in the first pattern.")
        vertices |= dict.fromkeys(step.vertices)
        hops += step.hops
        rest += map(plan.Filter, (*_tests_of_edges(step), *step.conditions))
    return Pattern(tuple(vertices), tuple(hops), tuple(rest))


def _tests_of_edges(step: plan.Match) -> Iterator[Expression]:
    """Yield the conditions that a pattern's hops carry, for their labels and for `each` edge."""
    for hop in step.hops:
        if hop.unit:
            yield _test_of_repetitions(hop, hop.unit)
            continue
        edge, one = plan.Variable(hop.edge), f"{hop.edge} each"
        labels = (
            [plan.call("has_label", edge, plan.Literal(list(hop.labels)))] if hop.labels else []
        )
        tests = [*labels, *hop.each]
        if not hop.lengths:
            yield from tests
        elif tests:
            test = rename(plan.all_of(tests), hop.edge, one)
            flags = plan.Subquery((plan.Unwind(one, edge),), plan.Fold("fold", (test,)))
            yield plan.call("all", flags)


def rename(node: Any, old: str, new: str) -> Any:
    """A copy of an expression that reads the variable `new` in place of `old`."""
    if node == plan.Variable(old):
        return plan.Variable(new)
    return plan.with_parts(node, lambda part: rename(part, old, new))


def repetitions_of(hop: Hop) -> str:
    """The variable that lists, for each repetition of a hop's unit, its vertices and its edges."""
    return f"{hop.edge} repetitions"


def _test_of_repetitions(hop: Hop, unit: plan.Unit) -> Expression:
    """The condition that each repetition of a quantified path pattern matches its unit."""
    one, names = f"{hop.edge} each", [*unit.vertices, *(each.edge for each in unit.hops)]
    items = [plan.call("[]", plan.Variable(one), plan.Literal(at)) for at in range(len(names))]
    tests = [*_tests_of_edges(plan.Match((), unit.hops, (), frozenset())), *hop.each]
    # A vertex may stand twice in the unit.
    places = [(at, names.index(name)) for at, name in enumerate(names)]
    test = plan.all_of(tests + [plan.call("=", items[a], items[b]) for a, b in places if a != b])
    for name, item in dict(zip(names, items, strict=True)).items():
        test = plan.Bind(name, item, test)
    loop = plan.Unwind(one, plan.Variable(repetitions_of(hop)))
    return plan.call("all", plan.Subquery((loop,), plan.Fold("fold", (test,))))
