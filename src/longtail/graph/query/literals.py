"""Parsing the literals that Cypher and Gremlin write alike."""

import math
import re
import sys

from longtail.graph.diagnostics import Diagnostic, Syntax
from longtail.graph.query.values.objects import INT64_MAX, INT64_MIN

CONSTANTS = {"true": True, "false": False, "null": None}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", **{c: c for c in "\\'\"`$"}}


def number_of(token: Syntax, text: str) -> int | float:
    """The value of a number. As in both languages, a leading zero makes an integer octal."""
    is_whole = re.fullmatch(r"[-+]?(0[xo]\w*|[\d_]+)", text, re.IGNORECASE)
    try:
        number = int(re.sub(r"^([-+]?)0(?=\d)", r"\g<1>0o", text), 0) if is_whole else float(text)
    except ValueError:
        raise Diagnostic(token, f"{text[:50]} is not a number.") from None
    if not (INT64_MIN <= number <= INT64_MAX if is_whole else math.isfinite(number)):
        raise Diagnostic(token, "this number passes 64 bits, which is not supported.")
    return number


def text_of(token: Syntax) -> str:
    """The value of a quoted text. An unknown escape stays as it is, as regular expressions need."""

    def unescaped(found: re.Match[str]) -> str:
        if found[1] == "u":
            raise Diagnostic(token, "\\u must be followed by four hexadecimal digits.")
        if len(found[1]) > 1 and int(found[1][1:], 16) > sys.maxunicode:
            raise Diagnostic(token, f"there is no character {found[0]}.")
        return chr(int(found[1][1:], 16)) if len(found[1]) > 1 else _ESCAPES.get(found[1], found[0])

    text = re.sub(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[\s\S])", unescaped, token[1:-1])
    try:
        # The round trip joins each pair of escaped surrogates into one character.
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise Diagnostic(token, "this text holds half of a character.") from None
