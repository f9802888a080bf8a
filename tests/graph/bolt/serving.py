"""Servers for the tests, on a free port of loopback, and a client that sends anything."""

import contextlib
import os
import re
import socket
import subprocess
import threading

import neo4j
import psutil

import longtail as lt
from longtail.graph.bolt.channel import Inbox, framed
from longtail.graph.bolt.packstream import MessageReader, pack_structure
from longtail.graph.bolt.server import Server, address_for
from longtail.graph.bolt.settings import Settings
from tests.cli.running import command

HELLO, GOODBYE, RESET, RUN, BEGIN, COMMIT, ROLLBACK = 0x01, 0x02, 0x0F, 0x10, 0x11, 0x12, 0x13
DISCARD, PULL, TELEMETRY, ROUTE, LOGON, LOGOFF = 0x2F, 0x3F, 0x54, 0x66, 0x6A, 0x6B
REPLIES = {0x70: "SUCCESS", 0x71: "RECORD", 0x7E: "IGNORED", 0x7F: "FAILURE"}
#: It would take hours, in little memory.
ENDLESS = "RETURN reduce(a = 0, x IN range(1, 99999) | reduce(b = a, y IN range(1, 9999) | b + 1))"


@contextlib.contextmanager
def in_thread(graph=None, tls=None, **settings):
    """Gives the port."""
    graph = lt.Graph(directed=True) if graph is None else graph
    address = address_for("127.0.0.1", 0, has_password=False)
    settings = Settings(**{"writes": True} | settings)
    with Server(graph, settings, name="shop", address=address, tls=tls) as server:
        yield server.port


@contextlib.contextmanager
def in_process(*arguments, password=None):
    """Gives the process of `longtail graph serve`, and its port."""
    environment = {k: each for k, each in os.environ.items() if k != "LONGTAIL_PASSWORD"}
    environment |= {"LONGTAIL_PASSWORD": password} if password else {}
    line = command("graph", "serve", *arguments, "--port", 0)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(line, env=environment, text=True, **pipes) as process:
        try:
            found = re.search(r"127\.0\.0\.1:(\d+)$", process.stdout.readline())
            assert found, process.stderr.read()
            yield process, int(found[1])
        finally:
            process.kill()


@contextlib.contextmanager
def growth_below(process, most):
    """Checks that the process's resident memory never grows by so many bytes."""
    watched, is_done = psutil.Process(process.pid), threading.Event()
    sizes = [watched.memory_info().rss]

    def sample():
        while not is_done.wait(0.02):
            sizes.append(watched.memory_info().rss)

    (sampler := threading.Thread(target=sample)).start()
    try:
        yield
    finally:
        is_done.set()
        sampler.join()
    assert len(sizes) > 5 and max(sizes) - sizes[0] < most


def connect(port, scheme="bolt", **options):
    return neo4j.GraphDatabase.driver(f"{scheme}://127.0.0.1:{port}", **options)


def values(driver, query, **parameters):
    with driver.session() as session:
        return session.run(query, parameters).values()


class Client(contextlib.AbstractContextManager):
    def __init__(self, port, minor=4, logs_on=True):
        self.socket, self._inbox = socket.create_connection(("127.0.0.1", port), 60), Inbox(10**9)
        self.socket.sendall(b"\x60\x60\xb0\x17" + bytes((0, 0, minor, 5)) + bytes(12))
        assert self.socket.recv(4) == bytes((0, 0, minor, 5))
        if logs_on:
            assert self.ask((HELLO, {}), (LOGON, {"scheme": "none"})) == ["SUCCESS"] * 2

    def __exit__(self, *_):
        self.socket.close()

    def send(self, *messages):
        self.socket.sendall(b"".join(framed(pack_structure(*each)) for each in messages))

    def receive(self):
        """The next reply's name, or None if the server has closed. `last` gets its field."""
        while (message := self._inbox.pop()) is None:
            if not (data := self.socket.recv(65536)):
                return None
            self._inbox.feed(data)
        reader = MessageReader(message, lambda *both: both, most_depth=99, most_values=10**9)
        tag, fields = reader.read()
        self.last = fields[0] if fields else None
        return REPLIES[tag]

    def ask(self, *messages):
        """Send the messages at once, and give each one's answer. A record shows as its values."""
        self.send(*messages)
        replies = []
        while sum(type(each) is not list for each in replies) < len(messages):
            name = self.receive()
            if name == "FAILURE":
                name = self.last.get("code", self.last.get("neo4j_code")).rpartition(".")[2]
            replies.append(self.last if name == "RECORD" else name)
        return replies

    def query(self, text):
        return self.ask((RUN, text, {}, {}), (PULL, {"n": -1}))
