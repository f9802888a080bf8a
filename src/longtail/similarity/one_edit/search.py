"""The search of buckets: a walk through the halves of each one's window, depth first.

Its steps wait on a stack, so that the kernel can return when its pairs fill their buffer.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Bytes
from longtail.kernels.bits import signed
from longtail.kernels.jit import helper, kernel
from longtail.similarity.one_edit.bands import (
    LONG_LEFT,
    LONG_RIGHT,
    SHORT_LEFT,
    SHORT_RIGHT,
    Sides,
    window_end,
)
from longtail.similarity.one_edit.buckets import record_size
from longtail.similarity.one_edit.narrowing import (
    Records,
    Workspace,
    begin,
    count_long,
    mark_copies,
    narrow,
)
from longtail.similarity.one_edit.pairing import CHANGED, EQUAL, SWAPPED, Chains, pair_up
from longtail.similarity.strings.partitions import Pairs

#: A step's action is an edit to pair strings by, or else a way to narrow a level: by its keys as
#: they are, to the strings that have copies, or to the front or the back half of the window.
_AS_IT_IS, _TO_COPIES, _TO_FRONT, _TO_BACK = range(SWAPPED + 1, SWAPPED + 5)
#: An action on a `level`, whose window is from `low` up to `high`. For pairing, there are also a
#: bit for each kind that is `chained` or `walking`, and the strings that are `done`.
_STEP = np.dtype(
    [(field, "i8") for field in ("action", "level", "low", "high", "chained", "walking", "done")]
)
#: The levels, and the waiting steps, beyond one for each halving.
_MORE_LEVELS = 5
_PAIRS_AT_ONCE = 1 << 15
#: After so many bytes of buckets the kernel returns, so that a job can be cancelled.
_BYTES_PER_CALL = 1 << 24


def search_buckets(sides: Sides, buckets: Array, data: Bytes) -> Iterator[Pairs]:
    """Yield the pairs of some buckets, in buffers that are used again."""
    most, longest = int(buckets["size"].max()), int(buckets["length"].max())
    levels = longest.bit_length() + _MORE_LEVELS
    space, chains = Workspace.of(strings=most, levels=levels), Chains.of(most)
    out = Pairs(*arrow.empty(3 * (_PAIRS_AT_ONCE + 2 * most), np.uint32).reshape(3, -1))
    stack, begun, waiting = np.empty(levels, _STEP), 0, 0
    while waiting or begun < len(buckets):
        begun, waiting, found = _search(
            sides, buckets, data, begun, stack, waiting, space, chains, out
        )
        yield Pairs(out.left[:found], out.right[:found], out.values[:found])


@kernel
def _search(
    sides: Sides,
    buckets: Array,
    data: Bytes,
    begun: int,
    stack: Array,
    waiting: int,
    space: Workspace,
    chains: Chains,
    out: Pairs,
) -> tuple[int, int, int]:
    """Go on with the `waiting` steps of the last bucket that has `begun`, and then with the next.

    Returns those two numbers as they then are, and that of the pairs in `out`.
    """
    found = effort = 0
    while waiting or (begun < len(buckets) and effort < _BYTES_PER_CALL):
        begun += waiting == 0
        bucket = buckets[begun - 1]
        stride, head = record_size(sides, bucket.length), record_size(sides, 0)
        records = Records(data[bucket.start :], stride, head, sides.width, bucket.length)
        if waiting == 0:
            end = window_end(sides, bucket.length, bucket.high)
            begin(records, bucket.size, bucket.low, end, sides.is_self, space)
            waiting = _push(stack, 0, _AS_IT_IS, 0, bucket.low, bucket.high, 0, 0)
            effort += bucket.size * stride
        step = stack[waiting - 1]
        if step.action >= _AS_IT_IS:
            waiting = _take_narrowing(sides, records, space, step, stack, waiting - 1)
            continue
        found = pair_up(records, space, chains, sides.has_swaps, step, out, found)
        if step.done < space.sizes[step.level]:
            break
        waiting -= 1
    return begun, waiting, found


@helper
def _take_narrowing(
    sides: Sides, records: Records, space: Workspace, step: Any, stack: Array, waiting: int
) -> int:
    """Narrow a level, and push what follows in the place of this step. Return the steps waiting."""
    action, level, low, high = step.action, step.level, step.low, step.high
    middle, count, length = (low + high) >> 1, signed(space.sizes[level]), records.length
    start = stop = low  # The positions that join the keys.
    if action == _TO_COPIES:
        stop, count = window_end(sides, length, high), count_long(space, level)
    elif action == _TO_FRONT:
        start, stop = window_end(sides, length, middle), window_end(sides, length, high)
        high = middle
    elif action == _TO_BACK:
        stop = low = middle
    if count < 2:
        return waiting
    narrow(records, space, level, count, start, stop, action == _TO_FRONT)
    level += 1
    if space.sizes[level] < 2:
        return waiting
    if action == _TO_COPIES:
        mark_copies(records, space, level)
        if low > 0:  # Copies meet in every window, and are reported in the first.
            return waiting
        return _push(stack, waiting, EQUAL, level, 0, 0, 1 << LONG_LEFT, 1 << LONG_RIGHT)
    if high - low > 1:
        waiting = _push(stack, waiting, _TO_BACK, level, low, high, 0, 0)
        waiting = _push(stack, waiting, _TO_FRONT, level, low, high, 0, 0)
    elif high > low:
        waiting = _push_edits(sides, length, level, low, stack, waiting)
    if action == _AS_IT_IS:
        waiting = _push(stack, waiting, _TO_COPIES, level, low, high, 0, 0)
    return waiting


@helper
def _push_edits(sides: Sides, length: int, level: int, at: int, stack: Array, waiting: int) -> int:
    """Push a step for each way in which strings can differ at one position."""
    left, right = 1 << LONG_LEFT, 1 << LONG_RIGHT
    partners = (1 << SHORT_RIGHT) | (right * sides.has_substitutions)
    waiting = _push(stack, waiting, CHANGED, level, at, at + 1, left, partners)
    if not sides.is_self:
        waiting = _push(stack, waiting, CHANGED, level, at, at + 1, right, 1 << SHORT_LEFT)
    if sides.has_swaps and at + 1 < length:
        waiting = _push(stack, waiting, SWAPPED, level, at, at + 1, left, right)
    return waiting


@helper
def _push(
    stack: Array,
    waiting: int,
    action: int,
    level: int,
    low: int,
    high: int,
    chained: int,
    walking: int,
) -> int:
    step = stack[waiting]
    step.action, step.level, step.low, step.high = action, level, low, high
    step.chained, step.walking, step.done = chained, walking, 0
    return waiting + 1
