"""Finding the partition that owns a vertex."""

from longtail.kernels.arrays import Longs
from longtail.kernels.routines import inlined


@inlined
def owner_of(cuts: Longs, number: int) -> int:
    """The last `rank` with `cuts[rank] <= number`, by a bisection that needs no branch."""
    rank, size = 0, len(cuts) - 1
    while size > 1:
        half = size // 2
        rank += half * (cuts[rank + half] <= number)
        size -= half
    return rank
