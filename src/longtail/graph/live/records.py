"""A commit as the journal holds it: JSON for its changes, and Arrow streams for their columns."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.graph.live.journal import Record
from longtail.graph.query.access.changes import Change, Changes, Compaction, EdgeBatch
from longtail.graph.query.values.objects import Domain, Edge, Vertex
from longtail.graph.query.values.tagged import from_json, to_json
from longtail.kernels import arrow

_NAMES: dict[Domain, str] = {Vertex: "vertices", Edge: "edges"}
_DOMAINS = {name: domain for domain, name in _NAMES.items()}


def encode(changes: Sequence[Change]) -> Record:
    streams: list[pa.Buffer] = []
    return Record(to_json([_encode(each, streams) for each in changes]), b"".join(streams))


def _encode(change: Change, streams: list[pa.Buffer]) -> dict[str, Any]:
    if isinstance(change, Compaction):
        return {"kind": "compaction"}
    if isinstance(change, EdgeBatch):
        columns = [*map(arrow.column, change.ends), *change.properties.values()]
        streams += [_stream([change.new_ids]), _stream(columns)]
        return {
            "kind": "edges",
            "bytes": [each.size for each in streams[-2:]],
            "properties": list(change.properties),
            "weight": change.weight_name,
            "sets_id": change.sets_id,
        }
    found: dict[str, Any] = {"kind": "writes"}
    if change.vertices or change.ends:
        found["vertices"], found["ends"] = change.vertices, change.ends
    if change.ids or change.made_up:
        found["ids"], found["made_up"] = [*change.ids.items()], [*change.made_up.items()]
    if change.cells:
        found["cells"] = [
            [_NAMES[domain], name, [*cells], [*cells.values()]]
            for (domain, name), cells in change.cells.items()
        ]
    if change.deleted:
        found["deleted"] = {_NAMES[domain]: [*some] for domain, some in change.deleted.items()}
    if change.schema is not None:
        found["schema"] = change.schema
    return found


def _stream(columns: list[pa.Array]) -> pa.Buffer:
    batch, sink = (
        pa.record_batch(columns, [*map(str, range(len(columns)))]),
        pa.BufferOutputStream(),
    )
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return sink.getvalue()


def decode(record: Record) -> Iterator[Change]:
    streams = pa.BufferReader(record.columns)
    for entry in from_json(record.changes):
        if entry["kind"] == "compaction":
            yield Compaction()
        elif entry["kind"] == "edges":
            (new_ids,), (sources, targets, *columns) = (
                pa.ipc.open_stream(streams.read_buffer(size)).read_next_batch().columns
                for size in entry["bytes"]
            )
            ends = np.array([arrow.numbers(each, np.int32) for each in (sources, targets)])
            properties = dict(zip(entry["properties"], columns, strict=True))
            yield EdgeBatch(new_ids, ends, properties, entry["weight"], entry["sets_id"])
        else:
            yield _decode_writes(entry)


def _decode_writes(entry: dict[str, Any]) -> Changes:
    return Changes(
        vertices=entry.get("vertices", 0),
        ends=entry.get("ends", []),
        ids=dict(entry.get("ids", ())),
        made_up=dict(entry.get("made_up", ())),
        cells={
            (_DOMAINS[domain], name): dict(zip(numbers, values, strict=True))
            for domain, name, numbers, values in entry.get("cells", ())
        },
        deleted={_DOMAINS[name]: set(some) for name, some in entry.get("deleted", {}).items()},
        schema=entry.get("schema"),
    )
