"""Folding text, so that spellings that differ only in unimportant ways are one."""

from collections.abc import Collection, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from longtail.errors import one_of
from longtail.tables.items import as_list

_ASPECTS = ("case", "accents", "blanks", "punctuation")
CASE_AND_BLANKS = ("case", "blanks")
_NAMED = {"none": (), "text": CASE_AND_BLANKS, "all": _ASPECTS}
#: Letters whose stroke is no combining accent to Unicode.
_STROKED = dict(zip("øØłŁđĐ", "oOlLdD", strict=True))


def aspects(names: str | Sequence[str]) -> frozenset[str]:
    """Read what to fold: aspects, or a name for several, as a list or separated by commas."""
    found: set[str] = set()
    for name in names.replace(",", " ").split() if isinstance(names, str) else as_list(names):
        one_of("fold", name, (*_NAMED, *_ASPECTS))
        found.update(_NAMED.get(name, [name]))
    return frozenset(found)


def fold(text: pa.Array, ignored: Collection[str] = CASE_AND_BLANKS) -> pa.Array:
    """Fold away the `ignored` aspects. If there are any, accents are also composed."""
    if "accents" in ignored:
        text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFD"), r"[\x{300}-\x{36f}]", "")
        for stroked, plain in _STROKED.items():
            text = pc.replace_substring(text, stroked, plain)
    if "punctuation" in ignored:
        text = pc.replace_substring_regex(text, r"\p{P}", "")
    if "blanks" in ignored:
        text = pc.replace_substring_regex(text, r"[\s\p{Z}]{2,}|[^\S ]|[^\P{Z} ]", " ")
        text = pc.utf8_trim_whitespace(text)
    if ignored:
        text = pc.utf8_normalize(text, "NFC")
    return pc.utf8_lower(text) if "case" in ignored else text
