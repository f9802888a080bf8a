"""The commands that look things up in an atlas."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

import longtail as lt
from longtail.cli.options import OutputFile, n_option, number, option, switch
from longtail.cli.output import output_keywords, show, show_or_write
from longtail.cli.progress import progress
from longtail.cli.terminal import note
from longtail.errors import OptionError, UnknownItemError

AtlasFile = Annotated[Path, Argument(metavar="ATLAS", help="A file that `longtail build` wrote.")]
RowCount = Annotated[int, n_option("How many to show.")]
OptionalRowCount = Annotated[int | None, n_option("How many to show. By default, all.")]


def related(
    atlas: AtlasFile,
    items: Annotated[
        list[str], Argument(metavar="ITEM...", help="An item or its label; or several.")
    ],
    n: RowCount = 10,
    guess: Annotated[
        bool, switch("Answer an unknown text from the nearest stored items.", "--guess")
    ] = False,
    fill: Annotated[bool, switch("Pad a short list with popular items.", "--fill")] = False,
    exclude: Annotated[
        list[str] | None, option("ITEM", "Leave this item out. Repeat for more.")
    ] = None,
    only: Annotated[
        list[str] | None, option("ITEM", "Give no item but this. Repeat for more.")
    ] = None,
    explain: Annotated[bool, switch("Show why each item is listed.", "--explain")] = False,
    output: OutputFile = None,
) -> None:
    """Show the items that go with an item, or with a basket.

    \b
      longtail related searches.atlas "apple"
      longtail related searches.atlas "apple" "flour" -n 5
      longtail related searches.atlas "red tent" --guess --explain
    """
    with lt.Atlas(atlas) as opened:
        table = opened.related(
            items, n, guess=guess, fill=fill, exclude=exclude, only=only or None, explain=explain
        )
        known = _note_unknown_and_typos(opened, items) if guess or opened.info["aliases"] else items
    if n and not len(table):
        note(_why_empty(known, is_filtered=bool(exclude or only)))
    show_or_write(table, output, atlas)


def _note_unknown_and_typos(atlas: "lt.Atlas", items: list[str]) -> list[str]:
    """Say which items are unknown or typos, and return the known ones."""
    known, unknown = [], []
    for item in items:
        try:
            meant = atlas.did_you_mean(item)
        except UnknownItemError:
            unknown.append(item)
            continue
        known.append(item)
        if meant is not None:
            note(f"{item!r} looks like a typo. Did you mean {meant!r}?")
    if unknown:
        outcome = "passed over" if known else "guessed at"
        note(f"Not in the atlas, and so {outcome}: {', '.join(map(repr, unknown))}.")
    return known


def _why_empty(known: list[str], *, is_filtered: bool) -> str:
    if is_filtered:
        return "Nothing was found that --exclude and --only allow."
    if not known:
        return "No stored item has a name near enough."
    return "The atlas has that, but nothing went with it often enough to be stored."


def patterns(
    atlas: AtlasFile,
    item: Annotated[str, Argument(metavar="ITEM", help="An item, or its label.")],
    n: OptionalRowCount = None,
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
    text: Annotated[
        str, Argument(metavar="TEXT", help="How some words of an item or a label start.")
    ],
    n: RowCount = 10,
    output: OutputFile = None,
) -> None:
    """Find items by how their words start, or by a near spelling.

    \b
      longtail suggest searches.atlas "sleep"
    """
    with lt.Atlas(atlas) as opened:
        show_or_write(opened.suggest(text, n), output, atlas)


def spellings(atlas: AtlasFile, output: OutputFile = None) -> None:
    """List the spellings that were merged, or taken for typos.

    \b
      longtail spellings searches.atlas -o spellings.csv
    """
    with lt.Atlas(atlas) as opened:
        show_or_write(opened.spellings(), output, atlas)


def topics(
    atlas: AtlasFile,
    topic: Annotated[int | None, number("Show the items of the topic with this number.")] = None,
    item: Annotated[str | None, option("ITEM", "Show the items of this item's topic.")] = None,
    n: OptionalRowCount = None,
    output: OutputFile = None,
) -> None:
    """Show the groups of related items, or the items of one.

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


def info(atlas: AtlasFile, output: OutputFile = None) -> None:
    """Show how an atlas was built, and its privacy rule.

    \b
      longtail info searches.atlas
    """
    import pyarrow as pa

    with lt.Atlas(atlas) as opened:
        facts = opened.info
    values = [each if isinstance(each, str) else json.dumps(each) for each in facts.values()]
    show_or_write(pa.table({"name": list(facts), "value": values}), output, atlas)


def export(
    atlas: AtlasFile,
    n: Annotated[int | None, n_option("How many for each item. By default, all.")] = None,
    grouped: Annotated[
        bool, switch("Write one row for each item, with its whole list.", "--grouped")
    ] = False,
    output: OutputFile = None,
) -> None:
    """Write every item's related items as one table.

    \b
      longtail export searches.atlas -o related.parquet
      longtail export searches.atlas --grouped -n 10 -o related.jsonl
    """
    with lt.Atlas(atlas) as opened:
        progress("Writing")
        show(opened.export(n=n, grouped=grouped, **output_keywords(output)))
