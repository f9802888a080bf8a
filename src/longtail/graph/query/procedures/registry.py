"""The registry of procedures.

A procedure takes the running query's context and single values, and returns whole columns:

    @declare("db.labels", label=kinds(str))
    def _labels(context: QueryContext) -> Columns:
        return {"label": column_of(...)}

As for a function, its annotations are the type rules of its arguments, but null is passed on.
`longtail.procedure` is the public form, which hides contexts and columns.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from types import NoneType
from typing import Any, NamedTuple

from longtail.graph.query.evaluate.registry import ANYTHING, Implementation, Kinds, kinds_of
from longtail.graph.query.values.columns import Column, column_of

#: What a procedure returns: columns of one length, by name. With none, it yields no row.
Columns = Mapping[str, Column]
#: Stands for all the columns of a procedure that does not declare them.
EVERY_COLUMN = "*"
#: The default of an argument that has none.
REQUIRED: Any = inspect.Parameter.empty
#: The modules that register procedures when they are imported, in the order in which to try them.
_PROVIDERS = ("longtail.graph.query.procedures.builtin", "longtail.graph.algorithms.procedures")


class Argument(NamedTuple):
    """A procedure's parameter. Where it takes floats and no integers, an integer is converted."""

    name: str
    kinds: Kinds = ANYTHING
    default: Any = REQUIRED


@dataclass(frozen=True, eq=False)
class Procedure:
    """A procedure's signature and implementation."""

    name: str
    arguments: tuple[Argument, ...]
    #: The types of each column, by its name. None if only a call tells which columns there are.
    outputs: Mapping[str, Kinds] | None
    #: Takes the `QueryContext` and a value for every argument. It may yield its rows in parts.
    run: Callable[..., Columns | Iterator[Columns]]
    description: str = ""
    #: Whether it changes the graph or its schema.
    writes: bool = False
    #: Whether equal arguments give equal rows, so that rows can share a call.
    is_stable: bool = True


_PROCEDURES: dict[str, Procedure] = {}
_generation = 0


def kinds(*some: type) -> Kinds:
    """Return these types and null, which every Cypher type includes."""
    return frozenset([*some, NoneType])


def generation() -> int:
    """A number that changes when a procedure goes or is replaced, which outdates plans."""
    return _generation


def register(procedure: Procedure) -> None:
    """Add a procedure, in place of any that has its name. Names ignore letter case."""
    global _generation
    is_replaced = procedure.name.lower() in _PROCEDURES
    _PROCEDURES[procedure.name.lower()] = procedure
    _generation += is_replaced


def declare(name: str, /, **outputs: Kinds) -> Callable[[Implementation], Implementation]:
    """Register a function of a context and arguments, which gives these columns."""

    def add(run: Implementation) -> Implementation:
        _, *own = inspect.signature(run).parameters.values()
        arguments = (Argument(e.name, kinds_of(e.annotation) | {NoneType}, e.default) for e in own)
        register(Procedure(name, tuple(arguments), outputs, run, inspect.getdoc(run) or ""))
        return run

    return add


def listing(
    command: str, name: str, /, **outputs: Kinds
) -> Callable[[Implementation], Implementation]:
    """Declare what a SHOW command lists, which is also the procedure with this name."""
    return lambda run: declare(name, **outputs)(declare(command, **outputs)(run))


def columns_of(rows: Iterable[Mapping[str, Any]]) -> Columns:
    """Turn rows that all have the same keys into columns."""
    listed = list(rows)
    return {key: column_of([row[key] for row in listed]) for key in (listed[0] if listed else ())}


def find(name: str) -> Procedure | None:
    """The procedure with this name. Providers are imported only until one has it."""
    for provider in _PROVIDERS:
        if name.lower() not in _PROCEDURES:
            import_module(provider)
    return _PROCEDURES.get(name.lower())


def every() -> list[Procedure]:
    """All procedures that `CALL` can name, in the order of their names."""
    for provider in _PROVIDERS:
        import_module(provider)
    return [procedure for name, procedure in sorted(_PROCEDURES.items()) if " " not in name]
