"""The plan's optimizer: it fuses patterns, and prunes what no later step reads.

It goes through the steps from last to first, carrying a `_Demand`: what the rest of the plan needs
of the rows. A value that is not demanded is never computed. Each `Match` is told the demand on it,
so that it can count or skip the variables that nobody reads, instead of listing them.

    Match (a)-->(b)                    Match (a)-->(b), (b)-->(c) where b.age > 40,
    Filter b.age > 40          =>        keeping only a, and ignoring duplicates
    Match (b)-->(c)                    Distinct a
    Let n = c.name
    Distinct a

The results never change. A step that is not `is_pure` is never dropped, and gets all its rows.
"""

from dataclasses import replace
from typing import Any, NamedTuple

from longtail.graph.query import plan
from longtail.graph.query.plan import Expression, Names, Steps
from longtail.graph.query.plan.streaming import add_streams, enough

#: Folds whose result does not depend on how often a row comes.
_DUPLICATE_INSENSITIVE = ("min", "max", "exists", "first")
#: Patterns are fused only up to this size, since the time to plan one grows quickly with it.
_MOST_HOPS = 30


class _Demand(NamedTuple):
    """What the later steps need of a step's rows."""

    #: The variables that they read.
    names: Names
    #: Whether repeats of a row make no difference.
    is_set: bool = False
    #: How many rows they read at most, if there is a limit.
    most: Expression | None = None


def optimize(query: plan.Query) -> plan.Query:
    """Fuse and prune a plan. It takes two rounds: dropping a step can let more patterns fuse."""
    plan.check_size([*query.steps, *(each for _, each in query.memories)])
    steps, need = query.steps, _Demand(frozenset(name for _, name in query.columns))
    for _ in range(2):
        steps = _prune_steps(steps, need)[0]
    memories = tuple((key, _prune_subqueries(each)[0]) for key, each in query.memories)
    return query._replace(steps=add_streams(steps), memories=add_streams(memories))


def _prune_steps(steps: Steps, need: _Demand) -> tuple[Steps, _Demand]:
    """Prune steps for a demand on their output. Also return their demand on their input."""
    kept: list[plan.PlanStep] = []
    for step in reversed(_fuse_patterns(steps)):
        changed, earlier = _prune_step(step, need)
        if changed is not None:
            kept += [plan.Keep(need.names), changed]
        need = earlier if changed is None or changed.is_pure else _Demand(earlier.names)
    return (plan.Keep(need.names), *reversed(kept)), need


def _fuse_patterns(steps: Steps) -> list[plan.PlanStep]:
    """Merge each `Filter` or `Match` that directly follows a `Match` into that one.

    A `Slice` also moves ahead of a `Let`, which then computes nothing for the rows that it drops.
    """
    joined: list[plan.PlanStep] = []
    for step in steps:
        last = joined[-1] if joined else None
        if isinstance(step, plan.Keep):
            continue
        if isinstance(last, plan.Match) and isinstance(step, plan.Filter) and step.is_pure:
            joined[-1] = replace(last, conditions=last.conditions + plan.conjuncts(step.condition))
        elif type(last) is plan.Match and type(step) is plan.Match and _can_fuse(last, step):
            joined[-1] = plan.Match(
                tuple(dict.fromkeys(last.vertices + step.vertices)),
                last.hops + step.hops,
                last.conditions + step.conditions,
                last.bound | (step.bound - last.names),
            )
        elif isinstance(last, plan.Let) and isinstance(step, plan.Slice) and _may_wait(last, step):
            joined.insert(len(joined) - (not step.reads), step)
        else:
            joined.append(step)
    return joined


def _may_wait(values: plan.Let, step: plan.Slice) -> bool:
    """Whether to compute values after a slice. If it left no rows, they would have no types.

    That is risked only for paths, which are costly.
    """
    match step:
        case plan.Slice(plan.Literal(0), plan.Literal(int(count))) if count > 0:
            return values.is_pure
    return values.is_pure and values.has("path")


def _can_fuse(first: plan.Match, second: plan.Match) -> bool:
    """Whether the result is small, and has no path whose conditions or length would change."""
    hops, vertices = first.hops + second.hops, {*first.vertices, *second.vertices}
    is_small = len(hops) <= _MOST_HOPS and len(vertices) <= 2 * _MOST_HOPS
    return is_small and not any(hop.each or hop.shortest or hop.unit for hop in hops)


def _prune_subqueries(tree: Any) -> tuple[Any, Names]:
    """Prune the subqueries in an expression. Also return the variables that it then reads."""
    names: set[str] = set()

    def changed(node: Any) -> Any:
        if isinstance(node, plan.Variable):
            names.add(node.name)
        if not isinstance(node, plan.Subquery):
            return plan.with_parts(node, changed)
        fold, read = _prune_subqueries(node.fold)
        most = plan.Literal(1) if fold.name == "exists" and _may_be_long(node.steps) else None
        steps, need = _prune_steps(node.steps, _Demand(read, _ignores_duplicates(fold), most))
        names.update(need.names)
        return plan.Subquery(steps, fold)

    return changed(tree), frozenset(names)


def _may_be_long(steps: Steps) -> bool:
    """Whether the search for one match of these steps' patterns is worth doing depth first.

    A few single edges are quicker in one FLASH program, which stops at the first match itself.
    """
    patterns = [each for each in steps if isinstance(each, plan.Match)]
    hops = [hop for each in patterns for hop in each.hops]
    tests = [test for each in patterns for test in each.conditions]
    is_plain = all(len(test.reads) < 2 for test in tests)
    return any(hop.lengths for hop in hops) or len(hops) > (4 if is_plain else 2)


def _ignores_duplicates(fold: plan.Fold) -> bool:
    """Whether repeating a row cannot change this aggregate."""
    return (fold.is_distinct or fold.name in _DUPLICATE_INSENSITIVE) and fold.is_pure


def _prune_step(step: plan.PlanStep, need: _Demand) -> tuple[plan.PlanStep | None, _Demand]:
    """Prune one step, to None if nothing needs it. Also return its demand on its input."""
    match step:
        case plan.Let(values):
            values = tuple((k, each) for k, each in values if k in need.names or not each.is_pure)
            values, read = _prune_subqueries(values)
            names = (need.names - {name for name, _ in values}) | read
            return plan.Let(values) if values else None, need._replace(names=names)
        case plan.Union(branches) | plan.Apply(branches):
            inner = _Demand(need.names, need.is_set)
            found = [_prune_steps(branch, inner) for branch in branches]
            names = frozenset(name for _, each in found for name in each.names)
            if isinstance(step, plan.Apply):
                is_set, names = need.is_set, names | need.names
            else:
                is_set = all(each.is_set for _, each in found)
            branches = tuple(steps for steps, _ in found)
            return replace(step, branches=branches), _Demand(names, is_set)
        case plan.Repeat():
            return _prune_loop(step, need)
        case plan.Attempt():
            steps, inner = _prune_steps(step.steps, _Demand(need.names))
            return replace(step, steps=steps), _Demand(need.names | inner.names)
        case plan.Merge():
            return _prune_merge(step, need)
        case plan.Aggregate(keys, folds, within):
            folds, read = _prune_subqueries(
                tuple(each for each in folds if each[0] in need.names or not each[1].is_pure)
            )
            steps, inner = _prune_steps(
                within, _Demand(read, all(_ignores_duplicates(each) for _, each in folds))
            )
            names = inner.names | (need.names - {name for name, _ in folds}) | set(keys)
            return plan.Aggregate(keys, folds, within and steps), _Demand(names, inner.is_set)
    step, read = _prune_subqueries(step)
    match step:
        case plan.Match():
            names = ((need.names | read) - step.names) | step.bound
            step = replace(step, keep=need.names, is_set=need.is_set, most=need.most)
            return _unify_vertices(step), _Demand(names, need.is_set)
        case plan.Shortest():
            names = ((need.names | read) - step.names) | step.bound
            return replace(step, most=need.most), _Demand(names, need.is_set)
        case plan.Order():
            return replace(step, most=need.most), _Demand(need.names | read, need.is_set)
        case plan.Slice(skip, limit, False) if limit is not None:
            return step, _Demand(need.names | read, most=enough(skip, limit))
        case plan.Remember(_, remembered):
            read |= set(remembered)
        case plan.Invoke(outputs=outputs):
            kept = tuple(each for each in outputs if each[1] in need.names)
            step = replace(step, outputs=kept, most=need.most)
            return step, _Demand((need.names - {name for _, name in outputs}) | read)
    defined = {step.name} if isinstance(step, plan.Unwind | plan.Create) else set()
    is_set = isinstance(step, plan.Distinct) or (need.is_set and not isinstance(step, plan.Slice))
    return step, _Demand((need.names - defined) | read, is_set)


def _unify_vertices(step: plan.Match) -> plan.Match:
    """Replace a vertex that only has to equal another by that other, which closes a cycle.

        Match (a)-->(b), (b)-->(c) where a = c    =>    Match (a)-->(b), (b)-->(a)

    The vertex that goes must not be bound already, nor read by anything else.
    """
    for at, condition in enumerate(step.conditions):
        match condition:
            case plan.Call("=", (plan.Variable(one), plan.Variable(other))) if one != other:
                rest = step.conditions[:at] + step.conditions[at + 1 :]
                tests = (*rest, *(each for hop in step.hops for each in hop.each))
                spare = {one, other}.difference(step.keep, step.bound, *(e.reads for e in tests))
                if spare and {one, other} <= {*step.vertices}:
                    new = {(old := min(spare)): min({one, other} - {old})}
                    hops = tuple(
                        replace(h, left=new.get(h.left, h.left), right=new.get(h.right, h.right))
                        for h in step.hops
                    )
                    vertices = tuple(name for name in step.vertices if name != old)
                    step = replace(step, vertices=vertices, hops=hops, conditions=rest)
                    return _unify_vertices(step)
    return step


def _prune_loop(step: plan.Repeat, need: _Demand) -> tuple[plan.PlanStep, _Demand]:
    """A body's output is its own next input, so widen the demand until it stops changing."""
    (until, emit), read = _prune_subqueries((step.until, step.emit))
    inner = _Demand(need.names | read | {step.counter}, need.is_set)
    while True:
        body, before = _prune_steps(step.body, inner)
        wider = _Demand(inner.names | before.names, inner.is_set and before.is_set)
        if wider == inner:
            return replace(step, body=body, until=until, emit=emit, most=need.most), inner
        inner = wider


def _prune_merge(step: plan.Merge, need: _Demand) -> tuple[plan.PlanStep, _Demand]:
    on_found, after = _prune_steps(step.on_found, _Demand(need.names))
    found, one = _prune_steps(step.found, _Demand(after.names))
    made, other = _prune_steps(step.made, _Demand(need.names))
    key, read = _prune_subqueries(step.key)
    names = need.names | after.names | one.names | other.names | read
    return plan.Merge(found, made, on_found, key), _Demand(names)
