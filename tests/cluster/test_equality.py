"""Every miner gives on a cluster just what it gives on threads."""

import gzip
import itertools
import json

import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import longtail as lt
from longtail.atlas.building import communities, planning, topic_graph
from tests.atlas.test_building import dump
from tests.cli.running import EXAMPLE
from tests.similarity import brute
from tests.tables.files.test_containers import parquet, zipped
from tests.tables.formats.test_access_log import LOG
from tests.tables.formats.test_nested import as_lines

pytestmark = pytest.mark.cluster

BASKETS = {"basket": "order", "item": "item"}
JOBS = [
    ("top", {"column": "item", "k": 30}),
    ("top", {"column": "item", "by": "price", "k": 3, "where": "customer <> 'c1'"}),
    ("top", {"column": "order", "all": True}),
    ("top", {"column": "price", "largest": True}),
    ("itemsets", BASKETS | {"min_count": 5}),
    ("itemsets", BASKETS | {"min_count": 5, "kind": "closed", "require": ["item 1"]}),
    ("itemsets", BASKETS | {"min_count": 5, "kind": "maximal", "groups": 1}),
    ("itemsets", BASKETS | {"min_count": 20, "algorithm": "apriori"}),
    ("itemsets", BASKETS | {"min_count": 5, "count_only": True}),
    ("itemsets", BASKETS | {"k": 40, "min_size": 2}),
    ("top_patterns", BASKETS | {"k": 5}),
    ("rules", BASKETS | {"min_count": 5, "min_confidence": 0.2, "measures": "all"}),
    ("rules", BASKETS | {"min_count": 5, "k": 20}),
]
STRINGS = brute.variants(3, 6000, 10, 3, alphabet="abcdeé ")


@pytest.mark.parametrize("memory", ["1MB", None])
@pytest.mark.parametrize(("miner", "options"), JOBS)
def test_miners(nodes, scratch, orders, miner, options, memory):
    mine, engine = getattr(lt, miner), lt.Ray(nodes.address, scratch=scratch, memory=memory)
    expected = mine(orders, **options)
    assert len(expected)
    assert mine(orders, engine=engine, **options).equals(expected)


def test_predictions(engine, orders):
    rules = lt.rules(orders, min_count=30, **BASKETS)
    expected = lt.predict(rules, orders, 2, **BASKETS)
    assert lt.predict(rules, orders, 2, engine=engine, **BASKETS).equals(expected)


@pytest.mark.parametrize("name", ["access.log", "events.jsonl", "array.json"])
def test_raw_logs(engine, write, tmp_path, name):
    """The JSON has a surer column of users past its first MiB, which a task must report."""
    events = [{"ip": at, "pad": "x" * 9000, "views": [{"url": "?q=a"}]} for at in range(130)]
    events += [{"user": at, "views": [{"url": "?q=b"}, {"url": "?q=c"}]} for at in range(2)]
    text = {"access.log": LOG, "events.jsonl": as_lines(events), "array.json": json.dumps(events)}
    path, atlases = write(text[name], name), (tmp_path / "a.atlas", tmp_path / "b.atlas")
    found = lt.build(path, atlases[0], url_parameter="q", engine=engine)
    assert len(found.top()) == 2
    assert found.top().equals(lt.build(path, atlases[1], url_parameter="q").top())


def test_the_proof_of_the_top_terms(nodes, scratch, write):
    path = write("".join(f"term {at % 5 if at % 2 else at}\n" for at in range(600_000)), "a.txt")
    steps = set()
    engine = lt.Ray(nodes.address, scratch=scratch, progress=lambda step, *_: steps.add(step))
    assert lt.top(path, 3, engine=engine).equals(lt.top(path, 3))
    assert "Sampling" in steps


@pytest.mark.parametrize("sides", [(STRINGS,), (STRINGS[:2000], [None, *STRINGS[2000:]])])
@pytest.mark.parametrize(
    "options",
    [
        {"max_distance": 2},
        {"min_similarity": 0.8, "metric": "osa", "text": True, "fold": "accents"},
        {"min_similarity": 0.7, "metric": "jaccard", "q": 2},
        {"min_similarity": 0.7, "metric": "tfidf", "text": True},
        {"min_similarity": 0.85, "metric": "indel"},
        {"min_similarity": 0.95, "metric": "jaro-winkler"},
    ],
)
def test_similar(engine, sides, options):
    expected = lt.similar(*sides, **options)
    assert len(expected)
    assert lt.similar(*sides, engine=engine, **options).equals(expected)


def test_joins_of_tables(engine):
    table = pa.table({"name": STRINGS, "kind": [at % 2 for at in range(len(STRINGS))]})
    options = {"on": "name", "exact": "kind", "max_distance": 1}
    assert lt.dedupe(table, engine=engine, **options).equals(lt.dedupe(table, **options))
    options |= {"how": "left", "keep": "best"}
    expected = lt.fuzzy_join(table[:900], table[900:], **options)
    assert lt.fuzzy_join(table[:900], table[900:], engine=engine, **options).equals(expected)
    found = lt.FuzzyIndex(STRINGS, max_distance=2, engine=engine).lookup(STRINGS[0])
    assert found.equals(lt.FuzzyIndex(STRINGS, max_distance=2).lookup(STRINGS[0]))


RECORDS = pa.table(
    {
        "name": [None if at % 7 == 0 else text for at, text in enumerate(STRINGS)],
        "price": [
            None if at % 5 == 0 else f"{at * at % 9973}.{at % 10}" for at in range(len(STRINGS))
        ],
        "at": pa.array(range(0, 97 * len(STRINGS), 97), pa.timestamp("s")),
    }
)


@pytest.mark.parametrize(
    "options",
    [
        {"on": "name", "metric": "tfidf", "min_similarity": 0.7},
        {"on": "price", "metric": "number", "max_distance": 0.5},
        {"on": "at", "metric": "time", "max_distance": "5m"},
        {
            "on": ["price", "name"],
            "metric": ["number", "jaro-winkler"],
            "max_distance": {"price": 20},
            "min_similarity": {"name": 0.95},
        },
    ],
)
def test_records(engine, options):
    for call, sides in ((lt.dedupe, [RECORDS]), (lt.fuzzy_join, [RECORDS[:900], RECORDS[800:]])):
        assert call(*sides, engine=engine, **options).equals(call(*sides, **options))
    nearest = {"on": options["on"], "metric": options["metric"], "keep": 2}
    expected = lt.fuzzy_join(RECORDS[:200], RECORDS[200:], **nearest)
    assert lt.fuzzy_join(RECORDS[:200], RECORDS[200:], engine=engine, **nearest).equals(expected)


@pytest.mark.parametrize("metric", ["levenshtein", "jaccard"])
def test_the_nearest(engine, metric):
    sides, options = (STRINGS[:900], STRINGS[900:]), {"metric": metric, "keep": "best"}
    assert lt.fuzzy_join(*sides, engine=engine, **options).equals(lt.fuzzy_join(*sides, **options))
    found = lt.FuzzyIndex(sides[1], metric=metric, engine=engine).lookup(sides[0], 1)
    assert found.equals(lt.FuzzyIndex(sides[1], metric=metric).lookup(sides[0], 1))


def test_the_atlas(engine, orders, tmp_path):
    def contents(name, source, **options):
        lt.build(source, tmp_path / name, **options).close()
        return dump(tmp_path / name)

    controls = {"block": ["sleeping", "pushchair"], "last": "20d"}
    targets = {"user": "customer", "target": "price", "exclude_users": ["C1"], "block": ["item 2"]}
    for source, roles in [
        (EXAMPLE, {}),
        (EXAMPLE, controls),
        (orders, BASKETS | {"user": "customer"}),
        (orders, BASKETS | targets),
    ]:
        expected = contents("threads", source, **roles)
        assert expected["related"]
        assert contents("ray", source, engine=engine, **roles) == expected


def test_workers_rank_and_find_topics(nodes, scratch, tmp_path, monkeypatch):
    expected = lt.build(EXAMPLE, tmp_path / "threads")
    assert len(expected.topics()) > 1
    expected.close()
    # Only the driver lacks these.
    for name in ("index_names", "fit_blend", "freshness_of"):
        monkeypatch.delattr(planning, name)
    monkeypatch.delattr(communities, "settle_topics")
    monkeypatch.setattr(topic_graph, "partition_count", lambda *_: 2)
    steps = set()
    engine = lt.Ray(nodes.address, scratch=scratch, progress=lambda step, *_: steps.add(step))
    lt.build(EXAMPLE, tmp_path / "ray", engine=engine).close()
    assert {"Fitting", "Partitioning"} <= steps
    assert dump(tmp_path / "ray") == dump(tmp_path / "threads")


def test_every_kind_of_source(engine, orders, tmp_path, monkeypatch):
    table = pyarrow.csv.read_csv(orders)
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=5000)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(orders.read_bytes()))
    (tmp_path / "a.csv").symlink_to(orders)
    monkeypatch.chdir(tmp_path)  # The workers' own folder is another.
    expected = lt.itemsets(orders, min_count=9, **BASKETS)
    for source in ("a.parquet", "a.csv.gz", "a.csv", table, table.to_reader(), pl.DataFrame(table)):
        found = pa.table(lt.itemsets(source, min_count=9, engine=engine, **BASKETS))
        assert found.to_pylist() == expected.to_pylist()


@pytest.mark.parametrize(
    ("miner", "options", "share"),
    [
        (*JOBS[2], 0.2),
        (*JOBS[4], 0.2),
        (*JOBS[11], 1),
        ("similar", {"on": "order", "max_distance": 0}, 0.02),
    ],
)
def test_rows_go_from_file_to_file_without_the_driver(
    nodes, scratch, orders, tmp_path, monkeypatch, miner, options, share
):
    """Only a table of counts for `rules` is large among what the driver sends and receives."""
    from longtail.engine.remote import packing

    def counted(function, size):
        def call(value):
            result = function(value)
            carried.append(size(value, result))
            return result

        return call

    carried, mine = [], getattr(lt, miner)
    source = tmp_path / "a.csv.gz"
    source.write_bytes(gzip.compress(orders.read_bytes()))
    expected = mine(source, **options)
    monkeypatch.setattr(packing, "pack", counted(packing.pack, lambda _, data: len(data)))
    monkeypatch.setattr(
        packing, "unpack_copy", counted(packing.unpack_copy, lambda data, _: len(data))
    )
    engine = lt.Ray(nodes.address, scratch=scratch)
    for name in ("one.parquet", "parts/{}.parquet"):
        mine(source, output=tmp_path / name, engine=engine, **options)
        assert pq.read_table(tmp_path / name.partition("/")[0]).to_pylist() == expected.to_pylist()
        # The one split has the file's first 16 KiB, by which tasks tell decimal marks and totals.
        assert 0 < sum(carried) - (16 << 10) < expected.nbytes * share
        carried.clear()


def test_text_files_are_the_same_bytes(engine, orders, tmp_path):
    for name in ("a.csv", "a.jsonl"):
        lt.itemsets(orders, min_count=5, output=tmp_path / name, **BASKETS)
        expected = (tmp_path / name).read_bytes()
        lt.itemsets(orders, min_count=5, output=tmp_path / name, engine=engine, **BASKETS)
        assert (tmp_path / name).read_bytes() == expected


def test_a_stream_can_be_left_early(engine, orders):
    reader = lt.itemsets(orders, min_count=2, stream=True, engine=engine, **BASKETS)
    assert sum(map(len, itertools.islice(reader, 3)))
    del reader


def test_exports(engine, write, monkeypatch):
    rows = "red\u00a0shoes;1.200\ntent;0,5\n" * 500
    report = f"query;clicks\n{rows}Total;600.250\n"
    files = {
        "day=1/a.csv": report.encode("utf-16"),
        "day=2/a.parquet": parquet(query=["tent"], clicks=["7"]),
    }
    monkeypatch.chdir(write(zipped(files), "a.zip").parent)
    del files["day=2/a.parquet"]
    write(zipped(files), "b.zip"), write(report, "a.csv"), write(rows, "b.csv")
    named, numbered = {"weight": "clicks"}, {"column": "1", "weight": "2", "header": False}
    for name, options in (("a.csv", named), ("b.zip", named), ("b.csv", numbered)):
        found = lt.top(name, engine=engine, **options).to_pydict()
        assert found == {"term": ["red shoes", "tent"], "count": [600_000, 250]}
    found = lt.top("a.zip", column="day", engine=engine).to_pydict()
    assert found == {"term": ["1", "2"], "count": [1000, 1]}
