"""The code that finds one element of a list: by a test, by its value, or by its index."""

from collections.abc import Callable

from longtail.graph.flash import ir
from longtail.graph.flash.compiler.codegen import comparisons
from longtail.graph.flash.compiler.codegen.lists import each, range_of, search, width_of
from longtail.graph.flash.compiler.codegen.writer import KernelWriter, Value, null_of
from longtail.graph.flash.types import VERTEX, Type, element_of


def has(out: KernelWriter, node: ir.Expression, test: Callable[[Value], str]) -> str:
    """Whether any element passes a test. The loop ends at the first that does."""
    found = out.temporary("False")
    each(out, node, lambda item: out.line(f"{found} = {test(item)}"), until=found, is_short=True)
    return found


def contains(out: KernelWriter, node: ir.Expression, wanted: Value) -> str:
    """Whether a list has a value. Neighbours are in order, and so are searched by bisection."""
    if not isinstance(node, ir.Neighbours) or out.is_growing:
        return has(
            out, node, lambda item: comparisons.is_equal(item, wanted, element_of(node.type))
        )
    low, stop = search(out, node, wanted)
    first = out.at_row(VERTEX, f"{out.array('ints', 'rows', node.direction)}[{low}]")
    return f"({low} < {stop} and {first.word} == {wanted.word})"


def element(out: KernelWriter, node: ir.Call) -> Value:
    """`xs[i]`. A negative index counts from the end, and one out of range gives null."""
    items, index = node.arguments
    exists, at = place_of(out, range_of(out, items), items.type, index)
    if isinstance(items, ir.Neighbours):
        found = out.at_row(VERTEX, f"{out.array('ints', 'rows', items.direction)}[{at}]")
    else:
        found = Value(out.in_heap(node.type, at))
    return comparisons.guard(exists, found, node.type)


def place_of(
    out: KernelWriter, bounds: tuple[str, str], kind: Type, index: ir.Expression
) -> tuple[str, str]:
    """Whether an index is in range, and where its element is."""
    (start, stop), width, given = bounds, width_of(kind), out.hold_value(index).word
    length = out.temporary(f"({stop} - {start}) // {width}")
    at = out.temporary(f"{given} + pick({given} < 0, {length}, 0)")
    return out.temporary(f"0 <= {at} < {length}"), f"{start} + {at} * {width}"


def only(out: KernelWriter, node: ir.Call) -> Value:
    """A list of one, as its element."""
    result, count = tuple(map(out.temporary, null_of(node.type))), out.temporary("0")
    message = "this list has several elements where one value is needed. Use min(), sum() or [0]."

    def take(item: Value) -> None:
        out.assign((*result, count), (*item.words, f"{count} + 1"))

    each(out, node.arguments[0], take, until=f"{count} > 1", is_short=True)
    out.check(f"({count} <= 1)", node.at, message)
    return Value(result)
