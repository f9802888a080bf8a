"""Stopping a query that runs in another thread.

Any query survives Ctrl-C, which is an exception at an arbitrary point, and its kernels return to
Python often enough for that. So it is stopped in the same way. That needs no checks in the
executor, and works for procedures too. Nothing but the query runs meanwhile: never a commit.
"""

import ctypes
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import TypeVar

from longtail.graph.bolt.failures import Failure

Value = TypeVar("Value")
#: A finaliser can swallow the exception, so it is raised again after this long.
_SECONDS_TO_REPEAT = 1.0
#: An import or a compilation that is cut short may leave the process unable to repeat it.
_SETTING_UP = ("importlib.", "numba.", "llvmlite.")


class _Interrupted(BaseException):
    """Not an `Exception`, so that no handler on the way takes it for an error of its own."""


class Interruptible:
    """The work of one client's thread, which a watching thread may stop.

    Args:
        check: Raises a `Failure` if the work should stop. The watching thread calls it, and only
            while the work is running, so it may use what the work leaves alone, such as the socket.
    """

    def __init__(self, check: Callable[[], None]) -> None:
        self._check, self._lock = check, threading.Lock()
        self._thread: int | None = None
        self._reason: Failure | None = None
        self._started = self._quiet_until = 0.0

    @property
    def seconds(self) -> float:
        """How long the work has been running, or 0 if none is."""
        return 0.0 if self._thread is None else time.monotonic() - self._started

    def run(self, work: Callable[[], Value]) -> Value:
        """Do the work in this thread. If it is stopped, raise the reason."""
        self._reason, self._quiet_until, self._started = None, 0.0, time.monotonic()
        try:
            try:
                self._thread = threading.get_ident()
                found = work()
            finally:
                self._stand_down()
        except BaseException:
            self._stand_down()  # The exception may have cut the first call short.
            if self._reason is None:
                raise
        if self._reason is not None:
            raise self._reason
        return found

    def _stand_down(self) -> None:
        with self._lock:
            self._thread = None
        # Python delivers a pending exception when it next enters a function: here, and not later.
        (lambda: None)()

    def inspect(self) -> None:
        """Stop the work if it should stop. The watching thread calls this regularly."""
        if self._thread is None:
            return
        with self._lock:
            if self._thread is None or time.monotonic() < self._quiet_until:
                return
            try:
                self._check()
            except Failure as reason:
                if _is_setting_up(self._thread):
                    return
                self._reason, self._quiet_until = reason, time.monotonic() + _SECONDS_TO_REPEAT
                thread, kind = ctypes.c_ulong(self._thread), ctypes.py_object(_Interrupted)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, kind)


def _is_setting_up(thread: int) -> bool:
    frames = traceback.walk_stack(sys._current_frames()[thread])
    return any(each.f_globals.get("__name__", "").startswith(_SETTING_UP) for each, _ in frames)
