import networkx as nx

import longtail as lt
from tests.cli.running import run


def rows(result):
    return result.stdout.replace('"', "").split()[1:]


def save(folder, *, directed):
    graph = lt.Graph(directed=directed)
    graph.cypher(
        "CREATE (a:P {id: 'a'})-[:paid {n: 1}]->(b:P {id: 'b'})-[:paid {n: 5}]->(c {id: 'c'}),"
        "(a)-[:knows]->(c)"
    )
    graph.save(folder)
    return folder


def test_an_algorithm_runs_on_a_part_of_a_saved_graph(tmp_path):
    saved = save(tmp_path / "g", directed=True)
    assert "Pass --undirected." in run("graph", "bridges", saved, status=2).stderr
    assert rows(run("graph", "bridges", saved, "--undirected", "--types", "paid")) == ["a,b", "b,c"]
    found = run("graph", "components", saved, "--where", "n > 2", "--drop-isolated")
    assert rows(found) == ["b,b", "c,b"]


def test_the_advice_on_direction_gives_the_right_result(tmp_path):
    saved = save(tmp_path / "g", directed=False)
    assert "Pass --one-way" in run("graph", "topological-sort", saved, status=2).stderr
    assert rows(run("graph", "topological-sort", saved, "--one-way")) == ["a,0", "b,1", "c,2"]


def test_convert(tmp_path):
    saved, file = save(tmp_path / "g", directed=True), tmp_path / "g.graphml"
    run("graph", "convert", saved, "--labels", "P", "-o", file)
    assert list(nx.read_graphml(file).edges(data="label")) == [("a", "b", "paid")]
    assert ".graphml" in run("graph", "convert", saved, "-o", tmp_path / "g.csv", status=2).stderr
