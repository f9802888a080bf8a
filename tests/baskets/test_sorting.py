import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from longtail.baskets import sorting
from longtail.kernels import arrow


@pytest.mark.parametrize("prefix", ["", "https://shop.example/" * 3])
def test_many_texts_are_sorted_by_their_bytes(prefix):
    rng = np.random.default_rng(0)
    drawn = ("".join(rng.choice(list("ab é\x01"), size)) for size in rng.integers(0, 12, 12_000))
    texts = list(dict.fromkeys(prefix + text + "\0" * (len(text) == 2) for text in drawn))
    assert len(texts) > sorting._FEW
    order = sorting.ascending(arrow.text(["before", *texts])[1:])
    assert [texts[at] for at in order] == sorted(texts)


@given(st.lists(st.sampled_from([0, 1, 2, 65_534, 65_535, 65_536, 2**40])))
def test_counts_fall_and_equal_ones_keep_their_order(counts):
    expected = sorted(range(len(counts)), key=lambda at: -counts[at])
    assert sorting.by_falling(np.array(counts, np.int64)).tolist() == expected
