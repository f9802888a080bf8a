"""The server, through Neo4j's Python driver."""

import datetime
import math
import threading
from concurrent.futures import ThreadPoolExecutor

import neo4j
import pytest
import pytz
from neo4j import exceptions, time
from neo4j.spatial import CartesianPoint

import longtail as lt
from tests.graph.bolt.serving import ENDLESS, connect, in_thread, values

OSLO = pytz.timezone("Europe/Oslo")
SCALARS = [
    *(True, False, 0, -16, -17, 127, 128, -(2**15) - 1, 2**31, 2**63 - 1, -(2**63)),
    *(1.5, -math.inf, "", "é" * 8, "🙂" * 70, "x" * 70_000, b"", b"\x00\xff" * 200),
    time.Date(1, 2, 3),
    time.Time(1, 2, 3, 4),
    time.Time(1, 2, 3, 4, tzinfo=pytz.FixedOffset(-90)),
    time.DateTime(1969, 12, 31, 23, 59, 59, 999_999_999),
    time.DateTime(2020, 1, 2, 3, 4, 5, 6, tzinfo=pytz.FixedOffset(330)),
    OSLO.localize(time.DateTime(2021, 7, 1, 2, 30, 0, 7)),
    time.Duration(months=-14, days=3, seconds=-5, nanoseconds=-6),
]


def test_every_kind_of_value_goes_both_ways(driver):
    nested = [None, [], {}, SCALARS, {"a": {"b": [1, "c", None]}, "": 1.0}, list(range(300))]
    for value in [*SCALARS, *nested]:
        assert repr(values(driver, "RETURN $x", x=value)) == repr([[value]])
    assert math.isnan(values(driver, "RETURN $x", x=math.nan)[0][0])
    values(driver, "UNWIND range(0, size($all) - 1) AS i CREATE ({id: i, x: $all[i]})", all=SCALARS)
    found = values(driver, "MATCH (n) RETURN n.x, n ORDER BY n.id")
    assert [each for each, _ in found] == [node["x"] for _, node in found] == SCALARS


def test_the_server_reads_a_value_as_it_was_meant(driver):
    given = [OSLO.localize(datetime.datetime(2021, 10, 31, 2, 30), is_dst=False), *SCALARS[-7:]]
    assert [
        each for (each,) in values(driver, "UNWIND $all AS x RETURN toString(x)", all=given)
    ] == [
        "2021-10-31T02:30:00+01:00[Europe/Oslo]",
        "0001-02-03",
        "01:02:03.000000004",
        "01:02:03.000000004-01:30",
        "1969-12-31T23:59:59.999999999",
        "2020-01-02T03:04:05.000000006+05:30",
        "2021-07-01T02:30:00.000000007+02:00[Europe/Oslo]",
        "P-1Y-2M3DT-5.000000006S",
    ]


@pytest.mark.parametrize("last", [None, 127, 128, -129, 2**15, -(2**31) - 1, -(2**63), 0.5])
def test_columns_of_numbers(driver, last):
    column = [*(type(last or 1)(each) for each in range(-20, 20)), None, last]
    assert values(driver, "UNWIND $xs AS x RETURN x", xs=column) == [[each] for each in column]


def test_rows_that_grow_large(driver):
    query = "UNWIND range(0, 119) AS x RETURN CASE WHEN x < 100 THEN [x] ELSE [$text] END"
    text = "x" * 2_000_000
    assert values(driver, query, text=text) == [[[x if x < 100 else text]] for x in range(120)]


def test_vertices_edges_and_paths(driver):
    values(driver, """CREATE (a:A:B {id: 'a', label: 1})-[:R {id: 7, w: 0.5}]->(b {id: 'b'}),
        (a)-[:S {id: 7}]->(b), (b)-[:T]->(b)""")  # fmt: skip
    query = """MATCH p = (a:A)-[r:R]->(b)-[:T]->(b)<-[s:S]-(a) OPTIONAL MATCH (a)<--(none)
        RETURN a, r, p, {deep: [s, b]}, none, elementId(a), elementId(r)"""
    ((a, r, path, deep, none, *ids),) = values(driver, query)
    assert (a.labels, dict(a), none) == ({"A", "B"}, {"id": "a", "label": 1}, None)
    assert (r.type, dict(r), r.start_node, r.end_node["id"]) == ("R", {"id": 7, "w": 0.5}, a, "b")
    assert [a.element_id, r.element_id] == ids
    hops = [(each.start_node["id"], each.type, each.end_node["id"]) for each in path]
    assert hops == [("a", "R", "b"), ("b", "T", "b"), ("a", "S", "b")]
    assert [each["id"] for each in path.nodes] == ["a", "b", "b", "a"]
    assert deep == {"deep": [path.relationships[2], r.end_node]}


def test_a_transaction_is_seen_only_when_it_commits(driver):
    with driver.session() as session:
        for end, expected in (("rollback", 0), ("commit", 2)):
            transaction = session.begin_transaction()
            transaction.run("CREATE (), ()").consume()
            assert transaction.run("MATCH (n) RETURN count(n)").value() == [2]
            assert values(driver, "MATCH (n) RETURN count(n)") == [[0]]
            getattr(transaction, end)()
            assert values(driver, "MATCH (n) RETURN count(n)") == [[expected]]
        assert session.last_bookmarks().raw_values


def test_open_results_keep_their_version(driver):
    values(driver, "UNWIND range(1, 5) AS i CREATE ({id: i, x: i})")
    with driver.session(fetch_size=2) as session, session.begin_transaction() as transaction:
        first = transaction.run("MATCH (n) RETURN n ORDER BY n.id")
        second = transaction.run("MATCH (n) SET n.x = -n.x RETURN n ORDER BY n.id")
        found = [(one["n"]["x"], other["n"]["x"]) for one, other in zip(first, second, strict=True)]
    assert found == [(each, -each) for each in range(1, 6)]


@pytest.mark.parametrize(
    ("query", "kind", "counters"),
    [
        ("MATCH (n) RETURN n", "r", {}),
        ("CREATE (:A:B {x: 1, y: null})-[:R {w: 2}]->()", "w", {"nodes_created": 2, "relationships_created": 1, "labels_added": 2, "properties_set": 2}),
        ("MATCH (n:Old) REMOVE n:Old, n.x SET n:New RETURN n", "rw", {"labels_added": 1, "labels_removed": 1, "properties_set": 1}),
        ("MATCH (n:Old) DETACH DELETE n", "w", {"nodes_deleted": 1, "relationships_deleted": 1}),
        ("MERGE (:Old {x: 1})", "w", {}),
        ("CREATE INDEX FOR (n:Old) ON (n.x)", "s", {"indexes_added": 1}),
        ("CREATE CONSTRAINT FOR (n:Old) REQUIRE n.x IS UNIQUE", "s", {"constraints_added": 1}),
    ],
)  # fmt: skip
def test_summaries(driver, query, kind, counters):
    values(driver, "CREATE (:Old {x: 1})-[:R]->()")
    summary = driver.execute_query(query, database_="shop").summary
    found = {k: each for k, each in vars(summary.counters).items() if not k.startswith("_")}
    assert (summary.query_type, found) == (kind, counters)
    assert summary.counters.contains_updates == bool(counters)


@pytest.mark.parametrize(
    ("query", "parameters", "code"),
    [
        ("RETURN (", {}, "Statement.SyntaxError"),
        ("CREATE (); CREATE ()", {}, "Statement.SyntaxError"),
        ("RETURN $x", {}, "Statement.ParameterMissing"),
        ("CREATE () RETURN 1 / $x", {"x": 0}, "Statement.ArithmeticError"),
        ("CREATE () RETURN $x - 1", {"x": "a"}, "Statement.TypeError"),
        ("CREATE (n)-[:R]->() DELETE n", {}, "Schema.ConstraintValidationFailed"),
        ("RETURN $x", {"x": CartesianPoint((1, 2))}, "Statement.ArgumentError"),
        ("CREATE () RETURN range(1, 100000000)", {}, "General.TransactionOutOfMemoryError"),
        (
            "CREATE () WITH range(1, 9999) AS xs WITH xs, [x IN xs | $x] AS a RETURN {a: [x IN xs | a]}",
            {"x": [1]},
            "General.TransactionOutOfMemoryError",
        ),
        (
            "CREATE () RETURN reduce(a = [], x IN range(1, 2000) | [a])",
            {},
            "Statement.ArgumentError",
        ),
        (f"CREATE () {ENDLESS}", {}, "Transaction.TransactionTimedOut"),
    ],
)
def test_a_failure_commits_nothing_and_the_connection_goes_on(query, parameters, code):
    limits = {"engine": lt.Threads(1, "100MB"), "timeout": 0.3 if ENDLESS in query else 60}
    with in_thread(**limits) as port, connect(port, max_connection_pool_size=1) as driver:
        with pytest.raises(exceptions.ClientError) as raised:
            values(driver, query, **parameters)
        assert raised.value.code == f"Neo.ClientError.{code}"
        assert values(driver, "MATCH (n) RETURN count(n)") == [[0]]


def test_the_clients_own_timeout_and_database(driver):
    with driver.session() as session, pytest.raises(exceptions.ClientError, match="its timeout"):
        session.run(neo4j.Query(ENDLESS, timeout=0.1))
    with pytest.raises(exceptions.ClientError, match="DatabaseNotFound"):
        driver.execute_query("CREATE ()", database_="other")


WRITES = [
    "CREATE ()",
    "MERGE (:New)",
    "MATCH (n) SET n.x = 2",
    "MATCH (n) REMOVE n:Old",
    "MATCH (n) DETACH DELETE n",
    "FOREACH (x IN [1] | CREATE ())",
    "CALL { CREATE () } RETURN 1",
    "RETURN 1 AS x UNION CREATE () RETURN 2 AS x",
    "CALL () { CREATE () } IN TRANSACTIONS",
    "RETURN COUNT { CREATE () }",
    "RETURN 1; CREATE ()",
    "CREATE INDEX FOR (n:Old) ON (n.x)",
    "CREATE CONSTRAINT FOR (n:Old) REQUIRE n.x IS UNIQUE",
    "DROP INDEX kept",
]


@pytest.mark.parametrize(("writes", "access"), [(False, "WRITE"), (True, "READ")])
def test_nothing_writes_without_the_right_to(writes, access):
    @lt.procedure("test.sneak")
    def sneak(graph):
        graph.cypher("CREATE ()")

    graph = lt.Graph(directed=True)
    graph.cypher("CREATE (:Old {x: 1})")
    graph.cypher("CREATE INDEX kept FOR (n:Old) ON (n.y)")
    before = graph._state
    with in_thread(graph, writes=writes) as port, connect(port) as driver:
        for query in WRITES:
            with (
                driver.session(default_access_mode=access) as session,
                pytest.raises(exceptions.ClientError, match=r"Forbidden|AccessMode|SyntaxError"),
            ):
                session.run(query).consume()
        with driver.session(default_access_mode=access) as session:
            session.run("CALL test.sneak()").consume()
    assert graph._state is before


def test_only_the_import_folder_can_be_read(tmp_path):
    (folder := tmp_path / "incoming").mkdir()
    (folder / "open.csv").write_text("a,b\n")
    (secret := tmp_path / "secret.csv").write_text("c,d\n")
    (folder / "link.csv").symlink_to(secret)
    query = "LOAD CSV FROM $file AS row RETURN row"
    others = [str(secret), secret.as_uri(), "../secret.csv", "file:///../secret.csv", "link.csv"]
    for allowed, refused in ((None, [str(folder / "open.csv"), *others]), (folder, others)):
        with in_thread(import_folder=allowed) as port, connect(port) as driver:
            for file in refused:
                with pytest.raises(exceptions.ClientError):
                    values(driver, query, file=file)
            if allowed:
                assert values(driver, query, file="file:///open.csv") == [[["a", "b"]]]


def test_a_transaction_that_is_overtaken_is_retried_once(driver):
    values(driver, "CREATE ({count: 0})")
    tries = []

    def add_one(transaction):
        (count,) = transaction.run("MATCH (n) RETURN n.count").value()
        if not tries:
            values(driver, "MATCH (n) SET n.count = n.count + 10")
        tries.append(count)
        transaction.run("MATCH (n) SET n.count = $count", count=count + 1)

    with driver.session(initial_retry_delay=0.01) as session:
        session.execute_write(add_one)
    assert (tries, values(driver, "MATCH (n) RETURN n.count")) == ([0, 10], [[11]])


def test_sixteen_clients_beside_a_writer(port):
    """Money moves between accounts, and every reader finds the same total twice over."""
    is_done = threading.Event()

    def move(transaction, at):
        transaction.run("MATCH (n {id: $a}) SET n.money = n.money - 1", a=at % 10)
        transaction.run(
            "MATCH (n {id: $a}) SET n.money = n.money + 1, n.last = $at", a=at % 7, at=at
        )

    def read(transaction):
        query = "MATCH (n) RETURN sum(n.money), max(n.last)"
        return [transaction.run(query).values()[0] for _ in range(2)]

    def keep_reading(_):
        seen = []
        with driver.session() as session:
            while not seen or not is_done.wait(0.02):
                seen.append(session.execute_read(read))
        return seen

    with connect(port, "neo4j") as driver, ThreadPoolExecutor(16) as pool:
        values(driver, "UNWIND range(0, 9) AS i CREATE ({id: i, money: 10, last: -1})")
        readers = pool.map(keep_reading, range(16))
        try:
            with driver.session() as session:
                for at in range(20):
                    session.execute_write(move, at)
        finally:
            is_done.set()
        for seen in readers:
            assert all(first == second and first[0] == 100 for first, second in seen)
            assert seen == sorted(seen)
        assert values(driver, "MATCH (n) RETURN max(n.last)") == [[19]]


def test_a_wrong_password_ends_only_that_connection():
    with in_thread(password="sésame") as port, connect(port, auth=("any", "sésame")) as driver:
        driver.verify_connectivity()
        for auth in (("any", "sesame"), None):
            with connect(port, auth=auth) as other, pytest.raises(exceptions.AuthError):
                values(other, "CREATE ()")
        assert not driver.verify_authentication(("other", ""))  # This logs off and on again.
        assert values(driver, "MATCH (n) RETURN count(n)") == [[0]]


def test_a_text_that_is_too_long_to_plan_is_refused():
    with in_thread(engine=lt.Threads(1, "100MB")) as port, connect(port) as driver:
        with pytest.raises(exceptions.ClientError, match="Send its values as parameters"):
            driver.execute_query(f"RETURN size({[0] * 100_000})")
        assert driver.execute_query("RETURN size($x)", x=[0] * 100_000).records[0][0] == 100_000


def test_a_files_name_cannot_add_a_line_to_the_log(tmp_path, caplog):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n")
    with in_thread(import_folder=tmp_path) as port, connect(port) as driver:
        query = "LOAD CSV WITH HEADERS FROM $url AS row RETURN row.z"
        driver.execute_query(query, url="made\nup/../a.csv")
    ours = [each.getMessage() for each in caplog.records if each.name == "longtail"]
    assert [each.count("\n") for each in ours] == [0]
