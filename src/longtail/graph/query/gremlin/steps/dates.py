"""The steps that make dates, and compute with them."""

from longtail.graph.query.gremlin.builder import PlanBuilder, builtin, lowers
from longtail.graph.query.gremlin.functions import dates  # noqa: F401  It declares functions.
from longtail.graph.query.gremlin.parser import EnumName, GremlinStep
from longtail.graph.query.plan import Literal, call
from longtail.graph.query.values.temporal.calendar import DAY, HOUR, MINUTE, SECOND
from longtail.graph.query.values.temporal.types import DateTime, Duration

_UNITS = {"second": SECOND, "minute": MINUTE, "hour": HOUR, "day": DAY}


@lowers("asDate")
def _as_date(builder: PlanBuilder, step: GremlinStep) -> None:
    builder.constants(step, step.arguments, ())
    builder.move(builtin("asDate", builder.value, at=step.at), DateTime)


@lowers("dateAdd")
def _date_add(builder: PlanBuilder, step: GremlinStep) -> None:
    unit, count = builder.constants(step, step.arguments, (EnumName, int))
    if unit not in _UNITS:
        raise step.diagnostic(f"needs second, minute, hour or day, not {unit}.")
    date = builtin("date", builder.value, Literal(step.name), at=step.at)
    builder.move(
        call("+", date, Literal(Duration(nanos=count * _UNITS[unit])), at=step.at), DateTime
    )


@lowers("dateDiff")
def _date_difference(builder: PlanBuilder, step: GremlinStep) -> None:
    if len(step.arguments) != 1:
        raise step.diagnostic("takes a date or a traversal.")
    date = builtin("date", builder.value, Literal(step.name), at=step.at)
    other = builder.required(step, step.arguments[0])
    builder.move(builtin("dateDiff", date, other, at=step.at), int)
