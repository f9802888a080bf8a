"""A compiled program, in the form that the compiler hands to a machine."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from longtail.graph.diagnostics import Diagnostic
from longtail.graph.flash import frames, ir
from longtail.graph.flash.links import Output, Slot
from longtail.graph.flash.reach import Reach
from longtail.graph.flash.runtime import heap, mailboxes, stepping
from longtail.graph.flash.types import ListOf, fields_of


@dataclass
class KernelCode:
    """A pass's kernel, and what it is linked to."""

    source: str
    #: The number of each word, register or slot that the source names as `links[n]`.
    links: list[int]
    #: Each output, with the numbers of its registers.
    outputs: list[tuple[Output, list[int]]]
    #: The errors that it can raise, by number. A text is the message of a `check`.
    faults: list[Diagnostic | str]
    #: How many loops it has at each depth.
    loops: Counter[int]
    is_in_loop: bool
    #: Whether each row counts through a whole domain, as a search from it does.
    spans_graph: bool = False
    #: Whether a row may have several turns, which threads must not take at once.
    is_serial: bool = False
    #: Whether it pushes along only the edges that pass a test, and so combines few messages.
    is_selective: bool = False
    #: Whether it only merges what threads or partitions combined.
    is_merge: bool = False
    #: Whether it is a whole serial loop, and whether it is inside one.
    is_whole_loop: bool = False
    is_nested: bool = False
    #: The columns that it writes and other partitions read, and the set of rows that it visits.
    mirrored: tuple[ir.Column, ...] = ()
    visited: ir.Set | None = None


@dataclass
class ProgramStep:
    """One instruction of a program: a pass, a jump, a branch, or a step that Python takes."""

    #: One of the kinds in `stepping`, and the place, source or statement that it works on.
    kind: int
    node: Any = None
    #: The index of the next step.
    following: int = -1
    #: Where a branch goes if its test fails, the step that merges a pass's messages, or the
    #: steps that stand in for a whole loop's kernel.
    other: int = -1
    code: KernelCode | None = None


@dataclass
class Program:
    """A program's steps, and the numbering of the words, registers and slots that they use."""

    text: str
    is_reordered: bool
    #: Whether its attributes are used after it ends.
    is_continued: bool
    steps: list[ProgramStep] = field(default_factory=list)
    #: The first word of each owner, and the words and registers that hold lists.
    words: dict[Any, int] = field(default_factory=dict)
    word_count: int = stepping.FIXED_WORDS
    list_words: list[int] = field(default_factory=list)
    register_count: int = heap.FIXED_REGISTERS
    list_registers: list[int] = field(default_factory=list)
    slots: dict[Slot, int] = field(default_factory=dict)
    columns: list[ir.Column] = field(default_factory=list)
    written: set[ir.Place] = field(default_factory=set)
    #: The indexes that it reads at other vertices, of which each partition needs the whole.
    whole_indexes: set[str] = field(default_factory=set)
    #: How much of the graph each partition must hold.
    reach: Reach = Reach.GRAPH
    #: Whether no kernel nests loops or has an open-ended one, so that every pass ends soon.
    is_linear: bool = True

    def word(self, owner: Any) -> int:
        """The first word of a place or a constant, which is allotted when it is first asked for.

        A list or a set takes two words: its place in the heap, and its length. So does a
        domain: its rows in the graph, and those in this partition.
        """
        if owner not in self.words:
            self.words[owner] = first = self.word_count
            if isinstance(owner, ir.Mailbox):
                self.word_count += mailboxes.MAILBOX_WORDS
                self.list_words += [first + offset for offset in mailboxes.MAILBOX_LISTS]
            elif isinstance(owner, ir.Every):
                self.word_count += 2
            elif isinstance(owner, ir.Set) or isinstance(owner.type, ListOf):
                self.word_count += 2
                self.list_words.append(first)
            else:
                self.word_count += len(fields_of(owner.type))
        return self.words[owner]

    def slot(self, key: Slot) -> int:
        """The number of an array's slot, which is allotted when it is first asked for."""
        return self.slots.setdefault(key, frames.FIXED_SLOTS + len(self.slots))
