"""Reading an edge or vertex table. Each split is checked while its rows know their lines."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.engine.base import Run
from longtail.errors import InputError
from longtail.graph.store.inputs import columns, text_columns
from longtail.graph.store.inputs.column_roles import ColumnHeader, ColumnRoles, parse_header
from longtail.graph.store.inputs.properties import free_name
from longtail.kernels import arrow
from longtail.kernels.arrays import Flags
from longtail.tables.formats.header import UNNAMED
from longtail.tables.notes import add_up, report_rows
from longtail.tables.source import Source
from longtail.tables.splits import CACHED_BYTES, Split
from longtail.tables.table import SKIP_HINT, Batch, RowTally
from longtail.tables.values import cells
from longtail.tables.values.decimal_marks import respell
from longtail.tables.values.extensions import unwrap
from longtail.tables.values.lookalikes import unify_lookalikes

#: Larger splits do not fit the processor's cache.
_LARGEST_SPLIT = 2 << 20
#: Before a property's name, this names its cells with their numbers in the plain spelling.
_RESPELLED = "\0"

#: The checked columns of one batch.
Part = dict[str, pa.Array]
Values = TypeVar("Values")


class ElementTable(NamedTuple):
    """A table of edges or of vertices as it was read, before its ids are numbered."""

    #: The chunks of each column of ids.
    ids: list[list[pa.Array]]
    properties: dict[str, pa.Array]
    name: str
    #: Whether the ids were text, so that integers among them may become text again.
    is_text: bool
    #: The id space of each column of ids.
    spaces: list[str | None]
    roles: ColumnRoles

    @classmethod
    def empty(cls, id_columns: int) -> "ElementTable":
        ids: list[list[pa.Array]] = [[] for _ in range(id_columns)]
        return cls(ids, {}, "", is_text=True, spaces=[None] * id_columns, roles=ColumnRoles([]))

    @property
    def size(self) -> int:
        return sum(map(len, self.ids[0]))


class TableReader(NamedTuple):
    """How to read one table, and give its columns their types. It can go to a worker.

    A column that only some of the files have is null in the others. With `are_ids_text`, the ids'
    spelling decides their type, also in JSON and workbooks.
    """

    name: str
    columns: list[str]
    roles: ColumnRoles
    is_text: bool
    are_ids_text: bool
    time_format: str | None

    @classmethod
    def of(cls, source: Source, roles: ColumnRoles, *, are_ids_text: bool) -> "TableReader":
        names = dict.fromkeys([*source.all_columns, *roles.ids, *filter(None, [roles.weight])])
        return cls(
            source.name, list(names), roles, source.is_text, are_ids_text, source.time_format
        )

    @property
    def others(self) -> list[str]:
        """The columns that are not ids."""
        return [name for name in self.columns if name not in self.roles.ids]

    def splits(self, run: Run, source: Source, largest: int) -> Iterable[Split]:
        room = run.workers, run.task_memory, largest
        return source.splits(self.columns, *room, optional=self.others)

    def read(self, split: Split) -> list[tuple[Part, RowTally]]:
        """Return each batch's columns, and what became of its rows."""
        numbers = [*self.roles.ids, *filter(None, [self.roles.weight])] if self.are_ids_text else ()
        batches = split.read(size=CACHED_BYTES, integers=numbers)
        return [(self.check(batch), batch.tally()) for batch in batches]

    def check(self, batch: Batch) -> Part:
        """Return a batch's columns, without its broken rows."""
        return _check_batch(batch, self.roles, is_text=self.is_text, are_ids_text=self.are_ids_text)

    def typed(self, name: str, parts: Sequence[Part]) -> pa.Array:
        """Join a property's chunks. That copies, so the caller's frame may change afterwards."""
        chunks, header = [part[name] for part in parts], parse_header(name)
        if name == self.roles.weight:
            return _join_weights(chunks, header)
        column = pa.concat_arrays(chunks)
        if header.kind == "ignored":
            return column
        infer = partial(
            _infer_type,
            header=header,
            what=f"The column {name!r} of {self.name}",
            is_text=self.is_text,
            of_vertices=len(self.roles.ids) == 1,
            time_format=self.time_format,
        )
        if any(_RESPELLED + name in part for part in parts):
            plain = [part.get(_RESPELLED + name, part[name]) for part in parts]
            # Unless all of it is numbers, it keeps its spelling.
            if (numbers := infer(pa.concat_arrays(plain))).type != cells.TEXT:
                return numbers
        return infer(column)

    def named(self, columns: Mapping[str, Values], empty: Collection[str]) -> dict[str, Values]:
        """The properties, by their names. Those that are `empty` and have no name are dropped."""
        weight = self.roles.weight
        properties = {} if weight is None else {"weight": columns[weight]}
        headers = {name: parse_header(name) for name in columns if name != weight}
        # Beside `:LABEL`, it is a plain `label` that must take another name.
        marked = {header.name for header in headers.values() if header.is_marked}
        for name, header in headers.items():
            if header.kind == "ignored":
                logging.getLogger("longtail").info(
                    f"The column {name!r} of {self.name} is left out, as its header says."
                )
            elif not (name.startswith(UNNAMED) and name in empty):
                taken = {*properties, *(() if header.is_marked else marked)}
                properties[free_name(header.name, taken)] = columns[name]
        return properties

    def table(self, ids: list[list[pa.Array]], properties: dict[str, pa.Array]) -> ElementTable:
        spaces = [parse_header(name).id_space for name in self.roles.ids]
        return ElementTable(ids, properties, self.name, self.are_ids_text, spaces, self.roles)

    def no_rows(self, source: Source) -> Part:
        """A part that gives a table with no rows its types."""
        return {name: pa.nulls(0, source.type_of(name)) for name in self.others}


def read_rows(run: Run, source: Source, roles: ColumnRoles, *, are_ids_text: bool) -> ElementTable:
    """Read a table in parallel, into this process."""
    reader = TableReader.of(source, roles, are_ids_text=are_ids_text)
    is_text_file = source.is_text and source.size is not None  # Its tasks read it in small batches.
    splits = reader.splits(run, source, _LARGEST_SPLIT * (8 if is_text_file else 1))
    read = [each for some in run.stream("Reading", reader.read, splits) for each in some]
    report_rows(source, add_up(tally for _, tally in read))
    parts = [part for part, _ in read]
    typed = {name: reader.typed(name, parts or [reader.no_rows(source)]) for name in reader.others}
    empty = [name for name, column in typed.items() if column.null_count == len(column)]
    ids = [[part[name] for part in parts] for name in roles.ids]
    return reader.table(ids, reader.named(typed, empty))


def part_of(part: Part, name: str) -> Part:
    """All that `TableReader.typed` needs of a part, for one column."""
    return {key: part[key] for key in (name, _RESPELLED + name) if key in part}


def _infer_type(
    column: pa.Array,
    header: ColumnHeader,
    what: str,
    *,
    is_text: bool,
    of_vertices: bool,
    time_format: str | None,
) -> pa.Array:
    """Give a column of text the type that its header declares, or that its cells spell."""
    if column.type != cells.TEXT:
        return column
    if header.name == "label":
        may_be_several = header.is_list or (header.is_marked and of_vertices)
        if may_be_several and pc.match_substring(column, ";").true_count:
            return text_columns.convert_lists(column, "string", what)
        return column
    if header.kind is None:
        return text_columns.convert(column, None, what) if is_text else column
    parse = text_columns.convert_lists if header.is_list else text_columns.convert
    return parse(column, header.kind, what, time_format)


def _join_weights(chunks: list[pa.Array], header: ColumnHeader) -> pa.Array:
    """Join chunks of weights: as floats if any chunk is, and otherwise as integers."""
    is_float = header.kind == "float" or any(chunk.type == pa.float64() for chunk in chunks)
    kind = pa.float64() if is_float else pa.int64()
    joined = pa.chunked_array([each.cast(kind, safe=False) for each in chunks if len(each)], kind)
    return columns.as_weights(columns.plain(joined), columns.positions("weights"))


def _check_batch(
    batch: Batch, roles: ColumnRoles, is_text: bool, are_ids_text: bool
) -> dict[str, pa.Array]:
    """Return a batch's columns. Rows with no id, a bad weight or the header's text are broken."""
    batch.columns = {name: columns.plain(column) for name, column in batch.columns.items()}
    for name in [*roles.ids, *filter(None, [roles.weight])] if are_ids_text else ():
        batch.columns[name] = _as_written(batch.columns[name], is_weight=name == roles.weight)
    if any(columns.missing(batch.columns[name]).any() for name in roles.ids):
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
            found[_RESPELLED + name] = cells.empty_as_null(plain)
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
