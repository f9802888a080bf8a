"""The commands that mine baskets."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import longtail as lt
from longtail.cli.options import (
    BasketColumns,
    Files,
    MachineOptions,
    OutputFile,
    ReadOptions,
    column,
    k_option,
    keywords,
    n_option,
    number,
    option,
    switch,
)
from longtail.cli.output import deliver


def _items(help: str) -> Any:
    return option("ITEM", f"{help} Repeat for more.")


MaxBasket = Annotated[int | None, number("Leave out baskets with more items.")]


@dataclass
class SupportOptions:
    """The options that `itemsets` and `rules` share: which sets of items count as frequent."""

    min_count: Annotated[int | None, number("The fewest baskets.")] = None
    min_support: Annotated[str | None, option("SHARE", "Or their least share: 0.01 or 1%.")] = None
    max_size: Annotated[int | None, number("The most items.")] = None
    exclude: Annotated[list[str] | None, _items("An item to leave out.")] = None
    weight: Annotated[str | None, column("A column of how often each basket counts.")] = None
    max_basket: MaxBasket = None
    algorithm: Annotated[str, option("NAME", "fpgrowth or apriori.")] = "fpgrowth"


@dataclass
class ItemsetOptions:
    kind: Annotated[str, option("NAME", "all, closed or maximal.")] = "all"
    k: Annotated[int | None, k_option("Only so many, the most frequent.")] = None
    min_size: Annotated[int, number("The fewest items.")] = 1
    require: Annotated[list[str] | None, _items("An item that each must hold.")] = None
    count_only: Annotated[bool, switch("Only count them, by size.", "--count-only")] = False


@dataclass
class RuleOptions:
    min_confidence: Annotated[str, option("SHARE", "The least confidence: 0.4 or 40%.")] = "0"
    min_lift: Annotated[float, option("NUMBER", "The least lift.")] = 0
    max_consequent: Annotated[int, number("The most items in a consequent.")] = 1
    antecedent: Annotated[list[str] | None, _items("An item that antecedents may hold.")] = None
    consequent: Annotated[list[str] | None, _items("An item that consequents may hold.")] = None
    require: Annotated[list[str] | None, _items("An item that antecedents must hold.")] = None
    drop_redundant: Annotated[
        bool, switch("Drop rules no better than a more general one.", "--drop-redundant")
    ] = False
    k: Annotated[int | None, k_option("Only so many, the best.")] = None
    by: Annotated[str, option("MEASURE", "What says which are best.")] = "lift"
    measures: Annotated[
        str | None, option("NAMES", "More columns, such as leverage,conviction,p_value; or all.")
    ] = None


@dataclass
class TopPatternOptions:
    k: Annotated[int, k_option("How many patterns for each item.")] = 50
    min_count: Annotated[int, number("The fewest baskets.")] = 2
    kind: Annotated[str, option("NAME", "closed or all.")] = "closed"
    max_basket: MaxBasket = None


def itemsets(
    files: Files,
    support: SupportOptions,
    wanted: ItemsetOptions,
    columns: BasketColumns,
    reading: ReadOptions,
    machine: MachineOptions,
    output: OutputFile = None,
) -> None:
    """List the sets of items that are in enough baskets.

    \b
      longtail itemsets baskets.dat --min-support 1%
      longtail itemsets orders.csv --basket order --item sku -k 100 --min-size 2
    """
    options = keywords(support, wanted, columns, reading)
    deliver(lt.itemsets, files, engine=machine.engine(), output=output, **options)


def rules(
    files: Files,
    support: SupportOptions,
    wanted: RuleOptions,
    columns: BasketColumns,
    reading: ReadOptions,
    machine: MachineOptions,
    output: OutputFile = None,
) -> None:
    """List association rules between items.

    \b
      longtail rules orders.csv --basket order --item sku --min-count 5
      longtail rules groceries.csv --lines --split , --min-support 0.5% --min-confidence 0.4
      longtail rules itemsets.parquet --min-lift 2
    """
    options = keywords(support, wanted, columns, reading)
    if wanted.measures not in (None, "all"):
        options["measures"] = options["measures"].replace(",", " ").split()
    deliver(lt.rules, files, engine=machine.engine(), output=output, **options)


def predict(
    rules: Annotated[Path, Argument(metavar="RULES", help="A file that `longtail rules` wrote.")],
    files: Files,
    columns: BasketColumns,
    reading: ReadOptions,
    machine: MachineOptions,
    n: Annotated[int, n_option("The most items for each basket.")] = 10,
    output: OutputFile = None,
) -> None:
    """List the items that rules predict for baskets.

    \b
      longtail predict rules.parquet carts.csv --basket cart --item sku
    """
    options = keywords(columns, reading)
    deliver(lt.predict, rules, files, n, engine=machine.engine(), output=output, **options)


def top_patterns(
    files: Files,
    wanted: TopPatternOptions,
    columns: BasketColumns,
    reading: ReadOptions,
    machine: MachineOptions,
    output: OutputFile = None,
) -> None:
    """List the most frequent patterns of every item.

    \b
      longtail top-patterns baskets.dat -k 10 -o patterns.csv
    """
    options = keywords(wanted, columns, reading)
    deliver(lt.top_patterns, files, engine=machine.engine(), output=output, **options)
