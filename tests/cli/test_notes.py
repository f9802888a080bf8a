"""What each command says of what it read, and of an empty result."""

import logging

import pyarrow as pa
import pytest

import longtail as lt
from longtail.counting import heavy_hitters
from longtail.tables.values.time_ranges import TimeRange
from tests.cli.running import in_process

ORDERS = (
    "order,sku,shop\n1,tea,a\n1,milk,a\n2,tea,a\n2,milk,a\n\n2,,a\n3,jam,b\n3,tea,a,spare\n"
    "4,team,a\n"
)
SKIPPED = "Skipped  1 row left out by --where; 1 broken row; 1 row with "
BASKETS = ["Reading item: sku; basket: order.", "Read     8 rows of log.csv: 3 baskets, 3 items"]
PAIRS = ["Reading on: sku.", "Read     8 rows of log.csv", SKIPPED + "nothing to match"]
TERMS = ["Reading column: sku.", "Read     8 rows of log.csv", SKIPPED + "no term"]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("top --column sku", TERMS),
        ("top --column sku --all", TERMS),
        ("top --column sku --split ,", TERMS),
        ("top --column sku --weight order", ["Reading column: sku; weight: order.", *TERMS[1:]]),
        ("itemsets --min-count 2", [*BASKETS, SKIPPED + "no item"]),
        ("rules --min-count 2 --item sku --basket order", [*BASKETS, SKIPPED + "no item"]),
        ("top-patterns", [*BASKETS, SKIPPED + "no item"]),
        ("similar --on sku --max-distance 1", PAIRS),
        ("dedupe --on sku --max-distance 1", PAIRS),
        ("join log.csv --on sku --max-distance 1", PAIRS * 2),
        (
            "graph components --source-column order --target-column sku",
            [
                "Reading source: order; target: sku.",
                "Read     8 rows of log.csv",
                "Skipped  1 row left out by --where; 2 broken rows",
            ],
        ),
    ],
)
def test_every_command_says_what_it_read(write, line, expected):
    write(ORDERS)
    assert in_process(f"{line} log.csv --where \"shop = 'a'\" --skip-bad-rows").notes == expected


def test_quiet_leaves_only_warnings(write):
    write(ORDERS)
    assert in_process("top log.csv --lines -q").notes == []
    assert in_process("top log.csv --column sku --skip-bad-rows -q").notes == [
        "Skipped  1 broken row; 1 row with no term"
    ]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("is_proven", [True, False])
def test_rows_that_top_reads_again_count_once(write, caplog, monkeypatch, threads, is_proven):
    def choose(run, reader, splits, size, k):
        sample = next(reader.read(splits[0].head(20))).spans
        return heavy_hitters.CandidateTable.of(sample.select(slice(1)), buckets=1, sample=sample)

    monkeypatch.setattr(heavy_hitters, "choose_candidates", choose)
    log = write(b"rare\n" * (not is_proven) + b"tea\ntea\n\xff\n\njam\n" * 200_000, "log.txt")
    caplog.set_level(logging.INFO, "longtail")
    found = lt.top(log, k=1, skip_bad_rows=True, engine=lt.Threads(threads))
    assert found.to_pylist() == [{"term": "tea", "count": 400_000}]
    assert f"Read     {800_000 + (not is_proven):,} rows" in caplog.text
    assert "Skipped  200,000 broken rows" in caplog.text


@pytest.mark.parametrize("split", [None, ","])
def test_rows_of_a_dictionary_column_are_counted(caplog, split):
    caplog.set_level(logging.INFO, "longtail")
    terms = pa.array(["tea", "", "tea", None, "", "jam", "tea"]).dictionary_encode()
    lt.top(pa.table({"term": terms}), split=split)
    assert "Read     7 rows" in caplog.text and "Skipped  3 rows with no term" in caplog.text


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (
            "itemsets --min-count 4",
            "--min-count asks for 4 baskets, and the commonest item is in 3",
        ),
        ("itemsets --min-support 90% -k 3", "--min-support asks for 4 baskets"),
        ("itemsets --min-count 2 --min-size 3", "no frequent one meets --min-size"),
        ("rules --min-count 3", "no two items are together as often as --min-count asks"),
        ("rules --min-count 2 --min-lift 9 -o out/part-{}.csv", "none meets --min-lift"),
        ("rules --min-count 1 --basket row", "7 baskets hold only 7 items"),
        ("top-patterns --min-count 5", "--min-count asks for 5 baskets"),
        ("rules --min-count 1 --where 'row > 9'", "No row of log.csv meets --where"),
        ("top --column sku --where 'row > 9'", "No row of log.csv meets --where"),
        ("itemsets --min-count 1 --item note", "All rows of log.csv were skipped: 7 rows with no"),
        ("top --column note", "name another with --column"),
        ("similar --on note --max-distance 1", "name another with --on"),
        ("similar --on row --max-distance 0", "No pair meets --max-distance 0"),
        ("dedupe --on row --min-similarity 0.9", "No pair meets --min-similarity 0.9"),
        ("join log.csv --on sku --right-on row --max-distance 1 --how left", "No pair meets"),
    ],
)
def test_an_empty_result_gets_one_reason(write, line, reason):
    rows = ["1,tea", "1,milk", "2,tea", "2,milk", "3,tea", "3,jam", "4,rye"]
    write("row,order,sku,note\n" + "".join(f"{at},{row},\n" for at, row in enumerate(rows)))
    (warning,) = in_process(f"{line} log.csv --quiet").notes
    assert reason in warning


def test_predicting_nothing_is_explained(caplog):
    rules = lt.rules([["tea", "milk"]] * 2, min_count=2)
    assert not caplog.text
    assert not len(lt.predict(rules, [["jam"]]))
    assert "no basket holds a rule's antecedent" in caplog.text


def test_terms_that_come_once_beside_text_are_no_table_of_counts(write):
    write("query,town\ntent,Oslo\nstove,Bern\n")
    assert in_process("top log.csv --quiet").notes == []


@pytest.mark.parametrize(
    ("first", "last", "shown", "days"),
    [
        (
            "02/03/2026 09:00",
            "25/03/2026 14:05",
            "2026-03-02 09:00:00 to 2026-03-25 14:05:00 UTC",
            ["2026-03-02", "2026-03-25"],
        ),
        (
            "Dec 30 09:00:00",
            "Jan 2 14:05:00",
            "12-30 09:00:00 to 01-02 14:05:00, with no year",
            [None, None],
        ),
        ("09:00:00", "14:05:00", "09:00:00 to 14:05:00, with no date", [None, None]),
    ],
)
def test_a_build_gives_the_range_of_its_times(write, caplog, first, last, shown, days):
    rows = [f"{user},{time},{sku}\n" for user, time in [(1, last), (2, first)] for sku in "ab"]
    caplog.set_level(logging.INFO, "longtail")
    with lt.build(write("user,time,sku\n" + "".join(rows)), "log.atlas") as atlas:
        assert [atlas.info["first_day"], atlas.info["last_day"]] == days
    assert f"Times    {shown}" in caplog.messages


def test_a_time_in_the_wrong_unit_can_be_shown():
    assert str(TimeRange(0, 2**60)).startswith("1970-01-01 00:00:00 to 38504-")
