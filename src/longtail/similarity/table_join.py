"""`fuzzy_join`: the rows of two tables whose text is similar."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import pyarrow as pa

from longtail.engine.base import Engine, Run
from longtail.engine.keywords import JobKeywords, split_keywords
from longtail.engine.limits import ResultLimit
from longtail.engine.listing import start_run
from longtail.errors import OptionError, one_of, whole_number
from longtail.signatures import Result, miner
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
from longtail.similarity.records.inputs import InputRoles, JoinInput, name_added_columns
from longtail.similarity.records.joining import (
    ONE_TO_ONE,
    JoinRequest,
    apply_how,
    held_pairs_limit,
    in_batches,
    joined_rows,
    match_tables,
    nearest_first,
    one_to_one,
)
from longtail.similarity.records.matches import Matches, no_matches, score_names
from longtail.similarity.records.matching import RecordMatcher
from longtail.similarity.sharding.budget import read_inputs
from longtail.tables import libraries
from longtail.tables.spark import takes_spark
from longtail.tables.values.items import as_list
from longtail.tables.writing import frames
from longtail.tables.writing.destination import Batches, Destination, as_frame, with_free_names

_ADVICE = "Tighten the threshold, add --exact, pass --keep best, or write the result with -o FILE"
_HELD_PAIR_BYTES = 100
#: So few rows of a result do not repay threads.
_FEW_ROWS = 1 << 15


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
        one_of("keep", keep, ("all", "best", ONE_TO_ONE))
    else:
        keep = whole_number("keep", int(keep) if isinstance(keep, str) else keep)
    reading, engine, output, stream = split_keywords(options)
    on, exact = as_list(on), as_list(exact)
    right_on, right_exact = as_list(right_on) or on, as_list(right_exact) or exact
    right_reading = replace(reading, encoding=right_encoding or reading.encoding)
    if (len(on), len(exact)) != (len(right_on), len(right_exact)):
        raise OptionError("--right-on and --right-exact need as many columns as --on and --exact.")
    library = libraries.library_of(left) if output is None and not stream else None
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
        needs_threshold=keep in ("all", ONE_TO_ONE),
    )
    # An anti join asks only whether a row has any match.
    best = 1 if keep == "best" or (how == "anti" and keep != ONE_TO_ONE) else keep
    request = JoinRequest(metrics, read_fold(fold), how, best, matching_segments)
    paths = [path for each in sides for path in each.source.paths]
    destination = Destination(None if library else left, paths, output, stream)
    found = destination.deliver(_batches(engine, sides, request, destination))
    return _as_frame(found, sides, request) if library else found


def _batches(
    engine: Engine, sides: list[JoinInput], request: JoinRequest, destination: Destination
) -> Batches:
    """Yield the result: first an empty batch for its schema, and then the rows."""
    with start_run(engine, destination, job="similarity") as run:
        tables, stored = read_inputs(run, sides, request.metrics)
        reason = why_no_pairs(request.metrics, request.ignored, has_exact=bool(sides[0].exact))
        limit = ResultLimit.of("rows", _ADVICE, run.memory, destination)
        if not stored:
            yield from _in_memory(run, sides, tables, request, limit, reason)
            return
        from longtail.similarity.sharding.join import join_shards
        from longtail.similarity.sharding.tables import shard_inputs

        inputs, job = shard_inputs(
            run, sides, stored, request.metrics, request.ignored, segments=request.segments
        )
        left, right = (each.carried for each in inputs)
        row_bytes = 8 + sum(
            _row_bytes(side, each.size, each.rows)
            for side, each in zip(sides, (left, right), strict=True)
        )
        names = _batch_names(left.head, right.head, sides[0], request)
        yield from join_shards(
            run,
            destination,
            inputs,
            job,
            request,
            names=names,
            foresee=lambda rows: limit.foresee(rows, rows * row_bytes),
            reason=reason,
        )


def _in_memory(
    run: Run,
    sides: list[JoinInput],
    tables: list[pa.Table],
    request: JoinRequest,
    limit: ResultLimit,
    reason: str,
) -> Batches:
    """Join tables that the driver holds. `reason` is what to say if no pair matches."""
    roles = [side.roles for side in sides]
    columns = MatchColumns.of_each(roles, tables, request.metrics, request.ignored, run)
    report_exact(sides[0].exact, columns)
    matcher = match_tables(
        run, request.metrics, columns, keep=request.most, segments=request.segments
    )
    left, right = map(InputRoles.carried, roles, tables)
    row_bytes = 8 + sum(
        _row_bytes(side, each.nbytes, len(each))
        for side, each in zip(sides, (left, right), strict=True)
    )
    if request.keep not in (ONE_TO_ONE, 1):
        limit.foresee(matcher.estimate, matcher.estimate * row_bytes)
    names = _batch_names(left, right, sides[0], request)
    as_rows = partial(joined_rows, left, right, names, request.how)
    yield as_rows(no_matches(request.metrics))
    kept = _apply_keep(run, matcher, request)
    if all(each.complete.any() for each in columns):  # Or the notes on the rows have said why.
        kept = _warn_if_none(kept, reason)

    def batches() -> Iterator[Matches]:
        rows = 0
        for found in apply_how(kept, no_matches(request.metrics), len(left), request.how):
            rows += len(found.left)
            limit.foresee(rows, rows * row_bytes)
            yield from in_batches(found)

    is_small = max(len(left), matcher.estimate) < _FEW_ROWS
    yield from (run.serial() if is_small else run).stream("Listing", as_rows, batches())


def _row_bytes(side: JoinInput, size: int, rows: int) -> float:
    """Estimate the bytes that one side adds to a row of the result, from those that it carries."""
    from_frame = 0 if side.frame is None else (side.source.size or 0) / (len(side.frame) + 1)
    return float(size / (rows + 1) + from_frame)


def _apply_keep(run: Run, matcher: RecordMatcher, request: JoinRequest) -> Iterator[Matches]:
    """Yield the matches that `keep` asks for, by left row and then the nearest first."""
    if request.keep != ONE_TO_ONE:
        yield from (nearest_first(found, request.most) for found in matcher)
        return
    limit = held_pairs_limit(run.memory)
    limit.foresee(matcher.estimate, matcher.estimate * _HELD_PAIR_BYTES)
    parts, rows = [no_matches(request.metrics)], 0
    for found in matcher:
        parts.append(found)
        rows += len(found.left)
        limit.foresee(rows, rows * _HELD_PAIR_BYTES)
    pairs = Matches.concatenate(parts)
    yield pairs.select(one_to_one(pairs.left, pairs.right, pairs.gaps))


def _warn_if_none(matches: Iterable[Matches], reason: str) -> Iterator[Matches]:
    """Pass the matches on. A left or an anti join has rows even if there are none."""
    pairs = 0
    for found in matches:
        pairs += len(found.left)
        yield found
    if not pairs:
        logging.getLogger("longtail").warning(reason)


def _column_names(
    left: list[Any], right: list[Any], on: list[str], request: JoinRequest
) -> list[Any]:
    """Name the result's columns: the left's, the right's, and the scores."""
    if request.how == "anti":
        return left
    scores = score_names(request.metrics, on)
    return name_added_columns(with_free_names(left, right, "_right"), scores)


def _batch_names(
    left: pa.RecordBatch, right: pa.RecordBatch, side: JoinInput, request: JoinRequest
) -> list[str]:
    """Name the columns of the batches. `_as_frame` takes a frame's apart by position."""
    if side.frame is None:
        return _column_names(left.schema.names, right.schema.names, side.on, request)
    scores = [str(at) for at in range(len(request.metrics))]
    return list(left.schema.names + (right.schema.names + scores) * (request.how != "anti"))


def _as_frame(found: pa.Table, sides: list[JoinInput], request: JoinRequest) -> Any:
    """Make the caller's kind of frame. `found` has left rows, what the right carried, scores."""
    left = frames.rows_at(sides[0].frame, found.column(0))
    if request.how == "anti":
        return left
    first_score = found.num_columns - len(request.metrics)
    if sides[1].frame is None:
        right = as_frame(found.select(range(1, first_score)), left, nullable=True)
    else:
        right = frames.rows_at(frames.with_index_as_columns(sides[1].frame), found.column(1))
    names = _column_names(list(left.columns), list(right.columns), sides[0].on, request)
    return frames.side_by_side([left, right, *found.columns[first_score:]], names)
