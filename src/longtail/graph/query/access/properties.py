"""Fields: the columns in which a graph's properties and labels are stored.

A field is a few blocks, one after another, and a log of the cells that have been written since.
Elements past the last block are null. Some methods read through that overlay, at a cost that does
not depend on the graph's size. The others give whole arrays, for which a version merges it once.
`changing` makes the next version.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.graph.query.access.blocks import NO_NUMBERS, Block, CheckCount, joined
from longtail.graph.query.access.cells import CellLog, KeysOf
from longtail.graph.query.access.encoding import encode_as, with_cells
from longtail.graph.query.access.indexes import SortKeys
from longtail.graph.query.access.tombstones import Tombstones
from longtail.graph.query.values.arrays import gather
from longtail.graph.query.values.columns import INTEGER, ArrowColumn, Broadcast, Column
from longtail.graph.query.values.objects import equal, key_of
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
        "_label_keys",
        "_last_scan",
        "_merged",
        "base",
        "blocks",
        "count",
        "is_given",
        "length",
        "log",
    )

    def __init__(
        self, array: pa.Array, *, is_ascending: bool = False, is_given: bool = False
    ) -> None:
        #: The first block, which has most of the elements. All values have its column's type.
        self.base = Block(array, is_ascending=is_ascending)
        self.count, self.is_given = len(array), is_given
        self.blocks: _Blocks = ((0, self.base),)
        #: The log, and how many of its entries are this version's.
        self.log, self.length = CellLog(), 0
        self._merged: Block | None = self.base
        self._last_scan: tuple[tuple[str, ...], Longs] | None = None
        self._label_keys: Mapping[tuple[str, ...], SortKeys] = _NO_KEYS

    def later(self, count: int, blocks: _Blocks, log: CellLog, length: int) -> "Field":
        """A later version: `count` elements in these blocks, and the log's first entries."""
        field = Field.__new__(Field)
        field.base, field.count, field.is_given = blocks[0][1], count, self.is_given
        field.blocks, field.log, field.length, field._merged = blocks, log, length, None
        field._last_scan, field._label_keys = None, _NO_KEYS
        return field

    # Whole arrays

    @property
    def merged(self) -> Block:
        """All the values as one block."""
        if self._merged is None:
            whole = self.whole()
            if self.length:
                whole = Block(with_cells(whole.column.base, self.count, self.cells()))
            self._merged = whole
        return self._merged

    def cells(self) -> dict[int, Any]:
        """The values that have been written since the blocks were made, by element."""
        # The entries that cancel a rollback's may be for elements that were never made.
        return {at: each for at, each in self.log.cells(self.length).items() if at < self.count}

    def whole(self) -> Block:
        """The blocks as one, which is padded to the number of elements."""
        start, last = self.blocks[-1]
        padding = Block(pa.nulls(self.count - start - last.size, self.base.array.type))
        return joined([*(block for _, block in self.blocks), padding])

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
            for start, block in self.blocks:
                keys, (low, high) = block.label_range(names)
                has[start : start + block.size] = (low <= keys.numbers) & (keys.numbers <= high)
            cells = self.cells()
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
        if self.length and (entry := self.log.entry_of(number, self.length)) >= 0:
            return self.log.values[entry]
        for start, block in self.blocks:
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
        written = self.log.written(numbers, self.length) if self.length else []
        if not written and (not len(numbers) or numbers[numbers.argmax()] < self.base.size):
            return self.base.column.take(numbers)
        self.log.work += len(written) * (len(written) > FEW)
        if len(numbers) <= FEW:
            return ArrowColumn(encode_as(list(map(self.value, numbers.tolist())), self.type))
        arrays = [encode_as(list(map(self.value, numbers[written].tolist())), self.type)]
        picks = np.full(len(numbers), -1)
        for start, block in self.blocks:
            rows = np.flatnonzero((numbers >= start) & (numbers < start + block.size))
            picks[rows] = sum(map(len, arrays)) + np.arange(len(rows))  # type: ignore[arg-type]
            arrays.append(gather(block.column.base, numbers[rows] - start))
        picks[written] = np.arange(len(written))
        return ArrowColumn(pa.concat_arrays(arrays), picks)

    def equal_to(self, value: Any) -> Longs:
        """The elements whose value equals this one, ascending. Deleted ones are among them."""
        if value is None or (type(value) not in (int, str) and not equal(value, value)):
            return NO_NUMBERS  # Null and NaN equal nothing, and nor does a list that has one.
        found = [block.equal_to(value) for _, block in self.blocks]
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
        pairs = [(start, *block.join(array, check)) for start, block in self.blocks]
        rows = np.concatenate([each for _, each, _ in pairs])
        numbers = np.concatenate([start + each for start, _, each in pairs])
        if self.length:
            self.log.work += len(array)
            written = self.log.written(numbers, self.length)
            logged = [
                (row, number)
                for row, value in enumerate(array.to_pylist())
                for number in self.log.holders(key_of(value), _value_keys, self.length)
            ]
            kept = np.delete(np.array([rows, numbers]), written, axis=1)
            rows, numbers = np.hstack([kept, np.array(logged, np.int64).reshape(-1, 2).T])
        if len(pairs) == 1 and not self.length:
            return rows, numbers
        order = np.argsort((rows << 32) | numbers, kind="stable")
        return rows[order], numbers[order]

    def with_labels(self, names: tuple[str, ...]) -> Longs:
        """The elements that have any of these labels, ascending. Deleted ones are among them."""
        if (last := self._last_scan) is None or last[0] != names:
            ranges = [block.label_range(names) for _, block in self.blocks]
            found = [keys.holders(*bounds) for keys, bounds in ranges]
            last = self._last_scan = names, self._through_log(found, names, _labels_in)
        return last[1]

    def _through_log(self, by_block: list[Longs], keys: Any, keys_of: KeysOf) -> Longs:
        """Correct what each block's index has found for some keys by the entries of the log."""
        found = by_block[0]
        if len(by_block) > 1:
            pairs = zip(self.blocks, by_block, strict=True)
            found = np.concatenate([start + each for (start, _), each in pairs])
        if not (length := self.length):
            return found
        if written := self.log.written(found, length):
            found = np.delete(found, written) if len(written) < len(found) else NO_NUMBERS
        if not (logged := {n for key in keys for n in self.log.holders(key, keys_of, length)}):
            return found
        added = np.array(sorted(logged), np.int64)
        if len(found) and found[-1] < added[0]:
            return np.concatenate([found, added])
        return np.insert(found, found.searchsorted(added), added) if len(found) else added

    def has_labels(self, numbers: Longs, names: tuple[str, ...]) -> Flags:
        """For each of these elements, whether it has any of the labels."""
        has, left = np.zeros(len(numbers), np.bool_), range(len(numbers))
        if len(numbers) > FEW // 4:
            for start, block in self.blocks:
                keys, (low, high) = block.label_range(names)
                if block.size and low <= high:
                    found = keys.numbers.take(places := numbers - start, mode="clip")
                    has |= (low <= found) & (found <= high) & (places >= 0) & (places < block.size)
            left = self.log.written(numbers, self.length) if self.length else []  # type: ignore[assignment]
            self.log.work += len(left) * (len(left) > FEW)
        for at in left:
            has[at] = not {*names}.isdisjoint(self.labels_of(int(numbers[at])))
        return has

    def has_values(self, dead: Tombstones) -> bool:
        """Whether any element that has not been deleted has a value."""
        known = sum(block.size - block.array.null_count for _, block in self.blocks)
        if known > self.length + dead.count:
            return True
        candidates = [
            map(self.log.numbers.__getitem__, reversed(range(self.length))),
            *(map(int, start + block.known[::-1]) for start, block in self.blocks),
        ]
        numbers = (number for some in candidates for number in some if number not in dead)
        return any(self.value(number) is not None for number in numbers)

    def greatest(self) -> int:
        """An integer that none of the values, which are integers, exceeds."""
        found = [block.greatest for _, block in self.blocks]
        found.append(self.log.greatest(self.length))
        return max((each for each in found if each is not None), default=-1)

    # Making the next version

    def with_array(self, array: pa.Array) -> "Field":
        return Field(array, is_given=self.is_given)

    def twin(self) -> "Field":
        """The same values, in a field that can be changed apart from this one."""
        return self.later(self.count, self.blocks, self.log.copy(self.length), self.length)

    def padded(self, count: int) -> "Field":
        """The field of `count` elements, of which the new ones are null."""
        if count == self.count:
            return self
        return self.later(count, self.blocks, self.log, self.length)


def _value_keys(value: Any) -> tuple[Any, ...]:
    return () if value is None else (key_of(value),)


def _labels_in(value: Any) -> Any:
    return (value,) if type(value) is str else value or ()
