"""Creating, dropping and listing indexes and constraints.

Every property gets an index when a query first needs one, so declaring one only records it.
"""

from typing import Any

from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.procedures.constraints import Declaration, check, declared
from longtail.graph.query.procedures.registry import (
    Argument,
    Columns,
    Procedure,
    columns_of,
    declare,
    kinds,
    listing,
)
from longtail.graph.query.procedures.value_types import type_text
from longtail.graph.query.values.objects import EvaluationError

_NOUNS = {"indexes": "index", "constraints": "constraint"}


def _is_alike(one: Declaration, other: Declaration) -> bool:
    return one._replace(name="") == other._replace(name="")


def _store(context: QueryContext, section: str, entries: list[Declaration]) -> Columns:
    context.graph.set_schema({**context.graph.schema, section: [e._asdict() for e in entries]})
    return {}


def _create(context: QueryContext, section: str, given: dict[str, Any], may_exist: bool) -> Columns:
    """Add an index or a constraint. The graph must already meet a constraint."""
    new, schema = Declaration(**given), context.graph.schema
    old, taken = declared(schema, section), {e.name for s in _NOUNS for e in declared(schema, s)}
    twins = [each.name for each in old if _is_alike(each, new)]
    if twins or new.name in taken:
        if may_exist:
            return {}
        problem = f"an index or a constraint is already named {new.name!r}"
        problem = f"the {_NOUNS[section]} {twins[0]!r} already says this" if twins else problem
        raise EvaluationError(f"{problem}. Drop it, or add IF NOT EXISTS.", "SchemaError")
    if not new.name:
        name = "_".join([new.label, *new.keys, new.kind.lower().replace(" ", "_")])
        names = (name, *(f"{name}_{number}" for number in range(2, len(taken) + 2)))
        new = new._replace(name=next(each for each in names if each not in taken))
    if section == "constraints":
        view = context.graph.view
        for key in new.keys:
            view.check_spelling(new.domain, key)
        try:
            check(view, new, view.alive(new.domain))
        except EvaluationError as error:
            raise EvaluationError(str(error), "ConstraintVerificationFailed") from None
    return _store(context, section, [*old, new])


def _drop(context: QueryContext, section: str, given: Any, may_lack: bool) -> Columns:
    """Drop the index or the constraint that has this name, or is like this one."""
    old = declared(context.graph.schema, section)
    if isinstance(given, str):
        kept = [each for each in old if each.name != given]
    else:
        kept = [each for each in old if not _is_alike(each, Declaration(**given))]
    if len(kept) < len(old):
        return _store(context, section, kept)
    if not may_lack:
        message = f"there is no such {_NOUNS[section]}. See SHOW {section.upper()}."
        raise EvaluationError(message, "SchemaError")
    return {}


_ARGUMENTS = Argument("section"), Argument("declaration"), Argument("is_lenient")
CREATE = Procedure("CREATE", _ARGUMENTS, {}, _create, writes=True)
DROP = Procedure("DROP", _ARGUMENTS, {}, _drop, writes=True)

_TEXT, _LIST = kinds(str), kinds(list)
_SHARED = {"id": kinds(int), "name": _TEXT, "type": _TEXT, "entityType": _TEXT}
_SHARED |= {"labelsOrTypes": _LIST, "properties": _LIST}
#: How Neo4j names each kind of constraint, after the entity.
_CONSTRAINT_TYPES = {"UNIQUE": "UNIQUENESS", "KEY": "KEY"}
_CONSTRAINT_TYPES |= {"NOT NULL": "PROPERTY_EXISTENCE", "TYPED": "PROPERTY_TYPE"}


def _row(number: int, entry: Declaration, kind: str) -> dict[str, Any]:
    values = number, entry.name, kind, entry.entity, [entry.label], entry.keys
    return dict(zip(_SHARED, values, strict=True))


@listing(
    "SHOW INDEX",
    "db.indexes",
    **_SHARED,
    state=_TEXT,
    populationPercent=kinds(float),
    owningConstraint=_TEXT,
)
def _indexes(context: QueryContext, kind: str = "") -> Columns:
    """The indexes that have been declared, and those that unique constraints imply."""
    schema = context.graph.schema
    entries = [(each, each.kind, "") for each in declared(schema, "indexes")]
    for each in declared(schema, "constraints"):
        entries += [(each, "RANGE", each.name)] * (each.kind in ("UNIQUE", "KEY"))
    ready = {"state": "ONLINE", "populationPercent": 100.0}
    return columns_of(
        _row(number, entry, own) | ready | {"owningConstraint": owner or None}
        for number, (entry, own, owner) in enumerate(entries, 1)
        if kind in ("", "ALL", own)
    )


@listing("SHOW CONSTRAINT", "db.constraints", **_SHARED, ownedIndex=_TEXT, propertyType=_TEXT)
def _constraints(context: QueryContext, kind: str = "") -> Columns:
    """The constraints."""
    rows = []
    for number, each in enumerate(declared(context.graph.schema, "constraints"), 1):
        whole = f"{each.entity}_{_CONSTRAINT_TYPES[each.kind]}"
        # Each word of the kind starts a part of the type: REL EXIST, or NODE KEY.
        if all(f"_{word}" in f"_{whole}_ALL" for word in kind.split()):
            row = _row(number, each, whole.replace("NODE_UNIQUENESS", "UNIQUENESS"))
            row["ownedIndex"] = each.name if each.kind in ("UNIQUE", "KEY") else None
            rows.append(row | {"propertyType": each.value_type and type_text(each.value_type)})
    return columns_of(rows)


@declare("db.awaitIndexes")
def _await_indexes(context: QueryContext, timeOutSeconds: int = 300) -> Columns:
    """Do nothing, since an index is always ready."""
    return {}


@declare("db.awaitIndex")
def _await_index(context: QueryContext, indexName: str, timeOutSeconds: int = 300) -> Columns:
    """Do nothing, since an index is always ready."""
    return {}
