"""Suggestions for a whole basket, from its items' lists and patterns."""

import numpy as np
import pyarrow as pa

from longtail.atlas.rows import Rows
from longtail.kernels import arrow


def complete_basket(rows: Rows, given: list[int], n: int) -> pa.RecordBatch:
    """The best `n` other items, with the columns of an item's list. `given` is ascending."""
    lists = pa.concat_batches([rows.listed("related", item) for item in given])
    others, at = np.unique(arrow.numbers(lists["related_id"], np.int32), return_inverse=True)
    scores, counts = np.zeros(len(others)), np.zeros(len(others), np.int64)
    np.add.at(scores, at, arrow.numbers(lists["score"], np.float64))
    np.maximum.at(counts, at, arrow.numbers(lists["count"], np.int64))
    order = np.argsort(-scores, kind="stable")
    order = order[~np.isin(others[order], given)][:n]
    columns = [arrow.column(each[order]) for each in (others, scores, counts)]
    return pa.record_batch([*columns, arrow.mask(counts[order] == 0)], lists.schema.names)
