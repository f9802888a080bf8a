"""The commands that build an atlas and ask it questions."""

import shlex
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import longtail as lt
from longtail.cli.options import BasketColumns, Files, Machine, OutputFile, Reading, keywords
from longtail.cli.output import show_or_write
from longtail.cli.terminal import note
from longtail.errors import OptionError

if TYPE_CHECKING:
    from longtail.atlas.lookup import Atlas

AtlasFile = Annotated[Path, Argument(metavar="ATLAS", help="A file that `longtail build` wrote.")]


@dataclass
class Log:
    user: Annotated[str | None, Option(help="The column of users, for the privacy rule.")] = None
    time: Annotated[str | None, Option(help="The column of times, to cut baskets at --gap.")] = None
    gap: Annotated[str, Option(help="A longer pause starts a new basket.")] = "30m"
    time_format: Annotated[
        str | None, Option(help="day-first, month-first, s, ms, or a pattern such as %d/%m/%Y.")
    ] = None
    label: Annotated[str | None, Option(help="A column of names to show beside items.")] = None
    fold: Annotated[str, Option(help="text ignores case and blanks; none; or auto.")] = "auto"
    min_count: Annotated[int, Option(help="The fewest baskets for anything to be stored.")] = 2
    k: Annotated[int, Option("-k", "--k", help="Related items and patterns for each item.")] = 50
    max_basket: Annotated[int, Option(help="Leave out baskets with more items.")] = 2000


def build(
    files: Files,
    columns: BasketColumns,
    log: Log,
    reading: Reading,
    machine: Machine,
    output: Annotated[
        Path | None, Option("-o", "--output", help="The atlas to write. By default, NAME.atlas.")
    ] = None,
    no_user: Annotated[
        bool, Option("--no-user", help="Take no column for users, and so apply no privacy rule.")
    ] = False,
) -> None:
    """Turn a search, tag or order log into an atlas of related items.

    \b
      longtail build searches.csv -o searches.atlas
      longtail build orders.csv --basket InvoiceNo --item StockCode --label Description
      longtail build questions.csv --item Tags --split '[<>]'
    """
    if log.user and no_user:
        raise OptionError("Pass --user or --no-user, not both.")
    started = time.monotonic()
    options = keywords(columns, log, reading)
    options["user"] = False if no_user else log.user
    atlas = lt.build(files, output or _default_name(files[0]), engine=machine.engine(), **options)
    with atlas:
        _report(atlas, time.monotonic() - started)


def related(
    atlas: AtlasFile,
    items: Annotated[list[str], Argument(metavar="ITEM...", help="An item, or a basket of them.")],
    n: Annotated[int, Option("-n", "--n", help="How many to show.")] = 10,
    output: OutputFile = None,
) -> None:
    """Show the items that go with an item.

    \b
      longtail related searches.atlas "apple"
    """
    with lt.Atlas(atlas) as opened:
        table = opened.related(items, n)
    if n and not len(table):
        note("The atlas has that, but nothing went with it often enough to be stored.")
    show_or_write(table, output, atlas)


def patterns(
    atlas: AtlasFile,
    item: Annotated[str, Argument(metavar="ITEM")],
    n: Annotated[int | None, Option("-n", "--n", help="How many to show. By default, all.")] = None,
    output: OutputFile = None,
) -> None:
    """Show the most frequent patterns that hold an item.

    \b
      longtail patterns searches.atlas "apple"
    """
    with lt.Atlas(atlas) as opened:
        show_or_write(opened.patterns(item, n), output, atlas)


def _default_name(log: Path) -> Path:
    stem = log.name.partition(".")[0]
    if stem in ("", "-") or any(mark in stem for mark in "*?["):
        raise OptionError("Name the atlas with -o, such as -o searches.atlas.")
    return Path(f"{stem}.atlas")


def _report(atlas: "Atlas", seconds: float) -> None:
    info = atlas.info
    reasons = {
        "rows_filtered": "rows that fail --where",
        "rows_broken": "broken rows",
        "rows_without_item": "rows with no item",
        "rows_without_basket": "rows with no basket",
        "baskets_too_large": f"baskets of over {info['max_basket']:,} items (--max-basket)",
    }
    skipped = [f"{info[fact]:,} {reason}" for fact, reason in reasons.items() if info[fact]]
    if rare := info["items_seen"] - info["items"]:
        private = " or from one user" if info["user"] else ""
        skipped.append(f"{rare:,} items in under {info['min_count']} baskets{private}")
    note(
        f"Read     {info['rows']:,} rows: {info['baskets']:,} baskets, {info['items_seen']:,} items"
    )
    note(f"Skipped  {'; '.join(skipped) or 'nothing'}")
    note(
        f"Found    {info['items']:,} items, {info['related']:,} related items, "
        f"{info['patterns']:,} patterns"
    )
    note(f"Wrote    {atlas.path} in {seconds:.1f} s")
    for item in atlas.top(1)["item"].to_pylist():
        ending = ["--"] * str(item).startswith("-") + [str(item)]
        note(f"Try      {shlex.join(['longtail', 'related', str(atlas.path), *ending])}")


COMMANDS = (build, related, patterns)
