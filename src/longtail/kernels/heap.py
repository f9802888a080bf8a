"""A binary heap in an array of (key, value) entries. The least key, then value, comes first."""

import numpy as np

from longtail.kernels.arrays import Array
from longtail.kernels.jit import helper

ENTRY = np.dtype([("key", np.int64), ("value", np.int64)])

_SHORT = 24


@helper
def put(entries: Array, at: int, key: int, value: int) -> None:
    entries[at].key = key
    entries[at].value = value


@helper
def _before(key: int, value: int, other_key: int, other_value: int) -> bool:
    return (key < other_key) | ((key == other_key) & (value < other_value))


@helper
def _sink(entries: Array, size: int, at: int, key: int, value: int) -> None:
    """Store an entry at or below the vacant place `at`."""
    child = 2 * at + 1
    while child < size:
        left, right = entries[child], entries[min(child + 1, size - 1)]
        child += _before(right.key, right.value, left.key, left.value)
        least = entries[child]
        if _before(key, value, least.key, least.value):
            break
        put(entries, at, least.key, least.value)
        at = child
        child = 2 * at + 1
    put(entries, at, key, value)


@helper
def heapify(entries: Array, size: int) -> None:
    for at in range(size // 2 - 1, -1, -1):
        _sink(entries, size, at, entries[at].key, entries[at].value)


@helper
def push(entries: Array, size: int, key: int, value: int) -> None:
    """Add an entry to a heap that held `size`."""
    at = size
    while at > 0:
        parent = entries[(at - 1) >> 1]
        if _before(parent.key, parent.value, key, value):
            break
        put(entries, at, parent.key, parent.value)
        at = (at - 1) >> 1
    put(entries, at, key, value)


@helper
def pop(entries: Array, size: int) -> tuple[int, int]:
    """Take the first entry from a heap that held `size`."""
    key, value = entries[0].key, entries[0].value
    _sink(entries, size - 1, 0, entries[size - 1].key, entries[size - 1].value)
    return key, value


@helper
def sort(entries: Array, size: int) -> None:
    """Sort `entries[:size]` by Shell's method, which is plain insertion for a short array."""
    gap = 1
    while gap * _SHORT < size * 3 and size > _SHORT:
        gap = 3 * gap + 1
    while gap > 0:
        for start in range(gap, size):
            key, value = entries[start].key, entries[start].value
            at = start
            while at >= gap and _before(key, value, entries[at - gap].key, entries[at - gap].value):
                put(entries, at, entries[at - gap].key, entries[at - gap].value)
                at -= gap
            put(entries, at, key, value)
        gap //= 3
