"""A graph from a table of edges and perhaps one of vertices: files, frames or any other source."""

import importlib
import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.engine.base import Engine, Run
from longtail.engine.threads import resolve_engine
from longtail.errors import InputError, OptionError
from longtail.graph.store.inputs import column_roles, columns, directions, properties, several
from longtail.graph.store.inputs.assembling import BY_POSITION, assemble_tables
from longtail.graph.store.inputs.column_roles import ColumnRoles
from longtail.graph.store.inputs.sniffer import ATTRIBUTES, EdgeListSniffer
from longtail.graph.store.inputs.table_reader import ElementTable, read_rows
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.kernels import arrow
from longtail.tables.files.paths import find_files
from longtail.tables.formats.first_row import numbered
from longtail.tables.formats.opening import extension_of, format_of
from longtail.tables.names import matches, simplify
from longtail.tables.notes import report_columns
from longtail.tables.options import ReadKeywords, ReadOptions
from longtail.tables.source import Source
from longtail.tables.table import EVERY_COLUMN, EmptyTableError

Table = TypeVar("Table")

_EDGE_COLUMNS, _VERTEX_COLUMNS = ("source", "target", "weight"), ("id",)
#: Formats that hold a whole graph, each with the module and the function that read it.
_GRAPH_FORMATS = {
    **dict.fromkeys((".graphml", ".xml"), ("graphml", "read_graphml")),
    ".mtx": ("matrix_market", "read_matrix_market"),
    ".gml": ("networkx_formats", "read_gml"),
    ".gexf": ("networkx_formats", "read_gexf"),
    **dict.fromkeys((".net", ".pajek"), ("networkx_formats", "read_pajek")),
}


def is_whole_graph(given: Any) -> bool:
    """Whether this names a file that holds a whole graph, and not a table."""
    return any(extension_of(file.path) in _GRAPH_FORMATS for file in find_files(given))


def from_tables(edges: Any, vertices: Any = None, **options: Any) -> GraphSnapshot:
    """Read a graph into this process. The options are those of `GraphTables`."""
    tables = GraphTables(edges, vertices, **options)
    if (graph := tables.read_whole_file()) is not None:
        return graph
    with resolve_engine(tables.engine).start() as run, run.compiling_ahead("graphs"):
        of_edges = tables.read_edges(run, read_rows)
        ids = [column for table in of_edges for column in table.ids]
        of_vertices = tables.read_vertices(run, read_rows, partial(has_id, ids))
    return tables.assemble(of_edges, of_vertices)


class GraphTables:
    """The steps of reading a graph's tables, apart from where their rows are kept.

    Columns that are not named are inferred, and the others become properties. `where` selects
    edges. A caller that may not use the weights clears `is_weight_noted`, and says itself if it
    does.
    """

    def __init__(
        self,
        edges: Any,
        vertices: Any = None,
        *,
        source: str | None = None,
        target: str | None = None,
        weight: str | None = None,
        id: str | None = None,
        directed: bool | None = None,
        engine: Engine | None = None,
        is_weight_noted: bool = True,
        **reading: Unpack[ReadKeywords],
    ) -> None:
        self._options = options = ReadOptions(**reading)
        edges, vertices = several.as_paths(edges, vertices)
        if id is not None and vertices is None:
            raise OptionError("--id names a column of the vertex table. Give one with --vertices.")
        self._edges, self._vertices, self.directed, self.engine = edges, vertices, directed, engine
        self._named, self._id, self._is_weight_noted = (source, target, weight), id, is_weight_noted
        self._sniffer = edge_sniffer(options, self._named)

    def read_whole_file(self) -> GraphSnapshot | None:
        """The graph, if it is in a format that holds a whole one."""
        options, paths = self._options, [file.path for file in find_files(self._edges)]
        whole = [path for path in paths if extension_of(path) in _GRAPH_FORMATS]
        if not whole or options.format is not None:
            return None
        given = (self._vertices, *self._named[:2], options.where, *paths[1:])
        if any(each is not None for each in given):
            raise OptionError(
                f"{whole[0]} holds a whole graph. Read it alone, with no other table, no columns "
                "for the ends and no --where."
            )
        module, function = _GRAPH_FORMATS[extension_of(whole[0])]
        read = getattr(importlib.import_module(f"{__package__}.{module}"), function)
        return read(whole[0], options, self.directed, self._named[2])  # type: ignore[no-any-return]

    def read_edges(self, run: Run, read: Callable[..., Table]) -> list[Table]:
        """Read each table of edges, by a function like `read_rows`."""
        options, is_noted = self._options, self._is_weight_noted
        opener = partial(open_table, sniffer=self._sniffer)
        return [
            read(
                run,
                each,
                edge_roles(each, named, options, is_weight_noted=is_noted),
                are_ids_text=is_schemaless(each, options),
            )
            for each, named in several.edge_tables(self._edges, opener, self._named)
        ]

    def read_vertices(
        self, run: Run, read: Callable[..., Table], is_end: Callable[[str], bool]
    ) -> list[Table]:
        """Likewise for vertices. A first row is no header if its id `is_end` of an edge."""
        if self._vertices is None:
            return []
        options, id = self._options, self._id
        is_numbered = _are_numbers([id], options)
        sniffer = EdgeListSniffer(
            # Edges with no header often come with vertices that have one.
            replace(options, where=None, header=False if is_numbered else None),
            _VERTEX_COLUMNS,
            ids=1,
            words=_header_words(column_roles.VERTEX_WORDS, [] if is_numbered else [id]),
            header=options.header,
            is_numbered=is_numbered,
            is_vertex=is_end,
        )
        return [
            read(run, each, _vertex_roles(each, id), are_ids_text=is_schemaless(each, options))
            for each in several.vertex_tables(
                self._vertices, partial(open_table, sniffer=sniffer), id
            )
        ]

    @property
    def is_bipartite(self) -> bool:
        """Whether a comment says so, as KONECT's do, which number each side from 1."""
        return "bip" in map(directions.comment_word, self._sniffer.comments)

    def stated_above(self, roles: ColumnRoles) -> directions.StatedDirection | None:
        """The direction that the comments or the header above the edges state, if any."""
        words = list(map(directions.comment_word, self._sniffer.comments))
        return directions.by_comments(words, self.directed) or directions.by_headers(roles.ids)

    def assemble(
        self, of_edges: list[ElementTable], of_vertices: list[ElementTable]
    ) -> GraphSnapshot:
        """Make the graph from tables that are in this process."""
        for table in of_edges:
            if (printed := table.properties.pop(ATTRIBUTES, None)) is not None:
                table.properties.update(properties.of_printed_attributes(printed, table.name))
        if self.is_bipartite:
            of_edges = [each._replace(spaces=["left", "right"]) for each in of_edges]
        graph = assemble_tables(of_edges, of_vertices, self.engine)
        first = of_edges[0] if of_edges else ElementTable.empty(2)
        stated = directions.by_column(graph.edge_properties, self.directed)
        stated = stated or self.stated_above(first.roles)
        return directions.apply_direction(graph, stated, self.directed, first.name or "the graph")


def edge_sniffer(reading: ReadOptions, named: Sequence[str | None]) -> EdgeListSniffer:
    """The sniffer for a table of edges, of whose columns the user `named` the ends and others."""
    return EdgeListSniffer(
        reading,
        _EDGE_COLUMNS,
        ids=2,
        words=_header_words(column_roles.EDGE_WORDS, named[:2]),
        header=reading.header,
        is_numbered=_are_numbers(named, reading),
    )


def _header_words(usual: Collection[str], named: Sequence[str | None]) -> set[str]:
    """Return the simplified names by which a header is recognized."""
    return {*usual, *(simplify(str(name)) for name in named if name is not None)}


def _are_numbers(named: Sequence[str | None], reading: ReadOptions) -> bool:
    """Whether the user names columns of a table with no header by their numbers."""
    return reading.header is False and any(str(name).isdigit() for name in named)


def _by_number(columns: list[str], named: Sequence[str | None]) -> list[str | None]:
    """Give the roles that were not named to the first free columns, as in a list of edges."""
    free = iter(name for name in columns if name not in map(str, named))
    source, target = (next(free, None) if name is None else name for name in named[:2])
    is_weighted = named[2] is None and (source, target) == ("1", "2") and "3" in columns
    return [source, target, "3" if is_weighted else named[2]]


def edge_roles(
    edges: Source,
    named: Sequence[str | None],
    reading: ReadOptions,
    *,
    is_weight_noted: bool,
    time: str | None = None,
) -> ColumnRoles:
    """Choose a table's source, target and weight. A column of `time` is one only if named so."""
    if edges.columns == BY_POSITION and not any(name is not None for name in named):
        named = edges.columns
    if reading.header is False and edges.columns[:2] == numbered(2):
        named = _by_number(edges.columns, named)
    columns = _with_nested(edges, edges.all_columns, named)
    columns = [each for each in columns if each != time or each in named]
    chosen = column_roles.edge_roles(columns, edges.name, named, by_position=not edges.has_workbook)
    if edges.url_parameter:
        chosen = chosen._replace(ids=list(map(edges.decoded, chosen.ids)))
    taken = [*chosen.ids, chosen.weight if is_weight_noted else None]
    report_columns(dict(zip(_EDGE_COLUMNS, taken, strict=True)) | {"time": time})
    return chosen


def _with_nested(table: Source, columns: list[str], named: Sequence[str | None]) -> list[str]:
    """The columns, and any field inside them that is named by its path."""
    paths = [name for name in map(str, named) if "." in name and not matches(name, columns)]
    inner = [table.find(name) for name in paths if matches(name.partition(".")[0], columns)]
    return columns + list(dict.fromkeys(inner))


def _vertex_roles(vertices: Source, named: str | None) -> ColumnRoles:
    columns = _with_nested(vertices, vertices.columns, [named])
    chosen = column_roles.vertex_roles(
        columns, vertices.name, named, by_position=not vertices.has_workbook
    )
    report_columns({"id": chosen.ids[0]})
    return chosen


def is_schemaless(table: Source, reading: ReadOptions) -> bool:
    """Whether a table is files in which one column may hold both 7 and "seven"."""
    return bool(table.paths) and all(format_of(path, reading) != "parquet" for path in table.files)


def open_table(given: Any, sniffer: EdgeListSniffer) -> Source | None:
    """Open a table, or return None if it has not even a header."""
    expected = {*sniffer.words, EVERY_COLUMN}
    if files := find_files(given):
        try:
            # Every other column keeps the type that JSON or a workbook gives it.
            return Source(
                given, sniffer.reading, expected, find_fields=sniffer.find, matched=[ATTRIBUTES]
            )
        except EmptyTableError:
            logging.getLogger("longtail").warning(f"{files[0].path} has no rows.")
            return None
    if isinstance(given, np.ndarray) and given.ndim == 2:
        given = _by_position(list(given.T), sniffer)
    elif sniffer.ids > 1 and isinstance(given, list | tuple):
        if not given:
            return None
        if not all(isinstance(row, list | tuple) and len(row) == len(given[0]) for row in given):
            raise InputError("Edges must be all (source, target) or all (source, target, weight).")
        given = _by_position(list(zip(*given, strict=True)), sniffer)
    if isinstance(given, Mapping):
        found = {str(name): columns.as_column(each, str(name)) for name, each in given.items()}
        if len(set(map(len, found.values()))) != 1:
            raise InputError("A table needs columns, all of one length.")
        given = pa.table(found)
    return Source(given, sniffer.reading, expected)


def _by_position(values: list[Any], sniffer: EdgeListSniffer) -> dict[str, Any]:
    """Name the columns of rows that came with no names."""
    if not sniffer.ids <= len(values) <= len(sniffer.usual):
        raise InputError(
            f"Rows can hold {', '.join(sniffer.usual)}, but these have {len(values)} values."
        )
    return dict(zip(sniffer.usual, values, strict=False))


def has_id(ids: Sequence[Sequence[pa.Array]], text: str) -> bool:
    """Whether a text is in any chunk of these columns of ids."""
    if not text.isprintable():
        return False
    sought = arrow.text([text])[0]
    chunks = (chunk for column in ids for chunk in column)
    return any(pc.equal(each, sought).true_count for each in chunks if each.type == arrow.TEXT)
