"""The commands that mine baskets."""

from typing import Annotated

from typer import Option

import longtail as lt
from longtail.cli.options import BasketColumns, Files, Machine, OutputFile, Reading, keywords
from longtail.cli.output import delivery, show


def itemsets(
    files: Files,
    min_count: Annotated[int | None, Option(help="The fewest baskets.")] = None,
    min_support: Annotated[str | None, Option(help="The least share, as 0.01 or 1%.")] = None,
    kind: Annotated[str, Option(help="all, closed or maximal.")] = "all",
    max_size: Annotated[int | None, Option(help="The most items in an itemset.")] = None,
    output: OutputFile = None,
    *,
    columns: BasketColumns,
    reading: Reading,
    machine: Machine,
) -> None:
    """List the sets of items that are in enough baskets.

    \b
      longtail itemsets baskets.dat --min-support 1%
      longtail itemsets orders.csv --basket order --item sku --min-count 5 -o itemsets.parquet
    """
    show(
        lt.itemsets(
            files,
            min_count=min_count,
            min_support=min_support,
            kind=kind,
            max_size=max_size,
            engine=machine.engine(),
            **keywords(columns, reading),
            **delivery(output),
        )
    )


def top_patterns(
    files: Files,
    k: Annotated[int, Option("-k", "--k", help="How many patterns for each item.")] = 50,
    min_count: Annotated[int, Option(help="The fewest baskets.")] = 2,
    kind: Annotated[str, Option(help="closed or all.")] = "closed",
    output: OutputFile = None,
    *,
    columns: BasketColumns,
    reading: Reading,
    machine: Machine,
) -> None:
    """List the most frequent patterns of every item.

    \b
      longtail top-patterns baskets.dat -k 10 -o patterns.csv
    """
    options = keywords(columns, reading) | delivery(output)
    show(
        lt.top_patterns(
            files, k, min_count=min_count, kind=kind, engine=machine.engine(), **options
        )
    )
