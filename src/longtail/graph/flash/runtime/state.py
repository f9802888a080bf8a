"""The data of one running partition, which every kind of step reads and changes."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from longtail.graph.flash import ir
from longtail.graph.flash.links import Slot
from longtail.graph.flash.runtime.memory import Memory
from longtail.graph.flash.runtime.program import Program
from longtail.graph.flash.runtime.shares import Share
from longtail.graph.store.adjacency import Adjacency
from longtail.kernels.arrays import Array, Longs


@dataclass
class PartitionState:
    """A program's variables, attributes and tables on one share of the graph."""

    program: Program
    share: Share
    directed: bool
    memory: Memory
    #: The cells of the variables, constants, sets and mailboxes, where `program.words` says.
    words: Longs
    #: The whole graph's edges. Only a run on one partition needs them, so they are not pickled.
    adjacency: Adjacency | None
    tables: dict[ir.Table, pa.Table] = field(default_factory=dict)
    #: Whether each partition has only a part of the table that is about to be returned.
    is_result_spread: bool = False

    def __post_init__(self) -> None:
        #: Each vertex's row by its number, and the reverse. They differ under degree order,
        #: and among ghosts, where only the reverse is held.
        self.row_of: Array = self.share.arrays[Slot("row_of")]
        self.number_of: Array = self.share.arrays[Slot("number_of")]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"adjacency": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.words = self.words.copy()  # Ray hands back arrays that are read-only.
