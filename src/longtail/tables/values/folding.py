"""Folding text, so that spellings that differ only in unimportant ways are one."""

import unicodedata
from collections.abc import Collection, Sequence

import pyarrow as pa

from longtail.errors import one_of
from longtail.kernels import arrow
from longtail.kernels import compute as pc
from longtail.tables.values.items import as_list

_ASPECTS = ("case", "accents", "blanks", "punctuation")
CASE_AND_BLANKS = ("case", "blanks")
#: An aspect that only matching offers, and that "all" leaves out: whether there is a blank at all.
SPACING = "spacing"
_NAMED = {"none": (), "text": CASE_AND_BLANKS, "all": _ASPECTS}
#: Letters whose stroke is no combining accent to Unicode.
STROKED = dict(zip("øØłŁđĐ", "oOlLdD", strict=True))
#: Ranges that hold every small letter that folds to another (µ, ﬁ, ᾳ), and the combining accents,
#: which may compose with a small letter although they did not with its capital.
_UNLIKE_LOWER_CASE = (
    r"[\x{b5}\x{149}\x{17f}\x{300}-\x{36f}\x{3d0}-\x{3f5}\x{587}\x{1c80}-\x{1c88}"
    r"\x{1e9a}\x{1e9b}\x{1f80}-\x{1fff}\x{fb00}-\x{fb17}]"
)


def aspects(names: str | Sequence[str], *, also: Sequence[str] = ()) -> frozenset[str]:
    """Read what to fold: aspects, or a name for several, as a list or separated by commas."""
    found: set[str] = set()
    for name in names.replace(",", " ").split() if isinstance(names, str) else as_list(names):
        one_of("fold", name, (*_NAMED, *_ASPECTS, *also))
        found.update(_NAMED.get(name, [name]))
    return frozenset(found)


def fold(text: pa.Array, ignored: Collection[str] = CASE_AND_BLANKS) -> pa.Array:
    """Fold away the `ignored` aspects. If there are any, accents are also composed."""
    if "accents" in ignored and not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFD"), r"[\x{300}-\x{36f}]", "")
        for stroked, plain in STROKED.items():
            text = pc.replace_substring(text, stroked, plain)
    if "punctuation" in ignored:
        text = pc.replace_substring_regex(text, r"\p{P}", "")
    if SPACING in ignored:
        text = pc.replace_substring_regex(text, r"[\s\p{Z}]+", "")
    elif "blanks" in ignored:
        text = pc.replace_substring_regex(text, r"[\s\p{Z}]{2,}|[^\S ]|[^\P{Z} ]", " ")
        text = pc.utf8_trim_whitespace(text)
    if ignored:
        text = compose(text)
    return _fold_case(text) if "case" in ignored else text


def readable(folded: pa.Array) -> pa.Array:
    """Give Greek words back the final sigma that case folding took from them."""
    if _is_ascii(folded):
        return folded
    return pc.replace_substring_regex(folded, r"(\pL\pM*)\x{3c3}([^\pL\pM]|$)", r"\1ς\2")


def compose(text: pa.Array) -> pa.Array:
    """Unicode's NFC. Asked for that, Arrow up to at least version 25 takes letters apart."""
    if isinstance(text, pa.ChunkedArray):
        text = arrow.single(text)
    if _is_ascii(text):
        return text
    if pc.utf8_normalize(arrow.text(["é"]), "NFC")[0].as_py() == "é":
        return pc.utf8_normalize(text, "NFC")
    wide = pc.invert(pc.string_is_ascii(text))
    composed = [unicodedata.normalize("NFC", each) for each in text.filter(wide).to_pylist()]
    return pc.replace_with_mask(text, wide, arrow.text(composed).cast(text.type))


def _fold_case(text: pa.Array) -> pa.Array:
    """Unicode's full case folding, composed again, except that Turkish İ becomes a plain i."""
    if _is_ascii(text):
        # Copied, because `ascii_lower` garbles a slice that has been cast to large_string.
        return pc.ascii_lower(pa.concat_arrays([text]))
    text = pc.utf8_lower(text)
    for letter in "ßς":  # The common ones, which so need no Python.
        text = pc.replace_substring(text, letter, letter.casefold())
    if not pc.any(rare := pc.match_substring_regex(text, _UNLIKE_LOWER_CASE)).as_py():
        return text
    folded = [
        unicodedata.normalize("NFC", unicodedata.normalize("NFD", each).casefold())
        for each in text.filter(rare).to_pylist()
    ]
    # Cherokee folds to its capitals, but is in lower case in all other rows.
    return pc.replace_with_mask(text, rare, pc.utf8_lower(arrow.text(folded)).cast(text.type))


def _is_ascii(text: pa.Array) -> bool:
    return not pc.string_is_ascii(text).false_count
