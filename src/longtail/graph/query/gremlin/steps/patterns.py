"""`match` with a text, such as `MATCH (a:person {name: $who})-[:knows]->(b)`.

That is TinkerGQL, a small part of GQL. Unlike in Cypher, a match may take one edge several times.
"""

from typing import Any

from longtail.graph.diagnostics import Diagnostic, Syntax
from longtail.graph.query import literals, plan
from longtail.graph.query.gremlin import constants
from longtail.graph.query.gremlin.builder import PlanBuilder
from longtail.graph.query.gremlin.parser import GRAMMAR, GremlinStep
from longtail.graph.query.gremlin.steps.maps import record
from longtail.graph.query.plan import Expression, Literal, Variable, call
from longtail.graph.query.values.objects import Edge, Vertex


def lower_pattern(builder: PlanBuilder, step: GremlinStep) -> None:
    """Match the whole graph for each traverser. The variables become labels, and a map."""
    text, *rest = builder.constants(step, step.arguments, [str, dict], least=1)
    pattern = _Pattern(builder, rest[0] if rest else {})
    try:
        pattern.read(GRAMMAR.parse(text, "pattern"))
    except Diagnostic as error:
        raise step.diagnostic(f"with this pattern is not supported: {error.args[1]}") from None
    vertices, hops = tuple(dict.fromkeys(pattern.vertices)), tuple(pattern.hops)
    if len(hops) > plan.MOST_HOPS or len(vertices) > 2 * plan.MOST_HOPS:
        raise step.diagnostic(f"may have {plan.MOST_HOPS} edges, and twice as many vertices.")
    builder.steps.append(plan.Match(vertices, hops, tuple(pattern.tests), frozenset()))
    for name, (variable, kind) in pattern.named.items():
        builder.move(Variable(variable), kind)
        builder.label([name])
    builder.advance(
        record(builder, {name: builder.traverser.labels[name] for name in pattern.named})
    )


class _Pattern:
    """The vertices, hops and conditions of a pattern, as far as it has been read."""

    def __init__(self, builder: PlanBuilder, parameters: dict[Any, Any]) -> None:
        self._builder, self._parameters = builder, parameters
        self.vertices, self.hops, self.tests = list[str](), list[plan.Hop](), list[Expression]()
        #: For each name in the text, its variable in the plan, and its type.
        self.named: dict[str, tuple[str, type]] = {}

    def read(self, tree: Syntax) -> None:
        keyword, *walks = tree.children
        if keyword.upper() != "MATCH":
            raise Diagnostic(keyword, "it must start with MATCH.")
        for walk in walks:
            parts = walk.children
            names = [self._element(e, Vertex if e.data == "vertex" else Edge) for e in parts]
            self.vertices += names[::2]
            for at in range(1, len(parts), 2):
                start, edge, end = names[at - 1 : at + 2]
                self.hops.append(plan.hop_from(start, edge, end, str(parts[at].data), ()))

    def _element(self, node: Syntax, kind: type) -> str:
        """Add the conditions on a vertex or an edge, and return its variable."""
        name, label, *tests = node.children[0].children
        if name in self._builder.traverser.labels:
            raise Diagnostic(name, f"{name} is already a label.")
        if name in self.named and (kind is Edge or self.named[name][1] is Edge):
            raise Diagnostic(name, f"{name} names an edge, and comes twice.")
        variable = self.named[name][0] if name in self.named else self._builder.fresh(name or "")
        if name:
            self.named[str(name)] = variable, kind
        if label:
            self.tests.append(call("has_label", Variable(variable), Literal([str(label)])))
        for key, value in (each.children for each in tests):
            own = call("property", Variable(variable), Literal(str(key)))
            self.tests.append(call("=", own, Literal(self._value(value))))
        return variable

    def _value(self, token: Syntax) -> Any:
        value: Any
        if token.type != "NAME":
            value = (constants.number if token.type == "NUMBER" else constants.text)(token)
        elif token.startswith("$"):
            value = self._parameters.get(token[1:])
        else:
            value = literals.CONSTANTS.get(token.lower())
        if value is None:
            raise Diagnostic(token, f"{token} has no value.")
        return value.value if isinstance(value, constants.Suffixed) else value
