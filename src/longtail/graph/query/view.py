"""A graph as queries see it. A view never changes, and keeps the indexes that they have needed."""

import functools
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.graph.layout import Layout
from longtail.graph.query.columns import (
    ARROW_TYPES,
    FLOAT,
    INTEGER,
    MIXED,
    TEXT,
    Typed,
    array_of,
    flattened,
    picked,
    temporal_array,
)
from longtail.graph.query.keys import Keys, Range
from longtail.graph.query.values import TEMPORAL, Domain, Edge, Vertex, Wrong, kind_of
from longtail.graph.query.widening import widened
from longtail.graph.running import Stored
from longtail.graph.snapshot import Numbers
from longtail.kernels import arrow
from longtail.kernels.arrays import Flags, Longs

#: The stored properties that hold labels and, where they differ from the graph's, vertices' ids.
LABEL, ID = "label", "id"
Key = tuple[Domain, str]


def stored_name(key: str) -> str:
    """A property that is named like the labels' column is stored with one more `_`."""
    return f"{key}_" if key.rstrip("_") == LABEL else key


def shown_name(name: str) -> str:
    return name.removesuffix("_") if name.rstrip("_") == LABEL else name


class Field:
    """One property of all vertices, or of all edges."""

    def __init__(self, array: pa.Array, is_ascending: bool = False, is_given: bool = False) -> None:
        #: Whether it is as the graph's table had it.
        self.is_given = is_given
        self.array, self.is_ascending = array, is_ascending
        self._having: dict[tuple[str, ...], Keys] = {}

    @functools.cached_property
    def column(self) -> Typed:
        return Typed(widened(self.array))

    @functools.cached_property
    def keys(self) -> Keys | None:
        return Keys.of(self.column.base, self.is_ascending)

    @functools.cached_property
    def labels(self) -> pa.Array:
        """The values as lists of text."""
        array = self.column.base
        if pa.types.is_nested(array.type):
            lengths = arrow.numbers(pc.list_value_length(array).cast(INTEGER), np.int64)
            lengths, items = np.where(arrow.flags(array.is_null()), 0, lengths), array.flatten()
        else:
            lengths, items = arrow.flags(array.is_valid()), array.drop_null()
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        return pa.LargeListArray.from_arrays(arrow.column(offsets), items.cast(TEXT))

    def having(self, names: tuple[str, ...]) -> tuple[Keys, tuple[int, int]]:
        """The keys and range of the elements that have any of these labels."""
        if len(names) == 1 and self.column.type == TEXT and self.keys:
            return self.keys, self.keys.range_of("=", names[0]) or (1, 0)
        if names not in self._having:
            has = np.zeros(len(self.array), np.int64)
            owners = arrow.numbers(pc.list_parent_indices(self.labels), np.int64)
            has[owners[arrow.flags(pc.is_in(self.labels.flatten(), arrow.text(names)))]] = 1
            self._having[names] = Keys(has, INTEGER)
        return self._having[names], (1, 1)

    def changed(self, count: int, changes: Mapping[int, Any], is_label: bool) -> "Field":
        """With nulls up to `count`, and then these values. Labels are given as lists."""
        if not changes:
            return Field(
                pa.concat_arrays([self.array, pa.nulls(count - len(self.array), self.array.type)])
            )
        old, values = self.column.base, list(changes.values())
        if old.type == FLOAT and not pa.types.is_floating(self.array.type):
            greatest = pc.max(pc.abs(old)).as_py() or 0
            if greatest * 10 ** getattr(self.array.type, "scale", 0) >= 1e15:
                raise Wrong(
                    "changing a property whose numbers have over 15 digits is not supported."
                )
        if is_label and not pa.types.is_nested(old.type) and all(len(v) < 2 for v in values):
            old, values = old.cast(TEXT), [each[0] if each else None for each in values]
        elif is_label:
            old = self.labels
        new, picks = stored(values), np.arange(count)
        picks[len(old) :] = -1
        picks[np.fromiter(changes, np.int64, len(changes))] = len(old) + np.arange(len(new))
        if not (arrow.flags(picked(old, np.where(picks < len(old), picks, -1)).is_valid())).any():
            old = pa.nulls(len(old), new.type)
        if new.type in (pa.null(), pa.large_list(pa.null())) and (
            is_label or new.null_count == len(new)
        ):
            new = new.cast(old.type) if is_label else pa.nulls(len(new), old.type)
        if new.type == old.type:
            return Field(picked(pa.concat_arrays([old, new]), picks))
        both = [*Typed(old).values(), *values, None]
        return Field(stored([both[pick] for pick in picks.tolist()]))


def stored(values: list[Any]) -> pa.Array:
    """A property's values as an array. Where they have several types, each is JSON."""
    if (array := _of_one_type(values)) is not None:
        return array
    try:
        texts = [None if each is None else json.dumps(each, ensure_ascii=False) for each in values]
    except TypeError:
        raise Wrong(
            "a property with dates, times or binary data beside other types is not supported."
        ) from None
    return pa.ExtensionArray.from_storage(MIXED, array_of(texts, str))


def _of_one_type(values: list[Any]) -> pa.Array | None:
    kinds = {kind_of(each) for each in values if each is not None}
    if len(kinds) != 1:
        return None if kinds else pa.nulls(len(values))
    (kind,) = kinds
    if kind in ARROW_TYPES:
        return array_of(values, kind)
    if kind in TEMPORAL:
        return temporal_array(values)
    if kind is not list:
        return pa.array(values) if kind is bytes else None
    lists = flattened([each or [] for each in values])
    if (items := _of_one_type(lists.items.values())) is None:
        return None
    nulls = arrow.mask(np.array([each is None for each in values]))
    return pa.LargeListArray.from_arrays(arrow.column(lists.offsets), items, mask=nulls)


class Shape:
    """The edges, which a query follows from source to target even if the graph is undirected."""

    def __init__(self, layout: Layout) -> None:
        self.count, self.ends = layout.count, layout.ends
        self._layouts = {layout.directed: layout}

    def layout(self, directed: bool) -> Layout:
        if directed not in self._layouts:
            self._layouts[directed] = Layout(self.count, self.ends, directed)
        return self._layouts[directed]

    @functools.cached_property
    def numbers(self) -> pa.Array:
        return arrow.column(self.every)

    @functools.cached_property
    def every(self) -> Longs:
        return np.arange(self.count)

    @functools.cached_property
    def has_loops(self) -> bool:
        return bool((self.ends[0] == self.ends[1]).any())

    @functools.cached_property
    def crowding(self) -> float:
        """How many times more edges a vertex has than the mean, if an edge has led to it."""
        degrees = next(iter(self._layouts.values())).degrees.astype(float)
        return float(degrees @ degrees * len(degrees) / max(degrees.sum() ** 2, 1))

    @functools.cached_property
    def most_degree(self) -> int:
        return int(next(iter(self._layouts.values())).degrees.max(initial=0))

    def forget_columns(self) -> None:
        for layout in self._layouts.values():
            layout.forget_columns()

    def has_parallel_edges(self, directed: bool) -> bool:
        def find() -> bool:
            one, other = self.ends if directed else (np.minimum(*self.ends), np.maximum(*self.ends))
            pairs = np.sort(one.astype(np.int64) << 32 | other)
            return bool((pairs[1:] == pairs[:-1]).any())

        return self.layout(directed).kept("parallel", find)  # type: ignore[no-any-return]


class View:
    def __init__(self, shape: Shape, ids: Field, fields: Mapping[Key, Field]) -> None:
        self.shape, self.ids, self.fields = shape, ids, fields
        #: What has been planned for it.
        self.patterns: dict[Any, Any] = {}
        self.doubts: dict[int, Any] = {}

    @classmethod
    def of(cls, graph: Stored) -> "View":
        snapshot, ids = graph.snapshot, Field(graph.snapshot.ids, True, True)
        fields: dict[Key, Field] = {(Vertex, ID): ids}
        fields |= {
            (Vertex, name): Field(a, is_given=True)
            for name, a in snapshot.vertex_properties.items()
        }
        fields |= {
            (Edge, name): Field(a, is_given=True) for name, a in snapshot.edge_properties.items()
        }
        return cls(Shape(graph.layout), ids, fields)

    def count(self, domain: Domain) -> int:
        return self.shape.count if domain is Vertex else len(self.shape.ends[0])

    def property(self, domain: Domain, key: str) -> Field | None:
        """A column of single labels can also be read as the property `label`."""
        found = self.fields.get((domain, stored_name(key)))
        if found is None and key == LABEL and (found := self.fields.get((domain, LABEL))):
            return None if pa.types.is_nested(found.array.type) else found
        return found

    def having(self, domain: Domain, labels: tuple[str, ...]) -> tuple[Keys, tuple[int, int]]:
        if (field := self.fields.get((domain, LABEL))) is None:
            return Keys(np.zeros(self.count(domain), np.int64), INTEGER), (1, 0)
        return field.having(labels)

    def ends(self, numbers: Any, which: int) -> Numbers:
        return self.shape.ends[which][numbers]  # type: ignore[no-any-return]


def within(keys: Keys, bounds: Range, numbers: Any) -> Flags:
    found = keys.numbers[numbers]
    return (bounds[0] <= found) & (found <= bounds[1])  # type: ignore[no-any-return]
