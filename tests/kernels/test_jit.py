import os
import subprocess
import sys

PROGRAM = """
import logging, numpy as np
from longtail.kernels import ragged
logging.basicConfig(level="INFO")
print(ragged.group_by(np.array([1, 0], np.uint32), 2).values)
"""


def compiles(cache):
    environment = os.environ | {"LONGTAIL_CACHE": str(cache)}
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True
    )
    assert done.stdout == "[1 0]\n", done.stderr
    return "Compiling" in done.stderr


def test_a_cache_is_filled_used_and_mended(tmp_path):
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]
    for path in tmp_path.rglob("*.nb?"):
        path.write_bytes(path.read_bytes()[:40])
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]


def test_kernels_run_without_a_writable_cache(write):
    assert compiles(write("a file, not a folder"))
