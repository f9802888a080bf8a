"""Asking an atlas what is related. Nothing here loads the compiler."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from longtail.atlas.lookup import grams, names, relating, resolving, suggesting
from longtail.atlas.lookup.answers import as_table, limit
from longtail.atlas.lookup.exporting import ExportMethods
from longtail.atlas.lookup.listed import UNKNOWN, WHY
from longtail.atlas.lookup.reader import AtlasReader, by_count
from longtail.atlas.lookup.topics import TopicMethods, read_topics
from longtail.errors import OptionError
from longtail.kernels import arrow
from longtail.kernels.arrays import Ragged, offsets_of
from longtail.signatures import FilePath
from longtail.tables.values.items import TARGET_MARK

_WHY = arrow.text(WHY).cast(pa.string())
#: What `load` makes, besides the tables.
_INDEXES = (
    *(resolving.spellings, resolving.aliases, resolving.labels, read_topics),
    *(names.whole_names, names.joined_names, names.words, grams.gram_index),
    relating.popularity_ranks,
)


class Atlas(TopicMethods, ExportMethods):
    """An atlas file, as it was when it was opened. Several threads may use one at once.

    The first look-up queries the file. Later ones load what they need into memory, and are fast.
    If the atlas has labels, every result has them in a last column. If it has targets, a column
    `role` follows, and `"target=TEXT"` asks for a target whose text is also an item's.

    Args:
        path: A file that `build` wrote.

    Example:
        >>> lt.build("examples/searches.csv", "searches.atlas").close()
        >>> with lt.Atlas("searches.atlas") as atlas:
        ...     atlas.info["items"]
        150
    """

    def __init__(self, path: FilePath) -> None:
        self.path = Path(path).expanduser()
        self._reader = AtlasReader(self.path)

    def __repr__(self) -> str:
        return f"Atlas({str(self.path)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the file, and free what was loaded. A `with` block does this at its end.

        Example:
            >>> atlas = lt.build("examples/searches.csv", "searches.atlas")
            >>> atlas.close()
        """
        self._reader.close()

    def load(self) -> Self:
        """Load everything into memory now, so that no look-up has to wait for it.

        Returns:
            The atlas itself.

        Example:
            >>> atlas = lt.build("examples/searches.csv", "searches.atlas")
            >>> atlas.load().top(1)["item"].to_pylist()
            ['apple']
        """
        self._reader.load(*_INDEXES)
        return self

    @property
    def info(self) -> dict[str, Any]:
        """How the atlas was built, its `privacy` rule, and what was read, skipped and found."""
        return dict(self._reader.facts)

    def related(
        self,
        items: object,
        n: int = 10,
        *,
        guess: bool = False,
        fill: bool = False,
        exclude: object = (),
        only: object = None,
        explain: bool = False,
    ) -> pa.Table:
        """The items that go best with an item, or with a whole basket of them.

        Args:
            items: An item or its label, or a list of them.
            n: How many to give.
            guess: Answer a text that is unknown, or has no list, from the stored items with the
                nearest names, and pass over a basket's unknown items.
            fill: Pad a short list with popular items.
            exclude: Items to leave out, before the list is cut to `n`.
            only: The only items that may be given. By default, any.
            explain: Add the column `why`: `together`, `neighbours`, `words`, `typo` or `popular`.

        Returns:
            The columns `item`, `score`, `count` and `inferred`, best first. `count` is the baskets
            that have both, or for a basket, the most with any one of its items, which is null if
            the atlas does not hold it. An item is `inferred` if it was guessed, pads the list, or
            was not seen often enough with what was given, and then `count` is 0.

        Example:
            >>> atlas = lt.build("examples/searches.csv", "searches.atlas")
            >>> atlas.related("tent", n=1).select(["item", "count"]).to_pylist()
            [{'item': 'sleeping bag', 'count': 18}]
            >>> atlas.related(["apple", "flour"], n=1)["item"].to_pylist()
            ['yeast']
            >>> atlas.related("red tent", n=1, guess=True, explain=True)["why"].to_pylist()
            ['words']
        """
        ids, scores, counts, reasons = relating.related(
            self._reader,
            items,
            n,
            guess=guess,
            fill=fill,
            exclude=exclude,
            only=only,
            explain=explain,
        )
        return self._table(
            ids,
            score=arrow.column(scores),
            count=arrow.with_nulls(counts.astype(np.int64), counts == UNKNOWN),
            inferred=arrow.mask(counts == 0),
            **({"why": _WHY.take(arrow.column(reasons))} if explain else {}),
        )

    def patterns(self, item: object, n: int | None = None) -> pa.Table:
        """The most frequent closed patterns that hold an item.

        Args:
            item: An item, another spelling of it, or its label.
            n: How many to give. By default, all that are stored.

        Returns:
            The columns `items` and `count`.

        Example:
            >>> atlas = lt.build("examples/searches.csv", "searches.atlas")
            >>> atlas.patterns("tent", n=2).to_pylist()
            [{'items': ['tent'], 'count': 55}, {'items': ['sleeping bag', 'tent'], 'count': 18}]
        """
        (ids,) = self._reader.list_of("item_patterns", self._id(item), limit("n", n))
        lengths, (members,) = self._reader.lists_of("pattern_items", ids)
        items, labels = self._lists(Ragged(offsets_of(lengths), members))
        counts = arrow.column(self._reader.counts("patterns", ids))
        return as_table({"items": items, "count": counts} | labels)

    def item(self, item: object) -> pa.Table:
        """An item's own row, as `top` would show it.

        Args:
            item: An item, another spelling of it, or its label.

        Returns:
            The columns `item` and `count`.

        Example:
            >>> atlas = lt.build("examples/searches.csv", "searches.atlas")
            >>> atlas.item("TENT").to_pylist()
            [{'item': 'tent', 'count': 55}]
        """
        return self._with_counts(np.array([self._id(item)]))

    def top(self, n: int = 10, *, offset: int = 0) -> pa.Table:
        """The items in most baskets.

        Args:
            n: How many to give.
            offset: How many to skip first.

        Returns:
            The columns `item` and `count`.

        Example:
            >>> atlas = lt.build("examples/searches.csv", "searches.atlas")
            >>> atlas.top(2).to_pydict()
            {'item': ['apple', 'iphone'], 'count': [308, 173]}
        """
        n, offset = limit("n", n), limit("offset", offset)
        if self._reader.in_memory:
            return self._with_counts(self._reader.cached(by_count)[offset : offset + n])
        text = "SELECT id FROM items ORDER BY count DESC, id LIMIT ? OFFSET ?"
        return self._with_counts(arrow.numbers(self._reader.query(text, n, offset)["id"], np.int32))

    def suggest(self, text: str, n: int = 10) -> pa.Table:
        """The items that someone who has typed a text may mean.

        First comes the item so named, then those that start so, then those that hold its words, in
        a row and then in any order, each from that of the most users. If there are none, come those
        that are one edit away. Labels count as names, and a typo leads to the item that was meant.

        Args:
            text: What has been typed so far.
            n: How many to give.

        Returns:
            The columns `item` and `count`.

        Example:
            >>> atlas = lt.build("examples/searches.csv", "searches.atlas")
            >>> atlas.suggest("slee")["item"].to_pylist()
            ['sleeping bag', 'sleeping mat']
        """
        if not isinstance(text, str):
            raise OptionError(f"Suggestions need text, not {text!r}.")
        n, self._reader.in_memory = limit("n", n), True
        return self._with_counts(suggesting.suggestions(self._reader, text, n, enough=n))

    def did_you_mean(self, item: object) -> str | None:
        """The item of which a stored item is probably a typo.

        Args:
            item: An item, another spelling of it, or its label.

        Returns:
            That item, or None. Only text has typos.

        Example:
            >>> atlas = lt.build("examples/searches.csv", "searches.atlas")
            >>> atlas.did_you_mean("pushcair")
            'pushchair'
        """
        meant = resolving.meant_by(self._reader, resolving.find(self._reader, item))
        return None if meant is None else self._reader.values("item", np.array([meant]))[0]

    def spellings(self) -> pa.Table:
        """Every merge and alias.

        Returns:
            The columns `spelling`, its `count`, the `item` meant, `kind` and `merged`.

        Example:
            >>> atlas = lt.build("examples/searches.csv", "searches.atlas")
            >>> atlas.spellings()["spelling"].to_pylist()
            ['dscaler', 'pushcair', 'runing socks']
        """
        text = """SELECT ltrim(spelling, ?) AS spelling, spellings.count, item, kind, merged
            FROM spellings JOIN items ON id = item_id ORDER BY spellings.count DESC, spelling"""
        return pa.Table.from_batches([self._reader.query(text, TARGET_MARK)])
