"""Subgraphs, directions and results put back, and the errors that point to them."""

import inspect
import pickle

import networkx as nx
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import longtail as lt

EDGES = {
    "source": ["ann", "bob", "ann", "cy", "cy", "dee"],
    "target": ["bob", "cy", "bob", "ann", "shop", "shop"],
    "label": ["paid", "paid", "knows", "knows", "paid", "likes"],
    "amount": [10, 200, None, None, 35, None],
}
VERTICES = {
    "id": ["ann", "bob", "cy", "dee", "shop"],
    "label": [["Person"], ["Person", "Staff"], ["Person"], None, ["Firm"]],
    "age": [30, 41, 25, 60, None],
}


@pytest.fixture
def bank():
    return lt.Graph.from_tables(pa.table(EDGES), pa.table(VERTICES), directed=True)


def edges_of(graph, *names):
    columns = graph.run(f"return E.{{{', '.join(['source', 'target', *names])}}}").to_pydict()
    return list(zip(*columns.values(), strict=True))


def ids_of(graph):
    return graph.run("return V")["id"].to_pylist()


@pytest.mark.parametrize(
    ("choice", "ids", "rows"),
    [
        ({}, "ann bob cy dee shop", [0, 1, 2, 3, 4, 5]),
        ({"types": "paid"}, "ann bob cy dee shop", [0, 1, 4]),
        ({"types": ["paid"], "keep_isolated": False}, "ann bob cy shop", [0, 1, 4]),
        ({"labels": "Person"}, "ann bob cy", [0, 1, 2, 3]),
        ({"labels": {"Staff", "Firm"}}, "bob shop", []),
        ({"where": "amount > 20"}, "ann bob cy dee shop", [1, 4]),
        ({"where": "source = 'cy' AND label = 'paid'"}, "ann bob cy dee shop", [4]),
        ({"vertex_where": "age < 45 AND id <> 'cy'", "types": "knows"}, "ann bob", [2]),
        ({"ids": ["shop", "cy"]}, "cy shop", [4]),
        ({"ids": pd.DataFrame({"id": ["dee", "shop"]})}, "dee shop", [5]),
        ({"ids": []}, "", []),
    ],
)
def test_subgraph(bank, choice, ids, rows):
    part = bank.subgraph(**choice)
    assert ids_of(part) == ids.split()
    everything = edges_of(bank, "amount")
    assert edges_of(part, "amount") == [everything[row] for row in rows]


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"types": "payed"}, "No edge has the type 'payed'. Their types are: 'knows', 'likes'"),
        ({"labels": []}, "one or more texts"),
        ({"where": "age > 3"}, "'age', which no edge has"),
        ({"vertex_where": len}, "must be a text"),
        ({"vertex_where": "id > 3"}, r"for --vertex-where, 'ann' is not a number.*DOUBLE\)\.$"),
        ({"label": "Person"}, "Did you mean 'labels'"),
        ({"ids": ["eve"]}, "no vertex 'eve'"),
    ],
)
def test_a_wrong_choice_is_refused(bank, choice, message):
    with pytest.raises(lt.LongtailError, match=message):
        bank.subgraph(**choice)


def test_a_graph_made_by_cypher_composes_and_stays_apart():
    graph = lt.Graph(directed=True)
    graph.cypher("CREATE (:A {n: 1})-[:R {x: 1}]->(:A {n: 2})-[:R {x: 2.5}]->(:B {n: 3})")
    with pytest.raises(lt.InputError, match=r"Use graph.to_undirected\(\)") as caught:
        lt.algorithms.bridges(graph)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    assert len(lt.algorithms.bridges(graph.to_undirected())) == 2
    assert graph.subgraph(where="x > 2").edge_count == 1
    assert graph.subgraph(where="x > 2").cypher("MATCH ()-[e]->() RETURN id(e) AS e")[
        "e"
    ].to_pylist() == [1]
    part = graph.subgraph(labels="A")
    part.cypher("MATCH (a {n: 1}) DETACH DELETE a")
    assert (graph.vertex_count, part.vertex_count) == (3, 1)


def test_directions():
    graph = lt.Graph.from_edges([2, 1, 3, 3], [1, 2, 3, 1], [5, 6, 7, 8])
    with pytest.raises(lt.InputError, match=r"to_directed\(both_ways=False\)"):
        lt.algorithms.topological_sort(graph)
    one_way = graph.to_directed(both_ways=False)
    assert one_way.directed
    assert edges_of(one_way) == edges_of(graph)
    assert graph.to_directed(both_ways=True).edge_count == 7
    merged = one_way.to_undirected(merge_opposite=True)
    assert edges_of(merged, "weight") == [(2, 1, 5), (3, 3, 7), (3, 1, 8)]


@pytest.mark.parametrize("frame", [lambda table: table, pa.Table.to_pandas, pl.from_arrow])
def test_a_result_goes_back_on_its_vertices(bank, frame):
    scores = lt.algorithms.pagerank(bank.subgraph(labels="Person"))
    ranked = bank.with_properties(frame(scores))
    found = ranked.cypher("MATCH (v) RETURN v.score AS s, v.age AS age ORDER BY v.id").to_pydict()
    assert found == {"s": [*scores["score"].to_pylist(), None, None], "age": VERTICES["age"]}


def test_a_result_goes_back_on_its_edges(bank):
    bridges = lt.algorithms.bridges(bank.to_undirected())
    marked = bank.with_properties(bridges, name="is_bridge")
    assert [row[2] for row in edges_of(marked, "is_bridge")] == [False] * 4 + [True] * 2
    near = lt.algorithms.induced_subgraph(bank, ["ann", "bob"])
    assert bank.with_properties(near, name="near").subgraph(where="near").edge_count == 2


def test_networkxs_dictionaries_go_back_too():
    graph = lt.Graph.from_edges([1, 2], [2, 3]).with_properties({1: "x"}, name="kind")
    copy = graph.with_properties({(3, 2): 0.5}, name="score").to_networkx()
    assert dict(copy.nodes(data="kind")) == {1: "x", 2: None, 3: None}
    assert list(copy.edges(data="score")) == [(1, 2, None), (2, 3, 0.5)]


def test_a_column_is_never_under_a_constraint_that_it_breaks():
    graph = lt.Graph()
    graph.cypher("CREATE CONSTRAINT FOR (p:P) REQUIRE p.n IS UNIQUE")
    graph.cypher("CREATE (:P {n: 1}), (:P {n: 2})")
    for name, count in (("other", 1), ("n", 0)):
        changed = graph.with_properties({"id": [0, 1], name: [7, 7]})
        assert len(changed.cypher("SHOW CONSTRAINTS")) == count


def test_a_row_for_parallel_edges_needs_a_decision(bank):
    table = {"source": ["ann"], "target": ["bob"], "x": [1]}
    with pytest.raises(lt.InputError, match="all_parallel=True"):
        bank.with_properties(table)
    found = edges_of(bank.with_properties(edges=table, all_parallel=True), "x")
    assert [row[2] for row in found] == [1, None, 1, None, None, None]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1), st.booleans())
def test_rows_pair_off_with_edges_in_order(pairs, directed):
    graph = lt.Graph.from_edges(*zip(*pairs, strict=True), directed=directed)
    rows = sorted(range(len(pairs)), key=lambda row: sorted(pairs[row]))
    table = {
        "source": [pairs[r][0] for r in rows],
        "target": [pairs[r][1] for r in rows],
        "x": rows,
    }
    assert [row[2] for row in edges_of(graph.with_properties(table), "x")] == sorted(rows)


@pytest.mark.parametrize(
    ("table", "keywords", "message"),
    [
        ({"id": ["ann", "ann"], "x": [1, 2]}, {}, "'ann' more than once"),
        ({"id": ["eve"], "x": [1]}, {}, "no vertex 'eve'"),
        ({"id": ["ann"]}, {}, "Pass name="),
        ({"id": ["ann"], "x": [1], "y": [1]}, {"name": "z"}, "for one column"),
        ({"source": ["ann"], "target": ["dee"], "x": [1]}, {}, "no edge between 'ann' and 'dee'"),
        ({"value": [1]}, {}, "needs the column 'id'"),
        ("scores.csv", {}, "A table is needed"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(bank, table, keywords, message):
    with pytest.raises(lt.LongtailError, match=message):
        bank.with_properties(table, **keywords)


def test_names_keep_only_those_properties(bank):
    kept = bank.with_properties({"years": "age"}, {"sum": "amount"}).to_networkx()
    assert kept.nodes["ann"] == {"years": 30}
    assert kept["bob"]["cy"] == {0: {"sum": 200}}


def test_the_weights_follow_their_other_name():
    graph = lt.Graph.from_tables({"source": [1], "target": [2], "km": [5]}, weight="km")
    longer = graph.with_properties({"source": [2], "target": [1], "km": [9]})
    assert edges_of(longer, "weight", "km") == [(1, 2, 9, 9)]


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_a_networkx_graph_comes_back_whole(kind):
    graph = kind()
    graph.add_node("z", colour="red")
    graph.add_edges_from([("a", "b", {"weight": 2}), ("b", "b", {"weight": 1, "tags": ["x"]})])
    graph.add_edge("a", "b", weight=3, **({"key": 7} if graph.is_multigraph() else {}))
    back = lt.Graph.from_networkx(graph).to_networkx()
    assert type(back) is kind
    assert nx.utils.graphs_equal(back, graph)


def test_a_notebook_shows_size_labels_and_properties_as_text(bank):
    html = bank.with_properties({"id": ["ann"], "<img src=x>": [1.5]})._repr_html_()
    for part in ("Directed graph", ">6<", "Person (3)", "paid (3)", "age (integer)"):
        assert part in html
    assert "&lt;img src=x&gt; (float)" in html
    assert "Undirected graph" in lt.Graph()._repr_html_()


@pytest.mark.parametrize(
    ("function", "keyword", "advice"),
    [
        ("pagerank", "alpha", "Did you mean 'damping'"),
        ("pagerank", "tol", "Did you mean 'tolerance'"),
        ("pagerank", "dampng", "Did you mean 'damping'"),
        ("pagerank", "personalization", "See personalized_pagerank"),
        ("pagerank", "types", r"graph.subgraph\(types="),
        ("pagerank", "nstart", "Its own are: graph, damping, iterations"),
        ("maximum_flow", "_s", "Did you mean 'source'"),
        ("closeness_centrality", "weight", "Did you mean 'distance'"),
    ],
)
def test_an_unknown_keyword_names_the_right_one(bank, function, keyword, advice):
    with pytest.raises(lt.OptionError, match=f"{function} has no option '{keyword}'.*{advice}"):
        getattr(lt.algorithms, function)(bank, **{keyword: 0.9})


def test_everything_that_takes_options_refuses_unknown_ones(bank):
    owners = {lt: lt.__all__, lt.algorithms: lt.algorithms.__all__, bank: dir(bank)}
    public = [getattr(of, name) for of, names in owners.items() for name in names if name[0] != "_"]
    functions = [each for each in public if inspect.isroutine(each) or each is lt.FuzzyIndex]
    with_options = [each for each in functions if "options" in inspect.signature(each).parameters]
    assert len(with_options) > 130
    for function in with_options:
        with pytest.raises(lt.OptionError, match="has no option 'nonesuch'"):
            function(nonesuch=1)


def test_ids_may_be_a_dictionary_of_columns_or_one_numpy_integer():
    graph = lt.Graph.from_edges([1, 2], [2, 3])
    assert graph.subgraph({"id": [1, 2]}).edge_count == 1
    assert graph.subgraph(pd.Series([2]).max()).vertex_count == 1


def test_two_rows_with_one_edges_number_are_refused():
    table = {"source": [2, 2], "target": [3, 3], "edge": [1, 1], "x": [1, 2]}
    with pytest.raises(lt.InputError, match="Keep one row for each edge"):
        lt.Graph.from_edges([1, 2], [2, 3]).with_properties(table)
