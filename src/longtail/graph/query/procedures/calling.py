"""Calling a procedure for a batch of rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from longtail.graph.query import plan
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.evaluator import evaluate, row_limit
from longtail.graph.query.evaluate.registry import type_mismatch
from longtail.graph.query.procedures.registry import EVERY_COLUMN, Argument, Columns, Procedure
from longtail.graph.query.values.batches import RowBatch, stack
from longtail.graph.query.values.columns import Broadcast, Column, Lists
from longtail.graph.query.values.grouping import ONE_GROUP, group_by
from longtail.graph.query.values.objects import STRICT, EvaluationError, kind_of
from longtail.kernels.arrays import offsets_of, spans


def invoke(step: plan.Invoke, rows: RowBatch, context: QueryContext) -> RowBatch:
    """Pair each row with the rows that the procedure yields for its arguments."""
    if not rows.count:
        return rows
    procedure: Procedure = step.procedure
    columns = [evaluate(each, rows, context) for each in step.arguments]
    calls = firsts = np.arange(rows.count)  # Each row's call, and each call's first row.
    if procedure.is_stable:
        groups, firsts = group_by(columns, ONE_GROUP, rows.count, STRICT)
        calls = groups.numbers(rows.count)
    given = [each.take(firsts).values() for each in columns]
    most = row_limit(step.most, rows, context) if rows.count == 1 else None
    parts, size, lengths = [RowBatch(0)], 0, np.zeros(len(firsts), np.int64)
    for at in range(len(firsts)):
        pairs = zip(procedure.arguments, given, strict=True)
        result = procedure.run(context, *(_checked(procedure, a, some[at]) for a, some in pairs))
        for found in [result] if isinstance(result, Mapping) else result:
            count = max(map(len, found.values()), default=0)
            kept = {name: _column(procedure, found, key, count) for key, name in step.outputs}
            parts.append(RowBatch(count, kept))
            items = (each.items.size for each in kept.values() if isinstance(each, Lists))
            context.check_size(size := size + parts[-1].size + sum(items))
            lengths[at] += count
            if most is not None and lengths[at] >= most:
                break
    if procedure.outputs == {}:
        return rows
    yielded, repeated = stack(parts[1:] or parts), context.repeat(rows, lengths[calls])
    if len(firsts) < rows.count:
        yielded = yielded.take(spans(offsets_of(lengths)[calls], lengths[calls]))
    return repeated.with_columns(yielded.columns)


def result_columns(query: plan.Query, rows: RowBatch) -> Columns:
    """A query's columns by title, from its last rows."""
    if query.columns == ((EVERY_COLUMN, EVERY_COLUMN),):
        return rows[EVERY_COLUMN].value or {}  # type: ignore[attr-defined]
    return {title: rows[name] for title, name in query.columns}


def _column(procedure: Procedure, found: Columns, key: str, count: int) -> Column:
    """One of a call's columns. `EVERY_COLUMN` carries them all, as a constant, to the result."""
    if key == EVERY_COLUMN:
        return Broadcast(found, count)
    if found and key not in found:
        message = f"{procedure.name} yields {', '.join(found)}, and no {key!r}."
        raise EvaluationError(message, "SyntaxError")
    return found.get(key, Broadcast(None, 0))


def _checked(procedure: Procedure, argument: Argument, value: Any) -> Any:
    """The value for an argument, which must be of its types."""
    if (kind := kind_of(value)) in argument.kinds:
        return value
    if kind is int and float in argument.kinds:
        return float(value)
    raise EvaluationError(type_mismatch(procedure.name, argument.kinds, frozenset([kind])))
