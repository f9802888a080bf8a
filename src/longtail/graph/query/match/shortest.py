"""The k shortest matches of a path pattern, for each pair of its ends.

A search forwards from each source gives the `Distances`. The matches are then traced backwards
from each end, by A*: of a pair's partial trails, those go on whose length so far, plus the distance
that is left, is least. So whole trails come in the order of their lengths, and any condition can
be tested on each until enough have passed.

The distances allow an edge twice. So a pair with too few trails, such as a leaf and itself, might
lead the search through all the graph's trails. A pair that wastes much work is therefore traced
again *carefully*, as in Yen's algorithm: the distances are found anew for each partial trail,
without its edges.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from longtail.graph.query import plan
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.evaluator import constant, row_limit
from longtail.graph.query.match.expansion import join_on, numbers_in
from longtail.graph.query.match.legs import FAR, ROW, Distances, Leg
from longtail.graph.query.match.pacing import Pace
from longtail.graph.query.match.tracing import Tracer
from longtail.graph.query.values.batches import RowBatch, stack
from longtail.graph.query.values.grouping import ONE_GROUP, group_by
from longtail.graph.query.values.objects import STRICT, Edge
from longtail.kernels.arrays import Longs

#: The most pairs that are traced together. Each keeps about the square of its length in edges.
_MOST_PAIRS, _MOST_EDGES = 2048, 1 << 22
_MIRRORED = {"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


def match_shortest(step: plan.Shortest, rows: RowBatch, context: QueryContext) -> RowBatch:
    """Extend each row by the matches that the step selects."""
    most, total = row_limit(step.most, rows, context), 0
    parts = [rows.take(np.arange(0))]
    for chosen in [np.arange(rows.count)] if most is None else Pace().parts(0, rows.count):
        some = rows.take(chosen)
        in_parts = most is not None and (some.count == 1 or not rows.is_ordered)
        for part in _matches(step, some, context, in_parts=in_parts) if some.count else ():
            parts.append(part)
            if most is not None and (total := total + part.total) >= most:
                return stack(parts)
    return stack(parts)


def _matches(
    step: plan.Shortest, rows: RowBatch, context: QueryContext, *, in_parts: bool
) -> Iterator[RowBatch]:
    """Search once for the rows that agree on all that the search reads, and join them to it."""
    tests = (*step.conditions, *(each for hop in step.legs for each in hop.each))
    read = {step.start}.union(*(each.reads for each in tests))
    groups, firsts = group_by([rows[name] for name in read], ONE_GROUP, rows.count, STRICT)
    sources = rows.take(firsts)
    legs = [
        Leg(hop, step.is_backward, sources, context, bounds=_bounds(hop, step.conditions, context))
        for hop in step.legs
    ]
    legs, count = legs[::-1] if step.is_backward else legs, legs[0].count
    keys = groups.numbers(rows.count)
    keys = keys * count + numbers_in(rows, step.end) if step.is_joined else keys
    parts = _search(step, legs, np.unique(keys) if step.is_joined else None, in_parts=in_parts)
    for found in parts if in_parts else [stack([RowBatch(0), *parts])]:
        if found.count:
            ends = numbers_in(found, ROW)
            owners = ends if step.is_joined else ends // count
            yield join_on(rows, keys, found.only(step.names), owners, context)


def _bounds(
    hop: plan.Hop, conditions: tuple[plan.Expression, ...], context: QueryContext
) -> tuple[int, float]:
    """The fewest and the most repetitions of a hop that tests such as `length(p) > 2` allow.

    Without them, the search would try all the paths that are too short, or never end.
    """
    size, least, most = plan.call("size", plan.Variable(hop.edge)), 0, math.inf
    for condition in conditions if hop.lengths else ():
        if not isinstance(condition, plan.Call) or condition.name not in _MIRRORED:
            continue
        sign, (length, limit) = condition.name, condition.arguments
        if limit.reads:
            sign, length, limit = _MIRRORED[sign], limit, length
        terms = _summands(length)
        fixed = [e.value for e in terms if isinstance(e, plan.Literal) and type(e.value) is int]
        sizes = [each for each in terms if getattr(each, "name", "") == "size"]
        if size not in sizes or len(fixed) + len(sizes) < len(terms) or limit.reads:
            continue
        if not limit.is_pure or type(number := constant(limit, context)) is not int:
            continue
        number, width = number - sum(fixed), len(hop.repeated.hops)
        if sign in ("<", "<=", "="):
            most = min(most, max(number - (sign == "<"), 0) // width)
        if sign in (">", ">=", "=") and len(sizes) == 1:
            least = max(least, math.ceil((number + (sign == ">")) / width))
    return least, most


def _summands(value: plan.Expression) -> list[plan.Expression]:
    if isinstance(value, plan.Call) and value.name == "+":
        return [term for each in value.arguments for term in _summands(each)]
    return [value]


def _search(
    step: plan.Shortest, legs: list[Leg], wanted: Longs | None, *, in_parts: bool
) -> Iterator[RowBatch]:
    """Yield the matches that end at the `wanted` places, or else anywhere.

    The distances reach only as far as is needed. Matches up to their radius are exact, and pairs
    that have too few of those are traced again, with a radius that grows ever faster.
    """
    sources = legs[0].sources
    if any(leg.least > min(leg.most, leg.context.graph.counts[Edge] + 1) for leg in legs):
        return
    starts = np.arange(sources.count) * legs[0].count + numbers_in(sources, step.start)
    distances, pending = Distances(legs, starts), starts[:0]
    if wanted is not None and step.is_open:
        wanted = np.setdiff1d(wanted, starts)
    for attempt in itertools.count():
        reached = [pending]
        for level in itertools.count(1):
            ends = distances.grow()
            if wanted is not None:
                ends = np.intersect1d(ends, wanted, assume_unique=True)
                wanted = np.setdiff1d(wanted, ends, assume_unique=True)
            reached.append(ends)
            has_all = wanted is not None and not len(wanted)
            if distances.is_complete or (level >= 2**attempt and (has_all or in_parts)):
                break
        pending, left = np.concatenate(reached), [starts[:0]]
        size = max(min(_MOST_PAIRS, _MOST_EDGES // (distances.radius + 1) ** 2), 1)
        longest = FAR - 1 if distances.is_complete else distances.radius
        for first in range(0, len(pending), size):
            tracer = Tracer(step, legs, starts, pending[first : first + size], distances)
            yield tracer.trace(longest, is_careful=False)
            left.append(tracer.unfinished)
            if len(tracer.stuck):
                yield Tracer(step, legs, starts, tracer.stuck, distances).trace(
                    FAR - 1, is_careful=True
                )
        pending = np.concatenate(left)
        if distances.is_complete or (has_all and not len(pending)):
            return
