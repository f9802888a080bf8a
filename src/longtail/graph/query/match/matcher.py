"""Taking rows through the stages of a pattern."""

from collections.abc import Iterator

import numpy as np

from longtail.graph.query import plan
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.evaluator import holds, row_limit
from longtail.graph.query.match.cache import patterns_of
from longtail.graph.query.match.expansion import expand
from longtail.graph.query.match.paths import expand_paths
from longtail.graph.query.match.scans import scan_vertices
from longtail.graph.query.match.stages import ExpandStage, PathStage, ScanStage, Stage
from longtail.graph.query.match.stepwise import StepwiseStage, WorthMerging
from longtail.graph.query.values.batches import RowBatch, stack
from longtail.graph.query.values.columns import Broadcast, materialize
from longtail.graph.query.values.objects import EvaluationError, Vertex, describe

#: Under a LIMIT, a stage first takes this many rows, and then this many times more each time.
_FIRST_PART, _GROWTH = 16, 4


def match_pattern(step: plan.Match, rows: RowBatch, context: QueryContext) -> RowBatch:
    """Extend each row with every match of the pattern."""
    # Constant columns are set aside, so that they do not keep rows from being merged.
    same = {k: c for k, c in rows.columns.items() if type(c) is Broadcast and k not in step.reads}
    if not same:
        return _match(step, rows, context)
    found = _match(step, rows.only(rows.columns.keys() - same.keys()), context)
    return found.with_columns({k: Broadcast(c.value, found.count) for k, c in same.items()})


def _match(step: plan.Match, rows: RowBatch, context: QueryContext) -> RowBatch:
    try:
        return _match_all(step, rows, context)
    except WorthMerging:  # `patterns_of` now gives the stages that run in FLASH.
        return _match_all(step, rows, context)


def _match_all(step: plan.Match, rows: RowBatch, context: QueryContext) -> RowBatch:
    most = row_limit(step.most, rows, context)
    rows, parts, total = _with_vertices(rows, step.bound), [], 0
    for pattern in patterns_of(step, context, is_ordered=rows.is_ordered) if rows.count else ():
        stages = pattern.stages(rows, context)
        for part in _run_stages(stages, rows, context, in_parts=most is not None) if stages else ():
            parts.append(part.unweighted() if step.is_set else part)
            if most is not None and (total := total + parts[-1].total) >= most:
                return stack(parts)
    return stack(parts) if parts else rows.take(np.arange(0))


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


def _run_stages(
    stages: list[Stage], rows: RowBatch, context: QueryContext, *, in_parts: bool
) -> Iterator[RowBatch]:
    """Yield the matches. `in_parts` goes depth first, so that the caller can stop early."""
    if not stages:
        yield rows
        return
    stage, done, size = stages[0], 0, _FIRST_PART if in_parts and stages[0].action else rows.count
    while done < rows.count:
        stop = min(done + size, rows.count)
        some = rows if size >= rows.count + done else rows.take(np.arange(done, stop))
        done, size = done + size, size * _GROWTH
        for found in _run_action(stage, some, context, in_parts=in_parts):
            found = found.only(stage.before)
            for check in stage.checks:
                found = found.where(holds(check.condition, found, context))
            yield from _run_stages(stages[1:], found.only(stage.after), context, in_parts=in_parts)


def _run_action(
    stage: Stage, rows: RowBatch, context: QueryContext, *, in_parts: bool
) -> Iterator[RowBatch]:
    match stage.action:
        case StepwiseStage():
            yield stage.action.run(rows, stage.before, context, in_parts=in_parts)
        case ScanStage():
            yield scan_vertices(stage.action, rows, stage.before, context)
        case ExpandStage():
            yield expand(stage.action, rows, stage.before, context)
        case PathStage():
            by_length = in_parts and not rows.is_ordered
            yield from expand_paths(stage.action, rows, context, in_parts=by_length)
        case _:
            yield rows
