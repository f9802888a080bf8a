"""Pipes that keep up with the programs at their ends."""

import contextlib
import sys
from typing import IO, Any

#: As much as Linux lets any user's pipe hold. With its usual 64 KiB, both ends mostly wait.
_BYTES = 1 << 20


def widen(pipe: IO[Any]) -> None:
    """Ask Linux for a larger pipe, so that its two ends wait for each other less often."""
    if sys.platform == "linux":
        import fcntl

        # It may be no pipe, or the user may have too many wide ones.
        with contextlib.suppress(AttributeError, OSError):
            fcntl.fcntl(pipe.fileno(), fcntl.F_SETPIPE_SZ, _BYTES)
