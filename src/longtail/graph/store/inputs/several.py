"""Several files of edges, or of vertices, whose columns may differ.

They are read as one table, which has the columns of all, if they agree on the columns of ids and of
weights. Otherwise each is a table of its own, and those are joined afterwards.
"""

import os
from collections.abc import Callable, Sequence
from typing import Any

from longtail.errors import InputError, OptionError
from longtail.graph.store.inputs import column_roles
from longtail.graph.store.inputs.column_roles import ColumnRoles
from longtail.tables.files.locations import locate
from longtail.tables.formats.opening import extension_of
from longtail.tables.names import simplify
from longtail.tables.source import Source

#: Opens files as one table, or gives None if they have not even a header.
Opener = Callable[[Any], Source | None]
#: The source, the target and the weight, as far as the user has named them.
Named = Sequence[str | None]


def as_paths(edges: Any, vertices: Any) -> tuple[Any, Any]:
    """Take a list of texts for files. Texts are no edges, but may be ids, unless they are files."""

    def are_texts(given: Any) -> bool:
        return isinstance(given, list | tuple) and all(isinstance(each, str) for each in given)

    if are_texts(edges) and any(map(os.path.exists, edges)):
        edges = list(map(locate, edges))
    if are_texts(vertices) and vertices and all(map(os.path.isfile, vertices)):
        vertices = list(map(locate, vertices))
    return edges, vertices


def edge_tables(given: Any, open_table: Opener, named: Named) -> list[tuple[Source, Named]]:
    """Open edges. Return each table with its named columns: a weight is needed in only one."""
    if (whole := open_table(given)) is None:
        return []
    has_weight = any(_has(header, named[2]) for _, header in whole.columns_by_file)

    def own(header: list[str]) -> Named:
        return (*named[:2], None) if has_weight and not _has(header, named[2]) else named

    def roles(header: list[str]) -> ColumnRoles:
        return column_roles.edge_roles(header, "", own(header), by_position=True)

    tables = _split(whole, open_table, roles)
    return [(each, named if each is whole else own(each.columns)) for each in tables]


def vertex_tables(given: Any, open_table: Opener, named: str | None) -> list[Source]:
    """Open vertices."""

    def roles(header: list[str]) -> ColumnRoles:
        return column_roles.vertex_roles(header, "", named, by_position=True)

    return [] if (whole := open_table(given)) is None else _split(whole, open_table, roles)


def _has(header: list[str], name: str | None) -> bool:
    if name is None:
        return False
    try:
        column_roles.find_column(name, header, "")
    except (InputError, OptionError):
        return False
    return True


def _split(
    whole: Source, open_table: Opener, roles: Callable[[list[str]], ColumnRoles]
) -> list[Source]:
    """Return the one table, or a table for each file.

    Neo4j's and Neptune's files each declare their own types, so any difference parts them.
    """
    headers = [list(each) for each in {tuple(header) for _, header in whole.columns_by_file}]
    # In one table, the numbers of a CSV file and those of a Parquet file would all become text.
    is_mixed = len({extension_of(path) == ".parquet" for path in whole.files}) > 1
    if len(headers) == 1 and not is_mixed:
        return [whole]
    if not (is_mixed or any(column_roles.parse_header(each).is_marked for each in whole.columns)):
        try:
            chosen = {
                tuple(simplify(name or "") for name in (*each.ids, each.weight))
                for each in map(roles, headers)
            }
        except (InputError, OptionError):  # Reading the whole table will say what is missing.
            return [whole]
        if len(chosen) == 1:
            return [whole]
    return [each for path in whole.files if (each := open_table(path))]
