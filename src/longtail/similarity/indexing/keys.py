"""Which parts of a string make its keys: Pass-Join-K's segments, or the prefix filter's tokens.

Cut a string r into τ+K segments. If s is within τ edits of it, K of them are in s unchanged. They
can be chosen so that each gap of g other segments holds at most g edits, and so moves what follows
by at most g places. A scheme either makes a key of every choice of K segments (`joined` is K), or
makes a key of each segment and counts matches (`needed` is K). With τ = 1 and a segment for each
character, the first is the deletion neighbourhood.

A transposition across a boundary is charged to the segment on its right, so with swaps a segment
that a gap follows gives up its last character.

For sets, the keys are the rarest tokens. Two sets with an overlap of α share K among their first
size − α + K.

Which parts to take depends only on lengths. So it is worked out once for a length partition, as a
template, which `make_keys` then applies to each string.
"""

import math
from typing import NamedTuple

import numpy as np

from longtail.kernels.arrays import Array, Flags, Longs
from longtail.kernels.jit import helper
from longtail.kernels.strings import MIXER

#: A string's hash is a polynomial in this odd number, so that any part's is one subtraction.
BASE = 0x2545F4914F6CDD1D
#: Its inverse modulo 2⁶⁴, as a signed number.
_INVERSE = pow(BASE, -1, 2**64) - 2**64 * (pow(BASE, -1, 2**64) >= 2**63)

#: A key is a sum of terms: a part of the string, times a factor that undoes its shift. `key` is
#: the number of the key that the term belongs to.
TERM = np.dtype([("start", "i4"), ("stop", "i4"), ("key", "i8"), ("factor", "i8")])


class KeyScheme(NamedTuple):
    """How strings of one length are indexed."""

    #: As in `PartitionedMetric`.
    is_set: bool
    has_indels: bool
    has_substitutions: bool
    has_swaps: bool
    length: int
    #: The loosest limit with any partner's length.
    limit: int
    #: The segments in a key. With none, all strings have the same key, and so all are compared.
    joined: int = 0
    #: The keys that a pair must share to be a candidate.
    needed: int = 1
    #: The choices of segments may be dealt out among several indexes, of which this is one.
    part: int = 0
    parts: int = 1


class KeyTemplate(NamedTuple):
    """How to make the keys of any string of one length."""

    terms: Array
    #: By key: a label that all shifts of one segment share, and whether it has no shift.
    labels: Longs
    unshifted: Flags
    #: The segments of the key that is being made, and their shifts.
    picks: Longs
    shifts: Longs


def keys_per_string(scheme: KeyScheme) -> int:
    """The number of keys under which each string is indexed."""
    if scheme.is_set and scheme.joined:
        return min(scheme.length - scheme.limit + scheme.needed, scheme.length)
    choices = math.comb(scheme.limit + max(scheme.joined, scheme.needed), scheme.joined)
    return (choices - scheme.part + scheme.parts - 1) // scheme.parts


def new_template(size: int, joined: int) -> KeyTemplate:
    """Allocate a template with room for `size` terms."""
    return KeyTemplate(
        np.empty(size, TERM),
        np.empty(size, np.int64),
        np.empty(size, np.bool_),
        *np.empty((2, joined + 1), np.int64),
    )


@helper
def write_template(
    scheme: KeyScheme, length: int, limit: int, is_probing: bool, template: KeyTemplate
) -> tuple[int, int]:
    """Fill the template for strings of `length`. Return the number of keys, and that of terms.

    If there is no room for the terms, their number is one more than there is room for.
    """
    if scheme.joined == 0:
        _write_term(template, 0, 0, 0, 0, 0)
        template.labels[0], template.unshifted[0] = 0, True
        return 1, 1
    if not scheme.is_set:
        # Indexed strings are cut in place. Only a probe looks for segments that have moved.
        most = limit * (is_probing & scheme.has_indels)
        return _write_segments(scheme, length - scheme.length, most, template)
    keys = min(length - limit + scheme.needed, length, len(template.terms) + 1)
    for key in range(min(keys, len(template.terms))):
        _write_term(template, key, key, key + 1, key, key)
        template.labels[key], template.unshifted[key] = key, True
    return keys, keys


@helper
def make_keys(
    text: Array,
    group: int,
    template: KeyTemplate,
    keys: int,
    terms: int,
    prefixes: Longs,
    made: Longs,
    first: int,
) -> None:
    """Write a string's `keys` keys into `made`, from `first` on.

    `prefixes` needs a cell more than `text`. Each key starts from the string's `group`, so that
    strings of different groups do not hit each other.
    """
    total, power = 0, 1
    for at in range(len(text)):
        prefixes[at] = total
        total, power = total + (text[at] + 1) * power, power * BASE
    prefixes[len(text)] = total
    for key in range(first, first + keys):
        made[key] = group * MIXER
    for at in range(terms):
        term = template.terms[at]
        made[first + term.key] += (prefixes[term.stop] - prefixes[term.start]) * term.factor


@helper
def _write_term(
    template: KeyTemplate, at: int, start: int, stop: int, key: int, shift: int
) -> None:
    """Write a term whose factor has BASE to the power of -`shift`, found by repeated squaring.

    A part that has moved by `shift` places then hashes as it did where it was.
    """
    factor, square, exponent = MIXER, _INVERSE if shift > 0 else BASE, abs(shift)
    while exponent:
        factor *= square if exponent & 1 else 1
        square, exponent = square * square, exponent >> 1
    term = template.terms[at]
    term.start, term.stop, term.key, term.factor = start, stop, key, factor


@helper
def _shift_range(before: int, gap: int, after: int, growth: int, most: int) -> tuple[int, int]:
    """The least and the greatest shift at which a segment need be looked for.

    `before` is the last chosen segment's shift. `gap` segments were left out since, and `after`
    are still to be, each of which stands for one edit. `growth` is the probe's length less the
    indexed one: the shift at the very end. Going out and back takes at most `most` edits.
    """
    slack = (most - abs(growth)) >> 1
    least = max(before - gap, growth - after, min(growth, 0) - slack)
    return least, min(before + gap, growth + after, max(growth, 0) + slack)


@helper
def _write_segments(
    scheme: KeyScheme, growth: int, most: int, template: KeyTemplate
) -> tuple[int, int]:
    """Try every choice of segments and shifts, depth first. No shift is over `most` places."""
    segments, joined = scheme.limit + max(scheme.joined, scheme.needed), scheme.joined
    picks, shifts = template.picks, template.shifts
    # Depth 0 is an imagined segment before the first. A shift of -segments - 1 is not yet tried.
    picks[0], shifts[0], picks[1], shifts[1] = -1, 0, 0, -segments - 1
    depth, keys, terms = 1, 0, 0
    while depth > 0:
        after = segments - 1 - picks[depth] - (joined - depth)
        if after < 0:
            depth -= 1
            continue
        low, high = _shift_range(
            shifts[depth - 1], picks[depth] - picks[depth - 1] - 1, after, growth, most
        )
        shifts[depth] = max(shifts[depth] + 1, low)
        if shifts[depth] > high:
            picks[depth], shifts[depth] = picks[depth] + 1, -segments - 1
        elif depth < joined:
            depth += 1
            picks[depth], shifts[depth] = picks[depth - 1] + 1, -segments - 1
        elif scheme.parts == 1 or _number_of_choice(picks, joined) % scheme.parts == scheme.part:
            if terms + joined > len(template.terms):
                return keys, len(template.terms) + 1
            template.labels[keys], template.unshifted[keys] = picks[1], True
            keys, terms = keys + 1, _write_key(scheme, segments, keys, terms, template)
    return keys, terms


@helper
def _number_of_choice(picks: Longs, joined: int) -> int:
    """Number the choices of segments from 0, by the combinatorial number system."""
    number = 0
    for depth in range(1, joined + 1):
        ways = 1
        for taken in range(depth):
            ways = ways * (picks[depth] - taken) // (taken + 1)
        number += ways
    return number


@helper
def _write_key(
    scheme: KeyScheme, segments: int, key: int, terms: int, template: KeyTemplate
) -> int:
    """Write a term for each stretch of adjacent chosen segments. Return the new number of terms."""
    picks, first = template.picks, 1
    for last in range(1, scheme.joined + 1):
        if last == scheme.joined or picks[last + 1] > picks[last] + 1:
            start = picks[first] * scheme.length // segments
            stop = (picks[last] + 1) * scheme.length // segments
            stop -= scheme.has_swaps and picks[last] + 1 < segments
            shift = template.shifts[last]
            _write_term(template, terms, start + shift, stop + shift, key, shift)
            template.unshifted[key] &= shift == 0
            terms, first = terms + 1, last + 1
    return terms
