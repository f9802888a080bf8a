"""Classifying a pattern's conditions by how they can be tested.

b.age > $least    a `RangeTest`, inside a FLASH kernel or by an index
a.age < b.age     a `Comparison`, inside a FLASH kernel
a.age < 2 * b.age a `Formula`, inside a FLASH kernel
b.id IN names     a `Lookup`, which finds `b` without a scan
size(b.name) > 3  none of these, so the evaluator tests it on the rows
"""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from longtail.graph.query import plan
from longtail.graph.query.access.indexes import Range, SortKeys
from longtail.graph.query.access.properties import Field
from longtail.graph.query.access.view import LABEL
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.evaluator import constant
from longtail.graph.query.match.formulas import Arithmetic, Formula
from longtail.graph.query.plan import Call, Expression, Hop, Literal, Names, Variable
from longtail.graph.query.values.columns import FLOAT, INTEGER, TEXT
from longtail.graph.query.values.objects import INT64_MAX, INT64_MIN, Domain, Edge, Vertex

#: The sign that says the same with its operands swapped.
_MIRRORED = {"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
#: The part of all rows that is taken to meet a condition about which nothing is known.
_DEFAULT_SELECTIVITY = 0.5


@dataclass(eq=False)
class RangeTest:
    """A test that an element's key is in a range: fixed `bounds`, or where `key sign value`."""

    keys: SortKeys
    bounds: Range | None = None
    sign: str = "="
    value: Expression | None = None

    def range_in(self, context: QueryContext) -> Range | None:
        """The range for this run's parameters. None if the value has another type."""
        if self.value is None:
            return self.bounds
        return self.keys.range_of(self.sign, constant(self.value, context))


class Comparison(NamedTuple):
    """A comparison of two variables' keys, or without `keys`, of the variables' own numbers."""

    left: str
    sign: str
    right: str
    keys: SortKeys | None = None


class Lookup(NamedTuple):
    """A way to find a vertex: its field, or else the vertex itself, is a value or is in a list."""

    vertex: str
    field: Field | None
    value: Expression
    is_list: bool


class Constraint(NamedTuple):
    """A condition of a pattern, with what the planner needs to know about it."""

    condition: Expression
    #: The pattern's variables that it reads.
    names: Names
    #: How a kernel can test it. None if only the evaluator can.
    form: RangeTest | Comparison | Formula | None = None
    lookups: tuple[Lookup, ...] = ()
    #: Its selectivity: the estimated share of rows that meet it.
    share: float = _DEFAULT_SELECTIVITY


def constraints_of(step: plan.Match, context: QueryContext) -> list[Constraint]:
    """Classify a pattern's conditions, with those that labels and deletions imply."""
    fixed = [hop for hop in step.hops if not hop.lengths]
    domains: dict[str, Domain] = dict.fromkeys(step.vertices, Vertex)
    domains |= dict.fromkeys((hop.edge for hop in fixed), Edge)
    reader = _Classifier(step.names, domains, context)
    return [*alive(step, context), *map(reader.constraint, [*labelled(step), *step.conditions])]


def labelled(step: plan.Match) -> list[Expression]:
    """The conditions that a pattern's single edges have their labels."""
    return [
        plan.call("has_label", Variable(hop.edge), Literal(list(hop.labels)))
        for hop in step.hops
        if hop.labels and not hop.lengths
    ]


def narrow(
    step: plan.Match, constraints: list[Constraint], context: QueryContext
) -> list[Constraint]:
    """Fit the constraints to this run's parameters.

    A test that every element passes is dropped, and the others get their selectivity. The
    constraints that keep two hops from sharing an edge are added.
    """
    found = []
    for each in constraints:
        if isinstance(each.form, Formula) and not each.form.is_valid(context.parameters):
            found.append(each._replace(form=None))
        elif not isinstance(each.form, RangeTest):
            found.append(each)
        elif (bounds := context.ranges[each.form]) is None:
            found.append(each._replace(form=None))
        elif not each.form.keys.covers(*bounds):
            found.append(each._replace(share=each.form.keys.share(*bounds)))
    return found + list(_different_edges(step.hops, found, context))


def alive(step: plan.Match, context: QueryContext) -> list[Constraint]:
    """Constraints that skip the vertices that this query has deleted.

    Indexes leave out all that is deleted. But the rows may hold such a vertex, and until the query
    ends it may still have edges.
    """
    names = step.vertices if context.graph.has_deleted(Vertex) else ()
    return [Constraint(plan.call("is_alive", Variable(name)), frozenset([name])) for name in names]


class _Classifier:
    """Turns the conditions of one pattern into constraints."""

    def __init__(self, names: Names, domains: dict[str, Domain], context: QueryContext) -> None:
        self._names, self._domains, self._context = names, domains, context
        self._view = context.graph.view

    def constraint(self, condition: Expression) -> Constraint:
        plain = Constraint(condition, condition.reads & self._names)
        if not condition.is_pure:
            # A condition such as `rand() < 0.5` is tested last, once for each whole match.
            return plain._replace(names=self._names)
        if not isinstance(condition, Call):
            return plain
        sign, arguments = condition.name, condition.arguments
        if sign == "NOT" and getattr(arguments[0], "name", "") == "is_null":
            (tested,) = getattr(arguments[0], "arguments", [plan.NULL])
            return plain._replace(form=self._presence(tested))
        if sign == "has_label" and (subject := self._subject(arguments[0])) and not subject[1]:
            labels = tuple(constant(arguments[1], self._context))
            keys, bounds = self._view.label_range(self._domains[subject[0]], labels)
            return plain._replace(form=RangeTest(keys, bounds))
        if sign not in (*_MIRRORED, "starts_with", "IN"):
            return self._with_formula(plain)
        ways: list[Any] = [(sign, *arguments)]
        ways += [(_MIRRORED[sign], *arguments[::-1])] if sign in _MIRRORED else []
        forms = [form for way in ways if (form := self._form(*way))]
        lookups = tuple(lookup for way in ways if (lookup := self._lookup(*way)))
        found = plain._replace(form=forms[0] if forms else None, lookups=lookups)
        return found if forms or lookups else self._with_formula(found)

    def _with_formula(self, plain: Constraint) -> Constraint:
        """The constraint with a formula, if it computes with several elements' numbers."""
        if len(plain.names) < 2 or not (found := Arithmetic.of(plain.condition)):
            return plain
        keys, sizes = {}, {}
        for operand in found.operands:
            domain = self._domains.get(operand[0])
            field = self._view.property(domain, operand[1]) if domain else None
            if not field or field.type not in (INTEGER, FLOAT) or not field.keys:
                return plain
            keys[operand] = field.keys
            if field.type == INTEGER:
                sizes[operand] = field.keys.greatest_size
        formula = found.formula(keys)._replace(is_valid=functools.partial(found.is_exact, sizes))
        return plain._replace(form=formula, share=found.share)

    def _subject(self, value: Expression) -> tuple[str, Field | None] | None:
        """For `n.key` or `id(n)`, the variable and the field. For plain `n`, no field."""
        owner = value.arguments[0] if isinstance(value, Call) and value.arguments else value
        if not isinstance(owner, Variable) or not (domain := self._domains.get(owner.name)):
            return None
        match value:
            case Variable():
                return owner.name, None
            case Call("id") if domain is Vertex:
                return owner.name, self._view.ids
            case Call("property", (_, Literal(str(key)))):
                field = self._view.property(domain, key)
                return (owner.name, field) if field else None
        return None

    def _presence(self, value: Expression) -> RangeTest | None:
        """The test that a property is not null, as the range of all other keys."""
        _, field = self._subject(value) or ("", None)
        if not field or not field.keys or field.column.type not in (INTEGER, TEXT):
            return None
        return RangeTest(field.keys, (INT64_MIN + 1, INT64_MAX))

    def _form(
        self, sign: str, left: Expression, right: Expression
    ) -> RangeTest | Comparison | None:
        """`left sign right` in a form that a kernel can test, if it has one."""
        if sign == "IN" or not (subject := self._subject(left)):
            return None
        name, field = subject
        if not right.reads and field and field.keys and sign != "<>":
            if isinstance(right, Literal):
                return RangeTest(field.keys, field.keys.range_of(sign, right.value))
            return RangeTest(field.keys, sign=sign, value=right)
        other, other_field = self._subject(right) or ("", None)
        if sign not in _MIRRORED or not other or other_field is not field:
            return None
        if field is None:
            is_alike = self._domains[name] is self._domains[other] and sign in ("=", "<>")
            return Comparison(name, sign, other) if is_alike else None
        # Vertices are numbered in the order of their ids, so their numbers can be compared.
        if field is self._view.ids and field.is_ascending:
            return Comparison(name, sign, other)
        # In FLASH null equals null, so `=` and `<>` need a property that has no nulls.
        if field.keys and (sign not in ("=", "<>") or field.keys.covers(INT64_MIN + 1, math.inf)):
            return Comparison(name, sign, other, field.keys)
        return None

    def _lookup(self, sign: str, left: Expression, right: Expression) -> Lookup | None:
        """`left sign right` as a way to find the vertex on the left, if it is one."""
        name, field = self._subject(left) or ("", None)
        if sign not in ("=", "IN") or self._domains.get(name) is not Vertex or name in right.reads:
            return None
        return Lookup(name, field, right, sign == "IN")


def _different_edges(
    hops: tuple[Hop, ...], known: list[Constraint], context: QueryContext
) -> Iterable[Constraint]:
    """`different_edges`, without those that this graph and the `known` constraints rule out."""
    if len(hops) < 2:
        return ()
    view = context.graph.view
    apart = [] if view.topology.has_loops else [(h.left, h.right) for h in hops if not h.lengths]
    apart += [
        (each.form.left, each.form.right)
        for each in known
        if isinstance(each.form, Comparison) and each.form.sign in ("<", ">", "<>")
    ]
    labels = view.fields.get((Edge, LABEL))
    return different_edges(hops, apart, has_one_label=labels is None or labels.type == TEXT)


def different_edges(
    hops: tuple[Hop, ...], apart: list[tuple[str, str]], *, has_one_label: bool
) -> Iterator[Constraint]:
    """Constraints that no two hops of a scope take one edge, wherever they otherwise could.

    `apart` has the pairs of vertices that are known to differ.
    """
    for one, other in itertools.combinations(hops, 2):
        if one.scope is None or one.scope != other.scope:
            continue
        if has_one_label and one.labels and other.labels and not {*one.labels} & {*other.labels}:
            continue
        names, edges = frozenset([one.edge, other.edge]), (Variable(one.edge), Variable(other.edge))
        if one.lengths or other.lengths:
            yield Constraint(plan.call("is_disjoint", *edges), names)
        elif _may_coincide(one, other, apart):
            yield Constraint(plan.call("<>", *edges), names, Comparison(one.edge, "<>", other.edge))


def _may_coincide(one: Hop, other: Hop, apart: list[tuple[str, str]]) -> bool:
    """Whether the hops' ends can be the same, given the pairs of vertices that cannot."""
    ways = [(other.left, other.right), (other.right, other.left)]
    for left, right in ways[:1] if one.direction == other.direction == "out" else ways:
        sets = [{one.left, left}, {one.right, right}]
        sets = [sets[0] | sets[1]] if sets[0] & sets[1] else sets
        if not any({*pair} <= each for pair in apart for each in sets):
            return True
    return False
