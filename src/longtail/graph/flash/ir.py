"""The intermediate representation: typed operators, which rewrites and code generation work on.

The unit of work is a `Pass`, which runs its body once for each row of its source. A body writes
only its own row. What it reads of other rows, and of globals, is as it was before the pass.

A *domain* is the type of a row: VERTEX, EDGE, or NOTHING for the one row in which a program's own
statements run. A *fold* makes one value of many, as `min` does. A *bag* is the list of the messages
that one target got from one push.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, ClassVar, TypeVar, dataclass_transform

from longtail.graph.diagnostics import Position
from longtail.graph.flash.types import BOOL, INT, NOTHING, Scalar, TupleOf, Type

#: The ways to make one value of many.
FOLDS = ("min", "max", "sum", "count", "size")


@dataclass(eq=False)
class Place:
    """Something that holds a value. Two places are the same only if they are one object."""

    name: str
    type: Type


class Global(Place):
    """A variable of the program."""


@dataclass(eq=False)
class Variable(Place):
    """A variable of one row's turn in a pass."""

    #: Whether it is never null.
    is_sure: bool = False


@dataclass(eq=False)
class Column(Place):
    """An attribute's values of one type."""

    domain: Scalar
    #: Whether it starts as the property or built-in of its name, rather than null.
    is_given: bool = False


@dataclass(eq=False)
class Set(Place):
    """A set of rows, in no order. As a value, it is its size."""

    domain: Scalar


@dataclass(eq=False)
class Table(Place):
    """A table that the program makes, with the type of each column."""

    columns: dict[str, Type] = field(default_factory=dict)


@dataclass(eq=False)
class Mailbox(Place):
    """What one push sends. As a source, it is that push's targets."""

    domain: Scalar
    #: The folds by which messages combine as they are sent, or None if they are kept as bags.
    folds: tuple[str, ...] | None
    #: When its targets may have a turn for each message, one after another, with none combined.
    may_repeat: "Expression | None" = None

    def fold_type(self, fold: str) -> Type:
        return INT if fold in ("count", "size") else self.type


@dataclass(frozen=True)
class Every:
    """All the rows of a domain, as the source of a pass."""

    domain: Scalar


Source = Every | Set | Mailbox
ONCE = Every(NOTHING)


class Node:
    """An expression or a statement. It is never changed, and equals any with the same fields."""

    __match_args__: tuple[str, ...]
    _compared: ClassVar[Callable[["Node"], object]]

    def __eq__(self, other: object) -> bool:
        kind = type(self)
        return type(other) is kind and kind._compared(self) == kind._compared(other)

    def __hash__(self) -> int:
        return hash(type(self)._compared(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}{tuple(vars(self).values())}"


_Kind = TypeVar("_Kind", bound=type[Node])


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def _node(kind: _Kind) -> _Kind:
    """Declare a class of nodes. To generate all its methods would slow every command's start."""
    made: Any = dataclass(eq=False, repr=False)(kind)
    made._compared = attrgetter("__class__", *(each.name for each in fields(made) if each.compare))
    return kind


@_node
class Expression(Node):
    """A node that has a value, of this type."""

    type: Type


@_node
class Literal(Expression):
    """A number, a truth value or null, which is written into the kernel."""

    value: bool | int | float | None


@_node
class Constant(Expression):
    """A value that is looked up when the program starts: a parameter, a text or a vertex."""

    parameter: str | None
    value: Any
    at: Position = field(compare=False)


@_node
class Me(Expression):
    """The vertex or edge whose turn it is."""


@_node
class Get(Expression):
    """The value of a variable, or the size of a set."""

    place: Place


@_node
class Read(Expression):
    """An attribute of the vertex or edge `owner`."""

    column: Column
    owner: Expression


@_node
class Neighbours(Expression):
    """The list `out`, `in` or `both` of the vertex `owner`."""

    direction: str
    owner: Expression


@_node
class Call(Expression):
    """A built-in operation, such as `+` or `sort`."""

    name: str
    arguments: tuple[Expression, ...]
    #: Where to point if it fails.
    at: Position | None = field(default=None, compare=False)


@_node
class Each(Expression):
    """`[element for variable via edge in source if condition]`. Lists in it are flattened."""

    variable: Variable
    edge: Variable
    source: Expression
    condition: Expression
    element: Expression


@_node
class Let(Expression):
    """`body`, in which `variable` stands for a value that is computed once."""

    variable: Variable
    value: Expression
    body: Expression


@_node
class Incoming(Expression):
    """A target's bag, or what one of its mailbox's folds made of it."""

    mailbox: Mailbox
    fold: str | None = None


TRUE, FALSE = Literal(BOOL, True), Literal(BOOL, False)


class Statement(Node):
    """A node that has an effect."""


Body = tuple[Statement, ...]


@_node
class Assign(Statement):
    place: Place
    value: Expression
    #: Here and below, where it is written, so that `explain` can point to it.
    at: Position | None = field(default=None, compare=False)


@_node
class Fold(Statement):
    """Fold a value into a place, by one of `FOLDS`.

    Or change a list in place: by `list`, which adds to its end, `pop`, `heap_push` or `heap_pop`.
    """

    place: Place
    fold: str
    value: Expression
    at: Position | None = field(default=None, compare=False)


class Total(Fold):
    """Fold a value from every row into a global."""


@_node
class Put(Statement):
    """`place[index] = value`."""

    place: Place
    index: Expression
    value: Expression
    at: Position


@_node
class Filter(Statement):
    """End this row's turn, unless the condition holds."""

    condition: Expression
    at: Position | None = field(default=None, compare=False)


@_node
class Keep(Statement):
    """After the pass, the set is the rows that came here."""

    place: Set


@_node
class Push(Statement):
    """Send `payload` to each element of `route`, which it sees as `target`, reached by `edge`."""

    place: Mailbox
    target: Variable
    edge: Variable
    route: Expression
    payload: Expression
    at: Position


@_node
class Check(Statement):
    """Stop the program with the message, unless the condition holds."""

    condition: Expression
    message: str
    at: Position | None = field(default=None, compare=False)


@_node
class If(Statement):
    condition: Expression
    then: Body
    otherwise: Body = ()
    at: Position | None = field(default=None, compare=False)


@_node
class While(Statement):
    #: What must run before each test.
    before: Body
    condition: Expression
    body: Body
    at_least_once: bool = False
    at: Position | None = field(default=None, compare=False)


@_node
class For(Statement):
    variable: Variable
    edge: Variable
    source: Expression
    body: Body
    at: Position | None = None


@_node
class Jump(Statement):
    """`break`, `continue`, or `return` from the innermost `Procedure`."""

    word: str


@_node
class Procedure(Statement):
    """The inlined body of a call, which a `return` jumps out of."""

    body: Body


@_node
class Marking(Statement):
    """Within the body, `marked(marks, vertex)` says in one step whether the list has it."""

    marks: Variable
    members: Expression
    body: Body


@_node
class At(Statement):
    """Change one row, at once. If the program itself does, so does each partition, in its copy."""

    owner: Expression
    body: Body


class Superstep(Statement):
    """A statement that works on many rows, and so cannot stand inside a pass."""


@_node
class Pass(Superstep):
    """Run the body once for each row of the source."""

    source: Source
    body: Body


@_node
class Append(Superstep):
    """Add a set to one that has none of its rows."""

    place: Set
    source: Set


@_node
class Collect(Superstep):
    """Make a table of rows in the order of `position`, or else of their ids."""

    place: Table
    source: Source
    values: tuple[Read | Me, ...]
    position: Read | None
    #: Whether the first value is a list of the table's rows. Where a row has a list, that
    #: holds its length, and a further value has all those lists' elements.
    is_flattened: bool = False


@_node
class Order(Superstep):
    """Give each row its position in the order of the keys, and then of the ids."""

    place: Column
    source: Source
    keys: tuple[Read | Me, ...]
    descending: tuple[bool, ...]


@_node
class Reshape(Superstep):
    """Make a table from another: `select` columns, `group` by folds, `order`, or `limit`."""

    place: Table
    source: Table
    operation: str
    details: tuple[Any, ...]


@_node
class Rewire(Superstep):
    """The table's rows become the edges, and its columns their only attributes."""

    source: Table
    columns: tuple[Column, ...]
    at: Position


@_node
class Roots(Superstep):
    """Give each vertex the least vertex of its component."""

    place: Column


@_node
class PrintCall(Node):
    """What one `print` in a program has listed.

    Each time that it is reached has a *stamp*: the row, and how many prints that row made before.
    The first list has the stamps. Then for each argument, a list has its elements, each stamped.
    """

    lists: tuple[Expression, ...]
    kinds: tuple[Type, ...]


@_node
class Print(Superstep):
    """Write a table, or else the lines of some calls, to standard error."""

    source: Table | None
    calls: tuple[PrintCall, ...]
    at: Position | None = None


@_node
class Return(Superstep):
    """End the program with a table, or with a list for a caller that takes raw words."""

    source: Table | Global | None


def get(place: Place) -> Expression:
    """A place's value. A column's is in the row whose turn it is."""
    if isinstance(place, Column):
        return Read(place.type, place, Me(place.domain))
    return Get(place.type, place)


def test(name: str, *arguments: Expression) -> Expression:
    """A built-in operation whose value is true or false."""
    return Call(BOOL, name, arguments)


def null(kind: Type) -> Expression:
    return Literal(kind, None)


def identity(fold: str, kind: Type) -> Expression:
    """What a fold makes of an empty list."""
    return null(kind) if fold in ("min", "max") else Literal(kind, 0)


def new_set(domain: Scalar, name: str = "") -> Set:
    return Set(name, INT, domain)


def field_of(value: Expression, index: int) -> Expression:
    """One field of a tuple."""
    assert isinstance(value.type, TupleOf)
    return Call(value.type.fields[index], "field", (value, Literal(INT, index)))
