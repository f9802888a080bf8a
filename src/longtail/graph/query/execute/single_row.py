"""A shortcut for the first steps of a plan, while there is just one row.

Most small statements find a vertex or two by a key, and write. For one row, making columns costs
far more than the work, so these steps become closures over a dictionary of elements. They call the
functions that the executor calls. At the first step that has no such form, or that would not leave
exactly one row, the executor takes over.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from longtail.graph.diagnostics import Diagnostic
from longtail.graph.query import plan
from longtail.graph.query.access.view import LABEL
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.evaluate.evaluator import evaluate
from longtail.graph.query.evaluate.registry import FUNCTIONS, apply_by_row
from longtail.graph.query.execute import writes
from longtail.graph.query.plan import Call, Expression, Literal, Variable
from longtail.graph.query.values.batches import RowBatch
from longtail.graph.query.values.columns import Elements
from longtail.graph.query.values.objects import Element, EvaluationError, Vertex

_Row = dict[str, Element]
_Value = Callable[[_Row, QueryContext], Any]
#: Takes a row through a step. If it returns false, it has done nothing, and the executor must.
_Action = Callable[[_Row, QueryContext], bool]
#: Gives a pattern's one match, {} if it has none, and None if it leaves the answer to the executor.
_Finder = Callable[[_Row, QueryContext], _Row | None]
#: A node that writes, the function of `writes` for it, and the values that this takes.
_Part = tuple[Any, Callable[..., Element | None], list[_Value]]
#: The most vertices with the wanted key that are tested one by one.
_MOST_CANDIDATES = 8


def shortcut_for(steps: plan.Steps) -> Callable[[QueryContext], RowBatch]:
    """A function that runs a whole query's steps, with as many as it can on one row."""
    actions: list[tuple[int, _Action]] = []
    done = 0  # The executor resumes after the last action, and so with any `Keep` that follows it.
    for at, step in enumerate(steps):
        if type(step) is not plan.Keep:
            if (action := _action(step)) is None:
                break
            actions.append((done, action))
            done = at + 1
    is_finished = steps[done:] == (plan.Keep(frozenset()),)

    def run(context: QueryContext) -> RowBatch:
        row: _Row = {}
        for stop, action in actions:
            if not action(row, context):
                return context.perform(steps[stop:], _batch_of(row), context)
        return RowBatch() if is_finished else context.perform(steps[done:], _batch_of(row), context)

    return run


def _batch_of(row: _Row) -> RowBatch:
    columns = {
        k: Elements(type(each), np.array([each.number], np.int64)) for k, each in row.items()
    }
    return RowBatch(1, columns)


def _value(expression: Expression) -> _Value:
    """The function that gives an expression's value in the row."""
    match expression:
        case Variable(name):
            return lambda row, _: row.get(name)
        case Literal(constant):
            return lambda _, __: constant
        case plan.Parameter(name):
            return lambda _, context: context.parameters[name]
        case Call(name) if name in FUNCTIONS:
            return _call(expression)
        case plan.Case(((Call("NOT", (Call("is_null", (Variable(name),)),)), Variable(same)),)) if (
            name == same
        ):
            # Gremlin's "this vertex, or else fail". The row has no nulls.
            otherwise = _value(expression.otherwise)
            return lambda row, context: row.get(name) or otherwise(row, context)
    return lambda row, context: evaluate(expression, _batch_of(row), context).values()[0]


def _call(call: Call) -> _Value:
    called, arguments = FUNCTIONS[call.name], [*map(_value, call.arguments)]
    apply, takes_context = called.apply, called.takes_context
    kinds = [*map(called.kinds_at, range(len(arguments)))]

    def value(row: _Row, context: QueryContext) -> Any:
        given = [each(row, context) for each in arguments]
        context.allocated = 0
        try:
            if not all(map(frozenset.__contains__, kinds, map(type, given))):
                return apply_by_row(call.name, [[each] for each in given], context, count=1)[0]
            return apply(context, *given) if takes_context else apply(*given)
        except EvaluationError as error:
            raise Diagnostic(call.at, str(error), error.kind) from None

    return value


def _action(step: plan.PlanStep) -> _Action | None:
    """A step as a function of the row, if it has such a form."""
    match step:
        case plan.Match() if find := _finder(step):
            return functools.partial(_match, find)
        case plan.Let(((name, plan.Subquery(inner, plan.Fold("first", (Variable(wanted),)))),)):
            only = [each for each in inner if type(each) is not plan.Keep]
            if len(only) == 1 and (find := _finder(only[0])) and wanted in only[0].vertices:  # type: ignore[attr-defined]
                return functools.partial(_first, find, wanted, name)
        case plan.Merge():
            return _merge(step)
    return _write(step)


def _match(find: _Finder, row: _Row, context: QueryContext) -> bool:
    return _add(row, find(row, context))


def _first(find: _Finder, wanted: str, name: str, row: _Row, context: QueryContext) -> bool:
    """Bind `name` to a subquery's vertex `wanted`, as Gremlin's `to(V(1))` does."""
    match = find(row, context)
    return _add(row, match and {name: match[wanted]})


def _add(row: _Row, found: _Row | None) -> bool:
    row.update(found or ())
    return bool(found)


def _parts(step: plan.PlanStep) -> list[_Part]:
    match step:
        case plan.Create(_, labels, properties, ends):
            return [(step, writes.create_one, [*map(_value, (labels, properties, *ends))])]
        case plan.Update(changes):
            return [(e, writes.change_one, [_value(e.target), _value(e.value)]) for e in changes]
        case plan.Delete(targets):
            return [(step, writes.delete_all, [*map(_value, targets)])]
    return []


def _write(step: plan.PlanStep) -> _Action | None:
    """A `Create`, `Update` or `Delete` as a function of the row. It never declines."""
    if not (parts := _parts(step)):
        return None

    def action(row: _Row, context: QueryContext) -> bool:
        for node, perform, values in parts:
            try:
                made = perform(node, context.graph, [each(row, context) for each in values])
            except EvaluationError as error:
                raise Diagnostic(node.at, str(error), error.kind) from None
            if made:
                row[node.name] = made
        return True

    return action


def _merge(step: plan.Merge) -> _Action | None:
    found, made, on_found = (
        [each for each in steps if type(each) is not plan.Keep]
        for steps in (step.found, step.made, step.on_found)
    )
    find, branches = _finder(found[0]), [[*map(_write, each)] for each in (made, on_found)]
    if found[1:] or find is None or not all(map(all, branches)):
        return None

    def action(row: _Row, context: QueryContext) -> bool:
        if (match := find(row, context)) is None:
            return False
        for each in branches[_add(row, match)]:
            each(row, context)  # type: ignore[misc]
        return True

    return action


def _finder(step: plan.PlanStep) -> _Finder | None:
    """A pattern as a function of the row, if it is only vertices that each have a key."""
    if not isinstance(step, plan.Match) or step.hops or step.bound or not step.is_pure:
        return None
    searches, left = [], len(step.conditions)
    for name in step.vertices:
        conditions = [each for each in step.conditions if each.reads & step.names == {name}]
        searches.append((name, _search(name, conditions)))
        left -= len(conditions)
    if left or not all(search for _, search in searches):
        return None

    def find(row: _Row, context: QueryContext) -> _Row | None:
        match: _Row = {}
        for name, search in searches:
            if (found := search(row, context)) is None or len(found) > 1:  # type: ignore[misc]
                return None
            if not found:
                return {}
            match[name] = found[0]
        return match

    return find


def _search(name: str, conditions: list[Expression]) -> _Value | None:
    """The function that lists the vertices that meet the conditions. None if many may."""
    labels, tests = [], []
    keys: list[tuple[str | None, Expression, Expression]] = []
    for condition in conditions:
        match condition:
            case Call("has_label", (Variable(), Literal(list(names)))):
                labels.append(set(names))
            case Call("=", (Call("id", (Variable(),)), value)) if name not in value.reads:
                keys.insert(0, (None, value, condition))
            case Call("=", (Call("property", (Variable(), Literal(str(own)))), value)) if (
                name not in value.reads
            ):
                keys.insert(0 if own == "id" else len(keys), (own, value, condition))
            case _:
                tests.append(condition)
    if not keys:
        return None
    key, wanted = keys[0][0], _value(keys[0][1])
    checks = [*map(_value, tests + [condition for *_, condition in keys[1:]])]

    def search(row: _Row, context: QueryContext) -> list[Vertex] | None:
        view = context.graph.view
        if (field := view.ids if key is None else view.property(Vertex, key)) is None:
            return None
        if len(numbers := field.equal_to(wanted(row, context))) > _MOST_CANDIDATES:
            return None
        dead, of_labels, found = view.dead[Vertex], view.fields.get((Vertex, LABEL)), []
        for number in numbers.tolist():
            own = of_labels.labels_of(number) if labels and of_labels else ()
            if (dead.count and number in dead) or any(each.isdisjoint(own) for each in labels):
                continue
            vertex, outcome = Vertex(number), True
            for check in checks:
                if (outcome := check({**row, name: vertex}, context)) is not True:
                    break
            if outcome is True:
                found.append(vertex)
            elif outcome is not None and outcome is not False:
                return None  # It is no boolean, which is the executor's to report.
        return found

    return search
