"""Folding text, so that spellings that differ only in case and blanks are one."""

import pyarrow as pa
import pyarrow.compute as pc


def fold(text: pa.Array) -> pa.Array:
    """Compose accents, lower the case, and leave single spaces between words."""
    spaced = pc.replace_substring_regex(text, r"[\s\p{Z}]{2,}|[^\S ]|[^\P{Z} ]", " ")
    return pc.utf8_trim_whitespace(pc.utf8_lower(pc.utf8_normalize(spaced, "NFC")))
