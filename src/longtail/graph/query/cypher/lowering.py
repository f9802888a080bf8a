"""The entry to the Cypher front end: a statement's text in, and its plan out."""

from longtail.graph.diagnostics import Syntax
from longtail.graph.query import plan
from longtail.graph.query.cypher import procedures, subqueries  # noqa: F401  For its rules.
from longtail.graph.query.cypher.clauses import LoweredQuery, clauses_of, lower_query
from longtail.graph.query.cypher.parser import parse
from longtail.graph.query.cypher.scopes import QueryState, Scope


def lower_cypher(text: str) -> plan.Query:
    """Parse a statement and lower it. The plan does not depend on the parameters' values."""
    explain, statement = parse(text).children
    shared = QueryState(text)
    steps, bindings = _lower_statement(statement, Scope(shared))
    columns = tuple((title, typed.value.name) for title, typed in bindings.items())  # type: ignore[attr-defined]
    parameters = tuple(shared.parameters.items())
    return plan.Query(tuple(steps), columns, is_explained=bool(explain), parameters=parameters)


def _lower_statement(node: Syntax, scope: Scope) -> LoweredQuery:
    if node.data != "query":
        from longtail.graph.query.cypher.schema import lower_command

        return [lower_command(node)], {}
    clauses = clauses_of(node.children[0])
    if len(node.children) == len(clauses) == 1 and clauses[0].data == "procedure":
        steps, inner = procedures.lower_call(clauses[0], scope, is_alone=True)
        return steps, dict(inner.bindings)
    return lower_query(node, scope, may_stop=False)
