"""Priority order: only the best few of the waiting vertices send in each round.

    before:  each round, all of A send d + edge.weight
    after:   each round, those of A with d up to a sampled bound send, and the others wait

Unless a weight is negative, each round settles a vertex. So after as many rounds as there are
vertices, one is known to be negative, and from then on all send, as the program says.
"""

from dataclasses import replace

from longtail.graph.flash import ir, walking
from longtail.graph.flash.compiler.inference import values
from longtail.graph.flash.compiler.inference.functions import FUNCTIONS
from longtail.graph.flash.compiler.rewrites.plan import OperatorPlan
from longtail.graph.flash.compiler.rewrites.relaxations import Candidate, Relaxation
from longtail.graph.flash.compiler.rewrites.rounds import Obstacle
from longtail.graph.flash.types import BOOL, FLAG, FLOAT, INT, VERTEX
from longtail.graph.flash.walking import is_call, operands

_ME = ir.Me(VERTEX)
_VERTICES = ir.Call(INT, "rows", (ir.null(VERTEX),))
#: Rounding a sum moves it by well under this share of the greatest value.
_ROUNDING = 2.0**-50


def ordered(plan: OperatorPlan, found: Candidate, proved: Relaxation) -> ir.Body:
    """What replaces a relaxation along weighted edges."""
    name, at = found.column.name, found.push.at
    steps = _steps(found.messages.key, found.column, found.messages.ranking.fold)
    if steps is None:
        raise Obstacle(at, f"what is sent must be {name}, made worse by a sum or by a bound")
    if proved.exits:  # To search the whole graph first could take far longer than a few rounds.
        raise Obstacle(proved.exits[0], "this may end the loop while vertices still change")
    if not proved.records:
        return _in_order(plan, found, proved)
    # A bound can make a worse value as good as the best, and so can rounding several times.
    if set(steps) != {"sum"} or (found.column.type == FLOAT and len(steps) > 1):
        reason = f"this may come from a sender whose {name} was not final"
        raise Obstacle(proved.records[0], reason)
    return _replayed(plan, found, proved)


def _steps(key: ir.Expression, column: ir.Column, fold: str) -> list[str] | None:
    """The sums and bounds that make a key of the column's value, or None if others do."""
    if key == ir.get(column):
        return []
    terms = operands(key, "+", "-")
    if bounded := operands(key, "max" if fold == "min" else "min"):
        terms = operands(bounded[0], "list")
    own = [at for at, each in enumerate(terms) if column in walking.reads(each)]
    if len(own) != 1 or (is_call(key, "-") and own != [0]):
        return None
    # Weights are seldom negative, so one with this sign would make the value better.
    if is_call(key, "-" if fold == "min" else "+") and walking.free_variables(terms[1 - own[0]]):
        return None
    inner = _steps(terms[own[0]], column, fold)
    return None if inner is None else [*inner, "bound" if bounded else "sum"]


def _is_better(found: Candidate, sign: str, *sides: ir.Expression) -> ir.Expression:
    """Whether one value is better than another, or with the sign `<=`, at least as good."""
    return ir.test(sign, *sides[:: 1 if found.messages.ranking.fold == "min" else -1])


def _along(found: Candidate, route: ir.Expression, holds: ir.Expression) -> ir.Expression:
    """The targets of a route for which a condition holds."""
    push = found.push
    return values.comprehension(push.target, push.edge, route, holds, ir.get(push.target))


def _in_order(
    plan: OperatorPlan,
    found: Candidate,
    proved: Relaxation,
    *,
    on_sending: ir.Body = (),
    on_taking: ir.Body = (),
    after_round: ir.Body = (),
    until: ir.Expression | None = None,
) -> ir.Body:
    """The loop in priority order, with some further statements. It ends once `until` holds."""
    waiting, value, at = proved.active, ir.get(found.column), found.push.at
    messages, fold = found.messages, found.messages.ranking.fold
    mailbox = ir.Mailbox(found.push.place.name, value.type, VERTEX, (fold,), may_repeat=ir.TRUE)
    plan.sparse.add(mailbox)
    is_waiting, woken = ir.Column("waits", FLAG, VERTEX), ir.new_set(VERTEX)
    senders, had_waited = ir.new_set(VERTEX), ir.Variable("waited", BOOL)
    starts_waiting, stops_waiting = (ir.Assign(is_waiting, ir.Literal(FLAG, n)) for n in (1, 0))
    bound, rounds = ir.Global("bound", value.type), ir.Global("rounds", INT)
    sign = values.integer(1 if fold == "min" else -1)
    sample = ir.Call(value.type, "low_value", (ir.get(waiting), value, sign))
    is_early = ir.test("<", ir.get(rounds), _VERTICES)
    is_behind = _is_better(found, "<", ir.get(bound), value)
    # A message is sent only to a target that would take it.
    as_sent = {messages.best: messages.key, _ME: ir.get(found.push.target)}
    route = _along(found, found.route, walking.substitute(proved.takes, as_sent))
    sending = (
        stops_waiting,
        *map(ir.Filter, found.sends),
        *on_sending,
        replace(found.push, place=mailbox, route=route, payload=messages.key),
    )
    receiving = (
        *on_taking,
        ir.Fold(found.column, fold, ir.Incoming(value.type, mailbox, fold)),
        ir.Assign(had_waited, ir.test("same", ir.get(is_waiting))),
        starts_waiting,
        ir.Filter(ir.test("not", ir.get(had_waited))),
        ir.Keep(woken),
    )
    turn: ir.Body = (
        ir.Assign(bound, values.choice(is_early, sample, values.NULL, at)),
        ir.Assign(rounds, values.arithmetic("+", ir.get(rounds), values.integer(1), at)),
        ir.Pass(waiting, (ir.If(is_behind, (ir.Keep(waiting),), (ir.Keep(senders),)),)),
        ir.Pass(senders, sending),
        ir.Pass(mailbox, receiving),
        ir.Append(waiting, woken),
        *after_round,
    )
    if until:
        giving_up = ir.Pass(waiting, (stops_waiting,)), ir.Jump("break")
        turn += (ir.If(until, giving_up),)
    return (
        ir.Pass(waiting, (starts_waiting,)),
        ir.Assign(rounds, values.integer(0)),
        ir.While((), found.loop.condition, turn),
    )


def _replayed(plan: OperatorPlan, found: Candidate, proved: Relaxation) -> ir.Body:
    """Find the final values in priority order, put the first ones back, and replay the loop.

    Only the vertices that the loop reaches are touched. If a weight proves null or negative, the
    search is given up, and the replay sends every message, as the program says.
    """
    active, column, key, at = proved.active, found.column, found.messages.key, found.push.at
    starts, reached, fresh = (ir.new_set(VERTEX) for _ in range(3))
    first, final = (ir.Column(name, column.type, VERTEX) for name in ("first", "final"))
    is_reached, odd = ir.Column("reached", BOOL, VERTEX), ir.Global("odd", INT)
    value, zero = ir.get(column), values.integer(0)
    saving = ir.Assign(first, value), ir.Assign(is_reached, ir.TRUE)
    is_odd = ir.test("not", _is_better(found, "<=", value, key))
    has_odd = ir.test("<", zero, ir.get(odd))
    search = _in_order(
        plan,
        found,
        proved,
        on_sending=(
            ir.Total(odd, "sum", values.fold("size", _along(found, found.route, is_odd), at)),
        ),
        on_taking=(ir.If(ir.test("not", ir.get(is_reached)), (*saving, ir.Keep(fresh))),),
        after_round=(ir.Append(reached, fresh),),
        until=has_odd,
    )
    restoring: ir.Body = (ir.Assign(final, value), ir.Assign(column, ir.get(first)))
    limit: ir.Expression = ir.Read(column.type, final, ir.get(found.push.target))
    is_unsure = has_odd
    measuring: ir.Body = ()
    if column.type == FLOAT:
        # Rounding can make up for a value that is a little worse than the best, at each edge of a
        # path. So such values are kept too.
        greatest, slack = ir.Global("greatest", FLOAT), ir.Global("slack", FLOAT)
        restoring = (ir.Total(greatest, "max", FUNCTIONS["abs"](at, value)), *restoring)
        each_edge = values.arithmetic("*", ir.get(greatest), ir.Literal(FLOAT, _ROUNDING), at)
        measuring = (ir.Assign(slack, values.arithmetic("*", each_edge, ir.get(reached), at)),)
        worse = "+" if found.messages.ranking.fold == "min" else "-"
        limit = values.arithmetic(worse, limit, ir.get(slack), at)
        is_finite = ir.test("<", ir.get(slack), ir.Literal(FLOAT, float("inf")))
        is_unsure = ir.test("or", has_odd, ir.test("not", is_finite))
    may_matter = ir.test("or", is_unsure, _is_better(found, "<=", key, limit))
    plan.sparse.add(found.push.place)
    push = replace(found.push, route=_along(found, found.push.route, may_matter))
    pruned = replace(found.sending, body=(*found.sending.body[:-1], push))
    body = tuple(pruned if step is found.sending else step for step in found.loop.body)
    forgetting = ir.Assign(is_reached, ir.FALSE), ir.Assign(final, ir.null(column.type))
    return (
        ir.Pass(active, (*saving, ir.Keep(starts), ir.Keep(reached))),
        ir.Assign(odd, zero),
        *search,
        ir.Pass(reached, restoring),
        ir.Pass(starts, (ir.Keep(active),)),
        *measuring,
        replace(found.loop, body=body),
        ir.Pass(reached, forgetting),
    )
