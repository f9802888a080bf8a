"""The cells that decide matches, in the form in which they are compared."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.engine.base import Run
from longtail.engine.reading import TableRequest, has_only, read_column, read_table
from longtail.errors import InputError
from longtail.kernels import arrow
from longtail.kernels.arrays import NO_ID, NO_IDS, Flags, Ids, Ragged
from longtail.kernels.encoding import encode_together
from longtail.similarity.metrics.base import Metric
from longtail.similarity.metrics.quantity import QuantityMetric
from longtail.similarity.records.copies import first_copies
from longtail.similarity.records.exact import make_comparable, report_zeros_at_end
from longtail.similarity.records.inputs import InputRoles
from longtail.similarity.records.quantities import QuantityParser, parsed_name, scatter
from longtail.similarity.strings.pieces import in_pieces
from longtail.tables.source import Source
from longtail.tables.table import ROW
from longtail.tables.values import cells
from longtail.tables.values.folding import SPACING, fold
from longtail.tables.values.lookalikes import unify_lookalikes


class MatchColumns(NamedTuple):
    """The columns of one table that decide its matches: folded text, numerals or durations."""

    fuzzy: list[pa.Array]
    exact: list[pa.Array]

    @classmethod
    def of(
        cls,
        table: pa.Table,
        on: Sequence[str],
        metrics: Sequence[Metric],
        ignored: frozenset[str],
        run: Run | None = None,
    ) -> "MatchColumns":
        """Take a table's fuzzy columns, and no exact ones. Among several, blank text is null."""
        fuzzy = []
        for at, (name, metric) in enumerate(zip(on, metrics, strict=True)):
            if isinstance(metric, QuantityMetric):
                fuzzy.append(arrow.single(table[parsed_name(at)]))
            else:
                text = fold_for(metric, _as_text(name, table[name]), ignored, run)
                fuzzy.append(_blank_as_null(text) if len(on) > 1 else text)
        return cls(fuzzy, [])

    @classmethod
    def of_each(
        cls,
        sides: Sequence[InputRoles],
        tables: Sequence[pa.Table],
        metrics: Sequence[Metric],
        ignored: frozenset[str],
        run: Run | None = None,
    ) -> list["MatchColumns"]:
        """Take the columns of a join's tables, with exact ones that compare across them."""
        tables = list(map(_with_one_spelling, sides, tables))
        found = [
            cls.of(table, side.on, metrics, ignored, run)
            for side, table in zip(sides, tables, strict=True)
        ]
        for names in zip(*(side.exact for side in sides), strict=True):
            given = [arrow.single(table[name]) for table, name in zip(tables, names, strict=True)]
            for own, column in zip(found, make_comparable(names[0], given, ignored), strict=True):
                own.exact.append(column)
        return found

    @property
    def complete(self) -> Flags:
        """The rows that can match: those with some fuzzy cell, and every exact one."""
        complete = reduce(np.logical_or, map(valid_rows, self.fuzzy))
        for each in self.exact:
            complete &= ~arrow.flags(each.is_null(nan_is_null=True))
        return complete

    def first_copies(self, run: Run | None, wanted: Flags) -> Ids:
        """For each of some `complete` rows, the first that is equal. Any other is its own."""
        columns = [*self.fuzzy, *self.exact]
        if len(columns) == 1:
            return first_copies(run, arrow.as_bytes(columns[0]), wanted)
        # A cell's first copy stands for it, so that a row becomes a few bytes.
        codes = np.empty((len(wanted), len(columns)), np.uint32)
        for at, column in enumerate(columns):
            is_valid = valid_rows(column)
            codes[:, at] = first_copies(run, arrow.as_bytes(column), wanted & is_valid)
            codes[~is_valid, at] = NO_ID
        offsets = np.arange(0, codes.nbytes + 1, codes.itemsize * len(columns))
        return first_copies(run, Ragged(offsets, codes.reshape(-1).view(np.uint8)), wanted)


def valid_rows(column: pa.Array) -> Flags:
    """The rows that are not null."""
    return arrow.flags(column.is_valid()) if column.null_count else np.ones(len(column), np.bool_)


def report_exact(names: Sequence[str], tables: Sequence[MatchColumns]) -> None:
    """Warn of values that the exact columns keep apart, though they may be meant as one."""
    for name, *columns in zip(names, *(table.exact for table in tables), strict=True):
        report_zeros_at_end(name, columns)


def fold_for(
    metric: Metric, text: pa.Array, ignored: frozenset[str], run: Run | None = None
) -> pa.Array:
    """Fold text. A metric of words keeps its blanks, since it would otherwise see one word."""
    if not (ignored := ignored - {SPACING} if metric.is_set and metric.q is None else ignored):
        return text
    folded = in_pieces(run, "Folding", lambda piece: fold(text[piece], ignored), len(text))
    return folded[0] if len(folded) == 1 else pa.concat_arrays(folded)


def blocking_keys(tables: Sequence[MatchColumns]) -> list[Ids]:
    """Number the values of the exact columns alike in both tables."""
    if not tables[0].exact:
        return [NO_IDS] * len(tables)
    both = list(map(pa.concat_arrays, zip(*(table.exact for table in tables), strict=True)))
    return np.split(encode_together(both)[0], [len(tables[0].fuzzy[0])])[: len(tables)]


def read_cells(
    run: Run, source: Source, name: str, metric: Metric, ignored: frozenset[str]
) -> tuple[pa.Array, pa.Array]:
    """Read a column in which a row's position is its number: to compare, and as text to show."""
    if isinstance(metric, QuantityMetric):
        table = _read_quantities(run, source, name, metric)
    else:
        table = read_column(run, source, name)
    (compared,) = MatchColumns.of(table, [name], [metric], ignored, run).fuzzy
    return compared, cells.plain(arrow.single(table[name])).cast(cells.TEXT)


def _read_quantities(run: Run, source: Source, name: str, metric: Metric) -> pa.Table:
    """Do as `read_column` does, and add the column's values."""
    has_blanks = source.is_text and has_only(source, 1)
    parser = QuantityParser.of(source, [name], [metric])
    request = TableRequest.of(source, [name, ROW], matched=[[name]], parser=parser)
    table = read_table(run, source, request)
    rows = arrow.numbers(arrow.single(table[ROW]), np.int64)
    if has_blanks:
        is_blank = arrow.flags(arrow.single(table[name].is_null()))
        rows, table = (rows - np.cumsum(is_blank))[~is_blank], table.filter(arrow.mask(~is_blank))
    is_read = np.zeros(rows.max(initial=-1) + 1, np.bool_)
    is_read[rows] = True
    names = name, parsed_name(0)
    return pa.table(
        {each: scatter(cells.plain(arrow.single(table[each])), is_read) for each in names}
    )


def _as_text(name: str, chunks: pa.ChunkedArray) -> pa.Array:
    column = cells.plain(arrow.single(chunks))
    is_filled = column.null_count < len(column) or pa.types.is_nested(column.type)
    if column.type != cells.TEXT and is_filled:
        raise InputError(
            f"The column {name!r} holds {column.type}, not text. Convert it to text, pass --metric "
            "number or time, or if its values must be equal, name it with --exact."
        )
    return column.cast(cells.TEXT)


def _blank_as_null(text: pa.Array) -> pa.Array:
    is_filled = cells.present(text) & ~arrow.flags(pc.utf8_is_space(text))
    return text if is_filled.all() else scatter(text.filter(arrow.mask(is_filled)), is_filled)


def _with_one_spelling(side: InputRoles, table: pa.Table) -> pa.Table:
    """Unify the lookalikes in what is compared, as any other reader of a text file does."""
    for name in [*side.on, *side.exact] if side.is_text else ():
        unified = unify_lookalikes(arrow.single(table[name]))
        table = table.set_column(table.column_names.index(name), name, unified)
    return table
