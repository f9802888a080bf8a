"""What the steps and functions of one running query share."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from longtail.engine.base import Run
from longtail.engine.memory import format_size
from longtail.errors import TooLargeError
from longtail.graph.flash.running import RunOptions
from longtail.graph.query import plan
from longtail.graph.query.access.transaction import Transaction
from longtail.graph.query.values.batches import RowBatch
from longtail.graph.query.values.columns import TYPED
from longtail.graph.query.values.objects import CYPHER, GREMLIN, STRICT, Ranks
from longtail.graph.query.values.seen import VisitedSet
from longtail.kernels.arrays import Longs
from longtail.signatures import FilePath


@dataclass
class QueryContext:
    """One run of a query: its transaction, parameters, memory budget and side effects."""

    graph: Transaction
    parameters: Mapping[str, Any]
    is_gremlin: bool
    run: Run
    options: RunOptions
    #: `execute.executor.perform`. Subqueries and paths run steps, but lie below the executor.
    perform: Callable[[plan.Steps, RowBatch, "QueryContext"], RowBatch]
    #: By key: how to aggregate what `Remember` steps save, the saved rows, and the cached result.
    memories: Mapping[str, plan.Subquery]
    remembered: dict[str, list[RowBatch]] = field(default_factory=lambda: defaultdict(list))
    recalled: dict[str, Any] = field(default_factory=dict)
    #: The keys that each `Distinct` in a loop has let through.
    seen: dict[str, tuple[VisitedSet, dict[Any, int]]] = field(default_factory=dict)
    #: The range of keys that each `RangeTest` of a pattern stands for in this run.
    ranges: dict[Any, Any] = field(default_factory=dict)
    #: Whether the graph is directed to the algorithms that procedures run.
    directed: bool = True
    #: The folder to which `LOAD CSV` is confined. True allows any file, and False none.
    import_folder: FilePath | bool = True
    #: The files that it has read, which the result must not replace.
    files_read: list[Path] = field(default_factory=list)
    remembered_size: int = 0
    #: The bytes that the current function call has allocated, over all its rows.
    allocated: int = 0
    #: When the query began, and its transaction if that has several, in nanoseconds since 1970.
    statement_time: int = field(default_factory=time.time_ns)
    transaction_time: int | None = None

    @property
    def ranks(self) -> Ranks:
        """The order in which this language sorts values of different types."""
        return GREMLIN if self.is_gremlin else CYPHER

    @property
    def equivalence(self) -> Ranks:
        """The ranks by which values are grouped."""
        return STRICT if self.is_gremlin else CYPHER

    def check_size(self, size: float) -> None:
        """Refuse to go on if so many bytes are over the memory budget."""
        if size > self.run.memory:
            raise self.too_large()

    def too_large(self) -> TooLargeError:
        return TooLargeError(
            f"The query outgrew the memory budget of {format_size(self.run.memory)}. "
            "Narrow its pattern, bound its paths, return counts, or raise --memory."
        )

    def remember(self, key: str, rows: RowBatch) -> None:
        self.remembered[key].append(rows)
        self.recalled.pop(key, None)
        self.remembered_size += rows.size
        self.check_size(self.remembered_size)

    def check_rows(self, count: float, rows: RowBatch) -> None:
        """Refuse to make `count` rows with the columns of `rows`, if they would not fit."""
        self.check_size(count * TYPED * (len(rows.columns) + 1))

    def spend(self, size: float) -> None:
        """Count bytes that a function allocates for one row against the memory budget."""
        self.allocated += int(size)
        self.check_size(self.allocated)

    def repeat(self, rows: RowBatch, times: Longs) -> RowBatch:
        """`RowBatch.repeat`, within the memory budget."""
        self.check_rows(times.sum(dtype=float), rows)
        return rows.repeat(times)

    def expand_weights(self, rows: RowBatch) -> RowBatch:
        """Replace each weighted row by as many copies as it stands for."""
        return rows if rows.weights is None else self.repeat(rows.unweighted(), rows.weights)
