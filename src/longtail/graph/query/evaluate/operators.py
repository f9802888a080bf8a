"""The operators, and the functions of plain values, that Cypher and Gremlin share.

The names of the functions are those that plans call them by: see `registry`.
"""

import math
import operator
import random
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.registry import function
from longtail.graph.query.evaluate.temporal.arithmetic import operate
from longtail.graph.query.values.columns import BOXED
from longtail.graph.query.values.objects import (
    ALIKE_KEYS,
    INT64_MAX,
    EvaluationError,
    Grouping,
    as_key,
    check_int64,
    describe,
    equal,
    is_number,
    key_of,
    less,
)
from longtail.graph.query.values.temporal.types import Duration, Temporal
from longtail.kernels import arrow

Number = int | float


@function("=")
def _equal(left: Any, right: Any) -> bool | None:
    return equal(left, right)


@function("<>")
def _unequal(left: Any, right: Any) -> bool | None:
    return None if (is_equal := equal(left, right)) is None else not is_equal


@function("<")
def _less(left: Any, right: Any) -> bool | None:
    return less(left, right)


@function("<=")
def _at_most(left: Any, right: Any) -> bool | None:
    return less(left, right, or_equal=True)


@function(">")
def _greater(left: Any, right: Any) -> bool | None:
    return less(right, left)


@function(">=")
def _at_least(left: Any, right: Any) -> bool | None:
    return less(right, left, or_equal=True)


@function()
def same(left: object, right: object) -> bool:
    """Equality in which null is a value like others."""
    return left == left and key_of(left) == key_of(right)


@function("IN")
def _is_in(value: object, items: list[Any]) -> bool | None:
    return some([equal(value, each) for each in items])


@function("any")
def some(flags: list[Any]) -> bool | None:
    """OR over a list, in three-valued logic."""
    return True if True in flags else None if None in flags else False


@function("NOT")
def _not(flag: bool) -> bool:
    return not flag


@function()
def is_null(value: object) -> bool:
    return value is None


@function()
def is_true(value: object) -> bool:
    return value is True


@function()
def starts_with(text: Any, part: Any) -> bool | None:
    return text.startswith(part) if type(text) is type(part) is str else None


@function()
def ends_with(text: Any, part: Any) -> bool | None:
    return text.endswith(part) if type(text) is type(part) is str else None


@function()
def contains(text: Any, part: Any) -> bool | None:
    return part in text if type(text) is type(part) is str else None


@function()
def finds(text: Any, pattern: Any) -> bool | None:
    """Whether a regular expression matches in the text. Arrow's RE2 takes linear time."""
    if not type(text) is type(pattern) is str:
        return None
    try:
        return pc.match_substring_regex(arrow.text([text]), pattern)[0].as_py()  # type: ignore[no-any-return]
    except pa.ArrowInvalid as error:
        message = f"this regular expression is not supported. {error}."
        raise EvaluationError(message, "SemanticError") from None


def _check_overflow(number: Number) -> Number:
    return check_int64(number) if isinstance(number, int) else number


def float_result(operation: Callable[..., Any], *numbers: Number) -> float:
    """Apply an operation as IEEE 754 does: giving infinities and NaN, and never an error."""
    with np.errstate(all="ignore"):
        return float(operation(*map(float, numbers)))


@function("+")
def plus(context: QueryContext, left: Any, right: Any) -> Any:
    """Add numbers or a duration, concatenate lists, or concatenate texts."""
    if is_number(left) and is_number(right):
        return _check_overflow(left + right)
    if isinstance(left, list) or isinstance(right, list):
        left, right = (each if isinstance(each, list) else [each] for each in (left, right))
        context.spend(8 * (len(left) + len(right)))
        return [*left, *right]
    if not {type(left), type(right)} <= {str, int, float}:
        if isinstance(left, Temporal) or isinstance(right, Temporal):
            return operate("+", left, right)
        raise EvaluationError(f"+ cannot add {describe(left)} and {describe(right)}.")
    context.spend(len(left := str(left)) + len(right := str(right)))
    return left + right


@function("-")
def minus(left: Number | Temporal, right: Number | Temporal) -> Number | Temporal:
    if isinstance(left, Number) and isinstance(right, Number):
        return _check_overflow(left - right)
    return operate("-", left, right)


@function("*")
def times(left: Number | Duration, right: Number | Duration) -> Number | Duration:
    if isinstance(left, Number) and isinstance(right, Number):
        return _check_overflow(left * right)
    return operate("*", left, right)  # type: ignore[return-value]


@function("/")
def divide(left: Number | Duration, right: Number) -> Number | Duration:
    """Divide. A quotient of integers is rounded towards zero, where Python's would be floored."""
    if isinstance(left, Duration):
        return operate("/", left, right)  # type: ignore[return-value]
    if isinstance(left, float) or isinstance(right, float):
        return float_result(np.divide, left, right)
    return check_int64((left - int(remainder(left, right))) // right)


@function("%")
def remainder(left: Number, right: Number) -> Number:
    """The remainder, which has the sign of `left`, where Python's has that of `right`."""
    if isinstance(left, float) or isinstance(right, float):
        return float_result(np.fmod, left, right)
    if right == 0:
        raise EvaluationError("an integer is divided by zero.", "ArithmeticError")
    return abs(left) % abs(right) * (-1 if left < 0 else 1)


@function("^")
def _power(base: Number, exponent: Number) -> float:
    return float_result(np.power, base, exponent)


@function("abs")
def _absolute(number: Number) -> Number:
    return _check_overflow(abs(number))


#: Functions from a number to a float.
MATHEMATICS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("sqrt", "cbrt", "exp", "log", "log2", "log10")},
    **{name: getattr(np, name) for name in ("ceil", "floor", "degrees", "radians")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan")},
    "cot": lambda angle: np.divide(1, np.tan(angle)),
    "haversin": lambda angle: (1 - np.cos(angle)) / 2,
    "signum": np.sign,
    "float": operator.pos,
}


def _declare(name: str) -> None:
    """Declare one of `MATHEMATICS`. In a function, each closure gets its own `name`."""

    @function(name)
    def apply(number: Number) -> float:
        return float_result(MATHEMATICS[name], number)


for _name in MATHEMATICS:
    _declare(_name)


@function()
def rand() -> float:
    return random.random()


@function()
def fail(message: str) -> Any:
    raise EvaluationError(message)


@function()
def enough(skip: object, limit: object) -> int:
    """How many rows a slice reads. Bad bounds give no limit, and the slice reports them.

    Even a limit of 0 reads one row, by which the result's columns get their types.
    """
    if type(skip) is int and type(limit) is int and skip >= 0 and limit >= 0:
        return min(max(skip + limit, 1), INT64_MAX)
    return INT64_MAX


@function("list")
def _list(context: QueryContext, *items: object) -> list[Any]:
    context.spend(8 * len(items) + BOXED)
    return list(items)


@function("map")
def _map(context: QueryContext, keys: list[Any], *values: object) -> dict[Any, Any]:
    context.spend(BOXED * len(keys))
    return dict(zip(map(as_key, keys), values, strict=True))


@function()
def grouping(keys: list[Any], values: list[Any]) -> dict[Any, Any]:
    """The map that Gremlin's `group` gives, from keys that all differ."""
    if len(found := Grouping(zip(map(as_key, keys), values, strict=True))) < len(keys):
        raise EvaluationError(
            f"{ALIKE_KEYS} Convert them with asNumber(GType.DOUBLE), or unfold() the groups."
        )
    return found


@function()
def updated(old: dict[Any, Any], new: dict[Any, Any]) -> dict[Any, Any]:
    """A map with another's entries added."""
    return type(old)(old | new)


@function("size")
def _size(value: list[Any] | str) -> int:
    return len(value)


@function()
def head(items: list[Any]) -> object:
    return items[0] if items else None


@function()
def is_disjoint(one: Any, other: Any) -> bool:
    """Whether two edges, or lists of edges, have none in common."""
    one, other = (each if isinstance(each, list) else [each] for each in (one, other))
    return set(one).isdisjoint(other)


def truncate(number: Number) -> int | None:
    """The integer part of a number. Infinities and NaN give null."""
    return check_int64(int(number)) if math.isfinite(number) else None
