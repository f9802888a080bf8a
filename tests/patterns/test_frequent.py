import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import longtail as lt
from tests import obvious

KINDS = ["all", "closed", "maximal"]
PAPER = [list(basket) for basket in ["facdgimp", "abcflmo", "bfhjo", "bcksp", "afcelpmn"]]
KNOWN = [
    ("chess.dat.gz", 1600, 1_261_227, 366_529, 11_209),
    ("mushroom.dat.gz", 800, 576_309, 4_995, 573),
    ("accidents_part.dat.gz", 3000, 625_596, 411_909, 9_275),
    ("T10I4D100K.dat.gz", 5, 1_923_259, 769_777, 306_389),
    ("retail.dat.gz", 5, 1_506_775, 504_142, 212_923),
    ("bms2.dat.gz", 10, 4_440_334, 533_680, 74_262),
    ("groceries.csv", 2, 790_072, 145_461, 41_631),
]


@given(
    obvious.small_baskets,
    st.integers(1, 4),
    st.sampled_from(KINDS),
    st.none() | st.integers(1, 4),
    obvious.engines,
    obvious.groups,
)
def test_equals_brute_force(baskets, min_count, kind, max_size, engine, groups):
    found = lt.itemsets(
        baskets, min_count=min_count, kind=kind, max_size=max_size, engine=engine, groups=groups
    )
    expected = obvious.itemsets(baskets, min_count, kind)
    assert obvious.counts_of(found) == {
        itemset: count for itemset, count in expected.items() if len(itemset) <= (max_size or 99)
    }
    assert all(support == count / len(baskets) for _, count, support in obvious.rows(found))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("count", "items", "longest", "copies", "min_count"),
    [
        (2000, 12, 10, 1, 70),
        (1500, 64, 8, 1, 3),
        (1500, 65, 8, 3, 5),
        (4000, 150, 8, 1, 2),
        (600, 100, 8, 150, 66),
        (60, 300, 11, 2, 1),
    ],
)
def test_every_form_of_database_equals_brute_force(kind, count, items, longest, copies, min_count):
    baskets = obvious.random_baskets(count, count, items, longest, copies)
    found = lt.itemsets(baskets, min_count=min_count, kind=kind)
    assert obvious.counts_of(found) == obvious.itemsets(baskets, min_count, kind)
    tight = lt.Threads(3, "300KB")
    assert lt.itemsets(baskets, min_count=min_count, kind=kind, engine=tight).equals(found)
    assert lt.itemsets(baskets[::-1], min_count=min_count, kind=kind, groups=5).equals(found)


def test_the_papers_example():
    found = obvious.counts_of(lt.itemsets(PAPER, min_count=3))
    assert len(found) == 18
    assert {"".join(items): count for items, count in found.items() if "p" in items} == {
        "p": 3,
        "cp": 3,
    }
    assert found[("a", "c", "f", "m")] == 3


@pytest.mark.parametrize(("name", "min_count", *KINDS), KNOWN)
def test_known_counts(shared_data, name, min_count, all, closed, maximal):
    options = {"lines": True, "split": ","} if name.endswith(".csv") else {}
    path = shared_data / "baskets" / name
    counts = [len(lt.itemsets(path, min_count=min_count, kind=kind, **options)) for kind in KINDS]
    assert counts == [all, closed, maximal]


def test_more_perfect_extensions_than_a_word_has_bits():
    baskets = [list(range(150))] * 2
    assert obvious.counts_of(lt.itemsets(baskets, min_count=2, max_size=2)) == dict.fromkeys(
        obvious.holders(baskets, 2, max_size=2), 2
    )


@pytest.mark.parametrize("support", [0.07, "0.07", "7%"])
def test_support_is_exact_and_inclusive(support):
    baskets = [["a"]] * 7 + [["b"]] * 6 + [[]] * 87
    assert obvious.rows(lt.itemsets(baskets, min_support=support)) == [(["a"], 7, 0.07)]


def test_a_reported_support_works_as_a_threshold():
    for total in range(1, 30):
        baskets = [list(range(size, total)) for size in range(total)]
        for count in range(1, total + 1):
            found = lt.itemsets(baskets, min_support=count / total, max_size=1)
            assert min(found["count"].to_pylist()) == count


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"min_count": 2, "min_support": 0.5},
        {"min_count": 0},
        {"min_count": 0.5},
        {"min_count": True},
        {"min_support": 0},
        {"min_support": 5},
        {"min_support": "many"},
        {"min_support": float("nan")},
        {"min_count": 1, "kind": "open"},
        {"min_count": 1, "max_size": 0},
        {"min_count": 1, "engine": "threads"},
    ],
)
def test_refuses_options_out_of_range(options):
    with pytest.raises(lt.OptionError):
        lt.itemsets(PAPER, **options)


@pytest.mark.parametrize("stream", [False, True])
def test_refuses_billions(stream):
    with pytest.raises(lt.TooLargeError, match=r"--kind.*--max-size"):
        lt.itemsets([list(range(100))], min_count=1, stream=stream)


def test_streams_what_does_not_fit():
    baskets, engine = [list(range(23))], lt.Threads(memory="50MB")
    with pytest.raises(lt.TooLargeError, match="stream=True"):
        lt.itemsets(baskets, min_count=1, engine=engine)
    reader = lt.itemsets(baskets, min_count=1, engine=engine, stream=True)
    assert isinstance(reader, pa.RecordBatchReader)
    assert sum(map(len, reader)) == 2**23 - 1
