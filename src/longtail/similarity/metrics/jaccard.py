"""Jaccard similarity: the tokens that two sets share ÷ the tokens that either has."""

import numpy as np

from longtail.kernels.arrays import Array, Longs
from longtail.similarity.metrics.base import SetMetric


class Jaccard(SetMetric):
    def similarities(self, values: Longs, left: Longs, right: Longs) -> Array:
        return values / np.maximum(left + right - values, 1)

    def least_overlap(self, left: Longs, right: Longs) -> Array:
        return self.min_similarity / (1 + self.min_similarity) * (left + right)

    def least_length_ratio(self) -> float:
        return self.min_similarity

    def least_cosine(self, similarities: Array) -> Array:
        # The sum of the sizes in `least_overlap` is at least twice the root of their product.
        return np.asarray(2 * similarities / (1 + similarities))
