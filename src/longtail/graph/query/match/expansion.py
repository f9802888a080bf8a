"""Running a segment's program from the vertices that rows hold, and joining what it finds."""

import numpy as np

from longtail.errors import TooLargeError
from longtail.graph.diagnostics import IntegerOverflowError
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.match.programs import SegmentProgram
from longtail.graph.query.match.stages import ExpandStage
from longtail.graph.query.plan import Names
from longtail.graph.query.values.batches import RowBatch, check_total, too_many
from longtail.graph.query.values.columns import Column, Elements
from longtail.graph.query.values.grouping import Groups, distinct_numbers
from longtail.graph.query.values.objects import Edge, Vertex
from longtail.kernels.arrays import Longs, spans


def numbers_in(rows: RowBatch, name: str) -> Longs:
    """The numbers of the vertices or edges in a variable."""
    return rows[name].numbers  # type: ignore[attr-defined,no-any-return]


def expand(stage: ExpandStage, rows: RowBatch, needed: Names, context: QueryContext) -> RowBatch:
    """Extend the rows by a segment's hops, and keep the `needed` variables.

    The program runs once from each distinct start vertex, or *seed*, however many rows hold it.
    Each tuple that it finds belongs to a seed, its *owner*, by which it is joined to the rows.
    """
    program, count = stage.program, context.graph.view.topology.count
    numbers = numbers_in(rows, program.segment.seed)
    seeds = numbers if rows.count == 1 else distinct_numbers(numbers, count)
    if stage.mirror and len(seeds) > 1:
        at_other_end = numbers_in(rows, stage.mirror.segment.seed)
        if len(others := distinct_numbers(at_other_end, count)) < len(seeds):
            program, numbers, seeds = stage.mirror, at_other_end, others
    segment, weights = program.segment, None
    if (columns := program.read_off(seeds, context)) is None:
        has_duplicates = rows.weights is not None or rows.count > len(seeds)
        if program.is_merged and not segment.is_set and has_duplicates:
            weights = _seed_weights(rows, seeds, numbers)
        fields = _sort_tuples(_run(program, seeds, weights, context), program, len(seeds), count)
        columns = [fields[at] for at in range(len(fields))]
    owners = columns[0] if program.is_merged else columns.pop(0)
    outputs: dict[str, Column] = {}
    for name, column in zip(segment.outputs, columns, strict=False):
        outputs[name] = Elements(Edge if name in program.loops.edges else Vertex, column)
    weights = columns[-1] if program.is_counted and not segment.is_set else None
    if program.is_merged:
        origins = None if rows.origins is None else np.zeros(len(owners), np.int64)
        return RowBatch(len(owners), outputs, weights, rows.outer, origins)
    # If the rows are nothing but the seeds, the tuples are the result, and no join is needed.
    is_bare = seeds is numbers and rows.weights is None and rows.origins is None
    if is_bare and not segment.is_joined and (rows.columns.keys() & needed) <= {segment.seed}:
        if segment.seed in needed:
            outputs = {segment.seed: Elements(Vertex, owners), **outputs}
        return RowBatch(len(owners), outputs, weights, is_ordered=rows.is_ordered)
    found = RowBatch(len(owners), outputs, weights)
    if not segment.is_joined:
        is_aligned = seeds is numbers
        return join_on(rows.only(needed), numbers, found, owners, context, is_aligned=is_aligned)
    # The rows hold the last hop's end too, so join on both ends, packed into one number.
    end = segment.walks[-1][0].end
    keys = numbers * count + numbers_in(rows, end), owners * count + numbers_in(found, end)
    return join_on(rows.only(needed), keys[0], found.only(needed), keys[1], context)


def _seed_weights(rows: RowBatch, seeds: Longs, numbers: Longs) -> Longs:
    """For each seed, the total weight of the rows that hold it."""
    check_total(given := rows.weights_or_ones())
    if seeds is numbers:
        return given
    return Groups(seeds.searchsorted(numbers), len(seeds)).totals(given)


def _sort_tuples(fields: Longs, program: SegmentProgram, seeds: int, count: int) -> Longs:
    """Sort a program's `(fields, tuples)` array by its first field, a vertex below `count`.

    Threads and partitions give tuples in any order, and a query's results must not depend on that.
    """
    first = fields[0]
    if program.segment.mode == "total":
        return fields if first[0] else fields[:, :0]
    is_one_owner = seeds == 1 and not program.is_merged
    if is_one_owner or len(first) < 2 or not np.count_nonzero(first[1:] < first[:-1]):
        return fields
    if not program.is_merged or len(first) * 16 < count:
        order: Longs = first.argsort(kind="stable")
        return fields.take(order, axis=1)
    # Merged tuples have distinct vertices, so many of them are sorted quicker by scattering.
    places = np.full(count, -1, np.int32)
    places[first] = np.arange(len(first), dtype=np.int32)
    return fields.take(places[places >= 0], axis=1)


def join_on(
    rows: RowBatch,
    keys: Longs,
    found: RowBatch,
    owners: Longs,
    context: QueryContext,
    *,
    is_aligned: bool = False,
) -> RowBatch:
    """Pair each row with each of the `found` rows whose owner equals its key.

    `is_aligned` promises that keys and owners ascend, and each owner is the key of exactly one row.
    """
    if not is_aligned and np.count_nonzero(owners[1:] < owners[:-1]):
        order = owners.argsort(kind="stable")
        found, owners = found.take(order), owners[order]
    starts = owners.searchsorted(keys)
    stops = np.append(starts[1:], len(owners)) if is_aligned else owners.searchsorted(keys, "right")
    lengths = stops - starts
    context.check_rows(lengths.sum(dtype=float), found)
    rows = context.repeat(rows, lengths)
    found = found if is_aligned else found.take(spans(starts, lengths))
    return rows.with_columns(found.columns).scale_weights(found.weights)


def _run(
    program: SegmentProgram, seeds: Longs, weights: Longs | None, context: QueryContext
) -> Longs:
    """Run a program, and reword its errors for a user who wrote a query and not FLASH."""
    try:
        return program.run(seeds, weights, context)
    except TooLargeError:
        raise context.too_large() from None
    except IntegerOverflowError:
        raise too_many() from None
