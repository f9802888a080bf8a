"""When an overlay is merged into its base. Each limit is a share of the base, and so merging is
geometric: it costs each write the same on average, however large the graph."""

#: An overlay of up to so many entries is never worth merging.
SMALL = 4096


def most_cells(count: int) -> int:
    """How long the log of a property of `count` elements may grow."""
    return max(SMALL, count // 16)


def most_new_edges(count: int) -> int:
    """How many edges may lie outside the adjacency lists of `count` edges."""
    return max(SMALL, count // 4)


def most_deleted(count: int) -> int:
    """How many of `count` elements may be deleted before they are dropped from the arrays."""
    return max(SMALL, count // 4)
