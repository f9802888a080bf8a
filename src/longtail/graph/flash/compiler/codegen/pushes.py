"""The code of a push, whose messages are either combined by target or listed for `deliver`."""

from collections.abc import Callable

from longtail.graph.flash import frames, ir, walking
from longtail.graph.flash.compiler.codegen import folds, lists
from longtail.graph.flash.compiler.codegen.writer import KernelWriter, Value, null_of
from longtail.graph.flash.links import Output, Word
from longtail.graph.flash.runtime.heap import HEADER
from longtail.graph.flash.runtime.mailboxes import entry_width, offset_of
from longtail.graph.flash.types import INT, ListOf, TupleOf, fields_of


def push(out: KernelWriter, node: ir.Push, sender: Value) -> None:
    """Write the loop over a route. A payload that is the same for all targets is computed once."""
    mailbox, payload = node.place, node.payload
    is_fixed = mailbox.folds != () and not walking.reads(payload) & {node.target, node.edge}
    if is_fixed and not (isinstance(payload.type, ListOf) and walking.is_trivial(payload)):
        held = ir.Variable("", payload.type)
        lists.bind_let(out, ir.Let(payload.type, held, payload, payload))
        payload = ir.get(held)
    send = (
        _message_lister(out, mailbox, payload, sender)
        if mailbox.folds is None
        else _combiner(out, mailbox)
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


def merge(out: KernelWriter, node: ir.Push) -> None:
    """Fold together the entries that several threads or partitions made for one target."""
    mailbox = node.place
    for fold, cells in zip(mailbox.folds or (), _combiner(out, mailbox)("row"), strict=True):
        kind = mailbox.fold_type(fold)
        part = out.hold_value(ir.Incoming(kind, mailbox, fold))
        folds.fold_one(out, fold if fold in ("min", "max") else "sum", cells, part, kind, node.at)


def _combiner(out: KernelWriter, mailbox: ir.Mailbox) -> Callable[[str], list[tuple[str, ...]]]:
    """Return what writes the code to find a target's entry, and gives the cells of its folds."""
    width = entry_width(mailbox)
    registers, (entries,) = out.registers(ListOf(INT))
    out.outputs.append(Output(mailbox, "combined", registers))
    places = out.at_start(f"ints(frame, {frames.PLACES})", "a")
    rows = out.cell("words", Word(ir.Every(mailbox.domain), 1), INT, is_written=False)
    out.opening.append(
        f"{entries} = reserved(heap, own, {entries}, ({rows} + 1) * {width} - heap[{entries}])"
    )
    count, before = (
        out.at_start(f"heap[{entries}] // {width}"),
        out.at_start(f"{entries} + {HEADER - width}"),
    )
    out.closing.append(f"heap[{entries}] = {count} * {width}")

    def cells_at(entry: str) -> list[tuple[str, ...]]:
        return [
            out.in_heap(mailbox.fold_type(fold), f"{entry} + {offset_of(mailbox, fold)}")
            for fold in mailbox.folds or ()
        ]

    def entry_of(row: str) -> list[tuple[str, ...]]:
        # A new entry is always made ready, which is faster than a branch that cannot be foreseen.
        spare = out.temporary(f"{before} + ({count} + 1) * {width}")
        out.line(f"heap[{spare}] = {row}")
        for fold, cells in zip(mailbox.folds or (), cells_at(spare), strict=True):
            out.assign(cells, out.value(ir.identity(fold, mailbox.fold_type(fold))).words)
        old = out.temporary(f"{places}[{row}]")
        out.line(f"{count} += one_if({old} == 0)")
        place = out.temporary(f"pick({old} == 0, {count}, {old})")
        out.line(f"{places}[{row}] = {place}")
        return cells_at(out.temporary(f"{before} + {place} * {width}"))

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
