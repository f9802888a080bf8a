"""Checking the numbers that steer iterative algorithms."""

import math
from numbers import Real
from typing import Annotated

from longtail.errors import OptionError, flag, fraction

Rounds = Annotated[int, "The number of rounds."]
MostRounds = Annotated[int, "Stop with an error if it has not settled after so many rounds."]
Tolerance = Annotated[float, "It has settled when a round changes it less."]

#: Rounding keeps a smaller change from ever being reached.
_FINEST = 1e-14


def reachable(option: str, tolerance: float) -> float:
    return max(fraction(option, tolerance), _FINEST)


def number(option: str, value: object, least: float = 0, most: float = math.inf) -> float:
    """Return `value` if it is finite, and from `least` to `most`."""
    if isinstance(value, Real) and math.isfinite(value) and least <= float(value) <= most:
        return float(value)
    span = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
    raise OptionError(f"{flag(option)} must be a number {span}, not {value!r}.")
