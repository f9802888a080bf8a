"""Taking rows through the stages of a pattern: all at once, or depth first and in parts."""

import functools
from collections.abc import Iterable, Iterator

import numpy as np

from longtail.graph.query import plan
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.evaluator import constant, holds
from longtail.graph.query.match.cache import patterns_of
from longtail.graph.query.match.constraints import Comparison
from longtail.graph.query.match.expansion import expand
from longtail.graph.query.match.pacing import Pace, Sieve
from longtail.graph.query.match.paths import expand_paths, expand_paths_in_parts, is_breadth_first
from longtail.graph.query.match.scans import scan_vertices
from longtail.graph.query.match.stages import ExpandStage, PathStage, ScanStage, Stage
from longtail.graph.query.match.stepwise import StepwiseStage, WorthMerging
from longtail.graph.query.values.batches import RowBatch, stack
from longtail.graph.query.values.columns import Broadcast, Elements, materialize
from longtail.graph.query.values.grouping import origin_groups, slice_rows
from longtail.graph.query.values.objects import EvaluationError, Vertex, describe


def match_pattern(step: plan.Match, rows: RowBatch, context: QueryContext) -> RowBatch:
    """Extend each row with every match of the pattern, or as many as later steps read."""
    if step.most is None or not rows.count:
        try:
            parts = _all_matches(step, rows, context)
        except WorthMerging:  # `patterns_of` now gives the stages that run in FLASH.
            parts = _all_matches(step, rows, context)
        return stack(parts) if parts else rows.take(np.arange(0))
    most, parts, size = constant(step.most, context), [], 0
    lacking = np.full(rows.origin_count, most)  # By outer row.
    asking = slice(None) if rows.origins is None else rows.origins

    def sieve(some: RowBatch) -> RowBatch:
        return some.where(lacking[some.origins] > 0)

    for part in match_in_parts(step, rows, context, sieve if rows.origin_count > 1 else None):
        part = sieve(part) if rows.origin_count > 1 else part
        parts.append(part := slice_rows(part, 0, most, is_from_end=False))
        context.check_size(size := size + part.size)
        lacking -= np.minimum(origin_groups(part).totals(part.weights_or_ones()), lacking)
        if not lacking[asking].any():
            break
    return stack(parts) if parts else rows.take(np.arange(0))


def match_in_parts(
    step: plan.Match, rows: RowBatch, context: QueryContext, sieve: Sieve | None = None
) -> Iterator[RowBatch]:
    """Yield all the matches lazily, depth first, in growing parts. `step.most` is not heeded.

    The `sieve` sees rows before they are extended, and may drop those of outer rows that have
    enough matches.
    """
    pace, (rows, constants) = Pace(), _without_constants(step, rows)
    for pattern in patterns_of(step, context, is_ordered=rows.is_ordered) if rows.count else ():
        if stages := pattern.stages(rows, context):
            for part in _depth_first(stages, rows, context, pace, sieve):
                yield _finished(step, part, constants)


def _all_matches(step: plan.Match, rows: RowBatch, context: QueryContext) -> list[RowBatch]:
    """The matches of each of the step's patterns, with all rows going through a stage together."""
    parts, (rows, constants) = [], _without_constants(step, rows)
    for pattern in patterns_of(step, context, is_ordered=rows.is_ordered) if rows.count else ():
        found, stages = rows, pattern.stages(rows, context)
        for stage in stages or ():
            if not found.count:
                break
            found = _checked(stage, _extended(stage, found, context, in_parts=False), context)
        else:
            parts += [_finished(step, found, constants)] if stages else []
    return parts


def _without_constants(step: plan.Match, rows: RowBatch) -> tuple[RowBatch, dict[str, Broadcast]]:
    """Set constant columns aside, so that they do not keep rows from being merged."""
    same: dict[str, Broadcast] = {}
    for name, column in rows.columns.items():
        if type(column) is Broadcast and name not in step.reads:
            same[name] = column
    rows = rows.only(rows.columns.keys() - same.keys()) if same else rows
    return _with_vertices(rows, step.bound) if step.bound else rows, same


def _finished(step: plan.Match, rows: RowBatch, constants: dict[str, Broadcast]) -> RowBatch:
    """Matches as later steps take them, with the columns that were set aside."""
    rows = rows.unweighted() if step.is_set else rows
    if not constants:
        return rows
    return rows.with_columns({k: Broadcast(c.value, rows.count) for k, c in constants.items()})


def _with_vertices(rows: RowBatch, names: plan.Names) -> RowBatch:
    """Drop the rows in which one of these variables is null. The rest must be vertices."""
    for name in sorted(names):
        column = materialize(rows[name])
        others = () if getattr(column, "domain", None) is Vertex else column.values()
        if odd := [each for each in others if not isinstance(each, Vertex | None)]:
            raise EvaluationError(
                f"edges can be followed only from a vertex, not {describe(odd[0])}."
            )
        rows = rows.with_columns({name: column}).where(~column.nulls())
    return rows


def _depth_first(
    stages: list[Stage], rows: RowBatch, context: QueryContext, pace: Pace, sieve: Sieve | None
) -> Iterator[RowBatch]:
    """Yield the matches in parts, so that the caller can stop early."""
    if not stages:
        yield rows
        return
    stage = stages[0]
    for some in _parts(stage, rows, len(stages), pace):
        if not (some := sieve(some) if sieve else some).count:
            continue
        if isinstance(stage.action, PathStage):
            parts: Iterable[RowBatch] = expand_paths_in_parts(stage.action, some, context, sieve)
        else:
            parts = [_extended(stage, some, context, in_parts=True)]
        for found in parts:
            yield from _depth_first(
                stages[1:], _checked(stage, found, context), context, pace, sieve
            )


def _checked(stage: Stage, rows: RowBatch, context: QueryContext) -> RowBatch:
    """The rows that pass a stage's checks, with the columns that are needed after it."""
    if not (checks := stage.checks):
        return rows.only(stage.after)
    # Checks that two elements differ are many, so they go as one.
    rows = rows.only(stage.before)
    differences, others = [], []
    for check in checks:
        form = check.form
        is_plain = isinstance(form, Comparison) and form.sign == "<>" and not form.keys
        pair = [rows[name] for name in check.names] if is_plain else []
        if len(pair) == 2 and isinstance(pair[0], Elements) and isinstance(pair[1], Elements):
            differences.append(pair[0].numbers != pair[1].numbers)
        else:
            others.append(check)
    rows = rows.where(functools.reduce(np.logical_and, differences)) if differences else rows
    for check in others:
        rows = rows.where(holds(check.condition, rows, context))
    return rows.only(stage.after)


def _parts(stage: Stage, rows: RowBatch, depth: int, pace: Pace) -> Iterator[RowBatch]:
    """Yield the rows in the parts in which a stage takes them."""
    # A search for trails sets its own pace, and rows with one start should share it.
    is_paced = isinstance(stage.action, PathStage) and not is_breadth_first(stage.action)
    if stage.action is None or rows.count == 1 or (is_paced and not rows.is_ordered):
        yield rows
        return
    owners = rows.origins if rows.origin_count > 1 and not rows.is_ordered else None
    for chosen in pace.parts(depth, rows.count, owners):
        yield rows if len(chosen) == rows.count else rows.take(chosen)


def _extended(stage: Stage, rows: RowBatch, context: QueryContext, *, in_parts: bool) -> RowBatch:
    """The rows after a stage's action."""
    action = stage.action
    if isinstance(action, ScanStage):
        return scan_vertices(action, rows, stage.before, context)
    if isinstance(action, ExpandStage):
        return expand(action, rows, stage.before, context)
    if isinstance(action, PathStage):
        return expand_paths(action, rows, context)
    if isinstance(action, StepwiseStage):
        return action.run(rows, stage.before, context, in_parts=in_parts)
    return rows
