"""The step `match`, whose patterns are ordered so that each starts from a label that is bound."""

from dataclasses import replace
from typing import Any

from longtail.graph.query import plan
from longtail.graph.query.gremlin.builder import BARRIERS, PlanBuilder, lowers
from longtail.graph.query.gremlin.parser import GremlinStep, Predicate, Traversal, steps_in
from longtail.graph.query.gremlin.steps.filters import anchor_labels
from longtail.graph.query.gremlin.steps.maps import record
from longtail.graph.query.gremlin.steps.patterns import lower_pattern
from longtail.graph.query.gremlin.steps.predicates import lower_predicate


@lowers("match")
def _match(builder: PlanBuilder, step: GremlinStep) -> None:
    if step.arguments and not isinstance(step.arguments[0], Traversal):
        lower_pattern(builder, step)
        return
    if builder.is_start:
        raise step.diagnostic("with traversals cannot start a traversal. Start with V().")
    for each in steps_in(step):
        builder.names(each, each.labels + (each.arguments if each.name == "as" else []))
        if each.name in ("match", "and", "or") and not all(
            t.steps for t in builder.traversals(each, least=1)
        ):
            raise each.diagnostic("has an empty pattern.")
    if len(patterns := _flatten(step.arguments)) > plan.MOST_HOPS:
        raise step.diagnostic(f"may have at most {plan.MOST_HOPS} patterns.")
    starts, ends = ([name for each in patterns for name in part(each)] for part in (_needs, _binds))
    if not {*starts} & builder.traverser.labels.keys():
        firsts = [_start_label(each) for each in patterns]
        roots = [name for name in starts if name not in ends and name in firsts]
        builder.label([next(filter(lambda name: _solves(name, patterns), [*roots, *starts]), "")])
    _solve(builder, step, patterns)
    labels = builder.traverser.labels
    bound = {name: labels[name] for name in [*starts, *ends] if name in labels}
    builder.advance(record(builder, bound))


def _flatten(patterns: list[Traversal]) -> list[Traversal]:
    """Replace each `and(a, b)` among the patterns with its parts."""
    return [
        part
        for each in patterns
        for part in (_flatten(each.steps[0].arguments) if _only_step(each) == "and" else [each])
    ]


def _only_step(pattern: Traversal) -> str:
    """Return the name of a pattern's step if it has just one, or else an empty text."""
    return pattern.steps[0].name if len(pattern.steps) == 1 else ""


def _start_label(pattern: Traversal) -> Any:
    """Return the label of the `as` that a pattern starts with, or None."""
    first = pattern.steps[0]
    return first.arguments[0] if first.name == "as" and first.arguments else None


def _binds(pattern: Traversal) -> list[Any]:
    """Return the labels that a pattern gives: on its way, and at its end."""
    if _only_step(pattern) == "or":
        return [name for each in _flatten(pattern.steps[0].arguments) for name in _binds(each)]
    return [name for step in pattern.steps for name in step.labels] if _start_label(pattern) else []


def _needs(pattern: Traversal) -> list[Any]:
    """Return the labels that must be bound before a pattern is taken. The first is its start."""
    if _only_step(pattern) == "or":
        parts = _flatten(pattern.steps[0].arguments)
        return [
            name
            for each in parts
            for name in _needs(each)
            if name not in _binds(pattern) or each is parts[0]
        ]
    if _start_label(pattern):
        needed, own = [_start_label(pattern)], list[Any]()
        for step in pattern.steps:
            if step.name == "where":
                # The labels after a test are not what it reads, but where the pattern has got to.
                read = _needs(Traversal([replace(step, labels=[])]))
                needed += [name for name in read if name not in own]
            own += step.labels
        return needed
    names = []
    for step in steps_in(pattern):
        names += step.labels + (
            _label_arguments(step.arguments) if step.name in ("as", "where") else []
        )
    return names


def _mentions(pattern: Traversal) -> set[str]:
    """Return the labels that a pattern may read anywhere inside it, also with `select`."""
    readers = (each for each in steps_in(pattern) if each.name in ("select", "where", "dedup"))
    return {name for each in readers for name in _label_arguments(each.arguments)}


def _label_arguments(arguments: list[Any]) -> list[str]:
    """Return the texts among arguments, also inside predicates."""
    predicates = [each for each in arguments if isinstance(each, Predicate)]
    inner = [name for each in predicates for name in _label_arguments(each.arguments)]
    return [each for each in arguments if type(each) is str] + inner


def _solves(start: str, patterns: list[Traversal]) -> bool:
    """Whether every pattern can be reached if the incoming traverser gets the label `start`."""
    bound = {start}
    for _ in patterns:
        bound.update(
            [name for each in patterns if {*_needs(each)[:1]} <= bound for name in _binds(each)]
        )
    return all({*_needs(each)[:1]} <= bound for each in patterns)


def _solve(builder: PlanBuilder, step: GremlinStep, patterns: list[Traversal]) -> None:
    """Lower the patterns in an order that works.

    One that reads another's label waits for it. Those that only test go first, to prune early.
    """
    while patterns:
        labels = builder.traverser.labels.keys()
        bound = labels | builder.shared.effects.keys()
        ready = [each for each in patterns if {*_needs(each)} <= bound]
        ready = [each for each in ready if _start_label(each) in (None, *labels)]
        if not ready:
            raise step.diagnostic("has a pattern that does not start from a label that is bound.")
        unbound = {name for each in patterns for name in _binds(each)} - labels
        pattern = min(
            ready,
            key=lambda e: (
                bool(_mentions(e) & unbound - {*_binds(e)}),
                bool({*_binds(e)} - labels),
            ),
        )
        patterns = [each for each in patterns if each is not pattern]
        if _only_step(pattern) == "or":
            branches = [builder.branch() for _ in pattern.steps[0].arguments]
            for branch, part in zip(branches, pattern.steps[0].arguments, strict=True):
                _solve(branch, step, _flatten([part]))
            builder.steps.append(plan.Union(builder.join(branches)))
        elif _start_label(pattern):
            _bind(builder, step, pattern)
        elif _only_step(pattern) in ("where", "not"):
            builder.lower(anchor_labels(pattern))
        else:
            raise step.diagnostic("needs each pattern to start with as().")


def _bind(builder: PlanBuilder, step: GremlinStep, pattern: Traversal) -> None:
    """Lower one pattern from its start. Its end binds a new label, or must equal a bound one."""
    before, (_, *steps) = builder.traverser, pattern.steps
    inner, unlabelled = builder.branch(before.labels[_start_label(pattern)]), []
    for each in steps[:-1]:
        # A label on the way that is already bound must be met there, as at the end.
        old = [name for name in builder.names(step, each.labels) if name in before.labels]
        unlabelled.append(replace(each, labels=[name for name in each.labels if name not in old]))
        unlabelled += [GremlinStep("where", [Predicate("eq", [name])], each.at) for name in old]
    inner.lower(Traversal([*unlabelled, *(replace(last, labels=[]) for last in steps[-1:])]))
    is_apart = any(each.has(kind) for each in inner.steps for kind in BARRIERS)
    builder.steps += [plan.Apply((tuple(inner.steps),))] if is_apart else inner.steps
    labels = {**inner.traverser.labels, **before.labels}
    builder.update(current=inner.current, labels=labels, trail=None, other_end=None, ends=())
    for name in builder.names(step, pattern.steps[-1].labels):
        if name in before.labels:
            is_same, operand = Predicate("eq", [name]), before.labels.__getitem__
            builder.filter(lower_predicate(builder, step, is_same, inner.current, operand))
        else:
            builder.label([name])
