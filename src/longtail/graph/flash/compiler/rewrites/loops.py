"""Loops that end when a set is empty, put in the one form that says so in their condition."""

from typing import Any

from longtail.graph.flash import ir, walking
from longtail.graph.flash.walking import operands


def with_plain_test(loop: Any) -> Any:
    """A statement, or if it is a loop that tests a set in a roundabout way, its plain form."""
    if not isinstance(loop, ir.While) or loop.before or not loop.body:
        return loop
    return _without_break(loop) or _without_flag(loop) or loop


def _without_break(loop: ir.While) -> ir.While | None:
    """before:  while (true) { ...; if (A.size == 0) break; }
    after:   do { ...; } while (A.size > 0)
    """
    for test, rest, is_last in (
        (loop.body[0], loop.body[1:], False),
        (loop.body[-1], loop.body[:-1], True),
    ):
        if loop.condition != ir.TRUE or walking.has(rest, ir.Jump) or not isinstance(test, ir.If):
            continue
        if (test.then, test.otherwise) == ((ir.Jump("break"),), ()):
            holds = _negated(test.condition)
            if walking.tested_set(holds):
                return ir.While((), holds, rest, is_last, loop.at)
    return None


def _negated(condition: ir.Expression) -> ir.Expression:
    """The opposite of a condition on a size, which is never null."""
    if sides := operands(condition, "<", "<="):
        return ir.test("<=" if walking.is_call(condition, "<") else "<", *sides[::-1])
    if isinstance(condition, ir.Call) and condition.name == "not":
        return condition.arguments[0]
    return ir.test("not", condition)


def _without_flag(loop: ir.While) -> ir.Statement | ir.Body | None:
    """before:  while (more) { ...; more = A.size > 0; }
    after:   if (more) { do { ...; } while (A.size > 0); more = A.size > 0; }
    """
    for at, step in enumerate(loop.body):
        if not (isinstance(step, ir.Assign) and step.place in walking.reads(loop.condition)):
            continue
        holds = walking.substitute(loop.condition, {ir.get(step.place): step.value})
        rest, tested = loop.body[:at] + loop.body[at + 1 :], walking.tested_set(holds)
        is_only_tested = step.place not in walking.reads(rest) | walking.writes(rest)
        is_last = tested and tested not in walking.writes(loop.body[at:])
        if is_only_tested and is_last and not walking.has(rest, ir.Jump):
            plain = ir.While((), holds, rest, at_least_once=True, at=loop.at), step
            return plain if loop.at_least_once else ir.If(loop.condition, plain)
    return None
