import gzip
import random
from collections import Counter
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import longtail as lt
from longtail.counting import candidates, hash_aggregation
from longtail.kernels import strings
from tests.obvious import engines, rows

ROWS = 400_000


def ranked(counts, k=None):
    return sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))[:k]


def numbers(shape):
    rng = np.random.default_rng(1)
    skewed = (1e6 ** rng.random(ROWS)).astype(int)
    return {
        "skewed": skewed,
        "flat": rng.integers(0, ROWS // 3, ROWS),
        "distinct": rng.permutation(ROWS),
        "sorted": np.sort(skewed),
        "late": np.concatenate([rng.integers(100, 300, ROWS - 9000), np.repeat([1, 2, 3], 3000)]),
        "one": np.zeros(ROWS, int),
    }[shape]


def terms_of(shape):
    return [
        f"{'é' * (n % 5)}term {n} {'of some length ' * (n % 7 // 2)}{n % 3}"
        for n in numbers(shape).tolist()
    ]


@pytest.mark.parametrize("shape", ["skewed", "flat", "distinct", "sorted", "late", "one"])
def test_equals_duckdb(write, shape):
    terms = terms_of(shape)
    path = write("\n".join(terms) + "\n" * (shape in ("flat", "sorted")), "terms.txt")
    counted = duckdb.from_arrow(pa.table({"term": terms})).aggregate("term, count(*) AS n")
    expected = counted.order("n DESC, term").fetchall()
    for k in (1, 10, 150, 1000, 100_000):
        assert rows(lt.top(path, k)) == expected[:k]
    assert rows(lt.top(pa.array(terms), 10)) == expected[:10]
    assert rows(lt.top(path, 500, engine=lt.Threads(3, "2MB"))) == expected[:500]
    assert rows(lt.top(path, all=True, engine=lt.Threads(memory="20MB"))) == expected


@pytest.mark.parametrize(
    ("shape", "steps"), [("skewed", {"Counting"}), ("late", {"Counting", "Reading"})]
)
def test_skewed_input_is_scanned_once_and_doubt_is_settled(write, shape, steps):
    seen = []
    engine = lt.Threads(progress=lambda step, done, total: done and seen.append(step))
    lt.top(write("\n".join(terms_of(shape)), "terms.txt"), engine=engine)
    assert set(seen) == {"Sampling", *steps}


@pytest.mark.parametrize("bits", [0, 0x7000_0000_0000_0003])
@pytest.mark.parametrize("memory", [None, "300KB"])
def test_colliding_hashes(write, monkeypatch, bits, memory):
    hashes = strings.hashes
    monkeypatch.setattr(strings, "hashes", lambda terms: hashes(terms) & bits)
    monkeypatch.setattr(candidates, "_MOST_BUCKET_BITS", 1)
    rng = random.Random(0)
    spellings = ["a" * at + "b" + "a" * rest for at in range(40) for rest in range(0, 40, 3)]
    terms = rng.choices(spellings, [1 / (rank + 1) for rank in range(len(spellings))], k=200_000)
    path = write("\n".join(terms), "terms.txt")
    for k in (3, 400):
        assert rows(lt.top(path, k, engine=lt.Threads(memory=memory))) == ranked(Counter(terms), k)


def test_an_oversized_partition_is_split_again(write, monkeypatch):
    levels, reduce_share = set(), hash_aggregation.reduce_share
    monkeypatch.setattr(
        hash_aggregation,
        "reduce_share",
        lambda *given: levels.add(given[4:]) or reduce_share(*given),
    )
    terms = [f"{n:0200}" for n in range(100_000)] + ["7".zfill(200)]
    found = lt.top(write("\n".join(terms), "terms.txt"), 3, engine=lt.Threads(1, "130KB"))
    assert rows(found) == ranked(Counter(terms), 3)
    assert (1,) in levels


@given(
    lines=st.lists(
        st.text("aB \t\u00a0\u3000\x1fé\0あ", max_size=4) | st.text("xy", min_size=20, max_size=80)
    ),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    name=st.sampled_from(["terms", "terms.log.gz"]),
    k=st.integers(1, 20),
    engine=engines,
)
def test_lines_equal_a_counter(write, lines, end, name, k, engine):
    data = ("\ufeff" + end.join(["first", *lines * 9])).encode()
    path = write(gzip.compress(data) if name.endswith("gz") else data, name)
    expected = Counter(line.strip() for line in ["first", *lines * 9] if line.strip())
    assert rows(lt.top(path, k, engine=engine)) == ranked(expected, k)


@given(
    records=st.lists(
        st.tuples(
            st.none() | st.integers(-1, 1),
            st.text("aAb ", max_size=4),
            st.integers(-3, 9).map(Decimal) | st.decimals(-5, 5, places=2),
        ),
        min_size=1,
    ),
    k=st.integers(1, 5),
    flags=st.tuples(*[st.booleans()] * 4),
    engine=engines,
)
def test_options_equal_a_counter(records, k, flags, engine):
    grouped, weighted, words, fold = flags
    counts = {}
    for group, text, weight in records * 20:
        for term in text.split() if words else [text]:
            if term := " ".join(term.lower().split()) if fold else term:
                counts.setdefault(group if grouped else 0, Counter())[term] += (
                    weight if weighted else 1
                )
    expected = [
        (group, term, float(count))[not grouped :]
        for group in sorted(counts, key=lambda group: (group is None, group))
        for term, count in ranked(counts[group], k)
    ]
    groups, texts, weights = zip(*records * 20, strict=True)
    table = pa.table({"g": pa.array(groups, pa.int8()), "t": texts, "w": list(map(str, weights))})
    options = {"by": "g" if grouped else None, "weight": "w" if weighted else None}
    options |= {"split": r"\s+" if words else None, "fold": "text" if fold else "none"}
    assert rows(lt.top(table, k, column="t", engine=engine, **options)) == expected


@pytest.mark.parametrize("shape", ["skewed", "flat"])
def test_every_kind_of_source(tmp_path, shape):
    table = pa.table(
        {
            "n": numbers(shape),
            "query": terms_of(shape),
            "few": pa.array(numbers(shape) % 50).cast("str"),
        }
    )
    pq.write_table(table, tmp_path / "log.parquet", row_group_size=150_000)
    frame = table.to_pandas()
    frame.to_csv(tmp_path / "log.csv", index=False)
    for name in table.column_names:
        expected = ranked(Counter(table[name].to_pylist()), 20)
        for source in (
            table,
            table.to_reader(50_000),
            frame,
            frame.astype("category"),
            pl.from_arrow(table),
            tmp_path / "log.parquet",
        ):
            assert rows(pa.table(lt.top(source, 20, column=name))) == expected
    expected = ranked(Counter(table["query"].to_pylist()), 20)
    assert rows(lt.top(tmp_path / "log.csv", 20)) == expected
    assert rows(lt.top(iter(table["query"].to_pylist()), 20)) == expected
    assert rows(lt.top([tmp_path / "log.csv", tmp_path / "log.parquet"], 20)) == [
        (t, 2 * n) for t, n in expected
    ]
    assert isinstance(lt.top(frame["query"]), pd.DataFrame)


def test_aspects_of_folding():
    terms = ["Café!", "café!", "cafe", "a  b"]
    assert rows(lt.top(terms, 2, fold="case")) == [("café!", 2), ("a  b", 1)]
    assert rows(lt.top(terms, fold="all")) == [("cafe", 3), ("a b", 1)]


def test_lists_nulls_and_zeros():
    assert rows(lt.top([["a", "b", "a"], None, [], [None, ""]])) == [("a", 2), ("b", 1)]
    assert rows(lt.top([0.0, -0.0, None, float("nan"), -1.5])) == [(0, 2), (-1.5, 1)]
    assert rows(lt.top([])) == []


def test_a_group_named_like_a_result_column():
    found = lt.top(pa.table({"count": ["x"], "word": ["a"]}), by="count")
    assert found.to_pylist() == [{"count_group": "x", "term": "a", "count": 1}]


def test_largest_values(write):
    path = write("shop,price\n" + "a,9\nb,10\n,3\na,\n" * 500 + "a,-2.5\nb,1e3\n")
    tight = lt.Threads(memory=1)
    assert lt.top(path, 3, column="price", largest=True, engine=tight).to_pydict() == {
        "value": [1000, 10, 10]
    }
    assert rows(lt.top(path, 1, by="shop", largest=True, engine=tight)) == [
        ("a", 9),
        ("b", 1000),
        (None, 3),
    ]
    assert rows(lt.top([2**62 + 1, 2**62, None], 5, largest=True)) == [(2**62 + 1,), (2**62,)]


@pytest.mark.parametrize("options", [{"weight": "n"}, {"column": "n", "largest": True}])
def test_a_number_that_is_none(write, caplog, options):
    path = write('term,n\na,1\nb,"n/a"\n')
    with pytest.raises(lt.InputError, match="line 3: 'n/a' in 'n' is not a number"):
        lt.top(path, **options)
    assert len(lt.top(path, skip_bad_rows=True, **options)) == 1
    assert "1 broken row" in caplog.text


@pytest.mark.parametrize("options", [{"k": 1}, {"all": True}, {"by": "group"}])
@pytest.mark.parametrize("memory", [None, 1])
def test_counts_past_32_bits(options, memory):
    terms = ["a", "b", "b"] * 1000
    table = pa.table({"group": [0] * len(terms), "term": terms, "n": [2**45 + 1] * len(terms)})
    found = lt.top(table, weight="n", engine=lt.Threads(memory=memory), **options)
    expected = [2000 * (2**45 + 1), 1000 * (2**45 + 1)]
    assert found["count"].to_pylist() == expected[: options.get("k")]


@pytest.mark.parametrize(
    "kind",
    [pa.time32("s"), pa.time64("us"), pa.duration("s"), pa.date32(), pa.timestamp("ms", "UTC")],
    ids=str,
)
def test_times_are_groups_terms_and_values(kind):
    times = pa.array([2, 1, 2, None], kind)
    late, early = times.to_pylist()[:2]
    table = pa.table({"at": times, "word": ["a"] * 4})
    assert rows(lt.top(table, by="at")) == [(early, "a", 1), (late, "a", 2), (None, "a", 1)]
    assert rows(lt.top(table, column="at", all=True)) == [(late, 2), (early, 1)]
    assert rows(lt.top(table, 1, column="at", largest=True)) == [(late,)]
    assert rows(lt.top(table, 1, column="at", by="word", largest=True)) == [("a", late)]


def test_both_zeros_are_one_group():
    assert rows(lt.top(pa.table({"n": [0.0, -0.0], "word": ["a"] * 2}), by="n")) == [(0, "a", 2)]


def test_a_type_that_cannot_be_counted():
    with pytest.raises(lt.InputError, match="not halffloat"):
        lt.top(pa.array(np.ones(2, np.float16)))


def test_weights_that_would_overflow():
    with pytest.raises(lt.InputError, match="too large"):
        lt.top(pa.table({"term": ["a"] * 3, "n": [2**62] * 3}), weight="n")


def test_invalid_text_is_reported_or_skipped(write, caplog):
    path = write(b"common term\r\n" * 700_000 + b"caf\xe9\r\nok\n\xff", "terms.txt")
    with pytest.raises(lt.InputError, match=r"line 700001: .*--encoding"):
        lt.top(path)
    assert rows(lt.top(path, skip_bad_rows=True)) == [("common term", 700_000), ("ok", 1)]
    assert "2 broken rows" in caplog.text


def test_the_longest_line(write):
    assert (
        lt.top(write(b"a\n" + b"x" * (64 << 20) + b"\na", "terms.txt"), 1)["count"][0].as_py() == 2
    )
    with pytest.raises(lt.TooLargeError, match="64 MiB"):
        lt.top(write(b"a\n" + b"x" * ((64 << 20) + 1) + b"\na", "terms.txt"))


def test_a_truncated_archive_gives_no_answer(write):
    whole = gzip.compress("\n".join(terms_of("flat")).encode(), 1)
    with pytest.raises(lt.InputError, match="Cannot read"):
        lt.top(write(whole[:-20], "terms.gz"))


def test_an_unclear_column(write):
    with pytest.raises(lt.InputError, match=r"'a', 'b'\. Name it with --column"):
        lt.top(write("a,b\n1,2\n"))
