"""The commands that build an atlas from a log."""

import shlex
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import longtail as lt
from longtail.cli.options import (
    BasketColumns,
    Files,
    MachineOptions,
    OutputFile,
    ReadOptions,
    column,
    keywords,
    n_option,
    number,
    option,
    switch,
)
from longtail.cli.output import deliver
from longtail.cli.progress import progress
from longtail.cli.terminal import note
from longtail.errors import OptionError

if TYPE_CHECKING:
    from longtail.atlas.building.pipeline import Summary


@dataclass
class AtlasOptions:
    """The options that `build` and `evaluate` share."""

    target: Annotated[
        str | None, column("What items lead to, such as the products clicked. Lists go across.")
    ] = None
    user: Annotated[
        list[str] | None, column("The column of users. If repeated, the first with one counts.")
    ] = None
    no_user: Annotated[
        bool, switch("Take no column for users, and so apply no privacy rule.", "--no-user")
    ] = False
    anonymous: Annotated[
        list[str] | None, option("VALUE", "An id that is nobody, as NULL is. Repeat for more.")
    ] = None
    exclude_users: Annotated[
        list[Path] | None, option("FILE", "Ids whose baskets are left out. Repeat for more.")
    ] = None
    min_users: Annotated[int, number("The fewest users for anything to be stored.")] = 2
    time: Annotated[str | None, column("The column of times, to cut baskets at --gap.")] = None
    gap: Annotated[str, option("TIME", "A longer pause starts a new basket.")] = "30m"
    last: Annotated[
        str | None, option("TIME", "Keep so long, such as 30d, up to the log's last time.")
    ] = None
    label: Annotated[str | None, column("A column of names to show beside items.")] = None
    weight: Annotated[
        str | None, column("Numbers, or kinds of event, by which some rows count for more.")
    ] = None
    weights: Annotated[
        list[str] | None, option("KIND=N", "What a kind of event weighs: purchase=5,cart=2.")
    ] = None
    fold: Annotated[
        str, option("WHAT", "text merges spellings, none does not, and auto goes by --item's name.")
    ] = "auto"
    merge_typos: Annotated[
        bool, switch("Count each typo as the item that was meant.", "--merge-typos")
    ] = False
    block: Annotated[
        list[Path] | None, option("FILE", "Items or words to keep out. Repeat for more.")
    ] = None
    veto: Annotated[Path | None, option("FILE", "Spellings that are never merged or aliased.")] = (
        None
    )
    infer: Annotated[bool, switch("Back lists with neighbours' neighbours and shared words.")] = (
        True
    )
    min_count: Annotated[int, number("The fewest baskets for anything to be stored.")] = 2
    k: Annotated[int, number("Related items and patterns to store for each item.", "-k", "--k")] = (
        50
    )
    max_basket: Annotated[int, number("Leave out baskets with more items.")] = 2000


def _build_keywords(
    columns: BasketColumns, log: AtlasOptions, reading: ReadOptions
) -> dict[str, Any]:
    if log.user and log.no_user:
        raise OptionError("Pass --user or --no-user, not both.")
    options = keywords(columns, log, reading)
    options["user"] = False if options.pop("no_user") else log.user
    return options


def build(
    files: Files,
    columns: BasketColumns,
    log: AtlasOptions,
    reading: ReadOptions,
    machine: MachineOptions,
    output: Annotated[
        Path | None,
        option("FILE", "The atlas. By default, it is named after the log.", "-o", "--output"),
    ] = None,
    force: Annotated[
        bool, switch("Replace any file but an input, even by an empty atlas.", "--force")
    ] = False,
) -> None:
    """Turn a log into an atlas of related items.

    \b
      longtail build searches.csv -o searches.atlas
      longtail build orders.csv --basket InvoiceNo --item StockCode --label Description
      longtail build questions.csv --item Tags --split '[<>]'
      longtail build 'logs/*.csv' -o shop.atlas --last 30d --block words.txt
      longtail build clicks.csv --item query --target sku --label title
    """
    started, options = time.monotonic(), _build_keywords(columns, log, reading)
    path = output or _default_name(files[0])

    from longtail.atlas.building.options import open_job
    from longtail.atlas.building.pipeline import build_file

    job = open_job(files, needs_times=False, engine=machine.engine(), **options)
    summary = build_file(job, path, force=force, will_open=False)
    progress.end()
    _print_summary(summary, time.monotonic() - started)


def evaluate(
    files: Files,
    columns: BasketColumns,
    log: AtlasOptions,
    reading: ReadOptions,
    machine: MachineOptions,
    by: Annotated[str, option("WHAT", "Hold out by user, or by time.")] = "user",
    held_out: Annotated[str, option("SHARE", "The share to hold out.")] = "20%",
    n: Annotated[int, n_option("How many related items of each are scored.")] = 10,
    seed: Annotated[int, number("Another seed holds out other users.")] = 0,
    output: OutputFile = None,
) -> None:
    """Measure how well a log's atlas would predict baskets.

    It builds one from part of the log, and scores it on the rest, beside counts, popularity, and
    an atlas with no privacy floor.

    \b
      longtail evaluate searches.csv
      longtail evaluate searches.csv --by time --merge-typos
    """
    options = _build_keywords(columns, log, reading)
    options |= {"by": by, "held_out": held_out, "n": n, "seed": seed}
    deliver(lt.evaluate, files, engine=machine.engine(), output=output, **options)


def _default_name(log: Path) -> Path:
    """Name an atlas after its log: `searches.csv.gz` gives `searches.atlas`."""
    stem = log.name.partition(".")[0]
    if stem in ("", "-") or any(mark in stem for mark in "*?["):
        raise OptionError("Name the atlas with -o, such as -o searches.atlas.")
    return Path(f"{stem}.atlas")


def _print_summary(summary: "Summary", seconds: float) -> None:
    """Say what a build left out and stored, and suggest a command to try."""
    from longtail.tables.notes import plural

    path, info, item = summary
    if rare := info["items_seen"] - info["items"] - info["items_withheld"]:
        private = f" or from under {info['min_users']} users" if info["user"] else ""
        note(f"Left out {plural(rare, 'item')} in under {info['min_count']} baskets{private}")
    note(f"Privacy  {info['privacy']}")
    if guests := info["rows_without_user"]:
        note(f"         {plural(guests, 'row')} had no user.")
    if withheld := info["items_withheld"]:
        note(f"         {plural(withheld, 'item')} withheld as an address or a number.")
    nouns = {"items": "item", "related": "related item", "patterns": "pattern", "topics": "topic"}
    note(f"Found    {', '.join(plural(info[fact], noun) for fact, noun in nouns.items())}")
    if info["target"] and not info["related"]:
        note(
            f"         No pair is in {info['min_count']} rows. If none repeats, pass --min-count 1."
        )
    if info["merges"] or info["aliases"]:
        listing = shlex.join(["longtail", "spellings", str(path)])
        note(f"Spelling {info['merges']:,} merged, {info['aliases']:,} aliases: see {listing}")
    note(f"Wrote    {path} in {seconds:.1f} s")
    if item is not None:
        ending = ["--"] * str(item).startswith("-") + [str(item)]
        note(f"Try      {shlex.join(['longtail', 'related', str(path), *ending])}")
