"""The files that a source names: by themselves, by a pattern, or by their folder or zip."""

import glob
import itertools
import logging
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple, TypeVar
from urllib.parse import unquote

import pyarrow as pa

from longtail.errors import InputError, OptionError
from longtail.tables.files.archives import Member, Readable, list_members
from longtail.tables.files.locations import Location, Remote, explain_read_errors, locate
from longtail.tables.names import listed

F = TypeVar("F", bound=Readable)

#: What lies beside the data in a folder or a zip, and holds no rows. `~$` marks Excel's locks.
_NOT_DATA = re.compile(
    r"(read_?me|licen[cs]e|notice|citation)(\.\w+)?|.*\.(md|html?|pdf|crc)|~\$.*|thumbs\.db"
    r"|desktop\.ini",
    re.IGNORECASE,
)
#: The folders in which Delta Lake, Hudi and Iceberg list which files are still part of a table.
_TABLE_LOG = re.compile(r"(^|/)(_delta_log/|\.hoodie/|metadata/.*\.metadata\.json$)")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class InputFile(NamedTuple):
    """A file of a source."""

    path: Readable
    #: The columns that folders such as `day=2026-03-13` give to all its rows.
    partitions: dict[str, str | None]
    #: The folder or zip that stood for it, if it was not named and no pattern matched it.
    container: Location | None


@dataclass(frozen=True)
class FrameParts:
    """Parquet files that stand for a data frame, in the order of its rows."""

    files: list[Location]
    #: Given a file's schema, returns the frame's own names and types for its columns.
    declare: Callable[[pa.Schema], pa.Schema]


def find_files(source: object, *, is_noted: bool = False) -> list[InputFile]:
    """The files that a source names, or none if it is another kind of source.

    With `is_noted`, the user is told of files that were passed over.
    """
    if isinstance(source, FrameParts):
        return [InputFile(file, {}, None) for file in source.files]
    if isinstance(source, Remote | Member):
        return [InputFile(source, {}, None)]
    if isinstance(source, str | os.PathLike):
        source = [source]
    elif not (isinstance(source, list | tuple) and source and isinstance(source[0], os.PathLike)):
        return []
    named = [locate(path) for path in source]
    passed: list[Readable] = []
    found = [each for path in named for each in _expand(path, passed)]
    if passed and is_noted:
        logging.getLogger("longtail").info(
            f"Passed over {len(passed):,} file(s) that are notes or have _ at the start of a "
            f"name, such as {passed[0]}."
        )
    if len({path for path, _ in found}) < len(found):
        raise OptionError("A file is named twice, which would count its rows twice.")
    # As in Spark, only the folders below what was named are partitions.
    fixed = [_parts(path)[: _first_wildcard(path)] for path in named]
    levels = zip(*fixed, strict=False)
    shared = len(list(itertools.takewhile(lambda names: len(set(names)) == 1, levels)))
    return [
        InputFile(path, _partitions(_parts(path)[shared:-1]), container)
        for path, container in found
    ]


def find_paths(source: object) -> list[Location]:
    """The files on disk that reading a source would open, and which so must not be written."""
    return on_disk(file.path for file in find_files(source))


def on_disk(paths: Iterable[Readable]) -> list[Location]:
    """The same files, with a zip in the place of those in it."""
    return list(dict.fromkeys(path.archive if isinstance(path, Member) else path for path in paths))


def _expand(path: Location, passed: list[Readable]) -> list[tuple[Readable, Location | None]]:
    """The files that one name stands for, in order, each with its `InputFile.container`.

    Here and below, files that the user may miss are added to `passed`.
    """
    container = None
    with explain_read_errors(str(path)):
        if path.is_dir():
            files, container = _data_among(_below(path), path, passed), path
        elif str(path) == "-" or path.exists():
            files = [path]
        elif archive := _zip_above(path):
            return [(member, None) for member in _matching_members(archive, path, passed)]
        elif not (files := _visible(_matching(path), path, passed)):
            raise InputError(f"There is no file {path}.")
    found: list[tuple[Readable, Location | None]] = []
    for file in files:
        if file.suffix.lower() == ".zip":
            members = _data_among(list_members(file), file, passed)
            found += [(member, container or file) for member in members]
        else:
            found.append((file, container))
    return found


def _matching(pattern: Location) -> Sequence[Location]:
    if isinstance(pattern, Remote):
        return pattern.matching()
    names = sorted(glob.glob(str(pattern), recursive=True))
    return [Path(name) for name in names if not os.path.isdir(name)]


def _below(folder: Location) -> Sequence[Location]:
    """The files of a folder, and of the folders in it."""
    if isinstance(folder, Remote):
        return (folder / "**/*").matching()
    everything = os.path.join(glob.escape(str(folder)), "**", "*")
    names = sorted(glob.glob(everything, recursive=True, include_hidden=True))
    return [Path(name) for name in names if os.path.isfile(name)]


def _data_among(files: Sequence[F], container: Location, passed: list[Readable]) -> list[F]:
    """Those of a folder's or a zip's files that hold its rows."""
    depth = len(_parts(container))
    if any(_TABLE_LOG.search("/".join(_parts(file)[depth:])) for file in files):
        raise InputError(
            f"{container} is a Delta Lake, Hudi or Iceberg table, whose files also hold rows that "
            "were deleted. Export it as Parquet, or pass an Arrow stream of it in Python."
        )
    files = _visible(files, container, passed)
    passed += (others := [file for file in files if _NOT_DATA.fullmatch(file.name)])
    if len(others) == len(files):
        raise InputError(f"{container} holds no files of data.")
    return [file for file in files if not _NOT_DATA.fullmatch(file.name)]


def _zip_above(path: Location) -> Location | None:
    """The zip that a name such as `export.zip/orders.csv` leads into."""
    while path != path.parent:
        path = path.parent
        if path.suffix.lower() == ".zip" and path.is_file():
            return path
    return None


def _matching_members(archive: Location, pattern: Location, passed: list[Readable]) -> list[Member]:
    """The files of a zip that a name, a folder in it or a pattern stands for."""
    wanted, members = "/".join(_parts(pattern)[len(_parts(archive)) :]), list_members(archive)
    found = [each for each in members if f"{each.key}/".startswith(f"{wanted}/")] or [
        each for each in members if fnmatchcase(str(each.key), wanted.replace("**/", "*"))
    ]
    if not (found := _visible(found, pattern, passed)):
        names = listed([str(each.key) for each in members])
        raise InputError(f"{archive} has no file {wanted!r}. It has {names}.")
    return found


def _visible(files: Sequence[F], pattern: Location, passed: list[Readable]) -> list[F]:
    """Leave out the files that have, or lie in, a hidden name that the pattern does not spell.

    Spark and Hadoop start the names of drafts and notes with `_`, as in `_temporary`.
    """
    spelled_out = [part for part in _parts(pattern) if part.startswith(("_", "."))]

    def hidden_name(file: F) -> str | None:
        for part in _parts(file):
            is_spelled = any(part == each or fnmatchcase(part, each) for each in spelled_out)
            if part.startswith(("_", ".")) and "=" not in part and not is_spelled:
                return part
        return None

    hidden = {file: name for file in files if (name := hidden_name(file))}
    usual = ("_SUCCESS", "__MACOSX", ".")
    passed += [file for file, name in hidden.items() if not name.startswith(usual)]
    return [file for file in files if file not in hidden]


def _parts(path: Readable) -> tuple[str, ...]:
    if isinstance(path, Member):
        return _parts(path.archive) + path.key.parts
    return path.key.parts if isinstance(path, Remote) else path.parts


def _first_wildcard(path: Location) -> int | None:
    return next((at for at, part in enumerate(_parts(path)) if re.search(r"[*?\[]", part)), None)


def _partitions(folders: Sequence[str]) -> dict[str, str | None]:
    """The columns that Hive's `name=value` folders spell, with `%2F` for `/` and so on."""
    pairs = (folder.partition("=") for folder in folders)
    return {
        unquote(name): None if value in ("", _HIVE_NULL) else unquote(value)
        for name, equals, value in pairs
        if name and equals
    }
