"""The loop that takes a program's steps, which is compiled once for all programs.

It returns to Python for a step that needs it: one whose kernel is not compiled, that is worth
threads, or that partitions must take together. So a superstep on a small set costs nanoseconds.
"""

from longtail.graph.flash.frames import (
    HEAP,
    LINKS,
    OWN,
    PLACES,
    STEPS,
    WORDS,
    Slots,
    claim,
    ints,
    invoke,
    longs,
)
from longtail.graph.flash.runtime.heap import HEADER, TOP, extended, stop_if_told
from longtail.graph.flash.runtime.mailboxes import deliver, forget
from longtail.kernels.routines import routine

#: The first words: the current step, the next row for a thread to take, the work from which a
#: pass goes to Python, and the top of the heap at which garbage is collected.
AT, CURSOR, MUCH_WORK, CROWDED = range(FIXED_WORDS := 4)

#: The kinds of step. A BRANCH tests a word, and HEAVY whether a set has many edges. APPEND joins
#: two sets, DELIVER turns messages into bags, a PASS runs a kernel, and HOST is left to Python.
JUMP, BRANCH, HEAVY, APPEND, DELIVER, PASS, HOST = range(7)
#: The fields of a step in the table, which its outputs follow:
#: KIND; the NEXT step; the WORD that it reads; an OTHER word, number or step; the WIDTH of an
#: element; a number of ROWS from FIRST; the COST of one; a kernel's ADDRESS, and its first LINK.
KIND, NEXT, WORD, OTHER, WIDTH, FIRST, ROWS, COST, ADDRESS, LINK, OUTPUTS = range(FIELDS := 11)
#: An output is its kind, a thread's register, the word that it goes to, and a TOTAL's first
#: value or the width of a COMBINED entry.
TOTAL, LIST, COMBINED = range(3)
OUTPUT = 4

#: The work that a thread claims at once, and so does between two looks at the stop flag.
_WORK_AT_ONCE = 1 << 14
#: The work after which the loop lets Python see Ctrl-C, and the work that any pass counts as.
_WORK_OF_A_SPELL, _WORK_OF_A_PASS = 1 << 24, 32


@routine
def rows_of(frame: Slots, step: int) -> int:
    """How many rows a pass visits. Here and below, `step` is where it starts in the step table."""
    steps = longs(frame, STEPS)
    if steps[step + WORD] < 0:
        return steps[step + ROWS]  # type: ignore[no-any-return]
    words = longs(frame, HEAP)[longs(frame, WORDS)[steps[step + WORD]]]
    return words // steps[step + WIDTH]  # type: ignore[no-any-return]


@routine
def begin(frame: Slots, step: int) -> None:
    """Reset a thread's outputs."""
    steps, heap, own = longs(frame, STEPS), longs(frame, HEAP), longs(frame, OWN)
    for at in range(step + FIELDS, step + FIELDS + OUTPUT * steps[step + OUTPUTS], OUTPUT):
        if steps[at] == TOTAL:
            own[steps[at + 1]] = steps[at + 3]
        else:
            heap[own[steps[at + 1]]] = 0


@routine
def work(frame: Slots, step: int, rows: int, most: int) -> None:
    """Take rows for a compiled kernel, at `most` so many at once, until none are left."""
    steps, words = longs(frame, STEPS), longs(frame, WORDS)
    links, first = longs(frame, LINKS)[steps[step + LINK] :], steps[step + FIRST]
    some = min(_WORK_AT_ONCE // steps[step + COST], most) + 1
    start = claim(words, CURSOR, some)
    while start < rows:
        stop_if_told(longs(frame, HEAP))
        invoke(steps[step + ADDRESS], frame, links, first + start, first + min(start + some, rows))
        start = claim(words, CURSOR, some)


@routine
def finish(frame: Slots, step: int) -> None:
    """Hand a thread's outputs to the program. The word after a list is its length."""
    steps, heap = longs(frame, STEPS), longs(frame, HEAP)
    words, own = longs(frame, WORDS), longs(frame, OWN)
    for at in range(step + FIELDS, step + FIELDS + OUTPUT * steps[step + OUTPUTS], OUTPUT):
        register, word = steps[at + 1], steps[at + 2]
        # A swap, so that the next pass fills the room of the list that this one replaces.
        words[word], own[register] = own[register], words[word]
        if steps[at] != TOTAL:
            words[word + 1] = heap[words[word]]
        if steps[at] == COMBINED:
            forget(heap, ints(frame, PLACES), words[word], steps[at + 3])


@routine
def _is_heavy(frame: Slots, step: int) -> bool:
    """Whether a set has more than ROWS edges, by the offsets in slot LINK. One has at most COST."""
    steps, heap = longs(frame, STEPS), longs(frame, HEAP)
    rows, offsets = longs(frame, WORDS)[steps[step + WORD]], longs(frame, steps[step + LINK])
    spare = steps[step + ROWS]
    if heap[rows] * steps[step + COST] > spare:
        for at in range(rows + HEADER, rows + HEADER + heap[rows]):
            spare -= offsets[heap[at] + 1] - offsets[heap[at]]
            if spare < 0:
                break
    return spare < 0  # type: ignore[no-any-return]


@routine
def advance(frame: Slots) -> None:
    """Take steps until the current one needs Python."""
    steps, heap = longs(frame, STEPS), longs(frame, HEAP)
    words, own = longs(frame, WORDS), longs(frame, OWN)
    spent = 0
    while heap[TOP] < words[CROWDED]:
        stop_if_told(heap)
        step = words[AT]
        kind, word, other = steps[step + KIND], steps[step + WORD], steps[step + OTHER]
        following = steps[step + NEXT]
        if kind == PASS:
            rows = rows_of(frame, step)
            if (rows and not steps[step + ADDRESS]) or rows > words[MUCH_WORK] // steps[
                step + COST
            ]:
                return
            spent += _WORK_OF_A_PASS + rows * steps[step + COST]
            if spent > _WORK_OF_A_SPELL:
                return
            begin(frame, step)
            if rows * steps[step + COST] > _WORK_AT_ONCE:
                words[CURSOR] = 0
                work(frame, step, rows, rows)
            elif rows:
                links, first = longs(frame, LINKS)[steps[step + LINK] :], steps[step + FIRST]
                invoke(steps[step + ADDRESS], frame, links, first, first + rows)
            finish(frame, step)
        elif kind == BRANCH:
            following = following if words[word] > 0 else other
        elif kind == HEAVY:
            following = following if _is_heavy(frame, step) else other
        elif kind == APPEND:
            words[word] = extended(heap, own, words[word], words[other])
            words[word + 1] += words[other + 1]
        elif kind == DELIVER:
            deliver(heap, own, ints(frame, PLACES), words, word, steps[step + WIDTH])
        elif kind == HOST:
            return
        words[AT] = following
