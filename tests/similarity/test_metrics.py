"""What every metric in the registry must do. A new one also needs its score in `brute.py`."""

import math
import subprocess
import sys
from datetime import datetime, timedelta

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import longtail as lt
from longtail.similarity.job import rows as row_joins
from longtail.similarity.metrics.registry import METRICS
from longtail.similarity.records.families import partitioned
from tests.engine.apart import Apart
from tests.obvious import engines, rows
from tests.similarity import brute

TEXT_METRICS = [name for name in METRICS if name not in brute.QUANTITIES]


def numbered(values):
    return pa.table({"value": values, "row": range(len(values))})


def joined(left, right, **options):
    found = lt.fuzzy_join(numbered(left), numbered(right), on="value", **options)
    return rows(found.select([1, 3, 4]))


def looked_up(index, sought, n=None):
    """Look up a column, and check that each of its values by itself gives the same."""
    found = rows(index.lookup(sought, n).drop_columns("text"))
    for at, value in list(enumerate(sought))[-8:]:
        own = [pair[1:] for pair in found if pair[0] == at]
        assert own == ([] if value is None else rows(index.lookup(value, n).drop_columns("text")))
    return found


def cases(metric, count):
    """Values for a metric, and a tight and a loose threshold."""
    steps = [at * at % 37 for at in range(count)]
    if metric == "number":
        return [step / 10 - 1 for step in steps], [{"max_distance": 0.1}, {"max_distance": 1}]
    if metric == "time":
        times = [datetime(2024, 3, 1) + timedelta(minutes=step) for step in steps]
        return times, [{"max_distance": timedelta(minutes=each)} for each in (1, 9)]
    strings = [*brute.variants(6, count, 16, 3, alphabet="abcé  "), "", "zz", "😀?"]
    return strings, [{"min_similarity": 0.8}, {"min_similarity": 0.5}]


@pytest.mark.parametrize("metric", METRICS)
def test_joins_and_look_ups_equal_brute_force(metric):
    values, thresholds = cases(metric, 150)
    held, sought = values[:-30], [None, *values[-30:]]
    for threshold in thresholds:
        options = {"metric": metric} | threshold
        expected = brute.pairs(values, **options)
        assert expected
        for segments in (None, 1, 2, 3):
            assert rows(lt.similar(values, matching_segments=segments, **options)) == expected
        assert rows(lt.similar(values, engine=Apart(2, "40KB"), **options)) == expected
        index = lt.FuzzyIndex(held, **options)
        for n in (None, 2):
            assert looked_up(index, sought, n) == brute.nearest(
                sought, held, n or 999, held, **options
            )


@pytest.mark.parametrize("metric", METRICS)
def test_the_nearest_need_no_threshold(metric, monkeypatch):
    values, thresholds = cases(metric, 260)
    left, right = [None, *values[-60:]], [*values[:-60], None]
    for keep, threshold in ((1, {}), (3, {}), (999, {}), (2, thresholds[1])):
        options = {"metric": metric} | threshold
        expected = brute.nearest(left, right, keep, **options)
        assert joined(left, right, keep=keep, **options) == expected
        with monkeypatch.context() as patch:  # As if it were large.
            patch.setattr(partitioned, "_SCANNED", 1e9)
            patch.setattr(partitioned, "_MOST_SPARE_PAIRS", -1)
            patch.setattr(row_joins, "_MOST_PAIRS", 1)
            assert joined(left, right, keep=keep, **options) == expected
    index = lt.FuzzyIndex(right, metric=metric)
    assert looked_up(index, left, 2) == brute.nearest(left, right, 2, right, metric=metric)


awkward = st.lists(st.none() | st.text("ab 😀", max_size=8), min_size=1, max_size=12).filter(any)


@given(
    awkward,
    awkward,
    st.sampled_from(TEXT_METRICS),
    st.sampled_from([None, 0, 1 / 3, 0.5, 0.7, 0.9, 1]),
    st.sampled_from([1, 2, 99]),
    st.sampled_from([None, 1, 2, "words"]),
    engines,
)
@settings(max_examples=150)
def test_awkward_strings(left, right, metric, similarity, keep, q, engine):
    options = {"metric": metric, "min_similarity": similarity}
    options["q"] = q if METRICS[metric].takes_grams else None
    expected = brute.nearest(left, right, keep, **options)
    assert joined(left, right, keep=keep, engine=engine, **options) == expected
    expected = brute.nearest(left, right, keep, right, **options)
    assert rows(lt.FuzzyIndex(right, **options).lookup(left, keep).drop_columns("text")) == expected


@pytest.mark.parametrize("metric", [*brute.EDITS, "jaro-winkler"])
@pytest.mark.parametrize(("length", "alphabet"), [(70, "aab"), (200, "abcdefgh😀"), (2300, "ab")])
def test_strings_longer_than_a_word(metric, length, alphabet):
    strings = brute.variants(length, 4000 // length + 8, length, 6, alphabet)
    strings += ["a" * 64, "a" * 65, "a" * 128 + "b", "b" + "a" * 128, "b"]
    for least in (0.3, 0.9):
        options = {"metric": metric, "min_similarity": least}
        assert rows(lt.similar(strings, **options)) == brute.pairs(strings, **options)
    left, right = strings[::2], strings[1::2]
    assert joined(left, right, keep=2, metric=metric) == brute.nearest(
        left, right, 2, metric=metric
    )


@pytest.mark.parametrize("metric", ["indel", "jaro-winkler", "tfidf"])
def test_a_pair_passes_its_own_similarity_and_no_higher(metric):
    strings = brute.variants(7, 40, 12, 4)
    every = rows(lt.similar(strings, metric=metric, min_similarity=0.1))
    for _, _, score in every[:: len(every) // 12]:
        for least in (score, min(math.nextafter(score, 2), 1)):
            found = rows(lt.similar(strings, metric=metric, min_similarity=least))
            assert found == [pair for pair in every if pair[2] >= least]


def test_another_process_finds_every_metrics_kernels_in_the_cache():
    program = f"""
import logging, longtail
logging.basicConfig(level="INFO")
for metric in {TEXT_METRICS}:
    longtail.similar(["a b", "a b"], metric=metric, min_similarity=0.5)
"""
    for _ in range(2):
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert b"Compiling" not in done.stderr
