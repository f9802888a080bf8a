"""Skipping: the filters that open a target's turn are tested before anything is sent to it."""

import functools
from dataclasses import replace
from typing import Any

from longtail.graph.flash import ir, walking
from longtail.graph.flash.compiler.inference import values
from longtail.graph.flash.compiler.rewrites.plan import OperatorPlan, push_of
from longtail.graph.flash.types import INT, VERTEX
from longtail.graph.flash.walking import is_call

_ME = ir.Me(VERTEX)


def skip(plan: OperatorPlan) -> None:
    """Send nothing to a neighbour that the first filters after the push would drop unread.

        before:  A.push(out, d, m).filter(dis == null)
        after:   A.push(out(it.dis == null), d, m).filter(dis == null)

    Those filters must not read the bag, nor anything that the sending pass writes.
    """

    def skipping(sending: ir.Pass, receiving: ir.Pass) -> ir.Body | None:
        push = push_of(sending)
        if not push or push.place in plan.sparse or not edges_of(push):
            return None
        changing = walking.writes(sending)
        tests: list[Any] = list(early_filters(receiving.body, push.place)[0])
        tests = [each.condition for each in tests if not walking.reads(each) & changing]
        tests = [
            each for each in tests if not walking.has_list(each)
        ]  # Each is made for every message.
        if not tests or not walking.is_pure(push):
            return None
        plan.note("skipping", "targets that a filter would drop get no message")
        holds = functools.reduce(functools.partial(ir.test, "and"), tests)
        target = ir.get(push.target)
        holds = walking.substitute(holds, {_ME: target})
        route = values.comprehension(push.target, push.edge, push.route, holds, target)
        return ir.Pass(sending.source, (*sending.body[:-1], replace(push, route=route))), receiving

    plan.change_runs(2, skipping)


def edges_of(push: ir.Push) -> tuple[str, ir.Expression] | None:
    """The direction of a route along a vertex's own edges, and the condition that it sets."""
    route: Any = push.route
    holds: ir.Expression = ir.TRUE
    while isinstance(route, ir.Each) and route.element == ir.get(route.variable):
        renamed = {
            ir.get(route.variable): ir.get(push.target),
            ir.get(route.edge): ir.get(push.edge),
        }
        holds = ir.test("and", walking.substitute(route.condition, renamed), holds)
        route = route.source
    is_own = isinstance(route, ir.Neighbours) and route.owner == _ME
    return (route.direction, holds) if is_own else None


def early_filters(body: ir.Body, mailbox: ir.Mailbox) -> tuple[ir.Body, ir.Body]:
    """Split off the filters that can come before the bag, since nothing lasting precedes them."""
    late: set[Any] = {mailbox}
    early: list[ir.Statement] = []
    rest = list(body)
    for statement in body:
        if isinstance(statement, ir.Filter) and walking.is_pure(statement):
            is_safe = not any(map(may_fail, walking.walk(statement)))
            if is_safe and not walking.reads(statement) & late:
                early.append(statement)
                rest.remove(statement)
        elif isinstance(statement, ir.Assign) and isinstance(statement.place, ir.Variable):
            late.add(statement.place)
        else:
            break
    return tuple(early), tuple(rest)


def may_fail(node: Any) -> bool:
    """Whether this very node may raise an error, and so must be evaluated only where it stands."""
    return is_call(node, "only", "int", "tally") or (
        is_call(node, "+", "-", "*", "sum") and node.type == INT
    )
