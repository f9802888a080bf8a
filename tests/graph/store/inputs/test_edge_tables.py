import gzip
import io
import logging

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from longtail.engine.threads import Threads
from longtail.errors import InputError, LongtailError
from longtail.graph.store.inputs import table_reader, text_columns
from longtail.graph.store.inputs.tables import from_tables
from tests.graph.store.inputs.showing import edges_of, listed, types

PATH = [(1, 2), (2, 3)]
NAMES = [("ann", "bo"), ("bo", "cy")]


@pytest.mark.parametrize("name", ["edges.txt", "edges.csv", "edges.tsv", "edges.dat"])
@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("1 2\n2 3", PATH),
        ("\ufeff# one, two\r\n% 5 6\r\n\r\n  1 \t2 \r\n#7 8\r\n2\t3 # late\r\n", PATH),
        ("1\t2\r2\t3\r", PATH),
        ("1\t2\t\n2\t3\t\n", PATH),
        ("1,2,\n2,3,\n", PATH),
        ("1, 2\n# a, b\n,\n2, 3\n", PATH),
        ('"1";"2"\n"2";"3"\n', PATH),
        ("1 2 {}\n2 3 {}\n", PATH),
        ("1 2 {'weight': 0.5}\n2 3 {}\n", [(1, 2, 0.5), (2, 3, 1)]),
        ("1 2 {'a': 'b c', 'weight': np.int64(3)}\n", [(1, 2, 3)]),
        ("Exported\n1,2\n2,3\n", PATH),
        ("Source,Target\n1,2\n\n2,3\n", PATH),
        ("My graph\n\nto;from\n2;1\n3;2\n", PATH),
        ("My graph\nsrc dst\n1 2\n2 3\n", PATH),
        ("# dst src\n2 1\n3 2\n", PATH),
        ("# made, today\nuser,friend\n1,2\n2,3\n", PATH),
        (":START_ID(A),:END_ID(A)\n1,2\n2,3\n", PATH),
        ("ann bo\nbo cy\n", NAMES),
        ("ann,bo\nbo,cy\n", NAMES),
        ("from,to\nann,bo\nbo,cy\n", NAMES),
        ("from,to\nto,be\n", [("to", "be")]),
        ("tag,user\n#a,1\n2,3\n", [("#a", "1"), ("2", "3")]),
        ("start end\nend x\n", [("start", "end"), ("end", "x")]),
        ("a,b\nu,v\nb,a\n", [("a", "b"), ("u", "v"), ("b", "a")]),
        ("New York\tSan Jose\nSan Jose\tRio\n", [("New York", "San Jose"), ("San Jose", "Rio")]),
        ('"New York" Rio\nRio C#\n', [("New York", "Rio"), ("Rio", "C#")]),
        ("from,to\n#a,#b\n", [("#a", "#b")]),
        ("007 7\n7 8\n", [("007", "7"), ("7", "8")]),
        (f"-1 {2**63}\n", [("-1", str(2**63))]),
        ("a,b,1e-1\nc,d,2\n", [("a", "b", 0.1), ("c", "d", 2)]),
        ("", []),
        ("# nothing\n", []),
        ("source,target\n", []),
    ],
)
def test_files_as_they_are_written(write, name, text, edges):
    assert edges_of(from_tables(write(text, name))) == edges


@given(
    st.lists(st.tuples(*[st.integers(-3, 2000)] * 3), min_size=1, max_size=200),
    st.sampled_from([" ", "\t", " \t ", ",", " ; "]),
    st.sampled_from(["\n", "\r\n", "\n\n", " \n% 1 2 3\n"]),
    st.sampled_from([[], [("x", 1, 0.5)]]),
)
def test_splits_agree_on_types(tmp_path_factory, edges, separator, end, last):
    path = tmp_path_factory.getbasetemp() / "split-edges.txt"
    path.write_bytes(end.join(separator.join(map(str, edge)) for edge in edges + last).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table_reader, "_LARGEST_SPLIT", 1)
        graph = from_tables(path, engine=Threads(2))
    kind = str if last else int
    assert edges_of(graph) == [(kind(s), kind(t), weight) for s, t, weight in edges + last]
    assert types(graph.edge_properties) == {"weight": "double" if last else "int64"}


@given(st.lists(st.text("-+01x9 ", min_size=1, max_size=4), min_size=1, max_size=2))
def test_only_plain_integers_are_converted(cells):
    is_plain = all(cell.removeprefix("-").isdigit() and str(int(cell)) == cell for cell in cells)
    found = text_columns.integers_if_plain(pa.array(cells, pa.large_string())).to_pylist()
    assert found == (list(map(int, cells)) if is_plain else cells)


def test_other_sources(write, tmp_path, monkeypatch):
    columns = {"src": [1, 2], "dst": [2, 3]}
    pq.write_table(pa.table(columns), tmp_path / "edges.parquet")
    book = openpyxl.Workbook()
    for row in [["A title"], ["From", "To"], *PATH]:
        book.active.append(row)
    book.save(tmp_path / "edges.xlsx")
    for name, text in [("part-1", "1 2"), ("part-2", ""), ("part-3", "2 3")]:
        write(text, name)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"1,2\n2,3\n")))
    for source in [
        *(tmp_path / name for name in ("edges.parquet", "edges.xlsx", "part-*")),
        write(gzip.compress(b"1 2\n2 3\n"), "edges.txt.gz"),
        write('{"to": 2, "from": 1}\n{"from": 2, "to": 3}\n', "edges.jsonl"),
        *("-", columns, PATH, np.array(PATH), pd.DataFrame(PATH)),
        *(pd.DataFrame(columns), pl.LazyFrame(columns), pa.table(columns).to_reader()),
    ]:
        assert edges_of(from_tables(source)) == PATH


def test_an_unclear_header_is_asked_about(write):
    path = write("ann,bo\ncy,di\n")
    with pytest.raises(InputError, match="--no-header"):
        from_tables(path)
    assert edges_of(from_tables(path, header=False)) == [("ann", "bo"), ("cy", "di")]
    assert edges_of(from_tables(path, header=True)) == [("cy", "di")]
    assert edges_of(from_tables(path, source="BO", target="ann")) == [("di", "cy")]


def test_properties(write, caplog):
    edges = write(
        "~id,~from,~to,~label,dist:int,weight,zip,share,ok:bool,code:string\n"
        "8,1,2,5,30,a,007,0.5,true,1\n9,2,3,6,40,b,12,,False,2\n"
    )
    vertices = write("~id,~label,age\n4,far,\n2,near,7\n", "vertices.csv")
    with caplog.at_level(logging.INFO, "longtail"):
        graph = from_tables(edges, vertices, weight="dist")
    assert "source: ~from; target: ~to; weight: dist:int" in caplog.text
    assert graph.ids.to_pylist() == [1, 2, 3, 4]
    assert listed(graph.vertex_properties) == {
        "label": [None, "near", None, "far"],
        "age": [None, 7, None, None],
    }
    assert listed(graph.edge_properties) == {
        **{"weight": [30, 40], "id": [8, 9], "label": ["5", "6"], "weight_": ["a", "b"]},
        **{"zip": ["007", "12"], "share": [0.5, None], "ok": [True, False], "code": ["1", "2"]},
        "dist": [30, 40],
    }
    assert len(from_tables(edges, vertices, weight="dist", where="zip = '12'").sources) == 1


def test_a_frame_keeps_its_types_and_may_change():
    sizes = np.array([5, 6])
    frame = {"from": ["1", "2"], "to": ["2", "3"], "size": sizes, "ok": [True, None]}
    graph = from_tables(pa.table(frame), ["9"])
    sizes[:] = 0
    assert graph.ids.to_pylist() == ["1", "2", "3", "9"]
    assert listed(graph.edge_properties) == {"size": [5, 6], "ok": [True, None]}


def test_nested_properties():
    graph = from_tables([(1, 2)], pl.DataFrame({"id": [2], "tags": [[{"name": "a"}]]}))
    assert listed(graph.vertex_properties) == {"tags": [None, [{"name": "a"}]]}


@pytest.mark.parametrize("name", ["graph.v", "vertices.csv"])
@pytest.mark.parametrize(
    ("edges", "vertices", "ids"),
    [
        ("1 2", "3\n1\n", [1, 2, 3]),
        ("1 2", "# ids\nID\n3\n", [1, 2, 3]),
        ("1 2", "person\n3\n", [1, 2, 3]),
        ("1 2", "3 ann\n1 bo\n", [1, 2, 3]),
        ("1 2", "3\n01\n", ["01", "1", "2", "3"]),
        ("1 2", "", [1, 2]),
        ("", "3\n", [3]),
        ("a b", "a\nNew York\n", ["New York", "a", "b"]),
        ("a b", "name,age\nc,3\n", ["a", "b", "c"]),
    ],
)
def test_vertex_files(write, name, edges, vertices, ids):
    assert from_tables(write(edges, "graph.e"), write(vertices, name)).ids.to_pylist() == ids


@pytest.mark.parametrize(
    ("edges", "vertices", "message"),
    [
        ("# c\n1 2 3\n\n2 3 nan\n", None, "line 4: the weight 'nan' is not"),
        ("from,to,weight\n1,2,3\n2,3,\n", None, "line 3: the weight is missing"),
        ("a,b,far\nc,d,1\ne,f,2\n", None, "Which columns"),
        ("1,2\n3, \n4,5\n", None, "line 2: the vertex id in 'target' is missing"),
        ("1 2 n/a\n", None, "line 1: the weight 'n/a'"),
        ("1,2.0\n2,3.0\n", None, "2 and 2.0"),
        ("target,kind,weight\na,b,1\n", None, "Which columns"),
        ("from,to\n1,2\nfrom,to\n2,3\n", None, "line 3: this row is a header"),
        ("a b\n1 2\n2 x\n", None, "--no-header"),
        ("1 2\n3\n4 5\n", None, "line 2"),
        ("1 2\n3 4 5\n4 5\n", None, "line 2"),
        ("1\n2\n", None, "line 1"),
        ("a #b\n#b c\n", None, "line 2: is this a comment"),
        ("from,to,source,target\n1,2,3,4\n", None, "Which columns"),
        ("from,to,n:int\n1,2,x\n", None, "'n:int'"),
        ("1 2\n".encode("utf-16-le"), None, "--encoding"),
        (b"a b\n\xe9 b\n", None, "line 2: the text is not UTF-8"),
        ("1 2\n", [3, 4, 3], "vertex id 3 more than once"),
        ("a b\n", [3], "all integers or all strings"),
        ("1 2\n", {"a": [1], "b": [2]}, "--id"),
    ],
)
def test_mistakes(write, edges, vertices, message):
    with pytest.raises(LongtailError, match=message):
        from_tables(write(edges, "edges.txt"), vertices)


def test_broken_rows_can_be_skipped(write, caplog):
    graph = from_tables(write("1,2,3\n4\n5,,1\n5,6,x\n2,3,4\n"), skip_bad_rows=True)
    assert edges_of(graph) == [(1, 2, 3), (2, 3, 4)]
    assert "3 broken rows" in caplog.text


@pytest.mark.parametrize(
    ("names", "counts"),
    [
        (["facebook.txt.gz"], (4039, 88234)),
        (["enron.txt.gz"], (36692, 2 * 183831)),
        (["minnesota_roads.txt"], (2642, 3303)),
        (["air_routes_edges.csv.gz", "air_routes_nodes.csv.gz"], (3749, 57645)),
    ],
)
def test_real_graphs(shared_data, names, counts):
    graph = from_tables(*(shared_data / "graphs" / name for name in names))
    assert (len(graph.ids), len(graph.sources)) == counts


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        ("1", "2", [1, 2]),
        ("1.5", "2.5", [1.5, 2.5]),
        ("1", "2.5", [1.0, 2.5]),
        ("1.50", "007", ["1.50", "007"]),
        ("", "2", [None, 2]),
        ("x", "2", ["x", "2"]),
    ],
)
def test_a_property_has_one_type_over_all_splits(tmp_path, first, last, expected):
    paths = [tmp_path / "first.csv", tmp_path / "last.csv"]
    for path, cell in zip(paths, (first, last), strict=True):
        path.write_text(f"source,target,size\n1,2,{cell}\n")
    found = from_tables(paths).edge_properties["size"].to_pylist()
    assert list(map(repr, found)) == list(map(repr, expected))
