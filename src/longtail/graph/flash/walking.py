"""Traversals of the intermediate representation: queries, and copies with changes."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from longtail.graph.flash import ir
from longtail.graph.flash.types import INT, ListOf

Tree = TypeVar("Tree", bound=ir.Node | tuple[Any, ...])


def parts(tree: Any) -> list[Any]:
    """The nodes, and tuples of them, directly inside."""
    inside = tree if isinstance(tree, tuple) else vars(tree).values()
    return [part for part in inside if isinstance(part, ir.Node) or type(part) is tuple]


def walk(tree: ir.Node | tuple[Any, ...]) -> Iterator[Any]:
    """Every node, each before those inside it."""
    waiting = [tree]
    while waiting:
        tree = waiting.pop()
        if isinstance(tree, ir.Node):
            yield tree
        waiting += parts(tree)[::-1]


def with_parts(tree: Any, change: Callable[[Any], Any]) -> Any:
    """A node or tuple with `change` applied to each of its parts."""

    def changed(part: Any) -> Any:
        return change(part) if isinstance(part, ir.Node) or type(part) is tuple else part

    if not isinstance(tree, tuple):
        return type(tree)(*map(changed, vars(tree).values()))
    items: list[Any] = []
    for part in tree:
        new = changed(part)
        items += new if isinstance(part, ir.Statement) and isinstance(new, tuple) else [new]
    return tuple(items)


def transform(tree: Tree, change: Callable[[Any], Any]) -> Tree:
    """Apply `change` to each node, from the leaves up. A statement may become a tuple of them."""
    new = with_parts(tree, lambda part: transform(part, change))
    return new if isinstance(new, tuple) else change(new)  # type: ignore[return-value]


def substitute(tree: Tree, replacements: Mapping[Any, Any]) -> Tree:
    """Replace expressions, all at once, from the outside in."""
    for old, new in replacements.items():
        if tree == old:
            return new  # type: ignore[no-any-return]
    return with_parts(tree, lambda part: substitute(part, replacements))  # type: ignore[no-any-return]


def with_bodies(body: ir.Body, change: Callable[[ir.Body], ir.Body]) -> ir.Body:
    """Apply `change` to each sequence of steps, the inner ones first."""

    def inner(part: Any) -> Any:
        return with_bodies(part, change) if isinstance(part, tuple) else part

    nesting = (ir.If, ir.While, ir.Procedure)
    return change(
        tuple(with_parts(each, inner) if isinstance(each, nesting) else each for each in body)
    )


def has(tree: Any, kind: Any) -> bool:
    """Whether the tree holds a node of this class."""
    return any(isinstance(node, kind) for node in walk(tree))


def has_list(tree: Any) -> bool:
    """Whether any value in the tree is a list."""
    return any(isinstance(getattr(node, "type", None), ListOf) for node in walk(tree))


def returns(tree: Any) -> bool:
    """Whether a statement may jump to the end of the procedure around it."""
    if isinstance(tree, ir.Procedure | ir.Expression):
        return False
    return tree == ir.Jump("return") or any(map(returns, parts(tree)))


def is_call(value: object, *names: str) -> bool:
    """Whether a value is a call of one of these built-in operations."""
    return isinstance(value, ir.Call) and value.name in names


def operands(value: object, *names: str) -> tuple[Any, ...]:
    """The arguments of a call of one of these built-in operations, or else none."""
    return value.arguments if isinstance(value, ir.Call) and value.name in names else ()


def tested_set(condition: ir.Expression) -> ir.Set | None:
    """The set, if the condition says just that it is not empty."""
    zero, one = ir.Literal(INT, 0), ir.Literal(INT, 1)
    for size in walk(condition):
        if isinstance(size, ir.Get) and isinstance(size.place, ir.Set):
            spellings = (
                ir.test("<", zero, size),
                ir.test("<=", one, size),
                ir.test("not", ir.test("==", size, zero)),
                ir.test("not", ir.test("==", zero, size)),
            )
            if condition in spellings:
                return size.place
    return None


def redirect(tree: Tree, places: Callable[[Any], ir.Place | None]) -> Tree:
    """Let a row read and write another place, wherever `places` gives one for a column."""

    def changed(node: Any) -> Any:
        if isinstance(node, ir.Read) and isinstance(node.owner, ir.Me):
            return ir.get(places(node.column) or node.column)
        new = places(node.place) if isinstance(node, ir.Assign | ir.Fold | ir.Put) else None
        return dataclasses.replace(node, place=new) if new else node

    return transform(tree, changed)


def is_pure(tree: Any) -> bool:
    """Whether a tree gives the same wherever and however often it is evaluated."""
    return not any(isinstance(node, ir.Call) and node.name == "random" for node in walk(tree))


def is_trivial(value: ir.Expression) -> bool:
    """Whether an expression costs no more to evaluate again than to keep."""
    if isinstance(value, ir.Read | ir.Neighbours):
        return isinstance(value.owner, ir.Me | ir.Get)
    if isinstance(value, ir.Call) and value.name in ("list", "field"):
        return len(value.arguments) <= 2 and all(map(is_trivial, value.arguments))
    return isinstance(value, ir.Literal | ir.Constant | ir.Me | ir.Get | ir.Incoming)


def is_used_once(place: ir.Place, tree: Any) -> bool:
    """Whether the tree reads the place at most once, and not inside a loop."""
    uses = sum(place_read(node) is place for node in walk(tree))
    return uses <= 1 and not any(place_read(node) is place for node in repeated_nodes(tree))


def place_read(node: ir.Node) -> Any:
    """The place that this very node reads, if any."""
    match node:
        case ir.Read(_, place) | ir.Get(_, place) | ir.Incoming(_, place):
            return place
        case ir.Superstep():
            return getattr(node, "source", None)
        case ir.Put(place) | ir.Fold(place) if not isinstance(node, ir.Total):
            return place
    return None


def reads(tree: Any) -> set[Any]:
    """The places that a tree reads."""
    return {place for node in walk(tree) if isinstance(place := place_read(node), ir.Place)}


def free_variables(tree: Any) -> set[ir.Variable]:
    """The variables that a tree reads, other than those of its own loops and `Let`s."""
    roles = ("variable", "edge", "target", "marks")
    bound = {getattr(node, role, None) for node in walk(tree) for role in roles}
    return {place for place in reads(tree) - bound if isinstance(place, ir.Variable)}


def remote_reads(tree: Any) -> set[ir.Column]:
    """The columns that a tree reads in other rows than the one whose turn it is."""
    found = set()
    for node in walk(tree):
        if isinstance(node, ir.Read) and not isinstance(node.owner, ir.Me):
            found.add(node.column)
        elif isinstance(node, ir.At):
            found |= {each for each in reads(node.body) if isinstance(each, ir.Column)}
    return found


def writes(tree: Any) -> set[Any]:
    """The places that a tree changes. Drawing a random number changes its state."""
    found: set[Any] = set()
    for node in walk(tree):
        if isinstance(node, ir.Rewire):
            found |= set(node.columns)
        elif isinstance(node, ir.Call) and node.name == "random":
            found |= reads(node)
        elif isinstance(node, ir.Statement) and hasattr(node, "place"):
            found.add(node.place)
    return found


def repeated_nodes(tree: Any, is_repeated: bool = False) -> Iterator[Any]:
    """The nodes that a loop inside `tree` may evaluate many times."""
    if is_repeated:
        yield from walk(tree)
        return
    once = tree.route if isinstance(tree, ir.Push) else getattr(tree, "source", None)
    for part in parts(tree):
        is_loop = isinstance(tree, ir.Each | ir.For | ir.While | ir.Push)
        yield from repeated_nodes(part, is_loop and part is not once)
