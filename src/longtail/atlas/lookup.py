"""Asking an atlas what is related. Nothing here loads the compiler."""

import os
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from longtail.atlas.rows import Rows
from longtail.errors import OptionError, UnknownItemError, whole_number
from longtail.kernels import arrow
from longtail.tables.folding import fold
from longtail.tables.items import as_list, as_type

_MOST_NAMED = 5


class Atlas:
    """An atlas file, as it was when it was opened. Several threads may use one at once.

    The first look-up queries the file. The second loads it into memory, and later ones are fast.
    If the atlas has labels, every result has them in a last column.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self._rows = Rows(self.path)
        self._asked = False

    def __repr__(self) -> str:
        return f"Atlas({str(self.path)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._rows.close()

    @property
    def info(self) -> dict[str, Any]:
        """How the atlas was built, and what was read, skipped and found."""
        return dict(self._rows.facts)

    def related(self, items: Any, n: int = 10) -> pa.Table:
        """The `n` items that go best with an item, or with a list of them.

        Returns:
            The columns `item`, `score` and `count`, best first. `count` is the baskets that have
            both. For a list, scores are added and `count` is the highest with any one of them.
        """
        n = whole_number("n", n, least=0)
        given = self._ids(as_list(items) if items is not None else [None])
        rows = self._rows.of("related", given)
        others = arrow.numbers(rows["related_id"], np.int32)
        scores = arrow.numbers(rows["score"], np.float64)
        counts = arrow.numbers(rows["count"], np.int64)
        if len(given) > 1:
            others, scores, counts = _merged(given, others, scores, counts)
        columns = {"score": arrow.column(scores[:n]), "count": arrow.column(counts[:n])}
        return self._with_items(self._rows.of("items", others[:n]), columns)

    def patterns(self, item: Any, n: int | None = None) -> pa.Table:
        """The item's most frequent closed patterns, or the first `n`: `items` and `count`."""
        n = None if n is None else whole_number("n", n, least=0)
        links = self._rows.of("item_patterns", self._ids([item]))
        patterns = self._rows.of("patterns", arrow.numbers(links["pattern_id"], np.int64)[:n])
        lists = patterns["item_ids"]
        members = self._rows.of("items", arrow.numbers(lists.values, np.int32))
        offsets = arrow.numbers(lists.offsets, np.int32) if len(lists) else np.zeros(1, np.int32)
        columns = {"items": arrow.list_column(offsets, members["item"]), "count": patterns["count"]}
        if self._rows.facts["label"]:
            columns["labels"] = arrow.list_column(offsets, members["label"])
        return pa.Table.from_arrays(list(columns.values()), list(columns))

    def top(self, n: int = 10) -> pa.Table:
        """The `n` items in most baskets: `item` and `count`."""
        n = whole_number("n", n, least=0)
        items = self._rows.query("FROM items ORDER BY count DESC, id LIMIT ?", min(n, 2**31))
        return self._with_items(items, {"count": items["count"]})

    def _with_items(self, items: pa.RecordBatch, columns: dict[str, pa.Array]) -> pa.Table:
        columns = {"item": items["item"]} | columns
        if self._rows.facts["label"]:
            columns["label"] = items["label"]
        return pa.Table.from_arrays(list(columns.values()), list(columns))

    def _ids(self, items: list[Any]) -> list[int]:
        if not items:
            raise OptionError("Name at least one item.")
        self._rows.in_memory, self._asked = self._asked, True
        return sorted({self._id(item) for item in items})

    def _id(self, item: Any) -> int:
        key = as_type(item, self._rows.key_type)
        found = None if key is None else self._rows.id_of(key)
        if found is None and isinstance(key, str):
            tidy = (
                fold(arrow.text([key]))[0].as_py()
                if self._rows.facts["fold"] == "text"
                else key.strip()
            )
            found = self._rows.id_of(tidy) if tidy != key else None
        if found is None and self._rows.facts["label"] and isinstance(item, str):
            found = self._labelled(item)
        if found is None:
            facts = self._rows.facts
            rule = f"in at least {facts['min_count']} baskets"
            rule += ", from at least 2 users" if facts["user"] else ""
            raise UnknownItemError(f"{item!r} is not in the atlas, which holds the items {rule}.")
        return found

    def _labelled(self, label: str) -> int | None:
        found = self._rows.query(
            "SELECT id, item FROM items WHERE lower(label) = lower(?) ORDER BY count DESC, id",
            label.strip().encode(errors="replace").decode(),
        )
        if len(found) > 1:
            named = ", ".join(map(repr, found["item"][:_MOST_NAMED].to_pylist()))
            raise OptionError(f"{len(found)} items have the label {label!r}. Ask for one: {named}.")
        return found["id"][0].as_py() if len(found) else None


def _merged(
    given: list[int], others: np.ndarray, scores: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Merge several items' lists into one, without those items."""
    distinct, at = np.unique(others, return_inverse=True)
    totals, highest = np.zeros(len(distinct)), np.zeros(len(distinct), np.int64)
    np.add.at(totals, at, scores)
    np.maximum.at(highest, at, counts)
    order = np.argsort(-totals, kind="stable")
    order = order[~np.isin(distinct[order], given)]
    return distinct[order], totals[order], highest[order]
