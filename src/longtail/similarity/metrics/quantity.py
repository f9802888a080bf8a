"""The family of metrics whose values lie on a line, and match within a tolerance."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

import numpy as np
import pyarrow as pa

from longtail.similarity.metrics.base import ANY_DISTANCE, Metric
from longtail.tables.table import Batch


@dataclass(frozen=True)
class QuantityMetric(Metric, ABC):
    """The difference of two values. Its threshold is `tolerance`, which need not be whole."""

    tolerance: Fraction | None = None
    #: The tolerance as the user wrote it.
    spelling: str = ""
    #: The range of all values, if the user gave no tolerance and only some rows are at hand.
    span: Fraction | None = None

    scores = ("distance",)

    @classmethod
    def of(cls, *, max_distance: Any, min_similarity: float | str | None, q: int | None) -> Self:
        tolerance = None if max_distance is None else cls.read_tolerance(max_distance)
        return cls(ANY_DISTANCE, 0.0, None, tolerance, str(max_distance))

    @property
    def best_score(self) -> Any:
        return np.float64(0)

    @property
    def has_threshold(self) -> bool:
        return self.tolerance is not None

    @property
    def threshold(self) -> str:
        return f"--max-distance {self.spelling}"

    @staticmethod
    @abstractmethod
    def read_tolerance(given: Any) -> Fraction:
        """Read a user's `max_distance`, or raise an `OptionError`."""

    @abstractmethod
    def read(self, batch: Batch, name: str, time_format: str | None) -> dict[str, pa.Array]:
        """Read a plain column with no empty cell, and reject the rows that have no such value.

        Give each reading that fits, as `times.read_times` does, in a type that `Decimals` takes.
        """
