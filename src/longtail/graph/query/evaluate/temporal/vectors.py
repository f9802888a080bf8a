"""Temporal functions on whole columns.

As in `evaluate.vectors`, each is only a shortcut, and gives None where it does not apply.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.graph.query.evaluate.temporal import arithmetic, fields
from longtail.graph.query.evaluate.temporal.columns import (
    FINE_SECONDS,
    is_within,
    kind_of_column,
    put_together,
    taken_apart,
)
from longtail.graph.query.evaluate.temporal.parts import SHAPES, Parts, Span
from longtail.graph.query.evaluate.temporal.truncation import truncated
from longtail.graph.query.values.columns import INTEGER, TEXT, ArrowColumn, Column
from longtail.graph.query.values.temporal import arrays
from longtail.graph.query.values.temporal.calendar import MILLISECOND, SECOND, Whole
from longtail.graph.query.values.temporal.types import Date, DateTime, Duration, LocalDateTime
from longtail.graph.query.values.temporal.zones import zone_of
from longtail.kernels import arrow
from longtail.kernels.arrays import Flags


def _nulls(*columns: Column) -> Flags:
    return functools.reduce(operator.or_, (each.nulls() for each in columns))


def _compare(name: str, left: Column, right: Column) -> Column | None:
    if (kind := kind_of_column(left)) is None or kind is not kind_of_column(right):
        return None
    is_equality = name in ("equal", "not_equal")
    if operands := _in_one_type(left, right, is_equality=is_equality):
        return ArrowColumn(pc.call_function(name, operands))
    if (one := taken_apart(left)) is None or (other := taken_apart(right)) is None:
        return None
    if kind is Duration and is_equality:
        order = functools.reduce(operator.or_, map(operator.ne, one, other))
    else:
        (seconds, nanos), (other_seconds, other_nanos) = _position(one), _position(other)
        order = 2 * np.sign(seconds - other_seconds) + np.sign(nanos - other_nanos)
    return ArrowColumn(arrow.with_nulls(getattr(np, name)(order, 0), _nulls(left, right)))


def _in_one_type(*columns: Any, is_equality: bool) -> list[Any]:
    """Columns of one class as arrays and scalars of one Arrow type, if there is one at hand."""
    stored = [each.type for each in columns if isinstance(each, ArrowColumn)]
    kinds = {each[0].type if pa.types.is_struct(each) else each for each in stored}
    if len(kinds) != 1 or not all(map(arrays.sorts_by_ticks, stored)):
        return []
    (kind,), operands = kinds, []
    for column in columns:
        if isinstance(column, ArrowColumn):
            operands.append(arrays.main_part(column.array()))
            continue
        nanos = arrays.nanos_of(column.value, is_equality=is_equality)
        ticks, rest = divmod(nanos or 0, arrays.tick_of(kind))
        if nanos is None or rest or abs(ticks) >= 2 ** (kind.bit_width - 1):
            return []
        operands.append(arrays.from_integers(kind, np.zeros(1, np.bool_), np.array([ticks]))[0])
    return operands


def _position(found: Parts | Span) -> tuple[Whole, Whole]:
    """The seconds and nanoseconds by which values are ordered."""
    if isinstance(found, Span):
        month, day = (each.length // SECOND for each in (Duration(months=1), Duration(days=1)))
        return found.months * month + found.days * day + found.seconds, found.nanos
    found = found.projected(LocalDateTime) if found.nanos is None else found
    return found.seconds, found.nanos % SECOND


def _add(sign: int, left: Column, right: Column) -> Column | None:
    is_difference = sign < 0 and kind_of_column(left) is kind_of_column(right)
    has_timestamps = is_difference and kind_of_column(left) in (DateTime, LocalDateTime)
    if has_timestamps and (operands := _in_one_type(left, right, is_equality=False)):
        return ArrowColumn(pc.subtract_checked(*operands))
    if (one := taken_apart(left)) is None or (other := taken_apart(right)) is None:
        return None
    if sign > 0 and isinstance(one, Span):
        one, other = other, one
    found: Parts | Span
    if isinstance(one, Parts) and isinstance(other, Span):
        found = arithmetic.shifted(one, other.times(sign))
    elif isinstance(other, Span):
        found = Span(*map(operator.add, one, other.times(sign))).times(1)
    elif is_difference:
        found = arithmetic.difference(one, other)
    else:
        return None
    return put_together(found, _nulls(left, right))


def _measure(measure: Callable[[Parts, Parts], Span], start: Column, end: Column) -> Column | None:
    one, other = taken_apart(start), taken_apart(end)
    if not isinstance(one, Parts) or not isinstance(other, Parts):
        return None
    return put_together(measure(one, other), _nulls(start, end))


def _component(owner: Column, key: Column) -> Column | None:
    name = getattr(key, "value", None)
    if type(name) is not str or name.lower() in ("timezone", "offset"):
        return None
    if (kind := kind_of_column(owner)) is None:
        return None
    if (nulls := owner.nulls()).all():  # Nulls give null, even for a name that is wrong.
        return None
    read = fields.reader(kind, name)
    if (found := taken_apart(owner, needs_time=not fields.is_of_date(name))) is None:
        return None
    if name.lower() == "nanoseconds" and not is_within(found.seconds, -FINE_SECONDS, FINE_SECONDS):
        return None
    numbers = np.broadcast_to(read(found), len(owner))
    return ArrowColumn(arrow.with_nulls(np.ascontiguousarray(numbers, np.int64), nulls))


def _convert(kind: type, *columns: Any) -> Column | None:
    (source,) = columns
    if getattr(source, "type", None) == TEXT:
        return _parse(kind, source.array())
    parts = taken_apart(source, needs_time=kind is not Date)
    if not isinstance(parts, Parts) or (nulls := source.nulls()).all():
        return None
    return put_together(parts.projected(kind), nulls)


def _truncate(kind: type, unit: Column, *rest: Column) -> Column | None:
    name = getattr(unit, "value", None)
    if type(name) is not str or not rest or any(getattr(c, "value", None) != {} for c in rest[1:]):
        return None
    if not isinstance(parts := taken_apart(rest[0]), Parts) or (nulls := rest[0].nulls()).all():
        return None
    return put_together(truncated(kind, name, parts, {}), nulls)


#: The commonest forms of text, which Arrow reads as `parsing` does.
_LOCAL = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?)?$"
_ZONED = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d:\d\d)$"


def _parse(kind: type, texts: pa.Array) -> Column | None:
    """Read texts. Arrow raises `ArrowInvalid` for one that it cannot read."""
    if not SHAPES[kind][0] or pc.starts_with(texts, "0000").true_count:
        return None
    if kind is Date:
        return ArrowColumn(texts.cast(pa.date32()))
    is_local = not pc.match_substring_regex(texts, _LOCAL).false_count
    if not is_local and (
        kind is not DateTime or pc.match_substring_regex(texts, _ZONED).false_count
    ):
        return None
    try:
        times = texts.cast(pa.timestamp("us", None if is_local else "UTC"))
    except pa.ArrowInvalid:
        times = texts.cast(pa.timestamp("ns", None if is_local else "UTC"))
    if is_local:
        return ArrowColumn(times.view(arrays.type_for(kind, arrays.tick_of(times.type))))
    ends = pc.utf8_slice_codeunits(texts, -6).dictionary_encode()
    zones = [0 if each[-1] == "Z" else zone_of(each) for each in ends.dictionary.to_pylist()]
    if None in zones or not isinstance(parts := taken_apart(ArrowColumn(times)), Parts):
        return None
    nulls, offsets = arrow.flags(texts.is_null()), np.array(zones)[arrays.integers_in(ends.indices)]
    return put_together(parts.moved_to(offsets), nulls)


def _from_epoch(tick: int, numbers: Any, nanos: Column | None = None) -> Column | None:
    is_whole = nanos is None or getattr(nanos, "value", None) == 0
    if getattr(numbers, "type", None) != INTEGER or not is_whole:
        return None
    column = ArrowColumn(numbers.array().view(arrays.type_for(DateTime, tick)))
    return None if taken_apart(column, needs_time=False) is None else column


def _named(apply: Callable[..., Column | None], firsts: dict[str, Any]) -> dict[str, Any]:
    return {name: functools.partial(apply, first) for name, first in firsts.items()}


#: By the names in `evaluate.registry`.
SHORTCUTS: dict[str, Callable[..., Column | None]] = {
    **_named(_compare, {"=": "equal", "<>": "not_equal", "<": "less", ">": "greater"}),
    **_named(_compare, {"<=": "less_equal", ">=": "greater_equal"}),
    **_named(_add, {"+": 1, "-": -1}),
    **_named(_measure, {f"cypher.duration.{k}": each for k, each in arithmetic.MEASURES.items()}),
    **_named(_convert, {f"cypher.{kind.__name__.lower()}": kind for kind in SHAPES}),
    **_named(_truncate, {f"cypher.{kind.__name__.lower()}.truncate": kind for kind in SHAPES}),
    "cypher.datetime.fromepoch": functools.partial(_from_epoch, SECOND),
    "cypher.datetime.fromepochmillis": functools.partial(_from_epoch, MILLISECOND),
    "property": _component,
}
