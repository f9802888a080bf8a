"""Recognising times that are text, where the order of the texts is not that of the times."""

import re

import pyarrow as pa
import pyarrow.compute as pc

#: The start of a date in ISO 8601.
ISO = r"^\d{4}-\d\d-\d\d"
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DATES = (
    r"\d\d?[/-]\d\d?[/-]\d\d(\d\d)?",
    r"\d\d?\. ?\d\d?\. ?\d{4}",
    r"\d\d\.\d\d\.\d\d",  # Without its zeros, this is more likely a version.
    r"\d{4}[/-](\d[/-]\d\d?|\d\d[/-]\d)",
    rf"\d\d?\.?[ /-]{_MONTH}[.,]?[ /-]\d\d(\d\d)?",
    rf"{_MONTH}\.? +\d\d?,? +\d\d(\d\d)?",
)
#: The start of a date that does not sort as text, such as 31/01/2025, 2025/1/31 or Jan 31, 2025.
UNSORTED = rf"(?i)^\[?((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?({'|'.join(_DATES)})($|[ ,:_t\]])"
#: How many values show what a column holds.
_SAMPLE = 200


def are_mostly(texts: pa.Array, pattern: str) -> bool:
    """Whether most of a column's first values match."""
    start = texts[:_SAMPLE]
    first = texts.drop_null()[:_SAMPLE] if start.null_count else start
    return bool(2 * pc.match_substring_regex(first, pattern).true_count > len(first))


def misordered(texts: pa.Array) -> str | None:
    """If a column holds times that would sort wrongly, one that shows it."""
    if are_mostly(texts, UNSORTED):
        return _first(texts, UNSORTED)
    return of_another_form(texts, first_with_time(texts)) if are_mostly(texts, ISO) else None


def first_with_time(texts: pa.Array) -> str | None:
    """The first ISO text that has a time of day."""
    return _first(texts[:1], rf"{ISO}.\d") or _first(texts, rf"{ISO}.\d")


def of_another_form(texts: pa.Array, model: str | None) -> str | None:
    """An ISO time that would sort wrongly beside the `model`, which is from `first_with_time`.

    Such times differ in their `T` or their offset, or in their digits before a `Z`, which sorts
    after the `:` or the `.` of a more exact time.
    """
    if not (parts := re.fullmatch(r".{10}(.)([\d:.,]+) ?(.*)", model or "", re.DOTALL)):
        return None
    mark, time, zone = parts.groups()
    digits = f"{{{min(len(time), 99)}}}" if zone.startswith("Z") else "+"
    form = rf"^.{{10}}({re.escape(mark)}[\d:.,]{digits} ?{re.escape(zone)})?$"
    return first_with_time(texts.filter(pc.invert(pc.match_substring_regex(texts, form))))


def _first(texts: pa.Array, pattern: str) -> str | None:
    found = texts.filter(pc.match_substring_regex(texts, pattern))
    return found[0].as_py() if len(found) else None
