"""A graph's data at one moment, in plain arrays, as it is read, saved and given to programs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from longtail.graph.store.edge_ids import IN_ORDER, EdgeIds

#: An array of the numbers of vertices or edges.
Numbers = NDArray[np.int32]

#: The most vertices, and the most edges.
MOST_ELEMENTS = 2**31 - 2


@dataclass(frozen=True, eq=False)
class GraphSnapshot:
    """Vertices are numbered in the order of their ids, and edges in the order they were given.

    A property is an array by that number. Labels are the property `label`, and weights `weight`.
    """

    #: Distinct and ascending: int64 or large_string.
    ids: pa.Array
    #: By edge, the number of the vertex that it leaves, and of the one that it reaches.
    sources: Numbers
    targets: Numbers
    directed: bool
    vertex_properties: Mapping[str, pa.Array] = field(default_factory=dict)
    edge_properties: Mapping[str, pa.Array] = field(default_factory=dict)
    #: The column that became `weight`, if it had another name. That property equals `weight`.
    weight_name: str | None = None
    #: Which vertices' ids Cypher has made up, or None if none. See `vertex_ids`.
    made_up: NDArray[np.bool_] | None = None
    edge_ids: EdgeIds = IN_ORDER
    #: What queries have declared, such as indexes and constraints, in a form that JSON can hold.
    schema: Mapping[str, Any] = field(default_factory=dict)
