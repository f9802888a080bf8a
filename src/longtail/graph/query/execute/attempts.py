"""`CALL { } IN TRANSACTIONS ON ERROR CONTINUE`: batches of rows that may each fail alone."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from longtail.graph.diagnostics import Diagnostic
from longtail.graph.query import plan
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.evaluator import constant, errors_at
from longtail.graph.query.procedures.constraints import check_writes
from longtail.graph.query.values.batches import RowBatch, stack
from longtail.graph.query.values.columns import Broadcast
from longtail.graph.query.values.objects import EvaluationError


def attempt(step: plan.Attempt, rows: RowBatch, context: QueryContext) -> RowBatch:
    """Run the steps on each batch. One that fails writes nothing, and its rows stay the same."""
    if type(size := constant(step.size, context)) is not int or size < 1:
        message = f"a batch must have a whole number of rows, of at least 1, not {size!r}."
        raise EvaluationError(message, "ArgumentError")
    parts, errors = [rows.take(np.arange(0))], list[str]()
    for start in range(0, rows.count, size):
        some = rows.take(np.arange(start, min(start + size, rows.count)))
        has_started = not (errors and step.stops)
        status: dict[str, Any] = {"started": has_started, "committed": False, "errorMessage": None}
        if has_started:
            inner = replace(context, graph=context.graph.nested())
            try:
                with errors_at(step.at):
                    found = context.perform(step.steps, some, inner)
                    inner.graph.finish()
                    check_writes(inner.graph)
            except Diagnostic as failure:
                errors.append(failure.args[1])
                status["errorMessage"] = errors[-1]
            else:
                context.graph.adopt(inner.graph)
                some, status["committed"] = found, True
        parts.append(some.with_columns({step.status: Broadcast(status, some.count)}))
    if errors:
        logging.getLogger("longtail").warning(
            f"{len(errors):,} batch(es) failed, and wrote nothing. In the first, {errors[0]}"
        )
    return stack(parts)
