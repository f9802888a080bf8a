"""Matching the column names that a user types to those in a file."""

import unicodedata
from collections.abc import Sequence

from longtail.errors import InputError

_MOST_LISTED = 20


def simplify(name: str) -> str:
    """Drop what differs between spellings of one name: case, blanks and punctuation."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(filter(str.isalnum, folded)) or folded.strip()


def matches(wanted: str, names: Sequence[str]) -> list[str]:
    """The names that `wanted` could mean, by the strictest comparison that finds any."""
    for form in (str, lambda name: name.strip().casefold(), simplify):
        if found := [name for name in names if form(name) == form(wanted)]:
            return found
    return []


def find(wanted: str, names: Sequence[str], table: str) -> str:
    found = matches(wanted, names)
    if not found:
        raise InputError(f"{table} has no column {wanted!r}. Its columns are {listed(names)}.")
    if len(found) > 1:
        raise InputError(f"{table} has several columns named {wanted!r}. Rename all but one.")
    return found[0]


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:_MOST_LISTED])
    return shown + (f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else "")
