import csv
import random
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import longtail as lt
from longtail.similarity.options import make_metric
from longtail.similarity.records.cells import MatchColumns
from longtail.similarity.records.matching import RecordMatcher
from tests.obvious import engines, rows
from tests.similarity import brute

SCHEMA = pa.schema({"name": pa.string(), "city": pa.string(), "age": pa.int8(), "year": pa.int16()})
records = st.lists(
    st.tuples(
        st.none() | st.text("ab", max_size=4),
        st.sampled_from(["x y", "x", "y z", " ", None]),
        st.none() | st.integers(0, 8),
        st.sampled_from([1, 2, 2, 2, None]),
    ),
    max_size=12,
)
#: For each fuzzy column: its metrics, with a threshold.
CHOICES = {
    "name": [("osa", 1, None), ("jaro-winkler", None, 0.75), ("indel", None, 0.5)],
    "city": [("jaccard", None, 0.5), ("levenshtein", 2, None), ("tfidf", None, 0.25)],
    "age": [("number", 2, None)],
}


@st.composite
def conditions(draw):
    """The fuzzy columns in any order, each with its options."""
    on = draw(st.lists(st.sampled_from(list(CHOICES)), min_size=1, unique=True))
    keywords = "metric", "max_distance", "min_similarity"
    return {
        name: dict(zip(keywords, draw(st.sampled_from(CHOICES[name])), strict=True)) for name in on
    }


def table(rows):
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in rows], SCHEMA)


def options_for(columns, exact):
    options = {"on": list(columns), "exact": "year" if exact else None}
    for key in ("metric", "max_distance", "min_similarity"):
        options[key] = {name.upper(): own[key] for name, own in columns.items() if key in own}
    return options


class Comparer:
    """Compares the rows of some tables in the obvious way."""

    def __init__(self, columns, exact, *tables):
        self.columns, self.exact = columns, exact
        self.all = list(zip(*(self.cells(row) for each in tables for row in each), strict=True))

    def cells(self, row):
        found = [row[SCHEMA.names.index(name)] for name in self.columns]
        return [None if len(found) > 1 and cell in ("", " ") else cell for cell in found]

    def scores(self, one, other, is_bounded=True):
        found = []
        for options, corpus, *pair in self._zip(one, other):
            if not is_bounded:
                key = "max_distance" if brute.is_distance(**options) else "min_similarity"
                options = options | {key: 999 if key == "max_distance" else 0}
            found.append(brute.scorer(corpus, **options)(*pair))
        return found

    def gap(self, one, other):
        """How far apart two rows are, or None if they do not match."""
        if self.exact and (one[-1] is None or one[-1] != other[-1]):
            return None
        gap, scores = 0, self.scores(one, other)
        for (options, corpus, *pair), score in zip(self._zip(one, other), scores, strict=True):
            most, unit = options.get("max_distance"), 1
            if not brute.is_distance(**options):
                most, score = (
                    1 - (options.get("min_similarity") or 0),
                    score if score is None else 1 - score,
                )
            elif options["metric"] == "number":
                known = [each for each in corpus if each is not None] or [0]
                most = unit = most or max(known) - min(known) or 1
            elif most is None:
                most = len(pair[0] or "")
            if score is None and None not in pair:
                return None
            gap += most / unit + 1e-6 if score is None else score / unit
        return gap if any(each is not None for each in scores) else None

    def _zip(self, one, other):
        return zip(self.columns.values(), self.all, self.cells(one), self.cells(other), strict=True)


@given(
    records,
    records,
    st.sampled_from(["inner", "left", "anti"]),
    st.sampled_from(["all", "best", 2, "one-to-one"]),
    conditions(),
    st.sets(st.sampled_from(list(CHOICES))),
    st.booleans(),
    engines,
)
@settings(max_examples=200)
def test_a_join_equals_brute_force(left, right, how, keep, columns, unbounded, exact, engine):
    for name in unbounded & columns.keys() if keep in ("best", 2) else ():
        columns[name] = {"metric": columns[name]["metric"]}
    comparer = Comparer(columns, exact, left, right)
    matches = sorted(
        (gap, ours, theirs)
        for ours, one in enumerate(left)
        for theirs, other in enumerate(right)
        if (gap := comparer.gap(one, other)) is not None
    )
    kept, taken = {ours: [] for ours in range(len(left))}, set()
    for _, ours, theirs in matches:
        if len(kept[ours]) < {"all": 99, 2: 2}.get(keep, 1) and (
            keep != "one-to-one" or theirs not in taken
        ):
            pair = left[ours], right[theirs]
            kept[ours].append((*pair[0], *pair[1], *comparer.scores(*pair)))
            taken.add(theirs)
    nulls = (None,) * (len(SCHEMA) + len(columns))
    expected = {
        "inner": [row for found in kept.values() for row in found],
        "left": [row for ours, found in kept.items() for row in found or [left[ours] + nulls]],
        "anti": [left[ours] for ours, found in kept.items() if not found],
    }
    joined = lt.fuzzy_join(
        table(left), table(right), how=how, keep=keep, engine=engine, **options_for(columns, exact)
    )
    assert rows(joined) == expected[how]


@given(records, st.booleans(), conditions(), st.booleans(), engines)
@settings(max_examples=200)
def test_clusters_equal_brute_force(source, chain, columns, exact, engine):
    comparer = Comparer(columns, exact, source)
    keys = [(*comparer.cells(row), row[-1] if exact else 0) for row in source]
    can_match = [key[-1] is not None and set(key[:-1]) != {None} for key in keys]
    counts = Counter(keys)
    firsts = sorted(
        {keys.index(key) for key, can in zip(keys, can_match, strict=True) if can},
        key=lambda row: (keys[row].count(None), -counts[keys[row]], row),
    )
    leader = {}
    for row in firsts:
        near = [
            (gap, at, other)
            for at, other in enumerate(leader)
            if (gap := comparer.gap(source[other], source[row])) is not None
        ]
        if chain:
            merged = {leader[other] for _, _, other in near} | {row}
            leader[row], best = row, min(merged, key=firsts.index)
            leader = {each: best if lead in merged else lead for each, lead in leader.items()}
        else:
            led = (each for each in near if leader[each[2]] == each[2])
            leader[row] = min(led, default=[row])[-1]
    found = rows(
        lt.dedupe(table(source), chain=chain, engine=engine, **options_for(columns, exact))
    )
    shown = SCHEMA.names.index(next(iter(columns)))
    for at, row in enumerate(source):
        cluster = leader[keys.index(keys[at])] if can_match[at] else at
        scores = comparer.scores(source[cluster], row, is_bounded=False)
        for place, options in enumerate(columns.values()):
            if not can_match[at]:
                scores[place] = None
            elif keys[at] == keys[cluster] and scores[place] is not None:
                scores[place] = int(not brute.is_distance(**options))
        assert found[at] == (*row, cluster, source[cluster][shown], *scores)


def test_an_empty_cell_is_passed_over(write):
    path = write("name,phone\nIda Holm,5550142\nIda Holm,\nIda Holm,\n,5550143\nPer Ek,\n")
    found = lt.dedupe(path, on=["name", "phone"], max_distance=1)
    assert rows(found.select(["cluster", "distance_name", "distance_phone"])) == [
        (0, 0, 0),
        (0, 0, None),
        (0, 0, None),
        (0, None, 1),
        (4, 0, None),
    ]


def test_a_row_with_an_empty_cell_does_not_merge_fuller_ones():
    source = pa.table({"name": [None, None, "Ida Holm", "Per Ek"], "city": ["Lund"] * 4})
    found = lt.dedupe(source, on=["name", "city"], max_distance=1)
    assert found["cluster"].to_pylist() == [2, 2, 2, 3]


def test_a_row_gains_nothing_by_an_empty_cell():
    left = pa.table({"name": ["Ida Holm"], "city": ["Lund"]})
    right = pa.table({"name": [None, "Ida Holn"], "city": ["Lund", "Lund"]})
    for threshold in ({"max_distance": 1}, {}):
        found = lt.fuzzy_join(left, right, on=["name", "city"], keep="best", **threshold)
        assert found["name_right"].to_pylist() == ["Ida Holn"]


def test_many_columns_with_empty_cells():
    rng, on = random.Random(1), list("abcdefg")
    cells = [[rng.choice(["x", "y", None, None]) for _ in on] for _ in range(60)]
    source = pa.table(dict(zip(on, zip(*cells, strict=True), strict=True)) | {"row": range(60)})
    compared = {
        (ours, theirs): [a == b for a, b in zip(one, other, strict=True) if a and b]
        for ours, one in enumerate(cells)
        for theirs, other in enumerate(cells)
    }
    found = lt.fuzzy_join(source, source, on=on, max_distance=0).select(["row", "row_right"])
    assert sorted(rows(found)) == [pair for pair, same in compared.items() if same and all(same)]


def test_the_most_telling_column_is_searched():
    size = 50_000
    source = pa.table({"land": ["Norway"] * size, "code": [f"{at // 2:06}" for at in range(size)]})
    with lt.Threads().start() as run:
        cells = MatchColumns([each.chunk(0).cast(pa.large_string()) for each in source.columns], [])
        metrics = [make_metric("levenshtein", max_distance=0)] * 2
        matcher = RecordMatcher.of_rows(run, metrics, cells, np.arange(size), segments=None)
        assert [part.column for part, _ in matcher._searches] == matcher.columns[1:]
        assert sum(len(found.left) for found in matcher) == size // 2


def test_an_explosion_in_several_columns_is_refused_with_an_estimate():
    source = pa.table(
        {name: [str(at % size) for at in range(30_000)] for name, size in (("a", 2), ("b", 3))}
    )
    with pytest.raises(lt.TooLargeError, match=r"about 1[3-6]\d,\d\d\d,\d\d\d rows"):
        lt.fuzzy_join(
            source, source, on=["a", "b"], max_distance=0, engine=lt.Threads(memory="1GB")
        )


def test_a_million_copies_are_matched_once():
    copies = pa.table({"name": ["smyth"] + ["smith"] * 1_000_000})
    assert set(lt.dedupe(copies, max_distance=1)["cluster"].to_pylist()) == {1}
    assert len(lt.fuzzy_join(copies, copies, max_distance=1, keep="best")) == len(copies)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_and_names_that_clash(frame):
    left = frame({"name": ["Ann Lee"], "distance": [9], "year": [2020]})
    right = frame({"who": ["ann  lea"], "distance": [8], "distance_right": [7], "when": ["2020"]})
    found = lt.fuzzy_join(
        left,
        right,
        on="name",
        right_on="who",
        exact="year",
        right_exact="when",
        max_distance=1,
        fold="text",
    )
    assert isinstance(found, frame)
    assert pa.table(found).select(list(found.columns)).to_pylist() == [
        {"name": "Ann Lee", "distance": 9, "year": 2020, "who": "ann  lea"}
        | {"distance_right_right": 8, "distance_right": 7, "when": "2020", "distance_match": 1}
    ]


def test_empty_cells_match_nothing_and_blank_rows_are_no_rows(write):
    path = write("id;name;\n1;;\n2;;\n;;\n3;a;\n")
    assert lt.dedupe(path, on="name", max_distance=1).to_pydict() == {
        "id": ["1", "2", "3"],
        "name": [None, None, "a"],
        "cluster": [0, 1, 2],
        "representative": [None, None, "a"],
        "distance": [None, None, 0],
    }


def test_a_column_that_cannot_be_written_is_not_dropped(tmp_path):
    frame = pd.DataFrame({"name": ["a", "b"], "mixed": [1, "x"]})
    with pytest.raises(lt.InputError, match="all be text"):
        lt.dedupe(frame, on="name", max_distance=1, output=tmp_path / "a.parquet")


def test_dblp_acm(shared_data):
    folder = shared_data / "strings"
    options = {
        "on": "title",
        "exact": "year",
        "fold": "all",
        "max_distance": 3,
        "encoding": "latin-1",
    }
    found = lt.fuzzy_join(folder / "dblp.csv", folder / "acm.csv", keep="one-to-one", **options)
    with (folder / "dblp_acm_matches.csv").open() as file:
        truth = set(map(tuple, list(csv.reader(file))[1:]))
    right = len(truth & set(rows(found.select(["id", "id_right"]))))
    assert 2 * right / (len(truth) + len(found)) >= 0.95


def test_both_zeros_are_exactly_equal():
    table = pa.table({"name": ["ann", "anne"], "balance": [0.0, -0.0]})
    found = lt.dedupe(table, on="name", exact="balance", max_distance=1)
    assert found["cluster"].to_pylist() == [0, 0]
