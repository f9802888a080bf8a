"""Columns: one value for each row of a batch.

Values of one type lie in arrays (`ArrowColumn`, `Elements`, `Lists`), where functions can work on
all of them at once. Anything else is `Boxed`, as Python objects. No column is changed once made.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Sequence, Sized
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.graph.query.values.arrays import array_of, dictionary_codes, gather, has_negatives
from longtail.graph.query.values.objects import CYPHER, Domain, Edge, Path, Ranks, Vertex, key_of
from longtail.graph.query.values.tagged import from_json
from longtail.graph.query.values.temporal.arrays import main_part, sorts_by_ticks, values_of
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Flags, Longs, offsets_of, spans

TEXT, INTEGER, FLOAT, BOOLEAN = pa.large_string(), pa.int64(), pa.float64(), pa.bool_()
#: How a property whose values have several types is stored.
MIXED = pa.json_(TEXT)
ARROW_TYPES = {bool: BOOLEAN, int: INTEGER, float: FLOAT, str: TEXT}
#: For the memory budget: the bytes of a value in an array, with its working copies, and of a value
#: as a Python object.
TYPED, BOXED = 24, 80
_FEW = 4096


class Column(ABC):
    """The interface of all columns."""

    @abstractmethod
    def __len__(self) -> int:
        """The number of rows."""

    @abstractmethod
    def take(self, rows: Longs) -> "Column":
        """A column of the values at these row numbers."""

    @abstractmethod
    def values(self) -> list[Any]:
        """The values as Python objects."""

    @property
    def size(self) -> int:
        """An estimate of its bytes, for the memory budget."""
        return len(self) * TYPED

    def nulls(self) -> Flags:
        """For each row, whether its value is null."""
        return np.array([each is None for each in self.values()], np.bool_)

    def codes(self, ranks: Ranks = CYPHER) -> tuple[Array, int]:
        """Dictionary-encode it: a code a row, equal where the values are, and a bound on codes."""
        seen: dict[Any, int] = {}
        codes = [seen.setdefault(key_of(each, ranks), len(seen)) for each in self.values()]
        return np.array(codes, np.int64), len(seen)

    def concatenate(self, columns: Sequence["Column"]) -> "Column | None":
        """These columns, of which it is one, as one of its class. None leaves it to the caller."""
        return None


class Broadcast(Column):
    """The same value in every row, stored once."""

    def __init__(self, value: Any, count: int) -> None:
        self.value, self._count = value, count

    def __len__(self) -> int:
        return self._count

    def take(self, rows: Longs) -> Column:
        return Broadcast(self.value, len(rows))

    def values(self) -> list[Any]:
        return [self.value] * self._count

    def nulls(self) -> Flags:
        return np.full(self._count, self.value is None)

    def codes(self, ranks: Ranks = CYPHER) -> tuple[Array, int]:
        return np.zeros(self._count, np.int64), 1


class Boxed(Column):
    """Python objects of any types. It is the slow fallback."""

    def __init__(self, items: list[Any]) -> None:
        self._items = items

    def __len__(self) -> int:
        return len(self._items)

    def take(self, rows: Longs) -> Column:
        return column_of([self._items[row] for row in rows.tolist()])

    def values(self) -> list[Any]:
        return self._items

    @property
    def size(self) -> int:
        """An estimate of its bytes, which takes the last value to be typical."""
        last = self._items[-1] if self._items else None
        parts = last.items if isinstance(last, Path) else last if isinstance(last, Sized) else ()
        return len(self) * (2 * BOXED + TYPED * len(parts))


class Elements(Column):
    """Vertices or edges, by their numbers. A negative one is null."""

    def __init__(self, domain: Domain, numbers: Longs) -> None:
        self.domain, self.numbers = domain, numbers

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Longs) -> "Elements":
        return Elements(self.domain, self.numbers[rows])

    def values(self) -> list[Any]:
        return [self.domain(each) if each >= 0 else None for each in self.numbers.tolist()]

    def nulls(self) -> Flags:
        return self.numbers < 0

    def codes(self, ranks: Ranks = CYPHER) -> tuple[Array, int]:
        codes = np.maximum(self.numbers, -1) + 1 if has_negatives(self.numbers) else self.numbers
        return codes, int(codes.max(initial=0)) + 1


class ArrowColumn(Column):
    """An Arrow array, or a selection from one that is not copied until it is needed.

    Args:
        base: The array.
        picks: For each row, its index in `base`, or a negative number for null. None means all of
            `base`, in order.
        known: A cache of what has been worked out about `base`, which all selections share.
    """

    def __init__(
        self, base: pa.Array, picks: Longs | None = None, known: dict[str, Any] | None = None
    ) -> None:
        self.base, self.picks, self.type = base, picks, base.type
        self._known = {} if known is None else known

    def __len__(self) -> int:
        return len(self.base if self.picks is None else self.picks)

    def array(self) -> pa.Array:
        """The selected values as one Arrow array."""
        if self.picks is None:
            return self.base
        # NumPy starts sooner than Arrow, which is what counts for few rows.
        is_plain = len(self.picks) < _FEW and self._numbers is not None
        if is_plain and not self.base.null_count and not has_negatives(self.picks):
            return arrow.column(self._numbers.take(self.picks))  # type: ignore[union-attr]
        return gather(self.base, self.picks)

    @property
    def _numbers(self) -> Array | None:
        """`base` as a NumPy array, if it is of integers or floats."""
        if "numbers" not in self._known:
            dtype = np.int64 if self.type == INTEGER else np.float64 if self.type == FLOAT else None
            self._known["numbers"] = dtype and arrow.numbers(self.base, dtype)
        return self._known["numbers"]  # type: ignore[no-any-return]

    def numbers(self) -> Array:
        """Integers or floats as a NumPy array. A null's place holds any value."""
        assert self._numbers is not None
        return self._by_row(self._numbers, of_null=0)

    def to_output(self) -> pa.Array:
        """The array for a result: text has 32-bit offsets if it fits, as most tools expect."""
        if self.type != TEXT or self._bytes * max(len(self) / max(len(self.base), 1), 1) > 2**29:
            return self.array()
        if "shown" not in self._known:
            self._known["shown"] = self.base.cast(pa.string())
        try:
            shown = self._known["shown"]
            return shown if self.picks is None else gather(shown, self.picks)
        except (pa.ArrowInvalid, pa.ArrowCapacityError):  # The picks are of the longest texts.
            return self.array()

    @property
    def _bytes(self) -> int:
        if "bytes" not in self._known:
            self._known["bytes"] = self.base.get_total_buffer_size()
        return self._known["bytes"]  # type: ignore[no-any-return]

    @property
    def size(self) -> int:
        return len(self) * max(TYPED, self._bytes // max(len(self.base), 1))

    def take(self, rows: Longs) -> "ArrowColumn":
        return ArrowColumn(self.base, rows if self.picks is None else self.picks[rows], self._known)

    def values(self) -> list[Any]:
        items = values_of(self.array())
        return [each and from_json(each) for each in items] if self.type == MIXED else items

    def nulls(self) -> Flags:
        if not self.base.null_count:
            return np.zeros(len(self), np.bool_) if self.picks is None else self.picks < 0
        if self.picks is not None and len(self) * 8 < len(self.base):
            return arrow.flags(self.array().is_null())
        return self._by_row(arrow.flags(self.base.is_null()), of_null=True)

    def codes(self, ranks: Ranks = CYPHER) -> tuple[Array, int]:
        if self.type not in ARROW_TYPES.values() and not sorts_by_ticks(self.type):
            return super().codes(ranks)
        if "codes" not in self._known:
            if self.picks is not None and len(self) * 2 < len(self.base):
                # Few rows are picked, so encoding them is cheaper than encoding all of `base`.
                return ArrowColumn(self.array()).codes()
            self._known["codes"] = dictionary_codes(main_part(self.base))
        codes, bound = self._known["codes"]
        return self._by_row(codes, of_null=bound - 1), bound

    def _by_row(self, by_base: Array, *, of_null: Any) -> Array:
        """Turn an array with an item for each of `base` into one with an item for each row."""
        if self.picks is None:
            return by_base
        if not len(by_base):
            return np.full(len(self), of_null, by_base.dtype)
        spread = by_base.take(self.picks, out=arrow.empty(len(self), by_base.dtype), mode="clip")
        if has_negatives(self.picks):
            spread[self.picks < 0] = of_null
        return spread


class Lists(Column):
    """Lists, none of them null. Row `i` holds `items[offsets[i] : offsets[i + 1]]`."""

    def __init__(self, offsets: Longs, items: Column) -> None:
        self.offsets, self.items = offsets, items

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Longs:
        return np.diff(self.offsets)

    def take(self, rows: Longs) -> Column:
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        if lengths.sum() > 8 * len(self.items):  # Boxed, the rows share their lists.
            return Boxed(self.values()).take(rows)
        return Lists(offsets_of(lengths), self.items.take(spans(starts, lengths)))

    def values(self) -> list[Any]:
        items, offsets = self.items.values(), self.offsets.tolist()
        return [items[start:stop] for start, stop in itertools.pairwise(offsets)]

    def nulls(self) -> Flags:
        return np.zeros(len(self), np.bool_)


def column_of(values: list[Any]) -> Column:
    """A column of these Python values, in the most compact form that holds them all."""
    kinds = set(map(type, values)) - {NoneType}
    if len(kinds) != 1:
        return Boxed(values) if kinds else Broadcast(None, len(values))
    (kind,) = kinds
    if kind is Vertex or kind is Edge:
        return Elements(kind, np.array([each.number if each else -1 for each in values], np.int64))
    return ArrowColumn(array_of(values, kind)) if kind in ARROW_TYPES else Boxed(values)


def booleans(flags: Flags) -> Column:
    return ArrowColumn(arrow.mask(flags))


def integers(numbers: Array) -> Column:
    return ArrowColumn(arrow.column(numbers.astype(np.int64, copy=False)))


def materialize(column: Column) -> Column:
    """Turn a `Broadcast` or `Boxed` column into arrays, if its values allow."""
    if isinstance(column, Broadcast):
        return column_of([column.value]).take(np.zeros(len(column), np.int64))
    return column_of(column.values()) if isinstance(column, Boxed) else column


def flatten(lists: list[Any]) -> Lists:
    """Python lists as one `Lists` column."""
    lengths = np.array(list(map(len, lists)), np.int64)
    return Lists(offsets_of(lengths), column_of([item for each in lists for item in each]))
