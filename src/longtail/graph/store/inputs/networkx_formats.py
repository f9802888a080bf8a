"""GML, GEXF and Pajek, which NetworkX parses.

Its parsers pass silently over some of what other tools write. Each reader here first puts that in
a form which they take rightly, or refuses it.
"""

import io
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa

from longtail.errors import InputError, LongtailError
from longtail.graph.store.inputs import columns, text_columns
from longtail.graph.store.inputs.column_roles import find_column
from longtail.graph.store.inputs.directions import StatedDirection, apply_direction
from longtail.graph.store.inputs.interop import (
    Attributes,
    EdgeRecord,
    from_records,
    import_networkx,
)
from longtail.graph.store.inputs.numbering import check_size
from longtail.graph.store.inputs.properties import free_name, with_weight_named
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.kernels import arrow
from longtail.tables.files.archives import Readable
from longtail.tables.files.textfile import COMPRESSIONS, TextFile
from longtail.tables.names import listed
from longtail.tables.options import ReadOptions

#: A comment, a text, a number such as `1e-05`, or a word or bracket that `_GmlMarker` acts on.
_GML_TOKEN = re.compile(
    r'#.*|"[^"]*"|(?<=\s)([+-]?\d+)(?=[eE][+-]?\d)|[][]|\b(?:edge\b|(?:directed|key)(?=\s+[-+"\d]))'
)
#: Stands before a name of the file's own to which NetworkX would give another meaning.
_OWN = "longtail_own_"
_GEXF = "{http://www.gexf.net/1.2draft}"
#: Each costs about a kilobyte, and a Pajek file need not list them.
_MOST_UNLISTED = 10_000_000

#: A file's vertices by their ids, its edges, and whether all of those are directed, or which are.
_Records = tuple[dict[Any, Attributes], list[EdgeRecord], bool | list[bool]]


def read_gml(
    path: Readable, reading: ReadOptions, directed: bool | None, weight: str | None
) -> GraphSnapshot:
    """Read GML. The vertices' captions are their ids, if each has one of its own."""
    with _parsing(path, "GML") as networkx:
        text = _GML_TOKEN.sub(_GmlMarker(), _text(path, reading))
        graph = networkx.parse_gml(text.split("\n"), label=None)
        numbered = sorted(graph.edges(keys=True, data=True), key=lambda edge: edge[2])
    edges = [(u, v, _with_own_names(own)) for u, v, _, own in numbered]
    records = dict(graph.nodes(data=True)), edges, bool(graph.graph.get(f"{_OWN}directed"))
    return _assemble(_by_captions(records), path, directed, weight)


class _GmlMarker:
    """Rewrites GML's tokens, in their order, as a directed multigraph whose keys number the edges.

    NetworkX would otherwise refuse parallel edges, reorder all, and turn undirected ones round.
    """

    def __init__(self) -> None:
        self._depth, self._edges, self._is_edge = 0, 0, False

    def __call__(self, found: re.Match[str]) -> str:
        if found[1]:  # NetworkX would read `1e-05` as 1 and a key `e`.
            return f"{found[1]}.0"
        match found[0], self._depth, self._is_edge:
            case "[", 0, _:
                self._depth = 1
                return "[ multigraph 1 directed 1 "
            case "[", 1, True:
                self._depth, self._edges = 2, self._edges + 1
                return f"[ key {self._edges} "
            case "[", _, _:
                self._depth += 1
            case "]", _, _:
                self._depth -= 1
                self._is_edge &= self._depth > 1
            case "edge", 1, _:
                self._is_edge = True
            case ("directed", 1, _) | ("key", 2, True):
                return _OWN + found[0]
        return found[0]


def _with_own_names(own: Attributes) -> Attributes:
    """Take `_OWN` off an element's attributes again."""
    for name in [name for name in own if name.startswith(_OWN)]:
        own[free_name(name.removeprefix(_OWN), own)] = own.pop(name)
    return own


def read_gexf(
    path: Readable, _reading: ReadOptions, directed: bool | None, weight: str | None
) -> GraphSnapshot:
    """Read any version of GEXF. Python's XML parser fetches no entity, and limits their growth."""
    with _parsing(path, "GEXF") as networkx:
        with (
            path.open("rb") as file,
            pa.input_stream(file, COMPRESSIONS.get(path.suffix.lower())) as stream,
        ):
            root = ElementTree.parse(stream).getroot()
        for element in root.iter():  # NetworkX knows only some of the namespaces in use.
            element.tag = _GEXF + element.tag.rpartition("}")[2]
        if (top := root.find(f"{_GEXF}graph")) is None:
            raise ValueError("it has no <graph>")
        # NetworkX refuses edges of both kinds and reorders them, so each is directed and numbered.
        default, stated = top.get("defaultedgetype", "undirected"), []
        top.set("defaultedgetype", "directed")
        for row, edge in enumerate(root.iter(f"{_GEXF}edge")):
            stated.append(edge.attrib.pop("type", default) == "directed")
            edge.set("id", str(row))
            if kind := edge.get("kind"):
                edge.attrib.setdefault("label", kind)
        for attribute in root.iter(f"{_GEXF}attribute"):
            if (title := attribute.get("title")) in ("id", "label", "key"):
                attribute.set("title", f"{_OWN}{title}")
        graph = networkx.read_gexf(io.BytesIO(ElementTree.tostring(root)))
        of_nodes, of_edges = (graph.graph.get(f"{each}_default", {}) for each in ("node", "edge"))
        by_row = {
            int(own.pop("id")): (u, v, of_edges | own) for u, v, own in graph.edges(data=True)
        }
        edges = [by_row[row] for row in range(len(stated))]
    vertices = {node: of_nodes | own for node, own in graph.nodes(data=True)}
    _name_captions(vertices)
    for own in (*vertices.values(), *(own for _, _, own in edges)):
        _with_own_names(own)
    return _assemble((vertices, edges, stated or default == "directed"), path, directed, weight)


def read_pajek(
    path: Readable, reading: ReadOptions, directed: bool | None, weight: str | None
) -> GraphSnapshot:
    """Read Pajek. NetworkX takes all sections to be like the first, so each goes alone."""
    vertices: dict[Any, Attributes] = {}
    edges: list[EdgeRecord] = []
    stated: list[bool] = []
    with _parsing(path, "Pajek") as networkx:
        for heading, lines in _pajek_sections(_text(path, reading)):
            kind, *sizes = heading.lower().split()
            if kind == "*vertices" and not vertices:
                vertices = _pajek_vertices(networkx.parse_pajek, int(sizes[0]), lines)
            elif kind in ("*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix"):
                if kind == "*matrix" and len(lines) != len(vertices):
                    raise ValueError("its matrix must have a line for each vertex")
                found = _pajek_edges(networkx.parse_pajek, kind, lines)
                if relation := re.search(r':\s*\d+\s+"([^"]+)"', heading):  # `*Arcs :1 "likes"`
                    found = [(u, v, {"label": relation[1], **own}) for u, v, own in found]
                edges += found
                stated += [not kind.startswith("*edges")] * len(found)
            elif kind != "*network" or vertices:
                raise ValueError(f"it must hold one network, but goes on with {kind!r:.40}")
        if unknown := {end for edge in edges for end in edge[:2]} - vertices.keys():
            raise ValueError(f"an edge names {min(unknown)!r:.40}, which is no vertex's number")
    return _assemble(_by_captions((vertices, edges, stated or False)), path, directed, weight)


def _pajek_sections(text: str) -> list[tuple[str, list[str]]]:
    """Return each heading, and the lines under it."""
    sections: list[tuple[str, list[str]]] = []
    for line in map(str.strip, text.split("\n")):
        if line.startswith("*"):
            sections.append((line, []))
        elif line and not line.startswith("%"):
            if not sections:
                raise ValueError("it must start with *Vertices. If it is an edge list, rename it")
            sections[-1][1].append(line)
    if not sections:
        raise ValueError("it has no *Vertices")
    return sections


def _pajek_vertices(
    parse: Callable[..., Any], count: int, lines: list[str]
) -> dict[Any, Attributes]:
    """Parse each line alone, since NetworkX would merge vertices that share a caption."""
    check_size(count, "vertices")
    if count - len(lines) > _MOST_UNLISTED:
        raise ValueError(f"it may leave {_MOST_UNLISTED:,} vertices unlisted, not {count:,}")
    vertices: dict[Any, Attributes] = {str(number + 1): {} for number in range(count)}
    for line in lines:
        if len(line.split()) > 1:
            # Pajek has no escapes, and quotes only with `"`.
            line = re.sub(r"""("[^"]*")|['\\]""", _escape_for_shlex, line)
            [(caption, own)] = parse(["*vertices 1", line]).nodes(data=True)
            if vertices.get(number := own.pop("id")) != {}:
                raise ValueError(f"the vertex {number!r:.40} is repeated, or not from 1 to {count}")
            vertices[number] = {**own, "label": caption}
    return vertices


def _escape_for_shlex(found: re.Match[str]) -> str:
    return found[0].replace("\\", "\\\\") if found[1] else f"\\{found[0]}"


def _pajek_edges(parse: Callable[..., Any], kind: str, lines: list[str]) -> list[EdgeRecord]:
    """Parse a section of edges. Lists and matrices are first written as a line for each edge."""
    rows = [line.split() for line in lines]
    if kind.endswith("list"):
        lines = [f"{row[0]} {target}" for row in rows for target in row[1:]]
    elif kind == "*matrix":
        cells = ((u, v, cell) for u, row in enumerate(rows, 1) for v, cell in enumerate(row, 1))
        lines = [f"{u} {v} {cell}" for u, v, cell in cells if float(cell)]
    graph = parse(["*vertices 0", "*arcs", *lines])
    weighted = sum(len(line.split()) > 2 for line in lines)
    found = [own for _, _, own in graph.edges(data=True)]
    if len(found) != len(lines) or sum("weight" in own for own in found) != weighted:
        raise ValueError(f"each line of {kind} must be two vertices, and then a number if anything")
    # NetworkX lists the edges by their sources, and makes every weight a float.
    edges: list[EdgeRecord] = []
    seen = Counter[tuple[str, str]]()
    for u, v, *rest in map(str.split, lines):
        own = graph[u][v][seen[u, v]]
        seen[u, v] += 1
        if rest and re.fullmatch(r"[+-]?[0-9]{1,18}", rest[0]):
            own["weight"] = int(rest[0])
        edges.append((u, v, own))
    return edges


@contextmanager
def _parsing(path: Readable, format: str) -> Iterator[Any]:
    """Yield NetworkX. Its parsers raise errors of any class for a broken file."""
    networkx = import_networkx(f"Reading {format}")
    try:
        yield networkx
    except (LongtailError, MemoryError):
        raise
    except UnicodeError:
        raise InputError(
            f"{path} is not UTF-8. Name its encoding, as in --encoding cp1252."
        ) from None
    except Exception as error:
        reason = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)
        raise InputError(f"Cannot read {path} as {format}: {reason[:200].rstrip('.')}.") from None


def _text(path: Readable, reading: ReadOptions) -> str:
    with TextFile(path, reading).open_stream() as (head, rest):
        whole = io.BytesIO(head + rest.read())
    return io.TextIOWrapper(whole, "utf-8-sig").read()


def _by_captions(records: _Records) -> _Records:
    """Make the captions the ids, as NetworkX does, if each vertex has one of its own."""
    vertices, edges, stated = records
    captions = {node: str(own.get("label", "")) for node, own in vertices.items()}
    if len({each for each in captions.values() if each.strip()}) < len(vertices):
        _name_captions(vertices)
        return records
    for own in vertices.values():
        del own["label"]
    vertices = {captions[node]: own for node, own in vertices.items()}
    return vertices, [(captions[u], captions[v], own) for u, v, own in edges], stated


def _name_captions(vertices: dict[Any, Attributes]) -> None:
    """What these formats call a vertex's label is its caption. Here a label is a kind of vertex."""
    captions = {node: own.pop("label", None) for node, own in vertices.items()}
    if any(caption not in (None, node) for node, caption in captions.items()):
        name = free_name("name", {key for own in vertices.values() for key in own})
        for node, own in vertices.items():
            own[name] = captions[node]


def _assemble(
    records: _Records, path: Readable, directed: bool | None, weight: str | None
) -> GraphSnapshot:
    vertices, edges, stated = records
    of_edges = [own for _, _, own in edges]
    drawings = set()
    for own in (*vertices.values(), *of_edges):
        for name in [name for name, value in own.items() if isinstance(value, dict)]:
            drawings.add(name)
            del own[name]
    if drawings:
        logging.getLogger("longtail").info(f"{path}: leaving out {listed(sorted(drawings))}.")
    names = list(dict.fromkeys(name for own in of_edges for name in own))
    if weight is not None:
        weight = find_column(weight, names, str(path))
    else:
        weight = next((name for name in names if name.lower() == "weight"), None)
    ids = columns.as_ids(arrow.text([*map(str, vertices)]), lambda row: f"{path}, vertex {row + 1}")
    ids = text_columns.integers_if_plain(ids)
    graph = with_weight_named(from_records(ids, vertices, edges, weight=weight), weight)
    direction = StatedDirection(
        stated if isinstance(stated, bool) else np.array(stated), "the file"
    )
    return apply_direction(graph, direction, directed, str(path))
