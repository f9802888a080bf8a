"""Sorting arcs into the lists of each vertex's neighbours: the kernels of `csr.build_csr`.

An *arc* is an edge as one of its ends, its owner, sees it. Putting each arc straight into its
owner's list would miss the cache every time. So arcs are first scattered into *buckets* of
consecutive owners, each small enough for the cache. Each bucket is then sorted where it lies, by a
stable radix sort: by the digits of the neighbour's number, and last by the owner.

No bucket spans a multiple of 2**16, so the low 16 bits of an owner tell it from the others there.
Those are all the memory that is needed beside the result. An array `edges` runs beside the
neighbours, or is empty if nobody wants it.

To find where buckets should end, arcs are counted by *cells* of `2 ** shift` consecutive owners.
"""

from longtail.graph.store.snapshot import Numbers
from longtail.kernels.arrays import Array, Longs
from longtail.kernels.bits import prefetch
from longtail.kernels.routines import inlined, routine

#: The most bits of a digit, and the bits that are kept of an owner.
DIGIT_BITS, OWNER_BITS = 12, 16
#: How many arcs a bucket's buffer holds: a prime, so that buffers use different sets of the cache.
BUFFERED = 67
_LOW_OWNER, _LOW_HALF = (1 << OWNER_BITS) - 1, 0xFFFF_FFFF


@routine
def count_arcs(
    owners: Numbers, others: Numbers, is_mutual: bool, shift: int, counts: Longs
) -> None:
    """Count arcs by their owners' cells."""
    for at in range(len(owners)):
        counts[owners[at] >> shift] += 1
        if is_mutual:
            counts[others[at] >> shift] += owners[at] != others[at]


@routine
def cut(
    counts: Longs,
    shift: int,
    work: int,
    bucket_of: Numbers,
    first_cells: Longs,
    starts: Longs,
    cursors: Longs,
) -> int:
    """Join cells into buckets of about `work` arcs and owners, and return how many there are.

    `counts` is by thread and cell. This fills in each cell's bucket, each bucket's first cell and
    first arc with one more for the end, and by thread and bucket, where that thread writes.
    """
    buckets = first = used = held = 0
    for cell in range(len(bucket_of) + 1):
        is_end = cell == len(bucket_of)
        if cell > 0 and (is_end or held >= work or ((cell << shift) & _LOW_OWNER) == 0):
            first_cells[buckets], starts[buckets] = first, used
            for thread in range(len(counts)):
                cursors[thread, buckets] = used
                for own in range(first, cell):
                    used += counts[thread, own]
            buckets, first, held = buckets + 1, cell, 0
        if not is_end:
            bucket_of[cell] = buckets
            held += 1 << shift
            for thread in range(len(counts)):
                held += counts[thread, cell]
    first_cells[buckets], starts[buckets] = first, used
    return buckets


@routine
def scatter(
    sources: Numbers,
    targets: Numbers,
    first: int,
    is_mutual: bool,
    shift: int,
    bucket_of: Numbers,
    cursors: Longs,
    held: Longs,
    buffers: Numbers,
    owners: Array,
    others: Numbers,
    edges: Numbers,
) -> None:
    """Append each arc of the edges from number `first` on to its owner's bucket.

    `bucket_of` is by cell. `cursors` has, by bucket, this thread's next place in the last three.
    Writing to hundreds of pages in turn is slow, so arcs go there `BUFFERED` at a time (software
    write-combining). Each bucket has `held` arcs in its part of `buffers`, each as three numbers.
    """
    for at in range(len(sources)):
        owner, other = sources[at], targets[at]
        for _ in range(2 if is_mutual and owner != other else 1):
            bucket = bucket_of[owner >> shift]
            size = held[bucket]
            place = 3 * (bucket * BUFFERED + size)
            buffers[place], buffers[place + 1], buffers[place + 2] = owner, other, first + at
            held[bucket] = size + 1
            if size + 1 == BUFFERED:
                _flush(bucket, cursors, held, buffers, owners, others, edges)
            owner, other = other, owner
    for bucket in range(len(held)):
        _flush(bucket, cursors, held, buffers, owners, others, edges)


@inlined
def _flush(
    bucket: int,
    cursors: Longs,
    held: Longs,
    buffers: Numbers,
    owners: Array,
    others: Numbers,
    edges: Numbers,
) -> None:
    start, place, size = 3 * bucket * BUFFERED, cursors[bucket], held[bucket]
    for at in range(size):
        owners[place + at] = buffers[start + 3 * at] & _LOW_OWNER
        others[place + at] = buffers[start + 3 * at + 1]
    for at in range(size if len(edges) else 0):
        edges[place + at] = buffers[start + 3 * at + 2]
    cursors[bucket], held[bucket] = place + size, 0
    for at in range(place + size, place + 2 * size, 16):  # What the next flush will write to.
        prefetch(owners, at)
        prefetch(others, at)


@routine
def sort_bucket(
    start: int,
    stop: int,
    first: int,
    last: int,
    owners: Array,
    offsets: Longs,
    others: Numbers,
    edges: Numbers,
    keys: Longs,
    spare_edges: Numbers,
    tallies: Longs,
) -> None:
    """Sort the arcs from `start` to `stop`, and fill in the offsets of owners `first` to `last`.

    An arc is sorted as one *key*: its owner less `first` in the high half, and its neighbour less
    the bucket's least in the low half. Neighbours that lie close together so have fewer digits.
    The last three arrays are scratch space: `keys` and `spare_edges` for the arcs twice over, and
    `tallies` for the values of a digit and then for the owners.
    """
    size, least, most = stop - start, _LOW_HALF, 0
    for at in range(start, stop):
        least, most = min(least, others[at]), max(most, others[at])
    # The fewest digits that hold a neighbour, all of one width. -(-a // b) rounds up.
    width = 1
    while (most - least) >> width > 0:
        width += 1
    digits = -(-width // DIGIT_BITS)
    bits = -(-width // digits)
    mask, base = (1 << bits) - 1, first & _LOW_OWNER
    by_digit, by_owner = tallies[: 1 << bits], tallies[1 << bits : (1 << bits) + last - first]
    for at in range(len(by_digit) + len(by_owner)):
        tallies[at] = 0
    for at in range(start, stop):
        by_owner[owners[at] - base] += 1
        by_digit[(others[at] - least) & mask] += 1

    _counts_to_starts(by_digit, 0)
    for at in range(start, stop):
        key = ((owners[at] - base) << 32) | (others[at] - least)
        place = by_digit[key & mask]
        by_digit[key & mask], keys[place] = place + 1, key
        if len(edges):
            spare_edges[place] = edges[at]
    filled = 0
    for digit in range(1, digits):
        _sort_by_digit(keys, spare_edges, filled, size, digit * bits, by_digit)
        filled = size - filled

    _counts_to_starts(by_owner, start)
    for at in range(filled, filled + size):
        key = keys[at]
        place = by_owner[key >> 32]
        by_owner[key >> 32], others[place] = place + 1, (key & _LOW_HALF) + least
        if len(edges):
            edges[place] = spare_edges[at]
    for at in range(last - first):  # Each cursor has reached the end of its row.
        offsets[first + at + 1] = by_owner[at]


@inlined
def _sort_by_digit(
    keys: Longs, edges: Numbers, filled: int, size: int, shift: int, counts: Longs
) -> None:
    """Copy `size` keys and edges from the half that starts at `filled` to the other half.

    This is a counting sort by the digit that starts at bit `shift`. `counts` is scratch space with
    a cell for each of the digit's values.
    """
    mask = (len(counts) - 1) & (_LOW_HALF >> shift)
    for digit in range(len(counts)):
        counts[digit] = 0
    for at in range(filled, filled + size):
        counts[(keys[at] >> shift) & mask] += 1
    _counts_to_starts(counts, size - filled)
    for at in range(filled, filled + size):
        key = keys[at]
        place = counts[(key >> shift) & mask]
        counts[(key >> shift) & mask], keys[place] = place + 1, key
        if len(edges):
            edges[place] = edges[at]


@inlined
def _counts_to_starts(counts: Longs, start: int) -> None:
    """Replace counts with their exclusive prefix sums, beginning at `start`."""
    for at in range(len(counts)):
        counts[at], start = start, start + counts[at]
