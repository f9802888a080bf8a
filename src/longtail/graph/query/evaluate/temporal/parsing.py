"""Reading temporal values from ISO 8601 text, in all the forms that openCypher names."""

import re
from fractions import Fraction

from longtail.graph.query.evaluate.temporal.arithmetic import total
from longtail.graph.query.evaluate.temporal.building import DURATION_UNITS, days_from, nanos_from
from longtail.graph.query.evaluate.temporal.parts import Parts, bad_argument, zone_named
from longtail.graph.query.values.objects import TYPE_NAMES, EvaluationError
from longtail.graph.query.values.temporal.types import (
    Date,
    DateTime,
    Duration,
    Instant,
    LocalDateTime,
    LocalTime,
    Time,
)

# Where a component has two forms, one with separators and one without, the second's name ends in _.
_DATE = r"""(?P<year>\d{4}|[+-]\d{1,9}(?!\d)) (?:
    -(?P<month>\d\d?) (?:-(?P<day>\d\d?))? | (?P<month_>\d\d) (?P<day_>\d\d)?
    | -?W(?P<week>\d\d) (?:-?(?P<dayOfWeek>\d))?
    | -?Q(?P<quarter>\d) (?:-?(?P<dayOfQuarter>\d\d))?
    | -?(?P<ordinalDay>\d{3}) )?"""
_TIME = r"""(?P<hour>\d\d|\d(?=:))
    (?::?(?P<minute>\d\d) (?::?(?P<second>\d\d) (?:[.,](?P<fraction>\d{1,9}))? )? )?"""
_ZONE = r"(?P<offset>Z|[+-][\d:]{2,8})? (?:\[(?P<name>[^]]+)])?"
#: Each type's pattern, and an example for messages. Files often have a space for the T.
_FORMS: dict[type, tuple[str, str]] = {
    Date: (_DATE, "2020-07-21"),
    LocalTime: (f"T?{_TIME}", "21:40:32"),
    Time: (f"T?{_TIME}{_ZONE}", "21:40:32+01:00"),
    LocalDateTime: (f"{_DATE}(?:[T ]{_TIME})?", "2020-07-21T21:40:32"),
    DateTime: (f"{_DATE}(?:[T ]{_TIME}{_ZONE})?", "2020-07-21T21:40:32+01:00"),
}
_FLAGS = re.ASCII | re.VERBOSE | re.IGNORECASE


def _amounts(**letters: str) -> str:
    number = r"[+-]?\d{1,19}(?:[.,]\d{1,19})?"
    return "".join(f"(?:(?P<{name}>{number}){letter})?" for name, letter in letters.items())


_DURATIONS = (
    f"(?P<sign>[+-])?P(?!$){_amounts(years='Y', months='M', weeks='W', days='D')}"
    f"(?:T(?!$){_amounts(hours='H', minutes='M', seconds='S')})?",
    r"""(?P<sign>[+-])?P(?P<years>\d{4})-?(?P<months>\d\d)-?(?P<days>\d\d)
    (?:T(?P<hours>\d\d):?(?P<minutes>\d\d):?(?P<seconds>\d\d(?:[.,]\d{1,9})?))?""",
)


def _components(pattern: str, text: str) -> dict[str, str] | None:
    found = re.fullmatch(pattern, text, _FLAGS)
    return found and {name.rstrip("_"): each for name, each in found.groupdict().items() if each}


def parse_instant(kind: type, text: str) -> Instant:
    pattern, example = _FORMS[kind]
    if (found := _components(pattern, text)) is None:
        is_datetime = _components(_FORMS[DateTime][0], text) is not None
        hint = f"Read it with datetime(), as in {kind.__name__.lower()}(datetime(text))."
        raise _unreadable(kind, text, hint if is_datetime else f"Write one as {example!r}.")
    offset, name, fraction = (found.pop(key, None) for key in ("offset", "name", "fraction"))
    given = {key: int(each) for key, each in found.items()}
    if fraction:
        given["nanosecond"] = int(fraction.ljust(9, "0"))
    try:
        parts = Parts(days_from(given) if "year" in given else None, nanos_from(given))
        parts = parts._replace(offset=offset and zone_named(offset))
        placed = parts.placed_in(zone_named(name)) if name else parts
    except EvaluationError as error:
        raise _unreadable(kind, text, f"In it, {error}") from None
    if offset and placed.offset != parts.offset:
        raise _unreadable(kind, text, f"The offset in {name} is not {offset} then.")
    return placed.projected(kind).value()


def parse_duration(text: str) -> Duration:
    found = _components(_DURATIONS[0], text) or _components(_DURATIONS[1], text)
    if not found:
        raise _unreadable(Duration, text, "Write one as 'P1Y2M3D' or 'PT4H5M6.7S'.")
    sign = -1 if found.pop("sign", "") == "-" else 1
    amounts = [sign * Fraction(each.replace(",", ".")) for each in found.values()]
    return total([DURATION_UNITS[name] for name in found], amounts)


def _unreadable(kind: type, text: str, advice: str) -> EvaluationError:
    return bad_argument(f"{text[:60]!r} is not {TYPE_NAMES[kind]}. {advice}")
