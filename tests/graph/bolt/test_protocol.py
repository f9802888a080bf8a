"""Bolt's states, and clients that misbehave."""

import socket
import time

import pytest

from longtail.graph.bolt.channel import framed, negotiate
from longtail.graph.bolt.packstream import pack_structure
from tests.graph.bolt.serving import (
    BEGIN,
    COMMIT,
    DISCARD,
    ENDLESS,
    GOODBYE,
    HELLO,
    LOGOFF,
    LOGON,
    PULL,
    RESET,
    ROLLBACK,
    ROUTE,
    RUN,
    TELEMETRY,
    Client,
    in_thread,
)

OK, COUNT = "SUCCESS", "MATCH (n) RETURN count(n)"


def check_empty_and_free(port):
    """Nothing has been committed, and another client gets the writer's turn."""
    with Client(port) as other:
        assert other.ask((BEGIN, {})) + other.query("CREATE ()") == [OK] * 3
        assert other.query(COUNT) == [OK, [1], OK]


@pytest.mark.parametrize(
    ("proposals", "minor"),
    [
        ("000001ff 00080805 00020404 00000003", 8),
        ("00000006 00000505 00020605 00000000", 6),
        ("00010505 00000000 00000000 00000000", 4),
        ("00000005 00000805 00000000 00000000", 0),
        ("00000905 00040404 00000003 00000000", None),
    ],
)
def test_the_first_version_that_both_speak(proposals, minor):
    assert negotiate(bytes.fromhex(proposals)) == minor


@pytest.mark.parametrize(
    ("greeting", "answer"),
    [(b"GET / HTTP/1.1\r\n\r\n", b""), (b"\x60\x60\xb0\x17" + b"\0\0\4\4" * 4, bytes(4))],
)
def test_other_protocols_are_turned_away(port, greeting, answer):
    with socket.create_connection(("127.0.0.1", port), 60) as client, client.makefile("rb") as file:
        client.sendall(greeting)
        assert file.read() == answer


def test_bolt_5_0_logs_on_in_its_greeting():
    with in_thread(password="p") as port:
        for password, expected in (("p", [OK, OK]), ("q", ["Unauthorized", None])):
            with Client(port, minor=0, logs_on=False) as client:
                token = {"scheme": "basic", "principal": "", "credentials": password}
                assert client.ask((HELLO, token), (BEGIN, {})) == expected


def test_results_are_pulled_and_discarded_by_id(port):
    runs = [(RUN, f"UNWIND range({at}, {at + 3}) AS x RETURN x", {}, {}) for at in (0, 10)]
    with Client(port) as client:
        assert client.ask((TELEMETRY, 1), (BEGIN, {}), *runs) == [OK] * 4
        assert (client.last["qid"], client.last["fields"]) == (1, ["x"])
        asked = (PULL, {"n": 1, "qid": 0}), (DISCARD, {"n": 2}), (PULL, {"n": 2, "qid": 0})
        assert client.ask(*asked) == [[0], OK, OK, [1], [2], OK]
        assert client.last == {"has_more": True}
        assert client.ask((PULL, {"n": 2})) == [[12], [13], OK]
        assert client.ask((DISCARD, {"n": -1, "qid": 0}), (COMMIT,)) == [OK, OK]
        assert client.ask((ROUTE, {}, [], {})) == [OK]
        assert client.last["rt"]["servers"][0]["addresses"] == [f"127.0.0.1:{port}"]


def test_after_a_failure_all_is_ignored_until_reset(port):
    with Client(port) as client:
        assert client.ask((BEGIN, {})) + client.query("CREATE ()") == [OK] * 3
        assert client.query("RETURN") + client.ask((COMMIT,)) == ["SyntaxError", *["IGNORED"] * 2]
        assert client.ask((RESET,)) + client.query(COUNT) == [OK, OK, [0], OK]


def test_a_query_commits_when_its_result_ends(port):
    with Client(port) as client:
        asked = (RUN, "UNWIND [1, 2] AS x CREATE () RETURN x", {}, {}), (PULL, {"n": 1})
        for ending, count in (((RESET,), 0), ((DISCARD, {"n": -1}), 2)):
            assert client.ask(*asked) + client.ask(ending) == [OK, [1], OK, OK]
            assert client.query(COUNT) == [OK, [count], OK]


def test_reset_stops_a_query_that_holds_up_nobody(port):
    with Client(port) as slow, Client(port) as other:
        slow.send((RUN, f"CREATE () {ENDLESS}", {}, {}), (PULL, {"n": -1}))
        time.sleep(0.1)
        assert other.query(COUNT) == [OK, [0], OK]
        slow.send((RESET,))
        assert [slow.receive() for _ in range(3)] == ["IGNORED", "IGNORED", OK]
        assert slow.query(COUNT) == [OK, [0], OK]
    check_empty_and_free(port)


@pytest.mark.parametrize(
    "last",
    [
        b"",
        framed(pack_structure(GOODBYE)),
        framed(pack_structure(COMMIT))[:-2],
        framed(pack_structure(RUN, ENDLESS, {}, {})),
    ],
)
def test_a_client_that_vanishes_commits_nothing(port, last):
    with Client(port) as client:
        assert client.ask((BEGIN, {})) + client.query("CREATE ()") == [OK] * 3
        client.socket.sendall(last)
    check_empty_and_free(port)


def test_an_idle_writer_loses_its_turn():
    with in_thread(idle_timeout=0.2) as port, Client(port) as idle, Client(port) as reader:
        assert reader.ask((BEGIN, {})) + reader.query(COUNT) == [OK, OK, [0], OK]
        assert idle.ask((BEGIN, {}), (RUN, "CREATE ()", {}, {}), (PULL, {"n": -1})) == [OK] * 3
        check_empty_and_free(port)
        assert idle.ask((COMMIT,)) + idle.ask((RESET,)) == ["TransactionTimedOut", OK]
        assert reader.query(COUNT) + reader.ask((COMMIT,)) == [OK, [0], OK, OK]


def test_a_writer_that_stops_reading_loses_its_turn():
    query = "CREATE () WITH 1 AS one UNWIND range(1, 100000) AS x RETURN $text"
    with in_thread(idle_timeout=0.2) as port, Client(port) as deaf:
        assert deaf.ask((RUN, query, {"text": "x" * 10_000}, {})) == [OK]
        deaf.send((PULL, {"n": -1}))
        check_empty_and_free(port)


def test_a_long_wait_for_the_turn_is_a_transient_failure():
    with in_thread(timeout=0.5) as port, Client(port) as first, Client(port) as second:
        assert first.ask((BEGIN, {})) + first.query("CREATE ()") == [OK] * 3
        assert second.ask((RUN, "CREATE ()", {}, {})) == ["LockAcquisitionTimeout"]
        assert second.last["code"].startswith("Neo.TransientError.")


def run_with(parameter):
    return b"\xb3\x10\x89RETURN $x\xa1\x81x" + parameter + b"\xa0"


BAD = {
    "no structure": b"\x01\x02",
    "unknown request": pack_structure(0x55),
    "wrong fields": pack_structure(RUN, 1, {}, {}),
    "out of turn": pack_structure(LOGOFF),
    "no result": pack_structure(PULL, {"n": 1}),
    "cut short": run_with(b"\x01")[:-3],
    "goes on": pack_structure(COMMIT) + b"\x00",
    "unknown marker": run_with(b"\xc7"),
    "not UTF-8": run_with(b"\x82\xff\xfe"),
    "a number as a key": run_with(b"\xa1\x01\x01"),
    "a size that lies": run_with(b"\xd6\xff\xff\xff\xff"),
    "a date of text": run_with(b"\xb1D\x81x"),
    "too deep": run_with(b"\x91" * 5000 + b"\x01"),
    "too long": pack_structure(RUN, "RETURN $x", {"x": "x" * 3_000_000}, {}),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_message_ends_only_its_connection(name):
    with in_thread(most_message_bytes=100_000) as port, Client(port) as bad, Client(port) as good:
        assert bad.ask((BEGIN, {})) + bad.query("CREATE ()") == [OK] * 3
        bad.socket.sendall(framed(BAD[name]) + framed(pack_structure(COMMIT)))
        assert (bad.receive(), bad.last["code"]) == ("FAILURE", "Neo.ClientError.Request.Invalid")
        assert bad.receive() is None
        assert good.query(COUNT) == [OK, [0], OK]
        check_empty_and_free(port)


@pytest.mark.parametrize(
    "messages",
    [
        [(RUN, "CREATE ()", {}, {})],
        [(HELLO, {}), (RUN, "CREATE ()", {}, {})],
        [(HELLO, {}), (RESET,)],
        [(HELLO, {}), (ROLLBACK,)],
        [(HELLO, {"padding": "x" * 70_000})],
        [(HELLO, {"deep": [[[[[[[[[[1]]]]]]]]]]})],
        [(HELLO, {}), (LOGON, {"scheme": "basic", "credentials": "p"}), (LOGOFF,), (BEGIN, {})],
    ],
)
def test_little_is_allowed_before_logging_on(messages):
    with in_thread(password="p") as port, Client(port, logs_on=False) as client:
        assert client.ask(*messages) == [OK] * (len(messages) - 1) + ["Invalid"]
        assert client.receive() is None


def test_connections_are_limited_and_strangers_give_way():
    with (
        in_thread(most_connections=2) as port,
        Client(port) as first,
        Client(port, logs_on=False) as stranger,
        Client(port) as second,
        socket.create_connection(("127.0.0.1", port), 60) as third,
    ):
        assert (stranger.receive(), third.recv(4)) == (None, b"")
        assert first.query("RETURN 1") == second.query("RETURN 1") == [OK, [1], OK]


def test_a_stranger_has_little_time():
    with in_thread(logon_timeout=0.5) as port, Client(port, logs_on=False) as stranger:
        assert stranger.receive() is None
