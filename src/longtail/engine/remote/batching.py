"""How many tasks travel in one call, so that the driver's thousand calls a second do not bind."""

import math

#: What a call costs the driver.
CALL_SECONDS = 0.001
#: While calls may still be sent, the driver looks for an answer after so many, to learn from it.
CALLS_BETWEEN_LOOKS = 32
#: Quick tasks travel together, up to these bounds.
_MOST_SECONDS, _MOST_BYTES, _MOST_TASKS = 0.2, 16 << 20, 64
#: The bounds on time and tasks grow with each so many workers, so the driver's load does not.
_WORKERS_AT_THOSE_BOUNDS = 40


class Batcher:
    """Sizes one step's calls. They start with one task, and grow while they are quick and small."""

    def __init__(self, workers: int) -> None:
        self._workers, self._scale = workers, max(1.0, workers / _WORKERS_AT_THOSE_BOUNDS)
        self._most, self._task_seconds = 1, math.inf

    def size(self, left: int | None) -> int:
        """The tasks for the next call, of so many that are left, if that is known."""
        if left is None:
            return self._most
        # Near the end calls shrink, so that workers finish together: but only as far as the time
        # to send them all, left / size × CALL_SECONDS, stays below that of one, size × a task's.
        even = left // (2 * self._workers) + 1
        worthwhile = int(math.sqrt(left * CALL_SECONDS / self._task_seconds))
        return min(self._most, max(even, worthwhile))

    def note(self, tasks: int, seconds: float, volume: int) -> None:
        """Learn from a call of so many tasks, which took these seconds and returned these bytes."""
        self._task_seconds = (seconds + 1e-6) / tasks
        bounds = (
            self._scale * _MOST_SECONDS / self._task_seconds,
            tasks * _MOST_BYTES / volume,
            self._scale * min(2 * self._most, _MOST_TASKS),
        )
        self._most = max(1, int(min(bounds)))
