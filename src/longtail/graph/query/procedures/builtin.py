"""The procedures that describe the product, which tools and drivers call."""

from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.procedures import describing, registry, schema  # noqa: F401  They register.
from longtail.graph.query.procedures.registry import (
    REQUIRED,
    Columns,
    Procedure,
    columns_of,
    declare,
    kinds,
    listing,
)
from longtail.graph.query.procedures.value_types import kinds_text

_TEXT, _LIST, _FLAG = kinds(str), kinds(list), kinds(bool)
#: Tools choose their dialect by the version, so this is that of the Neo4j whose Cypher we follow.
_DIALECT = "5.26.0"
#: What drivers call the database if they are given no name.
_DATABASE = "neo4j"


@declare("db.ping", success=_FLAG)
def _ping(context: QueryContext) -> Columns:
    """Whether the graph answers."""
    return columns_of([{"success": True}])


@declare("dbms.components", name=_TEXT, versions=_LIST, edition=_TEXT)
def _components(context: QueryContext) -> Columns:
    """The product, and the version of Neo4j whose Cypher it follows."""
    return columns_of([{"name": "Longtail", "versions": [_DIALECT], "edition": "community"}])


@declare("db.info", id=_TEXT, name=_TEXT, creationDate=_TEXT)
def _info(context: QueryContext) -> Columns:
    """The name of the one database."""
    return columns_of([{"id": _DATABASE, "name": _DATABASE, "creationDate": None}])


_DATABASE_ROW = {"name": _DATABASE, "type": "standard", "aliases": [], "role": "primary"}
_DATABASE_ROW |= {"requestedStatus": "online", "currentStatus": "online"}
_DATABASE_ROW |= {"default": True, "home": True}  # type: ignore[dict-item]


@declare("SHOW DATABASE", **{key: kinds(type(each)) for key, each in _DATABASE_ROW.items()})
def _databases(context: QueryContext, kind: str) -> Columns:
    return columns_of([_DATABASE_ROW])


def _signature(procedure: Procedure) -> str:
    arguments = ", ".join(
        f"{name}{'' if default is REQUIRED else f' = {_literal(default)}'} :: {kinds_text(own)}"
        for name, own, default in procedure.arguments
    )
    outputs = [f"{key} :: {kinds_text(own)}" for key, own in (procedure.outputs or {}).items()]
    return f"{procedure.name}({arguments})" + f" :: ({', '.join(outputs)})" * bool(outputs)


def _literal(value: object) -> str:
    return "null" if value is None else str(value).lower() if type(value) is bool else repr(value)


@listing(
    "SHOW PROCEDURE", "dbms.procedures", name=_TEXT, description=_TEXT, mode=_TEXT, signature=_TEXT
)
def _procedures(context: QueryContext, kind: str = "") -> Columns:
    """The procedures."""
    return columns_of(
        {
            "name": each.name,
            "description": each.description.partition("\n\n")[0].replace("\n", " "),
            "mode": "WRITE" if each.writes else "READ",
            "signature": _signature(each),
        }
        for each in registry.every()
    )
