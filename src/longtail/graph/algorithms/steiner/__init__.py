"""Paths and trees through given vertices."""

from typing import Annotated, Any, Unpack

from longtail.errors import OptionError, TooLargeError, flag, whole_number
from longtail.graph.algorithms.arguments import (
    AnyGraph,
    Id,
    Weight,
    boolean,
    check_graph,
    optional_id,
    vertex_ids,
)
from longtail.graph.algorithms.programs import algorithm, run
from longtail.graph.flash.keywords import RunKeywords
from longtail.signatures import Result

__all__ = [
    "group_steiner_path",
    "group_steiner_tree",
    "keyword_search",
    "steiner_path",
    "steiner_tree",
]

Terminals = Annotated[list[Id], "The ids of the vertices that must be reached."]
Groups = Annotated[list[str], "The labels that must be reached."]
Label = Annotated[str, "The vertex property that holds a label, or a list of them."]
First = Annotated[Id | None, "The id of the vertex to start from. By default, any."]
Last = Annotated[Id | None, "The id of the vertex to end at. By default, any."]

#: The exact methods try every subset, so their time at least doubles with each group or stop.
_MOST_GROUPS = 12
_MOST_STOPS = 18


@algorithm
def steiner_tree(
    graph: AnyGraph,
    terminal_nodes: Terminals,
    *,
    exact: Annotated[bool, "Find the lightest tree, for at most 12 terminals."] = False,
    weight: Weight = "weight",
    **options: Unpack[RunKeywords],
) -> Result:
    """A tree that joins some vertices, and weighs at most twice as much as the lightest.

    Returns:
        `source`, `target` and `weight` for each of its edges.

    Example:
        >>> # From 1 to 3, the way through 2 is lighter than the edge.
        >>> graph = lt.Graph.from_edges([1, 2, 1, 3], [2, 3, 3, 4], weights=[2, 1, 5, 4])
        >>> lt.algorithms.steiner_tree(graph, terminal_nodes=[1, 3]).to_pydict()
        {'source': [1, 2], 'target': [2, 3], 'weight': [2, 1]}
    """
    exact = boolean("exact", exact)
    terminals = _distinct_values("terminal_nodes", terminal_nodes, _MOST_GROUPS if exact else None)
    graph = check_graph(graph, directed=False)
    return run("steiner/steiner_tree", graph, options, weight, terminals=terminals, exact=exact)


@algorithm
def group_steiner_tree(
    graph: AnyGraph,
    groups: Groups,
    *,
    label: Label = "label",
    weight: Weight = "weight",
    **options: Unpack[RunKeywords],
) -> Result:
    """The lightest tree that has a vertex with each of at most 12 labels.

    Returns:
        `id`, `parent` and the `weight` of the edge to it, which are null for the root.

    Example:
        >>> edges = {"source": [1, 2, 3], "target": [2, 3, 4]}
        >>> vertices = {"id": [1, 2, 3, 4], "label": ["bank", "park", "cafe", "bank"]}
        >>> graph = lt.Graph.from_tables(edges, vertices)
        >>> lt.algorithms.group_steiner_tree(graph, groups=["bank", "cafe"]).to_pydict()
        {'id': [3, 4], 'parent': [None, 3], 'weight': [None, 1]}
    """
    graph = check_graph(graph, directed=False)
    groups = _distinct_values("groups", _convert_labels(graph, label, groups), _MOST_GROUPS)
    return run(
        "steiner/group_steiner_tree",
        graph,
        options,
        weight,
        of_vertices={"label": label},
        groups=groups,
    )


@algorithm
def steiner_path(
    graph: AnyGraph,
    terminal_nodes: Terminals,
    source: First = None,
    target: Last = None,
    *,
    weight: Weight = "weight",
    **options: Unpack[RunKeywords],
) -> Result:
    """The lightest walk that visits each of at most 18 vertices, in any order.

    Returns:
        `step`, `id` and `distance` for each vertex of the walk, which may repeat some.

    Example:
        >>> graph = lt.Graph.from_edges([1, 1, 2, 2], [2, 3, 4, 5])  # 4 and 5 hang from 2.
        >>> lt.algorithms.steiner_path(graph, terminal_nodes=[4, 5], source=1).to_pydict()
        {'step': [0, 1, 2, 3, 4], 'id': [1, 2, 5, 2, 4], 'distance': [0, 1, 2, 3, 4]}
    """
    terminals = _distinct_values("terminal_nodes", terminal_nodes, _MOST_STOPS)
    return run(
        "steiner/steiner_path", graph, options, weight, terminals=terminals, **_ends(source, target)
    )


@algorithm
def group_steiner_path(
    graph: AnyGraph,
    groups: Groups,
    source: First = None,
    target: Last = None,
    *,
    label: Label = "label",
    weight: Weight = "weight",
    **options: Unpack[RunKeywords],
) -> Result:
    """The lightest walk that visits a vertex with each of at most 12 labels, in any order.

    Returns:
        `step`, `id` and `distance` for each vertex of the walk, which may repeat some.

    Example:
        >>> edges = {"source": [1, 2, 3], "target": [2, 3, 4]}
        >>> vertices = {"id": [1, 2, 3, 4], "label": ["bank", "park", "cafe", "bank"]}
        >>> graph = lt.Graph.from_tables(edges, vertices)
        >>> lt.algorithms.group_steiner_path(graph, groups=["bank", "cafe"], source=2).to_pydict()
        {'step': [0, 1, 2], 'id': [2, 3, 4], 'distance': [0, 1, 2]}
    """
    groups = _convert_labels(graph, label, groups)
    given = {"groups": _distinct_values("groups", groups, _MOST_GROUPS), **_ends(source, target)}
    return run(
        "steiner/group_steiner_path", graph, options, weight, of_vertices={"label": label}, **given
    )


@algorithm
def keyword_search(
    graph: AnyGraph,
    keywords: Annotated[list[str], "The labels to look for."],
    k: Annotated[int, "The number of roots."] = 10,
    *,
    label: Label = "label",
    weight: Weight = "weight",
    **options: Unpack[RunKeywords],
) -> Result:
    """The k vertices with the least sum of distances to a vertex with each keyword.

    Returns:
        For each `root`, best first, its `cost`, and a row for each `keyword` with the nearest
        `match` and the `distance` to it.

    Example:
        >>> edges = {"source": [1, 2, 3], "target": [2, 3, 4]}
        >>> vertices = {"id": [1, 2, 3, 4], "label": ["bank", "park", "cafe", "bank"]}
        >>> graph = lt.Graph.from_tables(edges, vertices)
        >>> lt.algorithms.keyword_search(graph, keywords=["bank", "cafe"], k=1).to_pydict()
        {'root': [3, 3], 'cost': [1, 1], 'keyword': ['bank', 'cafe'], 'match': [4, 3],
         'distance': [1, 0]}
    """
    keywords = _convert_labels(graph, label, keywords)
    given: dict[str, Any] = {
        "keywords": _distinct_values("keywords", keywords),
        "k": whole_number("k", k),
    }
    return run(
        "steiner/keyword_search", graph, options, weight, of_vertices={"label": label}, **given
    )


def _convert_labels(graph: AnyGraph, label: str, given: Any) -> list[Any]:
    """Convert labels to the type of the graph's, since on the command line all are text."""
    from longtail.tables.values.items import as_type

    viewed = check_graph(graph)._with_only({"label": label}, None)
    column = viewed._stored.snapshot.vertex_properties.get("label")
    if column is None:
        return vertex_ids(given)
    kind = getattr(column.type, "value_type", column.type)
    typed = [(each, as_type(each, kind)) for each in vertex_ids(given)]
    return [each if value is None else value for each, value in typed]


def _distinct_values(option: str, given: Any, most: int | None = None) -> list[Any]:
    """Return the values once each, in order. There must be one at least, and `most` at most."""
    values = list(dict.fromkeys(vertex_ids(given)))
    if not values:
        raise OptionError(f"{flag(option)} needs at least one value.")
    if most is not None and len(values) > most:
        raise TooLargeError(f"The exact method allows {most} {flag(option)}, not {len(values)}.")
    return values


def _ends(source: Id | None, target: Id | None) -> dict[str, Any]:
    """Return the ends of a walk as a program's parameters. None leaves an end free."""
    return {"source": optional_id(source), "target": optional_id(target)}
