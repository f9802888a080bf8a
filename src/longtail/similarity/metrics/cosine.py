"""Cosine similarity: the tokens that two sets share ÷ √(the product of their sizes)."""

import numpy as np

from longtail.kernels.arrays import Array, Longs
from longtail.similarity.metrics.base import SetMetric


class Cosine(SetMetric):
    def similarities(self, values: Longs, left: Longs, right: Longs) -> Array:
        return np.asarray(values / np.sqrt(np.maximum(left * right, 1)))

    def least_overlap(self, left: Longs, right: Longs) -> Array:
        return np.asarray(self.min_similarity * np.sqrt(left * right))

    def least_length_ratio(self) -> float:
        return self.min_similarity**2

    def least_cosine(self, similarities: Array) -> Array:
        return similarities
