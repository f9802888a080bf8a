"""The server, through Neo4j's JavaScript driver. The checks themselves are in `driver.js`."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.graph.bolt.serving import growth_below, in_process, in_thread

SCRIPT = Path(__file__).with_name("driver.js")


@pytest.fixture(scope="module")
def check():
    finding = ["node", "-e", "require.resolve('neo4j-driver')"]
    if not shutil.which("node") or subprocess.run(finding, capture_output=True).returncode:
        pytest.skip("needs Node.js, and npm's neo4j-driver in a folder on NODE_PATH")

    def run(name, port):
        done = subprocess.run(["node", SCRIPT, name, str(port)], capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (0, "passed\n"), done.stderr

    return run


@pytest.mark.parametrize("name", ["values", "transactions", "sixteenClients"])
def test_the_driver(check, name):
    with in_thread(password="secret") as port:
        check(name, port)


def test_a_million_rows_in_bounded_memory(check, thousand):
    with in_process(thousand) as (process, port):
        check("fewRows", port)
        with growth_below(process, 150_000_000):
            check("millionRows", port)
