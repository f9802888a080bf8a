"""Finding the fields in the lines of an access log, without copying them.

    192.0.2.1 - ann [13/Mar/2026:10:01:00 +0000] "GET /?q=tent HTTP/1.1" 200 512 "-" "curl/8"
    ip               time                         method url             status  referrer agent

The common format ends after the size. Whatever follows the last field is passed over.
"""

from longtail.kernels.arrays import Bytes, Flags, Longs
from longtail.kernels.bits import signed
from longtail.kernels.jit import helper, kernel
from longtail.kernels.simd import find_byte
from longtail.kernels.strings import Spans, copy_string
from longtail.tables.values.escapes import LOWER_CASE, fetch_ahead, hex_number, peek, skip_digits
from longtail.tables.values.iso_times import NO_TIME, day_number, two_digits
from longtail.tables.values.urls import is_protocol

#: The fields of text, in the order in which `find_fields` gives their bounds.
FIELDS = ("ip", "method", "url", "status", "referrer", "agent")
_IP, _METHOD, _URL, _STATUS, _REFERRER, _AGENT = range(len(FIELDS))

_SPACE, _QUOTE, _BACKSLASH, _DASH, _PLUS, _COMMA, _OPEN, _ZERO, _A, _Z, _X = b' "\\-+,[0AZx'
#: The letters of the escapes that Apache writes beside `\xhh`, and the bytes that they stand for.
_LETTERS, _ESCAPED = tuple(b'"\\bnrtv'), tuple(b'"\\\b\n\r\t\v')

#: The time and what surrounds it. A `0` stands for a digit, and a `?` is checked by itself.
_STAMP = tuple(b'[00/???/0000:00:00:00 ?0000] "')
_ANY = ord("?")
_MONTHS = tuple(
    int.from_bytes(b"janfebmaraprmayjunjulaugsepoctnovdec"[at : at + 3]) for at in range(0, 36, 3)
)


@kernel
def find_fields(lines: Spans, bounds: Longs, times: Longs, broken: Flags) -> None:
    """Fill in each line's fields, its time in microseconds, and whether it is not of the format.

    Field `field` of line `row` starts at `bounds[field, 0, row]` and ends at `bounds[field, 1,
    row]`. One that is missing is empty.
    """
    data = lines.data
    for row in range(len(broken)):
        for field in range(len(FIELDS)):
            bounds[field, 0, row] = bounds[field, 1, row] = 0
        start, end = lines.starts[row], lines.ends[row]
        stamp = find_byte(data, start, end, _OPEN, _QUOTE)
        # A bracket may also stand in a user's name, or in a prefix from syslog.
        time = _read_time(data, stamp, end)
        while time == NO_TIME and stamp < end:
            stamp = find_byte(data, stamp + 1, end, _OPEN, _OPEN)
            time = _read_time(data, stamp, end)
        times[row] = time
        broken[row] = not (
            time != NO_TIME
            and _find_address(data, start, stamp, bounds, row)
            and _find_rest(data, stamp + len(_STAMP), end, bounds, row)
        )


@kernel
def unescape(fields: Spans, offsets: Longs, text: Bytes) -> None:
    """Copy the fields end to end into `text`, and put where each ends in `offsets[row + 1]`."""
    data, filled = fields.data, 0
    for row in range(len(fields.starts)):
        fetch_ahead(fields, row)
        at, end = fields.starts[row], fields.ends[row]
        while at < end:
            stop = find_byte(data, at, end, _BACKSLASH, _BACKSLASH)
            copy_string(data, at, text, filled, stop - at)
            filled += stop - at
            if stop == end:
                break
            text[filled], at = _read_escape(data, stop, end)
            filled += 1
        offsets[row + 1] = filled


@helper
def _read_escape(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """The byte that the escape at `at` stands for, and its end. An unknown one stays as it is."""
    letter = peek(data, at + 1, end)
    code = hex_number(data, at + 2, end, 2) if letter == _X else -1
    if code >= 0:
        return code, at + 4
    for known in range(len(_LETTERS)):
        if letter == _LETTERS[known]:
            return _ESCAPED[known], at + 2
    return _BACKSLASH, at + 1


@helper
def _keep(data: Bytes, start: int, end: int, bounds: Longs, field: int, row: int) -> None:
    """Note a field's bounds, unless it is the dash that stands for nothing."""
    if end - start != 1 or data[start] != _DASH:
        bounds[field, 0, row], bounds[field, 1, row] = start, end


@helper
def _find_address(data: Bytes, start: int, end: int, bounds: Longs, row: int) -> bool:
    """Find the client among the words before the time. Return whether there are three or more.

    It stands before the identity, which is a dash on any server of today, and so after a virtual
    host. Of a list of addresses from proxies, it is the first.
    """
    first_end = find_byte(data, start, end, _SPACE, _SPACE)
    words, at, client, client_end = 0, start, start, first_end
    previous, is_found = start, False
    while at < end:
        stop = find_byte(data, at, end, _SPACE, _SPACE)
        is_identity = words > 0 and stop == at + 1 and data[at] == _DASH and stop + 1 < end
        if is_identity and not is_found:
            client, client_end, is_found = previous, at - 1, True
        elif stop > at and data[stop - 1] == _COMMA and not is_found:
            client, client_end, is_found = at, stop - 1, True
        words, previous, at = words + 1, at, stop + 1
    _keep(data, client, client_end, bounds, _IP, row)
    return words >= 3


@helper
def _find_rest(data: Bytes, at: int, end: int, bounds: Longs, row: int) -> bool:
    """Find the fields from the request on. Return whether they are as the format has them."""
    quote = _closing_quote(data, at, end)
    _find_request(data, at, quote, bounds, row)
    status_end = _number_end(data, quote + 1, end)
    at = _number_end(data, status_end, end) if status_end >= 0 else -1
    if at < 0:
        return False
    _keep(data, quote + 2, status_end, bounds, _STATUS, row)
    for field in range(_REFERRER, _AGENT + 1):
        if peek(data, at, end) != _SPACE or peek(data, at + 1, end) != _QUOTE:
            break
        quote = _closing_quote(data, at + 2, end)
        if quote == end:
            return False
        _keep(data, at + 2, quote, bounds, field, row)
        at = quote + 1
    return at == end or bool(data[at] <= _SPACE)


@helper
def _find_request(data: Bytes, start: int, end: int, bounds: Longs, row: int) -> None:
    """Find the method and the URL. What a client sent need not have them."""
    at = start
    while at < end and (_A <= data[at] <= _Z or data[at] == _DASH):
        at += 1
    if at == start or peek(data, at, end) != _SPACE:
        return
    # A URL may hold blanks, so the protocol is sought from the end. HTTP/0.9 names none.
    last = end - 1
    while data[last] != _SPACE:
        last -= 1
    has_protocol = last > at and is_protocol(data, last, end)
    _keep(data, start, at, bounds, _METHOD, row)
    _keep(data, at + 1, last if has_protocol else end, bounds, _URL, row)


@helper
def _closing_quote(data: Bytes, at: int, end: int) -> int:
    """Where the next quote that is not escaped is, or else `end`."""
    at = find_byte(data, at, end, _QUOTE, _BACKSLASH)
    while at < end and data[at] == _BACKSLASH:
        at = find_byte(data, at + 2, end, _QUOTE, _BACKSLASH)
    return at


@helper
def _number_end(data: Bytes, at: int, end: int) -> int:
    """The end of a blank followed by digits or a dash, or -1 if that is not at `at`."""
    stop = at + 2 if peek(data, at + 1, end) == _DASH else skip_digits(data, at + 1, end)
    return stop if peek(data, at, end) == _SPACE and stop > at + 1 else -1


@helper
def _read_time(data: Bytes, at: int, end: int) -> int:
    """The microseconds since 1970 of the `_STAMP` at `at`, or `NO_TIME`."""
    if at + len(_STAMP) > end:
        return NO_TIME
    fits = True
    for place in range(len(_STAMP)):
        byte, wanted = signed(data[at + place]), _STAMP[place]
        is_digit = (byte >= _ZERO) & (byte <= _ZERO + 9)
        fits &= is_digit if wanted == _ZERO else (byte == wanted) | (wanted == _ANY)
    name = 0
    for place in range(at + 4, at + 7):
        name = (name << 8) | data[place] | LOWER_CASE
    month = 0
    while month < len(_MONTHS) and _MONTHS[month] != name:
        month += 1
    year = 100 * two_digits(data, at + 8) + two_digits(data, at + 10)
    hour, minute = two_digits(data, at + 13), two_digits(data, at + 16)
    second, sign = two_digits(data, at + 19), data[at + 22]
    day = day_number(year, month + 1, two_digits(data, at + 1))
    fits &= (day != NO_TIME) & ((sign == _PLUS) | (sign == _DASH))
    if not (fits and hour < 24 and minute < 60 and second <= 60):
        return NO_TIME
    zone = 60 * two_digits(data, at + 23) + two_digits(data, at + 25)
    minutes = (day * 24 + hour) * 60 + minute + (zone if sign == _DASH else -zone)
    return (minutes * 60 + second) * 1_000_000
