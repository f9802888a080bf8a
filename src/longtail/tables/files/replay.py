"""Looking ahead in what can be read only once, such as standard input."""

import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from longtail.errors import OutputError
from longtail.tables.table import Piece, Table

T = TypeVar("T")


class Replay(Generic[T]):
    """An iterator that can be looked ahead in, and still be read once from its start.

    The items that were seen wait in a temporary file that has no name.
    """

    def __init__(self, items: Iterable[T]) -> None:
        self._rest, self._places = iter(items), list[int]()
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        #: The bytes of the copy, and whether items are still added to it.
        self.size, self._is_copying = 0, True

    def ahead(self) -> Iterator[T]:
        """Yield the items from the first, without using them up."""
        yield from self._seen()
        for item in self._rest:
            if self._is_copying:
                self._copy(item)
            yield item

    def stop_copying(self) -> None:
        """From now on, `ahead` uses the items up."""
        self._is_copying = False

    def __iter__(self) -> Iterator[T]:
        yield from self._seen()
        yield from self._rest

    def _copy(self, item: T) -> None:
        try:
            self._places.append(self._file.seek(0, 2))
            pickle.dump(item, self._file, protocol=5)  # This one does not copy arrays first.
            self._file.flush()
        except OSError as error:
            raise OutputError(
                f"Cannot keep a copy of the input in {tempfile.gettempdir()}: "
                f"{error.strerror}. Set TMPDIR to another folder, or read from a file."
            ) from None
        self.size = self._file.tell()

    def _seen(self) -> Iterator[T]:
        for place in self._places:
            self._file.seek(place)
            yield pickle.load(self._file)


class PreviewedTable(Table):
    """A table that can be read only once, but whose first pieces can be seen beforehand."""

    def __init__(self, table: Table, size: int) -> None:
        self.name, self.schema, self.size = table.name, table.schema, table.size
        self.is_inferred, self.stores_numbers = table.is_inferred, table.stores_numbers
        self.replay = Replay(table.pieces(size, alone=True))

    def pieces(self, size: int, *, alone: bool) -> Iterable[Piece]:
        return iter(self.replay)
