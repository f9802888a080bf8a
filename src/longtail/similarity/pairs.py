"""`similar`: the pairs of similar strings."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

import pyarrow as pa

from longtail.engine.base import Block, Engine
from longtail.engine.keywords import JobKeywords, split_keywords
from longtail.engine.limits import ResultLimit
from longtail.engine.listing import list_rows, start_run
from longtail.kernels import arrow
from longtail.signatures import Result, miner
from longtail.similarity.job.join import Join, UnsortedPairs
from longtail.similarity.metrics.base import Metric, PartitionedMetric
from longtail.similarity.metrics.registry import DEFAULT_METRIC
from longtail.similarity.options import (
    Folding,
    GramLength,
    MatchingSegments,
    MaxDistance,
    MetricName,
    MinSimilarity,
    OnColumn,
    make_metric,
    read_fold,
    why_no_pairs,
)
from longtail.similarity.records.cells import read_cells
from longtail.similarity.records.inputs import open_column
from longtail.similarity.records.loading import NO_DETAILS, PairOptions, RowDetails, load_columns
from longtail.similarity.searching.base import ScoredPairs
from longtail.tables.notes import explain_if_empty
from longtail.tables.source import Source
from longtail.tables.spark import takes_spark
from longtail.tables.writing.destination import Batches, Destination, text_as_string

_ADVICE = "Tighten the threshold, or write the result to a file with -o FILE (output= in Python)"
_PAIR_BYTES = 24


@miner
@takes_spark
def similar(
    left: Any,
    right: Any = None,
    *,
    max_distance: MaxDistance = None,
    min_similarity: MinSimilarity = None,
    metric: MetricName = DEFAULT_METRIC,
    q: GramLength = None,
    on: OnColumn = None,
    fold: Folding = "none",
    text: bool = False,
    matching_segments: MatchingSegments = None,
    **options: Unpack[JobKeywords],
) -> Result:
    """Find every pair of similar strings, within one source or between two.

    Args:
        left: Strings: a list or series, a file of lines, or a table with a column `on`.
        right: The same, or None to compare `left` with itself.
        text: Add the two strings, as `left_text` and `right_text`.

    Returns:
        The columns `left` and `right`, which are row numbers from 0 in ascending order, and
        `distance` or `similarity`. In a self join, `left < right`. A null matches nothing.
        The numbers are positions in the source, for `iloc`, whatever its index and `where` are.

    Example:
        >>> lt.similar(["smith", "jones", "smyth"], max_distance=1).to_pylist()
        [{'left': 0, 'right': 2, 'distance': 1}]
    """
    chosen = make_metric(metric, max_distance=max_distance, min_similarity=min_similarity, q=q)
    ignored = read_fold(fold)
    reading, engine, output, stream = split_keywords(options)
    given = [left] if right is None else [left, right]
    sources, names = zip(*(open_column(each, reading, on) for each in given), strict=True)
    destination = Destination(
        left, [path for each in sources for path in each.paths], output, stream
    )
    if isinstance(chosen, PartitionedMetric):
        request = PairOptions(chosen, ignored, with_text=text)
        batches = _by_lengths(engine, sources, names, request, matching_segments, destination)
    else:
        batches = _by_rows(engine, sources, names, chosen, ignored, destination, with_text=text)
    return destination.deliver(batches)


def _by_lengths(
    engine: Engine,
    sources: Sequence[Source],
    names: Sequence[str],
    request: PairOptions,
    segments: int | None,
    destination: Destination,
) -> Batches:
    """Plan the join, refuse a result that would be too large, and then yield its rows."""
    with start_run(engine, destination, job="similarity") as run:
        alphabet_size, sides = load_columns(run, request, sources, names)
        right = sides[1].stored if len(sides) > 1 else None
        join = Join(
            run,
            request.metric,
            sides[0].stored,
            right,
            alphabet_size=alphabet_size,
            segments=segments,
        )
        text_bytes = max(details.size / (stored.rows + 1) for stored, details in sides)
        row_bytes = _PAIR_BYTES + 2 * text_bytes * request.with_text
        limit = ResultLimit.of("pairs", _ADVICE, run.memory, destination)
        limit.foresee(join.estimate, join.estimate * row_bytes)
        rows = list_rows(
            run,
            destination,
            _as_batch(
                request.metric,
                ScoredPairs.none(request.metric),
                [NO_DETAILS.texts] * request.with_text,
            ),
            partial(_list_pairs, request, [details for _, details in sides]),
            join.find(),
            lambda pairs, _: limit.foresee(pairs, pairs * row_bytes),
        )
        reason = why_no_pairs([request.metric], request.ignored, has_exact=False)
        # If a side has no strings, the notes on its rows have said why.
        has_strings = all(len(stored.partitions) for stored, _ in sides)
        yield from explain_if_empty(rows, lambda: reason if has_strings else None)


def _by_rows(
    engine: Engine,
    sources: Sequence[Source],
    names: Sequence[str],
    metric: Metric,
    ignored: frozenset[str],
    destination: Destination,
    *,
    with_text: bool,
) -> Batches:
    """As `_by_lengths`, for a metric whose index is searched a row at a time."""
    from longtail.similarity.records.columns import Scope
    from longtail.similarity.records.families import make_column

    with start_run(engine, destination, job="similarity") as run:
        read = [
            read_cells(run, *each, metric, ignored) for each in zip(sources, names, strict=True)
        ]
        column = make_column(run, metric, [cells for cells, _ in read])
        left, right = column.filled[0], column.filled[-1]
        search = column.search(Scope(run, left, right, is_self=len(read) == 1))
        texts = [text if with_text else text[:0] for _, text in read]
        row_bytes = _PAIR_BYTES + 2 * max(text.nbytes / (len(text) + 1) for text in texts)
        limit = ResultLimit.of("pairs", _ADVICE, run.memory, destination)
        limit.foresee(search.estimate, search.estimate * row_bytes)
        as_rows = partial(_list_scored, metric, run.store.share(texts * with_text))
        rows = list_rows(
            run,
            destination,
            as_rows(ScoredPairs.none(metric))[0],
            as_rows,
            (found for found in search.pairs() if len(found.left)),
            lambda pairs, _: limit.foresee(pairs, pairs * row_bytes),
        )
        reason = why_no_pairs([metric], ignored, has_exact=False)
        yield from explain_if_empty(rows, lambda: reason if left.any() and right.any() else None)


def _list_pairs(
    request: PairOptions, details: list[Block[RowDetails]], pairs: UnsortedPairs
) -> list[pa.RecordBatch]:
    """The reduce task: sort some pairs, and make rows of them."""
    found, metric, left, right = pairs.sort(), request.metric, details[0].get(), details[-1].get()
    if metric.max_distance is None:
        lengths = left.lengths[found.left], right.lengths[found.right]
        found = found._replace(scores=metric.similarities(found.scores, *lengths))
    return [_as_batch(metric, found, [left.texts, right.texts] * request.with_text)]


def _list_scored(
    metric: Metric, texts: Block[list[pa.Array]], found: ScoredPairs
) -> list[pa.RecordBatch]:
    return [_as_batch(metric, found, texts.get())]


def _as_batch(metric: Metric, found: ScoredPairs, texts: list[pa.Array]) -> pa.RecordBatch:
    """Make rows of pairs. `texts` has the strings of each side, if they are to be shown."""
    rows = {"left": arrow.column(found.left), "right": arrow.column(found.right)}
    columns = rows | {metric.column: arrow.column(found.scores)}
    if texts:
        columns["left_text"] = texts[0].take(rows["left"])
        columns["right_text"] = texts[-1].take(rows["right"])
    return text_as_string(columns)
