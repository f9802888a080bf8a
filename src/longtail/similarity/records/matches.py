"""The pairs of rows that match, and their scores as a result shows them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Longs
from longtail.similarity.metrics.base import Metric

#: The score of a pair that fails the threshold, or that has an empty cell.
NO_SCORE = -1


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


def no_matches(metrics: Sequence[Metric]) -> Matches:
    """No pairs, with scores of the right types."""
    rows = np.empty(0, np.int64)
    return Matches(rows, rows, np.empty(0), [np.full(0, each.best_score) for each in metrics])
