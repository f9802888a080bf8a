"""The command that counts terms."""

from dataclasses import dataclass
from typing import Annotated

import longtail as lt
from longtail.cli.options import (
    Files,
    FoldOption,
    MachineOptions,
    OutputFile,
    ReadOptions,
    SplitOption,
    k_option,
    keywords,
    option,
    switch,
)
from longtail.cli.output import deliver


@dataclass
class TermOptions:
    k: Annotated[int, k_option("How many terms.")] = 10
    column: Annotated[str | None, option("COLUMN", "The column of terms, if not whole lines.")] = (
        None
    )
    weight: Annotated[str | None, option("COLUMN", "A column to add up, instead of counting.")] = (
        None
    )
    by: Annotated[
        list[str] | None, option("COLUMN", "A column of groups, each with its own top K.")
    ] = None
    split: SplitOption = None
    fold: FoldOption = "none"
    all: Annotated[bool, switch("List every term.", "--all")] = False
    largest: Annotated[bool, switch("List the largest numbers instead.", "--largest")] = False


def top(
    files: Files,
    terms: TermOptions,
    reading: ReadOptions,
    machine: MachineOptions,
    output: OutputFile = None,
) -> None:
    """List the most frequent lines, or values of a column.

    \b
      longtail top queries.txt -k 10
      longtail top searches.csv --column query --by country --fold text
      zcat book.txt.gz | longtail top - --split '\\s+'
    """
    deliver(lt.top, files, engine=machine.engine(), output=output, **keywords(terms, reading))
