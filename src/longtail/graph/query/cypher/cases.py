"""Lowering CASE."""

from types import NoneType

from longtail.graph.diagnostics import Diagnostic, Syntax, position
from longtail.graph.query import plan
from longtail.graph.query.cypher.expressions import condition, literal, lower, lowers
from longtail.graph.query.cypher.scopes import Scope, TypedValue
from longtail.graph.query.cypher.type_tests import type_test
from longtail.graph.query.plan import Expression, Variable, call


@lowers("case")
def _case(node: Syntax, scope: Scope) -> TypedValue:
    """Lower CASE. A subject is evaluated once, and compared with each WHEN."""
    subject, *whens, otherwise = node.children
    name, branches = scope.fresh(), []
    found = [lower(otherwise, scope) if otherwise else literal(None)]
    for *tests, value in (when.children for when in whens):
        if subject:
            options = [_test_of(Variable(name), each, scope) for each in tests]
            holds = call("or", *options) if options[1:] else options[0]
        elif tests[1:] or tests[0].data.startswith("partial"):
            raise Diagnostic(tests[-1], "this kind of WHEN needs a value after CASE.")
        else:
            holds = condition(tests[0], scope)
        found.append(lower(value, scope))
        branches.append((holds, found[-1].value))
    case = plan.Case(tuple(branches), found[0].value)
    value = plan.Bind(name, lower(subject, scope).value, case) if subject else case
    return TypedValue(value, frozenset([NoneType]).union(*(each.kinds for each in found)))


def _test_of(subject: Expression, test: Syntax, scope: Scope) -> Expression:
    """Lower one alternative of a WHEN: a value, or a test such as `> 3` or `IS NULL`."""
    if not test.data.startswith("partial"):
        return call("=", subject, lower(test, scope).value)
    if test.data != "partial":
        return type_test(subject, test.children[0], is_negated="not" in test.data)
    sign, *other = test.children
    name = "_".join(sign.lower().split()).replace("!=", "<>")
    if not other:
        return plan.is_known(subject) if "not" in name else call("is_null", subject)
    return call(name, subject, lower(other[0], scope).value, at=position(test))
