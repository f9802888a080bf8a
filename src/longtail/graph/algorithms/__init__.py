"""Graph algorithms. Each is a FLASH program, and a function here that checks its arguments.

Each takes a graph, its own parameters, and the keywords of `Graph.run`.
"""

from longtail.graph.algorithms.centrality import pagerank
from longtail.graph.algorithms.cohesion import (
    all_triangles,
    clustering,
    core_number,
    triangle_count,
)
from longtail.graph.algorithms.communities import label_propagation_communities
from longtail.graph.algorithms.connectivity import components
from longtail.graph.algorithms.paths import bfs, shortest_paths
from longtail.graph.algorithms.similarity import jaccard_coefficient

__all__ = [
    "all_triangles",
    "bfs",
    "clustering",
    "components",
    "core_number",
    "jaccard_coefficient",
    "label_propagation_communities",
    "pagerank",
    "shortest_paths",
    "triangle_count",
]
