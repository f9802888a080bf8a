"""Tuning the interpreter of a process that only serves, so that a slow query holds nobody up."""

import gc
import sys
import time
from collections.abc import Callable

from longtail.graph.bolt.server import Server

#: A thread that wants Python's global lock gets it after this long. A look-up asks for it dozens
#: of times, so beside a slow query the default of 5 ms would make it hundreds of times slower.
_SWITCH_SECONDS = 0.00005
#: The collector stops all threads, for as long as it takes to visit the objects of a generation.
#: So by itself it looks only at this many new ones.
_YOUNG_OBJECTS, _NEVER = 20_000, 1 << 30
#: Older ones are collected after the first time if no slow query is making more, and else after
#: the second.
_SECONDS_TO_COLLECT, _SECONDS_TO_INSIST = 10, 120


def share_interpreter(server: Server, *, until: Callable[[], bool]) -> None:
    """Apply the settings, and collect garbage at good moments until it is time to stop."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS, _NEVER, _NEVER)
    collected = time.monotonic()
    while not until():
        time.sleep(0.1)
        wait = _SECONDS_TO_INSIST if server.has_slow_query else _SECONDS_TO_COLLECT
        if time.monotonic() - collected > wait:
            gc.collect()
            collected = time.monotonic()
