"""Grouping the rows of one partition into baskets: by their keys, then at gaps in time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.baskets.item_weights import ITEM_WEIGHT
from longtail.baskets.roles import Roles, as_options
from longtail.baskets.users import NOBODY
from longtail.errors import InputError
from longtail.kernels import arrow, heap, ragged, strings
from longtail.kernels.arrays import NO_ID, Array, Ids, Longs, Ragged
from longtail.kernels.encoding import encode_together
from longtail.kernels.jit import kernel
from longtail.tables.values import cells

_NONE = np.empty(0, np.int64)


class Baskets(NamedTuple):
    """Baskets of ids, each in order of time and then of rows. What is unknown of them is empty."""

    items: Ragged
    users: Longs = _NONE
    weights: Longs = _NONE
    #: The times of each basket's first and last row, if the roles keep them.
    starts: Longs = _NONE
    ends: Longs = _NONE
    #: A 32-bit float for each of `items.values`.
    item_weights: Array = np.empty(0, np.float32)

    @classmethod
    def concatenate(cls, parts: Sequence["Baskets"]) -> "Baskets":
        items, *facts = zip(*parts, strict=True)
        return cls(ragged.concatenate(items), *map(np.concatenate, facts))

    @property
    def users_or_nobody(self) -> Longs:
        return self.users if len(self.users) else np.full(self.items.rows, NOBODY, np.int64)

    def take(self, rows: Array) -> "Baskets":
        items, *facts, weights = self
        if len(weights):
            weights = ragged.take(Ragged(items.offsets, weights.view(np.uint32)), rows).values
        facts = [fact.take(rows) if len(fact) else fact for fact in facts]
        return Baskets._make([ragged.take(items, rows), *facts, weights.view(np.float32)])

    def recode(self, codes: Ids) -> "Baskets":
        """Replace each id by its code, and drop those whose code is NO_ID."""
        weights = self.item_weights
        if len(weights):
            weights = weights[ragged.look_up(codes, self.items.values) != NO_ID]
        return self._replace(items=ragged.recode(self.items, codes), item_weights=weights)


def spread(hashes: Longs, partitions: int) -> Iterator[Ids]:
    """For each partition, the rows whose hash falls in it."""
    # Hash tables use the top bits, which must not be alike within a partition.
    chosen = np.empty(len(hashes), np.uint32)
    _choose_partitions(hashes, partitions, chosen)
    offsets, rows = ragged.group_by(chosen, partitions)
    return (rows[offsets[at] : offsets[at + 1]] for at in range(partitions))


def partition_rows(roles: Roles, partitions: int, rows: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    """Send all rows of a basket to one partition, and all of a user's if the user is a key."""
    users = np.zeros(len(rows), np.int64)
    if roles.user_is_key:
        users = arrow.numbers(rows["user"], np.int64)
    if not users.all():
        users = np.where(users == NOBODY, hash_keys(key_columns(rows)), users)
    for chosen in spread(users, partitions):
        columns = [_take(column, chosen) for column in rows.columns]
        yield pa.RecordBatch.from_arrays(columns, schema=rows.schema)


def _take(column: pa.Array, rows: Ids) -> pa.Array:
    """Arrow's `take` checks each row's number, which for a column of numbers is half the work."""
    if column.type in (pa.uint32(), pa.int64()) and not column.null_count:
        return arrow.column(ragged.look_up(arrow.numbers(column, str(column.type)), rows))
    return column.take(arrow.column(rows))


def hash_keys(keys: list[pa.Array]) -> Longs:
    """One hash for each row of one or more plain columns."""
    hashes = strings.hashes(arrow.as_bytes(keys[0]))
    for key in keys[1:]:
        hashes = hashes * 31 + strings.hashes(arrow.as_bytes(key))
    return hashes


def spread_by_user(users: Longs, partitions: int) -> Iterator[Ids]:
    """For each partition, its baskets. Those of nobody are dealt out evenly."""
    dealt = np.arange(len(users)) * strings.MIXER
    return spread(np.where(users == NOBODY, dealt, users), partitions)


def order_by_user(users: Longs) -> Ids:
    """An order of baskets in which each user's are next to each other."""
    return ragged.group_by(*encode_together([arrow.column(users)])).values


def group_rows(roles: Roles, rows: pa.RecordBatch) -> tuple[Baskets, Ids]:
    """Return baskets of variants, which may still repeat, and the first row of each."""
    items = _items(rows["item"])
    users, weights = (
        arrow.numbers(rows[name], np.int64) if name in rows.schema.names else _NONE
        for name in ("user", "weight")
    )
    times = arrow.numbers(rows["time"], np.int64) if roles.keeps_times else _NONE
    by_row = Baskets(items, users, weights, times, times)
    if roles.item_weight:
        item_weights = arrow.numbers(rows[ITEM_WEIGHT], np.float32).repeat(items.lengths)
        by_row = by_row._replace(item_weights=item_weights)
    if not (keys := key_columns(rows)):
        return by_row, np.arange(len(rows), dtype=np.uint32)
    codes, count = encode_together(keys)
    # The last key is then only a word of the user's id. Two users of one word differ in their hash.
    if roles.user_is_key and not _agree(codes, users, np.empty(count, np.int64)):
        codes, count = encode_together([*keys, rows["user"]])
    starts, order = ragged.group_by(codes, count)
    del codes
    starts = starts[np.diff(starts, prepend=-1) > 0]  # A code may have no rows.
    if roles.time:
        gap = roles.gap if roles.cuts_at_gaps else 2**62
        starts = _cut_at_gaps(starts, order, arrow.numbers(rows["time"], np.int64), gap)
    item_weights = by_row.item_weights
    if cells.is_list(rows["item"].type) or roles.item_weight:
        ordered = Baskets(items, item_weights=item_weights).take(order)
        items = Ragged(ordered.items.offsets[starts], ordered.items.values)
        item_weights = ordered.item_weights
    else:
        items = Ragged(starts, ragged.look_up(items.values, order))
    first_rows = order.take(starts[:-1])
    if roles.user_is_key:
        users = ragged.look_up(users, first_rows)
    elif roles.users:
        if "user_column" in rows.schema.names:
            users = _of_first_column(users, arrow.numbers(rows["user_column"], "u1"), starts, order)
        problem = (
            f"several users in {' or '.join(map(repr, roles.users))}. For a basket of each user's "
            f"rows, pass {as_options('basket', [*roles.keys, roles.users[0]])}. "
            "Or pass --no-user to drop the privacy rule"
        )
        users = _one_value_each(users, starts, order, keys, problem)
    if roles.weight:
        problem = f"several weights in {roles.weight!r}. A weight is for the whole basket"
        weights = _one_value_each(weights, starts, order, keys, problem)
    span = [times, times]
    if len(times):
        span = [ragged.look_up(times, ends) for ends in (first_rows, order.take(starts[1:] - 1))]
    return Baskets(items, users, weights, span[0], span[1], item_weights), first_rows


def _items(column: pa.Array) -> Ragged:
    """Each row's variants."""
    if cells.is_list(column.type):
        offsets, column = cells.unpack(column)
    else:
        offsets = np.arange(len(column) + 1)
    return Ragged(offsets, arrow.numbers(column, np.uint32))


def key_columns(rows: pa.RecordBatch) -> list[pa.Array]:
    """The columns `key0`, `key1` and so on of scanned rows."""
    return [rows[name] for name in rows.schema.names if name.startswith("key")]


def _cut_at_gaps(starts: Longs, order: Ids, times: Longs, gap: int) -> Longs:
    """Put each key's rows in order of time, and return where its sessions start in `order`."""
    sessions = np.empty(len(order) + 1, np.int64)
    entries = np.empty(np.diff(starts).max(initial=0), heap.ENTRY)
    found = _sessions(starts, order, ragged.look_up(times, order), gap, entries, sessions)
    return sessions[: found + 1]


def _of_first_column(users: Longs, columns: Array, starts: Longs, order: Ids) -> Longs:
    """Keep the users that each basket's first column names: whoever logs in is still one person."""
    first = np.empty_like(columns)
    first[order] = np.repeat(np.minimum.reduceat(columns[order], starts[:-1]), np.diff(starts))
    return np.where(columns == first, users, NOBODY)


def _one_value_each(
    values: Longs, starts: Longs, order: Ids, keys: list[pa.Array], problem: str
) -> Longs:
    """Each basket's one value. Its rows may also leave it out, as zero."""
    shared = np.empty(len(starts) - 1, np.int64)
    if (row := _find_shared_values(starts, order, values, shared)) >= 0:
        basket = ", ".join(repr(key[row].as_py()) for key in keys)
        raise InputError(f"The basket {basket} has {problem}.")
    return shared


@kernel
def _choose_partitions(hashes: Longs, partitions: int, chosen: Ids) -> None:
    for at in range(len(hashes)):
        chosen[at] = ((hashes[at] & 0xFFFF_FFFF) * partitions) >> 32


@kernel
def _agree(codes: Ids, values: Longs, by_code: Longs) -> bool:
    """Whether all rows of one code have one value. `by_code` is room for a value for each code."""
    for row in range(len(codes)):
        by_code[codes[row]] = values[row]
    differences = 0
    for row in range(len(codes)):
        differences |= by_code[codes[row]] ^ values[row]
    return differences == 0


@kernel
def _sessions(
    starts: Longs, order: Ids, times: Longs, gap: int, entries: Array, sessions: Longs
) -> int:
    """Sort each key's rows by time, and start a session wherever the time jumps by over `gap`.

    Key `i` has `order[starts[i]:starts[i + 1]]`, and `times` goes with `order`; both are sorted in
    place. Returns the number of sessions, whose offsets into `order` are put in `sessions`.
    """
    found = 0
    for key in range(len(starts) - 1):
        first, size = starts[key], starts[key + 1] - starts[key]
        in_order = True
        for at in range(first + 1, first + size):
            in_order &= times[at - 1] <= times[at]
        if not in_order:  # Most logs are in order of time already.
            for at in range(size):
                heap.put(entries, at, times[first + at], order[first + at])
            heap.sort(entries, size)
            for at in range(size):
                times[first + at], order[first + at] = entries[at].key, entries[at].value
        for at in range(first, first + size):
            sessions[found] = at
            found += at == first or times[at] - times[at - 1] > gap
    sessions[found] = len(order)
    return found


@kernel
def _find_shared_values(starts: Longs, order: Ids, values: Longs, shared: Longs) -> int:
    """Fill `shared`, and return -1, or a row that contradicts another of its basket."""
    for basket in range(len(shared)):
        shared[basket] = 0
        for row in order[starts[basket] : starts[basket + 1]]:
            if values[row] != 0:
                if shared[basket] != 0 and shared[basket] != values[row]:
                    return int(row)
                shared[basket] = values[row]
    return -1
