"""What the methods of `Atlas` share: the open file, and its ids as Arrow tables."""

from pathlib import Path

import pyarrow as pa

from longtail.atlas.lookup import resolving
from longtail.atlas.lookup.reader import AtlasReader
from longtail.errors import whole_number
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Ragged

_ALL = 2**31


class AtlasBase:
    path: Path
    _reader: AtlasReader

    def _with_counts(self, ids: Array) -> pa.Table:
        return self._table(ids, count=arrow.column(self._reader.counts("items", ids)))

    def _table(self, ids: Array, **columns: pa.Array) -> pa.Table:
        described = self._reader.take(ids, self._reader.described)
        return as_table({"item": described.pop("item")} | columns | described)

    def _lists(self, ids: Ragged) -> tuple[pa.Array, dict[str, pa.Array]]:
        """Lists of items, and the columns of their labels and roles if there are any."""
        lists = {
            f"{name}s": arrow.list_column(ids.offsets, column)
            for name, column in self._reader.take(ids.values, self._reader.described).items()
        }
        return lists.pop("items"), lists

    def _id(self, item: object) -> int:
        self._reader.note_look_up()
        return resolving.find(self._reader, item)


def limit(option: str, n: int | None) -> int:
    """A checked number of rows. None stands for all."""
    return _ALL if n is None else min(whole_number(option, n, least=0), _ALL)


def as_table(columns: dict[str, pa.Array]) -> pa.Table:
    return pa.Table.from_arrays(list(columns.values()), list(columns))
