"""The step `repeat`."""

import itertools
from dataclasses import replace
from typing import Any

from longtail.graph.query import plan
from longtail.graph.query.gremlin.builder import PlanBuilder, builtin, lowers
from longtail.graph.query.gremlin.parser import GremlinStep, Predicate, Traversal, steps_in
from longtail.graph.query.gremlin.steps.branches import lazy
from longtail.graph.query.gremlin.traverser import transfer, unify
from longtail.graph.query.plan import Expression, Literal, Variable, call

#: A loop of up to so many turns, of only these steps, is unrolled, so that its hops fuse into one
#: match: `repeat(out()).times(2)` becomes `out().out()`.
_FEW_TURNS = 8
_PLAIN = (
    *("out", "in", "both", "outE", "inE", "bothE", "outV", "inV", "otherV"),
    *("has", "hasLabel", "simplePath"),
)
#: The steps that need every traverser, so that a limit after them stops nothing.
_GATHERING = ("order", "count", "fold", "group", "groupCount", "aggregate", "sum", "tail", "sample")


@lowers("repeat", modulators=("until", "times", "emit"))
def _repeat(builder: PlanBuilder, step: GremlinStep) -> None:
    *names, body = step.arguments or [None]
    (name,) = builder.constants(step, names, [str], least=0) or [None]
    if not isinstance(body, Traversal):
        raise step.diagnostic("needs a traversal.")
    stop = next((each for each in step.modulators if each.name != "emit"), None)
    emit = next(iter(step.named("emit")), None)
    turns = (
        builder.constants(stop, stop.arguments, [int])[0] if stop and stop.name == "times" else None
    )
    is_plain = not emit and all(each.name in _PLAIN for each in steps_in(body))
    if turns and 0 < turns <= _FEW_TURNS and is_plain and not (turns > 2 and _is_search(builder)):
        for _ in range(turns):
            builder.lower(body)
        return
    before, counter = builder.traverser, Variable(builder.fresh("loops"))
    entry = replace(before, loops=(*before.loops, (name, counter)))
    inner = PlanBuilder(builder.shared, entry, is_looping=True).lower(body)
    # A step that reduces starts a new path, which then does not grow from turn to turn.
    is_restarted = any(each.has(plan.Aggregate) for each in inner.steps)
    trails = entry.trail, None if is_restarted else inner.traverser.trail
    # A turn starts with traversers that enter and with those that the last turn left. Lowering the
    # body from both may lose what is known of their type, and then it is lowered once more.
    for _ in range(2):
        head = unify([entry, inner.traverser], builder.shared.variables, renames_all=True)
        inner = PlanBuilder(builder.shared, head, is_looping=True).lower(body)
        if inner.current.kind is head.current.kind or head.current.kind is None:
            break

    def test(part: GremlinStep | None) -> Expression:
        if part is None or (part.name == "emit" and not part.arguments):
            return Literal(part is not None)
        if part.name == "times":
            return call(">=", counter, Literal(turns))
        tester, given = PlanBuilder(builder.shared, head), part.arguments
        if [type(each) for each in given] == [Predicate]:
            given = [Traversal([replace(part, name="is")])]
        (condition,) = tester.traversals(replace(part, arguments=given), least=1, most=1)
        holds = tester.yields_any(tester.branch().lower(condition))
        if not head.path or trails[0] is None or trails[1] is None:
            return holds
        # If each turn adds as many items, a test of the path's length is one of the counter. By
        # that a search can tell in which turn it may end.
        first, growth = Literal(len(trails[0])), Literal(len(trails[1]) - len(trails[0]))
        length = call("+", call("*", counter, growth), first)
        return _replaced(holds, builtin("count", head.path), length)  # type: ignore[no-any-return]

    are_first: Any = tuple(bool(part and part.is_first) for part in (stop, emit))
    steps = (*lazy(inner.steps), transfer(inner.traverser, head))
    builder.steps += [
        transfer(entry, head),
        plan.Repeat(steps, counter.name, test(stop), test(emit), are_first),
    ]
    current = head.current if any(are_first) else head.current._replace(kind=inner.current.kind)
    builder.traverser = replace(head, current=current, loops=before.loops)


def _is_search(builder: PlanBuilder) -> bool:
    """Whether a few paths are wanted. A loop then finds them sooner than a pattern does."""
    later = itertools.takewhile(lambda each: each.name not in _GATHERING, builder.upcoming)
    return builder.shared.has_paths and any(e.name in ("limit", "range", "next") for e in later)


def _replaced(tree: Any, old: Expression, new: Expression) -> Any:
    if isinstance(tree, plan.Call) and tree == old:
        return new
    return plan.with_parts(tree, lambda part: _replaced(part, old, new))
