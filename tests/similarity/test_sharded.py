"""Tables that stay in the store give what they give in memory, by whichever route."""

import logging
import os
import random
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import longtail as lt
from longtail.similarity.metrics.base import EditMetric, SetMetric
from longtail.similarity.options import make_metric
from longtail.similarity.sharding import budget, matching, pairs, planner, routes
from longtail.similarity.sharding.routes import Role
from tests.graph.test_sharded import Nodes

CASES = int(os.environ.get("LONGTAIL_SHARDED_CASES", "24"))
WHOLE = lt.Threads(1)
#: The options for a column of names, of titles, of prices and of times.
COLUMNS = [
    ("name", {"metric": "levenshtein", "max_distance": 1}),
    ("name", {"metric": "osa", "max_distance": 2}),
    ("name", {"metric": "hamming", "max_distance": 1}),
    ("name", {"metric": "indel", "min_similarity": 0.8}),
    ("name", {"metric": "jaro-winkler", "min_similarity": 0.88}),
    ("name", {"metric": "cosine", "min_similarity": 0.7, "q": 2}),
    ("title", {"metric": "levenshtein", "min_similarity": 0.8}),
    ("title", {"metric": "jaccard", "min_similarity": 0.5}),
    ("title", {"metric": "tfidf", "min_similarity": 0.6}),
    ("title", {"metric": "tfidf", "min_similarity": 0.5, "q": "words"}),
    ("price", {"metric": "number", "max_distance": "0.3"}),
    ("when", {"metric": "time", "max_distance": "20m"}),
]


@pytest.fixture(autouse=True)
def _small_tasks(monkeypatch):
    """A few hundred rows are then many shards, buckets and chunks."""
    monkeypatch.setattr(budget, "LEAST_ROOM", 1)
    monkeypatch.setattr(budget, "SMALLEST_GROUP", 1)
    monkeypatch.setattr(budget.TaskBudget, "of", lambda *_: budget.TaskBudget(1 << 22, 9000, 6000))


def records(seed, count=150, empty=0.1):
    rng, known = random.Random(seed), random.Random(0)
    words = ["".join(known.choices("abcdeé", k=known.randint(1, 9))) for _ in range(60)]
    titles = [" ".join(known.choices(words, k=known.randint(1, 5))) for _ in range(60)]

    def spoilt(text):
        at = rng.randint(0, len(text))
        return rng.choice(
            [text, text, text.upper(), text[:at] + "a" + text[at + rng.randint(0, 1) :]]
        )

    makers = {
        "name": lambda: spoilt(rng.choice(words)),
        "title": lambda: spoilt(rng.choice(titles)),
        "price": lambda: rng.randint(-200, 200) / 10,
        "when": lambda: (
            f"2024-05-{rng.randint(1, 2):02} {rng.randint(0, 23):02}:{rng.randint(10, 59)}"
        ),
        "city": lambda: rng.choice(["Oslo", "OSLO", "Rome", "7"]),
    }
    columns = {
        name: [None if rng.random() < empty else make() for _ in range(count)]
        for name, make in makers.items()
    }
    return pa.table(columns | {"id": range(count)})


def random_options(rng, case, *, has_thresholds=True):
    chosen = dict([COLUMNS[case % len(COLUMNS)]])
    chosen = dict(rng.sample(COLUMNS, rng.choice([0, 0, 1, 2]))) | chosen
    options = {"on": list(chosen), "fold": rng.choice(["none", "all"])}
    for name, own in chosen.items():
        is_bounded = has_thresholds or rng.random() < 0.3
        for option in own if is_bounded else own.keys() & {"metric", "q"}:
            options.setdefault(option, {})[name] = own[option]
    return options | ({"exact": "city"} if rng.random() < 0.3 else {})


def at_random(monkeypatch, rng):
    """Any route must do, and not only that which is best for so few rows."""
    price = planner._Planner._price
    monkeypatch.setattr(planner, "_MOST_BUCKETS", 7)

    def any_price(self, *sides, route, column):
        found = price(self, *sides, route=route, column=column)
        return found._replace(cost=rng.random() if route else 0.9 * (found.cost > 0))

    monkeypatch.setattr(planner._Planner, "_price", any_price)


def assert_same(found, expected):
    assert found.schema == expected.schema
    assert found.to_pylist() == expected.to_pylist()


@pytest.mark.parametrize("case", range(CASES))
def test_joins(case, monkeypatch):
    at_random(monkeypatch, rng := random.Random(case))
    keep = rng.choice(["all", "all", "best", 3, "one-to-one"])
    options = random_options(rng, case, has_thresholds=keep in ("all", "one-to-one"))
    options |= {"keep": keep, "how": rng.choice(["inner", "inner", "left", "anti"])}
    sides = records(case), records(-case - 1, rng.choice([120, 200]))
    expected = lt.fuzzy_join(*sides, engine=WHOLE, **options)
    assert len(expected) or options["how"] == "anti"
    assert_same(lt.fuzzy_join(*sides, engine=Nodes(), **options), expected)


@pytest.mark.parametrize("case", range(CASES))
def test_dedupe(case, monkeypatch):
    at_random(monkeypatch, rng := random.Random(case))
    options = random_options(rng, case) | {"chain": rng.random() < 0.4}
    table = records(case, 400)
    expected = lt.dedupe(table, engine=WHOLE, **options)
    assert len(expected["cluster"].unique()) < len(table)
    assert_same(lt.dedupe(table, engine=Nodes(), **options), expected)


@pytest.mark.parametrize("most_keys", [routes.MOST_KEYS, 6])
@pytest.mark.parametrize(("name", "options"), COLUMNS)
def test_every_pair_shares_a_key(name, options, most_keys, monkeypatch):
    """With few buckets a pair may meet by luck, so the keys themselves are compared."""
    monkeypatch.setattr(routes, "MOST_KEYS", most_keys)
    metric = make_metric(options["metric"], **{k: v for k, v in options.items() if k != "metric"})
    column = given = records(1, 300, empty=0)[name].combine_chunks().cast(pa.large_string())
    if name == "when":
        column = given.cast(pa.timestamp("us")).view(pa.duration("us"))
    elif isinstance(metric, EditMetric | SetMetric):
        column = given = pa.concat_arrays([given, pa.array(["", "a"], given.type)])
    similar = lt.similar(given, **options).select(["left", "right"]).to_pylist()
    assert similar
    for route in routes.routes_for(metric, column[::7], buckets=20):
        found = {role: route.keys(column, role) for role in Role}
        for ours, theirs in [(Role.OWNER, Role.PROBE), (Role.PROBE, Role.OWNER), [Role.BOTH] * 2]:
            for pair in similar:
                both = (found[ours], pair["left"]), (found[theirs], pair["right"])
                owned = [set(keys.keys[keys.cells == row].tolist()) for keys, row in both]
                is_anywhere = [row in keys.everywhere for keys, row in both]
                assert owned[0] & owned[1] or (
                    any(is_anywhere)
                    and all(map(any, zip(map(len, owned), is_anywhere, strict=True)))
                )


@pytest.mark.parametrize(
    "options",
    [
        {"on": "title"},
        {"on": "title", "min_similarity": 0},
        {"on": "title", "metric": "tfidf"},
        {"on": "price", "metric": "number"},
    ],
)
def test_the_nearest_are_settled_at_tight_thresholds(options):
    steps, sides = Counter(), (records(1), records(2, 600))
    engine = Nodes()
    engine.progress = lambda step, *_: steps.update([step])
    found = lt.fuzzy_join(*sides, keep=2, engine=engine, **options)
    assert_same(found, lt.fuzzy_join(*sides, keep=2, **options))
    assert steps["Settling"]


def test_neighbours_with_many_pairs_do_not_fill_one_task(monkeypatch):
    monkeypatch.setattr(pairs, "_MOST_PARTITIONS", 2)
    names = ["same"] * 40 + [str(1001 * row) for row in range(100)]
    batches = list(lt.fuzzy_join(names, names, max_distance=1, engine=Nodes(), stream=True))
    assert max(map(len, batches)) < 300
    assert_same(pa.Table.from_batches(batches), lt.fuzzy_join(names, names, max_distance=1))


def test_files_beyond_the_budget_spill_and_say_the_same(tmp_path, caplog):
    """What only the whole table can tell: blank rows and columns, the order of day and month."""
    caplog.set_level(logging.INFO, "longtail")
    lines = [f"n{row % 170},0{row % 9 + 1}/05/2024,{row % 3}.5,,x{row}" for row in range(400)]
    lines[30], lines[-2:] = ",,,,", ["n1,25/05/2024,1.50,,", ",,2.5,,y"]
    (path := tmp_path / "rows.csv").write_text("\n".join(["name,day,price,,note", *lines]))
    options = {"on": ["name", "day"], "metric": {"day": "time"}, "max_distance": [1, "1d"]}
    options |= {"exact": "price"}
    for call, sides in ((lt.dedupe, [path]), (lt.fuzzy_join, [path, path])):
        caplog.clear()
        expected, said = call(*sides, **options), sorted(caplog.messages)
        assert any("1.50 apart from 1.5" in each for each in said)
        caplog.clear()
        steps = set()
        engine = lt.Threads(2, "20KB", progress=lambda step, *_, seen=steps: seen.add(step))
        call(*sides, engine=engine, output=tmp_path / "out/{}.parquet", **options)
        assert "Shuffling" in steps
        assert_same(pq.read_table(tmp_path / "out"), expected)
        assert sorted(caplog.messages) == said


def test_columns_keep_their_types(tmp_path):
    table = records(3, 300)
    kinds = pa.dictionary(pa.int8(), pa.string()), pa.string_view()
    more = {f"city {at}": table["city"].cast(kind) for at, kind in enumerate(kinds)}
    more |= {"list": [[row] * (row % 3) for row in range(300)], "none": pa.nulls(300)}
    table = pa.table(dict(zip(table.column_names, table.columns, strict=True)) | more)
    pq.write_table(table.drop_columns("city 1"), tmp_path / "0.parquet", row_group_size=70)
    pq.write_table(table.select(["name", "id"]), tmp_path / "1.parquet")
    options = {"on": "name", "max_distance": 1}
    for source in (table, tmp_path / "*.parquet"):
        for call, sides in ((lt.dedupe, [source]), (lt.fuzzy_join, [source, source])):
            found = call(*sides, engine=Nodes(), where="id > 5", **options)
            expected = call(*sides, engine=lt.Threads(1), where="id > 5", **options)
            assert found.to_pylist() == expected.to_pylist()
            assert found.schema.types[:6] == expected.schema.types[:6]


def test_frames():
    frame = records(4).to_pandas().set_index(np.arange(150)[::-1]).astype({"city": "category"})
    options = {"on": "name", "exact": "city", "max_distance": 1, "where": "id <> 7"}
    for call, sides in ((lt.dedupe, [frame]), (lt.fuzzy_join, [frame, records(5)])):
        pd.testing.assert_frame_equal(
            call(*sides, engine=Nodes(), **options), call(*sides, **options)
        )


@pytest.mark.parametrize("names", [[], [None], ["a", "zzz"]])
def test_nothing_matches(names, caplog):
    few, many = pa.table({"name": pa.array(names, pa.string())}), records(1).select(["name"])
    options = {"on": "name", "metric": "tfidf", "min_similarity": 1}
    calls = [(lt.dedupe, [few], {}), (lt.fuzzy_join, [few[1:], many], {"keep": "one-to-one"})]
    for call, sides, more in [*calls, (lt.fuzzy_join, [many, few[1:]], {"how": "left"})]:
        caplog.clear()
        expected, said = call(*sides, **options, **more), caplog.messages
        caplog.clear()
        assert_same(call(*sides, engine=Nodes(), **options, **more), expected)
        assert caplog.messages == said


def test_too_many_pairs_are_refused_before_they_are_sought(monkeypatch):
    monkeypatch.setattr(budget.TaskBudget, "of", lambda *_: budget.TaskBudget(*[1 << 22] * 3))
    monkeypatch.setattr(matching, "_search", None)
    numbers = pa.table({"price": np.arange(100_000)})
    options = {"metric": "number", "max_distance": 1e6, "engine": Nodes(memory="100MB")}
    with pytest.raises(lt.TooLargeError, match="too many to mean duplicates"):
        lt.dedupe(numbers, **options)
    for keep in ("all", "one-to-one"):
        with pytest.raises(lt.TooLargeError, match="There would be about"):
            lt.fuzzy_join(numbers, numbers, keep=keep, **options)


def test_the_work_grows_with_the_rows_and_not_with_their_square(monkeypatch):
    monkeypatch.setattr(planner, "_PIECE", 0)  # Buckets this small would be all overhead.
    meetings, loaded = matching._meetings, []

    def count(sides, group):
        loaded.append(
            sum(int(np.diff(c.records).sum()) for m in meetings(sides, group) for c in m.chunks)
        )
        return []

    monkeypatch.setattr(matching, "_meetings", count)
    monkeypatch.setattr(
        budget.TaskBudget, "of", lambda *_: budget.TaskBudget(1 << 24, *[60_000] * 2)
    )
    rng = random.Random(1)
    for rows in (5000, 20_000):
        codes = ["".join(rng.choices("abcdefghijklmnop", k=12)) for _ in range(rows)]
        lt.fuzzy_join(codes, codes[::-1], max_distance=1, engine=Nodes(memory="10MB"))
    assert loaded[1] < 6 * loaded[0]
