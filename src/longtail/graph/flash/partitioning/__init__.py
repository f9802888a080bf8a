"""Running a program on partitions that each hold only their part of a sharded graph.

1. `cuts` gives each partition a range of vertices, and checks that it will fit.
2. `arcs` deals the edges to the partitions, in a map step.
3. `loading` builds each partition where it will run: its ghosts, indexes and attributes.
4. `partition` runs it, and leaves its part of the result in the store.
"""
