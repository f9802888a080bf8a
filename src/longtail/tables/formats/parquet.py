"""Parquet files, cut at their row groups."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from longtail.errors import InputError
from longtail.tables import nesting
from longtail.tables.files.locations import Location, Remote, explain_read_errors
from longtail.tables.files.paths import FrameParts
from longtail.tables.files.versions import FileVersion
from longtail.tables.formats.arrow_tables import row_place
from longtail.tables.formats.request import OpenRequest
from longtail.tables.nesting import KeyPath
from longtail.tables.table import Batch, EmptyTableError, Piece, Table

#: Encoded sizes say little about decoded ones, so a value is taken to need at least this.
_VALUE_BYTES = 16
#: A column that takes less than this for each value is stored as codes throughout.
_CODED_BYTES = 4
_BUFFER = 1 << 18


def open_parts(parts: FrameParts, request: OpenRequest) -> list[Table]:
    """Open the files that stand for a frame. Their paths would tell its owner nothing."""
    return [
        ParquetTable(file, request, name=f"part {number} of the input", declare=parts.declare)
        for number, file in enumerate(parts.files, 1)
    ]


class ParquetTable(Table):
    """A Parquet file. Opening it reads only its footer. See `FrameParts` for `declare`."""

    def __init__(
        self,
        path: Location,
        request: OpenRequest,
        *,
        name: str | None = None,
        declare: Callable[[pa.Schema], pa.Schema] = lambda stored: stored,
    ) -> None:
        self.name, self._skip_bad_rows = name or str(path), request.options.skip_bad_rows
        with explain_read_errors(self.name):
            self._file = FileVersion.of(self.name, path)
        if not self._file.size:
            raise EmptyTableError(self.name)
        with _open(self._file) as file:
            stored = file.schema_arrow
            groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
        declared = declare(stored)
        self.schema, self._paths = nesting.with_inner_fields(declared)
        self._casts: dict[str, pa.DataType] = {}
        if declared is not stored:
            own_names = dict(zip(declared.names, stored.names, strict=True))
            paths = {name: (name,) for name in declared.names} | self._paths
            self._paths = {name: (own_names[top], *rest) for name, (top, *rest) in paths.items()}
            both = zip(stored, declared.types, strict=True)
            self._casts = {field.name: kind for field, kind in both if field.type != kind}
        self._encoded = _repetitive_text(groups[0]) if groups else []
        self._rows = [group.num_rows for group in groups]
        self._sizes = [
            max(group.total_byte_size, _VALUE_BYTES * group.num_rows * group.num_columns, 1)
            for group in groups
        ]
        self.size = sum(self._sizes)

    def largest(self, column: str) -> float | None:
        with _open(self._file) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
        found = [each.statistics for each in chunks if each.path_in_schema == column]
        if not (found and all(each is not None and each.has_min_max for each in found)):
            return None
        largest: float = max(max(-each.min, each.max) for each in found)
        return largest

    def pieces(self, size: int, *, alone: bool) -> list[Piece]:
        pieces: list[Piece] = []
        first = rows_before = held = 0
        for group, group_size in enumerate(self._sizes, 1):
            held += group_size
            if held >= size or group == len(self._sizes):
                rows = sum(self._rows[first:group])
                # One row group may be far larger than `size`. It is then read in batches.
                batch_rows = max(1, rows * 2 * size // held)
                groups = range(first, group)
                pieces.append(
                    _RowGroups(
                        self._file,
                        groups,
                        rows_before,
                        batch_rows,
                        self._skip_bad_rows,
                        self._encoded,
                        self._paths,
                        self._casts,
                    )
                )
                first, rows_before, held = group, rows_before + rows, 0
        return pieces


@dataclass(frozen=True)
class _RowGroups:
    """A piece of a Parquet file: some neighbouring row groups."""

    file: FileVersion
    groups: range
    rows_before: int
    batch_rows: int
    skip_bad_rows: bool
    #: The columns to read as codes with a dictionary.
    encoded: list[str]
    #: Where the nested columns are, and those that are stored under other names.
    paths: dict[str, KeyPath]
    #: The types in which some stored columns are wanted.
    casts: dict[str, pa.DataType]
    #: How many batches to read, if not all.
    batches: int | None = None

    def read(self, columns: Sequence[str]) -> Iterator[Batch]:
        before = self.rows_before
        paths = {name: self.paths.get(name, (name,)) for name in columns}
        # Of a struct only the needed fields are read. Writers differ on the paths inside a list.
        read = [path[:1] if path[0] in self.casts else path for path in paths.values()]
        stored = {nesting.name_of(nesting.before_lists(path)): None for path in read}
        with _open(self.file, self.encoded) as file:
            batches = file.iter_batches(self.batch_rows, self.groups, stored, use_threads=False)
            for rows in itertools.islice(batches, self.batches):
                locate = partial(row_place, self.file.name, before)
                found = {name: self._values_at(rows, path) for name, path in paths.items()}
                yield Batch(found, locate, self.skip_bad_rows)
                before += len(rows)

    def head(self, size: int) -> Piece:
        return replace(self, batch_rows=size // _VALUE_BYTES + 1, batches=1)

    def _values_at(self, rows: pa.RecordBatch, path: KeyPath) -> pa.Array:
        column, kind = rows[path[0]], self.casts.get(str(path[0]))
        return nesting.values_at(column if kind is None else column.cast(kind), path[1:])


def _repetitive_text(group: pq.RowGroupMetaData) -> list[str]:
    """The columns of text that are stored as codes, which are much faster to read as such."""
    columns = map(group.column, range(group.num_columns))
    return [
        column.path_in_schema
        for column in columns
        if column.physical_type == "BYTE_ARRAY"
        # Some versions of Arrow cannot read a nested field as codes across row groups.
        and "." not in column.path_in_schema
        and column.has_dictionary_page
        and column.total_uncompressed_size < _CODED_BYTES * column.num_values
    ]


@contextmanager
def _open(file: FileVersion, encoded: list[str] | None = None) -> Iterator[pq.ParquetFile]:
    try:
        with file.opened() as source:
            file.check(source)
            # At a URL each read is a request. From a disk, small reads reuse the same memory.
            is_remote = isinstance(file.path, Remote)
            yield pq.ParquetFile(
                source,
                read_dictionary=encoded,
                pre_buffer=is_remote,
                buffer_size=0 if is_remote else _BUFFER,
                # INT96 times would be read as nanoseconds, which wrap around beyond the year 2262.
                coerce_int96_timestamp_unit="us",
            )
    except (OSError, pa.ArrowInvalid) as error:
        raise InputError(f"Cannot read {file.name} as Parquet: {error}") from None
