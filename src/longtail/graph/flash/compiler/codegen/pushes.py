"""The code of a push, whose messages are either combined by target or listed for `deliver`."""

from collections.abc import Callable

from longtail.graph.flash import frames, ir, walking
from longtail.graph.flash.compiler.codegen import folds, lists, masking
from longtail.graph.flash.compiler.codegen.writer import KernelWriter, Value, null_of
from longtail.graph.flash.links import Output, Word
from longtail.graph.flash.runtime.heap import HEADER
from longtail.graph.flash.runtime.mailboxes import entry_width, offset_of
from longtail.graph.flash.types import INT, ListOf, TupleOf, fields_of

#: The words of the messages that wait to be combined. They should stay in the nearest cache.
_BATCH = 1 << 10


def push(out: KernelWriter, node: ir.Push, sender: Value) -> None:
    """Write the loop over a route. A payload that is the same for all targets is computed once."""
    mailbox, payload = node.place, node.payload
    is_fixed = mailbox.folds != () and not walking.reads(payload) & {node.target, node.edge}
    if is_fixed and not (isinstance(payload.type, ListOf) and walking.is_trivial(payload)):
        held = ir.Variable("", payload.type)
        lists.bind_let(out, ir.Let(payload.type, held, payload, payload))
        payload = ir.get(held)
    if _is_masked(node.route, mailbox, payload):
        _masked_push(out, node, payload)
        return
    send = (
        _message_lister(out, mailbox, payload, sender)
        if mailbox.folds is None
        else _combiner(out, mailbox, mailbox.may_repeat)
    )

    def to_target(target: Value) -> None:
        lists.bind_loop(out, node.target, node.edge, target)
        exists, row = out.row_of(target, mailbox.domain)
        with out.block(f"if {exists}"):
            cells = send(out.hold(row))
            if mailbox.folds:
                lists.each(out, payload, lambda item: fold_each(cells, item), is_short=True)

    def fold_each(cells: list[tuple[str, ...]], item: Value) -> None:
        for fold, result in zip(mailbox.folds or (), cells, strict=True):
            folds.fold_one(out, fold, result, item, mailbox.type, node.at)

    lists.each(out, node.route, to_target)


def _is_masked(route: ir.Expression, mailbox: ir.Mailbox, payload: ir.Expression) -> bool:
    """Whether messages are combined, and go along those of a list of edges that pass easy tests."""
    if mailbox.folds is None or not isinstance(route, ir.Each):
        return False
    sent, tests = payload if _is_read(mailbox) else ir.TRUE, route.condition
    if mailbox.folds and isinstance(payload.type, ListOf):
        return False
    last = (walking.operands(tests, "or") or (tests,))[-1]
    if isinstance(route.source, ir.Neighbours) and sent in walking.operands(last, "<", "<="):
        # Every edge evaluates the payload, to test it or else to send it, so no mask hides a fault.
        sent, tests = ir.TRUE, walking.substitute(tests, {sent: ir.TRUE})
        if walking.has_list(payload):
            return False
    while isinstance(route, ir.Each) and route.element == ir.get(route.variable):
        route = route.source
        tests = ir.test("and", tests, getattr(route, "condition", ir.TRUE))
    return isinstance(route, ir.Neighbours) and masking.is_harmless((sent, tests))


def _is_read(mailbox: ir.Mailbox) -> bool:
    """Whether any fold looks at the payload."""
    return bool(set(mailbox.folds or ()) - {"size"})


def _masked_push(out: KernelWriter, node: ir.Push, payload: ir.Expression) -> None:
    """List the messages that pass the route's tests, with no branch, and combine batches."""
    mailbox, route, entry_of = (
        node.place,
        node.route,
        _combiner(out, node.place, node.place.may_repeat),
    )
    assert isinstance(route, ir.Each)
    kind = TupleOf((INT, *(fields_of(mailbox.type) if _is_read(mailbox) else ())))
    batch, out.is_selective = masking.Appender(out, kind, is_lasting=True), True

    def turn(target: Value, holds: str) -> None:
        lists.bind_loop(out, route.variable, route.edge, target)
        lists.bind_loop(out, node.target, node.edge, target)
        words = out.hold_value(payload).words if _is_read(mailbox) else ()
        holds = masking.both(out, holds, masking.truth(out, route.condition))
        batch.add((out.row_of(target, mailbox.domain)[1], *words), holds)

    def combine() -> str:
        at = out.fresh("i")
        with out.block(f"for {at} in range({batch.first}, {batch.end}, {batch.width})"):
            row, *words = map(out.temporary, out.in_heap(kind, at))
            for fold, cells in zip(mailbox.folds or (), entry_of(row), strict=True):
                folds.fold_one(out, fold, cells, Value(tuple(words)), mailbox.type, node.at)
        out.line(f"{batch.end} = {batch.first}")
        return str(_BATCH)

    lists.each_masked(
        out, route.source, turn, lambda count: batch.make_room(count, combine), in_groups=True
    )
    with out.aside() as lines:
        combine()
    out.closing[:0] = lines


def merge(out: KernelWriter, node: ir.Push) -> None:
    """Fold together the entries that several threads or partitions made for one target."""
    mailbox = node.place
    for fold, cells in zip(mailbox.folds or (), _combiner(out, mailbox)("row"), strict=True):
        kind = mailbox.fold_type(fold)
        part = out.hold_value(ir.Incoming(kind, mailbox, fold))
        folds.fold_one(out, fold if fold in ("min", "max") else "sum", cells, part, kind, node.at)


def _combiner(
    out: KernelWriter, mailbox: ir.Mailbox, may_repeat: ir.Expression | None = None
) -> Callable[[str], list[tuple[str, ...]]]:
    """Return what writes the code to find a target's entry, and gives the cells of its folds.

    If targets may repeat, the first messages each get an entry, with no search. Later ones are
    still combined, so that the entries never take more than a few words for each row.
    """
    width = entry_width(mailbox)
    registers, (entries,) = out.registers(ListOf(INT))
    out.outputs.append(Output(mailbox, "combined", registers))
    places = out.at_start(f"ints(frame, {frames.PLACES})", "a")
    rows, loose = out.cell("words", Word(ir.Every(mailbox.domain), 1), INT, is_written=False), "0"
    if may_repeat:
        with out.aside() as lines:
            loose = out.temporary(f"({rows} >> 1) * one_if({out.truth(may_repeat)})")
        out.opening += lines
    room = f"({loose} + {rows} + 1) * {width} - heap[{entries}]"
    out.opening.append(f"{entries} = reserved(heap, own, {entries}, {room})")
    # Entries are counted from the last loose one, so that a place fits 32 bits.
    count = out.at_start(f"heap[{entries}] // {width} - {loose}")
    before = out.at_start(f"{entries} + {HEADER - width} + {loose} * {width}")
    out.closing.append(f"heap[{entries}] = ({count} + {loose}) * {width}")

    def cells_at(entry: str) -> list[tuple[str, ...]]:
        return [
            out.in_heap(mailbox.fold_type(fold), f"{entry} + {offset_of(mailbox, fold)}")
            for fold in mailbox.folds or ()
        ]

    def entry_of(row: str) -> list[tuple[str, ...]]:
        # A new entry is always made ready, which is faster than a branch that cannot be foreseen.
        entry = out.temporary(f"{before} + ({count} + 1) * {width}")
        out.line(f"heap[{entry}] = {row}")
        for fold, cells in zip(mailbox.folds or (), cells_at(entry), strict=True):
            out.assign(cells, out.value(ir.identity(fold, mailbox.fold_type(fold))).words)
        if may_repeat:
            out.line(f"if {count} < 0: {count} += 1")
        with out.block("else" if may_repeat else "if True"):
            old = out.temporary(f"{places}[{row}]")
            out.line(f"{count} += one_if({old} == 0)")
            place = out.temporary(f"pick({old} == 0, {count}, {old})")
            out.write([f"{places}[{row}] = {place}", f"{entry} = {before} + {place} * {width}"])
        return cells_at(entry)

    return entry_of


def _message_lister(
    out: KernelWriter, mailbox: ir.Mailbox, payload: ir.Expression, sender: Value
) -> Callable[[str], list[tuple[str, ...]]]:
    """Return what writes the code to list one target's messages, as `mailboxes` lays them out."""
    registers, (messages,) = out.registers(ListOf(INT))
    out.outputs.append(Output(mailbox, "messages", registers))
    kind = TupleOf((INT, INT, *fields_of(mailbox.type)))

    def send(row: str) -> list[tuple[str, ...]]:
        def add(item: Value) -> None:
            lists.append(out, messages, kind, (sender.word, row, *item.words))

        before = out.temporary(f"heap[{messages}]")
        lists.each(out, payload, add, is_short=True)
        if isinstance(payload.type, ListOf):
            with out.block(f"if heap[{messages}] == {before}"):
                lists.append(out, messages, kind, (sender.word, f"~{row}", *null_of(mailbox.type)))
        return []

    return send
