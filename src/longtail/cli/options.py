"""Options that several commands share, each declared once.

A command takes a group of them through a parameter whose type is one of the classes here.
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from longtail.cli import terminal
from longtail.engine.base import Engine
from longtail.errors import OptionError, whole_number

Files = Annotated[
    list[Path],
    Argument(metavar="FILE...", help="Files or globs, read as one. - is standard input."),
]
OutputFile = Annotated[
    Path | None,
    Option("-o", "--output", help="A .csv, .jsonl or .parquet file, or parts as in out/{}.csv."),
]


@dataclasses.dataclass
class Reading:
    lines: Annotated[bool, Option("--lines", help="Read plain lines, with no header.")] = False
    where: Annotated[str | None, Option(help="Keep the rows that meet this DuckDB condition.")] = (
        None
    )
    format: Annotated[
        str | None, Option(help="csv, tsv, jsonl, parquet or xlsx, if the name does not say.")
    ] = None
    encoding: Annotated[str, Option(help="The text's encoding.")] = "utf-8"
    separator: Annotated[str | None, Option(help="The character between cells.")] = None
    quoting: Annotated[
        bool | None, Option(help='Whether " quotes a cell. By default it does in CSV, not in TSV.')
    ] = None
    sheet: Annotated[str | None, Option(help="The workbook's sheet.")] = None
    skip_bad_rows: Annotated[
        bool, Option("--skip-bad-rows", help="Skip and count broken rows, instead of stopping.")
    ] = False


@dataclasses.dataclass
class BasketColumns:
    basket: Annotated[
        list[str] | None, Option(help="The column that a basket's rows share. Repeat for several.")
    ] = None
    item: Annotated[str | None, Option(help="The column of items.")] = None
    split: Annotated[
        str | None, Option(help="A regular expression for the separators between items.")
    ] = None


@dataclasses.dataclass
class Machine:
    threads: Annotated[int | None, Option(help="How many threads. By default, one a core.")] = None
    memory: Annotated[
        str | None, Option(help="The memory budget, such as 2GB. By default, half the machine's.")
    ] = None
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on Ray: HOST:PORT, auto or local.")
    ] = None
    scratch: Annotated[
        str | None, Option(help="A folder or URL that all the cluster's nodes can write.")
    ] = None
    quiet: Annotated[bool, Option("-q", "--quiet", help="Show no progress or notes.")] = False

    def engine(self) -> Engine:
        from longtail.engine.threads import Threads

        if self.quiet:
            terminal.hush()
        progress = None if self.quiet else terminal.progress
        if self.cluster is None:
            if self.scratch is not None:
                raise OptionError("--scratch is for --cluster. Threads spill to TMPDIR.")
            return Threads(self.threads, self.memory, progress)
        from longtail.engine.cluster import Ray

        workers = None if self.threads is None else whole_number("threads", self.threads)
        return Ray(
            self.cluster,
            scratch=self.scratch,
            workers=workers,
            memory=self.memory,
            progress=progress,
        )


def keywords(*groups: object) -> dict[str, Any]:
    """The groups' options, as the library's keywords."""
    return {name: value for group in groups for name, value in vars(group).items()}


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Spread a function's groups of options into Typer's parameters, and report its errors."""
    own = inspect.signature(function).parameters.values()
    groups: dict[str, Any] = {
        each.name: each.annotation for each in own if dataclasses.is_dataclass(each.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(function)
    def run(**options: Any) -> None:
        for name, group in groups.items():
            options[name] = group(**{field: options.pop(field) for field in fields[name]})
        with terminal.session():
            function(**options)

    spread = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for each in own
        for parameter in (fields[each.name].values() if each.name in groups else [each])
    ]
    run.__signature__ = inspect.Signature(spread)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in spread}
    return run
