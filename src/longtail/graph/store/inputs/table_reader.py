"""Reading an edge or vertex table, and giving its properties their types."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from longtail.engine.base import Run
from longtail.graph.store.inputs import columns, text_columns
from longtail.graph.store.inputs.column_roles import ColumnHeader, ColumnRoles, parse_header
from longtail.graph.store.inputs.properties import free_name
from longtail.graph.store.inputs.row_checks import RESPELLED, check_batch
from longtail.tables.formats.header import UNNAMED
from longtail.tables.notes import add_up, report_rows
from longtail.tables.source import Source
from longtail.tables.splits import CACHED_BYTES, Split
from longtail.tables.table import Batch, RowTally
from longtail.tables.values import cells

#: Larger splits do not fit the processor's cache.
_LARGEST_SPLIT = 2 << 20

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
        return check_batch(batch, self.roles, is_text=self.is_text, are_ids_text=self.are_ids_text)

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
        if any(RESPELLED + name in part for part in parts):
            plain = [part.get(RESPELLED + name, part[name]) for part in parts]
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
    results = list(run.stream("Reading", partial(_read_with_numbers, reader), splits))
    read = [each for some, _ in results for each in some]
    report_rows(source, add_up(tally for _, tally in read))
    parts = [part for part, _ in read]
    typed = {}
    for name in reader.others:
        pieces = [numbers.pop(name, None) for some, numbers in results if some]
        if (
            len(kinds := {getattr(each, "type", None) for each in pieces}) == 1
            and None not in kinds
        ):
            typed[name] = pa.concat_arrays(pieces)
        else:  # Only the whole column can tell its type.
            typed[name] = reader.typed(name, parts or [reader.no_rows(source)])
    empty = [name for name, column in typed.items() if column.null_count == len(column)]
    ids = [[part[name] for part in parts] for name in roles.ids]
    return reader.table(ids, reader.named(typed, empty))


def _read_with_numbers(
    reader: TableReader, split: Split
) -> tuple[list[tuple[Part, RowTally]], dict[str, pa.Array]]:
    """Read a split. Also return, as numbers, the properties of text that spell only those here.

    Telling that is most of what such a property costs, so each task does it for its own rows.
    """
    read, numbers = reader.read(split), {}
    parts = [part for part, _ in read]
    for name in reader.others if reader.is_text and parts else ():
        is_inferred = name != reader.roles.weight and parse_header(name).kind is None
        # The first batch shows up most columns of words, with no copy of the rest.
        if is_inferred and _is_number(reader.typed(name, parts[:1])):
            numbers[name] = reader.typed(name, parts)
    return read, {name: each for name, each in numbers.items() if _is_number(each)}


def _is_number(column: pa.Array) -> bool:
    return column.type in (pa.int64(), pa.float64())


def part_of(part: Part, name: str) -> Part:
    """All that `TableReader.typed` needs of a part, for one column."""
    return {key: part[key] for key in (name, RESPELLED + name) if key in part}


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
