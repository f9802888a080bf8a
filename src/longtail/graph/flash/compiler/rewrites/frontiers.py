"""Two rewrites that make a round of a search cheaper: `levels` and `repeats`."""

from dataclasses import replace
from typing import Any

from longtail.graph.flash import ir, walking
from longtail.graph.flash.compiler.rewrites.fusion import tidy
from longtail.graph.flash.compiler.rewrites.plan import OperatorPlan, push_of
from longtail.graph.flash.compiler.rewrites.skipping import may_fail
from longtail.graph.flash.types import INT, Scalar

_FEW_SENDERS = 10_000
_SMALL_STEP = 1 << 20


def levels(plan: OperatorPlan) -> None:
    """Send nothing, if every member of a loop's set would send the same.

        before:  A.local(d = 0); while (…) A = A.push(out, d, m = min(bag)).local(d = m + 1)
        after:   level = 0; while (…) { level += 1; A = A.push(out).local(d = level) }

    All members start with one value, and each round gives all targets a function of just that.
    """

    def in_body(body: ir.Body) -> ir.Body:
        done: ir.Body = ()
        for step in body:
            is_loop = isinstance(step, ir.While)
            done += (is_loop and _levelled(plan, step, done)) or (step,)
        return done

    before, plan.body = len(plan.fired), walking.with_bodies(plan.body, in_body)
    if len(plan.fired) > before:
        tidy(plan)


def _levelled(plan: OperatorPlan, loop: Any, before: ir.Body) -> ir.Body | None:
    """What replaces a loop, if its first push is one of levels."""
    pushes = (at for at, e in enumerate(loop.body) if isinstance(e, ir.Pass) and push_of(e))
    if (at := next(pushes, None)) is None:
        return None
    sending, receiving = loop.body[at : at + 2]
    active, push = sending.source, sending.body[-1]
    columns = [each for each in walking.reads(push.payload) if isinstance(each, ir.Column)]
    if push.place.folds not in (("min",), ("max",)) or len(columns) != 1:
        return None
    (column,), kind = columns, push.place.type
    if not isinstance(active, ir.Set) or not isinstance(column.type, Scalar):
        return None
    others = loop.before, loop.body[: at + 1], loop.body[at + 2 :]
    writers = (e for e in reversed(before) if walking.writes(e) & {active, column})
    level, sent = ir.Global("level", column.type), ir.Global("sent", kind)
    taking = {ir.Incoming(kind, push.place, push.place.folds[0]): ir.get(sent)}
    body = walking.substitute(receiving.body, taking)
    start = next(writers, None)
    first = _value_of_members(start.body, active, column) if isinstance(start, ir.Pass) else None
    following = _value_of_members(body, active, column)
    payload = walking.substitute(push.payload, {ir.get(column): ir.get(level)})
    changing = walking.writes((sending, receiving))
    if (
        walking.writes(others) & {active, column}
        or not (first and isinstance(first[1], ir.Literal | ir.Constant))
        or not (following and _is_common((payload, following[1]), changing))
        or payload.type != kind
    ):
        return None
    plan.note("levels", f"all that send have one {column.name}")
    push.place.folds, last = (), following[0]
    turn = (
        ir.Assign(sent, payload),
        ir.Assign(level, following[1]),
        ir.Pass(active, (*sending.body[:-1], replace(push, payload=ir.get(sent)))),
        ir.Pass(push.place, (*body[:last], ir.Assign(column, ir.get(level)), *body[last + 1 :])),
    )
    return ir.Assign(level, first[1]), replace(
        loop, body=(*loop.body[:at], *turn, *loop.body[at + 2 :])
    )


def _value_of_members(
    body: ir.Body, members: ir.Set, column: ir.Column
) -> tuple[int, ir.Expression] | None:
    """Where a pass last assigns a column, and what, if every row that it keeps comes by there."""
    known: dict[ir.Expression, ir.Expression] = {}
    found, is_kept = None, False
    for at, statement in enumerate(body):
        written = walking.writes(statement)
        value = walking.substitute(statement.value, known) if type(statement) is ir.Assign else None
        known = {key: each for key, each in known.items() if not walking.reads(key) & written}
        if value and _is_common(value, set()):
            known[ir.get(statement.place)] = value  # type: ignore[attr-defined]
        if column in written:
            found = (at, value) if value and not is_kept else None
        is_kept |= members in written
        if is_kept and not found:
            return None
    return found if is_kept else None


def repeats(plan: OperatorPlan) -> None:
    """Give a target a turn for each empty message, if its first turn shuts the others out.

        A.push(out).filter(d == null).local(d = level)

    The push then need not look up which targets it has met, which would miss the cache. Senders
    too few for threads take their targets' turns on the spot, while those are in the cache.
    """

    def changed(sending: ir.Pass, receiving: ir.Pass) -> ir.Body | None:
        push, shuts = push_of(sending), _shuts(receiving.body)
        if not (push and push.place.folds == () and shuts and _is_brief(receiving)):
            return None
        if not _is_common(shuts, walking.writes((sending, receiving))):
            return None
        push.place.may_repeat, senders = shuts, sending.source
        plan.note("repeats", "a target's first turn shuts out its others")
        is_plain = len(sending.body) == 1 and isinstance(push.route, ir.Neighbours)
        if not (is_plain and isinstance(senders, ir.Set)) or walking.reads(push.route):
            return None
        turn = ir.At(ir.get(push.target), receiving.body)
        visiting = ir.Pass(senders, (ir.For(push.target, push.edge, push.route, (turn,)),))
        are_few = ir.test("<", ir.get(senders), ir.Literal(INT, _FEW_SENDERS))
        return (ir.If(ir.test("and", are_few, shuts), (visiting,), (sending, receiving)),)

    plan.change_runs(2, changed)


def _shuts(body: ir.Body) -> ir.Expression | None:
    """The condition under which a row that passes the first filter would then fail it."""
    if not body or not isinstance(gate := body[0], ir.Filter):
        return None
    after: dict[ir.Expression, ir.Expression] = {}
    for at, statement in enumerate(body[1:], 1):
        if isinstance(statement, ir.Filter):
            break
        if type(statement) is ir.Assign and statement.place not in walking.writes(body[at + 1 :]):
            after[ir.get(statement.place)] = statement.value
    return ir.test("not", walking.substitute(gate.condition, after)) if after else None


def _is_brief(step: ir.Pass) -> bool:
    """Whether a pass loses little on one thread, and reads no other row that it may write."""
    return not (walking.has_list(step.body) or walking.remote_reads(step) & walking.writes(step))


def _is_common(tree: Any, changing: set[Any]) -> bool:
    """Whether it is the same for every row, with no list in it, and reads none of these places.

    It will be evaluated even if no row asks for it, so it must not fail, as `m * 2` soon would.
    """
    places = walking.reads(tree)
    return (
        all(isinstance(each, ir.Global) for each in places)
        and not (places & changing or walking.has(tree, ir.Me) or walking.has_list(tree))
        and walking.is_pure(tree)
        and all(map(_is_counting, filter(may_fail, walking.walk(tree))))
    )


def _is_counting(node: ir.Node) -> bool:
    """Whether it adds or subtracts a number so small that no loop lives to see it overflow."""
    return any(
        isinstance(term, ir.Literal) and abs(term.value or 0) <= _SMALL_STEP
        for term in walking.operands(node, "+", "-")
    )
