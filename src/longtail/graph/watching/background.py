"""Working ahead in other threads, of which one may wait for a pipe for ever.

Python joins an executor's threads when it exits, so the engine's pool cannot be used for this.
"""

import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError, Future, wait
from functools import partial
from typing import Any, TypeVar

Item = TypeVar("Item")

#: The most seconds that closing waits for work under way. Longer work is most likely a wait.
_LONGEST_CLOSING = 0.5


class Background:
    """A thread that takes tasks in order. It starts with the first."""

    def __init__(self) -> None:
        self._tasks = queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]()
        self._thread = threading.Thread(target=self._work, name="longtail-watch", daemon=True)
        self._is_closed = False

    def submit(self, task: Callable[[], Item]) -> Future[Item]:
        self._tasks.put((task, future := Future[Item]()))
        if self._thread.ident is None:
            self._thread.start()
        return future

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def close(self) -> None:
        self._is_closed = True
        self._tasks.put(None)
        if self.is_running and self._thread is not threading.current_thread():
            self._thread.join(_LONGEST_CLOSING)

    def _work(self) -> None:
        for task, future in iter(self._tasks.get, None):
            try:
                if self._is_closed:
                    raise CancelledError
                future.set_result(task())
            except BaseException as error:
                future.set_exception(error)


def result_of(future: Future[Item]) -> Item:
    """Wait in short spells, so that no Ctrl-C is missed."""
    while not future.done():
        wait([future], timeout=0.1)
    return future.result()


class Ahead(Iterator[Item]):
    """An iterator's items. While the caller works on a large one, a thread makes the `most` next.

    Small items show that the source is no faster than the caller. Those stay in the caller's
    thread, where no hand-over delays them.
    """

    def __init__(
        self, items: Generator[Item, None, None], is_large: Callable[[Item], bool], *, most: int
    ) -> None:
        self._items, self._is_large, self._most = items, is_large, most
        self._thread, self._following = Background(), deque[Future[Item]]()

    def __next__(self) -> Item:
        item = result_of(self._following.popleft()) if self._following else next(self._items)
        for _ in range(self._most - len(self._following) if self._is_large(item) else 0):
            self._following.append(self._thread.submit(partial(next, self._items)))
        return item

    @property
    def is_ready(self) -> bool:
        """Whether there is a next item, and it has been made."""
        following = self._following
        return bool(following) and following[0].done() and not following[0].exception()

    def as_they_come(self) -> Iterator[list[Item]]:
        """Yield each item together with the later ones that are ready."""
        for first in self:
            some = [first]
            while self.is_ready and len(some) < self._most:
                some.append(next(self))
            yield some

    def close(self) -> None:
        """Close the items too. The traceback of an error would keep their source being read."""
        self._thread.close()
        if not self._thread.is_running:
            self._items.close()
