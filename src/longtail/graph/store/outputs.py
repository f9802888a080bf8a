"""A graph as a NetworkX graph, and as a GraphML file."""

import io
import json
import logging
import math
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Any
from xml.sax.saxutils import XMLGenerator
from xml.sax.xmlreader import AttributesImpl

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.errors import OptionError, OutputError
from longtail.graph.store.inputs.interop import import_networkx
from longtail.graph.store.joining import pair_keys
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.kernels import arrow
from longtail.signatures import FilePath
from longtail.tables.files import atomic
from longtail.tables.files.locations import Location, locate
from longtail.tables.files.textfile import COMPRESSIONS
from longtail.tables.names import listed

#: So many elements at a time are Python objects.
_BATCH = 1 << 16
_GRAPHML_TYPES = (
    (pa.types.is_boolean, "boolean"),
    (pa.types.is_integer, "long"),
    (pa.types.is_floating, "double"),
    (lambda kind: kind in (arrow.TEXT, pa.string(), pa.null()), "string"),
)
#: XML has no way to write these, not even as references.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

Attributes = dict[str, Any]


def to_networkx(graph: GraphSnapshot, *, multigraph: bool | None) -> Any:
    """Copy a graph. In a multigraph, the property `key` gives the keys if it can."""
    networkx = import_networkx("to_networkx")
    pairs = pair_keys(graph.sources, graph.targets, directed=graph.directed)
    has_parallel = bool((np.diff(np.sort(pairs)) == 0).any())
    if has_parallel and multigraph is False:
        raise OptionError("The graph has parallel edges, which only a multigraph can hold.")
    is_multi = has_parallel or bool(multigraph)
    copy = getattr(networkx, f"{'Multi' * is_multi}{'Di' * graph.directed}Graph")()
    copy.add_nodes_from(_vertices(graph))
    edges: list[tuple[Any, ...]] = list(_edges(graph))
    if is_multi:
        keys = [attributes.get("key") for _, _, attributes in edges]
        are_keys = all(isinstance(key, Hashable) and key is not None for key in keys)
        if are_keys and len(set(zip(pairs.tolist(), keys, strict=True))) == len(edges):
            edges = [(u, v, attributes.pop("key"), attributes) for u, v, attributes in edges]
    copy.add_edges_from(edges)
    return copy


def _vertices(graph: GraphSnapshot) -> Iterator[tuple[Any, Attributes]]:
    attributes = _attributes(graph.vertex_properties, len(graph.ids))
    return zip(graph.ids.to_pylist(), attributes, strict=True)


def _edges(graph: GraphSnapshot) -> Iterator[tuple[Any, Any, Attributes]]:
    id_of = graph.ids.to_pylist().__getitem__
    attributes = _attributes(graph.edge_properties, len(graph.sources))
    return zip(map(id_of, graph.sources), map(id_of, graph.targets), attributes, strict=True)


def _attributes(properties: Mapping[str, pa.Array], count: int) -> Iterator[Attributes]:
    """Yield each element's properties that are not null."""
    for start in range(0, count, _BATCH):
        rows: list[Attributes] = [{} for _ in range(min(_BATCH, count - start))]
        for name, column in properties.items():
            is_mixed = isinstance(column.type, pa.JsonType)
            for row, value in zip(rows, column[start : start + _BATCH].to_pylist(), strict=True):
                if value is not None:
                    row[name] = json.loads(value) if is_mixed else value
        yield from rows


def write_graphml(graph: GraphSnapshot, given: FilePath, inputs: Sequence[Location]) -> None:
    """Write a file, a batch of elements at a time. It is compressed if its name says so."""
    path = locate(given)
    atomic.check_target(path, inputs)
    with atomic.drafting(path) as drafts:
        draft, compression = drafts / "draft", COMPRESSIONS.get(path.suffix.lower())
        with (
            draft.open("wb") as file,
            pa.output_stream(file, compression, buffer_size=_BATCH) as stream,
            io.TextIOWrapper(stream, "utf-8", newline="") as text,
        ):
            _GraphmlWriter(text).write(graph)
        atomic.sync(draft)
        atomic.publish(draft, path)


class _GraphmlWriter:
    """Python's XML generator does the escaping. Unlike a tree, it holds nothing in memory."""

    def __init__(self, file: io.TextIOWrapper) -> None:
        self._xml = XMLGenerator(file, "utf-8", short_empty_elements=True)
        #: The id of each `<key>`, by the tag of its elements and its property's name.
        self._keys: dict[tuple[str, str], str] = {}

    def write(self, graph: GraphSnapshot) -> None:
        self._xml.startDocument()
        self._start("graphml", {"xmlns": "http://graphml.graphdrawing.org/xmlns"})
        self._declare("node", graph.vertex_properties)
        self._declare("edge", graph.edge_properties)
        self._start("graph", {"edgedefault": "directed" if graph.directed else "undirected"})
        for vertex, attributes in _vertices(graph):
            self._element("node", {"id": str(vertex)}, attributes)
        for source, target, attributes in _edges(graph):
            self._element("edge", {"source": str(source), "target": str(target)}, attributes)
        self._end("graph")
        self._end("graphml")
        self._xml.endDocument()

    def _declare(self, tag: str, properties: Mapping[str, pa.Array]) -> None:
        untyped = []
        for name, column in properties.items():
            kind = next((kind for test, kind in _GRAPHML_TYPES if test(column.type)), None)
            self._keys[tag, name] = key = f"d{len(self._keys)}"
            if isinstance(column.type, pa.JsonType) and _are_numbers(column):
                kind = "double"
            if name == "label" and pa.types.is_large_list(column.type):
                name, kind = "labels", "string"  # As Neo4j writes several.
            elif kind is None:
                untyped.append(name)
            self._start(
                "key", {"id": key, "for": tag, "attr.name": name, "attr.type": kind or "string"}
            )
            self._end("key")
        if untyped:
            logging.getLogger("longtail").warning(
                f"GraphML has no type for these properties, so they are text: {listed(untyped)}."
            )

    def _element(self, tag: str, ids: dict[str, str], attributes: Attributes) -> None:
        self._start(tag, ids)
        for name, value in attributes.items():
            if name == "label" and isinstance(value, list):
                if not value:
                    continue
                value = "".join(f":{_checked_label(str(label))}" for label in value)
            self._start("data", {"key": self._keys[tag, name]})
            # A reader would take a bare carriage return for a line feed.
            first, *others = _checked(_spelling(value)).split("\r")
            self._xml.characters(first)
            for part in others:
                self._xml.ignorableWhitespace("&#13;")
                self._xml.characters(part)
            self._xml.endElement("data")
        self._end(tag)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        checked = {name: _checked(text) for name, text in attributes.items()}
        self._xml.startElement(tag, AttributesImpl(checked))

    def _end(self, tag: str) -> None:
        self._xml.endElement(tag)
        self._xml.ignorableWhitespace("\n")


def _are_numbers(mixed: pa.Array) -> bool:
    """Whether a property of several types has only integers and floats."""
    return not pc.match_substring_regex(mixed.storage, r"^(-?\d|NaN|-?Infinity)").false_count


def _spelling(value: Any) -> str:
    """Return a value as GraphML's types spell it, which are Java's. A list or a map is JSON."""
    if isinstance(value, bool | list | dict) or (type(value) is float and not math.isfinite(value)):
        return json.dumps(value, ensure_ascii=False, default=_spelling)
    if type(value) is timedelta:
        return f"PT{Decimal(value // timedelta.resolution).scaleb(-6).normalize():f}S"
    return str(value.isoformat() if hasattr(value, "isoformat") else value)


def _checked_label(label: str) -> str:
    if ":" in label:
        raise OutputError(
            f"GraphML has colons between labels, so {label!r:.80} would be read as several. "
            "Rename it, or save the graph as a folder."
        )
    return label


def _checked(text: str) -> str:
    if found := _NOT_XML.search(text):
        raise OutputError(
            f"XML cannot hold the character {found[0]!r}, in {text!r:.80}. "
            "Remove it, or save the graph as a folder."
        )
    return text
