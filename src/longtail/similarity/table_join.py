"""`fuzzy_join`: the rows of two tables whose text is similar."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from longtail.engine.base import Engine, Run
from longtail.engine.keywords import JobKeywords, split_keywords
from longtail.engine.limits import ResultLimit
from longtail.errors import OptionError, one_of, whole_number
from longtail.kernels import arrow, ragged
from longtail.kernels.arrays import Flags, Longs
from longtail.kernels.jit import kernel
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
from longtail.similarity.records.inputs import JoinInput, name_added_columns
from longtail.similarity.records.matches import Matches, score_column, score_names
from longtail.similarity.records.matching import RecordMatcher
from longtail.similarity.searching.base import ranks_of
from longtail.tables.spark import takes_spark
from longtail.tables.values.items import as_list
from longtail.tables.writing import frames
from longtail.tables.writing.destination import Batches, Destination, as_frame, with_free_names

_ADVICE = "Tighten the threshold, add --exact, pass --keep best, or write the result with -o FILE"
_ONE_TO_ONE, _HELD_PAIR_BYTES = "one-to-one", 100
_ROWS_AT_ONCE = 1 << 16


@miner
@takes_spark
def fuzzy_join(
    left: Any,
    right: Any,
    *,
    on: OnColumns = None,
    right_on: str | Sequence[str] | None = None,
    exact: ExactColumns = None,
    right_exact: str | Sequence[str] | None = None,
    how: str = "inner",
    keep: str | int = "all",
    max_distance: MaxDistances = None,
    min_similarity: MinSimilarities = None,
    metric: MetricNames = DEFAULT_METRIC,
    q: GramLengths = None,
    fold: Folding = "none",
    matching_segments: MatchingSegments = None,
    right_encoding: str | None = None,
    **options: Unpack[JobKeywords],
) -> Result:
    """Join the rows of two tables whose text is similar.

    Args:
        left: A table, or strings: a list, a series or a file of lines.
        right: The table in which to find its rows' matches.
        right_on: The names of `on` in the right table, if those differ.
        right_exact: The names of `exact` in the right table, if those differ.
        how: "inner"; "left", which keeps unmatched left rows; or "anti", which keeps only those.
        keep: For each left row "all" matches, the "best", or the best N. "one-to-one" takes pairs
            from the nearest on, and uses no row twice. The best need no threshold.
        right_encoding: The right file's encoding, if it differs.

    Returns:
        The left table's columns, the right's (a clash ends in `_right`), and `distance` or
        `similarity`, which for several columns ends in each one's name and is null where a cell is
        empty. Rows are in the left table's order, and then the nearest first. An anti join has only
        the left's columns.
        In pandas each row has its left row's index, and the columns keep their dtypes.

    Example:
        >>> import pyarrow as pa
        >>> people = pa.table({"name": ["Zoë Smith", "Bo Li"]})
        >>> members = pa.table({"name": ["zoe smyth"]})
        >>> lt.fuzzy_join(people, members, on="name", max_distance=1, fold="all").to_pylist()
        [{'name': 'Zoë Smith', 'name_right': 'zoe smyth', 'distance': 1}]
    """
    one_of("how", how, ("inner", "left", "anti"))
    if isinstance(keep, str) and not keep.isdecimal():
        one_of("keep", keep, ("all", "best", _ONE_TO_ONE))
    else:
        keep = whole_number("keep", int(keep) if isinstance(keep, str) else keep)
    reading, engine, output, stream = split_keywords(options)
    on, exact = as_list(on), as_list(exact)
    right_on, right_exact = as_list(right_on) or on, as_list(right_exact) or exact
    right_reading = replace(reading, encoding=right_encoding or reading.encoding)
    if (len(on), len(exact)) != (len(right_on), len(right_exact)):
        raise OptionError("--right-on and --right-exact need as many columns as --on and --exact.")
    library = frames.library_of(left) if output is None and not stream else None
    sides = [
        JoinInput.open(left, reading, on=on, exact=exact, library=library),
        JoinInput.open(right, right_reading, on=right_on, exact=right_exact, library=library),
    ]
    metrics = make_metrics(
        sides[0].on,
        metric,
        max_distance=max_distance,
        min_similarity=min_similarity,
        q=q,
        needs_threshold=keep in ("all", _ONE_TO_ONE),
    )
    # An anti join asks only whether a row has any match.
    best = 1 if keep == "best" or (how == "anti" and keep != _ONE_TO_ONE) else keep
    request = _JoinRequest(metrics, read_fold(fold), how, best, matching_segments)
    paths = [path for each in sides for path in each.source.paths]
    destination = Destination(None if library else left, paths, output, stream)
    found = destination.deliver(_batches(engine, sides, request, destination))
    return _as_frame(found, sides, request) if library else found


@dataclass(frozen=True)
class _JoinRequest:
    """The caller's options, checked. `keep` is "all", "one-to-one" or a number."""

    metrics: list[Metric]
    ignored: frozenset[str]
    how: str
    keep: str | int
    segments: int | None


def _batches(
    engine: Engine, sides: list[JoinInput], request: _JoinRequest, destination: Destination
) -> Batches:
    """Yield the result: first an empty batch for its schema, and then the rows."""
    with engine.start() as run, run.compiling_ahead("similarity"):
        tables = [side.read(run, request.metrics) for side in sides]
        columns = MatchColumns.of_each(sides, tables, request.metrics, request.ignored)
        keep = request.keep if isinstance(request.keep, int) else None
        wanted = [each.complete for each in columns]
        if keep:
            wanted[1] &= _early_copies(columns[1], wanted[1], keep)
        matcher = RecordMatcher.of(
            run, request.metrics, columns, wanted, keep=keep, segments=request.segments
        )
        left, right = map(JoinInput.carried, sides, tables)
        row_bytes = 8 + sum(map(_row_bytes, sides, (left, right)))
        limit = ResultLimit.of("rows", _ADVICE, run.memory, destination)
        if request.keep != _ONE_TO_ONE and keep != 1:
            limit.foresee(matcher.estimate, matcher.estimate * row_bytes)
        if sides[0].frame is None:
            names = _column_names(left.schema.names, right.schema.names, sides[0].on, request)
        else:  # `_as_frame` names the columns.
            names = _placeholder_names(left, right, request)
        yield _as_batch(left, right, matcher.none(), names, request.how)
        rows = 0
        kept = _apply_keep(run, matcher, request, len(left), len(right))
        if all(each.any() for each in wanted):  # Otherwise the notes on the rows have said why.
            reason = why_no_pairs(request.metrics, request.ignored, has_exact=bool(sides[0].exact))
            kept = _warn_if_none(kept, reason)
        for found in _apply_how(kept, matcher.none(), len(left), request.how):
            rows += len(found.left)
            limit.foresee(rows, rows * row_bytes)
            for start in range(0, len(found.left), _ROWS_AT_ONCE):
                some = found.select(slice(start, start + _ROWS_AT_ONCE))
                yield _as_batch(left, right, some, names, request.how)


def _row_bytes(side: JoinInput, carried: pa.RecordBatch) -> float:
    """Estimate the bytes that one side adds to a row of the result."""
    from_frame = 0 if side.frame is None else (side.source.size or 0) / (len(side.frame) + 1)
    return float(carried.nbytes / (len(carried) + 1) + from_frame)


def _early_copies(columns: MatchColumns, complete: Flags, most: int) -> Flags:
    """Mark the first `most` of each set of equal rows. No later one can be among the best."""
    codes, size = columns.row_codes()
    starts, rows = ragged.group_by(np.where(complete, codes, np.uint32(size)), size + 1)
    early = np.empty(len(codes), np.bool_)
    early[rows] = np.arange(len(rows)) - np.repeat(starts[:-1], np.diff(starts)) < most
    return early


def _apply_keep(
    run: Run, matcher: RecordMatcher, request: _JoinRequest, left_rows: int, right_rows: int
) -> Iterator[Matches]:
    """Yield the matches that `keep` asks for, by left row and then the nearest first."""
    if request.keep != _ONE_TO_ONE:
        for found in matcher:
            order = np.lexsort((found.gaps, found.left))
            if isinstance(request.keep, int):
                order = order[ranks_of(found.left) < request.keep]
            yield found.select(order)
        return
    limit = ResultLimit("pairs to choose from", "Tighten the threshold, or add --exact", run.memory)
    limit.foresee(matcher.estimate, matcher.estimate * _HELD_PAIR_BYTES)
    parts, rows = [matcher.none()], 0
    for found in matcher:
        parts.append(found)
        rows += len(found.left)
        limit.foresee(rows, rows * _HELD_PAIR_BYTES)
    pairs = Matches.concatenate(parts)
    left_taken, right_taken, chosen = (
        np.zeros(size, np.bool_) for size in (left_rows, right_rows, rows)
    )
    order = np.argsort(pairs.gaps, kind="stable")
    _match_greedily(pairs.left, pairs.right, order, left_taken, right_taken, chosen)
    yield pairs.select(chosen)


def _warn_if_none(matches: Iterable[Matches], reason: str) -> Iterator[Matches]:
    """Pass the matches on. A left or an anti join has rows even if there are none."""
    pairs = 0
    for found in matches:
        pairs += len(found.left)
        yield found
    if not pairs:
        logging.getLogger("longtail").warning(reason)


def _apply_how(
    matches: Iterable[Matches], nothing: Matches, left_rows: int, how: str
) -> Iterator[Matches]:
    """Add or keep the left rows with no match, whose right row is -1, as `how` says."""
    done = 0
    # The last, empty batch brings out the rows that follow the last match.
    for found in itertools.chain(matches, [nothing]):
        if how == "inner":
            yield found
        elif len(found.left) or found is nothing:
            stop = left_rows if found is nothing else found.left[-1] + 1
            unmatched, done = np.setdiff1d(np.arange(done, stop), found.left), stop
            scores = [np.full(len(unmatched), -1, each.dtype) for each in found.scores]
            added = Matches(
                unmatched, np.full(len(unmatched), -1), np.zeros(len(unmatched)), scores
            )
            both = added if how == "anti" else Matches.concatenate([found, added])
            yield both.select(np.argsort(both.left, kind="stable"))


def _column_names(
    left: list[Any], right: list[Any], on: list[str], request: _JoinRequest
) -> list[Any]:
    """Name the result's columns: the left's, the right's, and the scores."""
    if request.how == "anti":
        return left
    scores = score_names(request.metrics, on)
    return name_added_columns(with_free_names(left, right, "_right"), scores)


def _placeholder_names(
    left: pa.RecordBatch, right: pa.RecordBatch, request: _JoinRequest
) -> list[str]:
    """Name the columns of a result that `_as_frame` will take apart by position."""
    scores = [str(at) for at in range(len(request.metrics))]
    return list(left.schema.names + (right.schema.names + scores) * (request.how != "anti"))


def _as_frame(found: pa.Table, sides: list[JoinInput], request: _JoinRequest) -> Any:
    """Make the caller's kind of frame. `found` has left rows, what the right carried, scores."""
    left = frames.rows_at(sides[0].frame, found.column(0))
    if request.how == "anti":
        return left
    first_score = found.num_columns - len(request.metrics)
    if sides[1].frame is None:
        right = as_frame(found.select(range(1, first_score)), left, nullable=True)
    else:
        right = frames.rows_at(frames.with_index_as_columns(sides[1].frame), found.column(1))
    scores = as_frame(found.select(range(first_score, found.num_columns)), left)
    names = _column_names(list(left.columns), list(right.columns), sides[0].on, request)
    return frames.side_by_side([left, right, scores], names)


def _as_batch(
    left: pa.RecordBatch, right: pa.RecordBatch, found: Matches, names: list[str], how: str
) -> pa.RecordBatch:
    columns = left.take(arrow.column(found.left)).columns
    if how != "anti":
        columns += right.take(pa.array(found.right, mask=found.right < 0)).columns
        columns += map(score_column, found.scores)
    return pa.record_batch(columns, names)


@kernel
def _match_greedily(
    left: Longs, right: Longs, order: Longs, left_taken: Flags, right_taken: Flags, chosen: Flags
) -> None:
    """Go through the pairs in `order`, and mark as `chosen` each whose rows are both still free.

    `left_taken` and `right_taken` are by row. All flags start as False.
    """
    for pair in order:
        if not (left_taken[left[pair]] or right_taken[right[pair]]):
            chosen[pair] = left_taken[left[pair]] = right_taken[right[pair]] = True
