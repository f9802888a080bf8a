"""Text that nobody can tell apart by eye, and that programs write in two ways.

Web pages and spreadsheets put a no-break space where people type a space, and macOS stores `é` as
`e` and an accent. Both are rare, so the bytes are searched for them before any text is copied.
"""

import pyarrow as pa

from longtail.kernels import arrow
from longtail.kernels import compute as pc
from longtail.kernels.arrays import Bytes
from longtail.kernels.jit import kernel
from longtail.kernels.strings import Spans, as_spans, pack
from longtail.tables.values import cells
from longtail.tables.values.folding import compose

#: The usual one, the narrow one of French, and the one as wide as a digit.
_NO_BREAK = "\u00a0\u202f\u2007"
#: What joins the letter before it: accents, the vowels of Hangul, and the voicing marks of kana.
_COMBINING = r"[\x{300}-\x{36f}\x{1161}-\x{1175}\x{3099}\x{309a}]"


def unify_lookalikes(column: pa.Array) -> pa.Array:
    """Make no-break spaces plain and compose accents, in text or in lists of it."""
    if pa.types.is_large_list(column.type):
        offsets, values = cells.unpack(column)
        if (unified := unify_lookalikes(values)) is values:
            return column
        return pa.LargeListArray.from_arrays(arrow.column(offsets), unified, mask=column.is_null())
    if column.type != cells.TEXT or not _may_have_lookalikes(arrow.as_bytes(column).values):
        return column
    is_odd = arrow.mask(
        arrow.flags(pc.match_substring_regex(column, f"[{_NO_BREAK}]|{_COMBINING}"))
    )
    odd = pc.replace_substring_regex(column.filter(is_odd), f"[{_NO_BREAK}]", " ")
    return pc.replace_with_mask(column, is_odd, compose(odd)) if len(odd) else column


def unify_spans(texts: Spans) -> Spans:
    """The same for texts that lie among other UTF-8. They are copied only if any may need it."""
    if not _has_odd_bytes(texts.data):
        return texts
    return as_spans(arrow.as_bytes(unify_lookalikes(arrow.from_bytes(pack(texts), cells.TEXT))))


def _may_have_lookalikes(data: Bytes) -> bool:
    """Whether some UTF-8 may need `unify_lookalikes`. ASCII is told with no kernel to load."""
    return bool(data.max(initial=0) > 0x7F and _has_odd_bytes(data))


@kernel
def _has_odd_bytes(data: Bytes) -> bool:
    """Look for the UTF-8 of those characters. With no early exit, the loops are vectorised."""
    found = False
    for at in range(len(data) - 1):
        first, second = data[at], data[at + 1]
        is_accent, is_vowel = (first | 1) == 0xCD, (first == 0xE1) & (second == 0x85)
        found |= ((first == 0xC2) & (second == 0xA0)) | is_accent | is_vowel
    for at in range(len(data) - 2):
        first, second, third = data[at], data[at + 1], data[at + 2]
        found |= (first == 0xE2) & (second == 0x80) & ((third == 0xAF) | (third == 0x87))
        found |= (first == 0xE3) & (second == 0x82) & ((third == 0x99) | (third == 0x9A))
    return found
