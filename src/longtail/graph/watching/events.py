"""A source as batches of edges that are typed, timed and known to be in order.

A text file is read twice, so that its columns and times are just as `Graph.read` would have
them. A stream's types are those of its rows so far.
"""

import logging
from collections.abc import Generator, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.engine.base import Run
from longtail.errors import InputError, OptionError
from longtail.graph.query.access.view import ID, LABEL
from longtail.graph.store.inputs import tables, text_columns
from longtail.graph.store.inputs.column_roles import ColumnRoles, find_column, parse_header
from longtail.graph.store.inputs.sniffer import EdgeListSniffer
from longtail.graph.store.inputs.table_reader import TableReader
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.graph.watching.clock import Clock
from longtail.graph.watching.column_types import ColumnTypes, Leaf, leaves_of, not_numbers, types_of
from longtail.graph.watching.query import StandingQuery
from longtail.graph.watching.sources import Part
from longtail.graph.watching.tracing import IntegerUses, KeysByType
from longtail.graph.watching.window import ROW, SOURCE, TARGET, TIME, times_of
from longtail.kernels import arrow
from longtail.tables.names import simplify
from longtail.tables.notes import report_rows
from longtail.tables.splits import Split
from longtail.tables.table import SKIP_HINT, Batch, RowTally

Edges = Generator[pa.RecordBatch, None, None]

#: The bytes of a batch. A text file is slow to cut, so each of its splits has several.
_BATCH_BYTES, _BATCHES_OF_TEXT = 2 << 20, 4
#: In `ColumnTypes`, the ids of both ends.
_IDS = " id"


class _Layout(NamedTuple):
    """A table, with what its columns are for."""

    part: Part
    #: Its columns are only those that the query can need.
    reader: TableReader
    time: str
    #: The column that holds each property.
    properties: dict[str, str]

    def batches(self, split: Split) -> Iterator[Batch]:
        """Yield a split's rows, checked."""
        roles, headers = self.reader.roles, {e: parse_header(e) for e in self.reader.others}
        # These columns become integers if they spell them, which the reader can do sooner.
        plain = [name for name, each in headers.items() if not each.kind and each.name != LABEL]
        integers = [*roles.ids, *plain] if self.reader.is_text else ()
        for batch in split.read(size=_BATCH_BYTES, integers=integers):
            batch.columns = self.reader.check(batch)
            yield batch


class EdgeReader:
    """Reads the tables of one source.

    Args:
        named: The columns that the user named for the source, target, weight and time.
        listed: The table of vertices, if there is one.
    """

    def __init__(
        self,
        sniffer: EdgeListSniffer,
        named: Sequence[str | None],
        clock: Clock,
        run: Run,
        query: StandingQuery,
        *,
        listed: GraphSnapshot | None,
    ) -> None:
        self._reading, self._named, self._clock, self._run = sniffer.reading, named, clock, run
        self._query, self._types, self._divided = query, ColumnTypes(), set[str]()
        self._types.types[_IDS] = listed.ids.type if listed and len(listed.ids) else pa.null()
        described = listed.vertex_properties if listed else {}
        leaves = leaves_of({key: each.type for key, each in described.items()})
        self._vertex_texts = {each.key for each in leaves if each.may_hold_text}
        self._layout: _Layout | None = None
        self._rows, self._tally = 0, RowTally()

    def read_tables(self, parts: list[Part]) -> Edges:
        """Choose the columns of files or frames now, and return their edges."""
        layouts = list(map(self._choose_columns, parts))
        # Standard input that is a file has no size, but is opened anew for each pass.
        is_once = any(e.table.size is None and [*map(str, e.table.files)] != ["-"] for e in parts)
        is_once |= len(parts) == 1 and self._is_known(layouts[0])
        return self._edges(layouts) if is_once else self._read_twice(layouts)

    def _is_known(self, layout: _Layout) -> bool:
        """Whether a table's schema says all that a first reading would."""
        kind = layout.part.table.type_of(layout.time)
        return layout.part.has_schema and self._clock.is_certain(kind)

    def _read_twice(self, layouts: list[_Layout]) -> Edges:
        tasks = ((layout, split) for layout in layouts for split in self._splits(layout))
        for found in self._run.stream("Reading", self._survey, tasks):
            for kinds in found:
                self._types.learn(kinds)
        yield from self._edges(layouts)

    def _survey(self, task: tuple[_Layout, Split]) -> list[dict[str, pa.DataType]]:
        """Show the clock a split's times, and return the types in each of its batches."""
        (layout, split), found = task, []
        for batch in layout.batches(split):
            self._clock.survey(batch, layout.time)
            found.append(types_of(self._typed(layout, batch)))
        return found

    def read_stream(self, parts: Iterable[Part]) -> Edges:
        """Yield the edges of a stream's tables. The first decides what the columns are for."""

        def laid_out(part: Part) -> _Layout:
            last = self._layout or self._choose_columns(part)
            if {*part.table.all_columns} <= {*last.part.table.all_columns}:
                return last._replace(part=part)
            return self._lay_out(part, last.reader.roles, last.time)

        return self._edges(map(laid_out, parts))

    def report(self) -> None:
        """Say how many rows were read and skipped."""
        if self._layout:
            report_rows(self._layout.part.table, self._tally)

    def _choose_columns(self, part: Part) -> _Layout:
        table, named, wanted = part.table, self._named[:3], str(self._named[3])
        is_inner = "." in wanted
        time = (
            table.find(wanted) if is_inner else find_column(wanted, table.all_columns, table.name)
        )
        roles = tables.edge_roles(table, named, self._reading, is_weight_noted=False, time=time)
        if time in roles.ids:
            raise OptionError("The source, the target and the time must be different columns.")
        if len({parse_header(each).id_space for each in roles.ids}) > 1:
            raise InputError(
                f"The ends in {table.name} have two id spaces, which cannot be watched. Make the "
                "ids distinct, and take the spaces out of the header."
            )
        return self._lay_out(part, roles, time)

    def _lay_out(self, part: Part, roles: ColumnRoles, time: str) -> _Layout:
        reader = TableReader.of(part.table, roles, are_ids_text=part.are_ids_text)
        reader = reader._replace(columns=list(dict.fromkeys([*reader.columns, time])))
        properties = reader.named({name: name for name in reader.others}, empty=())
        if roles.weight and (name := parse_header(roles.weight).name) != LABEL:
            properties.setdefault(name, roles.weight)
        if not self._query.needs_whole_edges:
            # A name that is nearly one of the query's is read too, so that the mistake is noticed.
            named = set(map(simplify, [*self._query.properties, ID, LABEL]))
            properties = {key: name for key, name in properties.items() if simplify(key) in named}
            needed = {*roles.ids, roles.weight, time, *properties.values()}
            reader = reader._replace(columns=[name for name in reader.columns if name in needed])
        self._layout = _Layout(part, reader, time, properties)
        return self._layout

    def _splits(self, layout: _Layout) -> Iterable[Split]:
        largest = _BATCH_BYTES * (_BATCHES_OF_TEXT if layout.reader.is_text else 1)
        return layout.reader.splits(self._run, layout.part.table, largest)

    def _batches(self, layouts: Iterable[_Layout]) -> Iterator[tuple[_Layout, Batch]]:
        for layout in layouts:
            for split in self._splits(layout):
                yield from ((layout, batch) for batch in layout.batches(split))

    def _edges(self, layouts: Iterable[_Layout]) -> Edges:
        for layout, batch in self._batches(layouts):
            if len(batch):
                times = arrow.column(self._clock.read(batch, layout.time))
                batch.columns[TIME] = times
                yield from self._in_order(layout, batch, self._widened(layout, batch))
            if batch.bad_rows and not self._tally["bad"] and layout.part.table.size is None:
                # A stream's count may never come.
                logging.getLogger("longtail").warning(
                    f"Skipping broken rows of {layout.part.table.name}."
                )
            self._tally += batch.tally()

    def _typed(self, layout: _Layout, batch: Batch) -> dict[str, pa.Array]:
        """A batch's sources and targets, and its properties, in the types that it alone shows."""
        reader, types = layout.reader, self._types.types
        ends = [batch.columns[name] for name in reader.roles.ids]
        kind = arrow.TEXT if any(each.type == arrow.TEXT for each in ends) else pa.int64()
        found = {_IDS: pa.concat_arrays([each.cast(kind) for each in ends])}
        if reader.are_ids_text:
            text_columns.check_spellings(found[_IDS])
        as_text = reader._replace(is_text=False)  # A column that has held text keeps its spelling.
        for key, name in layout.properties.items():
            found[key] = (as_text if types.get(key) == arrow.TEXT else reader).typed(
                name, [batch.columns]
            )
        return found

    def _widened(self, layout: _Layout, batch: Batch) -> dict[str, pa.Array]:
        """A batch's columns in the types of the whole source so far."""
        found = self._typed(layout, batch)
        while name := self._types.turned_to_text(found, self._query.properties):
            text = found[name]
            found[name] = text_columns.convert(text, None, name)  # JSON may quote a number.
            if found[name].type != arrow.TEXT:
                continue
            broken = not_numbers(text)
            batch.reject(
                broken if broken.any() else arrow.flags(text.is_valid()),
                lambda row, text=text, name=name: (  # type: ignore[misc]
                    f"{name!r} has held numbers so far, and {text[row].as_py()!r:.60} is none. "
                    f"{SKIP_HINT} If it is text, say so in a CSV header, as {name}:string."
                ),
            )
            found = self._typed(layout, batch)
        if name := self._types.clashing(found, self._query.properties):
            raise InputError(
                f"{batch.place(0)} or soon after: {name!r} has held values of the type "
                f"{self._types.types[name]} so far, and now has others, which the query could not "
                "compare with those. Give all its values one type."
            )
        were_integers = self._rows and self._types.types[_IDS] == pa.int64()
        if were_integers and found[_IDS].type == arrow.TEXT and ID in self._query.ordered:
            raise InputError(
                f"{batch.place(0)} or soon after: the ids have been integers so far, and are now "
                "text, which has another order. In the query, compare them as toString(a.id)."
            )
        before = self._types.types.copy()
        if self._types.learn(types_of(found)):
            leaves = leaves_of(self._types.types)
            self._check_divisions(layout, leaves)
            self._check_spellings(batch, leaves_of(before), leaves)
        ids, rows = found.pop(_IDS).cast(self._types.types[_IDS]), len(batch)
        columns = self._types.conform(found, rows)
        del columns[_IDS]
        for key, name in layout.properties.items():
            if name == layout.time and key in self._query.ordered:
                columns[key] = self._clock.sortable(columns[key], batch.columns[TIME])
        return {SOURCE: ids[:rows], TARGET: ids[rows:], TIME: batch.columns[TIME], **columns}

    def _integer_uses(self, numbers: list[Leaf], now: list[Leaf]) -> IntegerUses:
        """The query's uses, if its numbers have the types of `numbers`, and the rest as `now`."""
        integers = {each.key for each in numbers if each.is_integer}
        floats = {each.key for each in numbers if each.is_float} - integers
        texts = {ID if each.key == _IDS else each.key for each in now if each.may_hold_text}
        return self._query.integer_uses(KeysByType(integers, floats, texts | self._vertex_texts))

    def _check_divisions(self, layout: _Layout, leaves: list[Leaf]) -> None:
        """Stop if `/` would round because of a column in which a float may yet come, or has."""
        divided = self._integer_uses(leaves, leaves).divided()
        self._divided |= {each.path for each in leaves if each.is_integer and each.key in divided}
        for leaf in sorted(leaves, key=attrgetter("path")):
            if leaf.path not in self._divided or leaf.column not in layout.properties:
                continue
            is_certain = layout.part.has_schema or parse_header(layout.properties[leaf.column]).kind
            if leaf.is_float or not is_certain:
                raise InputError(
                    f"The query divides with {leaf.path!r}, which has held integers so far. A "
                    "stream cannot tell whether they are meant as floats, and / rounds only "
                    f"integers. In the division, write toFloat(e.{leaf.path}) for the exact "
                    f"quotient, or toInteger(e.{leaf.path}) for a whole one."
                )

    def _check_spellings(self, batch: Batch, before: list[Leaf], now: list[Leaf]) -> None:
        """Stop if integers have just become floats, and so the query's "5" would become "5.0"."""
        integers = {each.path for each in before if each.is_integer}
        if not (turned := [each for each in now if each.is_float and each.path in integers]):
            return
        spelt = self._integer_uses(before, now).spelt()
        if path := min((each.path for each in turned if each.key in spelt), default=None):
            raise InputError(
                f"{batch.place(0)} or soon after: {path!r} has held integers so far, and now has a "
                "float. The query makes text of it or tests its type, so it would treat 5 as 5.0 "
                f"only from here on. In the query, write toFloat(e.{path})."
            )

    def _in_order(
        self, layout: _Layout, batch: Batch, columns: dict[str, pa.Array]
    ) -> Iterator[pa.RecordBatch]:
        """Yield a batch's edges. One that is too late is broken, once those before it are out."""
        if not len(batch):
            return
        edges, written = pa.record_batch(columns), batch.columns[layout.time]
        is_late, delays = self._clock.too_late(times_of(edges))
        if is_late.any():
            skips = self._reading.skip_bad_rows
            edges = edges.filter(arrow.mask(~is_late)) if skips else edges[: is_late.argmax()]
        if len(edges):
            rows = np.arange(self._rows, self._rows + len(edges))
            self._rows += len(edges)
            yield edges.append_column(ROW, arrow.column(rows))

        def explain(row: int) -> str:
            delay = self._clock.spell(delays[row].item())
            return (
                f"the edge is out of time order: its time, {written[row].as_py()}, is {delay} "
                f"before that of an earlier row. Sort the edges by {layout.time!r}, or allow for "
                f"that with --lateness {delay} or more."
            )

        batch.reject(is_late, explain)
