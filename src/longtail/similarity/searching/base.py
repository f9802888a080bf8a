"""What is asked of an index that is searched a row at a time, and what it answers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from longtail.kernels.arrays import Array, Ids, Longs
from longtail.similarity.metrics.base import Metric


class ScoredPairs(NamedTuple):
    """Pairs of rows with their distances or similarities. Those of a left row come together."""

    left: Longs
    right: Longs
    scores: Array

    @classmethod
    def none(cls, metric: Metric) -> "ScoredPairs":
        """No pairs, with scores of the metric's type."""
        rows = np.empty(0, np.int64)
        return cls(rows, rows, np.full(0, metric.best_score))

    @classmethod
    def concatenate(cls, parts: list["ScoredPairs"]) -> "ScoredPairs":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def select(self, chosen: Array | slice) -> "ScoredPairs":
        return ScoredPairs(self.left[chosen], self.right[chosen], self.scores[chosen])


class _Pairs(Protocol):
    @property
    def left(self) -> Longs: ...

    @property
    def right(self) -> Longs: ...

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self: ...

    def select(self, chosen: Array | slice) -> Self: ...


Pairs = TypeVar("Pairs", bound=_Pairs)


class Request(NamedTuple):
    """Some left rows whose matches are sought."""

    rows: Longs
    #: The blocking key of each, which a match must share.
    groups: Longs
    #: For each, the greatest gap that is of interest. A gap is a distance, or 1 − a similarity.
    #: Unlike the metric's threshold, this is not exact: pairs just beyond it may be found too.
    reach: Array
    #: Find only so many for each row: the nearest, and of equally near ones the earliest.
    keep: int | None = None
    #: Whether both sides are one table, so that only later rows count.
    is_self: bool = False

    @classmethod
    def of(
        cls, rows: Longs, groups: Ids, *, keep: int | None = None, is_self: bool = False
    ) -> "Request":
        """Ask for any reach. `groups` is by row, or empty."""
        return cls(rows, groups_of(groups, rows), np.full(len(rows), np.inf), keep, is_self)

    def select(self, chosen: Array | slice) -> "Request":
        return Request(self.rows[chosen], self.groups[chosen], self.reach[chosen], *self[3:])


class Answer(NamedTuple):
    """The pairs of the first `done` rows of a request, in any order, and about its work."""

    pairs: ScoredPairs
    done: int
    nanoseconds: float


class RowSearcher(Protocol):
    """Searches an index, for one thread at a time."""

    def search(
        self, queries: Any, request: Request, room: int, check: Callable[[], None]
    ) -> Answer:
        """Answer for at least one row, and go on until there are about `room` pairs.

        `queries` has the values of all left rows. `check` is called now and then, and may raise.
        """


class RowIndex(Protocol):
    """An index of some right rows. It is never changed, and can be pickled."""

    def searcher(self) -> RowSearcher: ...


def groups_of(groups: Ids, rows: Longs) -> Longs:
    """The blocking keys of some rows. With no exact columns, `groups` is empty and all are 0."""
    return groups[rows].astype(np.int64) if len(groups) else np.zeros(len(rows), np.int64)


def in_order(pairs: Pairs) -> Pairs:
    """Sort by left row, and then by right row."""
    return pairs.select(np.argsort((pairs.left << 32) | pairs.right))


def merge(streams: Sequence[Iterable[Pairs]]) -> Iterator[Pairs]:
    """Merge streams that are in order. In all, the pairs of one left row are in one batch."""
    if len(streams) == 1:
        yield from streams[0]
        return
    sources = [(each for each in stream if len(each.left)) for stream in streams]
    heads = {at: head for at, source in enumerate(sources) if (head := next(source, None))}
    while heads:
        last, parts = min(head.left[-1] for head in heads.values()), []
        for at, head in list(heads.items()):
            cut = int(np.searchsorted(head.left, last, side="right"))
            parts.append(head.select(slice(cut)))
            rest = (
                head.select(slice(cut, None)) if cut < len(head.left) else next(sources[at], None)
            )
            if rest is None:
                del heads[at]
            else:
                heads[at] = rest
        yield in_order(parts[0].concatenate(parts))


def ranks_of(left: Longs) -> Longs:
    """Number the pairs of each left row from 0. The rows are in ascending order."""
    return np.arange(len(left)) - np.searchsorted(left, left)


def nearest_of(pairs: ScoredPairs, gaps: Array, keep: int) -> Longs:
    """The positions of each left row's `keep` nearest pairs, by left row and then nearest first."""
    order = np.lexsort((pairs.right, gaps, pairs.left))
    return order[ranks_of(pairs.left[order]) < keep]


def spans(starts: Longs, stops: Longs) -> tuple[Longs, Longs]:
    """List every position in some ranges, after the number of the range that it is in."""
    sizes = stops - starts
    owners = np.repeat(np.arange(len(starts)), sizes)
    return owners, np.arange(len(owners)) + (stops - np.cumsum(sizes))[owners]
