"""A workbook's cells as text, where its reader alone would refuse them or round them."""

import io
import re
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import fastexcel
import numpy as np
import pyarrow as pa

from longtail.kernels import arrow
from longtail.kernels import compute as pc
from longtail.tables.files.archives import Readable
from longtail.tables.files.locations import explain_read_errors
from longtail.tables.values import cells

T = TypeVar("T")

#: The value of a cell that holds an error, after its formula if it has one.
_ERROR_VALUE = re.compile(
    rb"""(<(?:\w+:)?c\s[^>]*\bt=["']e["'][^>]*(?<!/)>"""
    rb"(?:\s*<(?:\w+:)?f\b[^>]*>(?:[^<]*</(?:\w+:)?f>)?)?\s*<(?:\w+:)?v>)[^<]*"
)
#: How the reader writes a number: with at most nine decimals, so that 2.5e-10 is 0.
_ROUNDED = r"^-?\d+(\.\d{1,9})?$"


def load_workbook(
    path: Readable, read: Callable[[fastexcel.ExcelReader], T]
) -> tuple[fastexcel.ExcelReader, T]:
    """Open a workbook, and return it with what `read` finds in it.

    A cell with an error is missing. The reader knows only Excel's old errors, and refuses a whole
    sheet for a newer one such as `#SPILL!`, so it is then given a copy that has old ones instead.
    """
    with explain_read_errors(str(path)):
        data = path.read_bytes() if isinstance(path, Path) else path.open("rb").read()
    try:
        return (book := fastexcel.read_excel(data)), read(book)
    except fastexcel.FastExcelError as error:
        if "Unsupported cell error value" not in str(error):
            raise
    return (book := fastexcel.read_excel(_with_old_errors(data))), read(book)


def _with_old_errors(data: bytes) -> bytes:
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(copy, "w") as new:
        for name in old.namelist():
            part = old.read(name)
            is_sheet = name.startswith("xl/worksheets/")
            new.writestr(name, _ERROR_VALUE.sub(rb"\1#N/A", part) if is_sheet else part)
    return copy.getvalue()


def read_as_text(book: fastexcel.ExcelReader, sheet: str) -> list[pa.Array]:
    """The trimmed text of a sheet's columns, from its first row. Numbers keep Excel's 15 digits."""
    load = partial(book.load_sheet, sheet, header_row=None, skip_rows=0)
    columns = [cells.trim(cells.plain(each)) for each in load(dtypes="string").to_arrow().columns]
    are_numbers = [pc.match_substring_regex(column, _ROUNDED) for column in columns]
    if not any(each.true_count for each in are_numbers):
        return columns
    exact = load(dtypes="float").to_arrow().columns
    return list(map(_with_all_digits, columns, are_numbers, exact))


def _with_all_digits(text: pa.Array, is_number: pa.Array, exact: pa.Array) -> pa.Array:
    """Write anew the cells whose text is not their number. Text such as `007` equals its own."""
    shown = pc.if_else(is_number, text, pa.nulls(len(text), cells.TEXT)).cast(pa.float64())
    differs = arrow.flags(pc.not_equal(shown, exact))
    if not differs.any():
        return text
    mask = arrow.mask(differs)
    values = arrow.numbers(exact.filter(mask), np.float64)
    return pc.replace_with_mask(text, mask, arrow.text([f"{value:.15g}" for value in values]))
