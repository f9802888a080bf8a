"""Sharing a pass over the rows of a column among the threads of a run."""

from collections.abc import Callable

from longtail.engine.base import Run, Value

#: Fewer rows take less time than it does to hand them to a thread.
_LEAST_ROWS = 1 << 15
#: Some pieces for each thread let one that is slow be made up for.
_PIECES_PER_WORKER = 2


def pieces_of(run: Run | None, rows: int) -> list[slice]:
    """Cut rows into ranges. They are one if there is no run, or its tasks would get copies."""
    most = 1 if run is None or run.is_remote else _PIECES_PER_WORKER * run.workers
    count = max(min(rows // _LEAST_ROWS, most), 1)
    return [slice(rows * at // count, rows * (at + 1) // count) for at in range(count)]


def in_pieces(
    run: Run | None, step: str, function: Callable[[slice], Value], rows: int
) -> list[Value]:
    """Call a function for each of `pieces_of`. Unlike a task, it may fill a part of an array."""
    pieces = pieces_of(run, rows)
    return run.map(step, function, pieces) if run and len(pieces) > 1 else [function(pieces[0])]
