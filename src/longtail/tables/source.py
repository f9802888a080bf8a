"""A source: the files or object that a user passed, as one table of picklable splits."""

import itertools
import logging
from collections import ChainMap, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from longtail.tables import names, nesting
from longtail.tables.columns import SourceColumns
from longtail.tables.files.paths import FrameParts, find_files, on_disk
from longtail.tables.files.replay import PreviewedTable
from longtail.tables.formats.opening import format_of, open_files
from longtail.tables.formats.request import FindFields, OpenRequest
from longtail.tables.nesting import Place
from longtail.tables.options import ReadOptions
from longtail.tables.registry import FORMATS
from longtail.tables.splits import RelayedSplits, Split, carry_down
from longtail.tables.table import EVERY_COLUMN, LINE, ROW, Batch, Piece
from longtail.tables.values import cells, promotion
from longtail.tables.values.decimal_marks import given_mark
from longtail.tables.values.items import as_list

if TYPE_CHECKING:
    from longtail.tables.conditions.row_filter import RowFilter

_SMALLEST_SPLIT, _LARGEST_SPLIT = 1 << 20, 16 << 20
#: A task holds a split's bytes, its parsed cells, and what it makes of them.
_COPIES_OF_A_SPLIT = 8
#: The bytes in which a condition sees the first rows: at a glance, of a stream, and of a file. They
#: are fixed, so that what it learns does not depend on the threads or the memory.
_GLANCE, _STREAM_PREVIEW, _FILE_PREVIEW = 1 << 16, 1 << 20, 8 << 20


class Source(SourceColumns):
    """Several files read as one, or one Python object.

    Args:
        source: What the user passed: a path, a pattern, several paths, a frame or an iterable.
        reading: The user's options.
        expected: Column names that help to find the header. With `EVERY_COLUMN` among them, all
            columns are needed.
        one_hot: Whether a frame of flags stands for baskets.
        lines: Whether a file whose name does not tell its format is plain lines.
        find_fields: Works out the layout of text that need not be a usual table.
        matched: If given, every other column is only carried through to a result. In JSON and
            workbooks those keep their types, where otherwise all cells are text.
    """

    def __init__(
        self,
        source: Any,
        reading: ReadOptions,
        expected: Collection[str],
        *,
        one_hot: bool = False,
        lines: bool = False,
        find_fields: FindFields | None = None,
        matched: Collection[str] | None = None,
    ) -> None:
        expected = {names.simplify(name) for name in expected}
        found = find_files(source, is_noted=True)
        #: The files that are read, and those on disk that hold them.
        self.files = [file.path for file in found]
        self.paths = on_disk(self.files)
        self._fill_down, self._decimal = as_list(reading.fill_down), reading.decimal
        self.time_format, self._condition = reading.time_format, None
        if reading.where is not None:
            from longtail.tables.conditions.condition import Condition

            self._condition = Condition.parse(reading.where)
        request = OpenRequest(reading, expected, lines, find_fields, matched)
        if isinstance(source, FrameParts):
            from longtail.tables.formats.parquet import open_parts

            tables = open_parts(source, request)
        elif self.paths:
            tables = open_files(found, request)
        else:
            from longtail.tables.formats.objects.reader import open_object

            tables = [open_object(source, reading, expected, one_hot=one_hot)]
        super().__init__(tables, reading.url_parameter, is_carried=EVERY_COLUMN in expected)
        if isinstance(source, FrameParts):
            self.name = "the input"
        formats = {format_of(path, reading) for path in self.files}
        #: Whether all of it is files of text cells, where an empty cell is a missing value.
        self.is_text = (
            bool(formats)
            and not any(name and FORMATS[name].has_schema for name in formats)
            and not all(table.has_nulls for table in self._tables)
        )
        self.has_workbook = "xlsx" in formats

    @property
    def size(self) -> int | None:
        """About how many bytes it holds, or None if any of it can be read only once."""
        sizes = [table.size for table in self._tables]
        return None if None in sizes else sum(filter(None, sizes))

    @property
    def is_headless(self) -> bool:
        """Whether this is plain lines or values, which make one column."""
        return self.columns == [LINE]

    def splits(
        self,
        columns: Sequence[str],
        workers: int,
        task_memory: int,
        largest: int = _LARGEST_SPLIT,
        *,
        optional: Collection[str] = (),
        listed: str | None = None,
    ) -> Iterable[Split]:
        """Cut the source so that every worker has a share and no task passes its memory.

        Every file but JSON must have each of the `columns`, but for those that are also `optional`.
        Where a file lacks one of those, it is read as nulls. See `Split` for `listed`.
        """
        share = largest if self.size is None else self.size // workers + 1
        size = min(max(share, _SMALLEST_SPLIT), largest)
        size = max(min(size, task_memory // _COPIES_OF_A_SPLIT), 1 << 10)
        # A preview uses up the start of a stream, after which it cannot be searched for columns.
        for name in columns:
            if name != ROW:
                self.find(name)
        used = {name: self.find(name) for name in self._condition.names} if self._condition else {}
        to_fill = set(map(self.find, self._fill_down))
        plans = self._plans(columns, used, optional, self._filter(used, optional), listed)

        def cut(*, alone: bool) -> Iterable[Split]:
            parts = [
                _as_splits(plan, table.pieces(size, alone=alone))
                for plan, table in zip(plans, self._tables, strict=True)
            ]
            splits = itertools.chain.from_iterable(parts)
            return list(splits) if all(isinstance(part, list) for part in parts) else splits

        read = dict.fromkeys(name for name in [*columns, *used.values()] if name != ROW)
        if to_fill and (filled := [name for name in read if self.find(name) in to_fill]):
            # Pieces that the caller hands out can be read twice, even those of a pipe.
            return carry_down(cut(alone=True), filled)
        splits = cut(alone=len(self._tables) < workers)
        return (
            splits if isinstance(splits, list) else RelayedSplits(splits, partial(cut, alone=False))
        )

    def first_rows(self, columns: Sequence[str]) -> dict[str, pa.Array]:
        """The columns' first rows, whatever the condition. They can still be read afterwards.

        How many they are depends on nothing but the first file.
        """
        by_lists = defaultdict(list)
        for name in columns:
            by_lists[tuple(self.lists_of(name))].append(name)
        if len(by_lists) > 1:  # No row has columns of two lists.
            found = ChainMap(*map(self.first_rows, by_lists.values()))
            return {name: found[name] for name in columns}
        plan = self._plans(columns, {}, optional=columns, condition=None)[0]
        piece = self._tables[0].first_piece(_GLANCE)
        batch = None if piece is None else next(plan(piece).read(), None)
        return {name: batch.columns[name] if batch else pa.nulls(0) for name in columns}

    def _plans(
        self,
        columns: Sequence[str],
        used: dict[str, str],
        optional: Collection[str],
        condition: "RowFilter | None",
        listed: str | None = None,
    ) -> list[Callable[[Piece], Split]]:
        """For each table, the function that makes a split of one of its pieces."""
        found = {name: self.find(name) for name in [*columns, *used.values()] if name != ROW}
        stored = {name: self._stored_types(column) for name, column in found.items()}
        targets = {name: self._target(found[name], kinds) for name, kinds in stored.items()}
        plans: list[Callable[[Piece], Split]] = []
        for table in self._tables:
            own_names, types, lists = {}, {}, {}
            for name, column in found.items():
                own = self._own_name(table, column)
                # JSON leaves out a key that has no value, and may do so in all of a file.
                if own is None and name not in optional and not table.is_inferred:
                    own = names.find(column, table.schema.names, table.name)
                own_names[name] = own
                kind, is_respelled = targets[name]
                own_type = pa.null() if own is None else table.schema.field(own).type
                if own is not None and (own_lists := Place.of(table.schema.field(own)).lists):
                    lists[name] = own_lists
                differs = cells.plain_type(own_type) != cells.plain_type(kind)
                # A boolean's plain type is text, but a carried column is never made plain.
                differs |= self._is_carried and own_type == pa.bool_() != kind
                if differs or own_type == pa.null() or (is_respelled and not self._is_carried):
                    types[name] = kind
            plan = partial(Split, own_names=own_names, types=types, columns=tuple(columns))
            nesting.check_one_list(lists, table.name)
            depths = {name: len(own) for name, own in lists.items()}
            plan = partial(plan, depths=depths, listed=listed)
            plan = partial(plan, used=used, condition=condition, any_name=table.schema[0].name)
            decimal = given_mark(self._decimal, stores_numbers=table.stores_numbers)
            is_unified = self.is_text and not self._is_carried
            plans.append(partial(plan, decimal=decimal, is_unified=is_unified))
        return plans

    def _target(self, name: str, stored: set[pa.DataType]) -> tuple[pa.DataType, bool]:
        """The type in which a column is delivered, and whether its text needs one spelling."""
        if len(kinds := stored - {pa.null()}) == 1:
            return kinds.pop(), False
        kind = self._common_type(name, stored)
        is_text = (kind.value_type if cells.is_list(kind) else kind) == cells.TEXT
        is_respelled = is_text and promotion.needs_respelling(stored)
        if self._is_carried and (is_respelled or len(set(map(cells.plain_type, kinds))) > 1):
            logging.getLogger("longtail").info(
                f"The files store {name!r} in different types, so it is read as "
                f"{'text' if kind == cells.TEXT else kind}."
            )
        return kind, is_respelled

    def _filter(self, used: dict[str, str], optional: Collection[str]) -> "RowFilter | None":
        """The user's condition, ready to decide each row by that row alone."""
        if self._condition is None:
            return None
        types = {typed: self.type_of(name) for typed, name in used.items()}
        found = self._condition.bind(types, self.time_format)
        if not found.times:
            return found
        return found.settle(self._preview(used, optional))

    def _preview(self, used: dict[str, str], optional: Collection[str]) -> Iterator[Batch]:
        """Yield the condition's columns from the first rows on. They can be read again after."""
        plans = self._plans(list(dict.fromkeys(used.values())), {}, optional, condition=None)
        for at, (plan, table) in enumerate(zip(plans, self._tables, strict=True)):
            if table.size is None:
                self._tables[at] = stream = PreviewedTable(table, _STREAM_PREVIEW)
                pieces: Iterable[Piece] = stream.replay.ahead()
            else:
                pieces = table.pieces(_FILE_PREVIEW, alone=True)
            for number, piece in enumerate(pieces):
                glance = piece.head(_GLANCE) if number == 0 else None
                for part in filter(None, [glance, piece]):
                    for batch in plan(part).read():
                        batch.columns = {typed: batch.columns[name] for typed, name in used.items()}
                        if len(batch):
                            yield batch


def _as_splits(plan: Callable[[Piece], Split], pieces: Iterable[Piece]) -> Iterable[Split]:
    """A list of pieces gives a list, so that the number of tasks is known."""
    return list(map(plan, pieces)) if isinstance(pieces, list) else map(plan, pieces)
