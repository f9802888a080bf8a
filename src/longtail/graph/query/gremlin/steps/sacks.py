"""Sacks: reading and changing them, and merging those of equal traversers at a `barrier`."""

from dataclasses import replace

from longtail.graph.query import plan
from longtail.graph.query.gremlin.builder import PlanBuilder, builtin, lowers
from longtail.graph.query.gremlin.parser import EnumName, GremlinStep
from longtail.graph.query.gremlin.steps.maps import operator_of
from longtail.graph.query.gremlin.traverser import unify
from longtail.graph.query.plan import Fold, Literal, Variable, call

_SIGNS = {"sum": "+", "minus": "-", "mult": "*", "div": "/"}


@lowers("sack", modulators=("by",))
def _sack(builder: PlanBuilder, step: GremlinStep) -> None:
    sack = builder.traverser.sack or plan.NULL
    if not step.arguments:
        builder.move(sack, is_nullable=True)
        return
    operator, found = (
        operator_of(builder, step, step.arguments[0]),
        builder.by(builder.only_by(step)),
    )
    builder.filter(found.is_present)
    sign = None if found.is_nullable or sack == plan.NULL else _SIGNS.get(step.arguments[0])
    general = builtin("operate", operator, sack, call("list", found.value), at=step.at)
    builder.update(
        sack=builder.hold(call(sign, sack, found.value, at=step.at) if sign else general)
    )


@lowers("barrier")
def _barrier(builder: PlanBuilder, step: GremlinStep) -> None:
    """Lower `barrier`, which does nothing unless it merges sacks or scales them.

    For that, each traverser becomes a list of its sack and its other parts, and then one again.
    """
    given = builder.constants(step, step.arguments, [int | EnumName], least=0)
    if given and isinstance(given[0], EnumName) and given != ["normSack"]:
        raise step.diagnostic(f"cannot take {given[0]}.")
    shared, old, normalizes = builder.shared, builder.traverser, given == ["normSack"]
    if not old.sack or not (shared.sack_operator or normalizes):
        return
    old = replace(old, other_end=old.other_end if normalizes and not shared.sack_operator else None)
    new = unify([old], shared.variables, renames_all=True)
    parts = dict.fromkeys(["sack", *old.parts()])
    pairs = [(new.parts()[name], old.parts()[name]) for name in parts]
    pairs += [(counter, counter) for _, counter in old.loops]
    packed, row = builder.fresh(), builder.fresh()
    options = shared.sack_operator or plan.NULL, Literal(shared.is_bulked), Literal(normalizes)
    items = (builtin("item", Variable(row), Literal(at)) for at in range(len(pairs)))
    builder.steps += [
        plan.Aggregate((), ((packed, Fold("fold", (call("list", *(e for _, e in pairs)),))),)),
        plan.Unwind(row, builtin("barrier", Variable(packed), *options, at=step.at)),
        plan.Let(tuple((to.name, item) for (to, _), item in zip(pairs, items, strict=True))),  # type: ignore[attr-defined]
    ]
    builder.traverser = new
