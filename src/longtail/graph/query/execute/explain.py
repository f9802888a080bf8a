"""A plan as text, with each pattern's stages and the FLASH that they run."""

import textwrap
from collections.abc import Iterator
from typing import Any

from longtail.graph.flash.printer import to_text
from longtail.graph.query import plan
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.match import paths
from longtail.graph.query.match.cache import PatternPlans, patterns_of
from longtail.graph.query.match.legs import ROW, repetition
from longtail.graph.query.match.stages import ExpandStage, PathStage, ScanStage
from longtail.graph.query.match.stepwise import StepwisePlans
from longtail.graph.query.values.batches import RowBatch
from longtail.graph.query.values.columns import Broadcast


def explain(steps: plan.Steps, context: QueryContext) -> str:
    """The text of a plan. Its patterns are planned as if a single row came to them."""
    return "\n".join(_format_steps(steps, context))


def _indent(lines: Any) -> Iterator[str]:
    return (textwrap.indent(line, "  ") for line in lines)


def _format_steps(steps: plan.Steps, context: QueryContext) -> Iterator[str]:
    names: plan.Names = frozenset()
    for step in steps:
        if isinstance(step, plan.Keep):
            names = step.names
        elif isinstance(step, plan.Match):
            for pattern in patterns_of(step, context, is_ordered=False):
                yield "Match " + ", ".join([*map(_format_hop, pattern.step.hops)] or step.vertices)
                yield from _indent(_format_stages(pattern, names, context))
        elif isinstance(step, plan.Shortest):
            inner: list[plan.Steps] = []
            legs = ", ".join(_format_hop(hop) for hop in step.legs if hop.repeated.hops)
            yield f"Shortest {step.count}{' groups' * step.is_grouped} of {legs}, from {step.start}"
            tests = (*(each for hop in step.legs for each in hop.each), *step.conditions)
            yield from _indent(f"Check {_format(each, inner)}" for each in tests)
            yield from _format_subplans(inner, context)
        elif isinstance(step, plan.Invoke):
            inner = []
            columns = ", ".join(f"{name} = {column}" for column, name in step.outputs)
            call = f"Call {step.procedure.name}({_format(step.arguments, inner)})"
            yield f"{call} {columns}".rstrip()
            yield from _format_subplans(inner, context)
        else:
            inner = []
            yield f"{type(step).__name__} {_format(tuple(plan.parts(step)), inner)}".rstrip()
            yield from _format_subplans(inner, context)


def _format_subplans(plans: list[plan.Steps], context: QueryContext) -> Iterator[str]:
    for number, steps in enumerate(plans, 1):
        yield f"  [{number}]"
        yield from _indent(_indent(_format_steps(steps, context)))


def _format(tree: Any, inner: list[plan.Steps]) -> str:
    """A node on one line. Its nested plans are added to `inner`, and shown by their numbers."""
    if type(tree) is tuple and tree and isinstance(tree[0], plan.PlanStep):
        inner.append(tree)
        return f"[{len(inner)}]"
    match tree:
        case plan.Literal(value):
            return "null" if value is None else repr(value)
        case plan.Variable(name) | plan.Parameter(name):
            return "$" * isinstance(tree, plan.Parameter) + name
        case plan.Call("property", (owner, plan.Literal(key))):
            return f"{_format(owner, inner)}.{key}"
        case plan.Call(name, (left, right)) if not name[0].islower():
            return f"({_format(left, inner)} {name} {_format(right, inner)})"
        case plan.Call(name, arguments) | plan.Fold(name, arguments):
            distinct = "distinct " * getattr(tree, "is_distinct", False)
            return f"{name.rpartition('.')[2]}({distinct}{_format(arguments, inner)})"
        case plan.Node():
            return f"{type(tree).__name__.lower()}({_format(tuple(plan.parts(tree)), inner)})"
        case (str(name), plan.Expression() as value):
            return f"{name} = {_format(value, inner)}"
        case (plan.Expression() as key, bool(descends)):
            return _format(key, inner) + " descending" * descends
    if type(tree) is tuple:
        return ", ".join(filter(None, (_format(part, inner) for part in tree)))
    return tree if isinstance(tree, str) else ""


def _format_hop(hop: plan.Hop) -> str:
    labels = ":" * bool(hop.labels) + "|".join(hop.labels)
    lengths = f"*{hop.lengths[0]}..{hop.lengths[1]}".removesuffix("None") if hop.lengths else ""
    if hop.unit:
        return f"({hop.left}) ({', '.join(map(_format_hop, hop.unit.hops))}){lengths} ({hop.right})"
    left, right = "<" * (hop.direction == "in"), ">" * (hop.direction == "out")
    return f"({hop.left}){left}-[{hop.edge}{labels}{lengths}]-{right}({hop.right})"


def _format_stages(
    pattern: PatternPlans | StepwisePlans, names: plan.Names, context: QueryContext
) -> Iterator[str]:
    """The lines for a pattern's stages, if the incoming rows have these variables."""
    stages = pattern.stages(RowBatch(1, dict.fromkeys(names, Broadcast(None, 1))), context)
    if stages is None:
        yield "Nothing in this graph can match."
    for action, checks, *_ in stages or ():
        inner: list[plan.Steps] = []
        match action:
            case ScanStage(scan, tests):
                value = scan.lookup and _format(scan.lookup.value, inner)
                how = f"by {value}" if scan.lookup else "among all vertices"
                indexed = f", with {len(tests)} indexed test(s)" if tests else ""
                yield f"Find {scan.vertex} {how}{indexed}"
            case ExpandStage(program):
                ends = ", ".join(dict.fromkeys(walk.end for walk, _ in program.segment.walks))
                yield f"From {program.segment.seed} to {ends}, in FLASH:"
                yield from _indent([to_text(program.tree(has_seeds=True, has_weights=False))])
            case PathStage(walk):
                is_wide = paths.is_breadth_first(action)
                how = "breadth first" if is_wide else "by every path"
                yield f"From {walk.start} to {walk.end}, {how}:"
                step = repetition(walk.hop, is_backward=walk.is_backward, has_edges=not is_wide)
                edge = PatternPlans(step, context)
                yield from _indent(_format_stages(edge, step.keep & {ROW}, context))
        yield from (f"Check {_format(each.condition, inner)}" for each in checks)
        yield from _format_subplans(inner, context)
