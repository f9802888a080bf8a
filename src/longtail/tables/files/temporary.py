"""Temporary folders that a later run removes if, and only if, their owner has died.

A process's id means nothing in another container or on another machine. So the owner holds a lock
on a file in its folder, which the kernel drops however the process ends.
"""

import contextlib
import glob
import os
import shutil
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from longtail.tables.files.locations import Location, Remote

_LOCK, _SCRATCH = ".lock", ".scratch"
_ANY_ID = "[0-9a-f]" * 32


@contextmanager
def private_folder(parent: Path, prefix: str, suffix: str) -> Iterator[Path]:
    """Yield a new folder that only this user can open, and remove it afterwards."""
    while True:
        folder = parent / f"{prefix}{uuid.uuid4().hex}{suffix}"
        with contextlib.ExitStack() as held:
            held.callback(shutil.rmtree, folder, ignore_errors=True)
            folder.mkdir(0o700)
            try:
                held.enter_context(_locked(folder))
            except (BlockingIOError, FileNotFoundError):
                continue  # Another run found it before it was locked, and is removing it.
            except (OSError, ImportError):
                pass  # There are no locks here, so no other run can take it for abandoned.
            yield folder
            return


@contextmanager
def scratch_folder(parent: Location) -> Iterator[Location]:
    """As `private_folder`, in a folder or at a URL that several machines may share."""
    # Each machine clears up only after itself, as some shared disks keep locks to one machine.
    prefix = f"longtail.{socket.gethostname()}."
    if isinstance(parent, Remote):
        (remote := parent / f"{prefix}{uuid.uuid4().hex}{_SCRATCH}").mkdir()
        try:
            yield remote
        finally:
            remote.discard_folder()
        return
    for left in abandoned(parent, prefix, _SCRATCH):
        shutil.rmtree(left, ignore_errors=True)
    with private_folder(parent, prefix, _SCRATCH) as folder:
        yield folder


def abandoned(parent: Path, prefix: str, suffix: str) -> Iterator[Path]:
    """Yield each such folder whose owner has died, for the caller to empty or remove."""
    for folder in parent.glob(f"{glob.escape(prefix)}{_ANY_ID}{suffix}"):
        try:
            lock = _locked(folder)
        except (OSError, ImportError):
            continue
        with lock:
            yield folder


def _locked(folder: Path) -> IO[bytes]:
    """Lock a folder until the returned file is closed. Raises if another process has the lock."""
    import fcntl

    with contextlib.ExitStack() as opening:
        # NFS locks only a file that is open for writing.
        lock = opening.enter_context(open(folder / _LOCK, "ab", opener=_without_links))
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if not os.path.samestat(os.fstat(lock.fileno()), (folder / _LOCK).stat()):
            raise FileNotFoundError  # Whoever held the lock before has removed the file.
        opening.pop_all()
    return lock


def _without_links(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o600)
