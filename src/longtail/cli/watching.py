"""`longtail graph watch`: a standing query, whose rows are written as they are found."""

import gc
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

from typer import Argument

import longtail as lt
from longtail.cli import terminal
from longtail.cli.options import (
    Parameters,
    ReadOptions,
    column,
    keywords,
    option,
    parse_parameters,
    table_argument,
)
from longtail.cli.output import is_redirected_to_file

if TYPE_CHECKING:
    from longtail.graph.watching.api import Matches


def watch(
    query: Annotated[str, Argument(metavar="QUERY", help="Cypher's MATCH ... WHERE ... RETURN.")],
    events: Annotated[
        list[Path], table_argument("EVENTS...", "Edges in time order. - is standard input.")
    ],
    time: Annotated[str, column("The column of times.")],
    window: Annotated[
        str, option("SPAN", "The most time between a match's edges: 1h, 90s, or a plain number.")
    ],
    reading: ReadOptions,
    lateness: Annotated[
        str | None, option("SPAN", "How far out of time order an edge may come.")
    ] = None,
    vertices: Annotated[Path | None, option("FILE", "Vertices, with their properties.")] = None,
    source_column: Annotated[str | None, column("The column where edges start.")] = None,
    target_column: Annotated[str | None, column("The column where edges end.")] = None,
    weight: Annotated[str | None, column("The column that is also the property weight.")] = None,
    id: Annotated[str | None, column("The column of ids in the file of vertices.")] = None,
    param: Parameters = None,
    output: Annotated[
        Path | None,
        option("FILE", "A .csv or .jsonl file that grows, or a .parquet file.", "-o", "--output"),
    ] = None,
    threads: Annotated[
        int | None, option("N", "How many. By default, one a core.", section="Machine")
    ] = None,
    memory: Annotated[
        str | None, option("SIZE", "The budget. By default, half the machine's.", section="Machine")
    ] = None,
) -> None:
    """Report a Cypher pattern's matches as a stream's edges arrive.

    \b
      longtail graph watch "MATCH (a)-->(b)-->(a) RETURN a.id" edges.csv --time time --window 1h
    """
    from longtail.tables.files.locations import locate
    from longtail.tables.files.paths import find_paths
    from longtail.tables.writing.drafts import check_output

    if output:
        check_output(locate(output), find_paths(events) + find_paths(vertices))
    with lt.watch(
        query,
        events,
        time=time,
        window=window,
        lateness=lateness,
        vertices=vertices,
        parameters={name: each.value for name, each in parse_parameters(param).items()},
        engine=lt.Threads(threads, memory),
        source_column=source_column,
        target_column=target_column,
        weight=weight,
        id=id,
        **keywords(reading),
    ) as matches:
        gc.freeze()  # A collection of all that starting up has made would delay some row.
        if output:
            _write_file(matches, output)
        else:
            _write_output(matches)


def _write_output(matches: "Matches") -> None:
    def to_terminal(text: bytes) -> None:
        print(*map(terminal.visible, text.decode().split("\n")), sep="\n", end="", flush=True)

    write = to_terminal if sys.stdout.isatty() else _flushing(sys.stdout.buffer, "the result")
    _write_csv(matches, write, "Standard output", for_spreadsheet=is_redirected_to_file())


def _write_file(matches: "Matches", output: Path) -> None:
    """Write a local text file row by row, and any other at the end, however the run ends."""
    from longtail.graph.watching.api import as_table
    from longtail.tables.files.atomic import explain_write_errors
    from longtail.tables.files.locations import locate
    from longtail.tables.writing.drafts import write_file
    from longtail.tables.writing.serializers import json_lines

    place, extension = locate(output), output.suffix.lower()
    if extension == ".parquet" or "{}" in output.name or not isinstance(place, Path):
        found = []
        try:
            for batch in matches:
                found.append(batch)
        finally:
            table = as_table(matches.columns, found)
            write_file(place, table.schema, table.to_batches())
        return
    with explain_write_errors(place):
        file = place.open("wb", buffering=0)
    with file:
        write = _flushing(file, str(output))
        if extension == ".csv":
            _write_csv(matches, write, str(output), for_spreadsheet=True)
        else:
            for batch in matches:
                write(json_lines(batch).to_pybytes())


def _flushing(file: IO[bytes], name: str) -> Callable[[bytes], None]:
    """The function that writes to a file at once."""

    def write(text: bytes) -> None:
        try:
            while text:
                text = text[file.write(text) :]
            file.flush()
        except BrokenPipeError:
            raise
        except OSError as error:
            raise lt.OutputError(f"Cannot write {name}: {error.strerror}.") from None

    return write


def _write_csv(
    matches: "Matches", write: Callable[[bytes], None], name: str, *, for_spreadsheet: bool
) -> None:
    """Write the header at once, which tells a pipe's reader that the query is ready."""
    import pyarrow as pa

    from longtail.tables.writing.drafts import report_defused
    from longtail.tables.writing.serializers import CsvLines

    lines = CsvLines(for_spreadsheet=for_spreadsheet)
    text, defused = lines.header(pa.schema((each, pa.null()) for each in matches.columns))
    try:
        write(bytes(text))
        for text, count in map(lines.rows, matches):
            write(bytes(text))
            defused += count
    finally:
        report_defused(name, defused)
