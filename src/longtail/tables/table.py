"""The interface of a format: a table is cut into pieces, and each piece is read as batches."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np
import pyarrow as pa

from longtail.errors import InputError
from longtail.kernels import arrow
from longtail.kernels.arrays import Flags, Longs

#: The one column of a source that has no header: plain lines, or a Python iterable.
LINE = "line"

#: A column that a split can add: each row's position in its batch, before any filter.
ROW = "\0row"

#: Among the expected names, this says that no column may be left out.
EVERY_COLUMN = "\0"

ENCODING_HINT = (
    "Add --encoding cp1252 if Excel or Windows saved it in a Western language, or else name its "
    "encoding in that way."
)
SKIP_HINT = "Mend it, or pass --skip-bad-rows."

#: How many rows were `read`, and how many of them were skipped for each reason of `notes.py`.
RowTally = Counter[str]
#: Arrow cannot filter these types.
_WITHOUT_VIEWS = {"string_view": arrow.TEXT, "binary_view": pa.large_binary()}

#: A picklable function that picks some columns by their names. See `Table.watch`.
Watch = Callable[[Sequence[str]], list[str]]


class DecimalMark(NamedTuple):
    """What is known of how a column of text spells its numbers. By default, nothing is."""

    #: The mark that its numbers have, or None if each may show its own.
    mark: str | None = "."
    #: The characters that leave a doubt in a number such as `1,200` or `1.200`.
    doubtful: str = ","
    #: Whether it comes from the option `decimal`.
    is_given: bool = False


class Batch:
    """Some rows of a table, by column, which remember where they came from.

    Args:
        columns: Arrays of one length, by name.
        locate: Names the place of a row, by its position in the batch as it was first made.
        skip_bad_rows: Whether `reject` drops a broken row, instead of raising.

    Attributes:
        bad_rows: How many rows were dropped as broken.
        unwanted_rows: How many rows the user's condition left out.
    """

    def __init__(
        self, columns: dict[str, pa.Array], locate: Callable[[int], str], skip_bad_rows: bool
    ) -> None:
        self.columns = columns
        self.bad_rows = 0
        self.unwanted_rows = 0
        self._skipped = RowTally()
        #: What stood between its cells, if they are from a delimited file.
        self.separator = ""
        #: Whether its reader has seen that all of its text is ASCII.
        self.is_ascii = False
        #: Given a column's name. See `values/decimal_marks.py`.
        self.decimal_mark: Callable[[str], DecimalMark] = lambda _: DecimalMark()
        self._locate = locate
        self._skip_bad_rows = skip_bad_rows
        self._filters: list[Flags] = []

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def keep(self, wanted: Flags) -> int:
        """Keep only the wanted rows, and return how many were dropped."""
        dropped = len(wanted) - int(np.count_nonzero(wanted))
        if dropped:
            self._filters.append(wanted)
            mask = arrow.mask(wanted)
            for name, column in (columns := dict(self.columns)).items():
                kind = _WITHOUT_VIEWS.get(str(column.type))
                columns[name] = (column if kind is None else column.cast(kind)).filter(mask)
            self.columns = columns
        return dropped

    def skip(self, reason: str, *, unless: Flags) -> None:
        """Drop the rows that are of no use, and count them in the `tally` under their reason."""
        self._skipped[reason] += self.keep(unless)

    def count_totals(self, rows: int) -> None:
        """Count rows of totals, which its reader left out, in the `tally`."""
        self._skipped["totals"] += rows

    def tally(self) -> RowTally:
        """What has become of the rows so far. Those that only `keep` dropped count as no rows."""
        skipped = self._skipped + RowTally(bad=self.bad_rows, unwanted=self.unwanted_rows)
        return skipped + RowTally(read=len(self) + skipped.total())

    def reject(self, broken: Flags, explain: Callable[[int], str]) -> None:
        """Stop at the first broken row, or drop and count them all if the user asked for that."""
        if broken.any() and not self._skip_bad_rows:
            row = int(broken.argmax())
            raise InputError(f"{self.place(row)}: {explain(row)}")
        self.bad_rows += self.keep(~broken)

    def of_objects(self, columns: dict[str, pa.Array], records: Longs) -> "Batch":
        """A batch of the objects in its rows' lists. `records` has the row that each is from."""
        batch = Batch(columns, lambda row: self.place(records[row]), self._skip_bad_rows)
        batch.bad_rows, batch.decimal_mark = self.bad_rows, self.decimal_mark
        return batch

    def place(self, row: int) -> str:
        """Where a row is in its file, for a message, however many were dropped before it."""
        for wanted in reversed(self._filters):
            row = int(np.flatnonzero(wanted)[row])
        return self._locate(row)


class Piece(Protocol):
    """A picklable part of a table, which one task reads."""

    def read(self, columns: Sequence[str]) -> Iterator[Batch]:
        """Yield its rows, with these columns as the table names them."""

    def head(self, size: int) -> "Piece | None":
        """About its first `size` bytes, if those can be read cheaply, and the whole again after."""


class Table(ABC):
    """One file, frame or stream. A format needs only the first three attributes, and `pieces`.

    The rest is for formats with no header, such as JSON Lines, where any row may add a column.
    """

    name: str
    schema: pa.Schema
    #: About how many bytes it holds, or None for a stream.
    size: int | None

    #: Whether the schema is inferred from the rows. The null type then means "no value seen".
    is_inferred = False
    #: False while the schema has only the columns of the first rows. See `complete_schema`.
    is_schema_complete = True
    #: Whether a text format tells null from empty text, as JSON does once it keeps its types.
    has_nulls = False
    #: Whether a cell that is read as text may be stored as a number, as in JSON and workbooks.
    stores_numbers = False

    @abstractmethod
    def pieces(self, size: int, *, alone: bool) -> Iterable[Piece]:
        """Cut the table into pieces of about `size` bytes, as a list if their number is known.

        What cannot be read from the middle is one piece, unless the table is `alone`: then there
        are idle workers, so the caller reads it and hands them a piece at a time.
        """

    def first_piece(self, size: int) -> Piece | None:
        """About its first `size` bytes, without using them up. A stream must bring its own way."""
        if self.size is None:
            return None
        whole = next(iter(self.pieces(self.size + 1, alone=False)), None)
        head = None if whole is None else whole.head(size)
        return head or next(iter(self.pieces(size, alone=True)), None)

    def largest(self, column: str) -> float | None:
        """A bound on the magnitudes in a column of numbers, if one is known without reading."""
        return None

    def is_settled(self, column: str) -> bool:
        """Whether the schema shows all that `complete_schema` could learn about a column."""
        return self.is_schema_complete

    def settle(self, column: str) -> bool:
        """Get ready for a column to be read. Return whether that may have changed its type."""
        return False

    def encode(self, column: str) -> None:  # noqa: B027
        """Make a column codes with a dictionary, if it is quicker to read that way."""

    def complete_schema(self) -> None:  # noqa: B027
        """Find every column, even if that takes a pass over the rows. They can still be read."""

    def watch(self, watch: Watch | None) -> None:  # noqa: B027
        """Do without `complete_schema`, if the table can be read twice.

        Its pieces raise `LateColumnError` on meeting a column that `watch` would have picked, or
        a list where the first rows had none.
        """

    @classmethod  # noqa: B027
    def keep_types(cls, tables: Sequence[Self], matched: Collection[str]) -> None:
        """Have a source's tables of this class agree on types for all but the `matched` columns."""


class LateColumnError(InputError):
    """Later rows show that the first ones did not tell enough of a table's columns."""


class EmptyTableError(InputError):
    """A file has not even a header. Among other files, it is passed over."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is empty.")
