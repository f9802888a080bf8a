"""Faster ways to the end of a relaxation: a loop that only lowers, or only raises, one attribute.

If what a vertex sends never gets worse as its value gets better, such a loop ends in the same state
in whatever order the vertices send. So a better order may be chosen, or the end found otherwise.

A loop that keeps records (see `relaxations`) is then *replayed*: it runs as it is written, but
without the messages that cannot lead to a final value. Each vertex gets that value in the same
round and from the same senders as it would have, so the records are the same. And it changes about
once, so the replay costs as much as one breadth-first search.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, cast

from longtail.graph.flash import ir, walking
from longtail.graph.flash.compiler.inference import values
from longtail.graph.flash.compiler.rewrites import priorities
from longtail.graph.flash.compiler.rewrites.loops import with_plain_test
from longtail.graph.flash.compiler.rewrites.plan import OperatorPlan, has_filter
from longtail.graph.flash.compiler.rewrites.relaxations import (
    Candidate,
    Relaxation,
    candidate,
    relaxation,
)
from longtail.graph.flash.compiler.rewrites.rounds import Obstacle
from longtail.graph.flash.types import FLOAT, INT, VERTEX

_ME, _EVERY = ir.Me(VERTEX), ir.Every(VERTEX)
_VERTICES = ir.Call(INT, "rows", (ir.null(VERTEX),))

#: From a loop, what it does, and the statements before it, to what replaces it.
_Change = Callable[[Candidate, Relaxation, ir.Body], ir.Body]


def union_find(plan: OperatorPlan) -> None:
    """Replace a loop that spreads the best label by union-find, which takes one round.

        before:  while (A.size > 0) A = A.push(both, x, m = min(x)).filter(m < x).local(x = m);
        after:   root = each vertex's component; best = min of x by root; x = root.best

    Over symmetric edges the loop gives each component its best label, provided that every vertex
    sends at first. Where that cannot be seen in the program, it is tested as it runs, and the loop
    is kept. A replay starts from just the vertices that have their component's best label.
    """

    def changed(found: Candidate, proved: Relaxation, before: ir.Body) -> ir.Body:
        route, label, at, active = found.route, ir.get(found.column), found.push.at, proved.active
        is_own = isinstance(route, ir.Neighbours) and route.owner == _ME
        if not is_own or (plan.directed and cast(ir.Neighbours, route).direction != "both"):
            raise Obstacle(at, "the route must be every edge in both directions, as `both` is")
        if proved.limits:
            raise Obstacle(proved.limits[0], "this keeps the label from some vertices")
        fold = found.messages.ranking.fold
        are_ids = _starts_from_ids(before, found.column, active)
        is_root = are_ids and fold == "min" and not proved.records
        # Partitions meet at their ghosts, and could not read a label at a distant root.
        if plan.is_partitioned and not (is_root and plan.has_ghosts):
            return (found.loop,)
        plan.note("union-find", f"{found.column.name} is the {fold} of each component")
        emptying = ir.Pass(ir.new_set(VERTEX), (ir.Keep(active),))
        if is_root:
            return ir.Roots(found.column), emptying
        whole, final = _best_of_components(found)
        if proved.records:
            plan.note("union-find", "the rounds are replayed from the vertices with that label")
            starting = ir.Pass(_EVERY, (ir.Filter(ir.test("==", label, final)), ir.Keep(active)))
            replay = (starting, found.loop)
            whole += _undone_if_cut_short(replay, found.loop, active) if proved.exits else replay
        else:
            whole += (ir.Pass(_EVERY, (ir.Assign(found.column, final),)), emptying)
        # Every vertex must send at first, and none may hold a null that it would keep.
        if are_ids:
            return whole  # With no loop to fall back on, no index of the edges is built.
        if proved.fills_null and not proved.records:
            return (ir.If(ir.test("==", ir.get(active), _VERTICES), whole, (found.loop,)),)
        total = ir.Global("labelled", INT)
        counting = ir.Pass(active, (ir.Total(total, "sum", values.fold("count", label, at)),))
        return counting, ir.If(ir.test("==", ir.get(total), _VERTICES), whole, (found.loop,))

    _change_loops(plan, "union-find", lambda key, column: key == ir.get(column), changed)


def _best_of_components(found: Candidate) -> tuple[ir.Body, ir.Expression]:
    """The steps that find each component's best label, and then how a vertex reads its own."""
    label, fold = ir.get(found.column), found.messages.ranking.fold
    root, best = ir.Column("root", VERTEX, VERTEX), ir.Column("best", label.type, VERTEX)
    mailbox = ir.Mailbox("best", label.type, VERTEX, (fold,))
    to_root = replace(found.push, place=mailbox, route=values.as_list(ir.get(root)), payload=label)
    steps = (
        ir.Roots(root),
        ir.Pass(_EVERY, (to_root,)),
        ir.Pass(mailbox, (ir.Assign(best, ir.Incoming(label.type, mailbox, fold)),)),
    )
    return steps, ir.Read(label.type, best, ir.get(root))


def _undone_if_cut_short(replay: ir.Body, loop: ir.While, active: ir.Set) -> ir.Body:
    """A replay is right only if it gets to the end. If not, the loop is run again as written."""
    written = dict.fromkeys(getattr(node, "place", None) for node in walking.walk(loop))
    copies = {
        place: ir.Column("first", place.type, VERTEX)
        if isinstance(place, ir.Column)
        else ir.Global("first", place.type)
        for place in written
        if isinstance(place, ir.Column | ir.Global)
    }

    def copied(pairs: Iterable[tuple[Any, Any]], *more: ir.Statement) -> ir.Body:
        steps = [ir.Assign(new, ir.get(old)) for old, new in pairs]
        of_rows = tuple(each for each in steps if isinstance(each.place, ir.Column))
        return ir.Pass(_EVERY, of_rows + more), *(each for each in steps if each not in of_rows)

    again = *copied(zip(copies.values(), copies, strict=True), ir.Keep(active)), loop
    is_cut_short = ir.test("<", values.integer(0), ir.get(active))
    return *copied(copies.items()), *replay, ir.If(is_cut_short, again)


def _starts_from_ids(before: ir.Body, column: ir.Column, active: ir.Set) -> bool:
    """Whether these statements leave every vertex active, and labelled with its id."""
    wanted: dict[ir.Place, ir.Statement] = {column: ir.Assign(column, _ME), active: ir.Keep(active)}
    for step in reversed(before):
        is_whole = isinstance(step, ir.Pass) and step.source == _EVERY and not has_filter(step.body)
        for node in reversed(cast(ir.Pass, step).body) if is_whole else [step]:
            if any(node != wanted.pop(place) for place in walking.writes(node) & wanted.keys()):
                return False
        if not wanted:
            return True
    return False


def priority_order(plan: OperatorPlan) -> None:
    """Let the vertices with the best values send first, as Dijkstra's method does."""

    def changed(found: Candidate, proved: Relaxation, _: ir.Body) -> ir.Body:
        steps = priorities.ordered(plan, found, proved)
        plan.note("priority order", f"vertices send in order of {found.column.name}")
        if proved.records:
            plan.note("priority order", "the rounds are replayed along the best paths")
        return steps

    def is_weighed(key: ir.Expression, column: ir.Column) -> bool:
        """A key that is the same along every edge is in order already."""
        return column.type in (INT, FLOAT) and bool(walking.free_variables(key))

    _change_loops(plan, "priority order", is_weighed, changed)


def _change_loops(
    plan: OperatorPlan,
    rewrite: str,
    suits: Callable[[ir.Expression, ir.Column], bool],
    change: _Change,
) -> None:
    """Offer `change` each relaxation whose key suits it, and note the near misses."""
    plan.body = walking.with_bodies(plan.body, lambda b: walking.with_parts(b, with_plain_test))
    reads = Counter(map(walking.place_read, walking.walk(plan.body)))

    def changed(loop: ir.While, before: ir.Body) -> ir.Body:
        found = candidate(loop)
        if not (found and suits(found.messages.key, found.column)):
            return (loop,)
        inside = Counter(map(walking.place_read, walking.walk(loop)))

        def is_read_elsewhere(place: Any) -> bool:
            return place in plan.lasting or reads[place] > inside[place]

        try:
            proved = relaxation(found, is_read_elsewhere)
            if found.sending.source != _EVERY:
                return change(found, proved, before)
            # All send in every round, but after the first, only those that changed have news.
            start, sending = ir.Pass(_EVERY, (ir.Keep(proved.active),)), found.sending
            few = replace(sending, source=proved.active)
            body = tuple(few if step is sending else step for step in loop.body)
            found = found._replace(loop=replace(loop, body=body), sending=few)
            steps = start, *change(found, proved, (*before, start))
            return steps if loop.at_least_once else (ir.If(loop.condition, steps),)
        except Obstacle as obstacle:
            plan.note_obstacle(rewrite, obstacle.at or loop.at or found.push.at, obstacle.reason)
            return (loop,)

    def in_body(body: ir.Body) -> ir.Body:
        done: list[ir.Statement] = []
        for step in body:
            done += changed(step, tuple(done)) if isinstance(step, ir.While) else [step]
        return tuple(done)

    plan.body = walking.with_bodies(plan.body, in_body)
