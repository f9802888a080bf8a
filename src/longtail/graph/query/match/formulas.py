"""Conditions that compute with several elements' properties, in a form that kernels can test.

    abs(f.amount - e.amount) <= 0.1 * e.amount

A kernel computes in floats, whatever the properties' types. That gives the evaluator's very result
as long as no integer on the way passes 2**53, and no integer is divided by another.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol

from longtail.graph.diagnostics import Syntax
from longtail.graph.flash.syntax import binary, call, chain
from longtail.graph.query import plan
from longtail.graph.query.plan import Call, Expression, Literal, Parameter, Variable
from longtail.graph.query.values.objects import is_number

#: A variable, and the key of one of its properties.
Operand = tuple[str, str]
#: For each operand that may have integers, their greatest size.
Sizes = Mapping[Operand, float]

_EXACT = 2**53
NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_JOINING = {"and": "&&", "or": "||"}
_TO_FLOAT = "cypher.tofloat"
#: The share of rows that are taken to pass an equality, a test of a distance, and any other.
_EQUAL, _NEAR, _OTHER = 0.05, 0.2, 0.5


class Reader(Protocol):
    """How a test gets at its inputs, which a program takes under made-up names."""

    def key(self, variable: str, keys: Any) -> Syntax: ...

    def number(self, value: Expression) -> Syntax: ...


class Formula(NamedTuple):
    """A test of a pattern's variables, as the function that writes it in FLASH."""

    write: Callable[[Reader], Syntax]
    #: Whether it says what its condition does, for these parameters.
    is_valid: Callable[[Mapping[str, Any]], bool] = lambda _: True


class Arithmetic:
    """A condition that only compares sums, products, quotients and sizes of numeric properties.

    `of` makes one. Its `operands` are the properties that it reads.
    """

    def __init__(self, condition: Expression) -> None:
        self._condition = condition
        self.operands = list(dict.fromkeys(filter(None, map(operand_of, plan.walk(condition)))))
        self.share = _EQUAL if condition.has("=") else _NEAR if condition.has("abs") else _OTHER

    @classmethod
    def of(cls, condition: Expression) -> "Arithmetic | None":
        """The condition as arithmetic, or None if it is anything else."""
        found = cls(condition)
        return found if found.operands and found.is_exact({}, defaultdict(float)) else None

    def is_exact(self, sizes: Sizes, parameters: Mapping[str, Any]) -> bool:
        """Whether floats give the exact result, for operands of these sizes."""
        try:
            for comparison in _comparisons(self._condition):
                for side in comparison.arguments:
                    _size(side, sizes, parameters)
        except _Inexact:
            return False
        return True

    def formula(self, keys: Mapping[Operand, Any], *, is_lenient: bool = False) -> Formula:
        """The test, which reads each operand from its `keys`.

        A comparison with null or NaN fails. If the test `is_lenient` it passes, so that NaN can
        stand for any value that only the evaluator can judge.
        """

        def number(value: Expression, reader: Reader) -> Syntax:
            if operand := operand_of(value):
                return call("float", reader.key(operand[0], keys[operand]))
            if not isinstance(value, Call):
                return reader.number(value)
            first, *rest = (number(each, reader) for each in value.arguments)
            if rest:
                return binary(first, value.name, *rest)
            return first if value.name == _TO_FLOAT else call("abs", first)

        def test(condition: Any, reader: Reader) -> Syntax:
            if condition.name in _JOINING:
                return chain(
                    _JOINING[condition.name], [test(e, reader) for e in condition.arguments]
                )
            left, right = (number(each, reader) for each in condition.arguments)
            # FLASH's `==` holds for two nulls.
            signs = ("<=", ">=") if condition.name == "=" else (condition.name,)
            if is_lenient:
                return chain(
                    "&&", [binary(binary(left, NEGATED[e], right), "==", "false") for e in signs]
                )
            return chain("&&", [binary(left, each, right) for each in signs])

        return Formula(lambda reader: test(self._condition, reader))


def constant_of(value: Expression, parameters: Mapping[str, Any]) -> Any:
    """The value of a literal or a parameter, and None for anything else."""
    if isinstance(value, Parameter):
        return parameters[value.name]
    return value.value if isinstance(value, Literal) else None


def _size(value: Expression, sizes: Sizes, parameters: Mapping[str, Any]) -> float | None:
    """A bound on the size of a value that is an integer, or None for a float."""
    if operand := operand_of(value):
        size = sizes.get(operand)
    elif is_number(constant := constant_of(value, parameters)):
        size = abs(constant) if isinstance(constant, int) else None
    elif isinstance(value, Call) and value.name in ("abs", _TO_FLOAT):
        size = _size(value.arguments[0], sizes, parameters)
        size = size if value.name == "abs" else None
    elif isinstance(value, Call) and value.name in ("+", "-", "*", "/"):
        left, right = (_size(each, sizes, parameters) for each in value.arguments)
        if left is None or right is None:
            return None
        size = {"*": left * right, "/": _EXACT}.get(value.name, left + right)
    else:
        raise _Inexact
    if size is not None and size >= _EXACT:
        raise _Inexact
    return size


class _Inexact(Exception):
    """Floats may not give what the evaluator would."""


def operand_of(value: object) -> Operand | None:
    """The variable and the key, if the value is a property such as `e.amount`."""
    match value:
        case Call("property", (Variable(name), Literal(str(key)))):
            return name, key
    return None


def _comparisons(condition: Expression) -> Iterator[Call]:
    """Yield the comparisons that AND and OR join."""
    if not isinstance(condition, Call) or condition.name not in (*_JOINING, *NEGATED, "="):
        raise _Inexact
    if condition.name not in _JOINING:
        yield condition
        return
    for each in condition.arguments:
        yield from _comparisons(each)
