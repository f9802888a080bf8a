"""Temporal columns taken apart into arrays of `parts`, and put together again.

Both give None for what might overflow 64 bits: years beyond 1 to 9999, and longer durations.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from longtail.graph.query.evaluate.temporal.parts import Parts, Span, parts_of, span_of
from longtail.graph.query.values.columns import ArrowColumn, Broadcast, Column
from longtail.graph.query.values.objects import INT64_MAX
from longtail.graph.query.values.temporal import arrays
from longtail.graph.query.values.temporal.calendar import DAY, MICROSECOND, SECOND, Whole, split
from longtail.graph.query.values.temporal.types import (
    TEMPORAL,
    Date,
    DateTime,
    Duration,
    LocalDateTime,
    LocalTime,
)
from longtail.kernels.arrays import Flags

#: A day is left at either end, for the offset of a zone.
_FIRST_DAY, _LAST_DAY = arrays.FIRST // DAY + 1, arrays.END // DAY - 2
#: The days round 1970, and the seconds, that 64 bits of nanoseconds can count.
_FINE_DAYS, FINE_SECONDS = INT64_MAX // DAY - 2, INT64_MAX // SECOND - 1
_MOST_SPAN = Span(months=120_000, days=3_660_000, seconds=320 * 10**9, nanos=SECOND)


def kind_of_column(column: Column) -> type | None:
    if isinstance(column, Broadcast):
        return type(column.value) if isinstance(column.value, TEMPORAL) else None
    kind = getattr(column, "type", None)
    return None if kind is None or pa.types.is_interval(kind) else arrays.kind_in(kind)


def is_within(numbers: Whole, least: int, most: int) -> bool:
    return bool(least <= np.min(numbers) and np.max(numbers) <= most)


def taken_apart(column: Any, *, needs_time: bool = True) -> Any:
    """A temporal column's `Parts` or `Span`, or None if it is no such column or may overflow."""
    if (kind := kind_of_column(column)) is None:
        return None
    found: Parts | Span
    if isinstance(column, Broadcast):
        found = span_of(column.value) if kind is Duration else parts_of(column.value)
    else:
        found = _array_apart(column.array(), kind, needs_time=needs_time)
    if isinstance(found, Span):
        fits = all(
            is_within(each, -most, most) for each, most in zip(found, _MOST_SPAN, strict=True)
        )
    else:
        fits = found.days is None or is_within(found.days, _FIRST_DAY, _LAST_DAY)
    return found if fits else None


def _array_apart(array: pa.Array, kind: type, *, needs_time: bool) -> Parts | Span:
    main, *rest = array.flatten() if pa.types.is_struct(array.type) else [array]
    ticks, tick = arrays.integers_in(main), arrays.tick_of(main.type)
    others = list(map(arrays.integers_in, rest))
    each = (SECOND if kind is Duration else DAY) // tick
    whole = ticks // each
    zone = 0 if kind is not DateTime else others[0] if others else arrays.zone_in(main.type)
    is_unshifted = kind in (DateTime, LocalDateTime) and not others and not zone
    if kind is Date or (is_unshifted and not needs_time):
        return Parts(whole)
    nanos = (ticks - whole * each) * tick
    if kind is Duration:
        months, days = others or (0, 0)
        return Span(months, days, whole, nanos)
    if kind is DateTime:
        return Parts(whole, nanos, 0) if is_unshifted else Parts(whole, nanos, 0).moved_to(zone)
    return Parts(None if kind is LocalTime else whole, nanos)


def put_together(found: Parts | Span, nulls: Flags) -> Column | None:
    """A column of these parts, if an Arrow type holds them."""
    tick = (
        1 if found.nanos is not None and np.any(split(found.nanos, MICROSECOND)[1]) else MICROSECOND
    )
    made = _durations(found, tick) if isinstance(found, Span) else _instants(found, tick)
    if made is None:
        return None
    kind, *columns = made
    spread = (each if np.ndim(each) else np.full(len(nulls), each) for each in columns)
    return ArrowColumn(arrays.from_integers(kind, nulls, *spread))


def _durations(span: Span, tick: int) -> tuple[Any, ...] | None:
    if tick == 1 and not is_within(span.seconds, -FINE_SECONDS, FINE_SECONDS):
        return None
    kind, ticks = (
        arrays.type_for(Duration, tick),
        span.seconds * (SECOND // tick) + span.nanos // tick,
    )
    if np.any(span.months) or np.any(span.days):
        return arrays.struct_for(kind), ticks, span.months, span.days
    return kind, ticks


def _instants(parts: Parts, tick: int) -> tuple[Any, ...] | None:
    kind = parts.kind
    if parts.days is None:
        return (arrays.type_for(kind, tick), parts.nanos // tick) if kind is LocalTime else None
    least, most = (-_FINE_DAYS, _FINE_DAYS) if tick == 1 else (_FIRST_DAY, _LAST_DAY)
    if not is_within(parts.days, least, most):
        return None
    if kind is Date:
        return pa.date32(), parts.days
    ticks = parts.days * (DAY // tick) + parts.nanos // tick
    if kind is LocalDateTime:
        return arrays.type_for(kind, tick), ticks
    ticks = ticks - parts.offset * (SECOND // tick)
    zone = parts.name or int(np.max(parts.offset))
    if parts.name or (zone == np.min(parts.offset) and arrays.has_name_in_arrow(zone)):
        return arrays.type_for(kind, tick, zone), ticks
    return arrays.struct_for(arrays.type_for(kind, tick)), ticks, parts.offset
