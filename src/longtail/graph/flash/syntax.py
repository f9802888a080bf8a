"""Constructors of FLASH syntax trees, for code that generates programs.

Each makes the node that the parser makes for a rule of `compiler/grammar.lark`, and `printer`
turns it back into text. Where an expression is expected, a `str` is a name and an `int` a number:

    comprehension("v", [generator("v", member("id", "out"))])    # [v for v in id.out]
"""

import functools
from collections.abc import Sequence

from lark import Token, Tree

from longtail.graph.diagnostics import Syntax


class OwnTree(Tree[Token]):
    """A program that holds nothing that a user wrote, and so may be stored as `OwnProgram` is."""

    is_own = True


def node(rule: str, *operands: Syntax) -> Syntax:
    """A node whose children are expressions or other nodes, such as a `tuple` or a `return`."""
    return Tree(rule, list(map(_expression, operands)))


def _expression(value: Syntax) -> Syntax:
    return value if isinstance(value, Tree) else _atom(value)


@functools.lru_cache(maxsize=1024)  # Shared leaves make trees quicker to build and to compare.
def _atom(value: str | int) -> Syntax:
    rule = "name" if isinstance(value, str) else "number"
    return Tree(rule, [Token(rule.upper(), str(value))])


def member(owner: Syntax, name: str) -> Syntax:
    """`owner.name`, or if the name is a number, that field of a tuple."""
    rule, terminal = ("field", "FIELD") if name.isdigit() else ("member", "NAME")
    return Tree(rule, [_expression(owner), Token(terminal, name)])


def call(function: Syntax, *arguments: Syntax) -> Syntax:
    """`function(arguments)`. A method is called through a `member`."""
    return node("call", function, node("arguments", *arguments))


def binary(left: Syntax, sign: str, right: Syntax) -> Syntax:
    """`left sign right`."""
    return Tree("binary", [_expression(left), Token("SIGN", sign), _expression(right)])


def assign(target: Syntax, value: Syntax) -> Syntax:
    """`target = value`."""
    return Tree("assignment", [_expression(target), Token("ASSIGN", "="), _expression(value)])


def chain(sign: str, operands: Sequence[Syntax]) -> Syntax:
    """`a sign b sign c`, grouped from the left."""
    return functools.reduce(lambda left, right: binary(left, sign, right), operands)


def generator(names: str | Sequence[str], source: Syntax, via: str | None = None) -> Syntax:
    """`names via edge in source`: the head of a loop, or a `for` clause."""
    tokens = [Token("NAME", each) for each in ([names] if isinstance(names, str) else names)]
    edge: Syntax = via and Token("NAME", via)
    return Tree("generator", [Tree("pattern", [*tokens]), edge, _expression(source)])


def comprehension(item: Syntax, clauses: Sequence[Syntax]) -> Syntax:
    """`[item for ... if ...]`. The clauses are a `generator`, then any more, or `condition`s."""
    return node("comprehension", item, node("clauses", *clauses))
