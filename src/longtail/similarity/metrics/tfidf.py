"""TF-IDF: the cosine of counts of grams or words, in which a rare one weighs more.

The values are those of scikit-learn's `TfidfVectorizer`, with its default weights.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.kernels.arrays import Array, Longs
from longtail.similarity.metrics.base import WeightedMetric

#: Two or more of what Python takes for white space.
_RUN_OF_BLANKS = r"[\t-\r\x1c-\x1f\x{85}\p{Z}]{2,}"


class TfIdf(WeightedMetric):
    default_q = 3

    def weights(self, holders: Longs, rows: int) -> Array:
        # As if one more row held every token, so that one which no row holds has a weight too.
        return np.asarray(np.log((rows + 1) / (holders + 1)) + 1)

    def clean(self, text: pa.Array) -> pa.Array:
        """Make a run of blanks one, as scikit-learn does before it cuts grams."""
        return pc.replace_substring_regex(text, _RUN_OF_BLANKS, " ")
