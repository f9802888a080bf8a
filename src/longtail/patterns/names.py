"""Turning item ids back into the user's items."""

import numpy as np
import pyarrow as pa

from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Ragged
from longtail.tables.cells import TEXT

_LARGEST_COLUMN = 2**31 - 1


class Names:
    """The items by id.

    Attributes:
        codes: What a kernel writes for each id: the item if it is a plain number, or else the id.
        width: About how many bytes an item takes in a result.
        most: How many items are sure to fit in one column.
    """

    def __init__(self, items: pa.Array) -> None:
        self.items = items.cast(pa.string()) if items.type == TEXT else items
        lengths = arrow.as_bytes(items).lengths
        self.width = float(lengths.mean()) + 4 * (items.type == TEXT) if len(items) else 0.0
        self.most = _LARGEST_COLUMN // int(lengths.max(initial=1))
        self._direct = items.type.num_buffers == 2 and items.type.byte_width in (4, 8)
        self.ids: Array = np.arange(len(items), dtype=np.int32)
        self.codes = self.ids
        if self._direct:
            self.codes = arrow.numbers(items, f"i{items.type.byte_width}")

    def decode(self, codes: Array) -> pa.Array:
        if self._direct:
            return pa.Array.from_buffers(self.items.type, len(codes), [None, pa.py_buffer(codes)])
        return self.of(codes)

    def of(self, ids: Array) -> pa.Array:
        return self.items.take(arrow.column(ids))

    def lists(self, ids: Ragged) -> pa.Array:
        return arrow.list_column(ids.offsets, self.of(ids.values))
