"""Transactions, and a folder that several graphs and commands use."""

import pickle
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

import longtail as lt
from tests.cli.running import in_process
from tests.graph.making import rows

TOTAL = "MATCH (n) RETURN sum(n.has)"


def pay(graph, source, target, amount):
    for id, change in ((source, -amount), (target, amount)):
        graph.cypher(
            "MATCH (n {id: $id}) SET n.has = n.has + $change", {"id": id, "change": change}
        )


@pytest.fixture(params=["memory", "disk"])
def bank(request, tmp_path):
    with lt.Graph() if request.param == "memory" else lt.Graph.open(tmp_path / "g") as graph:
        graph.cypher("UNWIND [0, 1, 2] AS id CREATE ({id: id, has: 10})")
        yield graph


def balances(graph):
    return graph.cypher("MATCH (n) RETURN n.has ORDER BY n.id")[0].to_pylist()


def test_other_threads_read_the_earlier_version_without_waiting(bank):
    with ThreadPoolExecutor(1) as pool:
        with bank.transaction():
            pay(bank, 0, 1, 5)
            bank.add_edges([(0, 3)])
            assert (balances(bank), bank.edge_count) == ([5, 15, 10, None], 1)
            assert lt.algorithms.components(bank).num_rows == 4
            assert pool.submit(lambda: (balances(bank), bank.edge_count)).result(30) == (
                [10] * 3,
                0,
            )
        with bank.transaction(read_only=True):
            pool.submit(pay, bank, 1, 2, 15).result(30)
            assert balances(bank) == [5, 15, 10, None]
            with pytest.raises(lt.OptionError, match="read-only"):
                pay(bank, 0, 1, 1)
    assert balances(bank) == [5, 0, 25, None]


def test_what_fails_is_undone(bank):
    with suppress(ZeroDivisionError), bank.transaction():
        pay(bank, 0, 1, 5)
        raise ZeroDivisionError
    with bank.transaction():
        pay(bank, 0, 1, 1)
        with suppress(lt.ProgramError), bank.transaction():
            pay(bank, 0, 2, 2)
            bank.cypher("RETURN 1 / 0")
        with pytest.raises(lt.ProgramError):
            bank.cypher("MATCH (n) SET n.has = 0 RETURN 1 / n.has")
        pay(bank, 1, 2, 3)
    assert balances(bank) == [9, 8, 13]


def test_no_thread_sees_half_a_transaction(bank):
    def work(turn):
        with bank.transaction():
            pay(bank, turn % 3, (turn + 1) % 3, 1 + turn % 3)
        return rows(bank.cypher(TOTAL))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(60))) == [[(30,)]] * 60
    assert balances(bank) == [50, -10, -10]


def test_a_second_writer_waits_and_then_is_refused(tmp_path):
    first = lt.Graph.open(tmp_path / "g")
    with pytest.raises(lt.OutputError, match="open for writing elsewhere"):
        lt.Graph.open(tmp_path / "g", timeout=0.05)
    first.cypher("CREATE ()")
    threading.Timer(0.05, first.close).start()
    with lt.Graph.open(tmp_path / "g", timeout=60) as second:
        assert second.vertex_count == first.vertex_count == 1
        with pytest.raises(lt.OutputError, match="closed"):
            first.cypher("CREATE ()")
        with lt.Graph.open(tmp_path / "g", read_only=True) as reader:
            with pytest.raises(lt.OutputError, match="read-only"):
                reader.gremlin("g.addV()")
            second.gremlin("g.addV()")
            assert reader.vertex_count == 2
        copy = pickle.loads(pickle.dumps(second))
        copy.cypher("CREATE ()")
    assert (copy.vertex_count, lt.Graph.read(tmp_path / "g").vertex_count) == (3, 2)


def test_saving_onto_a_live_graph_loses_no_write(tmp_path):
    folder = tmp_path / "g"
    with lt.Graph.open(folder) as live:
        live.cypher("CREATE ({id: 1})")
        stale = lt.Graph.read(folder)
        live.save(folder)
        live.cypher("CREATE ({id: 2})")
        with pytest.raises(lt.OutputError, match="open for writing"):
            lt.Graph.read(folder).save(folder)
        with pytest.raises(lt.OptionError, match="inside a transaction"), live.transaction():
            live.save(folder)
    for other in (stale, lt.Graph()):
        with pytest.raises(lt.OutputError, match="saving would lose them"):
            other.save(folder)
    fresh = lt.Graph.read(folder)
    for id in (3, 0):
        fresh.cypher("CREATE ({id: $id})", {"id": id})
        fresh.save(folder)
    with lt.Graph.open(folder, read_only=True) as reader:
        assert rows(reader.gremlin("g.V().id()")) == [(0,), (1,), (2,), (3,)]


def test_a_saved_graph_becomes_live(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "queries/saved/1", folder := tmp_path / "g")
    before, query = lt.Graph.read(folder), "MATCH (a)-[e]->(b) RETURN a, e, b"
    with pytest.raises(lt.OptionError, match="is directed"):
        lt.Graph.open(folder, directed=False)
    with lt.Graph.open(folder) as graph:
        assert graph.cypher(query) == before.cypher(query)
        graph.cypher("CREATE ({id: 'new'})")
    assert not list(
        folder.glob("*.parquet")
    )  # An earlier release would read them, and miss writes.
    with pytest.raises(lt.OutputError, match="lose them"):
        before.save(folder)


def test_what_is_no_graphs_folder_is_refused(tmp_path, write):
    file = write("a,b\n")
    for path, message in [
        (file, "is a file"),
        (tmp_path, "no part of a graph"),
        ("s3://b/g", "machine"),
    ]:
        with pytest.raises(lt.OptionError, match=message):
            lt.Graph.open(path)
    with pytest.raises(lt.InputError, match="no live graph"):
        lt.Graph.open(tmp_path / "absent", read_only=True)
    assert [*tmp_path.iterdir()] == [Path(file)]


def test_the_command_line(tmp_path, monkeypatch, write):
    monkeypatch.chdir(tmp_path)
    write("from,to,amount\n1,2,5\n2,3,7\n", "day.csv")
    for line in (
        'cypher "CREATE ({id: 1})-[:R {amount: 1}]->({id: 9})" --live g --directed',
        "add g day.csv --where 'amount > 5'",
        "gremlin \"g.V(9).property('x', 1)\" g",
        'cypher "MATCH (n {id: 9}) SET n.x = n.x + 1" g --save g',
        'cypher "MATCH (n) DETACH DELETE n" g --save other',
        "components g -o parts.csv",
    ):
        assert in_process(f"graph {line}").status == 0, line
    lt.Graph.read("g").write_graphml("g.graphml")
    statuses = [in_process(f"graph add new {file}").status for file in ("absent.csv", "g.graphml")]
    assert (statuses[0] > 0, statuses[1], repr(lt.Graph.read("new"))) == (
        True,
        0,
        repr(lt.Graph.read("g")),
    )
    found = lt.Graph.read("g").cypher("MATCH (a)-[e]->(b) RETURN a.id, e.amount, b.x ORDER BY a.id")
    assert rows(found) == [(1, 1, 2), (2, 7, None)]
    assert (lt.Graph.read("other").vertex_count, len(Path("parts.csv").read_text().split())) == (
        0,
        5,
    )


def test_a_graph_that_was_made_in_a_transaction_outlives_its_rollback():
    graph = lt.Graph.from_edges([1, 2], [2, 3], directed=True)
    graph.cypher("MATCH (a {id: 1}) CREATE (a)-[:R]->(a)")
    with suppress(LookupError), graph.transaction():
        graph.cypher("MATCH (a {id: 2}) CREATE (a)-[:R]->(a)")
        derived = graph.with_properties()
        raise LookupError
    graph.cypher("MATCH (a {id: 3}) CREATE (a)-[:R]->(a)")
    loops = "MATCH (a)-->(a) RETURN a.id ORDER BY a.id"
    assert [rows(each.cypher(loops)) for each in (derived, graph)] == [[(1,), (2,)], [(1,), (3,)]]
