"""Items as words, and the spellings of them that are safely the same. This loads no compiler."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from longtail.kernels import arrow
from longtail.tables.folding import fold

_BREAKS = r"[^\pL\pM\pN]+"
#: Addresses, paths, identifiers, and words in which digits are followed by letters and digits.
_CODE = r"[/\\@_=:]|\.(com|org|net|edu|gov|io|co|de|uk)\b|\pN\pL+[-.]?\pN"
_FIVE_LETTERS = r"(\pL\PL*){5}"


def as_words(texts: pa.Array) -> pa.Array:
    """Words in lower case and without accents, with one space between them."""

    def slowly(some: pa.Array) -> pa.Array:
        spaced = pc.replace_substring_regex(fold(some, ("case", "accents")), _BREAKS, " ")
        return pc.utf8_trim(spaced, " ")

    return _where(texts, pc.invert(matching(texts, r"^[a-z0-9]+( [a-z0-9]+)*$")), slowly)


def is_code(texts: pa.Array) -> pa.Array:
    return matching(texts, _CODE)


def squashed(keys: pa.Array) -> pa.Array:
    """Folded text without its accents, and without the spaces, hyphens and dots between words.

    Marks stay where they carry meaning: in codes, in items of under five letters (año, u.s),
    between digits (1.5), before an item (.net), and between a number and under four letters (a-12).
    """

    def slowly(some: pa.Array) -> pa.Array:
        plain = _where(some, pc.invert(pc.string_is_ascii(some)), _without_accents)
        for joint in (r"(\pL{4})[ .-]+(\pN)", r"(\pN)[ -]+(\pL{4})", *[r"(\pL)[ .-]+(\pL)"] * 2):
            plain = pc.replace_substring_regex(plain, joint, r"\1\2")
        safe = pc.and_not(matching(some, _FIVE_LETTERS), is_code(some))
        return pc.if_else(safe, plain, some)

    simple = matching(keys, r"^([a-z] ?){5}[a-z ]*$")
    joined = pc.if_else(simple, pc.replace_substring(keys, " ", ""), keys)
    return _where(joined, pc.invert(simple), slowly)


def _without_accents(texts: pa.Array) -> pa.Array:
    """Only Latin letters lose them: й and и are different letters."""
    latin = matching(texts, r"^[\p{Latin}\PL]*$")
    return pc.if_else(latin, fold(texts, ("accents",)), texts)


def matching(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(texts, pattern)


def _where(texts: pa.Array, chosen: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Change only the chosen texts, which are usually few."""
    if not arrow.flags(chosen).any():
        return texts
    return pc.replace_with_mask(texts, chosen, change(texts.filter(chosen)))
