"""A graph is read as its input says: direction, weights, labels, types, and every column."""

import datetime
import logging
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import longtail as lt
from longtail.graph.store.inputs.directions import mirror_images
from longtail.graph.store.inputs.interop import from_networkx, from_scipy
from longtail.graph.store.inputs.tables import from_tables
from tests.graph.making import rows
from tests.graph.store.inputs.showing import edges_of, listed, types

MARKET = "%%MatrixMarket matrix coordinate pattern {}\n2 2 1\n{}\n"
GRAPHML = "<graphml>{}<graph edgedefault='{}'>{}</graph></graphml>"
EDGE = "<edge source='2' target='1'/>"


@pytest.fixture(autouse=True)
def notes(caplog):
    caplog.set_level(logging.INFO, "longtail")


@pytest.mark.parametrize(
    ("name", "text", "stated"),
    [
        ("a.csv", "Source,Target,Type\n2,1,Directed\n", True),
        ("a.csv", "source;target;type\n2;1;UNDIRECTED\n", False),
        ("a.csv", "source,target,directed\n2,1,True\n", True),
        ("a.csv", "source,target,type\n2,1,friend\n", None),
        ("a.jsonl", '{"source": 2, "target": 1, "directed": false}\n', False),
        ("a.csv", ":START_ID,:END_ID\n2,1\n", True),
        ("a.csv", "~from,~to\n2,1\n", True),
        ("a.csv", "from,to\n2,1\n", None),
        ("a.txt", "# Directed graph: a.txt\n# FromNodeId\tToNodeId\n2\t1\n", True),
        ("a.txt", "# Undirected graph: a.txt\n2 1\n", False),
        ("a.txt", "# Made from a directed graph\n2 1\n", None),
        ("out.a", "% asym unweighted\n% 1 2 2\n2 1\n", True),
        ("out.a", "% sym unweighted\n2 1\n", False),
        ("a.mtx", MARKET.format("general", "2 1"), True),
        ("a.mtx", MARKET.format("symmetric", "2 1"), False),
        ("a.graphml", GRAPHML.format("", "directed", EDGE), True),
        ("a.graphml", GRAPHML.format("", "undirected", EDGE), False),
    ],
)
def test_the_direction_is_the_files_unless_another_is_asked_for(write, caplog, name, text, stated):
    path = write(text, name)
    graph = from_tables(path)
    assert (graph.directed, edges_of(graph)) == (bool(stated), [(2, 1)])
    assert ("directed, as" in caplog.text) == (stated is not None)
    graph = from_tables(path, directed=False)
    assert (graph.directed, edges_of(graph)) == (False, [(2, 1)])
    graph = from_tables(path, directed=True)
    assert (graph.directed, edges_of(graph)) == (True, [(2, 1), *[(1, 2)] * (stated is False)])


def test_mixed_directions_are_asked_about(write):
    path = write("from,to,Type,weight\n1,2,Directed,5\n2,3,Undirected,7\n3,3,Undirected,1\n")
    with pytest.raises(lt.InputError, match=r"mixes.*--directed"):
        from_tables(path)
    assert edges_of(from_tables(path, directed=True)) == [
        (1, 2, 5),
        (2, 3, 7),
        (3, 3, 1),
        (3, 2, 7),
    ]
    files = [write("% sym\n1 2\n", "a.txt"), write("% asym\n2 3\n", "b.txt")]
    with pytest.raises(lt.InputError, match="--undirected"):
        from_tables(files)
    assert edges_of(from_tables(files, directed=False)) == [(1, 2), (2, 3)]


def test_a_misspelt_direction_is_asked_about(write):
    path = write("from,to,Type\n1,2,Direced\n2,3,Directed\n")
    with pytest.raises(lt.InputError, match=r"'Direced'.*--directed"):
        from_tables(path)
    assert edges_of(from_tables(path, directed=True)) == [(1, 2), (2, 3)]


def test_a_matrix_loses_no_entry():
    uneven, even = (scipy.sparse.csr_array([[0, upper], [1, 0]]) for upper in (5, 1))
    for matrix, directed, expected in [
        (uneven, None, (True, [(0, 1, 5), (1, 0, 1)])),
        (uneven, False, (False, [(0, 1, 5), (1, 0, 1)])),
        (even, None, (False, [(1, 0, 1)])),
        (even, True, (True, [(0, 1, 1), (1, 0, 1)])),
    ]:
        graph = from_scipy(matrix, directed=directed)
        assert (graph.directed, edges_of(graph)) == expected


@given(st.lists(st.tuples(*[st.integers(0, 2)] * 3), max_size=25))
def test_mirrored_entries_pair_off(entries):
    images = mirror_images(*np.array(entries, np.int64).reshape(-1, 3).T)
    upper = Counter(each for each in entries if each[0] < each[1])
    turned = Counter((column, row, value) for row, column, value in entries if row > column)
    assert Counter(each for each, is_image in zip(entries, images, strict=True) if is_image) == (
        upper & turned
    )


@pytest.mark.parametrize(
    ("text", "is_noted"),
    [
        ("#tea #milk\ntea milk\n", True),
        ("tea milk\n" * 3000 + "#tea milk\n", True),
        ("# two words\ntea milk\n", False),
        ("#source target\ntea milk\n", False),
        ("#7 8\n1 2\n", False),
    ],
    ids=range(5),
)
def test_a_comment_that_may_be_an_edge_is_noted(write, caplog, text, is_noted):
    from_tables(write(text, "edges.txt"))
    assert ("taken for a comment" in caplog.text) == is_noted


def test_declared_labels_and_types(write, caplog):
    vertices = write(
        "who:ID,label,:LABEL,tags:string[],ranks:int[],born:date,seen:datetime,at:point,x:IGNORE\n"
        "a,own,Cook;Poet,p\\;q;r,1; 2,1975-02-03,2020-01-02T03:04:05+01:00,{x:1},secret\n"
        "b,,Cook,,3,,,,\n",
        "vertices.csv",
    )
    graph = lt.Graph.read(write(":START_ID,:END_ID,:TYPE\na,b,x;y\n"), vertices)
    assert rows(graph.cypher("MATCH (n:Poet)-[e]->(:Cook) RETURN properties(n), type(e)")) == [
        (
            {
                **{"id": "a", "who": "a", "label": "own", "tags": ["p;q", "r"], "ranks": [1, 2]},
                "born": datetime.date(1975, 2, 3),
                "seen": datetime.datetime(2020, 1, 2, 2, 4, 5, tzinfo=datetime.UTC),
                "at": "{x:1}",
            },
            "x;y",
        )
    ]
    assert "'at:point'" in caplog.text and "'x:IGNORE'" in caplog.text


def test_neptunes_headers_also_in_a_frame():
    vertices = pd.DataFrame({"~id": [1], "~label": ["a;b"], "n:Int(set)[]": ["4;5"]})
    assert listed(from_tables([], vertices).vertex_properties) == {
        "label": [["a", "b"]],
        "n": [[4, 5]],
    }


def test_id_spaces(write, caplog):
    people = write("id:ID(P),:LABEL,n:int\n1,Cook;Poet,3\n", "people.csv")
    dishes = write("code:ID(D),:LABEL,n:float,hot:boolean\n1,Dish,0.5,true\n", "dishes.csv")
    graph = lt.Graph.read(write(":START_ID(P),:END_ID(D)\n1,1\n"), [people, dishes])
    query = "MATCH (a:Poet {id: 1})-->(b:Dish {code: 1}) RETURN id(a), id(b), a.n + b.n, b.hot"
    assert rows(graph.cypher(query)) == [("P:1", "D:1", 3.5, True)]
    assert "share ids" in caplog.text
    assert edges_of(from_tables(write(":START_ID(P),:END_ID(D)\n1,2\n"))) == [(1, 2)]
    assert edges_of(from_tables(write("% bip unweighted\n1 1\n", "out.a"))) == [
        ("left:1", "right:1")
    ]
    with pytest.raises(lt.InputError, match="names no group"):
        from_tables(write(":START_ID(P),:END_ID(D)\n1,1\n"), [1])


def test_columns_that_only_some_files_have(write):
    edges = [write("from,to,a\n1,2,x\n", "1.csv"), write("to,from,b\n3,2,7\n", "2.csv")]
    vertices = [write("name\n1\n", "3.csv"), write("name,age\n2,40\n", "4.csv")]
    graph = from_tables(edges, vertices)
    assert edges_of(graph) == [(1, 2), (2, 3)]
    assert listed(graph.edge_properties) == {"a": ["x", None], "b": [None, 7]}
    assert listed(graph.vertex_properties) == {"name": [1, 2, None], "age": [None, 40, None]}
    graph = from_tables([write("1 2\n", "5.txt"), write("2 3 9\n", "6.txt")])
    assert listed(graph.edge_properties) == {"weight": [None, 9]}


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("a.txt", "1 2 5.0\n", "double"),
        ("a.txt", "1 2 5\n", "int64"),
        ("a.txt", "1 2 {'weight': 5.0}\n", "double"),
        ("a.csv", "from,to,weight:double\n1,2,5\n", "double"),
        ("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 5\n", "double"),
        ("a.mtx", "%%MatrixMarket matrix coordinate integer general\n2 2 1\n1 2 5\n", "int64"),
    ],
)
def test_weights_keep_their_type(write, name, text, kind):
    assert types(from_tables(write(text, name)).edge_properties) == {"weight": kind}


def test_json_values_keep_their_types(write):
    text = (
        '{"from": 1, "to": "2", "weight": 5.0, "zip": "30", "ok": true, "odd": 1, "ns": [1, 2]}\n'
        '{"from": "2", "to": "3", "weight": "4", "odd": "one", "late": {"a": 1}}\n'
    )
    graph = lt.Graph.read(write(text, "a.jsonl"))
    query = "MATCH (a)-[r]->() RETURN a.id, r.weight / 2, r.zip, r.ok, r.odd = 1, r.ns, r.late.a"
    assert rows(graph.cypher(query)) == [
        (1, 2.5, "30", True, True, [1, 2], None),
        (2, 2.0, None, None, False, None, 1),
    ]


def test_printed_attributes(write):
    text = "1 2 {'weight': 2, 'by': 'bus', 'n': np.int64(4)}\n2 3 {}\n"
    found = listed(from_tables(write(text, "a.txt")).edge_properties)
    assert (found["weight"], found["by"], found["n"]) == ([2, 1], ["bus", None], [4, None])


def test_networkx_loses_nothing_unannounced(caplog):
    made = nx.MultiGraph(title="roads")
    made.add_edge(1, 2, key="old", odd=1.5, when=datetime.date(2020, 1, 1))
    made.add_edge(1, 2, key="new", odd=True, when=datetime.datetime(2020, 1, 1, 9))
    made.nodes[1].update({7: "a", "7": "b"})
    graph = from_networkx(made)
    assert listed(graph.edge_properties) == {
        "odd": ["1.5", "True"],
        "when": ["2020-01-01", "2020-01-01 09:00:00"],
        "key": ["old", "new"],
    }
    assert listed(graph.vertex_properties) == {"7": ["a", None], "7_": ["b", None]}
    assert all(name in caplog.text for name in ("'odd'", "'when'", "'title'", "'7_'"))


def test_graphml_loses_nothing_unannounced(write, caplog):
    keys = "".join(f"<key id='{name}'/>" for name in ("labels", "label", "shape", "title"))
    body = """<data key='title'>t</data><node id='1'><data key='labels'>:A:B</data>
        <data key='label'>own</data><data key='shape'><box/></data></node>"""
    graph = lt.Graph.read(write(GRAPHML.format(keys, "directed", body), "a.graphml"))
    assert rows(graph.cypher("MATCH (n:B) RETURN labels(n), n.label")) == [(["A", "B"], "own")]
    assert "'shape', 'title'" in caplog.text
