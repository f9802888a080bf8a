"""Triangles, cliques and cores. Self-loops and repeated edges do not count."""

from typing import Annotated, Unpack

from longtail.errors import one_of, whole_number
from longtail.graph.algorithms.arguments import (
    AnyGraph,
    check_graph,
    distance_limit,
    positive_fraction,
)
from longtail.graph.algorithms.programs import algorithm, run
from longtail.graph.flash.keywords import RunKeywords
from longtail.signatures import Result

__all__ = [
    "all_triangles",
    "clustering",
    "core_hierarchy",
    "core_number",
    "d_core",
    "degeneracy_ordering",
    "directed_triangles",
    "find_cliques",
    "kr_cores",
    "maximal_bicliques",
    "triangle_count",
    "truss_number",
    "uncertain_core_number",
]


@algorithm
def triangle_count(graph: AnyGraph, **options: Unpack[RunKeywords]) -> Result:
    """The number of triangles at each vertex, whatever the edges' direction.

    Returns:
        `id` and `triangles`. Their sum is three times the graph's triangles.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.triangle_count(graph).to_pydict()
        {'id': [1, 2, 3, 4], 'triangles': [1, 1, 1, 0]}
    """
    return run("cohesion/triangle_count", graph, options)


@algorithm
def all_triangles(graph: AnyGraph, **options: Unpack[RunKeywords]) -> Result:
    """Each triangle once, whatever the edges' direction.

    Returns:
        The ids `a` < `b` < `c`.

    Example:
        >>> # Two triangles share 3.
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3, 3, 4], [2, 3, 3, 4, 5, 5])
        >>> lt.algorithms.all_triangles(graph).to_pydict()
        {'a': [1, 3], 'b': [2, 4], 'c': [3, 5]}
    """
    return run("cohesion/all_triangles", graph, options)


@algorithm
def core_number(graph: AnyGraph, **options: Unpack[RunKeywords]) -> Result:
    """The greatest k for which each vertex is in the k-core, whatever the edges' direction.

    Returns:
        `id` and `core`.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.core_number(graph).to_pydict()
        {'id': [1, 2, 3, 4], 'core': [2, 2, 2, 1]}
    """
    return run("cohesion/core_number", graph, options)


@algorithm
def clustering(
    graph: AnyGraph,
    *,
    definition: Annotated[
        str, "On a directed graph: fagiolo, as in NetworkX, or graphalytics."
    ] = "fagiolo",
    **options: Unpack[RunKeywords],
) -> Result:
    """The clustering coefficient: how many of the possible triangles at each vertex exist.

    Returns:
        `id` and `clustering`, from 0 to 1.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.clustering(graph).to_pandas().round(2)
           id  clustering
        0   1        1.00
        1   2        1.00
        2   3        0.33
        3   4        0.00
        >>> ring = lt.Graph.from_edges([1, 2, 3], [2, 3, 1], directed=True)
        >>> lt.algorithms.clustering(ring)["clustering"].to_pylist()
        [0.5, 0.5, 0.5]
    """
    one_of("definition", definition, ("fagiolo", "graphalytics"))
    is_fagiolo = check_graph(graph).directed and definition == "fagiolo"
    return run(
        "cohesion/directed_clustering" if is_fagiolo else "cohesion/clustering", graph, options
    )


@algorithm
def directed_triangles(
    graph: AnyGraph,
    *,
    kind: Annotated[str, "cycle, or transitive."] = "cycle",
    **options: Unpack[RunKeywords],
) -> Result:
    """Each cycle of three edges, or each transitive triangle, of a directed graph.

    Returns:
        `a`, `b` and `c`, with edges from `a` to `b` and from `b` to `c`. In a cycle, `a` is the
        least and has an edge from `c`. In a transitive triangle, it has an edge to `c`.

    Example:
        >>> # A cycle, and an exit.
        >>> graph = lt.Graph.from_edges([1, 2, 3, 3], [2, 3, 1, 4], directed=True)
        >>> lt.algorithms.directed_triangles(graph).to_pydict()
        {'a': [1], 'b': [2], 'c': [3]}
    """
    one_of("kind", kind, ("cycle", "transitive"))
    return run(
        "cohesion/directed_triangles",
        check_graph(graph, directed=True),
        options,
        cycles=kind == "cycle",
    )


@algorithm
def find_cliques(
    graph: AnyGraph,
    *,
    min_size: Annotated[int, "The fewest vertices in a clique."] = 1,
    **options: Unpack[RunKeywords],
) -> Result:
    """Each maximal clique, whatever the edges' direction.

    Returns:
        `members`, a list of ascending ids.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.find_cliques(graph).to_pydict()
        {'members': [[1, 2, 3], [3, 4]]}
    """
    whole_number("min_size", min_size, least=1)
    return run("cohesion/find_cliques", graph, options, min_size=min_size)


@algorithm
def maximal_bicliques(
    graph: AnyGraph,
    *,
    min_left: Annotated[int, "The fewest vertices on the left."] = 1,
    min_right: Annotated[int, "The fewest vertices on the right."] = 1,
    **options: Unpack[RunKeywords],
) -> Result:
    """Each maximal biclique of a bipartite graph, whatever the edges' direction.

    Returns:
        `left` and `right`, lists of ascending ids. A component's least id is on its left.

    Example:
        >>> graph = lt.Graph.from_edges(["ada", "ada", "ben"], ["cook", "drive", "cook"])
        >>> lt.algorithms.maximal_bicliques(graph).to_pydict()
        {'left': [['ada'], ['ada', 'ben']], 'right': [['cook', 'drive'], ['cook']]}
    """
    whole_number("min_left", min_left, least=1)
    whole_number("min_right", min_right, least=1)
    return run("cohesion/maximal_bicliques", graph, options, min_left=min_left, min_right=min_right)


@algorithm
def degeneracy_ordering(graph: AnyGraph, **options: Unpack[RunKeywords]) -> Result:
    """An order in which no vertex has more later neighbours than its core number.

    Returns:
        `id`, `position` from 0, and `core`, in that order.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.degeneracy_ordering(graph).to_pydict()
        {'id': [4, 1, 2, 3], 'position': [0, 1, 2, 3], 'core': [1, 2, 2, 2]}
    """
    return run("cohesion/degeneracy_ordering", graph, options)


@algorithm
def truss_number(graph: AnyGraph, **options: Unpack[RunKeywords]) -> Result:
    """The greatest k for which each edge of an undirected graph is in the k-truss.

    Returns:
        `source` < `target`, and `truss`, which is 2 for an edge in no triangle.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.truss_number(graph).to_pydict()
        {'source': [1, 1, 2, 3], 'target': [2, 3, 3, 4], 'truss': [3, 3, 3, 2]}
    """
    return run("cohesion/truss_number", check_graph(graph, directed=False), options)


@algorithm
def d_core(
    graph: AnyGraph,
    min_in: Annotated[int, "The fewest vertices with an edge to each member."],
    min_out: Annotated[int, "The fewest vertices with an edge from each member."],
    **options: Unpack[RunKeywords],
) -> Result:
    """The double core of a directed graph, which bounds both the degrees of its vertices.

    Returns:
        The `id` of each member.

    Example:
        >>> # A cycle, and an exit.
        >>> graph = lt.Graph.from_edges([1, 2, 3, 3], [2, 3, 1, 4], directed=True)
        >>> lt.algorithms.d_core(graph, min_in=1, min_out=1).to_pydict()
        {'id': [1, 2, 3]}
    """
    whole_number("min_in", min_in, least=0)
    whole_number("min_out", min_out, least=0)
    return run(
        "cohesion/d_core",
        check_graph(graph, directed=True),
        options,
        min_in=min_in,
        min_out=min_out,
    )


@algorithm
def kr_cores(
    graph: AnyGraph,
    k: Annotated[int, "The fewest neighbours of each member."],
    r: Annotated[float, "The greatest distance between the points of two members."],
    *,
    x: Annotated[str, "The vertex property of the first coordinate."] = "x",
    y: Annotated[str, "The vertex property of the second coordinate."] = "y",
    **options: Unpack[RunKeywords],
) -> Result:
    """Each maximal connected k-core whose vertices all lie within a distance r of each other.

    Returns:
        `members`, a list of ascending ids.

    Example:
        >>> edges = {"source": [1, 2, 3], "target": [2, 3, 4]}
        >>> vertices = {"id": [1, 2, 3, 4], "x": [0, 1, 8, 9], "y": [0, 0, 0, 0]}
        >>> graph = lt.Graph.from_tables(edges, vertices)
        >>> lt.algorithms.kr_cores(graph, k=1, r=2).to_pydict()
        {'members': [[1, 2], [3, 4]]}
    """
    whole_number("k", k, least=1)
    r = distance_limit("r", r)
    return run("cohesion/kr_cores", graph, options, of_vertices={"x": x, "y": y}, k=k, r=r)


@algorithm
def core_hierarchy(graph: AnyGraph, **options: Unpack[RunKeywords]) -> Result:
    """The forest of connected k-cores, whatever the edges' direction.

    Returns:
        `id`, `core`, the `node` of the innermost connected core that holds it, and that node's
        `parent`, or null. A node is named by the least id that belongs to it.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.core_hierarchy(graph).to_pydict()
        {'id': [1, 2, 3, 4], 'core': [2, 2, 2, 1], 'node': [1, 1, 1, 4], 'parent': [4, 4, 4, None]}
    """
    return run("cohesion/core_hierarchy", graph, options)


@algorithm
def uncertain_core_number(
    graph: AnyGraph,
    eta: Annotated[float, "How likely a vertex must be to have k neighbours."],
    *,
    probability: Annotated[str, "The edge property of the chance that it exists."] = "weight",
    **options: Unpack[RunKeywords],
) -> Result:
    """The core numbers of an undirected graph whose edges exist only with some probability.

    Each of several edges between two vertices is another chance that they are neighbours.

    Returns:
        `id` and `core`.

    Example:
        >>> # A likely triangle, with an unlikely tail.
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4], weights=[0.9, 0.9, 0.9, 0.2])
        >>> lt.algorithms.uncertain_core_number(graph, eta=0.5).to_pydict()
        {'id': [1, 2, 3, 4], 'core': [2, 2, 2, 0]}
    """
    return run(
        "cohesion/uncertain_core_number",
        check_graph(graph, directed=False),
        options,
        probability,
        eta=positive_fraction("eta", eta),
    )
