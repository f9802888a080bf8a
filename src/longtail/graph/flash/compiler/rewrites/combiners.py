"""Combiners: a bag that is read only through folds is folded as it is sent, and never exists.

    before:  send d as bags;          for each target: best = min(bag)
    after:   send d combined by min;  for each target: best = the combined min

It is valid if every read of the bag, or of an attribute that stores it, is the argument of a fold.
"""

from collections import Counter, defaultdict
from typing import Any

from longtail.graph.flash import ir, walking
from longtail.graph.flash.compiler.rewrites.fusion import tidy
from longtail.graph.flash.compiler.rewrites.plan import OperatorPlan
from longtail.graph.flash.types import ListOf, element_of
from longtail.graph.flash.walking import is_call


def combine(plan: OperatorPlan) -> None:
    _fold_stored_lists(plan)
    tidy(plan)
    folds = _only_folded(plan, ir.Incoming)
    for step in plan.passes():
        mailbox = step.source
        if not isinstance(mailbox, ir.Mailbox) or mailbox.folds is not None:
            continue
        if mailbox in folds or mailbox not in walking.reads(step.body):
            mailbox.folds = tuple(folds.get(mailbox, ()))
            how = ", ".join(mailbox.folds) or "nothing, as it is never read"
            plan.note("combiner", f"{mailbox.name or 'a bag'} is folded by {how}")

    def combined(node: Any) -> Any:
        if (
            is_call(node, *ir.FOLDS)
            and isinstance(bag := node.arguments[0], ir.Incoming)
            and bag.mailbox in folds
        ):
            return ir.Incoming(node.type, bag.mailbox, node.name)
        return node

    plan.body = walking.transform(plan.body, combined)


def _only_folded(plan: OperatorPlan, kind: type[ir.Expression]) -> dict[Any, dict[str, ir.Call]]:
    """The lists whose every read is a fold's argument, with a call of each of those folds."""
    loose: Counter[Any] = Counter()
    folds: dict[Any, dict[str, ir.Call]] = defaultdict(dict)
    for node in walking.walk(plan.body):
        if not isinstance(node, ir.Pass):
            loose[walking.place_read(node)] += 1
        if is_call(node, *ir.FOLDS) and isinstance(node.arguments[0], kind):
            place = walking.place_read(node.arguments[0])
            loose[place] -= 1
            folds[place][node.name] = node
    return {
        place: calls
        for place, calls in folds.items()
        if not loose[place] and place not in plan.lasting
    }


def _fold_stored_lists(plan: OperatorPlan) -> None:
    """An attribute that holds bags for later folds holds the folds' results instead."""
    assigned = [node for node in walking.walk(plan.body) if isinstance(node, ir.Assign)]
    bags = {each.place for each in assigned if isinstance(each.value, ir.Incoming)}
    bags -= {each.place for each in assigned if not walking.is_trivial(each.value)}
    results = {
        column: {
            name: (call, ir.Column(f"{name}({column.name})", call.type, column.domain))
            for name, call in calls.items()
        }
        for column, calls in _only_folded(plan, ir.Read).items()
        if column in bags and not column.is_given
    }

    def changed(node: Any) -> Any:
        if isinstance(node, ir.Assign) and node.place in results:
            return tuple(
                ir.Assign(column, ir.Call(call.type, name, (node.value,), call.at), node.at)
                for name, (call, column) in results[node.place].items()
            )
        if (
            is_call(node, *ir.FOLDS)
            and isinstance(bag := node.arguments[0], ir.Read)
            and bag.column in results
        ):
            stored = ir.Read(node.type, results[bag.column][node.name][1], bag.owner)
            if node.name in ("min", "max"):
                return stored
            # A row that was never assigned holds null, whose sum is 0.
            return ir.Call(
                node.type,
                "sum",
                (ir.Call(ListOf(element_of(node.type)), "list", (stored,)),),
                node.at,
            )
        return node

    plan.body = walking.transform(plan.body, changed)
