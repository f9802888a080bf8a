"""The options of `related`, a basket's counts, offsets and the grouped export."""

import itertools
import json
import lzma
import random
from collections import Counter, defaultdict
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

import longtail as lt
from longtail.atlas.lookup import exporting, reader
from longtail.atlas.lookup.rows import related_rows, suggested_rows
from tests.cli.running import EXAMPLE, in_process
from tests.obvious import rows


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    return lt.build(EXAMPLE, tmp_path_factory.mktemp("asking") / "a.atlas").load()


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Two products share the label MUG, and one has no label."""
    labels = {1: "TEA POT", 2: "MUG", 3: "MUG", 4: "TEA TRAY", 5: None}
    orders = [[1, 2]] * 4 + [[1, 3]] * 3 + [[1, 4]] * 2 + [[5]] * 9
    lines = [
        {"order": order, "sku": sku, "description": labels[sku]}
        for order, skus in enumerate(orders)
        for sku in skus
    ]
    path = tmp_path_factory.mktemp("shop") / "a.atlas"
    return lt.build(pa.Table.from_pylist(lines), path, infer=False)


def items(table):
    return table["item"].to_pylist()


@pytest.mark.parametrize("given", ["tent", ["tent", "tarp"], "red tent"])
def test_filters_come_before_the_cut(atlas, given):
    whole = atlas.related(given, 100, guess=True)
    first, second, third, *_, last = items(whole)
    kept = atlas.related(given, 2, guess=True, exclude=[first.upper(), "no such thing"])
    assert rows(kept) == rows(whole)[1:3]
    assert items(atlas.related(given, 2, guess=True, only={last, third, "unicorn"})) == [
        third,
        last,
    ]
    both = atlas.related(given, guess=True, only=iter([first, second]), exclude=first)
    assert items(both) == [second]
    assert items(atlas.related(given, guess=True, fill=True, only=[])) == []


def test_a_filter_takes_a_label_for_all_its_items(shop):
    assert items(shop.related(1, exclude="mug")) == [4]
    assert items(shop.related(1, only=["Mug", 99, None])) == [2, 3]
    assert items(shop.related(1, exclude=2)) == items(shop.related(1, exclude="2")) == [3, 4]
    with pytest.raises(lt.OptionError, match="2 items have the label"):
        shop.related(["mug", 1], guess=True)


def test_fill_pads_with_popular_items(shop):
    assert rows(shop.related(4, 3, fill=True, explain=True)) == [
        (1, 1.0, 2, False, "together", "TEA POT"),
        (5, 0.0, 0, True, "popular", None),
        (2, 0.0, 0, True, "popular", "MUG"),
    ]
    assert items(shop.related(4, 99, fill=True, exclude=[5])) == [1, 2, 3]
    assert items(shop.related([4, 5], 2, fill=True, only=[3, 2, 4, 5])) == [2, 3]
    assert items(shop.related("zzz", 2, guess=True, fill=True)) == [1, 5]
    assert shop.related(1, 2, fill=True).equals(shop.related(1, 2))
    with pytest.raises(lt.UnknownItemError):
        shop.related("zzz", fill=True)


def test_no_typo_and_no_robot_pads_a_list(atlas, tmp_path):
    padded = rows(atlas.related("tent", 1000, fill=True, explain=True))
    assert "pushchair" in (popular := [row[0] for row in padded if row[-1] == "popular"])
    assert "pushcair" not in popular
    visits = [(f"u{user}", item) for user in range(20) for item in ("tea", "jam", "ham", "egg")]
    visits += [("robot", "spam")] * 100 + [("friend", "spam")]
    log = [{"order": at, "user": user, "sku": item} for at, (user, item) in enumerate(visits)]
    spammed = lt.build(pa.Table.from_pylist(log), tmp_path / "a")
    assert items(spammed.top(1)) == ["spam"]
    assert items(spammed.related("tea", fill=True)) == ["egg", "ham", "jam", "spam"]


def test_explain_gives_the_stored_reasons(atlas):
    with duckdb.connect(atlas.path, read_only=True) as client:
        stored = client.sql("SELECT item, list(why ORDER BY rank) FROM related_items GROUP BY ALL")
        for item, reasons in stored.fetchall():
            assert atlas.related(item, 50, explain=True)["why"].to_pylist() == reasons


def test_reasons_are_worked_out_for_format_1(write):
    stored = Path(__file__).with_name("stored") / "searches-1.atlas.xz"
    old = lt.Atlas(write(lzma.decompress(stored.read_bytes()), "old.atlas"))
    found = old.related("telscope", 4, explain=True, fill=True)
    assert dict(zip(items(found), found["why"].to_pylist(), strict=True)) == {
        "lens": "together",
        "Telescope": "typo",
        "star map": "typo",
        "café": "popular",
    }
    assert items(old.related("big telescope", 2, guess=True, exclude="lens"))[0] == "star map"
    assert len(old.export(grouped=True)) == old.info["items"]


def test_reasons_without_the_column(tmp_path):
    baskets = [["red pen", "ink"], ["ink", "paper"], ["red cup", "tea"]] * 3
    lt.build(baskets, tmp_path / "a").close()
    stored = lt.Atlas(tmp_path / "a")
    expected = stored.related("red pen", explain=True)
    stored.close()
    with duckdb.connect(tmp_path / "a") as client:
        client.execute("DROP VIEW related_items; ALTER TABLE related DROP why")
    assert lt.Atlas(tmp_path / "a").related("red pen", explain=True).equals(expected)
    assert {"together", "neighbours"} <= set(expected["why"].to_pylist())


def test_a_basket_has_the_count_that_only_the_other_list_holds(tmp_path):
    """`hub` has no room for `side`, which `rare` infers through `link`."""
    baskets = [["hub", other] for other in "abcd" for _ in range(9)]
    baskets += [["hub", "side"]] * 5 + [["rare", "link"]] * 2 + [["link", "side"]] * 3
    atlas = lt.build(baskets, tmp_path / "a", k=3)
    assert "side" not in items(atlas.related("hub"))
    assert ("side", 0, True) in rows(atlas.related("rare").drop_columns("score"))
    found = atlas.related(["rare", "hub"], explain=True).drop_columns("score")
    assert ("side", 5, False, "together") in rows(found)


@pytest.mark.parametrize(("k", "room"), [(3, 20_000), (12, 20_000), (12, 40), (100, 20_000)])
def test_baskets_against_the_log(tmp_path, monkeypatch, k, room):
    monkeypatch.setattr("longtail.atlas.lookup.baskets._MOST_PATTERN_ITEMS", room)
    rng = random.Random(k)
    weights = [1 / (1 + item) for item in range(80)]
    baskets = [set(rng.choices(range(80), weights, k=rng.randint(2, 5))) for _ in range(300)]
    together = Counter(pair for basket in baskets for pair in itertools.permutations(basket, 2))
    atlas = lt.build(list(map(sorted, baskets)), tmp_path / "a", k=k).load()
    known, counts = items(atlas.top(80)), []
    for _ in range(200):
        given = rng.sample(known, rng.randint(2, 4))
        found = atlas.related(given, 30, explain=True).to_pylist()
        assert found == related_rows(atlas, given, 30, explain=True)
        for row in found:
            most = max(together[each, row["item"]] for each in given)
            assert row["inferred"] == (most < 2) == (row["why"] != "together")
            assert row["inferred"] or row["count"] in (most, None)
            counts.append(row["count"])
    assert 0 in counts or k == 3
    assert (None in counts) == (k == 3 or room == 40)
    assert counts.count(None) < len(counts) / 2


def test_a_baskets_scores_equal_the_plain_formula(atlas):
    rng = random.Random(1)
    for _ in range(30):
        first = rng.choice(items(atlas.top(100)))
        given = {first, *items(atlas.related(first, rng.randint(1, 3)))}
        lists, scores = [rows(atlas.related(item, 50)) for item in given], defaultdict(float)
        for other, score, *_ in itertools.chain(*lists):
            scores[other] += score
        supports, rules = Counter(), Counter()
        for members, count in itertools.chain(*(rows(atlas.patterns(item)) for item in given)):
            if len(held := frozenset(given.intersection(members))) > 1:
                supports |= {held: count}
                rules |= {(held, other): count for other in members}
        weight = 10 * (sum(each[0][1] for each in lists if each) / len(given)) ** 2
        for (held, other), count in rules.items():
            scores[other] += weight * count / (supports[held] + 5)
        found = {row[0]: row[1] for row in rows(atlas.related(given, 5))}
        best = sorted((score for item, score in scores.items() if item not in given), reverse=True)
        assert found == pytest.approx({item: scores[item] for item in found})
        assert list(found.values()) == pytest.approx(best[:5])


@pytest.mark.parametrize(
    ("given", "options"),
    [
        ("tent", {"explain": True}),
        (["apple", "iphone", "sleeping-bag"], {"explain": True}),
        ("red tent", {"guess": True, "explain": True}),
        ("iphne", {"fill": True, "exclude": "apple"}),
        ("zzz", {"guess": True}),
    ],
)
def test_the_file_memory_and_plain_rows_agree(atlas, given, options, monkeypatch):
    expected = atlas.related(given, **options)
    assert lt.Atlas(atlas.path).related(given, **options).equals(expected)
    assert related_rows(atlas, given, **options) == expected.to_pylist()
    monkeypatch.setattr(reader, "_BATCH", 7)
    assert lt.Atlas(atlas.path).load().related(given, **options).equals(expected)


def test_plain_rows_have_labels(shop):
    assert related_rows(shop, 4, fill=True) == shop.related(4, fill=True).to_pylist()
    assert suggested_rows(shop, "") == shop.suggest("").to_pylist()


def test_a_stream_outlives_loading(atlas):
    fresh = lt.Atlas(atlas.path)
    stream = fresh.export(stream=True)
    fresh.load()
    assert stream.read_all().equals(atlas.export())


@pytest.mark.parametrize("offset", [0, 3, 149, 10**30])
def test_offsets(atlas, offset):
    page = slice(offset, offset + 4)
    assert rows(atlas.top(4, offset=offset)) == rows(atlas.top(999))[page]
    assert rows(lt.Atlas(atlas.path).top(4, offset=offset)) == rows(atlas.top(999))[page]
    assert rows(atlas.topics(4, 2, offset=offset)) == rows(atlas.topics(items=2))[page]
    assert rows(atlas.topic(1, 4, offset=offset)) == rows(atlas.topic(1))[page]
    with pytest.raises(lt.OptionError, match="offset"):
        atlas.top(offset=-1 - offset)


def test_a_grouped_export_has_a_row_for_each_item(atlas, shop, tmp_path, monkeypatch):
    monkeypatch.setattr(exporting, "_ROWS_AT_ONCE", 2000)
    grouped = atlas.export(n=3, grouped=True)
    assert sorted(items(grouped)) == sorted(items(atlas.top(999)))
    for item, *lists in rows(grouped):
        assert list(zip(*lists, strict=True)) == rows(atlas.related(item, 3))
    assert atlas.export(n=0, grouped=True).schema == grouped.schema
    shop.export(tmp_path / "all.jsonl", n=2, grouped=True)
    first, *_, last = map(json.loads, (tmp_path / "all.jsonl").read_text().splitlines())
    assert (first["related"], first["related_labels"]) == ([2, 3], ["MUG", "MUG"])
    assert (last["item"], last["related"], last["label"]) == (5, [], None)


def test_the_commands_options(atlas):
    def related(arguments):
        done = in_process(f"related {atlas.path} {arguments}")
        return [
            row.split(",")[:: 4 if "explain" in arguments else 9] for row in done.rows[1:]
        ], done.notes

    assert related("'red tent' -n 1 --guess --explain") == (
        [["sleeping bag", "words"]],
        ["Not in the atlas, and so guessed at: 'red tent'."],
    )
    assert related(
        "tent zzz --guess --only tarp --only capo --only apple --exclude capo --fill"
    ) == ([["tarp"], ["apple"]], ["Not in the atlas, and so passed over: 'zzz'."])
    assert "--only allow" in related("tent --only capo")[1][0]
    assert "near enough" in related("zzz --guess")[1][1]
    assert in_process(f"export {atlas.path} --grouped").rows[0].startswith("item,related,scores")
