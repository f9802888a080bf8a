"""Writing a result to a pipe, to a file, or to a folder of numbered files."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, NamedTuple

import pyarrow as pa

from longtail.errors import OptionError, OutputError
from longtail.kernels.read_ahead import ahead
from longtail.tables.files import atomic
from longtail.tables.files.locations import Location
from longtail.tables.writing.serializers import CsvLines, json_lines

_EXTENSIONS = (".csv", ".jsonl", ".ndjson", ".parquet")
#: In the name of an output, this stands for the number of each of its parts.
_NUMBER = "{}"
#: CSV is made in slices of so many rows, which stay in the cache, and on at most so many threads,
#: which is as fast as one more can write it.
_SLICE_ROWS, _MOST_THREADS = 1 << 15, 4


class DraftFile(NamedTuple):
    """Rows that are in a file of the draft, and how many of their cells were defused."""

    file: Location
    rows: int
    defused: int


@dataclass(frozen=True)
class OutputDraft:
    """An output that is being written. Any task may add a file, but only those published count."""

    target: Location
    folder: Location

    @property
    def in_parts(self) -> bool:
        return _NUMBER in self.target.name

    def write(
        self, schema: pa.Schema, batches: Iterable[pa.RecordBatch], *, threads: int = 1
    ) -> DraftFile:
        """Write a new file, in the format of the target's extension."""
        path, extension = self.folder / os.urandom(16).hex(), self.target.suffix.lower()
        rows = defused = 0

        def counted() -> Iterator[pa.RecordBatch]:
            nonlocal rows
            for batch in batches:
                rows += len(batch)
                yield batch

        with atomic.explain_write_errors(self.target):
            with path.open("wb") as file:
                if extension == ".parquet":
                    _write_parquet(file, schema, counted())
                elif extension == ".csv":
                    defused = write_csv(
                        file, schema, counted(), for_spreadsheet=True, threads=threads
                    )
                else:
                    file.writelines(map(json_lines, counted()))
            atomic.sync(path)
        return DraftFile(path, rows, defused)

    def publish(self, written: Sequence[DraftFile]) -> None:
        """Replace the target by the files that have rows, or if none has, by the first."""
        kept = [each for each in written if each.rows] or written[:1]
        if self.in_parts:
            width = max(5, len(str(len(kept))))
            files = {
                self.target.name.replace(_NUMBER, f"{number:0{width}}"): each.file
                for number, each in enumerate(kept)
            }
            atomic.publish_folder(self.folder, files, self.target.parent)
        else:
            (only,) = kept
            atomic.publish(only.file, self.target)
        report_defused(str(self.target), sum(each.defused for each in kept))


def report_defused(name: str, cells: int) -> None:
    """Tell the user how many cells were kept from running as formulas, if any."""
    if cells:
        logging.getLogger("longtail").warning(
            f"{name}: {cells:,} cell(s) got a leading apostrophe, so that a spreadsheet does not "
            "run them as formulas. Pipes, JSON Lines and Parquet are exact."
        )


def check_output(path: Location, inputs: Sequence[Location]) -> None:
    """Refuse an output that has no known format, or would replace what it must not."""
    if path.suffix.lower() not in _EXTENSIONS:
        raise OptionError(f"The output's name must end in .csv, .jsonl or .parquet: {path}.")
    if _NUMBER not in path.name:
        atomic.check_target(path, inputs)
        return
    folder, own = path.parent, re.escape(path.name).replace(re.escape(_NUMBER), r"\d+")
    if folder.name in ("", ".."):
        raise OptionError(f"Parts need a folder of their own, as in results/{path.name}.")
    atomic.check_parent(folder)
    with atomic.explain_write_errors(folder):
        if folder.is_file():
            raise OutputError(f"{folder} is a file. Name a folder for the parts.")
        for file in folder.iterdir() if folder.exists() else ():
            if file.name != atomic.COMPLETE and not re.fullmatch(own, file.name):
                raise OutputError(
                    f"{folder} would be replaced, but it holds {file.name}. Name a new folder."
                )
            atomic.check_target(file, inputs)


@contextmanager
def drafting(path: Location, kind: type[OutputDraft] = OutputDraft) -> Iterator[OutputDraft]:
    """Yield a draft of an output. What has not been published is removed afterwards."""
    with atomic.drafting(path.parent if _NUMBER in path.name else path) as folder:
        yield kind(path, folder)


def write_file(path: Location, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    """Write all of a result, so that it appears whole or not at all."""
    with drafting(path) as draft:
        draft.publish([draft.write(schema, batches)])


def write_csv(
    file: IO[bytes],
    schema: pa.Schema,
    batches: Iterable[pa.RecordBatch],
    *,
    for_spreadsheet: bool,
    threads: int = 1,
) -> int:
    """Write CSV with a header, and return how many cells were defused."""
    lines, threads = CsvLines(for_spreadsheet=for_spreadsheet), min(threads, _MOST_THREADS)
    text, total = lines.header(schema)
    file.write(text)
    slices = (
        batch.slice(first, _SLICE_ROWS)
        for batch in batches
        for first in range(0, len(batch), _SLICE_ROWS)
    )
    with ThreadPoolExecutor(threads) as pool:
        for text, defused in ahead(pool, lines.rows, slices, most=2 * threads):
            file.write(text)
            total += defused
    return total


def _write_parquet(file: IO[bytes], schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    import pyarrow.parquet as pq

    with pq.ParquetWriter(file, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
