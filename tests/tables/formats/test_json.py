"""Reading JSON: against Python's parser, as an array, past its limits, and with late keys."""

import io
import json
import logging
import re
import sys
from collections import Counter
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import longtail as lt
from longtail.kernels.strings import Spans
from longtail.tables.formats.jsonlines import reader
from longtail.tables.formats.jsonlines.reader import JsonLinesTable
from longtail.tables.formats.jsonlines.scanner import DEEPEST
from longtail.tables.formats.jsonlines.values import find_values
from tests.baskets.advice import refusal
from tests.cli.running import run
from tests.tables.reading import TIGHT, batches, read

TEXT = st.text('ab"\\/{}[],: é\n😀', max_size=20)
KEYS = st.sampled_from(["a", "b", 'é"', "a long key that takes four words"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
ORDER = [{"order_id": 1, "product": "tea"}, {"order_id": 1, "product": "milk"}]


@given(
    st.lists(st.tuples(st.dictionaries(KEYS, VALUES), TEXT), min_size=1, max_size=30),
    st.booleans(),
    st.sampled_from(["lines", "array", "indented"]),
)
def test_values_are_those_of_python_s_parser(write, rows, is_ascii, form):
    records = [noise | {"x": noise | {"y": text}} for noise, text in rows]
    indent = 1 if form == "indented" else None
    texts = [json.dumps(each, ensure_ascii=is_ascii, indent=indent) for each in records]
    path = write(f"[{','.join(texts)}]" if form == "array" else "\n".join(texts), "a.json")
    assert read(path, ["x.y"], TIGHT) == [(text.strip(),) for _, text in rows]


@given(st.dictionaries(KEYS, VALUES), st.data())
def test_a_line_is_broken_if_python_says_so(write, record, data):
    text = json.dumps(record)
    at = data.draw(st.integers(0, len(text) - 1))
    changed = text[:at] + data.draw(st.sampled_from(["", *'"\\:{[0.e\t'])) + text[at + 1 :]
    try:
        json.dumps(json.loads(changed), ensure_ascii=False).encode()
        is_broken = not changed.startswith("{")
    except ValueError:
        # A comma may come last.
        if re.search(r",\s*[]}]", changed):
            return
        is_broken = True
    path = write(f'{{"k": 1}}\n{text}\n{changed}\n', "a.jsonl")
    assert sum(each.bad_rows for each in batches(path, ["k"], skip_bad_rows=True)) == is_broken


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(ORDER),
        json.dumps(ORDER, indent="\t").replace("\n", "\r\n") + "\r\n",
        "[\n" + "".join(f"  {json.dumps(each)},\n" for each in ORDER) + "]\n",
        "\n".join(json.dumps([each]) for each in ORDER),
        json.dumps({"count": 2, "data": ORDER}, indent=2),
        json.dumps({"pad": "x" * 2**20, "data": ORDER}),
    ],
    ids=["minified", "windows", "last comma", "pages", "wrapped", "long line"],
)
def test_a_file_that_is_one_array(write, text):
    found = lt.rules(write(text, "a.json"), min_count=1)
    assert sorted(found["antecedent"].to_pylist()) == [["milk"], ["tea"]]


def test_an_array_in_a_pipe():
    done = run("itemsets", "-", "--min-count", 1, "--min-size", 2, input=json.dumps(ORDER * 30_000))
    assert '""milk"",""tea""' in done.stdout.replace(" ", "")


def test_a_broken_array_is_named_by_its_line(write):
    lines = ["[", *['{"a": "x"},'] * 300, "{'a': 1},", '{"a": "x"}', "]"]
    path = write("\n".join(lines), "a.json")
    assert "line 302" in refusal(read, path, ["a"], TIGHT)
    assert len(read(path, ["a"], TIGHT, skip_bad_rows=True)) == 301
    assert "cut short" in refusal(read, write("\n".join(lines[:200]), "b.json"), ["a"])
    assert "line 3" in refusal(read, write('[{"a": 1},\n{"a": 2}\n{"a": 3}]', "c.json"), ["a"])


@pytest.mark.parametrize("form", ['{{"a": "x"}}\n{}\n', '[{{"a": "x"}},\n{}]'])
def test_the_limit_on_nesting(write, form):
    def nested(depth):
        inner = "[" * (depth - 1) + "]" * (depth - 1)
        return write(form.format(f'{{"a": "y", "b": {inner}}}'), "a.json")

    assert read(nested(DEEPEST), ["a"]) == [("x",), ("y",)]
    for depth in (DEEPEST + 1, 1_000_000):
        with pytest.raises(lt.TooLargeError, match=f"line 2: the JSON is nested over {DEEPEST}"):
            read(nested(depth), ["a"])
        assert read(nested(depth), ["a"], skip_bad_rows=True) == [("x",)]


def test_the_deepest_object_is_carried(write, tmp_path):
    deep = '{"a":' * (DEEPEST - 1) + "1" + "}" * (DEEPEST - 1)
    path = write(f'{{"name":"x","deep":{deep}}}\n', "a.jsonl")
    lt.dedupe(path, on="name", max_distance=0, output=tmp_path / "b.jsonl")
    assert deep in (tmp_path / "b.jsonl").read_text().replace(" ", "")


@given(st.lists(st.dictionaries(KEYS, VALUES), min_size=1, max_size=6), st.data())
def test_shortcuts_change_nothing(records, data):
    """Records that repeat, whole or damaged, give what each would give if it stood alone."""
    texts = [json.dumps(each).encode() for each in records * 3]
    for row in range(len(records), len(texts), 2):
        at = data.draw(st.integers(0, len(texts[row]) - 1))
        mark = data.draw(st.sampled_from([b"", b"}", b"]", b",", b'"', b"1", b" "]))
        texts[row] = texts[row][:at] + mark + texts[row][at + 1 :]
    paths = [("a", "b"), ("b",)]

    def scanned(lines):
        ends = np.cumsum([len(line) for line in lines])
        whole = np.frombuffer(bytearray(b"".join(lines) + b" "), np.uint8)
        found = find_values(Spans(whole, np.append(0, ends[:-1]), ends), paths)
        columns = [
            [whole[start:end].tobytes() for start, end in zip(*spans[1:], strict=True)]
            for spans in found.values.values()
        ]
        return list(zip(found.verdicts, *columns, strict=True)), found.sorts

    alone = [scanned([text]) for text in texts]
    sorts = Counter()
    for path, own in (pair for _, each in alone for pair in each.items()):
        sorts[path] |= own
    assert scanned(texts) == ([rows[0] for rows, _ in alone], sorts)


def long_log(write, first, last):
    """Over a MiB of searches with some `first` keys, and then one with the `last`."""
    rows = [{"query": f"q{at % 2}", "pad": "x" * 9000} | first(at // 2) for at in range(130)]
    return write("".join(json.dumps(row) + "\n" for row in [*rows, rows[0] | last]), "a.jsonl")


def test_a_build_reads_the_file_once(write, tmp_path, monkeypatch):
    path = long_log(write, lambda at: {"anonymousId": at, "error": None}, {"ip": "1", "new": {}})
    monkeypatch.delattr(JsonLinesTable, "_look_ahead")
    assert lt.build(path, tmp_path / "a.atlas").info["user"] == "anonymousId"


@pytest.mark.parametrize("where", [None, "late IS NULL"])
def test_a_surer_user_after_the_first_rows_is_taken(write, tmp_path, caplog, where):
    caplog.set_level(logging.INFO, "longtail")
    path = long_log(write, lambda at: {"anonymousId": at}, {"user": {"id": 1}, "late": None})
    atlas = lt.build(path, tmp_path / "a.atlas", force=True, where=where)
    assert (atlas.info["user"], atlas.info["items"]) == ("user.id", 0)
    assert "read again" in caplog.text


def test_a_list_after_the_first_rows_is_read_by_a_build(write, tmp_path):
    path = long_log(write, lambda at: {"user": at}, {"query": ["q0", "q2"]})
    assert lt.build(path, tmp_path / "a.atlas").info["items_seen"] == 3


@pytest.mark.parametrize("most_copied", [1 << 30, 1])
def test_a_build_from_a_pipe_starts_again_as_far_as_it_has_a_copy(
    most_copied, tmp_path, monkeypatch
):
    rows = [{"userId": at % 3, "tags": "tent"} for at in range(50_000)]
    rows += [{"userId": user, "tags": ["tarp", "pegs"]} for user in (1, 2)]
    text = "".join(json.dumps(row) + "\n" for row in rows)
    monkeypatch.setattr(reader, "_MOST_COPIED", most_copied)
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(text.encode())))
    )
    build = partial(lt.build, "-", tmp_path / "a", engine=lt.Threads(2, memory="8MB"))
    if most_copied == 1:
        with pytest.raises(lt.InputError, match="'tags' holds a list"):
            build()
    else:
        with build() as atlas:
            assert sorted(atlas.top()["item"].to_pylist()) == ["pegs", "tarp", "tent"]


def test_a_pipe_whose_users_may_be_in_a_key_beyond_its_copy_is_refused(tmp_path, monkeypatch):
    rows = [{"userId": None, "order": at // 2, "sku": at % 5} for at in range(40_000)]
    rows += [{"anonymousId": "a", "order": -1, "sku": 1}]
    text = "".join(json.dumps(row) + "\n" for row in rows)
    monkeypatch.setattr(reader, "_MOST_COPIED", 1)
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(text.encode())))
    )
    with pytest.raises(lt.InputError, match="No row has 'userId'"):
        lt.build("-", tmp_path / "a")
