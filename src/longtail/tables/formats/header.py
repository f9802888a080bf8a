"""Finding a table's header among its first rows, and the separator of a text table."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from longtail.tables.names import simplify
from longtail.tables.options import ReadOptions

if TYPE_CHECKING:
    from _csv import Reader

#: How many rows of a file are looked at, and how many of them may stand above the header.
SAMPLE_ROWS, _MOST_TITLES = 200, 30
#: Starts the name that a column is given if its header is blank.
UNNAMED = "unnamed "
SEPARATORS = ",;\t|"
_LINE = re.compile(r"[^\r\n]++(?:\r\n?|\n)?|\r\n?|\n")
_COMMA_BESIDE_WORD = re.compile(r"(?<!\d),|,(?!\d)")

Rows = Sequence[Sequence[str]]


class TextHeader(NamedTuple):
    """The header of a text table, and the separator that it shows."""

    separator: str
    width: int
    #: The header and some rows below it, or the first rows of a table that has none.
    rows: Rows
    #: How many lines stand above the data.
    line: int


def has_expected(row: Sequence[str], expected: Collection[str]) -> bool:
    """Whether a row has one of these names. A small number may rather be a column's position."""
    return any(
        name in expected and not (name.isdecimal() and int(name) <= len(row))
        for name in map(simplify, row)
    )


def find_first_data(rows: Rows) -> int | None:
    """Where a table with no header starts. Only blank rows and comments may stand above that."""
    used = [at for at, row in enumerate(rows) if "".join(row).strip()]
    width = commonest(len(rows[at]) for at in used) if used else 0
    return next(
        (at for at in used if len(rows[at]) == width or not rows[at][0].startswith(("#", "sep="))),
        None,
    )


def has_only_decimal_commas(text: str) -> bool:
    """Whether each comma stands between digits, so that any other separator is the likelier."""
    return not _COMMA_BESIDE_WORD.search(text)


def find_header(rows: Rows, expected: Collection[str]) -> int | None:
    """Return the position of the header, or None if every row is blank.

    A title fills fewer cells than the rows below it, and a header does not. Where that is not
    enough, the header is the row that has one of the `expected` names.
    """
    filled = [len(row) - [*map(str.strip, row)].count("") for row in rows]
    used = [at for at, count in enumerate(filled) if count]
    if not used:
        return None
    width = commonest([len(rows[at]) for at in used])
    usual = commonest([filled[at] for at in used])
    top = used[:_MOST_TITLES]
    full = [at for at in top if len(rows[at]) == width and 2 * filled[at] > usual]
    # Below two full rows is data, whatever words it holds.
    above = [at for at in top if len(full) < 3 or at <= full[2]]
    named = [at for at in above if has_expected(rows[at], expected)]
    return ([at for at in named if at in full or filled[at] > 1] or named or full or top)[0]


def find_text_header(
    text: str, options: ReadOptions, usual: str, expected: Collection[str]
) -> TextHeader | None:
    """Choose the separator under which `text` looks most like a table, `usual` if several do."""
    best: tuple[tuple[bool, bool, float, bool], TextHeader] | None = None
    has_header = options.header is not False
    candidates = options.separator or usual + SEPARATORS.replace(usual, "")
    # All that do not occur would give the same single column.
    absent = [each for each in candidates if each not in text]
    for candidate in (each for each in candidates if each not in absent[1:]):
        rows, lines = parse_rows(text, candidate, options.quoting is not False)
        if (at := find_header(rows, expected) if has_header else find_first_data(rows)) is None:
            continue
        widths = [len(row) for row in rows[at:] if row]
        width = len(rows[at]) if has_header else commonest(widths)
        # First an expected name, then several columns, then the share of rows of equal width.
        score = (
            has_header and has_expected(rows[at], expected),
            width > 1,
            round(widths.count(width) / len(widths), 1),
            width < 2 or candidate != "," or not has_only_decimal_commas(",".join(rows[at])),
        )
        if best is None or score > best[0]:
            best = score, TextHeader(candidate, width, rows[at:], [0, *lines][at + has_header])
    return best[1] if best else None


def fill_names(header: Sequence[str]) -> list[str]:
    """The columns' names. One that has none is named by its position."""
    return [name.strip() or f"{UNNAMED}{position}" for position, name in enumerate(header, 1)]


def commonest(values: Iterable[int]) -> int:
    """The value that occurs most often, or the largest of those."""
    return max((count, value) for value, count in Counter(values).items())[1]


def lines_of(text: str) -> Iterator[str]:
    """Yield lines with their ends, and look no further than is asked."""
    return map(re.Match.group, _LINE.finditer(text))


def slow_reader(text: str, separator: str, quoting: bool) -> "Reader":
    """Python's parser, which allows rows of any width and knows their lines."""
    return csv.reader(
        lines_of(text),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
        skipinitialspace=separator != " ",
    )


def parse_rows(
    text: str, separator: str, quoting: bool, most: int | None = SAMPLE_ROWS
) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    reader = slow_reader(text, separator, quoting)
    rows, lines = [], []
    try:
        for row in reader:
            rows.append(row)
            lines.append(reader.line_num)
            if len(rows) == most:
                break
    except csv.Error:
        pass  # A cell too long for this parser ends the sample. The real one reads or reports it.
    return rows, lines
