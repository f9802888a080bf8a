"""Gathering the patterns of a MATCH, a MERGE or a subquery into a `plan.Match`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from longtail.graph.diagnostics import Diagnostic, Syntax, position
from longtail.graph.query import plan
from longtail.graph.query.cypher import expressions, labels
from longtail.graph.query.cypher.chains import Chain, PatternPart, quantifier_lengths, star_lengths
from longtail.graph.query.cypher.pushdown import push_into_path
from longtail.graph.query.cypher.scopes import Scope, TypedValue, kinds, name_of
from longtail.graph.query.plan import Call, Expression, Hop, Literal, Variable, call
from longtail.graph.query.values.objects import Edge, Path, Vertex


def path_of(start: str, edges: list[tuple[str, bool]]) -> TypedValue:
    """Build the path from `start` along `edges`: each a variable, and whether it holds a list."""
    hops = (Variable(name) if is_list else call("list", Variable(name)) for name, is_list in edges)
    return TypedValue(call("path", Variable(start), *hops), kinds(Path))


class _Group(NamedTuple):
    """The inside of a quantified path pattern, whose variables there stand for single elements."""

    builder: "PatternBuilder"
    singles: dict[str, TypedValue]
    where: Syntax


class PatternBuilder:
    """Gathers the vertices and hops of patterns that are matched together.

    `add` declares the variables of each pattern. Conditions wait for `finish`, since they may read
    the variables of a later one.
    """

    def __init__(self, scope: Scope, *, may_declare: bool = True) -> None:
        self.scope, self._outer, self._may_declare = scope.extend({}), scope, may_declare
        #: The variable of each vertex and edge, by the identity of its syntax.
        self.variables: dict[int, str] = {}
        self._vertices: dict[str, None] = {}
        self._bound: set[str] = set()
        self._hops: list[tuple[Hop, Syntax]] = []
        self._groups: dict[str, _Group] = {}
        self._nodes: list[tuple[str, Syntax]] = []
        self._conditions: list[Expression] = []
        self._wheres: list[Syntax] = []
        #: Hops that share this name never take the same edge, as Cypher demands of one MATCH.
        self._uniqueness = scope.shared.variables.fresh("pattern")

    def add(self, part: PatternPart) -> list[str]:
        """Add a pattern. Return the variables of its vertices, in order."""
        chain, word = Chain.of(part.chain), part.word
        if len(self._hops) + len(chain.links) > plan.MOST_HOPS:
            raise Diagnostic(part.chain, f"a pattern may have at most {plan.MOST_HOPS} edges.")
        vertices, edges = [self._add_stop(each) for each in chain.stops], []
        if len(self._vertices) > (most := 2 * plan.MOST_HOPS):
            raise Diagnostic(part.chain, f"a pattern may have at most {most} vertices.")
        if word and [each.data for each in chain.links] != ["edge"]:
            raise Diagnostic(word, f"{word}() needs a pattern of one edge, such as (a)-[*]-(b).")
        for node, left, right in zip(chain.links, vertices, vertices[1:], strict=False):
            if node.data == "group":
                hop = self._add_group(node, left, right)
            else:
                hop = self._add_edge(node, left, right, word)
            self._hops.append((replace(hop, at=position(node)), node))
            edges.append((hop.edge, bool(hop.lengths)))
        for name, first, last in [*chain.paths, (part.name, 0, len(edges))]:
            if name:
                self.scope.check_new(name)
                path = path_of(vertices[first], edges[first:last])
                self.scope = self.scope.extend({name_of(name): path})
        self._wheres += chain.conditions
        return vertices

    def _declare(self, token: Syntax, kind: type) -> str:
        """Return a variable for a new vertex or edge, which need have no name."""
        if not token:
            return self.scope.fresh()
        if not self._may_declare:
            self.scope.resolve(token)
        self.scope, variable = self.scope.declare(token, kinds(kind))
        return variable

    def _add_stop(self, nodes: list[Syntax]) -> str:
        """Add vertex patterns that all stand for one vertex."""
        first, *others = [self._add_vertex(each) for each in nodes] or [self.scope.fresh()]
        self._vertices[first] = None
        self._conditions += [call("=", Variable(each), Variable(first)) for each in others]
        return first

    def _add_vertex(self, node: Syntax) -> str:
        token = node.children[0]
        if token and name_of(token) in self.scope.bindings:
            variable = self.scope.resolve(token, kinds(Vertex)).value.name  # type: ignore[attr-defined]
            self._bound |= {variable} - self._vertices.keys()
        else:
            variable = self._declare(token, Vertex)
        self._vertices[variable] = None
        self._nodes.append((variable, node))
        self.variables[id(node)] = variable
        return variable  # type: ignore[no-any-return]

    def _add_edge(self, node: Syntax, left: str, right: str, word: Syntax) -> Hop:
        is_leftward, token, label, star, _, _, is_rightward, quantifier = node.children
        if star and quantifier:
            raise Diagnostic(quantifier, "an edge cannot have both * and a quantifier.")
        lengths = star_lengths(star) if star else (1, 1) if word else None
        lengths = quantifier_lengths(quantifier) if quantifier else lengths
        direction = "either" if bool(is_leftward) == bool(is_rightward) else "out"
        is_reversed = direction == "out" and bool(is_leftward)
        if is_reversed and not lengths:
            left, right = right, left
        if token and name_of(token) in self.scope.bindings:
            known = self.scope.resolve(token, kinds(list if lengths else Edge)).value
            if name_of(token) not in self._outer.bindings:
                raise Diagnostic(
                    token, f"the edge {name_of(token)!r} cannot be twice in a pattern."
                )
            # An edge that is bound already is matched anew, and must equal the old one. Tying the
            # hop's start to that edge's ends lets the matcher begin there.
            variable = self.scope.fresh()
            self._conditions.append(call("=", Variable(variable), known))
            ends = [call("source", known), *[call("target", known)] * (direction != "out")]
            self._conditions += [] if lengths else [call("IN", Variable(left), call("list", *ends))]
        else:
            variable = self._declare(token, list if lengths else Edge)
        shortest = word and ("all" if word.lower().startswith("all") else "one")
        direction = "in" if is_reversed and lengths else direction
        scope, types = None if word else self._uniqueness, label and labels.alternatives(label)
        self.variables[id(node)] = variable
        return Hop(
            left, variable, right, direction, tuple(types or ()), scope, lengths, (), shortest
        )

    def _add_group(self, node: Syntax, left: str, right: str) -> Hop:
        """Add a quantified path pattern. Outside it, each of its variables is a list."""
        name, chain, where, quantifier = node.children
        inner = PatternBuilder(self.scope.only({}))
        vertices = inner.add(PatternPart(None, chain))
        hops = tuple(hop for hop, _ in inner._hops)
        if (
            name
            or not hops
            or any(hop.lengths for hop in hops)
            or inner._vertices.keys() - vertices
        ):
            raise Diagnostic(
                node, "only a chain of single edges can be quantified, with no name for its path."
            )
        edge, singles, lists = self.scope.fresh(), dict(inner.scope.bindings), {}
        items = [vertices[0]]
        for hop, vertex in zip(hops, vertices[1:], strict=True):
            items += [hop.edge, vertex]
        for title, typed in singles.items():
            if title in self.scope.bindings or not isinstance(typed.value, Variable):
                raise Diagnostic(node, f"{title!r} must be a new vertex or edge, to be quantified.")
            place = Literal(items.index(typed.value.name)), Literal(2 * len(hops))
            value = call("repeated", path_of(left, [(edge, True)]).value, *place)
            is_whole = typed.value.name == hops[0].edge and len(hops) == 1
            lists[title] = TypedValue(Variable(edge) if is_whole else value, kinds(list))
        self.scope = self.scope.extend(lists)
        self._groups[edge] = _Group(inner, singles, where)
        direction = "out" if all(hop.direction == "out" for hop in hops) else "either"
        lengths, unit = quantifier_lengths(quantifier), plan.Unit(tuple(vertices), hops)
        return Hop(left, edge, right, direction, (), self._uniqueness, lengths, unit=unit)

    def finish(self, where: Syntax) -> plan.Match:
        """Return the step, with conditions for labels, property maps and WHERE."""
        conditions, hops = list(self._conditions), []
        for variable, node in self._nodes:
            _, written, properties, test = node.children
            conditions += self._tests(variable, written.children, properties, test, self.scope)
        for hop, node in self._hops:
            if not hop.lengths:
                conditions += self._edge_tests(hop, node, self.scope)
            hops.append(replace(hop, each=self._tests_of_each(hop, node)) if hop.lengths else hop)
        lists = {hop.edge for hop in hops if hop.lengths}
        for hop in hops:
            if any(
                each.reads & (lists - {hop.edge} if not hop.unit else lists) for each in hop.each
            ):
                raise Diagnostic(
                    hop.at, "a test of each edge that reads another path is not supported."
                )
        own = frozenset([*self._vertices, *(hop.edge for hop in hops)]) - self._bound
        for test in (each for some in (*self._wheres, where) if some for each in _conjuncts(some)):
            for at, hop in enumerate(hops):
                if hop.lengths and (pushed := push_into_path(test, hop, own, self.scope)):
                    hops[at], rest = pushed
                    break
            else:
                rest = expressions.condition(test, self.scope)
            conditions += plan.conjuncts(rest)
        conditions += [
            e for test in conditions for e in _by_id(test, self._vertices.keys() - self._bound)
        ]
        return plan.Match(
            tuple(self._vertices), tuple(hops), tuple(conditions), frozenset(self._bound)
        )

    def _tests_of_each(self, hop: Hop, node: Syntax) -> tuple[Expression, ...]:
        """Return the conditions on each repetition of a hop of variable length."""
        if group := self._groups.get(hop.edge):
            group.builder.scope = self.scope.extend(group.singles)
            return group.builder.finish(group.where).conditions
        token = node.children[1]
        one = {name_of(token): TypedValue(Variable(hop.edge), kinds(Edge))} if token else {}
        return tuple(self._edge_tests(hop, node, self.scope.extend(one)))

    def _edge_tests(self, hop: Hop, node: Syntax, scope: Scope) -> list[Expression]:
        label, _, properties, where = node.children[2:6]
        written = [label] if label and not hop.labels else []
        return self._tests(hop.edge, written, properties, where, scope)

    def _tests(
        self, variable: str, written: list[Syntax], properties: Syntax, where: Syntax, scope: Scope
    ) -> list[Expression]:
        """Return the conditions of one vertex's or edge's own labels, map and WHERE."""
        if properties and properties.data == "parameter":
            raise Diagnostic(
                properties, "a parameter cannot be a pattern's map. Write {key: $map.key}."
            )
        tests = [labels.test(each, Variable(variable), scope) for each in written]
        tests += [expressions.condition(where, scope)] if where else []
        for entry in properties.children if properties else ():
            key, value = entry.children
            own = call("property", Variable(variable), Literal(name_of(key)), at=position(entry))
            tests.append(call("=", own, expressions.lower(value, scope).value, at=position(entry)))
        return list(plan.conjuncts(plan.all_of(tests)))


def _by_id(test: Expression, vertices: set[str]) -> Iterator[Expression]:
    """Yield a test of `id(n)` that follows from one of `elementId(n)`, and can use the index."""
    if isinstance(test, Call) and test.name in ("=", "IN") and test.is_pure:
        for subject, value in (test.arguments, test.arguments[::-1])[: 1 + (test.name == "=")]:
            match subject:
                case Call("cypher.elementid", (Variable(name) as vertex,)) if name in vertices:
                    yield call("IN", call("id", vertex), call("ids_named", value))


def _conjuncts(node: Syntax) -> Iterator[Syntax]:
    """Yield the conditions that AND joins in a WHERE, at any depth."""
    for part in node.children:
        yield from _conjuncts(part) if part.data == "and" else [part]
