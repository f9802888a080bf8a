"""Loops that only lower, or only raise, one attribute until nothing changes.

    while (A.size > 0) A = A.push(route, payload, "m = min(payload)").filter(m < x).local(x = m);

If the payload never falls as `x` rises, such a loop ends in the same state in whatever order the
vertices send. So a better order may be chosen, or the end found in another way.
"""

import itertools
import operator
from typing import Any, NamedTuple, cast

from longtail.graph.flash import ir, walking
from longtail.graph.flash.compiler.inference import values
from longtail.graph.flash.compiler.rewrites.plan import OperatorPlan, push_of
from longtail.graph.flash.types import BOOL, FLOAT, INT, VERTEX, Scalar
from longtail.graph.flash.walking import operands

_ME, _EVERY = ir.Me(VERTEX), ir.Every(VERTEX)
_VERTICES = ir.Call(INT, "rows", (ir.null(VERTEX),))
_LONGEST_BODY = 10


class _Fixpoint(NamedTuple):
    """The parts of a loop that has the shape in this module's docstring."""

    loop: ir.While
    active: ir.Set
    push: ir.Push
    column: ir.Column
    fold: str
    #: Whether a vertex takes a message, and whether one whose value is null does.
    takes: ir.Expression
    fills_null: bool
    #: The step before the loop.
    start: ir.Statement | None


def union_find(plan: OperatorPlan) -> None:
    """Replace a loop that spreads the best label by union-find, which takes one round.

        before:  while (A.size > 0) A = A.push(both, x, m = min(x)).filter(m < x).local(x = m);
        after:   root = each vertex's component; best = min of x by root; x = root.best

    Over symmetric edges the loop gives each component its best label, provided that every vertex
    sends at first. Where that cannot be seen in the program, it is tested as it runs, and the loop
    is kept.
    """

    def changed(found: _Fixpoint) -> ir.Body | None:
        route, label, at = found.push.route, ir.get(found.column), found.push.at
        if not (
            isinstance(route, ir.Neighbours) and route.owner == _ME and found.push.payload == label
        ):
            return None
        if plan.directed and route.direction != "both":
            return None
        are_ids = found.start == ir.Pass(
            _EVERY, (ir.Assign(found.column, _ME), ir.Keep(found.active))
        )
        is_root = are_ids and found.fold == "min"
        # Partitions meet at their ghosts, and could not read a label at a distant root.
        if plan.is_partitioned and not (is_root and plan.has_ghosts):
            return None
        plan.note("union-find", f"{found.column.name} is the {found.fold} of each component")
        if is_root:
            return ir.Roots(found.column), ir.Pass(ir.new_set(VERTEX), (ir.Keep(found.active),))
        root, best = ir.Column("root", VERTEX, VERTEX), ir.Column("best", label.type, VERTEX)
        mailbox = ir.Mailbox("best", label.type, VERTEX, (found.fold,))
        to_root = values.as_list(ir.get(root))
        whole: ir.Body = (
            ir.Roots(root),
            ir.Pass(
                _EVERY, (ir.Push(mailbox, found.push.target, found.push.edge, to_root, label, at),)
            ),
            ir.Pass(mailbox, (ir.Assign(best, ir.Incoming(label.type, mailbox, found.fold)),)),
            ir.Pass(_EVERY, (ir.Assign(found.column, ir.Read(label.type, best, ir.get(root))),)),
            ir.Pass(ir.new_set(VERTEX), (ir.Keep(found.active),)),
        )
        # Every vertex must send at first, and none may hold a null that it would keep.
        if are_ids:
            return whole  # With no loop to fall back on, no index of the edges is built.
        if found.fills_null:
            return (ir.If(ir.test("==", ir.get(found.active), _VERTICES), whole, (found.loop,)),)
        total = ir.Global("labelled", INT)
        counting = ir.Pass(found.active, (ir.Total(total, "sum", values.fold("count", label, at)),))
        return counting, ir.If(ir.test("==", ir.get(total), _VERTICES), whole, (found.loop,))

    _change_loops(plan, changed)


def priority_order(plan: OperatorPlan) -> None:
    """Let only the best eighth or so of the waiting vertices send, as Dijkstra's method lets one.

        before:  each round, all of A send d + edge.weight
        after:   each round, those of A with d up to a sampled bound send, and the others wait

    Unless a weight is negative, each round settles a vertex. So after as many rounds as there are
    vertices, one is known to be negative, and from then on all send, as the program says.
    """

    def changed(found: _Fixpoint) -> ir.Body | None:
        if not _is_monotone(found):
            return None
        plan.note("priority order", f"vertices send in order of {found.column.name}")
        plan.sparse.add(found.push.place)
        waiting, value, at = found.active, ir.get(found.column), found.push.at
        is_waiting, woken = ir.Column("waits", BOOL, VERTEX), ir.new_set(VERTEX)
        bound, rounds = ir.Global("bound", value.type), ir.Global("rounds", INT)
        sign = values.integer(1 if found.fold == "min" else -1)
        sample = ir.Call(value.type, "low_value", (ir.get(waiting), value, sign))
        is_early = ir.test("<", ir.get(rounds), _VERTICES)
        is_behind = ir.test("<", *(ir.get(bound), value)[:: 1 if found.fold == "min" else -1])
        message = ir.Incoming(value.type, found.push.place, found.fold)
        sending = (
            ir.If(is_behind, (ir.Keep(waiting),)),
            ir.Filter(ir.test("not", is_behind)),
            ir.Assign(is_waiting, ir.FALSE),
            _only_improving(found, message),
        )
        receiving = (
            ir.Assign(found.column, message),
            ir.Filter(ir.test("not", ir.get(is_waiting))),
            ir.Assign(is_waiting, ir.TRUE),
            ir.Keep(woken),
        )
        turn = (
            ir.Assign(bound, values.choice(is_early, sample, values.NULL, at)),
            ir.Assign(rounds, values.arithmetic("+", ir.get(rounds), values.integer(1), at)),
            ir.Pass(waiting, sending),
            ir.Pass(found.push.place, receiving),
            ir.Append(waiting, woken),
        )
        start = (
            ir.Pass(waiting, (ir.Assign(is_waiting, ir.TRUE),)),
            ir.Assign(rounds, values.integer(0)),
        )
        return *start, ir.While((), found.loop.condition, turn)

    _change_loops(plan, changed)


def _only_improving(found: _Fixpoint, message: ir.Expression) -> ir.Push:
    """The push, to only those targets that would take their message."""
    push = found.push
    theirs = ir.Read(message.type, found.column, ir.get(push.target))
    takes = walking.substitute(found.takes, {message: push.payload, ir.get(found.column): theirs})
    route = values.comprehension(push.target, push.edge, push.route, takes, ir.get(push.target))
    return ir.Push(push.place, push.target, push.edge, route, push.payload, push.at)


def _is_monotone(found: _Fixpoint) -> bool:
    """Whether the payload is the value, made worse by a weight of the edge or its target."""
    payload, value = found.push.payload, ir.get(found.column)
    is_min = found.fold == "min"
    terms = operands(payload, "+" if is_min else "-")
    if bounded := operands(payload, "max" if is_min else "min"):
        terms = operands(bounded[0], "list")
    elif not is_min and terms[:1] != (value,):
        return False
    weights = tuple(each for each in terms if each != value)
    used = walking.reads(weights)
    return (
        value.type in (INT, FLOAT)
        and found.push.target.type == VERTEX
        and len(weights) == len(terms) - 1
        and found.column not in used | walking.reads(found.push.route)
        and bool(used & {found.push.target, found.push.edge})
    )


def _change_loops(plan: OperatorPlan, change: Any) -> None:
    """Offer `change` each loop that has the shape. What it returns replaces the loop."""

    def in_body(body: ir.Body) -> ir.Body:
        starts = {id(step): before for before, step in itertools.pairwise(body)}

        def changed(step: ir.Statement) -> Any:
            found = _fixpoint(step, starts.get(id(step))) if isinstance(step, ir.While) else None
            return (found and change(found)) or step

        return cast(ir.Body, walking.with_parts(body, changed))

    plan.body = walking.with_bodies(plan.body, in_body)


def _fixpoint(loop: ir.While, start: ir.Statement | None) -> _Fixpoint | None:
    """The parts of a loop that is one combined push, and an update of the improved targets."""
    if loop.before or len(loop.body) != 2 or not walking.is_pure(loop):
        return None
    sending, receiving = loop.body
    if not (isinstance(sending, ir.Pass) and isinstance(receiving, ir.Pass)):
        return None
    active, sent, received = (
        sending.source,
        _inline_variables(sending.body),
        _inline_variables(receiving.body),
    )
    if not (
        isinstance(active, ir.Set)
        and active.domain == VERTEX
        and ir.tested_set(loop.condition) is active
    ):
        return None
    push = push_of(ir.Pass(active, sent))
    if not push or len(sent) != 1 or push.place.folds not in (("min",), ("max",)):
        return None
    *filters, last = (
        (each for each in received if each != ir.Keep(active)) if len(received) > 1 else (None,)
    )
    if not (
        filters and isinstance(last, ir.Assign) and isinstance(column := last.place, ir.Column)
    ):
        return None
    if ir.Keep(active) not in received[-2:] or active in walking.reads(sent):
        return None
    takes: ir.Expression = ir.TRUE
    for each in filters:
        if not isinstance(each, ir.Filter):
            return None
        takes = each.condition if takes == ir.TRUE else ir.test("and", takes, each.condition)
    if column.type != push.payload.type or not isinstance(column.type, Scalar):
        return None
    fold = push.place.folds[0]
    fills_null = _improves(takes, last, ir.Incoming(column.type, push.place, fold))
    return (
        None
        if fills_null is None
        else _Fixpoint(loop, active, push, column, fold, takes, fills_null, start)
    )


def _inline_variables(body: ir.Body) -> ir.Body:
    """The body without the variables that are assigned before anything lasting is."""
    for at, statement in enumerate(body):
        if isinstance(statement, ir.Filter):
            continue
        if not (isinstance(statement, ir.Assign) and isinstance(statement.place, ir.Variable)):
            break
        rest = body[at + 1 :]
        if len(body) > _LONGEST_BODY or statement.place in walking.writes(rest):
            break
        # Only a loop whose one write comes after all its reads is recognised, so this is safe.
        return _inline_variables(
            (*body[:at], *walking.substitute(rest, {ir.get(statement.place): statement.value}))
        )
    return body


def _improves(takes: ir.Expression, update: ir.Assign, message: ir.Incoming) -> bool | None:
    """Check that a vertex takes just the messages that are better than its value.

    Return None if it does not, or else whether a vertex whose value is null takes any message. The
    two expressions may only compare and choose, so a few cases show all that they can do.
    """
    better, worse = (1, 3) if message.fold == "min" else (3, 1)
    outcomes = []
    for value, sent in [(2, better), (2, 2), (2, worse), (2, None), (None, 2)]:
        known = {ir.get(update.place): value, message: sent}
        try:
            is_taken = bool(_evaluate(takes, known))
            if is_taken and _evaluate(update.value, known) != sent:
                return None
        except LookupError:
            return None
        outcomes.append(is_taken)
    return outcomes[4] if outcomes[:4] == [True, False, False, False] else None


_OPERATIONS: dict[str, Any] = {
    "<": lambda left, right: None not in (left, right) and left < right,
    "<=": lambda left, right: None not in (left, right) and left <= right,
    "==": operator.eq,
    "not": operator.not_,
    "and": lambda left, right: left and right,
    "or": lambda left, right: left or right,
    "is_null": lambda value: value is None,
    "choice": lambda holds, then, otherwise: then if holds else otherwise,
    "list": lambda *items: [item for item in items if item is not None],
    "min": lambda items: min(items, default=None),
    "max": lambda items: max(items, default=None),
}


def _evaluate(value: ir.Expression, known: dict[Any, Any]) -> Any:
    """Evaluate on sample values. Anything but comparing and choosing raises LookupError."""
    if not isinstance(value, ir.Call):
        return known[value]
    return _OPERATIONS[value.name](*(_evaluate(each, known) for each in value.arguments))
