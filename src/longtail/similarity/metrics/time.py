"""The seconds between two times. One with no zone is taken to be in UTC."""

from datetime import timedelta
from fractions import Fraction
from typing import Any

import pyarrow as pa

from longtail.kernels import arrow
from longtail.similarity.metrics.quantity import QuantityMetric
from longtail.tables.table import Batch
from longtail.tables.values import times


class Time(QuantityMetric):
    @staticmethod
    def read_tolerance(given: Any) -> Fraction:
        if str(given) == "0":  # The one duration that needs no unit.
            return Fraction(0)
        microseconds = times.parse_gap(given, option="max-distance")
        # A `pandas.Timedelta` may have nanoseconds too.
        more = getattr(given, "nanoseconds", 0) if isinstance(given, timedelta) else 0
        return Fraction(1000 * microseconds + more, 10**9)

    def read(self, batch: Batch, name: str, time_format: str | None) -> dict[str, pa.Array]:
        column = batch.columns[name]
        if getattr(column.type, "unit", None) == "ns":  # `read_times` would cut it short.
            return {times.CERTAIN: column.view(pa.duration("ns"))}
        readings = times.read_times(batch, name, time_format)
        return {key: arrow.column(each).view(pa.duration("us")) for key, each in readings.items()}
