"""Errors that a user can mend. Each message names the cause and the cure."""

import re
from numbers import Integral

#: A URL's user and password, and the value of an option that sounds like a secret. A `Path` keeps
#: only one of the two slashes.
_CREDENTIALS = r"(\w\w://?)[^\s/:@]*:(?!\d+/)[^\s@]*@"
_SECRET_OPTION = r"(?i)([?&][\w-]*(?:sig|signature|token|key|secret|password|credential)=)[^\s&]+"


class LongtailError(Exception):
    """The base of every error that the user can mend. Its message shows no secret of a URL."""

    def __str__(self) -> str:
        return re.sub(_SECRET_OPTION, r"\1...", re.sub(_CREDENTIALS, r"\1", super().__str__()))


class OptionError(LongtailError, ValueError):
    """An option is missing, out of range, or at odds with another."""


class InputError(LongtailError, ValueError):
    """The input is missing, broken or ambiguous."""


class OutputError(LongtailError):
    """A result or a spill file could not be written."""


class TooLargeError(LongtailError):
    """The job would pass a limit or the memory budget."""


class ProgramError(LongtailError):
    """A graph program is wrong.

    `message` says where and what, and `reason` only what. `excerpt` shows the line, with a mark
    under the column. For a query, `kind` is the class of the error, such as `SyntaxError`,
    `TypeError` or `ConstraintValidationFailed`.
    """

    def __init__(
        self,
        message: str,
        line: int = 1,
        column: int = 1,
        excerpt: str = "",
        reason: str = "",
        kind: str = "SyntaxError",
    ) -> None:
        super().__init__(message, line, column, excerpt, reason, kind)
        self.message, self.line, self.column, self.excerpt, self.reason, self.kind = self.args

    def __str__(self) -> str:
        return f"{self.message}\n{self.excerpt}".rstrip()


class AtlasError(LongtailError):
    """A file is not an atlas that this release can open."""


class UnknownItemError(LongtailError, LookupError):
    """An item is not in the atlas."""


def flag(option: str) -> str:
    """Spell a Python keyword as the command line does; messages use this one spelling."""
    return "--" + option.replace("_", "-")


def whole_number(option: str, value: object, least: int = 1) -> int:
    """Return `value` if it is an integer of at least `least`, capped to what kernels can hold."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise OptionError(
            f"{flag(option)} must be a whole number of at least {least}, not {value!r}."
        )
    return min(int(value), 2**62)


def fraction(option: str, value: float | str) -> float:
    """Read a number from 0 to 1, or a percentage such as "0.5%"."""
    from fractions import Fraction

    text = str(value).strip()
    try:
        share = float(Fraction(text.removesuffix("%")) / (100 if text.endswith("%") else 1))
    except (ValueError, ZeroDivisionError, OverflowError):
        share = -1
    if not 0 <= share <= 1:
        raise OptionError(f"{flag(option)} must be from 0 to 1, or from 0% to 100%, not {value!r}.")
    return share


def one_of(option: str, value: object, choices: tuple[str, ...]) -> None:
    """Refuse a `value` that is not among `choices`."""
    if value not in choices:
        raise OptionError(f"{flag(option)} must be one of {', '.join(choices)}, not {value!r}.")
