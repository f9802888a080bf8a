"""The steps that make texts and work on them."""

import re

from longtail.graph.query import plan
from longtail.graph.query.gremlin.builder import PlanBuilder, builtin, lowers
from longtail.graph.query.gremlin.functions.strings import TEXT_METHODS
from longtail.graph.query.gremlin.parser import GremlinStep
from longtail.graph.query.gremlin.steps.maps import lookup, or_else
from longtail.graph.query.gremlin.traverser import Maybe


@lowers(*TEXT_METHODS, "asString")
def _text(builder: PlanBuilder, step: GremlinStep) -> None:
    _, least, kinds = TEXT_METHODS.get(step.name, (None, 0, ()))
    is_local, given = builder.split_scope(step)
    arguments = builder.constants(step, given, kinds, least=least)
    literals = map(plan.Literal, (step.name, is_local, arguments))
    builder.move(builtin("text", builder.value, *literals, at=step.at), is_nullable=True)


@lowers("concat")
def _concat(builder: PlanBuilder, step: GremlinStep) -> None:
    parts = [builder.required(step, each) for each in step.arguments]
    builder.move(builtin("concat", builder.value, *parts, at=step.at), is_nullable=True)


@lowers("reverse", "conjoin")
def _whole(builder: PlanBuilder, step: GremlinStep) -> None:
    arguments = builder.constants(step, step.arguments, [str] * (step.name == "conjoin"))
    builder.move(
        builtin(step.name, builder.value, *map(plan.Literal, arguments), at=step.at),
        is_nullable=True,
    )


@lowers("format", modulators=("by",))
def _format(builder: PlanBuilder, step: GremlinStep) -> None:
    """Fill in each `%{name}`. A traverser ends if one of them has no value."""
    (template,) = builder.constants(step, step.arguments, [str])
    ways, parts = step.by_cycle(), list[plan.Expression]()
    # Splitting gives the plain texts, and between them the names. `%%{` starts no name.
    for at, text in enumerate(re.split(r"(?<!%)%\{([^{}]*)\}", template)):
        if at % 2 == 0:
            parts.append(plan.Literal(text))
            continue
        if text == "_":
            found = builder.by(next(ways))
        else:
            own = builder.hold(builtin("own", builder.value, plan.Literal(text), at=step.at))
            found = or_else(Maybe(own, None, plan.is_known(own)), lookup(builder, text))
        builder.filter(found.is_present)
        parts.append(builder.hold(found.value))
        builder.filter(plan.is_known(parts[-1]))
    builder.move(builtin("format", *parts, at=step.at), str)
