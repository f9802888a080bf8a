"""Matrix Market's coordinate format: a banner, a line of sizes, and then an edge list from 1."""

import re

import numpy as np
import pyarrow as pa

from longtail.engine.threads import Threads
from longtail.errors import InputError, OptionError
from longtail.graph.store.inputs import text_columns
from longtail.graph.store.inputs.column_roles import ColumnRoles
from longtail.graph.store.inputs.columns import as_numpy, plain
from longtail.graph.store.inputs.directions import StatedDirection, apply_direction, mirror_images
from longtail.graph.store.inputs.interop import square_size
from longtail.graph.store.inputs.table_reader import read_rows
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.kernels import arrow
from longtail.tables.files.archives import Readable
from longtail.tables.files.textfile import TextFile
from longtail.tables.formats.delimited.fields import BLANKS
from longtail.tables.formats.request import FieldLayout
from longtail.tables.options import ReadOptions
from longtail.tables.source import Source

_BANNER_AND_SIZES = re.compile(
    rb"%%?MatrixMarket\s+matrix\s+coordinate\s+(real|double|integer|pattern)\s+(general|symmetric)"
    rb"(?:\s|%[^\r\n]*)*+(\d+)[ \t]+(\d+)[ \t]+(\d+)",
    re.IGNORECASE,
)


def read_matrix_market(
    path: Readable, reading: ReadOptions, directed: bool | None, weight: str | None
) -> GraphSnapshot:
    """Read each entry as an edge, with the file's own ids. A `general` matrix is directed."""
    if weight is not None:
        raise OptionError(f"The weights of {path} are its values. Leave out --weight.")
    file = TextFile(path, reading)
    if (top := _BANNER_AND_SIZES.match(file.head[file.start :])) is None:
        raise InputError(
            f"{path} must start as a Matrix Market file of coordinates does, with real, integer "
            "or pattern values, and general or symmetric."
        )
    size, entries = square_size((int(top[3]), int(top[4])), str(path)), int(top[5])
    weight = None if top[1].lower() == b"pattern" else "weight"
    fields = FieldLayout(
        ["row", "column", *([weight] if weight else [])], BLANKS, quoting=False, start=top.end()
    )
    source = Source(path, reading, (), find_fields=lambda *_: fields)
    with Threads().start() as run:
        read = read_rows(run, source, ColumnRoles(fields.names[:2], weight), are_ids_text=True)
    ends = list(map(plain, text_columns.unify_ids(read.ids, are_text=[True, True])))
    if len(ends[0]) != entries and not reading.skip_bad_rows:
        raise InputError(f"{path} declares {entries:,} entries, but holds {len(ends[0]):,}.")
    if not all(_are_within(end, size) for end in ends):
        raise InputError(f"Rows and columns in {path} must be whole numbers from 1 to {size:,}.")
    sources, targets = ((as_numpy(end) - 1).astype(np.int32) for end in ends)
    weights = read.properties.get("weight")
    if weights is not None and top[1].lower() != b"integer":
        weights = weights.cast(pa.float64(), safe=False)
    is_general = top[2].lower() == b"general"
    # An undirected edge that the file lists from both of its ends is one edge.
    if not is_general or not (directed or directed is None):
        kept = ~mirror_images(sources, targets, None if weights is None else as_numpy(weights))
        sources, targets = sources[kept], targets[kept]
        weights = None if weights is None else weights.filter(arrow.mask(kept))
    ids = arrow.column(np.arange(1, size + 1))
    properties = {} if weights is None else {"weight": weights}
    graph = GraphSnapshot(ids, sources, targets, is_general, {}, properties)
    stated = StatedDirection(is_general, f"its word {top[2].decode()!r}")
    return apply_direction(graph, stated, directed, str(path))


def _are_within(column: pa.Array, size: int) -> bool:
    """Whether a column is all integers from 1 to `size`."""
    if column.type != pa.int64():
        return False
    return bool(((as_numpy(column) >= 1) & (as_numpy(column) <= size)).all())
