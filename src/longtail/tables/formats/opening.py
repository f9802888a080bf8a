"""Choosing each file's format, and opening it with the function that the registry names."""

import pkgutil
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from longtail.errors import InputError, OptionError
from longtail.tables.files.archives import Readable
from longtail.tables.files.paths import InputFile
from longtail.tables.files.textfile import COMPRESSIONS, TextFile
from longtail.tables.formats.lines import open_lines
from longtail.tables.formats.partitions import with_partitions
from longtail.tables.formats.request import OpenRequest
from longtail.tables.names import simplify
from longtail.tables.options import ReadOptions
from longtail.tables.registry import FORMATS
from longtail.tables.table import EmptyTableError, Table

_BY_EXTENSION = {ending: name for name, each in FORMATS.items() for ending in each.extensions}
#: How files that are no text start, and the ending that their names should have.
_BINARY = {
    b"PK\3\4": ".zip or .xlsx",
    b"\x1f\x8b": ".gz",
    b"\x28\xb5\x2f\xfd": ".zst",
    b"PAR1\x15": ".parquet",
    b"\xd0\xcf\x11\xe0": ".xls",
}


def extension_of(path: Readable) -> str:
    """A file's extension in lower case, passing over that of its compression."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def format_of(path: Readable, options: ReadOptions) -> str | None:
    """The format that the user or the file's name gives, or None if neither does."""
    return options.format or _BY_EXTENSION.get(extension_of(path))


def open_files(files: Sequence[InputFile], request: OpenRequest) -> list[Table]:
    """Open a table for each file. Empty files are passed over, unless all are empty."""
    opened: list[tuple[InputFile, Table]] = []
    for file in files:
        try:
            opened.append((file, _open_file(file.path, request)))
        except EmptyTableError:
            if not opened and file is files[-1]:
                raise
    _check_one_table(opened)
    tables = [table for _, table in opened]
    if request.matched is not None:
        for kind in dict.fromkeys(type(each) for each in tables):
            kind.keep_types([each for each in tables if type(each) is kind], request.matched)
    columns = dict.fromkeys(name for file in files for name in file.partitions)
    return [with_partitions(table, columns | file.partitions) for file, table in opened]


def _check_one_table(opened: Sequence[tuple[InputFile, Table]]) -> None:
    """Refuse a folder or a zip that holds different tables. Parts may only gain columns."""
    widest: dict[object, tuple[Table, set[str]]] = {}
    for file, table in opened:
        if file.container is None or table.is_inferred:
            continue
        columns = set(map(simplify, table.schema.names))
        other, known = widest.setdefault(file.container, (table, columns))
        if columns > known:
            widest[file.container] = table, columns
        elif not columns <= known:
            raise InputError(
                f"{file.container} holds tables with different columns. Name one, such as "
                f"{shlex.quote(other.name)} or {shlex.quote(table.name)}, or several with a *. "
                "If they are parts with no header, pass --no-header."
            )


def _open_file(path: Readable, request: OpenRequest) -> Table:
    if path.suffix.lower() == ".zip":
        raise InputError(f"{path} is a zip in a zip. Unpack the outer one first.")
    name = format_of(path, request.options)
    if name and FORMATS[name].is_binary:
        if request.options.lines:
            raise OptionError(
                f"--lines is for text, which {path} is not. Name a column with --item."
            )
        return _open_as(name, path, request)
    return open_text(TextFile(path, request.options), name, request)


def open_text(file: TextFile, name: str | None, request: OpenRequest) -> Table:
    """Open a text in the format with this name, or else in the one that it shows."""
    _refuse_binary(file)
    table = _open_text(file, name, request)
    file.shorten_head()
    return table


def _refuse_binary(file: TextFile) -> None:
    """Say what to do about a file that starts as no text in UTF-8 does."""
    for signature, ending in _BINARY.items():
        if file.head.startswith(signature):
            raise InputError(
                f"{file.name} is not text. Read it from a file whose name ends in {ending}."
            )
    if b"\0" in file.head[:4]:
        order = "be" if file.head.startswith(b"\0") else "le"
        raise InputError(
            f"{file.name} is not UTF-8 text. Add --encoding utf-16-{order} if it is UTF-16 with "
            "no byte-order mark, or else name its encoding in that way."
        )


def _open_text(file: TextFile, name: str | None, request: OpenRequest) -> Table:
    if request.options.lines and not request.find_fields:
        return open_lines(file, request)
    if request.lines and not name and not request.options.header:
        # A whole line of a log or of JSON has more than its URL.
        name = _recognise(file) if request.options.url_parameter else None
        if name is None:
            return open_lines(file, request)
    name = name or _recognise(file)
    if request.find_fields and name in (None, "lines", "csv", "tsv"):
        from longtail.tables.formats.delimited.fields import open_fields

        if layout := request.find_fields(file, name in ("csv", "tsv")):
            return open_fields(file, request.options, layout)
        name = "tsv" if name == "tsv" else "csv"
        request = request._replace(options=replace(request.options, lines=False, header=True))
    return _open_as(name or "csv", file, request)


def _recognise(file: TextFile) -> str | None:
    """The format whose signature the text starts with, if there is one."""
    for name, each in FORMATS.items():
        if each.signature and re.compile(each.signature).match(file.head, file.start):
            return name
    return None


def _open_as(name: str, file: TextFile | Readable, request: OpenRequest) -> Table:
    table: Table = pkgutil.resolve_name(f"{__package__}.{FORMATS[name].opener}")(file, request)
    return table
