"""The code of marks, by which a loop learns in one step whether a list has a vertex."""

from collections.abc import Iterator
from contextlib import contextmanager

from longtail.graph.flash import ir
from longtail.graph.flash.compiler.codegen import lists
from longtail.graph.flash.compiler.codegen.writer import KernelWriter, Value


@contextmanager
def marking(out: KernelWriter, node: ir.Marking) -> Iterator[None]:
    """Mark a list's vertices for the lines that are written meanwhile, and then unmark them."""
    marks = out.bound[node.marks] = Value((out.array("flags", "marks", node.marks),))

    def set_all(mark: int) -> None:
        # An element that does not count is the last one again, so it may as well be marked.
        def set_one(item: Value, _: str) -> None:
            out.line(f"{_mark(marks, item)} = {mark}")

        lists.each_masked(out, node.members, set_one, in_groups=True)

    set_all(1)
    yield
    set_all(0)


def is_marked(marks: Value, vertex: Value) -> str:
    return f"({_mark(marks, vertex)} != 0)"


def _mark(marks: Value, vertex: Value) -> str:
    """The cell of a vertex's mark. The first cell is for null."""
    number = vertex.word if vertex.is_sure else f"max_of({vertex.word}, -1)"
    return f"{marks.word}[{number} + 1]"
