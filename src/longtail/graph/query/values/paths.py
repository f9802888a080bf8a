"""Gremlin's paths as a column: all their items in one array of integers.

An item's integer is a *code*. Its low bits number a `Source`, which says what kind of item it is
and which labels it has. Its high bits are the number of a vertex or of an edge, or else a row of
the source's column. So a path may hold any values, and one of elements needs only the array.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from longtail.graph.query.values.columns import (
    TYPED,
    Boxed,
    Broadcast,
    Column,
    Elements,
    Lists,
    column_of,
    materialize,
)
from longtail.graph.query.values.mixed import interleave
from longtail.graph.query.values.objects import CYPHER, STRICT, Domain, Edge, Path, Ranks, Vertex
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Flags, Longs, offsets_of, spans

_SOURCE_BITS = 24
_SOURCE_MASK = (1 << _SOURCE_BITS) - 1


class Source(NamedTuple):
    """Where some items of paths come from: the vertices, the edges, or a column of other values."""

    values: Domain | Column
    labels: tuple[str, ...] = ()


#: Each source's number. Columns are hashed by their identity.
Sources = dict[Source, int]


class _Codes(NamedTuple):
    """Path `i` is `flat[offsets[i] : offsets[i + 1]]`."""

    flat: Longs
    offsets: Longs
    #: The length of every path, if they are known to be alike. Then `flat` is a matrix.
    width: int | None = None

    @classmethod
    def of_matrix(cls, matrix: Longs) -> "_Codes":
        count, width = matrix.shape
        return cls(matrix.ravel(), np.arange(count + 1) * width, width)

    @property
    def matrix(self) -> Longs:
        return self.flat.reshape(len(self.offsets) - 1, self.width or 0)


class Paths(Lists):
    """Paths, none of them null. As `Lists`, they are the lists of their items.

    Taking rows only notes them in `picks`. A hop repeats each path for all its neighbours, and most
    of those are filtered out before anything reads them.
    """

    def __init__(self, codes: _Codes, sources: Sources, picks: Longs | None = None) -> None:
        self._base, self._sources, self._picks = codes, sources, picks

    @classmethod
    def of(cls, column: Column) -> "Paths":
        """A column of `Path` objects in this form."""
        if isinstance(column, Paths):
            return column
        if isinstance(column, Broadcast) and not column.value.items:
            return cls(_Codes.of_matrix(np.empty((len(column), 0), np.int64)), {})
        if isinstance(column, Broadcast):
            return cls.of(Boxed([column.value])).take(np.zeros(len(column), np.int64))
        paths, sources = column.values(), Sources()
        items = [each for path in paths for each in path.items]
        labels = (each for path in paths for each in path.labels)
        others, flat = Boxed(items), np.empty(len(items), np.int64)
        for at, (item, names) in enumerate(zip(items, labels, strict=True)):
            values, row = (
                (type(item), item.number) if type(item) in (Vertex, Edge) else (others, at)
            )
            flat[at] = (row << _SOURCE_BITS) | _number(Source(values, names), sources)
        lengths = np.array([len(path.items) for path in paths], np.int64)
        return cls(_Codes(flat, offsets_of(lengths)), sources)

    @functools.cached_property
    def _codes(self) -> _Codes:
        base, picks = self._base, self._picks
        if picks is None:
            return base
        if base.width is not None:
            return _Codes.of_matrix(base.matrix.take(picks, axis=0))
        lengths = base.offsets[picks + 1] - base.offsets[picks]
        return _Codes(base.flat[spans(base.offsets[picks], lengths)], offsets_of(lengths))

    @property
    def offsets(self) -> Longs:  # type: ignore[override]
        return self._codes.offsets

    @functools.cached_property
    def items(self) -> Column:  # type: ignore[override]
        return self.items_at(slice(None))

    def __len__(self) -> int:
        return len(self._base.offsets) - 1 if self._picks is None else len(self._picks)

    @property
    def size(self) -> int:
        mean = len(self._base.flat) / max(len(self._base.offsets) - 1, 1)
        return int(len(self) * (TYPED + 16 * mean))

    def take(self, rows: Longs) -> "Paths":
        return Paths(self._base, self._sources, rows if self._picks is None else self._picks[rows])

    def values(self) -> list[Any]:
        items, names = self.items.values(), [each.labels for each in self._sources]
        labels = [names[each] for each in (self._codes.flat & _SOURCE_MASK).tolist()]
        bounds = itertools.pairwise(self.offsets.tolist())
        return [Path(tuple(items[a:b]), tuple(labels[a:b])) for a, b in bounds]

    def codes(self, ranks: Ranks = CYPHER) -> tuple[Array, int]:
        # Equal paths have equal keys, and so are equal as strings of bytes.
        buffers = [None, pa.py_buffer(self.offsets * 8), pa.py_buffer(self._keys(ranks))]
        encoded = pa.Array.from_buffers(pa.large_binary(), len(self), buffers).dictionary_encode()
        return arrow.numbers(encoded.indices, np.int32), len(encoded.dictionary)

    def concatenate(self, columns: Sequence[Column]) -> Column | None:
        plain = (each for each in columns if not isinstance(each, Paths))
        if not all(isinstance(value, Path) for each in plain for value in each.values()):
            return None
        parts, sources, flats = list(map(Paths.of, columns)), Sources(), []
        for part in parts:
            numbers = [_number(each, sources) for each in part._sources]
            flats.append(_renumbered(part._codes.flat, numbers))
        widths = {part._codes.width for part in parts}
        offsets = offsets_of(np.concatenate([part.lengths for part in parts]))
        width = widths.pop() if len(widths) == 1 else None
        return Paths(_Codes(np.concatenate(flats), offsets, width), sources)

    def items_at(self, places: Longs | slice) -> Column:
        """The items at these places, which count through all the paths."""
        flat, sources = self._codes.flat[places], list(self._sources)
        numbers, rows, parts = flat & _SOURCE_MASK, flat >> _SOURCE_BITS, []
        for number in np.flatnonzero(np.bincount(numbers)).tolist():
            chosen, values = np.flatnonzero(numbers == number), sources[number].values
            is_column = isinstance(values, Column)
            column = values.take(rows[chosen]) if is_column else Elements(values, rows[chosen])  # type: ignore[arg-type,union-attr]
            parts.append((chosen, column))
        return interleave(parts, len(flat))

    def extended(self, items: Column) -> "Paths":
        """Each path with one more item."""
        old, sources = self._codes, dict(self._sources)
        last = _codes_of(items, sources)
        if old.width is not None:
            return Paths(_Codes.of_matrix(np.concatenate([old.matrix, last[:, None]], 1)), sources)
        offsets = old.offsets + np.arange(len(old.offsets))
        return Paths(_Codes(np.insert(old.flat, old.offsets[1:], last), offsets), sources)

    def labelled(self, names: Sequence[str]) -> "Paths":
        """Each path with more labels on its last item, if it has one."""
        flat, sources = self._codes.flat.copy(), dict(self._sources)
        places, numbers = self.offsets[1:][self.lengths > 0] - 1, list(range(len(sources)))
        known = list(sources)
        for number in np.flatnonzero(np.bincount(flat[places] & _SOURCE_MASK)).tolist():
            values, labels = known[number]
            numbers[number] = _number(Source(values, (*labels, *names)), sources)
        flat[places] = _renumbered(flat[places], numbers)
        return Paths(self._codes._replace(flat=flat), sources)

    def have_label(self, name: object) -> Flags:
        """For each item of all the paths, whether it has this label."""
        by_source = np.array([name in each.labels for each in self._sources], np.bool_)
        return by_source[self._codes.flat & _SOURCE_MASK]  # type: ignore[no-any-return]

    def cut(self, starts: Longs, stops: Longs) -> "Paths":
        """The part of each path between two places, which count through all the paths."""
        flat = self._codes.flat[spans(starts, stops - starts)]
        return Paths(_Codes(flat, offsets_of(stops - starts)), self._sources)

    def with_items(self, parts: Sequence[tuple[Longs, Column]]) -> "Paths":
        """The paths with other items and the same labels. Each part has places, and their items."""
        flat, sources = np.empty_like(self._codes.flat), Sources()
        for places, items in parts:
            plain = Sources()
            rows, old = _codes_of(items, plain), self._codes.flat[places] & _SOURCE_MASK
            ((values, _),) = plain
            numbers = [_number(Source(values, each.labels), sources) for each in self._sources]
            flat[places] = rows | np.array(numbers, np.int64)[old]
        return Paths(self._codes._replace(flat=flat), sources)

    def are_simple(self) -> Flags:
        """For each path, whether no item is in it twice."""
        keys = self._keys(STRICT)
        if (width := self._codes.width) is not None:
            matrix = np.sort(keys.reshape(len(self), width), axis=1)
            return (matrix[:, 1:] != matrix[:, :-1]).all(axis=1)  # type: ignore[no-any-return]
        owners = np.repeat(np.arange(len(self)), self.lengths)
        keys = keys[np.lexsort((keys, owners))]
        is_repeat = (keys[1:] == keys[:-1]) & (owners[1:] == owners[:-1])
        return np.bincount(owners[1:][is_repeat], minlength=len(self)) == 0  # type: ignore[no-any-return]

    def shared_vertices(self) -> Longs:
        """Some vertices that are on all the paths: those in the same place of each."""
        codes = self._codes
        if codes.width is None or not len(self):
            return codes.flat[:0]
        shared = codes.matrix[0][(codes.matrix == codes.matrix[0]).all(axis=0)]
        is_vertex = np.array([each.values is Vertex for each in self._sources], np.bool_)
        return shared[is_vertex[shared & _SOURCE_MASK]] >> _SOURCE_BITS  # type: ignore[no-any-return]

    def _keys(self, ranks: Ranks) -> Longs:
        """An integer for each item, which is equal where the items are, whatever their labels."""
        kinds = [each.values for each in self._sources]
        if any(isinstance(each, Column) for each in kinds):
            return self.items.codes(ranks)[0].astype(np.int64)
        return _renumbered(self._codes.flat, [kinds.index(each) for each in kinds])


def _number(source: Source, sources: Sources) -> int:
    """A source's number. One that is new is added."""
    return sources.setdefault(source, len(sources))


def _codes_of(items: Column, sources: Sources) -> Longs:
    """The codes of a column's values, as items with no labels."""
    if isinstance(items, Broadcast):
        items = materialize(items) if type(items.value) in (Vertex, Edge) else items
    elif isinstance(items, Boxed):
        items = column_of(items.values())
    if isinstance(items, Elements):
        numbers = items.numbers.astype(np.int64, copy=False)
        return (numbers << _SOURCE_BITS) | _number(Source(items.domain), sources)
    return (np.arange(len(items)) << _SOURCE_BITS) | _number(Source(items), sources)


def _renumbered(flat: Longs, numbers: list[int]) -> Longs:
    """The codes with source `i` replaced by source `numbers[i]`."""
    if numbers == list(range(len(numbers))):
        return flat
    return (flat & ~_SOURCE_MASK) | np.array(numbers, np.int64)[flat & _SOURCE_MASK]  # type: ignore[no-any-return]
