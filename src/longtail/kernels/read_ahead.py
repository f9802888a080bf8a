"""Working ahead of a consumer, on other threads."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


def ahead(
    pool: Executor, function: Callable[[Task], Result], tasks: Iterable[Task], most: int
) -> Iterator[Result]:
    """Like `pool.map`, but with at most `most` results waiting, which bounds their memory.

    A single task runs in the caller's thread, since there is nothing to do meanwhile.
    """
    tasks = iter(tasks)
    first = deque(itertools.islice(tasks, 2))
    if len(first) == 1:
        yield function(first.pop())
    waiting: deque[Future[Result]] = deque()
    # The first tasks leave their queue too, so that what they hold is freed as they end.
    for task in itertools.chain((first.popleft() for _ in range(len(first))), tasks):
        waiting.append(pool.submit(function, task))
        if len(waiting) > most:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
