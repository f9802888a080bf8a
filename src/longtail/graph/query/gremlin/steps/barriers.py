"""Barrier steps, which take all traversers together, or with `local`, a collection's items."""

from collections.abc import Callable
from dataclasses import replace

from longtail.graph.query import plan
from longtail.graph.query.gremlin.builder import PlanBuilder, builtin, lowers
from longtail.graph.query.gremlin.parser import EnumName, GremlinStep
from longtail.graph.query.gremlin.steps.maps import lookup, operator_of
from longtail.graph.query.gremlin.traverser import Maybe
from longtail.graph.query.plan import Expression, Fold, Literal, Variable, call

SLICES = ("range", "limit", "skip", "tail")


def aggregate(builder: PlanBuilder, *folds: Fold) -> list[Expression]:
    """Reduce all traversers to one new one. Return the variable of each fold's result."""
    names = [builder.fresh(fold.name) for fold in folds]
    builder.steps.append(plan.Aggregate((), tuple(zip(names, folds, strict=True))))
    builder.restart()
    return list(map(Variable, names))


def _on_items(
    builder: PlanBuilder, step: GremlinStep, lower: Callable[[PlanBuilder, GremlinStep], None]
) -> PlanBuilder:
    """Lower a `local` step: return a branch in which a collection's items take the global one."""
    inner = builder.branch()
    inner.unwind(builtin("items", builder.value), is_nullable=True)
    lower(inner, replace(step, arguments=step.arguments[1:]))
    return inner


def _refill(builder: PlanBuilder, inner: PlanBuilder, like: Expression) -> None:
    """Move to what the branch gives, in a collection of the same kind as `like`."""
    builder.move(
        builtin("refilled", like, inner.to_list()), is_nullable=builder.current.is_nullable
    )


@lowers("count")
def _count(builder: PlanBuilder, step: GremlinStep) -> None:
    is_local, rest = builder.split_scope(step)
    builder.constants(step, rest, ())
    count = builtin("count", builder.value) if is_local else aggregate(builder, Fold("count"))[0]
    builder.advance(Maybe(count, int, width=Literal("LONG")))


@lowers("hasNext")
def _has_next(builder: PlanBuilder, step: GremlinStep) -> None:
    builder.constants(step, step.arguments, ())
    builder.steps.append(plan.Slice(Literal(0), Literal(1)))
    builder.move(aggregate(builder, Fold("exists"))[0], bool)


@lowers("sum", "min", "max", "mean")
def _reduce(builder: PlanBuilder, step: GremlinStep) -> None:
    """Lower `sum` and its kin. No traversers give no result, and only nulls give null."""
    is_local, rest = builder.split_scope(step)
    builder.constants(step, rest, ())
    if is_local:
        builder.advance(builder.first(_on_items(builder, step, _reduce)))
        return
    values, is_nullable = (builder.value,), builder.current.is_nullable
    fold = Fold(step.name.replace("mean", "avg"), values, at=step.at)
    found, has_any, has_values = aggregate(builder, fold, Fold("exists"), Fold("exists", values))
    value = plan.Case(((has_values, found),), plan.NULL) if is_nullable else found
    builder.advance(Maybe(value, None, has_any, is_nullable))


@lowers("fold")
def _fold(builder: PlanBuilder, step: GremlinStep) -> None:
    (items,) = aggregate(builder, Fold("fold", (builder.value,)))
    if not step.arguments:
        builder.move(items, list)
    elif len(step.arguments) == 2:
        first = Literal(builder.constant(step, step.arguments[0]))
        operator = operator_of(builder, step, step.arguments[1])
        builder.move(builtin("operate", operator, first, items, at=step.at), is_nullable=True)
    else:
        raise step.diagnostic("takes nothing, or a first value and an operator.")


@lowers(*SLICES, "next", "tryNext")
def _slice(builder: PlanBuilder, step: GremlinStep) -> None:
    is_local, given = builder.split_scope(step)
    kinds = [int] * (1 + (step.name == "range"))
    first, *rest = builder.constants(
        step, given, kinds, least=0 if step.name in ("tail", "next", "tryNext") else None
    ) or [1]
    start, stop = (first, rest[0]) if rest else (first, -1) if step.name == "skip" else (0, first)
    if start < 0 or (stop != -1 and stop < start) or (step.name == "tail" and stop < 0):
        raise step.diagnostic(f"cannot take the range from {start} to {stop}.")
    if not is_local:
        limit = None if stop == -1 else Literal(stop - start)
        builder.steps.append(plan.Slice(Literal(start), limit, is_from_end=step.name == "tail"))
        return
    bounds = (
        (-stop, None) if step.name == "tail" and stop else (start, None if stop == -1 else stop)
    )
    builder.move(
        builtin("range", builder.value, *map(Literal, bounds)),
        is_nullable=builder.current.is_nullable,
    )


@lowers("order", modulators=("by",))
def _order(builder: PlanBuilder, step: GremlinStep) -> None:
    is_local, rest = builder.split_scope(step)
    builder.constants(step, rest, ())
    if is_local:
        is_set = builtin("typeOf", builder.value, Literal("SET"))
        like = plan.Case(((is_set, Literal([])),), builder.value)
        _refill(builder, _on_items(builder, step, _order), like)
        return
    keys = []
    for by in step.named("by") or [GremlinStep("by", [], step.at)]:
        last = by.arguments[-1] if by.arguments else None
        way = last if isinstance(last, EnumName) and last in ("asc", "desc", "shuffle") else None
        found = builder.by(replace(by, arguments=by.arguments[:-1]) if way else by)
        builder.filter(found.is_present)
        keys.append((call("rand") if way == "shuffle" else found.value, way == "desc"))
    builder.steps.append(plan.Order(tuple(keys)))


@lowers("sample", modulators=("by",))
def _sample(builder: PlanBuilder, step: GremlinStep) -> None:
    """Draw a weighted sample: those with the greatest `random ** (1 / weight)`, by its logarithm.

    The method is from Efraimidis and Spirakis, "Weighted random sampling with a reservoir", 2006.
    """
    is_local, given = builder.split_scope(step)
    if is_local:
        _refill(builder, _on_items(builder, step, _sample), builder.value)
        return
    (count,), weight = builder.constants(step, given, [int]), Maybe(Literal(1))
    if by := builder.only_by(step):
        builder.filter((weight := builder.by(by)).is_present)
    key = call("/", call("log", call("rand")), weight.value, at=step.at)
    builder.steps += [
        plan.Order(((key, True),)),
        plan.Slice(Literal(0), Literal(count), at=step.at),
    ]


@lowers("dedup", "toSet", modulators=("by",))
def _dedup(builder: PlanBuilder, step: GremlinStep) -> None:
    is_local, given = builder.split_scope(step)
    if is_local:
        if step.modulators:
            raise step.diagnostic("with both local and by() is not supported.")
        builder.move(builtin("dedup", builder.value), is_nullable=builder.current.is_nullable)
        return
    keys = []
    for found in [lookup(builder, name) for name in builder.names(step, given)] or [
        builder.current
    ]:
        value = builder.or_fail(found, step, "names a label that the traverser lacks.")
        shown = builder.by(builder.only_by(step), found._replace(value=value))
        builder.filter(shown.is_present)
        keys.append(shown.value)
    builder.steps.append(
        plan.Distinct(tuple(keys), builder.fresh() if builder.is_looping else None)
    )
