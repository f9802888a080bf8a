"""Blocks: the immutable arrays in which most of a property's values lie, with their indexes."""

import functools
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.graph.query.access import text_times
from longtail.graph.query.access.encoding import SCALARS
from longtail.graph.query.access.indexes import SortKeys
from longtail.graph.query.values.columns import FLOAT, INTEGER, TEXT, ArrowColumn
from longtail.graph.query.values.objects import is_number, key_of
from longtail.graph.query.values.widening import widened
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs, spans

NO_NUMBERS: Longs = np.empty(0, np.int64)
#: How many values show whether a column of text is meant to hold numbers.
_SAMPLE = 1000
#: A number as people write it, as in `$1,200.50` or `12 kg`.
_AMOUNT = r"^\p{Sc}? ?-?(0|[1-9]\d*([,.' ]\d{3})*)([.,]\d+)?( \pL{1,3}| ?[\p{Sc}%])?$"
#: For how many sets of labels keys are kept. Each has a number for every element.
_MOST_LABEL_SETS = 256
#: Is given a number of rows that are about to be made, and may refuse them.
CheckCount = Callable[[float], object]


class Block:
    """One property of consecutive vertices or edges. Each index is built when first needed.

    Args:
        array: The values, in the type in which they are stored.
        is_ascending: Whether they are known to ascend strictly, as a snapshot's ids do.
    """

    def __init__(self, array: pa.Array, *, is_ascending: bool = False) -> None:
        self.array, self.size, self.is_ascending = array, len(array), is_ascending
        self._label_ranges: dict[tuple[str, ...], tuple[SortKeys, tuple[int, int]]] = {}

    @functools.cached_property
    def column(self) -> ArrowColumn:
        """The values, in the few types that queries compute with."""
        return ArrowColumn(widened(self.array))

    @functools.cached_property
    def scalar(self) -> type | None:
        """The values' Python type, if they are booleans, integers, floats or texts."""
        return SCALARS.get(self.column.type)

    @functools.cached_property
    def keys(self) -> SortKeys | None:
        return SortKeys.of(self.column.base, is_ascending=self.is_ascending)

    def value(self, at: int) -> Any:
        array = self.column.base
        return array[at].as_py() if self.scalar else ArrowColumn(array[at : at + 1]).values()[0]

    def equal_to(self, value: Any) -> Longs:
        """The positions of the values that equal this one, ascending."""
        if keys := self.keys:
            is_own_key = type(value) is int and self.scalar is int and value > -(2**63)
            if bounds := (value, value) if is_own_key else keys.range_of("=", value):
                return keys.holders(*bounds)
            if self.scalar and not (is_number(value) and self.scalar in (int, float)):
                return NO_NUMBERS
        return np.array(self._hash_index.get(key_of(value), ()), np.int64)

    def join(self, values: pa.Array, check: CheckCount) -> tuple[Longs, Longs]:
        """The pairs of a position in `values` and one here whose integers or texts are equal."""
        if (keys := self.keys) is None:
            found = [self.equal_to(each) for each in values.to_pylist()]
            return np.repeat(np.arange(len(values)), [*map(len, found)]), np.concatenate(found)
        rows, wanted = keys.keys_of(values)
        order, ascending = keys.index
        starts = ascending.searchsorted(wanted)
        lengths = ascending.searchsorted(wanted, "right") - starts
        check(lengths.sum(dtype=float))
        return np.repeat(rows, lengths), order[spans(starts, lengths)]

    @functools.cached_property
    def _hash_index(self) -> dict[Any, list[int]]:
        """The positions of each value, for the types that have no sort keys."""
        positions = defaultdict(list)
        for at, value in enumerate(self.column.values()):
            positions[key_of(value)].append(at)
        return positions

    @functools.cached_property
    def labels(self) -> pa.Array:
        """The values as labels: a list of texts for each element, which is empty for null."""
        array = self.column.base
        if pa.types.is_nested(array.type):
            lengths = arrow.numbers(pc.list_value_length(array).cast(INTEGER), np.int64)
            lengths, items = np.where(arrow.flags(array.is_null()), 0, lengths), array.flatten()
        else:
            lengths, items = arrow.flags(array.is_valid()), array.drop_null()
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        return pa.LargeListArray.from_arrays(arrow.column(offsets), items.cast(TEXT))

    @functools.cached_property
    def label_names(self) -> frozenset[str]:
        return frozenset(self.labels.flatten().unique().to_pylist())

    def label_range(self, names: tuple[str, ...]) -> tuple[SortKeys, tuple[int, int]]:
        """Keys, and the range of them that the elements with any of these labels have."""
        if (found := self._label_ranges.get(names)) is not None:
            return found
        if len(names) == 1 and self.scalar is str and self.keys:
            found = self.keys, self.keys.range_of("=", names[0]) or (1, 0)
        elif (present := tuple(sorted(self.label_names.intersection(names)))) != names:
            found = self.label_range(present)  # So a label that nothing has costs no memory.
        else:
            has = np.zeros(self.size, np.int64)
            owners = arrow.numbers(pc.list_parent_indices(self.labels), np.int64)
            has[owners[arrow.flags(pc.is_in(self.labels.flatten(), arrow.text(names)))]] = 1
            found = SortKeys(has, INTEGER), (1, 1)
        if len(self._label_ranges) >= _MOST_LABEL_SETS:
            self._label_ranges = {}
        return self._label_ranges.setdefault(names, found)

    @functools.cached_property
    def known(self) -> Longs:
        """The positions of the values that are not null."""
        return np.flatnonzero(arrow.flags(self.array.is_valid()))

    @functools.cached_property
    def greatest(self) -> int | None:
        """The greatest value, if they are integers."""
        return pc.max(self.column.base).as_py() if self.scalar is int else None

    @functools.cached_property
    def is_rounded(self) -> bool:
        """Whether `column` has lost digits: decimals and huge integers are floats there."""
        if self.column.type != FLOAT or pa.types.is_floating(self.array.type):
            return False
        greatest = pc.max(pc.abs(self.column.base)).as_py() or 0
        return bool(greatest * 10 ** getattr(self.array.type, "scale", 0) >= 1e15)

    @functools.cached_property
    def text_among_numbers(self) -> str | None:
        """If most values are texts that start like numbers, an example: at best, no number."""
        if self.scalar is not str:
            return None
        texts = self.column.base[:_SAMPLE].drop_null()
        if 2 * pc.match_substring_regex(texts, r"^\PL{0,2}\p{Nd}").true_count <= len(texts):
            return None
        texts = self.column.base.drop_null()
        odd = texts.filter(pc.invert(pc.match_substring_regex(texts, r"^-?(0|[1-9]\d*)(\.\d+)?$")))
        return (odd if len(odd) else texts)[0].as_py()  # type: ignore[no-any-return]

    @functools.cached_property
    def has_misordered_numbers(self) -> bool:
        """Whether most values are amounts as texts, other than codes that all have one width."""
        if self.scalar is not str or not text_times.are_mostly(texts := self.column.base, _AMOUNT):
            return False
        is_whole = text_times.are_mostly(texts, r"^\d+$")
        return not is_whole or len(pc.binary_length(texts).drop_null().unique()) > 1

    @functools.cached_property
    def misordered_time(self) -> str | None:
        """If the values are times as texts that would sort wrongly, an example."""
        return text_times.misordered(self.column.base) if self.scalar is str else None

    @functools.cached_property
    def has_iso_times(self) -> bool:
        """Whether most values are dates or times as texts of ISO 8601."""
        return self.scalar is str and text_times.are_mostly(self.column.base, text_times.ISO)


def joined(blocks: list[Block]) -> Block:
    """One block of several whose columns have one type. It keeps a stored type that all share."""
    if len(blocks := [each for each in blocks if each.size] or blocks[:1]) == 1:
        return blocks[0]
    is_alike = all(each.array.type == blocks[0].array.type for each in blocks)
    # Dictionaries that differ may outgrow their codes when they are joined.
    is_alike &= not pa.types.is_dictionary(blocks[0].array.type)
    return Block(pa.concat_arrays([e.array if is_alike else e.column.base for e in blocks]))
