"""What a metric must define, and the families that can be searched for.

| Family | Example | Search |
|---|---|---|
| `EditMetric` | `hamming` | Pass-Join-K, and a scan for the nearest |
| `SetMetric` | `jaccard` | The prefix filter, and weighted postings for the nearest |
| `ScannedMetric` | `jaro_winkler` | A scan, filtered by the characters that strings share |
| `WeightedMetric` | `tfidf` | The prefix filter on weights |
| `QuantityMetric`, in `quantity.py` | `number` | Ranges of sorted values |

To add a metric, subclass one of them in a module of this package, and list it in `registry`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa

from longtail.engine.base import Block
from longtail.errors import fraction, whole_number
from longtail.kernels.arrays import Array, Ids, Longs
from longtail.kernels.interner import Interner
from longtail.similarity.metrics.scorers import EditScorer, Scorer
from longtail.similarity.metrics.verifiers import OverlapVerifier, Verifier

#: The limit of two lengths that cannot match.
NEVER = -1
#: As `max_distance`, this is no threshold.
ANY_DISTANCE = 2**62


@dataclass(frozen=True)
class Metric:
    """A metric with its threshold."""

    #: None if the threshold is `min_similarity`.
    max_distance: int | None
    min_similarity: float
    #: The length of a gram, or None for words.
    q: int | None

    #: The scores that it can give. With no threshold, pairs are ranked by the first.
    scores: ClassVar[tuple[str, ...]] = ("similarity",)
    #: Whether text is cut into tokens, which are words or grams, instead of characters.
    is_set: ClassVar[bool] = False
    #: The `q` of a user who gives none.
    default_q: ClassVar[int | None] = None

    @classmethod
    def of(cls, *, max_distance: Any, min_similarity: float | str | None, q: int | None) -> Self:
        """Read a user's threshold. At most one is given."""
        if min_similarity is not None:
            return cls(None, fraction("min_similarity", min_similarity), q)
        if max_distance is not None:
            return cls(whole_number("max_distance", max_distance, least=0), 0.0, q)
        return cls(ANY_DISTANCE if cls.scores[0] == "distance" else None, 0.0, q)

    @property
    def column(self) -> str:
        """The name of the result's column of scores."""
        return "similarity" if self.max_distance is None else "distance"

    @property
    def best_score(self) -> Any:
        """The score of equal cells, in the type of all scores."""
        return np.float64(1) if self.max_distance is None else np.int64(0)

    @property
    def has_threshold(self) -> bool:
        return self.max_distance not in (None, ANY_DISTANCE) or self.min_similarity > 0

    def without_threshold(self) -> Self:
        """The same metric and kind of score, for any pair."""
        most = None if self.max_distance is None else ANY_DISTANCE
        return type(self)(most, 0.0, self.q)

    @property
    def threshold(self) -> str:
        """The threshold as an option, for a message."""
        if self.max_distance is None:
            return f"--min-similarity {self.min_similarity:g}"
        return f"--max-distance {self.max_distance}"


class ScannedMetric(Metric, ABC):
    """A score that is bounded by the number of characters that two strings share."""

    @abstractmethod
    def make_scorer(self, *, alphabet_size: int, longest: int) -> Scorer:
        """Make one thread's scorer, with buffers for strings of up to `longest` characters."""


class Corpus(NamedTuple):
    """The tokens of whole tables. By id: each one's symbol in their alphabet, and its weight."""

    tokens: Interner
    symbols: Ids
    weights: Array


@dataclass(frozen=True)
class WeightedMetric(Metric, ABC):
    """The cosine of two vectors, which have each token's count times its weight."""

    #: Where the weights are from, if only some of the rows are at hand.
    corpus: Block[Corpus] | None = None

    is_set = True

    @abstractmethod
    def weights(self, holders: Longs, rows: int) -> Array:
        """Give each token a weight above 0, from how many of the `rows` hold it: perhaps none."""

    def clean(self, text: pa.Array) -> pa.Array:
        """Change folded text before it is cut into tokens."""
        return text


class PartitionedMetric(Metric, ABC):
    """A metric that is joined length by length. `left` and `right` are arrays of lengths.

    A pair's *value* is a whole number: its distance or, for sets, their overlap. Its *limit*
    depends only on the two lengths: it is the most edits, or the least overlap, that meets the
    threshold. So kernels compare integers, and a similarity is worked out only for the pairs that
    are reported.
    """

    #: Whether an edit can insert or delete a character, and so move what follows it.
    has_indels: ClassVar[bool] = False
    #: Whether one edit can replace a character by another.
    has_substitutions: ClassVar[bool] = True
    #: Whether one edit can change two neighbouring characters.
    has_swaps: ClassVar[bool] = False

    @abstractmethod
    def similarities(self, values: Longs, left: Longs, right: Longs) -> Array:
        """Turn pairs' values into similarities from 0 to 1."""

    @abstractmethod
    def limits(self, left: Longs, right: Longs) -> Longs:
        """Give each pair of lengths its limit, or `NEVER`."""

    @abstractmethod
    def make_verifier(self, *, alphabet_size: int, limit: int, is_query_reused: bool) -> Verifier:
        """Make one thread's verifier, with buffers for any limit up to `limit`.

        `is_query_reused` says that a query meets many strings, so that preparing it may pay.
        """

    @abstractmethod
    def least_length_ratio(self) -> float:
        """A lower bound on the shorter ÷ the longer length of a pair that has `min_similarity`."""

    def partner_lengths(self, length: int, longest: int) -> Longs:
        """The length filter: a range with every length up to `longest` that could match."""
        if self.max_distance is not None:
            low, high = length - self.max_distance, length + self.max_distance
        elif self.min_similarity:
            ratio = max(self.least_length_ratio(), 1e-9)
            low, high = int(length * ratio), int(length / ratio) + 1
        else:
            low, high = 0, longest
        return np.arange(max(low, 0), min(high, longest) + 1)

    def loosest(self, limits: Longs) -> int:
        """The limit that lets most pairs pass."""
        return int(limits.min() if self.is_set else limits.max())

    def _correct_rounding(self, limits: Longs, left: Longs, right: Longs) -> Longs:
        """Move limits by one, so that a pair passes exactly if its reported similarity does."""
        looser = -1 if self.is_set else 1
        limits = limits - looser * (self.similarities(limits, left, right) < self.min_similarity)
        passes = self.similarities(limits + looser, left, right) >= self.min_similarity
        return np.asarray(limits + looser * passes)


class EditMetric(PartitionedMetric, ScannedMetric):
    """A count of edits. A subclass says which kinds there are, and makes its verifier.

    The filters miss no pair if the distance is never below the fewest edits of those kinds. It
    must not be above `greatest_distance`.
    """

    scores = ("distance", "similarity")

    def greatest_distance(self, left: Longs, right: Longs) -> Longs:
        """The distance at which similarity is 0."""
        return np.maximum(left, right) if self.has_substitutions else left + right

    def least_length_ratio(self) -> float:
        least = self.min_similarity
        return least if self.has_substitutions else least / (2 - least)

    def make_scorer(self, *, alphabet_size: int, longest: int) -> Scorer:
        return EditScorer(
            self.make_verifier(
                alphabet_size=alphabet_size, limit=2 * longest, is_query_reused=True
            ),
            is_relative=self.max_distance is None,
            has_indels=self.has_indels,
            has_substitutions=self.has_substitutions,
        )

    def similarities(self, values: Longs, left: Longs, right: Longs) -> Array:
        greatest = np.maximum(self.greatest_distance(left, right), 1)
        return np.asarray((greatest - values) / greatest)

    def limits(self, left: Longs, right: Longs) -> Longs:
        greatest = self.greatest_distance(left, right)
        if self.max_distance is None:
            rough = ((1 - self.min_similarity) * greatest).astype(np.int64)
            limits = self._correct_rounding(rough, left, right)
        else:
            limits = np.full(greatest.shape, self.max_distance)
        limits = np.minimum(limits, greatest)
        if not self.has_substitutions:  # The distance is then odd just if the lengths' sum is.
            limits = limits - (limits - greatest) % 2
        return np.where(abs(left - right) <= (limits if self.has_indels else 0), limits, NEVER)


class SetMetric(PartitionedMetric):
    """A similarity that rises with the overlap of two sets. A length is the size of a set."""

    is_set = True

    @abstractmethod
    def least_overlap(self, left: Longs, right: Longs) -> Array:
        """The overlap, not rounded, at which the similarity is exactly `min_similarity`."""

    def least_cosine(self, similarities: Array) -> Array:
        """A lower bound on the cosine of sets with each similarity, to find the nearest sooner."""
        return np.zeros_like(similarities)

    def limits(self, left: Longs, right: Longs) -> Longs:
        rough = np.ceil(self.least_overlap(left, right)).astype(np.int64)
        limits, shorter = self._correct_rounding(rough, left, right), np.minimum(left, right)
        if not self.has_threshold:
            return np.zeros_like(shorter)
        return np.where((limits <= shorter) & (shorter > 0), limits, NEVER)

    def make_verifier(self, *, alphabet_size: int, limit: int, is_query_reused: bool) -> Verifier:
        return OverlapVerifier()
