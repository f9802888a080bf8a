"""Fields: the columns in which a graph's properties and labels are stored.

A field is a few blocks, one after another, and a log of the cells that have been written since.
Elements past the last block are null. Some methods read through that overlay, at a cost that does
not depend on the graph's size. The others give whole arrays, for which a version merges it once.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.graph.query.access import limits
from longtail.graph.query.access.blocks import NO_NUMBERS, Block, CheckCount, joined
from longtail.graph.query.access.cells import CellLog, KeysOf
from longtail.graph.query.access.encoding import conformed, encode_as, encode_values, with_cells
from longtail.graph.query.access.indexes import SortKeys
from longtail.graph.query.access.tombstones import Tombstones
from longtail.graph.query.values.columns import (
    INTEGER,
    TEXT,
    ArrowColumn,
    Broadcast,
    Column,
    gather,
)
from longtail.graph.query.values.objects import EvaluationError, equal, key_of
from longtail.kernels.arrays import Flags, Longs

#: Up to so many elements or values are quicker to handle one by one than as an array.
FEW = 16
#: Each block, after the number of its first element.
_Blocks = tuple[tuple[int, Block], ...]
_NO_KEYS: Mapping[tuple[str, ...], SortKeys] = {}


class Field:
    """One property of all vertices, or of all edges. It never changes.

    Args:
        array: A value for each element, in the type in which it is stored.
        is_ascending: Whether the values are known to ascend strictly, as a snapshot's ids do.
        is_given: Whether it came from the user's table, and not from a query.
    """

    __slots__ = (
        "_blocks",
        "_label_keys",
        "_last_scan",
        "_length",
        "_log",
        "_merged",
        "base",
        "count",
        "is_given",
    )

    def __init__(
        self, array: pa.Array, *, is_ascending: bool = False, is_given: bool = False
    ) -> None:
        #: The first block, which has most of the elements. All values have its column's type.
        self.base = Block(array, is_ascending=is_ascending)
        self.count, self.is_given = len(array), is_given
        self._blocks: _Blocks = ((0, self.base),)
        self._log, self._length = CellLog(), 0
        self._merged: Block | None = self.base
        self._last_scan: tuple[tuple[str, ...], Longs] | None = None
        self._label_keys: Mapping[tuple[str, ...], SortKeys] = _NO_KEYS

    def _later(self, count: int, blocks: _Blocks, log: CellLog, length: int) -> "Field":
        field = Field.__new__(Field)
        field.base, field.count, field.is_given = blocks[0][1], count, self.is_given
        field._blocks, field._log, field._length, field._merged = blocks, log, length, None
        field._last_scan, field._label_keys = None, _NO_KEYS
        return field

    # Whole arrays

    @property
    def merged(self) -> Block:
        """All the values as one block."""
        if self._merged is None:
            whole = self._whole()
            if self._length:
                whole = Block(with_cells(whole.column.base, self.count, self._cells()))
            self._merged = whole
        return self._merged

    def _cells(self) -> dict[int, Any]:
        # The entries that cancel a rollback's may be for elements that were never made.
        return {at: each for at, each in self._log.cells(self._length).items() if at < self.count}

    def _whole(self) -> Block:
        """The blocks as one, which is padded to the number of elements."""
        start, last = self._blocks[-1]
        padding = Block(pa.nulls(self.count - start - last.size, self.base.array.type))
        return joined([*(block for _, block in self._blocks), padding])

    @property
    def array(self) -> pa.Array:
        return self.merged.array

    @property
    def column(self) -> ArrowColumn:
        return self.merged.column

    @property
    def keys(self) -> SortKeys | None:
        return self.merged.keys

    @property
    def labels(self) -> pa.Array:
        return self.merged.labels

    def label_range(self, names: tuple[str, ...]) -> tuple[SortKeys, tuple[int, int]]:
        """`Block.label_range` for all elements. It reuses the blocks' keys, and merges no texts."""
        if self._merged is not None:
            return self._merged.label_range(names)
        if (found := self._label_keys.get(names)) is None:
            has = np.zeros(self.count, np.int64)
            for start, block in self._blocks:
                keys, (low, high) = block.label_range(names)
                has[start : start + block.size] = (low <= keys.numbers) & (keys.numbers <= high)
            cells = self._cells()
            has[[*cells]] = [not {*names}.isdisjoint(_labels_in(e)) for e in cells.values()]
            found = SortKeys(has, INTEGER)
            kept = self._label_keys if len(self._label_keys) < FEW else _NO_KEYS
            self._label_keys = {**kept, names: found}
        return found, (1, 1)

    @property
    def is_ascending(self) -> bool:
        return self._merged is self.base and self.base.is_ascending

    # Reading through the overlay

    @property
    def type(self) -> pa.DataType:
        """The type in which queries read the values."""
        return self.base.column.type

    def value(self, number: int) -> Any:
        """One element's value."""
        if self._length and (entry := self._log.entry_of(number, self._length)) >= 0:
            return self._log.values[entry]
        for start, block in self._blocks:
            if 0 <= number - start < block.size:
                return block.value(number - start)
        return None

    def labels_of(self, number: int) -> list[str]:
        """One element's value, as a list of labels."""
        if (value := self.value(number)) is None or type(value) is str:
            return [] if value is None else [value]
        if type(value) is list and {*map(type, value)} <= {str}:
            return value
        return self.labels[number].as_py()  # type: ignore[no-any-return]

    def labels_at(self, numbers: Longs) -> list[Any]:
        """These elements' lists of labels. A negative number has none."""
        if self._merged is None and len(numbers) <= FEW + self.count // 64:
            return list(map(self.labels_of, numbers.tolist()))
        return gather(self.labels, numbers).to_pylist()  # type: ignore[no-any-return]

    def take(self, numbers: Longs) -> Column:
        """These elements' values. A negative number gives null."""
        if self._merged is not None or len(numbers) > FEW + self.count // 4:
            return self.column.take(numbers)
        is_one = len(numbers) == 1 and self.base.scalar
        if is_one and (value := self.value(numbers.item())) is not None:
            return Broadcast(value, 1)
        written = self._log.written(numbers, self._length) if self._length else []
        if not written and (not len(numbers) or numbers[numbers.argmax()] < self.base.size):
            return self.base.column.take(numbers)
        self._log.work += len(written) * (len(written) > FEW)
        if len(numbers) <= FEW:
            return ArrowColumn(encode_as(list(map(self.value, numbers.tolist())), self.type))
        arrays = [encode_as(list(map(self.value, numbers[written].tolist())), self.type)]
        picks = np.full(len(numbers), -1)
        for start, block in self._blocks:
            rows = np.flatnonzero((numbers >= start) & (numbers < start + block.size))
            picks[rows] = sum(map(len, arrays)) + np.arange(len(rows))  # type: ignore[arg-type]
            arrays.append(gather(block.column.base, numbers[rows] - start))
        picks[written] = np.arange(len(written))
        return ArrowColumn(pa.concat_arrays(arrays), picks)

    def equal_to(self, value: Any) -> Longs:
        """The elements whose value equals this one, ascending. Deleted ones are among them."""
        if value is None or (type(value) not in (int, str) and not equal(value, value)):
            return NO_NUMBERS  # Null and NaN equal nothing, and nor does a list that has one.
        found = [block.equal_to(value) for _, block in self._blocks]
        return self._through_log(found, [key_of(value)], _value_keys)

    def join(self, values: Column, check: CheckCount = int) -> tuple[Longs, Longs]:
        """Pair each row of `values` with each element that has its value, in that order.

        `check` is told of the number of pairs before they take much memory.
        """
        is_typed = isinstance(values, ArrowColumn) and values.type == self.type
        if len(values) <= FEW or not is_typed or self.base.scalar not in (int, str):
            found, total = [NO_NUMBERS], 0
            for value in values.values():
                found.append(self.equal_to(value))
                check(total := total + len(found[-1]))
            return np.repeat(np.arange(len(values)), [*map(len, found[1:])]), np.concatenate(found)
        array = values.array()  # type: ignore[attr-defined]
        pairs = [(start, *block.join(array, check)) for start, block in self._blocks]
        rows = np.concatenate([each for _, each, _ in pairs])
        numbers = np.concatenate([start + each for start, _, each in pairs])
        if self._length:
            self._log.work += len(array)
            written = self._log.written(numbers, self._length)
            logged = [
                (row, number)
                for row, value in enumerate(array.to_pylist())
                for number in self._log.holders(key_of(value), _value_keys, self._length)
            ]
            kept = np.delete(np.array([rows, numbers]), written, axis=1)
            rows, numbers = np.hstack([kept, np.array(logged, np.int64).reshape(-1, 2).T])
        if len(pairs) == 1 and not self._length:
            return rows, numbers
        order = np.argsort((rows << 32) | numbers, kind="stable")
        return rows[order], numbers[order]

    def with_labels(self, names: tuple[str, ...]) -> Longs:
        """The elements that have any of these labels, ascending. Deleted ones are among them."""
        if (last := self._last_scan) is None or last[0] != names:
            ranges = [block.label_range(names) for _, block in self._blocks]
            found = [keys.holders(*bounds) for keys, bounds in ranges]
            last = self._last_scan = names, self._through_log(found, names, _labels_in)
        return last[1]

    def _through_log(self, by_block: list[Longs], keys: Any, keys_of: KeysOf) -> Longs:
        """Correct what each block's index has found for some keys by the entries of the log."""
        found = by_block[0]
        if len(by_block) > 1:
            pairs = zip(self._blocks, by_block, strict=True)
            found = np.concatenate([start + each for (start, _), each in pairs])
        if not (length := self._length):
            return found
        if written := self._log.written(found, length):
            found = np.delete(found, written) if len(written) < len(found) else NO_NUMBERS
        if not (logged := {n for key in keys for n in self._log.holders(key, keys_of, length)}):
            return found
        added = np.array(sorted(logged), np.int64)
        if len(found) and found[-1] < added[0]:
            return np.concatenate([found, added])
        return np.insert(found, found.searchsorted(added), added) if len(found) else added

    def has_labels(self, numbers: Longs, names: tuple[str, ...]) -> Flags:
        """For each of these elements, whether it has any of the labels."""
        has, left = np.zeros(len(numbers), np.bool_), range(len(numbers))
        if len(numbers) > FEW // 4:
            for start, block in self._blocks:
                keys, (low, high) = block.label_range(names)
                if block.size and low <= high:
                    found = keys.numbers.take(places := numbers - start, mode="clip")
                    has |= (low <= found) & (found <= high) & (places >= 0) & (places < block.size)
            left = self._log.written(numbers, self._length) if self._length else []  # type: ignore[assignment]
            self._log.work += len(left) * (len(left) > FEW)
        for at in left:
            has[at] = not {*names}.isdisjoint(self.labels_of(int(numbers[at])))
        return has

    def has_values(self, dead: Tombstones) -> bool:
        """Whether any element that has not been deleted has a value."""
        known = sum(block.size - block.array.null_count for _, block in self._blocks)
        if known > self._length + dead.count:
            return True
        candidates = [
            map(self._log.numbers.__getitem__, reversed(range(self._length))),
            *(map(int, start + block.known[::-1]) for start, block in self._blocks),
        ]
        numbers = (number for some in candidates for number in some if number not in dead)
        return any(self.value(number) is not None for number in numbers)

    def greatest(self) -> int:
        """An integer that none of the values, which are integers, exceeds."""
        found = [block.greatest for _, block in self._blocks]
        found.append(self._log.greatest(self._length))
        return max((each for each in found if each is not None), default=-1)

    # Making the next version

    def with_array(self, array: pa.Array) -> "Field":
        return Field(array, is_given=self.is_given)

    def twin(self) -> "Field":
        """The same values, in a field that can be changed apart from this one."""
        return self._later(self.count, self._blocks, self._log.copy(self._length), self._length)

    def padded(self, count: int) -> "Field":
        """The field of `count` elements, of which the new ones are null."""
        if count == self.count:
            return self
        return self._later(count, self._blocks, self._log, self._length)

    def with_changes(self, count: int, changes: Mapping[int, Any], *, is_label: bool) -> "Field":
        """The field of `count` elements, with these values by element.

        Labels are given as lists. They are stored as plain texts for as long as no element has two.
        """
        field, values = self._changeable(), list(changes.values())
        if is_label:
            field, values = field._for_labels(values)
        if not (stored := conformed(values, field.type, field.base.scalar)) and field._is_null:
            field = field.with_array(encode_values(values)[:0])
            stored = conformed(values, field.type, field.base.scalar)
        log, length, most = field._log, field._length, limits.most_cells(count)
        if stored and length + len(stored) <= most and log.work <= 4 * most:
            log, length = log.extended(length, list(changes), stored, field.value)
            return field._later(count, field._blocks, log, length)
        cells = field._cells() | dict(zip(changes, values, strict=True))
        return field.with_array(with_cells(field._whole().column.base, count, cells))

    def with_block(self, array: pa.Array, *, is_label: bool) -> "Field":
        """The field with more elements, which have these values."""
        block, count = Block(array), self.count + len(array)
        if array.null_count == len(array):
            return self.padded(count)
        field = self.with_array(array[:0]).padded(self.count) if self._is_null else self
        is_alike = array.type == field.base.array.type
        if not is_alike and (block.is_rounded or block.column.type != field._changeable().type):
            _refuse_rounding(block)
            values = block.labels.to_pylist() if is_label else block.column.values()
            return field.with_changes(count, dict(enumerate(values, self.count)), is_label=is_label)
        *blocks, (start, last) = field._blocks
        block = joined([Block(pa.nulls(self.count - start - last.size, array.type)), block])
        blocks, start = [*blocks, (start, last)], start + last.size
        # As in a log-structured merge tree, each block is far smaller than the one before.
        while blocks and blocks[-1][1].size <= 2 * block.size:
            start, last = blocks.pop()
            block = joined([last, block])
        log, length = field._log, field._length
        if log.last >= self.count:  # An entry that cancels a rollback's would hide a new value.
            cells = field._cells()
            log, length = CellLog().extended(0, [*cells], [*cells.values()], field.value)
        return field._later(count, (*blocks, (start, block)), log, length)

    @property
    def _is_null(self) -> bool:
        """Whether it has never had a value, so that any type will do."""
        return not self._length and all(b.array.null_count == b.size for _, b in self._blocks)

    def _changeable(self) -> "Field":
        for _, block in self._blocks:
            _refuse_rounding(block)
        return self

    def _for_labels(self, lists: list[Any]) -> tuple["Field", list[Any]]:
        """This field in a type that can hold these lists of labels, and them as its values."""
        if pa.types.is_nested(self.type) or max(map(len, lists)) > 1:
            is_ready = self.type == pa.large_list(TEXT)
            return self if is_ready else self.with_array(self.labels), lists
        field = self if self.base.scalar is str else self.with_array(self.column.base.cast(TEXT))
        return field, [each[0] if each else None for each in lists]


def _refuse_rounding(block: Block) -> None:
    if block.is_rounded:
        raise EvaluationError(
            "changing a property whose numbers have over 15 digits is not supported."
        )


def _value_keys(value: Any) -> tuple[Any, ...]:
    return () if value is None else (key_of(value),)


def _labels_in(value: Any) -> Any:
    return (value,) if type(value) is str else value or ()
