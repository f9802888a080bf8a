"""What vertex sets share between calls: their attributes, and the memory that holds them."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from longtail.engine.base import Engine
from longtail.engine.threads import Threads
from longtail.errors import OptionError
from longtail.graph.flash import ir
from longtail.graph.flash.compiler.pipeline import CompiledProgram, compile_program
from longtail.graph.flash.graphs import ProgramGraph
from longtail.graph.flash.running import ProgramInputs, RunOptions
from longtail.graph.flash.runtime.encoding import Dictionaries, from_words, to_words
from longtail.graph.flash.runtime.heap import STOPPED, contents
from longtail.graph.flash.runtime.memory import Memory
from longtail.graph.flash.targets import Key
from longtail.graph.flash.types import INT, VERTEX
from longtail.kernels.arrays import Longs

#: The hidden attribute that holds each member's position in an ordered set.
PLACE = VERTEX, "_place"


class Members(NamedTuple):
    """A set's rows, or None for all of them.

    An attribute that was assigned another type in only some rows is *mixed*, and cannot be read.
    `covers` has the token of each mixture whose new type all these members have, so that they can.
    """

    rows: Longs | None = None
    is_ordered: bool = False
    covers: frozenset[object] = frozenset()


class Workspace:
    """The attributes and the memory that all sets from one call of `vertices()` share."""

    def __init__(self, graph: ProgramGraph, engine: Engine | None, like: Any) -> None:
        if not isinstance(engine, Threads | None):
            raise OptionError("Vertex sets run on lt.Threads. For a cluster, use graph.run().")
        self.graph, self.like, self._engine = graph, like, engine or Threads()
        self._target = (
            RunOptions()
            .target(graph, partitions=1)
            ._replace(is_continued=True, is_unweighted=False)
        )
        self._memory: Memory | None = None
        self._columns: dict[Key, ir.Column] = {}
        #: The attributes that may hold values of two types, each with a token of that mixture.
        self._mixed: dict[Key, object] = {}
        self._dictionaries = Dictionaries([])
        #: The seed of each call that names none.
        self._calls = 0
        self._lock = threading.Lock()

    def run(self, text: str, sets: Mapping[str, Members], parameters: Mapping[str, Any]) -> Any:
        """Return the program's table, or else its set `_R`. The set `_A` is the one it works on."""
        with self._lock, self._engine.start() as run:
            self._calls += 1
            parameters = {"seed": self._calls, **parameters}
            memory = self._memory = self._memory or Memory(run.memory)
            self._note_order(sets["_A"], memory)
            made, covers = self._compile(text, sets, parameters), sets["_A"].covers
            known = [
                each
                for each in made.program.columns
                if each.is_given and _key(each) in self._columns
            ]
            inputs = ProgramInputs(
                self.graph,
                made.program,
                parameters,
                known,
                list(self._dictionaries.values.values()),
            )
            self._hand_over(known, inputs.dictionaries)
            for name, members in sets.items():
                if members.rows is not None:
                    inputs.given[made.typed.globals[name]] = [members.rows]
            memory.heap[STOPPED] = 0
            machine = replace(
                next(inputs.setups(run, partitions=1, compiling=None)), memory=memory
            )()
            try:
                codes, kinds = run.supersteps("Running", [lambda: machine])[0]
                covers |= self._keep_attributes(made, covers)
                if codes is not None:
                    return inputs.decode_table(codes, kinds)
                place: Any = made.typed.globals["_R"]
                if place.domain != VERTEX:
                    raise OptionError("These methods work on vertices. For edges, use graph.run().")
                rows = contents(memory.heap, machine.state.words[made.program.words[place]]).copy()
                if position := made.typed.positions.get(place):
                    rows = rows[memory.take(position, rows)[0].argsort()]
                return Members(rows, is_ordered=position is not None, covers=covers)
            finally:
                memory.columns = {each: memory.columns[each] for each in self._columns.values()}

    def _note_order(self, members: Members, memory: Memory) -> None:
        """Programs sort an ordered set by a hidden attribute."""
        if members.is_ordered and members.rows is not None:
            if PLACE not in self._columns:
                self._columns[PLACE] = ir.Column(PLACE[1], INT, VERTEX)
                memory.clear(self._columns[PLACE], self.graph.adjacency.count)
            memory.put(self._columns[PLACE], members.rows, [np.arange(len(members.rows))])

    def _compile(
        self, text: str, sets: Mapping[str, Members], parameters: Mapping[str, Any]
    ) -> CompiledProgram:
        """Compile a call's program, with the attributes so far as the graph's properties."""
        schema = self.graph.schema(parameters)
        kinds = dict(schema.properties) | {key: each.type for key, each in self._columns.items()}
        given = tuple((name, VERTEX) for name, members in sets.items() if members.rows is not None)
        mixed = tuple(key for key, token in self._mixed.items() if token not in sets["_A"].covers)
        schema = schema._replace(properties=tuple(kinds.items()), sets=given, mixed=mixed)
        return compile_program(text, schema, self._target)

    def _hand_over(self, known: list[ir.Column], dictionaries: Dictionaries) -> None:
        """Give the attributes to a new program's columns, whose types or texts may be more."""
        memory, old_texts = self._memory, self._dictionaries
        assert memory is not None
        renamed = {_key(each): each for each in known}
        has_new_texts = old_texts.values != dictionaries.values
        for key, old in self._columns.items():
            new = self._columns[key] = renamed.get(key, old)
            if new.type != old.type or has_new_texts:
                values = old_texts.decode(
                    from_words(memory.take(old, slice(None)), old.type), old.type, None
                )
                memory.load(new, to_words(dictionaries.encode(values, new.type), new.type))
            else:
                memory.columns[new] = memory.columns[old]
        self._dictionaries = dictionaries

    def _keep_attributes(
        self, made: CompiledProgram, covers: frozenset[object]
    ) -> frozenset[object]:
        """Keep what a program assigned. Return the mixtures that its resulting set covers."""
        begun = set()
        for key, (column, is_mixed) in made.typed.flow.holdings.items():
            if column in made.program.written:
                is_whole = not is_mixed and self._mixed.get(key) not in covers
                if is_mixed and not column.is_given:
                    self._mixed[key] = object()
                elif is_whole:
                    self._mixed.pop(key, None)
                self._columns[key] = column
                begun.add(self._mixed.get(key))
        return frozenset(begun - {None})


def _key(column: ir.Column) -> Key:
    return column.domain, column.name
