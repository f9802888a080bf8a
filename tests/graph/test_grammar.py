"""A parser from the cache is as good as a new one."""

import threading

import lark
import pytest

from longtail.graph.diagnostics import Diagnostic
from longtail.graph.grammar import Grammar


@pytest.fixture
def parse(tmp_path, monkeypatch):
    """Parses as a new process would, with a cache of its own."""
    monkeypatch.setenv("LONGTAIL_CACHE", str(tmp_path))
    (path := tmp_path / "sums.lark").write_text('sum: NAME | "(" sum "+" sum ")"\nNAME: /[a-z]+/')
    return lambda text: Grammar(path, ["sum"], {}).parse(text, "sum")


def test_a_stored_parser_gives_the_same_trees_and_errors(parse, monkeypatch):
    new = parse("(a+(b+c))")
    monkeypatch.setattr(lark.Lark, "__init__", lambda *_, **__: pytest.fail("It was made again."))
    stored = parse("(a+(b+c))")
    assert (stored, stored.children[1].meta.column) == (new, 4)
    with pytest.raises(Diagnostic, match=r"ends too soon. Is a '\)' missing"):
        parse("(a+b")


def test_a_damaged_parser_or_that_of_another_version_is_made_again(parse, tmp_path, monkeypatch):
    new = parse("(a+b)")
    (file,) = (tmp_path / "kernels").iterdir()
    file.write_bytes(file.read_bytes()[:-9])
    assert parse("(a+b)") == new
    monkeypatch.setattr(lark, "__version__", "0")
    assert parse("(a+b)") == new
    assert len(list(file.parent.iterdir())) == 2


def test_a_parser_that_cannot_be_pickled_still_parses(parse, monkeypatch):
    monkeypatch.setattr(lark.Lark, "__getstate__", lambda _: threading.Lock(), raising=False)
    assert parse("a").children == parse("a").children == ["a"]
