"""The next version of a field: with some cells changed, or with a block of new elements."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from longtail.graph.query.access import limits
from longtail.graph.query.access.blocks import Block, joined
from longtail.graph.query.access.cells import CellLog
from longtail.graph.query.access.encoding import conformed, encode_values, with_cells
from longtail.graph.query.access.properties import Field
from longtail.graph.query.values.columns import TEXT
from longtail.graph.query.values.objects import EvaluationError


def with_changes(field: Field, count: int, changes: Mapping[int, Any], *, is_label: bool) -> Field:
    """The field of `count` elements, with these values by element.

    Labels are given as lists. They are stored as plain texts for as long as no element has two.
    """
    field, values = _changeable(field), list(changes.values())
    if is_label:
        field, values = _for_labels(field, values)
    if not (stored := conformed(values, field.type, field.base.scalar)) and _is_null(field):
        field = field.with_array(encode_values(values)[:0])
        stored = conformed(values, field.type, field.base.scalar)
    log, length, most = field.log, field.length, limits.most_cells(count)
    if stored and length + len(stored) <= most and log.work <= 4 * most:
        log, length = log.extended(length, list(changes), stored, field.value)
        return field.later(count, field.blocks, log, length)
    cells = field.cells() | dict(zip(changes, values, strict=True))
    return field.with_array(with_cells(field.whole().column.base, count, cells))


def with_block(old: Field, array: pa.Array, *, is_label: bool) -> Field:
    """The field with more elements, which have these values."""
    block, count = Block(array), old.count + len(array)
    if array.null_count == len(array):
        return old.padded(count)
    field = old.with_array(array[:0]).padded(old.count) if _is_null(old) else old
    is_alike = array.type == field.base.array.type
    if not is_alike and (block.is_rounded or block.column.type != _changeable(field).type):
        _refuse_rounding(block)
        values = block.labels.to_pylist() if is_label else block.column.values()
        return with_changes(field, count, dict(enumerate(values, old.count)), is_label=is_label)
    *blocks, (start, last) = field.blocks
    block = joined([Block(pa.nulls(old.count - start - last.size, array.type)), block])
    blocks, start = [*blocks, (start, last)], start + last.size
    # As in a log-structured merge tree, each block is far smaller than the one before.
    while blocks and blocks[-1][1].size <= 2 * block.size:
        start, last = blocks.pop()
        block = joined([last, block])
    log, length = field.log, field.length
    if log.last >= old.count:  # An entry that cancels a rollback's would hide a new value.
        cells = field.cells()
        log, length = CellLog().extended(0, [*cells], [*cells.values()], field.value)
    return field.later(count, (*blocks, (start, block)), log, length)


def _is_null(field: Field) -> bool:
    """Whether it has never had a value, so that any type will do."""
    return not field.length and all(b.array.null_count == b.size for _, b in field.blocks)


def _changeable(field: Field) -> Field:
    for _, block in field.blocks:
        _refuse_rounding(block)
    return field


def _for_labels(field: Field, lists: list[Any]) -> tuple[Field, list[Any]]:
    """The field in a type that can hold these lists of labels, and them as its values."""
    if pa.types.is_nested(field.type) or max(map(len, lists)) > 1:
        is_ready = field.type == pa.large_list(TEXT)
        return field if is_ready else field.with_array(field.labels), lists
    if field.base.scalar is not str:
        field = field.with_array(field.column.base.cast(TEXT))
    return field, [each[0] if each else None for each in lists]


def _refuse_rounding(block: Block) -> None:
    if block.is_rounded:
        raise EvaluationError(
            "changing a property whose numbers have over 15 digits is not supported."
        )
