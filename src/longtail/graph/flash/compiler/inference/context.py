"""What is known while a program is typed: its places, and what each attribute holds.

Nothing is declared, so the program is read again and again. Each reading starts from the places
and types that the last one found, until one finds nothing new.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from longtail.graph.diagnostics import Diagnostic, Position, Syntax
from longtail.graph.flash import ir, walking
from longtail.graph.flash.compiler.inference import values
from longtail.graph.flash.compiler.parsing import unquoted
from longtail.graph.flash.targets import Key, Schema
from longtail.graph.flash.types import EDGE, INT, NOTHING, VERTEX, Scalar, Type, unify

Kept = TypeVar("Kept")

_MOST_NODES = 200_000


class Holding(NamedTuple):
    """The column of an attribute's last assignment. If it `is_mixed`, some rows are in another."""

    column: ir.Column
    is_mixed: bool = False


class Chain(NamedTuple):
    """The value of a set expression, as one operator of a chain hands it to the next."""

    source: ir.Source
    #: The columns that hold their attribute's value for every member.
    covered: frozenset[ir.Column] = frozenset()
    #: The members' positions, if it is ordered.
    position: ir.Column | None = None


@dataclass
class Flow:
    """The data-flow facts at one point: where each attribute is, and each set's chain."""

    holdings: dict[Key, Holding] = field(default_factory=dict)
    sets: dict[ir.Set, Chain] = field(default_factory=dict)

    def join(self, *others: "Flow") -> "Flow":
        """What holds whichever of these ways the program came. With no others, this is a copy."""
        both = Flow(dict(self.holdings), dict(self.sets))
        for other in others:
            for key, new in other.holdings.items():
                old = both.holdings.setdefault(key, new)
                both.holdings[key] = old._replace(is_mixed=old.is_mixed or old != new)
            for place, chain in other.sets.items():
                known = both.sets.setdefault(place, chain)
                both.sets[place] = chain._replace(covered=known.covered & chain.covered)
        return both


@dataclass
class Scope:
    """Where an expression stands: the set whose rows it sees, and the names bound around it."""

    chain: Chain = field(default=Chain(ir.ONCE))
    names: dict[str, Any] = field(default_factory=dict)
    #: The variable that holds the row's random state, once the operator has drawn a number.
    draws: list[ir.Variable] = field(default_factory=list)

    #: Whether it may be evaluated many times or never, as part of an expression, and
    #: whether every row of the set comes here.
    is_inner: bool = False
    is_certain: bool = True

    @property
    def domain(self) -> Scalar:
        return self.chain.source.domain

    def binding(self, names: dict[str, Any]) -> "Scope":
        """The scope of an inner expression, which also sees these names."""
        return replace(self, names=self.names | names, is_inner=True)


class Context:
    """The state of type inference: what lasts between readings, and what `restart` resets.

    Args:
        evaluate: `expressions.evaluate`, the one dispatch on the kind of an expression. Statements
            and operators hold expressions and expressions hold them, so they recurse through it.
    """

    def __init__(
        self, text: str, schema: Schema, evaluate: Callable[["Context", Scope, Syntax], Any]
    ) -> None:
        self.text, self.schema, self.evaluate = text, schema, evaluate
        #: Whether this reading found anything new, so that another must follow.
        self.has_changed = False
        #: The attributes that the program assigns anywhere.
        self.assigned: set[Key] = set()
        #: The column of positions of each set variable that is ever ordered.
        self.positions: dict[ir.Set, ir.Column] = {}
        self.rank = ir.Column("", INT, VERTEX, is_given=True)
        #: The state from which each operator that draws random numbers starts.
        self.draws = ir.Global("draws", INT)
        #: How many prints a row has made in its operator.
        self.print_turn = ir.Variable("prints", INT)
        self.globals: dict[str, ir.Place] = {name: ir.new_set(of, name) for name, of in schema.sets}
        #: The columns that hold bags.
        self.bags: set[ir.Column] = set()
        self._kept: dict[Hashable, Any] = {}
        ends = [((EDGE, name), VERTEX) for name in ("source", "target")]
        self.given = {
            key: ir.Column(key[1], kind, key[0], is_given=True)
            for key, kind in [*schema.properties, *ends]
            if kind is not None
        }
        #: Each attribute's columns: one for each type that it ever holds.
        self.columns = {key: [column] for key, column in self.given.items()}
        #: The program's definitions, by name: procedures and functions, the values of constants,
        #: and the field names of records.
        self.procedures: dict[str, Syntax] = {}
        self.constants: dict[str, ir.Expression] = {}
        self.records: dict[str, list[str]] = {}
        self.restart()

    def restart(self) -> None:
        """Begin another reading of the program."""
        self.has_changed = False
        mixed = self.schema.mixed
        self.flow = Flow({key: Holding(each, key in mixed) for key, each in self.given.items()})
        #: Where steps go, and where the statements of the current pass or else the program go.
        self.steps: list[ir.Statement] = []
        self.body = self.steps
        #: The calls that are being expanded.
        self.calls: tuple[Syntax, ...] = ()
        #: The defaults of the parameters that were not given.
        self.parameters: dict[str, ir.Expression] = {}
        #: Statements that must follow the current pass.
        self.after_pass: list[ir.Statement] = []
        #: The calls of `print` in the current pass.
        self.prints: list[ir.PrintCall] = []
        self.tables: dict[ir.Table, dict[str, Type]] = {}
        #: What attributes held when the current operator began, and those that it has assigned.
        self.earlier: dict[Key, Holding] | None = None
        self.changes: set[Key] = set()
        #: The names that `param` declares.
        self.declared: set[str] = set()
        self.last_set: ir.Set | None = None
        #: The first name that meant nothing. A later assignment may yet give it a meaning.
        self.deferred: Diagnostic | None = None
        self._nodes = 0

    def prologue(self) -> Iterator[ir.Statement]:
        """Seed the random numbers, and start each variable from the parameter of its name."""
        parameters, at = dict(self.schema.parameters), Position(1, 1)
        seed = self.parameters.get("seed", values.NULL)
        seed = values.integer(0) if seed == values.NULL else seed
        seed = ir.Constant(INT, "seed", None, at) if parameters.get("seed") == INT else seed
        if self.draws in walking.reads(tuple(self.steps)):
            is_whole = seed.type == INT and parameters.get("seed", INT) in (INT, NOTHING)
            if "seed" in self.globals or not is_whole:
                raise Diagnostic(
                    at, "the seed must be a whole number, and a parameter: param seed = 1;"
                )
            yield ir.Assign(self.draws, seed)
        for name, place in self.globals.items():
            start = self.parameters.get(name)
            start = ir.Constant(parameters[name], name, None, at) if name in parameters else start
            if start and type(place) is ir.Global:
                start = values.as_wanted(start, place.type, at)
                if unify(start.type, place.type) == place.type:
                    yield ir.Assign(place, values.convert(start, place.type))

    def unquoted(self, node: Syntax) -> Syntax:
        """Parse a quoted argument, only once for all readings."""
        return self.remember(node, "unquoted", lambda: unquoted(node))

    def count(self, node: Syntax) -> None:
        """Count a node towards the limit on a program's size."""
        self._nodes += 1
        if self._nodes > _MOST_NODES:
            raise Diagnostic(node, "the program is too large, once its calls are written out.")

    def remember(self, node: Syntax, role: str, make: Callable[[], Kept]) -> Kept:
        """Make something once for this node in this call, and give the same in later readings."""
        # A node's `meta` tells it from equal nodes elsewhere, and its rewritten copies share it.
        key = (role, *(each.meta for each in (node, *self.calls)))
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]  # type: ignore[no-any-return]

    @contextmanager
    def collecting(self, *, in_pass: bool = False) -> Iterator[list[ir.Statement]]:
        """Gather the statements of a nested body. Steps that a pass needs go before the pass."""
        outer, outer_steps = self.body, self.steps
        self.body = []
        if outer is outer_steps and not in_pass:
            self.steps = self.body
        try:
            yield self.body
        finally:
            self.body, self.steps = outer, outer_steps

    def widen(self, place: ir.Place, kind: Type) -> bool:
        """Let a place hold values of this type too, if it can."""
        wider = unify(place.type, kind)
        if wider is not None and wider != place.type:
            place.type, self.has_changed = wider, True
        return wider is not None

    def holding(self, key: Key, chain: Chain | None) -> Holding | None:
        """Where an attribute's values are, for the members of a set, or else for other rows."""
        for column in chain.covered if chain else ():
            if (column.domain, column.name) == key:
                return Holding(column)
        columns = self.columns.get(key, [])
        holdings = self.flow.holdings if chain or self.earlier is None else self.earlier
        return holdings.get(key, Holding(columns[0]) if len(columns) == 1 else None)

    def assign(
        self, key: Key, kind: Type, chain: Chain, *, is_certain: bool
    ) -> tuple[ir.Column, Chain]:
        """The column for an assignment to a set's members, and the set after it."""
        held, columns = self.holding(key, chain), self.columns.setdefault(key, [])
        candidates = [held.column, *columns] if held else columns
        column = next((each for each in candidates if self.widen(each, kind)), None)
        if column is None:
            columns.append(column := ir.Column(key[1], kind, key[0]))
            self.has_changed = True
        self.changes.add(key)
        before = self.flow.holdings.get(key, Holding(column))
        is_whole = is_certain and isinstance(chain.source, ir.Every)
        self.flow.holdings[key] = Holding(column, not is_whole and before != Holding(column))
        stale = set(columns) - {column}
        for place, each in self.flow.sets.items():
            self.flow.sets[place] = each._replace(covered=each.covered - stale)
        return column, chain._replace(
            covered=chain.covered - stale | ({column} if is_certain else set())
        )
