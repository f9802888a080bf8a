"""Lowering the commands that create and drop indexes and constraints."""

from typing import Any

from longtail.graph.diagnostics import Diagnostic, Syntax, position
from longtail.graph.query import plan
from longtail.graph.query.cypher import labels
from longtail.graph.query.cypher.scopes import name_of
from longtail.graph.query.cypher.type_tests import type_of
from longtail.graph.query.procedures import schema
from longtail.graph.query.procedures.constraints import Declaration


def lower_command(node: Syntax) -> plan.PlanStep:
    """Lower CREATE or DROP, of an INDEX or a CONSTRAINT."""
    word, *rest = node.children
    section = "constraints" if word.lower() == "constraint" else "indexes"
    given: Any
    if node.data != "drop":
        name, is_lenient, body = rest[:3]
        # As when they were current, the old spellings may be run twice.
        is_lenient = (
            is_lenient or body.data == "old_index" or str(body.children[1]).upper() == "ASSERT"
        )
        given = _declaration(word, body)._replace(name=name_of(name) if name else "")._asdict()
    elif len(rest) == 2:
        given, is_lenient = name_of(rest[0]), rest[1]
    else:
        given, is_lenient = _declaration(word, rest[0])._asdict(), False
    arguments = tuple(map(plan.Literal, (section, given, bool(is_lenient))))
    procedure = schema.DROP if node.data == "drop" else schema.CREATE
    return plan.Invoke(procedure, arguments, (), position(node))


def _declaration(word: Syntax, node: Syntax) -> Declaration:
    """Read what an index or a constraint is on, and what it demands."""
    kind = word.upper().replace("BTREE", "").split()[0].replace("INDEX", "RANGE")
    if kind in ("FULLTEXT", "VECTOR", "LOOKUP") or getattr(node.children[-1], "type", "") == "EACH":
        raise Diagnostic(word, "fulltext, vector and lookup indexes are not supported.")
    if node.data == "old_index":
        label, *keys = map(name_of, node.children)
        return Declaration("", "NODE", label, keys, kind)
    chain, *rest = node.children
    entity, variable, label = _subject(chain)
    (written,) = (each for each in rest if getattr(each, "data", "") == "keys")
    for owner, _ in (each.children for each in written.children):
        if name_of(owner) != variable:
            raise Diagnostic(owner, f"there is no variable {name_of(owner)!r} here.")
    keys = [name_of(each.children[1]) for each in written.children]
    if node.data == "index":
        return Declaration("", entity, label, keys, kind)
    if getattr(demand := rest[-1], "data", "") == "type":
        found = Declaration("", entity, label, keys, "TYPED", type_of(demand))
    else:  # The old `exists(n.key)` ends with its keys.
        last = demand.upper().split()[-1] if isinstance(demand, str) else "NULL"
        found = Declaration("", entity, label, keys, last.replace("NULL", "NOT NULL"))
    if len(keys) > 1 and found.kind not in ("UNIQUE", "KEY"):
        raise Diagnostic(written, "only UNIQUE and KEY can be of several properties.")
    return found


def _subject(chain: Syntax) -> tuple[str, str, str]:
    """Read `(n:Label)` or `()-[r:TYPE]-()`: the kind of element, its variable, and its label."""
    parts, shape = chain.children, [each.data for each in chain.children]
    token, written, others = None, [], []
    if shape == ["vertex"]:
        token, written, others = (
            parts[0].children[0],
            parts[0].children[1].children,
            parts[0].children[2:],
        )
    elif shape == ["vertex", "edge", "vertex"]:
        token, written, others = (
            parts[1].children[1],
            parts[1].children[2:3],
            parts[1].children[3:6],
        )
        others += [
            each for end in parts[::2] for each in (*end.children[1].children, *end.children[2:])
        ]
    names = [name for each in written if each for name in labels.alternatives(each) or ["", ""]]
    if not token or len(names) != 1 or any(others):
        raise Diagnostic(chain, "write (n:Label) or ()-[r:TYPE]-(), with one label or type.")
    return "NODE" if len(parts) == 1 else "RELATIONSHIP", name_of(token), names[0]
