"""SIMD instructions: each works on 16 cells of an array at once, its *lanes*.

A loop over a short row ends at a branch that the processor cannot predict, which costs more than
the row. Handling 16 cells whatever the row's length avoids it. So arrays that are read or written
this way need LANES spare cells at their end.
"""

# mypy: disable-error-code="empty-body"

from typing import Any

from llvmlite import ir

from longtail.kernels.arrays import Array
from longtail.kernels.bits import lowest_bit
from longtail.kernels.instructions import INT, WORD, Cells, address_of, instruction
from longtail.kernels.jit import helper

LANES = 16


def _pointer(builder: Any, array: Cells, start: Any) -> Any:
    """Point at the lanes of an array from `start`."""
    lanes = ir.VectorType(array.data.type.pointee, LANES)
    return address_of(builder, array, start, span=LANES, to=lanes)


def _load(builder: Any, array: Cells, start: Any) -> Any:
    return builder.load(_pointer(builder, array, start), align=1)


def _shuffle(builder: Any, left: Any, right: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(INT, len(places))(places))


def _repeated(builder: Any, kind: Any, word: Any) -> Any:
    """Emit a vector that has one value in every lane."""
    first = builder.insert_element(kind(None), builder.trunc(word, kind.element), INT(0))
    return _shuffle(builder, first, first, [0] * kind.count)


def _emit_copy(builder: Any, source: Cells, start: Any, target: Cells, target_start: Any) -> None:
    lanes, destination = _load(builder, source, start), _pointer(builder, target, target_start)
    builder.store(builder.sext(lanes, destination.type.pointee), destination, align=1)


@instruction(_emit_copy)
def copy_lanes(source: Array, start: int, target: Array, target_start: int) -> None:
    """Copy lanes of signed integers, which may widen."""


def _emit_fill(builder: Any, target: Cells, start: Any, value: Any) -> None:
    destination = _pointer(builder, target, start)
    builder.store(_repeated(builder, destination.type.pointee, value), destination, align=1)


@instruction(_emit_fill)
def fill_lanes(target: Array, start: int, value: int) -> None:
    """Put one value in every lane."""


def _emit_insert(
    builder: Any, source: Cells, start: Any, target: Cells, target_start: Any, *words: Any
) -> None:
    lanes = _load(builder, source, start)
    before, value = (_repeated(builder, lanes.type, word) for word in words)
    # Each lane becomes min(itself, max(the lane before, value)), which inserts in order.
    shifted = _shuffle(builder, lanes, before, [LANES, *range(LANES - 1)])
    raised = builder.select(builder.icmp_signed(">", shifted, value), shifted, value)
    merged = builder.select(builder.icmp_signed("<", raised, lanes), raised, lanes)
    builder.store(merged, _pointer(builder, target, target_start), align=1)


@instruction(_emit_insert)
def insert_lanes(
    source: Array, start: int, target: Array, target_start: int, before: int, value: int
) -> None:
    """Copy ascending lanes with a value put in its place, given the cell before them."""


def _emit_match(builder: Any, data: Cells, start: Any, *wanted: Any) -> Any:
    lanes = _load(builder, data, start)
    one, other, below = (_repeated(builder, lanes.type, byte) for byte in wanted)
    found = builder.icmp_unsigned("<", lanes, below)
    for byte in (one, other):
        found = builder.or_(found, builder.icmp_unsigned("==", lanes, byte))
    # Arm cannot gather a bit from each lane quickly, but narrows two lanes to a byte at once.
    pairs, halves = (ir.VectorType(ir.IntType(bits), LANES // 2) for bits in (16, 8))
    wide = builder.bitcast(builder.sext(found, lanes.type), pairs)
    return builder.bitcast(
        builder.trunc(builder.lshr(wide, pairs([4] * pairs.count)), halves), WORD
    )


@instruction(_emit_match)
def _matching_bytes(data: Array, start: int, one: int, other: int, below: int) -> int:
    """Of 16 bytes: four bits for each that equals one of two values, or is below a third."""


@helper
def copy_at_least(source: Array, start: int, target: Array, target_start: int, length: int) -> None:
    """Copy `length` cells. Up to LANES more may be read and overwritten after them."""
    copy_lanes(source, start, target, target_start)
    done = LANES
    while done < length:
        copy_lanes(source, start + done, target, target_start + done)
        done += LANES


@helper
def find_byte(data: Array, at: int, end: int, one: int, other: int, below: int = 0) -> int:
    """The first place from `at` whose byte is `one`, `other` or under `below`, or else `end`.

    This needs no spare cells.
    """
    while at < end and at + LANES <= len(data):
        found = _matching_bytes(data, at, one, other, below)
        if found:
            return min(at + (lowest_bit(found) >> 2), end)
        at += LANES
    while at < end and data[at] != one and data[at] != other and data[at] >= below:
        at += 1
    return min(at, end)
