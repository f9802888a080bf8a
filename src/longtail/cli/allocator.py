"""Making a command reuse the memory that it frees. The library leaves its caller's process alone.

By default each large array is new memory from the system, which clears it page by page, and Arrow
keeps a second pool that NumPy cannot draw on. That costs a large job up to a fifth of its time.
"""

import ctypes
import os
import sys
from collections.abc import Sequence

from longtail.engine.cgroups import cpu_limit

#: The options of `mallopt`, as in glibc's malloc.h.
_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8
#: More threads would wait for each other in one arena.
_MOST_CORES = 8
#: A command with one of these runs for days, must stay small, or has its work done elsewhere.
_EXCEPTIONS = {"serve", "watch", "--memory", "--cluster"}


def reuse_freed_memory(arguments: Sequence[str]) -> None:
    """Give all threads and Arrow one heap, which shrinks only past the budget.

    Arrow chooses its pool when it is imported, so this must come first.
    """
    if sys.platform != "linux" or _EXCEPTIONS & {each.partition("=")[0] for each in arguments}:
        return
    cores = len(os.sched_getaffinity(0))
    if cores > _MOST_CORES and (cpu_limit() or cores) > _MOST_CORES:
        return
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        mallopt(_TRIM_THRESHOLD, -1)  # Never.
        mallopt(_MMAP_MAX, 0)
        mallopt(_ARENA_MAX, 1)
