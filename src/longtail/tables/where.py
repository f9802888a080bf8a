"""The row filter: a DuckDB condition on a table's columns."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from longtail.errors import OptionError
from longtail.kernels import arrow
from longtail.kernels.arrays import Flags
from longtail.tables import cells, sql

_PROBLEM = "--where does not work"
_CURE = "Columns of a text file are text: compare a number as in Quantity::DOUBLE > 0."


@dataclass(frozen=True)
class Condition:
    """A parsed condition, and the column names in it as they were typed."""

    expression: str
    names: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> "Condition":
        import duckdb

        with sql.explained(_PROBLEM):
            expression = str(duckdb.SQLExpression(text))
            query = sql.connect().execute("SELECT json_serialize_sql(?)", [f"SELECT {expression}"])
            tree = json.loads(query.fetchall()[0][0])
        if tree["error"]:
            raise OptionError(f"{_PROBLEM}: {tree['error_message']}.")
        names = {name.casefold(): name for name in _column_names(tree, frozenset())}
        return cls(expression, tuple(names.values()))

    def holds(self, columns: Mapping[str, pa.Array]) -> Flags:
        """Which rows meet the condition. An empty cell is NULL."""
        nullable = {
            name: cells.empty_as_null(cells.plain(column)) for name, column in columns.items()
        }
        with sql.explained(_PROBLEM, _CURE):
            return arrow.flags(sql.evaluate(f"({self.expression})::BOOLEAN", nullable))


def _column_names(node: Any, bound: frozenset[str]) -> Iterator[str]:
    """Walk a syntax tree for the columns that it reads, leaving out lambdas' parameters."""
    if isinstance(node, dict):
        if node.get("class") == "LAMBDA":
            bound |= set(_column_names(node["lhs"], frozenset()))
        if node.get("class") == "COLUMN_REF" and node["column_names"][0] not in bound:
            yield node["column_names"][0]
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _column_names(child, bound)
