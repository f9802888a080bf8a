"""Numbers as countries write them: `1,234.5`, `1.234,5`, `1 234,5`, `1'234.5` and `12,34,567`.

Most show their own decimal mark. `1,200` and `1.200` do not, so the file's first rows must, or else
the user. Only those rows are asked, so that no answer depends on where a file is cut.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

import pyarrow as pa

from longtail.errors import InputError
from longtail.kernels import arrow
from longtail.kernels import compute as pc
from longtail.kernels.arrays import Flags
from longtail.tables.table import Batch, DecimalMark

_SIGN = "[+\N{MINUS SIGN}-]?"
#: What stands between thousands whatever the decimal mark is: spaces, and Swiss apostrophes.
_GAPS = " \u00a0\u2009\u202f'\u2019"
_OTHER = {".": ",", ",": "."}


def _pattern(mark: str) -> str:
    """A regular expression, for Python and for Arrow, of the numbers with this decimal mark."""
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{_OTHER[mark]}{_GAPS}][0-9]{{3}})+"
    if mark == ".":
        grouped += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # India's lakhs and crores.
    digits = rf"(?:{grouped}|[0-9]+)(?:[{mark}][0-9]+)?|[{mark}][0-9]+"
    return rf"^{_SIGN}(?:{digits})(?:[eE][+-]?[0-9]+)?$"


_NUMBERS = {mark: _pattern(mark) for mark in _OTHER}
_COMPILED = {mark: re.compile(pattern) for mark, pattern in _NUMBERS.items()}
_NOT_DIGITS = {mark: f"[{_OTHER[mark]}{_GAPS}]" for mark in _OTHER}
#: A price or a rate shows the file's mark as well as a bare number does.
_UNITS = "%$€£ \u00a0\u202f"


def readings(cell: str) -> dict[str, float]:
    """A cell's value under each decimal mark with which it is a number."""
    plain = cell.replace("\N{MINUS SIGN}", "-")
    return {
        mark: float(re.sub(_NOT_DIGITS[mark], "", plain).replace(",", "."))
        for mark, pattern in _COMPILED.items()
        if pattern.fullmatch(cell)
    }


def is_figure(cell: str) -> bool:
    """Whether a cell is a number in any spelling, a price or a percentage."""
    bare = cell.strip(_UNITS)
    return any(pattern.fullmatch(bare) for pattern in _COMPILED.values())


def given_mark(decimal: str | None, *, stores_numbers: bool) -> DecimalMark | None:
    """What the option says. Numbers that JSON or a workbook stores come as text with a point."""
    if decimal == "," and stores_numbers:
        return DecimalMark(None, doubtful=".", is_given=True)
    return None if decimal is None else DecimalMark(decimal, doubtful="", is_given=True)


def infer_mark(columns: Mapping[str, Sequence[str]], name: str, separator: str) -> DecimalMark:
    """The mark of one column, from the first cells of all columns of a delimited file.

    Its own cells decide if they can. Other columns may be lists or versions, so they only confirm
    what the separator suggests: spreadsheets write semicolons where the decimal mark is a comma.
    """
    if own := _marks_shown(columns[name]):
        return DecimalMark(own.pop(), doubtful="") if len(own) == 1 else DecimalMark()
    shown = {
        mark
        for cells in columns.values()
        if all(map(is_figure, filter(None, cells)))
        for mark in _marks_shown(cells)
    }
    usual = "," if separator == ";" else "."
    if shown == {usual}:
        return DecimalMark(usual, doubtful="")
    return DecimalMark(None, doubtful=".,") if "," in (usual, *shown) else DecimalMark()


def _marks_shown(cells: Iterable[str]) -> set[str]:
    """The marks of those cells that are a number under only one."""
    found = (readings(cell.strip(_UNITS)) for cell in set(cells) if not cell.isdigit())
    return {mark for each in found if len(each) == 1 for mark in each}


def respell(batch: Batch, name: str, column: pa.Array, *, may_mix: bool = False) -> pa.Array:
    """Write a column's numbers with a decimal point and nothing between thousands.

    Other cells stay as they are. A doubt stops the run even under `--skip-bad-rows`, since the
    rows that it would skip are sound, and are those with the largest numbers.

    Args:
        column: The cells of the batch's column `name`.
        may_mix: Whether a number with the other mark is left alone, and raises no doubt.
    """
    if column.type != arrow.TEXT:
        return column
    data = arrow.as_bytes(column).values
    has_gaps = data.min(initial=ord("0")) <= ord(",") or data.max(initial=0) > ord("~")
    if not (has_gaps or ord(".") in data):
        return column
    style = batch.decimal_mark(name)
    if not has_gaps and style.mark == ".":
        return column
    fits = {mark: _match(column, pattern) for mark, pattern in _NUMBERS.items()}
    if not (fits["."].any() or fits[","].any()):
        return column
    if style.doubtful:
        doubts = _match(column, rf"^{_SIGN}[1-9][0-9]{{0,2}}[{style.doubtful}][0-9]{{3}}$")
        _refuse_doubts(batch, name, column, doubts, style)
    # Under `--decimal .`, a cell with a decimal comma is no number, which makes a broken row.
    if style.mark and not may_mix and not (style.is_given and style.mark == "."):
        _refuse_doubts(batch, name, column, fits[_OTHER[style.mark]] & ~fits[style.mark], style)
    has_comma = fits[","] & (style.mark != ".")
    for mark, chosen in ((",", has_comma), (".", fits["."] & ~has_comma)):
        if chosen.any():
            plain = pc.replace_substring_regex(column, _NOT_DIGITS[mark], "")
            column = pc.if_else(arrow.mask(chosen), pc.replace_substring(plain, ",", "."), column)
    return column


def _match(column: pa.Array, pattern: str) -> Flags:
    return arrow.flags(pc.match_substring_regex(column, pattern))


def _refuse_doubts(
    batch: Batch, name: str, column: pa.Array, doubts: Flags, style: DecimalMark
) -> None:
    """Stop at the first cell in doubt, and name the option that settles it."""
    if not doubts.any():
        return
    row = int(doubts.argmax())
    cell = column[row].as_py()
    values, where = readings(cell), f"{batch.place(row)}: {cell!r} in {name!r}"
    if style.is_given and len(values) > 1:
        raise InputError(
            f"{where} may be a stored number, or text with a point between thousands. Store the "
            "whole column as numbers, or save it as CSV."
        )
    if style.is_given:
        raise InputError(f"{where} has a decimal point. Mend it, or pass --decimal '.' instead.")
    # Three digits after the one mark are more often thousands, so that reading comes first.
    choices = sorted(values.items(), key=lambda each: -abs(each[1]))
    cures = ", or ".join(f"--decimal '{mark}' if it is {value:.15g}" for mark, value in choices)
    if len(values) > 1:
        raise InputError(f"{where} can be read in two ways. Pass {cures}.")
    raise InputError(
        f"{where} has a decimal mark that the first rows do not settle. Pass {cures}, or "
        f"--decimal '{style.mark}' --skip-bad-rows if it is a mistake."
    )
