"""Dates and times as people and web servers spell them, such as `3/25/26 2:05 PM`."""

import pyarrow as pa

from longtail.tables import sql

ORDERS = ("day-first", "month-first")

_SPELLING = (
    r"^\[?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    r"(\d{1,4}|[a-z]{3,9})(\.? +|[-/.])(\d{1,2}|[a-z]{3,9})(?:[.,]? +|[-/.])(\d{1,4})"
    r"(?:(?:,? +|[t:_])(\d{1,2})[:.](\d\d)(?:[:.](\d\d)(?:[.,](\d+))?)? *(?:([ap])\.?m\.?)?"
    r" *(?:z|utc|gmt)? *(?:([+-])(\d\d):?(\d\d)?)?)?\]?$"
)
_FIELDS = "a mark b c hour minute second fraction half sign zone_hour zone_minute".split()  # noqa: SIM905
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905


def parse_dates(text: pa.Array, orders: tuple[str, ...]) -> dict[str, pa.Array]:
    """Microseconds since 1970, or null, under each order of the day and the month."""
    dated = r"regexp_replace(lower(text), '^\d\d?:', '1970-01-01 \0')"  # A clock has no date.
    found = sql.evaluate(f"regexp_extract({dated}, ?, ?)", {"text": text}, _SPELLING, _FIELDS)
    fields = dict(zip(_FIELDS, found.flatten(), strict=True))
    return {
        order: sql.evaluate(f"epoch_us({_day(order)}) + {_clock()}", fields) for order in orders
    }


def _day(order: str) -> str:
    """SQL for the day. With dashes, a year of two digits could stand first or last."""
    dates = dict(zip(ORDERS, [_date("c", "b", "a"), _date("c", "a", "b")], strict=True))
    return f"""CASE WHEN a >= 'a' THEN {dates["month-first"]}
                    WHEN length(a) = 4 THEN {_date("a", "b", "c")}
                    WHEN b >= 'a' THEN {dates["day-first"]}
                    WHEN length(c) = 4 OR length(c) = 2 AND mark <> '-' THEN {dates[order]} END"""


def _date(year: str, month: str, day: str) -> str:
    """SQL for the date in the named fields, or NULL."""
    century = f"CASE WHEN length({year}) > 2 THEN 0 WHEN {year} < '69' THEN 2000 ELSE 1900 END"
    number = f"coalesce(TRY_CAST({month} AS INT), list_position({_MONTHS}, left({month}, 3)))"
    return f"TRY(make_date({_number(year)} + {century}, {number}, {_number(day)}))::TIMESTAMP"


def _clock() -> str:
    """SQL for the microseconds since midnight in UTC, or NULL."""
    hour, minute, second, zone_hour, zone_minute = map(
        _number, ["hour", "minute", "second", "zone_hour", "zone_minute"]
    )
    hours = f"CASE half WHEN 'a' THEN {hour} % 12 WHEN 'p' THEN {hour} % 12 + 12 ELSE {hour} END"
    zone = f"if(sign = '-', -1, 1) * ({zone_hour} * 60 + {zone_minute})"
    fraction = _number("rpad(left(fraction, 6), 6, '0')")
    return f"""CASE WHEN {hour} <= 24 AND {minute} < 60 AND {second} <= 60
        THEN (({hours} * 60 + {minute} - {zone}) * 60 + {second}) * 1000000 + {fraction} END"""


def _number(field: str) -> str:
    return f"coalesce(TRY_CAST({field} AS BIGINT), 0)"
