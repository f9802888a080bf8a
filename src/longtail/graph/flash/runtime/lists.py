"""Sorting, grouping and heaping a list in place. Its elements are `width` words each.

`floats` has a bit for each field that is a float. A routine that needs room to work in returns
the list, which it may have moved.
"""

from longtail.graph.flash.runtime.heap import HEADER, copy_words, reserved, stop_if_told
from longtail.graph.flash.runtime.words import (
    MOST,
    NULL,
    bits_of,
    float_in,
    float_sum_of,
    mixed,
    pick,
)
from longtail.kernels.arrays import Array, Longs
from longtail.kernels.routines import inlined, routine

#: The moves after which insertion sort gives up.
_FEW_MOVES = 250
#: The fewest and the most rows that `low_value` looks at.
_SMALL_SAMPLE, _LARGE_SAMPLE = 5, 24
#: The bits of an infinite float. Any greater magnitude is NaN.
_INFINITY = 0x7FF << 52


@inlined
def _compare(heap: Longs, one: int, other: int, width: int) -> int:
    """Compare two elements by their first `width` words, and give -1, 0 or 1."""
    for field in range(width):
        if heap[one + field] != heap[other + field]:
            return -1 if heap[one + field] < heap[other + field] else 1
    return 0


@routine
def _flip_floats(heap: Longs, handle: int, width: int, floats: int, is_back: bool) -> None:
    """Turn floats into words of the same order, with null first, or turn them back."""
    for field in range(width):
        if (floats >> field) & 1:
            for at in range(handle + HEADER + field, handle + HEADER + heap[handle], width):
                # Adding 0.0 makes -0.0 equal 0.0. A negative float's other bits count backwards,
                # so they are flipped.
                word = heap[at] if is_back else bits_of(float_in(heap[at]) + 0.0)
                is_null = not is_back and (word & MOST) > _INFINITY
                heap[at] = NULL if is_null else word ^ ((word >> 63) & MOST)


@inlined
def _swap(heap: Longs, one: int, other: int, width: int) -> None:
    for field in range(width):
        heap[one + field], heap[other + field] = heap[other + field], heap[one + field]


@routine
def _sort_by_insertion(heap: Longs, first: int, size: int, width: int, moves: int) -> bool:
    """Sort `size` words from `first`, but give up after so many moves. Say if it is done."""
    for at in range(first + width, first + size, width):
        while at > first and _compare(heap, at, at - width, width) < 0:
            _swap(heap, at, at - width, width)
            at, moves = at - width, moves - 1
        if moves < 0:
            return False
    return True


@routine
def _sort_by_digits(heap: Longs, first: int, size: int, width: int, bits: int) -> None:
    """A stable radix sort, from the last field's lowest digit up. A digit has so many `bits`.

    After the list there must be room for a copy of it, and then for a digit's counts.
    """
    source, target, counts, mask = first, first + size, first + 2 * size, (1 << bits) - 1
    for field in range(width - 1, -1, -1):
        least = most = heap[source + field]
        for at in range(source + field, source + size, width):
            least, most = min(least, heap[at]), max(most, heap[at])
        for shift in range(0, 64, bits):
            if (most - least) >> shift == 0:  # All higher digits are equal.
                break
            stop_if_told(heap)
            for digit in range(mask + 1):
                heap[counts + digit] = 0
            for at in range(source + field, source + size, width):
                heap[counts + (((heap[at] - least) >> shift) & mask)] += width
            place = target
            for digit in range(mask + 1):
                heap[counts + digit], place = place, place + heap[counts + digit]
            for at in range(source, source + size, width):
                cursor = counts + (((heap[at + field] - least) >> shift) & mask)
                copy_words(heap, at, heap[cursor], width)
                heap[cursor] += width
            source, target = target, source
    copy_words(heap, source, first, size * (source != first))


@routine
def sort(heap: Longs, own: Longs, handle: int, width: int, floats: int) -> int:
    """Sort a list: by insertion if it is short or nearly sorted, and otherwise by radix."""
    size = heap[handle]
    _flip_floats(heap, handle, width, floats, False)
    if not _sort_by_insertion(heap, handle + HEADER, size, width, _FEW_MOVES + size // 4):
        bits = 11 if size > 1 << 12 else 7
        handle = reserved(heap, own, handle, size + (1 << bits))
        _sort_by_digits(heap, handle + HEADER, size, width, bits)
    _flip_floats(heap, handle, width, floats, True)
    return handle


@routine
def tally(heap: Longs, own: Longs, handle: int, width: int, floats: int) -> int:
    """Merge elements that differ only in their last field, by adding it. The first of each stays.

    The room after the list is a hash table of the places of those that stay.
    """
    size, key, slots = heap[handle], width - 1, 2
    while slots * width < 2 * size:
        slots *= 2
    handle = reserved(heap, own, handle, slots)
    kept, table = handle + HEADER, handle + HEADER + size
    for slot in range(slots):
        heap[table + slot] = 0
    for at in range(handle + HEADER, table, width):
        slot = 0
        for field in range(key):
            slot = mixed(slot, heap[at + field])
        slot = (slot >> 24) & (slots - 1)  # `slots` is a power of two, so this is a modulo.
        while heap[table + slot] and _compare(heap, heap[table + slot], at, key):
            slot = (slot + 1) & (slots - 1)
        first = heap[table + slot]
        if not first:
            heap[table + slot] = kept
            copy_words(heap, at, kept, width)
            kept += width
        elif (floats >> key) & 1:
            total = float_sum_of(float_in(heap[first + key]), float_in(heap[at + key]))
            heap[first + key] = bits_of(total)
        elif abs(float(heap[first + key]) + float(heap[at + key])) < 2.0**63:
            heap[first + key] += heap[at + key]
        else:
            raise OverflowError
    heap[handle] = kept - handle - HEADER
    return handle


@inlined
def _precedes(heap: Longs, one: int, other: int, width: int, floats: int) -> bool:
    """Whether one element is less than another, field by field."""
    for field in range(width):
        left, right = heap[one + field], heap[other + field]
        if left != right:
            return bool(float_in(left) < float_in(right) if (floats >> field) & 1 else left < right)
    return False


@inlined
def _lift(heap: Longs, first: int, at: int, width: int, floats: int) -> None:
    """Sift element number `at` of a binary heap up, until its parent is no greater."""
    while at and _precedes(
        heap, first + at * width, first + ((at - 1) >> 1) * width, width, floats
    ):
        _swap(heap, first + at * width, first + ((at - 1) >> 1) * width, width)
        at = (at - 1) >> 1


@inlined
def lift_last(heap: Longs, handle: int, width: int, floats: int) -> None:
    """Mend a binary heap after an element was added at its end."""
    _lift(heap, handle + HEADER, heap[handle] // width - 1, width, floats)


@inlined
def drop_least(heap: Longs, handle: int, width: int, floats: int) -> None:
    """Remove the first element of a binary heap, if it has one.

    The gap sinks to the bottom with no test against the last element, which then fills it.
    """
    first, size = handle + HEADER, max(heap[handle] - width, 0)
    heap[handle], at, child = size, 0, width
    while child < size:
        other = min(child + width, size - width)
        child = pick(_precedes(heap, first + other, first + child, width, floats), other, child)
        copy_words(heap, first + child, first + at, width)
        at, child = child, 2 * child + width
    if size:
        copy_words(heap, first + size, first + at, width)
        _lift(heap, first, at // width, width, floats)


@routine
def low_value(heap: Longs, rows: int, column: Array, sign: int, density: int) -> int:
    """A row whose value is among the lowest few in a set, or the highest if `sign` is negative.

    It has the second lowest of a sample, so that a third to a twelfth of the set is no higher. The
    share falls as the `density`, the edges for each vertex, makes it dearer to send too soon.
    """
    sample = min(max(_SMALL_SAMPLE, 2 * density), _LARGE_SAMPLE)
    first = second = heap[rows + HEADER]
    for taken in range(1, sample):
        row = heap[rows + HEADER + taken * heap[rows] // sample]
        if sign * column[row] < sign * column[first]:
            first, second = row, first
        elif second == first or sign * column[row] < sign * column[second]:
            second = row
    return second  # type: ignore[no-any-return]


@routine
def position_of(keys: Longs, key: int) -> int:
    """Where a key is among ascending ones, or null."""
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low if low < len(keys) and keys[low] == key else NULL
