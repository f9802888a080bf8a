"""What a command shows on standard error: notes, progress and mistakes."""

import logging
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from longtail.errors import LongtailError, ProgramError, UnknownItemError

if TYPE_CHECKING:
    from rich.progress import Progress

#: Control codes, and the marks that reverse the direction of what follows.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
#: In a log file, a step is named only once the run has taken this many seconds.
_PATIENCE = 2.0

_logger = logging.getLogger("longtail")


def visible(text: str) -> str:
    """Spell out the characters that a terminal would act on."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def note(text: str) -> None:
    _logger.info(text)


def hush() -> None:
    _logger.setLevel(logging.WARNING)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        progress.clear()
        print(visible(record.getMessage()), file=sys.stderr)


class _Progress:
    """One bar for the current step on a terminal, or a line for each step elsewhere."""

    def __init__(self) -> None:
        self.started, self.enabled = time.monotonic(), True
        self._step = ""
        self._bar: Progress | None = None

    def __call__(self, step: str, done: int, total: int | None) -> None:
        if not self.enabled:
            return
        if sys.stderr.isatty():
            self._draw(step, done, total)
        elif step != self._step and time.monotonic() - self.started > _PATIENCE:
            self._step = step
            print(f"{step}...", file=sys.stderr)

    def clear(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None

    def _draw(self, step: str, done: int, total: int | None) -> None:
        from rich.console import Console
        from rich.progress import Progress

        if self._bar is None:
            self._bar = Progress(
                console=Console(stderr=True), transient=True, redirect_stdout=False
            )
            self._bar.add_task(step, total=total)
            self._bar.start()
        elif step != self._step:
            self._bar.remove_task(self._bar.task_ids[0])
            self._bar.add_task(step, total=total)
        self._step = step
        self._bar.update(self._bar.task_ids[0], completed=done, total=total)


progress = _Progress()


@contextmanager
def session() -> Iterator[None]:
    """Show notes while a command runs, and end a mistake with its message and exit status."""
    handler = _Notes()
    _logger.addHandler(handler)
    _logger.setLevel(logging.INFO)
    progress.started, progress.enabled = time.monotonic(), True
    try:
        yield
    except LongtailError as error:
        lines = (
            [error.message, *error.excerpt.split("\n")]
            if isinstance(error, ProgramError)
            else [error]
        )
        for line in [f"longtail: {lines[0]}", *lines[1:]]:
            _logger.error("%s", line)
        raise typer.Exit(1 if isinstance(error, UnknownItemError) else 2) from None
    except BrokenPipeError:
        # The reader, such as `head`, has enough. Python must not try to flush the rest at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    finally:
        progress.clear()
        _logger.removeHandler(handler)
        _logger.setLevel(logging.NOTSET)
