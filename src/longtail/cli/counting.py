"""The command that counts terms."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option

import longtail as lt
from longtail.cli.options import Files, Machine, OutputFile, Reading, keywords
from longtail.cli.output import delivery, show


@dataclass
class Terms:
    k: Annotated[int, Option("-k", "--k", help="How many terms.")] = 10
    column: Annotated[str | None, Option(help="The column of terms. By default, whole lines.")] = (
        None
    )
    weight: Annotated[str | None, Option(help="A column to add up, instead of counting.")] = None
    by: Annotated[list[str] | None, Option(help="A column of groups, each with its own top K.")] = (
        None
    )
    split: Annotated[
        str | None, Option(help=r"A regular expression between terms. '\s+' gives words.")
    ] = None
    fold: Annotated[str, Option(help="Ignore any of case,accents,blanks,punctuation; or all.")] = (
        "none"
    )
    all: Annotated[bool, Option("--all", help="List every term.")] = False
    largest: Annotated[bool, Option("--largest", help="List the largest numbers instead.")] = False


def top(
    files: Files, terms: Terms, reading: Reading, machine: Machine, output: OutputFile = None
) -> None:
    """List the most frequent lines, or values of a column.

    \b
      longtail top queries.txt -k 10
      longtail top searches.csv --column query --by country --fold text
      zcat book.txt.gz | longtail top - --split '\\s+'
    """
    show(lt.top(files, engine=machine.engine(), **keywords(terms, reading), **delivery(output)))


COMMANDS = (top,)
