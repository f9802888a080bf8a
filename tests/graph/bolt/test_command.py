"""`longtail graph serve`, as a process."""

import signal
import subprocess

import neo4j
import pytest

import longtail as lt
from longtail.graph.bolt.server import address_for
from tests.cli import running
from tests.graph.bolt.serving import (
    BEGIN,
    ENDLESS,
    RUN,
    Client,
    connect,
    growth_below,
    in_process,
    values,
)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_keeps_what_was_committed_and_no_more(tmp_path, number):
    with in_process(tmp_path / "shop", "--write") as (process, port), Client(port) as client:
        assert client.query("CREATE ({x: 1})") + client.ask((BEGIN, {})) == ["SUCCESS"] * 3
        assert client.query("CREATE ({x: 2})") == ["SUCCESS"] * 2
        client.send((RUN, ENDLESS, {}, {}))
        process.send_signal(number)
        assert (process.wait(60), process.stderr.read()) == (0, "")
    with lt.Graph.open(tmp_path / "shop") as graph:
        assert graph.cypher("MATCH (n) RETURN n.x AS x").to_pydict() == {"x": [1]}


def test_a_million_rows_in_bounded_memory(thousand):
    files = {each: each.read_bytes() for each in thousand.iterdir()}
    query = "MATCH (a), (b) WHERE a.id < $most RETURN b.text"
    with in_process(thousand) as (process, port), connect(port) as driver:
        assert len(values(driver, query, most=10)) == 10_000
        with growth_below(process, 150_000_000), driver.session(fetch_size=5000) as session:
            assert sum(int(text) + 1 for (text,) in session.run(query, most=1000)) == 500_500_000
        with pytest.raises(neo4j.exceptions.Forbidden, match="--write"):
            values(driver, "CREATE ()")
    assert {each: each.read_bytes() for each in thousand.iterdir()} == files


def test_tls_and_a_password(thousand, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-out", certificate, "-keyout", key]
    subprocess.run([*making.split(), *names, *files], check=True, capture_output=True)
    trust = {"encrypted": True, "trusted_certificates": neo4j.TrustCustomCAs(str(certificate))}
    with in_process(thousand, "--tls-cert", certificate, "--tls-key", key, password="p") as (
        _,
        port,
    ):
        with connect(port, auth=("", "p")) as plain, pytest.raises(neo4j.exceptions.DriverError):
            plain.verify_connectivity()
        with (
            connect(port, auth=("", "q"), **trust) as wrong,
            pytest.raises(neo4j.exceptions.AuthError),
        ):
            wrong.verify_connectivity()
        with connect(port, "neo4j", auth=("", "p"), **trust) as driver:
            with pytest.raises(neo4j.exceptions.ClientError, match="its timeout"):
                driver.execute_query(neo4j.Query(ENDLESS, timeout=0.2))
            assert len(values(driver, "MATCH (n) RETURN n")) == 1000


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1"])
def test_any_other_address_needs_a_password(host):
    """Only the check is called, which neither binds nor connects."""
    with pytest.raises(lt.OptionError, match="LONGTAIL_PASSWORD"):
        address_for(host, 0, has_password=False)
    assert address_for(host, 0, has_password=True)[1][0] == host


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", "nothing"),
        ("--timeout 0", "--timeout"),
        ("--max-message big", "--max-message"),
        ("--import-folder nowhere", "--import-folder"),
        ("--tls-key key.pem", "needs --tls-cert"),
        ("--tls-cert nowhere.pem", "Cannot use the certificate"),
    ],
)
def test_mistakes(options, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = running.in_process(f"graph serve nothing --port 0 {options}")
    assert outcome.status != 0 and words in outcome.notes[0]
    assert not list(tmp_path.iterdir())
