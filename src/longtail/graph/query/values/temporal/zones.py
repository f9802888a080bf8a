"""Time zones. A zone is a name in the IANA database, or a fixed offset in seconds east of UTC."""

import datetime
import functools
import re
from collections.abc import Callable

import numpy as np

from longtail.graph.query.values.temporal.calendar import CYCLE_DAYS, SECONDS_A_DAY, Whole

Zone = str | int
MOST_OFFSET = 18 * 3600
_OFFSET = re.compile(r"([+-])(\d\d)(?::?([0-5]\d)(?::?([0-5]\d))?)?", re.ASCII)
_EPOCH, _SECOND = datetime.datetime(1970, 1, 1), datetime.timedelta(seconds=1)
_CYCLE = CYCLE_DAYS * SECONDS_A_DAY


@functools.lru_cache(maxsize=1024)
def zone_of(text: str) -> Zone | None:
    """The zone that a text such as `Z`, `+01:00` or `Europe/Oslo` names, if any."""
    if text.upper() in ("Z", "UTC"):
        return 0
    if found := _OFFSET.fullmatch(text):
        hours, minutes, seconds = (int(each or 0) for each in found.groups()[1:])
        size = hours * 3600 + minutes * 60 + seconds
        return None if size > MOST_OFFSET else -size if found[1] == "-" else size
    return text if text in _names() else None


def zone_text(zone: Zone) -> str:
    """The inverse of `zone_of`."""
    if isinstance(zone, str) or not zone:
        return zone or "Z"
    minutes, seconds = divmod(abs(zone), 60)
    text = f"{'-' if zone < 0 else '+'}{minutes // 60:02}:{minutes % 60:02}"
    return f"{text}:{seconds:02}" if seconds else text


def offset_at(name: str, instant: Whole) -> Whole:
    """A named zone's offset at an instant, which is in seconds since 1970 in UTC."""
    if isinstance(instant, np.ndarray):
        return _offsets(name, instant, lambda row: offset_at(name, int(instant[row])))
    rules = _rules(name)
    return _seconds(rules.fromutc(_moment(instant).replace(tzinfo=rules)))


def offset_for(name: str, local: Whole, preferred: Whole = None) -> Whole:
    """The offset by which a named zone's clocks show `local`, in seconds since 1970.

    Where they show it twice, it is the `preferred` one if that is either, or else the first.
    Where they skip it, it is the offset from before, which moves the time forward by the gap.
    """
    if isinstance(local, np.ndarray):
        wishes = np.broadcast_to(preferred, local.shape)
        return _offsets(name, local, lambda row: offset_for(name, int(local[row]), wishes[row]))
    moment = _moment(local).replace(tzinfo=_rules(name))
    first, second = _seconds(moment), _seconds(moment.replace(fold=1))
    return second if second < first and second == preferred else first


def _offsets(name: str, seconds: Whole, of_row: Callable[[int], int]) -> Whole:
    """An offset for each row. Only rows within a day of a change are worked out one by one."""
    days = seconds // SECONDS_A_DAY
    first, last = (int(days.min()), int(days.max())) if len(days) else (0, 0)
    if last - first < len(days):
        distinct, places = np.arange(first, last + 1), days - first
    else:
        distinct, places = np.unique(days, return_inverse=True)
    before, after = (
        np.array([offset_at(name, (day + step) * SECONDS_A_DAY) for day in distinct.tolist()], int)
        for step in (-1, 2)
    )
    offsets = before[places]
    unsure = np.flatnonzero((before != after)[places])
    offsets[unsure] = list(map(of_row, unsure.tolist()))
    return offsets


@functools.cache
def _names() -> frozenset[str]:
    from importlib.resources import files

    return frozenset((files("tzdata") / "zones").read_text().split())


@functools.cache
def _rules(name: str) -> datetime.tzinfo:
    """From the package `tzdata`: systems' own databases differ, and results must not."""
    from importlib.resources import files
    from zoneinfo import ZoneInfo

    with (files("tzdata.zoneinfo") / name).open("rb") as file:
        return ZoneInfo.from_file(file, name)


def _moment(seconds: int) -> datetime.datetime:
    """A time that has the same rules, in the years 1170 to 2770. Beyond those, nothing changes."""
    if abs(seconds) >= 2 * _CYCLE:
        seconds = seconds % _CYCLE + (_CYCLE if seconds > 0 else -2 * _CYCLE)
    return _EPOCH + seconds * _SECOND


def _seconds(moment: datetime.datetime) -> int:
    return (moment.utcoffset() or datetime.timedelta()) // _SECOND
