"""The cache of patterns' stages, which for FLASH lasts as long as the view of the graph does."""

import math
from collections.abc import Sequence
from typing import Any

from longtail.graph.query import plan
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.match.constraints import RangeTest, constraints_of, narrow
from longtail.graph.query.match.formulas import Formula
from longtail.graph.query.match.stages import Stage, stages_of, unroll
from longtail.graph.query.match.stepwise import StepwisePlans, suits
from longtail.graph.query.values.batches import RowBatch
from longtail.graph.query.values.objects import Vertex

_MOST_PATTERNS, _MOST_PLANS = 64, 16


class PatternPlans:
    """A pattern's stages, for each rough size of input and selectivity of its parameters."""

    def __init__(self, step: plan.Match, context: QueryContext) -> None:
        self.step, self._constraints = step, constraints_of(step, context)
        tests = [each.form for each in self._constraints if isinstance(each.form, RangeTest)]
        #: The tests whose ranges depend on the run, and the ranges of the others.
        self._tests = [each for each in tests if each.value]
        self._fixed = {each: each.bounds for each in tests if not each.value}
        self._is_empty = any(each and each[0] > each[1] for each in self._fixed.values())
        self._formulas = [e.form for e in self._constraints if isinstance(e.form, Formula)]
        self._plans: dict[Any, list[Stage] | None] = {}

    def stages(self, rows: RowBatch, context: QueryContext) -> list[Stage] | None:
        """The stages for these rows, or None if nothing can match.

        It also leaves the range of each of the pattern's tests in `context.ranges`.
        """
        if self._is_empty:
            return None
        context.ranges.update(self._fixed)
        # Sizes and shares count only to a factor of 8, so that similar runs share their stages.
        size = rows.count.bit_length() // 3
        key: list[Any] = [*rows.columns, rows.origin_count == 1, rows.is_ordered, size]
        for formula in self._formulas:
            key.append(formula.is_valid(context.parameters))
        for test in self._tests:
            if (bounds := test.range_in(context)) and bounds[0] > bounds[1]:
                return None
            context.ranges[test], keys = bounds, test.keys
            key.append(bounds and (keys.covers(*bounds), round(math.log(keys.share(*bounds), 8))))
        if (stages := self._plans.get(tuple(key))) is None:
            if len(self._plans) >= _MOST_PLANS:
                self._plans = {}
            constraints = narrow(self.step, self._constraints, context)
            stages = self._plans[tuple(key)] = stages_of(self.step, constraints, rows, context)
        return stages


def patterns_of(
    step: plan.Match, context: QueryContext, *, is_ordered: bool
) -> Sequence[PatternPlans | StepwisePlans]:
    """The patterns whose matches together are the step's, with short paths unrolled.

    If the rows are ordered there is just one, since matching several would lose that order.
    """
    graph, is_stepwise = context.graph, suits(step, context)
    kept = graph.view.lasting.setdefault("patterns", {}) if is_stepwise else graph.view.patterns
    if (found := kept.get(key := (id(step), is_ordered, graph.has_deleted(Vertex)))) is None:
        if len(kept) >= _MOST_PATTERNS * (4 if is_stepwise else 1):
            kept.clear()
        steps = [step] if is_ordered else unroll(step)
        plans = [StepwisePlans(e, step) if is_stepwise else PatternPlans(e, context) for e in steps]
        # The entry holds its step, so that no other can get the same id.
        found = kept[key] = step, plans
    return found[1]
