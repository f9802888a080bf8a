"""The keywords with which users say how to read a graph's tables."""

from typing import Annotated

from longtail.engine.base import Engine
from longtail.tables.options import ReadKeywords


class TableKeywords(ReadKeywords, total=False):
    """How to read a graph's tables. Columns that are not named are inferred."""

    source: Annotated[str | None, "The column of the vertices that the edges leave."]
    target: Annotated[str | None, "The column of the vertices that the edges reach."]
    weight: Annotated[str | None, "The column of the edges' weights."]
    id: Annotated[str | None, "The column of ids in the table of vertices."]
    directed: Annotated[bool | None, "Whether edges go one way. By default, if the input says so."]
    engine: Annotated[Engine | None, "Where to read: `Threads` or `Ray`. By default, on all cores."]
    #: For the command line, which names the weights itself if it uses them.
    is_weight_noted: bool
