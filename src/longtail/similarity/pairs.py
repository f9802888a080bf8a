"""The pairs of similar strings."""

from collections.abc import Sequence
from typing import Any, Unpack

import pyarrow as pa

from longtail.engine.base import Engine
from longtail.engine.keywords import JobKeywords, split_keywords
from longtail.engine.limits import Limit
from longtail.engine.whole import read_table
from longtail.kernels import arrow
from longtail.similarity.inputs import only_column
from longtail.similarity.matching import Columns, Matcher, Matches
from longtail.similarity.metrics import Metric
from longtail.tables import cells
from longtail.tables.folding import aspects
from longtail.tables.results import Batches, Destination, text_as_string
from longtail.tables.source import Source

_CURE = "Tighten the threshold, or write the result to a file with -o FILE (output= in Python)"
_PAIR_BYTES = 24


def similar(
    left: Any,
    right: Any = None,
    *,
    max_distance: int | None = None,
    min_similarity: float | str | None = None,
    metric: str = "levenshtein",
    q: int | None = None,
    on: str | None = None,
    fold: str | Sequence[str] = "none",
    text: bool = False,
    matching_segments: int | None = None,
    **options: Unpack[JobKeywords],
) -> Any:
    """Find every pair of similar strings, within one source or between two.

    Args:
        left: Strings: a list or series, a file of lines, or a table with a column `on`.
        right: The same, or None to compare `left` with itself.
        max_distance: The most edits.
        min_similarity: The least similarity: for edits, 1 − distance ÷ the longer length.
        metric: "levenshtein", "osa" (a swap is one edit), "hamming", "jaccard" or "cosine".
        q: For jaccard and cosine, compare sets of grams of this length instead of sets of words.
        on: The column of strings, if there are several.
        fold: What to ignore: any of "case", "accents", "blanks" and "punctuation", or "all".
        text: Add the two strings, as `left_text` and `right_text`.
        matching_segments: Pass-Join-K's K. By default it is chosen for each length from a sample.
        options: `engine`, `output` or `stream`, and the options for reading files.

    Returns:
        The columns `left` and `right`, which are row numbers from 0 in ascending order, and
        `distance` or `similarity`. In a self join, `left < right`. A null matches nothing.
    """
    chosen, ignored = Metric.of(metric, max_distance, min_similarity, q), aspects(fold)
    reading, engine, output, stream = split_keywords(options)
    given = [left] if right is None else [left, right]
    sources = [Source(each, reading, [on] if on else [], lines=on is None) for each in given]
    names = [only_column(each) if on is None else each.find(on) for each in sources]
    destination = Destination(
        left, [path for each in sources for path in each.paths], output, stream
    )
    batches = _batches(
        engine, sources, names, chosen, ignored, text, matching_segments, destination
    )
    return destination.deliver(batches)


def _batches(
    engine: Engine,
    sources: list[Source],
    names: list[str],
    metric: Metric,
    ignored: frozenset[str],
    with_text: bool,
    segments: int | None,
    destination: Destination,
) -> Batches:
    with engine.start() as run:
        tables = [
            read_table(run, source, [name]) for source, name in zip(sources, names, strict=True)
        ]
        columns = [Columns.of(table, table.column_names, [], ignored) for table in tables]
        matcher = Matcher(run, [metric], columns, [each.complete for each in columns], segments)
        texts = [
            cells.plain(arrow.single(table.column(0))).cast(cells.TEXT)
            for table in tables
            if with_text
        ]
        row_bytes = _PAIR_BYTES + 2 * max(
            (each.nbytes / (len(each) + 1) for each in texts), default=0
        )
        del tables, columns
        limit = Limit.of("pairs", _CURE, run.memory, destination)
        limit.foresee(matcher.estimate, matcher.estimate * row_bytes)
        yield _as_batch(Matches.none([metric]), metric, texts)
        rows = 0
        for found in matcher:
            rows += len(found.left)
            limit.foresee(rows, rows * row_bytes)
            yield _as_batch(found, metric, texts)


def _as_batch(found: Matches, metric: Metric, texts: list[pa.Array]) -> pa.RecordBatch:
    left, right = arrow.column(found.left), arrow.column(found.right)
    columns = {"left": left, "right": right, metric.column: arrow.column(found.scores[0])}
    if texts:
        columns |= {"left_text": texts[0].take(left), "right_text": texts[-1].take(right)}
    return text_as_string(columns)
