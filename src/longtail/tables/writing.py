"""Writing a result to a file or a pipe."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO

import pyarrow as pa

from longtail.errors import OptionError
from longtail.tables import atomic
from longtail.tables.textual import CsvLines, json_lines

_EXTENSIONS = (".csv", ".jsonl", ".ndjson", ".parquet")


def check_output(path: Path, inputs: Sequence[Path]) -> None:
    if path.suffix.lower() not in _EXTENSIONS:
        raise OptionError(f"The output's name must end in .csv, .jsonl or .parquet: {path}.")
    atomic.check_target(path, inputs)


def write_file(path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    """Write in the format of the path's extension."""
    defused = 0
    with atomic.replacing(path) as draft, draft.open("wb") as file:
        if path.suffix.lower() == ".parquet":
            import pyarrow.parquet as pq

            with pq.ParquetWriter(file, schema) as writer:
                for batch in batches:
                    writer.write_batch(batch)
        elif path.suffix.lower() == ".csv":
            defused = write_csv(file, schema, batches, for_spreadsheet=True)
        else:
            file.writelines(map(json_lines, batches))
    if defused:
        logging.getLogger("longtail").warning(
            f"{path}: {defused:,} cell(s) got a leading apostrophe, so that a spreadsheet does not "
            "run them as formulas. JSON Lines and Parquet are exact."
        )


def write_csv(
    file: IO[bytes], schema: pa.Schema, batches: Iterable[pa.RecordBatch], for_spreadsheet: bool
) -> int:
    """Write CSV with a header, and return how many cells were defused."""
    lines = CsvLines(for_spreadsheet)
    text, total = lines.header(schema)
    file.write(text)
    for text, defused in map(lines.rows, batches):
        file.write(text)
        total += defused
    return total
