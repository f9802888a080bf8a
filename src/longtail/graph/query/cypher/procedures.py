"""Lowering `CALL` of a procedure, and the clauses that are procedures in disguise."""

from longtail.graph.diagnostics import Diagnostic, Syntax, position
from longtail.graph.query import literals, plan
from longtail.graph.query.cypher import expressions, projections
from longtail.graph.query.cypher.scopes import (
    LoweredClause,
    Scope,
    TypedValue,
    kinds,
    may_be,
    name_of,
    suggest,
)
from longtail.graph.query.evaluate.registry import ANYTHING, type_mismatch
from longtail.graph.query.procedures import registry
from longtail.graph.query.procedures.registry import EVERY_COLUMN, REQUIRED, Procedure


def lower_call(node: Syntax, scope: Scope, *, is_alone: bool) -> LoweredClause:
    """Lower `CALL name(arguments) YIELD columns WHERE test`.

    A call that `is_alone` in its query needs neither: its arguments are then the parameters of the
    same names, and it yields all its columns.
    """
    is_optional, dotted, given, yielded, where = node.children
    name = ".".join(map(name_of, dotted.children))
    if (procedure := registry.find(name)) is None:
        hint = suggest(name, [each.name for each in registry.every()])
        raise Diagnostic(dotted, f"there is no procedure {name}().{hint}", "ProcedureError")
    if given:
        arguments = _explicit_arguments(procedure, given, dotted, scope)
    elif is_alone or not procedure.arguments:
        arguments = _implicit_arguments(procedure, dotted, scope)
    else:
        raise Diagnostic(dotted, f"inside a query, write the arguments of {name} in parentheses.")
    takes_all = not yielded or "*" in yielded.children
    if takes_all and procedure.outputs != {} and not is_alone:
        columns = ", ".join(procedure.outputs or ["..."])
        raise Diagnostic(yielded or node, f"name the columns that you need: YIELD {columns}.")
    if takes_all and procedure.outputs is None:
        if where:
            raise Diagnostic(where, "name the columns in YIELD, to test them.")
        step = plan.Invoke(procedure, arguments, ((EVERY_COLUMN, EVERY_COLUMN),), position(node))
        return [step], scope.only({EVERY_COLUMN: TypedValue(plan.Variable(EVERY_COLUMN))})
    outputs, inner = declare_outputs(procedure, yielded, scope)
    steps: list[plan.PlanStep] = [plan.Invoke(procedure, arguments, outputs, position(node))]
    if where:
        steps.append(plan.Filter(expressions.condition(where, inner)))
    return [plan.Apply((tuple(steps), ()))] if is_optional else steps, inner


def _explicit_arguments(
    procedure: Procedure, given: Syntax, at: Syntax, scope: Scope
) -> tuple[plan.Expression, ...]:
    """Lower the arguments in parentheses, check their types, and add the defaults."""
    count, most = len(given.children), len(procedure.arguments)
    least = sum(each.default is REQUIRED for each in procedure.arguments)
    if not least <= count <= most or "*" in given.children:
        names = ", ".join(each.name for each in procedure.arguments)
        wanted = least if least == most else f"{least} to {most}"
        raise Diagnostic(at, f"{procedure.name}({names}) takes {wanted} argument(s), not {count}.")
    values = []
    for argument, node in zip(procedure.arguments, given.children, strict=False):
        allowed = argument.kinds | (kinds(int) if float in argument.kinds else kinds())
        if not may_be(found := expressions.lower(node, scope), allowed):
            raise Diagnostic(node, type_mismatch(procedure.name, argument.kinds, found.kinds))
        values.append(found.value)
    return *values, *(plan.Literal(each.default) for each in procedure.arguments[count:])


def _implicit_arguments(
    procedure: Procedure, at: Syntax, scope: Scope
) -> tuple[plan.Expression, ...]:
    """Take each argument from the parameter of its name. One that has a default may be missing."""
    values: list[plan.Expression] = []
    for name, _, default in procedure.arguments:
        if default is REQUIRED:
            scope.shared.parameters.setdefault(name, position(at))
            values.append(plan.Parameter(name))
        else:
            values.append(plan.call("parameter_or", plan.Literal(name), plan.Literal(default)))
    return tuple(values)


def declare_outputs(
    procedure: Procedure, yielded: Syntax, scope: Scope
) -> tuple[tuple[tuple[str, str], ...], Scope]:
    """Bind the columns that YIELD names, or else all. Return them with their variables."""
    if not yielded or "*" in yielded.children:
        pairs = [(f"`{name}`", None) for name in procedure.outputs or ()]
    else:
        pairs = [each.children for each in yielded.children]
    outputs = []
    for token, alias in pairs:
        column = name_of(token)
        declared = {column: ANYTHING} if procedure.outputs is None else procedure.outputs
        if column not in declared:
            known = ", ".join(declared) or "nothing"
            raise Diagnostic(token, f"{procedure.name} yields {known}, and no {column!r}.")
        scope.check_new(alias or token)
        scope, variable = scope.declare(alias or token, declared[column])
        outputs.append((column, variable))
    return tuple(outputs), scope


def lower_show(node: Syntax, scope: Scope) -> LoweredClause:
    """Lower `SHOW INDEXES` and its kin. Each is a procedure, whose argument is the kind to list."""
    words, yielded, *paging, where = node.children
    *kind, noun = words.upper().split()
    name = "SHOW " + (noun.removesuffix("ES") if noun.startswith("INDEX") else noun.rstrip("S"))
    procedure = registry.find(name)
    assert procedure is not None
    outputs, inner = declare_outputs(procedure, yielded, scope)
    arguments = (plan.Literal(" ".join(kind)),)
    steps: list[plan.PlanStep] = [plan.Invoke(procedure, arguments, outputs, position(node))]
    steps += projections.lower_paging(paging, inner)
    if where:
        steps.append(plan.Filter(expressions.condition(where, inner)))
    return steps, inner


def lower_load(node: Syntax, scope: Scope) -> LoweredClause:
    """Lower `LOAD CSV`, whose file and line `file()` and `linenumber()` then give."""
    from longtail.graph.query.procedures.csv_files import LOAD_CSV

    has_header, location, token, separator = node.children
    if not may_be(url := expressions.lower(location, scope), kinds(str)):
        raise Diagnostic(location, type_mismatch("LOAD CSV", kinds(str), url.kinds))
    character = literals.text_of(separator) if separator else ","
    if len(character.encode()) != 1 or character in '"\r\n\0':
        raise Diagnostic(separator, "FIELDTERMINATOR must be one ASCII character, such as ';'.")
    scope.check_new(token)
    inner, row = scope.declare(token, kinds(dict if has_header else list))
    scope.shared.plain.add(row)
    scope.shared.loaded = {"file": scope.fresh("file"), "linenumber": scope.fresh("line")}
    # Later clauses add to this list, as they are lowered.
    headings = scope.shared.headings.setdefault(row, []) if has_header else None
    arguments = url.value, plan.Literal(headings), plan.Literal(character)
    outputs = ("row", row), *scope.shared.loaded.items()
    return [plan.Invoke(LOAD_CSV, arguments, outputs, position(location))], inner
