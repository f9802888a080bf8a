"""The commands that mine baskets."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import longtail as lt
from longtail.cli.options import BasketColumns, Files, Machine, OutputFile, Reading, keywords
from longtail.cli.output import delivery, show


@dataclass
class Frequent:
    min_count: Annotated[int | None, Option(help="The fewest baskets.")] = None
    min_support: Annotated[str | None, Option(help="The least share, as 0.01 or 1%.")] = None
    max_size: Annotated[int | None, Option(help="The most items.")] = None
    exclude: Annotated[list[str] | None, Option(help="An item to leave out. Repeat for more.")] = (
        None
    )
    weight: Annotated[str | None, Option(help="A column of how often each basket counts.")] = None
    algorithm: Annotated[str, Option(help="fpgrowth or apriori.")] = "fpgrowth"


@dataclass
class Itemsets:
    kind: Annotated[str, Option(help="all, closed or maximal.")] = "all"
    k: Annotated[int | None, Option("-k", "--k", help="Only the K most frequent.")] = None
    min_size: Annotated[int, Option(help="The fewest items.")] = 1
    require: Annotated[list[str] | None, Option(help="An item that each must hold.")] = None
    count_only: Annotated[bool, Option("--count-only", help="Only count them, by size.")] = False


@dataclass
class Rules:
    min_confidence: Annotated[str, Option(help="The least confidence, as 0.4 or 40%.")] = "0"
    min_lift: Annotated[float, Option(help="The least lift.")] = 0
    max_consequent: Annotated[int, Option(help="The most items in a consequent.")] = 1
    antecedent: Annotated[list[str] | None, Option(help="An item that antecedents may hold.")] = (
        None
    )
    consequent: Annotated[list[str] | None, Option(help="An item that consequents may hold.")] = (
        None
    )
    require: Annotated[list[str] | None, Option(help="An item that antecedents must hold.")] = None
    drop_redundant: Annotated[
        bool, Option("--drop-redundant", help="Drop rules no better than a more general one.")
    ] = False
    k: Annotated[int | None, Option("-k", "--k", help="Only the best K.")] = None
    by: Annotated[str, Option(help="The measure that says which are best.")] = "lift"
    measures: Annotated[
        str | None, Option(help="More columns, such as leverage,conviction,p_value; or all.")
    ] = None


def itemsets(
    files: Files,
    frequent: Frequent,
    wanted: Itemsets,
    columns: BasketColumns,
    reading: Reading,
    machine: Machine,
    output: OutputFile = None,
) -> None:
    """List the sets of items that are in enough baskets.

    \b
      longtail itemsets baskets.dat --min-support 1%
      longtail itemsets orders.csv --basket order --item sku -k 100 --min-size 2
    """
    options = keywords(frequent, wanted, columns, reading) | delivery(output)
    show(lt.itemsets(files, engine=machine.engine(), **options))


def rules(
    files: Files,
    frequent: Frequent,
    wanted: Rules,
    columns: BasketColumns,
    reading: Reading,
    machine: Machine,
    output: OutputFile = None,
) -> None:
    """List association rules between items.

    \b
      longtail rules orders.csv --basket order --item sku --min-count 5
      longtail rules groceries.csv --lines --split , --min-support 0.5% --min-confidence 0.4
    """
    options = keywords(frequent, wanted, columns, reading) | delivery(output)
    if wanted.measures not in (None, "all"):
        options["measures"] = options["measures"].replace(",", " ").split()
    show(lt.rules(files, engine=machine.engine(), **options))


def predict(
    rules: Annotated[Path, Argument(metavar="RULES", help="A file that `longtail rules` wrote.")],
    files: Files,
    columns: BasketColumns,
    reading: Reading,
    machine: Machine,
    n: Annotated[int, Option("-n", "--n", help="The most items for each basket.")] = 10,
    output: OutputFile = None,
) -> None:
    """List the items that rules predict for baskets.

    \b
      longtail predict rules.parquet carts.csv --basket cart --item sku
    """
    options = keywords(columns, reading) | delivery(output)
    show(lt.predict(rules, files, n, engine=machine.engine(), **options))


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


COMMANDS = (itemsets, rules, predict, top_patterns)
