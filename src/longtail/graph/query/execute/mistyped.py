"""Refusing to compare a number with a column of numbers that was read as text.

One cell such as `n/a` makes a file's whole column text. `WHERE p.amount > 50` would then match
nothing, and look like a true answer.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow.compute as pc

from longtail.graph.diagnostics import Diagnostic
from longtail.graph.query import plan
from longtail.graph.query.access.properties import Field
from longtail.graph.query.access.view import GraphView
from longtail.graph.query.plan import Call, Literal, Parameter, Variable
from longtail.graph.query.values.columns import TEXT
from longtail.graph.query.values.objects import Domain, Edge, Vertex, is_number

_SIGNS = ("=", "<>", "<", "<=", ">", ">=")
_SAMPLE = 1000


def check(query: plan.Query, parameters: Mapping[str, Any], view: GraphView) -> None:
    """Raise a diagnostic if the query compares such a column with a number."""
    if (found := view.suspects.get(id(query))) is None:
        found = query, list(_suspect_comparisons(query, view))
        # An entry holds its query, so that no other can get the same id. The newest 65 are kept.
        view.suspects = {id(query): found} | dict(list(view.suspects.items())[:64])
    for value, (at, message) in found[1]:
        if is_number(parameters[value.name] if isinstance(value, Parameter) else value.value):
            raise Diagnostic(at, message, "TypeError")


def _suspect_comparisons(
    query: plan.Query, view: GraphView
) -> Iterator[tuple[Parameter | Literal, tuple[Any, str]]]:
    """Yield each constant that such a column is compared with, and the error for a number."""
    nodes, domains = list(plan.walk(query.steps)), dict[str, Domain]()
    for step in (node for node in nodes if isinstance(node, plan.Match)):
        domains |= dict.fromkeys(step.vertices, Vertex) | {hop.edge: Edge for hop in step.hops}

    def read(node: Any) -> tuple[Domain, str] | None:
        match node:
            case Call("property", (Variable(name), Literal(str(key)))) if name in domains:
                return domains[name], key
        return None

    for node in nodes:
        is_test = isinstance(node, Call) and node.name in _SIGNS
        for subject, value in (node.arguments, node.arguments[::-1]) if is_test else ():
            if not (key := read(subject)) or not isinstance(value, Parameter | Literal):
                continue
            if (odd := _text_among_numbers(view.property(*key))) is not None:
                cause = f"the property {key[1]!r} is text, such as {odd[:30]!r}, and so no number"
                yield value, (node.at, f"{cause} can match it. Mend the data, or convert it.")


def _text_among_numbers(field: Field | None) -> str | None:
    """If most texts of a column start like numbers, an example: at best, one that is none."""
    if not field or not field.is_given or field.column.type != TEXT:
        return None
    texts = field.column.base[:_SAMPLE].drop_null()
    if 2 * pc.match_substring_regex(texts, r"^\PL{0,2}\p{Nd}").true_count <= len(texts):
        return None
    texts = field.column.base.drop_null()
    odd = texts.filter(pc.invert(pc.match_substring_regex(texts, r"^-?(0|[1-9]\d*)(\.\d+)?$")))
    return (odd if len(odd) else texts)[0].as_py()  # type: ignore[no-any-return]
