"""Conditions as tests of *keys*: the numbers that the window keeps for kernels to read.

    e.amount > 100 AND e.note =~ '.*gift'    a bit of FLAGS, worked out when the edge arrives
    abs(f.amount - e.amount) < 5             a formula over a key of floats
    f.currency = e.currency                  the same, where a text's key is its hash
    e.time < f.time                          the edges' ORDER, as long as the times ascend
    a <> c                                   the vertices' own numbers

A test may pass what its condition does not, since the evaluator has the last word. So a value that
a float cannot stand for has the key NaN, which passes. Tests thus hold for columns of any type, and
can be compiled before the first edge comes.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.graph.flash.syntax import binary, call
from longtail.graph.query import plan
from longtail.graph.query.access.view import ID, LABEL, stored_name
from longtail.graph.query.match.constraints import Comparison, Constraint
from longtail.graph.query.match.formulas import NEGATED, Arithmetic, Formula, operand_of
from longtail.graph.query.plan import Call, Expression, Variable
from longtail.graph.query.values.columns import FLOAT, INTEGER, TEXT
from longtail.graph.query.values.objects import Domain, Edge, Vertex
from longtail.graph.query.values.widening import widened
from longtail.graph.watching.patterns import rename
from longtail.graph.watching.unrolling import Variant
from longtail.kernels import arrow, strings
from longtail.kernels.arrays import Array

#: Two keys of integers: an edge's position in the window's stream, and an element's bits.
ORDER, FLAGS = "order", "flags"
#: In a flag's condition, the element.
ELEMENT = "the element"
_MOST_FLAGS = 62
#: The sizes up to which a key may hold integers, of which a formula needs the first that is exact.
_LIMITS = (2**52 - 1, 2**44, 2**36, 2**26, 2**16)
#: The share of elements that a flag is taken to pass.
_FLAGGED = 0.3


class NumberKey:
    """A property as floats.

    Attributes:
        limit: Larger integers have no key.
        hashes_text: Whether texts have keys, which say only if two differ.
    """

    def __init__(self, name: str, property: str, *, hashes_text: bool) -> None:
        self.name, self.property, self.hashes_text = name, property, hashes_text
        self.limit = _LIMITS[0]

    def of(self, column: pa.Array | None) -> Array | float:
        """The key of each value. NaN stands for null, and for what no float stands for."""
        column = None if column is None else widened(column)
        if column is None or column.type not in (INTEGER, FLOAT, *[TEXT] * self.hashes_text):
            return np.nan
        if column.type == TEXT:
            keys = strings.hashes(arrow.as_bytes(column)).astype(float)
        else:
            keys = arrow.numbers(column, np.int64 if column.type == INTEGER else float).astype(
                float
            )
        if column.type == INTEGER and not self.hashes_text:
            keys[np.abs(keys) > self.limit] = np.nan
        if column.null_count:
            keys[arrow.flags(column.is_null())] = np.nan
        return keys


class Keys:
    """Turns conditions into constraints, and gathers the keys that those read.

    Args:
        vertex_properties: The properties that the table of vertices has.
        ascending: A property that ORDER is expected to stand for, and that so needs no key.

    Attributes:
        numbers: By domain, the keys of floats.
        flags: By domain, the condition for each bit, as one of the variable ELEMENT.
    """

    def __init__(
        self,
        parameters: Mapping[str, Any],
        vertex_properties: Collection[str],
        ascending: str | None,
    ) -> None:
        self._ascending = ascending
        self.parameters, self._vertex_properties = parameters, vertex_properties
        self.numbers: dict[Domain, list[NumberKey]] = {Vertex: [], Edge: []}
        self.flags: dict[Domain, list[Expression]] = {Vertex: [], Edge: []}

    def bits(self, variant: Variant) -> dict[str, int]:
        """For each variable that has conditions on it alone, the bit that says if they hold."""
        found = {}
        for name, domain in _domains(variant).items():
            own = [rename(e, name, ELEMENT) for e in variant.conditions if e.reads == {name}]
            flags, test = self.flags[domain], plan.all_of(own)
            if own and test not in flags and len(flags) < _MOST_FLAGS:
                flags.append(test)
            if test in flags:
                found[name] = 1 << flags.index(test)
        return found

    def constraints(self, variant: Variant) -> list[Constraint]:
        """The constraints that kernels can test, with those that prune most first."""
        domains = _domains(variant)
        found = [self._constraint(each, domains) for each in variant.conditions if each.reads]
        flagged = (_flag_test(name, bit) for name, bit in self.bits(variant).items())
        return sorted([*filter(None, found), *flagged], key=lambda each: each.share)

    def _constraint(self, condition: Expression, domains: dict[str, Domain]) -> Constraint | None:
        if len(names := condition.reads) < 2 or not isinstance(condition, Call):
            return None
        if time_order(condition, self._ascending, [e for e in names if domains[e] is Edge]):
            return None
        sign, sides = condition.name, condition.arguments
        if sign in ("=", "<>") and all(elements := [self._element(e, domains) for e in sides]):
            (left, _), (right, _) = elements  # type: ignore[misc]
            if len({(domains[name], how) for name, how in elements}) == 1:  # type: ignore[misc]
                keys = ORDER if domains[left] is Edge else None
                return Constraint(condition, names, Comparison(left, sign, right, keys))  # type: ignore[arg-type]
        if sign == "NOT" and getattr(sides[0], "name", "") in NEGATED:
            # They differ only for NaN, which passes.
            condition = _negated(sides[0])
        if (found := Arithmetic.of(condition)) is None:
            return None
        if not all(self._has_keys(domains[name], key) for name, key in found.operands):
            return None
        is_plain = sign == "=" and all(map(operand_of, sides))
        if not found.is_exact({}, self.parameters):  # A parameter is no number.
            return None
        sizes = ((each, dict.fromkeys(found.operands, each)) for each in _LIMITS)
        limit = next((each for each, some in sizes if found.is_exact(some, self.parameters)), -1)
        read = {}
        for name, key in found.operands:
            number = self._number(domains[name], key, hashes_text=is_plain)
            number.limit, read[name, key] = min(number.limit, limit), number.name
        return Constraint(condition, names, found.formula(read, is_lenient=True), share=found.share)

    def _element(self, value: Expression, domains: dict[str, Domain]) -> tuple[str, str] | None:
        """For an element, or a vertex's id, the variable and which of the two it is."""
        match value:
            case Variable(name):
                return name, "itself"
            case Call("id", (Variable(name),)) if domains[name] is Vertex:
                return name, ID
        name, key = operand_of(value) or ("", "")
        is_id = key == ID and domains[name] is Vertex and ID not in self._vertex_properties
        return (name, ID) if is_id else None

    def _has_keys(self, domain: Domain, key: str) -> bool:
        is_stored = domain is Edge or key in self._vertex_properties
        return is_stored and key != LABEL and stored_name(key) == key

    def _number(self, domain: Domain, key: str, *, hashes_text: bool) -> NumberKey:
        known = self.numbers[domain]
        for each in known:
            if (each.property, each.hashes_text) == (key, hashes_text):
                return each
        known.append(NumberKey(f"k{len(known)}", key, hashes_text=hashes_text))
        return known[-1]


def _negated(comparison: Any) -> Expression:
    """`a >= b` for `a < b`, and so on."""
    return plan.call(NEGATED[comparison.name], *comparison.arguments)


def time_order(
    condition: Expression, time: str | None, edges: Collection[str]
) -> tuple[str, str] | None:
    """The earlier and the later edge, if a condition says that one's time is below the other's."""
    if not isinstance(condition, Call) or condition.name not in ("<", ">"):
        return None
    operands = [operand_of(each) or ("", "") for each in condition.arguments]
    if any(name not in edges or key != time for name, key in operands):
        return None
    (left, _), (right, _) = operands
    return (left, right) if condition.name == "<" else (right, left)


def _domains(variant: Variant) -> dict[str, Domain]:
    edges: Iterator[tuple[str, Domain]] = ((hop.edge, Edge) for hop in variant.hops)
    return {**dict.fromkeys(variant.vertices, Vertex), **dict(edges)}


def _flag_test(name: str, bit: int) -> Constraint:
    test = Formula(lambda reader: binary(call("bit_and", reader.key(name, FLAGS), bit), ">", 0))
    return Constraint(plan.TRUE, frozenset([name]), test, share=_FLAGGED)
