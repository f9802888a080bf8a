"""FLASH's operators as Python methods. Each call is a one-line program, on lasting attributes."""

import datetime
from collections.abc import Iterator, Mapping
from typing import Any, Generic, cast

import pyarrow as pa

from longtail.errors import OptionError, whole_number
from longtail.graph.flash.workspace import PLACE, Members, Workspace
from longtail.signatures import Frame
from longtail.tables.writing.destination import as_frame

#: One value of FLASH's in Python. A tuple is a list, or a dictionary if its fields' types differ.
Total = bool | int | float | str | datetime.date | list[Any] | dict[str, Any] | None


class VertexSet(Generic[Frame]):
    """A set of a graph's vertices, whose methods are FLASH's operators.

    `graph.vertices()` gives the first. Arguments are FLASH as text, and keywords are its
    parameters. `len` counts a set, iterating gives its ids, and `|`, `&` and `-` combine two.
    """

    def __init__(self, workspace: Workspace, members: Members | None = None) -> None:
        self._workspace, self._members = workspace, members or Members()

    def __repr__(self) -> str:
        return f"<VertexSet of {self.size:,}>"

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[int | str]:
        yield from self._table("id", {})["id"].to_pylist()

    @property
    def size(self) -> int:
        """The number of members."""
        rows = self._members.rows
        return self._workspace.graph.adjacency.count if rows is None else len(rows)

    def filter(self, condition: str, /, **parameters: Any) -> "VertexSet[Frame]":
        """Keep the members for which a condition holds.

        Args:
            condition: A FLASH expression about one member.
            **parameters: The values of the parameters that the FLASH text names.

        Returns:
            Those members.

        Example:
            >>> V = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4]).vertices()
            >>> list(V.filter("size(both) >= k", k=2))
            [1, 2, 3]
        """
        return VertexSet(self._workspace, self._operator("filter", [condition], parameters))

    def local(self, *assignments: str, **parameters: Any) -> "VertexSet[Frame]":
        """Assign to each member's attributes.

        Args:
            *assignments: FLASH assignments, such as `"dis = 0"`, which run in turn.
            **parameters: The values of the parameters that the FLASH text names.

        Returns:
            The same members.

        Example:
            >>> V = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4]).vertices()
            >>> V.local("degree = size(both)").total("max", "degree")
            3
        """
        covers = self._operator("local", assignments, parameters).covers
        return VertexSet(self._workspace, self._members._replace(covers=covers))

    def push(
        self, route: str, /, *payload_and_receivers: str, **parameters: Any
    ) -> "VertexSet[Frame]":
        """Send a value from each member along a route.

        Args:
            route: The vertices to send to, such as `"out"`.
            *payload_and_receivers: Nothing, or the value to send and then where targets keep it:
                a name for their bag of values, or assignments that fold the bag.
            **parameters: The values of the parameters that the FLASH text names.

        Returns:
            The targets.

        Example:
            >>> V = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4]).vertices()
            >>> V.push("both", "id", "least = min(bag)").table("least").to_pydict()
            {'least': [2, 1, 1, 3]}
        """
        targets = self._operator("push", [route, *payload_and_receivers], parameters)
        return VertexSet(
            self._workspace, targets._replace(covers=targets.covers - self._members.covers)
        )

    def union(self, other: "VertexSet[Frame]") -> "VertexSet[Frame]":
        """Join two sets, as `A | B` does.

        Args:
            other: A set that comes from the same call of `vertices()`.

        Returns:
            The vertices that are in either set.

        Example:
            >>> V = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4]).vertices()
            >>> A, B = V.filter("id < 3"), V.filter("id > 1")
            >>> list(A.union(B))
            [1, 2, 3, 4]
        """
        members = self._combine("union", other)
        return VertexSet(
            self._workspace, members._replace(covers=members.covers & other._members.covers)
        )

    def intersect(self, other: "VertexSet[Frame]") -> "VertexSet[Frame]":
        """Intersect two sets, as `A & B` does.

        Args:
            other: A set that comes from the same call of `vertices()`.

        Returns:
            The vertices that are in both sets.

        Example:
            >>> V = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4]).vertices()
            >>> A, B = V.filter("id < 3"), V.filter("id > 1")
            >>> list(A.intersect(B))
            [2]
        """
        return VertexSet(self._workspace, self._combine("intersect", other))

    def minus(self, other: "VertexSet[Frame]") -> "VertexSet[Frame]":
        """Take one set from another, as `A - B` does.

        Args:
            other: A set that comes from the same call of `vertices()`.

        Returns:
            The members that are not in `other`.

        Example:
            >>> V = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4]).vertices()
            >>> A, B = V.filter("id < 3"), V.filter("id > 1")
            >>> list(A.minus(B))
            [1]
        """
        return VertexSet(self._workspace, self._combine("minus", other))

    __or__, __and__, __sub__ = union, intersect, minus

    def order(self, *keys: str, **parameters: Any) -> "VertexSet[Frame]":
        """Put the members in order, with nulls last and ties by id.

        Args:
            *keys: FLASH expressions to sort by. Write `desc(key)` for one that descends.
            **parameters: The values of the parameters that the FLASH text names.

        Returns:
            The same members, in that order.

        Example:
            >>> V = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4]).vertices()
            >>> list(V.order("size(both)"))
            [4, 1, 2, 3]
        """
        return VertexSet(self._workspace, self._operator("order", keys, parameters))

    def top(self, count: int, /, *keys: str, **parameters: Any) -> "VertexSet[Frame]":
        """Keep the members with the greatest keys.

        Args:
            count: How many to keep.
            *keys: FLASH expressions to rank by. Write `asc(key)` to prefer the least.
            **parameters: The values of the parameters that the FLASH text names.

        Returns:
            Those members, the best first.

        Example:
            >>> V = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4]).vertices()
            >>> list(V.top(2, "size(both)"))
            [3, 1]
        """
        given = [str(whole_number("count", count, least=0)), *keys]
        return VertexSet(self._workspace, self._operator("top", given, parameters))

    def limit(self, count: int) -> "VertexSet[Frame]":
        """Keep the first members, in the set's order or else that of their ids.

        Args:
            count: How many to keep.

        Returns:
            Those members.

        Example:
            >>> V = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4]).vertices()
            >>> list(V.limit(2))
            [1, 2]
        """
        given = [str(whole_number("count", count, least=0))]
        return VertexSet(self._workspace, self._operator("limit", given, {}))

    def group(self, *columns: str, **parameters: Any) -> Frame:
        """Group the members, and fold a value over each group.

        Args:
            *columns: The keys, and folds such as `"n = count()"` or `"total = sum(x)"`.
            **parameters: The values of the parameters that the FLASH text names.

        Returns:
            A table with a row for each group, in ascending order of the keys.

        Example:
            >>> V = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4]).vertices()
            >>> V.group("degree = size(both)", "n = count()").to_pydict()
            {'degree': [1, 2, 3], 'n': [1, 2, 1]}
        """
        return self._as_frame(
            self._run(f"return {{A}}.group({_join_arguments(columns)})", parameters)
        )

    def table(self, *columns: str, **parameters: Any) -> Frame:
        """Make a table of the members' attributes.

        Args:
            *columns: Attributes, or expressions such as `"d = size(both)"`. By default, `id`.
            **parameters: The values of the parameters that the FLASH text names.

        Returns:
            A table with a row for each member, in the set's order or else that of the ids.

        Example:
            >>> V = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4]).vertices()
            >>> V.limit(2).table("id", "degree = size(both)").to_pydict()
            {'id': [1, 2], 'degree': [2, 2]}
        """
        return self._as_frame(self._table(_join_arguments(columns or ["id"]), parameters))

    def total(self, fold: str, value: str, /, **parameters: Any) -> Total:
        """Fold a value over all the members.

        Args:
            fold: One of `min`, `max`, `sum`, `mean`, `count`, `any` and `all`.
            value: A FLASH expression about one member.
            **parameters: The values of the parameters that the FLASH text names.

        Returns:
            The one value. Nulls are skipped, and the `min` or `max` of nothing is None.

        Example:
            >>> V = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4]).vertices()
            >>> V.total("sum", "size(both)")
            8
        """
        table = self._run(
            f"return {{A}}.{_join_arguments([fold])}({_join_arguments([value])})", parameters
        )
        return cast(Total, table["value"][0].as_py())

    def _as_frame(self, table: pa.Table) -> Frame:
        return cast(Frame, as_frame(table, self._workspace.like))

    def _run(self, text: str, parameters: Mapping[str, Any], other: Members | None = None) -> Any:
        """Run a program in which `{A}` stands for this set."""
        sets = {"_A": self._members} | ({"_B": other} if other else {})
        name = f"_A.order({PLACE[1]})" if self._members.is_ordered else "_A"
        text = text.replace("{A}", "V" if self._members.rows is None else name, 1)
        given = {
            name: list(each) if isinstance(each, VertexSet) else each
            for name, each in parameters.items()
        }
        return self._workspace.run(text, sets, given)

    def _operator(self, name: str, arguments: Any, parameters: Mapping[str, Any]) -> Members:
        return self._run(f"_R = {{A}}.{name}({_join_arguments(arguments)})", parameters)  # type: ignore[no-any-return]

    def _combine(self, name: str, other: "VertexSet[Frame]") -> Members:
        if not isinstance(other, VertexSet) or other._workspace is not self._workspace:
            raise OptionError("Sets can be combined only if they come from one call of vertices().")
        text = f"_R = {{A}}.{name}({'V' if other._members.rows is None else '_B'})"
        return self._run(text, {}, other._members)  # type: ignore[no-any-return]

    def _table(self, columns: str, parameters: Mapping[str, Any]) -> pa.Table:
        return self._run(f"return {{A}}.{{{columns}}}", parameters)


def _join_arguments(arguments: Any) -> str:
    if not all(isinstance(each, str) for each in arguments):
        raise OptionError('Arguments are FLASH as text, as in local("x = k", k=1).')
    return ", ".join(arguments)
