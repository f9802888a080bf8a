"""The code of loops that have no branch which depends on the data.

The processor cannot foresee which neighbours pass a test, nor where a short list ends, and each
wrong guess costs as much as a dozen neighbours. So a *masked* loop does the same for every element,
and carries a flag, `holds`, that says whether this one counts. It takes elements four at a time,
and fills the last group by repeating the last element with that flag off.
"""

from collections.abc import Callable
from typing import Any

from longtail.graph.flash import ir, walking
from longtail.graph.flash.compiler.codegen.writer import KernelWriter
from longtail.graph.flash.runtime.heap import HEADER
from longtail.graph.flash.types import FLOAT, ListOf, Type, element_of, fields_of
from longtail.graph.flash.walking import is_call

GROUP = 4

_LEAVES = ir.Literal | ir.Constant | ir.Me | ir.Get | ir.Read | ir.Incoming
_HARMLESS = ("<", "<=", "==", "not", "and", "or", "is_null", "marked", "same", "float", "/")


def is_harmless(tree: Any) -> bool:
    """Whether it may be evaluated where the program does not ask: it is brief, and cannot fail."""
    return all(
        not isinstance(node.type, ListOf)
        and (
            isinstance(node, _LEAVES)
            or is_call(node, *_HARMLESS, "field", "tuple")
            or (is_call(node, "+", "-", "*") and node.type == FLOAT)
        )
        for node in walking.walk(tree)
    )


def truth(out: KernelWriter, node: ir.Expression) -> str:
    """The code of a harmless condition, in which both sides of `and` and `or` are evaluated."""
    if sides := walking.operands(node, "and", "or"):
        sign = " & " if is_call(node, "and") else " | "
        return f"({sign.join(truth(out, side) for side in sides)})"
    return out.truth(node)


def both(out: KernelWriter, one: str, other: str) -> str:
    """The code of whether two conditions hold, which is cheap to repeat."""
    return out.hold(other if one == "True" else f"{one} & {other}")


def groups(
    out: KernelWriter, bounds: tuple[str, str], width: int, turn: Callable[[str, str], None]
) -> None:
    """Write a masked loop over a range of places. `turn` gets the code of each, and `holds`."""
    (start, stop), member = bounds, out.fresh("i")
    first, members = out.temporary(start), f"for {member} in range(0, {GROUP * width}, {width})"
    with out.loop(f"while {first} + {GROUP * width} < {stop}", None):
        with out.block(members):
            turn(out.temporary(f"{first} + {member}"), "True")
        out.line(f"{first} += {GROUP * width}")
    with out.block(f"if {first} < {stop}"), out.block(members):
        at = out.temporary(f"min({first} + {member}, {stop} - {width})")
        turn(at, out.temporary(f"{first} + {member} < {stop}"))


class Appender:
    """Writes the code that fills the list in a register, whose end is meanwhile in a variable.

    An element is written whether or not it counts, and the end moves on only if it does.

    Args:
        is_lasting: Whether the list is emptied only before the first row, and not at this line.
    """

    def __init__(self, out: KernelWriter, kind: Type, *, is_lasting: bool = False) -> None:
        self._out, self._kind, self.width = out, kind, len(fields_of(kind))
        (self.list,) = out.registers(ListOf(element_of(kind)))[1]
        self.first, self.end, self._limit = f"{self.list} + {HEADER}", out.fresh(), out.fresh()
        (out.opening.extend if is_lasting else out.write)(
            [f"{self.list} = emptied(heap, own, {self.list})", *self._finding_the_end()]
        )

    def make_room(self, count: str, when_full: Callable[[], str] | None = None) -> None:
        """Make room for so many elements, and for one more that does not count.

        Args:
            when_full: Writes what empties the list, and gives the least room to leave it with.
        """
        out, words = self._out, f"({count} + 1) * {self.width}"
        with out.block(f"if {self.end} + {words} > {self._limit}"):
            if when_full:
                words = f"max({words}, {when_full()})"
            self.close()
            out.line(f"{self.list} = reserved(heap, own, {self.list}, {words})")
            out.write(self._finding_the_end())

    def add(self, words: tuple[str, ...], holds: str) -> None:
        """Add an element, or its first fields, if the condition holds."""
        self._out.assign(self._out.in_heap(self._kind, self.end)[: len(words)], words)
        self._out.line(f"{self.end} += {self.width} * one_if({holds})")

    def close(self) -> None:
        """Give the list its length."""
        self._out.line(f"heap[{self.list}] = {self.end} - {self.list} - {HEADER}")

    def _finding_the_end(self) -> list[str]:
        return [
            f"{self.end} = {self.first} + heap[{self.list}]",
            f"{self._limit} = {self.first} + heap[{self.list} + 1]",
        ]
