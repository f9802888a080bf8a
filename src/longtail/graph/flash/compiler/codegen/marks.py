"""The code of marks, by which a loop learns in one step whether a list has a vertex.

A mark is one bit, so that those of a million vertices fit the nearest caches.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from longtail.graph.flash import ir
from longtail.graph.flash.compiler.codegen import lists
from longtail.graph.flash.compiler.codegen.writer import KernelWriter, Value


@contextmanager
def marking(out: KernelWriter, node: ir.Marking) -> Iterator[None]:
    """Mark a list's vertices for the lines that are written meanwhile, and then unmark them."""
    marks = out.bound[node.marks] = Value((out.array("longs", "bits", node.marks),))

    def set_all(*, is_on: bool) -> None:
        # An element that does not count is the last one again, so it may as well be marked.
        def set_one(item: Value, _: str) -> None:
            bit = out.hold(_bit(item))
            change = f"|= single_bit({bit})" if is_on else "= 0"
            out.line(f"{marks.word}[({bit} >> 6) + 1] {change}")

        lists.each_masked(out, node.members, set_one, in_groups=True)

    set_all(is_on=True)
    yield
    set_all(is_on=False)


def is_marked(out: KernelWriter, marks: Value, vertex: Value) -> str:
    bit = out.hold(_bit(vertex))
    return f"((({marks.word}[({bit} >> 6) + 1] >> ({bit} & 63)) & 1) != 0)"


def _bit(vertex: Value) -> str:
    """The place of a vertex's mark, from the second word on. The first word is for null."""
    return vertex.word if vertex.is_sure else f"max_of({vertex.word}, -1)"
