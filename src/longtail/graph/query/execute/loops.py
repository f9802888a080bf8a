"""Loops: a single turn, and running all the turns breadth first."""

import itertools

import numpy as np

from longtail.errors import TooLargeError
from longtail.graph.query import plan
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.evaluator import holds, row_limit
from longtail.graph.query.execute.quotas import PART_BYTES
from longtail.graph.query.values.batches import RowBatch, stack
from longtail.graph.query.values.columns import Broadcast, Elements
from longtail.graph.query.values.grouping import merge_equal

#: The rows that leave a loop, in no empty parts, and those that go on.
Outcome = tuple[list[RowBatch], RowBatch]


def run_loop(step: plan.Repeat, rows: RowBatch, context: QueryContext) -> RowBatch:
    """Run a loop breadth first: in each turn, all the rows that are still going take the body."""
    most = row_limit(step.most, rows, context)
    parts, total, size = [rows.take(np.arange(0))], 0, 0
    left, rows = enter_loop(step, rows, context)
    for turn in itertools.count():
        for some in left:
            parts.append(some)
            total, size = total + some.total, size + PART_BYTES + some.size
            context.check_size(size)
        if not rows.count or (most is not None and total >= most):
            break
        if most is None or total == 0:
            check_terminates(step, turn, rows, context)
        left, rows = take_turn(step, rows, turn, context)
    return stack(parts)


def enter_loop(step: plan.Repeat, rows: RowBatch, context: QueryContext) -> Outcome:
    """Start a loop, and apply the tests that come before its body."""
    for memory in step.memories:
        context.seen.pop(memory, None)
    if rows.count == 1:  # As constants, the columns that the loop only carries cost nothing.
        carried = rows.columns.keys() - step.changes
        rows = rows.with_columns({name: Broadcast(rows[name].values()[0], 1) for name in carried})
    return _test_exits(step, rows, 0, context)


def take_turn(step: plan.Repeat, rows: RowBatch, turns: int, context: QueryContext) -> Outcome:
    """Take rows that have had so many turns through one more."""
    return end_turn(step, context.perform(step.body, rows, context), turns + 1, context)


def end_turn(step: plan.Repeat, rows: RowBatch, turns: int, context: QueryContext) -> Outcome:
    """Merge and test the rows that have just been through the body.

    Equal rows become one weighted row. So a loop that reads only where it stands holds at most a
    row a vertex, however many paths lead there.
    """
    rows = rows if rows.is_ordered or step.has(plan.Distinct) else merge_equal(rows)
    return _test_exits(step, rows, turns, context)


def _test_exits(step: plan.Repeat, rows: RowBatch, turns: int, context: QueryContext) -> Outcome:
    """Apply the tests that come after a turn, if there was one, and then those before the next."""
    left, rows = [], rows.with_columns({step.counter: Broadcast(turns, rows.count)})
    for is_before in (False, True) if turns else (True,):
        has_test = step.are_first[0] == is_before and step.until != plan.FALSE
        if has_test and (is_done := holds(step.until, rows, context)).any():
            left.append(rows.where(is_done))
            rows = rows.where(~is_done)
        if step.are_first[1] == is_before and step.emit != plan.FALSE:
            emits_all = step.emit == plan.TRUE
            left.append(rows if emits_all else rows.where(holds(step.emit, rows, context)))
    return [some for some in left if some.count], rows


def check_terminates(step: plan.Repeat, turns: int, rows: RowBatch, context: QueryContext) -> None:
    """Refuse a loop that provably never ends, since so many turns have brought nothing.

    If a row's whole state is one element, and it has gone round more often than there are elements,
    it has been in this state before, and so will be again.
    """
    columns = [rows[name] for name in step.changes - {step.counter} if name in rows.columns]
    if len(columns) != 1 or not isinstance(only := columns[0], Elements):
        return
    if turns <= context.graph.counts[only.domain] + 1 or not step.is_pure:
        return
    is_counted = plan.Variable(step.counter) in plan.walk(step)
    if not (is_counted or step.has(plan.Distinct) or step.has(plan.Slice)):
        raise TooLargeError(
            "The traversal goes round a cycle for ever, so no memory budget can hold it. "
            "Bound its repeat() with times(), until() or simplePath()."
        )
