"""The privacy rule on logs as they come. `test_building` holds it to an obvious version."""

import csv
import json

import pyarrow as pa
import pytest

import longtail as lt
from tests.atlas.test_building import dump, table
from tests.cli.running import run
from tests.obvious import rows

COLUMNS = ["user", "time", "query"]
COMMON = [(user, 0, query) for user in ("u1", "u2", "u3") for query in ("tent", "tarp")]
DAY = 86_400


def stored(log, path, **options):
    with lt.build(log, path / "a", **options) as atlas:
        return sorted(atlas.top(100)["item"].to_pylist())


@pytest.mark.parametrize(
    "users",
    [
        *[(None, None), ("", "u9"), ("NULL", "NA"), ("\\N", "u9"), ("-", "(not set)")],
        *[("a@example.org", "A@example.org"), ("777", "777.0"), ("STRASSE", "Straße")],
    ],
)
@pytest.mark.parametrize("options", [{}, {"fold": "none"}])
def test_one_persons_text_is_not_stored(tmp_path, users, options):
    secrets = [(user, day * DAY, "my secret") for day, user in enumerate(users)]
    assert stored(table(COMMON + secrets, COLUMNS), tmp_path, **options) == ["tarp", "tent"]
    assert "secret" not in repr(dump(tmp_path / "a"))


@pytest.mark.parametrize("users", [("70", "7"), ("1.50", "1.5"), ("a.0", "a"), ("0", "u9")])
def test_other_ids_stay_apart(tmp_path, users):
    log = table([(user, 0, "stove") for user in users], COLUMNS)
    assert stored(log, tmp_path) == ["stove"]


@pytest.mark.parametrize(("kind", "anonymous"), [(pa.int32(), 0), (pa.float64(), "0.0")])
def test_a_number_can_be_nobody(tmp_path, kind, anonymous):
    log = pa.table({"user": pa.array([0, 1, 1, 2], kind), "query": ["a", "a", "b", "b"]})
    assert stored(log, tmp_path, anonymous=anonymous) == ["b"]
    assert stored(log, tmp_path) == ["a", "b"]


@pytest.mark.parametrize("columns", [COLUMNS, ["user", "url", "tag"], ["user", "time", "sku"]])
def test_nobodys_rows_are_no_basket(tmp_path, columns):
    pairs = [(user, 0, item) for user in ("NULL", "u9") for item in ("tent", "stove")]
    atlas = lt.build(table([*COMMON, *pairs, ("u8", 0, "stove")], columns), tmp_path / "a")
    assert atlas.info["rows_without_user"] == 2
    assert rows(atlas.patterns("stove")) == [(["stove"], 3)]


@pytest.mark.parametrize(("item", "expected"), [("sku", ["x"]), ("tag", []), ("what", [])])
def test_guests_count_only_for_a_catalogue(tmp_path, item, expected):
    log = table([(1, None, "x"), (2, "ann", "x")], ["order", "customer", item])
    assert stored(log, tmp_path, item=item, force=True) == expected


def test_a_user_column_of_a_later_file(write, tmp_path):
    write("session_id,query\ns1,my secret\ns2,my secret\n", "1.csv")
    write("session_id,userToken,query\ns3,a,tent\ns4,b,tent\ns5,b,my secret\n", "2.csv")
    write("session_id,customer_id,ip,query\ns6,c,1,tarp\ns7,a,2,tarp\n", "3.csv")
    assert stored(tmp_path / "*.csv", tmp_path) == ["tarp", "tent"]
    assert lt.Atlas(tmp_path / "a").info["user_columns"] == ["userToken", "customer_id"]


def test_the_first_user_column_that_names_one_counts(write, tmp_path):
    log = write(
        "session,user_id,anonymous_id,query\n"
        "1,,phone,my secret\n1,7,phone,tent\n2,7.0,desk,my secret\n3,NULL,other,tent\n"
    )
    run("build", log, "-o", tmp_path / "a", "--user", "user_id", "--user", "anonymous_id")
    assert rows(lt.Atlas(tmp_path / "a").top()) == [("tent", 2)]
    with pytest.raises(lt.InputError, match="pass --user user_id --user anonymous_id"):
        lt.build(log, tmp_path / "b")


@pytest.mark.parametrize(
    ("item", "options"),
    [("query", {}), ("Search Phrase", {"fold": "none"}), ("text", {"fold": "text"})],
)
def test_queries_with_no_users_stop(tmp_path, item, options):
    log = table([(1, "my secret"), (2, "my secret")], ["session_id", item])
    with pytest.raises(lt.InputError, match=r"--user, or pass --no-user"):
        lt.build(log, tmp_path / "a", item=item, **options)
    assert stored(log, tmp_path, item=item, user=False, **options) == ["my secret"]
    assert lt.Atlas(tmp_path / "a").info["privacy"].startswith("No rule held")


def test_a_floor_needs_users(tmp_path):
    with pytest.raises(lt.OptionError, match="need a column of users"):
        lt.build([[1, 2]] * 5, tmp_path / "a", min_users=3)


def test_the_floor_holds_for_spellings_and_labels(tmp_path):
    log = table([(user, 0, "Tent" if user < 2 else "TENT") for user in (0, 0, 1, 1, 2)], COLUMNS)
    assert stored(log, tmp_path) == ["Tent"]
    assert stored(log, tmp_path, min_users=3) == ["tent"]
    log = table([(0, 0, "x", "for Zoe"), (1, 1, "x", "for Zoe"), (2, 2, "x", "Mug")], "abcd")
    options = {"basket": "a", "user": "b", "item": "c", "label": "d"}
    assert rows(lt.build(log, tmp_path / "b", min_users=3, **options).top()) == [("x", 3, None)]


WITHHELD = [
    *("someone@example.org", "mail Ann.Lee+x@mail.example.co.uk now", "bo%40example.org"),
    *("ann@gmail", "+44 20 7946 0000", "(415) 555-0132", "4155550132", "call 020 7946 0000"),
    *("01.23.45.67.89", "612 345 678", "4111 1111 1111 1111", "4111-1111-1111-1112"),
    *("378282246310005", "+3545551234", "\uff10\uff19\uff10-1234-5678", "4222222222222"),
]
KEPT = [
    *("iphone 15 128gb", "1920x1080", "2024 2025 2026", "2026-03-01 10:00", "192.168.178.100"),
    *("4006381333931", "isbn 978-0-306-40615-7", "3.14159265358", "@home", "react@18.2.0"),
    *("c++ 2011", "85123a", "b000123456", "205/55 r16", "10000000 won", "2 @ 5.99"),
]


@pytest.mark.parametrize("user", [None, False])
def test_addresses_are_withheld_and_counted(tmp_path, user):
    searches = [(session, session, text) for session in (1, 2) for text in WITHHELD + KEPT]
    log = table(searches, ["session", "user", "query"])
    assert stored(log, tmp_path, user=user) == sorted(KEPT)
    assert lt.Atlas(tmp_path / "a").info["items_withheld"] == len(WITHHELD)


def test_codes_are_not_withheld(tmp_path):
    log = table([(1, "4155550132"), (2, "4155550132")], ["order", "sku"])
    assert stored(log, tmp_path) == ["4155550132"]


@pytest.mark.parametrize("basket", ["user", "time"])
def test_suggestions_go_by_users(tmp_path, basket):
    searches = [(user, (2 * day + user) * DAY, "tea spam") for user in (0, 1) for day in range(9)]
    searches += [(user, 10 * user * DAY, "tea pot") for user in (2, 3, 4)]
    options = {"basket": basket} if basket == "time" else {}
    engine = lt.Threads(3, "1KB")
    atlas = lt.build(table(searches, COLUMNS), tmp_path / "a", engine=engine, **options)
    assert rows(atlas.suggest("te")) == [("tea pot", 3), ("tea spam", 18)]


def test_the_summary_and_info_say_which_rule_held(write, tmp_path):
    log = write("user,query\na,x\nb,x\nc,x\na,a@b.org\nb,a@b.org\nc,a@b.org\n-,x\nbot,x\n")
    done = run("build", log, "-o", tmp_path / "a", "--min-users", 3, "--anonymous", "bot")
    rule = dict(csv.reader(run("info", tmp_path / "a").stdout.splitlines()))["privacy"]
    assert "at least 3 users" in rule
    for said in (rule, "2 rows had no user", "1 item withheld"):
        assert said in done.stderr
    assert "bot" not in repr(dump(tmp_path / "a"))


def test_a_user_key_that_first_appears_late_in_json_lines(write, tmp_path):
    early = [{"session": at, "query": "my secret"} for at in range(40_000)]
    late = [{"session": -user, "query": "tent", "userId": user} for user in (1, 2)]
    log = write("".join(json.dumps(row) + "\n" for row in early + late), "log.jsonl")
    assert stored(log, tmp_path) == ["tent"]
    run("build", "-", "-o", tmp_path / "piped", input=log.read_text())
    assert dump(tmp_path / "piped") == dump(tmp_path / "a")


def test_a_long_id_is_one_user_as_a_float_and_as_text(tmp_path):
    log = pa.table({"a": [4006381333931.0, None], "b": [None, "4006381333931"], "q": ["x", "x"]})
    assert stored(log, tmp_path, user=["a", "b"], force=True) == []
