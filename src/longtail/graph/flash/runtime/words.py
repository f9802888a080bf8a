"""Arithmetic on FLASH's values, each of which is one machine word.

The least int64 is null, and among floats NaN is. Null spreads through arithmetic, and is skipped
by the folds. Each function here is written as Python and as the instructions that do the same.
"""

import math
import struct
from typing import Any

from llvmlite import ir

from longtail.kernels.instructions import WORD, Constant, Emitter, call_llvm, instruction
from longtail.kernels.routines import inlined

NULL, MOST = -(2**63), 2**63 - 1
NAN = math.nan
#: NumPy's functions of floats that kernels call.
MATHEMATICS = ("sqrt", "exp", "log", "power", "floor", "ceil", "rint", "sin", "cos", "arctan2")

_FLOAT = ir.DoubleType()
_MIXERS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))
_GOLDEN = 0x9E3779B97F4A7C15


class KernelError(Exception):
    """A kernel met an error in the program. The argument is its index in the kernel's `faults`."""


def _is_null(builder: Any, word: Any) -> Any:
    return builder.icmp_signed("==", word, WORD(NULL))


def _exact(operation: str, skips_null: bool = False) -> Emitter:
    """Emit an operation on whole numbers that passes null on, and raises an error on overflow."""

    def emit(builder: Any, left: Any, right: Any, fault: int) -> Any:
        if skips_null:
            right = builder.select(_is_null(builder, right), WORD(0), right)
        has_null = builder.or_(_is_null(builder, left), _is_null(builder, right))
        pair = getattr(builder, f"{operation}_with_overflow")(left, right)
        word, overflows = builder.extract_value(pair, 0), builder.extract_value(pair, 1)
        overflows = builder.or_(overflows, _is_null(builder, word))
        builder.raise_if(builder.and_(overflows, builder.not_(has_null)), KernelError, fault)
        return builder.select(has_null, WORD(NULL), word)

    return emit


def _checked(number: int, fault: int) -> int:
    if not NULL < number <= MOST:
        raise KernelError(fault)
    return number


@instruction(_exact("sadd"))
def plus(left: int, right: int, fault: Constant) -> int:
    return NULL if left == NULL or right == NULL else _checked(left + right, fault)


@instruction(_exact("ssub"))
def minus(left: int, right: int, fault: Constant) -> int:
    return NULL if left == NULL or right == NULL else _checked(left - right, fault)


@instruction(_exact("smul"))
def times(left: int, right: int, fault: Constant) -> int:
    return NULL if left == NULL or right == NULL else _checked(left * right, fault)


@instruction(_exact("sadd", skips_null=True))
def sum_of(total: int, word: int, fault: Constant) -> int:
    return total if word == NULL else _checked(total + word, fault)


def _emit_float_sum(builder: Any, total: Any, number: Any) -> Any:
    is_null = builder.fcmp_unordered("uno", number, number)
    return builder.fadd(total, builder.select(is_null, _FLOAT(0), number))


@instruction(_emit_float_sum)
def float_sum_of(total: float, number: float) -> float:
    return total + number if number == number else total


def _emit_min(builder: Any, left: Any, right: Any) -> Any:
    """Less one, null wraps around to the greatest word."""
    lowered = [builder.sub(word, WORD(1)) for word in (left, right)]
    return builder.select(builder.icmp_signed("<", *lowered), left, right)


@instruction(_emit_min)
def min_of(left: int, right: int) -> int:
    """The lesser of two words, or the one that is not null."""
    return left if right == NULL or NULL < left < right else right


def _emit_max(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.icmp_signed(">", left, right), left, right)


@instruction(_emit_max)
def max_of(left: int, right: int) -> int:
    """The greater of two words. Null is the least word, and so is skipped."""
    return left if left > right else right


def _llvm(name: str) -> Emitter:
    return lambda builder, *values: call_llvm(builder, f"llvm.{name}.f64", _FLOAT, *values)


@instruction(_llvm("minnum"))
def float_min_of(left: float, right: float) -> float:
    return left if right != right or left < right else right


@instruction(_llvm("maxnum"))
def float_max_of(left: float, right: float) -> float:
    return left if right != right or left > right else right


@instruction(lambda builder, left, right: builder.fdiv(left, right))
def divided(left: float, right: float) -> float:
    """A quotient by IEEE's rules, where Python would raise ZeroDivisionError."""
    return left / right if right else left * math.copysign(math.inf, right)


def _emit_to_float(builder: Any, word: Any) -> Any:
    return builder.select(_is_null(builder, word), _FLOAT(NAN), builder.sitofp(word, _FLOAT))


@instruction(_emit_to_float)
def to_float(word: int) -> float:
    return NAN if word == NULL else float(word)


def _emit_to_int(builder: Any, number: Any, fault: int) -> Any:
    size = _llvm("fabs")(builder, number)
    builder.raise_if(builder.fcmp_ordered(">=", size, _FLOAT(2.0**63)), KernelError, fault)
    is_null = builder.fcmp_unordered("uno", size, size)
    return builder.select(is_null, WORD(NULL), builder.fptosi(number, WORD))


@instruction(_emit_to_int)
def to_int(number: float, fault: Constant) -> int:
    if abs(number) >= 2.0**63:
        raise KernelError(fault)
    return int(number) if number == number else NULL


@instruction(lambda builder, flag: builder.zext(flag, WORD))
def one_if(flag: bool) -> int:
    return 1 if flag else 0


@instruction(lambda builder, *values: builder.select(*values))
def pick(flag: bool, then: int, otherwise: int) -> int:
    """A choice without a branch."""
    return then if flag else otherwise


@instruction(lambda builder, word: builder.bitcast(word, _FLOAT))
def float_in(word: int) -> float:
    """The float with these bits."""
    return float(struct.unpack("d", struct.pack("q", word))[0])


@instruction(lambda builder, number: builder.bitcast(number, WORD))
def bits_of(number: float) -> int:
    """The word with a float's bits."""
    return int(struct.unpack("q", struct.pack("d", number))[0])


@instruction(lambda builder, word: builder.ctpop(word))
def ones_in(word: int) -> int:
    """The number of a word's bits that are set."""
    return word.bit_count()


@instruction(lambda builder, place: builder.shl(WORD(1), builder.and_(place, WORD(63))))
def single_bit(place: int) -> int:
    """The word that has only the bit at this place, modulo 64. The last is the sign."""
    return NULL if place & 63 == 63 else 1 << (place & 63)


@inlined
def shifted(word: int, places: int) -> int:
    """Move 63 bits up, or down if `places` is negative. Those that leave are lost."""
    if word < 0 or places == NULL:
        return NULL
    return 0 if abs(places) > 62 else (word << places) & MOST if places > 0 else word >> -places


def _emit_mixed(builder: Any, state: Any, word: Any) -> Any:
    state = builder.add(builder.mul(builder.add(word, WORD(1)), WORD(_GOLDEN)), state)
    for shift, factor in _MIXERS:
        state = builder.mul(builder.xor(state, builder.lshr(state, WORD(shift))), WORD(factor))
    return builder.lshr(state, WORD(1))


@instruction(_emit_mixed)
def mixed(state: int, word: int) -> int:
    """A hash of two words, in 63 bits, by the steps of SplitMix64."""
    state = ((word + 1) * _GOLDEN + state) % 2**64
    for shift, factor in _MIXERS:
        state = (state ^ (state >> shift)) * factor % 2**64
    return state >> 1
