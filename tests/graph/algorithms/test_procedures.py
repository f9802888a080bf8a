"""Each algorithm is a Cypher procedure."""

import doctest

import pytest

import longtail as lt
from longtail.graph.query.procedures import registry


@pytest.fixture
def bank():
    graph = lt.Graph(directed=True)
    graph.cypher("""
        CREATE (a:Person {name: 'Ann'}), (b:Person {name: 'Bob'}), (c:Person {name: 'Cy'}),
               (s:Shop {name: 'Shop'}), (a)-[:likes {n: 0}]->(c), (a)-[:paid {n: 1}]->(b),
               (b)-[:paid {n: 2}]->(s), (c)-[:paid {n: 3}]->(s)""")
    return graph


def rows(graph, query, **parameters):
    return [tuple(row.values()) for row in graph.cypher(query, parameters).to_pylist()]


def test_a_procedure_gives_what_its_function_gives(bank):
    query = (
        "CALL pagerank({types: ['paid'], damping: 0.5}) YIELD node, score RETURN id(node), score"
    )
    expected = lt.algorithms.pagerank(bank.subgraph(types="paid"), damping=0.5)
    assert rows(bank, query) == [tuple(row.values()) for row in expected.to_pylist()]
    assert bank.cypher("CALL pagerank()").column_names == ["node", "score"]


def test_its_vertices_are_the_graphs_own(bank):
    query = """CALL pagerank({labels: 'Person', types: 'paid'}) YIELD node, score
        WITH node ORDER BY score DESC LIMIT 1
        MATCH (node)-[:paid]->(shop) RETURN node.name, shop.name"""
    assert rows(bank, query) == [("Bob", "Shop")]
    query = """MATCH (a {name: 'Ann'}) CALL bfs({source: a, types: 'paid'}) YIELD node, distance
        WHERE distance > 0 RETURN node.name, distance"""
    assert rows(bank, query) == [("Bob", 1), ("Shop", 2)]
    query = """CALL find_cliques({types: 'likes', min_size: 2}) YIELD members
        RETURN [m IN members | m.name]"""
    assert rows(bank, query) == [(["Ann", "Cy"],)]


def test_a_result_can_be_written(bank):
    bank.cypher("CALL components({where: 'n > 1'}) YIELD node, component SET node.part = component")
    assert rows(bank, "MATCH (v) RETURN v.part") == [(0,), (1,), (1,), (1,)]


def test_it_sees_the_querys_own_writes_and_yields_edges(bank):
    query = """MATCH (b {name: 'Bob'}), (s:Shop), (c {name: 'Cy'}) DETACH DELETE b
        CREATE (s)-[:paid {n: 4}]->(new {id: -1, name: 'New'}) WITH [c, s, new] AS some
        CALL induced_subgraph({nbunch: some, types: 'paid'}) YIELD edge, target
        RETURN edge.n, target.name ORDER BY edge.n"""
    assert rows(bank, query) == [(3, "Shop"), (4, "New")]


def test_the_advice_on_direction_works(bank):
    with pytest.raises(lt.ProgramError, match="Put `directed: false` in its map"):
        bank.cypher("CALL bridges()")
    assert len(bank.cypher("CALL bridges({directed: false, types: 'paid'})")) == 3
    query = "CALL topological_sort({directed: true}) YIELD generation RETURN generation"
    assert rows(bank.to_undirected(), query) == [(0,), (1,), (1,), (2,)]


def test_a_pattern_is_a_list_of_edges(bank):
    query = "CALL subgraph_isomorphisms($config) YIELD vertices RETURN [v IN vertices | v.name]"
    assert rows(bank, query, config={"pattern": [[0, 1], [1, 2]], "types": "paid"}) == [
        (["Ann", "Bob", "Shop"],)
    ]
    vertices = [{"id": 0, "label": "Person"}, {"id": 1, "label": "Shop"}]
    config = {"pattern": {"edges": [[0, 1]], "vertices": vertices}, "label": "label"}
    assert sorted(rows(bank, query, config=config)) == [(["Bob", "Shop"],), (["Cy", "Shop"],)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("pagerank({alpha: 0.9})", "no option 'alpha'. Did you mean 'damping'"),
        ("pagerank({output: 'x.csv'})", "no option 'output'"),
        ("pagerank({types: ['payed']})", "No edge has the type 'payed'"),
        ("pagerank({damping: 'x'})", "from 0 to 1"),
        ("pagerank() YIELD rank", "yields node, score"),
        ("bfs()", "needs {source"),
        ("graph_simulation({pattern: 3})", "must be a list"),
        ("page_rank()", "pagerank"),
    ],
)
def test_a_wrong_call_says_what_is_right(bank, call, message):
    with pytest.raises(lt.ProgramError, match=message):
        bank.cypher(f"CALL {call}")


@pytest.mark.parametrize("name", lt.algorithms.__all__)
def test_each_example_gives_the_same_rows_as_a_call(name, monkeypatch):
    function, calls = getattr(lt.algorithms, name), []
    assert registry.find(name).description

    def record(*arguments, **keywords):
        calls.append(function.__signature__.bind(*arguments, **keywords).arguments)
        return function(*arguments, **keywords)

    monkeypatch.setattr(lt.algorithms, name, record)
    scope = {"lt": lt}
    for example in doctest.DocTestParser().get_examples(function.__doc__):
        exec(example.source, scope)
    expected, config = function(**calls[0]), calls[0]
    graph = config.pop("graph")
    if "pattern" in config:
        pattern = config["pattern"].to_networkx()
        edges = [{"source": u, "target": v, **own} for u, v, own in pattern.edges(data=True)]
        vertices = [{"id": node, **own} for node, own in pattern.nodes(data=True)]
        config["pattern"] = {"edges": edges, "vertices": vertices}
    config = {k: v.to_pydict() if hasattr(v, "to_pydict") else v for k, v in config.items()}
    found = graph.cypher(f"CALL {name}($config)", {"config": config})
    assert found.shape == expected.shape
    if "id" in expected.column_names:
        query = f"CALL {name}($config) YIELD node RETURN id(node) AS id"
        assert (
            graph.cypher(query, {"config": config})["id"].to_pylist() == expected["id"].to_pylist()
        )
