"""The step that writes what `print` has listed, to standard error."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.graph.flash import ir, walking
from longtail.graph.flash.runtime import heap, host
from longtail.graph.flash.runtime.encoding import from_words
from longtail.graph.flash.runtime.state import PartitionState
from longtail.graph.flash.types import FLOAT, ListOf, Type, element_of, fields_of
from longtail.kernels import arrow

#: Turns a column of codes into what users see: ids for vertices, and texts for their numbers.
Decode = Callable[[pa.Array, Type], pa.Array]


def write(state: PartitionState, step: ir.Print, decode: Decode) -> None:
    """Write a table's rows, or the lines of some calls, by row and then in the order made."""
    if state.share.rank:  # Every partition has all of it.
        return
    if step.source:
        table, kinds = host.table_of(state, step.source), step.source.columns
        columns = [decode(arrow.single(table[name]), kinds[name]).to_pylist() for name in kinds]
        lines = [" ".join(map(_spelled, row)) for row in (kinds, *zip(*columns, strict=True))]
    else:
        stamped = (line for call in step.calls for line in _lines(state, call, decode))
        lines = [line for _, line in sorted(stamped)]
    print("".join(f"{line}\n" for line in lines), end="", file=sys.stderr, flush=True)


def _lines(state: PartitionState, call: ir.PrintCall, decode: Decode) -> Iterator[tuple[Any, str]]:
    """Each line of one call, after its stamp."""
    stamps, *arguments = (_by_stamp(state, each, decode) for each in call.lists)
    for stamp in stamps:
        shown = [
            items[stamp] if isinstance(kind, ListOf) else next(iter(items[stamp]), None)
            for items, kind in zip(arguments, call.kinds, strict=True)
        ]
        yield stamp, " ".join(map(_spelled, shown))


def _by_stamp(state: PartitionState, entries: ir.Expression, decode: Decode) -> dict[Any, Any]:
    """The values in a list of entries, each of which starts with the two words of its stamp."""
    kinds, word = (
        fields_of(element_of(entries.type)),
        state.program.words[walking.place_read(entries)],
    )
    words = heap.contents(state.memory.heap, state.words[word]).reshape(-1, len(kinds))
    fields = [
        decode(
            from_words([each.view(float if kind == FLOAT else np.int64)], kind), kind
        ).to_pylist()
        for each, kind in zip(words.T[2:].copy(), kinds[2:], strict=True)
    ]
    found = defaultdict(list)
    for stamp, *value in zip(words[:, :2].tolist(), *fields, strict=True):
        found[tuple(stamp)].append(value[0] if len(value) == 1 else tuple(value))
    return found


def _spelled(value: Any) -> str:
    """A value as a program would write it, though a text has no quotes."""
    if isinstance(value, list):
        return f"[{', '.join(map(_spelled, value))}]"
    if isinstance(value, tuple | dict):
        return f"({', '.join(map(_spelled, value.values() if isinstance(value, dict) else value))})"
    return (
        "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    )
