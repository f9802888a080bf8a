"""What the decoders of URLs, access logs and JSON strings share.

Each is a kernel that copies strings end to end without their escapes, which never makes one longer.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from longtail.kernels import arrow
from longtail.kernels import compute as pc
from longtail.kernels.arrays import Bytes, Longs, Ragged
from longtail.kernels.bits import prefetch, signed
from longtail.kernels.jit import helper
from longtail.kernels.simd import LANES
from longtail.kernels.strings import Spans
from longtail.tables.values import cells

_ZERO, _NINE, _A, _F = b"09af"
#: The bit by which an ASCII letter differs from its capital.
LOWER_CASE = 0x20
_ROWS_AHEAD = 24


def decode_spans(spans: Spans, decoder: Callable[[Spans, Longs, Bytes], None]) -> Ragged:
    """Run a kernel that fills in the offsets and the bytes of the decoded strings."""
    offsets = arrow.empty(spans.rows + 1, np.int64)
    decoded = arrow.empty(int((spans.ends - spans.starts).sum()) + LANES, np.uint8)
    offsets[0] = 0
    decoder(spans, offsets, decoded)
    return Ragged(offsets, decoded[: offsets[-1]])


def as_text(strings: Ragged) -> pa.Array:
    """Decoded bytes as trimmed text. An escape can give any byte: what is not UTF-8 is U+FFFD."""
    raw = arrow.from_bytes(strings, pa.large_binary())
    text = raw.view(cells.TEXT)
    if not cells.is_utf8(raw):
        suspect = pc.invert(pc.string_is_ascii(text))
        mended = [each.decode(errors="replace") for each in raw.filter(suspect).to_pylist()]
        text = pc.replace_with_mask(text, suspect, arrow.text(mended))
    return cells.trim(text)


@helper
def fetch_ahead(spans: Spans, row: int) -> None:
    """Start to load a later string. Fields lie a line apart, so each would miss the cache."""
    later = min(row + _ROWS_AHEAD, len(spans.starts) - 1)
    prefetch(spans.data, spans.starts[later])
    prefetch(spans.data, spans.ends[later])


@helper
def hex_number(data: Bytes, at: int, end: int, digits: int) -> int:
    """The value of so many hexadecimal digits from `at`, or -1 if they are not there."""
    if at + digits > end:
        return -1
    value = 0
    for place in range(at, at + digits):
        byte = signed(data[place])
        if _ZERO <= byte <= _NINE:
            value = 16 * value + byte - _ZERO
        elif _A <= (byte | LOWER_CASE) <= _F:
            value = 16 * value + (byte | LOWER_CASE) - _A + 10
        else:
            return -1
    return value


@helper
def peek(data: Bytes, at: int, end: int) -> int:
    """The byte at a place, or 0 from the `end` on."""
    return signed(data[at]) if at < end else 0


@helper
def skip_digits(data: Bytes, at: int, end: int) -> int:
    while at < end and _ZERO <= data[at] <= _NINE:
        at += 1
    return at
