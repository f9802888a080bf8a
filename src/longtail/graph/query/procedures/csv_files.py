"""`LOAD CSV`: which local file a URL names, and its rows.

The project's reader decodes the file, cuts it into chunks, checks its quotes and parses it. But as
Cypher demands, nothing is guessed: the header is the first row, no cell is trimmed, no row is
taken for totals, and rows may differ in width. Only a cell that a header would lose is refused.
"""

import csv
import io
import itertools
import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote
from urllib.request import url2pathname

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.errors import InputError
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.procedures.registry import Argument, Columns, Procedure, kinds
from longtail.graph.query.values.arrays import array_of
from longtail.graph.query.values.columns import (
    TEXT,
    ArrowColumn,
    Broadcast,
    Column,
    Lists,
    column_of,
    integers,
)
from longtail.graph.query.values.objects import EvaluationError
from longtail.kernels import arrow
from longtail.kernels.arrays import Longs, offsets_of, spans
from longtail.signatures import FilePath
from longtail.tables.files.chunks import Chunk
from longtail.tables.files.textfile import TextFile
from longtail.tables.formats.delimited import quotes
from longtail.tables.formats.delimited.parser import RowParser
from longtail.tables.formats.delimited.sample import Sample
from longtail.tables.formats.header import parse_rows
from longtail.tables.names import simplify
from longtail.tables.options import ReadOptions

_CHUNK_BYTES = 1 << 20


def _failure(message: str) -> EvaluationError:
    return EvaluationError(message, "ExternalResourceFailed")


def locate(url: str, folder: FilePath | bool) -> Path:
    """The file that a `file:` URL or a path names.

    With a `folder`, that is the root of all URLs and paths, and no `..` or link leads out of it.
    True allows any file, and False none. A refusal does not tell whether a file outside exists.
    """
    if folder is False:
        raise _failure("LOAD CSV may read no files here. Name a folder with --import-folder.")
    if local := re.fullmatch(r"file:(?://(?:localhost)?(?=/)|(?!//))(.*)", url, re.IGNORECASE):
        name = url2pathname(local[1])
    elif re.match(r"[a-z][a-z0-9+.-]+://", url, re.IGNORECASE):
        plain = unquote(url.partition("?")[0].rpartition("/")[2])
        raise _failure(f"LOAD CSV reads only local files. Fetch it, and write 'file:///{plain}'.")
    else:
        name = url
    if "\0" in name or name.startswith(("\\\\", "//")):  # On Windows, that is another machine's.
        raise _failure(f"{url!r} is not the name of a local file.")
    if folder is True:
        # Scripts write `file:///people.csv` for a file in the folder from which they import.
        is_relative = local and not os.path.lexists(name)
        path = Path(name.lstrip("/\\") if is_relative else name)
    else:
        root = Path(os.path.realpath(folder))
        is_inside = Path(name).is_relative_to(root) or Path(name).is_relative_to(
            Path(folder).absolute()
        )
        path = Path(os.path.realpath(name if is_inside else root / name.lstrip("/\\")))
        if not path.is_relative_to(root):
            raise _failure(f"{url!r} is outside the import folder.")
    if not os.path.isfile(path):
        hint = " Name its folder with --import-folder." if folder is True else ""
        raise _failure(f"there is no file {url!r}{' in the import folder' * (not hint)}.{hint}")
    return path


def _load(
    context: QueryContext, url: str | None, headings: list[str] | None, separator: str
) -> Iterator[Columns]:
    """Yield a file's rows, a chunk at a time: maps if it has a header, and else lists.

    Args:
        headings: The columns that the query reads by name, or None if the file has no header.
    """
    if url is None:
        raise EvaluationError("LOAD CSV needs a text, not null.")
    path, names, done = locate(url, context.import_folder), None, 0
    context.files_read.append(path)
    try:
        for chunk, cells in _chunks(TextFile(path, ReadOptions()), separator):
            if headings is not None and names is None:
                names, done = [each or "" for each in cells.take(np.arange(1)).values()[0]], 1
                cells = Lists(cells.offsets[1:], cells.items)
                _check_header(url, names, headings)
            if names:
                _check_widths(chunk, cells, names, separator)
            yield {
                "row": _maps(cells, names) if names else cells,
                "file": Broadcast(url, len(cells)),
                "linenumber": integers(np.arange(done, done := done + len(cells)) + 1),
            }
    except InputError as error:
        # The reader's advice is about options that LOAD CSV does not have.
        cause = re.split(r"(?<=\.) (?=[^.]*--)", str(error).replace(str(path), url))[0]
        raise _failure(cause) from None


def _check_header(url: str, names: list[str], headings: list[str]) -> None:
    """A column that a file lacks is null. Say so, and stop if the file is likely to be misread."""
    if len(names) == 1 and names[0] not in headings and (sign := re.search("[,;\t|]", names[0])):
        raise _failure(
            f"{url} has only the column {names[0][:50]!r}. Write FIELDTERMINATOR {sign[0]!r}."
        )
    spellings = {simplify(name): name for name in names if name not in headings}
    for heading in (missing := [each for each in dict.fromkeys(headings) if each not in names]):
        if name := spellings.get(simplify(heading)):
            raise _failure(f"the column {heading!r} is spelt {name!r} in {url}.")
    if missing:
        logging.getLogger("longtail").warning(
            f"{url!r} has no column {missing[0]!r}, so it is null. Its first row is {names!r:.200}."
        )


def _check_widths(chunk: Chunk, cells: Lists, names: list[str], separator: str) -> None:
    """Refuse a row with text past the header's last name. Its other cells may be misplaced too."""
    # A spreadsheet pads the header to the width of the longest row.
    width = max((at + 1 for at, name in enumerate(names) if name), default=len(names))
    rows = np.flatnonzero(cells.lengths > width)
    extra = spans(cells.offsets[rows] + width, cells.lengths[rows] - width)
    if not len(rows) or cells.items.take(extra).nulls().all():
        return
    line, row = next(each for each in _records(chunk, separator) if any(each[1][width:]))
    raise InputError(
        f"{chunk.line(line)}: the row has more cells than the header has names, so "
        f"{next(filter(None, row[width:]))!r:.60} would be lost. Put double quotes round each cell "
        f"that holds a {separator!r}. If there is none, give the header more names."
    )


def _chunks(file: TextFile, separator: str) -> Iterator[tuple[Chunk, Lists]]:
    """Yield each chunk with its rows' cells. An empty cell is null, and a blank line is no row."""
    first = next(filter(None, parse_rows(file.head_text(), separator, quoting=True)[0]), [""])
    names = tuple(map(str, range(len(first))))
    parser = RowParser(Sample.of("", names, separator, quoting=True), ReadOptions())
    parts = file.parts(file.start, _CHUNK_BYTES, parser.framing, alone=True)
    for chunk in itertools.chain.from_iterable(part.chunks() for part in parts):
        if is_quoted := quotes.has_quotes(chunk):
            quotes.check_quotes(chunk, separator, len(names), trusted=True, skip=False)
        try:
            columns = parser.read_cells(chunk.data, names, quoted=is_quoted).values()
            items = pa.concat_arrays([each.cast(TEXT) for each in columns])
            # The cells lie column by column, and are picked row by row.
            picks = np.arange(len(items)).reshape(len(names), -1).T.ravel()
            offsets = np.arange(0, len(items) + 1, len(names))
        except pa.ArrowInvalid:
            items, offsets = _uneven_rows(chunk, separator)
            picks = np.arange(len(items))
        picks[(arrow.numbers(pc.binary_length(items), np.int64) == 0)[picks]] = -1
        if len(offsets) > 1:
            yield chunk, Lists(offsets, ArrowColumn(items, picks))


def _uneven_rows(chunk: Chunk, separator: str) -> tuple[pa.Array, Longs]:
    """Read a chunk that Arrow refuses. Return its cells, and where each row starts among them."""
    rows = [row for _, row in _records(chunk, separator) if row[1:] or "".join(row).strip()]
    cells = array_of([cell for row in rows for cell in row], str)
    return cells, offsets_of(np.array([len(row) for row in rows], np.int64))


def _records(chunk: Chunk, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's cells, after the line of the chunk on which it starts."""
    try:
        text = chunk.data.tobytes().decode()
    except UnicodeDecodeError as error:
        raise InputError(
            f"{chunk.place(error.start)}: the text is not UTF-8. Save it so."
        ) from None
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    rows, line = csv.reader(io.StringIO(text, newline=""), delimiter=separator), 0
    for row in rows:
        yield line, row
        line = rows.line_num


def _maps(cells: Lists, names: list[str]) -> Column:
    """The rows as maps. Of columns with one name the last counts, and one with none is left out."""
    items, starts = cells.items, cells.offsets[:-1]
    assert isinstance(items, ArrowColumn) and items.picks is not None
    fields: dict[str, pa.Array] = {}
    for at, name in enumerate(names):
        picks = np.where(at < cells.lengths, items.picks.take(starts + at, mode="clip"), -1)
        fields |= {name: ArrowColumn(items.base, picks).array()} if name else {}
    if not fields:
        return column_of([{}] * len(cells))
    return ArrowColumn(pa.StructArray.from_arrays(list(fields.values()), list(fields)))


LOAD_CSV = Procedure(
    "LOAD CSV",
    (Argument("url", kinds(str)), Argument("headings"), Argument("separator")),
    {"row": kinds(dict, list), "file": kinds(str), "linenumber": kinds(int)},
    _load,
)
