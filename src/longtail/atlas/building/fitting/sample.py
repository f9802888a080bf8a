"""A sample of a log's baskets that depends on neither their order nor their blocks.

Whole users are drawn, by their hashes, since the ranking counts a user once. A basket of nobody's
is drawn by a hash of what it holds.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from longtail.baskets.catalog import Catalog
from longtail.baskets.gather import CountedBaskets
from longtail.baskets.grouping import Baskets
from longtail.baskets.users import NOBODY
from longtail.engine.base import Block, Run, Store
from longtail.kernels import ragged, strings
from longtail.kernels.arrays import NO_ID, Array, Ids, Longs, Ragged

#: About how many items the baskets hold together, and the most that they may.
_SIZE = 1 << 18
_MOST_SIZE = _SIZE * 3 // 2
#: Within that, so many baskets are drawn, or this share if it is more: a small part of the work.
_BASKETS, _SHARE = 24_000, 1 / 16
#: So that a robot, or copies of one basket, cannot fill the sample.
_MOST_OF_AN_OWNER = 256


def draw_sample(
    run: Run, baskets: CountedBaskets, catalog: Catalog, ids: Block[Ids]
) -> list[Block[Baskets]]:
    """Each block's part of the baskets with two or more items of the catalog, which has `ids`."""
    share = max(_BASKETS / baskets.total, _SHARE)
    share = min(share, _SIZE / max(int(catalog.counts.sum()), _SIZE))
    return run.map("Sampling", partial(_draw, run.store, ids, share), baskets.blocks)


def join_sample(parts: Sequence[Block[Baskets]], ids: Ids) -> Baskets:
    """The whole sample, in which each user's baskets are next to each other."""
    return _in_order(Baskets.concatenate([part.get() for part in parts]), ids)


def _draw(store: Store, ids: Block[Ids], share: float, block: Block[Baskets]) -> Block[Baskets]:
    baskets, most = block.get(), int(share * 2**62)
    wanted = baskets.items.lengths > 1
    if len(baskets.users):
        wanted &= (baskets.users == NOBODY) | (_mixed(baskets.users) < most)
    baskets = baskets.take(np.flatnonzero(wanted))
    items = _as_ids(baskets, ids.get())
    has_pair = _sums(items, items.values != NO_ID) > 1
    baskets = baskets.take(np.flatnonzero(has_pair & (_owners(baskets, items) < most)))
    is_large = len(baskets.items.values) > _MOST_SIZE
    return store.put(_in_order(baskets, ids.get()) if is_large else baskets)


def _in_order(baskets: Baskets, ids: Ids) -> Baskets:
    """Sort by owner and from the newest, and cut off what is too much of one or of all."""
    items = _as_ids(baskets, ids)
    cells = items.values.astype(np.int64)
    if len(baskets.item_weights):
        cells |= baskets.item_weights.view(np.uint32).astype(np.int64) << 32
    if len(baskets.starts):
        cells = _mixed(cells) + np.arange(len(cells)) - items.offsets[:-1].repeat(items.lengths)
    owners, contents = _owners(baskets, items), _sums(items, _mixed(cells))
    keys = [contents + baskets.ends, -baskets.starts] if len(baskets.starts) else [contents]
    order = np.lexsort([*keys, owners])
    owners = owners[order]
    order = order[np.arange(len(order)) - np.searchsorted(owners, owners) < _MOST_OF_AN_OWNER]
    return baskets.take(order[np.cumsum(baskets.items.lengths[order]) <= _MOST_SIZE])


def _as_ids(baskets: Baskets, ids: Ids) -> Ragged:
    """Ids follow the items' own order, where the vocabulary follows the order of the rows."""
    return Ragged(baskets.items.offsets, ragged.look_up(ids, baskets.items.values))


def _owners(baskets: Baskets, items: Ragged) -> Longs:
    """A hash of each basket's user, or else of its items and its time."""
    if len(baskets.users) and baskets.users.all():
        return _mixed(baskets.users)
    owners = _sums(items, _mixed(items.values.astype(np.int64)))
    if len(baskets.starts):
        owners += baskets.starts
    return _mixed(np.where(baskets.users_or_nobody == NOBODY, owners, baskets.users_or_nobody))


def _sums(rows: Ragged, cells: Array) -> Longs:
    """The sum of each row's cells, which may wrap around. No row is empty."""
    return np.asarray(np.add.reduceat(cells, rows.offsets[:-1], dtype=np.int64))


def _mixed(numbers: Longs) -> Longs:
    """Hashes from 0 to 2^62."""
    products = (numbers + 1) * strings.MIXER
    return (((products ^ (products >> 32)) * strings.MIXER) >> 2) & (2**62 - 1)
