"""How alike two vertices are."""

from collections.abc import Iterable
from typing import Annotated, Any, Unpack

from longtail.errors import OptionError, fraction, whole_number
from longtail.graph.algorithms.arguments import (
    AnyGraph,
    Id,
    MaxRounds,
    Tolerance,
    Weight,
    boolean,
    check_graph,
    optional_id,
    stopping_tolerance,
    vertex_ids,
)
from longtail.graph.algorithms.programs import algorithm, run, too_many
from longtail.graph.flash.keywords import RunKeywords
from longtail.signatures import Result

__all__ = [
    "adamic_adar_index",
    "collaborative_filtering",
    "friend_recommendation",
    "jaccard_coefficient",
    "simrank_similarity",
]

Adjacent = Annotated[bool, "Also list the pairs that an edge joins."]
_FEWER_PAIRS = "Leave out the vertices of greatest degree, name the pairs (ebunch= in Python)"


@algorithm
def jaccard_coefficient(
    graph: AnyGraph,
    ebunch: Iterable[tuple[Any, Any]] | None = None,
    *,
    adjacent: Adjacent = False,
    **options: Unpack[RunKeywords],
) -> Result:
    """The share of two vertices' neighbours that both have, whatever the edges' direction.

    By default, for each pair that has a neighbour in common and no edge. The other pairs with no
    edge would have 0.

    Args:
        ebunch: The pairs of ids to compare instead.

    Returns:
        `source`, `target` and `jaccard`.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.jaccard_coefficient(graph).to_pydict()
        {'source': [1, 2], 'target': [4, 4], 'jaccard': [0.5, 0.5]}
    """
    if ebunch is not None:
        return run("similarity/jaccard_of_pairs", graph, options, **_ends_of(ebunch))
    adjacent = boolean("adjacent", adjacent)
    with too_many("pairs", cure=_FEWER_PAIRS):
        return run("similarity/jaccard_coefficient", graph, options, adjacent=adjacent)


@algorithm
def adamic_adar_index(
    graph: AnyGraph,
    ebunch: Iterable[tuple[Any, Any]] | None = None,
    *,
    adjacent: Adjacent = False,
    **options: Unpack[RunKeywords],
) -> Result:
    """The neighbours that two vertices share, of which those with few others count most.

    By default, for each pair that has a neighbour in common and no edge. The other pairs with no
    edge would have 0. The edges' direction is ignored.

    Args:
        ebunch: The pairs of ids to compare instead.

    Returns:
        `source`, `target` and `adamic_adar`.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.adamic_adar_index(graph).to_pandas().round(2)
           source  target  adamic_adar
        0       1       4         0.91
        1       2       4         0.91
    """
    if ebunch is not None:
        return run("similarity/adamic_adar_of_pairs", graph, options, **_ends_of(ebunch))
    adjacent = boolean("adjacent", adjacent)
    with too_many("pairs", cure=_FEWER_PAIRS):
        return run("similarity/adamic_adar_index", graph, options, adjacent=adjacent)


def _ends_of(ebunch: object) -> dict[str, Any]:
    """Return some pairs of ids as the programs take them."""
    from longtail.tables.values.items import as_list

    pairs = [vertex_ids(pair) for pair in as_list(ebunch)]
    if any(len(pair) != 2 for pair in pairs):
        raise OptionError("ebunch must be pairs of ids.")
    return {"sources": [pair[0] for pair in pairs], "targets": [pair[1] for pair in pairs]}


@algorithm
def friend_recommendation(
    graph: AnyGraph,
    k: Annotated[int, "The most friends to suggest to each vertex."] = 10,
    **options: Unpack[RunKeywords],
) -> Result:
    """For each vertex, the strangers with whom it has most neighbours in common.

    Returns:
        `id`, `friend` and `common`, with each vertex's best first.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.friend_recommendation(graph, k=1).to_pydict()
        {'id': [1, 2, 4], 'friend': [4, 4, 1], 'common': [1, 1, 1]}
    """
    return run("similarity/friend_recommendation", graph, options, k=whole_number("k", k))


@algorithm
def simrank_similarity(
    graph: AnyGraph,
    source: Annotated[Id | None, "Give only the pairs with this id first."] = None,
    target: Annotated[Id | None, "Give only the pairs with this id second."] = None,
    importance_factor: Annotated[float, "The share of likeness that passes along edges."] = 0.9,
    max_iterations: MaxRounds = 1000,
    tolerance: Tolerance = 1e-4,
    *,
    weight: Weight = "weight",
    **options: Unpack[RunKeywords],
) -> Result:
    """How alike each two vertices are, by how alike those are that point to them.

    The graph may have up to 5,000 vertices.

    Returns:
        `source`, `target` and `similarity`.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1], [2, 3], directed=True)  # 1 points to both.
        >>> lt.algorithms.simrank_similarity(graph, source=2, target=3).to_pydict()
        {'source': [2], 'target': [3], 'similarity': [0.9]}
    """
    return run(
        "similarity/simrank_similarity",
        graph,
        options,
        weight,
        one=optional_id(source),
        other=optional_id(target),
        importance_factor=fraction("importance_factor", importance_factor),
        max_iterations=whole_number("max_iterations", max_iterations),
        tolerance=stopping_tolerance("tolerance", tolerance),
    )


@algorithm
def collaborative_filtering(
    graph: AnyGraph,
    k: Annotated[int, "The most items to suggest to each user."] = 10,
    *,
    neighbours: Annotated[int, "How many like items each item keeps."] = 50,
    weight: Weight = "weight",
    **options: Unpack[RunKeywords],
) -> Result:
    """For each user, new items like those that they rated. Edges go from users to items.

    Returns:
        `user`, `item` and `score`, with each user's best first.

    Example:
        >>> users, items = ["ada", "ada", "ben"], ["jam", "tea", "tea"]
        >>> graph = lt.Graph.from_edges(users, items, weights=[2, 5, 4], directed=True)
        >>> lt.algorithms.collaborative_filtering(graph).to_pandas().round(2)
          user item  score
        0  ben  jam   3.12
    """
    return run(
        "similarity/collaborative_filtering",
        check_graph(graph, directed=True),
        options,
        weight,
        k=whole_number("k", k),
        neighbours=whole_number("neighbours", neighbours),
    )
