"""Groups of vertices with more edges inside than out."""

from typing import Annotated, Any, Unpack

from longtail.errors import fraction, whole_number
from longtail.graph.algorithms.arguments import (
    AnyGraph,
    Rounds,
    Seed,
    Weight,
    boolean,
    check_graph,
    finite_number,
)
from longtail.graph.algorithms.programs import algorithm, run
from longtail.graph.flash.keywords import RunKeywords
from longtail.signatures import Result

__all__ = [
    "balanced_partition",
    "coarsening",
    "label_propagation_communities",
    "leiden_communities",
    "louvain_communities",
    "modularity",
    "semi_clustering",
    "snap_aggregation",
    "structural_clustering",
    "tie_strength",
]

Resolution = Annotated[float, "Above 1 it favours small communities, and below 1 large ones."]
MaxLevel = Annotated[int | None, "Stop after so many levels."]


@algorithm
def label_propagation_communities(
    graph: AnyGraph,
    *,
    iterations: Annotated[
        int | None, "Run so many rounds in which all change at once. By default, until none would."
    ] = None,
    seed: Seed = 0,
    **options: Unpack[RunKeywords],
) -> Result:
    """Communities in which each vertex follows most of its neighbours.

    Returns:
        `id` and `community`: its least id, or with `iterations`, the id whose label it took.

    Example:
        >>> # Two triangles, and a bridge from 3 to 4.
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3, 4, 4, 5], [2, 3, 3, 4, 5, 6, 6])
        >>> lt.algorithms.label_propagation_communities(graph).to_pydict()
        {'id': [1, 2, 3, 4, 5, 6], 'community': [1, 1, 1, 4, 4, 4]}
    """
    if iterations is None:
        return run(
            "communities/label_propagation_communities",
            graph,
            options,
            seed=whole_number("seed", seed, least=0),
        )
    rounds = whole_number("iterations", iterations, least=0)
    return run("communities/synchronous_label_propagation", graph, options, iterations=rounds)


@algorithm
def louvain_communities(
    graph: AnyGraph,
    *,
    weight: Weight = "weight",
    resolution: Resolution = 1,
    threshold: Annotated[float, "Stop after a level that gains no more modularity."] = 1e-7,
    max_level: MaxLevel = None,
    seed: Seed = 0,
    **options: Unpack[RunKeywords],
) -> Result:
    """Communities of high modularity, by the Louvain method.

    Returns:
        `id` and `community`, which is its least id.

    Example:
        >>> # Two triangles, and a bridge from 3 to 4.
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3, 4, 4, 5], [2, 3, 3, 4, 5, 6, 6])
        >>> lt.algorithms.louvain_communities(graph).to_pydict()
        {'id': [1, 2, 3, 4, 5, 6], 'community': [1, 1, 1, 4, 4, 4]}
    """
    return run(
        "communities/louvain_communities",
        graph,
        options,
        weight,
        resolution=finite_number("resolution", resolution),
        threshold=finite_number("threshold", threshold),
        max_level=None if max_level is None else whole_number("max_level", max_level),
        seed=whole_number("seed", seed, least=0),
    )


@algorithm
def leiden_communities(
    graph: AnyGraph,
    *,
    weight: Weight = "weight",
    resolution: Resolution = 1,
    max_level: MaxLevel = None,
    iterations: Annotated[int, "How often to refine the communities. Each gains less."] = 1,
    seed: Seed = 0,
    **options: Unpack[RunKeywords],
) -> Result:
    """Communities of high modularity that are each connected, by the Leiden method.

    Returns:
        `id` and `community`, which is its least id.

    Example:
        >>> # Two triangles, and a bridge from 3 to 4.
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3, 4, 4, 5], [2, 3, 3, 4, 5, 6, 6])
        >>> lt.algorithms.leiden_communities(graph).to_pydict()
        {'id': [1, 2, 3, 4, 5, 6], 'community': [1, 1, 1, 4, 4, 4]}
    """
    return run(
        "communities/leiden_communities",
        graph,
        options,
        weight,
        resolution=finite_number("resolution", resolution),
        max_level=None if max_level is None else whole_number("max_level", max_level),
        iterations=whole_number("iterations", iterations),
        seed=whole_number("seed", seed, least=0),
    )


@algorithm
def modularity(
    graph: AnyGraph,
    communities: Annotated[
        object, "The vertex property that names each vertex's community."
    ] = "community",
    *,
    weight: Weight = "weight",
    resolution: Resolution = 1,
    **options: Unpack[RunKeywords],
) -> Result:
    """How much more weight is inside some communities than chance would put there.

    In Python, the communities may also be a table with `id` and `community`, as the other
    algorithms give, a dictionary from ids to communities, or a list of sets of ids.

    Returns:
        One row with `modularity`, which is at most 1, and null if the edges weigh nothing.

    Example:
        >>> graph = lt.Graph.from_edges([1, 3], [2, 4])  # Two pairs.
        >>> lt.algorithms.modularity(graph, [{1, 2}, {3, 4}]).to_pydict()
        {'modularity': [0.5]}
    """
    from longtail.graph.algorithms.communities.memberships import community_numbers

    return run(
        "communities/modularity",
        graph,
        options,
        weight,
        resolution=finite_number("resolution", resolution),
        labels=community_numbers(check_graph(graph), communities),
    )


@algorithm
def structural_clustering(
    graph: AnyGraph,
    epsilon: Annotated[float, "How alike two neighbours must be, from 0 to 1."] = 0.7,
    mu: Annotated[int, "How many vertices a core must be like, counting itself."] = 2,
    **options: Unpack[RunKeywords],
) -> Result:
    """Clusters of vertices that share most neighbours, and the hubs and outliers between them.

    Returns:
        `id`; `cluster`, which is its least core or null; and `role`: core, border, hub or outlier.

    Example:
        >>> # Two triangles, with 4 between them.
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3, 4, 5, 5, 6], [2, 3, 3, 4, 5, 6, 7, 7])
        >>> lt.algorithms.structural_clustering(graph).to_pydict()
        {'id': [1, 2, 3, 4, 5, 6, 7], 'cluster': [1, 1, 1, None, 5, 5, 5],
         'role': ['core', 'core', 'core', 'hub', 'core', 'core', 'core']}
    """
    return run(
        "communities/structural_clustering",
        graph,
        options,
        epsilon=fraction("epsilon", epsilon),
        mu=whole_number("mu", mu),
    )


@algorithm
def tie_strength(
    graph: AnyGraph,
    min_common: Annotated[int, "The common neighbours that make a tie strong."] = 1,
    **options: Unpack[RunKeywords],
) -> Result:
    """Whether each two neighbours have a strong tie or a weak one, by their common neighbours.

    Returns:
        `source`, `target`, `common`, `overlap` and `strong`. The source is the lesser id.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3], [2, 3, 3, 4])  # A triangle with a tail.
        >>> lt.algorithms.tie_strength(graph).to_pydict()
        {'source': [1, 1, 2, 3], 'target': [2, 3, 3, 4], 'common': [1, 1, 1, 0],
         'overlap': [1.0, 0.5, 0.5, 0.0], 'strong': [True, True, True, False]}
    """
    return run(
        "communities/tie_strength",
        graph,
        options,
        min_common=whole_number("min_common", min_common),
    )


@algorithm
def semi_clustering(
    graph: AnyGraph,
    *,
    clusters: Annotated[int, "How many groups each vertex keeps."] = 3,
    max_size: Annotated[int, "The most vertices in a group."] = 4,
    boundary_factor: Annotated[float, "The cost of weight that leaves a group, from 0 to 1."] = 0.5,
    iterations: Rounds = 5,
    weight: Weight = "weight",
    **options: Unpack[RunKeywords],
) -> Result:
    """Small, overlapping groups with much weight inside and little on their boundary.

    Returns:
        `id`, `members` and `score`, for each vertex's best groups, the best first.

    Example:
        >>> graph = lt.Graph.from_edges([1, 2, 3], [2, 3, 4], weights=[5, 1, 5])  # Two close pairs.
        >>> lt.algorithms.semi_clustering(graph, clusters=1, max_size=2).to_pydict()
        {'id': [1, 2, 3, 4], 'members': [[1, 2], [1, 2], [3, 4], [3, 4]],
         'score': [4.5, 4.5, 4.5, 4.5]}
    """
    return run(
        "communities/semi_clustering",
        graph,
        options,
        weight,
        clusters=whole_number("clusters", clusters),
        max_size=whole_number("max_size", max_size, least=2),
        boundary_factor=fraction("boundary_factor", boundary_factor),
        iterations=whole_number("iterations", iterations),
    )


@algorithm
def balanced_partition(
    graph: AnyGraph,
    parts: Annotated[int, "The number of parts."] = 2,
    *,
    imbalance: Annotated[float, "The share by which a part may exceed the mean."] = 0.05,
    seed: Seed = 0,
    **options: Unpack[RunKeywords],
) -> Result:
    """Parts with few edges between them, and about as many vertices and edges each.

    Returns:
        `id` and `part`, which counts from 0.

    Example:
        >>> # Two triangles, and a bridge from 3 to 4.
        >>> graph = lt.Graph.from_edges([1, 1, 2, 3, 4, 4, 5], [2, 3, 3, 4, 5, 6, 6])
        >>> lt.algorithms.balanced_partition(graph, parts=2).to_pydict()
        {'id': [1, 2, 3, 4, 5, 6], 'part': [0, 0, 0, 1, 1, 1]}
    """
    return run(
        "communities/balanced_partition",
        graph,
        options,
        parts=whole_number("parts", parts),
        imbalance=fraction("imbalance", imbalance),
        seed=whole_number("seed", seed, least=0),
    )


@algorithm
def snap_aggregation(
    graph: AnyGraph,
    kind: Annotated[str | None, "The vertex property that a group must share."] = None,
    **options: Unpack[RunKeywords],
) -> Result:
    """A summary: the fewest groups whose vertices are of one kind, and link to the same groups.

    Returns:
        `id` and `group`, which is its least id.

    Example:
        >>> # Users 1 and 2 buy from the shop, and user 3 does not.
        >>> edges = {"source": [1, 2], "target": [4, 4]}
        >>> vertices = {"id": [1, 2, 3, 4], "type": ["user", "user", "user", "shop"]}
        >>> graph = lt.Graph.from_tables(edges, vertices)
        >>> lt.algorithms.snap_aggregation(graph, kind="type").to_pydict()
        {'id': [1, 2, 3, 4], 'group': [1, 1, 3, 4]}
    """
    given: dict[str, Any] = {"kind": 0} if kind is None else {"of_vertices": {"kind": kind}}
    return run("communities/snap_aggregation", graph, options, **given)


@algorithm
def coarsening(
    graph: AnyGraph,
    levels: Annotated[int, "How often to merge pairs."] = 1,
    *,
    edges: Annotated[bool, "Give the smaller graph's edges, and not each vertex's group."] = False,
    weight: Weight = "weight",
    **options: Unpack[RunKeywords],
) -> Result:
    """A smaller graph of the same shape, made by merging the ends of heavy edges.

    Returns:
        `id` and `group`, which is its least id. With `edges`: `source`, `target` and `weight`.

    Example:
        >>> graph = lt.Graph.from_edges([1, 2, 3], [2, 3, 4], weights=[5, 1, 5])  # Two close pairs.
        >>> lt.algorithms.coarsening(graph).to_pydict()
        {'id': [1, 2, 3, 4], 'group': [1, 1, 3, 3]}
    """
    return run(
        "communities/coarsening",
        graph,
        options,
        weight,
        levels=whole_number("levels", levels),
        edges=boolean("edges", edges),
    )
