"""The steps that send traversers down other traversals."""

from dataclasses import replace

from longtail.graph.query import plan
from longtail.graph.query.gremlin.builder import BARRIERS, PlanBuilder, builtin, lowers
from longtail.graph.query.gremlin.parser import (
    EnumName,
    GremlinStep,
    ParameterName,
    Predicate,
    Traversal,
)
from longtail.graph.query.gremlin.steps import barriers
from longtail.graph.query.gremlin.steps.predicates import lower_predicate, negate
from longtail.graph.query.gremlin.steps.types import width_of
from longtail.graph.query.gremlin.traverser import Maybe
from longtail.graph.query.plan import Expression, Literal, Variable

_EDGE_STEPS, _STAYING = ("outE", "inE", "bothE"), ("where", "filter", "not", "order", "limit")


def _global_branch(
    builder: PlanBuilder, traversal: Traversal, condition: Expression = plan.TRUE
) -> PlanBuilder:
    """Return a branch that all traversers that meet a condition take together."""
    branch, inner = builder.branch(), builder.branch(is_looping=builder.is_looping).lower(traversal)
    branch.filter(condition)
    branch.traverser = inner.traverser
    branch.steps += lazy(inner.steps)
    return branch


def lazy(steps: list[plan.PlanStep]) -> list[plan.PlanStep]:
    """Wrap steps that aggregate, so that no traversers give nothing, and not a count of 0."""
    is_eager = any(step.has(plan.Aggregate) for step in steps)
    return [plan.Union((tuple(steps),), is_lazy=True)] if is_eager else steps


def _unite(builder: PlanBuilder, branches: list[PlanBuilder]) -> None:
    """Add the union of the branches. With none, all traversers end."""
    if branches:
        builder.steps.append(plan.Union(builder.join(branches)))
    else:
        builder.filter(plan.FALSE)


@lowers("union")
def _union(builder: PlanBuilder, step: GremlinStep) -> None:
    is_start, given = builder.is_start, builder.traversals(step, least=0)
    _unite(
        builder, [(_start_branch if is_start else _global_branch)(builder, each) for each in given]
    )


def _start_branch(builder: PlanBuilder, traversal: Traversal) -> PlanBuilder:
    """Return a branch that begins the whole traversal, as in `g.union(V(), E())`."""
    branch = builder.branch()
    branch.is_top = True
    return branch.lower(traversal)


@lowers("inject")
def _inject(builder: PlanBuilder, step: GremlinStep) -> None:
    if builder.is_looping:
        raise step.diagnostic("cannot stand directly in repeat().")
    values = [builder.constant(step, each) for each in step.arguments]
    kinds, injected = ({*map(type, values)}, builder if builder.is_start else builder.branch())
    if injected is not builder:
        barriers.aggregate(injected)
    kind, place = kinds.pop() if len(kinds) == 1 else None, Variable(builder.fresh())
    widths = list(map(width_of, step.arguments))
    if builder.shared.widths and any(widths) and ParameterName not in map(type, step.arguments):
        injected.steps.append(plan.Unwind(place.name, Literal(list(range(len(values))))))
        value, width = (builtin("item", Literal(each), place) for each in (values, widths))
        injected.advance(Maybe(value, kind, is_nullable=None in values, width=injected.hold(width)))
    else:
        injected.unwind(Literal(values), kind, is_nullable=None in values)
    if injected is not builder:
        _unite(
            builder,
            [injected, builder.branch()] if builder.is_top else [builder.branch(), injected],
        )


@lowers("local", "flatMap", "coalesce", "optional")
def _apply(builder: PlanBuilder, step: GremlinStep) -> None:
    """Lower the steps whose branches each traverser takes by itself, until one gives a result."""
    least, most = (0, None) if step.name == "coalesce" else (1, 1)
    given = builder.traversals(step, least=least, most=most)
    branches, before = [builder.branch().lower(each) for each in given], builder.traverser
    if not branches:
        builder.filter(plan.FALSE)
        return
    are_edges = all(e.steps and e.steps[0].name in _EDGE_STEPS and _only_filters(e) for e in given)
    if step.name in ("flatMap", "coalesce"):  # These take one step, and leave no labels.
        for each in branches:
            end = each.traverser.other_end if are_edges else None
            each.traverser = replace(before, current=each.current, path=None, other_end=end)
    builder.steps.append(
        plan.Apply(builder.join(branches + [builder.branch()] * (step.name == "optional")))
    )
    if step.name in ("flatMap", "coalesce"):
        found, builder.traverser = builder.traverser, before
        builder.advance(found.current)
        builder.update(other_end=found.other_end)


def _only_filters(traversal: Traversal) -> bool:
    """Whether the traversers stay where its first step leads."""
    return all(each.name.startswith("has") or each.name in _STAYING for each in traversal.steps[1:])


@lowers("choose", "branch", modulators=("option",))
def _choose(builder: PlanBuilder, step: GremlinStep) -> None:
    start = len(builder.steps)
    _lower_choice(builder, step)
    each, union = plan.Apply((tuple(builder.steps[start:]),)), builder.steps[-1]
    # Where one traverser may add what the next one's test would find, they must go one at a time.
    if each.finds_or_makes and any(step.has(plan.Match) for step in builder.steps[start:-1]):
        if any(map(union.has, BARRIERS)):
            raise step.diagnostic(
                "that both adds and has a barrier is not supported. Use coalesce()."
            )
        builder.steps[start:] = [each]


def _lower_choice(builder: PlanBuilder, step: GremlinStep) -> None:
    """Lower `choose(condition, yes, no)`, or a choice with options."""
    first, *ways = step.arguments or [None]
    if not ways:
        _lower_options(builder, step, builder.by(replace(step, arguments=[first])))
        return
    are_ways = len(ways) <= 2 and {*map(type, ways)} == {Traversal}
    if not are_ways or step.modulators or not isinstance(first, Traversal | Predicate):
        raise step.diagnostic(
            "takes a condition and one or two traversals, or a choice and options."
        )
    if isinstance(first, Predicate):
        holds = builder.hold(lower_predicate(builder, step, first, builder.current))
    else:
        holds = builder.hold(builder.yields_any(builder.branch().lower(first)))
    yes, no = [*ways, Traversal([])][:2]
    _unite(
        builder, [_global_branch(builder, yes, holds), _global_branch(builder, no, negate(holds))]
    )


def _lower_options(builder: PlanBuilder, step: GremlinStep, choice: Maybe) -> None:
    """Send traversers down options: the first that fits in `choose`, and all in `branch`."""
    picks: dict[str, list[Traversal]] = {"none": [], "any": [], "unproductive": []}
    branches, is_left = [], choice.is_present
    for option in step.named("option"):
        if len(option.arguments) != 2 or not isinstance(way := option.arguments[1], Traversal):
            raise option.diagnostic("takes a value and a traversal here.")
        if isinstance(key := option.arguments[0], EnumName):
            if key not in picks or (key, step.name) == ("any", "choose"):
                raise option.diagnostic(f"cannot take {key} here.")
            picks[key].append(way)
            continue
        may_take = is_left if step.name == "choose" else choice.is_present
        fits = builder.hold(plan.all_of([may_take, _fits(builder, step, option, choice)]))
        branches.append(_global_branch(builder, way, fits))
        is_left = builder.hold(plan.all_of([is_left, negate(fits)]))
    conditions = {"none": is_left, "any": plan.TRUE, "unproductive": negate(choice.is_present)}
    for name, holds in conditions.items():
        takes_all = step.name == "branch" or name == "any"
        ways = picks[name] if takes_all else [*picks[name], Traversal([])][:1]
        if ways and holds != negate(plan.TRUE):
            branches += [_global_branch(builder, way, holds) for way in ways]
    _unite(builder, branches)


def _fits(
    builder: PlanBuilder, step: GremlinStep, option: GremlinStep, choice: Maybe
) -> Expression:
    """Return whether the choice fits an option's value, predicate or traversal."""
    if not isinstance(key := option.arguments[0], Traversal):
        return lower_predicate(builder, option, key, choice)
    if step.name == "choose":
        raise option.diagnostic("of choose() takes a value or a predicate, and not a traversal.")
    return builder.yields_any(builder.branch(choice).lower(key))
