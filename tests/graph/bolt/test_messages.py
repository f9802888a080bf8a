"""The message reader: what is packed is read back, and no bytes raise anything but a `Failure`."""

import os
import random
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from longtail.graph.bolt.channel import Inbox, framed
from longtail.graph.bolt.failures import Failure, Violation
from longtail.graph.bolt.packstream import pack, pack_structure
from longtail.graph.bolt.requests import read_request
from longtail.graph.bolt.structures import pack_temporal
from longtail.graph.query.values.temporal import types

ROUNDS = int(os.environ.get("LONGTAIL_FUZZ_ROUNDS", 10_000))
TEMPORAL = [
    types.Date(-5),
    types.LocalTime(10**13),
    types.Time(7, -3600),
    types.LocalDateTime(-(10**18) - 1),
    types.DateTime(10**18, 19_800),
    types.DateTime(10**20, "Europe/Oslo"),
    types.Duration(-1, 2, -3),
]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False)
    | st.text() | st.binary() | st.sampled_from([*TEMPORAL, "x" * 256, b"x" * 70_000, [0] * 16]),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=20,
)  # fmt: skip


def run_with(value):
    return b"\xb3\x10\x81q" + pack({"x": value}, pack_temporal) + b"\xa0"


def read(data, step):
    """The requests in the bytes, which arrive `step` at a time."""
    inbox = Inbox(10**7)
    for at in range(0, len(data), step):
        inbox.feed(data[at : at + step])
        while (message := inbox.pop()) is not None:
            yield read_request(message, 8, memory=10**9)


@given(VALUES, st.sampled_from([7, 1000, 100_000]))
def test_what_is_packed_is_read_back(value, step):
    data = b"\0\0" + framed(run_with(value)) + b"\0\0" + framed(pack_structure(0x0F))
    assert repr(list(read(data, step))) == repr([("RUN", ["q", {"x": value}, {}]), ("RESET", [])])


def test_the_specifications_examples():
    examples = {-17: "c8ef", 128: "c90080", -(2**31) - 1: "cbffffffff7fffffff", "A": "8141"}
    assert {each: pack(each).hex() for each in examples} == examples


def damaged(data, draw):
    data = bytearray(data)
    for _ in range(draw.randint(1, 3)):
        at, size = draw.randrange(len(data) + 1), draw.choice([0, 1, 1, 1, 4])
        extremes = [b"\x7f" + b"\xff" * 7, b"\xcb\x80" + bytes(7), b"\xd6\xff\xff\xff\xff", b""]
        data[at : at + size] = draw.choice([draw.randbytes(1)] * 8 + extremes)
    return bytes(data)


def test_damaged_messages_only_fail():
    draw, outcomes = random.Random(0), Counter()
    seeds = [*map(run_with, [*TEMPORAL, TEMPORAL, [1.5, "é" * 9, b"ab", {"k": [None, 2**40]}]])]
    seeds += [pack_structure(0x66, {"address": "a"}, ["b"], None), pack_structure(0x3F, {"n": -1})]
    for _ in range(ROUNDS):
        seed = draw.choice(seeds)
        data = framed(damaged(seed, draw)) if draw.random() < 0.9 else damaged(framed(seed), draw)
        try:
            for _, fields in read(data, draw.choice([3, 1000])):
                pack(fields, pack_temporal)  # What is accepted can be sent back.
            outcomes["read"] += 1
        except Failure as failure:
            outcomes[type(failure)] += 1
    assert outcomes.keys() == {"read", Failure, Violation}
