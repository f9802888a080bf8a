"""A loop under a limit, which gives its rows turn by turn without holding all those of a turn.

It goes breadth first while that is cheap. From the last turn that it holds whole, the *base*, it
then goes depth first to each later turn in order, which is iterative deepening. On the way it skips
the rows that are too far from every exit to leave in that turn. That is IDA*, from Korf,
"Depth-first iterative-deepening: an optimal admissible tree search", 1985. Its heuristic is the
distance to the exits, which a breadth-first search finds backwards from them.
"""

from collections.abc import Generator, Iterator

from longtail.errors import TooLargeError
from longtail.graph.query.evaluate.context import QueryContext
from longtail.graph.query.execute.distances import Distances
from longtail.graph.query.execute.loops import check_terminates, end_turn, enter_loop, take_turn
from longtail.graph.query.execute.quotas import PART_BYTES, Quota, Splitter
from longtail.graph.query.plan.streaming import Search, is_rowwise
from longtail.graph.query.values.batches import RowBatch
from longtail.graph.query.values.columns import Broadcast, Elements
from longtail.graph.query.values.objects import Edge, Vertex

#: A turn takes about as long as this many rows do, however few it has.
_TURN_ROWS = 500
#: A turn's first part has this many rows, or more if most of what they lead to will be pruned.
_FIRST_PART, _FIRST_PRUNED = 4, 128
#: The base may take this share of the memory budget.
_BASE_SHARE = 1 / 8
#: A search gives up once it has gone through this many memory budgets of rows with no result.
_PATIENCE = 4


def search(step: Search, rows: RowBatch, quota: Quota, context: QueryContext) -> Iterator[RowBatch]:
    """Yield the rows that leave a loop, those of earlier turns first."""
    left, base = enter_loop(step, rows, context)
    yield from left
    yield from _Search(step, base, quota, context).results()


class _Search:
    """The state of one run of a loop."""

    def __init__(self, step: Search, base: RowBatch, quota: Quota, context: QueryContext) -> None:
        self._step, self._quota, self._context = step, quota, context
        #: The base, its turn, and the turn up to which all results have been given.
        self._base, self._level, self._done = base, 0, 0
        counts = context.graph.counts
        #: How many rows a turn is expected to make of one, and the work that a wider base may cost.
        self._fan_out, self._credit = counts[Edge] / max(counts[Vertex], 1), 0.0
        # Distances may cost a pass over all edges, so they wait until a turn costs a share of that.
        has_targets = any(each.targets for each in step.guide.exits)
        self._allowance = max(_TURN_ROWS, has_targets * counts[Edge] / 64)
        self._distances: dict[tuple[int, ...], Distances] = {}
        #: At the last result: the quota's progress, and the base's turn. The bytes made since.
        self._progress, self._level_then, self._spent = quota.progress, 0, 0

    def results(self) -> Iterator[RowBatch]:
        can_split = is_rowwise(self._step)
        while (goal := self._next_exit()) is not None:
            base = self._base = self._quota.sieve(self._base)
            if not base.count:
                return
            cost = base.count * self._fan_out
            fits = base.size * self._fan_out <= _BASE_SHARE * self._context.run.memory
            is_cheap = fits and cost <= self._allowance + self._credit
            may_deepen = can_split and not self._is_bounded()
            if is_cheap or not may_deepen:
                self._spend(may_deepen * (PART_BYTES + base.size))
                self._credit = max(self._credit - max(cost - self._allowance, 0), 0)
                yield from self._widen()
            elif (yield from self._deepen(goal)):
                self._done = goal
            else:
                return

    def _next_exit(self) -> int | None:
        """The next turn in which a row may leave, if there is one."""
        turns = [(max(each.first, self._done + 1), each.last) for each in self._step.guide.exits]
        return min((int(first) for first, last in turns if first <= last), default=None)

    def _is_bounded(self) -> bool:
        """Whether rows differ only in one element, so that a turn has at most a row for each."""
        varied = [each for each in self._base.columns.values() if not isinstance(each, Broadcast)]
        return self._base.origin_count == 1 and [type(each) for each in varied] == [Elements]

    def _widen(self) -> Iterator[RowBatch]:
        """Take the whole base through one turn."""
        check_terminates(self._step, self._level - self._level_then, self._base, self._context)
        left, going = take_turn(self._step, self._base, self._level, self._context)
        self._fan_out = max(going.count / self._base.count, 1)
        self._base, self._level = going, self._level + 1
        if self._level > self._done:
            self._done = self._level
            yield from left

    def _deepen(self, goal: int) -> Generator[RowBatch, None, bool]:
        """Yield the rows that leave in this turn. Return whether any may leave in a later one."""
        distances, step, context = self._distances_for(goal), self._step, self._context
        #: For each turn from the base's on, its parts that are still to be taken, and their bytes.
        waiting, splitters = list[tuple[Iterator[RowBatch], int]](), list[Splitter]()
        # A row that can reach none of this turn's exits may yet reach one that opens later.
        has_more = bool(distances) and any(goal < e.first <= e.last for e in step.guide.exits)

        def prune(rows: RowBatch, name: str, turn: int) -> RowBatch:
            nonlocal has_more
            if distances and rows.count:
                rows, may_arrive = distances.within(rows, name, goal - turn)
                has_more = has_more or may_arrive
            return rows

        def descend(rows: RowBatch, before: int) -> None:
            """Queue the rows that are left of so many."""
            if len(splitters) == len(waiting):
                first = _FIRST_PRUNED if 2 * rows.count < before or before < 8 else _FIRST_PART
                splitters.append(
                    Splitter(first if distances else _FIRST_PART, self._quota, context)
                )
            context.check_size(held := rows.size + (waiting[-1][1] if waiting else 0))
            waiting.append((splitters[len(waiting)].split(rows), held))

        descend(prune(self._base, step.guide.start, self._level), self._base.count)
        while waiting:
            if (part := next(waiting[-1][0], None)) is None:
                waiting.pop()
                continue
            # Most rows are pruned, so that is done as soon as the body has followed its edges.
            turn, cut = self._level + len(waiting), step.guide.moves or len(step.body)
            moved = context.perform(step.body[:cut], part, context)
            splitters[len(waiting) - 1].note(size := moved.size)
            self._credit += _TURN_ROWS + moved.count
            self._spend(PART_BYTES + size)
            kept = context.perform(step.body[cut:], prune(moved, step.guide.end, turn), context)
            left, going = end_turn(step, kept, turn, context)
            if turn < goal:
                descend(going, moved.count)
            else:
                has_more = has_more or going.count > 0
                yield from left
        return has_more

    def _distances_for(self, goal: int) -> Distances | None:
        """The distances to the exits that are open in a turn. None if a row can leave anywhere."""
        exits = self._step.guide.exits
        chosen = tuple(at for at, each in enumerate(exits) if each.first <= goal <= each.last)
        if len(targets := [t for at in chosen if (t := exits[at].targets)]) < len(chosen):
            return None
        if chosen not in self._distances:
            self._distances[chosen] = Distances(
                self._step.guide, targets, self._base, self._context
            )
        return self._distances[chosen]

    def _spend(self, size: int) -> None:
        """Count work that has brought no result yet. Memory no longer ends a hopeless search."""
        if self._progress != self._quota.progress:
            self._progress, self._level_then, self._spent = self._quota.progress, self._level, 0
        self._spent += size
        if self._spent > _PATIENCE * self._context.run.memory:
            raise TooLargeError(
                f"The search went through {_PATIENCE} times the memory budget of paths with no "
                "further result. Bound its repeat() with times() or loops(), or raise --memory."
            )
