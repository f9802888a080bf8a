"""The entry to the Cypher front end: a query's text in, and its plan out."""

from longtail.graph.query import plan
from longtail.graph.query.cypher import procedures, subqueries  # noqa: F401  For its rules.
from longtail.graph.query.cypher.clauses import lower_query
from longtail.graph.query.cypher.parser import parse
from longtail.graph.query.cypher.scopes import QueryState, Scope


def lower_cypher(text: str) -> plan.Query:
    """Parse a query and lower it. The plan does not depend on the parameters' values."""
    explain, query = parse(text).children
    shared = QueryState(text)
    clauses = query.children[0].children
    if len(query.children) == len(clauses) == 1 and clauses[0].data == "procedure":
        steps, scope = procedures.lower_call(clauses[0], Scope(shared), is_alone=True)
        bindings = dict(scope.bindings)
    else:
        steps, bindings = lower_query(query, Scope(shared), may_stop=False)
    columns = tuple((title, typed.value.name) for title, typed in bindings.items())  # type: ignore[attr-defined]
    parameters = tuple(shared.parameters.items())
    return plan.Query(tuple(steps), columns, is_explained=bool(explain), parameters=parameters)
