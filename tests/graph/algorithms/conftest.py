"""Every test with a `way` runs on one partition and on three, and in turn, compiled.

Compiling the whole catalogue takes minutes. So each change to the source picks a twentieth of
the tests to compile, unless LONGTAIL_COMPILE_ALL is set.
"""

import functools
import os
import zlib
from pathlib import Path

import longtail.graph

_TURNS = 20


@functools.cache
def _turn():
    files = sorted(Path(longtail.graph.__file__).parent.rglob("*.*"))
    return sum(zlib.crc32(each.read_bytes()) for each in files if each.suffix in (".py", ".flash"))


def pytest_generate_tests(metafunc):
    if "way" not in metafunc.fixturenames:
        return
    ways = {"plain": {"compiled": False}, "partitioned": {"compiled": False, "partitions": 3}}
    is_its_turn = (zlib.crc32(metafunc.function.__name__.encode()) + _turn()) % _TURNS == 0
    if is_its_turn or os.environ.get("LONGTAIL_COMPILE_ALL"):
        ways["compiled"] = {"compiled": True}
    metafunc.parametrize("way", ways.values(), ids=ways)
