"""Running the steps before a limit as a pipeline, which stops as soon as it has enough rows.

Each step is a generator of batches, which pulls those of the step before it. One that may make many
rows of few takes its input in growing parts. So the pipeline goes depth first, and holds only about
one part for each step.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from longtail.graph.query import plan
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.evaluator import constant, evaluate
from longtail.graph.query.execute.quotas import PART_BYTES, Quota, Splitter
from longtail.graph.query.execute.searches import search
from longtail.graph.query.match.matcher import match_in_parts
from longtail.graph.query.plan.streaming import (
    Search,
    Stream,
    is_opened,
    is_rowwise,
    streamable_from,
)
from longtail.graph.query.values.batches import RowBatch, join_outer, stack
from longtail.graph.query.values.grouping import first_rows, origin_groups

Parts = Iterator[RowBatch]
#: The rows in a first part: for steps that follow edges or make rows, and for those that compute.
_FIRST_COSTLY, _FIRST_CHEAP = 16, 1024


def run_stream(step: Stream, rows: RowBatch, context: QueryContext) -> RowBatch:
    """Give the steps' first rows: at least `most` for each outer row, if there are so many."""
    if not rows.count:
        return context.perform(step.steps, rows, context)
    pipeline = _Pipeline(quota := Quota(rows, constant(step.most, context)), context)

    def wanted(parts: Parts) -> Parts:
        while not quota.is_met and (part := next(parts, None)) is not None:
            yield quota.accept(part)

    return pipeline.gather(wanted(pipeline.flow(step.steps, rows)), rows)


@dataclass
class _Pipeline:
    """The generators of one run of a stream."""

    quota: Quota
    context: QueryContext

    def flow(self, steps: plan.Steps, rows: RowBatch) -> Parts:
        """Yield what the steps give for these rows. Any that cannot stream are run first."""
        start, has_loop = streamable_from(steps), False
        rows = self.context.perform(steps[:start], rows, self.context)
        parts = iter([rows])
        for is_plain, some in itertools.groupby(steps[start:], _is_plain):
            if is_plain:
                parts = self._compute(tuple(some), parts)
                continue
            for step in some:
                # A loop gives its shortest paths first only if it starts with all its rows, which
                # after another loop may be endless. A union keeps an order only if it has them all.
                is_whole = (isinstance(step, Search) and not has_loop) or rows.is_ordered
                if isinstance(step, Search | plan.Union) and (is_whole or not is_rowwise(step)):
                    parts = self._as_one(parts, rows)
                parts, has_loop = self._run(step, parts), has_loop or step.has(plan.Repeat)
        return parts

    def gather(self, parts: Parts, like: RowBatch) -> RowBatch:
        """All the parts as one batch, within the memory budget. It has the outer rows of `like`."""
        kept, size = [], 0
        for part in parts:
            if part.count:
                kept.append(part)
                self.context.check_size(size := size + PART_BYTES + part.size)
        return stack(kept) if kept else like.take(np.arange(0))

    def _as_one(self, parts: Parts, like: RowBatch) -> Parts:
        yield self.gather(parts, like)

    def _run(self, step: plan.PlanStep, parts: Parts) -> Parts:
        if isinstance(step, plan.Distinct):
            yield from self._distinct(step, parts)
            return
        for rows in parts:
            match step:
                case plan.Match():
                    yield from match_in_parts(step, rows, self.context, self.quota.sieve)
                case Search():
                    yield from search(step, rows, self.quota, self.context)
                case plan.Union(branches):
                    for branch in branches:
                        yield from self.flow(branch, rows)
                case plan.Apply() if rows.is_ordered and rows.count > 1:
                    yield from self._compute((step,), iter([rows]))
                case plan.Apply((branch,)):
                    yield from map(join_outer, self.flow(branch, rows.inner()))

    def _compute(self, steps: plan.Steps, parts: Parts) -> Parts:
        """Take parts through steps that are each run on a whole part."""
        if all(type(each) is plan.Keep for each in steps):
            yield from (self.context.perform(steps, rows, self.context) for rows in parts)
            return
        is_costly = any(each.has(plan.Match) or each.has(plan.Unwind) for each in steps)
        splitter = Splitter(_FIRST_COSTLY if is_costly else _FIRST_CHEAP, self.quota, self.context)
        for part in itertools.chain.from_iterable(map(splitter.split, parts)):
            found = self.context.perform(steps, part, self.context)
            if found.count:
                yield found
            splitter.note(max(part.size, found.size))

    def _distinct(self, step: plan.Distinct, parts: Parts) -> Parts:
        """Keep the first row with each key. The keys that have passed go before each part's."""
        seen, context = RowBatch(0), self.context
        for rows in parts:
            columns = {str(at): evaluate(key, rows, context) for at, key in enumerate(step.keys)}
            both = stack([seen, RowBatch(rows.count, columns, None, rows.outer, rows.origins)])
            keys = list(both.columns.values())
            firsts = first_rows(keys, origin_groups(both), both.count, context.equivalence)
            if len(new := firsts[seen.count :] - seen.count):
                seen = both.take(firsts)
                context.check_size(seen.size)
                yield rows.take(new).unweighted()


def _is_plain(step: plan.PlanStep) -> bool:
    """Whether a step gives all that it makes of a part at once."""
    if isinstance(step, plan.Union | plan.Apply):
        # A subquery that ends with a barrier, such as a limit of its own, has nothing to stream.
        last = step.branches[0][-2:]
        return not is_opened(step) or (isinstance(step, plan.Apply) and streamable_from(last) > 0)
    return not isinstance(step, plan.Match | plan.Distinct | Search)
