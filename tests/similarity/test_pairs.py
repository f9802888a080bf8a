import gzip
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import longtail as lt
from longtail.similarity.indexing import probe
from longtail.similarity.job import join, scheduler
from longtail.similarity.options import make_metric
from longtail.similarity.records.columns import Scope
from longtail.similarity.records.families import make_column
from tests.engine.apart import Apart
from tests.obvious import engines, rows
from tests.similarity import brute

SEGMENTS = [None, 1, 2, 3, 4]
strings = st.lists(st.none() | st.text("ab 😀", max_size=9), max_size=20)
shares = st.sampled_from([0.1, 0.5, 0.6, 2 / 3, 0.7, 0.8, 1])
edit_metrics = st.sampled_from(list(brute.EDITS))
thresholds = (
    st.fixed_dictionaries(
        {"metric": edit_metrics, "max_distance": st.integers(0, 4) | st.just(10**9)}
    )
    | st.fixed_dictionaries({"metric": edit_metrics, "min_similarity": shares | st.just(0)})
    | st.fixed_dictionaries(
        {
            "metric": st.sampled_from(["jaccard", "cosine"]),
            "min_similarity": shares,
            "q": st.none() | st.integers(1, 3),
        }
    )
)


@given(strings, st.none() | strings, thresholds, st.sampled_from(SEGMENTS), engines)
@settings(max_examples=500)
def test_equals_brute_force(left, right, options, segments, engine):
    found = lt.similar(left, right, matching_segments=segments, engine=engine, **options)
    assert rows(found) == brute.pairs(left, right, **options)


@given(strings, st.none() | strings, thresholds, st.integers(1, 3))
def test_strings_that_stay_with_their_splits(left, right, options, rows_in_a_split):
    def padded(texts):
        table = pa.table({"text": pa.array(texts, pa.string())})
        return table.append_column(
            "more", [pa.array(["." * (1024 // rows_in_a_split)] * len(table), pa.string())]
        )

    sides = [padded(texts) for texts in (left, right) if texts is not None]
    options |= {"on": "text", "text": True}
    assert lt.similar(*sides, engine=Apart(2, 1), **options).equals(lt.similar(*sides, **options))


@pytest.mark.parametrize("metric", brute.EDITS)
@pytest.mark.parametrize(
    ("count", "length", "distance"),
    [
        (600, 5, 1),
        (600, 9, 2),
        (500, 14, 3),
        (300, 30, 5),
        (250, 70, 4),
        (150, 90, 16),
        (60, 1400, 7),
    ],
)
def test_edited_strings_for_every_k(metric, count, length, distance):
    left = brute.variants(length, count, length, distance)
    right = brute.variants(length, count + 10, length, distance + 1)[-count // 2 :]
    for options in ({"max_distance": distance}, {"min_similarity": 1 - distance / length}):
        for sides in ((left,), (left, right), (right, left)):
            expected = brute.pairs(*sides, metric=metric, **options)
            assert expected
            for segments in SEGMENTS:
                assert (
                    rows(lt.similar(*sides, metric=metric, matching_segments=segments, **options))
                    == expected
                )


@pytest.mark.parametrize("metric", ["jaccard", "cosine"])
@pytest.mark.parametrize("q", [None, 3])
def test_sets_for_every_k(metric, q):
    left = brute.variants(1, 300, 60, 8, alphabet="abcdefg  ")
    for similarity in (0.3, 0.8):
        options = {"metric": metric, "min_similarity": similarity, "q": q}
        for sides in ((left,), (left[:100], left[50:])):
            expected = brute.pairs(*sides, **options)
            for segments in SEGMENTS:
                assert rows(lt.similar(*sides, matching_segments=segments, **options)) == expected


def test_more_characters_than_a_byte_holds():
    strings = brute.variants(2, 900, 12, 3, alphabet=[chr(0x4E00 + at) for at in range(2000)])
    expected = brute.pairs(strings, max_distance=3, metric="osa")
    for engine in (None, Apart(2, 1)):
        assert rows(lt.similar(strings, max_distance=3, metric="osa", engine=engine)) == expected


@pytest.mark.parametrize("text", ["name\nab\n\n,\nac\n", "name,n\nab,1\n,2\nac,3\n"])
def test_empty_cells_have_the_same_row_numbers_on_a_cluster(write, text):
    path, options = write(text), {"on": "name", "max_distance": 1}
    assert lt.similar(path, engine=Apart(), **options).equals(lt.similar(path, **options))


@pytest.mark.parametrize("two", [False, True])
def test_budgets_and_passes_change_no_row(monkeypatch, two):
    strings = brute.variants(3, 20_000, 10, 3)
    sides = (strings[:9000], strings[9000:]) if two else (strings,)
    expected = lt.similar(*sides, max_distance=2)
    for engine in (lt.Threads(3, "1MB"), Apart(3, "1MB")):
        assert lt.similar(*sides, max_distance=2, engine=engine).equals(expected)
    monkeypatch.setattr(scheduler, "_REPEATED_PAIR", 0)
    for segments, index_size in ((1, 1), (2, 100_000), (3, 1)):
        monkeypatch.setattr(scheduler, "_IDEAL_INDEX", index_size)
        assert lt.similar(*sides, max_distance=2, matching_segments=segments).equals(expected)
    monkeypatch.setattr(join, "_PAIRS_IN_A_PASS", len(expected) // 4)
    assert lt.similar(*sides, max_distance=2, stream=True).read_all().equals(expected)


@pytest.mark.parametrize(
    ("name", "lines", "options", "pairs"),
    [
        ("words", None, {"max_distance": 1}, 461_186),
        ("words", None, {"max_distance": 2}, 6_642_172),
        ("ru_words", None, {"max_distance": 2}, 994_341),
        ("queries", None, {"max_distance": 4}, 5_162_214),
        ("titles", None, {"max_distance": 8}, 1007),
        ("titles", 20_000, {"max_distance": 16}, 4183),
        ("titles", None, {"metric": "jaccard", "min_similarity": 0.8, "fold": "case"}, 157),
    ],
)
def test_known_counts(shared_data, name, lines, options, pairs):
    strings = (
        gzip.decompress((shared_data / "strings" / f"{name}.txt.gz").read_bytes())
        .decode()
        .split("\n")[:-1]
    )
    assert len(lt.similar(strings[:lines], **options)) == pairs


@pytest.mark.parametrize("stream", [False, True])
def test_an_explosion_is_refused_with_an_estimate(shared_data, stream):
    path = shared_data / "strings" / "zh_names.txt.gz"
    with pytest.raises(lt.TooLargeError, match=r"about [\d,]{13,} pairs.*-o FILE"):
        lt.similar(path, max_distance=2, stream=stream)


def test_what_does_not_fit_goes_to_a_file(tmp_path):
    options = {"max_distance": 0, "engine": lt.Threads(memory="50MB")}
    with pytest.raises(lt.TooLargeError, match="memory budget"):
        lt.similar(["a"] * 5000, **options)
    lt.similar(["a"] * 5000, output=tmp_path / "pairs.parquet", **options)
    assert pq.read_metadata(tmp_path / "pairs.parquet").num_rows == 5000 * 4999 // 2


def test_the_planner_finds_keys_behind_a_shared_beginning():
    count, metric = 50_000, make_metric("levenshtein", max_distance=2)
    texts = [
        f"https://www.example.com/catalogue/items/{at * 2654435761 % 2**32:08x}"
        for at in range(count)
    ]
    with lt.Threads().start() as run:
        column = make_column(run, metric, [pa.array(texts, pa.large_string())])
        search = column.search(Scope(run, *column.filled * 2, is_self=True))
    assert search.nanoseconds < count**2 / 2  # Under a nanosecond for each pair of strings.


def test_a_million_copies_are_refused_at_once():
    with pytest.raises(lt.TooLargeError, match=r"about [45]\d\d,\d\d\d,\d\d\d,\d\d\d pairs"):
        lt.similar(["the same"] * 1_000_000, max_distance=1)


def test_folding_text_and_frames():
    names = pd.DataFrame({"name": ["Zoë  O'Neil", "zoe oneil", "Łódź", "LODZ"], "n": 1})
    assert lt.similar(names, on="NAME", max_distance=0, fold="case").empty
    found = lt.similar(names, on="name", max_distance=0, fold="all", text=True)
    assert rows(pa.table(found)) == [
        (0, 1, 0, "Zoë  O'Neil", "zoe oneil"),
        (2, 3, 0, "Łódź", "LODZ"),
    ]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ([1, 2], {"max_distance": 1}, "holds int64, not text"),
        (pa.table({"a": ["x"], "b": ["y"]}), {"max_distance": 1}, "Name it with --on"),
        (pa.table({"a": ["x"]}), {"max_distance": 1, "on": "name"}, "no column 'name'"),
        (["x" * 1_000_001], {"max_distance": 1}, "over 1,000,000"),
        (["x"], {}, "either"),
        (["x"], {"max_distance": 1, "min_similarity": 0.5}, "either"),
        (["x"], {"max_distance": -1}, "--max-distance"),
        (["x"], {"min_similarity": 80}, "--min-similarity"),
        (["x"], {"max_distance": 1, "metric": "jaccard"}, "needs a --min-similarity"),
        (["x"], {"max_distance": 1, "q": 2}, "--q is for"),
        (["x"], {"max_distance": 1, "fold": "vowels"}, "--fold"),
        (["x"], {"max_distance": 1, "matching_segments": 0}, "--matching-segments"),
    ],
)
def test_mistakes(source, options, message):
    with pytest.raises(lt.LongtailError, match=message):
        lt.similar(source, **options)


@given(strings, st.lists(st.text("abz 😀", max_size=12), max_size=5), thresholds)
@settings(max_examples=200)
def test_look_ups_equal_brute_force(held, sought, options):
    index = lt.FuzzyIndex(held, **options)
    for text in sought:
        check_look_up(index, held, text, options)


@pytest.mark.parametrize(
    "options",
    [
        {"max_distance": 2},
        {"min_similarity": 0.7, "metric": "osa"},
        {"min_similarity": 0.6, "metric": "cosine", "q": 2},
    ],
)
def test_look_ups_in_a_large_index(options):
    held = brute.variants(4, 6000, 12, 3)
    index = lt.FuzzyIndex(held[100:], **options)
    for text in held[:40]:
        check_look_up(index, held[100:], text + "?" * (len(text) % 2), options)


@pytest.mark.parametrize(
    "options", [{"max_distance": 2}, {"min_similarity": 0.6, "metric": "cosine", "q": 2}]
)
def test_threads_share_an_index(options):
    held = brute.variants(5, 3000, 12, 3)
    shared, own = lt.FuzzyIndex(held, **options), lt.FuzzyIndex(held, **options)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(shared.lookup, held[:600])) == list(map(own.lookup, held[:600]))


def test_an_index_outlasts_two_billion_look_ups():
    held = ["apple", "apply", "maple"]
    index = lt.FuzzyIndex(held, max_distance=2)
    index._by_lengths.searchers[0].counters[probe.STAMP] = 2**31 - 2
    for text in held * 2:
        check_look_up(index, held, text, {"max_distance": 2})


@pytest.mark.parametrize(
    ("text", "message"),
    [(5, "Only text"), ("a\ud800", "Only text"), ("x" * 1_000_001, "at most 1,000,000")],
    ids=["a number", "a surrogate", "too long"],
)
def test_what_cannot_be_looked_up(text, message):
    with pytest.raises(lt.LongtailError, match=message):
        lt.FuzzyIndex(["a"], max_distance=1, fold="all").lookup(text)


def test_the_longest_strings():
    texts = ["ab" * 500_000, "ab" * 499_999 + "b"]
    assert rows(lt.similar(texts, max_distance=2)) == [(0, 1, 1)]


def check_look_up(index, held, text, options):
    sign = 1 if "max_distance" in options else -1
    expected = sorted(brute.pairs([text], held, **options), key=lambda pair: sign * pair[2])
    assert rows(index.lookup(text)) == [(row, held[row], score) for _, row, score in expected]
    assert len(index.lookup(text, 2)) == min(2, len(expected))
