"""The commands that build an atlas and ask it questions."""

import shlex
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import longtail as lt
from longtail.cli.options import BasketColumns, Files, Machine, OutputFile, Reading, keywords
from longtail.cli.output import delivery, show, show_or_write
from longtail.cli.terminal import note
from longtail.errors import OptionError, UnknownItemError

if TYPE_CHECKING:
    from longtail.atlas.lookup import Atlas

AtlasFile = Annotated[Path, Argument(metavar="ATLAS", help="A file that `longtail build` wrote.")]
Shown = Annotated[int, Option("-n", "--n", help="How many to show.")]
AllShown = Annotated[int | None, Option("-n", "--n", help="How many to show. By default, all.")]


@dataclass
class Log:
    user: Annotated[str | None, Option(help="The column of users, for the privacy rule.")] = None
    time: Annotated[str | None, Option(help="The column of times, to cut baskets at --gap.")] = None
    gap: Annotated[str, Option(help="A longer pause starts a new basket.")] = "30m"
    time_format: Annotated[
        str | None, Option(help="day-first, month-first, s, ms, or a pattern such as %d/%m/%Y.")
    ] = None
    label: Annotated[str | None, Option(help="A column of names to show beside items.")] = None
    fold: Annotated[str, Option(help="text folds spellings; none; or auto.")] = "auto"
    merge_typos: Annotated[
        bool, Option("--merge-typos", help="Count each typo as the item that was meant.")
    ] = False
    veto: Annotated[
        Path | None, Option(help="A file of spellings that are never merged or aliased.")
    ] = None
    infer: Annotated[
        bool, Option(help="Back lists with neighbours' neighbours and shared words.")
    ] = True
    min_count: Annotated[int, Option(help="The fewest baskets for anything to be stored.")] = 2
    k: Annotated[int, Option("-k", "--k", help="Related items and patterns for each item.")] = 50
    max_basket: Annotated[int, Option(help="Leave out baskets with more items.")] = 2000
    no_user: Annotated[
        bool, Option("--no-user", help="Take no column for users, and so apply no privacy rule.")
    ] = False


def _options(columns: BasketColumns, log: Log, reading: Reading) -> dict[str, Any]:
    if log.user and log.no_user:
        raise OptionError("Pass --user or --no-user, not both.")
    options = keywords(columns, log, reading)
    options["user"] = False if options.pop("no_user") else log.user
    return options


def build(
    files: Files,
    columns: BasketColumns,
    log: Log,
    reading: Reading,
    machine: Machine,
    output: Annotated[
        Path | None, Option("-o", "--output", help="The atlas to write. By default, NAME.atlas.")
    ] = None,
) -> None:
    """Turn a search, tag or order log into an atlas of related items.

    \b
      longtail build searches.csv -o searches.atlas
      longtail build orders.csv --basket InvoiceNo --item StockCode --label Description
      longtail build questions.csv --item Tags --split '[<>]'
    """
    started, options = time.monotonic(), _options(columns, log, reading)
    atlas = lt.build(files, output or _default_name(files[0]), engine=machine.engine(), **options)
    with atlas:
        _report(atlas, time.monotonic() - started)


def related(
    atlas: AtlasFile,
    items: Annotated[list[str], Argument(metavar="ITEM...", help="An item, or a basket of them.")],
    n: Shown = 10,
    output: OutputFile = None,
) -> None:
    """Show the items that go with an item.

    \b
      longtail related searches.atlas "apple"
    """
    with lt.Atlas(atlas) as opened:
        table = opened.related(items, n)
        for item in items if opened.info["aliases"] else ():
            if (meant := opened.did_you_mean(item)) is not None:
                note(f"{item!r} looks like a typo. Did you mean {meant!r}?")
    if n and not len(table):
        note("The atlas has that, but nothing went with it often enough to be stored.")
    show_or_write(table, output, atlas)


def patterns(
    atlas: AtlasFile,
    item: Annotated[str, Argument(metavar="ITEM")],
    n: AllShown = None,
    output: OutputFile = None,
) -> None:
    """Show the most frequent patterns that hold an item.

    \b
      longtail patterns searches.atlas "apple"
    """
    with lt.Atlas(atlas) as opened:
        show_or_write(opened.patterns(item, n), output, atlas)


def suggest(
    atlas: AtlasFile,
    text: Annotated[str, Argument(metavar="TEXT")],
    n: Shown = 10,
    output: OutputFile = None,
) -> None:
    """Show the items that start with a text, or are spelled nearly like it.

    \b
      longtail suggest searches.atlas "sleep"
    """
    with lt.Atlas(atlas) as opened:
        show_or_write(opened.suggest(text, n), output, atlas)


def spellings(atlas: AtlasFile, output: OutputFile = None) -> None:
    """List every spelling that was merged into another item, or is an alias of one.

    \b
      longtail spellings searches.atlas -o spellings.csv
    """
    with lt.Atlas(atlas) as opened:
        show_or_write(opened.spellings(), output, atlas)


def topics(
    atlas: AtlasFile,
    topic: Annotated[
        int | None, Option(help="Show the items of the topic with this number.")
    ] = None,
    item: Annotated[str | None, Option(help="Show the items of this item's topic.")] = None,
    n: AllShown = None,
    output: OutputFile = None,
) -> None:
    """Show the topics, which are groups of related items, or the items of one.

    \b
      longtail topics searches.atlas -n 5
      longtail topics searches.atlas --item "tent"
    """
    if topic is not None and item is not None:
        raise OptionError("Pass --topic or --item, not both.")
    with lt.Atlas(atlas) as opened:
        if item is not None:
            if (found := opened.topic_of(item)) is None:
                raise UnknownItemError(f"{item!r} is in no topic: too little went with it.")
            topic = found[0]
            note(f"Topic {topic}: {found[1]!r}")
        if topic is not None:
            table = opened.topic(topic, n)
        elif output is None and sys.stdout.isatty():
            import pyarrow.compute as pc

            table = opened.topics(n).select(["topic", "name", "items"])
            table = table.set_column(2, "items", pc.list_value_length(table["items"]))
        else:
            table = opened.topics(n)
    show_or_write(table, output, atlas)


def export(
    atlas: AtlasFile,
    n: Annotated[
        int | None, Option("-n", "--n", help="How many for each item. By default, all.")
    ] = None,
    output: OutputFile = None,
) -> None:
    """Write every item's related items, as CSV, JSON Lines or Parquet.

    \b
      longtail export searches.atlas -o related.parquet
    """
    with lt.Atlas(atlas) as opened:
        show(opened.export(n=n, **delivery(output)))


def evaluate(
    files: Files,
    columns: BasketColumns,
    log: Log,
    reading: Reading,
    machine: Machine,
    by: Annotated[str, Option(help="Hold out by user, or by time.")] = "user",
    held_out: Annotated[str, Option(help="The share to hold out.")] = "20%",
    n: Annotated[int, Option("-n", "--n", help="How many related items are shown.")] = 10,
    seed: Annotated[int, Option(help="Another seed holds out other users.")] = 0,
    output: OutputFile = None,
) -> None:
    """Measure how well an atlas predicts held-out baskets, beside plain counts and popularity.

    \b
      longtail evaluate searches.csv
      longtail evaluate searches.csv --by time --merge-typos
    """
    from longtail.atlas import evaluation

    options = _options(columns, log, reading) | delivery(output)
    engine = machine.engine()
    show(
        evaluation.evaluate(
            files, by=by, held_out=held_out, n=n, seed=seed, engine=engine, **options
        )
    )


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
        f"{info['patterns']:,} patterns, {info['topics']:,} topics"
    )
    if info["merges"] or info["aliases"]:
        listing = shlex.join(["longtail", "spellings", str(atlas.path)])
        note(f"Spelling {info['merges']:,} merged, {info['aliases']:,} aliases: see {listing}")
    note(f"Wrote    {atlas.path} in {seconds:.1f} s")
    for item in atlas.top(1)["item"].to_pylist():
        ending = ["--"] * str(item).startswith("-") + [str(item)]
        note(f"Try      {shlex.join(['longtail', 'related', str(atlas.path), *ending])}")


COMMANDS = (build, related, patterns, suggest, spellings, topics, export, evaluate)
