"""What can be watched, how its times and types are read, and what is refused."""

import gzip
import io
import itertools
import json
import os
import re
import threading
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import longtail as lt
from longtail.graph.store.queues import NeighbourQueues
from longtail.graph.watching.watcher import Watcher

PAIRS = "MATCH (a)-[e]->(b)-[f]->(c) RETURN a.id AS a, c.id AS c"
ROWS = [{"from": at, "to": at + 1, "time": time} for at, time in enumerate([0, 60, 121, 121])]
TABLE = pa.Table.from_pylist(ROWS)
CSV = "from,to,time\n" + "".join("{from},{to},{time}\n".format(**row) for row in ROWS)
#: The first two edges are just within a minute, and the next two just outside.
FOUND = [(0, 2), (2, 4)]


def watch(source, query=PAIRS, **options):
    return lt.watch(query, source, **{"time": "time", "window": 60, "compiled": False} | options)


def rows(source, query=PAIRS, **options):
    return [tuple(row.values()) for row in watch(source, query, **options).read_all().to_pylist()]


class Dripping(io.RawIOBase):
    """A pipe in which only a few bytes arrive at a time."""

    def __init__(self, data, size):
        self._data, self._size = io.BytesIO(data), size

    def read1(self, _):
        return self._data.read(self._size)


@pytest.fixture
def pipe(monkeypatch):
    def open_pipe(data, size=3):
        stdin = io.TextIOWrapper(io.BytesIO())
        buffer = Dripping(data if isinstance(data, bytes) else data.encode(), size)
        monkeypatch.setattr(
            "sys.stdin", type("Input", (), {"buffer": buffer, "fileno": stdin.fileno})
        )
        return "-"

    return open_pipe


@pytest.mark.parametrize(
    "make",
    [
        lambda: TABLE,
        lambda: ROWS,
        lambda: iter(ROWS),
        lambda: [ROWS[:1], [], ROWS[1:]],
        TABLE.to_pydict,
        lambda: (each.to_pydict() for each in TABLE.to_batches(3)),
        lambda: pd.DataFrame(ROWS),
        lambda: pl.DataFrame(ROWS).lazy(),
        lambda: pl.DataFrame(ROWS).iter_slices(1),
        lambda: pd.read_csv(io.StringIO(CSV), chunksize=3),
        lambda: TABLE.to_reader(1),
        lambda: __import__("duckdb").from_arrow(TABLE),
        lambda: TABLE.rename_columns(["payer", "payee", "time"]),
    ],
)
def test_objects(make):
    assert rows(make()) == FOUND


def test_nested_keys():
    edges = ({key: {"is": value} for key, value in row.items()} for row in ROWS)
    assert rows(edges, time="time.is", source_column="from.is", target_column="to.is") == FOUND


def test_files(write, tmp_path):
    pq.write_table(TABLE, tmp_path / "edges.parquet")
    lines = write("".join(json.dumps(row) + "\n" for row in ROWS), "edges.jsonl")
    packed = write(gzip.compress(CSV.encode()), "edges.csv.gz")
    for path in (write(CSV), lines, packed, tmp_path / "edges.parquet"):
        assert rows(path) == FOUND
    assert rows(write(CSV), where="time < 100") == FOUND[:1]
    bare = write(CSV.partition("\n")[2].replace(",", " "), "edges.txt")
    assert rows(bare, time="3", header=False) == FOUND
    assert watch(write("")).read_all().column_names == ["a", "c"]


@pytest.mark.parametrize("size", [2, 5, 1000])
@pytest.mark.parametrize(
    "text",
    [
        CSV,
        CSV.rstrip(),
        "\ufeff" + CSV.replace("\n", "\r\n").replace(",", ";"),
        CSV.encode("utf-16"),
        CSV.replace("\n", ',"two\nlines, ""quoted"""\n').replace(
            '"two\nlines, ""quoted"""', "note", 1
        ),
        "\n".join(map(json.dumps, ROWS)).replace("\n", "\n\n", 1),
    ],
)
def test_pipes(pipe, text, size):
    assert rows(pipe(text, size)) == FOUND


@pytest.mark.parametrize("text", ["", "from,to,time\n"])
def test_empty_pipes(pipe, text):
    assert rows(pipe(text)) == []


def test_a_row_is_given_before_the_next_dictionary_comes():
    given = threading.Event()

    def edges():
        yield from ROWS[:2]
        assert given.wait(30)
        raise KeyError("the feed broke")

    matches = watch(edges())
    assert next(matches).to_pylist() == [{"a": 0, "c": 2}]
    given.set()
    with pytest.raises(KeyError, match="the feed broke"):
        next(matches)


@pytest.mark.parametrize(
    ("spell", "options"),
    [
        (lambda time: time, {"window": timedelta(minutes=1)}),
        (datetime.isoformat, {}),
        (lambda time: f"{time:%d/%m/%Y %H:%M:%S}", {}),
        (lambda time: f"{time:%b %d %H:%M:%S}", {}),
        (lambda time: int(time.timestamp()), {}),
        (lambda time: str(int(time.timestamp() * 1000)), {}),
        (lambda time: f"{time:%H.%M.%S}", {"time_format": "%H.%M.%S"}),
        (lambda time: (time.minute * 60 + time.second) / 4, {"window": "15"}),
    ],
)
def test_times(spell, options):
    start = datetime(2026, 3, 25, 9)
    edges = [row | {"time": spell(start + timedelta(seconds=row["time"]))} for row in ROWS]
    for source in (edges, [[each] for each in edges]):
        assert rows(source, **{"window": "1m"} | options) == FOUND


def test_floats_are_within_the_window_as_their_difference_says():
    times = [0.1, 0.4, 0.7, 1.0, 1.3, 1.6]
    edges = [{"from": at, "to": at + 1, "time": time} for at, time in enumerate(times)]
    within = [(at, at + 2) for at in range(5) if times[at + 1] - times[at] <= 0.3]
    assert rows(edges, window=0.3) == within
    assert 0 < len(within) < 5


def test_a_stream_whose_dates_are_in_doubt_asks(pipe, write):
    text = "from,to,time\n1,2,01/02/2026\n2,3,02/02/2026\n3,4,25/02/2026\n"
    assert rows(write(text), window="1d") == [(1, 3)]
    with pytest.raises(lt.InputError, match="--time-format day-first"):
        rows(pipe(text), window="1d")
    assert rows(pipe(text), window="1d", time_format="day-first") == [(1, 3)]


LATE = CSV + "9,1,100\n4,5,122\n"


@pytest.mark.parametrize("kind", ["file", "pipe", "json"])
def test_a_late_edge_stops_the_run_after_the_rows_before_it(kind, pipe, write):
    def source():
        if kind == "json":
            return pipe("\n" + pd.read_csv(io.StringIO(LATE)).to_json(orient="records", lines=True))
        return write(LATE) if kind == "file" else pipe(LATE.replace("\n", "\r\n"), size=1)

    found = []
    with pytest.raises(lt.InputError, match=r"line 6: .* out of time order.* --lateness 21 "):
        found.extend((row["a"], row["c"]) for each in watch(source()) for row in each.to_pylist())
    assert found == FOUND
    assert rows(source(), lateness=21) == [*FOUND, (9, 2), (3, 5)]
    assert rows(source(), skip_bad_rows=True) == [*FOUND, (3, 5)]


def test_a_file_has_the_types_of_the_whole_and_a_pipe_those_so_far(pipe, write, monkeypatch):
    monkeypatch.setattr("longtail.graph.watching.events._BATCH_BYTES", 1 << 10)
    text = "from,to,time,n\n" + "1,2,0,5\n" * 999 + "2,x,0,2.5\n"
    query = "MATCH (a)-[e]->(b)-[f]->(c) RETURN a.id, e.n / 2.0"
    assert rows(write(text), query) == rows(pipe(text, 100), query) == [("1", 2.5)] * 999
    assert rows(write(text), "MATCH ()-[e]->() RETURN e.n / 2")[0] == (2.5,)


HALVES = "from,to,time,n,m\n1,2,0,5,2\n2,3,0,2.5,2\n"


@pytest.mark.parametrize(
    "ending",
    [
        "WHERE e.n / 2 > 1 RETURN e.n / 2",
        "WITH e.n + 1 AS more RETURN more / 4",
        "RETURN reduce(sum = 0, r IN [e] | sum + r.n) / size([e, e])",
        "RETURN [x IN [e.n] | x / $two][0]",
        "RETURN 7 / coalesce(e['n'], 1)",
        "WITH {x: e.n} AS map RETURN map.x / 2",
    ],
)
def test_a_stream_never_divides_integers_that_may_be_floats(pipe, write, ending):
    query, given = f"MATCH ()-[e]->() {ending}", {"two": 2}
    expected = lt.Graph.read(write(HALVES), directed=True).cypher(query, given).columns[0]
    expected = [(each,) for each in expected.to_pylist()]
    edges = [{"from": 1, "to": 2, "time": 0, "n": 5}, {"from": 2, "to": 3, "time": 0, "n": 2.5}]
    for stream in (pipe(HALVES), iter(edges), pd.read_csv(io.StringIO(HALVES), chunksize=1)):
        with pytest.raises(lt.InputError, match=r"write toFloat\(e.n\)"):
            next(watch(stream, query, parameters=given))
    advised = re.sub(r"([er]\.n|e\['n'\])", r"toFloat(\1)", query)
    assert rows(pipe(HALVES), advised, parameters=given) == expected
    assert rows(pipe(HALVES.replace(",n,", ",n:float,")), query, parameters=given) == expected
    assert rows(write(HALVES), query, parameters=given) == expected


def test_divisions_that_no_later_float_could_change(pipe):
    query = """MATCH ()-[e]->() RETURN e.n / 2.0, 1.0 * e.n / e.m, toInteger(e.n) / 2,
        reduce(sum = 0.0, r IN [e] | sum + r.n) / 2, CASE WHEN e.n > 3 THEN 5 END / 2"""
    assert rows(pipe(HALVES), query)[0] == (2.5, 2.5, 2, 2.5, 2)
    query = "MATCH ()-[e]->() RETURN 5 / e.m"
    assert rows(pipe(HALVES.replace(",m", ",m:int")), query) == [(2,), (2,)]
    matches = watch((pa.Table.from_pylist([ROWS[0] | {"m": m}]) for m in (2, 2.5)), query)
    assert next(matches).to_pylist() == [{"5 / e.m": 2}]  # Its schema has said so.
    with pytest.raises(lt.InputError, match="toFloat"):
        next(matches)


NOTED = "from,to,time,n,note,tags:string[],offset\nann,bob,0,5,gift,x,1\nbob,ann,0,2.5,rent,y,2\n"
PEOPLE = pa.table(
    {
        "id": ["ann", "bob"],
        "town": ["Oslo", "Rome"],
        "limit": [1, 2],
        "fee": [{"currency": "EUR", "cents": 1}] * 2,
    }
)
UNITS = {"unit": "kg", "units": ["kg"], "box": {"name": "crate", "tare": 1}}


@pytest.mark.parametrize(
    "ending",
    [
        "RETURN toString(e.n)",
        "WHERE toStringOrNull(e.n * 2) ENDS WITH '.0' RETURN a.id",
        "RETURN toStringList([e.n])",
        "RETURN valueType(e.n)",
        "RETURN e.n IS :: FLOAT",
        "RETURN 'paid ' + e.n",
        "RETURN e.n + 1 + $unit",
        "RETURN e.note + e.n",
        "RETURN a.id + e.n",
        "WITH a.town AS town, e.n AS n RETURN town + n",
        "RETURN reduce(all = '', r IN [e] | all + r.n)",
        "RETURN e.n + $units[0]",
        "RETURN e.n + $box.name",
        "RETURN e.n + ['kg'][0]",
        "WITH e, {inner: e.note} AS m WITH e, {outer: m.inner} AS m RETURN e.n + m.outer",
        "RETURN e.n + e.tags[0]",
        "RETURN e.n + a.fee.currency",
        "RETURN e.n + id(a)",
        "RETURN e.n + keys($box)[0]",
        "RETURN e.n + toStringOrNull(e.time)",
        "RETURN e.n + valueType(1)",
        "RETURN e.n + datetime('2020-01-01T00:00Z').timeZone",
    ],
)
def test_a_stream_stops_before_it_spells_a_number_in_two_ways(pipe, write, ending):
    query, given = f"MATCH (a)-[e]->() {ending}", {"parameters": UNITS, "vertices": PEOPLE}
    with pytest.raises(lt.InputError, match=r"line 3 .* write toFloat\(e.n\)"):
        rows(pipe(NOTED), query, **given)
    expected = rows(write(NOTED), query, **given)
    assert len(expected) == 2
    assert rows(pipe(NOTED), re.sub(r"([er]\.n)\b", r"toFloat(\1)", query), **given) == expected
    whole = NOTED.replace("2.5", "2")
    assert rows(pipe(whole), query, **given) == rows(write(whole), query, **given)


@pytest.mark.parametrize("value", ["e.sizes[i]", "e.fee.net", "e.items[i].price"])
def test_numbers_within_lists_and_objects_are_checked_too(value):
    edges = [
        ROWS[0] | {"sizes": [n], "fee": {"net": n}, "items": [{"price": n}]} for n in (5, 2.5, 5)
    ]
    for use, first in (("toString({})", "5.0"), ("{} / 2", 2.5)):
        query = "MATCH ()-[e]->() UNWIND [0] AS i RETURN " + use
        advised, expected = f"toFloat({value})", rows(edges, query.format(value))
        assert expected[0] == (first,)
        with pytest.raises(lt.InputError, match=re.escape(f"write {advised}")):
            rows(iter(edges), query.format(value))
        assert rows(iter(edges), query.format(advised)) == expected


def test_a_column_of_json_may_hold_text(pipe):
    def batch(n):
        boxes = {"name": "crate", "tare": 1}, {"name": "bag", "tare": 0.5}  # Of no one type.
        return "".join(json.dumps(ROWS[0] | {"n": n, "box": box}) + "\n" for box in boxes)

    query = "MATCH ()-[e]->() RETURN e.n + e.box.name"
    matches = watch(pipe(batch(500) + batch(2.5), len(batch(500))), query)
    assert next(matches).column(0).to_pylist() == ["500crate", "500bag"]
    with pytest.raises(lt.InputError, match=r"write toFloat\(e.n\)"):
        next(matches)


def test_a_computed_key_may_name_any_column_of_a_stream(pipe, write):
    spelling = "MATCH ()-[e]->() UNWIND ['n'] AS k RETURN toString(e[k])"
    division = "MATCH ()-[e]->() UNWIND ['n'] AS k RETURN e[k] / 2"
    for query, expected in ((spelling, [("5.0",), ("2.5",)]), (division, [(2.5,), (1.25,)])):
        with pytest.raises(lt.InputError, match=r"write toFloat\(e.n\)"):
            rows(pipe(NOTED), query)
        assert rows(pipe(NOTED), query.replace("e[k]", "toFloat(e[k])")) == expected
        assert rows(write(NOTED), query) == expected


@pytest.mark.parametrize(
    "number",
    [
        "$box.tare",
        "a.fee.cents",
        "e.offset",
        "{k: 1, name: e.note}.k",
        "date('2020-01-01').day",
        "size($units)",
        "[i IN range(0, 0) | [e][i].offset][0]",
    ],
)
def test_a_number_that_stands_beside_text_is_no_text(pipe, write, number):
    query = f"MATCH (a)-[e]->() RETURN e.n + {number}"
    given = {"parameters": UNITS, "vertices": PEOPLE}
    found = rows(pipe(NOTED), query, **given)
    assert found == rows(write(NOTED), query, **given)
    assert found[0] == (6,)


def test_sums_go_on_when_their_integers_become_floats(pipe, write):
    query = """MATCH (a)-[e]->() RETURN e.n + a.limit + size(e.note), 'to ' + a.town,
        reduce(sum = 0, r IN [e] | sum + r.n), toString(e.n > 3), toString(toInteger(e.n)),
        e.n + CASE WHEN e.note = 'gift' THEN 1 ELSE 0 END"""
    found = rows(pipe(NOTED), query, vertices=PEOPLE)
    assert found == rows(write(NOTED), query, vertices=PEOPLE)
    assert found[0] == (10, "to Oslo", 5, "true", "5", 6)


@pytest.mark.parametrize(
    "value",
    [
        "e",
        "p",
        "keys(e)",
        "e {.*}",
        "e['n' + 'ote']",
        "[r IN relationships(p) | properties(r)]",
        "{all: [e]}",
        "CASE WHEN e.time >= 0 THEN e END",
        "reduce(last = null, r IN [e] | r)",
        "[r IN relationships(p) WHERE r.time >= 0]",
        "[type(e), toString(id(e))]",
        "head([e]).note",
    ],
)
def test_every_column_that_a_query_can_see_is_read(write, value):
    edges = write("from,to,time,note,id,label\n1,2,0,gift,e7,PAYS\n")
    query = f"MATCH p = ()-[e]->() WITH {value} AS seen RETURN seen"
    expected = lt.Graph.read(edges, directed=True).cypher(query)
    assert watch(edges, query).read_all().to_pylist() == expected.to_pylist()


def test_other_columns_are_not_read(write):
    edges = write("from,to,time,n:int,Note\n1,2,0,broken,gift\n")
    assert rows(edges, "MATCH (a)-[e]->() RETURN a, e.time")[0][1] == 0
    with pytest.raises(lt.ProgramError, match="is spelt 'Note'"):
        rows(edges, "MATCH ()-[e]->() RETURN e.note")


@pytest.mark.parametrize("test", ["a.id < b.id", "id(a) < id(b)"])
def test_ordered_ids_that_turn_to_text_stop_a_pipe(pipe, write, test):
    text, query = "from,to,time\n9,10,0\n1,x,0\n", "MATCH (a)-->(b) WHERE {} RETURN toString(b.id)"
    with pytest.raises(lt.InputError, match=r"line 3 .* toString\(a.id\)"):
        rows(pipe(text), query.format(test))
    advised = query.format("toString(a.id) < toString(b.id)")
    assert rows(pipe(text), advised) == rows(write(text), query.format(test)) == [("x",)]


def test_integer_ids_stay_their_vertices_when_texts_follow(pipe):
    ids = [-(2**63), 2**63 - 1, 2**32, 0, "x", 2**63, "00"]
    lines = [f"{one},{other},0\n" for one, other in itertools.pairwise([*ids, *ids[:4]])]
    text, query = "from,to,time\n" + "".join(lines), "MATCH (a)-->(b)<--(a) RETURN toString(b.id)"
    assert rows(pipe(text), query) == [(str(each),) for each in ids[1:4] for _ in range(2)]


def test_numbers_that_turn_to_text_stop_a_pipe_only_if_they_are_read(pipe):
    text, query = "from,to,time,n\n1,2,0,5\n2,3,0,n/a\n3,4,0,7\n", "MATCH ()-[e]->() RETURN e.n"
    with pytest.raises(lt.InputError, match=r"line 3: 'n' has held numbers so far, and 'n/a'"):
        rows(pipe(text), query)
    assert rows(pipe(text), query, skip_bad_rows=True) == [(5,), (7,)]
    assert rows(pipe(text.replace(",n\n", ",n:string\n")), query) == [("5",), ("n/a",), ("7",)]
    assert rows(pipe(text)) == [(1, 3), (2, 4)]


@pytest.mark.parametrize("odd", ["n/a", '"1,200.50"', "12 kg"])
def test_amounts_that_one_cell_has_made_text_are_not_compared_as_text(write, odd):
    path = write(f"from,to,time,n\n1,2,0,9\n2,3,0,10\n7,8,0,{odd}\n")
    query, graph = "MATCH (a)-[e]->()-[f]->() WHERE {} RETURN a.id", lt.Graph.read(path)
    for run in (lambda text: watch(path, text).read_all(), graph.cypher):
        with pytest.raises(lt.ProgramError, match="'9' would exceed '10'"):
            run(query.format("e.n < f.n"))
        assert run(query.format("toString(e.n) > toString(f.n)")).to_pylist() == [{"a.id": 1}]
    for ending in ("max(e.n)", "e.n AS n ORDER BY n"):
        with pytest.raises(lt.ProgramError, match="'9' would exceed '10'"):
            graph.cypher(f"MATCH ()-[e]->() RETURN {ending}")
    codes = lt.Graph.from_tables(pa.table({"from": [1, 2], "to": [2, 3], "n": ["9", "10"]}))
    assert codes.cypher("MATCH ()-[e]->() RETURN max(e.n) AS n").to_pylist() == [{"n": "9"}]


def test_json_lines_may_gain_and_lack_keys(pipe):
    edges = [ROWS[0], ROWS[1] | {"note": "gift"}, {"from": 2, "to": "x", "time": 61}]
    text, query = (
        "\n".join(map(json.dumps, edges)),
        "MATCH ()-[e]->()-[f]->() RETURN e.note, f.note",
    )
    assert rows(pipe(text), query) == [(None, "gift"), ("gift", None)]
    with pytest.raises(lt.InputError, match="line 4: this is not a JSON object"):
        rows(pipe(text + "\n{oops\n"))


@pytest.mark.parametrize("size", [3, 60, 1000])
def test_json_values_of_several_types(pipe, size):
    extras = [
        {"n": 1, "tag": {"a": 1}},
        {"n": "2", "tag": {"b": 1}},
        {"n": "n/a"},
        {"n": 4, "tag": 5},
    ]
    edges = [ROWS[0] | {"n": 0}] * 30 + [row | more for row, more in zip(ROWS, extras, strict=True)]
    text, query = "\n".join(map(json.dumps, edges)), "MATCH ()-[e]->() WHERE e.n > 0 RETURN e.n"
    assert rows(pipe(text, size), query, skip_bad_rows=True) == [(1,), (2,), (4,)]


def test_a_property_that_nothing_has_is_warned_of(caplog):
    assert rows(ROWS, "MATCH (a)-[e]->() WHERE e.amuont > 1 OR a.id < e.time * 0 RETURN 1") == []
    assert caplog.messages == ["No edge has the property 'amuont' so far, so it is null."]


def test_rows_from_a_pipe_do_not_wait_for_the_batch_that_is_read_ahead(monkeypatch):
    monkeypatch.setattr("longtail.graph.watching.watcher._LARGE_BATCH", 1)
    reading, writing = os.pipe()
    with open(reading) as stdin, open(writing, "w") as feed:
        monkeypatch.setattr("sys.stdin", stdin)
        print(CSV, end="", file=feed, flush=True)
        with watch("-", engine=lt.Threads(2)) as matches:
            assert next(matches).to_pydict() == {"a": [0, 2], "c": [2, 4]}
            print("4,5,122", file=feed, flush=True)
            assert next(matches).to_pydict() == {"a": [3], "c": [5]}
            feed.close()
            assert list(matches) == []


def test_a_burst_of_matches_comes_in_parts_that_fit_the_memory():
    edges = {"from": range(1, 601), "to": [0] * 600, "time": range(600)}
    query = "MATCH ()-[e]->()<-[f]-() WHERE e.time < f.time RETURN e.time"
    found = watch(edges, query, window=600, engine=lt.Threads(memory="4MB"), compiled=True)
    assert sum(map(len, found)) == 600 * 599 // 2


def test_elements_are_returned_as_by_a_graph(write):
    edges, query = write(CSV), "MATCH p = (a)-[e]->(b:Shop) RETURN a, e, p, b.name"
    people = write("id,label,name\n0,Shop,zero\n1,Shop,one\n2,,two\n3,Shop,three\n", "v.csv")
    expected = lt.Graph.read(edges, people, directed=True).cypher(query)
    assert watch(edges, query, vertices=people).read_all().to_pylist() == expected.to_pylist()


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("MATCH (a)-[*]->(b) RETURN a", "an unbounded path"),
        ("MATCH (a)-[*2..]->(b) RETURN a", "an unbounded path"),
        ("MATCH (a)-[*1..9999999999]->(b) RETURN a", "over 12 edges"),
        ("MATCH (a)-[*1..4]->()-[*1..4]->()-[*1..4]->(b) RETURN a", "combinations of lengths"),
        ("MATCH (a)-->(b) SET a.seen = true", "a write"),
        ("MATCH (a)-->(b) RETURN a, count(b)", "an aggregate"),
        ("MATCH (a)-->(b) RETURN a ORDER BY a.id", "ORDER BY"),
        ("MATCH (a)-->(b) RETURN DISTINCT a", "DISTINCT"),
        ("MATCH (a)-->(b) RETURN a UNION MATCH (a)<--(b) RETURN a", "UNION without ALL"),
        ("MATCH (a)-->(b) RETURN a LIMIT 3", "LIMIT"),
        ("MATCH (a)-->(b) OPTIONAL MATCH (b)-->(c) RETURN c", "OPTIONAL MATCH"),
        ("MATCH (a)-->(b) WHERE NOT (b)-->(a) RETURN a", "a pattern inside an expression"),
        ("MATCH (a)-->(b) RETURN COUNT { (b)-->() }", "a pattern inside an expression"),
        ("MATCH (a)-->(b) CALL { WITH b MATCH (b)-->(c) RETURN c } RETURN c", "CALL"),
        ("MATCH (a)-->(b) CALL db.labels() YIELD label RETURN label", "a procedure"),
        ("MATCH shortestPath((a)-[*..3]->(b)) RETURN a", "a shortest path"),
        ("MATCH (a)-->(b), (c) RETURN c", "a vertex without an edge"),
        ("MATCH (a)-[*0..1]->(b) RETURN a", "a vertex without an edge"),
        ("RETURN 1", "a vertex without an edge"),
        ("UNWIND [1] AS n MATCH (a)-->(b) RETURN n", "UNWIND before MATCH"),
        ("EXPLAIN MATCH (a)-->(b) RETURN a", "EXPLAIN"),
    ],
)
def test_what_cannot_be_watched_is_refused_by_name(query, name):
    with pytest.raises(lt.ProgramError, match=f"{name}.* cannot be watched"):
        watch(ROWS, query)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (ROWS, {"window": "soon"}, "--window must be a duration"),
        (ROWS, {"window": -1}, "from 0 up"),
        (ROWS, {"lateness": "5s"}, "both have a unit"),
        (ROWS, {"time": "when"}, "'when'"),
        (ROWS, {"time": "to", "source_column": "from", "target_column": "to"}, "different columns"),
        ([ROWS[0] | {"time": "2026-03-25"}], {}, "--window needs a unit"),
        ([*ROWS, ROWS[3] | {"time": None}], {}, "row 5: the time is missing"),
        ([ROWS, [{"to": 1, "time": 200}]], {}, "row 5: the vertex id in 'from' is missing"),
        ([(1, 2, 3)], {}, "A stream must give"),
        (3, {}, "Cannot watch a"),
    ],
)
def test_mistakes(source, options, message):
    with pytest.raises(lt.LongtailError, match=message):
        rows(source, **options)


def test_memory_is_flat_when_ids_never_repeat(monkeypatch):
    sizes, steps = [], Watcher._steps

    def measuring(self, arrivals):
        yield from steps(self, arrivals)
        sizes.append((len(self._window), self._vertices.nbytes, self._searcher.queues.nbytes))

    def batches():
        for start in range(0, 100_000, 1000):
            times = np.arange(start, start + 1000)
            yield {"from": [f"payer {n:08}" for n in times], "to": ["shop"] * 1000, "time": times}

    monkeypatch.setattr(Watcher, "_steps", measuring)
    assert rows(batches(), window=5000) == []
    assert sizes[20] == sizes[-1]
    with pytest.raises(lt.TooLargeError, match="Shorten --window"):
        rows(batches(), window=10**6, engine=lt.Threads(memory="2MB"))


def test_a_change_of_zone_loses_no_match():
    times = ["2026-10-25T02:50+02:00", "2026-10-25T02:10+01:00", "2026-10-25T01:20"]
    stream = [
        [{"from": at, "to": at + 1, "time": datetime.fromisoformat(time)}]
        for at, time in enumerate(times)
    ]
    query = PAIRS.replace("RETURN", "WHERE e.time < f.time RETURN")
    assert rows(stream, query, window="1h") == [(0, 2), (1, 3)]


@pytest.mark.parametrize("values", [(True, "n/a"), (1, True), (1, [1])])
def test_a_compared_column_never_turns_to_text_in_silence(values):
    stream = [[{**row, "x": value}] for row, value in zip(ROWS, values, strict=False)]
    with pytest.raises(lt.InputError, match=r"row 2 .* 'x' has held"):
        rows(stream, "MATCH ()-[e]->()-[f]->() WHERE e.x = f.x RETURN 1")
    assert rows(stream) == [(0, 2)]


def test_memory_is_flat_when_small_ids_drift():
    """Each is its own number, so the window moves on from one region of vertices to the next."""
    queues, sizes = NeighbourQueues(["out"], 1 << 18, 1, 1 << 26), []
    ends, keys = np.tile(np.arange(1 << 18, dtype=np.int32), (2, 1)), np.zeros((1, 8192), np.int64)
    with lt.Threads(1).start() as run:
        for gone, new in itertools.pairwise([ends[:, :0], *np.split(ends, 32, axis=1)]):
            queues.update(gone, new, keys, run)
            sizes.append(queues.nbytes)
    assert sizes[-1] < 3 * sizes[0]


@pytest.mark.parametrize("threads", [1, 2])
def test_every_row_before_a_failing_match_is_given(monkeypatch, write, threads):
    monkeypatch.setattr("longtail.graph.watching.events._BATCH_BYTES", 1 << 12)
    monkeypatch.setattr("longtail.graph.watching.watcher._LARGE_BATCH", 10)
    lines = "".join(f"1,2,{at},{int(at != 1500)}\n" for at in range(5000))
    path, found = write(f"from,to,time,parts\n{lines}", "edges.csv"), []
    matches = watch(path, "MATCH ()-[e]->() RETURN e.time / e.parts", engine=lt.Threads(threads))
    with pytest.raises(lt.ProgramError, match="divided by zero"):
        found.extend(each for batch in matches for each in batch.column(0).to_pylist())
    assert found == list(range(1500))


def test_an_error_stops_the_reading_of_dictionaries():
    readers = set()

    def endless():
        for at in itertools.count():
            readers.add(threading.current_thread())
            yield {"from": 1, "to": 2, "time": at}

    with pytest.raises(lt.ProgramError) as kept:
        rows(endless(), "MATCH ()-[e]->() RETURN 1 / (toInteger(e.time) - 5)")
    (reader,) = readers - {threading.current_thread()}
    reader.join(10)
    assert not reader.is_alive(), kept
