"""Recognising a relaxation: a loop that only lowers, or only raises, one attribute.

    while (A.size > 0) A = A.push(route, key, m = min(bag)).filter(m < x).local(x = m);

It may also *keep records*: count its rounds, or whenever a vertex changes, overwrite other
attributes with something of the best message, such as its sender. These depend on the order of the
rounds, but only on the round in which each vertex changes for the last time.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from longtail.graph.diagnostics import Position
from longtail.graph.flash import ir, walking
from longtail.graph.flash.compiler.rewrites.messages import Messages, evaluate
from longtail.graph.flash.compiler.rewrites.plan import push_of
from longtail.graph.flash.compiler.rewrites.rounds import (
    Guard,
    Obstacle,
    Round,
    all_of,
    position_of,
)
from longtail.graph.flash.types import VERTEX
from longtail.graph.flash.walking import operands

_EVERY = ir.Every(VERTEX)


class Candidate(NamedTuple):
    """A loop in which vertices take the best of some messages that depend on what they take."""

    loop: ir.While
    sending: ir.Pass
    push: ir.Push
    #: What a round does to a sender and to a target, and the loop's other statements.
    sender: Round
    target: Round
    others: ir.Body
    #: What a vertex must meet to send, and where it sends what.
    sends: Guard
    route: ir.Expression
    payload: ir.Expression
    messages: Messages
    column: ir.Column


class Relaxation(NamedTuple):
    """What a candidate proves to do."""

    active: ir.Set
    #: Whether a vertex takes the key `messages.best`.
    takes: ir.Expression
    #: Those of its conditions, and of the senders', that hold some vertices back.
    limits: list[Position | None]
    #: Whether a vertex whose value is null takes any key.
    fills_null: bool
    #: Where each record is kept.
    records: list[Position | None]
    #: Where its counters may end it while vertices still change.
    exits: list[Position | None]


def candidate(loop: ir.While) -> Candidate | None:
    """Take a loop apart, if it is at all like a relaxation."""
    sending = next((s for s in loop.body if isinstance(s, ir.Pass) and push_of(s)), None)
    push = sending and push_of(sending)
    if not (sending and push and sending.source.domain == push.target.type == VERTEX):
        return None
    sender, target, others = Round(), Round(), []
    target.kept[push.place] = ()
    try:
        sends = sender.run(sending.body[:-1])
        route, payload = (sender.resolved(each, sends) for each in (push.route, push.payload))
        for step in (each for each in loop.body if each is not sending):
            if isinstance(step, ir.Pass) and step.source in target.kept:
                target.run(step.body, target.kept[step.source])
            else:
                others.append(step)
    except Obstacle:
        return None
    if not (messages := Messages.of(payload, tuple(target.positions))):
        return None
    relaxed = [each.place for each in target.writes if each.place in walking.reads(messages.key)]
    if not relaxed or relaxed[0].type != messages.key.type:
        return None
    assert isinstance(relaxed[0], ir.Column)
    parts = sender, target, tuple(others), sends, route, payload, messages, relaxed[0]
    return Candidate(loop, sending, push, *parts)


def relaxation(found: Candidate, is_read_elsewhere: Callable[[Any], bool]) -> Relaxation:
    """Check that a candidate is a relaxation, or raise the `Obstacle`."""
    loop, target, messages = found.loop, found.target, found.messages
    of_vertices = _of_vertices(loop)
    tests = operands(loop.condition, "and") or (loop.condition,)
    of_counters = [each for each in tests if not walking.reads(each) & of_vertices]
    active = walking.tested_set(all_of(tuple(each for each in tests if each not in of_counters)))
    if loop.before or active not in target.kept or found.sending.source not in (active, _EVERY):
        raise Obstacle(loop.at, "the loop must go on for just as long as a vertex has changed")
    assert active is not None
    if obstacle := found.sender.obstacle or target.obstacle:
        raise obstacle
    _check_others(found)
    exits = [loop.at for _ in of_counters]
    exits += [position_of(each) for each in found.others if walking.has(each, ir.Jump)]
    if exits and walking.has(loop, ir.Print):
        raise Obstacle(exits[0], "a loop that prints must not end while vertices change")
    changing, changes = walking.writes(loop), target.kept[active]
    _check_senders(found, changing)
    limits = [each for each in changes if _is_limit(found, each, messages.best, changing)]
    outcomes = _Outcomes(found, limits)
    taken = outcomes.of_guard(changes)
    if taken is None or not outcomes.is_improvement(taken):
        unclear = (each for each in changes[::-1] if outcomes.of_guard((each,)) is None)
        at = target.positions.get(next(unclear, changes[-1] if changes else ir.TRUE))
        raise Obstacle(at, "just the vertices that get a better value must take it, and go on")
    if found.sending.source == _EVERY and taken[-1]:
        raise Obstacle(found.push.at, "vertices that have no value yet send null, which is taken")
    used = walking.reads((found.payload, *target.positions, *(w.value for w in target.writes)))
    for place in {*found.sender.kept, *target.kept} - {active, found.push.place}:
        if isinstance(place, ir.Set) and is_read_elsewhere(place):
            raise Obstacle(
                found.push.at, f"the set {place.name} of the last round is used after the loop"
            )
    for write in found.sender.writes:
        if write.place in used or is_read_elsewhere(write.place):
            raise Obstacle(write.at, f"{write.place.name} depends on how often a vertex sent")
    records = [*exits, *map(position_of, found.others)]
    for write in target.writes:
        name, is_relaxed = write.place.name, write.place is found.column
        if not (write.place in used or is_relaxed or is_read_elsewhere(write.place)):
            continue
        if set(limits) - set(write.guard):
            raise Obstacle(write.at, f"{name} is also assigned where a filter holds a vertex back")
        if not is_relaxed:
            if outcomes.of_guard(write.guard) != taken:
                raise Obstacle(write.at, f"{name} is not assigned just when {found.column.name} is")
            _check_record(found, write.value, write.at, name)
            records.append(write.at)
    positions = [target.positions[each] for each in limits]
    positions += [found.sender.positions[each] for each in found.sends]
    takes = messages.abstracted(all_of(changes))
    return Relaxation(
        active, takes, positions, fills_null=all(taken[-3:-1]), records=records, exits=exits
    )


class _Outcomes:
    """What a target does with each sample of a value and a key, if no limit holds it back."""

    def __init__(self, found: Candidate, limits: list[ir.Expression]) -> None:
        self._found, self._limits = found, dict.fromkeys(limits, ir.TRUE)
        self._samples = found.messages.samples()

    def of_guard(self, guard: Guard) -> list[bool] | None:
        found = self._of(all_of(guard))
        return found and [bool(each) for each in found]

    def is_improvement(self, taken: list[bool]) -> bool:
        """Whether it goes on just if the key is better, and its value is then the better one."""
        pairs = list(zip(self._samples, taken, strict=True))
        if any(is_better not in (None, is_taken) for (_, _, is_better), is_taken in pairs):
            return False
        expected = [key if is_taken else value for (value, key, _), is_taken in pairs]
        return self._of(self._found.target.value_of(self._found.column, ())) == expected

    def _of(self, node: ir.Expression) -> list[Any] | None:
        """The value for each sample, or None if the node does more than compare and choose."""
        messages, own = self._found.messages, ir.get(self._found.column)
        node = messages.abstracted(walking.substitute(node, self._limits))
        try:
            return [
                evaluate(node, {own: value, messages.best: key}) for value, key, _ in self._samples
            ]
        except LookupError:
            return None


def _is_limit(found: Candidate, holds: ir.Expression, own: ir.Expression, changing: Any) -> bool:
    """Whether a condition is the same in every round, or only asks that `own` be good enough."""
    holds = found.messages.abstracted(holds)
    sides = operands(holds, "<", "<=")[:: 1 if found.messages.ranking.fold == "min" else -1]
    fixed = sides[1] if sides[:1] == (own,) else holds
    return not walking.reads(fixed) & changing and not walking.free_variables(fixed)


def _check_senders(found: Candidate, changing: set[Any]) -> None:
    """A better value must never make a vertex send less."""
    own, at = ir.get(found.column), found.push.at
    for holds in found.sends:
        is_present = holds == ir.test("not", ir.test("is_null", own))
        if not (is_present or _is_limit(found, holds, own, changing)):
            raise Obstacle(
                found.sender.positions[holds], "who may send changes from round to round"
            )
    if walking.reads(found.route) & changing:
        raise Obstacle(at, "the route changes from round to round")
    if walking.reads(found.messages.key) & changing != {found.column}:
        raise Obstacle(at, f"what is sent changes with more than {found.column.name}")
    sets = {each for each in walking.reads(found.payload) if isinstance(each, ir.Set)}
    if (walking.remote_reads(found.payload) | sets) & changing:
        raise Obstacle(at, "what is sent depends on how far other vertices have come")


def _of_vertices(loop: ir.While) -> set[Any]:
    """The sets and attributes that a loop changes."""
    return {each for each in walking.writes(loop) if isinstance(each, ir.Column | ir.Set)}


def _check_others(found: Candidate) -> None:
    """The loop's own statements may count and print, but not look at its vertices."""
    of_vertices = _of_vertices(found.loop)
    for node in walking.walk(found.loop):
        if walking.is_call(node, "random"):
            raise Obstacle(found.loop.at, "the loop draws random numbers")
    for step in found.others:
        steps = [each for each in walking.walk(step) if isinstance(each, ir.Superstep | ir.At)]
        if not all(isinstance(each, ir.Print) for each in steps):
            raise Obstacle(position_of(step), "this runs on the vertices in every round")
        if any(isinstance(each, ir.Jump) and each.word != "break" for each in walking.walk(step)):
            raise Obstacle(position_of(step), "this may skip a part of a round")
        if seen := walking.reads(step) & of_vertices:
            name = min(each.name for each in seen) or "a set"
            raise Obstacle(position_of(step), f"this looks at {name} in every round")


def _check_record(found: Candidate, value: ir.Expression, at: Position | None, name: str) -> None:
    """A record must not depend on earlier rounds, nor on messages that were not the best."""
    if walking.has(found.messages.abstracted(value), ir.Incoming):
        raise Obstacle(at, f"{name} depends on messages other than the best")
    if earlier := walking.reads(value) & _of_vertices(found.loop):
        other = min(each.name for each in earlier) or "a set"
        held = "its own value" if other == name else f"what {other} held"
        raise Obstacle(at, f"{name} depends on {held} in earlier rounds")
