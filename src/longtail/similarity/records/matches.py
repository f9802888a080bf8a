"""The pairs of rows that match, and their scores as a result shows them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Longs
from longtail.similarity.metrics.base import Metric
from longtail.similarity.records.columns import NO_SCORE


def score_names(metrics: Sequence[Metric], on: Sequence[str]) -> list[str]:
    """Name a result's columns of scores."""
    return [
        f"{metric.column}_{name}" if len(on) > 1 else metric.column
        for metric, name in zip(metrics, on, strict=True)
    ]


def score_column(scores: Array) -> pa.Array:
    """Scores for a result, in which `NO_SCORE` is null."""
    return arrow.with_nulls(scores, scores == NO_SCORE)


class Matches(NamedTuple):
    """Pairs of rows in order, with their gaps and a score for each fuzzy column."""

    left: Longs
    right: Longs
    gaps: Array
    scores: list[Array]

    @classmethod
    def concatenate(cls, parts: list["Matches"]) -> "Matches":
        *flat, scores = zip(*parts, strict=True)
        left, right, gaps = map(np.concatenate, flat)
        return cls(left, right, gaps, list(map(np.concatenate, zip(*scores, strict=True))))

    def select(self, chosen: Array | slice) -> "Matches":
        scores = [each[chosen] for each in self.scores]
        return Matches(self.left[chosen], self.right[chosen], self.gaps[chosen], scores)
