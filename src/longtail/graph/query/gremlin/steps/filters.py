"""The steps that only let some traversers through."""

import itertools
from dataclasses import replace
from typing import Any

from longtail.graph.query import plan
from longtail.graph.query.gremlin.builder import PlanBuilder, builtin, lowers
from longtail.graph.query.gremlin.parser import GremlinStep, Predicate, Traversal
from longtail.graph.query.gremlin.steps.maps import lookup, path_of
from longtail.graph.query.gremlin.steps.navigation import ids_of
from longtail.graph.query.gremlin.steps.predicates import lower_predicate, negate
from longtail.graph.query.gremlin.traverser import STORED, Maybe
from longtail.graph.query.plan import Expression, Literal, call
from longtail.graph.query.values.objects import Edge, Entry, Token, Vertex

_CONNECTIVES = ("and", "or", "not")
_TESTS = (*_CONNECTIVES, "is", "where", "filter")
#: A path of up to so many vertices and edges is tested pair by pair, which kernels can do.
_SHORT_PATH = 10


def _one_of(step: GremlinStep, given: list[Any]) -> Any:
    """Return the only argument, or a predicate that any of several satisfies."""
    if not given:
        raise step.diagnostic("needs an argument.")
    return given[0] if len(given) == 1 else Predicate("within", given)


def _has_label(builder: PlanBuilder, step: GremlinStep, given: list[Any]) -> Expression:
    """Return the test of `hasLabel`.

    Plain names become one call that the matcher understands. Other predicates, and the default
    labels of elements that have none, are tested on each label in a subquery.
    """
    wanted = _one_of(step, given)
    name, labels = wanted if isinstance(wanted, Predicate) else ("eq", [wanted])
    if builder.current.kind is Entry:
        return lower_predicate(
            builder, step, wanted, builder.part(step, Token.LABEL, builder.current)
        )
    if name in ("eq", "within") and Traversal not in map(type, labels):
        values = [builder.constant(step, each) for each in labels]
        flat = [each for some in values for each in (some if isinstance(some, list) else [some])]
        names = [each for each in flat if isinstance(each, str)]
        if not {"vertex", "edge"} & {*names}:
            return call("has_label", builder.value, Literal(names), at=step.at)
    inner = builder.branch()
    labelled = call("labels", builder.value, at=step.at)
    inner.unwind(
        plan.Case(((call("=", labelled, Literal([])), builtin("label", builder.value)),), labelled),
        str,
    )
    inner.filter(lower_predicate(builder, step, wanted, inner.current))
    return plan.exists(inner.steps)


def _has_id(builder: PlanBuilder, step: GremlinStep, given: list[Any]) -> Expression:
    """Return the test of `hasId`."""
    own, wanted = builder.part(step, Token.ID, builder.current), _one_of(step, given)
    if isinstance(wanted, Predicate) and wanted.name not in ("eq", "neq", "within", "without"):
        return lower_predicate(builder, step, wanted, own)
    name, values = wanted if isinstance(wanted, Predicate) else ("eq", [wanted])
    if Predicate in map(type, values):
        raise step.diagnostic("with several predicates is not supported.")
    if Traversal in map(type, values):
        return lower_predicate(builder, step, wanted, own)
    values = [values] if values[1:] else values  # Only a list that stands alone is of ids.
    is_among = call(
        "IN", own.value, ids_of(builder, step, values, are_edges=builder.current.kind is Edge)
    )
    return negate(is_among) if name in ("neq", "without") else is_among


@lowers("hasLabel", "hasId")
def _has_token(builder: PlanBuilder, step: GremlinStep) -> None:
    builder.filter((_has_id if step.name == "hasId" else _has_label)(builder, step, step.arguments))


@lowers("hasKey", "hasValue")
def _has_part(builder: PlanBuilder, step: GremlinStep) -> None:
    part = builder.part(step, Token(step.name[3:].lower()), builder.current)
    if builder.current.kind in (Vertex, Edge):
        raise step.diagnostic("of a vertex or an edge is not supported. Use has().")
    builder.filter(lower_predicate(builder, step, _one_of(step, step.arguments), part))


@lowers("has", "hasNot")
def _has(builder: PlanBuilder, step: GremlinStep) -> None:
    given = list(step.arguments)
    if not 1 <= len(given) <= (3 if step.name == "has" else 1):
        raise step.diagnostic(f"cannot take {len(given)} arguments.")
    last = given[-1]
    if isinstance(last, Traversal) and all(each.name in _TESTS for each in last.steps):
        raise step.diagnostic(
            "with a traversal that tests the value is not supported. Use where()."
        )
    if len(given) == 3:
        builder.filter(_has_label(builder, step, [given.pop(0)]))
    (key,) = builder.constants(step, given[:1], [str | Token | None])
    if key in (Token.ID, Token.LABEL):
        builder.filter((_has_id if key == Token.ID else _has_label)(builder, step, given[1:]))
        return
    if isinstance(key, Token):
        found = builder.part(step, key, builder.current)
    else:
        value = call("property", builder.value, Literal(key), at=step.at)
        value = plan.NULL if builder.current.kind is Entry else value
        found = Maybe(value, None, plan.is_known(value), width=STORED)
    if len(given) == 1:
        builder.filter(found.is_present if step.name == "has" else call("is_null", found.value))
        return
    if given[1] is None and key is not None:
        raise step.diagnostic(
            "with null is not supported, since no property is null. Use hasNot()."
        )
    test = lower_predicate(builder, step, given[1], found)
    # Most tests give null for a missing property, which drops the traverser with no second test.
    may_pass_null = test.has("is_true") or any(
        test.has(f"gremlin.{name}") for name in ("compare", "typeOf", "within")
    )
    builder.filter(plan.all_of([found.is_present, test]) if may_pass_null else test)


@lowers("is")
def _is(builder: PlanBuilder, step: GremlinStep) -> None:
    if len(step.arguments) != 1:
        raise step.diagnostic("takes one argument.")
    builder.filter(lower_predicate(builder, step, step.arguments[0], builder.current))


@lowers("filter", *_CONNECTIVES)
def _connective(builder: PlanBuilder, step: GremlinStep) -> None:
    given = builder.traversals(step, least=1, most=None if step.name in ("and", "or") else 1)
    tests = [builder.yields_any(builder.branch().lower(each)) for each in given]
    if step.name == "not":
        builder.filter(negate(tests[0]))
    else:
        builder.filter(call("or", *tests) if step.name == "or" else plan.all_of(tests))


def anchor_labels(traversal: Traversal) -> Traversal:
    """Spell out the labels in `where`: one at the start goes there, one at the end tests.

    `as('a').out().as('b')` becomes `select('a').out().where(eq('b'))`.
    """
    steps = list(traversal.steps)
    if steps and steps[0].name in _CONNECTIVES:
        inner = [
            anchor_labels(each) if isinstance(each, Traversal) else each
            for each in steps[0].arguments
        ]
        steps[0] = replace(steps[0], arguments=inner)
    if steps and steps[0].name == "as":
        steps[0] = replace(steps[0], name="select")
    if steps and (last := steps[-1]).labels:
        arrivals = [
            GremlinStep("where", [Predicate("eq", [name])], last.at) for name in last.labels
        ]
        steps[-1:] = [replace(last, labels=[]), *arrivals]
    return Traversal(steps)


@lowers("where", modulators=("by",))
def _where(builder: PlanBuilder, step: GremlinStep) -> None:
    *start, test = step.arguments or [None]
    if isinstance(test, Traversal) and not start and not step.modulators:
        builder.filter(builder.yields_any(builder.branch().lower(anchor_labels(test))))
        return
    if not isinstance(test, Predicate):
        raise step.diagnostic("takes a predicate, or else a traversal and no by().")
    ways = step.by_cycle()

    def modulate(found: Maybe) -> Maybe:
        shown = builder.by(next(ways), found)
        builder.filter(shown.is_present)
        return shown._replace(is_present=plan.TRUE)

    def operand(given: Any) -> Maybe:
        if isinstance(given, Traversal):
            return builder.operand(step, given)
        (name,) = builder.constants(step, [given], [str])
        found = lookup(builder, name)
        return modulate(
            found._replace(value=builder.or_fail(found, step, f"knows no label {name!r}."))
        )

    value = operand(*builder.constants(step, start, [str])) if start else modulate(builder.current)
    builder.filter(lower_predicate(builder, step, test, value, operand))


@lowers("all", "any", "none")
def _quantifier(builder: PlanBuilder, step: GremlinStep) -> None:
    if [type(each) for each in step.arguments] != [Predicate]:
        raise step.diagnostic("takes one predicate. To drop all traversers, use discard().")
    inner = builder.branch()
    inner.unwind(builder.value, is_nullable=True)
    test = lower_predicate(builder, step, step.arguments[0], inner.current)
    inner.filter(negate(test) if step.name == "all" else test)
    is_list = call(
        "or", *(builtin("typeOf", builder.value, Literal(name)) for name in ("LIST", "SET"))
    )
    found = plan.exists(inner.steps)
    builder.filter(plan.all_of([is_list, found if step.name == "any" else call("NOT", found)]))


@lowers("simplePath", "cyclicPath", modulators=("by", "from", "to"))
def _simple(builder: PlanBuilder, step: GremlinStep) -> None:
    trail = None if step.modulators else builder.traverser.trail
    if trail and len(trail) <= _SHORT_PATH and all(each.kind in (Vertex, Edge) for each in trail):
        pairs = (pair for pair in itertools.combinations(trail, 2) if pair[0].kind is pair[1].kind)
        is_simple = plan.all_of([call("<>", one.value, other.value) for one, other in pairs])
    else:
        is_simple = builtin("simplePath", path_of(builder, step))
    builder.filter(is_simple if step.name == "simplePath" else call("NOT", is_simple))


@lowers("coin")
def _coin(builder: PlanBuilder, step: GremlinStep) -> None:
    (chance,) = builder.constants(step, step.arguments, [int | float])
    builder.filter(call("<", call("rand"), Literal(chance)))


@lowers("discard", "iterate")
def _discard(builder: PlanBuilder, step: GremlinStep) -> None:
    builder.filter(plan.FALSE)


@lowers("fail")
def _fail(builder: PlanBuilder, step: GremlinStep) -> None:
    message = builder.constants(step, step.arguments, [str], least=0) or ["fail() was reached."]
    builder.filter(call("fail", Literal(message[0]), at=step.at))


@lowers("identity", "toList", "toBulkSet")
def _identity(builder: PlanBuilder, step: GremlinStep) -> None:
    builder.constants(step, step.arguments, ())
