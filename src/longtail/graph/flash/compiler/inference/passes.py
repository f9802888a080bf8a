"""Making passes over a set's rows: the parts from which its operators are built."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from longtail.graph.diagnostics import Diagnostic, Position, Syntax
from longtail.graph.flash import ir, walking
from longtail.graph.flash.compiler.inference import names, values
from longtail.graph.flash.compiler.inference.context import Chain, Context, Scope
from longtail.graph.flash.ir import Expression
from longtail.graph.flash.types import INT, VERTEX, ListOf


def as_chain(context: Context, found: object, node: Syntax) -> Chain:
    """A value that must be a set. After a deferred error, `V` stands in for an unknown one."""
    if context.deferred and found == values.NULL:
        return Chain(ir.Every(VERTEX))
    if not isinstance(found, Chain):
        raise Diagnostic(node, "this should be a set, such as V.")
    return found


@contextmanager
def each_row(context: Context, scope: Scope, chain: Chain) -> Iterator[Scope]:
    """Make a pass of the statements that are added to `context.body` meanwhile."""
    inner = Scope(chain, {name: in_reach(value) for name, value in scope.names.items()})
    outer, context.earlier = context.earlier, dict(context.flow.holdings)
    outer_changes, context.changes = context.changes, set()
    outer_prints, context.prints = context.prints, []
    with context.collecting(in_pass=True) as body:
        yield inner
    prints, context.prints = tuple(context.prints), outer_prints
    context.earlier, context.changes = outer, outer_changes
    for state in inner.draws:
        # A row's numbers depend on the seed, its id and how many operators have drawn before.
        following = ir.Call(INT, "mixed", (ir.get(context.draws),) * 2)
        context.steps.append(ir.Assign(context.draws, following))
        context.steps.append(ir.Assign(own := ir.Global("seed", INT), ir.get(context.draws)))
        body.insert(0, ir.Assign(state, ir.Call(INT, "mixed", (ir.get(own), ir.Me(inner.domain)))))
    if prints:
        body.insert(0, ir.Assign(context.print_turn, values.integer(0)))
    if body:
        context.steps.append(ir.Pass(chain.source, tuple(body)))
    if prints:
        context.steps.append(ir.Print(None, prints))
    context.steps += context.after_pass
    context.after_pass.clear()


def size(chain: Chain) -> Expression:
    """The number of a set's members."""
    if isinstance(chain.source, ir.Every):
        return ir.Call(INT, "rows", (ir.null(chain.source.domain),))
    return ir.get(chain.source)


def filter_rows(
    context: Context,
    scope: Scope,
    chain: Chain,
    condition: Callable[[Scope], Expression],
    at: Position | None = None,
) -> Chain:
    """Add a pass that keeps the members for which the condition holds."""
    kept = ir.new_set(chain.source.domain)
    with each_row(context, scope, chain) as row:
        context.body += [ir.Filter(condition(row), at), ir.Keep(kept)]
    return chain._replace(source=kept)


def contains(context: Context, chain: Chain, row: Expression, at: Position) -> Expression:
    """Whether a row is in a set, in one step.

    A pass stamps the members with a number that was never used before, so nothing has to be
    cleared.
    """
    domain = chain.source.domain
    stamp, stamps = ir.Global("stamp", INT), ir.Column("stamp", INT, domain)
    last = ir.Call(INT, "max", (values.list_of([ir.get(stamp), values.integer(0)], at),))
    context.steps.append(ir.Assign(stamp, values.arithmetic("+", last, values.integer(1), at)))
    context.steps.append(ir.Pass(chain.source, (ir.Assign(stamps, ir.get(stamp)),)))
    row = values.expect(values.as_wanted(row, domain, at), at, domain)
    return ir.test("==", ir.Read(INT, stamps, row), ir.get(stamp))


def list_members(context: Context, chain: Chain, at: Position) -> Expression:
    """The list of a set's members, in its order."""
    if isinstance(chain.source, ir.Every) and not chain.position:
        numbers = ir.Call(ListOf(INT), "range", (values.integer(0), size(chain)))
        return values.each(numbers, lambda number: ir.Call(chain.source.domain, "same", (number,)))
    with each_row(context, Scope(), chain):
        return list_values(context, chain, ir.Me(chain.source.domain), at)


def list_values(context: Context, chain: Chain, value: Expression, at: Position) -> Expression:
    """The members' values, in the set's order. Each goes with a key, by which all are sorted."""
    if context.schema.is_raw:
        found = ir.Global("listed", values.as_list(value).type)
        context.body.append(ir.Total(found, "list", values.as_list(value)))
        return ir.get(found)
    key = ir.get(chain.position) if chain.position else ir.Me(chain.source.domain)

    def keyed(items: Expression) -> Expression:
        return values.each(
            values.indexes(items, at),
            lambda i: values.tuple_of([key, i, values.element(items, i)], at),
        )

    is_list = isinstance(value.type, ListOf)
    entry = values.tuple_of([key] if value == key else [key, value], at) if not is_list else None
    entries = values.as_list(entry or values.let(value, keyed))
    found = ir.Global("listed", entries.type)
    context.body.append(ir.Total(found, "list", entries))
    ordered = ir.Call(found.type, "sort", (ir.get(found),))
    plain = values.each(
        ordered, lambda entry: values.tuple_of(values.fields(entry)[(value != key) + is_list :], at)
    )
    result = ir.Global("list", plain.type)
    context.after_pass.append(ir.Assign(result, plain))
    return ir.get(result)


def in_reach(value: Any) -> Any:
    """A name's meaning inside another pass, which sees nothing of the row around it."""
    if isinstance(value, Expression):
        is_local = walking.free_variables(value) or walking.has(value, ir.Me | ir.Incoming)
        return names.OUT_OF_REACH if is_local else value
    return names.OUT_OF_REACH if isinstance(value, ir.Variable) else value
