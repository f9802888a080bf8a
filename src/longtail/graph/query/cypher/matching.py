"""Lowering MATCH: to a `plan.Match`, and to a `plan.Shortest` where it selects among paths."""

import re
from dataclasses import replace

from longtail.graph.diagnostics import Diagnostic, Syntax
from longtail.graph.query import plan
from longtail.graph.query.cypher import expressions
from longtail.graph.query.cypher.chains import PatternPart
from longtail.graph.query.cypher.patterns import PatternBuilder
from longtail.graph.query.cypher.scopes import LoweredClause, Scope
from longtail.graph.query.plan import Expression, Hop, Variable, call


def lower_match(
    parts: list[PatternPart], where: Syntax, scope: Scope, *, may_declare: bool = True
) -> LoweredClause:
    """Lower patterns and their WHERE. Return the steps, and the scope with their variables."""
    builder = PatternBuilder(scope, may_declare=may_declare)
    vertices = [builder.add(part) for part in parts]
    if not (selectors := [part.selector for part in parts if part.selector]):
        return _with_fallbacks(builder.finish(where)), builder.scope
    if len(parts) > 1:
        raise Diagnostic(selectors[0], "a pattern with a selector needs a MATCH of its own.")
    pattern = builder.finish(None)
    after = plan.conjuncts(expressions.condition(where, builder.scope)) if where else ()
    return _select(selectors[0], pattern, vertices[0], after, scope), builder.scope


def _with_fallbacks(pattern: plan.Match) -> list[plan.PlanStep]:
    """Take out each `shortestPath` that a breadth-first search cannot find.

    That is one with a least length above 1, or with a condition on the whole path. It is the
    shortest of those that meet the condition, and is sought after the rest of the pattern.
    """
    hops, conditions, later = [], list(pattern.conditions), list[plan.PlanStep]()
    for hop in reversed(pattern.hops):
        if not hop.shortest:
            hops.append(hop)
            continue
        least = hop.lengths[0] if hop.lengths else 1
        tests = tuple(each for each in conditions if hop.edge in each.reads)
        conditions = [each for each in conditions if hop.edge not in each.reads]
        if tests or least > 1:
            is_grouped = hop.shortest == "all"
            later.append(plan.Shortest((hop,), tests, 1, is_grouped, is_open=least > 0))
        else:
            hops.append(hop)
    # A path that is sought later may read those that are found first, but not the other way round.
    return [replace(pattern, hops=tuple(hops[::-1]), conditions=tuple(conditions)), *later[::-1]]


def _select(
    selector: Syntax,
    pattern: plan.Match,
    stops: list[str],
    after: tuple[Expression, ...],
    scope: Scope,
) -> list[plan.PlanStep]:
    """Lower a pattern with a selector, such as `SHORTEST 2`.

    The pattern's own conditions choose the paths among which it selects. Those `after` it, from
    the WHERE of the MATCH, filter what it has selected. But paths are selected for each pair of
    ends, so a condition on the ends alone can as well come first.
    """
    count = int(digits[0][:17]) if (digits := re.findall(r"\d+", selector)) else 1
    words = selector.lower().split()
    is_grouped = words[0] == "all" or words[-1].startswith("group")
    if (
        not count
        or (words[0] == "all" and digits)
        or (words[0] == "shortest" and not (digits or is_grouped))
    ):
        raise Diagnostic(
            selector, "write ANY, ANY SHORTEST, ALL SHORTEST, or SHORTEST and a count."
        )
    if not pattern.hops:
        return [replace(pattern, conditions=pattern.conditions + after)]
    if pattern.names - {*stops, *(hop.edge for hop in pattern.hops)}:
        raise Diagnostic(selector, "with a selector, two vertex patterns cannot touch. Join them.")
    ends, own = (stops[0], stops[-1]), pattern.names - pattern.bound
    is_early = [each.is_pure and each.reads & own <= {*ends} for each in after]
    tests = [*pattern.conditions, *(e for e, early in zip(after, is_early, strict=True) if early)]
    filters = [plan.Filter(e) for e, early in zip(after, is_early, strict=True) if not early]

    # Start from an end that has few candidates. If both have, join them first.
    pinned = [end for end in ends if end in pattern.bound or _is_pinned(end, tests, own)]
    pinned += [end for end in ends if any(end in e.reads for h in pattern.hops for e in h.each)]
    known = list(dict.fromkeys(pinned or ends[:1]))
    unknown = own - {*known}
    first = [each for each in tests if not each.reads & unknown and each.is_pure]
    tests = [each for each in tests if each.reads & unknown or not each.is_pure]
    legs, rest = _legs(pattern, stops, tests, unknown, scope)
    return [
        plan.Match(tuple(known), (), tuple(first), pattern.bound & {*known}),
        plan.Shortest(
            legs,
            rest,
            count,
            is_grouped,
            is_backward=ends[0] not in known,
            is_joined={*ends} <= {*known},
        ),
        *filters,
    ]


def _is_pinned(vertex: str, tests: list[Expression], own: plan.Names) -> bool:
    """Whether a condition leaves few candidates for a vertex, as an equality mostly does."""
    return any(
        isinstance(each, plan.Call) and each.name in ("=", "IN") and each.reads & own == {vertex}
        for each in tests
    )


def _legs(
    pattern: plan.Match,
    stops: list[str],
    tests: list[Expression],
    unknown: plan.Names,
    scope: Scope,
) -> tuple[tuple[Hop, ...], tuple[Expression, ...]]:
    """The legs of the search, and the tests that need a whole match.

    A test of one vertex or one edge goes into a leg, so that the search never passes it by.
    """
    tests, names, legs = list(tests), list(stops), list[Hop]()
    for at in range(1, len(stops) - 1):  # The search binds each inner vertex, so it must be new.
        if stops[at] not in unknown or stops[at] in (*stops[:at], stops[-1]):
            names[at] = scope.fresh()
            tests.append(call("=", Variable(names[at]), Variable(stops[at])))
    unknown |= {*names[1:-1]}

    def take_tests(name: str) -> tuple[Expression, ...]:
        is_local = [each.reads & unknown == {name} and each.is_pure for each in tests]
        taken = tuple(each for each, local in zip(tests, is_local, strict=True) if local)
        tests[:] = [each for each, local in zip(tests, is_local, strict=True) if not local]
        return taken

    for at, (name, hop) in enumerate(zip(names, [*pattern.hops, None], strict=True)):
        if each := take_tests(name):
            legs.append(
                Hop(name, scope.fresh(), name, "out", each=each, unit=plan.Unit((name,), ()))
            )
        if hop is None:
            break
        if any(each.reads & (unknown - {hop.edge}) for each in hop.each):
            raise Diagnostic(
                hop.at, "with a selector, this test of another element is not supported."
            )
        if not hop.lengths:
            is_reversed = hop.direction == "out" and hop.left != stops[at]
            hop = replace(
                hop, direction="in" if is_reversed else hop.direction, each=take_tests(hop.edge)
            )
        legs.append(replace(hop, left=name, right=names[at + 1]))
    return tuple(legs), tuple(tests)
