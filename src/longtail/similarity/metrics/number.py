"""The difference of two numbers, as they are written in decimals: 1.1 is exactly 0.1 from 1."""

import re
from fractions import Fraction
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from longtail.errors import OptionError
from longtail.kernels import arrow
from longtail.similarity.metrics.quantity import QuantityMetric
from longtail.tables.table import Batch
from longtail.tables.values.numbers import NUMERAL, read_numerals
from longtail.tables.values.times import CERTAIN

_LAST_ZEROS = r"(\d)\.0*$|(\.\d*[1-9])0+$"


class Number(QuantityMetric):
    @staticmethod
    def read_tolerance(given: Any) -> Fraction:
        text = str(given).strip()
        if not re.match(NUMERAL, text) or Fraction(text) < 0:
            raise OptionError(
                "With --metric number, --max-distance must be a number of at least 0, such as "
                f"0.01, not {given!r}."
            )
        return Fraction(text)

    def read(self, batch: Batch, name: str, time_format: str | None) -> dict[str, pa.Array]:
        if pa.types.is_integer(batch.columns[name].type):
            return {CERTAIN: batch.columns[name].cast(arrow.TEXT)}
        numerals = read_numerals(batch, name)
        # Without their last zeros, so that `dedupe` counts 9.50 and 9.5 as one value.
        if ord(".") in arrow.as_bytes(numerals).values:
            numerals = pc.replace_substring_regex(numerals, _LAST_ZEROS, r"\1\2")
        return {CERTAIN: numerals}
