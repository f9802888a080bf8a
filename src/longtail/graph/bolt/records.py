"""A query's result as RECORD messages.

The result stays in its columns, and a few rows at a time are packed as the client pulls them. They
are packed column by column, so each property is fetched once for all the vertices of a batch.
"""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from longtail.engine.memory import format_size
from longtail.graph.bolt import packstream
from longtail.graph.bolt.failures import BAD_ARGUMENT, TOO_LARGE, Failure
from longtail.graph.bolt.packstream import LIST, MAP, NULL, header, pack, pack_text
from longtail.graph.bolt.structures import pack_temporal
from longtail.graph.query.access.view import LABEL, GraphView, shown_name
from longtail.graph.query.values.columns import (
    BOXED,
    FLOAT,
    INTEGER,
    TEXT,
    ArrowColumn,
    Column,
    Elements,
    Lists,
)
from longtail.graph.query.values.objects import TEMPORAL, Domain, Edge, Element, Path, Vertex
from longtail.kernels.arrays import Longs

_RECORD = packstream.structure_header(0x71, 1)
_NODE, _RELATIONSHIP, _UNBOUND_RELATIONSHIP, _PATH = (
    packstream.structure_header(ord(tag), size)
    for tag, size in (("N", 4), ("R", 8), ("r", 4), ("P", 3))
)
#: A batch has about this many bytes, judging by the last one, and at most this many rows.
_BATCH_BYTES, _FIRST_ROWS, _MOST_ROWS = 1 << 20, 100, 2000
#: If a batch would take more memory than this while it is made, a smaller one is made instead.
_BATCH_ROOM = 32 << 20
#: With fewer numbers than this, NumPy is slower than packing them one by one.
_MANY = 20


class Records:
    """The rows of a result that the client has not had yet.

    Attributes:
        left: How many they are.
        size: An estimate of the result's bytes.
    """

    def __init__(self, columns: Mapping[str, Column], view: GraphView, *, memory: int) -> None:
        self.titles, self._columns = list(columns), list(columns.values())
        self.left = self._count = len(self._columns[0]) if columns else 0
        self.size = sum(each.size for each in self._columns)
        self._view, self._memory, self._batch_rows = view, memory, _FIRST_ROWS

    def next_batch(self, most: int) -> list[bytes]:
        """The messages for the next rows, of which there must be some. At most `most` are taken."""
        count = min(most, self.left, self._batch_rows)
        try:
            messages = self._pack(count, room=self._memory if count == 1 else _BATCH_ROOM)
        except _NoRoom:
            if count > 1:
                return self.next_batch(max(count // 8, 1))
            message = f"A row is over the memory budget of {format_size(self._memory)}."
            raise Failure(TOO_LARGE, message) from None
        except (RecursionError, UnicodeError):
            message = "A value is nested too deeply, or holds text that is not Unicode."
            raise Failure(BAD_ARGUMENT, message) from None
        self.left -= count
        if self.left:
            fitting = _BATCH_BYTES * count // sum(map(len, messages))
            self._batch_rows = min(max(fitting, 1), 8 * count, _MOST_ROWS)
        return messages

    def _pack(self, count: int, *, room: int) -> list[bytes]:
        start, columns = self._count - self.left, self._columns
        if count < self._count:
            columns = [each.take(np.arange(start, start + count)) for each in columns]
        head = _RECORD + header(LIST, len(columns))
        rows = zip(*map(_Packer(self._view, room).cells, columns), strict=True)
        return [head + b"".join(row) for row in rows]


class _NoRoom(Exception):
    """The rows would take too much memory once they are packed."""


class _Packer:
    """Packs values, among them the vertices and edges of one version of the graph.

    A small result can hold the same long text or list a million times. So what is about to be made
    is counted first, and may take `room` bytes.
    """

    def __init__(self, view: GraphView, room: int) -> None:
        self._view, self._room = view, room

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise _NoRoom

    def cells(self, column: Column) -> list[bytes]:
        """Each row's value, packed."""
        self._spend(column.size + BOXED * len(column))
        if isinstance(column, Lists):
            items, bounds = self.cells(column.items), itertools.pairwise(column.offsets.tolist())
            return [header(LIST, end - at) + b"".join(items[at:end]) for at, end in bounds]
        if isinstance(column, Elements):
            return self._elements(column.domain, column.numbers)
        kind = getattr(column, "type", None)
        if isinstance(column, ArrowColumn) and len(column) >= _MANY and kind in (INTEGER, FLOAT):
            return _with_nulls(_numbers(column.numbers()), np.flatnonzero(column.nulls()))
        values = column.values()
        if kind == TEXT:
            return [NULL if each is None else pack_text(each) for each in values]
        packed = self._held_in(values)

        def other(value: Any) -> bytes:
            if isinstance(value, TEMPORAL):
                return pack_temporal(value)
            if isinstance(value, Path):
                return self._path(value, packed)
            return packed[value, True] if isinstance(value, Element) else pack_text(str(value))

        return [pack(each, other) for each in values]

    def _held_in(self, values: list[Any]) -> dict[tuple[Any, bool], bytes]:
        """Pack the elements at any depth of the values. Each is keyed with whether it has ends."""
        found = Counter(self._elements_in(values))
        packed: dict[tuple[Any, bool], bytes] = {}
        for domain, has_ends in ((Vertex, True), (Edge, True), (Edge, False)) if found else ():
            if keys := [key for key in found if type(key[0]) is domain and key[1] == has_ends]:
                numbers = np.array([element.number for element, _ in keys])
                packed.update(zip(keys, self._elements(domain, numbers, has_ends), strict=True))
        self._spend(sum(len(packed[key]) * times for key, times in found.items()))
        return packed

    def _elements_in(self, values: Iterable[Any]) -> Iterator[tuple[Element, bool]]:
        for value in values:
            if isinstance(value, str | bytes):
                self._spend(len(value))
            elif isinstance(value, Element):
                yield value, True
            elif isinstance(value, Path):
                self._spend(BOXED * len(value.items))
                yield from ((each, isinstance(each, Vertex)) for each in value.items)
            elif isinstance(value, list | dict):
                self._spend(BOXED * len(value))
                is_map = isinstance(value, dict)
                yield from self._elements_in([*value, *value.values()] if is_map else value)  # type: ignore[union-attr]

    def _path(self, path: Path, packed: dict[tuple[Any, bool], bytes]) -> bytes:
        """A path lists its vertices and its edges once each, and then each hop as their places.

        Edges count from 1, and are negative where the path goes against them.
        """
        visits, hops = path.items[::2], path.items[1::2]
        vertices = {each: at for at, each in enumerate(dict.fromkeys(visits))}
        edges = {each: at for at, each in enumerate(dict.fromkeys(hops), 1)}
        sources = self._view.ends(np.array([each.number for each in hops], np.int64), 0).tolist()
        places = []
        for start, edge, end, source in zip(visits, hops, visits[1:], sources, strict=False):
            places += [edges[edge] if start.number == source else -edges[edge], vertices[end]]
        parts = [header(LIST, len(vertices)), *(packed[each, True] for each in vertices)]
        parts += [header(LIST, len(edges)), *(packed[each, False] for each in edges)]
        return _PATH + b"".join(parts) + pack(places)

    def _elements(self, domain: Domain, given: Longs, has_ends: bool = True) -> list[bytes]:
        """Vertices, edges, or the edges of paths, which are sent without their ends."""
        if len(nulls := np.flatnonzero(given < 0)) == len(given):
            return [NULL] * len(given)
        numbers = np.where(given < 0, given.max(), given) if len(nulls) else given
        ids, names = self._identities(domain, numbers)
        labels, properties = self._labels(domain, numbers), self._properties(domain, numbers)
        if domain is Vertex:
            head, fields = _NODE, [ids, labels, properties, names]
        elif not has_ends:
            head, fields = _UNBOUND_RELATIONSHIP, [ids, labels, properties, names]
        else:
            ends = [self._view.ends(numbers, which).astype(np.int64) for which in (0, 1)]
            end_ids, end_names = zip(*(self._identities(Vertex, e) for e in ends), strict=True)
            head, fields = _RELATIONSHIP, [ids, *end_ids, labels, properties, names, *end_names]
        return _with_nulls([head + b"".join(row) for row in zip(*fields, strict=True)], nulls)

    def _identities(self, domain: Domain, numbers: Longs) -> tuple[list[bytes], list[bytes]]:
        """Each element's integer id, which Bolt 5 has only for old programs, and its element id."""
        view = self._view
        ids = (
            view.ids.take(numbers).values()
            if domain is Vertex
            else view.edge_ids.of(numbers).tolist()
        )
        integers = ids if type(ids[0]) is int else numbers.tolist()
        return list(map(pack, integers)), [pack_text(str(each)) for each in ids]

    def _labels(self, domain: Domain, numbers: Longs) -> list[bytes]:
        """A vertex's labels, or an edge's type, which is empty if it has none."""
        field = self._view.fields.get((domain, LABEL))
        lists = field.labels_at(numbers) if field else [[]] * len(numbers)
        packed: dict[tuple[str, ...], bytes] = dict.fromkeys(map(tuple, lists), b"")
        for each in packed:
            packed[each] = pack(list(each) if domain is Vertex else next(iter(each), ""))
        return [packed[tuple(each)] for each in lists]

    def _properties(self, domain: Domain, numbers: Longs) -> list[bytes]:
        """For each element, a map of its properties that are not null."""
        entries: list[list[bytes]] = [[] for _ in numbers]
        for (owner, name), field in self._view.fields.items():
            if owner is domain and name != LABEL:
                key = pack_text(shown_name(name))
                for own, cell in zip(entries, self.cells(field.take(numbers)), strict=True):
                    if cell != NULL:
                        own.append(key + cell)
        return [header(MAP, len(each)) + b"".join(each) for each in entries]


def _numbers(numbers: Any) -> list[bytes]:
    """Pack floats, or integers in the least width that holds them all."""
    marker, form = packstream.FLOAT[0], ">f8"
    if numbers.dtype == np.int64:
        bits = max(~int(numbers.min()), int(numbers.max())).bit_length()
        width = next(each for each in packstream.INTEGERS if bits < 8 * each)
        marker, form = packstream.INTEGERS[width], f">i{width}"
    cells = np.empty(len(numbers), [("marker", "u1"), ("number", form)])
    cells["marker"], cells["number"] = marker, numbers
    return cells.view(f"V{cells.itemsize}").tolist()  # type: ignore[no-any-return]


def _with_nulls(cells: list[bytes], rows: Longs) -> list[bytes]:
    for row in rows.tolist():
        cells[row] = NULL
    return cells
