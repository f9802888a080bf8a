"""Pull: when many vertices push along edges, each target reads its senders instead.

    before:  for each of A: send d, combined by min, to out
    after:   if A has many edges: mark A; for each of V: min(u.d for u in `in` if u is marked)
             else: push, as before

Targets then need no messages, and threads share nothing that they write. A pulled bag is streamed
into whatever reads it. Whether a set is large enough is decided each time it pushes. It is valid
for a push along the sender's own edges that draws no random number. Payloads are staged in columns
first, so that targets read them as they were before the push.
"""

from typing import Any

from longtail.graph.flash import ir, walking
from longtail.graph.flash.compiler.inference import values
from longtail.graph.flash.compiler.rewrites.fusion import fuse
from longtail.graph.flash.compiler.rewrites.plan import OperatorPlan, has_filter, push_of
from longtail.graph.flash.compiler.rewrites.skipping import early_filters, edges_of
from longtail.graph.flash.types import BOOL, EDGE, FLAG, INT, VERTEX, ListOf, Scalar
from longtail.graph.flash.walking import is_call

_ME, _EVERY = ir.Me(VERTEX), ir.Every(VERTEX)
_REVERSE = {"out": "in", "in": "out", "both": "both"}
#: A set pulls if it has over one in so many of the edges: with a filter on targets, and without.
_SKIPPING_SHARE, _SHARE = 24, 3


def pull(plan: OperatorPlan) -> None:
    """Give each push that can be turned around its pulling form."""

    def pulled(sending: ir.Pass, receiving: ir.Pass) -> ir.Body | None:
        push = push_of(sending)
        if (
            not push
            or push.place in plan.sparse
            or not (route := edges_of(push))
            or not walking.is_pure(push)
        ):
            return None
        is_whole = sending.source == _EVERY and not has_filter(sending.body)
        is_bag = push.place.folds is None
        when = "always" if is_whole else "when many send"
        plan.note(
            "streaming" if is_bag else "pull",
            f"targets read {push.place.name or 'their senders'}, {when}",
        )
        turned = _Pull(plan, push, *route)
        if is_whole and push.place in repeated and (steps := turned.tiled(sending, receiving)):
            plan.note("tiling", "the edges are read in an order that suits the cache")
            return steps
        return turned.steps(sending, receiving, is_whole=is_whole)

    # Tiles take a few rounds' time to make, so they pay only in a loop over the same edges.
    is_steady = plan.may_tile and not walking.has(plan.body, ir.Rewire)
    repeated = {
        getattr(each, "place", None) for each in walking.repeated_nodes(plan.body) if is_steady
    }
    plan.change_runs(2, pulled)
    fuse(plan)


class _Pull:
    """Builds the pulling form of one push."""

    def __init__(
        self, plan: OperatorPlan, push: ir.Push, direction: str, condition: ir.Expression
    ) -> None:
        self.push, self.mailbox, self._is_partitioned = push, push.place, plan.is_partitioned
        self.forward = ir.Neighbours(ListOf(VERTEX), direction, _ME)
        self.backward = ir.Neighbours(
            ListOf(VERTEX), _REVERSE[direction] if plan.directed else direction, _ME
        )
        self.sender, self.edge = (
            ir.Variable("sender", VERTEX),
            ir.Variable("edge", EDGE, is_sure=True),
        )
        #: Assignments that put what each sender knows where its targets can read it.
        self.staging: list[ir.Assign] = []
        self.condition, self.payload = (
            self._stage(condition, is_evaluated=False),
            self._stage(push.payload, is_evaluated=True),
        )
        self.active = ir.Column("sends", FLAG, VERTEX)
        #: The best payload of all. A target that has it can stop, as nothing would change it.
        self.best = None
        is_own = isinstance(self.payload, ir.Read) and self.payload.owner == _ME
        if (
            self.mailbox.folds in (("min",), ("max",))
            and is_own
            and self.payload.type == self.mailbox.type
        ):
            self.best = ir.Global("best", self.payload.type)

    def steps(self, sending: ir.Pass, receiving: ir.Pass, *, is_whole: bool) -> ir.Body:
        """What replaces the two passes. If all of `V` send, the pushing form is dropped."""
        before = (*sending.body[:-1], *self.staging)
        if is_whole:
            self.best = None
            return ir.Pass(_EVERY, before), self._pulling(receiving, self.condition)
        marking: ir.Body = (ir.Assign(self.active, ir.Literal(FLAG, 1)),)
        if self.best:
            marking += (ir.Total(self.best, (self.mailbox.folds or ())[0], self.payload),)
        senders, pushing = sending.source, sending
        first: ir.Body = ()
        if isinstance(senders, ir.Set) and not has_filter(sending.body):
            marking = (*before, *marking)
        else:
            senders = ir.new_set(VERTEX)
            first = (ir.Pass(sending.source, (*before, ir.Keep(senders))),)
            pushing = ir.Pass(senders, (self._staged_push(),))
        sends = ir.test("and", ir.Call(BOOL, "same", (ir.get(self.active),)), self.condition)
        pulling = self._pulling(receiving, sends)
        share = ir.Literal(
            INT, _SKIPPING_SHARE if isinstance(pulling.body[0], ir.Filter) else _SHARE
        )
        clearing = ir.Pass(_EVERY, (ir.Assign(self.active, ir.Literal(FLAG, 0)),))
        is_heavy = ir.test("heavy", ir.get(senders), self.forward, share)
        if self._is_partitioned:  # All must choose alike, and all know only the set's size.
            vertices = ir.Call(INT, "rows", (ir.null(VERTEX),))
            is_heavy = ir.test("<", ir.Call(INT, "div", (vertices, share)), ir.get(senders))
        return *first, ir.If(
            is_heavy, (clearing, ir.Pass(senders, marking), pulling), (pushing, receiving)
        )

    def tiled(self, sending: ir.Pass, receiving: ir.Pass) -> ir.Body | None:
        """What replaces the passes if all send along all edges, and one number is made of it."""
        push, (fold, *others) = self.push, self.mailbox.folds or ("",)
        payload = self._as_target_sees(self.payload)
        is_plain = isinstance(payload.type, Scalar) and not walking.has_list(payload)
        if not fold or others or not is_plain or walking.has(payload, ir.Me):
            return None
        if self.condition != ir.TRUE or early_filters(receiving.body, self.mailbox)[0]:
            return None
        senders = ir.Call(self.forward.type, "senders", (self.forward,))
        bag = values.comprehension(self.sender, self.edge, senders, ir.TRUE, payload)
        result = ir.Variable(fold, kind := self.mailbox.fold_type(fold))
        rest = walking.substitute(
            receiving.body, {ir.Incoming(kind, self.mailbox, fold): ir.get(result)}
        )
        # Without a filter, the pass can be fused with the next.
        is_target = ir.test("has_senders", self.forward)
        has_end = walking.has(rest, ir.Filter | ir.Keep | ir.Push)
        rest = (ir.Filter(is_target), *rest) if has_end else (ir.If(is_target, rest),)
        before = (*sending.body[:-1], *self.staging)
        defaults = _defaults(before, receiving, payload)
        folding = ir.Assign(result, ir.Call(kind, fold, (bag,), push.at))
        staging = ir.Pass(_EVERY, tuple(each for each in before if each not in defaults))
        return staging, ir.Pass(_EVERY, (*defaults, folding, *rest))

    def _stage(self, value: Any, *, is_evaluated: bool) -> Any:
        """Move what depends only on the sender into columns. What might not be evaluated stays."""
        if not isinstance(value, ir.Expression):
            return walking.with_parts(
                value, lambda part: self._stage(part, is_evaluated=is_evaluated)
            )
        free = walking.free_variables(value)
        is_senders = not free - self._outer and (free or walking.has(value, ir.Me | ir.Incoming))
        is_leaf = isinstance(value, ir.Get | ir.Incoming) or (
            isinstance(value, ir.Read) and value.owner == _ME
        )
        if (
            is_senders
            and (is_leaf or is_evaluated)
            and not isinstance(value, ir.Me | ir.Neighbours)
        ):
            self.staging.append(ir.Assign(column := ir.Column("sent", value.type, VERTEX), value))
            return ir.get(column)
        is_evaluated &= is_call(value, "+", "-", "*", "/", "tuple", "float")
        return walking.with_parts(value, lambda part: self._stage(part, is_evaluated=is_evaluated))

    @property
    def _outer(self) -> set[ir.Variable]:
        """The variables that the sending pass assigned before its push."""
        return walking.free_variables(self.push)

    def _staged_push(self) -> ir.Push:
        """The original push, reading the staged columns."""
        push = self.push
        route = values.comprehension(
            push.target, push.edge, self.forward, self.condition, ir.get(push.target)
        )
        route = self.forward if self.condition == ir.TRUE else route
        return ir.Push(push.place, push.target, push.edge, route, self.payload, push.at)

    def _as_target_sees(self, value: ir.Expression) -> ir.Expression:
        """A sender's expression with the roles swapped, so that its target can evaluate it."""
        roles = {
            _ME: ir.get(self.sender),
            ir.get(self.push.target): _ME,
            ir.get(self.push.edge): ir.get(self.edge),
        }
        return walking.substitute(value, roles)

    def _pulling(self, receiving: ir.Pass, sends: ir.Expression) -> ir.Pass:
        """The pass in which each vertex reads those of its neighbours for which `sends` holds."""
        sends, payload = self._as_target_sees(sends), self._as_target_sees(self.payload)
        skipping, rest = early_filters(receiving.body, self.mailbox)
        gathering: ir.Body
        if not self.mailbox.folds:
            senders = values.comprehension(
                self.sender, self.edge, self.backward, sends, ir.get(self.sender)
            )
            gathering = (ir.Filter(ir.test("any", senders)),)
            bag = values.comprehension(self.sender, self.edge, self.backward, sends, payload)
            held = ir.Variable(self.mailbox.name, bag.type)
            gathering += (ir.Assign(held, bag),)
            rest = walking.substitute(rest, {ir.Incoming(bag.type, self.mailbox): ir.get(held)})
        elif self.mailbox.folds == ("size",) and not isinstance(payload.type, ListOf):
            count = ir.Variable("size", INT, is_sure=True)
            bag = values.comprehension(self.sender, self.edge, self.backward, sends, payload)
            gathering = (
                ir.Assign(count, values.fold("size", bag, self.push.at)),
                ir.Filter(ir.test("<", values.integer(0), ir.get(count))),
            )
            rest = walking.substitute(rest, {ir.Incoming(INT, self.mailbox, "size"): ir.get(count)})
        else:
            results = {
                fold: ir.Variable(fold, self.mailbox.fold_type(fold)) for fold in self.mailbox.folds
            }
            gathering = self._folding(results, sends, payload)
            incoming = {
                ir.Incoming(each.type, self.mailbox, fold): ir.get(each)
                for fold, each in results.items()
            }
            rest = walking.substitute(rest, incoming)
        return ir.Pass(_EVERY, (*skipping, *gathering, *rest))

    def _folding(
        self, results: dict[str, ir.Variable], sends: ir.Expression, payload: ir.Expression
    ) -> ir.Body:
        """Fold the senders' payloads in a loop, and end the turn of a vertex with none."""
        is_target = ir.Variable("is_target", BOOL)
        start = [ir.Assign(is_target, ir.FALSE)]
        turn: list[ir.Statement] = [ir.Assign(is_target, ir.TRUE)]
        for fold, result in results.items():
            start.append(ir.Assign(result, ir.identity(fold, result.type)))
            turn.append(ir.Fold(result, fold, payload, self.push.at))
            if self.best:
                turn.append(
                    ir.If(ir.test("==", ir.get(result), ir.get(self.best)), (ir.Jump("break"),))
                )
        loop = ir.For(self.sender, self.edge, self.backward, (ir.If(sends, tuple(turn)),))
        return *start, loop, ir.Filter(ir.get(is_target))


def _defaults(before: ir.Body, *after: ir.Node) -> ir.Body:
    """The assignments of constants, such as `got = 0`, that can wait for the targets' pass."""
    remote = walking.remote_reads(after)
    return tuple(
        each
        for at, each in enumerate(before)
        if isinstance(each, ir.Assign)
        and isinstance(each.place, ir.Column)
        and not walking.reads(each)
        and each.place not in remote | walking.reads(before) | walking.writes(before[at + 1 :])
    )
