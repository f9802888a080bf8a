"""The built-in functions whose arguments are plain values."""

from collections.abc import Callable
from functools import partial

from longtail.graph.diagnostics import Diagnostic, Position
from longtail.graph.flash import ir
from longtail.graph.flash.compiler.inference.values import (
    arithmetic,
    as_float,
    as_list,
    as_single,
    choice,
    each,
    element,
    expect,
    fields,
    fold,
    indexes,
    integer,
    is_null,
    is_present,
    let,
    list_of,
    tuple_of,
    unify_values,
)
from longtail.graph.flash.ir import Expression
from longtail.graph.flash.types import (
    BOOL,
    EDGE,
    FLOAT,
    INT,
    NOTHING,
    VERTEX,
    ListOf,
    TupleOf,
    element_of,
)


def _fold_all(name: str, at: Position, first: Expression, *more: Expression) -> Expression:
    """Each list is folded by itself first, which lets a bag among them become a combiner."""
    if not more:
        return fold(name, first, at)
    folded = [fold(name, x, at) if isinstance(x.type, ListOf) else x for x in (first, *more)]
    return fold(name, list_of(folded, at), at)


def _mean(at: Position, values: Expression) -> Expression:
    return let(values, lambda xs: arithmetic("/", fold("sum", xs, at), fold("count", xs, at), at))


def _coalesce(at: Position, first: Expression, *more: Expression) -> Expression:
    if not more:
        return first
    return let(first, lambda value: choice(is_null(value), _coalesce(at, *more), value, at))


def _append(at: Position, values: Expression, last: Expression) -> Expression:
    if element_of(values.type) == NOTHING:
        return as_list(values)
    return let(as_single(last, at), lambda x: each(values, lambda item: tuple_of([item, x], at)))


def _contain(at: Position, values: Expression, value: Expression) -> Expression:
    return ir.test("contain", *unify_values([as_list(values), as_single(value, at)], at))


def _range(at: Position, first: Expression, last: Expression | None = None) -> Expression:
    bounds = (integer(0), first) if last is None else (first, last)
    return ir.Call(ListOf(INT), "range", tuple(expect(bound, at, INT) for bound in bounds))


def _zip(at: Position, one: Expression, other: Expression) -> Expression:
    def pairs(xs: Expression, ys: Expression) -> Expression:
        return each(indexes(xs, at), lambda i: tuple_of([element(xs, i), element(ys, i)], at))

    return let(as_list(one), lambda xs: let(as_list(other), lambda ys: pairs(xs, ys)))


def _dot(at: Position, one: Expression, other: Expression) -> Expression:
    def product(pair: Expression) -> Expression:
        return arithmetic("*", fields(pair)[0], fields(pair)[-1], at)

    for vector in (one, other):
        expect(ir.null(element_of(vector.type)), at, INT, FLOAT)
    return fold("sum", each(_zip(at, one, other), product), at)


def _sort(at: Position, values: Expression) -> Expression:
    return ir.Call(as_list(values).type, "sort", (as_list(values),))


def _count_each(at: Position, values: Expression) -> Expression:
    return _tally(at, each(values, lambda item: tuple_of([item, integer(1)], at)))


def _tally(at: Position, values: Expression) -> Expression:
    if not isinstance(element_of(values.type), TupleOf):
        return _count_each(at, values)

    def is_whole(item: Expression) -> Expression:
        weight = expect(fields(item)[-1], at, INT, FLOAT)
        return ir.test("and", is_present(item), is_present(weight))

    whole = each(values, lambda item: item, is_whole)
    return ir.Call(whole.type, "tally", (whole,), at)


def _unique(at: Position, values: Expression) -> Expression:
    return _sort(at, each(_count_each(at, values), lambda item: tuple_of(fields(item)[:-1], at)))


def _best(extreme: str, at: Position, pairs: Expression) -> Expression:
    """What comes before the least or greatest last field. Of several, the least."""
    if element_of(pairs.type) == NOTHING:
        return ir.null(NOTHING)
    if not isinstance(element_of(pairs.type), TupleOf):
        raise Diagnostic(at, f"this needs a list of (key, number) pairs, not {pairs.type}.")

    def turned(pair: Expression) -> Expression:
        *key, weight = fields(pair)
        return tuple_of(
            [arithmetic("-", integer(0), weight, at) if extreme == "max" else weight, *key], at
        )

    return let(fold("min", each(pairs, turned), at), lambda best: tuple_of(fields(best)[1:], at))


def _mathematical(name: str, at: Position, value: Expression) -> Expression:
    return ir.Call(FLOAT, name, (as_float(value, at),))


def _of_two(name: str, at: Position, one: Expression, other: Expression) -> Expression:
    return ir.Call(FLOAT, name, (as_float(one, at), as_float(other, at)))


def _int(at: Position, value: Expression) -> Expression:
    value = expect(value, at, INT, FLOAT, BOOL)
    return ir.Call(INT, "int" if value.type == FLOAT else "same", (value,), at)


def _round(name: str, at: Position, value: Expression) -> Expression:
    value = expect(value, at, INT, FLOAT)
    return _int(at, _mathematical(name, at, value)) if value.type == FLOAT else value


def _abs(at: Position, value: Expression) -> Expression:
    def size(x: Expression) -> Expression:
        return fold("max", list_of([x, arithmetic("-", integer(0), x, at)], at), at)

    number = expect(value, at, INT, FLOAT)
    return ir.Call(FLOAT, "abs", (number,)) if number.type == FLOAT else let(number, size)


def _div(at: Position, left: Expression, right: Expression) -> Expression:
    return arithmetic("div", expect(left, at, INT), expect(right, at, INT), at)


def _of_bits(name: str, at: Position, one: Expression, other: Expression) -> Expression:
    return ir.Call(INT, name, (expect(one, at, INT), expect(other, at, INT)))


def _reverse(at: Position, values: Expression) -> Expression:
    def backwards(xs: Expression) -> Expression:
        return each(indexes(xs, at), lambda i: element(xs, arithmetic("-", integer(-1), i, at)))

    return let(as_list(values), backwards)


def _index(at: Position, value: Expression) -> Expression:
    return ir.Call(INT, "same", (expect(value, at, VERTEX, EDGE),))


def _vertex_at(at: Position, index: Expression) -> Expression:
    return ir.Call(VERTEX, "vertex_at", (expect(index, at, INT),))


#: Each takes the call's position, and then the arguments.
FUNCTIONS: dict[str, Callable[..., Expression]] = {
    **{name: partial(_fold_all, name) for name in ("min", "max", "sum")},
    **{name: partial(_mathematical, name) for name in ("sqrt", "exp", "log", "sin", "cos")},
    **{name: partial(_round, name) for name in ("floor", "ceil")},
    "abs": _abs,
    "append": _append,
    "argmax": partial(_best, "max"),
    "argmin": partial(_best, "min"),
    "atan2": partial(_of_two, "arctan2"),
    "bit_and": partial(_of_bits, "&"),
    "bit_or": partial(_of_bits, "|"),
    "bit_xor": partial(_of_bits, "^"),
    "bits": lambda at, value: ir.Call(INT, "bits", (expect(value, at, INT),)),
    "coalesce": _coalesce,
    "contain": _contain,
    "count": lambda at, values: fold("count", values, at),
    "div": _div,
    "dot": _dot,
    "float": lambda at, value: as_float(value, at),
    "index": _index,
    "int": _int,
    "mean": _mean,
    "mode": lambda at, values: _best("max", at, _count_each(at, values)),
    "pow": partial(_of_two, "power"),
    "range": _range,
    "reverse": _reverse,
    "round": partial(_round, "rint"),
    "shift": partial(_of_bits, "shift"),
    "size": lambda at, values: fold("size", values, at),
    "sort": _sort,
    "tally": _tally,
    "unique": _unique,
    "vertex_at": _vertex_at,
    "zip": _zip,
}
