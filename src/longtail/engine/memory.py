"""Amounts of memory: the user's, the machine's and a value's."""

import os
import re
import sys

from longtail.engine import cgroups
from longtail.errors import OptionError, flag

_UNITS = ["", "K", "M", "G", "T"]
_GROWTH_WORTH_TRIMMING = 16 << 20


def parse_size(size: int | str, *, option: str = "memory") -> int:
    """Read a number of bytes, or text such as 2GB (powers of 1000) or 512MiB (of 1024)."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([KMGT])(I?))?B?", str(size).strip().upper())
    if not match or float(match[1]) < 1e-3:
        raise OptionError(f"{flag(option)} must be a size such as 512MB or 2GB, not {size!r}.")
    base: int = 1024 if match[3] else 1000
    return max(1, int(float(match[1]) * base ** _UNITS.index(match[2] or "")))


def format_size(size: float) -> str:
    """A number of bytes for a message, such as 1.5 GB."""
    power = min(len(_UNITS) - 1, (len(str(int(size))) - 1) // 3)
    return f"{size / 1000**power:,.1f} {_UNITS[power]}B".replace(".0 ", " ")


def default_budget() -> int:
    """Half of the machine's memory, or of what this process's control group may use."""
    if sys.platform == "linux":  # psutil takes longer to import than a small job does to run.
        total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    else:
        import psutil

        total = psutil.virtual_memory().total
    return min(total, cgroups.memory_limit() or total) // 2


class Trimmer:
    """Gives freed memory back to the system, whenever the process grows beyond its budget.

    The allocators keep what each thread frees for that thread, which can double the process.
    """

    def __init__(self, budget: int) -> None:
        self._budget, self._least = budget, 0

    def trim(self) -> None:
        """Trim if the process is over its budget, and has grown since it was last trimmed."""
        if sys.platform == "linux":
            import resource

            # The peak, in KiB, is a hundred times quicker to learn than the present size.
            if resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 <= self._budget:
                return
        import psutil

        resident = psutil.Process().memory_info().rss
        self._least = min(self._least, resident)
        if resident > max(self._budget, self._least + _GROWTH_WORTH_TRIMMING):
            release_unused()
            self._least = psutil.Process().memory_info().rss


def release_unused() -> None:
    """Give the system the memory that has been freed, which allocators would keep."""
    import ctypes
    import platform

    import pyarrow as pa

    pa.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":  # NumPy allocates from the C library.
        ctypes.CDLL(None).malloc_trim(0)


def size_of(value: object) -> int:
    """The bytes in an array or Arrow table, or in tuples and lists of them."""
    if isinstance(value, tuple | list):
        return sum(map(size_of, value))
    return int(getattr(value, "nbytes", 0))
