import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from longtail.kernels import arrow, strings
from longtail.kernels.encoding import encode
from longtail.kernels.interner import Interner

byte_strings = st.lists(st.text("a\0", max_size=20).map(str.encode), max_size=60)


def ragged(values):
    return arrow.as_bytes(pa.array(values, pa.large_binary()))


def check_interning(batches):
    interner, ids = Interner(), {}
    for values in batches:
        expected = [ids.setdefault(value, len(ids)) for value in values]
        assert interner.add(ragged(values)).tolist() == expected
    assert arrow.from_bytes(interner.strings, pa.large_binary()).to_pylist() == list(ids)


@given(st.lists(byte_strings, max_size=3))
def test_interning_equals_a_dictionary(batches):
    check_interning(batches)


def test_interning_as_the_table_grows():
    numbers = np.random.default_rng(0).integers(0, 10**5, (3, 60_000))
    check_interning([[b"%d" % number * (number % 4) for number in row] for row in numbers])


@given(byte_strings)
def test_interning_when_every_hash_collides(monkeypatch, values):
    monkeypatch.setattr(strings, "hashes", lambda added: np.full(added.rows, -1))
    check_interning([values])


def test_hashes_spread_strings_that_differ_in_one_byte():
    values = [
        b"x" * at + bytes([byte]) + b"y" * rest
        for at in range(12)
        for rest in range(12)
        for byte in range(100)
    ]
    hashes = strings.hashes(ragged(values))
    assert len(set(hashes)) == len(values)
    for shift in (0, 28, 60):
        assert np.bincount(hashes >> shift & 15).min() > 0.85 * len(values) / 16


@given(
    st.lists(
        st.sampled_from([0, -1, 2**63 - 1, -(2**63)]) | st.integers(-(2**40), 2**40), min_size=1
    )
)
def test_wide_integers_are_numbered_in_order_of_appearance(numbers):
    codes, distinct = encode(pa.array([2**62, *numbers]))
    assert distinct.to_pylist() == list(dict.fromkeys([2**62, *numbers]))
    assert distinct.take(codes).to_pylist() == [2**62, *numbers]
