"""Comparing 64 bytes at once, with a bit of a word for each: how text is searched for its marks."""

# mypy: disable-error-code="empty-body"

from typing import Any

from llvmlite import ir

from longtail.kernels import machine
from longtail.kernels.arrays import Array
from longtail.kernels.bits import lowest_bit, popcount
from longtail.kernels.instructions import BYTE, INT, WORD, Cells, address_of, call_llvm, instruction
from longtail.kernels.jit import helper

BLOCK = 64
#: How many places `list_marks` writes before it looks whether a word has more.
AT_ONCE = 8
#: As a value for `has_unusual`, this adds nothing to what it finds anyway.
NOT_ASCII = 0xFF

_BLOCK, _QUARTER = ir.VectorType(BYTE, BLOCK), ir.VectorType(BYTE, BLOCK // 4)


def _is_arm() -> bool:
    return machine.target()[0].startswith(("aarch64", "arm64"))


def _load(builder: Any, data: Cells, start: Any) -> Any:
    return builder.load(address_of(builder, data, start, span=BLOCK, to=_BLOCK), align=1)


def _lanes(builder: Any, vector: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(INT, len(places))(places))


def _quarters(builder: Any, block: Any) -> list[Any]:
    return [_lanes(builder, block, [*range(at, at + 16)]) for at in range(0, BLOCK, 16)]


def _low_word(builder: Any, quarter: Any) -> Any:
    return builder.extract_element(builder.bitcast(quarter, ir.VectorType(WORD, 2)), INT(0))


def _equal(builder: Any, block: Any, byte: Any) -> Any:
    first = builder.insert_element(_BLOCK(None), builder.trunc(byte, BYTE), INT(0))
    return builder.icmp_signed("==", block, _lanes(builder, first, [0] * BLOCK))


def _as_word(builder: Any, flags: Any) -> Any:
    """Emit a word that has a bit for each of 64 flags."""
    if not _is_arm():
        return builder.bitcast(flags, WORD)
    # Arm has no instruction for this, and LLVM's stand-in is slow. So each lane gets the value of
    # its bit, and neighbours are added until eight have become one byte.
    bits = builder.select(flags, _BLOCK([1 << (at % 8) for at in range(BLOCK)]), _BLOCK(None))
    a, b, c, d = _quarters(builder, bits)

    def add_pairs(left: Any, right: Any) -> Any:
        return call_llvm(builder, "llvm.aarch64.neon.addp.v16i8", _QUARTER, left, right)

    fours = add_pairs(add_pairs(a, b), add_pairs(c, d))
    return _low_word(builder, add_pairs(fours, fours))


def _emit_equal(builder: Any, data: Cells, start: Any, byte: Any) -> Any:
    return _as_word(builder, _equal(builder, _load(builder, data, start), byte))


@instruction(_emit_equal)
def equal_mask(data: Array, start: int, byte: int) -> int:
    """Of 64 bytes: a bit for each that has this value."""


def _any_high(builder: Any, block: Any) -> Any:
    """Emit 1 if any of 64 bytes has its top bit set, and otherwise 0."""
    a, b, c, d = _quarters(builder, block)
    merged = builder.or_(builder.or_(a, b), builder.or_(c, d))
    if _is_arm():  # The larger of each two lanes is one instruction, and leaves just a word.
        pairs = call_llvm(builder, "llvm.aarch64.neon.umaxp.v16i8", _QUARTER, merged, merged)
        high = builder.and_(_low_word(builder, pairs), WORD(0x8080_8080_8080_8080))
    else:
        high = builder.bitcast(builder.icmp_signed("<", merged, _QUARTER(None)), ir.IntType(16))
    return builder.zext(builder.icmp_unsigned("!=", high, high.type(0)), WORD)


def _emit_has(builder: Any, data: Cells, start: Any, byte: Any) -> Any:
    found = _equal(builder, _load(builder, data, start), byte)
    return _any_high(builder, builder.sext(found, _BLOCK))


@instruction(_emit_has)
def has_byte(data: Array, start: int, byte: int) -> int:
    """Of 64 bytes: 1 if any has this value. This is quicker than a mask."""


def _emit_unusual(builder: Any, data: Cells, start: Any, *wanted: Any) -> Any:
    block = _load(builder, data, start)
    found = builder.or_(*(_equal(builder, block, byte) for byte in wanted))
    return _any_high(builder, builder.or_(block, builder.sext(found, _BLOCK)))


@instruction(_emit_unusual)
def has_unusual(data: Array, start: int, one: int, other: int) -> int:
    """Of 64 bytes: 1 if any is not ASCII, or has one of two values."""


@helper
def list_marks(marks: int, start: int, places: Array, count: int) -> int:
    """Add the places of a block's marks to the `count` that are listed, and return the new count.

    The block begins at `start`. `places` has AT_ONCE spare cells.
    """
    # Writing more places than there are saves a branch that could not be predicted.
    at, count = count, count + popcount(marks)
    while at < count:
        for ahead in range(AT_ONCE):
            places[at + ahead] = start + lowest_bit(marks)
            marks &= marks - 1  # Clears the lowest bit.
        at += AT_ONCE
    return count
