"""The code that folds values: in a list, over a set, or among the messages to one target."""

from dataclasses import replace
from functools import partial

from longtail.graph.diagnostics import Position
from longtail.graph.flash import ir, walking
from longtail.graph.flash.compiler.codegen import comparisons, lists, sweeps
from longtail.graph.flash.compiler.codegen.writer import KernelWriter, Value
from longtail.graph.flash.types import FLOAT, ListOf, Type, element_of


def fold_list(out: KernelWriter, node: ir.Call) -> Value:
    """`min`, `max`, `sum`, `count` or `size` of a list."""
    (items,) = node.arguments
    if sweeps.is_swept(items):
        return sweeps.swept(out, node, partial(_fold_sender, out, node))
    if node.name == "size" and (size := lists.size(out, items)):
        return Value((size,), is_sure=True)
    result = tuple(map(out.temporary, out.value(ir.identity(node.name, node.type)).words))
    fold_all(out, node.name, result, items, node.at)
    return Value(result, is_sure=node.name in ("count", "size"))


def fold_all(
    out: KernelWriter, fold: str, cells: tuple[str, ...], items: ir.Expression, at: Position | None
) -> None:
    """Fold every element of a list into the cells of a result."""

    def fold_item(item: Value) -> None:
        fold_one(out, fold, cells, item, element_of(items.type), at)

    if fold == "size" and isinstance(items, ir.Each):
        if not isinstance(items.element.type, ListOf) and walking.is_pure(items.element):
            items = replace(items, element=ir.TRUE)  # Only the turns count.
        lists.each_masked(out, items, lambda _, holds: out.line(f"{cells[0]} += one_if({holds})"))
    else:
        lists.each(out, items, fold_item, is_short=True)


def _fold_sender(out: KernelWriter, node: ir.Call, cells: tuple[str, ...], sender: Value) -> None:
    (items,) = node.arguments
    assert isinstance(items, ir.Each)
    lists.bind_loop(out, items.variable, items.edge, sender)
    fold_all(out, node.name, cells, items.element, node.at)


def fold_one(
    out: KernelWriter,
    fold: str,
    cells: tuple[str, ...],
    item: Value,
    kind: Type,
    at: Position | None,
) -> None:
    """Fold one value into the cells of a result. Only `size` counts a null."""
    cell, prefix = cells[0], "float_" * (kind == FLOAT)
    if fold == "size" or (fold == "count" and item.is_sure):
        out.line(f"{cell} += 1")
    elif fold == "count":
        out.line(f"{cell} += one_if(not {comparisons.is_null(item, kind)})")
    elif len(cells) > 1:
        best = Value(cells)
        is_better = comparisons.is_before(*((item, best) if fold == "min" else (best, item)), kind)
        is_null, is_first = comparisons.is_null(item, kind), comparisons.is_null(best, kind)
        with out.block(f"if not {is_null} and ({is_first} or {is_better})"):
            out.assign(cells, item.words)
    elif fold == "sum" and kind != FLOAT:
        out.line(f"{cell} = sum_of({cell}, {item.word}, {out.overflow(at)})")
    else:
        out.line(f"{cell} = {prefix}{fold}_of({cell}, {item.word})")
