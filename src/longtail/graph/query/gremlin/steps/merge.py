"""`mergeV` and `mergeE`, which find the elements that a map describes, or else add one."""

from typing import Any

from longtail.graph.query import plan
from longtail.graph.query.evaluate.evaluator import errors_at
from longtail.graph.query.gremlin.builder import PlanBuilder, builtin, lowers
from longtail.graph.query.gremlin.functions import merging
from longtail.graph.query.gremlin.parser import (
    GremlinStep,
    ParameterName,
    Traversal,
    WithCardinality,
)
from longtail.graph.query.gremlin.steps.writes import vertex_for
from longtail.graph.query.gremlin.traverser import Maybe
from longtail.graph.query.plan import Expression, Literal, Variable
from longtail.graph.query.values.objects import Edge, Token, Vertex


def _options(step: GremlinStep) -> dict[str, Any]:
    """Return each option's argument. A cardinality is dropped where it makes no difference."""
    names = ("onCreate", "onMatch", *(merging.ENDS.values() if step.name == "mergeE" else ()))
    options = {}
    for each in step.named("option"):
        if len(each.arguments) not in (2, 3) or each.arguments[0] not in names:
            raise each.diagnostic(f"of {step.name}() takes {' or '.join(names)}, and a map.")
        name, given, *cardinalities = each.arguments
        if isinstance(given, dict):
            marked = [value for value in given.values() if isinstance(value, WithCardinality)]
            cardinalities = cardinalities * (len(marked) < len(given))
            cardinalities += [value.cardinality for value in marked]
            given = {key: value.value if value in marked else value for key, value in given.items()}
        if name == "onMatch" and any(each != "single" for each in cardinalities):
            raise each.diagnostic("with several values for a key is not supported.")
        options[name] = given
    return options


def _map(
    builder: PlanBuilder, step: GremlinStep, given: Any, *, is_update: bool = False
) -> Expression:
    """Return a checked map. A constant one is checked at once, even if no traverser will use it."""

    def entry(value: Any) -> Expression:
        is_parameter = isinstance(value, ParameterName)
        return (
            plan.Parameter(value.name) if is_parameter else Literal(builder.constant(step, value))
        )

    settings = step.name, is_update, builder.shared.is_multilabel
    is_plain = isinstance(given, ParameterName) and step.name == "mergeV"
    if isinstance(given, Traversal) or is_plain:
        value = builder.required(step, given)
    elif isinstance(given, dict) and ParameterName in map(type, given.values()):
        # The parameters stay such, so that one plan serves all their values.
        value = plan.map_of({builder.constant(step, k): entry(v) for k, v in given.items()})
    else:
        with errors_at(step.at):
            return Literal(merging.checked_map(builder.constant(step, given), *settings))
    return builder.hold(builtin("merge_map", value, *map(Literal, settings), at=step.at))


@lowers("mergeV", "mergeE", modulators=("option",))
def _merge(builder: PlanBuilder, step: GremlinStep) -> None:
    options, is_edge, element = _options(step), step.name == "mergeE", builder.fresh()
    if len(step.arguments) > 1 or (builder.is_start and not step.arguments):
        raise step.diagnostic("takes one map, or the traverser's own.")
    made = builder.branch()
    sought = _map(builder, step, step.arguments[0] if step.arguments else Traversal([]))
    is_computed = isinstance(options.get("onCreate"), Traversal)
    extra = _map(made if is_computed else builder, step, options.get("onCreate"))
    if isinstance(sought, Literal) and isinstance(extra, Literal):
        with errors_at(step.at):
            merging.union(sought.value, extra.value)
    elif "onCreate" in options and not is_computed:  # A contradiction is refused even on a match.
        builder.filter(plan.is_known(builtin("merge_union", sought, extra, at=step.at)))
    if isinstance(sought, Literal) and not is_edge:
        values: dict[Any, Expression] = {
            key: Literal(each) for key, each in sought.value.items() if key != Token.LABEL
        }
        if Token.ID in values:
            values[Token.ID] = builtin("id", values[Token.ID])
        labels = merging.label_list(sought.value.get(Token.LABEL, []))
        seek: plan.PlanStep = merging.pattern_for(element, values, labels, is_edge=False)
    else:
        if is_edge:
            ends = [
                builder.hold(_end(builder, step, options.get(e))) for e in merging.ENDS.values()
            ]
            sought = builder.hold(builtin("merge_ends", sought, *ends, at=step.at))
            extra = builtin("merge_ends", extra, *ends, at=step.at)
        seek = plan.Unwind(element, builtin("merge_seek", sought, Literal(is_edge)))
    _create(made, step, element, made.hold(builtin("merge_union", sought, extra, at=step.at)))
    matched = builder.branch(Maybe(Variable(element), Edge if is_edge else Vertex))
    _update(matched, step, options.get("onMatch"))
    builder.steps.append(plan.Merge((seek,), tuple(made.steps), tuple(matched.steps), None))
    builder.move(Variable(element), Edge if is_edge else Vertex)


def _end(builder: PlanBuilder, step: GremlinStep, option: Any) -> Expression:
    """Return what the option `outV` or `inV` gives, or null."""
    found = builder.argument(step, option)
    return plan.Case(((found.is_present, found.value),), plan.NULL)


def _create(builder: PlanBuilder, step: GremlinStep, element: str, whole: Expression) -> None:
    """Add the element that a map describes."""
    ends = []
    for token in merging.ENDS if step.name == "mergeE" else ():
        end = builder.hold(builtin("merge_part", whole, Literal(token)))
        ends.append(vertex_for(builder, step, Maybe(end, None, plan.is_known(end))))
    labels = builtin("merge_part", whole, Literal(Token.LABEL))
    properties = builtin("merge_properties", whole)
    builder.steps.append(
        plan.Create(element, labels, properties, tuple(ends), has_id=True, at=step.at)
    )


def _update(builder: PlanBuilder, step: GremlinStep, given: Any) -> None:
    """Give a match the properties of a map, and add its labels to those that it has."""
    if (changed := _map(builder, step, given, is_update=True)) == Literal({}):
        return
    parts = {"properties": builtin("merge_properties", changed)}
    if builder.shared.is_multilabel and step.name == "mergeV":
        parts["labels"] = builtin("merge_part", changed, Literal(Token.LABEL))
    changes = (plan.Change(builder.value, part, "add", e, step.at) for part, e in parts.items())
    builder.steps.append(plan.Update(tuple(changes)))
