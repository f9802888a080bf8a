"""Edges, or vertices, in several files whose columns differ."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import longtail as lt


def files(folder, stem, *texts):
    paths = [folder / f"{stem}{at}.csv" for at in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    return list(map(str, paths))


@pytest.mark.parametrize(
    ("first", "second", "options"),
    [
        ("source,target,weight\n1,2,5\n", "source,target,kind\n2,3,x\n", {}),
        ("target,weight,source\n2,5,1\n", "from,to,kind\n2,3,x\n", {}),
        ("source,target,cost\n1,2,5\n", "source,target,kind\n2,3,x\n", {"weight": "cost"}),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_edges_have_the_columns_of_all_files(tmp_path, first, second, options, order):
    graph = lt.Graph.read(files(tmp_path, "edges", first, second)[::order], **options)
    found = graph.cypher("MATCH (a)-[e]->(b) RETURN a.id, b.id, e.weight, e.kind ORDER BY a.id")
    assert [[*row.values()] for row in found.to_pylist()] == [[1, 2, 5, None], [2, 3, None, "x"]]


def test_vertices_have_the_columns_of_all_files(tmp_path):
    edges = files(tmp_path, "edges", "source,target\n1,2\n")
    vertices = files(tmp_path, "vertices", "id,age\n1,30\n", "node,title\n2,x\n")
    found = lt.Graph.read(edges, vertices).cypher("MATCH (a)-->(b) RETURN a.age, a.title, b.title")
    assert found.to_pylist() == [{"a.age": 30, "a.title": None, "b.title": "x"}]


def test_a_weight_that_no_file_has_is_an_error(tmp_path):
    edges = files(tmp_path, "edges", "source,target\n1,2\n", "from,to\n2,3\n")
    with pytest.raises(lt.LongtailError, match="cost"):
        lt.Graph.read(edges, weight="cost")


def test_numbers_stay_numbers_beside_a_parquet_file(tmp_path):
    pq.write_table(pa.table({"source": [2], "target": [3], "since": [7]}), tmp_path / "a.parquet")
    files(tmp_path, "edges", "source,target,since\n1,2,5\n")
    found = lt.Graph.read(tmp_path / "*").cypher("MATCH (a)-[e]->() RETURN a.id, e.since")
    assert found.to_pydict() == {"a.id": [1, 2], "e.since": [5, 7]}
