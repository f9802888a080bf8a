"""Depth-first search, orders and cycles."""

from typing import Annotated, Unpack

from longtail.errors import whole_number
from longtail.graph.algorithms.arguments import AnyGraph, Id, check_graph, optional_id
from longtail.graph.algorithms.programs import algorithm, run, too_many
from longtail.graph.flash.keywords import RunKeywords
from longtail.signatures import Result

__all__ = [
    "cycle_basis",
    "dfs",
    "eulerian_circuit",
    "find_cycle",
    "is_directed_acyclic_graph",
    "simple_cycles",
    "topological_sort",
]

Start = Annotated[Id | None, "The id of the vertex to start from. By default, the least."]

#: Past both of these, one vertex's search for cycles may take any time, however small the graph.
#: A search that has begun uncompiled ends so, and so it is compiled at once.
_FEW_EDGES, _SHORT = 30, 6


@algorithm
def dfs(graph: AnyGraph, source: Start = None, **options: Unpack[RunKeywords]) -> Result:
    """Depth-first search from a source, or else of the whole graph, trying the least id first.

    Returns:
        `id`, `parent`, and `preorder` and `postorder`, which count from 0. They are null where the
        source cannot reach.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 4, 4], directed=True)  # A diamond.
        >>> lt.algorithms.dfs(graph, source=1).to_pydict()
        {'id': [1, 2, 3, 4], 'parent': [None, 1, 1, 2], 'preorder': [0, 1, 3, 2],
         'postorder': [3, 1, 2, 0]}
    """
    return run("traversal/dfs", graph, options, start=optional_id(source))


@algorithm
def topological_sort(graph: AnyGraph, **options: Unpack[RunKeywords]) -> Result:
    """The vertices of a directed acyclic graph, in an order in which every edge leads forwards.

    Returns:
        `id` and `generation`, the most edges on a path that ends there, by generation and id.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 4, 4], directed=True)  # A diamond.
        >>> lt.algorithms.topological_sort(graph).to_pydict()
        {'id': [1, 2, 3, 4], 'generation': [0, 1, 1, 2]}
    """
    return run("traversal/topological_sort", check_graph(graph, directed=True), options)


@algorithm
def is_directed_acyclic_graph(graph: AnyGraph, **options: Unpack[RunKeywords]) -> Result:
    """Whether the graph is directed and has no cycle.

    Returns:
        `value`, in one row.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 4, 4], directed=True)  # A diamond.
        >>> lt.algorithms.is_directed_acyclic_graph(graph).to_pydict()
        {'value': [True]}
    """
    return run("traversal/is_directed_acyclic_graph", graph, options)


@algorithm
def find_cycle(graph: AnyGraph, **options: Unpack[RunKeywords]) -> Result:
    """One cycle of a directed graph.

    Returns:
        `source` and `target` of each of its edges, in order. With no cycle, there are no rows.

    Example:
        >>> # A cycle, and an exit.
        >>> graph = lt.Graph.from_edges([1, 2, 3, 3], [2, 3, 1, 4], directed=True)
        >>> lt.algorithms.find_cycle(graph).to_pydict()
        {'source': [1, 2, 3], 'target': [2, 3, 1]}
    """
    return run("traversal/find_cycle", check_graph(graph, directed=True), options)


@algorithm
def cycle_basis(graph: AnyGraph, **options: Unpack[RunKeywords]) -> Result:
    """Cycles of an undirected graph, such that every cycle is a sum of some in just one way.

    Returns:
        `cycle`, the ids around each.

    Example:
        >>> # Two triangles share 3.
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3, 3, 4], [2, 3, 3, 4, 5, 5])
        >>> lt.algorithms.cycle_basis(graph).to_pydict()
        {'cycle': [[2, 1, 3], [4, 3, 5]]}
    """
    return run("traversal/cycle_basis", check_graph(graph, directed=False), options)


@algorithm
def simple_cycles(
    graph: AnyGraph,
    length_bound: Annotated[int | None, "The most edges in a cycle. By default, any."] = None,
    **options: Unpack[RunKeywords],
) -> Result:
    """Each cycle that visits no vertex twice, up to some length.

    With no bound on their length, even a small graph may have too many for the memory budget.

    Returns:
        `cycle`, the ids around each, from its least.

    Example:
        >>> graph = lt.Graph.from_edges([1, 2, 2, 3, 3], [2, 1, 3, 1, 3], directed=True)
        >>> lt.algorithms.simple_cycles(graph, length_bound=3).to_pydict()
        {'cycle': [[1, 2], [1, 2, 3], [3]]}
    """
    bound = check_graph(graph).vertex_count
    if length_bound is not None:
        bound = min(bound, whole_number("length_bound", length_bound, least=0))
    if graph.edge_count > _FEW_EDGES and bound > _SHORT and options.get("compiled") is None:
        options["compiled"] = True
    with too_many("cycles", cure=f"Give a {'smaller ' * bool(length_bound)}--length-bound"):
        return run("traversal/simple_cycles", graph, options, bound=bound)


@algorithm
def eulerian_circuit(
    graph: AnyGraph, source: Start = None, **options: Unpack[RunKeywords]
) -> Result:
    """A closed walk that takes every edge once. Vertices with no edge do not matter.

    Returns:
        `source` and `target` of each step, in order.

    Example:
        >>> # Two triangles share 3.
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3, 3, 4], [2, 3, 3, 4, 5, 5])
        >>> lt.algorithms.eulerian_circuit(graph).to_pydict()
        {'source': [1, 2, 3, 4, 5, 3], 'target': [2, 3, 4, 5, 3, 1]}
    """
    return run("traversal/eulerian_circuit", graph, options, start=optional_id(source))
