"""`dedupe`: a cluster and a representative for each row."""

import logging
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from longtail.engine.base import Engine, Run
from longtail.engine.keywords import JobKeywords, split_keywords
from longtail.engine.limits import MOST_ROWS
from longtail.errors import TooLargeError
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Longs
from longtail.kernels.jit import kernel
from longtail.kernels.unionfind import flatten, unite
from longtail.signatures import Result, miner
from longtail.similarity.metrics.base import Metric
from longtail.similarity.metrics.registry import DEFAULT_METRIC
from longtail.similarity.options import (
    ExactColumns,
    Folding,
    GramLengths,
    MatchingSegments,
    MaxDistances,
    MetricNames,
    MinSimilarities,
    OnColumns,
    make_metrics,
    read_fold,
    why_no_pairs,
)
from longtail.similarity.records.cells import MatchColumns
from longtail.similarity.records.columns import NO_SCORE, Column
from longtail.similarity.records.inputs import JoinInput, name_added_columns, take_rows
from longtail.similarity.records.matches import score_column, score_names
from longtail.similarity.records.matching import RecordMatcher
from longtail.tables.spark import takes_spark
from longtail.tables.table import LINE
from longtail.tables.values import cells
from longtail.tables.values.items import as_list
from longtail.tables.writing import frames
from longtail.tables.writing.destination import Batches, Destination, as_frame

_ADDED = ("cluster", "representative")
_ROWS_AT_ONCE = 1 << 18


@miner
@takes_spark
def dedupe(
    source: Any,
    *,
    on: OnColumns = None,
    exact: ExactColumns = None,
    chain: bool = False,
    max_distance: MaxDistances = None,
    min_similarity: MinSimilarities = None,
    metric: MetricNames = DEFAULT_METRIC,
    q: GramLengths = None,
    fold: Folding = "none",
    matching_segments: MatchingSegments = None,
    **options: Unpack[JobKeywords],
) -> Result:
    """Put rows with similar text in clusters.

    Values are taken from the commonest on, and those with empty cells last. One that no
    representative matches becomes one, and every other joins the nearest representative before it.

    Args:
        source: A table, or strings: a list, a series or a file of lines.
        chain: Instead, join all rows that are linked by matches, however long the chain.

    Returns:
        The table, with `cluster`, the number from 0 of its representative's row;
        `representative`, that row's text in the first column of `on`; and its `distance` or
        `similarity` to that row, as in `fuzzy_join`. A frame keeps its index and its dtypes, and
        `cluster` is a position in the result, for `iloc`.

    Example:
        >>> found = lt.dedupe(["smyth", "smith", "smith", "jones"], max_distance=1)
        >>> found["representative"].to_pylist()
        ['smith', 'smith', 'smith', 'jones']
        >>> found["distance"].to_pylist()
        [1, 0, 0, 0]
    """
    reading, engine, output, stream = split_keywords(options)
    library = frames.library_of(source) if output is None and not stream else None
    opened = JoinInput.open(source, reading, on=as_list(on), exact=as_list(exact), library=library)
    metrics = make_metrics(
        opened.on, metric, max_distance=max_distance, min_similarity=min_similarity, q=q
    )
    ignored = read_fold(fold)
    destination = Destination(None if library else source, opened.source.paths, output, stream)
    found = destination.deliver(
        _batches(engine, opened, metrics, ignored, chain=chain, segments=matching_segments)
    )
    return _as_frame(found, opened, metrics) if library else found


def _as_frame(found: pa.Table, opened: JoinInput, metrics: list[Metric]) -> Any:
    """Make the caller's kind of frame. `found` has rows, clusters, their rows, and scores."""
    frame, position = opened.frame, _position_in_frame(opened)
    parts = [
        frames.rows_at(frame, found.column(0)),
        as_frame(found.select([1]), frame),
        as_frame(found.select([2]), frame)
        if position is None
        else frames.rows_at(frames.column_at(frame, position), found.column(2)),
        as_frame(found.select(range(3, found.num_columns)), frame),
    ]
    added = [*_ADDED, *score_names(metrics, opened.on)]
    return frames.side_by_side(parts, name_added_columns(list(frame.columns), added))


def _position_in_frame(opened: JoinInput) -> int | None:
    """Which of a frame's columns is the first of `on`. A nested field or a parameter is none."""
    if opened.frame is None:
        return None
    names = [LINE] if opened.on[0] == LINE and opened.frame.shape[1] == 1 else opened.frame.columns
    return next((at for at, name in enumerate(names) if str(name) == opened.on[0]), None)


def _batches(
    engine: Engine,
    opened: JoinInput,
    metrics: list[Metric],
    ignored: frozenset[str],
    *,
    chain: bool,
    segments: int | None,
) -> Batches:
    """Yield what the input carries into the result, with the added columns."""
    with engine.start() as run, run.compiling_ahead("similarity"):
        table = opened.read(run, metrics)
        (columns,) = MatchColumns.of_each([opened], [table], metrics, ignored)
        clusters, scores = _find_representatives(
            run, columns, metrics, chain=chain, segments=segments
        )
    if (clusters == np.arange(len(clusters))).all() and np.count_nonzero(columns.complete) > 1:
        reason = why_no_pairs(metrics, ignored, has_exact=bool(opened.exact))
        logging.getLogger("longtail").warning(f"Each row is its own cluster. {reason}")
    del columns  # Free the folded text before the result is made.
    rows = opened.carried(table)
    names = name_added_columns(rows.schema.names, [*_ADDED, *score_names(metrics, opened.on)])
    if opened.frame is None:
        shown = rows[opened.on[0]]
    elif _position_in_frame(opened) is None:
        shown = cells.plain(arrow.single(table[opened.on[0]]))
    else:
        shown = rows[0]
    for start in range(0, len(rows) + 1, _ROWS_AT_ONCE):
        some = clusters[start : start + _ROWS_AT_ONCE]
        added = [arrow.column(some), take_rows(shown, some)]
        added += [score_column(each[start : start + _ROWS_AT_ONCE]) for each in scores]
        yield pa.record_batch([*rows.slice(start, len(some)).columns, *added], names)


def _find_representatives(
    run: Run, columns: MatchColumns, metrics: list[Metric], *, chain: bool, segments: int | None
) -> tuple[Longs, list[Array]]:
    """Find each row's representative row, and their scores. Equal rows are matched only once."""
    codes, size = columns.row_codes()
    rows = np.flatnonzero(columns.complete)
    codes = codes[rows]
    counts, first_rows = np.bincount(codes, minlength=size), np.zeros(size, np.int64)
    first_rows[codes[::-1]] = rows[::-1]  # Backwards, as the last assignment stands.
    # Distinct values are numbered in the order in which they may lead: from the commonest, but the
    # fullest first, since a row with no name would match everybody in its city.
    order = np.flatnonzero(counts)
    empty = np.sum([arrow.flags(each.is_null())[first_rows[order]] for each in columns.fuzzy], 0)
    order = order[np.lexsort((first_rows[order], -counts[order], empty))]
    value_rows = first_rows[order]
    matcher = RecordMatcher.of_rows(run, metrics, columns, value_rows, segments=segments)
    if matcher.estimate > MOST_ROWS:
        raise TooLargeError(
            f"About {matcher.estimate:,.0f} pairs of different values match, which is too many to "
            "mean duplicates. Tighten the threshold, or add --exact."
        )
    representatives, gaps = np.arange(len(order)), np.full(len(order), np.inf)
    for found in matcher:
        if chain:
            _unite_pairs(found.left, found.right, representatives)
        else:
            _follow_nearest(found.left, found.right, found.gaps, representatives, gaps)
    flatten(representatives)
    numbers = np.empty(size, np.int64)
    numbers[order] = np.arange(len(order))
    values, clusters, scores = numbers[codes], np.arange(len(columns.fuzzy[0])), []
    clusters[rows] = value_rows[representatives][values]
    for column in matcher.columns:
        by_value = _scores_from(column, representatives)
        scores.append(np.full(len(clusters), NO_SCORE, by_value.dtype))
        scores[-1][rows] = by_value[values]
    return clusters, scores


def _scores_from(column: Column[Any], representatives: Longs) -> Array:
    """Score each value beside its representative. In a chain that may be past the threshold."""
    (filled,) = column.filled
    scores = np.where(filled & filled[representatives], column.best_score, NO_SCORE)
    members = np.flatnonzero((scores >= 0) & (representatives != np.arange(len(filled))))
    if len(members):
        scores[members] = column.scores(representatives[members], members, is_bounded=False)
    return scores


@kernel
def _follow_nearest(
    left: Longs, right: Longs, pair_gaps: Array, representatives: Longs, gaps: Array
) -> None:
    """Give each right value the nearest left one that is a representative.

    `representatives` and `gaps` are by value, and at first each value is its own. Pairs come in
    order, with `left < right`. So a value's fate is settled before it is first on the left.
    """
    for pair in range(len(left)):
        if representatives[left[pair]] == left[pair] and pair_gaps[pair] < gaps[right[pair]]:
            representatives[right[pair]], gaps[right[pair]] = left[pair], pair_gaps[pair]


@kernel
def _unite_pairs(left: Longs, right: Longs, representatives: Longs) -> None:
    """Merge the clusters of each pair, in a union-find forest."""
    for pair in range(len(left)):
        unite(representatives, left[pair], right[pair])
