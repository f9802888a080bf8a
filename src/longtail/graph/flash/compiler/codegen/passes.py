"""The source of a pass's kernel: `kernel(frame, links, start, stop)` takes a range of its rows."""

from collections.abc import Callable
from contextlib import nullcontext

from longtail.graph.diagnostics import Diagnostic, Position
from longtail.graph.flash import frames, ir, walking
from longtail.graph.flash.compiler.codegen import (
    elements,
    folds,
    lists,
    marks,
    prefetching,
    pushes,
    scalars,
)
from longtail.graph.flash.compiler.codegen.writer import KernelWriter, Value
from longtail.graph.flash.links import Output
from longtail.graph.flash.runtime.heap import HEADER
from longtail.graph.flash.runtime.mailboxes import entry_width
from longtail.graph.flash.types import INT, ListOf, element_of, fields_of

_PLAIN_JUMPS = {"break": ["break"], "continue": ["continue"]}


def source_of(out: KernelWriter, step: ir.Pass) -> str:
    """The source of the kernel that runs a pass."""

    def write_body() -> None:
        prefetching.look_ahead(out, step)
        _body(out, step.body, step.source)

    return _kernel(out, step.source, write_body)


def merging_source(out: KernelWriter, push: ir.Push) -> str:
    """The source of the kernel that merges what several threads or partitions combined."""
    return _kernel(out, push.place, lambda: pushes.merge(out, push))


def _kernel(out: KernelWriter, source: ir.Source, write_body: Callable[[], None]) -> str:
    """Put a body in the loop over a source's rows, and that in a function."""
    if isinstance(source, ir.Every):
        header = "for row in range(start, stop)"
    else:
        width, first = entry_width(source), f"{out.words(source, INT)[0]} + {HEADER}"
        header = f"for entry in range({first} + start * {width}, {first} + stop * {width}, {width})"
    with out.block(header):
        if not isinstance(source, ir.Every):
            out.line("row = heap[entry]")
        write_body()
    fixed = {"heap": frames.HEAP, "words": frames.WORDS, "own": frames.OWN}
    lines = [f"{name} = longs(frame, {slot})" for name, slot in fixed.items()]
    lines += [*out.opening, *out.lines, *out.closing]
    text = "\n    ".join(["def kernel(frame, links, start, stop):", *lines])
    try:
        compile(text, "kernel", "exec")
    except (SyntaxError, MemoryError):  # Python limits how deeply blocks and brackets nest.
        raise Diagnostic(Position(1, 1), "an operator is nested too deeply. Split it.") from None
    return text


def _body(out: KernelWriter, body: ir.Body, source: ir.Source) -> None:
    """The dispatch on the kind of a statement."""
    for at, node in enumerate(body):
        match node:
            case ir.Assign():
                _assign(out, node)
            case ir.Fold():
                _fold(out, node)
            case ir.Put():
                _put(out, node)
            case ir.Filter(condition) if all(isinstance(each, ir.Keep) for each in body[at + 1 :]):
                holds = out.hold(out.truth(condition))
                for each in body[at + 1 :]:
                    _keep(out, each.place, holds)  # type: ignore[attr-defined]
                return
            case ir.Filter(condition):
                out.line(f"if not {out.truth(condition)}: continue")
            case ir.Keep(place):
                _keep(out, place, "True")
            case ir.Push():
                pushes.push(out, node, out.at_row(source.domain, "row"))
            case ir.Check(condition, message):
                out.check(out.truth(condition), None, message)
            case ir.If(condition, (ir.Keep(one),), (ir.Keep(other),)):
                holds = out.hold(out.truth(condition))
                _keep(out, one, holds)
                _keep(out, other, f"not {holds}")
            case ir.If(condition, then, otherwise):
                with out.block(f"if ({out.truth(condition)})"):
                    _body(out, then, source)
                if otherwise:
                    with out.block("else"):
                        _body(out, otherwise, source)
            case ir.While():
                _while(out, node, source)
            case ir.For():
                _for(out, node, source)
            case ir.Jump(word):
                out.write(out.jumps[word])
            case ir.Procedure(inner):
                outer, has_returned = out.jumps, out.temporary("False")
                out.jumps = {
                    "returned": [has_returned],
                    "return": [f"{has_returned} = True", "break"],
                }
                with out.block("for _ in range(1)"):
                    _body(out, inner, source)
                out.jumps = outer
            case ir.At(owner, inner):
                exists, row = out.row_of(out.value(owner), fields_of(owner.type)[0])
                with out.block(f"if {exists}"):
                    out.line(f"row = {row}")
                    _body(out, inner, source)
            case ir.Marking(_, _, inner):
                with marks.marking(out, node):
                    _body(out, inner, source)


def _assign(out: KernelWriter, node: ir.Assign) -> None:
    place, value = node.place, node.value
    is_list = isinstance(place.type, ListOf)
    words = (lists.handle(out, value),) if is_list else out.value(value).words
    cells = scalars.variable(out, place, is_written=True).words
    if is_list and isinstance(place, ir.Variable) and isinstance(value, ir.Each):
        out.assign((*cells, *words), (*words, *cells))  # Both are registers, which can swap lists.
    else:
        out.assign(cells, (f"assigned(heap, own, {cells[0]}, {words[0]})",) if is_list else words)


def _fold(out: KernelWriter, node: ir.Fold) -> None:
    """Fold a value into a place, or change a list in place."""
    place, value = node.place, node.value
    if isinstance(node, ir.Total):
        registers, cells = out.registers(place.type)
        out.outputs.append(Output(place, node.fold, registers, node.at))
    else:
        cells = scalars.variable(out, place, is_written=True).words
    if node.fold in ir.FOLDS:
        folds.fold_all(out, node.fold, cells, value, node.at)
        return
    cell, shape = cells[0], lists.shape_of(place.type)
    if node.fold == "pop":
        out.line(f"heap[{cell}] = max(heap[{cell}] - {lists.width_of(place.type)}, 0)")
    elif node.fold == "heap_pop":
        out.line(f"drop_least(heap, {cell}, {shape})")
    elif node.fold == "heap_push":
        lists.append(out, cell, element_of(place.type), out.hold_value(value).words)
        out.line(f"lift_last(heap, {cell}, {shape})")
    elif place in walking.reads(value):
        out.line(f"{cell} = extended(heap, own, {cell}, {lists.handle(out, value)})")
    else:
        out.line(f"{cell} = reserved(heap, own, {cell}, 0)")
        lists.extend(out, cell, value)


def _put(out: KernelWriter, node: ir.Put) -> None:
    words = out.hold_value(node.value).words
    stored = out.hold(scalars.variable(out, node.place).word)
    exists, at = elements.place_of(out, lists.bounds_of(out, stored), node.place.type, node.index)
    out.check(exists, node.at, "the list has no element at this index.")
    out.assign(out.in_heap(element_of(node.place.type), at), words)


def _keep(out: KernelWriter, place: ir.Set, holds: str) -> None:
    """The row is written whether or not it is kept, which spares a branch."""
    registers, (kept,) = out.registers(ListOf(INT))
    out.outputs.append(Output(place, "set", registers))
    most = "stop - start"
    if out.depth:  # Its rows keep other rows, each at most once.
        most = f"{out.words(ir.Every(place.domain), INT)[0]} + 1 - heap[{kept}]"
    out.opening.append(f"{kept} = reserved(heap, own, {kept}, {most})")
    end = out.at_start(f"{kept} + {HEADER} + heap[{kept}]")
    out.closing.append(f"heap[{kept}] = {end} - {kept} - {HEADER}")
    out.write([f"heap[{end}] = row", f"{end} += one_if({holds})"])


def _while(out: KernelWriter, node: ir.While, source: ir.Source) -> None:
    outer, out.jumps = out.jumps, out.jumps | _PLAIN_JUMPS
    is_tested = out.temporary(str(not node.at_least_once))
    # Numba cannot compile a loop that it sees has no way out.
    with out.loop("while start < stop", None, is_long=True):
        with out.block(f"if {is_tested}"):
            _body(out, node.before, source)
            out.line(f"if not {out.truth(node.condition)}: break")
        out.line(f"{is_tested} = True")
        _body(out, node.body, source)
    _after_loop(out, node, outer)


def _for(out: KernelWriter, node: ir.For, source: ir.Source) -> None:
    items, outer, is_done = node.source, out.jumps, None
    if walking.reads(items) & walking.writes(node.body):
        if node.edge in walking.reads(node.body):
            message = "this loop changes what its list depends on. Test that in its body instead."
            raise Diagnostic(node.at or Position(1, 1), message)
        out.bound[held := ir.Variable("", items.type)] = Value((lists.copy(out, items),))
        items = ir.get(held)
    out.jumps = outer | _PLAIN_JUMPS
    if walking.has(node.body, ir.Jump) and not isinstance(items, ir.Neighbours | ir.Get | ir.Read):
        # The list may be several loops or none, so the body gets one of its own to jump out of.
        is_done = out.temporary("False")
        out.jumps |= {"break": [f"{is_done} = True", "break"], "continue": ["break"]}
        out.jumps["return"] = [f"{is_done} = True", *outer.get("return", [])]

    def turn(item: Value) -> None:
        lists.bind_loop(out, node.variable, node.edge, item)
        with out.block("for _ in range(1)") if is_done else nullcontext():
            _body(out, node.body, source)

    lists.each(out, items, turn, until=is_done)
    _after_loop(out, node, outer)


def _after_loop(out: KernelWriter, node: ir.While | ir.For, outer: dict[str, list[str]]) -> None:
    """A `return` leaves one loop at a time."""
    out.jumps = outer
    if walking.returns(node):
        with out.block(f"if {outer['returned'][0]}"):
            out.write(outer["return"])
