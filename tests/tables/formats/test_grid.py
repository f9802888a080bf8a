"""The kernels that cut regular chunks, against Arrow's reader and the checks around it."""

import random
import re

import numpy as np
import pyarrow as pa
import pytest

from longtail.errors import InputError
from longtail.tables.files.chunks import Chunk
from longtail.tables.formats.delimited.grid import Grid
from longtail.tables.formats.delimited.parser import RowParser
from longtail.tables.formats.delimited.sample import Sample
from longtail.tables.options import ReadOptions
from longtail.tables.source import Source
from longtail.tables.values import blanks
from longtail.tables.values.lookalikes import unify_lookalikes

WORDS = ["tea", "a b", "", " ", " jam ", "é", "\xa0x\u3000", "e\u0301", "\x1f", "\0", "w" * 70, "7"]
QUOTED = [
    '"x\ny"',
    '"x\r\n\n,y"',
    '"a,\n,b"',
    '"a,b;c\td"',
    '""',
    '" x "',
    '"say ""hi"""',
    '""""',
    '"' + "q," * 40 + '"',
    '"12"',
]
NUMBERS = ["0", "7", "-7", "12345678", "123456789", "-" + "9" * 18, "1" + "0" * 16]
NOT_PLAIN = ["007", "-0", "+1", "-", "1.0", "1:", "/1", " 1", "9" * 19, "", "1234567890x", "1é"]
DAMAGE = [b'"', b' "', b"\r", b"\n", b"\r\n", b",", b"\xff", b"\xc3", b'"x\ny"', b" "]


def random_text(rng, separator, width):
    pools = [
        rng.choice([WORDS, WORDS + QUOTED, NUMBERS, NUMBERS * 9 + NOT_PLAIN]) for _ in range(width)
    ]
    rows = [separator.join(map(rng.choice, pools)) for _ in range(rng.randint(1, 12))]
    end = rng.choice(["\n", "\r\n"])
    text = (end.join(rows) + rng.choice([end, ""])).encode()
    for _ in range(rng.choice([0, 0, 1, 2])):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(DAMAGE) + text[at + rng.randint(0, 1) :]
    return text


def chunk_of(text):
    return Chunk("x.csv", np.frombuffer(bytearray(text), np.uint8), int)


def outcome(parser, text, **options):
    try:
        batch = parser(chunk_of(text), parser.names, **options)
    except InputError as error:
        return str(error)
    columns = [each.cast(pa.large_string()).to_pylist() for each in batch.columns.values()]
    return columns, batch.tally()


def test_kernels_agree_with_arrow(monkeypatch):
    rng, regular = random.Random(1), 0
    for _ in range(2500):
        separator, width, quoting = rng.choice(",,;\t "), rng.randint(1, 4), rng.random() < 0.8
        sample = Sample.of("", tuple("abcd"[:width]), separator, quoting=quoting)
        parser = RowParser(sample, ReadOptions(skip_bad_rows=rng.random() < 0.3))
        text = random_text(rng, separator, width)
        with monkeypatch.context() as patch:
            patch.setattr(Grid, "of", lambda *_, **__: None)
            expected = outcome(parser, text)
        assert outcome(parser, text) == expected, text
        assert outcome(parser, text, integers=parser.names) == expected, text
        if found := parser.spans(chunk_of(text), parser.names[-1]):
            data, starts, ends = found[0]
            cells = [data[a:b].tobytes().decode() for a, b in zip(starts, ends, strict=True)]
            unified = unify_lookalikes(pa.array(expected[0][-1], pa.large_string()))
            assert cells == list(filter(None, unified.to_pylist())), text
            regular += 1
    assert 800 < regular < 2000


@pytest.mark.parametrize("cell", NUMBERS + NOT_PLAIN)
def test_only_plain_integers_become_numbers(cell):
    for text in (f"x,{cell}", f'x,"{cell}"\r\nsome more text,1\r\n'):
        grid = Grid.of(chunk_of(text.encode()).data, ",", 2, quoting=True)
        found = grid.column(1, may_be_integers=True)[0].as_py()
        assert found == (int(cell) if cell in NUMBERS else cell.strip())


def test_the_blanks_are_those_of_python():
    wide = [chr(code).encode() for code in range(0x80, 0x3001) if chr(code).isspace()]
    assert list(blanks._WIDE_BLANKS) == list(map(int.from_bytes, wide))


@pytest.mark.parametrize("share", [0, 0.0005, 0.01, 0.5])
def test_small_batches_have_the_rows_of_a_whole_split(tmp_path, share):
    rng, path = random.Random(2), tmp_path / "x.csv"
    odd = ['"two\nlines, or\nthree"', 'tv 32"', '""', '"a ""b"""', '"\n' + "long\n" * 2000 + '"']
    rows = [f"{n},{rng.choice(odd) if rng.random() < share else 'tea'},x" for n in range(6000)]
    path.write_text("\n".join(["id,name,more", *rows[: 300 if share > 0.1 else None], ""]))
    (split,) = Source(path, ReadOptions(), []).splits(["id", "name"], 1, 1 << 30)
    (whole,) = split.read()
    small = list(split.read(size=3000, integers=["id"]))
    assert len(small) > 1 or share
    for name, column in whole.columns.items():
        found = [str(cell) for batch in small for cell in batch.columns[name].to_pylist()]
        assert found == column.to_pylist()


def test_a_small_batch_names_its_line(tmp_path):
    (path := tmp_path / "x.csv").write_text("a,b\n" + "1,2\n" * 9000 + "3\n" + "1,2\n" * 9000)
    (split,) = Source(path, ReadOptions(), []).splits(["a"], 1, 1 << 30)
    with pytest.raises(InputError, match=re.escape("line 9002: the header has 2 cells")):
        list(split.read(size=1000))
