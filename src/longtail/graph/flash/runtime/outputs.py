"""Putting together what the threads, or the partitions, of one pass made."""

import math
from typing import Any

import numpy as np

from longtail.graph.diagnostics import OverflowDiagnostic
from longtail.graph.flash import ir
from longtail.graph.flash.links import Output
from longtail.graph.flash.runtime import mailboxes
from longtail.graph.flash.runtime.heap import contents
from longtail.graph.flash.runtime.mailboxes import entry_width
from longtail.graph.flash.runtime.memory import Rows
from longtail.graph.flash.runtime.program import KernelCode
from longtail.graph.flash.runtime.state import PartitionState
from longtail.graph.flash.runtime.step_table import word_of
from longtail.graph.flash.runtime.words import MOST, NULL, bits_of, float_in
from longtail.graph.flash.types import FLOAT, VERTEX, fields_of
from longtail.graph.store.owners import owner_of
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Longs
from longtail.kernels.routines import call, routine

_TOTALS = ("min", "max", "sum")
#: From so many words on, messages are sorted by compiled code.
_MANY_WORDS = 20_000


def read(state: PartitionState, code: KernelCode) -> list[Longs]:
    """A copy of each output, as `finish` left it."""
    found = []
    for output, registers in code.outputs:
        word = word_of(state.program, output)
        is_total = output.fold in _TOTALS
        words = state.words[word : word + len(registers)]
        found.append((words if is_total else contents(state.memory.heap, words[0])).copy())
    return found


def combine(state: PartitionState, output: Output, parts: list[Longs]) -> None:
    """Put the parts of one output together: fold those of a total, and join those of a list."""
    word, words = word_of(state.program, output), state.words
    if output.fold in _TOTALS:
        words[word : word + len(parts[0])] = _total(output, [part.tolist() for part in parts])
    else:
        words[word], words[word + 1] = (
            state.memory.store_list(words[word], parts),
            sum(map(len, parts)),
        )


def is_shared(code: KernelCode) -> bool:
    """Whether partitions must meet after this pass."""
    return bool(code.outputs) and not code.is_merge


def send(state: PartitionState, code: KernelCode) -> list[Any]:
    """For each partition: its part of each output, and the rows of the mirrored columns."""
    partitions, parts = state.share.partitions, []
    mirrors: list[list[Any]] = [[]] * partitions
    for (output, _), made in zip(code.outputs, read(state, code), strict=True):
        if output.place is code.visited:
            mirrors = _mirrors(state, code, made)
        if isinstance(output.place, ir.Mailbox):
            parts.append(_by_owner(state, made, output.place))
        else:
            parts.append([np.array([len(made)]) if output.fold == "set" else made] * partitions)
    return list(zip(zip(*parts, strict=True), mirrors, strict=True))


def receive(state: PartitionState, code: KernelCode, messages: list[Any]) -> None:
    """Combine what `send` gave in each partition, and copy the others' mirrored rows."""
    for at, (output, _) in enumerate(code.outputs):
        parts = [theirs[at] for theirs, _ in messages]
        if output.fold == "set":
            state.words[word_of(state.program, output) + 1] = np.sum(parts)
        else:
            combine(state, output, parts)
        if isinstance(mailbox := output.place, ir.Mailbox) and state.share.ghosts:
            words = contents(state.memory.heap, state.words[word_of(state.program, output)])
            shift, layout = state.share.shift_of(mailbox.domain), _layout(mailbox)
            call(_shift_targets, len(words) > _MANY_WORDS, words, *layout, shift)
    for rank, (_, mirrors) in enumerate(messages):
        if rank != state.share.rank:
            for column, (rows, values) in zip(code.mirrored, mirrors, strict=True):
                state.memory.put(column, rows, values)


def _mirrors(state: PartitionState, code: KernelCode, visited: Longs) -> list[list[Any]]:
    """For each partition and mirrored column: the visited rows as it has them, and their values."""

    def values(here: Array, there: Rows) -> list[Any]:
        return [(there, state.memory.take(column, here)) for column in code.mirrored]

    share = state.share
    if not share.ghosts:
        return [values(visited, visited)] * share.partitions
    start, stop = share.range_of(VERTEX)
    if len(visited) == stop - start:
        return [values(rows, slice(first, first + len(rows))) for rows, first in share.ghosts]
    found, visited = [], np.sort(visited).astype(np.int32)
    for rows, first in share.ghosts:
        places = rows.searchsorted(visited)
        places = places[rows.searchsorted(visited, "right") > places]
        found.append(values(rows[places], first + places))
    return found


def _layout(mailbox: ir.Mailbox) -> tuple[int, int]:
    """The words of a mailbox's message or entry, and which of them is its target."""
    if mailbox.folds is None:
        return mailboxes.ADDRESS + len(fields_of(mailbox.type)), 1
    return entry_width(mailbox), 0


def _by_owner(state: PartitionState, words: Longs, mailbox: ir.Mailbox) -> list[Longs]:
    """Split a mailbox's messages or entries by the partition that owns each target."""
    share, dealt = state.share, arrow.empty(len(words), np.int64)
    ends, cuts = np.zeros(share.partitions, np.int64), share.cuts_here(mailbox.domain)
    number_of = state.number_of if share.ghosts else state.number_of[:0]
    call(_deal, len(words) > _MANY_WORDS, words, *_layout(mailbox), cuts, number_of, ends, dealt)
    return np.split(dealt, ends[:-1])


@routine
def _deal(
    words: Longs, width: int, field: int, cuts: Longs, number_of: Array, ends: Longs, dealt: Longs
) -> None:
    """Copy messages in the order of their targets' partitions: a counting sort.

    A target that gets no element is written as `~row`. Unless `number_of` is empty, a target
    becomes its number, since rows differ between partitions. `ends` starts as zeros, and is left
    with the end of each partition's words.
    """
    for at in range(field, len(words), width):
        ends[owner_of(cuts, max(words[at], ~words[at]))] += width
    used = 0
    for rank in range(len(ends)):
        ends[rank], used = used, used + ends[rank]
    for at in range(0, len(words), width):
        target = words[at + field]
        row = max(target, ~target)
        rank = owner_of(cuts, row)
        for word in range(width):
            dealt[ends[rank] + word] = words[at + word]
        if len(number_of):
            dealt[ends[rank] + field] = number_of[row] if target >= 0 else -1 - number_of[row]
        ends[rank] += width


@routine
def _shift_targets(words: Longs, width: int, field: int, shift: int) -> None:
    """Turn the numbers of a partition's own vertices back into their rows."""
    for at in range(field, len(words), width):
        words[at] += -shift if words[at] >= 0 else shift


def _total(output: Output, parts: list[list[int]]) -> list[int]:
    """Fold the words of several totals by `min`, `max` or `sum`, as a kernel would."""
    kinds = fields_of(output.place.type)
    if output.fold == "sum" and kinds == (FLOAT,):
        return [bits_of(sum(float_in(word) for (word,) in parts))]
    if output.fold == "sum":
        if abs(total := sum(word for (word,) in parts)) > MOST:
            raise OverflowDiagnostic(output.at)
        return [total]

    def key(part: list[int]) -> list[tuple[bool, float]]:
        """Each field, after whether it is not null."""
        values = [
            float_in(word) if kind == FLOAT else word
            for word, kind in zip(part, kinds, strict=True)
        ]
        is_null = [
            math.isnan(each) if kind == FLOAT else each == NULL
            for each, kind in zip(values, kinds, strict=True)
        ]
        return [
            (False, 0) if null else (True, each) for each, null in zip(values, is_null, strict=True)
        ]

    present = [part for part in parts if key(part)[0][0]]
    return (min if output.fold == "min" else max)(present, key=key, default=parts[0])
