"""`dedupe`: a cluster and a representative for each row."""

import logging
from functools import partial
from typing import Any, Unpack

import pyarrow as pa

from longtail.engine.base import Engine, Run
from longtail.engine.keywords import JobKeywords, split_keywords
from longtail.engine.listing import start_run
from longtail.kernels import arrow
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
from longtail.similarity.records.cells import MatchColumns, report_exact
from longtail.similarity.records.clustering import (
    Clusters,
    check_pairs,
    choose_representatives,
    distinct_values,
    places_in,
    scores_from,
)
from longtail.similarity.records.inputs import InputRoles, JoinInput, name_added_columns, take_rows
from longtail.similarity.records.matches import score_column, score_names
from longtail.similarity.records.matching import RecordMatcher
from longtail.similarity.sharding.budget import read_inputs
from longtail.tables import libraries
from longtail.tables.spark import takes_spark
from longtail.tables.table import LINE
from longtail.tables.values import cells
from longtail.tables.values.items import as_list
from longtail.tables.writing import frames
from longtail.tables.writing.destination import Batches, Destination, as_frame

_ADDED = ("cluster", "representative")
_ROWS_AT_ONCE = 1 << 17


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
    library = libraries.library_of(source) if output is None and not stream else None
    opened = JoinInput.open(source, reading, on=as_list(on), exact=as_list(exact), library=library)
    metrics = make_metrics(
        opened.on, metric, max_distance=max_distance, min_similarity=min_similarity, q=q
    )
    ignored = read_fold(fold)
    destination = Destination(None if library else source, opened.source.paths, output, stream)
    found = destination.deliver(
        _batches(
            engine, opened, metrics, ignored, destination, chain=chain, segments=matching_segments
        )
    )
    return _as_frame(found, opened, metrics) if library else found


def _as_frame(found: pa.Table, opened: JoinInput, metrics: list[Metric]) -> Any:
    """Make the caller's kind of frame. `found` has rows, clusters, their rows, and scores."""
    frame, position = opened.frame, _position_in_frame(opened)
    parts = [
        frames.all_rows(frame)
        if len(found) == len(frame)
        else frames.rows_at(frame, found.column(0)),
        found.column(1),
        as_frame(found.select([2]), frame)
        if position is None
        else frames.cells_at(frame, position, found.column(2)),
        *found.columns[3:],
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
    destination: Destination,
    *,
    chain: bool,
    segments: int | None,
) -> Batches:
    """Yield what the input carries into the result, with the added columns."""
    added = [*_ADDED, *score_names(metrics, opened.on)]
    why = why_no_pairs(metrics, ignored, has_exact=bool(opened.exact))
    reason = f"Each row is its own cluster. {why}"
    show = partial(_shown, opened.roles, is_in_frame=_position_in_frame(opened) is not None)
    with start_run(engine, destination, job="similarity") as run:
        tables, stored = read_inputs(run, [opened], metrics)
        if stored:
            from longtail.similarity.sharding.dedupe import dedupe_shards
            from longtail.similarity.sharding.tables import shard_inputs

            (table,), job = shard_inputs(
                run, [opened], stored, metrics, ignored, segments=segments, show=show
            )
            names = name_added_columns(table.carried.head.schema.names, added)
            yield from dedupe_shards(
                run, destination, table, job, chain=chain, names=names, reason=reason
            )
            return
        (columns,) = MatchColumns.of_each([opened.roles], tables, metrics, ignored, run)
        report_exact(opened.exact, [columns])
        clusters = _find_clusters(run, columns, metrics, chain=chain, segments=segments)
        if clusters.are_all_apart():
            logging.getLogger("longtail").warning(reason)
        del columns  # Free the folded text before the result is made.
        rows = opened.roles.carried(tables[0])
        names, shown = name_added_columns(rows.schema.names, added), show(tables[0], rows)
        as_rows = partial(_list_rows, rows, shown, clusters, names)
        yield from run.stream("Listing", as_rows, range(0, len(rows) + 1, _ROWS_AT_ONCE))


def _list_rows(
    rows: pa.RecordBatch, shown: pa.Array, clusters: Clusters, names: list[str], start: int
) -> pa.RecordBatch:
    leaders, scores = clusters.of_rows(start, start + _ROWS_AT_ONCE)
    added = [arrow.column(leaders), take_rows(shown, leaders), *map(score_column, scores)]
    return pa.record_batch([*rows.slice(start, _ROWS_AT_ONCE).columns, *added], names)


def _shown(
    roles: InputRoles, table: pa.Table, carried: pa.RecordBatch, *, is_in_frame: bool
) -> pa.Array:
    """What stands for each row as a representative: its text, or its number in a frame."""
    if not roles.is_frame:
        return carried[roles.on[0]]
    return carried[0] if is_in_frame else cells.plain(arrow.single(table[roles.on[0]]))


def _find_clusters(
    run: Run, columns: MatchColumns, metrics: list[Metric], *, chain: bool, segments: int | None
) -> Clusters:
    """Find each value's representative, and their scores. Equal rows are matched only once."""
    distinct, codes = distinct_values(run, columns, columns.complete)
    order = distinct.reordered()
    first_rows = distinct.first_rows if order is None else distinct.first_rows[order]
    rows = None if order is None and len(first_rows) == len(codes) else first_rows
    matcher = RecordMatcher.of_rows(run, metrics, columns, rows, segments=segments)
    check_pairs(matcher.estimate)
    representatives = choose_representatives(matcher, len(first_rows), chain=chain)
    scores = [scores_from(run, column, representatives) for column in matcher.columns]
    places = None if order is None else places_in(order)
    return Clusters(codes, places, first_rows, representatives, scores)
