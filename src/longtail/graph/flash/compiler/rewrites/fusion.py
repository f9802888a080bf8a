"""Fusion: operators that follow each other run in one pass, and what dies in it is never stored.

    before:  for each of A: t = x + 1
             for each of A: filter t > 2; keep in B
    after:   for each of A: var t = x + 1; filter t > 2; keep in B

It is valid if the second pass visits just the rows that reach the end of the first, neither reads
in other rows what the other writes, and the second reads no set or total that the first makes.
"""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from longtail.graph.flash import ir, walking
from longtail.graph.flash.compiler.rewrites.plan import OperatorPlan, has_filter, push_of
from longtail.graph.flash.types import EDGE, INT, ListOf, TupleOf
from longtail.graph.flash.walking import is_call, operands

#: A pass grows to about so many statements, and a chain of unused values is dropped so far back.
#: Without these bounds, the work would grow as the square of a long program's length.
_LONGEST_FUSED, _LONGEST_DEAD = 100, 30


def fuse(plan: OperatorPlan) -> None:
    """Join neighbouring passes wherever that is valid, and then tidy the plan."""

    def fused(first: ir.Pass, second: ir.Pass) -> ir.Body | None:
        if (
            push_of(first)
            or len(first.body) > _LONGEST_FUSED
            or ir.ONCE in (first.source, second.source)
            or not _has_same_rows(first, second)
        ):
            return None
        written, rewritten = walking.writes(first), walking.writes(second)
        shared = {place for place in written if not isinstance(place, ir.Column | ir.Variable)}
        if (shared & walking.reads(second.body)) | (written & walking.remote_reads(second)):
            return None
        if rewritten & walking.remote_reads(first):
            return None
        plan.note("fusion", "operators share a pass")
        kept = [
            each
            for each in first.body
            if not (isinstance(each, ir.Keep) and each.place in rewritten)
        ]
        return (ir.Pass(first.source, (*kept, *second.body)),)

    plan.change_runs(2, fused)
    tidy(plan)


def _has_same_rows(first: ir.Pass, second: ir.Pass) -> bool:
    """Whether the rows that reach the end of one pass are the source of the next."""
    for at, statement in enumerate(first.body):
        if isinstance(statement, ir.Keep) and statement.place is second.source:
            return not has_filter(first.body[at:])
    return first.source == second.source and not has_filter(first.body)


def tidy(plan: OperatorPlan) -> None:
    """Keep temporary attributes in variables, stream lists, and drop what nothing reads."""
    _drop_dead(plan)
    temporary = _temporary_columns(plan)
    plan.change_passes(lambda step: ir.Pass(step.source, _in_variables(step.body, temporary)))
    plan.change_passes(lambda step: ir.Pass(step.source, _stream_lists(plan, step.body)))
    is_unit = plan.is_unweighted and not any(_is_weight(each) for each in walking.writes(plan.body))

    def simplified(tree: Any) -> Any:
        if isinstance(tree, ir.Collect | ir.Order):
            return tree  # These take whole columns.
        return _simplify(walking.with_parts(tree, simplified), is_unit)

    plan.body = simplified(plan.body)
    _drop_dead(plan)


def _drop_dead(plan: OperatorPlan) -> None:
    """Dead-code elimination: drop what nothing reads, and then the passes that are left empty."""

    def pruned(node: Any) -> Any:
        if _only_stores(node) and node.place not in live:
            return ()
        if isinstance(node, ir.If) and not node.then + node.otherwise and walking.is_pure(node):
            return ()
        if isinstance(node, ir.Pass):
            body = list(node.body)
            while body and isinstance(body[-1], ir.Filter):
                body.pop()
            is_needed = body or isinstance(node.source, ir.Mailbox)
            return ir.Pass(node.source, tuple(body)) if is_needed else ()
        return node

    before = None
    for _ in range(_LONGEST_DEAD):
        if before == (live := _needed(plan)):
            break
        before, plan.body = live, walking.transform(plan.body, pruned)


def _only_stores(node: Any) -> bool:
    """Whether a node has no effect but on its place."""
    return isinstance(node, ir.Keep | ir.Assign | ir.Fold) and walking.is_pure(node)


def _needed(plan: OperatorPlan) -> set[Any]:
    """The places that are read, but for those that a loop of pushes only keeps up to date.

    A counter of rounds reads itself, and would otherwise keep such a loop from being rewritten.
    """
    sources: dict[Any, set[Any]] = defaultdict(set)
    found: list[Any] = [*plan.lasting]
    waiting: list[tuple[Any, bool]] = [(plan.body, False)]
    while waiting:
        node, is_spreading = waiting.pop()
        if is_spreading and _only_stores(node):
            sources[node.place] |= walking.reads(node)
            continue
        if isinstance(node, ir.Node):
            found.append(node.place if isinstance(node, ir.Fold) else walking.place_read(node))
        if isinstance(node, ir.While):
            is_spreading = any(isinstance(each, ir.Pass) and push_of(each) for each in node.body)
        waiting += [(part, is_spreading) for part in walking.parts(node)]
    needed = set()
    while found:
        needed.add(place := found.pop())
        found += sources.pop(place, ())
    return needed


def _temporary_columns(plan: OperatorPlan) -> set[ir.Column]:
    """The columns that are read only where the same row has just assigned them."""
    lasting = set(plan.lasting) | walking.remote_reads(plan.body)
    lasting |= walking.reads(
        walking.transform(plan.body, lambda n: () if isinstance(n, ir.Pass) else n)
    )
    for step in plan.passes():
        assigned: set[ir.Place] = set()
        for statement in step.body:
            lasting |= walking.reads(statement) - assigned
            if isinstance(statement, ir.Assign):
                assigned.add(statement.place)
    return {each for each in walking.writes(plan.body) - lasting if isinstance(each, ir.Column)}


def _in_variables(body: ir.Body, temporary: set[ir.Column]) -> ir.Body:
    """A value that does not outlast the pass goes to a new variable."""
    variables: dict[ir.Place, ir.Place] = {}

    def variable_for(column: ir.Place) -> ir.Place | None:
        if column in temporary and column not in variables:
            variables[column] = ir.Variable(column.name, column.type)
        return variables.get(column)

    done: list[ir.Statement] = []
    for at, statement in enumerate(body):
        if isinstance(statement, ir.Assign) and isinstance(column := statement.place, ir.Column):
            value = walking.redirect(statement.value, variable_for)
            variables.pop(column, None)
            if column in temporary or _is_overwritten(column, body[at + 1 :]):
                variables[column] = ir.Variable(column.name, column.type)
            done.append(ir.Assign(variables.get(column, column), value, statement.at))
        else:
            done.append(walking.redirect(statement, variable_for))
    return tuple(done)


def _is_overwritten(column: ir.Column, rest: ir.Body) -> bool:
    """Whether the same row is sure to assign the column again."""
    for statement in rest:
        if isinstance(statement, ir.Filter):
            break
        if isinstance(statement, ir.Assign) and statement.place is column:
            return True
    return False


def _stream_lists(plan: OperatorPlan, body: ir.Body) -> ir.Body:
    """Put a list that is used once, or costs nothing, where it is used. It is then never stored."""
    done: ir.Body = ()
    while body:
        first, body = body[0], body[1:]
        if (
            isinstance(first, ir.Assign)
            and _can_stream(first, body)
            and first.place not in walking.writes(done)
        ):
            if not walking.is_trivial(first.value):
                plan.note("streaming", f"the list {first.place.name} is not stored")
            body = walking.substitute(body, {ir.get(first.place): first.value})
        else:
            done += (first,)
    return done


def _can_stream(assignment: ir.Assign, rest: ir.Body) -> bool:
    """Whether a list's expression can move to its uses: nothing it reads changes meanwhile."""
    place, value = assignment.place, assignment.value
    if not (
        isinstance(place, ir.Variable) and isinstance(place.type, ListOf) and walking.is_pure(value)
    ):
        return False
    uses = [at for at, statement in enumerate(rest) if place in walking.reads(statement)]
    if not uses or place in walking.writes(rest):
        return False
    # An assignment evaluates its value before it writes.
    between = rest[: uses[-1] + (not isinstance(rest[uses[-1]], ir.Assign))]
    if walking.writes(between) & walking.reads(value):
        return False
    # A payload that is the same for every target is evaluated once.
    if isinstance(push := rest[-1], ir.Push) and push.payload == ir.get(place):
        rest = (*rest[:-1], ir.Filter(push.route), ir.Filter(push.payload))
    return walking.is_trivial(value) or walking.is_used_once(place, rest)


def _is_weight(place: object) -> bool:
    return isinstance(place, ir.Column) and (place.domain, place.name) == (EDGE, "weight")


def _simplify(node: Any, is_unit: bool) -> Any:
    """Peephole rules: unit weights, products by one, sums of ones, and folds of a list of one."""
    if is_unit and isinstance(node, ir.Read) and _is_weight(node.column):
        is_sure = isinstance(node.owner, ir.Me) or getattr(
            getattr(node.owner, "place", None), "is_sure", False
        )
        return ir.Literal(node.type, 1) if is_sure else node
    if is_call(node, "float") and node.arguments[0] == ir.Literal(node.arguments[0].type, 1):
        return ir.Literal(node.type, 1.0)
    if is_call(node, "*") and ir.Literal(node.type, 1) in node.arguments:
        return node.arguments[node.arguments[0] == ir.Literal(node.type, 1)]
    if isinstance(node, ir.Fold) and node.fold == "sum" and is_call(node.value, "sum"):
        terms = operands(operands(node.value, "sum")[0], "list")
        is_single = len(terms) == 1 and terms[0].type == node.value.type
        return replace(node, value=terms[0]) if is_single else node
    if is_call(node, "sum") and isinstance(ones := node.arguments[0], ir.Each):
        is_size = (ones.condition, ones.element) == (ir.TRUE, ir.Literal(INT, 1))
        is_size &= not is_call(ones.source, "senders")  # Tiles have no list to measure.
        return ir.Call(INT, "size", (ones.source,), node.at) if is_size else node
    if is_call(node, "only", "min", "max") and is_call(items := node.arguments[0], "list"):
        is_single = len(items.arguments) == 1 and items.arguments[0].type == node.type
        is_single &= not isinstance(node.type, TupleOf) or node.name == "only"
        return items.arguments[0] if is_single else node
    return node
