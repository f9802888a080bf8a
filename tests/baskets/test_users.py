"""Sessions stay apart although two users share a hash, or a word."""

import numpy as np
import pyarrow as pa
import pytest

import longtail as lt
from longtail.baskets import users


@pytest.mark.parametrize("ids", [[7, 2**40, -7], ["a", "ab", "b"], ["visitor-1", "visitor-2", "x"]])
@pytest.mark.parametrize("shared", ["hash", "word"])
def test_two_users_never_share_a_session(ids, shared, tmp_path, monkeypatch):
    if shared == "hash":
        monkeypatch.setattr(users, "_known_ids", lambda ids, _: (ids, np.ones(len(ids), np.int64)))
    else:
        monkeypatch.setattr(users, "_words", lambda ids: np.zeros(len(ids), np.int64))
    log = pa.table({"user": ids * 2, "query": ["tent"] * 3 + ["tarp"] * 3})
    with lt.build(log, tmp_path / "a", min_users=1) as atlas:
        assert atlas.info["baskets"] == 3
