"""The code of a list. Its elements stream into whatever consumes them, and are stored only if
they must be: to be kept, sorted or indexed.
"""

from collections.abc import Callable
from functools import partial

from longtail.graph.flash import ir
from longtail.graph.flash.compiler.codegen import masking, prefetching, queues, tallies
from longtail.graph.flash.compiler.codegen.writer import KernelWriter, Value
from longtail.graph.flash.compiler.inference.values import has_edges
from longtail.graph.flash.links import Word
from longtail.graph.flash.runtime.heap import HEADER
from longtail.graph.flash.runtime.mailboxes import BAGS
from longtail.graph.flash.types import FLOAT, INT, VERTEX, ListOf, Type, element_of, fields_of
from longtail.graph.flash.walking import is_call

Consumer = Callable[[Value], None]
#: It gets an element, and the code of whether that counts. See `masking`.
MaskedConsumer = Callable[[Value, str], None]

#: A consumer's code is repeated for each item of a list that is written out, up to so many.
_MOST_REPEATS = 2


def width_of(kind: Type) -> int:
    """The number of words in each element of a list."""
    return len(fields_of(element_of(kind)))


def shape_of(kind: Type) -> str:
    """The arguments that tell a routine a list's width, and which fields are floats."""
    fields = fields_of(element_of(kind))
    return f"{len(fields)}, {sum(1 << at for at, field in enumerate(fields) if field == FLOAT)}"


def is_stored(node: ir.Expression) -> bool:
    """Whether a list is in the heap already."""
    return isinstance(node, ir.Get | ir.Read | ir.Constant | ir.Literal)


def each(
    out: KernelWriter,
    node: ir.Expression,
    consume: Consumer,
    until: str | None = None,
    *,
    is_short: bool = False,
) -> None:
    """Write the loops over a list, or the one turn of a scalar.

    Args:
        until: A condition that ends the loops.
        is_short: Whether the consumer's code may be repeated freely.
    """
    if not isinstance(node.type, ListOf):
        found = out.value(node)
        consume(
            found if found.row else found._replace(words=tuple(map(out.temporary, found.words)))
        )
        return
    match node:
        case ir.Call(_, "seek", (ir.Neighbours() as neighbours, sought)) if out.is_growing:
            queues.seek(out, neighbours, out.hold_value(sought), consume, until)
        case ir.Call(_, "seek", (ir.Neighbours() as neighbours, sought)):
            wanted = out.hold_value(sought)
            start, stop = search(out, neighbours, wanted)
            with out.loop(f"for {(at := out.fresh('i'))} in range({start}, {stop})", until):
                found = _item(out, neighbours, at)
                out.line(f"if {found.word} != {wanted.word}: break")
                consume(found)
        case ir.Each():

            def turn(item: Value) -> None:
                bind_loop(out, node.variable, node.edge, item)
                prefetching.look_ahead_in(out, node, item)
                with out.block(f"if {out.truth(node.condition)}"):
                    each(out, node.element, consume, until, is_short=is_short)

            each(out, node.source, turn, until)
        case ir.Let():
            bind_let(out, node)
            each(out, node.body, consume, until, is_short=is_short)
        case ir.Call(_, "list", items) if (
            is_short or len(items) <= _MOST_REPEATS or has_edges(node)
        ):
            for done, item in enumerate(items):
                with out.block(f"if not {until}" if until and done else "if True"):
                    each(out, item, consume, until, is_short=is_short)
        case ir.Call(_, "choice", (condition, then, otherwise)) if not (
            is_stored(then) and is_stored(otherwise)
        ):
            with out.block(f"if ({out.truth(condition)})"):
                each(out, then, consume, until, is_short=is_short)
            with out.block("else"):
                each(out, otherwise, consume, until, is_short=is_short)
        # A loop that may end early would leave sums behind.
        case ir.Call(_, _, (pairs,)) if tallies.is_by_vertex(node) and not until:
            tallies.by_vertex(out, node, partial(each, out, pairs, is_short=True), consume)
        case ir.Call(_, "range", (first, last)):
            start, stop = out.hold_value(first).word, out.hold_value(last).word
            at = out.fresh("i")
            header = f"for {at} in range({start}, pick({start} != NULL, {stop}, NULL))"
            with out.loop(header, until, is_long=not is_call(last, "size", "rows")):
                consume(Value((at,), is_sure=True))
        case _:
            start, stop = range_of(out, node)
            at = out.fresh("i")
            with out.loop(f"for {at} in range({start}, {stop}, {width_of(node.type)})", until):
                consume(_item(out, node, at))


def each_masked(
    out: KernelWriter,
    node: ir.Expression,
    consume: MaskedConsumer,
    make_room: Callable[[str], None] = lambda count: None,
    *,
    in_groups: bool = False,
) -> None:
    """Like `each`, but a comprehension's condition becomes a flag wherever it can.

    Args:
        make_room: Writes what must precede at most so many elements.
        in_groups: Whether to mask the end of the list too, even if it has no condition.
    """

    def turn(item: Value, holds: str) -> None:
        assert isinstance(node, ir.Each)
        bind_loop(out, node.variable, node.edge, item)
        holds = masking.both(out, holds, masking.truth(out, node.condition))
        consume(out.hold_value(node.element), holds)

    def plain_turn(item: Value) -> None:
        assert isinstance(node, ir.Each)
        bind_loop(out, node.variable, node.edge, item)
        prefetching.look_ahead_in(out, node, item)
        if masking.is_harmless(node.element):
            holds = out.hold(out.truth(node.condition))
            make_room("1")
            consume(out.hold_value(node.element), holds)
        else:
            with out.block(f"if {out.truth(node.condition)}"):
                each_masked(out, node.element, consume, make_room, in_groups=in_groups)

    def unmasked(item: Value) -> None:
        make_room("1")
        consume(item, "True")

    is_at_hand = isinstance(node, ir.Neighbours) or is_stored(node)
    if isinstance(node, ir.Each) and masking.is_harmless((node.condition, node.element)):
        in_groups |= node.condition != ir.TRUE
        each_masked(out, node.source, turn, make_room, in_groups=in_groups)
    elif isinstance(node, ir.Each):
        each(out, node.source, plain_turn)
    elif in_groups and is_at_hand and isinstance(node.type, ListOf):
        (start, stop), width = range_of(out, node), width_of(node.type)
        make_room(f"({stop} - {start}) // {width}")
        masking.groups(
            out, (start, stop), width, lambda at, holds: consume(_item(out, node, at), holds)
        )
    else:
        each(out, node, unmasked, is_short=True)


def _item(out: KernelWriter, node: ir.Expression, at: str) -> Value:
    """The element at a place within a list's `range_of`."""
    if isinstance(node, ir.Neighbours):
        row = out.temporary(f"{out.array('ints', 'rows', node.direction)}[{at}]")
        return out.at_row(VERTEX, row, (node.direction, at))
    return Value(tuple(map(out.temporary, out.in_heap(element_of(node.type), at))))


def bind_let(out: KernelWriter, node: ir.Let) -> None:
    """Compute the value of a `Let`, for its body to use."""
    is_list = isinstance(node.value.type, ListOf)
    out.bound[node.variable] = (
        Value((handle(out, node.value),)) if is_list else out.hold_value(node.value)
    )


def bind_loop(out: KernelWriter, variable: ir.Variable, edge: ir.Variable, item: Value) -> None:
    """Give a loop's variables their code. The edge's number is looked up only if it is used."""
    out.bound[variable], out.bound[edge] = item, Value((), via=item.via)


def handle(out: KernelWriter, node: ir.Expression) -> str:
    """The place in the heap of a list, which must not be changed through it."""
    if is_stored(node):
        return out.hold(out.value(node).word)
    if isinstance(node, ir.Let):
        bind_let(out, node)
        return handle(out, node.body)
    if not isinstance(node, ir.Call) or node.name not in ("choice", "sort", "tally"):
        return copy(out, node)
    if node.name == "choice":
        condition, *branches = node.arguments
        result = out.fresh()
        for header, branch in zip((f"if ({out.truth(condition)})", "else"), branches, strict=True):
            with out.block(header):
                out.line(f"{result} = {handle(out, branch)}")
        return result
    if tallies.is_by_vertex(node):
        return tallies.by_vertex(out, node, partial(each, out, node.arguments[0], is_short=True))
    result = copy(out, node.arguments[0])
    out.line(f"{result} = {node.name}(heap, own, {result}, {shape_of(node.type)})")
    return result


def copy(out: KernelWriter, node: ir.Expression) -> str:
    """Store a list in a register of its own."""
    copied = masking.Appender(out, element_of(node.type))
    each_masked(out, node, lambda item, holds: copied.add(item.words, holds), copied.make_room)
    copied.close()
    return copied.list


def extend(out: KernelWriter, cell: str, node: ir.Expression) -> None:
    """Add all of a list to the one in a cell."""

    def add(item: Value) -> None:
        append(out, cell, element_of(node.type), item.words)

    each(out, node, add, is_short=True)


def append(out: KernelWriter, cell: str, kind: Type, words: tuple[str, ...]) -> None:
    """Add one element to the list in a cell."""
    out.line(f"{cell} = reserved(heap, own, {cell}, {len(words)})")
    out.assign(out.in_heap(kind, out.temporary(f"{cell} + {HEADER} + heap[{cell}]")), words)
    out.line(f"heap[{cell}] += {len(words)}")


def size(out: KernelWriter, node: ir.Expression) -> str | None:
    """The length of a list, if it can be had without a loop."""
    if not (is_stored(node) or isinstance(node, ir.Neighbours | ir.Incoming)):
        return None
    start, stop = range_of(out, node)
    return f"(({stop} - {start}) // {width_of(node.type)})"


def is_null(out: KernelWriter, node: ir.Expression) -> str:
    may_be = is_stored(node) or isinstance(node, ir.Let) or is_call(node, "choice")
    return f"({handle(out, node)} == 0)" if may_be else "False"


def search(out: KernelWriter, node: ir.Neighbours, wanted: Value) -> tuple[str, str]:
    """The place of the first neighbour that is not below a vertex, and the end of them all."""
    start, stop = range_of(out, node)
    low, high, rows = (
        out.temporary(start),
        out.temporary(stop),
        out.array("ints", "rows", node.direction),
    )
    with out.block(f"while {low} < {high}"):
        middle = out.temporary(f"({low} + {high}) >> 1")
        is_less = out.temporary(f"{out.at_row(VERTEX, f'{rows}[{middle}]').word} < {wanted.word}")
        out.assign(
            (low, high),
            (f"pick({is_less}, {middle} + 1, {low})", f"pick({is_less}, {high}, {middle})"),
        )
    return low, stop


def bounds_of(out: KernelWriter, stored: str) -> tuple[str, str]:
    """Where the elements of a stored list start and stop in the heap."""
    start = out.temporary(f"{stored} + {HEADER}")
    return start, out.temporary(f"{start} + heap[{stored}]")


def range_of(out: KernelWriter, node: ir.Expression) -> tuple[str, str]:
    """Where a list starts and stops: in its index if it is neighbours, or else in the heap."""
    if isinstance(node, ir.Neighbours) and out.is_growing:
        return queues.bounds(out, node.direction, out.hold_value(node.owner))
    if isinstance(node, ir.Neighbours):
        exists, row = out.row_of(out.value(node.owner), VERTEX)
        offsets = out.array("longs", "offsets", node.direction)
        ending = "" if exists == "True" else f" if {exists} else 0"
        return out.temporary(f"{offsets}[{row}]{ending}"), out.temporary(
            f"{offsets}[{row} + 1]{ending}"
        )
    if isinstance(node, ir.Incoming):
        bags = out.cell("words", Word(node.mailbox, BAGS), INT, is_written=False)
        return out.temporary(f"{bags} + {HEADER} + heap[entry + 1]"), out.temporary(
            f"{bags} + {HEADER} + heap[entry + 2]"
        )
    return bounds_of(out, handle(out, node))
