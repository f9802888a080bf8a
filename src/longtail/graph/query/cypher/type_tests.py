"""Reading types, and lowering `x IS :: TYPE`."""

from typing import Any

from longtail.graph.diagnostics import Diagnostic, Syntax
from longtail.graph.query.cypher import expressions
from longtail.graph.query.cypher.scopes import Scope, TypedValue, kinds
from longtail.graph.query.plan import Expression, Literal, call
from longtail.graph.query.procedures.value_types import SYNONYMS, ValueType


def type_of(node: Syntax) -> ValueType:
    """Read a type, such as `INTEGER | LIST<STRING NOT NULL>`."""
    return [each for single in node.children for each in _single_type(single)]


def _single_type(node: Syntax) -> ValueType:
    word, *suffixes = node.children
    if word.type == "CONTAINER":
        inner = type_of(suffixes.pop(0))
        found: list[Any] = inner if word.lower().startswith("any") else [["LIST", True, inner]]
    elif name := SYNONYMS.get(" ".join(word.upper().split())):
        found = [[name, name != "NOTHING", None]]
    else:
        raise Diagnostic(word, f"there is no type {word}.")
    for suffix in suffixes:
        if suffix.type == "LIST_OF":
            found = [["LIST", True, found]]
        else:
            found = [[name, False, items] for name, _, items in found]
    return found


def type_test(value: Expression, node: Syntax, *, is_negated: bool) -> Expression:
    test = call("is_typed", value, Literal(type_of(node)))
    return call("NOT", test) if is_negated else test


@expressions.lowers("is_typed")
@expressions.lowers("is_not_typed")
def _is_typed(node: Syntax, scope: Scope) -> TypedValue:
    value, is_negated = expressions.lower(node.children[0], scope).value, "not" in node.data
    return TypedValue(type_test(value, node.children[1], is_negated=is_negated), kinds(bool))
