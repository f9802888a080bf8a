"""A command's result on standard output: a table on a terminal, and CSV in a pipe or file."""

import glob
import os
import stat
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from longtail.cli import terminal
from longtail.cli.progress import progress
from longtail.engine.base import Engine
from longtail.errors import OutputError

if TYPE_CHECKING:
    import pyarrow as pa

#: A terminal shows this many rows, and then says how many more there are.
_MOST_SHOWN = 1000


def deliver(
    job: Callable[..., Any],
    /,
    *arguments: Any,
    engine: Engine,
    output: Path | None,
    **keywords: Any,
) -> None:
    """Call a function of the library, and show its result unless that goes to `output`."""
    result = job(*arguments, engine=engine, **keywords, **output_keywords(output))
    show(result, engine)


def output_keywords(output: Path | None) -> dict[str, Any]:
    """The keywords that make a miner write its file, or else return a stream for `show`."""
    return {"stream": True} if output is None else {"output": output}


def show(result: "pa.RecordBatchReader | None", engine: Engine | None = None) -> None:
    """Show a result, unless it went to a file or has no columns, as after a graph update."""
    if result is None or not result.schema.names:
        return
    if sys.stdout.isatty():
        _draw_table(result)
        return
    from longtail.tables.files.pipes import widen
    from longtail.tables.writing.drafts import report_defused, write_csv

    # A file may be opened in a spreadsheet. A pipe leads to a program, which needs exact values.
    is_file = is_redirected_to_file()
    if not is_file:
        progress.end()  # The pipe's reader may write to the terminal.
        widen(sys.stdout)
    threads = getattr(engine, "threads", 1)  # A cluster's driver spares its machine.
    try:
        defused = write_csv(
            sys.stdout.buffer, result.schema, result, for_spreadsheet=is_file, threads=threads
        )
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"Cannot write the result: {error.strerror}.") from None
    report_defused("Standard output", defused)


def check_redirection(arguments: Iterable[object]) -> None:
    """Refuse to add to a file that a command's arguments name, as `>> log.csv` would."""
    file = _redirection_target()
    # An empty file has nothing to lose, and a pattern may well match the one that `>` made.
    if file is None or not file.st_size:
        return
    from longtail.tables.files.atomic import is_input

    given = (each for one in arguments for each in (one if isinstance(one, list) else [one]))
    for path in (each for each in given if isinstance(each, Path)):
        matches = map(Path, glob.iglob(os.path.expanduser(path), recursive=True))
        if any(is_input(file, each) for each in (path, *matches)):
            raise OutputError("Standard output is the input. Redirect it to another file.")


def is_redirected_to_file() -> bool:
    return _redirection_target() is not None


def _redirection_target() -> os.stat_result | None:
    """The file that standard output goes to, if it is no pipe or terminal."""
    try:
        status = os.fstat(sys.stdout.fileno())
    except (OSError, AttributeError):  # It is closed, or a caller has put an object in its place.
        return None
    return status if stat.S_ISREG(status.st_mode) else None


def show_or_write(table: "pa.Table", output: Path | None, source: Path) -> None:
    """Show a table, or write it to `output`, which must not be the `source` it came from."""
    if output is None:
        show(table.to_reader())
    else:
        from longtail.tables.files.locations import locate
        from longtail.tables.writing.drafts import check_output, write_file

        check_output(locate(output), [source])
        write_file(locate(output), table.schema, table.to_batches())


def show_text(text: str) -> None:
    """Print lines of text, with their control characters spelled out."""
    progress.end()
    print(*map(terminal.visible, text.split("\n")), sep="\n")


def _draw_table(result: "pa.RecordBatchReader") -> None:
    import pyarrow as pa
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for field in result.schema:
        is_number = pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
        table.add_column(
            Text(terminal.visible(field.name)),
            justify="right" if is_number else "left",
            overflow="fold",
        )
    rows = 0
    for batch in result:
        shown = batch[: max(0, _MOST_SHOWN - rows)]
        for row in zip(*(column.to_pylist() for column in shown.columns), strict=True):
            table.add_row(*(Text(terminal.visible(_format_cell(value))) for value in row))
        rows += len(batch)
    progress.end()
    Console(highlight=False).print(table)
    if not rows:
        print("No rows.")
    elif rows > _MOST_SHOWN:
        print(f"... and {rows - _MOST_SHOWN:,} more rows. For all, use -o FILE or a pipe.")


def _format_cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_format_cell, value))
    if isinstance(value, float):
        return f"{value:.4f}" if abs(value) >= 0.001 or value == 0 else f"{value:.2e}"
    return "" if value is None else str(value)
