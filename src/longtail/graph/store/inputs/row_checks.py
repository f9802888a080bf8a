"""Checking a batch of edges or vertices, while its rows still know their lines."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.errors import InputError
from longtail.graph.store.inputs import columns, text_columns
from longtail.graph.store.inputs.column_roles import ColumnRoles, parse_header
from longtail.kernels import arrow
from longtail.kernels.arrays import Flags
from longtail.tables.formats.header import UNNAMED
from longtail.tables.table import SKIP_HINT, Batch
from longtail.tables.values import cells
from longtail.tables.values.decimal_marks import respell
from longtail.tables.values.extensions import unwrap
from longtail.tables.values.lookalikes import unify_lookalikes

#: Before a property's name, this names its cells with their numbers in the plain spelling.
RESPELLED = "\0"


def check_batch(
    batch: Batch, roles: ColumnRoles, is_text: bool, are_ids_text: bool
) -> dict[str, pa.Array]:
    """Return a batch's columns. Rows with no id, a bad weight or the header's text are broken."""
    batch.columns = {name: columns.plain(column) for name, column in batch.columns.items()}
    for name in [*roles.ids, *filter(None, [roles.weight])] if are_ids_text else ():
        batch.columns[name] = _as_written(batch.columns[name], is_weight=name == roles.weight)
    if any(columns.has_missing(batch.columns[name]) for name in roles.ids):
        blank = np.logical_and.reduce([columns.missing(each) for each in batch.columns.values()])
        if are_ids_text:
            batch.keep(~blank)
        for name in roles.ids:
            problem = f"the vertex id in {name!r} is missing. {SKIP_HINT}"
            batch.reject(columns.missing(batch.columns[name]), partial(_same_problem, problem))
    if is_text and len(roles.ids) > 1:
        batch.reject(
            _are_headers(batch), partial(_same_problem, f"this row is a header. {SKIP_HINT}")
        )
    if roles.weight is not None:
        given = batch.columns[roles.weight]
        numbers = batch.columns[roles.weight] = columns.as_numbers(
            _with_plain_numbers(batch, roles.weight, is_weight=True)
        )
        batch.reject(
            columns.not_finite(numbers),
            lambda row: f"{columns.weight_problem(given, row)} {SKIP_HINT}",
        )
    found = dict(batch.columns)
    for name, column in batch.columns.items():
        is_property = is_text and name not in (*roles.ids, roles.weight)
        if is_property and (plain := _with_plain_numbers(batch, name)) is not column:
            found[RESPELLED + name] = cells.empty_as_null(plain)
        if name not in roles.ids:
            found[name] = cells.empty_as_null(column) if is_text else column
        elif not are_ids_text:
            found[name] = columns.as_ids(column, batch.place)
        elif column.type == cells.TEXT:
            found[name] = text_columns.integers_if_plain(column)
            if found[name].type == cells.TEXT:
                found[name] = unify_lookalikes(column)
        elif column.type != pa.int64():
            raise InputError(f"The column {name!r} holds lists, which cannot be vertex ids.")
    return found


def _with_plain_numbers(batch: Batch, name: str, *, is_weight: bool = False) -> pa.Array:
    """Return a column with its numbers respelled, if it is the weight or may be one of numbers.

    A property such as `1,2` may be a list, so it is a number only between semicolons or when asked.
    """
    column, declared = batch.columns[name], parse_header(name).kind
    if column.type != cells.TEXT or not len(column):
        return column
    if not is_weight:
        is_meant = batch.separator == ";" or batch.decimal_mark(name).is_given
        if not is_meant or declared not in (None, "int", "float") or not _has_marks(column):
            return column
    # The tools whose headers declare types read a point as the decimal mark.
    if declared and batch.decimal_mark(name).mark is None:
        return column
    return respell(batch, name, column, may_mix=not is_weight)


def _has_marks(column: pa.Array) -> bool:
    """Whether a column has no words, and has points or commas, which phone numbers lack."""
    has_marks = pc.match_substring_regex(column, "[.,]").true_count
    return bool(has_marks and not pc.match_substring_regex(column, "[A-DF-Za-df-z]").true_count)


def _as_written(column: pa.Array, *, is_weight: bool) -> pa.Array:
    """Return ids that JSON or a workbook has typed as text. Weights stay numbers if they are."""
    if isinstance(column.type, pa.JsonType):
        return unwrap(column)
    if is_weight or pa.types.is_nested(column.type) or column.type in (cells.TEXT, pa.int64()):
        return column
    return column.cast(cells.TEXT)


def _are_headers(batch: Batch) -> Flags:
    """Return which rows repeat the header, as in files that were joined."""
    found = np.ones(len(batch), np.bool_)
    for name, column in batch.columns.items():
        if column.null_count == len(column) > 0:
            continue  # This file lacks the column.
        if column.type != cells.TEXT or not found.any():
            return np.zeros_like(found)
        if not name.startswith(UNNAMED):
            found &= arrow.flags(pc.equal(column, arrow.text([name])[0]))
    return found


def _same_problem(problem: str, _row: int) -> str:
    return problem
