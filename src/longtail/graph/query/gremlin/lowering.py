"""The entry to the Gremlin front end: a traversal's text in, and its plan out.

Importing the modules of `steps` registers every step's lowering.
"""

import functools
from collections.abc import Mapping
from typing import Any

from longtail.graph.query import plan
from longtail.graph.query.gremlin.arguments import TraversalState, ValueNeeded
from longtail.graph.query.gremlin.builder import PlanBuilder
from longtail.graph.query.gremlin.functions import paths  # noqa: F401
from longtail.graph.query.gremlin.parser import EnumName, GremlinStep, Traversal, parse, steps_in
from longtail.graph.query.gremlin.steps import (  # noqa: F401
    branches,
    dates,
    labels,
    loops,
    match,
    math,
    merge,
    sacks,
    side_effects,
    strings,
    types,
)
from longtail.graph.query.gremlin.steps.maps import operator_of
from longtail.graph.query.gremlin.traverser import Traverser
from longtail.graph.query.plan.optimizer import optimize
from longtail.graph.query.values.objects import Entry

_SETTINGS = ("withSack", "withSideEffect", "withPath", "withBulk", "with")
_STARTS = ("V", "E", "inject", "addV", "addE", "mergeV", "mergeE", "union", "match")
_parse = functools.lru_cache(maxsize=256)(parse)


def lower_gremlin(text: str, parameters: Mapping[str, Any]) -> plan.Query:
    """Return the plan of a traversal.

    One cached plan serves all values of the parameters, unless they shape it, as labels, keys and
    bounds do.
    """
    kinds: Any = tuple((name, type(value)) for name, value in parameters.items())
    return _lower_for_any_values(text, kinds) or _lower(
        text, TraversalState(dict(kinds), parameters)
    )


def forget_plans() -> None:
    """Drop all syntax trees and plans that are kept."""
    _parse.cache_clear()
    _lower_for_any_values.cache_clear()


@functools.lru_cache(maxsize=256)
def _lower_for_any_values(text: str, kinds: tuple[tuple[str, type], ...]) -> plan.Query | None:
    """Return a plan that depends only on the parameters' types, if there is one."""
    try:
        return _lower(text, TraversalState(dict(kinds), None))
    except ValueNeeded:
        return None


def _lower(text: str, shared: TraversalState) -> plan.Query:
    """Lower the settings and the steps.

    A map or an entry at the end gives a column for each part.
    """
    whole, builder = _parse(text, frozenset(shared.kinds)), PlanBuilder(shared, Traverser())
    steps, every = list(whole.steps), list(steps_in(whole))
    shared.has_paths = any(map(_needs_paths, every))
    shared.widths = types.widths_in(every)
    shared.first_sack = plan.NULL if any(step.name == "sack" for step in every) else None
    while steps[0].name in _SETTINGS and len(steps) > 1:
        for setting in (steps[0], *steps.pop(0).modulators):
            _apply_setting(builder, setting)
    if not (shared.is_bulked or shared.sack_operator):
        raise whole.steps[0].diagnostic(
            "is not supported with withBulk(false), unless sacks merge."
        )
    if steps[0].name not in _STARTS:
        raise steps[0].diagnostic(
            "cannot start a traversal. Start with V(), E(), inject() or addV()."
        )
    is_explained = steps[-1].name == "explain"
    side_effects.declare(builder, whole)
    builder.is_top = True
    builder.restart()
    current = builder.lower(Traversal(steps[:-1] if is_explained else steps)).current
    fields = current.fields or {"value": current}
    if current.fields and current.kind is Entry:
        fields = {"key": fields["keys"], "value": fields["values"]}
    columns = tuple((str(key), builder.hold(each.value).name) for key, each in fields.items())
    return optimize(
        plan.Query(tuple(builder.steps), columns, tuple(shared.memories.items()), is_explained)
    )


def _needs_paths(step: GremlinStep) -> bool:
    """Whether a step reads the path. `select` does unless it wants a known label's last use."""
    if step.name != "select":
        return step.name in ("path", "simplePath", "cyclicPath", "tree")
    is_popped = any(
        isinstance(e, EnumName) and e in ("first", "all", "mixed") for e in step.arguments
    )
    return is_popped or Traversal in map(type, step.arguments)


def _apply_setting(builder: PlanBuilder, step: GremlinStep) -> None:
    """Apply a step that configures `g`, such as `withSack`."""
    shared = builder.shared
    match step.name, step.arguments:
        case "withSack", [first, *rest] if len(rest) <= 1:
            shared.first_sack = plan.Literal(builder.constant(step, first))
            shared.sack_operator = operator_of(builder, step, *rest) if rest else None
        case "with", ["multilabel" | "singlelabel" as setting]:
            shared.has_label_sets = setting == "multilabel"
            shared.is_multilabel |= shared.has_label_sets
        case "withBulk", [bool(is_bulked)]:
            shared.is_bulked = is_bulked
        case ("withSideEffect", _) | ("withPath", []):
            pass
        case _:
            raise step.diagnostic("with these arguments is not supported.")
