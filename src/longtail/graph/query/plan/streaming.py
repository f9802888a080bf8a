"""The optimizer's last pass, which finds the steps that a limit can stop early.

    Match (a)-->(b)                 Stream, until it has 10 rows
    Distinct b             =>         Match (a)-->(b)
    Slice 0, 10                       Distinct b
                                    Slice 0, 10

A step that needs all its rows, such as `Order`, stays before the stream. So does one with a side
effect, which therefore always completes. `execute.streams` runs the result.
"""

import functools
from dataclasses import fields, replace
from typing import Any

from longtail.graph.query import plan
from longtail.graph.query.plan import Expression, Steps
from longtail.graph.query.plan.guides import Guide, guide_for
from longtail.graph.query.plan.nodes import node_class

#: As a `Match`'s limit, it says that some limit follows, after steps that may drop any rows.
_UNKNOWN_LIMIT = plan.Literal(2**63 - 1)
#: Each step of a stream is a generator that calls the one before, so they deepen Python's stack.
_MOST_STEPS = 150


@node_class
class Stream(plan.PlanStep):
    """Take rows through the steps part by part, until each outer row has at least `most`."""

    steps: Steps
    most: Expression


@node_class
class Search(plan.Repeat):
    """A loop in a stream, with what is known of its exits."""

    guide: Guide = Guide(())


def add_streams(tree: Any, *, is_subquery: bool = False) -> Any:
    """Rewrite some steps, with all the plans that are nested in them."""
    if isinstance(tree, plan.Node) and not (tree.has(plan.Slice) or tree.has(plan.Repeat)):
        return tree
    is_subquery = is_subquery or isinstance(tree, plan.Subquery | plan.Apply | plan.Aggregate)
    tree = plan.with_parts(tree, functools.partial(add_streams, is_subquery=is_subquery))
    match tree:
        case plan.Subquery(steps, plan.Fold("first", _) | plan.Fold("exists", ())):
            has_loop = any(each.has(plan.Repeat) for each in steps[streamable_from(steps) :])
            return replace(tree, steps=_limited(steps, plan.Literal(1))) if has_loop else tree
        case (plan.PlanStep(), *_) if type(tree) is tuple:
            # In a subquery, one hop for all the outer rows at once is quicker than any parts are.
            return tree if is_subquery and _is_short(tree) else _stream_before_slices(tree)
    return tree


def is_rowwise(step: plan.PlanStep) -> bool:
    """Whether it gives the same rows for several parts of a batch as for the whole."""
    if isinstance(step, plan.Keep | plan.Let | plan.Filter | plan.Unwind):
        return not step.has(plan.Effect)
    if step.sees_each_row:
        return False
    if isinstance(step, plan.Repeat):
        return all(map(is_rowwise, step.body))
    if isinstance(step, plan.Union):
        return all(is_rowwise(each) for branch in step.branches for each in branch)
    return isinstance(step, plan.Match | plan.Apply)


def streamable_from(steps: Steps) -> int:
    """The place of the first step from which on all can give some rows before they have all."""
    start = len(steps)
    while start > max(len(steps) - _MOST_STEPS, 0) and _can_stream(steps[start - 1]):
        start -= 1
    return start


def _can_stream(step: plan.PlanStep) -> bool:
    match step:
        case plan.Distinct(_, None) | plan.Union(_, False) | plan.Repeat():
            return not step.sees_each_row
    return is_rowwise(step)


def _is_short(steps: Steps) -> bool:
    """Whether the steps follow at most one edge, and otherwise only compute."""
    nodes = [each for each in plan.walk(steps) if isinstance(each, plan.Match | plan.Repeat)]
    match nodes:
        case [plan.Match(_, (hop,), _, bound)]:
            return bool(bound) and not hop.lengths
    return not nodes


def _stream_before_slices(steps: Steps) -> Steps:
    done: list[plan.PlanStep] = []
    for step in steps:
        if isinstance(step, plan.Slice) and step.limit is not None and not step.is_from_end:
            most, cut = enough(step.skip, step.limit), len(done)
            match done[-2:]:
                case [plan.Slice(skip, None, False), plan.Keep()]:  # As in `skip(5).limit(10)`.
                    most, cut = enough(skip, most), cut - 2
            done[:cut] = _limited(tuple(done[:cut]), most)
        done.append(step)
    return tuple(done)


def enough(skip: Expression, limit: Expression) -> Expression:
    """How many rows a slice reads. Adding constants here spares each run of a small query that."""
    match skip, limit:
        case plan.Literal(0), plan.Literal(int(count)) if count > 0:
            return limit
    return plan.call("enough", skip, limit)


def _limited(steps: Steps, most: Expression) -> Steps:
    """Put the last steps in a stream, unless they are one pattern, which heeds a limit itself."""
    start = streamable_from(steps)
    busy = [each for each in steps[start:] if not isinstance(each, plan.Keep | plan.Let)]
    if list(map(type, busy)) in ([], [plan.Match]):
        return steps
    return (*steps[:start], Stream(_prepare(steps[start:]), most))


def _prepare(steps: Steps) -> Steps:
    """Tell the patterns that can stream that few rows are wanted, and give each loop its guide."""
    prepared = list(steps)
    for at in range(streamable_from(steps), len(steps)):
        match step := steps[at]:
            case plan.Match():
                prepared[at] = replace(step, most=step.most or _UNKNOWN_LIMIT)
            case plan.Repeat():
                own = {each.name: getattr(step, each.name) for each in fields(plan.Repeat)}
                prepared[at] = Search(**own, guide=guide_for(step, steps[at + 1 :]))
            case plan.Union(branches) | plan.Apply(branches) if is_opened(step):
                prepared[at] = replace(step, branches=tuple(map(_prepare, branches)))
    return tuple(prepared)


def is_opened(step: plan.Union | plan.Apply) -> bool:
    """Whether a step's branches stream too. A subquery does only if it has a loop, and no rival."""
    return isinstance(step, plan.Union) or (len(step.branches) == 1 and step.has(plan.Repeat))
