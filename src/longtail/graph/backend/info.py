"""The functions that the backend has. Every `import networkx` runs this, so it imports nothing."""

#: For a function that NetworkX answers sooner than any conversion, often from a few nodes.
ON_REQUEST = 0.0

#: By module, each function and about how many microseconds NetworkX takes for an edge.
FAMILIES: dict[str, dict[str, float]] = {
    "centrality": {
        "betweenness_centrality": 0.6,
        "closeness_centrality": 0.1,
        "degree_centrality": ON_REQUEST,
        "edge_betweenness_centrality": 0.9,
        "eigenvector_centrality": 6,
        "harmonic_centrality": 0.1,
        "hits": 2.5,
        "katz_centrality": 8,
        "pagerank": 2,
    },
    "cohesion": {
        "all_triangles": 1.5,
        "average_clustering": 5,
        "clustering": 5,
        "core_number": 1.5,
        "find_cliques": 4,
        "k_core": 1.5,
        "k_corona": 1.5,
        "k_crust": 1.5,
        "k_shell": 1.5,
        "k_truss": 10,
        "transitivity": 5,
        "triangles": 1.5,
    },
    "communities": {
        "asyn_lpa_communities": 6,
        "fast_label_propagation_communities": 4,
        "label_propagation_communities": 6,
        "leiden_communities": 30,
        "leiden_partitions": 30,
        "louvain_communities": 30,
        "louvain_partitions": 30,
        "modularity": 1.2,
    },
    "connectivity": {
        "articulation_points": 0.6,
        "biconnected_components": 1.5,
        "bridges": 8,
        "color": 0.3,
        "connected_components": 0.1,
        "has_bridges": 8,
        "is_biconnected": 1,
        "is_bipartite": ON_REQUEST,
        "is_connected": 0.1,
        "is_forest": 2,
        "is_planar": 3,
        "is_strongly_connected": 0.5,
        "is_tree": ON_REQUEST,
        "is_weakly_connected": 0.1,
        "node_connected_component": ON_REQUEST,
        "number_connected_components": 0.1,
        "number_strongly_connected_components": 0.5,
        "number_weakly_connected_components": 0.1,
        "strongly_connected_components": 0.5,
        "weakly_connected_components": 0.1,
    },
    "covering": {
        "dominating_set": ON_REQUEST,
        "greedy_color": 0.3,
        "hopcroft_karp_matching": 3,
        "maximal_independent_set": 20,
        "maximal_matching": ON_REQUEST,
    },
    "distances": {
        "all_pairs_dijkstra_path_length": 0.8,
        "all_pairs_shortest_path_length": 0.1,
        "ancestors": ON_REQUEST,
        "average_shortest_path_length": 0.1,
        "center": 0.1,
        "descendants": ON_REQUEST,
        "descendants_at_distance": ON_REQUEST,
        "diameter": 0.1,
        "eccentricity": 0.1,
        "ego_graph": ON_REQUEST,
        "global_efficiency": 0.1,
        "multi_source_dijkstra_path_length": 0.8,
        "periphery": 0.1,
        "radius": 0.1,
        "single_source_bellman_ford_path_length": 1.5,
        "single_source_dijkstra_path_length": 0.8,
        "single_source_shortest_path_length": 0.1,
        "single_target_shortest_path_length": 0.1,
        "voronoi_cells": 1,
    },
    "flows": {
        "gomory_hu_tree": 5,
        "k_edge_subgraphs": 20,
        "maximum_flow": 15,
        "maximum_flow_value": 12,
        "min_cost_flow": 20,
        "min_cost_flow_cost": 20,
        "minimum_cut": 12,
        "minimum_cut_value": 12,
        "node_connectivity": 100,
        "stoer_wagner": 1,
    },
    "paths": {
        "astar_path": ON_REQUEST,
        "astar_path_length": ON_REQUEST,
        "bellman_ford_path": 1.5,
        "bellman_ford_path_length": 1.5,
        "bidirectional_shortest_path": ON_REQUEST,
        "dag_longest_path": 1.5,
        "dag_longest_path_length": 1.5,
        "dijkstra_path": ON_REQUEST,
        "dijkstra_path_length": ON_REQUEST,
        "find_negative_cycle": ON_REQUEST,
        "has_path": ON_REQUEST,
        "negative_edge_cycle": 1.5,
        # With no target, these call other functions, which NetworkX dispatches in their turn.
        "shortest_path": ON_REQUEST,
        "shortest_path_length": ON_REQUEST,
        "shortest_simple_paths": ON_REQUEST,
    },
    "similarity": {
        "adamic_adar_index": 0.2,
        "jaccard_coefficient": 0.2,
        "simrank_similarity": ON_REQUEST,
    },
    "spanning": {
        "maximum_spanning_edges": 2,
        "maximum_spanning_tree": 2,
        "minimum_spanning_arborescence": ON_REQUEST,
        "minimum_spanning_edges": 2,
        "minimum_spanning_tree": 2,
        "steiner_tree": 5,
    },
    "traversal": {
        "cycle_basis": ON_REQUEST,
        "dfs_postorder_nodes": ON_REQUEST,
        "dfs_preorder_nodes": ON_REQUEST,
        "eulerian_circuit": 5,
        "find_cycle": ON_REQUEST,
        "is_directed_acyclic_graph": 0.3,
        "simple_cycles": 20,
        "topological_generations": ON_REQUEST,
        "topological_sort": ON_REQUEST,
    },
}

#: These take that time once for each node, or for each of `k`.
FROM_EVERY_NODE = frozenset(
    {
        *("betweenness_centrality", "closeness_centrality", "edge_betweenness_centrality"),
        *("harmonic_centrality", "average_shortest_path_length", "center", "diameter"),
        *("eccentricity", "global_efficiency", "periphery", "radius", "gomory_hu_tree"),
        *("stoer_wagner", "adamic_adar_index", "jaccard_coefficient"),
    }
)

#: These have several right answers, or several right orders, and ours may not be NetworkX's.
WITH_SEVERAL_ANSWERS = frozenset(
    {
        *("all_triangles", "find_cliques", "asyn_lpa_communities", "leiden_communities"),
        *("fast_label_propagation_communities", "leiden_partitions", "louvain_communities"),
        *("louvain_partitions", "articulation_points", "biconnected_components"),
        *("strongly_connected_components", "dominating_set", "hopcroft_karp_matching"),
        *("maximal_independent_set", "maximal_matching", "voronoi_cells", "gomory_hu_tree"),
        *("k_edge_subgraphs", "maximum_flow", "min_cost_flow", "minimum_cut", "stoer_wagner"),
        *("astar_path", "bellman_ford_path", "bidirectional_shortest_path", "dag_longest_path"),
        *("dijkstra_path", "find_negative_cycle", "shortest_path", "shortest_simple_paths"),
        *("minimum_spanning_arborescence", "steiner_tree", "cycle_basis", "eulerian_circuit"),
        *("find_cycle", "simple_cycles", "topological_generations", "topological_sort"),
    }
)


def get_info() -> dict[str, object]:
    """Return what NetworkX adds to the help of each function that we have."""
    note = {"additional_docs": "Of several right answers or orders, it may give another."}
    return {
        "backend_name": "longtail",
        "project": "longtail",
        "package": "longtail",
        "short_summary": "Compiled algorithms on all cores.",
        "functions": {
            name: note if name in WITH_SEVERAL_ANSWERS else {}
            for functions in FAMILIES.values()
            for name in functions
        },
    }
