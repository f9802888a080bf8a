"""Joining the tables of edges and of vertices that have been read into one snapshot."""

from collections.abc import Collection, Sequence

from longtail.engine.base import Engine
from longtail.graph.store.inputs import column_roles, id_spaces, properties, text_columns
from longtail.graph.store.inputs.column_roles import ColumnRoles
from longtail.graph.store.inputs.columns import plain
from longtail.graph.store.inputs.numbering import EdgeColumns, VertexColumns, assemble
from longtail.graph.store.inputs.table_reader import ElementTable
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.tables.formats.header import UNNAMED
from longtail.tables.table import LINE

#: The columns of a frame that was made from rows.
BY_POSITION = ["0", "1", "2"]


def assemble_tables(
    of_edges: list[ElementTable], of_vertices: list[ElementTable], engine: Engine | None
) -> GraphSnapshot:
    """Make one undirected snapshot from all the tables of edges and of vertices."""
    do_clash = id_spaces.do_clash([*of_edges, *of_vertices])
    of_vertices = [_with_id_property(each, is_qualified=do_clash) for each in of_vertices]
    if do_clash:
        of_edges, of_vertices = (
            [*map(id_spaces.qualify, some)] for some in (of_edges, of_vertices)
        )
    edges, vertices = _concatenate(of_edges, id_columns=2), _concatenate(of_vertices, id_columns=1)
    sources, targets, ids = text_columns.unify_ids(
        [*edges.ids, *vertices.ids], [edges.is_text, edges.is_text, vertices.is_text]
    )
    listed = VertexColumns(vertices.name, ids, vertices.properties) if of_vertices else None
    graph = assemble(
        EdgeColumns(sources, targets, edges.properties), listed, directed=False, engine=engine
    )
    if any(table.is_text for table in (*of_edges, *of_vertices)):
        text_columns.check_spellings(graph.ids)
    return properties.with_weight_named(graph, weight_name(of_edges))


def weight_name(of_edges: Sequence[ElementTable]) -> str | None:
    """The name of the column that gave the edges their weights, if it has one."""
    weights = [name for each in of_edges if (name := each.roles.weight) and name != BY_POSITION[2]]
    return column_roles.parse_header(weights[0]).name if weights else None


def _concatenate(tables: list[ElementTable], id_columns: int) -> ElementTable:
    """Join tables of one kind, each with so many columns of ids."""
    if not tables:
        return ElementTable.empty(id_columns)
    ids = [[chunk for table in tables for chunk in table.ids[at]] for at in range(id_columns)]
    parts, sizes = [table.properties for table in tables], [table.size for table in tables]
    joined, is_text = properties.concatenate(parts, sizes), any(each.is_text for each in tables)
    return tables[0]._replace(ids=ids, properties=joined, is_text=is_text)


def id_property(roles: ColumnRoles, taken: Collection[str], *, is_qualified: bool) -> str | None:
    """The property as which vertices keep their ids too, unless `id` already stands for them."""
    name = column_roles.parse_header(roles.ids[0]).name
    is_nameless = name in (LINE, "label") or name.startswith(UNNAMED)
    is_id = name.lower() == "id" and not is_qualified
    return None if is_nameless or is_id or name in taken else name


def _with_id_property(vertices: ElementTable, *, is_qualified: bool) -> ElementTable:
    name = id_property(vertices.roles, vertices.properties, is_qualified=is_qualified)
    if name is None:
        return vertices
    (column,) = text_columns.unify_ids(vertices.ids, [vertices.is_text])
    return vertices._replace(properties={name: plain(column), **vertices.properties})
