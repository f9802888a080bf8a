"""The commands that match similar text."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import longtail as lt
from longtail.cli.options import (
    Files,
    MachineOptions,
    OutputFile,
    ReadOptions,
    column,
    keywords,
    number,
    option,
    switch,
    table_argument,
)
from longtail.cli.output import deliver
from longtail.errors import OptionError
from longtail.similarity.metrics.registry import DEFAULT_METRIC, GRAM_METRICS, METRICS, either

_OTHER_METRICS = either([name for name in METRICS if name != DEFAULT_METRIC])

Left = Annotated[Path, table_argument("LEFT", "A file or glob. - is standard input.")]


@dataclass
class MetricOptions:
    """Each list has a value for every column of --on, or COLUMN=VALUE for some."""

    max_distance: Annotated[
        list[str] | None, number("The most edits, or 0.01, or 5m. For one column, COLUMN=N.")
    ] = None
    min_similarity: Annotated[
        list[str] | None, option("SHARE", "Or the least similarity: 0.8.")
    ] = None
    metric: Annotated[
        list[str] | None, option("NAME", f"{DEFAULT_METRIC} by default; {_OTHER_METRICS}.")
    ] = None
    q: Annotated[
        list[str] | None, number(f"With {GRAM_METRICS}: grams of N characters, or words.", "--q")
    ] = None
    fold: Annotated[
        str, option("WHAT", "Ignore any of case,accents,blanks,punctuation,spacing; text; or all.")
    ] = "none"
    matching_segments: Annotated[int | None, number("Pass-Join-K's K. It changes only speed.")] = (
        None
    )

    def keywords(self) -> dict[str, Any]:
        """Turn each list into the library's form: one value, a list, or a dictionary by column."""
        options = vars(self) | {"metric": self.metric or [DEFAULT_METRIC]}
        for name in ("max_distance", "min_similarity", "metric", "q"):
            pairs = [text.rpartition("=") for text in options[name] or []]
            values = [int(value) if value.isdecimal() else value for _, _, value in pairs]
            if any(column for column, _, _ in pairs):
                options[name] = {
                    column: value for (column, _, _), value in zip(pairs, values, strict=True)
                }
            else:
                options[name] = values if len(values) > 1 else next(iter(values), None)
        return options


@dataclass
class ColumnOptions:
    on: Annotated[list[str] | None, column("A column to compare. Repeat for more.")] = None
    exact: Annotated[list[str] | None, column("A column that must be equal.")] = None


@dataclass
class JoinOptions:
    how: Annotated[str, option("NAME", "inner, left or anti.")] = "inner"
    keep: Annotated[
        str, option("WHICH", "all, one-to-one, best or N. The best need no threshold.")
    ] = "all"
    right_on: Annotated[list[str] | None, column("--on's name in RIGHT.")] = None
    right_exact: Annotated[list[str] | None, column("--exact's name in RIGHT.")] = None
    right_encoding: Annotated[str | None, option("NAME", "RIGHT's encoding, if it differs.")] = None


def similar(
    left: Left,
    match: MetricOptions,
    reading: ReadOptions,
    machine: MachineOptions,
    right: Annotated[
        Path | None, table_argument("[RIGHT]", "A second one. By default, LEFT itself.")
    ] = None,
    on: Annotated[str | None, column("The column to compare, if not whole lines.")] = None,
    text: Annotated[bool, switch("Give the strings too, as a terminal does.", "--text")] = False,
    output: OutputFile = None,
) -> None:
    """List pairs of similar strings, in one file or between two.

    \b
      longtail similar names.txt --max-distance 2
      longtail similar titles.txt --metric jaccard --min-similarity 0.8 --fold case --text
    """
    _refuse_two_pipes(left, right)
    options = match.keywords() | keywords(reading)
    text = text or (output is None and sys.stdout.isatty())
    deliver(
        lt.similar, left, right, on=on, text=text, engine=machine.engine(), output=output, **options
    )


def join(
    left: Left,
    right: Annotated[
        Path, table_argument("RIGHT", "The table in which to find its rows' matches.")
    ],
    keys: ColumnOptions,
    match: MetricOptions,
    joining: JoinOptions,
    reading: ReadOptions,
    machine: MachineOptions,
    output: OutputFile = None,
) -> None:
    """Join the rows of two tables whose text is similar.

    \b
      longtail join a.csv b.csv --on company --metric tfidf --fold all --keep best
      longtail join a.csv b.csv --on name --on city --max-distance name=2 --max-distance city=1
    """
    _refuse_two_pipes(left, right)
    options = match.keywords() | keywords(keys, joining, reading)
    deliver(lt.fuzzy_join, left, right, engine=machine.engine(), output=output, **options)


def dedupe(
    files: Files,
    keys: ColumnOptions,
    match: MetricOptions,
    reading: ReadOptions,
    machine: MachineOptions,
    chain: Annotated[bool, switch("Join rows through chains of matches.", "--chain")] = False,
    output: OutputFile = None,
) -> None:
    """Group near duplicates, and name one row for each group.

    \b
      longtail dedupe customers.csv --on name --exact postcode --max-distance 2 --fold all
    """
    options = match.keywords() | keywords(keys, reading)
    deliver(lt.dedupe, files, chain=chain, engine=machine.engine(), output=output, **options)


def _refuse_two_pipes(left: Path, right: Path | None) -> None:
    if str(left) == str(right) == "-":
        raise OptionError("Only one of the two files can be standard input.")
