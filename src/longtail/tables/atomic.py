"""Writing a file so that it appears whole or not at all."""

import glob
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from longtail.errors import OutputError

_SUFFIX = ".partial"


def check_target(target: Path, inputs: Sequence[Path]) -> None:
    """Refuse, before any work is done, a path that cannot or must not be written."""
    if target.exists():
        if not target.is_file():
            raise OutputError(f"{target} is not a file. Name a file to write.")
        if any(path.exists() and target.samefile(path) for path in inputs):
            raise OutputError(f"{target} is the input. Name another file to write.")
    folder = target.resolve().parent
    if not folder.is_dir():
        raise OutputError(f"Cannot write {target}: there is no folder {folder}.")
    if not os.access(folder, os.W_OK):
        raise OutputError(f"Cannot write {target}: its folder is read-only.")


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to write, in a private folder, which replaces `target` if all goes well."""
    final = target.resolve()
    prefix = f".{final.name[:100]}."
    try:
        _remove_abandoned(final.parent, prefix)
        with tempfile.TemporaryDirectory(
            _SUFFIX, f"{prefix}{os.getpid()}-", final.parent
        ) as folder:
            draft = Path(folder, "draft")
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if final.exists():
                shutil.copymode(final, draft)
            draft.replace(final)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise OutputError(f"Cannot write {target}: {reason}. It is unchanged.") from error


def _remove_abandoned(folder: Path, prefix: str) -> None:
    """Remove the drafts that killed runs left for the same target."""
    for draft in folder.glob(f"{glob.escape(prefix)}*-*{_SUFFIX}"):
        import psutil

        process = draft.name.removeprefix(prefix).partition("-")[0]
        if process.isdigit() and not psutil.pid_exists(int(process)):
            shutil.rmtree(draft, ignore_errors=True)
