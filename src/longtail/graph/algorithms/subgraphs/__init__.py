"""Dense and chosen parts of a graph."""

from typing import Annotated, Unpack

from longtail.errors import whole_number
from longtail.graph.algorithms.arguments import (
    AnyGraph,
    Id,
    boolean,
    check_graph,
    distance_limit,
    vertex_id,
    vertex_ids,
)
from longtail.graph.algorithms.programs import algorithm, run
from longtail.graph.flash.keywords import RunKeywords
from longtail.signatures import Result

__all__ = [
    "core_tree_decomposition",
    "densest_subgraph",
    "ego_graph",
    "induced_subgraph",
    "locally_densest_subgraphs",
    "tree_decomposition",
]


@algorithm
def induced_subgraph(
    graph: AnyGraph,
    nbunch: Annotated[list[Id], "The ids of the vertices to keep."],
    **options: Unpack[RunKeywords],
) -> Result:
    """The edges between some vertices. As in NetworkX, ids that the graph lacks are ignored.

    Returns:
        The number of each `edge`, its `source` and its `target`.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.induced_subgraph(graph, nbunch=[1, 3, 4]).to_pydict()
        {'edge': [1, 3], 'source': [1, 3], 'target': [3, 4]}
    """
    from longtail.graph.store.vertex_ids import real_ids
    from longtail.tables.values.items import as_type

    stored = check_graph(graph)._stored
    ids = stored.snapshot.ids
    given = real_ids(ids, stored.wanted_ids, vertex_ids(nbunch))
    own = int if ids.type == "int64" else str
    # Ids may be given in another type than the graph's, as all are text on the command line.
    chosen = [each if type(each) is own else as_type(each, ids.type) for each in given]
    return run("subgraphs/induced_subgraph", graph, options, chosen=chosen)


@algorithm
def ego_graph(
    graph: AnyGraph,
    n: Annotated[Id, "The id of the vertex at the centre."],
    *,
    radius: Annotated[float, "The greatest distance from the centre."] = 1,
    center: Annotated[bool, "Keep the centre itself."] = True,
    undirected: Annotated[bool, "Follow edges against their direction too."] = False,
    distance: Annotated[str | None, "The edge property of lengths. With None, each is 1."] = None,
    **options: Unpack[RunKeywords],
) -> Result:
    """The edges between the vertices that are near one vertex.

    Returns:
        The number of each `edge`, its `source` and its `target`.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.ego_graph(graph, n=1, radius=1).to_pydict()
        {'edge': [0, 1, 2], 'source': [1, 1, 2], 'target': [2, 3, 3]}
    """
    return run(
        "subgraphs/ego_graph",
        graph,
        options,
        distance,
        ego=vertex_id(n),
        radius=distance_limit("radius", radius),
        center=boolean("center", center),
        undirected=boolean("undirected", undirected),
        weighted=distance is not None,
    )


@algorithm
def densest_subgraph(graph: AnyGraph, **options: Unpack[RunKeywords]) -> Result:
    """The largest subgraph of an undirected graph with the most edges for each vertex.

    Self-loops and repeated edges do not count.

    Returns:
        The `id` of each member, and the subgraph's `density`. With no edges, there are no rows.

    Example:
        >>> # A clique of four, with a tail.
        >>> graph = lt.Graph.from_edges([1, 1, 1, 2, 2, 3, 4], [2, 3, 4, 3, 4, 4, 5])
        >>> lt.algorithms.densest_subgraph(graph).to_pydict()
        {'id': [1, 2, 3, 4], 'density': [1.5, 1.5, 1.5, 1.5]}
    """
    return run("subgraphs/densest_subgraph", check_graph(graph, directed=False), options)


@algorithm
def locally_densest_subgraphs(graph: AnyGraph, **options: Unpack[RunKeywords]) -> Result:
    """The subgraphs of an undirected graph that are each the densest in their region.

    Self-loops, repeated edges and isolated vertices do not count.

    Returns:
        `members`, a list of ascending ids, and `density`, the greatest first.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 4], [2, 3, 3, 5])  # A triangle, and an edge.
        >>> lt.algorithms.locally_densest_subgraphs(graph).to_pydict()
        {'members': [[1, 2, 3], [4, 5]], 'density': [1.0, 0.5]}
    """
    return run("subgraphs/locally_densest_subgraphs", check_graph(graph, directed=False), options)


@algorithm
def tree_decomposition(graph: AnyGraph, **options: Unpack[RunKeywords]) -> Result:
    """A tree decomposition by the minimum degree heuristic, whatever the edges' direction.

    Returns:
        `id`, the `bag` that it names, and the `parent` of that bag, which is null for one bag in
        each component. The width is one less than the size of the largest bag.

    Example:
        >>> graph = lt.Graph.from_edges([1, 2, 3, 4], [2, 3, 4, 1])  # A square.
        >>> lt.algorithms.tree_decomposition(graph).to_pydict()
        {'id': [1, 2, 3, 4], 'bag': [[1, 2, 4], [2, 3, 4], [3, 4], [4]], 'parent': [2, 3, 4, None]}
    """
    return run("subgraphs/tree_decomposition", graph, options)


@algorithm
def core_tree_decomposition(
    graph: AnyGraph,
    width: Annotated[int, "The greatest width of the trees."],
    **options: Unpack[RunKeywords],
) -> Result:
    """A core, and trees of small width that hang from it, whatever the edges' direction.

    Returns:
        `id`, `in_core`, and for the other vertices the `bag` that each names and the `parent` of
        that bag. A bag with a null parent hangs from the core.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.core_tree_decomposition(graph, width=1).to_pydict()
        {'id': [1, 2, 3, 4], 'in_core': [True, True, True, False], 'bag': [[], [], [], [3, 4]],
         'parent': [None, None, None, None]}
    """
    whole_number("width", width, least=0)
    return run("subgraphs/core_tree_decomposition", graph, options, width=width)
