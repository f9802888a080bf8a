"""Turning the messages of a push into each target's bag.

A message is its sender, its target and one element. A target written as `~target` gets no
element, but is a target all the same.
"""

from longtail.graph.flash import ir
from longtail.graph.flash.runtime.heap import HEADER, copy_words, reserved
from longtail.graph.flash.runtime.lists import sort
from longtail.graph.flash.types import fields_of
from longtail.kernels.arrays import Array, Longs
from longtail.kernels.routines import routine

#: A mailbox's words: the targets, their number, their bags, the messages, their number, and
#: where each sender's messages start.
TARGETS, _, BAGS, MESSAGES, _, _RUNS = range(MAILBOX_WORDS := 6)
MAILBOX_LISTS = (TARGETS, BAGS, MESSAGES, _RUNS)
#: In a bag's mailbox, a target is its row, and where its bag starts and stops.
ENTRY, ADDRESS = 3, 2


def offset_of(mailbox: ir.Mailbox, fold: str | None) -> int:
    """Where a fold's result is in a combined entry, or for None, the entry's width.

    An entry is its target's row, and then the result of each fold.
    """
    folds = mailbox.folds or ()
    before = folds[: folds.index(fold)] if fold else folds
    return 1 + sum(len(fields_of(mailbox.fold_type(each))) for each in before)


def entry_width(source: ir.Source) -> int:
    """The words for each row in the list of a set or a mailbox."""
    if not isinstance(source, ir.Mailbox):
        return 1
    return ENTRY if source.folds is None else offset_of(source, None)


@routine
def forget(heap: Longs, places: Array, entries: int, width: int) -> None:
    """Clear the places of the rows that have an entry. Only the first entries may have none."""
    at = entries + HEADER + heap[entries] - width
    while at >= entries + HEADER and places[heap[at]]:
        places[heap[at]] = 0
        at -= width


@routine
def _emptied(heap: Longs, own: Longs, words: Longs, word: int, room: int) -> int:
    """Empty the list in a word, and give it so much room."""
    heap[words[word]] = 0
    words[word] = handle = reserved(heap, own, words[word], room)
    return handle


@routine
def _runs(heap: Longs, own: Longs, words: Longs, mailbox: int, width: int) -> int:
    """List each sender, and where its messages start, in the senders' order."""
    messages, runs = words[mailbox + MESSAGES], _emptied(heap, own, words, mailbox + _RUNS, 0)
    last, is_sorted = -1, True
    for at in range(messages + HEADER, messages + HEADER + heap[messages], width):
        if heap[at] != last:
            is_sorted, last = is_sorted and heap[at] > last, heap[at]
            runs = reserved(heap, own, runs, 2)
            heap[runs + HEADER + heap[runs]], heap[runs + HEADER + heap[runs] + 1] = last, at
            heap[runs] += 2
    words[mailbox + _RUNS] = runs = runs if is_sorted else sort(heap, own, runs, 2, 0)
    return runs


@routine
def deliver(
    heap: Longs, own: Longs, places: Array, words: Longs, mailbox: int, fields: int
) -> None:
    """Group the messages by target, each bag in the order of its senders: a counting sort.

    `mailbox` is the mailbox's first word, and an element has so many `fields`. `places` has a cell
    for each row of the domain, and is all zeros before and after. The time is in proportion to the
    messages, never to the rows.
    """
    width, messages = ADDRESS + fields, words[mailbox + MESSAGES]
    end, count = messages + HEADER + heap[messages], heap[messages] // width
    targets = _emptied(heap, own, words, mailbox + TARGETS, ENTRY * min(count, len(places)))
    # Count each target's words. `places` numbers the entries from 1, since 0 means none.
    before = targets + HEADER - ENTRY
    for at in range(messages + HEADER, end, width):
        row = max(heap[at + 1], ~heap[at + 1])
        if not places[row]:
            heap[targets] += ENTRY
            places[row] = heap[targets] // ENTRY
            heap[before + heap[targets]], heap[before + heap[targets] + 2] = row, 0
        heap[before + ENTRY * places[row] + 2] += fields * (heap[at + 1] >= 0)
    # Give each bag its range. Its stop begins at its start, and is the cursor that fills it.
    used = 0
    for entry in range(targets + HEADER, targets + HEADER + heap[targets], ENTRY):
        size = heap[entry + 2]
        heap[entry + 1] = heap[entry + 2] = used
        used += size
    bags = _emptied(heap, own, words, mailbox + BAGS, used)
    heap[bags] = used
    # Copy the elements, sender by sender.
    runs = _runs(heap, own, words, mailbox, width)
    for run in range(runs + HEADER, runs + HEADER + heap[runs], 2):
        at = heap[run + 1]
        while at < end and heap[at] == heap[run]:
            if heap[at + 1] >= 0:
                cursor = before + ENTRY * places[heap[at + 1]] + 2
                copy_words(heap, at + ADDRESS, bags + HEADER + heap[cursor], fields)
                heap[cursor] += fields
            at += width
    forget(heap, places, targets, ENTRY)
    heap[messages] = 0
