"""The catalog: the items that are frequent and public enough to keep, in ascending order.

An item's position in it is its id from here on. Since ids follow the items' own order, a tie that
is broken by id does not depend on the order of the input.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.baskets.gather import CountedBaskets
from longtail.baskets.sorting import ascending
from longtail.kernels import arrow
from longtail.kernels.arrays import NO_ID, Flags, Ids, Longs


class Catalog(NamedTuple):
    items: pa.Array
    counts: Longs
    #: For each item of the vocabulary its id, or NO_ID; and for each id, its place there.
    ids: Ids
    codes: Longs


def make_catalog(items: pa.Array, counts: Longs, kept: Flags) -> Catalog:
    """Number the `kept` items of the vocabulary in ascending order."""
    codes = np.flatnonzero(kept)
    values = items.take(arrow.column(codes))
    order = ascending(values)
    codes = codes[order]
    ids = np.full(len(items), NO_ID, np.uint32)
    ids[codes] = np.arange(len(codes))
    return Catalog(values.take(arrow.column(order)), counts[codes], ids, codes)


def commonest_names(
    baskets: CountedBaskets, catalog: Catalog, *, min_users: int, own: bool
) -> pa.Array:
    """Each item's commonest name, or null. A name needs `min_users` of its own.

    With `own`, the item itself is a name too, and wins a tie. Other ties go to the least name.
    """
    vocabulary, items = baskets.vocabulary, len(baskets.vocabulary.items)
    rows = baskets.tallies["rows"] * (baskets.tallies["name_users"] >= min_users)
    ids = catalog.ids[vocabulary.named_items]
    # A named variant must beat the rows that gave the item under its own name.
    rival = rows[vocabulary.named_items] if own else 0
    chosen = np.flatnonzero((ids != NO_ID) & (rows[items:] > rival))
    names = vocabulary.names.take(arrow.column(vocabulary.named_names[chosen]))
    table = pa.table({"rows": arrow.column(rows[items:][chosen]), "name": names})
    order = pc.sort_indices(table, [("rows", "descending"), ("name", "ascending")])
    # Each item takes the first of its names in that order, or else the null after the last.
    best = np.full(len(catalog.items), len(names))
    np.minimum.at(best, ids[chosen][arrow.numbers(order, np.int64)], np.arange(len(names)))
    return pa.concat_arrays([names.take(order), pa.nulls(1, names.type)]).take(arrow.column(best))
