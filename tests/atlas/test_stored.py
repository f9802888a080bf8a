"""An atlas that a user has stored outlives new releases, and runs that are killed."""

import lzma
import subprocess
import sys
from pathlib import Path

import pytest

import longtail as lt
from longtail.atlas.file import FORMAT_VERSION
from tests.obvious import rows

#: These files are never made again. A new format version adds one, from the same logs.
STORED = Path(__file__).with_name("stored")
VERSIONS = range(1, FORMAT_VERSION + 1)

#: Runs a statement, and dies with no cleaning up when that first calls a function.
DYING = """
import os, sys, unittest.mock, longtail as lt
with unittest.mock.patch(sys.argv[1], lambda *_, **__: os._exit(9)):
    exec(sys.argv[2])
"""


def opened(write, name):
    return lt.Atlas(write(lzma.decompress((STORED / f"{name}.atlas.xz").read_bytes()), name))


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("loaded", [False, True])
def test_stored_searches(write, version, loaded):
    """Each basket is another user's, and the column is `query`.

    10 × [Telescope, lens, star map], 2 × [telscope, lens], 2 × [starmap], 4 × [café, milk, cake].
    """
    atlas = opened(write, f"searches-{version}")
    atlas = atlas.load() if loaded else atlas
    assert rows(atlas.related("TELESCOPE")) == [
        ("lens", pytest.approx(0.347222, abs=1e-6), 10, False),
        ("star map", pytest.approx(0.335648, abs=1e-6), 10, False),
    ]
    assert rows(atlas.top(3)) == [("lens", 12), ("star map", 12), ("Telescope", 10)]
    assert rows(atlas.patterns("cafe\u0301")) == [(["café", "cake", "milk"], 4)]
    assert rows(atlas.spellings()) == [
        ("starmap", 2, "star map", "fold", True),
        ("telscope", 2, "Telescope", "typo", False),
    ]
    assert rows(atlas.item("starmap")) == rows(atlas.suggest("ma")) == [("star map", 12)]
    assert atlas.did_you_mean("telscope") == "Telescope"
    assert rows(atlas.topics()) == [(1, "café, cake, milk", ["café", "cake", "milk"])]
    assert atlas.related(["café", "milk"])["item"].to_pylist() == ["cake"]
    assert len(atlas.export()) == atlas.info["related"]
    assert atlas.info["privacy"].startswith(
        "Everything stored came from at least 2 users, by user."
    )
    assert (atlas.info["format_version"], atlas.info["baskets"]) == (version, 18)


@pytest.mark.parametrize("version", VERSIONS)
def test_stored_orders(write, version):
    """3 × [7, 2^40] and 2 × [7], with the labels Mug and Tea, built with `infer=False`."""
    atlas = opened(write, f"orders-{version}")
    assert rows(atlas.related("mug")) == [(2**40, 1.0, 3, False, "Tea")]
    assert rows(atlas.patterns(7)) == [([7], 5, ["Mug"]), ([7, 2**40], 3, ["Mug", "Tea"])]


@pytest.mark.parametrize(
    ("moment", "statement"),
    [
        (
            "longtail.atlas.building.writer.AtlasWriter.describe",
            "lt.build([[1, 2]] * 2, 'a.atlas')",
        ),
        ("os.fsync", "lt.build([[1, 2]] * 2, 'a.atlas')"),
        ("longtail.atlas.lookup.reader.AtlasReader.stream", "lt.Atlas('a.atlas').export('a.csv')"),
        ("os.fsync", "lt.Atlas('a.atlas').export('a.csv')"),
        ("os.replace", "lt.Atlas('a.atlas').export('a.csv')"),
    ],
)
def test_a_kill_harms_no_earlier_file(tmp_path, write, moment, statement):
    lt.build([[3, 4]] * 2, tmp_path / "a.atlas").close()
    earlier = {path: path.read_bytes() for path in (tmp_path / "a.atlas", write("mine", "a.csv"))}
    killed = subprocess.run([sys.executable, "-c", DYING, moment, statement], cwd=tmp_path)
    assert killed.returncode == 9
    assert {path: path.read_bytes() for path in earlier} == earlier
