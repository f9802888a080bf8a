"""What can be done to a graph. Each kind is applied by `applying`, to a new write and to one that
is read from a journal alike. Elements are named by their numbers."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa

from longtail.graph.query.values.objects import Domain
from longtail.graph.store.snapshot import Numbers

#: A field's key: whether it belongs to vertices or to edges, and its stored name.
Key = tuple[Domain, str]


@dataclass(slots=True)
class Changes:
    """Writes to single elements, as Python values."""

    #: How many vertices are added, and the ends of each edge that is.
    vertices: int = 0
    ends: list[tuple[int, int]] = field(default_factory=list)
    #: By vertex: its id, and whether that is made up, where they are new or have changed.
    ids: dict[int, Any] = field(default_factory=dict)
    made_up: dict[int, bool] = field(default_factory=dict)
    #: By field and element, the new value. Labels are lists.
    cells: dict[Key, dict[int, Any]] = field(default_factory=dict)
    deleted: dict[Domain, set[int]] = field(default_factory=dict)
    #: The new schema, if it is replaced.
    schema: dict[str, Any] | None = None


class EdgeBatch(NamedTuple):
    """New edges, and the new vertices that they need, as columns."""

    new_ids: pa.Array
    #: `(2, edges)`: the numbers of their sources and of their targets.
    ends: Numbers
    properties: dict[str, pa.Array]
    #: The other name that the weight has from now on, if any.
    weight_name: str | None
    #: Whether the new vertices get their ids as the property `id` too.
    sets_id: bool


class Compaction(NamedTuple):
    """Dropping the deleted elements, and numbering the vertices in the order of their ids."""


Change = Changes | EdgeBatch | Compaction
