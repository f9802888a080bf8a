"""Cypher's functions that convert between types, and those for texts. See `functions`."""

import contextlib
import re
import unicodedata
import uuid
from collections.abc import Callable
from typing import Any

from longtail.graph.query.cypher.functions import cypher
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.operators import Number, truncate
from longtail.graph.query.evaluate.registry import FUNCTIONS, function
from longtail.graph.query.values.objects import TEMPORAL, EvaluationError, describe, kind_of

#: The Unicode normal forms, which `normalize` takes as bare words.
NORMAL_FORMS = ("NFC", "NFD", "NFKC", "NFKD")


@cypher("tofloat")
def _to_float(value: Number | str) -> float | None:
    try:
        return None if "_" in str(value) else float(value)
    except ValueError:
        return None


@cypher("tointeger")
def _to_integer(value: Number | str | bool) -> int | None:
    if isinstance(value, str):
        is_whole = value.strip().lstrip("+-").isdecimal() and len(value) < 100
        value = _to_float(value) and int(value) if is_whole else _to_float(value)  # type: ignore[assignment]
    return None if value is None else truncate(value)  # type: ignore[arg-type]


@cypher("toboolean")
def _to_boolean(value: bool | str | int) -> bool | None:
    if isinstance(value, str):
        return {"true": True, "false": False}.get(value.strip().lower())
    return bool(value)


@cypher("tostring")
def _to_text(value: Any) -> str:
    if isinstance(value, TEMPORAL):
        # As in Neo4j, a time of day shows its seconds even if they are 0.
        return re.sub(r"^[^:]*:\d\d(?!:)", r"\g<0>:00", str(value))
    if not isinstance(value, int | float | str):
        raise EvaluationError(
            f"toString() needs a number, a boolean or a text, not {describe(value)}."
        )
    spelt = {"True": "true", "False": "false", "nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
    return value if isinstance(value, str) else spelt.get(str(value), str(value))


def _register_lenient_forms(name: str) -> None:
    """Declare `toXOrNull` and `toXList`, which give null for what `toX` would refuse."""
    strict = FUNCTIONS[f"cypher.{name}"]

    @cypher(f"{name}ornull")
    def or_null(value: object) -> object:
        with contextlib.suppress(EvaluationError):
            return strict.apply(value) if kind_of(value) in strict.takes[0] else None
        return None

    @cypher(f"{name}list")
    def of_each(items: list[Any]) -> list[Any]:
        return list(map(or_null, items))


for _name in ("toboolean", "tofloat", "tointeger", "tostring"):
    _register_lenient_forms(_name)


def _register_text_function(names: tuple[str, ...], method: Callable[[str], str]) -> None:
    @cypher(*names)
    def apply(text: str) -> str:
        return method(text)


def _register_trimming(names: tuple[str, ...], method: Callable[[str, str | None], str]) -> None:
    @cypher(*names)
    def apply(text: str, characters: str = None) -> str:  # type: ignore[assignment]  # noqa: RUF013
        # Only a missing argument is None here. A null gives null, without a call.
        return method(text, characters)


_register_text_function(("tolower", "lower"), str.lower)
_register_text_function(("toupper", "upper"), str.upper)
_register_trimming(("trim", "btrim"), str.strip)
_register_trimming(("ltrim",), str.lstrip)
_register_trimming(("rtrim",), str.rstrip)


@cypher("char_length", "character_length")
def _character_length(text: str) -> int:
    return len(text)


@cypher("normalize")
def _normalize(text: str, form: str = "NFC") -> str:
    if form not in NORMAL_FORMS:
        raise EvaluationError(
            f"a normal form is one of {', '.join(NORMAL_FORMS)}.", "ArgumentError"
        )
    return unicodedata.normalize(form, text)  # type: ignore[arg-type]


@function()
def is_normalized(text: Any, form: str) -> bool | None:
    return unicodedata.is_normalized(form, text) if type(text) is str else None  # type: ignore[arg-type]


@function()
def random_uuid(_: float) -> str:
    """Return a new UUID. Its argument is `rand()`, which tells the optimizer that it varies."""
    return str(uuid.uuid4())


@function("||")
def _concatenate(
    context: QueryContext, left: list[Any] | str, right: list[Any] | str
) -> list[Any] | str:
    if isinstance(left, str) != isinstance(right, str):
        raise EvaluationError(f"|| cannot join {describe(left)} and {describe(right)}.")
    context.spend(8 * (len(left) + len(right)))
    return left + right  # type: ignore[operator]


@cypher("substring")
def _substring(text: str, start: int, length: int = 2**63) -> str:
    if start < 0 or length < 0:
        raise EvaluationError(
            "a position or a length in a text cannot be negative.", "ArgumentError"
        )
    return text[start : start + length]


@cypher("left")
def _left(text: str, length: int) -> str:
    return _substring(text, 0, length)


@cypher("right")
def _right(text: str, length: int) -> str:
    return _substring(text, max(len(text) - length, 0), length)


@cypher("replace")
def _replace(context: QueryContext, text: str, old: str, new: str, most: int = 2**62) -> str:
    if most < 0:
        raise EvaluationError("replace() cannot have a negative limit.", "ArgumentError")
    context.spend(text.count(old) * len(new))
    return text.replace(old, new, most)


@cypher("split")
def _split(text: str, separator: str | list[Any]) -> list[Any] | None:
    if isinstance(separator, str):
        return text.split(separator) if separator else list(text)
    if None in separator:
        return None
    if odd := [each for each in separator if type(each) is not str]:
        raise EvaluationError(f"split() needs texts to split at, not {describe(odd[0])}.")
    if not all(separator):
        return list(text)
    return re.split("|".join(map(re.escape, separator)), text) if separator else [text]
