"""Temporal values in Arrow arrays, without loss.

Arrow's own types serve where they can. Two structs, which Parquet can store, add what they lack:
instants that each have an offset of their own, and durations with months or days.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.graph.query.values.temporal import calendar
from longtail.graph.query.values.temporal.calendar import DAY, MICROSECOND, MILLISECOND, SECOND
from longtail.graph.query.values.temporal.types import (
    Date,
    DateTime,
    Duration,
    LocalDateTime,
    LocalTime,
)
from longtail.graph.query.values.temporal.zones import Zone, zone_of, zone_text
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Flags, Longs

#: The fields of the two structs. The first is an array of Arrow's own type, and the rest integers.
WITH_OFFSETS, WITH_CALENDAR = ["~instant", "~offset"], ["~elapsed", "~months", "~days"]
#: The nanoseconds in a tick of each of Arrow's units.
UNITS = {"s": SECOND, "ms": MILLISECOND, "us": MICROSECOND, "ns": 1}
_UNIT_NAMES = {size: name for name, size in UNITS.items()}
#: The years 1 to 9999, in nanoseconds. Arrow cannot hand any other to Python.
FIRST, END = calendar.month_start(1, 1) * DAY, calendar.month_start(10_000, 1) * DAY


def kind_in(kind: pa.DataType | None) -> type | None:
    """The temporal class of an Arrow type's values, if they have one."""
    if kind is None or not (pa.types.is_temporal(kind) or kind.num_fields):
        return None
    if pa.types.is_timestamp(kind):
        return DateTime if kind.tz else LocalDateTime
    if pa.types.is_struct(kind):
        return kind_in(kind[0].type) if kind.names in (WITH_OFFSETS, WITH_CALENDAR) else None
    if pa.types.is_duration(kind) or pa.types.is_interval(kind):
        return Duration
    return Date if pa.types.is_date(kind) else LocalTime if pa.types.is_time(kind) else None


def has_temporal(kind: pa.DataType, *, only_structs: bool = False) -> bool:
    """Whether an Arrow type is temporal or holds such a type, at any depth."""
    if kind_in(kind):
        return pa.types.is_struct(kind) or not only_structs
    parts = (kind.field(at).type for at in range(kind.num_fields))
    return any(has_temporal(each, only_structs=only_structs) for each in parts)


def sorts_by_ticks(kind: pa.DataType) -> bool:
    """Whether a type is temporal, and its `main_part` alone decides order and equality."""
    found = kind_in(kind)
    return found is not None and (found is not Duration or pa.types.is_duration(kind))


def nanos_of(value: Any, *, is_equality: bool) -> int | None:
    """A value as the nanoseconds that compare with those ticks.

    A duration of days is ordered as 24 hours each, but it equals no elapsed time, and gives None.
    """
    if not isinstance(value, Duration):
        return value.key  # type: ignore[no-any-return]
    return None if is_equality and (value.months or value.days) else value.length


def main_part(array: pa.Array) -> pa.Array:
    """The instants or elapsed times of one of the two structs, and any other array itself."""
    return array.flatten()[0] if pa.types.is_struct(array.type) else array


def tick_of(kind: pa.DataType) -> int:
    """The nanoseconds that a 1 stands for in an array of this temporal type."""
    if pa.types.is_date(kind):
        return DAY if kind == pa.date32() else MILLISECOND
    return UNITS[(kind[0].type if pa.types.is_struct(kind) else kind).unit]


def integers_in(array: pa.Array) -> Longs:
    """The integers behind an array of a fixed width, with 0 for null."""
    numbers = arrow.numbers(array, np.int32 if array.type.bit_width == 32 else np.int64)
    numbers = numbers.astype(np.int64, copy=False)
    return np.where(arrow.flags(array.is_null()), 0, numbers) if array.null_count else numbers


def zone_in(kind: pa.DataType) -> Zone:
    """The zone of a timestamp type that has one."""
    if (zone := zone_of(kind.tz)) is None:
        raise pa.ArrowInvalid(f"There is no time zone {kind.tz!r}")
    return zone


def type_for(kind: type, tick: int, zone: Zone = 0) -> pa.DataType:
    """Arrow's own type for a class, where a 1 stands for `tick` nanoseconds."""
    if kind is Date:
        return pa.date32()
    unit = _UNIT_NAMES[tick]
    if kind is LocalTime:
        return pa.time64(unit) if tick <= MICROSECOND else pa.time32(unit)
    if kind is Duration:
        return pa.duration(unit)
    return pa.timestamp(unit, (zone_text(zone) if zone else "UTC") if kind is DateTime else None)


def has_name_in_arrow(zone: Zone) -> bool:
    """Arrow's offsets are whole minutes."""
    return isinstance(zone, str) or zone % 60 == 0


def from_integers(kind: pa.DataType, nulls: Flags, *columns: Array) -> pa.Array:
    """An array of a temporal type: from its ticks, and for a struct its other fields too."""
    valid = arrow.mask(~nulls).buffers()[1] if nulls.any() else None
    if pa.types.is_struct(kind):
        parts = [from_integers(f.type, nulls, each) for f, each in zip(kind, columns, strict=True)]
        return pa.Array.from_buffers(kind, len(nulls), [valid], children=parts)
    data = np.ascontiguousarray(columns[0], np.int32 if kind.bit_width == 32 else np.int64)
    return pa.Array.from_buffers(kind, len(nulls), [valid, pa.py_buffer(data)])


def struct_for(main: pa.DataType) -> pa.DataType:
    """The struct that extends a type of timestamps or of durations."""
    first, *rest = WITH_CALENDAR if pa.types.is_duration(main) else WITH_OFFSETS
    return pa.struct([(first, main), *((name, pa.int64()) for name in rest)])


def temporal_array(values: Sequence[Any], like: pa.DataType | None = None) -> pa.Array | None:
    """Values of one temporal class, and nulls, as an array. None if no type holds them exactly.

    It has the type `like` if that holds them, so that it can join an array of that type.
    """
    some = next(each for each in values if each is not None)
    kind, filled = type(some), [some if each is None else each for each in values]
    if kind not in (Date, LocalTime, LocalDateTime, DateTime, Duration):
        return None
    nanos = [each.nanos for each in filled] if kind is Duration else [each.key for each in filled]
    margin = DAY * (kind is DateTime)  # In its zone, an instant may be on another day.
    if kind is not Duration and not FIRST + margin <= min(nanos) <= max(nanos) < END - margin:
        return None
    nulls = np.array([each is None for each in values], np.bool_)
    wishes = [like] if kind_in(like) is kind and not pa.types.is_interval(like) else []
    for wish in (*wishes, *_types_for(kind, filled)):
        tick, rest = tick_of(wish), _other_fields(wish, filled)
        if rest is not None and not any(each % tick for each in nanos):
            try:
                ticks = np.array([each // tick for each in nanos], np.int64)
            except OverflowError:
                continue
            return from_integers(wish, nulls, ticks, *(np.array(each, np.int64) for each in rest))
    return None


def _types_for(kind: type, values: list[Any]) -> list[pa.DataType]:
    """The types to try for these values, the simplest first."""
    zone = values[0].zone if kind is DateTime and has_name_in_arrow(values[0].zone) else 0
    own = [type_for(kind, tick, zone) for tick in (MICROSECOND, 1)]
    if kind is not DateTime and kind is not Duration:
        return own
    return own + [struct_for(type_for(kind, tick)) for tick in (MICROSECOND, 1)]


def _other_fields(kind: pa.DataType, values: list[Any]) -> list[list[int]] | None:
    """What this type holds of the values besides their ticks. None if it would lose something."""
    is_struct = pa.types.is_struct(kind)
    if kind_in(kind) is Duration:
        fields = [[each.months for each in values], [each.days for each in values]]
        return fields if is_struct else None if any(map(any, fields)) else []
    if kind_in(kind) is not DateTime:
        return []
    zones = [each.zone for each in values]
    if is_struct:
        return None if str in set(map(type, zones)) else [zones]
    return [] if set(zones) == {zone_in(kind)} else None


def values_of(array: pa.Array) -> list[Any]:
    """An array's values as Python objects, of which the temporal ones have our classes."""
    kind = array.type
    if not has_temporal(kind):
        return array.to_pylist(maps_as_pydicts="lossy" if kind.num_fields else None)  # type: ignore[no-any-return]
    if pa.types.is_union(kind):
        return [values_of(pa.repeat(each.value, 1))[0] for each in array]
    values = _temporal_values(array) if kind_in(kind) else _nested_values(array)
    if not array.null_count:
        return values
    nulls = arrow.flags(array.is_null()).tolist()
    return [None if is_null else each for each, is_null in zip(values, nulls, strict=True)]


def to_standard(value: Any) -> Any:
    """One value as Python's `datetime` has it, or as its text if that cannot hold it."""
    if isinstance(value, Duration) and not value.months:
        value = Duration(nanos=value.length)
    array = temporal_array([value])
    if array is None or pa.types.is_struct(array.type) or tick_of(array.type) < MICROSECOND:
        return str(value)
    return array[0].as_py()


def _temporal_values(array: pa.Array) -> list[Any]:
    kind: Any = kind_in(array.type)
    if pa.types.is_interval(array.type):
        return [each and Duration(*each) for each in array.to_pylist()]
    main, *rest = array.flatten() if pa.types.is_struct(array.type) else [array]
    tick, others = tick_of(main.type), [integers_in(each).tolist() for each in rest]
    nanos = [each * tick for each in integers_in(main).tolist()]
    if kind is Date:
        return [Date(each // DAY) for each in nanos]
    if kind is Duration:
        return list(map(Duration, *(others or [itertools.repeat(0)] * 2), nanos))
    if kind is DateTime and not others:
        return list(map(DateTime, nanos, itertools.repeat(zone_in(main.type))))
    return list(map(kind, nanos, *others))


def _nested_values(array: pa.Array) -> list[Any]:
    kind = array.type
    if pa.types.is_struct(kind):
        rows = zip(*map(values_of, array.flatten()), strict=True)
        return [dict(zip(kind.names, row, strict=True)) for row in rows]
    if pa.types.is_fixed_size_list(kind):
        array = array.cast(pa.list_(kind.value_type))
    # `values` ignores a slice, so cut it to the part that the offsets reach.
    offsets = array.offsets.to_pylist()
    first, items = offsets[0], values_of(array.values[offsets[0] : offsets[-1]])
    lists = [items[start - first : stop - first] for start, stop in itertools.pairwise(offsets)]
    if pa.types.is_map(kind):
        return [dict(tuple(entry.values()) for entry in each) for each in lists]
    return lists
