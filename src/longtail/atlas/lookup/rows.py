"""Answers as plain rows, for a server, which would only take a table apart again."""

from pathlib import Path
from typing import Any

from longtail.atlas.lookup import relating, resolving, suggesting
from longtail.atlas.lookup.atlas import Atlas
from longtail.atlas.lookup.listed import UNKNOWN, WHY
from longtail.atlas.lookup.reader import AtlasReader
from longtail.atlas.lookup.topics import read_topics
from longtail.kernels.arrays import Array

Rows = list[dict[str, Any]]


def load_for_serving(path: Path) -> Atlas:
    """A loaded atlas, for which DuckDB keeps no threads.

    They would take the cores on which requests are answered meanwhile. And a forked process, which
    does not have them, would wait for them for ever when it frees the atlas.
    """
    atlas = Atlas(path)
    atlas._reader.use_one_thread()
    return atlas.load()


def related_rows(atlas: Atlas, items: object, n: int = 10, **options: Any) -> Rows:
    """The rows of `atlas.related(items, n, **options)`."""
    reader = atlas._reader
    ids, scores, counts, reasons = relating.related(reader, items, n, **options)
    rows = _scored(reader, ids, scores, counts)
    for row in rows:
        if row["count"] == UNKNOWN:
            row["count"] = None
    if options.get("explain"):
        for row, reason in zip(rows, reasons.tolist(), strict=True):
            row["why"] = WHY[reason]
    return _with_labels(reader, ids, rows)


def stored_rows(atlas: Atlas, item: str, n: int) -> Rows:
    """The rows of `atlas.related(item, n)`: the commonest question, which needs no other step."""
    reader = atlas._reader
    ids, scores, counts, _ = reader.list_of("related", resolving.find(reader, item), n)
    return _with_labels(reader, ids, _scored(reader, ids, scores, counts))


def suggested_rows(atlas: Atlas, text: str, n: int = 10) -> Rows:
    """The rows of `atlas.suggest(text, n)`."""
    reader = atlas._reader
    ids = suggesting.suggestions(reader, text, n, enough=n)
    columns = zip(reader.values("item", ids), reader.counts("items", ids).tolist(), strict=True)
    return _with_labels(reader, ids, [{"item": item, "count": count} for item, count in columns])


def topic_size(atlas: Atlas, topic: int) -> int:
    """`len(atlas.topic(topic))`, for a topic that there is."""
    offsets = atlas._reader.cached(read_topics).members.offsets
    return int(offsets.item(topic) - offsets.item(topic - 1))


def _scored(reader: AtlasReader, ids: Array, scores: Array, counts: Array) -> Rows:
    columns = zip(reader.values("item", ids), scores.tolist(), counts.tolist(), strict=True)
    return [
        {"item": item, "score": score, "count": count, "inferred": not count}
        for item, score, count in columns
    ]


def _with_labels(reader: AtlasReader, ids: Array, rows: Rows) -> Rows:
    for column in reader.described[1:]:
        for row, value in zip(rows, reader.values(column, ids), strict=True):
            row[column] = value
    return rows
