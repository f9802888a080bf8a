"""Vectorised forms of the common functions, which work on whole columns.

Each is only a shortcut. It gives exactly what the function of that name in `registry` gives row by
row, or else None, and then that function is called instead. So all errors come from there.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.graph.query.access.view import ID, LABEL
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.operators import MATHEMATICS
from longtail.graph.query.evaluate.registry import Implementation
from longtail.graph.query.evaluate.temporal.vectors import SHORTCUTS
from longtail.graph.query.values.arrays import array_of
from longtail.graph.query.values.columns import (
    ARROW_TYPES,
    BOOLEAN,
    FLOAT,
    INTEGER,
    TEXT,
    ArrowColumn,
    Broadcast,
    Column,
    Elements,
    Lists,
    booleans,
    column_of,
    integers,
    materialize,
)
from longtail.graph.query.values.objects import Edge, Element, Vertex
from longtail.kernels import arrow

_NUMBERS = (INTEGER, FLOAT)
#: After a write, up to this many elements are read one by one, which spares applying the writes.
_FEW = 100


def apply_vectorised(name: str, context: QueryContext, columns: list[Column]) -> Column | None:
    """Call a function on whole columns. None if it has no shortcut for these."""
    try:
        found = _VECTORISED[name](context, *columns) if name in _VECTORISED else None
        return SHORTCUTS[name](*columns) if found is None and name in SHORTCUTS else found
    except pa.ArrowInvalid:  # Such as an overflow, which the function itself will report.
        return None


def vectorised(name: str) -> Callable[[Implementation], Implementation]:
    """Declare a function's form for whole columns, where that is written in another module."""

    def declare(apply: Implementation) -> Implementation:
        assert name not in _VECTORISED, name
        _VECTORISED[name] = apply
        return apply

    return declare


def _operands(columns: tuple[Column, ...], *families: tuple[pa.DataType, ...]) -> list[Any]:
    """The columns as Arrow arrays and scalars if all are of one family of types, or else []."""
    kinds = {
        ARROW_TYPES.get(type(each.value))
        if isinstance(each, Broadcast)
        else getattr(each, "type", None)
        for each in columns
    }
    if not any(kinds <= set(family) for family in families):
        return []
    return [each.array() if isinstance(each, ArrowColumn) else _scalar(each) for each in columns]


def _scalar(constant: Any) -> pa.Scalar:
    """A `Broadcast`'s value. Making one takes as long as comparing thousands of rows with it."""
    value = constant.value
    # To a cache, 0.0 is -0.0. Nor should it keep long texts alive.
    is_cached = type(value) is int or (type(value) is str and len(value) < 100)
    return (_cached_scalar if is_cached else _cached_scalar.__wrapped__)(value)


@functools.lru_cache(maxsize=256)
def _cached_scalar(value: Any) -> pa.Scalar:
    return array_of([value], type(value))[0]


def _as_elements(column: Column) -> Elements | None:
    """The column as vertices or edges. A constant becomes one row, which NumPy broadcasts."""
    if isinstance(column, Broadcast) and isinstance(column.value, Element):
        return Elements(type(column.value), np.array([column.value.number]))
    return column if isinstance(column, Elements) else None


def _compare(name: str, _: QueryContext, *columns: Column) -> Column | None:
    left, right = map(_as_elements, columns)
    if left is not None and right is not None and name in ("equal", "not_equal"):
        is_equal = (left.numbers == right.numbers) & (left.domain is right.domain)
        return ArrowColumn(
            arrow.with_nulls(is_equal == (name == "equal"), left.nulls() | right.nulls())
        )
    operands = _operands(columns, _NUMBERS, (TEXT,), (BOOLEAN,))
    return ArrowColumn(pc.call_function(name, operands)) if operands else None


def _same(context: QueryContext, left: Column, right: Column) -> Column | None:
    has_nulls = left.nulls().any() or right.nulls().any()
    return None if has_nulls else _compare("equal", context, left, right)


def _arithmetic(name: str, _: QueryContext, *columns: Column) -> Column | None:
    if not (operands := _operands(columns, _NUMBERS)):
        return None
    is_whole = all(each.type == INTEGER for each in operands)
    return ArrowColumn(pc.call_function(f"{name}_checked" if is_whole else name, operands))


def _float_function(
    operation: Callable[..., Any], _: QueryContext, *columns: Column
) -> Column | None:
    if not (arrays := _operands(tuple(map(materialize, columns)), _NUMBERS)):
        return None
    with np.errstate(all="ignore"):
        found = operation(*(arrow.numbers(each.cast(FLOAT), np.float64) for each in arrays))
    return ArrowColumn(
        arrow.with_nulls(found, np.logical_or.reduce([each.nulls() for each in columns]))
    )


def _remainder(context: QueryContext, left: Column, right: Column) -> Column | None:
    if not (isinstance(right, Broadcast) and right.value and _operands((left, right), (INTEGER,))):
        return None
    numbers = arrow.numbers(left.array(), np.int64)  # type: ignore[attr-defined]
    # The least integer divided by -1 overflows, and dividing by 1 leaves the same remainder.
    divisor = 1 if right.value == -1 else right.value
    return ArrowColumn(arrow.with_nulls(np.fmod(numbers, divisor), left.nulls()))


def _search_text(name: str, _: QueryContext, text: Column, part: Column) -> Column | None:
    if not (isinstance(part, Broadcast) and (operands := _operands((text, part), (TEXT,)))):
        return None
    return ArrowColumn(getattr(pc, name)(operands[0], part.value))


def _not(_: QueryContext, flags: Column) -> Column | None:
    operands = _operands((flags,), (BOOLEAN,))
    return ArrowColumn(pc.invert(*operands)) if operands else None


def _is_true(_: QueryContext, flags: Column) -> Column | None:
    operands = _operands((flags,), (BOOLEAN,))
    return booleans(arrow.flags(*operands)) if operands else None


def _is_in(_: QueryContext, values: Column, items: Column) -> Column | None:
    if not (isinstance(items, Broadcast) and isinstance(items.value, list) and items.value):
        return None
    known = column_of(items.value)
    if isinstance(values, Elements) and getattr(known, "domain", None) is values.domain:
        is_found = np.isin(values.numbers, known.numbers)  # type: ignore[attr-defined]
    elif operands := _operands((values, known), (INTEGER,), (TEXT,)):
        is_found = arrow.flags(pc.is_in(*operands))
    else:
        return None
    # In three-valued logic, a value that is not found may still be one of the list's nulls.
    return ArrowColumn(
        arrow.with_nulls(is_found, values.nulls() | (~is_found & known.nulls().any()))
    )


def _size(_: QueryContext, values: Column) -> Column | None:
    if isinstance(values, Lists):
        return integers(values.lengths)
    operands = _operands((values,), (TEXT,))
    return ArrowColumn(pc.utf8_length(*operands).cast(INTEGER)) if operands else None


def _cell(_: QueryContext, rows: Column, key: Column) -> Column | None:
    """A field of the structs of texts that `LOAD CSV` gives."""
    if not (isinstance(rows, ArrowColumn) and pa.types.is_struct(rows.type)):
        return None
    name = key.value if isinstance(key, Broadcast) else None
    is_text = all(each.type == TEXT for each in rows.type) and not rows.base.null_count
    return (
        ArrowColumn(rows.base.field(name), rows.picks)
        if is_text and name in rows.type.names
        else None
    )


def _of_elements(apply: Callable[..., Column | None]) -> Callable[..., Column | None]:
    """Wrap a function of a view, elements and constants, to decline any other arguments."""

    def checked(context: QueryContext, elements: Column, *constants: Column) -> Column | None:
        graph = context.graph
        if not isinstance(elements, Elements) or not {*map(type, constants)} <= {Broadcast}:
            return None
        if graph.size and len(elements) <= _FEW:
            return None
        domain, numbers = elements.domain, elements.numbers
        if graph.has_deleted(domain) and graph.deleted[domain].among(numbers).any():
            return None
        return apply(graph.view, elements, *[each.value for each in constants])  # type: ignore[attr-defined]

    return checked


@_of_elements
def _property(view: Any, elements: Elements, key: Any) -> Column | None:
    if type(key) is not str:
        return None
    if field := view.property(elements.domain, key):
        return field.take(elements.numbers)  # type: ignore[no-any-return]
    view.check_spelling(elements.domain, key)
    return Broadcast(None, len(elements))


@_of_elements
def _id(view: Any, elements: Elements) -> Column | None:
    field = view.ids if elements.domain is Vertex else view.fields.get((Edge, ID))
    if field is None:
        return ArrowColumn(arrow.with_nulls(view.edge_ids.of(elements.numbers), elements.nulls()))
    found: Column = field.take(elements.numbers)
    return found if field is view.ids or not (found.nulls() & ~elements.nulls()).any() else None


@_of_elements
def _label(view: Any, elements: Elements) -> Column | None:
    field = view.fields.get((elements.domain, LABEL))
    return field.take(elements.numbers) if field and field.type == TEXT else None


@_of_elements
def _has_label(view: Any, elements: Elements, labels: list[Any]) -> Column:
    has = view.has_labels(elements.domain, elements.numbers, tuple(labels))
    return ArrowColumn(arrow.with_nulls(has, elements.nulls()))


def _end(which: int) -> Callable[..., Column | None]:
    """The function that gives edges' sources if `which` is 0, and their targets if it is 1."""

    @_of_elements
    def end(view: Any, edges: Elements) -> Column | None:
        if edges.domain is not Edge:
            return None
        found = view.ends(edges.numbers, which).astype(np.int64)
        return Elements(Vertex, np.where(edges.nulls(), -1, found))

    return end


def _partials(apply: Callable[..., Any], names: dict[str, Any]) -> dict[str, Any]:
    """For each name, `apply` with that name's value as its first argument."""
    return {name: functools.partial(apply, first) for name, first in names.items()}


_VECTORISED: dict[str, Callable[..., Column | None]] = {
    **_partials(_compare, {"=": "equal", "<>": "not_equal", "<": "less", ">": "greater"}),
    **_partials(_compare, {"<=": "less_equal", ">=": "greater_equal"}),
    **_partials(_arithmetic, {"+": "add", "-": "subtract", "*": "multiply", "/": "divide"}),
    **_partials(_arithmetic, {"abs": "abs"}),
    **_partials(_float_function, MATHEMATICS | {"^": np.power}),
    **_partials(_search_text, {"starts_with": "starts_with", "ends_with": "ends_with"}),
    **_partials(_search_text, {"contains": "match_substring", "finds": "match_substring_regex"}),
    "%": _remainder,
    "same": _same,
    "NOT": _not,
    "is_null": lambda _, values: booleans(values.nulls()),
    "is_true": _is_true,
    "IN": _is_in,
    "size": _size,
    "property": _property,
    "plain_property": _cell,
    "id": _id,
    "label": _label,
    "gremlin.label": lambda *given: (
        None if (found := _label(*given)) is None or found.nulls().any() else found
    ),
    "has_label": _has_label,
    "source": _end(which=0),
    "target": _end(which=1),
}
