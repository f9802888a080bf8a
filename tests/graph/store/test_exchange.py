"""GML, GEXF and Pajek in, and GraphML out."""

import datetime
import gzip
import sys

import networkx as nx
import pyarrow as pa
import pytest

import longtail as lt


def read(tmp_path, name, text, **options):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return lt.Graph.read(tmp_path / name, **options)


def edges_of(graph):
    return sorted(graph.to_networkx().edges(data="weight"))


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize(
    ("extension", "write"),
    [("gml", nx.write_gml), ("gexf", nx.write_gexf), ("net", nx.write_pajek)],
)
def test_what_networkx_writes_is_read(tmp_path, kind, extension, write):
    graph = kind()
    graph.add_nodes_from(["a b", "c&d", "lone", "é"])
    graph.add_weighted_edges_from([("a b", "é", 1.5), ("c&d", "c&d", 2), ("a b", "é", 4)])
    write(graph, tmp_path / f"g.{extension}")
    found = lt.Graph.read(tmp_path / f"g.{extension}")
    assert (found.directed, found.vertex_count) == (graph.is_directed(), 4)
    assert edges_of(found) == sorted(graph.edges(data="weight"))


def test_gml_as_other_tools_write_it(tmp_path):
    text = """\ufeffCreator "a graph [ tool"\r\ngraph\r\n[ directed 1
        node [ id 1 label "Zoë 1e5" graphics [ x 1 ] ] node [ id 2 label "Zoë 1e5" ]
        edge [ source 1 target 2 value 1e-05 ] edge [ source 1 target 2 value 3 ] ]"""
    graph = read(tmp_path, "g.gml.gz", gzip.compress(text.encode()), weight="value")
    assert edges_of(graph) == [(1, 2, 1e-05), (1, 2, 3)]
    assert graph.to_networkx().nodes[1] == {"name": "Zoë 1e5"}


def test_gexf_with_defaults_and_both_kinds_of_edge(tmp_path):
    text = """<gexf xmlns="http://www.gexf.net/1.3"><graph defaultedgetype="directed">
        <attributes class="node"><attribute id="0" title="age" type="integer">
        <default>7</default></attribute></attributes>
        <nodes><node id="1" label="Ann"/><node id="2" label="Bob"/></nodes>
        <edges><edge id="0" source="2" target="1" type="undirected" weight="3"/>
        <edge id="0" source="2" target="1"/></edges></graph></gexf>"""
    with pytest.raises(lt.InputError, match="mixes directed and undirected"):
        read(tmp_path, "g.gexf", text)
    graph = read(tmp_path, "g.gexf", text, directed=True)
    assert edges_of(graph) == [(1, 2, 3), (2, 1, 1), (2, 1, 3)]
    assert graph.to_networkx().nodes[1] == {"age": 7, "name": "Ann"}


def test_every_section_of_pajek_keeps_its_meaning(tmp_path):
    text = """% A comment\n*Network n\n*Vertices 4\n1 O'Neil\n2 "a\\b"\n3 O'Neil\n\n*Arcs\n1 2 5
        *Edges\n2 3\n*Arcslist\n4 1 2\n*Matrix\n0 0 0 0.5\n0 0 0 0\n0 0 0 0\n0 0 0 0"""
    graph = read(tmp_path, "g.net", text, directed=True)
    assert edges_of(graph) == [(1, 2, 5), (1, 4, 0.5), (2, 3, 1), (3, 2, 1), (4, 1, 1), (4, 2, 1)]
    names = dict(graph.to_networkx().nodes(data="name"))
    assert names == {1: "O'Neil", 2: "a\\b", 3: "O'Neil", 4: None}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.gml", "graph [ node [ id 1 ]", "as GML"),
        ("g.gml", "", "as GML"),
        ("g.gml", b'graph [ node [ id 1 label "\xe9" ] ]', "--encoding"),
        ("g.gexf", "<gexf/>", "no <graph>"),
        ("g.net", "1 2\n", "must start with"),
        ("g.net", "*Vertices 2\n*Edges\n1 3", "names '3'"),
        ("g.net", "*Vertices 2\n*Edges\n1 2 0,5", "then a number"),
        ("g.net", "*Vertices 2\n*Edges\n1 2\n*Vertices 2", "one network"),
        ("g.net", "*Vertices 2000000000", "unlisted"),
    ],
)
def test_a_broken_file_is_refused(tmp_path, name, text, message):
    with pytest.raises(lt.InputError, match=message):
        read(tmp_path, name, text)


@pytest.mark.parametrize("extension", ["gexf", "graphml"])
def test_entities_neither_read_files_nor_grow(tmp_path, extension):
    (tmp_path / "private").write_text("hidden")
    outer = f'<!ENTITY e9 SYSTEM "{tmp_path / "private"}">'
    growing = '<!ENTITY e0 "ha">' + "".join(
        f'<!ENTITY e{level} "{f"&e{level - 1};" * 10}">' for level in range(1, 10)
    )
    for entities in (outer, growing):
        text = f'<!DOCTYPE g [{entities}]><g><graph><node id="1">&e9;</node></graph></g>'
        with pytest.raises(lt.InputError, match="Cannot read"):
            read(tmp_path, f"g.{extension}", text)


def test_without_networkx_the_error_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "networkx", None)
    with pytest.raises(lt.OptionError, match="pip install networkx"):
        read(tmp_path, "g.gml", "graph [ ]")


@pytest.mark.parametrize("name", ["g.graphml", "g.graphml.gz"])
def test_graphml_keeps_text_and_types(tmp_path, name):
    odd = "</data> &amp; \"'\r\n\t]]> é"
    vertices = {"id": [odd, "b"], odd: [odd, None], "ok": [True, False], "n": [None, 2**60]}
    edges = {"source": [odd, odd], "target": ["b", "b"], "weight": [0.1, 2], "label": ["x", "y"]}
    graph = lt.Graph.from_tables(pa.table(edges), pa.table(vertices), directed=True)
    graph.write_graphml(tmp_path / name)
    for back in (lt.Graph.read(tmp_path / name).to_networkx(), nx.read_graphml(tmp_path / name)):
        back.graph.clear()
        assert nx.utils.graphs_equal(back, graph.to_networkx())


def test_graphml_writes_other_types_as_text_and_keeps_several_labels(tmp_path):
    day = datetime.date(2020, 1, 2)
    table = {"id": [1], "label": [["A", "B"]], "day": [day], "tags": [["é"]], "x": [float("inf")]}
    lt.Graph.from_edges([1], [2]).with_properties(table).write_graphml(tmp_path / "g.graphml")
    found = lt.Graph.read(tmp_path / "g.graphml").to_networkx().nodes[1]
    assert {name: found[name] for name in ("label", "day", "tags", "x")} == {
        "label": ["A", "B"],
        "day": "2020-01-02",
        "tags": '["é"]',
        "x": float("inf"),
    }


def test_what_queries_store_in_their_own_way_is_written_plainly(tmp_path):
    graph = lt.Graph()
    graph.cypher("CREATE ({n: 1, wait: duration('P1DT2H')}), ({n: 2.5})")
    graph.write_graphml(tmp_path / "g.graphml")
    found = nx.read_graphml(tmp_path / "g.graphml")
    assert dict(found.nodes(data=True)) == {"0": {"n": 1, "wait": "P1DT2H"}, "1": {"n": 2.5}}


def test_graphml_that_cannot_be_written_replaces_nothing(tmp_path):
    path = tmp_path / "g.graphml"
    lt.Graph.from_edges([1], [2]).write_graphml(path)
    with pytest.raises(lt.OutputError, match="XML cannot hold"):
        lt.Graph.from_edges(["a\x01"], ["b"]).write_graphml(path)
    with pytest.raises(lt.OutputError, match="is the input"):
        lt.Graph.read(path).subgraph([1]).write_graphml(path)
    assert lt.Graph.read(path).edge_count == 1


def in_order(graph, value):
    query = f"MATCH (a)-[e]->(b) RETURN a.id, b.id, {value} ORDER BY id(e)"
    return [tuple(row.values()) for row in graph.cypher(query).to_pylist()]


def test_gml_keeps_its_edges_order_ends_and_keys(tmp_path):
    text = """graph [ directed 0 node [ id 1 key 7 ] node [ id 2 label "edge [" ] node [ id 3 ]
        edge [ source 3 target 2 key "x" graphics [ key 1 ] ] edge # ]
        [ source 2 target 1 ] edge [ source 3 target 2 key "x" ] ]"""
    graph = read(tmp_path, "g.gml", text)
    assert not graph.directed
    assert in_order(graph, "e.key") == [(3, 2, "x"), (2, 1, None), (3, 2, "x")]
    assert graph.to_networkx().nodes[1] == {"key": 7}


def test_pajek_keeps_its_edges_order_whole_weights_and_relations(tmp_path):
    text = f'*Vertices 3\n*Arcs :1 "Likes"\n1 2 4\n3 1 2\n1 2 1\n*Arcs :2 "pays"\n1 2 {2**53 + 1}'
    expected = [(1, 2, 4, "Likes"), (3, 1, 2, "Likes"), (1, 2, 1, "Likes")]
    found = in_order(read(tmp_path, "g.net", text), "e.weight, type(e)")
    assert found == [*expected, (1, 2, 2**53 + 1, "pays")]


@pytest.mark.parametrize("title", ["id", "key", "label"])
def test_gexf_keeps_attributes_whose_names_networkx_uses(tmp_path, title):
    declared = f'<attribute id="0" title="{title}" type="string"/></attributes>'
    value = '<attvalues><attvalue for="0" value="own"/></attvalues>'
    text = f"""<gexf><graph><attributes class="node">{declared}<attributes class="edge">{declared}
        <nodes><node id="a" label="Ann">{value}</node></nodes>
        <edges><edge source="a" target="a" kind="likes">{value}</edge></edges></graph></gexf>"""
    graph = read(tmp_path, "g.gexf", text).to_networkx()
    assert graph.nodes["a"] == {"name": "Ann", title: "own"}
    assert graph["a"]["a"] == {"label": "likes", title.replace("label", "label_"): "own"}


def test_graphml_spells_durations_as_iso_and_splits_no_label(tmp_path):
    graph, path = lt.Graph.from_edges([1], [2]), tmp_path / "g.graphml"
    waits = [datetime.timedelta(hours=1), datetime.timedelta(milliseconds=-1500)]
    graph.with_properties({"id": [1, 2], "wait": waits}).write_graphml(path)
    assert dict(nx.read_graphml(path).nodes(data="wait")) == {"1": "PT3600S", "2": "PT-1.5S"}
    with pytest.raises(lt.OutputError, match="'rdf:Class' would be read as several"):
        graph.with_properties({"id": [1], "label": [["rdf:Class", "B"]]}).write_graphml(path)
