"""Numbers for the vertices of a sliding window, which are used again once no edge has them.

It is a chained hash table under *linear hashing*: it grows by splitting one bucket at a time, so no
insertion waits for the others to be moved. `kernels.interner` is faster, but can neither forget a
string nor grow without a pause.

As long as all ids are small integers, each is its own number, and the table stays empty.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.graph.store.blocks import (
    NONE,
    Full,
    affordable,
    by_region,
    cells_taken,
    free_block,
    new_pool,
    room_for,
    take_block,
)
from longtail.graph.store.snapshot import Numbers
from longtail.kernels import arrow, strings
from longtail.kernels.arrays import Bytes, Longs
from longtail.kernels.bits import folded_product, prefetch, shift_right
from longtail.kernels.jit import helper, kernel
from longtail.kernels.strings import MIXER, same_string

#: A vertex's record: 31 bits of its id's hash; the next vertex in its bucket, or among the free
#: ones; how many ends of edges it is; and its id's block, and length in bytes. An integer id takes
#: the place of those two, with its halves, and its hash is negative to show that.
_HASH, _NEXT, _USES, _BLOCK, _LENGTH = range(_RECORD := 5)
#: The table's counts: of buckets, and the mask that covers them; of the vertices in use, and of
#: those ever used; the first free vertex; and how many of the first are their own numbers.
_BUCKETS, _MASK, _LIVING, _MADE, _FREE, _OWN = range(_COUNTS := 6)
#: Links hold a vertex's number plus one, so that fresh memory means "none".
_NO_LINK = 0
#: The bytes of a cell of a block, and about those that a vertex takes here and in the queues.
_CELL, _VERTEX_BYTES = 4, 80
_AHEAD = 8
#: An id is small if it is below the first of these, and below so many for each use so far.
_MOST_OWN, _OWN_FOR_A_USE = 1 << 21, 256
_INTEGER = r"^(0|-?[1-9]\d{0,18})$"


class VertexTable:
    """The vertices that are in use, within a `budget` of bytes. Their numbers are below `most`.

    Args:
        is_dense: Whether numbers must be given in turn, from 0, with none left out.
    """

    def __init__(self, budget: int, *, is_dense: bool) -> None:
        self.most = affordable(budget, _VERTEX_BYTES) // 2
        self._most_own, self._uses = 0 if is_dense else min(self.most // 8, _MOST_OWN), 0
        self._buckets = np.zeros(2 * self.most + 1, np.int32)
        self._records = np.zeros(_RECORD * self.most, np.int32)
        self._cells = np.empty(affordable(budget, _CELL), np.int32)
        self._pool = new_pool(self.most, range(len(self._cells)))
        self._counts = np.zeros(_COUNTS, np.int64)
        self._counts[_BUCKETS], self._has_integers = 1, False

    @property
    def count(self) -> int:
        """A bound on the numbers so far."""
        return int(self._counts[_MADE])

    @property
    def nbytes(self) -> int:
        return self.count * _VERTEX_BYTES + cells_taken(self._pool) * _CELL

    def load_kernels(self) -> None:
        """Load now what would otherwise hold up the first edges."""
        self._use_texts(pa.nulls(0, arrow.TEXT))
        self.release(self._use_integers(np.zeros(0, np.int64)))

    def use(self, ids: pa.Array) -> Numbers:
        """Count one more use of each vertex, and return its number."""
        if ids.type != arrow.TEXT:
            self._has_integers |= len(ids) > 0
            return self._use_integers(arrow.numbers(ids, np.int64))
        if not self._has_integers:
            return self._use_texts(ids)
        # A stream's ids have turned out not all to be integers. Its "7" is still the vertex 7.
        rows = np.flatnonzero(arrow.flags(pc.match_substring_regex(ids, _INTEGER)))
        wide = ids.take(arrow.column(rows)).cast(pa.decimal128(19))
        low, high = arrow.view(wide.buffers()[1], np.int64)[: 2 * len(rows)].reshape(-1, 2).T
        fits, is_text = high == low >> 63, np.ones(len(ids), np.bool_)
        is_text[rows[fits]], numbers = False, np.empty(len(ids), np.int32)
        numbers[~is_text] = self._use_integers(low[fits])
        numbers[is_text] = self._use_texts(ids.filter(arrow.mask(is_text)))
        return numbers

    def _use_integers(self, ids: Longs) -> Numbers:
        if self._most_own and len(ids):
            self._uses += len(ids)
            bound = int(ids.view(np.uint64).max()) + 1  # A negative id is a large one.
            if bound <= min(self._most_own, _OWN_FOR_A_USE * self._uses):
                self._counts[_OWN] = self._counts[_MADE] = max(self.count, bound)
                return ids.astype(np.int32)
            self._most_own = 0
        numbers = np.empty(len(ids), np.int32)
        if not _use_integers(self._counts, self._buckets, self._records, ids, numbers):
            raise Full
        return numbers

    def _use_texts(self, ids: pa.Array) -> Numbers:
        self._most_own *= not len(ids)
        spans = strings.as_spans(arrow.as_bytes(ids))
        numbers, table = np.empty(len(ids), np.int32), self._arrays
        if not _use(*table, self._cells.view(np.uint8), *spans, strings.hashes(spans), numbers):
            raise Full
        return numbers

    def release(self, numbers: Numbers) -> None:
        """Count one use less of each vertex. One that has none left is forgotten."""
        if self._counts[_LIVING] or not len(numbers):
            _release(*self._arrays, numbers.take(by_region(numbers)))

    @property
    def _arrays(self) -> tuple[Longs, Numbers, Numbers, Longs, Numbers]:
        return self._counts, self._buckets, self._records, self._pool, self._cells


@helper
def _short(hashed: int) -> int:
    return shift_right(hashed, 33)


@helper
def _hash_of(id: int) -> int:
    return ~_short(folded_product(id, MIXER) * MIXER)


@helper
def _bucket_of(counts: Longs, hashed: int) -> int:
    """A bucket that does not exist yet is still part of the one that it will be split from."""
    bucket = hashed & counts[_MASK]
    return bucket if bucket < counts[_BUCKETS] else bucket & (counts[_MASK] >> 1)  # type: ignore[no-any-return]


@helper
def _record_of(link: int) -> int:
    return _RECORD * max(link - 1, 0)


@helper
def _room_of(length: int) -> int:
    return room_for((length + _CELL - 1) // _CELL)


@helper
def _link_in(counts: Longs, buckets: Numbers, records: Numbers, link: int) -> None:
    """Put a vertex first in its bucket."""
    bucket = _bucket_of(counts, records[_record_of(link) + _HASH])
    records[_record_of(link) + _NEXT] = buckets[bucket]
    buckets[bucket] = link


@helper
def _split(counts: Longs, buckets: Numbers, records: Numbers) -> None:
    """Add one bucket, and share with it the vertices of the one that stood in for it."""
    if counts[_BUCKETS] > counts[_MASK]:
        counts[_MASK] = 2 * counts[_MASK] + 1
    old = counts[_BUCKETS] & (counts[_MASK] >> 1)
    counts[_BUCKETS] += 1
    prefetch(records, _record_of(buckets[min(old + _AHEAD, len(buckets) - 1)]))
    link = buckets[old]
    buckets[old] = _NO_LINK
    while link != _NO_LINK:
        following = records[_record_of(link) + _NEXT]
        _link_in(counts, buckets, records, link)
        link = following


@helper
def _new_link(counts: Longs, records: Numbers) -> int:
    """Take a number that is free, or else a new one."""
    link = counts[_FREE]
    if link != _NO_LINK:
        counts[_FREE] = records[_record_of(link) + _NEXT]
        prefetch(records, _record_of(counts[_FREE]))
    elif _RECORD * counts[_MADE] < len(records):
        counts[_MADE] += 1
        link = counts[_MADE]
    return link  # type: ignore[no-any-return]


@helper
def _enter(counts: Longs, buckets: Numbers, records: Numbers, link: int) -> None:
    """Put a new vertex in its bucket, and keep two buckets for each vertex."""
    _link_in(counts, buckets, records, link)
    counts[_LIVING] += 1
    while counts[_BUCKETS] < 2 * counts[_LIVING]:
        _split(counts, buckets, records)


@kernel
def _use_integers(
    counts: Longs, buckets: Numbers, records: Numbers, ids: Longs, numbers: Numbers
) -> bool:
    """Fill `numbers` for the `ids`. False if out of room."""
    last = len(ids) - 1
    for row in range(len(ids)):
        # A look-up is two or three dependent loads. Start each for a later id.
        prefetch(buckets, _bucket_of(counts, _hash_of(ids[min(row + 3 * _AHEAD, last)])))
        soon = buckets[_bucket_of(counts, _hash_of(ids[min(row + 2 * _AHEAD, last)]))]
        prefetch(records, _record_of(soon))
        prefetch(records, _record_of(soon) + _LENGTH)
        sooner = buckets[_bucket_of(counts, _hash_of(ids[min(row + _AHEAD, last)]))]
        prefetch(records, _record_of(records[_record_of(sooner) + _NEXT]))
        if 0 <= ids[row] < counts[_OWN]:
            numbers[row] = ids[row]
            continue
        hashed, low, high = _hash_of(ids[row]), (ids[row] << 32) >> 32, ids[row] >> 32
        link = buckets[_bucket_of(counts, hashed)]
        while link != _NO_LINK:
            at = _record_of(link)
            halves = (records[at + _BLOCK] ^ low) | (records[at + _LENGTH] ^ high)
            if (records[at + _HASH] ^ hashed) | halves == 0:
                break
            link = records[at + _NEXT]
        if link == _NO_LINK:
            link = _new_link(counts, records)
            if link == _NO_LINK:
                return False
            at = _record_of(link)
            records[at + _HASH], records[at + _BLOCK], records[at + _LENGTH] = hashed, low, high
            _enter(counts, buckets, records, link)
        records[_record_of(link) + _USES] += 1
        numbers[row] = link - 1
    return True


@kernel
def _use(
    counts: Longs,
    buckets: Numbers,
    records: Numbers,
    pool: Longs,
    cells: Numbers,
    known: Bytes,
    data: Bytes,
    starts: Longs,
    ends: Longs,
    hashes: Longs,
    numbers: Numbers,
) -> bool:
    """Fill `numbers` for the ids in `data`. `known` is `cells` as bytes. False if out of room."""
    last = len(numbers) - 1
    for row in range(len(numbers)):
        # A look-up is three dependent loads. Start each for a later id.
        prefetch(buckets, _bucket_of(counts, _short(hashes[min(row + 3 * _AHEAD, last)])))
        soon = buckets[_bucket_of(counts, _short(hashes[min(row + 2 * _AHEAD, last)]))]
        prefetch(records, _record_of(soon))
        sooner = buckets[_bucket_of(counts, _short(hashes[min(row + _AHEAD, last)]))]
        prefetch(cells, records[_record_of(sooner) + _BLOCK])  # It does no harm for an integer.
        prefetch(records, _record_of(records[_record_of(sooner) + _NEXT]))
        start, length, hashed = starts[row], ends[row] - starts[row], _short(hashes[row])
        link = buckets[_bucket_of(counts, hashed)]
        while link != _NO_LINK:
            at = _record_of(link)
            is_alike = records[at + _HASH] == hashed and records[at + _LENGTH] == length
            if is_alike and same_string(data, start, known, _CELL * records[at + _BLOCK], length):
                break
            link = records[at + _NEXT]
        if link == _NO_LINK:
            link = _new_link(counts, records)
            block = take_block(pool, cells, max(link - 1, 0), _room_of(length))
            if link == _NO_LINK or block == NONE:
                return False
            for offset in range(length):
                known[_CELL * block + offset] = data[start + offset]
            at = _record_of(link)
            records[at + _HASH], records[at + _BLOCK], records[at + _LENGTH] = hashed, block, length
            _enter(counts, buckets, records, link)
        records[_record_of(link) + _USES] += 1
        numbers[row] = link - 1
    return True


@kernel
def _release(
    counts: Longs, buckets: Numbers, records: Numbers, pool: Longs, cells: Numbers, numbers: Numbers
) -> None:
    for row in range(len(numbers)):
        prefetch(records, _RECORD * numbers[min(row + 2 * _AHEAD, len(numbers) - 1)])
        soon = _RECORD * numbers[min(row + _AHEAD, len(numbers) - 1)]
        prefetch(buckets, _bucket_of(counts, records[soon + _HASH]))
        if numbers[row] < counts[_OWN]:
            continue
        link, at = numbers[row] + 1, _RECORD * numbers[row]
        records[at + _USES] -= 1
        if records[at + _USES] == 0:
            bucket = _bucket_of(counts, records[at + _HASH])
            if buckets[bucket] == link:
                buckets[bucket] = records[at + _NEXT]
            else:
                before = _record_of(buckets[bucket])
                while records[before + _NEXT] != link:
                    before = _record_of(records[before + _NEXT])
                records[before + _NEXT] = records[at + _NEXT]
            if records[at + _HASH] >= 0:
                free_block(
                    pool, cells, link - 1, records[at + _BLOCK], _room_of(records[at + _LENGTH])
                )
            records[at + _NEXT] = counts[_FREE]
            counts[_FREE] = link
            counts[_LIVING] -= 1
