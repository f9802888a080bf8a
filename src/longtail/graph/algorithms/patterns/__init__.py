"""Finding small graphs in a large one. Repeated edges count once."""

from typing import Annotated, Any, Unpack

from longtail.errors import InputError, OptionError, flag, whole_number
from longtail.graph.algorithms.arguments import AnyGraph, Pattern, boolean, check_graph
from longtail.graph.algorithms.programs import algorithm, run
from longtail.graph.flash.keywords import RunKeywords
from longtail.signatures import Result

__all__ = [
    "dual_simulation",
    "frequent_patterns",
    "frequent_subgraphs",
    "graph_simulation",
    "motif_counts",
    "motifs",
    "reachability_matches",
    "subgraph_isomorphisms",
    "subgraph_occurrences",
]

Label = Annotated[str | None, "The vertex property of labels. With None, all vertices are alike."]
Induced = Annotated[bool, "Allow no edges but the pattern's between the vertices of a match."]
Size = Annotated[int, "The number of vertices: from 3 to 5, or to 4 in a directed graph."]
MinCount = Annotated[int, "The least support of a pattern."]
MaxEdges = Annotated[int, "The most edges in a pattern, up to 8."]

#: A simulation keeps a vertex's roles in the bits of one number.
_MOST_SIMULATED = 62
_MOST_SEARCHED = 20
_MOST_MINED_EDGES = 8


@algorithm
def graph_simulation(
    graph: AnyGraph, pattern: Pattern, *, label: Label = None, **options: Unpack[RunKeywords]
) -> Result:
    """The vertices that can follow every edge that leaves a vertex of a pattern, and so on.

    Returns:
        `id`, and a `pattern` vertex that it simulates. There are no rows unless each has one.

    Example:
        >>> graph = lt.Graph.from_edges([1, 2], [2, 3], directed=True)  # A path.
        >>> pattern = lt.Graph.from_edges(["a"], ["b"], directed=True)  # One edge.
        >>> lt.algorithms.graph_simulation(graph, pattern).to_pydict()
        {'id': [1, 1, 2, 2, 3], 'pattern': ['a', 'b', 'a', 'b', 'b']}
    """
    return _match("graph_simulation", graph, pattern, label, _MOST_SIMULATED, options)


@algorithm
def dual_simulation(
    graph: AnyGraph, pattern: Pattern, *, label: Label = None, **options: Unpack[RunKeywords]
) -> Result:
    """The vertices that can follow every edge at a vertex of a pattern, forwards and backwards.

    Returns:
        `id`, and a `pattern` vertex that it simulates. There are no rows unless each has one.

    Example:
        >>> graph = lt.Graph.from_edges([1, 2], [2, 3], directed=True)  # A path.
        >>> pattern = lt.Graph.from_edges(["a"], ["b"], directed=True)  # One edge.
        >>> lt.algorithms.dual_simulation(graph, pattern).to_pydict()
        {'id': [1, 2, 2, 3], 'pattern': ['a', 'a', 'b', 'b']}
    """
    return _match("dual_simulation", graph, pattern, label, _MOST_SIMULATED, options)


@algorithm
def subgraph_isomorphisms(
    graph: AnyGraph,
    pattern: Pattern,
    *,
    label: Label = None,
    induced: Induced = False,
    **options: Unpack[RunKeywords],
) -> Result:
    """Each mapping of a connected pattern to distinct vertices that keeps its labels and edges.

    Returns:
        `vertices`, the list of the ids that the pattern's vertices map to, in the order of theirs.

    Example:
        >>> # A cycle, and an exit.
        >>> graph = lt.Graph.from_edges([1, 2, 3, 3], [2, 3, 1, 4], directed=True)
        >>> pattern = lt.Graph.from_edges(["a", "a"], ["b", "c"], directed=True)  # A fork.
        >>> lt.algorithms.subgraph_isomorphisms(graph, pattern).to_pydict()
        {'vertices': [[3, 4, 1], [3, 1, 4]]}
    """
    return _match(
        "subgraph_isomorphisms",
        graph,
        pattern,
        label,
        _MOST_SEARCHED,
        options,
        induced=boolean("induced", induced),
    )


@algorithm
def subgraph_occurrences(
    graph: AnyGraph,
    pattern: Pattern,
    *,
    label: Label = None,
    induced: Induced = False,
    **options: Unpack[RunKeywords],
) -> Result:
    """Each subgraph that is a copy of a connected pattern, once whatever its symmetries.

    Returns:
        `vertices`, the list of the ids that the pattern's vertices map to, in the order of theirs.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> pattern = lt.Graph.from_edges(["a", "a", "b"], ["b", "c", "c"])  # A triangle.
        >>> lt.algorithms.subgraph_occurrences(graph, pattern).to_pydict()
        {'vertices': [[1, 2, 3]]}
    """
    return _match(
        "subgraph_occurrences",
        graph,
        pattern,
        label,
        _MOST_SEARCHED,
        options,
        induced=boolean("induced", induced),
    )


@algorithm
def reachability_matches(
    graph: AnyGraph,
    pattern: Pattern,
    *,
    label: Label = None,
    paths: Annotated[
        str | None,
        "The pattern's edge property that is true or 1 for a path. With None, all are paths.",
    ] = None,
    max_hops: Annotated[int | None, "The most edges in a path."] = None,
    **options: Unpack[RunKeywords],
) -> Result:
    """Each match of a connected, directed pattern whose edges may stand for paths.

    Returns:
        `vertices`, the list of the ids that the pattern's vertices map to, in the order of theirs.
        They need not be distinct.

    Example:
        >>> graph = lt.Graph.from_edges([1, 2], [2, 3], directed=True)  # A path.
        >>> pattern = lt.Graph.from_edges(["a"], ["b"], directed=True)  # One edge.
        >>> lt.algorithms.reachability_matches(graph, pattern).to_pydict()
        {'vertices': [[1, 3], [1, 2], [2, 3]]}
    """
    check_graph(graph, directed=True)
    marks = [True] * check_graph(pattern).edge_count
    if paths is not None:
        marks = _read_columns(pattern._with_only(None, {"mark": paths}), "E.{mark}")["mark"]
        if not all(mark in (0, 1) for mark in marks):
            raise InputError(f"Each pattern edge's {paths!r} must be true, false, 1 or 0.")
    hops = graph.vertex_count if max_hops is None else whole_number("max_hops", max_hops)
    return _match(
        "reachability_matches",
        graph,
        pattern,
        label,
        _MOST_SEARCHED,
        options,
        is_path=[bool(mark) for mark in marks],
        max_hops=hops,
    )


@algorithm
def motif_counts(graph: AnyGraph, size: Size = 3, **options: Unpack[RunKeywords]) -> Result:
    """The number of connected, induced subgraphs of each shape. Self-loops do not count.

    Returns:
        For each shape that occurs, its number `motif`, its `edges` between vertices that are
        numbered from 0, and its `count`.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.motif_counts(graph, size=3).to_pydict()
        {'motif': [3, 7], 'edges': [[[0, 1], [0, 2]], [[0, 1], [0, 2], [1, 2]]], 'count': [2, 1]}
    """
    return run("patterns/motif_counts", graph, options, order=_motif_size(graph, size))


@algorithm
def motifs(graph: AnyGraph, size: Size = 3, **options: Unpack[RunKeywords]) -> Result:
    """Each connected, induced subgraph of some size. Self-loops do not count.

    Returns:
        `motif`, the number that `motif_counts` gives its shape, and `members`, its ascending ids.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.motifs(graph, size=3).to_pydict()
        {'motif': [7, 3, 3], 'members': [[1, 2, 3], [2, 3, 4], [1, 3, 4]]}
    """
    return run("patterns/motifs", graph, options, order=_motif_size(graph, size))


@algorithm
def frequent_patterns(
    graph: AnyGraph,
    min_count: MinCount,
    *,
    label: Label = None,
    max_edges: MaxEdges = 3,
    **options: Unpack[RunKeywords],
) -> Result:
    """The connected patterns that are frequent in one undirected graph. Self-loops do not count.

    Returns:
        The `labels` of a pattern's vertices, its `edges` between their positions, and `count`,
        the fewest distinct vertices that any one of them maps to. The greatest come first.

    Example:
        >>> edges = {"source": [1, 2, 3], "target": [2, 3, 4]}
        >>> vertices = {"id": [1, 2, 3, 4], "atom": ["H", "O", "O", "H"]}
        >>> graph = lt.Graph.from_tables(edges, vertices)
        >>> table = lt.algorithms.frequent_patterns(graph, min_count=2, label="atom", max_edges=1)
        >>> table.to_pydict()
        {'labels': [['O', 'O'], ['O', 'H']], 'edges': [[[0, 1]], [[0, 1]]], 'count': [2, 2]}
    """
    return _mine("frequent_patterns", graph, {"label": label}, min_count, max_edges, options)


@algorithm
def frequent_subgraphs(
    graph: AnyGraph,
    min_count: MinCount,
    *,
    label: Label = None,
    part: Annotated[
        str | None, "The vertex property that names its graph. With None, components are graphs."
    ] = None,
    max_edges: MaxEdges = 3,
    **options: Unpack[RunKeywords],
) -> Result:
    """The connected patterns that are in many of a database of undirected graphs, given as one.

    Returns:
        The `labels` of a pattern's vertices, its `edges` between their positions, and the `count`
        of the graphs that hold it. The greatest come first. Self-loops do not count.

    Example:
        >>> # Two molecules, which both have a bond from H to O.
        >>> edges = {"source": [1, 2, 4], "target": [2, 3, 5]}
        >>> vertices = {"id": [1, 2, 3, 4, 5], "atom": ["H", "O", "H", "O", "H"]}
        >>> graph = lt.Graph.from_tables(edges, vertices)
        >>> lt.algorithms.frequent_subgraphs(graph, min_count=2, label="atom").to_pydict()
        {'labels': [['O', 'H']], 'edges': [[[0, 1]]], 'count': [2]}
    """
    return _mine(
        "frequent_subgraphs",
        graph,
        {"label": label, "given": part},
        min_count,
        max_edges,
        options,
        by_components=part is None,
    )


def _match(
    name: str,
    graph: AnyGraph,
    pattern: AnyGraph,
    label: str | None,
    most: int,
    options: RunKeywords,
    **parameters: Any,
) -> Result:
    """Run a program that takes a pattern as the lists that the library file `roles` describes."""
    if check_graph(pattern).directed != check_graph(graph).directed:
        raise InputError("The graph and the pattern must both be directed, or both undirected.")
    if not 1 <= pattern.vertex_count <= most:
        raise InputError(
            f"The pattern must have from 1 to {most} vertices, not {pattern.vertex_count}."
        )
    pattern = pattern._with_only({"label": label}, None)
    parameters |= _read_columns(
        pattern, f"V.{{names = key(id), wanted = {0 if label is None else 'label'}}}"
    )
    parameters |= _read_columns(pattern, "E.{tails = index(source), heads = index(target)}")
    if label is not None:  # A text never equals a number, so nothing would match, silently.
        one = _read_columns(graph._with_only({"label": label}, None), "V.min(label)")["value"]
        labels = [each for each in (*one, *parameters["wanted"]) if each is not None]
        if len({isinstance(each, str) for each in labels}) > 1:
            raise InputError(
                f"{label!r} must be text in both the graph and the pattern, or neither."
            )
    return _run_with_properties(name, graph, {"label": label}, options, **parameters)


def _mine(
    name: str,
    graph: AnyGraph,
    properties: dict[str, str | None],
    min_count: int,
    max_edges: int,
    options: RunKeywords,
    **parameters: Any,
) -> Result:
    """Run a program that mines frequent patterns, after checking the limits that they share."""
    parameters["min_count"] = whole_number("min_count", min_count)
    parameters["max_edges"] = _bounded_number(
        "max_edges", max_edges, least=1, most=_MOST_MINED_EDGES
    )
    return _run_with_properties(
        name, check_graph(graph, directed=False), properties, options, **parameters
    )


def _run_with_properties(
    name: str,
    graph: AnyGraph,
    properties: dict[str, str | None],
    options: RunKeywords,
    **parameters: Any,
) -> Result:
    """Run a program with these vertex properties. One that is None is 0 for every vertex."""
    parameters |= {new: 0 for new, old in properties.items() if old is None}
    return run(f"patterns/{name}", graph, options, of_vertices=properties, **parameters)


def _read_columns(pattern: AnyGraph, table: str) -> dict[str, list[Any]]:
    """Return the columns of a FLASH table as lists, whichever kind of frame the graph gives."""
    return dict(pattern.run(f"return {table};", stream=True).read_all().to_pydict())


def _motif_size(graph: AnyGraph, size: int) -> int:
    """Return `size` if it is allowed. Directed motifs have far more shapes, so fewer vertices."""
    return _bounded_number("size", size, least=3, most=4 if check_graph(graph).directed else 5)


def _bounded_number(option: str, value: int, *, least: int, most: int) -> int:
    """Return `value` if it is a whole number from `least` to `most`."""
    if whole_number(option, value, least=least) > most:
        raise OptionError(f"{flag(option)} must be at most {most} here, not {value}.")
    return int(value)
