"""The first map: read a split, drop what is no use, and number its items.

A task knows only its own split, so its numbers index a small dictionary of its own. The driver
merges those into the vocabulary.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.baskets import headers
from longtail.baskets.grouping import hash_keys
from longtail.baskets.item_weights import ITEM_WEIGHT, read_item_weights
from longtail.baskets.numbering import BatchDictionary, number_rows
from longtail.baskets.roles import Roles
from longtail.baskets.row_items import gather_items
from longtail.baskets.users import NOBODY, are_in, has_key, hash_ids, identify
from longtail.engine.base import Block, Store
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs
from longtail.tables.splits import Split
from longtail.tables.table import ROW, SKIP_HINT, Batch
from longtail.tables.values import cells, times
from longtail.tables.values.numbers import numbers_in
from longtail.tables.values.time_ranges import TimeRange

_HEAVIEST = 2**40


class ScannedBatch(NamedTuple):
    """One batch, in blocks of rows.

    They have the columns `item` (a code, or a list of them), `key0`, `key1` and so on, `user`,
    `user_column`, `targets`, `weight`, ITEM_WEIGHT, `row`, and one for each reading of the
    time, as far as the roles call for them.
    A block with no keys has a basket on each row.
    """

    keyed: Block[pa.RecordBatch] | None
    loose: Block[pa.RecordBatch] | None
    readings: tuple[str, ...]
    rows: Counter[str]
    #: For each reading, if there are any rows.
    time_ranges: dict[str, TimeRange | None]
    #: The hashes of the keys of the baskets in which excluded users had rows.
    excluded_keys: Longs

    def time_range(self, reading: str) -> TimeRange | None:
        return self.time_ranges.get(reading, self.time_ranges.get(times.CERTAIN))


def scan(
    store: Store, roles: Roles, split: Split
) -> list[tuple[ScannedBatch, Block[BatchDictionary]]]:
    """Read a split. Return each of its batches, and the dictionary of that one's codes."""
    return [_scan_batch(store, roles, batch) for batch in split.read()]


def _scan_batch(
    store: Store, roles: Roles, batch: Batch
) -> tuple[ScannedBatch, Block[BatchDictionary]]:
    rows = Counter(numbered=len(batch) + batch.unwanted_rows)
    excluded_keys = _skip_excluded(batch, roles)
    gather_items(batch, roles)
    for name, column in batch.columns.items():
        if name != roles.item or roles.packed or not _is_encoded(column.type):
            batch.columns[name] = cells.plain(column)
    has_item = cells.present(batch.columns[roles.item])
    if roles.target:
        has_item |= cells.present(batch.columns[roles.target])
    batch.skip("no_item", unless=has_item)
    for key in roles.keys:
        filled = np.count_nonzero(cells.present(batch.columns[key]))
        rows[f"gap in {key}"] = len(batch) - int(filled)
    for key in roles.keys:
        if key not in roles.users:
            is_id = headers.is_basket(key) or headers.person_columns([key])
            batch.skip(
                "no_basket", unless=(has_key if is_id else cells.present)(batch.columns[key])
            )
    if roles.time:
        batch.skip("no_time", unless=has_key(batch.columns[roles.time]))
    if roles.weight:
        rows["weight"] = _read_weights(batch, roles.weight)
    if roles.item_weight:
        rows += read_item_weights(batch, roles, roles.item_weight)
    readings = times.read_times(batch, roles.time, roles.time_format) if roles.time else {}
    if readings and not len(batch):
        readings = {times.CERTAIN: np.empty(0, np.int64)}
    rows += batch.tally()

    columns, dictionary = number_rows(batch.columns, roles)
    columns |= {name: arrow.column(values) for name, values in readings.items()}
    if roles.weight:
        columns["weight"] = batch.columns[roles.weight]
    if roles.item_weight:
        columns[ITEM_WEIGHT] = batch.columns[ITEM_WEIGHT]
    if roles.origins:
        columns["row"] = batch.columns[ROW]
    keyed, loose, rows["no_user"] = _with_keys(batch, roles, columns)
    scanned = ScannedBatch(
        store.put(keyed) if keyed else None,
        store.put(loose) if loose else None,
        tuple(readings),
        rows,
        {name: TimeRange.of(values) for name, values in readings.items()},
        excluded_keys,
    )
    return scanned, store.put(dictionary)


def _skip_excluded(batch: Batch, roles: Roles) -> Longs:
    """Drop the rows that name an excluded user in any column. Return their keys' hashes."""
    hashes = np.empty(0, np.int64)
    if roles.excluded_users is None:
        return hashes
    excluded = roles.excluded_users.get()
    ids = (hash_ids(cells.plain(batch.columns[name])) for name in roles.users)
    is_excluded = np.any([are_in(each, excluded) for each in ids], axis=0)
    if is_excluded.any() and roles.owned_keys:
        keys = [cells.plain(batch.columns[key]) for key in roles.owned_keys]
        has_keys = np.all([cells.present(key) for key in keys], axis=0)
        hashes = np.unique(hash_keys(keys)[is_excluded & has_keys])
    batch.skip("excluded", unless=~is_excluded)
    return hashes


def _with_keys(
    batch: Batch, roles: Roles, columns: dict[str, pa.Array]
) -> tuple[pa.RecordBatch | None, pa.RecordBatch | None, int]:
    """Add users and keys. Return the rows with keys, those without, and how many have no user.

    Where the user is a key, nobody's rows each stand alone, unless another key is an order or a
    session, which shows that they are one person's.
    """
    keys = [batch.columns[key] for key in roles.keys if key not in roles.users]
    alone = unknown = np.zeros(len(batch), np.bool_)
    if roles.users:
        users = identify([batch.columns[name] for name in roles.users], roles.anonymous)
        columns["user"], unknown = arrow.column(users.hashes), users.hashes == NOBODY
        if not roles.user_is_key:
            if len(roles.users) > 1:
                columns["user_column"] = arrow.column(users.columns)
        elif any(headers.is_basket(key) for key in roles.keys):
            keys.append(columns["user"])
        else:
            keys.append(arrow.column(users.words))
            alone = unknown
    loose, guests = pa.record_batch(columns), int(np.count_nonzero(unknown))
    if not keys:
        return None, loose, guests
    keyed = pa.record_batch(columns | {f"key{at}": key for at, key in enumerate(keys)})
    if not alone.any():
        return keyed, None, guests
    return keyed.filter(arrow.mask(~alone)), loose.filter(arrow.mask(alone)), guests


def _is_encoded(kind: pa.DataType) -> bool:
    """Whether a column comes with codes of its own, which save numbering its items."""
    return bool(pa.types.is_dictionary(kind.value_type if cells.is_list(kind) else kind))


def _read_weights(batch: Batch, name: str) -> int:
    """Make the column int64, and return about its sum. A basket of weight 0 is no basket."""
    column = batch.columns[name]
    weights = arrow.numbers(
        numbers_in(batch, name).cast(pa.float64(), safe=False).fill_null(-1), np.float64
    )
    whole = (weights >= 0) & (weights <= _HEAVIEST) & (weights == np.floor(weights))
    batch.columns[name] = arrow.column(np.where(whole, weights, 0).astype(np.int64))
    batch.reject(
        ~whole,
        lambda row: (
            f"a weight must be a whole number from 0 to 2^40, not {column[row].as_py()!r}. "
            + SKIP_HINT
        ),
    )
    batch.skip("no_weight", unless=arrow.numbers(batch.columns[name], np.int64) > 0)
    return int(weights[whole].sum())
