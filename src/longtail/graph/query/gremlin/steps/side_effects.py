"""Side effects: what `aggregate`, `group`, `groupCount`, `tree` and `subgraph` gather under a name.

A step that fills one remembers its rows (`plan.Remember`). Reading it folds all the rows that have
been remembered so far (`plan.Recall`).
"""

from typing import Any

from longtail.graph.query import plan
from longtail.graph.query.gremlin.builder import PlanBuilder, builtin, lowers
from longtail.graph.query.gremlin.parser import EnumName, GremlinStep, Traversal, steps_in
from longtail.graph.query.gremlin.steps import barriers, groups
from longtail.graph.query.gremlin.steps.maps import operator_of, path_of, record
from longtail.graph.query.gremlin.traverser import Maybe
from longtail.graph.query.plan import Expression, Fold, Literal, Variable, call

_FILLERS = ("aggregate", "store", "group", "groupCount", "tree", "subgraph")


def declare(builder: PlanBuilder, traversal: Traversal) -> None:
    """Note every side effect, since a loop may read one before the step that fills it."""
    shared, operators = builder.shared, dict[str, Expression]()
    for step in steps_in(traversal):
        if step.name == "withSideEffect":
            key, seed, *rest = builder.constants(
                step, step.arguments, (str, object, EnumName), least=2
            )
            shared.seeds[key] = seed
            shared.effects[key] = Maybe(Literal(seed), type(seed), is_nullable=True)
            operators |= {key: operator_of(builder, step, *rest)} if rest else {}
        elif step.name in _FILLERS and (key := _key(builder, step)) is not None:
            first = shared.fillers.setdefault(key, step)
            if _filling(first) != _filling(step):
                raise step.diagnostic(
                    f"fills {key!r} in another way than before, which is not supported."
                )
    for key, step in shared.fillers.items():
        shared.effects[key] = _value(key, step, shared.seeds, operators.get(key))


def _filling(step: GremlinStep) -> tuple[str, list[GremlinStep]]:
    """What steps must agree on to fill one side effect: their kind, and how they reduce groups."""
    return step.name.replace("store", "aggregate"), step.named("by")[1:]


def _key(builder: PlanBuilder, step: GremlinStep) -> str | None:
    """Return the name of the side effect that a step fills, or None if it fills none."""
    least = int(step.name in ("aggregate", "store", "subgraph"))
    return next(
        iter(builder.constants(step, builder.split_scope(step)[1], [str], least=least)), None
    )


def _value(
    key: str, step: GremlinStep, seeds: dict[str, Any], operator: Expression | None
) -> Maybe:
    """Return the expression that reads a side effect, with its first value if it was given one."""
    recalled, is_list = plan.Recall(key), step.name in ("aggregate", "store")
    is_built = step.name in ("tree", "subgraph")
    gathered = builtin(step.name, recalled, at=step.at) if is_built else recalled
    if key not in seeds:
        return Maybe(builtin("bag", recalled), list) if is_list else Maybe(gathered, dict)
    is_plain = not operator and not is_built and isinstance(seeds[key], dict)
    if operator == Literal("assign") or not (is_list or is_plain):
        raise step.diagnostic("with this first value and operator is not supported.")
    if not is_list:
        return Maybe(builtin("regrouped", Literal(seeds[key]), gathered, at=step.at), dict)
    is_whole = operator in (None, Literal("addAll"))
    items = call("list", recalled) if is_whole else recalled
    return Maybe(
        builtin("operate", operator or Literal("addAll"), Literal(seeds[key]), items, at=step.at)
    )


def _remember(
    builder: PlanBuilder, key: str, values: dict[str, Expression], memory: plan.Subquery
) -> None:
    """Remember these values of each traverser. `memory` folds them into the side effect."""
    memory = builder.shared.memories.setdefault(key, memory)
    builder.steps += [
        plan.Let(tuple(values.items())),
        plan.Remember(key, tuple(sorted(memory.reads))),
    ]


def _remember_items(builder: PlanBuilder, key: str, found: Maybe) -> None:
    """Add a value of each traverser that has one to a side effect that is a list."""
    item, is_present = f"{key} item", f"{key} has item"
    memory = plan.Subquery((plan.Filter(Variable(is_present)),), Fold("fold", (Variable(item),)))
    _remember(builder, key, {item: found.value, is_present: found.is_present}, memory)


@lowers("aggregate", "store", modulators=("by",))
def _aggregate(builder: PlanBuilder, step: GremlinStep) -> None:
    _remember_items(builder, _key(builder, step) or "", builder.by(builder.only_by(step)))


@lowers("subgraph")
def _subgraph(builder: PlanBuilder, step: GremlinStep) -> None:
    _remember_items(builder, _key(builder, step) or "", builder.current)


@lowers("tree", modulators=("by",))
def _tree(builder: PlanBuilder, step: GremlinStep) -> None:
    found = Maybe(path_of(builder, step))
    if (key := _key(builder, step)) is not None:
        _remember_items(builder, key, found)
    else:
        builder.move(
            builtin("tree", *barriers.aggregate(builder, Fold("collect", (found.value,)))), dict
        )


@lowers("group", "groupCount", modulators=("by",))
def _group(builder: PlanBuilder, step: GremlinStep) -> None:
    if (key := _key(builder, step)) is None:
        groups.lower_group(builder, step)
        return
    found = groups.key_of_group(builder, step)
    names = [f"{key} {part}" for part in ("item", "key", "has key")]
    item, group_key, has_key = map(Variable, names)
    inner = builder.branch(
        Maybe(item, builder.current.kind, plan.TRUE, is_nullable=builder.current.is_nullable)
    )
    groups.group(inner, step, Maybe(group_key, None, has_key, is_nullable=True))
    memory = inner.fold("first", groups.gather(inner))
    values = dict(zip(names, (builder.value, found.value, found.is_present), strict=True))
    _remember(builder, key, values, memory)


@lowers("cap")
def _cap(builder: PlanBuilder, step: GremlinStep) -> None:
    keys = builder.texts(step)
    if missing := [key for key in keys if key not in builder.shared.effects]:
        raise step.diagnostic(f"knows no side effect {missing[0]!r}.")
    barriers.aggregate(builder)
    found = {key: builder.shared.effects[key] for key in keys}
    builder.advance(record(builder, found) if len(keys) > 1 else found[keys[0]])


@lowers("sideEffect")
def _side_effect(builder: PlanBuilder, step: GremlinStep) -> None:
    inner = builder.branch().lower(*builder.traversals(step, least=1, most=1))
    builder.hold(inner.fold("count"))
