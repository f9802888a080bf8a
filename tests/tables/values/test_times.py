import contextlib
import itertools
from datetime import UTC, date, datetime, timedelta

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import longtail as lt
from longtail.tables.table import Batch
from longtail.tables.values import times
from longtail.tables.values.iso_times import parse_iso

MOMENT = datetime(2026, 3, 25, 14, 5, tzinfo=UTC)
SECONDS = int(MOMENT.timestamp())


def parse(*batches, time_format=None, skip=False):
    """Read batches of one column as one, to seconds."""
    made = [
        Batch({"t": pa.array(values)}, lambda row: f"line {row + 2}", skip) for values in batches
    ]
    readings = [times.read_times(batch, "t", time_format) for batch in made]
    chosen = times.settle("t", readings)
    return [value / 1e6 for each in readings for value in each.get(chosen, each.get(times.CERTAIN))]


@pytest.mark.parametrize(
    "value",
    [
        "2026-03-25 14:05:00",
        "2026-03-25T14:05Z",
        "2026-03-25T19:35:00+05:30",
        "2026-03-25 09:05:00.000000000 -0500",
        "2026/3/25 14:05 UTC",
        "25/03/2026 14:05",
        "3/25/26 2:05 PM",
        "25.03.2026 14.05.00",
        "25 March 2026, 14:05",
        "Mar 25, 2026 2:05:00 pm",
        "Wed, 25 Mar 2026 14:05:00 GMT",
        "[25/Mar/2026:15:05:00 +0100]",
        "20260325140500",
        str(SECONDS),
        f"{SECONDS}.0",
        SECONDS * 1000,
        SECONDS * 10**9,
        MOMENT,
        MOMENT.replace(tzinfo=None),
    ],
)
def test_spellings(value):
    assert parse([value]) == [SECONDS]


def test_dates_and_mixed_spellings():
    assert parse([date(1970, 1, 2)]) == [86_400]
    assert parse(["5", "2026-03-25 14:05", "1:00"], skip=True) == [SECONDS, 3600]
    assert parse(["1970-01-02", "1970-01-01T01:00:00+01:00", "1 jan 1970 12:01 am"]) == [
        86_400,
        0,
        60,
    ]


def test_day_or_month_first_is_settled_by_the_whole_column():
    assert parse(["02/01/1970"], ["13/01/1970"]) == [86_400, 12 * 86_400]
    assert parse(["01/02/1970"], ["01/13/1970"]) == [86_400, 12 * 86_400]
    with pytest.raises(lt.InputError, match="--time-format day-first or"):
        parse(["02/01/1970"], ["03/01/1970"])
    with pytest.raises(lt.InputError, match="Some dates"):
        parse(["13/01/1970"], ["01/13/1970"])
    for time_format in ("day-first", "%d/%m/%Y"):
        assert parse(["02/01/1970"], time_format=time_format) == [86_400]


def test_spreadsheet_days_are_not_taken_for_seconds():
    with pytest.raises(lt.InputError, match="excel"):
        parse(["46106.5"])
    assert parse(["46106.5"], time_format="excel") == [SECONDS - 7500]


@pytest.mark.parametrize("bad", ["soon", "", "2026-02-30 10:00", "2026-03-01 25:61", "nan", None])
def test_an_unreadable_time_is_a_broken_row(bad):
    values = ["1970-01-01 00:00:05", bad]
    with pytest.raises(lt.InputError, match=r"line 3: .*--time-format"):
        parse(values)
    assert parse(values, skip=True) == [5]


def test_gaps():
    gaps = ["30m", "1800s", "0.5 hours", "29min 60s", "1800000ms", timedelta(minutes=30)]
    assert {times.parse_gap(gap) for gap in gaps} == {1800 * 10**6}
    for gap in ("30", 30, "-5m", "5mo", "soon"):
        with pytest.raises(lt.OptionError, match="--gap"):
            times.parse_gap(gap)


@pytest.mark.parametrize(
    ("value", "pattern"),
    [
        ("260325140500", "%y%m%d%H%M%S"),
        (260325140500.0, "%y%m%d%H%M%S"),
        (2603251405, "%y%m%d%H%M"),
        ("250320261405", "%d%m%Y%H%M"),
        (3252026140500, "%m%d%Y%H%M%S"),
    ],
)
def test_digits_that_are_a_date_or_a_count_are_asked_about(value, pattern):
    with pytest.raises(lt.InputError, match=f"--time-format '{pattern}'"):
        parse([value])
    assert parse([value], time_format=pattern) == [SECONDS]


def test_one_odd_row_does_not_turn_dates_into_counts():
    with pytest.raises(lt.InputError, match="%y%m%d%H%M%S"):
        parse([0], [260325140500])
    for batches in ([[20260325, 0]], [[20260325], [20260231]]):
        with pytest.raises(lt.InputError, match="Some numbers"):
            parse(*batches)
    assert parse([202603251405, 0], time_format="compact", skip=True) == [SECONDS]
    assert parse([20260325, 0], time_format="s") == [20260325, 0]


def test_a_count_that_spells_a_date_by_chance_is_a_count():
    assert parse([1709251200], [1709251299]) == [1709251200, 1709251299]


@pytest.mark.parametrize(
    "value",
    [
        202603251405,
        20260325140500000,
        "Wed Mar 25 14:05:00 2026",
        "Wed Mar 25 15:05:00 +0100 2026",
        "[Wed Mar 25 14:05:00.000000 2026]",
        "25-Mar-26 14:05",
    ],
)
def test_more_spellings(value):
    assert parse([value]) == [SECONDS]


@pytest.mark.parametrize(
    ("earlier", "later", "minutes"),
    [
        ("Mar  1 10:01:00", "Mar  1 10:30:00", 29),
        ("1 Mar 10:59", "1 Mar 11:00", 1),
        ("03/25 10:01:00", "03/25 11:01:00", 60),
        ("Dec 31 23:59:00", "Jan  1 00:01:00", 2),
        ("Feb 28 23:59:00", "Mar  1 00:01:00", 2),
        ("Feb 29 23:59:00", "Mar  1 00:01:00", 2),
        ("Jun 30 23:59:00", "Jul  1 00:01:00", 2),
    ],
)
def test_times_with_no_year(earlier, later, minutes):
    for batches in ([[earlier, later]], [[earlier], [later]]):
        first, second = parse(*batches)
        assert second - first == 60 * minutes


def test_a_year_of_two_digits_may_stand_first():
    with pytest.raises(lt.InputError, match="--time-format year-first"):
        parse(["26/03/25 14:05"])
    assert parse(["26/03/25 14:05", "26-03-25 14:05"], time_format="year-first") == [SECONDS] * 2
    assert parse(["25/03/26 14:05"], ["31/03/26 14:05"])[0] == SECONDS


def by_arrow(text):
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with contextlib.suppress(pa.ArrowInvalid):
            return text.cast(kind).cast(pa.int64())


ZONES = ["", "Z", "+00:00", "+05:30", "-23:59"]


@given(st.lists(st.datetimes(), min_size=1), st.sampled_from(" T"), st.sampled_from(ZONES))
def test_the_usual_form_is_read_as_arrow_reads_it(moments, mark, zone):
    text = pa.array([each.isoformat(mark) + zone for each in moments], pa.large_string())
    assert parse_iso(text) == by_arrow(text)


@pytest.mark.parametrize("zone", ZONES)
def test_nanoseconds_are_cut_to_microseconds(zone):
    def times(*fractions):
        return pa.array(
            [f"1969-12-31T23:59:59.{each}{zone}" for each in fractions], pa.large_string()
        )

    found = parse_iso(times("123456999", "0000019", "5"))
    assert found == by_arrow(times("123456", "000001", "5"))
    assert parse_iso(times("12345678x")) is parse_iso(times("1234567890")) is None


@pytest.mark.parametrize("whole", ["2024-02-29T23:59:59.123450Z", "2024-02-29T23:59:59.12-13:45"])
def test_the_usual_form_takes_nothing_that_arrow_refuses(whole):
    taken = 0
    for at, mark in itertools.product(range(len(whole) + 1), ["", *"01234569:+-/.TZ é"]):
        for changed in (whole[:at] + mark + whole[at + 1 :], whole[:at] + mark):
            text = pa.array([whole, changed], pa.large_string())
            taken += (found := parse_iso(text)) is not None
            assert found is None or found == by_arrow(text), changed
    assert taken > 100
