"""Running a segment's program from the vertices that rows hold, and joining what it finds."""

import numpy as np

from longtail.errors import ProgramError, TooLargeError
from longtail.graph.query.columns import Elements, spans
from longtail.graph.query.context import Context
from longtail.graph.query.grouping import distinct_numbers
from longtail.graph.query.matching.programs import Program, Segment
from longtail.graph.query.plan import Names
from longtail.graph.query.rows import Rows, check_total, too_many
from longtail.graph.query.values import Edge, Vertex
from longtail.graph.running import Stored, run_for_codes
from longtail.graph.snapshot import Snapshot
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs


def numbers_in(rows: Rows, name: str) -> Longs:
    return rows[name].numbers  # type: ignore[attr-defined,no-any-return]


def walked(segment: Segment, rows: Rows, needed: Names, context: Context) -> Rows:
    numbers, count = numbers_in(rows, segment.seed), context.graph.view.shape.count
    seeds = distinct_numbers(numbers, count)
    weights = None
    if segment.mode == "push" and not segment.is_set and (rows.total > len(seeds)):
        check_total(rows.all_weights())
        weights = np.zeros(len(seeds), np.int64)
        np.add.at(weights, seeds.searchsorted(numbers), rows.all_weights())
    columns = _run(segment, seeds, weights, context)
    edges = {walk.hop.edge for walk, _ in segment.walks}
    owners = columns.pop(0) if segment.mode != "push" else columns[0]
    outputs = {
        name: Elements(Edge if name in edges else Vertex, columns.pop(0))
        for name in segment.outputs
    }
    found = Rows(len(owners), outputs, columns[0] if columns and not segment.is_set else None)
    if segment.mode == "push":
        origins = None if rows.origins is None else np.zeros(found.count, np.int64)
        return Rows(found.count, outputs, found.weights, rows.outer, origins)
    if not segment.is_joined:
        return joined_on(rows.only(needed), numbers, found, owners, context, seeds is numbers)
    end = segment.walks[-1][0].end
    keys = numbers * count + numbers_in(rows, end), owners * count + numbers_in(found, end)
    return joined_on(rows.only(needed), keys[0], found.only(needed), keys[1], context)


def joined_on(
    rows: Rows, keys: Longs, found: Rows, owners: Longs, context: Context, is_aligned: bool = False
) -> Rows:
    """Each row with each of the found rows whose owner is its key.

    Args:
        is_aligned: Whether both are ascending, and each owner is the key of exactly one row.
    """
    if is_aligned and not rows.columns and rows.weights is None and rows.origins is None:
        return Rows(found.count, found.columns, found.weights, is_ordered=rows.is_ordered)
    if not is_aligned and (owners[1:] < owners[:-1]).any():
        order = np.argsort(owners, kind="stable")
        found, owners = found.take(order), owners[order]
    starts = owners.searchsorted(keys)
    lengths = (
        np.append(starts[1:], len(owners)) if is_aligned else owners.searchsorted(keys, "right")
    ) - starts
    context.check_rows(lengths.sum(dtype=float), found)
    rows = context.repeated(rows, lengths)
    found = found if is_aligned else found.take(spans(starts, lengths))
    return rows.with_columns(found.columns).weighed(found.weights)


def _run(segment: Segment, seeds: Longs, weights: Longs | None, context: Context) -> list[Longs]:
    shape = context.graph.view.shape
    program = Program(segment, shape)
    has_seeds = len(seeds) < shape.count or weights is not None
    given = {"seeds": seeds} if has_seeds else {}
    given |= {} if weights is None else {"weights": weights}
    text = program.text(has_seeds, weights is not None)
    snapshot = Snapshot(shape.numbers, *shape.ends, program.directed)
    graph = Stored(snapshot, shape.layout(program.directed), program.properties)
    try:
        table = run_for_codes(
            context.run, graph, text, program.parameters | given, context.options
        )[1]
    except TooLargeError:
        raise context.too_large() from None
    except ProgramError as error:
        raise too_many() if "64 bits" in error.message else error from None
    return [arrow.numbers(arrow.single(each), np.int64) for each in table.columns]
