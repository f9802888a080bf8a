"""A join whose tasks are ranges of left rows, which all search one index of the right rows.

Pairs so come in order of their rows, with no shuffle.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from longtail.engine.base import Block, Run, Store
from longtail.similarity.searching.base import Answer, Request, RowIndex, ScoredPairs, in_order

#: A sample has about one row in so many, but no fewer and no more than these.
_SAMPLE_STEP, _LEAST_SAMPLE, _MOST_SAMPLE = 100, 16, 500
#: So few comparisons need no sample.
_TRIVIAL = 20_000
#: In nanoseconds: the shortest task worth making, and the longest.
_SHORTEST_TASK, _LONGEST_TASK = 5e6, 2e8
_TASKS_PER_WORKER = 8
#: The most pairs that a task hands over, and about the bytes that each takes it.
_MOST_PAIRS, _PAIR_BYTES = 1 << 20, 200


class RowJoin:
    """The answer to a request, which is planned when this is made. `size` is that of the index."""

    def __init__(
        self, run: Run, index: RowIndex, size: int, queries: Any, request: Request
    ) -> None:
        self._run, self._request = run, request
        self._room = max(min(_MOST_PAIRS, run.task_memory // _PAIR_BYTES), 1 << 10)
        self._search = partial(_search, run.store, run.store.share((index, queries)), self._room)
        #: About how many pairs there will be, and how long one thread would take to find them.
        self.estimate = self.nanoseconds = 0.0
        rows = len(request.rows)
        if rows * size > _TRIVIAL:
            count = min(max(rows // _SAMPLE_STEP, _LEAST_SAMPLE), _MOST_SAMPLE, rows)
            # In no order, since the search stops once it has many pairs.
            sample = request.select(np.random.default_rng(0).choice(rows, count, replace=False))
            ((pairs, done, effort),) = run.map("Planning", self._search, [sample])
            self.estimate, self.nanoseconds = len(pairs.left) * rows / done, effort * rows / done

    def pairs(self) -> Iterator[ScoredPairs]:
        """Find the pairs, in order of their rows."""
        fair = self.nanoseconds / (_TASKS_PER_WORKER * self._run.workers)
        by_time = self.nanoseconds / min(max(fair, _SHORTEST_TASK), _LONGEST_TASK)
        tasks = int(max(by_time, 2 * self.estimate / self._room)) + 1
        return self._answer(self._request, len(self._request.rows) // tasks + 1)

    def _answer(self, request: Request, step: int) -> Iterator[ScoredPairs]:
        tasks = [request.select(slice(at, at + step)) for at in range(0, len(request.rows), step)]
        answers = self._run.stream("Joining", self._search, tasks)
        for task, (pairs, done, _) in zip(tasks, answers, strict=True):
            yield pairs
            if done < len(task.rows):  # Its rows have far more pairs than the sample's.
                yield from self._answer(task.select(slice(done, None)), max(done // 2, 1))


def _search(
    store: Store, shared: Block[tuple[RowIndex, Any]], room: int, request: Request
) -> Answer:
    index, queries = shared.get()
    answer = index.searcher().search(queries, request, room, store.check)
    return answer._replace(pairs=in_order(answer.pairs))
