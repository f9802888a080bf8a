"""Temporal values as a result's column."""

from typing import Any

import pyarrow as pa

from longtail.graph.query.values.arrays import array_of
from longtail.graph.query.values.temporal import arrays
from longtail.graph.query.values.temporal.types import DateTime, Duration

#: The most types that an Arrow union can have, less some for the other types of a column.
_MOST_ZONES = 100


def temporal_result(values: list[Any], *, is_plain: bool) -> pa.Array:
    """Values of one temporal class, and nulls, in Arrow's own type, or else as ISO 8601 text.

    Datetimes of several zones are shown in UTC. Durations with months or days are Arrow's
    intervals, unless the result `is_plain`, since data frames and Parquet have none.
    """
    known = [each for each in values if each is not None]
    if isinstance(known[0], DateTime) and len({each.zone for each in known}) > 1:
        array = arrays.temporal_array([each and DateTime(each.nanos) for each in values])
    else:
        array = arrays.temporal_array(values)
    if array is not None and not pa.types.is_struct(array.type):
        return array
    if isinstance(known[0], Duration) and not is_plain and all(map(_fits_interval, known)):
        parts = [each and (each.months, each.days, each.nanos) for each in values]
        return pa.array(parts, pa.month_day_nano_interval())
    return array_of([each and str(each) for each in values], str).cast(pa.string())


def _fits_interval(duration: Duration) -> bool:
    return max(abs(duration.months), abs(duration.days)) < 2**31 and abs(duration.nanos) < 2**63


def zones_apart(values: list[Any]) -> list[Any] | None:
    """For datetimes of a few zones, each one's zone, by which a union keeps them apart."""
    zones = [each and each.zone for each in values]
    return zones if 1 < len(set(zones) - {None}) <= _MOST_ZONES else None
