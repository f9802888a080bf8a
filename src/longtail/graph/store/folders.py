"""Replacing a saved graph's folder, so that writers take turns and readers always find one."""

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from longtail.errors import OutputError
from longtail.tables.files import atomic
from longtail.tables.files.locations import Location, Remote

#: Linux's AT_FDCWD and RENAME_EXCHANGE.
_FROM_WORKING_FOLDER, _EXCHANGE = -100, 2
#: The file that makes a folder a live graph's.
JOURNAL = "journal.sqlite"
_CHECKPOINT = re.compile("checkpoint-[0-9a-f]{16}")


def is_live(folder: Location) -> bool:
    """Whether a folder is a live graph's."""
    return isinstance(folder, Path) and os.path.isfile(folder / JOURNAL)


def new_checkpoint_name() -> str:
    return f"checkpoint-{os.urandom(8).hex()}"


def checkpoints_in(folder: Path) -> list[Path]:
    """A live graph's checkpoints. What a user has put there, as `checkpoint-monday`, is none."""
    return [each for each in folder.glob("*") if _CHECKPOINT.fullmatch(each.name)]


def refuse_checkpoint(folder: Location) -> None:
    """Refuse to write to a live graph's checkpoint, since its journal would no longer fit it."""
    if isinstance(folder, Path):
        real = folder.resolve()
        if _CHECKPOINT.fullmatch(real.name) and is_live(real.parent):
            raise OutputError(f"{folder} is part of the live graph {real.parent}. Name that.")


def sync_folder(folder: Path) -> None:
    """Have a folder's list of files reach the disk. Windows has no call for that, nor the need."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextlib.contextmanager
def lock(folder: Location, *, is_writer: bool) -> Iterator[None]:
    """Lock a folder: for one writer, or for any number of readers.

    The lock is on the folder's parent, which stays when the folder is swapped, and so no lock file
    is left. Object stores and some network file systems have no such lock.
    """
    with contextlib.ExitStack() as stack:
        if isinstance(folder, Path):
            with contextlib.suppress(OSError, ImportError):
                import fcntl

                parent = os.open(folder.resolve().parent, os.O_RDONLY)
                stack.callback(os.close, parent)
                fcntl.flock(parent, fcntl.LOCK_EX if is_writer else fcntl.LOCK_SH)
        yield


def replace_folder(draft: Location, folder: Location) -> None:
    """Put a folder, made within `atomic.drafting`, in the place of one with the same file names."""
    if isinstance(folder, Remote):
        folder.mkdir()
        names = [file.name for file in draft.iterdir()]
        # The file that marks the folder as complete goes last.
        for name in sorted(names, key=atomic.COMPLETE.__eq__):
            atomic.publish(draft / name, folder / name)
        return
    assert isinstance(draft, Path)
    if not (folder.exists() and _exchange(draft, folder.resolve())):
        atomic.publish(draft, folder)


def _exchange(draft: Path, folder: Path) -> bool:
    """Swap two folders in one step, where the system can. Two renames leave a gap between them."""
    import ctypes

    rename = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    shutil.copymode(folder, draft)
    here = _FROM_WORKING_FOLDER
    return rename is not None and rename(here, bytes(draft), here, bytes(folder), _EXCHANGE) == 0
