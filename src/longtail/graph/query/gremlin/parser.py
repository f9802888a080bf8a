"""Parsing Gremlin's text into steps and their arguments. Nothing in the text is evaluated."""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from longtail.graph.diagnostics import Diagnostic, Position, Syntax, position
from longtail.graph.grammar import Grammar
from longtail.graph.query import literals
from longtail.graph.query.gremlin import constants
from longtail.graph.query.values.objects import ALIKE_KEYS, Token, Unique, as_key, unique

GRAMMAR = Grammar(
    Path(__file__).with_name("grammar.lark"),
    ["statement", "formula", "pattern"],
    {"{": " Lambdas are not supported.", "=": " Variables are not supported: pass parameters."},
)
_TOKENS = {str(each): each for each in Token} | {"from": Token.OUT, "to": Token.IN}
#: What may stand before a dot, as in `T.id`, `P.gt(3)` or `__.out()`.
_CLASSES = (
    *("T", "Direction", "Scope", "Order", "Column", "Pop", "Operator", "Pick", "Cardinality"),
    *("Merge", "GType", "WithOptions", "Barrier", "DT", "P", "TextP", "__"),
)
_ENUM_NAMES = (
    *("local", "global", "asc", "desc", "shuffle", "keys", "values", "first", "last", "all"),
    *("mixed", "sum", "minus", "mult", "div", "min", "max", "assign", "and", "or", "addAll"),
    *("any", "none", "unproductive", "single", "list", "set", "onCreate", "onMatch", "outV", "inV"),
    *("sumLong", "normSack", "second", "minute", "hour", "day"),
)
PREDICATES = (
    *("eq", "neq", "lt", "lte", "gt", "gte", "inside", "outside", "between", "within", "without"),
    *("containing", "startingWith", "endingWith", "regex", "typeOf"),
    *("notContaining", "notStartingWith", "notEndingWith", "notRegex"),
)
CARDINALITIES = ("single", "list", "set")
#: Steps that belong to the one before them.
_MODULATORS = ("by", "from", "to", "option", "with")
_LOOP_PARTS = ("until", "times", "emit")


class EnumName(str):
    """A constant of one of Gremlin's enumerations, such as `local` or `desc`."""


@dataclass(frozen=True)
class ParameterName:
    """An argument that stands for a parameter of the query."""

    name: str


@dataclass(frozen=True)
class WithCardinality:
    """A value in a map of properties that says how it is to be set, as `single(3)` does."""

    cardinality: str
    value: Any


class Predicate(NamedTuple):
    """A test such as `gt(3)`. The arguments of `and`, `or` and `not` are predicates."""

    name: str
    arguments: list[Any]


@dataclass
class GremlinStep:
    """A step as it is written, with the modulators and the `as` labels that follow it."""

    name: str
    arguments: list[Any]
    at: Position = field(compare=False)
    modulators: list["GremlinStep"] = field(default_factory=list)
    labels: list[Any] = field(default_factory=list)
    #: Of `until`, `times` and `emit`: whether it comes before its `repeat`.
    is_first: bool = False

    def named(self, name: str) -> list["GremlinStep"]:
        """Return the modulators that have this name."""
        return [each for each in self.modulators if each.name == name]

    def by_cycle(self) -> Iterator["GremlinStep | None"]:
        """Yield the `by` modulators round and round, or None forever if there are none."""
        return itertools.cycle(self.named("by") or [None])

    def diagnostic(self, message: str) -> Diagnostic:
        """Return an error at this step, whose message starts with the step's name."""
        return Diagnostic(self.at, f"{self.name}() {message}")


@dataclass
class Traversal:
    """A chain of steps: the whole query, or an argument of a step."""

    steps: list[GremlinStep]


def steps_in(tree: Any) -> Iterator[GremlinStep]:
    """Yield every step in a step, a traversal or an argument, at any depth."""
    if isinstance(tree, GremlinStep):
        yield tree
        yield from steps_in([*tree.arguments, *tree.modulators])
    elif isinstance(tree, Traversal | list | Predicate | dict):
        parts = tree.steps if isinstance(tree, Traversal) else tree
        for part in parts.values() if isinstance(parts, dict) else parts:
            yield from steps_in(part)


def parse(text: str, parameters: Collection[str]) -> Traversal:
    """Parse a traversal. Bare names that are in `parameters` stand for those."""
    source, *links = GRAMMAR.parse(text, "statement").children[0].children
    if source.children != ["g", None] or not links:
        raise Diagnostic(source, "a traversal starts with g and a step, as in g.V().")
    return _attach_modulators(list(map(_StepParser(parameters).step, links)))


class _StepParser:
    """Turns the grammar's chains of calls into steps, predicates and values."""

    def __init__(self, parameters: Collection[str]) -> None:
        self._parameters = parameters

    def step(self, link: Syntax) -> GremlinStep:
        name, arguments = link.children
        if arguments is None:
            raise Diagnostic(name, f"{name} needs parentheses, as in {name}().")
        if name in ("withStrategies", "withoutStrategies", "withComputer", "call", "io"):
            raise Diagnostic(name, f"{name}() is not supported.")
        return GremlinStep(str(name), list(map(self._value, arguments.children)), position(name))

    def _value(self, node: Syntax) -> Any:
        parts = node.children
        match node.data:
            case "number":
                return constants.number(parts[0])
            case "string":
                return constants.text(parts[0])
            case "list":
                return list(map(self._value, parts))
            case "set":
                return Unique(map(self._value, parts))
            case "map":
                keys = [self._key(each.children[0]) for each in parts]
                if len(set(keys)) < len(unique(keys)):
                    raise Diagnostic(node, ALIKE_KEYS)
                return dict(
                    zip(keys, (self._value(each.children[1]) for each in parts), strict=True)
                )
            case "computed":
                return self._value(parts[0])
            case "chain":
                return self._chain(parts)
        raise Diagnostic(node, "a named argument is not supported.")

    def _key(self, node: Syntax) -> Any:
        """Read a map's key. As in Groovy, a bare name there is a text."""
        if node.data == "chain" and len(node.children) == 1 and not node.children[0].children[1]:
            return str(node.children[0].children[0])
        if any(each.children[0] not in constants.CONSTRUCTORS for each in _calls_in(node)):
            raise Diagnostic(node, "this cannot be a key.")
        key = self._value(node)
        return as_key(key.value if isinstance(key, constants.Suffixed) else key)

    def _chain(self, links: list[Syntax]) -> Any:
        """Read an argument that is a name, a predicate or a traversal."""
        family = None
        if len(links) > 1 and not links[0].children[1]:
            (family, _), links = links[0].children, links[1:]
            if family not in _CLASSES:
                hint = " Inside a step, write __ for g." * (family == "g")
                raise Diagnostic(family, f"{family}.{links[0].children[0]} is not supported.{hint}")
        name, arguments = links[0].children
        if arguments is None and len(links) == 1:
            return self._name(name, family)
        first = self.step(links[0])
        is_negation = name == "not" and [type(each) for each in first.arguments] == [Predicate]
        if name in constants.CONSTRUCTORS and len(links) == 1:
            return constants.construct(name, first.arguments)
        if name in CARDINALITIES and len(links) == len(first.arguments) == 1:
            return WithCardinality(str(name), first.arguments[0])
        if name not in PREDICATES and not is_negation:
            return _attach_modulators([first, *map(self.step, links[1:])])
        predicate = Predicate(first.name, first.arguments)
        for step in map(self.step, links[1:]):
            is_joined = step.name in ("and", "or") and [*map(type, step.arguments)] == [Predicate]
            if not is_joined and (step.name, step.arguments) != ("negate", []):
                raise step.diagnostic("cannot follow a predicate.")
            predicate = Predicate(step.name if is_joined else "not", [predicate, *step.arguments])
        return predicate

    def _name(self, name: Syntax, family: str | None) -> Any:
        if not family and name in literals.CONSTANTS:
            return literals.CONSTANTS[name]
        if not family and name in self._parameters:
            return ParameterName(str(name))
        if name in _TOKENS and family in (None, "T", "Direction"):
            return _TOKENS[name]
        if family or name in _ENUM_NAMES:
            return EnumName(name)
        raise Diagnostic(name, f"the parameter {str(name)!r} was not given.")


def _calls_in(node: Syntax) -> Iterator[Syntax]:
    return (each for each in node.find_data("link") if each.children[1] is not None)


def _attach_modulators(written: list[GremlinStep]) -> Traversal:
    """Join each `as` and each modulator to the step that it belongs to.

    `until`, `times` and `emit` may come before their `repeat`, and then wait for it.
    """
    steps: list[GremlinStep] = []
    waiting: list[GremlinStep] = []
    for step in written:
        last = steps[-1] if steps and not waiting else None
        if last and step.name == "as" and (last.arguments or last.name not in ("and", "or")):
            last.labels += step.arguments
        elif last and _belongs(step, last):
            last.modulators.append(step)
        elif step.name in _LOOP_PARTS:
            step.is_first = True
            waiting.append(step)
        elif step.name == "repeat" or not waiting:
            step.modulators, waiting = waiting, []
            steps.append(step)
        else:
            break
    if waiting:
        raise waiting[0].diagnostic("belongs directly before or after a repeat().")
    return _nest_connectives(steps)


def _belongs(step: GremlinStep, last: GremlinStep) -> bool:
    """Whether a step modulates the `last` one, rather than being a step of its own."""
    if step.name in _LOOP_PARTS:
        alike = ("emit",) if step.name == "emit" else ("until", "times")
        return last.name == "repeat" and not any(each.name in alike for each in last.modulators)
    if step.name == "to" and last.name not in ("addE", "path", "simplePath", "cyclicPath"):
        return False
    return step.name in _MODULATORS or (step.name == "property" and last.name in ("addV", "addE"))


def _nest_connectives(steps: list[GremlinStep]) -> Traversal:
    """Rewrite the infix `a.and().b` as `and(a, b)`, and likewise `or()`.

    `and()` binds more tightly. A start step, such as `V()`, stays outside.
    """
    for word in ("or", "and"):
        if cuts := [
            at for at, step in enumerate(steps) if step.name == word and not step.arguments
        ]:
            first = next(
                at for at, step in enumerate(steps) if step.name not in ("V", "E", "inject")
            )
            bounds = zip([first - 1, *cuts], [*cuts, len(steps)], strict=True)
            parts = [_nest_connectives(steps[start + 1 : stop]) for start, stop in bounds]
            return Traversal([*steps[:first], GremlinStep(word, parts, steps[cuts[0]].at)])
    return Traversal(steps)
