"""One sheet of an Excel workbook, read as text."""

import logging
from collections.abc import Collection

import fastexcel
import pyarrow as pa

from longtail.errors import InputError
from longtail.tables import cells, sql
from longtail.tables.header import SAMPLE_ROWS, find_header, named
from longtail.tables.locations import Location, Remote
from longtail.tables.memory import MemoryTable
from longtail.tables.names import listed, matches, simplify
from longtail.tables.options import Reading
from longtail.tables.table import EmptyTableError
from longtail.tables.textfile import explained


def read_workbook(path: Location, reading: Reading, expected: Collection[str]) -> MemoryTable:
    """Read the sheet that the user named, or else the one that has the expected columns."""
    try:
        with explained(str(path)):
            book = fastexcel.read_excel(
                path.open("rb").read() if isinstance(path, Remote) else path
            )
        names = book.sheet_names
        wanted = names if reading.sheet is None else matches(reading.sheet, names)
        if not wanted:
            raise InputError(f"{path} has no sheet {reading.sheet!r}. It has {listed(names)}.")
        sheets = {name: _read_sheet(book, name, expected) for name in wanted}
    except fastexcel.FastExcelError as error:
        raise InputError(f"Cannot read {path} as a workbook: {sql.first_line(error)}.") from None
    tables = {name: sheet for name, sheet in sheets.items() if sheet is not None}
    if not tables:
        raise EmptyTableError(str(path))
    fitting = [
        name
        for name, (table, _) in tables.items()
        if any(simplify(column) in expected for column in table.column_names)
    ]
    if len(fitting) > 1:
        raise InputError(f"{path} has data on the sheets {listed(fitting)}. Choose with --sheet.")
    name = (fitting or list(tables))[0]
    if len(tables) > 1:
        logging.getLogger("longtail").info(f"{path}: reading the sheet {name!r}.")
    table, rows_above = tables[name]
    return MemoryTable(str(path), table, reading, rows_above)


def _read_sheet(
    book: fastexcel.ExcelReader, name: str, expected: Collection[str]
) -> tuple[pa.Table, int] | None:
    """A sheet's table, and how many rows stand above its data."""
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_arrow()
    rows = [[cell or "" for cell in row.values()] for row in sheet[:SAMPLE_ROWS].to_pylist()]
    if (at := find_header(rows, expected)) is None:
        return None
    columns = [cells.trimmed(cells.plain(column[at + 1 :])) for column in sheet.columns]
    return pa.table(columns, named(rows[at])), at + 1
