"""A machine runs one program on one partition of a graph.

The compiled loop in `stepping` takes all the steps that it can. The machine takes the others, by
handing each to the module for its kind, and exchanges messages with the other partitions.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from longtail.engine.base import Finished
from longtail.engine.memory import format_size
from longtail.errors import InputError, TooLargeError
from longtail.graph.diagnostics import Diagnostic, OverflowDiagnostic
from longtail.graph.flash import ir
from longtail.graph.flash.links import Slot
from longtail.graph.flash.runtime import heap, host, outputs, printing, step_table, stepping
from longtail.graph.flash.runtime.components import find_roots
from longtail.graph.flash.runtime.encoding import Words
from longtail.graph.flash.runtime.lanes import Lanes
from longtail.graph.flash.runtime.memory import Memory
from longtail.graph.flash.runtime.program import Program, ProgramStep
from longtail.graph.flash.runtime.rewiring import rewire
from longtail.graph.flash.runtime.scheduler import THREADS_WORK, Scheduler
from longtail.graph.flash.runtime.shares import Share
from longtail.graph.flash.runtime.spreading import Spreading
from longtail.graph.flash.runtime.state import PartitionState
from longtail.graph.flash.runtime.words import KernelError, bits_of
from longtail.graph.flash.types import EDGE, VERTEX, ListOf
from longtail.graph.store.adjacency import Adjacency
from longtail.kernels.arrays import Longs

#: The garbage, in words, that is never worth collecting.
_LITTLE_GARBAGE = 1 << 24


@dataclass
class MachineSetup:
    """What a machine starts from. Calling it makes the machine."""

    program: Program
    share: Share
    directed: bool
    #: The first values of columns, of constants and of sets, and the ids as words.
    given: dict[Any, Words]
    budget: int
    threads: int
    #: Whether to compile every kernel, none, or those for which it pays.
    compiling: bool | None
    #: On one partition: the graph's adjacency, and the memory that an earlier program left.
    adjacency: Adjacency | None = None
    memory: Memory | None = None
    #: How to show values, if the program prints.
    decode: printing.Decode | None = None

    def __call__(self) -> "Machine":
        return Machine(self)


class Machine:
    """One partition of a running program, which the engine advances a superstep at a time."""

    def __init__(self, start: MachineSetup) -> None:
        program, memory = start.program, start.memory or Memory(start.budget)
        words, keys = step_table.first_words(program), start.given.get(Slot("keys"))
        self.state = PartitionState(
            program, start.share, start.directed, memory, words, start.adjacency
        )
        self._lanes = Lanes(self.state, keys[0] if keys else None, compiling=start.compiling)
        self._given, self._threads = start.given, start.threads
        self._decode = start.decode
        #: Each step, by where it starts in the step table.
        self._steps = dict(zip(step_table.starts_of(program), program.steps, strict=False))
        #: Whether the current step has sent its messages, and waits for the others'.
        self._is_waiting = False
        #: The labels of a `Roots` step on partitions, which takes several rounds of messages.
        self._spreading: Spreading | None = None

    def interrupt(self) -> None:
        self._lanes.stop()

    def advance(self, received: list[Any]) -> list[Any] | Finished:
        """Take the other partitions' messages, and run until more are needed, or to the end."""
        try:
            with np.errstate(all="ignore"):
                return self._advance(received)
        except KernelError as fault:
            problem = self._step().code.faults[fault.args[0]]  # type: ignore[union-attr]
            if isinstance(problem, str):
                raise InputError(problem) from None
            raise problem.to_error(self.state.program.text) from None
        except Diagnostic as diagnostic:
            raise diagnostic.to_error(self.state.program.text) from None
        except OverflowError:
            raise OverflowDiagnostic().to_error(self.state.program.text) from None
        except heap.HeapFull:
            raise TooLargeError(
                f"The lists outgrew the memory budget of {format_size(self.state.memory.budget)}. "
                "Filter them sooner, fold them with min, max or sum, or raise --memory."
            ) from None

    def restart(self, values: Mapping[Any, Any]) -> None:
        """Go back to the first step, with other numbers or arrays for some constants and sets."""
        words, word_of = self.state.words, self.state.program.words
        words[stepping.AT] = 0
        for constant, value in values.items():
            if isinstance(value, np.ndarray):
                self._store_list(word_of[constant], value)
            else:
                words[word_of[constant]] = bits_of(value) if isinstance(value, float) else value

    def _step(self) -> ProgramStep:
        return self._steps[self.state.words[stepping.AT]]

    def _advance(self, received: list[Any]) -> list[Any] | Finished:
        state, lanes = self.state, self._lanes
        if not lanes.is_bound:  # The machine is new, or has just been unpickled.
            self._scheduler = Scheduler(state, lanes, threads=self._threads)
            self._load()
            self._bind()
        if self._spreading and self._spreading.receive(received):
            return self._spreading.send()
        if self._is_waiting:
            self._receive(received)
        while True:
            lanes.call(stepping.advance, lanes.frame(0))
            if state.memory.heap[heap.TOP] >= state.words[stepping.CROWDED]:
                lanes.collect_garbage()
                self._bind()
            elif isinstance(node := self._step().node, ir.Return):
                return Finished(self._result(node.source))
            elif (sent := self._take(self._step())) and state.share.partitions > 1:
                self._is_waiting = True
                return sent
            elif sent:
                self._receive(sent)

    def _bind(self) -> None:
        """Prepare to run on the current edges, columns and heap."""
        words, share, cells = self.state.words, self.state.share, self.state.memory.heap
        for domain in (VERTEX, EDGE):
            word = self.state.program.words[ir.Every(domain)]
            words[word], words[word + 1] = share.count_of(domain), share.held_of(domain)
        # With several partitions every pass comes back to Python, which sends its messages.
        alone = THREADS_WORK if self._threads > 1 else 2**62
        words[stepping.MUCH_WORK] = alone if share.partitions == 1 else -1
        # Collect again when the heap has about doubled, or half of its free room is gone.
        top, size = cells[heap.TOP], len(cells)
        growth = max(min(top + _LITTLE_GARBAGE, (size - top) // 2), size // 64)
        words[stepping.CROWDED] = top + growth
        self._lanes.bind()

    def _result(self, source: ir.Table | ir.Global | None) -> Any:
        """The words of a returned list, or else a table of codes and its columns' types."""
        state = self.state
        if isinstance(source, ir.Global):
            return heap.contents(state.memory.heap, state.words[state.program.words[source]])
        if not state.program.is_continued:
            state.memory.release()
        return (host.returned(state, source), source.columns) if source else (None, {})

    def _take(self, step: ProgramStep) -> list[Any] | None:
        """Take a step, or else its first half, and return a message for each partition."""
        state, node, is_other_way = self.state, step.node, False
        if step.code:
            is_other_way = self._scheduler.run_pass(step, step.code)
            if state.share.partitions > 1 and outputs.is_shared(step.code):
                return outputs.send(state, step.code)
        elif isinstance(node, ir.Collect | ir.Order):
            following = state.program.steps[step.following].node
            is_returned = isinstance(following, ir.Return) and following.source is node.place
            return host.send(state, node, is_returned=is_returned)
        elif isinstance(node, ir.Reshape):
            host.reshape(state, node)
        elif isinstance(node, ir.Print):
            assert self._decode is not None
            printing.write(state, node, self._decode)
        elif isinstance(node, ir.Rewire):
            rewire(state, node, threads=self._threads)
            self._bind()
        elif state.share.ghosts:
            self._spreading = Spreading(state.share)
            return self._spreading.send()
        else:
            assert isinstance(node, ir.Roots)
            assert state.adjacency is not None
            find_roots(state.adjacency, state.memory.columns[node.place][0], threads=self._threads)
        self._move_on(step, is_other_way=is_other_way)
        return None

    def _receive(self, messages: list[Any]) -> None:
        """Take the second half of the current step."""
        step, self._is_waiting = self._step(), False
        if step.code:
            outputs.receive(self.state, step.code, messages)
        elif self._spreading:
            self.state.memory.put(step.node.place, slice(None), [self._spreading.labels])
            self._spreading = None
        else:
            host.receive(self.state, step.node, messages)
        self._move_on(step, is_other_way=True)

    def _move_on(self, step: ProgramStep, *, is_other_way: bool) -> None:
        way = stepping.OTHER if is_other_way and step.other >= 0 else stepping.NEXT
        words = self.state.words
        words[stepping.AT] = self._lanes.table[words[stepping.AT] + way]

    def _store_list(self, word: int, items: Longs) -> None:
        """A list takes two words: its place in the heap, and its length."""
        words = self.state.words
        words[word], words[word + 1] = (
            self.state.memory.store_list(words[word], [items]),
            len(items),
        )

    def _load(self) -> None:
        """Give the columns, constants and sets their first values."""
        program, memory = self.state.program, self.state.memory
        given, self._given = self._given, {}
        for owner, words in given.items():
            if isinstance(owner, ir.Column):
                memory.load(owner, words)
            elif (word := program.words.get(owner)) is None:
                continue
            elif isinstance(owner, ir.Set) or isinstance(owner.type, ListOf):
                self._store_list(word, words[-1])
            else:
                self.state.words[word] = words[0].view(np.int64)[0]
        for column in program.columns:
            if column not in memory.columns:
                memory.clear(column, self.state.share.held_of(column.domain))
            elif column in program.written:
                # A read-only array is the graph's own, so it is copied.
                arrays = memory.columns[column]
                memory.columns[column] = [np.require(each, None, "W") for each in arrays]
