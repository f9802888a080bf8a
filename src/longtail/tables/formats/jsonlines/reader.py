"""Opening a file of JSON records, and finding its columns.

Values are read as text, or as lists of text. Those that are only carried through keep their types.
"""

import logging
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Self

import numpy as np
import pyarrow as pa

from longtail.errors import InputError
from longtail.kernels.read_ahead import ahead
from longtail.tables import names
from longtail.tables.files.chunks import WINDOW, Chunk
from longtail.tables.files.ranges import ByteRange
from longtail.tables.files.replay import Replay
from longtail.tables.files.textfile import SequentialText, TextFile
from longtail.tables.formats.jsonlines import documents, structures, values
from longtail.tables.formats.jsonlines.columns import JsonColumns
from longtail.tables.formats.jsonlines.parser import (
    FRAMING,
    JsonParser,
    KeyWatch,
    check_depth,
    find_records,
)
from longtail.tables.formats.request import OpenRequest
from longtail.tables.formats.text import TextPiece, TextTable, check_text
from longtail.tables.nesting import KeyPath, Place
from longtail.tables.table import ENCODING_HINT, EmptyTableError, Piece, Watch
from longtail.tables.values import cells

_SCANNED_AT_ONCE = 2 << 20
#: How much of a stream is kept if no late key could matter, but only a late list.
_MOST_COPIED = 64 << 20
_Part = ByteRange | SequentialText | Chunk


class JsonLinesTable(TextTable):
    """Its columns are the keys in the first MiB, until `complete_schema` finds the rest."""

    is_inferred = stores_numbers = True

    def __init__(self, file: TextFile, request: OpenRequest) -> None:
        check_text(file)
        self._parser = JsonParser(
            {}, knows_all_lists=False, skip_bad_rows=request.options.skip_bad_rows
        )
        super().__init__(file, pa.schema([]), self._parser, FRAMING)
        self._columns = JsonColumns(file.name)
        #: The type of a key that has held only null, while the rest of the file is unknown.
        self._unseen = pa.null()
        self._is_document = documents.is_document(file)
        #: A copy of a stream that was searched for keys.
        self._replay: Replay[_Part] | None = None
        #: Whether a stream is copied as it is read, and whether it was read beyond that copy.
        self._keeps_copy = self._is_spent = False
        self.is_schema_complete = len(file.head) < WINDOW
        text = file.head_text()
        if re.fullmatch(r"\s*(\[\s*\]\s*)?", text):
            raise EmptyTableError(file.name)
        self._learn(map(self._keys_in, self._first_parts(text)))
        if not self.schema.names:
            hint = "" if text.isascii() else ENCODING_HINT
            raise InputError(
                f"{file.name} is not JSON Lines, which has one object on each line, nor an array "
                f"of objects. {hint}".strip()
            )

    def is_settled(self, column: str) -> bool:
        """Whether the column is among the keys so far, with a value that shows its type."""
        found = names.matches(column, self.schema.names)
        return bool(found) and self.schema.field(found[0]).type != pa.null()

    def complete_schema(self) -> None:
        if not (self.is_schema_complete or self._is_spent):
            self.is_schema_complete = True
            threads = pa.cpu_count()
            with ThreadPoolExecutor(threads) as pool:
                self._learn(ahead(pool, self._keys_in, self._look_ahead(), most=threads))

    def watch(self, watch: Watch | None) -> None:
        # A stream can be read twice only from a copy, which is made as it is read.
        self._keeps_copy, keys = self.size is None, None
        if watch and not self.is_schema_complete:
            leaves = [each.name for each in self.schema if not Place.of(each).is_parent]
            keys = KeyWatch(watch, frozenset(self.schema.names), watch(leaves))
        # A list under a key that has held only null will be noticed, so it may as well be text.
        self._parser, self._unseen = replace(self._parser, watch=keys), cells.TEXT
        self._learn([])

    def first_piece(self, size: int) -> Piece | None:
        # A glance decides nothing by the keys that it meets.
        parser = replace(self._parser, watch=None) if self._parser.watch else self.parse
        if not self._is_document and self._replay is None:
            return TextTable(self.file, self.schema, parser, FRAMING).first_piece(size)
        return next((TextPiece(part, parser) for part in self._look_ahead()), None)

    def pieces(self, size: int, *, alone: bool) -> Iterable[Piece]:
        if self._is_spent:
            raise InputError(f"{self.name} must be read twice. Save it to a file, and read that.")
        if self._keeps_copy and not self.is_schema_complete:
            return (TextPiece(part, self.parse) for part in self._copied(size))
        if self._replay is None and not self._is_document:
            return super().pieces(size, alone=alone)
        return (TextPiece(part, self.parse) for part in self._replay or self._parts(size))

    @classmethod
    def keep_types(cls, tables: Sequence[Self], matched: Collection[str]) -> None:
        """Give each key of the files the one type that holds its values, but for `matched` keys."""
        found = [table._find_structures() for table in tables]
        columns = tuple(names.union(map(list, found)))
        as_text = [name for wanted in matched for name in names.matches(wanted, columns)]
        pairs = [names.pair_names(columns, tuple(own)) for own in found]
        common = dict.fromkeys(columns, "NULL")
        for own, pair in zip(found, pairs, strict=True):
            for name, key in pair.items():
                common[name] = structures.merge(common[name], own[key])
        # A table's only column is the one that is matched, even if nobody named it.
        for name in as_text if matched or len(columns) > 1 else columns:
            if common.pop(name, "NULL") not in ("NULL", "VARCHAR"):
                logging.getLogger("longtail").info(f"The values of {name!r} are read as text.")
        for table, pair in zip(tables, pairs, strict=True):
            table._keep({pair[name]: common[name] for name in pair if name in common})

    def _find_structures(self) -> dict[str, structures.Structure]:
        """The structure of each key's values in the whole file."""
        self.complete_schema()
        found = {each.name: "NULL" for each in self.schema if not Place.of(each).is_inner}
        for chunk in (chunk for part in self._look_ahead() for chunk in part.chunks()):
            records = find_records(chunk, skip_bad_rows=True).spans
            spans = values.find_values(records, [(key,) for key in found]).values
            for key, known in found.items():
                own = structures.structure_of(values.as_json(spans[key,]))
                found[key] = structures.merge(known, own)
        return found

    def _keep(self, kept: dict[str, structures.Structure]) -> None:
        """Read these keys in the types of their structures, and not as text."""
        self.parse, self.has_nulls = replace(self._parser, kept=kept), True
        self.schema = pa.schema(
            each.with_type(structures.type_of(kept[each.name])) if each.name in kept else each
            for each in self.schema
        )

    def _keys_in(self, part: _Part) -> list[dict[KeyPath, int]]:
        """The places in each chunk of a part, with their sorts of value."""
        found = []
        for chunk in part.chunks():
            records = find_records(chunk, skip_bad_rows=True).spans
            _, verdicts, places = values.find_values(records, paths=())
            if not self._parser.skip_bad_rows:
                check_depth(chunk, records, verdicts)
            found.append(places)
        return found

    def _learn(self, parts: Iterable[list[dict[KeyPath, int]]]) -> None:
        """Add the places that were found to the schema, and renew the parser."""
        for part in parts:
            for places in part:
                self._columns.learn(places)
        unseen = pa.null() if self.is_schema_complete else self._unseen
        self.schema = self._columns.schema(unseen=unseen)
        self.parse = self._parser = replace(
            self._parser, paths=self._columns.paths(), knows_all_lists=self.is_schema_complete
        )

    def _first_parts(self, head: str) -> Iterator[_Part]:
        """The records of the first MiB, or just over."""
        if not self._is_document and (self.is_schema_complete or head.endswith(("\n", "\r"))):
            data = np.frombuffer(bytearray(head, "utf-8", "surrogateescape"), np.uint8)
            yield Chunk(self.name, data, lambda: 0)
        elif first := next(iter(self._look_ahead()), None):
            yield first

    def _parts(self, size: int) -> Iterable[_Part]:
        if self._is_document:
            return documents.record_chunks(self.file, size)
        return self.file.parts(self.file.start, size, FRAMING, alone=True)

    def _copied(self, size: int) -> Iterator[_Part]:
        """A stream's parts, with a copy kept for as long as that is worth its time."""
        parts = self._look_ahead(size)
        assert self._replay is not None
        for part in parts:
            yield part
            if self._replay.size > _MOST_COPIED and not self._parser.watch:
                self._is_spent = True
                self._replay.stop_copying()

    def _look_ahead(self, size: int = _SCANNED_AT_ONCE) -> Iterable[_Part]:
        """The whole file, which can still be read afterwards."""
        if self.size is None and self._replay is None:
            self._replay = Replay(self._parts(size))
        return self._parts(size) if self._replay is None else self._replay.ahead()
