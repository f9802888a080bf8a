"""A kernel's source as it is written, with what it must be linked to.

Nothing of the user's text reaches the source but numbers. Names are made up here, and whatever
differs between programs is a link, so that like passes give the same source and share a kernel.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from longtail.graph.diagnostics import Diagnostic, OverflowDiagnostic, Position
from longtail.graph.flash import frames, ir
from longtail.graph.flash.links import Output, Register, Slot, Word
from longtail.graph.flash.targets import CompileTarget
from longtail.graph.flash.types import FLAG, FLOAT, VERTEX, ListOf, Scalar, Type, fields_of

_MOST_LINES = 20_000
#: A `while` or a range counts as so many loops over a list.
_LONG_LOOP = 8
_ACCESSORS = {FLOAT: "floats", FLAG: "flags"}


class Value(NamedTuple):
    """The code of each word of a value."""

    words: tuple[str, ...]
    #: Whether it is never null.
    is_sure: bool = False
    #: A vertex's row, and the direction and position of the edge to it, if they are at hand.
    row: str | None = None
    via: tuple[str, str] | None = None
    #: A tuple's fields, of those whose rows are at hand.
    parts: tuple["Value | None", ...] = ()

    @property
    def word(self) -> str:
        return self.words[0]


class Dispatch(NamedTuple):
    """The generators of expressions, through which those of lists and folds recurse."""

    value: Callable[["KernelWriter", ir.Expression], Value]
    truth: Callable[["KernelWriter", ir.Expression], str]


class KernelWriter:
    """Collects the lines of one kernel, with its links, outputs and possible errors.

    Args:
        dispatch: The generators of expressions.
        changing: The columns that the program assigns.
        target: How the graph is stored. If it `is_reordered`, a row differs from a number.
    """

    def __init__(
        self, dispatch: Dispatch, changing: Collection[ir.Place], target: CompileTarget
    ) -> None:
        self._dispatch, self._changing = dispatch, changing
        self.is_reordered, self.is_growing = target.is_reordered, target.is_growing
        #: The lines before the loop over the rows, in it, and after it.
        self.opening: list[str] = []
        self.lines: list[str] = []
        self.closing: list[str] = []
        self.links: dict[Word | Register | Slot, int] = {}
        self.outputs: list[Output] = []
        #: The errors that the kernel can raise, by number. A text is the message of a `check`.
        self.faults: list[Diagnostic | str] = []
        #: The code of each variable that is in scope.
        self.bound: dict[Any, Value] = {}
        #: How many loops enclose the current line, and how many there are at each depth.
        self.depth = 0
        self.loops: Counter[int] = Counter()
        #: The lines for each of the user's jumps, and under `returned`, the flag that it sets.
        self.jumps: dict[str, list[str]] = {}
        #: How many tallies by vertex are under way at the current line.
        self.open_tallies = 0
        #: Whether its push sends along only some edges, and whether a row's work is at most linear.
        self.is_selective, self.is_linear = False, True
        self._indent = self._count = 0
        self._opened: dict[str, str] = {}

    def value(self, node: ir.Expression) -> Value:
        """Write what a scalar or a tuple needs, and return its code."""
        return self._dispatch.value(self, node)

    def hold_value(self, node: ir.Expression) -> Value:
        """Like `value`, as code that is cheap to repeat."""
        found = self.value(node)
        return found if found.row else found._replace(words=tuple(map(self.hold, found.words)))

    def truth(self, node: ir.Expression) -> str:
        """Write what a condition needs, and return its code."""
        return self._dispatch.truth(self, node)

    def line(self, code: str) -> None:
        if len(self.lines) > _MOST_LINES:
            raise Diagnostic(Position(1, 1), "an operator is too large to compile. Split it.")
        self.lines.append("    " * self._indent + code)

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        """Lines under a header, such as `if x`. There is no need for `if True`."""
        if header == "if True":
            yield
            return
        self.line(f"{header}:")
        self._indent += 1
        before = len(self.lines)
        yield
        if len(self.lines) == before:
            self.line("pass")
        self._indent -= 1

    @contextmanager
    def loop(self, header: str, until: str | None, *, is_long: bool = False) -> Iterator[None]:
        """A loop that ends early when `until` holds. One that `is_long` listens for Ctrl-C."""
        if self.depth and not is_long:
            self.line("stop_if_told(heap)")
        self.depth += 1
        self.loops[self.depth] += _LONG_LOOP if is_long else 1
        self.is_linear &= self.depth == 1 and not is_long
        with self.block(header):
            if is_long:
                self.line("stop_if_told(heap)")
            yield
            if until:
                self.line(f"if {until}: break")
        self.depth -= 1

    @contextmanager
    def aside(self) -> Iterator[list[str]]:
        """Gather lines, which `write` can later put in a block."""
        outer, indent = self.lines, self._indent
        self.lines, self._indent = [], 0
        yield self.lines
        self.lines, self._indent = outer, indent

    def write(self, lines: list[str]) -> None:
        for line in lines:
            self.line(line)

    def fresh(self, letter: str = "t") -> str:
        """A name that the kernel has not used."""
        self._count += 1
        return f"{letter}{self._count}"

    def temporary(self, code: str) -> str:
        """A new variable that starts with this value."""
        self.line(f"{(name := self.fresh())} = {code}")
        return name

    def hold(self, code: str) -> str:
        """Code that is cheap to repeat: a name, a number, or else a new variable."""
        return code if code.isidentifier() or code.isdigit() else self.temporary(code)

    def assign(self, cells: tuple[str, ...], words: tuple[str, ...]) -> None:
        self.line(f"{', '.join(cells)} = {', '.join(words)}")

    def fault(self, at: Position | None, message: str) -> int:
        """Register an error that the kernel can raise, and return its number."""
        self.faults.append(Diagnostic(at, message) if at else message)
        return len(self.faults) - 1

    def overflow(self, at: Position | None) -> int:
        """Register an overflow that the kernel can raise, and return its number."""
        self.faults.append(OverflowDiagnostic(at))
        return len(self.faults) - 1

    def check(self, condition: str, at: Position | None, message: str) -> None:
        """Write a test that raises an error unless the condition holds."""
        self.line(f"if not {condition}: raise KernelError({self.fault(at, message)})")

    def link(self, key: Word | Register | Slot) -> str:
        """The code that gives the number of a word, a register or a slot."""
        return f"links[{self.links.setdefault(key, len(self.links))}]"

    def at_start(self, code: str, letter: str = "g") -> str:
        """A variable that is given this value once, before the first row."""
        if code not in self._opened:
            self._opened[code] = self.fresh(letter)
            self.opening.append(f"{self._opened[code]} = {code}")
        return self._opened[code]

    def counter(self) -> str:
        """A new variable that is 0 before the first row, and keeps its value from row to row."""
        self.opening.append(f"{(name := self.fresh('g'))} = 0")
        return name

    def array(self, accessor: str, role: str, owner: Any = None, detail: Any = None) -> str:
        """The variable for the array in a slot. `accessor` is one of those in `frames`."""
        return self.at_start(f"{accessor}(frame, {self.link(Slot(role, owner, detail))})", "a")

    def column(self, column: ir.Column) -> list[str]:
        """The variable for each field's array of a column."""
        kinds = enumerate(fields_of(column.type))
        return [self.array(accessor_of(kind), "column", column, at) for at, kind in kinds]

    def is_fixed(self, column: ir.Column) -> bool:
        """Whether a column is a property of one word that never changes."""
        is_plain = len(fields_of(column.type)) == 1 and not isinstance(column.type, ListOf)
        return is_plain and column.is_given and column not in self._changing

    def aligned(self, direction: str, column: ir.Column) -> str:
        """The variable for a fixed property of the edges, in the order of an index."""
        return self.array(accessor_of(fields_of(column.type)[0]), "aligned", direction, column)

    def cell(self, cells: str, key: Word | Register, kind: Scalar, *, is_written: bool) -> str:
        """A variable that stands for a word or a register during the kernel."""
        cell = f"{cells}[{self.link(key)}]"
        name = self.at_start(f"float_in({cell})" if kind == FLOAT else cell)
        back = f"{cell} = {f'bits_of({name})' if kind == FLOAT else name}"
        if is_written and back not in self.closing:
            self.closing.append(back)
        return name

    def words(self, owner: Any, kind: Type, *, is_written: bool = False) -> tuple[str, ...]:
        """The variable for each word of a global or a constant."""
        fields = enumerate(fields_of(kind))
        return tuple(
            self.cell("words", Word(owner, at), each, is_written=is_written) for at, each in fields
        )

    def registers(self, kind: Type) -> tuple[tuple[Register, ...], tuple[str, ...]]:
        """New registers for a value, which last from call to call, and their variables."""
        first, is_list = len(self.links), isinstance(kind, ListOf)
        keys = tuple(Register(first + at, is_list) for at in range(len(fields_of(kind))))
        pairs = zip(keys, fields_of(kind), strict=True)
        return keys, tuple(self.cell("own", key, each, is_written=True) for key, each in pairs)

    def heap(self, kind: Scalar) -> str:
        """The variable for the heap, as an array of this type."""
        return (
            self.at_start(f"floats(frame, {frames.HEAP_FLOATS})", "a") if kind == FLOAT else "heap"
        )

    def in_heap(self, kind: Type, at: str) -> tuple[str, ...]:
        """The cells of the element that starts at a place in the heap."""
        fields = enumerate(fields_of(kind))
        return tuple(f"{self.heap(each)}[{at}{f' + {n}' * bool(n)}]" for n, each in fields)

    def at_row(self, domain: Type, row: str, via: tuple[str, str] | None = None) -> Value:
        """The vertex or edge in a row, as a value."""
        is_moved = self.is_reordered and domain == VERTEX
        return Value(
            (f"{self.array('ints', 'number_of')}[{row}]" if is_moved else row,),
            is_sure=True,
            row=row,
            via=via,
        )

    def row_of(self, value: Value, domain: Scalar) -> tuple[str, str]:
        """The condition under which a vertex or edge exists, and then its row."""
        if value.row:
            return "True", value.row
        number = self.hold(value.word)
        if domain != VERTEX:
            (edges,) = self.words(ir.Every(domain), domain)
            return f"0 <= {number} < {edges}", number
        row = f"{self.array('ints', 'row_of')}[{number}]" if self.is_reordered else number
        return "True" if value.is_sure else f"{number} >= 0", row


def accessor_of(kind: Scalar) -> str:
    return _ACCESSORS.get(kind, "longs")


def null_of(kind: Type) -> tuple[str, ...]:
    """The code of each word of a null."""
    if isinstance(kind, ListOf):
        return ("0",)
    return tuple("NAN" if each == FLOAT else "NULL" for each in fields_of(kind))
