"""Whether a join's tables fit in memory and, if not, how much of them a task takes on."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from longtail.engine.base import Run
from longtail.engine.reading import read_table
from longtail.similarity.metrics.base import Metric
from longtail.similarity.records.inputs import JoinInput

if TYPE_CHECKING:
    from longtail.engine.stored_reading import StoredTable

#: A task has at least these bytes. With fewer, a shuffle would be all overhead.
LEAST_ROOM = 16 << 20
#: No smaller group is worth a task of its own.
SMALLEST_GROUP = 1 << 16
#: A larger piece is no faster, until there are so many that a shuffle pays for their square.
_USUAL_PIECE, _MANY_PIECES = 8 << 20, 256
#: The bytes that matching takes for a byte of cells: as characters or numbers, words, and grams.
_AS_CHARACTERS, _AS_WORDS, _AS_GRAMS = 6, 10, 24
#: A source that is so many times smaller than the budget is sure to fit.
_SURELY_FITS = 64


class TaskBudget(NamedTuple):
    """In bytes: a task's memory, the cells that it matches at once, and the rows that it moves."""

    room: int
    group: int
    piece: int

    @classmethod
    def of(cls, run: Run, metrics: Sequence[Metric], size: int) -> "TaskBudget":
        """The budget for tables of `size` bytes."""
        room = max(run.task_memory, LEAST_ROOM)
        group = room // max(map(_expansion, metrics))
        return cls(room, group, min(room // 8, group, max(_USUAL_PIECE, size // _MANY_PIECES)))


def read_inputs(
    run: Run, sides: Sequence[JoinInput], metrics: Sequence[Metric]
) -> tuple[list[pa.Table], "list[StoredTable]"]:
    """Read the tables into memory or, on a cluster or if they would not fit, into the store.

    One of the two lists is empty.
    """
    sizes, memory = [side.source.size for side in sides], max(run.memory, 2 * LEAST_ROOM)
    if not (run.is_remote or None in sizes or _SURELY_FITS * sum(filter(None, sizes)) > memory):
        return [read_table(run, side.source, side.request(metrics)) for side in sides], []
    from longtail.engine.stored_reading import StoredTable

    stored, needed = [StoredTable(run, side.source, side.request(metrics)) for side in sides], 0
    for side, table in zip(sides, stored, strict=True):
        # The columns are held as they were read, and once more with their chunks joined.
        needed += 2 * table.sizes.total()
        for name, metric in zip(side.on, metrics, strict=True):
            needed += _expansion(metric) * table.sizes[name]
    if run.is_remote or needed > memory:
        return [], stored
    return [table.whole() for table in stored], []


def _expansion(metric: Metric) -> int:
    if not metric.is_set:
        return _AS_CHARACTERS
    return _AS_WORDS if metric.q is None else _AS_GRAMS
