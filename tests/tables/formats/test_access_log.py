"""Access logs of Apache and nginx, and the parameters of their URLs."""

import gzip
import shlex
from datetime import UTC, datetime, timedelta, timezone
from urllib.parse import parse_qsl, quote, quote_plus

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import longtail as lt
from longtail.tables.values.urls import parameter_of
from tests.baskets.advice import advised, refusal
from tests.cli.running import in_process
from tests.tables.reading import TIGHT, counts, read

COMBINED = ' "https://shop.test/?q=before" "Agent/1 (a; b)"'
SEARCHES = [
    (f"198.51.100.{user}", f"10:0{at}", f"/find?p={user}&q={query}")
    for user in (1, 2)
    for at, query in enumerate(["camp+stove", "Sleeping%20bag"])
]


def line(ip, clock, url, rest=COMBINED):
    return f'{ip} - - [13/Mar/2026:{clock}:00 +0000] "GET {url} HTTP/1.1" 200 51{rest}\n'


LOG = "".join(line(*search) for search in SEARCHES)
URLS = "user,time,url\n" + "".join(f"{ip},2026-03-13 {at},{url}\n" for ip, at, url in SEARCHES)


def partners(source, tmp_path, **options):
    atlas = lt.build(source, tmp_path / "a.atlas", **options)
    return atlas.related("camp stove")["item"].to_pylist()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("access.log", LOG),
        ("access_log", LOG.replace(COMBINED, "")),
        ("access.log.1", "\ufeff" + LOG.replace("\n", "\r\n\r\n")),
        ("access.log.2.gz", gzip.compress(LOG.encode())),
        ("access.log-20260313.zst", pa.compress(LOG.encode(), "zstd", asbytes=True)),
        ("access.2026-03-13.txt", LOG.rstrip()),
        ("vhosts.log", LOG.replace("198.", "shop.test:443 198.")),
        ("proxied.log", LOG.replace("\n", ' "203.0.113.9, 10.0.0.1" 0.003\n')),
        ("urls.csv", URLS),
        ("urls.tsv", URLS.replace(",", "\t").replace("/find", "https://shop.test/")),
        ("requests.csv", URLS.replace("/find", "GET /").replace("bag\n", "bag HTTP/1.1\n")),
        ("odd-name.csv", URLS.replace("url", "adresse")),
    ],
)
def test_a_log_builds_however_it_is_saved(write, tmp_path, name, content):
    assert partners(write(content, name), tmp_path, url_parameter="q") == ["Sleeping bag"]


def test_rotated_logs_are_read_as_one(write, tmp_path):
    lines = LOG.splitlines(keepends=True)
    write("", "access.log")
    write("".join(lines[1:]), "access.log.1")
    write(gzip.compress(lines[0].encode()), "access.log.2.gz")
    assert partners(f"{tmp_path}/access.log*", tmp_path, url_parameter="q") == ["Sleeping bag"]


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        (
            r'::1 - a b [01/Jan/2026:00:30:00 +0100] "POST /a b HTTP/2.0" 404 - "-" '
            r'"x \"y\" \xc3\xa9"',
            ("::1", datetime(2025, 12, 31, 23, 30), "POST", "/a b", "404", None, 'x "y" é'),
        ),
        (
            r'h.test - - [29/Feb/2024:23:00:00 -0230] "\x16\x03" 400 0',
            ("h.test", datetime(2024, 3, 1, 1, 30), None, None, "400", None, None),
        ),
        (
            '192.0.2.7, 10.0.0.1 - - [01/Jan/2026:00:00:00 +0000] "GET /" 200 1 "/r" ""',
            ("192.0.2.7", datetime(2026, 1, 1), "GET", "/", "200", "/r", None),
        ),
    ],
)
def test_the_columns(write, text, cells):
    columns = ["ip", "time", "method", "url", "status", "referrer", "agent"]
    assert read(write(text + "\n", "a.log"), columns) == [cells]


@given(st.datetimes(datetime(1000, 1, 2), datetime(9999, 12, 30)), st.integers(-720, 840))
def test_times_are_those_of_the_calendar(tmp_path, time, zone):
    time = time.replace(microsecond=0, tzinfo=timezone(timedelta(minutes=zone)))
    path = tmp_path / "a.log"
    path.write_text(f'h - - [{time:%d/%b/%Y:%H:%M:%S %z}] "GET / HTTP/1.1" 200 1\n')
    assert read(path, ["time"]) == [(time.astimezone(UTC).replace(tzinfo=None),)]


@pytest.mark.parametrize(
    "bad",
    [
        "PHP Warning: no such file\n",
        line("h", "25:00", "/"),
        line("h", "10:00", "/").replace("13/Mar", "30/Feb"),
        line("h", "10:00", "/", rest=' "-" "cut'),
        line("h", "10:00", "/").replace(" 200 ", " OK "),
    ],
)
@pytest.mark.parametrize("before", [0, 30])
def test_a_line_of_another_format_stops_the_run_or_is_counted(write, caplog, bad, before):
    path = write(LOG * before + bad + LOG, "access.log")
    assert f"line {4 * before + 1}: the line is not in the" in refusal(read, path, ["ip"], TIGHT)
    found = lt.top(path, column="status", skip_bad_rows=True)
    assert found.to_pylist() == [{"term": "200", "count": 4 * before + 4}]
    assert "1 broken row" in caplog.text


def test_top_counts_lines_unless_it_is_given_a_column_or_a_parameter(write):
    path = write(LOG, "access.log")
    assert set(lt.top(path)["term"].to_pylist()) == set(LOG.splitlines())
    assert lt.top(path, column="method")["term"].to_pylist() == ["GET"]
    where = "status = 200 AND url LIKE '/find%' AND url.q LIKE 'c%' AND time < '2026-03-14'"
    found = in_process(f"top {path} --url-parameter q --where {shlex.quote(where)}")
    assert found.rows == ["term,count", "camp stove,2"]
    assert lt.top(path, column="referrer", url_parameter="q")["term"].to_pylist() == ["before"]


_WORDS = st.text("aq é+%&=#?/", max_size=4)


@given(st.lists(st.lists(st.tuples(st.sampled_from(["q", "qq", "a q"]), _WORDS))), st.data())
def test_parameters_are_decoded_as_python_does(queries, data):
    encode = data.draw(st.sampled_from([quote, quote_plus, lambda text: text.strip("#?")]))
    texts = ["&".join(f"{encode(key)}={encode(value)}" for key, value in each) for each in queries]
    for name in ("q", "a q"):
        pairs = (parse_qsl(text.partition("#")[0]) for text in texts)
        first = [next((value for key, value in each if key == name), "") for each in pairs]
        urls = pa.array([f"/s?{text}#q=no" for text in texts], pa.large_string())
        assert parameter_of(urls, name).to_pylist() == [each.strip() or None for each in first]


def test_bytes_that_are_not_utf8_do_not_stop_a_run():
    found = lt.top(["?q=caf%E9", "q=100%", None, "/none"], url_parameter="q")
    assert found["term"].to_pylist() == ["100%", "caf\ufffd"]


def test_decoded_lookalikes_are_one_item_though_the_file_is_ascii(write):
    queries = ["caf%C3%A9", "cafe%CC%81", "a%C2%A0b", "a+b"]
    path = write("n,url\n" + "".join(f"1,/s?q={each}\n" for each in queries), "a.csv")
    assert counts(path, column="url", url_parameter="q") == {"caf\u00e9": 2, "a b": 2}


def test_parameters_in_every_kind_of_job(write, tmp_path):
    table = pa.table({"cart": [1, 1, 2, 2], "from": ["?id=a"] * 4, "to": ["?id=ab", "?id=b"] * 2})
    pq.write_table(table.append_column("url", table["to"]), path := tmp_path / "a.parquet")
    found = lt.itemsets(path, url_parameter="id", min_count=2, min_size=2)
    assert found["items"].to_pylist() == [["ab", "b"]]
    lists = lt.itemsets([["?id=a", "/"], ["?id=a"]], url_parameter="id", min_count=2)
    assert lists["items"].to_pylist() == [["a"]]
    assert len(lt.similar(["/x?id=ab", "/long/path?id=b"], url_parameter="id", max_distance=1)) == 1
    kept = lt.dedupe(path, on="url", url_parameter="id", max_distance=0)
    assert kept["url.id"].to_pylist() == ["ab", "b"] * 2
    graph = lt.Graph.read(path, source="from", target="to", url_parameter="id")
    assert graph.cypher("MATCH (n) RETURN n.id ORDER BY n.id")[0].to_pylist() == ["a", "ab", "b"]


def test_searches_from_urls_are_private(write, tmp_path):
    assert "--no-user" in refusal(
        partners, write(URLS.replace("user", "kind")), tmp_path, url_parameter="q"
    )
    path = write(LOG + line("h", "09:00", "?q=secret") + line("h", "19:00", "?q=secret"), "a.log")
    atlas = lt.build(path, tmp_path / "a.atlas", url_parameter="q")
    assert sorted(atlas.top()["item"].to_pylist()) == ["Sleeping bag", "camp stove"]


@pytest.mark.parametrize("pages", [0, 40])
def test_a_log_of_different_urls_names_the_option(write, tmp_path, caplog, pages):
    """Pages with no query are in every real log, and alone make an atlas that is not empty."""
    path = write(LOG + "".join(line(f"h{at}", "10:00", "/") for at in range(pages)), "access.log")
    try:
        lt.build(path, tmp_path / "b.atlas")
    except lt.InputError as error:
        message = str(error)
    else:
        message = caplog.text
    assert partners(path, tmp_path, **advised(message, "url-parameter")) == ["Sleeping bag"]


def test_a_parameter_that_no_url_has_is_named(write, tmp_path, caplog):
    path = write(LOG, "access.log")
    assert "no URL has 'z'" in refusal(partners, path, tmp_path, url_parameter="z")
    assert not len(lt.top(path, url_parameter="z"))
    assert "Their URLs have no 'z'" in caplog.text


def test_a_referrer_is_not_taken_for_the_url(write):
    path = write("referer,page,full\n?q=x,/,/?q=y\n")
    assert lt.top(path, url_parameter="q")["term"].to_pylist() == ["y"]


def test_doubts_about_urls_are_put_to_the_user(write):
    path = write("a,b,n\n?q=x,?q=y,1\n")
    message = refusal(lt.top, path, url_parameter="q")
    assert lt.top(path, url_parameter="q", **advised(message, "column"))["term"].to_pylist() == [
        "x"
    ]
    assert "only a name" in refusal(lt.top, path, url_parameter="q=")
    assert "needs URLs" in refusal(lt.top, [1, 2], url_parameter="q")
