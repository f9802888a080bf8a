"""Gremlin's map steps, which read labels and paths, or make a value from each traverser."""

from collections.abc import Mapping
from typing import Any

from longtail.graph.query import plan
from longtail.graph.query.gremlin.builder import PlanBuilder, builtin, lowers
from longtail.graph.query.gremlin.functions.operators import COMBINATIONS, OPERATORS
from longtail.graph.query.gremlin.parser import EnumName, GremlinStep, Traversal
from longtail.graph.query.gremlin.traverser import Maybe
from longtail.graph.query.plan import Expression, Literal, Variable, call
from longtail.graph.query.values.objects import Path, Token

_NOTHING = Maybe(plan.NULL, None, plan.FALSE)
_POPS = ("first", "last", "all", "mixed")


def or_else(found: Maybe, other: Maybe) -> Maybe:
    """Return the first value where it is present, and elsewhere the other."""
    if found.is_present == plan.TRUE or other is _NOTHING:
        return found
    value = plan.Case(((found.is_present, found.value),), other.value)
    either = call("or", found.is_present, other.is_present)
    is_present = plan.TRUE if other.is_present == plan.TRUE else either
    return Maybe(value, None, is_present, is_nullable=found.is_nullable or other.is_nullable)


def _in_map(builder: PlanBuilder, key: Expression) -> Maybe:
    """Return a key's value in the current object, where that is a map that has the key."""
    has_key = builtin("has_key", builder.value, key)
    value = plan.Case(((has_key, builtin("get", builder.value, key)),), plan.NULL)
    return Maybe(value, is_present=has_key, is_nullable=True)


def _from_path(builder: PlanBuilder, key: Expression, pop: str) -> Maybe:
    """Read a label from the path: its `first` or `last` object, or `all` of them.

    `mixed` gives the object if there is one, and otherwise the list.
    """
    items = builder.hold(builtin("labelled", builder.path(), key))
    is_one, is_present = (call(sign, call("size", items), Literal(1)) for sign in ("=", ">="))
    values = {
        "first": call("head", items),
        "last": call("head", builtin("reverse", items)),
        "mixed": plan.Case(((is_one, call("head", items)),), items),
    }
    return Maybe(values.get(pop, items), None, is_present, is_nullable=True)


def lookup(builder: PlanBuilder, key: Any, pop: str = "last") -> Maybe:
    """Find what a name means: a key of the current map, or else a side effect, or else a label."""
    current, labels = builder.current, builder.traverser.labels
    found = builder.shared.effects.get(key) or labels.get(key, _NOTHING)
    if pop != "last" and key not in builder.shared.effects:
        found = _from_path(builder, Literal(key), pop)
    if current.kind is dict and current.fields is not None:
        return or_else(current.fields[key], found) if key in current.fields else found
    return or_else(_in_map(builder, Literal(key)), found) if current.kind in (None, dict) else found


def record(builder: PlanBuilder, fields: Mapping[Any, Maybe]) -> Maybe:
    """Return a map of these fields, which later steps can read without making the map."""
    held = {key: each._replace(value=builder.hold(each.value)) for key, each in fields.items()}
    parts = (part for each in held.values() for part in (each.is_present, each.value))
    return Maybe(builtin("project", Literal(list(held)), *parts), dict, fields=held)


@lowers("as")
def _as(builder: PlanBuilder, step: GremlinStep) -> None:
    builder.label(builder.texts(step))


@lowers("select", modulators=("by",))
def _select(builder: PlanBuilder, step: GremlinStep) -> None:
    first = step.arguments[0] if step.arguments else None
    if isinstance(first, EnumName) and first not in _POPS:
        builder.advance(
            builder.by(builder.only_by(step), builder.part(step, first, builder.current))
        )
        return
    has_pop = isinstance(first, EnumName)
    pop, given = str(first) if has_pop else "last", step.arguments[has_pop:]
    if len(given) == 1 and isinstance(given[0], Traversal):
        key = builder.argument(step, given[0])
        builder.filter(key.is_present)
        found = {"": or_else(_in_map(builder, key.value), _by_any_key(builder, key.value, pop))}
    else:
        keys = builder.constants(step, given, [str | Token] * max(len(given), 1))
        found = {key: lookup(builder, key, pop) for key in keys}
    for (name, each), by in zip(found.items(), step.by_cycle(), strict=False):
        builder.filter(each.is_present)
        shown = builder.by(by, each._replace(value=builder.hold(each.value)))
        builder.filter(shown.is_present)
        found[name] = shown._replace(is_present=plan.TRUE)
    builder.advance(record(builder, found) if len(given) > 1 else found.popitem()[1])


def _by_any_key(builder: PlanBuilder, key: Expression, pop: str) -> Maybe:
    """Find a side effect or a label whose name is known only as the traversal runs."""
    found = _from_path(builder, key, pop)
    for name, effect in builder.shared.effects.items():
        found = or_else(effect._replace(is_present=call("same", key, Literal(name))), found)
    return found


@lowers("project", modulators=("by",))
def _project(builder: PlanBuilder, step: GremlinStep) -> None:
    keys = builder.texts(step)
    if len({*keys}) < len(keys):
        raise step.diagnostic("needs keys that differ.")
    fields = {key: builder.by(by) for key, by in zip(keys, step.by_cycle(), strict=False)}
    builder.advance(record(builder, fields))


def path_of(builder: PlanBuilder, step: GremlinStep) -> Expression:
    """Return the path, cut by the step's `from` and `to`, with its `by`s applied to items in turn.

    A traverser ends if a `by` gives nothing for an item, except in `tree`, which leaves that item
    out.
    """
    bounds = [
        [builder.constants(e, e.arguments, [str])[0] for e in step.named(w)] for w in ("from", "to")
    ]
    path = builder.path()
    if any(bounds):
        path = builder.hold(
            builtin("path", path, *(Literal(b[-1] if b else None) for b in bounds), at=step.at)
        )
    if not (ways := step.named("by")):
        return path
    lists = []
    for turn, by in enumerate(ways):
        inner, items = builder.branch(), builtin("strided", path, Literal(turn), Literal(len(ways)))
        inner.steps.append(plan.Unwind(item := builder.fresh(), items))
        found = inner.by(by, Maybe(Variable(item), is_nullable=True))
        if step.name == "tree":
            shown = plan.Case(((found.is_present, call("list", found.value)),), Literal([]))
            lists.append(builder.hold(inner.fold("fold", shown)))
        else:
            inner.filter(found.is_present)
            lists.append(builder.hold(inner.fold("fold", found.value)))
    if step.name == "tree":
        return builtin("flattened", builtin("woven", path, *lists))
    builder.filter(builtin("fill", path, *lists))
    return builtin("woven", path, *lists)


@lowers("path", modulators=("by", "from", "to"))
def _path(builder: PlanBuilder, step: GremlinStep) -> None:
    builder.move(path_of(builder, step), Path)


@lowers("constant")
def _constant(builder: PlanBuilder, step: GremlinStep) -> None:
    if len(step.arguments) != 1:
        raise step.diagnostic("takes one value.")
    builder.advance(builder.argument(step, step.arguments[0]))


@lowers("map")
def _map(builder: PlanBuilder, step: GremlinStep) -> None:
    builder.advance(builder.argument(step, *builder.traversals(step, least=1, most=1)))


@lowers("unfold")
def _unfold(builder: PlanBuilder, step: GremlinStep) -> None:
    builder.unwind(
        builder.value if builder.current.kind is list else builtin("items", builder.value),
        is_nullable=True,
    )


@lowers("index", modulators=("with",))
def _index(builder: PlanBuilder, step: GremlinStep) -> None:
    builder.constants(step, step.arguments, ())
    as_map = False
    for each in step.named("with"):
        key, value = builder.constants(each, each.arguments, [object, str | int])
        if key not in ("indexer", "~tinkerpop.index.indexer") or value not in ("list", "map", 0, 1):
            raise each.diagnostic("is not supported here, except for WithOptions.indexer.")
        as_map = value in ("map", 1)
    builder.move(builtin("index", builder.value, Literal(as_map)), dict if as_map else list)


@lowers(*COMBINATIONS)
def _combine(builder: PlanBuilder, step: GremlinStep) -> None:
    if len(step.arguments) != 1:
        raise step.diagnostic("takes one argument.")
    builder.move(
        builtin(step.name, builder.value, builder.required(step, step.arguments[0]), at=step.at)
    )


@lowers("loops")
def _loops(builder: PlanBuilder, step: GremlinStep) -> None:
    wanted = builder.constants(step, step.arguments, [str], least=0)
    counters = [
        counter for name, counter in builder.traverser.loops if not wanted or name == wanted[0]
    ]
    if wanted and not counters:
        raise step.diagnostic(f"is in no loop named {wanted[0]!r}.")
    builder.move(counters[-1] if counters else Literal(0), int)


def operator_of(builder: PlanBuilder, step: GremlinStep, given: Any) -> Expression:
    """Return the name of an operator such as `sum`, as a literal."""
    if (name := builder.constants(step, [given], [EnumName])[0]) not in OPERATORS:
        raise step.diagnostic(f"needs an operator such as sum, not {name}.")
    return Literal(str(name))
