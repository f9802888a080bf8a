"""Temporal values: against Python's own, whole columns against single rows, and storing them."""

import datetime
import itertools
import random
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import pytest

import longtail as lt
from longtail.graph.query.evaluate import evaluator
from tests.graph.making import rows

OSLO = ZoneInfo("Europe/Oslo")
SPAN = "duration({years: 12.5, months: 5.5, days: 14.5, hours: 16.5, minutes: 12.5, seconds: 70.5, nanoseconds: 3})"


def text_of(expression):
    return rows(lt.Graph().cypher(f"RETURN toString({expression})"))[0][0]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (SPAN, "P12Y11M29DT33H58M13.500000003S"),
        (f"date('1984-10-11') + {SPAN}", "1997-10-11"),
        (f"date('1984-10-11') - {SPAN}", "1971-10-12"),
        (f"{SPAN} + localtime('12:31:14.000000001')", "22:29:27.500000004"),
        (f"time('12:31:14+01:00') - {SPAN}", "02:33:00.499999997+01:00"),
        (f"localdatetime('1984-10-11T12:31:14') + {SPAN}", "1997-10-11T22:29:27.500000003"),
        ("date('2020-01-31') + duration('P1M')", "2020-02-29"),
        ("date('2020-01-02') - duration('PT23H59M59.5S')", "2020-01-02"),
        ("datetime('2021-03-27T12:00[Europe/Oslo]') + duration('P1D')", "2021-03-28T12:00:00+02:00[Europe/Oslo]"),
        ("datetime('2021-03-27T12:00[Europe/Oslo]') + duration('PT24H')", "2021-03-28T13:00:00+02:00[Europe/Oslo]"),
        ("datetime('2021-03-28T02:30[Europe/Oslo]')", "2021-03-28T03:30:00+02:00[Europe/Oslo]"),
        ("datetime('2021-10-31T02:30[Europe/Oslo]')", "2021-10-31T02:30:00+02:00[Europe/Oslo]"),
        ("datetime.truncate('hour', datetime('2021-10-31T02:30+01:00[Europe/Oslo]'))", "2021-10-31T02:00:00+01:00[Europe/Oslo]"),
        ("datetime('+12021-07-01T00:00[Europe/Oslo]')", "+12021-07-01T00:00:00+02:00[Europe/Oslo]"),
        ("datetime({epochMillis: -1, timezone: '+01:00'})", "1970-01-01T00:59:59.999+01:00"),
        ("localdatetime('1996-07-04 00:00:00.000')", "1996-07-04T00:00:00"),
        ("date('2015-Q2-60')", "2015-05-30"),
        ("date('-0001-12-31') + duration('P1D')", "0000-01-01"),
        ("duration('P12Y5M14DT16H13M10.000000001S') / 2", "P6Y2M22DT13H21M8S"),
        ("0.5 * duration('P1D') - duration('PT0.3S')", "PT11H59M59.7S"),
        ("-duration('-P1M-2D')", "P1M-2D"),
        ("date('2020-03-01') - date('2020-02-01')", "P29D"),
        ("datetime('2020-03-02T00:00Z') - datetime('2020-03-01T00:00+01:00')", "PT25H"),
        ("datetime('2020-01-01T01:00+01:00') = datetime('2020-01-01T00:00Z')", "true"),
        ("duration('PT25H') > duration('P1D')", "true"),
        ("date() = date.statement() AND datetime.transaction() <= datetime.realtime()", "true"),
        ("datetime({timezone: 'Asia/Tokyo'}).offset", "+09:00"),
        ("datetime().epochMillis = timestamp()", "true"),
        ("date({year: null})", None),
        ("time.realtime(null)", None),
    ],
)  # fmt: skip
def test_what_the_suite_leaves_out(expression, expected):
    assert text_of(expression) == expected


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("date('2021-02-29')", "the day must be from 1 to 28"),
        ("date('03/04/2021')", "is not a date. Write one as '2020-07-21'"),
        ("date('2021-02-03T04:05')", r"date\(datetime\(text\)\)"),
        ("date({year: 2021, week: 53})", "from 1 to 52"),
        ("date({year: 2021, day: 3})", "the month is missing"),
        ("date({year: 2021, month: 1, week: 3})", "both the month and the week"),
        ("date({year: 2021, hour: 3})", "no component 'hour'"),
        ("localtime({time: time(), millisecond: 1, microsecond: 1000})", "from 0 to 999 "),
        ("datetime('2021-07-01T00:00+01:00[Europe/Oslo]')", "offset in Europe/Oslo is not"),
        ("datetime({year: 2021, timezone: '../zones'})", "is no time zone"),
        ("time(date())", "a time cannot be made of a date"),
        ("date.truncate('hour', datetime())", "cannot be truncated"),
        ("date().hour", "no component 'hour'"),
        ("date() + 1", "Add or subtract a duration"),
        ("'on ' + date()", "use toString"),
        ("date('+999999999-12-31') + duration('P1D')", "a year must be"),
        ("duration('P')", "is not a duration"),
        ("duration('P1D') / 0", "divided by zero"),
        ("duration('P1D') * 1e300", "64 bits"),
    ],
)
def test_mistakes(expression, words):
    with pytest.raises(lt.ProgramError, match=words):
        text_of(expression)


@pytest.mark.parametrize("other", ["'2020-01-01'", "localdatetime('2020-01-01')", "time()"])
def test_different_types_are_unequal_and_have_no_order(other):
    query = f"""CREATE (n {{day: date('2020-01-01')}}) WITH n MATCH (m) WITH m.day AS day
        RETURN day = {other}, day <> {other}, day <= {other}, day IN [{other}, day]"""
    (row,) = lt.Graph().cypher(query).to_pylist()
    assert list(row.values()) == [False, True, None, True]


@pytest.mark.parametrize(
    ("test", "advice"),
    [
        ("n.day = '2020-01-01'", "date"),
        ("n.text > date() - duration('P7D')", "date"),
        ("n.day < n.local", "date"),
        ("n.text = n.day", "date"),
        ("$zoned > n.local", "datetime"),
    ],
)
def test_a_column_that_can_never_match_is_refused(test, advice):
    local = datetime.datetime(2020, 1, 1)
    graph = having(day=[local.date()], text=["2020-01-01"], local=[local])
    with pytest.raises(lt.ProgramError, match=rf"cannot match it.* as {advice}\(\) does"):
        graph.cypher(f"MATCH (n) WHERE {test} RETURN n", {"zoned": local.replace(tzinfo=OSLO)})


@pytest.mark.parametrize(
    "days",
    [
        ("31/01/2025", "01/02/2025", "02/02/2025"),
        ("12/31/24 9:00 PM", "1/1/25 8:00 AM", "1/1/25 10:00 AM"),
        ("31.01.2025", "1.2.2025", "2.2.2025"),
        ("Jan 31, 2025", "Feb 1, 2025", "Feb 2, 2025"),
        ("2025/1/9", "2025/1/10", "2025/1/11"),
        ("2025-10-26T02:20+02:00", "2025-10-26T02:10+01:00", "2025-10-26T02:30+01:00"),
    ],
)
def test_dates_that_sort_wrongly_as_text_are_refused_and_the_advice_mends_them(write, days):
    rows = "".join(f'{at},{at + 1},"{day}"\n' for at, day in enumerate(days))
    as_text = lt.Graph.read(write(f"from,to,day\n{rows}"), directed=True)
    as_times = lt.Graph.read(write(f"from,to,day:datetime\n{rows}"), directed=True)
    for query, expected in {
        "(a)-[e]->()-[f]->() WHERE e.day < f.day RETURN a.id ORDER BY a.id": [0, 1],
        "(a)-[rs*2]->() WHERE rs[0].day < rs[1].day RETURN a.id ORDER BY a.id": [0, 1],
        "(a)-[e]->() WITH a, e.day AS day RETURN a.id ORDER BY day": [0, 1, 2],
        "()-[e]->() WITH min(e.day) AS day MATCH (a)-[{day: day}]->() RETURN a.id": [0],
    }.items():
        with pytest.raises(lt.ProgramError, match=r"does not sort as its times do.* :datetime"):
            as_text.cypher(f"MATCH {query}")
        assert as_times.cypher(f"MATCH {query}")["a.id"].to_pylist() == expected
    with pytest.raises(lt.ProgramError, match="does not sort"):
        as_text.gremlin("g.E().order().by('day')")
    texts = as_text.cypher("MATCH ()-[e]->() RETURN toString(e.day) AS day ORDER BY day")
    assert texts["day"].to_pylist() == sorted(days)


@pytest.mark.parametrize(
    "texts",
    [
        ["2025-02-01", "2025-01-31 10:00", "2025-01-31 09:00:30", "n/a"],
        ["2025/02/01", "2025/01/31"],
        ["1.2.10", "1.10.2"],
        ["10.11.12.13", "10.10.10.10"],
        ["May 5 Cafe", "March 8 Bar"],
    ],
)
def test_other_texts_are_ordered_as_texts(texts):
    found = having(text=texts).cypher("MATCH (n) RETURN n.text AS text ORDER BY text")
    assert found["text"].to_pylist() == sorted(texts)


def test_a_header_of_dates_asks_which_comes_first(write):
    path = write("from,to,day:date\n1,2,01/02/2025\n2,3,\n")
    with pytest.raises(lt.InputError, match="--time-format day-first or"):
        lt.Graph.read(path)
    found = lt.Graph.read(path, time_format="day-first").cypher("MATCH ()-[e]->() RETURN e.day")
    assert found["e.day"].to_pylist() == [datetime.date(2025, 2, 1), None]


def test_a_column_refuses_the_components_of_another_type():
    graph = having(day=[datetime.date(2020, 1, 1)] * 2)
    with pytest.raises(lt.ProgramError, match="a date has no component 'nanoseconds'"):
        graph.cypher("MATCH (n) RETURN n.day.nanoseconds")


def moments(count, seed):
    """Instants in UTC, of which many are near a change of the clocks or the end of a month."""
    draw = random.Random(seed)
    starts = [
        (2021, 3, 27),
        (2021, 10, 30),
        (2020, 1, 30),
        (2020, 12, 30),
        (1969, 12, 30),
        (2100, 3, 27),
    ]
    return [
        datetime.datetime(*draw.choice(starts), tzinfo=datetime.UTC)
        + datetime.timedelta(minutes=30 * draw.randrange(150), microseconds=draw.choice([0, 250_001]))
        for _ in range(count)
    ]  # fmt: skip


def having(**columns):
    count = len(next(iter(columns.values())))
    return lt.Graph.from_tables([], pa.table({"id": range(count), **columns}))


def test_components_and_sums_are_pythons():
    local = [each.astimezone(OSLO) for each in moments(200, 1)]
    query = """MATCH (n) WITH n.t AS t, n.t + duration('P3D') AS later ORDER BY n.id
        RETURN t.year, t.month, t.day, t.weekYear, t.week, t.dayOfWeek, t.ordinalDay, t.hour,
            t.microsecond, t.offsetSeconds, date(t), date(later), t + duration('PT30H')"""
    found = rows(having(t=local).cypher(query))
    assert [(*row[:-1], row[-1].astimezone(datetime.UTC)) for row in found] == [
        (
            *(t.year, t.month, t.day, *t.isocalendar(), t.timetuple().tm_yday, t.hour),
            *(t.microsecond, t.utcoffset().seconds, t.date(), t.date() + datetime.timedelta(3)),
            t.astimezone(datetime.UTC) + datetime.timedelta(hours=30),
        )
        for t in local
    ]


def columns(seed):
    times = [*moments(24, seed), None]
    spans = [each and each - times[0] for each in times]
    zoned, local = (
        pa.array(times, pa.timestamp("us", "UTC")),
        pa.array([each and each.replace(tzinfo=None) for each in times], pa.timestamp("us")),
    )
    offsets = [t and t.astimezone(OSLO).isoformat() for t in times]
    return {
        "utc": zoned,
        "oslo": zoned.cast(pa.timestamp("ns", "Europe/Oslo")),
        "west": zoned.cast(pa.timestamp("s", "-03:30"), safe=False),
        "local": local,
        "day": local.cast(pa.date32()),
        "clock": local.cast(pa.time64("ns")),
        "span": pa.array(spans, pa.duration("us")),
        "offsets_text": offsets,
        "local_text": [t and t.replace(tzinfo=None).isoformat(" ") for t in times],
        "day_text": [t and t.date().isoformat() for t in times],
    }


INSTANTS = ["n.utc", "n.oslo", "n.west", "n.local", "n.day", "n.clock", "datetime(n.offsets_text)"]
DATED = [each for each in INSTANTS if each != "n.clock"]
SPANS = ["n.span", "duration.between(n.day, n.utc2)"]
CONSTANTS = ["duration('P1M1D')", "duration('P-1DT-25H-0.000000001S')"]
ON_COLUMNS = [
    *(f"{a}.{name}" for a in DATED for name in ("year", "quarter", "week", "dayOfQuarter")),
    *(f"{a}.{name}" for a in INSTANTS[:3] for name in ("hour", "epochMillis", "offsetMinutes")),
    *(f"({a}).{name}" for a in SPANS for name in ("years", "days", "minutes", "secondsOfMinute", "milliseconds")),
    *(f"{a} {sign} {b}" for a in INSTANTS for sign in "+-" for b in (*SPANS, *CONSTANTS)),
    *(f"{a} {sign} {b}" for a in SPANS for sign in ("+", "-", "=", "<=") for b in (*SPANS, *CONSTANTS)),
    *(f"n.{a} {sign} n.{a}2" for a in ("oslo", "local", "day", "clock") for sign in ("-", "<", "=")),
    *(f"{a} {sign} {b}" for a in ("n.oslo", "n.west", INSTANTS[-1]) for sign in ("-", ">=", "<>")
        for b in ("n.utc2", "datetime('2021-03-28T01:00:00.000000001Z')")),
    *(f"duration.{name}({a}, {b})" for name in ("between", "inMonths", "inDays", "inSeconds")
        for a, b in itertools.product(INSTANTS[1:], ["n.oslo2", "n.day2", "localtime('02:30')"])),
    *(f"{kind}({a})" for kind in ("date", "localdatetime", "datetime") for a in DATED),
    *(f"datetime.truncate('{unit}', {a})" for unit in ("weekYear", "month", "day", "hour") for a in DATED),
    "datetime({epochMillis: n.utc.epochMillis})", "datetime({epochSeconds: -n.utc.epochSeconds})",
    "localtime(n.oslo)", "date(n.day_text)", "datetime(n.local_text)", "localdatetime(n.local_text)",
]  # fmt: skip


def test_whole_columns_give_what_rows_do(monkeypatch):
    graph = having(**columns(2), **{f"{k}2": each for k, each in columns(3).items()})
    shown = ", ".join(f"toString({each})" for each in ON_COLUMNS)
    query, by_row, apply = (
        f"MATCH (n) RETURN [{shown}] ORDER BY n.id",
        set(),
        evaluator.apply_by_row,
    )

    def noting(name, columns, context, *, count):
        by_row.update([name] * (count > 1))
        return apply(name, columns, context, count=count)

    monkeypatch.setattr(evaluator, "apply_by_row", noting)
    found = rows(graph.cypher(query))
    assert by_row <= {"cypher.tostring", "list"}
    monkeypatch.setattr(evaluator, "apply_vectorised", lambda *_: None)
    for (fast,), (slow,) in zip(found, rows(graph.cypher(query)), strict=True):
        assert dict(zip(ON_COLUMNS, fast, strict=True)) == dict(zip(ON_COLUMNS, slow, strict=True))


@pytest.mark.parametrize("sign", ["=", "<", ">="])
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("oslo", "datetime('2021-03-28T01:00Z') - duration('P7D')"),
        ("west", "datetime('2021-03-28T01:00:00.5Z')"),
        ("oslo", "datetime('+99999-01-01')"),
        ("day", "date('2021-03-28')"),
        ("clock", "localtime('12:00')"),
        ("span", "duration('P1D')"),
        ("span", "duration('PT0S')"),
    ],
)
def test_an_index_finds_what_a_filter_does(name, value, sign):
    graph = having(**columns(4))
    query = f"MATCH (n) {{}} WHERE n.{name} {sign} {value} RETURN n.id ORDER BY n.id"
    assert rows(graph.cypher(query.format(""))) == rows(graph.cypher(query.format("WITH n SKIP 0")))
    plan = graph.explain(query.format(""), language="cypher")
    assert "1 indexed test" in plan or "Nothing in this graph" in plan or "P1D')" in value


def test_sorting_grouping_and_aggregates():
    graph = having(t=["2020-01-01T03:00+05:00", "2020-01-01T00:00Z", "2020-01-01T01:00+01:00"])
    query = "MATCH (n) WITH datetime(n.t) AS t, count(*) AS c ORDER BY t DESC RETURN toString(t), c"
    assert rows(graph.cypher(query)) == [
        ("2020-01-01T00:00:00Z", 2),
        ("2020-01-01T03:00:00+05:00", 1),
    ]
    query = """UNWIND ['P1M', 'P1D', 'PT3H', null] AS text WITH duration(text) AS d
        RETURN toString(sum(d)), toString(avg(d)), toString(max(d)), avg(d).days"""
    assert rows(graph.cypher(query)) == [("P1M1DT3H", "P10DT12H29M42S", "P1M", 10)]


STORED = [
    ["date('2020-01-02')", "date('+20200-01-02')"],
    ["localtime('01:02')", "localtime('01:02:03.000000004')"],
    ["time('01:02+03:00')", "time('01:02:03.000000004Z')"],
    ["localdatetime('0001-01-01')", "localdatetime('2020-01-02T03:04:05.000000006')"],
    ["datetime('2020-01-02T03:04+01:00')", "datetime('2020-01-02T03:04:05.000000006-02:03:04')"],
    ["datetime('2020-01-02T03:04[Europe/Oslo]')", "datetime('2020-01-02T03:04[Asia/Tokyo]')"],
    ["duration('PT1H')", "duration('P1M-2DT0.000000003S')", "duration('PT9999999999999S')"],
    ["date('2020-01-02')", "duration('P1D')", "'text'"],
]


@pytest.mark.parametrize("values", STORED)
def test_every_value_is_stored_whole(values, tmp_path):
    read = "MATCH (n) RETURN toString(n.one), [each IN n.all | toString(each)] ORDER BY n.id"
    texts = list(map(text_of, values))
    expected = [(each, texts[: at + 1]) for at, each in enumerate(texts)]
    with lt.Graph.open(tmp_path / "live") as graph:
        for at, each in enumerate(values):
            graph.cypher(
                f"CREATE ({{id: {at}, one: {each}, all: [{', '.join(values[: at + 1])}]}})"
            )
        assert rows(graph.cypher(read)) == expected
        graph.save(tmp_path / "saved")
    with lt.Graph.open(tmp_path / "live") as graph:
        for each in (graph, lt.Graph.read(tmp_path / "saved")):
            assert rows(each.cypher(read)) == expected
            assert rows(each.cypher(f"MATCH (n {{id: 0, one: {values[0]}}}) RETURN n.id")) == [(0,)]


@pytest.mark.parametrize(
    "value",
    [
        datetime.date(1, 1, 1),
        datetime.time(1, 2, 3, 4),
        datetime.datetime(9999, 12, 31, 1, 2, 3, 4),
        datetime.datetime(2021, 10, 31, 2, 30, tzinfo=OSLO, fold=1),
        datetime.datetime(2020, 1, 2, tzinfo=datetime.timezone(datetime.timedelta(hours=-3))),
        datetime.timedelta(days=-2, microseconds=1),
        pd.Timestamp("2020-01-02T03:04:05.000000006Z"),
        pd.Timedelta(-1001, "ns"),
    ],
)
def test_pythons_values_come_back(value):
    ((found, both),) = rows(lt.Graph().cypher("RETURN $x, [$x, 1]", {"x": value}))
    assert str(found) == str(both[0]) == str(value)


def test_results_that_arrow_has_no_type_for():
    query = """UNWIND ['+01:00', '+02:00'] AS zone RETURN datetime('2020-01-02T03:00' + zone) AS t,
        time('03:00' + zone) AS clock, duration('P1M2DT3S') AS span"""
    found = lt.Graph().cypher(query).to_pydict()
    assert [each.isoformat()[11:] for each in found["t"]] == ["03:00:00+01:00", "03:00:00+02:00"]
    assert (found["clock"][0], tuple(found["span"][0])) == ("03:00+01:00", (1, 2, 3 * 10**9))
    plain = lt.Graph().cypher(query, stream=True).read_all().to_pydict()
    assert ([each.hour for each in plain["t"]], plain["span"][0]) == ([2, 1], "P1M2DT3S")


def test_a_procedure_gets_pythons_values():
    seen = []
    lt.procedure("test.times")(lambda given: seen.extend(given))
    lt.Graph().cypher("CALL test.times([date('2020-01-02'), duration('P7D'), duration('P1M')])")
    assert seen == [datetime.date(2020, 1, 2), datetime.timedelta(7), "P1M"]


def test_a_file_gives_a_duration_its_unit(tmp_path):
    texts = ["PT0S", "PT100S", "PT-0.05S", "PT90.000000001S", None]
    query = "UNWIND $texts AS text RETURN 1, duration(text)"
    lt.Graph().cypher(query, {"texts": texts}, output=tmp_path / "spans.csv")
    assert (tmp_path / "spans.csv").read_text().split()[1:] == [f"1,{t or ''}" for t in texts]
