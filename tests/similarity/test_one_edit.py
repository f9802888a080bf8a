"""The search by halving, and the passes over a column that threads share."""

import itertools
import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import longtail as lt
from longtail.kernels import arrow
from longtail.kernels.strings import hashes
from longtail.similarity.job import by_halving
from longtail.similarity.one_edit import buckets, search
from longtail.similarity.records.copies import first_copies
from longtail.similarity.strings import pieces
from tests.obvious import rows
from tests.similarity import brute

#: Its characters are too many for a symbol to be a byte.
WIDE = "".join(chr(0x4E00 + at) for at in range(300))
strings = st.lists(st.none() | st.text("ab\0é", max_size=5), max_size=30)


@pytest.fixture
def in_small_steps(monkeypatch):
    """Make small inputs take the way of large ones: pieces, parts, crowds and full buffers."""
    monkeypatch.setattr(pieces, "_LEAST_ROWS", 20)
    monkeypatch.setattr(by_halving, "_SMALL_BAND", 8)
    monkeypatch.setattr(by_halving, "_SMALL_TASK", 16)
    monkeypatch.setattr(buckets, "_USUAL_BUCKET", 4)
    monkeypatch.setattr(buckets, "_LARGEST_BUCKET", 8)
    monkeypatch.setattr(search, "_PAIRS_AT_ONCE", 1)
    monkeypatch.setattr(search, "_BYTES_PER_CALL", 100)


@given(
    strings, st.none() | strings, st.sampled_from(list(brute.EDITS)), st.sampled_from(["", WIDE])
)
@settings(max_examples=200)
def test_equals_brute_force(left, right, metric, other):
    options = {"metric": metric, "max_distance": 1}
    left = [*left, other]
    assert rows(lt.similar(left, right, **options)) == brute.pairs(left, right, **options)


def shapes():
    some = brute.variants(1, 200, 7, 2, alphabet="abc")
    return {
        "dense": [
            "".join(each) for size in range(7) for each in itertools.product("ab", repeat=size)
        ],
        "a shared beginning": [f"https://example.org/articles/{each}" for each in some],
        "shared ends": [f"{each}@mail.example.org" for each in some],
        "repeats": [each for each in some[:30] for _ in range(5)] + ["abc"] * 60,
        "long": brute.variants(2, 90, 300, 2),
        "wide": [*brute.variants(3, 200, 11, 2, alphabet=WIDE), WIDE],
    }


@pytest.mark.usefixtures("in_small_steps")
@pytest.mark.parametrize("metric", brute.EDITS)
@pytest.mark.parametrize("shape", shapes())
def test_hard_shapes_in_small_steps(shape, metric):
    texts, options = shapes()[shape], {"metric": metric, "max_distance": 1}
    random.Random(1).shuffle(texts)
    for sides in ((texts,), (texts[:70], texts[40:])):
        expected = brute.pairs(*sides, **options)
        assert expected
        assert rows(lt.similar(*sides, engine=lt.Threads(3), **options)) == expected


@pytest.mark.usefixtures("in_small_steps")
def test_exact_columns_in_small_steps():
    texts = shapes()["repeats"]
    table = pa.table({"text": texts, "key": [at % 3 for at in range(len(texts))]})
    table = table.append_column("row", [list(range(len(texts)))])
    found = lt.fuzzy_join(table, table, on="text", exact="key", max_distance=1, metric="osa")
    expected = brute.nearest(texts, texts, len(texts), max_distance=1, metric="osa")
    assert rows(found.select(["row", "row_right", "distance"])) == [
        pair for pair in expected if pair[0] % 3 == pair[1] % 3
    ]


@pytest.mark.parametrize("chain", [False, True])
@pytest.mark.parametrize("are_distinct", [False, True])
def test_threads_change_no_cluster(request, chain, are_distinct):
    texts = [*brute.variants(4, 400, 6, 2), None, "", None]
    texts = list(Counter(filter(None, texts))) if are_distinct else texts
    options = {"max_distance": 1, "chain": chain, "fold": "accents"}
    expected = lt.dedupe(texts, matching_segments=1, **options)
    request.getfixturevalue("in_small_steps")
    assert lt.dedupe(texts, engine=lt.Threads(3), **options).equals(expected)


def test_a_small_budget_deals_long_strings_in_parts():
    texts = brute.variants(5, 1200, 2000, 1, alphabet="ab")
    texts = [each[:1500] for each in texts]
    expected = lt.similar(texts, max_distance=1, matching_segments=2)
    assert len(expected)
    assert lt.similar(texts, max_distance=1, engine=lt.Threads(2, "1MB")).equals(expected)


def test_rows_whose_hashes_collide_are_no_copies():
    """Among so many, some ten pairs have the same 32 bits."""
    values = np.tile(np.random.default_rng(1).permutation(300_000), 2)
    keys, wanted = arrow.as_bytes(arrow.column(values)), np.ones(len(values), np.bool_)
    assert len(np.unique(hashes(keys).astype(np.uint32))) < 300_000
    with lt.Threads(2).start() as run:
        assert (first_copies(run, keys, wanted) == np.tile(np.arange(300_000), 2)).all()


def test_few_long_strings_are_shared_among_a_bounded_number_of_parts(monkeypatch):
    held = []

    def measuring(sides, bands, share):
        dealt = list(buckets.deal(sides, bands, share))
        held.append(sum(len(records) for _, records in dealt))
        return dealt

    monkeypatch.setattr(by_halving, "deal", measuring)
    letters = np.random.default_rng(1).integers(ord("a"), ord("z"), (2000, 20_000), np.uint8)
    texts = [each.tobytes().decode() for each in letters]
    found = lt.similar([*texts, texts[0]], max_distance=1, engine=lt.Threads(1, "2MB"))
    assert rows(found) == [(0, 2000, 0)]
    assert len(held) <= 2 * by_halving._MOST_PARTS
    assert max(held) < letters.size / 8
