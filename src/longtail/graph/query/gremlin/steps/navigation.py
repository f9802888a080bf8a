"""The steps that find vertices and edges, and read them."""

from longtail.graph.query import plan
from longtail.graph.query.gremlin.builder import PlanBuilder, builtin, check_read_only, lowers
from longtail.graph.query.gremlin.parser import EnumName, GremlinStep, Traversal
from longtail.graph.query.gremlin.traverser import STORED, Maybe
from longtail.graph.query.plan import Expression, Literal, Variable, call
from longtail.graph.query.values.objects import Edge, Entry, Token, Vertex

_DIRECTIONS = {Token.OUT: "out", Token.IN: "in", Token.BOTH: "both"}


def ids_of(
    builder: PlanBuilder, step: GremlinStep, given: list[object], *, are_edges: bool
) -> Expression:
    """Return the list of ids that arguments give: ids, elements, lists of them, or traversals."""
    check_read_only(step, given)
    values: list[Expression] = []
    for each in given:
        if isinstance(each, Traversal):
            inner = builder.branch().lower(each)
            inner.unwind(builtin("items", inner.value))
            values.append(inner.to_list())
        else:
            values.append(builder.argument(step, each).value)
    return builtin("ids", Literal(are_edges), *values, at=step.at)


@lowers("V")
def _vertices(builder: PlanBuilder, step: GremlinStep) -> None:
    vertex, tests = Variable(builder.fresh("v")), ()
    if step.arguments:
        first = step.arguments[0]
        only = builder.argument(step, None if isinstance(first, Traversal) else first)
        if len(step.arguments) == 1 and only.kind in (int, str):
            wanted = builtin("id", only.value)
        else:
            name = builder.fresh()
            ids = ids_of(builder, step, step.arguments, are_edges=False)
            builder.steps.append(plan.Unwind(name, ids))
            wanted = Variable(name)
        tests = (call("=", call("id", vertex), wanted),)  # type: ignore[assignment]
    builder.steps.append(plan.Match((vertex.name,), (), tests, frozenset()))
    builder.move(vertex, Vertex)


@lowers("E")
def _edges(builder: PlanBuilder, step: GremlinStep) -> None:
    if step.arguments:
        builder.unwind(builtin("E", ids_of(builder, step, step.arguments, are_edges=True)), Edge)
        return
    hop = plan.Hop(builder.fresh("v"), builder.fresh("e"), builder.fresh("v"), "out")
    builder.steps.append(plan.Match((hop.left, hop.right), (hop,), (), frozenset()))
    builder.move(Variable(hop.edge), Edge)
    builder.update(ends=(Variable(hop.left), Variable(hop.right)))


def _spell_out(builder: PlanBuilder, step: GremlinStep) -> tuple[str, list[object]]:
    """Return the usual name and arguments of a step: `to(OUT)` is `out()`, and so on."""
    if not step.name.startswith("to"):
        return step.name, step.arguments
    if not step.arguments or (way := builder.constant(step, step.arguments[0])) not in list(
        _DIRECTIONS
    ):
        raise step.diagnostic("needs OUT, IN or BOTH.")
    return _DIRECTIONS[way] + step.name[2:], step.arguments[1:]


@lowers("out", "in", "both", "outE", "inE", "bothE", "to", "toE")
def _hop(builder: PlanBuilder, step: GremlinStep) -> None:
    """Lower a step along edges as a match of one hop. The optimizer fuses those that follow."""
    name, given = _spell_out(builder, step)
    labels = tuple(each or "" for each in builder.names(step, given))
    if builder.current.kind not in (None, Vertex):
        raise step.diagnostic("needs a vertex.")
    start, edge, end = builder.hold(builder.value).name, builder.fresh("e"), builder.fresh("v")
    hop = plan.hop_from(start, edge, end, name.removesuffix("E"), labels)
    builder.steps.append(plan.Match((start, end), (hop,), (), frozenset([start])))
    if not name.endswith("E"):
        builder.move(Variable(end), Vertex)
        return
    builder.move(Variable(edge), Edge)
    ends = (Variable(hop.left), Variable(hop.right)) if hop.direction == "out" else ()
    builder.update(other_end=Variable(end), ends=ends)


@lowers("outV", "inV", "bothV", "otherV", "toV")
def _end(builder: PlanBuilder, step: GremlinStep) -> None:
    name, given = _spell_out(builder, step)
    builder.constants(step, given, ())
    ends = builder.traverser.ends or [
        call(each, builder.value, at=step.at) for each in ("source", "target")
    ]
    if name == "bothV":
        builder.unwind(call("list", *ends), Vertex)
    elif name != "otherV":
        builder.move(ends[name == "inV"], Vertex)
    elif builder.traverser.other_end:
        builder.move(builder.traverser.other_end, Vertex)
    else:
        raise step.diagnostic(
            "is not supported unless outE(), inE() or bothE() has led to the edge."
        )


@lowers("id", "label", "key", "value")
def _part(builder: PlanBuilder, step: GremlinStep) -> None:
    builder.constants(step, step.arguments, ())
    builder.advance(builder.part(step, Token(step.name), builder.current))


@lowers("labels")
def _labels(builder: PlanBuilder, step: GremlinStep) -> None:
    builder.unwind(call("labels", builder.value, at=step.at), str)


@lowers("element")
def _element(builder: PlanBuilder, step: GremlinStep) -> None:
    builder.move(builtin("element", builder.value, at=step.at))


@lowers("values", "properties")
def _properties(builder: PlanBuilder, step: GremlinStep) -> None:
    keys = builder.names(step, step.arguments)
    if step.name == "values" and len(keys) == 1 and builder.current.kind is not Entry:
        value = builder.hold(call("property", builder.value, Literal(keys[0]), at=step.at))
        builder.advance(Maybe(value, None, plan.is_known(value), width=STORED))
        return
    entries = builtin("properties", builder.value, Literal(keys), at=step.at)
    if step.name == "properties":
        builder.unwind(entries, Entry)
    else:
        builder.steps.append(plan.Unwind(name := builder.fresh(), entries))
        builder.advance(Maybe(builtin("values", Variable(name)), width=STORED))


def _tokens(builder: PlanBuilder, step: GremlinStep, wanted: list[Token]) -> Expression:
    """Return the map of an element's id, label and ends, as far as they are `wanted`."""
    if builder.current.kind is Entry:
        raise step.diagnostic("of a property is not supported.")
    return builtin(
        "tokens", builder.value, Literal(wanted), Literal(builder.shared.has_label_sets), at=step.at
    )


@lowers("elementMap")
def _element_map(builder: PlanBuilder, step: GremlinStep) -> None:
    keys = Literal(builder.names(step, step.arguments))
    values = builtin("valueMap", builder.value, keys, plan.FALSE, at=step.at)
    builder.move(call("updated", _tokens(builder, step, list(Token)), values), dict)


@lowers("propertyMap")
def _property_map(builder: PlanBuilder, step: GremlinStep) -> None:
    keys = Literal(builder.names(step, step.arguments))
    builder.move(builtin("propertyMap", builder.value, keys, at=step.at), dict)


@lowers("valueMap", modulators=("by", "with"))
def _value_map(builder: PlanBuilder, step: GremlinStep) -> None:
    has_flag = bool(step.arguments) and isinstance(step.arguments[0], bool)
    wanted = [Token.ID, Token.LABEL] * (has_flag and step.arguments[0])
    for each in step.named("with"):
        first, *rest = builder.constants(each, each.arguments, (EnumName, EnumName), least=1)
        parts = {"ids": [Token.ID], "labels": [Token.LABEL], "none": []}
        parts["all"] = [Token.ID, Token.LABEL]
        if first != "tokens" or (rest := rest or ["all"])[0] not in parts:
            raise each.diagnostic("is not supported here, except for WithOptions.tokens.")
        wanted = parts[rest[0]]
    keys = Literal(builder.names(step, step.arguments[has_flag:]))
    values = builtin("valueMap", builder.value, keys, plan.TRUE, at=step.at)
    values = call("updated", _tokens(builder, step, wanted), values) if wanted else values
    if by := builder.only_by(step):
        inner = builder.branch()
        inner.unwind(builtin("items", values), Entry)
        key, found = (
            builtin("keys", inner.value),
            inner.by(by, Maybe(builtin("values", inner.value))),
        )
        inner.filter(found.is_present)
        entries = inner.fold("fold", builtin("entry", key, found.value))
        values = builtin("refilled", Literal({}), entries)
    builder.move(values, dict)
