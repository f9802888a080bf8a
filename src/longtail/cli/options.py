"""Options that several commands share, each declared once.

An option is named like the library's keyword. A dataclass here is a group of them, which a command
takes as one parameter.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

import longtail as lt
from longtail.cli.progress import progress
from longtail.engine.base import Engine
from longtail.errors import OptionError, whole_number
from longtail.tables.registry import FORMAT_HELP


def option(value: str | None, help: str, *names: str, section: str | None = None) -> Any:
    """Declare an option. The help shows `value` as its placeholder, under the title `section`."""
    return Option(*names, metavar=value, help=help, rich_help_panel=section)


#: Shorthands for an option with no value, with a column's name, and with a whole number.
switch, column, number = partial(option, None), partial(option, "COLUMN"), partial(option, "N")
_reading, _machine = partial(option, section="Reading"), partial(option, section="Machine")


def n_option(help: str) -> Any:
    """Declare `-n`, the number of rows to give."""
    return number(help, "-n", "--n")


def k_option(help: str) -> Any:
    """Declare `-k`, the number of best results, which may also be written `-n`."""
    return number(help, "-k", "-n", "--k")


def table_argument(name: str, help: str) -> Any:
    """Declare an argument that names tables to read."""
    return Argument(metavar=name, help=help, callback=_refuse_atlas)


def _refuse_atlas(given: Path | list[Path] | None) -> Path | list[Path] | None:
    for path in [given] if isinstance(given, Path) else given or []:
        if path.suffix == ".atlas":
            raise BadParameter(
                "this command reads no atlas. Name the log, or a file from `longtail export`."
            )
    return given


Files = Annotated[
    list[Path], table_argument("FILE...", "Files or globs, read as one. - is standard input.")
]
OutputFile = Annotated[
    Path | None,
    option("FILE", "A .csv, .jsonl or .parquet file, or parts as in out/{}.csv.", "-o", "--output"),
]
Parameters = Annotated[list[str] | None, option("NAME=VALUE", "A parameter. Repeat for more.")]
SplitOption = Annotated[
    str | None, option("REGEX", r"What separates several in one cell or line. '\s+' gives words.")
]
FoldOption = Annotated[
    str, option("WHAT", "Ignore any of case,accents,blanks,punctuation; text; or all.")
]


@dataclass
class BasketColumns:
    """The options that say how rows become baskets."""

    basket: Annotated[
        list[str] | None, column("The column that a basket's rows share. Repeat for more.")
    ] = None
    item: Annotated[str | None, column("The column of items, or several as in 'item*'.")] = None
    split: SplitOption = None
    shape: Annotated[
        str | None, option("NAME", "What the cells hold: rows, lists, wide, one-hot or categories.")
    ] = None


@dataclass
class ReadOptions:
    """The options that say how files are read."""

    lines: Annotated[bool, _reading(None, "Read plain lines, with no header.", "--lines")] = False
    header: Annotated[
        bool | None, _reading(None, "Whether the first row names the columns, or else 1, 2, ...")
    ] = None
    where: Annotated[str | None, _reading("SQL", "Keep the rows that meet this condition.")] = None
    time_format: Annotated[
        str | None, _reading("FORMAT", "day-first, month-first, s, ms, or such as %d/%m/%Y.")
    ] = None
    format: Annotated[str | None, _reading("NAME", FORMAT_HELP)] = None
    encoding: Annotated[str, _reading("NAME", "The text's encoding.")] = "utf-8"
    separator: Annotated[str | None, _reading("CHARACTER", "The character between cells.")] = None
    quoting: Annotated[
        bool | None, _reading(None, 'Whether " quotes a cell. By default in CSV, not in TSV.')
    ] = None
    decimal: Annotated[
        str | None, _reading("MARK", "The decimal mark, '.' or ','. By default the file tells.")
    ] = None
    sheet: Annotated[str | None, _reading("NAME", "The workbook's sheet.")] = None
    fill_down: Annotated[
        list[str] | None,
        _reading("COLUMN", "Its empty cells take the value above. Repeat for more."),
    ] = None
    url_parameter: Annotated[
        str | None, _reading("NAME", "Take the items from this parameter of URLs, such as q.")
    ] = None
    skip_bad_rows: Annotated[
        bool, _reading(None, "Skip and count broken rows, instead of stopping.", "--skip-bad-rows")
    ] = False


@dataclass
class GraphColumns:
    """The options that say how rows become a graph."""

    directed: Annotated[
        bool | None,
        switch(
            "Whether edges lead one way. By default, only if the file says so.",
            "--directed/--undirected",
        ),
    ] = None
    vertices: Annotated[Path | None, option("FILE", "Vertices, with their properties.")] = None
    source_column: Annotated[str | None, column("The column where edges start.")] = None
    target_column: Annotated[str | None, column("The column where edges end.")] = None
    weight: Annotated[
        str | None, column("The column of weights. With None, algorithms use none.")
    ] = None
    id: Annotated[str | None, column("The column of ids in the file of vertices.")] = None

    def read(self, files: list[Path], reading: ReadOptions, engine: Engine) -> "lt.Graph":
        return lt.Graph.read(files, engine=engine, **self.keywords(reading))

    def keywords(self, reading: ReadOptions) -> dict[str, Any]:
        """The keywords for reading. `--source-column` is the library's `source`, and so on."""
        options = {
            name.removesuffix("_column"): each for name, each in keywords(self, reading).items()
        }
        # Only the command knows whether it uses the weights, so it is the one to name them.
        options |= {"is_weight_noted": False}
        return options | ({"weight": None} if self.weight == "None" else {})


@dataclass
class MachineOptions:
    """The options that say where a job runs, and with how much memory."""

    threads: Annotated[int | None, _machine("N", "How many. By default, one a core.")] = None
    memory: Annotated[
        str | None, _machine("SIZE", "The budget, such as 2GB. By default, half the machine's.")
    ] = None
    cluster: Annotated[str | None, _machine("ADDRESS", "Run on Ray: HOST:PORT, auto or local.")] = (
        None
    )
    scratch: Annotated[
        str | None, _machine("FOLDER", "A folder or URL that all the cluster's nodes can write.")
    ] = None

    def engine(self) -> Engine:
        """Make the engine that the options ask for."""
        if self.cluster is None:
            if self.scratch is not None:
                raise OptionError("--scratch is for --cluster. Threads spill to TMPDIR.")
            return lt.Threads(self.threads, self.memory, progress)
        # Checked here so that a mistake names the option, which the library calls `workers`.
        workers = None if self.threads is None else whole_number("threads", self.threads)
        return lt.Ray(
            self.cluster,
            scratch=self.scratch,
            workers=workers,
            memory=self.memory,
            progress=progress,
        )


def parse_parameters(given: list[str] | None) -> dict[str, Any]:
    """Split each `--param NAME=VALUE`."""
    from longtail.graph.flash.parameters import ParameterText

    parts = [each.partition("=") for each in given or ()]
    if not all(name and sign for name, sign, _ in parts):
        raise OptionError("Write each --param as NAME=VALUE.")
    return {name.strip(): ParameterText(value) for name, _, value in parts}


def keywords(*groups: object) -> dict[str, Any]:
    """Merge groups of options into keyword arguments for the library."""
    return {name: value for group in groups for name, value in vars(group).items()}
