import itertools
import math
import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import longtail as lt
from longtail.kernels.arrays import NO_ID, Ragged, offsets_of
from longtail.patterns.pfp.sorting import sorted_ranks
from tests import obvious

KINDS = ["all", "closed", "maximal"]
ALGORITHMS = ["fpgrowth", "apriori"]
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
    baskets=obvious.small_baskets,
    min_count=st.integers(1, 4),
    kind=st.sampled_from(KINDS),
    sizes=st.lists(st.integers(1, 7), min_size=2, max_size=2).map(sorted) | st.just([1, None]),
    algorithm=st.sampled_from(ALGORITHMS),
    engine=obvious.engines,
    groups=obvious.groups,
    data=st.data(),
)
@settings(max_examples=400)
def test_equals_brute_force(baskets, min_count, kind, sizes, algorithm, engine, groups, data):
    require, exclude = data.draw(obvious.disjoint_items(baskets, 2))
    options = {"min_count": min_count, "kind": kind, "min_size": sizes[0], "max_size": sizes[1]}
    options |= {"require": require, "exclude": exclude, "engine": engine, "groups": groups}
    found = lt.itemsets(baskets, algorithm=algorithm, **options)
    kept = [set(basket) - set(exclude) for basket in baskets]
    expected = {
        itemset: count
        for itemset, count in obvious.itemsets(kept, min_count, kind).items()
        if sizes[0] <= len(itemset) <= (sizes[1] or 99) and set(require) <= set(itemset)
    }
    assert obvious.counts_of(found) == expected
    assert all(support == count / len(baskets) for _, count, support in obvious.rows(found))
    counted = lt.itemsets(baskets, count_only=True, algorithm=algorithm, **options)
    assert obvious.rows(counted) == sorted(Counter(map(len, expected)).items())
    k = data.draw(st.integers(1, 30))
    assert (
        list(obvious.counts_of(lt.itemsets(baskets, k=k, **options)).items())
        == ranked(expected)[:k]
    )


def ranked(counts):
    return sorted(counts.items(), key=lambda entry: (-entry[1], len(entry[0]), entry[0]))


@given(
    weighted=st.lists(
        st.tuples(st.lists(st.integers(0, 7), min_size=1), st.integers(0, 200)), min_size=1
    ),
    min_count=st.integers(1, 300),
    kind=st.sampled_from(KINDS),
    algorithm=st.sampled_from(ALGORITHMS),
    as_rows=st.booleans(),
)
def test_a_weight_is_copies_of_a_basket(weighted, min_count, kind, algorithm, as_rows):
    rows = [{"order": at, "items": basket, "n": n} for at, (basket, n) in enumerate(weighted)]
    if as_rows:
        rows = [row | {"items": item} for row in rows for item in row["items"]]
    found = lt.itemsets(
        pa.Table.from_pylist(rows), weight="n", min_count=min_count, kind=kind, algorithm=algorithm
    )
    copies = [basket for basket, n in weighted for _ in range(n)]
    assert sorted(obvious.rows(found)) == sorted(
        obvious.rows(lt.itemsets(copies, min_count=min_count, kind=kind))
    )


def test_weights_past_32_bits_and_weights_that_are_wrong(write):
    path = write(f"items,n\na b,{2**40}\na,1.0\n")
    assert obvious.counts_of(lt.itemsets(path, split=" ", weight="n", min_count=2**35)) == {
        ("a",): 2**40 + 1,
        ("b",): 2**40,
        ("a", "b"): 2**40,
    }
    for bad in ("-1", "0.5", "", "many"):
        with pytest.raises(lt.InputError, match="line 3: a weight must"):
            lt.itemsets(write(f"items,n\na,1\nb,{bad}\n"), split=" ", weight="n", min_count=1)
    with pytest.raises(lt.InputError, match="basket '1' has several weights"):
        lt.itemsets(write("order,sku,n\n1,a,1\n1,b,2\n"), weight="n", min_count=1)


@pytest.mark.parametrize("kind", ["all", "closed"])
@pytest.mark.parametrize("min_size", [1, 4])
def test_the_most_frequent_with_no_threshold(kind, min_size):
    baskets = obvious.random_baskets(2, 3000, 80, 10)
    expected = [
        each for each in ranked(obvious.itemsets(baskets, 1, kind)) if len(each[0]) >= min_size
    ]
    for k in (1, 50, 20_000, 10**7):
        found = lt.itemsets(baskets, k=k, kind=kind, min_size=min_size)
        assert list(obvious.counts_of(found).items()) == expected[:k]


def test_the_most_frequent_among_astronomical_ties():
    found = lt.itemsets([list(range(300))] * 2, k=302)
    assert found["items"].to_pylist() == [[item] for item in range(300)] + [[0, 1], [0, 2]]


def test_counting_what_could_never_be_listed():
    counted = lt.itemsets([list(range(50))], min_count=1, count_only=True)
    assert obvious.rows(counted) == [(size, math.comb(50, size)) for size in range(1, 51)]


def test_a_required_item_must_exist():
    with pytest.raises(lt.UnknownItemError, match="--require names 'z'"):
        lt.itemsets(PAPER, min_count=1, require=["a", "z"])
    assert len(lt.itemsets([[1, 2]], min_count=1, require="1", exclude=["z", 3])) == 2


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
    by_levels = lt.itemsets(baskets, min_count=min_count, kind=kind, algorithm="apriori")
    assert obvious.counts_of(by_levels) == obvious.counts_of(found)
    tight = lt.Threads(3, "300KB")
    assert lt.itemsets(baskets, min_count=min_count, kind=kind, engine=tight).equals(found)
    assert lt.itemsets(baskets[::-1], min_count=min_count, kind=kind, groups=5).equals(found)


def closed_by_intersection(weighted, min_count, kind):
    """Closed itemsets are the intersections of baskets, however many subsets those have."""
    closed = set()
    for basket in {basket for basket, _ in weighted}:
        closed |= {basket} | {basket & each for each in closed}
    counts = {each: sum(n for basket, n in weighted if each <= basket) for each in closed if each}
    frequent = {each: count for each, count in counts.items() if count >= min_count}
    return {
        tuple(sorted(each)): count
        for each, count in frequent.items()
        if kind == "closed" or not any(each < other for other in frequent)
    }


@pytest.mark.parametrize("kind", ["closed", "maximal"])
@pytest.mark.parametrize(
    ("items", "rows", "heaviest"), [(40, 700, 1), (100, 700, 1), (200, 300, 9), (90, 400, 2**35)]
)
def test_dense_baskets_equal_their_intersections(kind, items, rows, heaviest):
    rng = random.Random(items)
    # Each basket is one of a few long ones, with rare items that keep it from merging.
    shapes = [{item for item in range(items) if rng.random() < 0.6} for _ in range(9)]
    rare = range(items, items + 12)
    weighted = [
        (frozenset(rng.choice(shapes) | set(rng.sample(rare, 1))), rng.randint(1, heaviest))
        for _ in range(rows)
    ]
    table = pa.table({"items": [sorted(b) for b, _ in weighted], "n": [n for _, n in weighted]})
    for share in (0.02, 0.3):
        min_count = int(share * sum(n for _, n in weighted))
        options = {"weight": "n", "min_count": min_count, "kind": kind}
        found = lt.itemsets(table, **options)
        assert obvious.counts_of(found) == closed_by_intersection(weighted, min_count, kind)
        assert lt.itemsets(table, groups=7, **options).equals(found)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("items", "min_count"), [(30, 60), (70, 60), (130, 100)])
def test_many_dense_baskets_equal_apriori(kind, items, min_count):
    rng = random.Random(items)
    baskets = [[item for item in range(items) if rng.random() < 0.3] for _ in range(2000)]
    baskets += baskets[:500] * 2
    found = lt.itemsets(baskets, min_count=min_count, kind=kind)
    by_levels = lt.itemsets(baskets, min_count=min_count, kind=kind, algorithm="apriori")
    assert obvious.counts_of(found) == obvious.counts_of(by_levels)
    assert lt.itemsets(baskets, min_count=min_count, kind=kind, groups=9).equals(found)


@given(
    baskets=st.lists(st.sets(st.integers(0, 299), max_size=40), max_size=5),
    items=st.sampled_from([3, 64, 65, 280]),
    has_long=st.booleans(),
)
def test_baskets_are_sorted_by_rank(baskets, items, has_long):
    baskets = [*map(list, baskets), *[list(range(300))] * has_long]
    ranks = np.random.default_rng(0).permutation(300).astype(np.uint32)
    ranks[ranks >= items] = NO_ID
    codes = np.array([code for basket in baskets for code in basket], np.uint32)
    offsets = offsets_of(np.array(list(map(len, baskets)), np.int64))
    offsets, values = sorted_ranks(Ragged(offsets, codes), ranks, items)
    assert [list(values[start:stop]) for start, stop in itertools.pairwise(offsets)] == [
        sorted(set(ranks[basket]) - {NO_ID}) for basket in baskets
    ]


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
    assert len(lt.itemsets(path, min_count=min_count, algorithm="apriori", **options)) == all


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
        {"min_count": 1, "min_size": 3, "max_size": 2},
        {"min_count": 1, "algorithm": "eclat"},
        {"min_count": 1, "require": "a", "exclude": "a"},
        {"k": 1, "kind": "maximal"},
        {"min_count": 1, "engine": "threads"},
    ],
)
def test_refuses_options_out_of_range(options):
    with pytest.raises(lt.OptionError):
        lt.itemsets(PAPER, **options)


@pytest.mark.parametrize(
    "options", [{}, {"stream": True}, {"count_only": True}, {"algorithm": "apriori"}]
)
def test_refuses_billions(options):
    with pytest.raises(lt.TooLargeError, match=r"--kind.*--max-size.*top K"):
        lt.itemsets([list(range(100))], min_count=1, **options)


def test_streams_what_does_not_fit():
    baskets, engine = [list(range(23))], lt.Threads(memory="50MB")
    with pytest.raises(lt.TooLargeError, match="stream=True"):
        lt.itemsets(baskets, min_count=1, engine=engine)
    reader = lt.itemsets(baskets, min_count=1, engine=engine, stream=True)
    assert isinstance(reader, pa.RecordBatchReader)
    assert sum(map(len, reader)) == 2**23 - 1
