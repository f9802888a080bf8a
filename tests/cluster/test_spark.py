"""PySpark's DataFrames as sources and results, in one local session."""

import datetime
import decimal
import gc
import os
import pickle
import subprocess
import sys
import uuid
import warnings

import pyarrow as pa
import pyarrow.csv
import pytest

import longtail as lt
from longtail.tables.files import spark_copies, spark_exchange
from longtail.tables.writing.destination import as_frame
from tests.cluster.nodes import local_spark
from tests.cluster.test_equality import BASKETS, EXAMPLE, dump

pytestmark = pytest.mark.cluster

#: The last three must neither cost a row nor change one.
SETTINGS = {
    "spark.driver.memory": "1g",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.sql.shuffle.partitions": "3",
    "spark.sql.unionOutputPartitioning": "false",  # Or `in_parts` would make one partition.
    "spark.sql.session.timeZone": "Asia/Kathmandu",
    "spark.sql.files.ignoreMissingFiles": "true",
    "spark.sql.files.maxRecordsPerFile": "7",
}
NAMES = ["smith", "smyth", None, "jones", "smith", "janes", "brown"]


@pytest.fixture(scope="module")
def spark():
    pytest.importorskip("pyspark")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        session = local_spark(SETTINGS)
    with session:
        yield session


@pytest.fixture(autouse=True)
def shared(tmp_path, monkeypatch):
    """The scratch folder, with a name that Spark would take for a glob or a URL's escapes."""
    (folder := tmp_path / "a [b] {c} 100%20*").mkdir()
    monkeypatch.setenv("LONGTAIL_SCRATCH", str(folder))
    return folder


@pytest.fixture(scope="module")
def table(orders):
    return pyarrow.csv.read_csv(orders)[:10_000]


@pytest.fixture(scope="module")
def frame(spark, table):
    return in_parts(spark, table)


def in_parts(spark, table):
    """The rows in their order, in three partitions."""
    parts = (table[at * len(table) // 3 : (at + 1) * len(table) // 3] for at in range(3))
    first, second, third = (spark.createDataFrame(part).coalesce(1) for part in parts)
    return first.union(second).union(third)


def assert_same(found, expected):
    assert found.columns == expected.column_names
    assert found.toArrow().to_pylist() == expected.to_pylist()
    assert len(expected)


def copies_in(folder):
    return list(folder.glob("*/rows"))


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (lt.top, {"column": "item", "by": "price"}),
        (lt.itemsets, {"min_count": 3, **BASKETS}),
        (lt.rules, {"min_count": 3, "min_confidence": 0.1, **BASKETS}),
        (lt.top_patterns, BASKETS),
        (lt.evaluate, BASKETS),
    ],
)
def test_miners(frame, table, shared, function, options):
    assert_same(function(frame, **options), function(table, **options))
    assert not copies_in(shared)


def test_results_are_sources(frame, table):
    options = {"min_count": 3, "min_confidence": 0.1}
    rules = lt.rules(lt.itemsets(frame, min_count=3, **BASKETS), **options)
    expected = lt.rules(lt.itemsets(table, min_count=3, **BASKETS), **options)
    assert_same(lt.predict(rules, frame, **BASKETS), lt.predict(expected, table, **BASKETS))


def test_the_atlas(spark, tmp_path):
    log = pyarrow.csv.read_csv(EXAMPLE)
    blocked = pa.table({"query": ["tent"]})
    lt.build(log, tmp_path / "arrow", block=blocked).close()
    lt.build(in_parts(spark, log), tmp_path / "spark", block=spark.createDataFrame(blocked)).close()
    assert dump(tmp_path / "spark") == dump(tmp_path / "arrow")


def test_similar_rows_are_numbered_in_the_frames_order(spark):
    table = pa.table({"name": NAMES})
    frame, options = in_parts(spark, table), {"max_distance": 1}
    assert_same(lt.similar(frame, **options), lt.similar(table, **options))
    backwards = table.sort_by([("name", "descending")])
    assert_same(
        lt.similar(frame.sort("name", ascending=False), **options), lt.similar(backwards, **options)
    )
    options |= {"how": "left"}
    assert_same(lt.fuzzy_join(frame, frame, **options), lt.fuzzy_join(table, table, **options))


def test_columns_survive(spark):
    columns = {
        "name": "concat('name', id * 1111)",
        "Name": "id",
        "a.b `c`, (d)=\n": "if(id = 1, null, id / 3)",
        "_metadata": "cast(id as decimal(30, 4))",
        "": "cast(id as tinyint)",
        "instant": "timestamp_micros(id * 100000000000000001 - 5000000000000000)",
        "clock": "timestamp_ntz'2026-03-29 02:30:00.000001'",
        "day": "date'1500-01-01'",
        "span": "make_dt_interval(cast(id as int), 1, 2, 3.000004)",
        "bytes": "unhex('00ff')",
        "nothing": "null",
        "list": "if(id = 2, null, array(array(id, null), array()))",
        "map": "map('k', timestamp_micros(id))",
        "struct": "if(id = 0, null, named_struct('x y', array(timestamp_micros(id)), 'z', id))",
    }
    frame = spark.range(0, 3, 1, 5).selectExpr(*columns.values()).toDF(*columns)
    found, own = lt.dedupe(frame, on="name", max_distance=1), slice(len(columns))
    assert found.dtypes[own] == [
        (name, kind.replace("void", "string")) for name, kind in frame.dtypes
    ]
    assert [row[own] for row in found.collect()] == [row[:] for row in frame.collect()]
    assert [row[:] for row in lt.top(frame, column="struct.z").collect()] == [(1, 1), (2, 1)]


def test_types_that_spark_lacks(spark):
    noon, key = datetime.datetime(2026, 1, 1, 12), uuid.UUID(int=7)
    columns = {
        "large": (pa.array([2**64 - 1], pa.uint64()), decimal.Decimal(2**64 - 1)),
        "list": (pa.array([[2**32 - 1]], pa.large_list(pa.uint32())), [2**32 - 1]),
        "coded": (pa.array(["a"]).dictionary_encode(), "a"),
        "fine": (pa.array([noon], pa.timestamp("ns")), noon),
        "time": (pa.array([noon.time()], pa.time32("s")), "12:00:00"),
        "key": (pa.array([key.bytes], pa.uuid()), str(key)),
    }
    table = pa.table({name: column for name, (column, _) in columns.items()})
    found = as_frame(table, spark_exchange.Exchange.of(spark, None))
    assert found.first()[:] == tuple(value for _, value in columns.values())


def test_no_rows(frame):
    found = lt.top(frame.where("price < 0"), column="item")
    assert (found.columns, found.count()) == (["term", "count"], 0)


def test_output_and_stream(frame, table, shared, tmp_path):
    expected = lt.top(table, column="item")
    assert lt.top(frame, column="item", output=tmp_path / "top.csv") is None
    assert pyarrow.csv.read_csv(tmp_path / "top.csv").to_pylist() == expected.to_pylist()
    read, dropped = (lt.top(frame, column="item", stream=True) for _ in range(2))
    assert [copy.parent.stat().st_mode & 0o777 for copy in copies_in(shared)] == [0o700] * 2
    assert read.read_all() == expected
    del dropped
    assert not list(shared.iterdir())


def test_a_mistake_leaves_no_copy(frame, shared):
    with pytest.raises(lt.InputError, match=r"the input.*'order'"):
        lt.top(frame, column="colour")
    assert not list(shared.iterdir())


def test_a_derived_frame_outlives_the_result(frame, table, shared):
    derived = lt.top(frame, column="item").select("count").limit(3)
    gc.collect()
    assert_same(derived, lt.top(table, column="item").select(["count"])[:3])
    for part in shared.glob("*/*/*.parquet"):
        part.unlink()
    with pytest.raises(Exception, match="FILE_NOT_EXIST"):
        derived.collect()


def test_results_are_removed_when_the_process_ends(shared):
    program = (
        "import pathlib, sys, longtail as lt\n"
        "from longtail.tables.writing.spark_results import Exchange, new_target\n"
        "lt.top(['a']); assert 'pyspark' not in sys.modules\n"
        "assert new_target(Exchange(None, pathlib.Path(sys.argv[1]))).parent.parent.is_dir()"
    )
    subprocess.run([sys.executable, "-c", program, shared], check=True)
    assert not list(shared.iterdir())


def test_a_cluster_needs_a_shared_folder(frame, table, shared, monkeypatch):
    monkeypatch.setattr(spark_exchange, "_is_local", lambda session: False)
    assert_same(lt.top(frame, column="item"), lt.top(table, column="item"))
    with monkeypatch.context() as patch:  # One executor wrote to a disk of its own.
        find = spark_copies._parts_in
        patch.setattr(spark_copies, "_parts_in", lambda folder: find(folder)[1:])
        with pytest.raises(lt.OptionError, match="wrote 10,000 rows, of which 6,667 are there"):
            lt.top(frame, column="item")
    with monkeypatch.context() as patch:  # To Spark, the folder's name means another place.
        patch.setattr(spark_exchange, "as_url", lambda path: f"file://{shared}/other/{path.name}")
        with pytest.raises(lt.OptionError, match="cannot read a file in it"):
            lt.top(frame, column="item")
    assert not copies_in(shared)
    monkeypatch.delenv("LONGTAIL_SCRATCH")
    with pytest.raises(lt.OptionError, match="set the environment variable LONGTAIL_SCRATCH"):
        lt.top(frame, column="item")


def test_graphs(spark):
    edges = pa.table({"source": ["a", "b", "d"], "target": ["b", "c", "e"], "km": [1, 2, 3]})
    vertices = pa.table({"id": list("abcdez"), "size": [1, None, 3, 4, 5, 6]})
    graph = lt.Graph.read(in_parts(spark, edges), in_parts(spark, vertices))
    expected = lt.Graph.read(edges, vertices)
    components = lt.algorithms.components(graph)
    assert_same(components, lt.algorithms.components(expected))
    assert graph.cypher("MATCH (a {id: 'z'}) SET a.size = 6").columns == []
    query = "MATCH (a)-[e]->(b) RETURN a.size, e.km, [a.id, b.id] AS ends ORDER BY e.km"
    assert_same(graph.with_properties(components).cypher(query), expected.cypher(query))
    assert pickle.loads(pickle.dumps(graph)).cypher(query) == expected.cypher(query)


def test_on_ray_workers_read_and_write_the_parts(nodes, frame, table, shared, monkeypatch):
    monkeypatch.setattr("longtail.patterns.results.listing._FEW_ITEMS", 0)
    engine = lt.Ray(nodes.address, memory="1MB")
    found = lt.itemsets(frame, min_count=2, engine=engine, **BASKETS)
    assert_same(found, lt.itemsets(table, min_count=2, **BASKETS))
    assert len({os.path.getsize(part) for part in shared.glob("*/*/*.parquet")}) > 1
    engine, ends = lt.Ray(nodes.address), {"source": "order", "target": "item"}
    graph = lt.Graph.from_tables(frame, engine=engine, **ends)
    assert not copies_in(shared)
    expected = lt.algorithms.components(lt.Graph.from_tables(table, **ends))
    assert_same(lt.algorithms.components(graph, engine=engine), expected)
    assert graph._state.shards
